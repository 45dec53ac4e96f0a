#include "check/faults.h"

#include "check/dot_faults.h"
#include "check/scale_faults.h"
#include "ops/flat_quant/reference.h"
#include "range/sums.h"

/* How far a usual device's scale strays: with an unrounded peak, and by its divisions alone. */
#define SUM_FREEDOM 0x1p-15f
#define DIVISION_FREEDOM 0x1p-21f
/* The multiplications that one call of `predict` may spend on whole tokens. */
#define WORK_LIMIT 0x1p22

/* Bits in the variants of TRANSPOSED_OPERAND and LOST_K_TAIL. */
enum {
    IN_FIRST = 1, /* X * P2 */
    IN_SECOND = 2
};

/* The variants of UNROUNDED_INTERMEDIATE. */
enum {
    KEEPS_T,
    KEEPS_U,
    KEEPS_SCALED
};

static bool is_float4(const flat_call *call)
{
    return call->attrs.dst_dtype == ASCQ_FLOAT4_E2M1;
}

static encoding encoding_of(const flat_call *call)
{
    return (encoding){format_of(is_float4(call) ? ASCQ_FLOAT4_E2M1 : ASCQ_INT4), ASCQ_RINT, true};
}

static void list(const job *job, diagnosis *diagnosis)
{
    static const char *const factors[] = {"", "kronecker_p2 is", "kronecker_p1 is",
                                          "both factors are"};
    static const char *const kept[] = {
        "t is not rounded to the dtype of x between the products", "u is not rounded to 16 bits",
        "the scaled value is not rounded to 16 bits before its cast"};
    const flat_call call = flat_call_of(job);
    consider_cast_faults(diagnosis, encoding_of(&call));
    consider_scale_faults(diagnosis, is_float4(&call));
    if (!is_float4(&call))
        consider(diagnosis, (fault){MISSING_CLIP_RATIO, 0, 0}, "clip_ratio is ignored");
    for (int keeps_nan = 0; !call.saturates && keeps_nan < 2; keeps_nan++)
        consider(diagnosis, (fault){SATURATION_MODE, keeps_nan, 0},
                 "casts to 16 bits saturate, as on a device in saturation mode");
    if (call.group_list) {
        consider(diagnosis, (fault){GROUP_RUNNING_SUMS_FAULT, 0, 0}, "group_list is read as %s",
                 call.attrs.group_list_type ? "running sums, but it holds counts"
                                            : "counts, but it holds running sums");
        consider(diagnosis, (fault){GROUPS_IGNORED, 0, 0}, "group_list is ignored");
    }
    for (int which = 1; which <= 3; which++)
        consider(diagnosis, (fault){TRANSPOSED_OPERAND, which, 0}, "%s transposed", factors[which]);
    for (int variant = KEEPS_T; variant <= KEEPS_SCALED; variant++)
        consider(diagnosis, (fault){UNROUNDED_INTERMEDIATE, variant, 0}, "%s", kept[variant]);
    consider_lost_tails(diagnosis, call.columns, IN_FIRST, " in X * P2");
    consider_lost_tails(diagnosis, call.rows, IN_SECOND, " in P1 * t");
    consider_lost_tails(diagnosis, min_size(call.rows, call.columns), IN_FIRST | IN_SECOND,
                        " in both products");
    for (int step = 16; step <= 64; step *= 2)
        consider(diagnosis, (fault){LOST_K_TAIL, IN_FIRST | IN_SECOND, -step},
                 "the tail of K is lost in both products: the last step of up to %d terms", step);
    consider_narrow_accumulators(diagnosis, max_size(call.rows, call.columns), call.x->dtype);
}

typedef struct {
    fault fault;
    size_t token;
    bool is_known;
} token_key;

/* One token under a fault. The arrays are [M, N], but for the factor. */
typedef struct {
    flat_call call;
    bool is_one_row;
    token_key *key;
    float *x;
    float *factor;
    float *t;
    float *u;
    double *sums; /* Of one row. */
} faulty_token;

static faulty_token take_token(arena *memory, const job *job)
{
    faulty_token token = {.call = flat_call_of(job), .is_one_row = job->plan.key == 5};
    const size_t size = token.call.rows * token.call.columns;
    const size_t side = max_size(token.call.rows, token.call.columns);
    token.key = arena_take(memory, sizeof(token_key));
    token.x = arena_take(memory, size * sizeof(float));
    token.factor = arena_take(memory, side * side * sizeof(float));
    token.t = arena_take(memory, size * sizeof(float));
    token.u = arena_take(memory, size * sizeof(float));
    token.sums = arena_take(memory, side * sizeof(double));
    return token;
}

static void load_factor(const faulty_token *token, const ascq_tensor *factor, bool transposes)
{
    const size_t side = last_dim(factor);
    for (size_t i = 0; i < side * side; i++)
        token->factor[i] = load_value(factor, transposes ? i % side * side + i / side : i);
}

/* A negative amount is a step, the last of which is lost. */
static size_t lost_terms(fault fault, int which, size_t depth)
{
    if (fault.kind != LOST_K_TAIL || !(fault.variant & which))
        return 0;
    return fault.amount < 0 ? (depth - 1) % (size_t)-fault.amount + 1 : (size_t)fault.amount;
}

/* out [M, N] = a [M, depth] * b [depth, N] */
static void multiply(const faulty_token *token, fault fault, int which, const float *a,
                     const float *b, size_t depth, float *out)
{
    const size_t columns = token->call.columns;
    const bool is_narrow = fault.kind == ACCUMULATOR_16BIT;
    const ascq_dtype kept = (ascq_dtype)fault.variant;
    const size_t step =
        is_narrow ? (size_t)(fault.amount < 0 ? -fault.amount : fault.amount) : depth;
    const size_t end = depth - lost_terms(fault, which, depth);
    for (size_t row = 0; row < token->call.rows; row++, a += depth, out += columns) {
        memset(out, 0, columns * sizeof(float));
        for (size_t first = 0; first < end; first += step) {
            memset(token->sums, 0, columns * sizeof(double));
            for (size_t k = first; k < min_size(first + step, end); k++)
                for (size_t j = 0; j < columns; j++)
                    token->sums[j] += (double)a[k] * b[k * columns + j];
            for (size_t j = 0; j < columns; j++) {
                const float part = (float)token->sums[j];
                out[j] =
                    !is_narrow
                        ? part
                        : round_to_half(
                              kept, out[j] + (fault.amount < 0 ? round_to_half(kept, part) : part));
            }
        }
    }
}

static void round_all(const flat_call *call, fault fault, int kept_by, ascq_dtype dtype,
                      float *values, size_t count)
{
    if (fault.kind == UNROUNDED_INTERMEDIATE && fault.variant == kept_by)
        return;
    const encoding to = {format_of(dtype), ASCQ_RINT, false};
    for (size_t i = 0; i < count; i++)
        values[i] = fault.kind == SATURATION_MODE ? faulty_cast(fault, to, values[i])
                    : call->saturates             ? nearest_value(dtype, values[i], true)
                                                  : round_to_half(dtype, values[i]);
}

static fault fault_in_transform(fault fault)
{
    const bool matters = fault.kind == SATURATION_MODE ||
                         (fault.kind >= UNROUNDED_INTERMEDIATE && fault.kind <= ACCUMULATOR_16BIT);
    return matters ? fault : (struct fault){NO_FAULT, 0, 0};
}

static bool has_token(const faulty_token *token, fault fault, size_t index)
{
    const token_key *key = token->key;
    return key->is_known && key->token == index && key->fault.kind == fault.kind &&
           key->fault.variant == fault.variant && key->fault.amount == fault.amount;
}

static void transform(const faulty_token *token, fault fault, size_t index)
{
    const flat_call *call = &token->call;
    const size_t size = call->rows * call->columns;
    const int transposed = fault.kind == TRANSPOSED_OPERAND ? fault.variant : 0;
    *token->key = (token_key){fault, index, true};
    for (size_t i = 0; i < size; i++)
        token->t[i] = token->x[i] = load_value(call->x, index * size + i);
    if (call->p2) {
        load_factor(token, call->p2, transposed & IN_FIRST);
        multiply(token, fault, IN_FIRST, token->x, token->factor, call->columns, token->t);
        round_all(call, fault, KEEPS_T, call->x->dtype, token->t, size);
    }
    load_factor(token, call->p1, transposed & IN_SECOND);
    multiply(token, fault, IN_SECOND, token->factor, token->t, call->rows, token->u);
    round_all(call, fault, KEEPS_U, is_float4(call) ? ASCQ_BFLOAT16 : ASCQ_FLOAT16, token->u, size);
}

static scale_pair scale_of_block(const faulty_token *token, fault fault, size_t block)
{
    const flat_call *call = &token->call;
    const size_t size = call->rows * call->columns;
    const size_t end = is_float4(call) ? min_size((block + 1) * MX_BLOCK, size) : size;
    float peak = 0.0f;
    for (size_t i = block * MX_BLOCK; i < end; i++)
        peak = max_or_nan(peak, fault.kind == SIGNED_PEAK ? token->u[i] : fabsf(token->u[i]));
    peak = fabsf(peak);
    if (is_float4(call))
        return pair_of_mx(flat_mxfp4_scale(call, peak));
    const float clip_ratio = fault.kind == MISSING_CLIP_RATIO ? 1.0f : call->attrs.clip_ratio;
    return (scale_pair){token->is_one_row ? peak * (clip_ratio / INT4_TOP)
                                          : (peak * clip_ratio) / INT4_TOP,
                        peak != 0.0f ? (INT4_TOP / clip_ratio) / peak : INT4_TOP};
}

static size_t faulty_active_tokens(flat_call call, fault fault)
{
    if (fault.kind == GROUPS_IGNORED)
        return call.tokens;
    if (fault.kind == GROUP_RUNNING_SUMS_FAULT)
        call.attrs.group_list_type = !call.attrs.group_list_type;
    return flat_active_tokens(&call);
}

static void predict_in_token(const faulty_token *token, fault fault, probe *probe, size_t block,
                             scale_pair own)
{
    const flat_call *call = &token->call;
    const size_t size = call->rows * call->columns;
    const size_t per_token = call->scales_per_token;
    const size_t total = flat_active_tokens(call) * per_token;
    const bool needs_previous = fault.kind == LOST_LAST_SCALE && block > 0;
    const scale_pair scale = faulty_scale_pair(
        fault, own, needs_previous ? scale_of_block(token, fault, block - 1) : own,
        token->key->token * per_token + block, is_float4(call) ? per_token : total, total);
    if (probe->at.output == FLAT_QUANT_SCALE) {
        const bool keeps_u = fault.kind == UNROUNDED_INTERMEDIATE && fault.variant == KEEPS_U;
        predict_nearly(probe, is_float4(call) ? higher_of(scale.scale, 0x1p-127f) : scale.scale,
                       keeps_u ? SUM_FREEDOM : DIVISION_FREEDOM);
        return;
    }
    /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): the plan refuses an empty token. */
    const float u = token->u[probe->at.index % size];
    const bool divides = token->is_one_row && scale.multiplier == own.multiplier;
    float scaled = divides ? u / own.scale : u * scale.multiplier;
    round_all(call, fault, KEEPS_SCALED, is_float4(call) ? ASCQ_BFLOAT16 : ASCQ_FLOAT16, &scaled,
              1);
    predict_exactly(probe, faulty_cast(fault, encoding_of(call), scaled));
}

static size_t token_of(const flat_call *call, place at)
{
    return at.index / (at.output == FLAT_OUT ? call->rows * call->columns : call->scales_per_token);
}

/* All probes of the token that is at hand. */
static void predict_token(const faulty_token *token, fault fault, probe *probes, size_t count)
{
    const flat_call *call = &token->call;
    const size_t size = call->rows * call->columns;
    const scale_pair first = scale_of_block(token, fault, 0);
    for (probe *probe = probes; probe < probes + count; probe++) {
        if (token_of(call, probe->at) != token->key->token)
            continue;
        const size_t block = !is_float4(call) ? 0
                             : probe->at.output == FLAT_OUT
                                 ? probe->at.index % size / MX_BLOCK
                                 : probe->at.index % call->scales_per_token;
        predict_in_token(token, fault, probe, block,
                         block ? scale_of_block(token, fault, block) : first);
    }
}

/* Probes of the tokens that the work does not reach stay untold. */
static ascq_status predict(const job *job, fault fault, probe *probes, size_t count, void *memory)
{
    const faulty_token token = take_token(&(arena){memory, 0}, job);
    const flat_call *call = &token.call;
    const size_t active = faulty_active_tokens(*call, fault);
    const double token_work = (double)(call->rows * call->columns * (call->rows + call->columns));
    double work = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t index = token_of(call, probes[i].at);
        if (index >= active) {
            predict_exactly(&probes[i], 0.0f);
        } else if (!is_told(&probes[i]) && work < WORK_LIMIT * (count > 16 ? 8 : 1)) {
            if (!has_token(&token, fault_in_transform(fault), index))
                transform(&token, fault_in_transform(fault), index);
            work += token_work;
            predict_token(&token, fault, probes + i, count - i);
        }
    }
    return ASCQ_OK;
}

static size_t memory_bytes(const job *job)
{
    arena counter = {0};
    take_token(&counter, job);
    return counter.used;
}

const struct op_faults flat_quant_faults = {list, predict, memory_bytes, KEPT_ERRORS, 4096};
