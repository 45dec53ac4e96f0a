/* v of the plain SwiGLU without a bias, for whole quads. */
#include "formats/silu.h"
#include "formats/vector_decode.h"
#include "formats/vector_exp.h"
#include "ops/dequant_swiglu_quant/op.h"
#include "steps/units.h"

typedef struct {
    const void *x;
    size_t a; /* The first element of each in x. */
    size_t b;
    size_t count;
    float *v;
} halves;

ALWAYS_INLINE quad dequantized(const void *x, size_t index, const char *weight_scales, float factor)
{
    quad d = load_quad(ASCQ_INT32, x, index);
    FOR_QUAD (i)
        d.part[i] = d.part[i] * load_f32(weight_scales + i * VECTOR_BYTES) * factor;
    return d;
}

static void from_int32(const steps *s, size_t row, halves at)
{
    const ascq_tensor *factors = s->job->in[ACTIVATION_SCALE];
    const float factor = factors ? load_value(factors, row) : 1.0f;
    const size_t width = 2 * s->columns;
    const char *line =
        (const char *)s->job->in[WEIGHT_SCALE]->data + row_group(s, row) * width * sizeof(float);
    const char *a_scales = line + (at.a - row * width) * sizeof(float);
    const char *b_scales = line + (at.b - row * width) * sizeof(float);
    for (size_t done = 0; done < at.count; done += QUAD) {
        const quad a = dequantized(at.x, at.a + done, a_scales + done * sizeof(float), factor);
        const quad exps = exp_quad((quad){{-a.part[0], -a.part[1], -a.part[2], -a.part[3]}});
        const quad b = dequantized(at.x, at.b + done, b_scales + done * sizeof(float), factor);
        FOR_QUAD (i)
            store_f32(at.v + done + i * LANES, a.part[i] / (exps.part[i] + 1.0f) * b.part[i]);
    }
}

ALWAYS_INLINE void from_16_bits(ascq_dtype dtype, halves at)
{
    const float *gates = silu_table(dtype);
    for (size_t done = 0; done < at.count; done += QUAD) {
        const char *a = (const char *)at.x + (at.a + done) * sizeof(uint16_t);
        prefetch_ahead(a, QUAD * sizeof(uint16_t));
        const quad b = load_quad(dtype, at.x, at.b + done);
        FOR_QUAD (i)
            store_f32(at.v + done + i * LANES,
                      gather_by_u16(gates, a + i * LANES * sizeof(uint16_t)) * b.part[i]);
    }
}

void TUNED(dequant_swiglu_by_hand)(const steps *s, size_t row, size_t column, size_t count,
                                   float *v)
{
    const ascq_tensor *x = s->job->in[X];
    const size_t left = 2 * row * s->columns + column;
    const size_t right = left + s->columns;
    const bool activates_left = ATTRS_OF(attrs_type, s->job).activate_left;
    const halves at = {x->data, activates_left ? left : right, activates_left ? right : left, count,
                       v};
    if (x->dtype == ASCQ_INT32)
        from_int32(s, row, at);
    else if (x->dtype == ASCQ_FLOAT16)
        from_16_bits(ASCQ_FLOAT16, at);
    else
        from_16_bits(ASCQ_BFLOAT16, at);
}
