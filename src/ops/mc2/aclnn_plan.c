/* Which part and which sum an aclnn call takes, and what is refused, by one rank or by all. */
#include "comm/comm.h"
#include "ops/matmul/epilogues.h"
#include "ops/mc2/op.h"

enum {
    SHORTEST_K = 256,
    LONGEST_ROW = 65535
};

#define LIES_ALIKE(field)                                                                          \
    (offsetof(ascq_mm_reduce_attrs, field) == offsetof(ascq_all_gather_mm_attrs, field))
_Static_assert(LIES_ALIKE(is_trans_a) && LIES_ALIKE(is_trans_b) && LIES_ALIKE(comm_turn) &&
                   LIES_ALIKE(comm_mode) && LIES_ALIKE(y_dtype) && LIES_ALIKE(accumulate),
               "the gather's attributes are read as the reduce's");

/* The fields that both structs of attributes start with. */
static ascq_mm_reduce_attrs attrs_of(const job *job)
{
    return ATTRS_OF(ascq_mm_reduce_attrs, job);
}

static bool is_int8(const mc2_call *call)
{
    return call->a->dtype == ASCQ_INT8;
}

static const ascq_tensor *tensor_at(const mc2_call *call, int input)
{
    return input == ABSENT ? NULL : call->job->in[input];
}

static bool has_packed_scale(const mc2_call *call)
{
    return call->at.scale != ABSENT &&
           dtype_in(tensor_at(call, call->at.scale)->dtype, PACKED_DTYPES);
}

static mc2_part_kind part_of_call(const mc2_call *call)
{
    if (!is_int8(call))
        return call->collective == ALL_REDUCE && runs_on(call->job, SOC_950) ? LATE : CUBE;
    return call->collective == ALL_REDUCE ? STANDALONE : has_packed_scale(call) ? TWICE : VECTOR;
}

static mc2_sum_kind sum_of_call(const mc2_call *call)
{
    if (call->collective == ALL_GATHER)
        return NO_SUM;
    if (call->at.comm_scales != ABSENT)
        return INT8_SUM;
    const bool by_ccu = call->comm_mode == ASCQ_COMM_CCU;
    const bool is_long = is_int8(call) && by_ccu && call->ranks == 8 && call->k >= 4608;
    if (runs_on(call->job, SOC_950) && (call->ranks == 4 || call->ranks == 8) &&
        (call->collective == ALL_REDUCE ? !is_long : by_ccu))
        return WIDE_SUM;
    if (call->comm_mode != ASCQ_COMM_AIV)
        return HCCL_SUM;
    const bool is_short = call->m <= 2048 && call->n > 512 && call->m * call->n < (size_t)90 << 20;
    return !is_int8(call) && runs_on(call->job, BIT(ASCQ_ASCEND910B)) && is_short ? ZEROED_SUM
                                                                                  : OWNER_SUM;
}

static ascq_dtype dtype_of_y(const mc2_call *call)
{
    if (!is_int8(call) || call->at.scale == ABSENT)
        return call->a->dtype;
    if (call->collective == ALL_REDUCE)
        return tensor_at(call, call->at.scale)->dtype == ASCQ_BFLOAT16 ? ASCQ_BFLOAT16
                                                                       : ASCQ_FLOAT16;
    return has_packed_scale(call) || attrs_of(call->job).y_dtype == ASCQ_FLOAT16 ? ASCQ_FLOAT16
                                                                                 : ASCQ_BFLOAT16;
}

void read_aclnn_call(mc2_call *call)
{
    const job *job = call->job;
    call->at.bias = input_if_given(job, MC2_BIAS);
    call->at.scale = input_if_given(job, MC2_SCALE);
    call->at.token_scale =
        input_if_given(job, call->collective == ALL_REDUCE ? MC2_PERTOKEN_SCALE : MC2_X1_SCALE);
    if (call->collective == ALL_REDUCE) {
        call->at.x3 = input_if_given(job, MC2_X3);
        call->at.comm_scales = input_if_given(job, MC2_COMM_SCALE_1);
    }
    call->attrs.accumulate = attrs_of(job).accumulate;
    call->attrs.gather_output =
        call->collective == ALL_GATHER && ATTRS_OF(ascq_all_gather_mm_attrs, job).is_gather_out;
    call->comm_mode = attrs_of(job).comm_mode;
    call->dtype = dtype_of_y(call);
    call->part = part_of_call(call);
    call->sum = sum_of_call(call);
}

static const char *name_of(const job *job, int input)
{
    return job->op->inputs[input].name;
}

static ascq_status check_attributes(const job *job)
{
    const ascq_mm_reduce_attrs attrs = attrs_of(job);
    if (attrs.is_trans_a)
        return refuse(job->error, "is_trans_a is true, but it must be false");
    if (attrs.comm_turn)
        return refuse(job->error, "comm_turn is %d, but it must be 0", attrs.comm_turn);
    const bool is_950 = runs_on(job, SOC_950);
    const bool has_aiv = !is_950 && job->op != &mm_all_reduce_op;
    if (attrs.comm_mode == ASCQ_COMM_AIV ? !has_aiv : attrs.comm_mode == ASCQ_COMM_CCU && !is_950)
        return refuse(job->error, "comm_mode is %s, but on %s it must be ai_cpu%s",
                      mc2_comm_modes[attrs.comm_mode], ascq_soc_name(job->options.soc),
                      is_950    ? " or ccu"
                      : has_aiv ? " or aiv"
                                : "");
    if (job->op != &all_gather_mm_op)
        return ASCQ_OK;
    const ascq_all_gather_mm_attrs gather = ATTRS_OF(ascq_all_gather_mm_attrs, job);
    if (gather.gather_index)
        return refuse(job->error, "gather_index is %d, but it must be 0", gather.gather_index);
    if (!gather.is_gather_out && attrs.comm_mode == ASCQ_COMM_AIV)
        return refuse(job->error, "is_gather_out is false, but with comm_mode aiv it must be true");
    return ASCQ_OK;
}

static ascq_status check_operand(const job *job, int input, int most_dims)
{
    const ascq_tensor *x = job->in[input];
    const dtype_set left_out = FP8_DTYPES | FP4_DTYPES | DTYPE(ASCQ_HIFLOAT8) | DTYPE(ASCQ_INT4);
    if (dtype_in(x->dtype, left_out))
        return refuse(job->error,
                      "%s is %s, but it must be float16, bfloat16 or int8: the kernels for fp8, "
                      "hifloat8, MX and int4 operands are not modelled",
                      name_of(job, input), ascq_dtype_name(x->dtype));
    if (x->ndim < 2 || x->ndim > most_dims)
        return refuse(job->error, "%s is %s, but it must be %s", name_of(job, input),
                      shape_text(x).chars, most_dims == 2 ? "a matrix" : "[M, K] or [B, S, K]");
    if (element_count(x) == 0 || row_count(x) > INT32_MAX || last_dim(x) > INT32_MAX)
        return refuse(
            job->error,
            "%s is %s, but M, K and N must be from 1 to 2^31 - 1: empty tensors are not modelled",
            name_of(job, input), shape_text(x).chars);
    return ASCQ_OK;
}

static ascq_status check_operands(const job *job)
{
    const ascq_dtype a = job->in[MC2_A]->dtype;
    const ascq_dtype b = job->in[MC2_B]->dtype;
    const bool is_all_reduce = job->op == &mm_all_reduce_op;
    TRY(check_operand(job, MC2_A, is_all_reduce ? 3 : 2));
    TRY(check_operand(job, MC2_B, 2));
    const bool takes_int8 = is_all_reduce || attrs_of(job).comm_mode == ASCQ_COMM_AIV;
    TRY(require_dtype("x1", a, HALF_DTYPES | (takes_int8 ? DTYPE(ASCQ_INT8) : 0),
                      takes_int8 ? "" : "without comm_mode aiv", job->error));
    if (a != b && b == ASCQ_INT8)
        return refuse(
            job->error,
            "x2 is int8, but it must be %s, like x1: weight-only quantization is not modelled",
            ascq_dtype_name(a));
    return require_dtype("x2", b, DTYPE(a), "like x1", job->error);
}

static ascq_status check_layout(const mc2_call *call)
{
    ascq_error *error = call->job->error;
    if (call->b->layout == ASCQ_ND)
        return ASCQ_OK;
    if (runs_on(call->job, SOC_950))
        return refuse(
            error,
            "x2 is in FRACTAL_NZ, but on the 950 it must be ND: that kernel is not modelled");
    if (call->collective == ALL_REDUCE ? !is_int8(call) : call->comm_mode != ASCQ_COMM_AIV)
        return refuse(error, "x2 is in FRACTAL_NZ, but without %s it must be ND",
                      call->collective == ALL_REDUCE ? "int8" : "comm_mode aiv");
    if (call->k == 1 || call->n == 1)
        return refuse(error, "x2 is %s in FRACTAL_NZ, but then K and N must be above 1",
                      shape_text(call->b).chars);
    return ASCQ_OK;
}

/* The shapes that a table of `length` elements may have. */
enum {
    AS_ONE = 1,
    AS_VECTOR = 2,
    AS_ROW = 4,
    AS_COLUMN = 8
};

static ascq_status check_table(const mc2_call *call, int input, dtype_set dtypes, size_t length,
                               uint32_t forms)
{
    const ascq_tensor *given = tensor_at(call, input);
    if (!given)
        return ASCQ_OK;
    const char *name = name_of(call->job, input);
    TRY(require_dtype(name, given->dtype, dtypes, "in this call", call->job->error));
    const int64_t count = (int64_t)length;
    const ascq_tensor shapes[] = {{.ndim = 1, .shape = {1}},
                                  {.ndim = 1, .shape = {count}},
                                  {.ndim = 2, .shape = {1, count}},
                                  {.ndim = 2, .shape = {count, 1}}};
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        if (forms & BIT(i) && same_shape(given, &shapes[i]))
            return ASCQ_OK;
    text allowed = {""};
    for (size_t i = 0, listed = 0; i < COUNT_OF(shapes); i++)
        if (forms & BIT(i))
            text_append_choice(&allowed, shape_text(&shapes[i]).chars, listed++,
                               (size_t)__builtin_popcount(forms));
    return refuse(call->job->error, "%s is %s, but it must be %s", name, shape_text(given).chars,
                  allowed.chars);
}

static ascq_status check_scales(const mc2_call *call)
{
    const job *job = call->job;
    const bool is_all_reduce = call->collective == ALL_REDUCE;
    const bool has_tokens = call->at.token_scale != ABSENT;
    for (int i = is_all_reduce ? MC2_SCALE : MC2_X1_SCALE;
         !is_int8(call) && i < job->op->input_count; i++)
        if (job->in[i])
            return refuse(job->error, "%s is given, but x1 is %s: only int8 takes scales",
                          name_of(job, i), ascq_dtype_name(call->a->dtype));
    if (is_int8(call) && call->at.scale == ABSENT)
        return refuse(job->error, "%s is missing, but int8 needs it", name_of(job, MC2_SCALE));
    if (is_all_reduce && is_int8(call))
        TRY(require_dtype("dequant_scale", job->in[MC2_SCALE]->dtype,
                          DTYPE(ASCQ_BFLOAT16) | (has_tokens ? DTYPE(ASCQ_FLOAT32) : PACKED_DTYPES),
                          has_tokens ? "with pertoken_scale" : "without pertoken_scale",
                          job->error));
    TRY(check_table(call, call->at.scale,
                    is_all_reduce ? UINT64_MAX : DTYPE(ASCQ_FLOAT32) | DTYPE(ASCQ_INT64), call->n,
                    AS_VECTOR | AS_ROW | (is_all_reduce ? AS_ONE : 0)));
    return check_table(call, call->at.token_scale, DTYPE(ASCQ_FLOAT32), call->m,
                       AS_VECTOR | (is_all_reduce ? 0 : AS_COLUMN));
}

static ascq_status check_bias(const mc2_call *call)
{
    const bool by_aiv = call->comm_mode == ASCQ_COMM_AIV;
    if (call->at.bias != ABSENT && by_aiv && call->collective == ALL_GATHER)
        return refuse(call->job->error,
                      "bias is given, but with comm_mode aiv the all-gather takes none");
    const dtype_set dtypes = call->part == STANDALONE
                                 ? DTYPE(ASCQ_INT32)
                                 : DTYPE(call->dtype) | (by_aiv ? DTYPE(ASCQ_FLOAT32) : 0);
    return check_table(call, call->at.bias, dtypes, call->n, AS_VECTOR);
}

/* x3 and the comm_quant scales. */
static ascq_status check_all_reduce(const mc2_call *call, const ascq_tensor *y)
{
    const job *job = call->job;
    const ascq_tensor *x3 = job->in[MC2_X3];
    if (x3 && (x3->dtype != y->dtype || !same_shape(x3, y)))
        return refuse(job->error, "x3 is %s, but it must be %s, like y", tensor_text(x3).chars,
                      tensor_text(y).chars);
    const ascq_tensor *c1 = job->in[MC2_COMM_SCALE_1];
    const ascq_tensor *c2 = job->in[MC2_COMM_SCALE_2];
    if (!c1 != !c2)
        return refuse(job->error, "comm_quant_scale_%d is missing, but the other one needs it",
                      c1 ? 2 : 1);
    if (!c1)
        return ASCQ_OK;
    TRY(check_table(call, MC2_COMM_SCALE_1, DTYPE(call->dtype), call->n, AS_VECTOR | AS_ROW));
    return check_table(call, MC2_COMM_SCALE_2, DTYPE(call->dtype), call->n,
                       c1->ndim == 1 ? AS_VECTOR : AS_ROW);
}

static ascq_status check_limits(const mc2_call *call)
{
    const job *job = call->job;
    const bool is_all_reduce = call->collective == ALL_REDUCE;
    const bool is_93 = runs_on(job, BIT(ASCQ_ASCEND910_93));
    if (is_all_reduce && is_93)
        TRY(hardware_limit(
            job,
            "soc is ascend910_93, but the all-reduce is built only for ascend910b and ascend950"));
    const int fewest = is_all_reduce ? 1 : 2;
    const int most = runs_on(job, SOC_950)                          ? 64
                     : is_93 && call->comm_mode == ASCQ_COMM_AI_CPU ? 32
                                                                    : 8;
    if (call->ranks < fewest || call->ranks > most || (call->ranks & (call->ranks - 1)))
        TRY(hardware_limit(
            job, "ranks is %d, but on %s with comm_mode %s it must be a power of two from %d to %d",
            call->ranks, ascq_soc_name(job->options.soc), mc2_comm_modes[call->comm_mode], fewest,
            most));
    if (!is_all_reduce && (call->k < SHORTEST_K || call->k >= LONGEST_ROW))
        TRY(hardware_limit(job, "K is %zu, but it must be from %d to %d", call->k, SHORTEST_K,
                           LONGEST_ROW - 1));
    if (call->part == STANDALONE && !runs_on(job, SOC_950) &&
        max_size(call->k, last_dim(call->b)) > LONGEST_ROW)
        TRY(hardware_limit(
            job, "x2 is %s, but with int8 on the 910B K and its last dimension must be at most %d",
            shape_text(call->b).chars, LONGEST_ROW));
    return ASCQ_OK;
}

ascq_status mc2_aclnn_plan(job *job)
{
    TRY(check_attributes(job));
    TRY(check_operands(job));
    const mc2_call call = mc2_call_of(job);
    TRY(mc2_check_depth(&call));
    TRY(check_layout(&call));
    TRY(check_scales(&call));
    const ascq_dtype y_dtype = attrs_of(job).y_dtype;
    if (y_dtype != ASCQ_NO_DTYPE)
        TRY(require_dtype("y_dtype", y_dtype, call.part == VECTOR ? HALF_DTYPES : DTYPE(call.dtype),
                          "with these inputs", job->error));
    TRY(check_bias(&call));
    if (call.collective == REDUCE_SCATTER && call.m % (size_t)call.ranks)
        return refuse(job->error, "M is %zu, but it must be a multiple of the %d ranks", call.m,
                      call.ranks);
    mc2_add_outputs(job, &call);
    if (call.collective == ALL_REDUCE)
        TRY(check_all_reduce(&call, &job->plan.outputs[MC2_C]));
    if (call.part == TWICE && call.at.token_scale == ABSENT && call.at.bias != ABSENT)
        job->plan.ignored_inputs = BIT(MC2_BIAS);
    if (is_int8(&call))
        job->plan.ignored_attrs = ATTR_BIT(ascq_mm_reduce_attrs, accumulate);
    return check_limits(&call);
}

static ascq_status refuse_other_scale(const job *job, int input, int rank)
{
    return refuse(job->error,
                  "%s of rank %d is not that of rank 0, but all ranks must have the same",
                  name_of(job, input), rank);
}

ascq_status mc2_aclnn_check_values(const job *job)
{
    const mc2_call call = mc2_call_of(job);
    for (int rank = 0; rank < local_ranks(job); rank++)
        for (int i = MC2_COMM_SCALE_1; call.sum == INT8_SUM && i <= MC2_COMM_SCALE_2; i++)
            if (memcmp(job->in[i][rank].data, job->in[i]->data, storage_bytes(job->in[i])) != 0)
                return refuse_other_scale(job, i, rank);
    return check_packed_scales(job, MC2_SCALE);
}

ascq_status mc2_agree_on_scales(const mc2_call *call)
{
    const job *job = call->job;
    const ascq_transport *transport = job->options.transport;
    if (!transport || call->sum != INT8_SUM)
        return ASCQ_OK;
    ascq_status status = ASCQ_OK;
    for (int i = MC2_COMM_SCALE_1; i <= MC2_COMM_SCALE_2; i++) {
        char first[1 << 14];
        const size_t bytes = storage_bytes(job->in[i]);
        for (size_t done = 0; done < bytes; done += sizeof first) {
            const char *own = (const char *)job->in[i]->data + done;
            const size_t count = min_size(sizeof first, bytes - done);
            memcpy(first, own, count);
            TRY(comm_broadcast(transport, 0, first, count, job->error));
            if (status == ASCQ_OK && memcmp(first, own, count) != 0)
                status = refuse_other_scale(job, i, transport->rank);
        }
    }
    return comm_agree(transport, status, job->error);
}
