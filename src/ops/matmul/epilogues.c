#include "ops/matmul/epilogues.h"

#include "formats/packed_scale.h"
#include "steps/edit.h"

enum {
    W4A8_SHIFT = -6
};

static value times(steps *s, value a, value factor)
{
    return factor == ABSENT ? a : multiply(s, a, factor);
}

static value plus(steps *s, value a, value term)
{
    return term == ABSENT ? a : add(s, a, term);
}

static value plus_zero(steps *s, value a)
{
    return add(s, a, constant(s, 0.0f));
}

value scaled_in_turn(steps *s, value sum, epilogue_terms terms, bool clears_sign)
{
    value v = multiply(s, sum, terms.scale);
    if (clears_sign)
        v = plus_zero(s, v);
    return plus(s, times(s, v, terms.token_scale), terms.bias);
}

static value folded(steps *s, value sum, epilogue_terms terms)
{
    return plus(s, multiply(s, sum, multiply(s, terms.scale, terms.token_scale)), terms.bias);
}

static value chained(steps *s, value sum, epilogue_terms terms, const ascq_tensor *scale)
{
    if (scale->dtype != ASCQ_BFLOAT16 || element_count(scale) == 1)
        terms.scale = plus_zero(s, terms.scale);
    return scaled_in_turn(s, sum, terms, terms.token_scale != ABSENT || terms.bias != ABSENT);
}

/* ---- fixpipe, the cube's output stage. */

static float ten_fraction_bits(float a, const step *own)
{
    (void)own;
    return bits_float(float_bits(a) & PACKED_MULTIPLIER_MASK);
}

static float nine_bit_integer(float a, const step *own)
{
    (void)own;
    return isnan(a) ? 0.0f : rintf(fminf(fmaxf(a, -256.0f), 255.0f));
}

/* As the int8 that has the same bits. */
static float unsigned_byte(float a, const step *own)
{
    (void)own;
    return a < 0 ? 0.0f : a < 128 ? a : a < 255 ? a - 256 : -1.0f;
}

static float is_abnormal(float a, const step *own)
{
    (void)own;
    return (float)(a != 0 && !isnormal(a));
}

static float itself(float a, const step *own)
{
    (void)own;
    return a;
}

static range any_value(range a, const step *own)
{
    (void)a;
    (void)own;
    return ANY_VALUE;
}

NAMED_STEP(truncation, ten_fraction_bits, .formula = "$, truncated to 10 fraction bits");
NAMED_STEP(to_nine_bits, nine_bit_integer, .formula = "rint(clamp($, -256, 255))");
NAMED_STEP(to_unsigned_byte, unsigned_byte, .formula = "clamp($, 0, 255), read as int8");
NAMED_STEP(abnormality, is_abnormal, .formula = "1 if $ is subnormal or not finite, else 0");
static const named_step unspecified = {itself, any_value, .is_free = true,
                                       .formula = "$, or whatever the device makes of it"};

static value requantized(steps *s, value v, int scale)
{
    const value offset = field_of(s, per_column(s, scale), OFFSET_FIELD);
    const value is_signed = field_of(s, per_column(s, scale), SIGNED_FIELD);
    const value q = add(s, apply(s, &to_nine_bits, v, 0.0f), called(s, "offset", offset));
    return choose(s, called(s, "bit 46", is_signed), q, apply(s, &to_unsigned_byte, q, 0.0f));
}

static bool may_be_abnormal(const job *job, const quantized_matmul *call)
{
    const ascq_tensor *scale = job->in[call->scale];
    for (size_t i = 0; dtype_in(scale->dtype, PACKED_DTYPES) && i < element_count(scale); i++)
        if (is_abnormal(packed_multiplier(load_uint64(scale, i)), NULL) != 0)
            return true;
    return !dtype_in(scale->dtype, PACKED_DTYPES);
}

static value fixpipe(steps *s, value sum, epilogue_terms terms, const quantized_matmul *call)
{
    const value multiplier = apply(s, &truncation, times(s, terms.scale, terms.token_scale), 0.0f);
    value v = called(s, "v", multiply(s, sum, multiplier));
    if (call->dtype == ASCQ_INT8)
        v = requantized(s, v, call->scale);
    /* Such a multiplier is outside the hardware's contract. That changes only what passes. */
    if (s->job->is_check && may_be_abnormal(s->job, call))
        v = choose(s, apply(s, &abnormality, multiplier, 0.0f), apply(s, &unspecified, v, 0.0f), v);
    return v;
}

ascq_status check_packed_scales(const job *job, int input)
{
    const ascq_tensor *scale = job->in[input];
    if (!scale || !dtype_in(scale->dtype, PACKED_DTYPES) || runs_on(job, SOC_950))
        return ASCQ_OK;
    for (int rank = 0; rank < local_ranks(job); rank++)
        for (size_t i = 0; i < element_count(scale); i++)
            if (packed_has_shift_mode(load_uint64(&scale[rank], i)))
                return refuse(job->error,
                              "%s[%zu] has bit 36 set, but that shift mode of the 910B is not "
                              "modelled: it must be clear",
                              job->op->inputs[input].name, i);
    return ASCQ_OK;
}

/* ---- quant_matmul's choice among them. */

static bool has_float_bias(const job *job, const quantized_matmul *call)
{
    return call->bias != ABSENT && job->in[call->bias]->dtype != ASCQ_INT32;
}

matmul_kernel matmul_kernel_for(const job *job, const quantized_matmul *call)
{
    const ascq_dtype x = job->in[call->layout.x.input]->dtype;
    const ascq_tensor *scale = job->in[call->scale];
    const ascq_tensor *token_scale =
        call->token_scale == ABSENT ? NULL : job->in[call->token_scale];
    if (scale->dtype == ASCQ_FLOAT8_E8M0)
        return ascq_dtype_bits(x) > ascq_dtype_bits(job->in[call->layout.weight.input]->dtype)
                   ? W4A8_KERNEL
                   : MX_KERNEL;
    if (token_scale && token_scale->ndim > 1)
        return BLOCK_KERNEL;
    if (call->dtype == ASCQ_INT32)
        return RAW_KERNEL;
    if (dtype_in(scale->dtype, PACKED_DTYPES))
        return FIXPIPE_KERNEL;
    if (!runs_on(job, SOC_950))
        return CHAINED_KERNEL;
    const bool has_one_multiplier =
        element_count(scale) == 1 &&
        (dtype_in(x, INTEGER_DTYPES) ? !token_scale
                                     : token_scale && element_count(token_scale) == 1);
    return has_one_multiplier && !has_float_bias(job, call) ? FIXPIPE_KERNEL : VECTOR_KERNEL;
}

/* The first five rows have the bias in the sum, and the first three their scales too. */
static matmul_layout layout_for(const job *job, const quantized_matmul *call, matmul_kernel kernel)
{
    matmul_layout layout = call->layout;
    if (kernel <= FIXPIPE_KERNEL || !has_float_bias(job, call))
        layout.bias = call->bias;
    if (kernel <= BLOCK_KERNEL) {
        layout.x.scales = call->token_scale;
        layout.weight.scales = call->scale;
    }
    layout.weight.shift = kernel == W4A8_KERNEL ? W4A8_SHIFT : 0;
    return layout;
}

matmul_result dequantized_product(steps *s, const quantized_matmul *call, matmul_kernel kernel)
{
    set_matmul(s, layout_for(s->job, call, kernel));
    const value sum = sum_of_products(s);
    if (kernel == W4A8_KERNEL)
        return (matmul_result){multiply(s, sum, constant(s, power_of_two(-W4A8_SHIFT))), NEAREST};
    if (kernel <= RAW_KERNEL)
        return (matmul_result){sum, kernel == RAW_KERNEL ? SATURATING : NEAREST};

    epilogue_terms terms = {per_column(s, call->scale), ABSENT, ABSENT};
    if (call->token_scale != ABSENT)
        terms.token_scale = per_row(s, call->token_scale);
    if (call->bias != s->matmul.bias)
        terms.bias = per_batch(s, call->bias);
    if (kernel == FIXPIPE_KERNEL)
        return (matmul_result){fixpipe(s, sum, terms, call),
                               sums_integers(s) ? SATURATING : NEAREST};
    const value v = kernel == VECTOR_KERNEL   ? scaled_in_turn(s, sum, terms, false)
                    : kernel == FOLDED_KERNEL ? folded(s, sum, terms)
                                              : chained(s, sum, terms, s->job->in[call->scale]);
    return (matmul_result){v, NEAREST};
}

/* ---- For the diagnosis. */

static float nearest_ten_bits(float a, const step *own)
{
    return ten_fraction_bits(bits_float(float_bits(a) + 0xFFF + (float_bits(a) >> 13 & 1)), own);
}

static value truncating_step(const steps *s)
{
    for (value at = 0; at < s->count; at++)
        if (s->list[at].named == &truncation)
            return at;
    return ABSENT;
}

bool keep_scale_bits(steps *s, int variant, text *words)
{
    (void)variant;
    const value at = truncating_step(s);
    if (at != ABSENT)
        drop_step(s, at, 0);
    text_append(words, "the scale is used whole, where the cube truncates it to 10 fraction bits");
    return at != ABSENT;
}

bool round_scale_bits(steps *s, int variant, text *words)
{
    (void)variant;
    static const named_step rounding = {.of = nearest_ten_bits};
    const value at = truncating_step(s);
    if (at != ABSENT)
        s->list[at].named = &rounding;
    text_append(words, "the scale is rounded to 10 fraction bits, where the cube truncates it");
    return at != ABSENT;
}

bool truncate_scale(steps *s, int variant, text *words)
{
    (void)variant;
    value first = 0;
    while (first < s->count && !reads(s, first, ROLE_SCALES))
        first++;
    if (first == s->count || truncating_step(s) != ABSENT)
        return false;
    text_append(words, "the %s is truncated to 10 fraction bits, as a packed one is",
                s->list[first].name);
    for (value at = s->count - 1; at >= first; at--)
        if (s->list[at].kind == READ && s->list[at].tensor == s->list[first].tensor)
            follow_with(s, at, named(&truncation, 0.0f));
    return true;
}

static bool precede_nine_bits(steps *s, step added)
{
    for (value at = 0; at < s->count; at++)
        if (s->list[at].named == &to_nine_bits) {
            follow_with(s, s->list[at].operands[0], added);
            return true;
        }
    return false;
}

static float whole_in_mode(float a, const step *own)
{
    return cast_value((encoding){format_of(ASCQ_INT32), (ascq_rounding)own->constant, true}, a);
}

bool round_int8_otherwise(steps *s, int variant, text *words)
{
    static const named_step rounding = {.of = whole_in_mode};
    const ascq_rounding modes[OTHER_INT8_ROUNDINGS] = {ASCQ_ROUND, ASCQ_TRUNC, ASCQ_FLOOR,
                                                       ASCQ_CEIL};
    text_append(words, "the cast to int8 has another rounding mode: %s, not rint",
                rounding_names[modes[variant]]);
    return precede_nine_bits(s, named(&rounding, (float)modes[variant]));
}

static float floor_of_half_more(float a, const step *own)
{
    (void)own;
    return floorf(a + 0.5f);
}

bool round_int8_by_floor(steps *s, int variant, text *words)
{
    (void)variant;
    static const named_step rounding = {.of = floor_of_half_more};
    text_append(words, "the cast to int8 is floor(v + 0.5), which takes every tie up");
    return precede_nine_bits(s, named(&rounding, 0.0f));
}

value either_order(steps *s, const quantized_matmul *call, bool folds_likelier)
{
    const value of_folded = dequantized_product(s, call, FOLDED_KERNEL).v;
    const value of_chained = dequantized_product(s, call, CHAINED_KERNEL).v;
    return choose(s, apply(s, &unspecified, constant(s, folds_likelier), 0.0f), of_folded,
                  of_chained);
}

const char *inferred_nan_scale(const job *job, float golden)
{
    for (int i = 0; isnan(golden) && i < job->op->input_count; i++)
        if (job->in[i] && job->in[i]->dtype == ASCQ_FLOAT8_E8M0 &&
            memchr(job->in[i]->data, MX_NAN_CODE, element_count(job->in[i])))
            return "the e8m0 code 255 makes a sum NaN";
    return NULL;
}
