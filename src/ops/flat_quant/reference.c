#include "ops/flat_quant/reference.h"

#include "gemm/exact_dot.h"

/* One token's matrices, M by N. */
typedef struct {
    size_t index;
    size_t size;
    const void *t; /* In the dtype of x. */
    float *u;
} token;

typedef void token_step(const flat_call *call, token token);

static half_matrix row_major(const flat_call *call, const void *data, size_t columns)
{
    return (half_matrix){data, call->x->dtype, columns, 1};
}

/* t = T(X * P2): the kernel rounds to the input's dtype between the two products. */
static const void *first_product(const flat_call *call, size_t index, void *t)
{
    const size_t size = call->rows * call->columns;
    const void *x_data = (const char *)call->x->data + index * size * sizeof(uint16_t);
    if (!call->p2)
        return x_data;
    const half_matrix x = row_major(call, x_data, call->columns);
    const half_matrix p2 = row_major(call, call->p2->data, call->columns);
    const encoding to = {format_of(call->x->dtype), ASCQ_RINT, call->saturates};
    for (size_t i = 0; i < size; i++)
        store_encoded(t, i, to,
                      exact_dot(&x, i / call->columns, &p2, i % call->columns, call->columns));
    return t;
}

/* u = dtype(P1 * t) */
static void second_product(const flat_call *call, token token, ascq_dtype dtype)
{
    const half_matrix p1 = row_major(call, call->p1->data, call->rows);
    const half_matrix t = row_major(call, token.t, call->columns);
    for (size_t i = 0; i < token.size; i++)
        token.u[i] = nearest_value(
            dtype, exact_dot(&p1, i / call->columns, &t, i % call->columns, call->rows),
            call->saturates);
}

static float max_abs(const float *values, size_t count)
{
    float peak = 0.0f;
    for (size_t i = 0; i < count; i++)
        peak = max_or_nan(peak, fabsf(values[i]));
    return peak;
}

static void store_int4(const flat_call *call, size_t index, float value)
{
    const encoding to = {format_of(ASCQ_INT4), ASCQ_RINT, true};
    store_encoded(call->out->data, index, to, round_to(ASCQ_FLOAT16, value));
}

float flat_store_int4_scale(const flat_call *call, size_t token, float peak)
{
    const float clip_ratio = call->attrs.clip_ratio;
    store_value(call->quant_scale, token, (peak * clip_ratio) / INT4_TOP);
    return peak != 0.0f ? (INT4_TOP / clip_ratio) / peak : INT4_TOP;
}

/* Keys 1 to 4. The kernel stores u as float16 even for bfloat16 input, so it can overflow here. */
static void quantize_int4(const flat_call *call, token token)
{
    second_product(call, token, ASCQ_FLOAT16);
    const float multiplier = flat_store_int4_scale(call, token.index, max_abs(token.u, token.size));
    for (size_t i = 0; i < token.size; i++)
        store_int4(call, token.index * token.size + i, token.u[i] * multiplier);
}

float flat_store_one_row_scale(const flat_call *call, size_t token, float peak)
{
    const float scale = peak * (call->attrs.clip_ratio / INT4_TOP);
    store_value(call->quant_scale, token, scale);
    return scale;
}

/* Key 5. P1 is one number, and this kernel divides where the others multiply. */
static void quantize_one_row(const flat_call *call, token token)
{
    const format *half = format_of(call->x->dtype);
    const float p = load_value(call->p1, 0);
    for (size_t i = 0; i < token.size; i++)
        token.u[i] = nearest_value(ASCQ_FLOAT16, decode(half, load_code(token.t, 16, i)) * p,
                                   call->saturates);
    const float scale = flat_store_one_row_scale(call, token.index, max_abs(token.u, token.size));
    for (size_t i = 0; i < token.size; i++)
        store_int4(call, token.index * token.size + i, token.u[i] / scale);
}

mx_scale flat_mxfp4_scale(const flat_call *call, float peak)
{
    const float top = call->attrs.dst_type_max;
    const uint32_t emax = float4_emax(ASCQ_FLOAT4_E2M1);
    const uint32_t exponent = exponent_field(peak);
    if (top == 0.0f || exponent == F32_SPECIAL_EXPONENT)
        return mxfp4_scale(exponent, emax);
    if (top == 6.0f || top == 7.0f) {
        if (exponent < emax)
            return mxfp4_scale(exponent, emax);
        /* The sum carries into the exponent when the peak's significand is above top / 4. */
        const uint32_t peak_bits = (float_bits(peak) >> 16) + (top == 6.0f ? 0x3F : 0x1F);
        return mx_scale_of_code((peak_bits >> 7) - emax);
    }
    if (peak == 0.0f)
        return (mx_scale){0, 0.0f};
    const float ratio = peak * (1.0f / top);
    const uint32_t field = exponent_field(ratio);
    /* The kernel also spares the field 254, which a finite peak over 6 cannot reach. */
    return mx_scale_of_code(field + (field >= 1 && (float_bits(ratio) & F32_FRACTION)));
}

static void quantize_mxfp4(const flat_call *call, token token)
{
    second_product(call, token, ASCQ_BFLOAT16);
    for (size_t block = 0; block < call->scales_per_token; block++) {
        const size_t begin = min_size(block * MX_BLOCK, token.size);
        const size_t end = min_size(begin + MX_BLOCK, token.size);
        const mx_scale scale = flat_mxfp4_scale(call, max_abs(token.u + begin, end - begin));
        store_code(call->quant_scale->data, 8, token.index * call->scales_per_token + block,
                   scale.code);
        for (size_t i = begin; i < end; i++)
            store_mxfp4(call->out, token.index * token.size + i, token.u[i], scale);
    }
}

typedef struct {
    flat_call call;
    token_step *quantize;
} token_loop;

static ascq_status run_tokens(void *context, span tokens)
{
    const token_loop *loop = context;
    const size_t size = loop->call.rows * loop->call.columns;
    float *u = tokens.scratch;
    for (size_t index = tokens.begin; index < tokens.end; index++)
        loop->quantize(&loop->call,
                       (token){index, size, first_product(&loop->call, index, u + size), u});
    return ASCQ_OK;
}

size_t flat_clear_idle_tokens(const flat_call *call)
{
    const size_t active = flat_active_tokens(call);
    clear_from(call->quant_scale, active * call->scales_per_token);
    clear_from(call->out, active * (element_count(call->out) / call->tokens));
    return active;
}

static ascq_status for_each_token(const job *job, token_step *quantize)
{
    token_loop loop = {flat_call_of(job), quantize};
    const size_t size = loop.call.rows * loop.call.columns;
    const size_t active = flat_clear_idle_tokens(&loop.call);
    return parallel_for(&job->runner, active, 1, size * (sizeof(float) + sizeof(uint16_t)),
                        run_tokens, &loop);
}

ascq_status flat_int4_reference(const job *job)
{
    return for_each_token(job, quantize_int4);
}

ascq_status flat_one_row_reference(const job *job)
{
    return for_each_token(job, quantize_one_row);
}

ascq_status flat_mxfp4_reference(const job *job)
{
    return for_each_token(job, quantize_mxfp4);
}
