/* Every step from u to a scale or a code is monotonic. So where both ends of an element give one
 * result, that is the steps'; see fast_transform.h. */
#include "formats/bulk.h"
#include "formats/vector_encode.h"
#include "gemm/blas.h"
#include "ops/flat_quant/fast_transform.h"
#include "steps/run.h"

#include <stdlib.h>

enum {
    BATCH_ELEMENTS = 1 << 15,  /* Tokens go through the first product together. */
    THREAD_SCRATCH = 16 << 20, /* What each thread may have, */
    SHARED_SCRATCH = 240 << 20 /* and all of them beyond that. */
};

typedef enum {
    INT4_BY_PRODUCT,
    INT4_BY_QUOTIENT, /* Key 5. */
    MXFP4
} quantizer;

ALWAYS_INLINE ascq_dtype dtype_of_u(quantizer kind)
{
    return kind == MXFP4 ? ASCQ_BFLOAT16 : ASCQ_FLOAT16;
}

/* The largest magnitude in a run of elements lies between these. */
typedef struct {
    float least;
    float most;
} amax_range;

ALWAYS_INLINE float round_amax(quantizer kind, vu32 magnitudes)
{
    return round_values_to(dtype_of_u(kind), (vf32)splat_u32(largest_lane(magnitudes)))[0];
}

ALWAYS_INLINE amax_range find_amax_range(quantizer kind, const token_ends *u, size_t begin,
                                         size_t end)
{
    vu32 least = splat_u32(0);
    vu32 most = splat_u32(0);
    for (size_t i = begin; i < end; i += LANES) {
        const vf32 low = load_f32(u->low + i);
        const vf32 high = load_f32(u->high + i);
        const vu32 holds_zero = (vu32)(((vi32)low ^ (vi32)high) >> 31);
        least = max_u32(least, min_u32(magnitude_bits(low), magnitude_bits(high)) & ~holds_zero);
        most = max_u32(most, max_u32(magnitude_bits(low), magnitude_bits(high)));
    }
    return (amax_range){round_amax(kind, least), round_amax(kind, most)};
}

/* Settles each element that may be above `least`, and returns the amax. */
static float settle_amax(quantizer kind, token_ends *u, size_t begin, size_t end, float least)
{
    const uint32_t floor = float_bits(least);
    uint32_t amax = floor;
    for (size_t i = begin; i < end; i += LANES) {
        const vi32 is_above = (vi32)max_u32(magnitude_bits(load_f32(u->low + i)),
                                            magnitude_bits(load_f32(u->high + i))) > (int32_t)floor;
        if (!any_lane(is_above))
            continue;
        for (size_t lane = 0; lane < LANES; lane++)
            if (is_above[lane]) {
                settle_element(u, i + lane);
                const uint32_t magnitude = float_bits(u->low[i + lane]) & F32_MAGNITUDE;
                amax = magnitude > amax ? magnitude : amax;
            }
    }
    return round_amax(kind, splat_u32(amax));
}

/* MXFP4's factor is a power of two, so rounding the product to bfloat16 could change only a value
 * whose code is zero anyway. */
ALWAYS_INLINE vu32 codes_of(quantizer kind, const float *values, vf32 factor)
{
    const vf32 u = round_values_to(dtype_of_u(kind), load_f32(values));
    if (kind == MXFP4)
        return encode_values((vector_target){ASCQ_FLOAT4_E2M1, ASCQ_RINT, false, false},
                             u * factor);
    const vf32 scaled = kind == INT4_BY_QUOTIENT ? u / factor : u * factor;
    return encode_values((vector_target){ASCQ_INT4, ASCQ_RINT, true, false},
                         round_values_to(ASCQ_FLOAT16, scaled));
}

static void settle_lanes(token_ends *u, size_t first, const vi32 *is_open)
{
    for (size_t lane = 0; lane < LANES; lane++)
        if ((*is_open)[lane])
            settle_element(u, first + lane);
}

ALWAYS_INLINE vu32 settled_codes(quantizer kind, token_ends *u, size_t index, float factor)
{
    const vu32 codes = codes_of(kind, u->high + index, splat_f32(factor));
    if (kind == INT4_BY_QUOTIENT)
        return codes;
    const vi32 differ = codes != codes_of(kind, u->low + index, splat_f32(factor));
    if (__builtin_expect(!any_lane(differ), true))
        return codes;
    const vi32 is_open = differ;
    settle_lanes(u, index, &is_open);
    return codes_of(kind, u->high + index, splat_f32(factor));
}

/* `factors` has one for each MX block, or one for all. */
ALWAYS_INLINE void store_token(quantizer kind, token_ends *u, const float *factors)
{
    const size_t size = u->size;
    uint8_t *out = u->out;
    for (size_t i = 0; i < size; i += QUAD) {
        vu32 codes[4];
        FOR_QUAD (part) {
            const size_t at = i + part * LANES;
            codes[part] = settled_codes(kind, u, at, factors[kind == MXFP4 ? at / MX_BLOCK : 0]);
        }
        uint8_t edge[QUAD / 2];
        store_codes((vector_target){.dtype = ASCQ_INT4}, i + QUAD <= size ? out + i / 2 : edge,
                    codes);
        if (i + QUAD > size)
            memcpy(out + i / 2, edge, (size - i) / 2);
    }
}

static void store_scale(const token_ends *u, float scale)
{
    store_encoded(u->scales, 0, (encoding){format_of(ASCQ_FLOAT32), ASCQ_RINT, false}, scale);
}

static void quantize_int4(token_ends *u)
{
    bracket_product(u);
    const amax_range range = find_amax_range(INT4_BY_PRODUCT, u, 0, u->size);
    const float amax = range.least < range.most
                           ? settle_amax(INT4_BY_PRODUCT, u, 0, u->size, range.least)
                           : range.most;
    const float clip_ratio = u->call->attrs.clip_ratio;
    store_scale(u, (amax * clip_ratio) / FLAT_INT4_TOP);
    const float multiplier = amax != 0.0f ? (FLAT_INT4_TOP / clip_ratio) / amax : FLAT_INT4_TOP;
    store_token(INT4_BY_PRODUCT, u, &multiplier);
}

static void quantize_one_row(token_ends *u)
{
    decode_run(u->isa, u->call->x->dtype, u->t, 0, u->size, u->t_values);
    const float p = u->p1->values[0];
    for (size_t i = 0; i < u->size; i++)
        u->low[i] = u->high[i] = u->t_values[i] * p;
    saturate_ends(u, 0, u->size);
    const float amax = find_amax_range(INT4_BY_QUOTIENT, u, 0, u->size).most;
    const float scale = amax * (u->call->attrs.clip_ratio / FLAT_INT4_TOP);
    store_scale(u, scale);
    store_token(INT4_BY_QUOTIENT, u, &scale);
}

static mx_scale scale_of_amax(const flat_call *call, float amax)
{
    const float top = call->attrs.dst_type_max;
    const uint32_t emax = float4_emax(ASCQ_FLOAT4_E2M1);
    const uint32_t exponent = exponent_field(amax);
    if (top == 0.0f || exponent == F32_SPECIAL_EXPONENT)
        return mxfp4_scale(exponent, emax);
    if (top == 6.0f || top == 7.0f) {
        if (exponent < emax)
            return mxfp4_scale(exponent, emax);
        /* The sum carries into the exponent when the amax's significand is above top / 4. */
        const uint32_t amax_bits = (float_bits(amax) >> 16) + (top == 6.0f ? 0x3F : 0x1F);
        return mx_scale_of_code((amax_bits >> 7) - emax);
    }
    if (amax == 0.0f)
        return (mx_scale){0, 0.0f};
    const float ratio = amax * (1.0f / top);
    const uint32_t field = exponent_field(ratio);
    /* The kernel also spares the field 254, which a finite amax over 6 cannot reach. */
    return mx_scale_of_code(field + (field >= 1 && (float_bits(ratio) & F32_FRACTION)));
}

static mx_scale block_scale(token_ends *u, size_t begin)
{
    const amax_range range = find_amax_range(MXFP4, u, begin, begin + MX_BLOCK);
    const mx_scale scale = scale_of_amax(u->call, range.most);
    if (!(range.least < range.most))
        return scale;
    const mx_scale lowest = scale_of_amax(u->call, range.least);
    if (lowest.code == scale.code && lowest.multiplier == scale.multiplier)
        return scale;
    return scale_of_amax(u->call, settle_amax(MXFP4, u, begin, begin + MX_BLOCK, range.least));
}

static void quantize_mxfp4(token_ends *u)
{
    bracket_product(u);
    const size_t blocks = u->call->scales_per_token;
    for (size_t block = 0; block < blocks; block++) {
        const mx_scale scale = block_scale(u, block * MX_BLOCK);
        store_code(u->scales, 8, block, scale.code);
        u->multipliers[block] = scale.multiplier;
    }
    store_token(MXFP4, u, u->multipliers);
}

typedef struct {
    const steps *s;
    const window_run *run;
    flat_call call;
    ascq_isa isa;
    p1_floats p1;
    size_t batch;
    void (*quantize)(token_ends *u);
} token_loop;

/* `t` has room for a batch. */
static token_ends take_token(arena *memory, const token_loop *loop, void **t)
{
    const size_t m = loop->call.rows;
    const size_t n = loop->call.columns;
    const size_t padded = round_up(m * n, MX_PAIR);
    token_ends u = {.call = &loop->call, .isa = loop->isa, .p1 = &loop->p1, .size = m * n};
    *t = arena_take(memory, loop->batch * u.size * sizeof(uint16_t));
    u.t_values = arena_take(memory, (u.size + LANES) * sizeof(float));
    u.column_amaxes = arena_take(memory, (n + LANES) * sizeof(float));
    u.low = arena_take(memory, padded * sizeof(float));
    u.high = arena_take(memory, padded * sizeof(float));
    u.multipliers = arena_take(memory, padded / MX_BLOCK * sizeof(float));
    u.product_scratch = arena_take(
        memory, max_size(matmul_scratch_bytes(ASCQ_FLOAT16, loop->batch * m, n, max_size(m, n)),
                         panel_scratch_bytes(m, n, m)));
    return u;
}

static ascq_status run_tokens(void *context, span tokens)
{
    const token_loop *loop = context;
    const flat_call *call = &loop->call;
    void *t = NULL;
    token_ends u = take_token(&(arena){tokens.scratch, 0}, loop, &t);
    const size_t padding = (round_up(u.size, MX_PAIR) - u.size) * sizeof(float);
    memset(u.low + u.size, 0, padding);
    memset(u.high + u.size, 0, padding);
    memset(u.t_values + u.size, 0, LANES * sizeof(float));

    const size_t token_bytes = u.size * sizeof(uint16_t);
    const size_t first_token = loop->run->window.row + tokens.begin;
    const char *x = (const char *)call->x->data + first_token * token_bytes;
    if (call->p2) {
        const ascq_dtype dtype = call->x->dtype;
        const size_t n = call->columns;
        const matmul first = {strided_matrix(x, dtype, n, 1),
                              strided_matrix(call->p2->data, dtype, n, 1),
                              (tokens.end - tokens.begin) * call->rows,
                              n,
                              n,
                              dtype,
                              call->attrs.accumulate,
                              .saturates = call->saturates};
        TRY(matmul_in_task(loop->isa, &first, t, n, u.product_scratch));
    }
    for (size_t i = 0; i < tokens.end - tokens.begin; i++) {
        u.t = (call->p2 ? (const char *)t : x) + i * token_bytes;
        u.out = element_address(loop->s, loop->run, FLAT_OUT, first_token + i, 0);
        u.scales = scale_address(loop->s, loop->run, FLAT_QUANT_SCALE,
                                 (first_token + i) * call->scales_per_token);
        loop->quantize(&u);
    }
    return u.status;
}

static ascq_status share_tokens(token_loop *loop)
{
    runner runner = loop->run->runner;
    const size_t tokens = loop->run->window.rows;
    loop->batch = min_size(ceil_div(BATCH_ELEMENTS, loop->call.rows * loop->call.columns), tokens);
    arena counter = {0};
    take_token(&counter, loop, &(void *){NULL});
    if (counter.used > THREAD_SCRATCH)
        runner.threads =
            (int)min_size((size_t)runner.threads, SHARED_SCRATCH / (counter.used - THREAD_SCRATCH));
    return explain_blas_fault(
        runner.error, parallel_for(&runner, tokens, loop->batch, counter.used, run_tokens, loop));
}

/* No window cuts a token, since the largest is smaller than one. */
ascq_status TUNED(flat_by_hand)(const steps *s, const window_run *run)
{
    token_loop loop = {s, run, flat_call_of(s->job), .isa = run->runner.isa};
    loop.quantize = loop.call.attrs.dst_dtype == ASCQ_FLOAT4_E2M1 ? quantize_mxfp4
                    : loop.call.is_one_row                        ? quantize_one_row
                                                                  : quantize_int4;
    const size_t m = loop.call.rows;
    loop.p1.values = allocate((m * m + m) * sizeof(float), run->runner.error);
    if (!loop.p1.values)
        return ASCQ_NO_MEMORY;
    loop.p1.row_errors = loop.p1.values + m * m;
    prepare_p1(&loop.call, loop.isa, &loop.p1);
    const ascq_status status = share_tokens(&loop);
    free(loop.p1.values);
    return status;
}
