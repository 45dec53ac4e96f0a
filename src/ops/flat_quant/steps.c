#include "ops/flat_quant/transform.h"
#include "steps/mx.h"

DECLARE_TUNED(hand_kernel, flat_by_hand);

/* Keys 1 to 4. The kernel stores u as float16 even for bfloat16 input, so it can overflow there. */
static void to_int4(const flat_call *call, steps *s)
{
    const value u = product(s, &kronecker_transform, ASCQ_FLOAT16);
    const value top = constant(s, FLAT_INT4_TOP);
    const value clip_ratio = constant(s, call->attrs.clip_ratio);
    const value amax = max_abs(s, u, WHOLE_ROW);
    store(s, FLAT_QUANT_SCALE, vector_divide(s, multiply(s, amax, clip_ratio), top), NEAREST);
    const value quotient = vector_divide(s, vector_divide(s, top, clip_ratio), amax);
    const value multiplier = choose(s, amax, quotient, top);
    store(s, FLAT_OUT, narrow_to(s, multiply(s, u, multiplier), ASCQ_FLOAT16), SATURATING);
}

/* Key 5. P1 is one number, and this kernel divides where the others multiply. */
static void one_row_to_int4(const flat_call *call, steps *s)
{
    const value t = product(s, &kronecker_transform, call->x->dtype);
    const value u =
        narrow_to(s, called(s, "u", multiply(s, t, per_column(s, FLAT_P1))), ASCQ_FLOAT16);
    const value clip_ratio = constant(s, call->attrs.clip_ratio);
    const value ratio = vector_divide(s, clip_ratio, constant(s, FLAT_INT4_TOP));
    const value scale = multiply(s, max_abs(s, u, WHOLE_ROW), ratio);
    store(s, FLAT_QUANT_SCALE, scale, NEAREST);
    store(s, FLAT_OUT, narrow_to(s, vector_divide(s, u, scale), ASCQ_FLOAT16), SATURATING);
}

static void to_mxfp4(const flat_call *call, steps *s)
{
    const float top = call->attrs.dst_type_max;
    const value w = product(s, &kronecker_transform, ASCQ_BFLOAT16);
    const value amax = max_abs(s, w, ROW_BLOCKS(MX_BLOCK));
    value scale;
    value multiplier;
    if (top == 0 || top == 6 || top == 7) {
        scale = top == 0 ? mx_floor_scale(s, amax, 2) : mx_carry_scale(s, amax, top);
        multiplier = mx_multiplier(s, scale, exponent_of(s, amax));
    } else {
        const value one = constant(s, 1.0f);
        scale = mx_ceiling_scale(s, multiply(s, amax, vector_divide(s, one, constant(s, top))));
        multiplier = mx_multiplier(s, scale, amax);
    }
    store(s, FLAT_QUANT_SCALE, scale, NEAREST);
    store(s, FLAT_OUT, narrow_to(s, multiply(s, w, multiplier), ASCQ_BFLOAT16), SATURATING);
}

/* A token is a row of the matrix. */
void flat_steps(const job *job, steps *s)
{
    static hand_kernel *const by_hand[ISA_COUNT] = {TUNED_ENTRIES(flat_by_hand)};
    const flat_call call = flat_call_of(job);
    s->by_hand = by_hand[job->runner.isa];
    set_matrix(s, call.tokens, call.rows * call.columns);
    s->live_rows = flat_active_tokens(&call);
    s->zeroes_rest = true;
    if (call.attrs.dst_dtype == ASCQ_FLOAT4_E2M1)
        to_mxfp4(&call, s);
    else
        (call.is_one_row ? one_row_to_int4 : to_int4)(&call, s);
}
