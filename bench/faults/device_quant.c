/* ascend_quant_v2, and cast, which is its last step alone. */
#include "device.h"

void cast_kernel(const device *device, const sample *call, const outcome *result)
{
    ascq_cast_attrs attrs;
    READ_ATTRS(attrs, call);
    const ascq_tensor *x = call->inputs[0];
    const ascq_rounding usual = attrs.dst_type == ASCQ_HIFLOAT8 ? ASCQ_ROUND : ASCQ_RINT;
    const bool saturate =
        attrs.saturate < 0 ? dtype_in(attrs.dst_type, INTEGER_DTYPES) : attrs.saturate != 0;
    for (size_t i = 0, count = element_count(x); i < count; i++)
        store_cast(device, result->outputs[0], i, load_value(x, i),
                   attrs.round_mode ? attrs.round_mode : usual, saturate);
}

typedef struct {
    bug bug;
    const ascq_tensor *x;
    const ascq_tensor *scale;
    const ascq_tensor *offset;
    size_t channels;
    bool is_per_head;
    bool scales_twice;
    bool squares_first;
} quantizer;

static size_t channel_of(const quantizer *q, size_t index)
{
    const size_t row = index / last_dim(q->x);
    const size_t column = index % last_dim(q->x);
    const bool by_row = q->is_per_head != (q->bug == WRONG_SCALE_AXIS);
    return (by_row ? row : column) % q->channels;
}

static float scale_of(const quantizer *q, size_t channel)
{
    const bool is_last = channel > 0 && channel + 1 == q->channels;
    if (q->bug == LAST_SCALE_ZERO && is_last)
        return 0.0f;
    if (q->bug == LAST_SCALE_STALE && is_last)
        channel--;
    return load_value(q->scale, (channel + (q->bug == SHIFTED_SCALE)) % q->channels);
}

static float step(const quantizer *q, float value)
{
    const ascq_dtype half = q->x->dtype == ASCQ_BFLOAT16 ? ASCQ_BFLOAT16 : ASCQ_FLOAT16;
    return q->bug == HALF_PRECISION ? round_to(half, value) : value;
}

static float scaled(const quantizer *q, size_t index)
{
    const size_t channel = channel_of(q, index);
    const bool has_offset = q->offset && q->bug != MISSING_OFFSET;
    const float offset = has_offset ? load_value(q->offset, channel) : 0.0f;
    float s = scale_of(q, channel);
    float v = load_value(q->x, index);
    if (has_offset && q->bug == OFFSET_FIRST)
        v += offset;
    if (q->scales_twice && q->squares_first)
        s = step(q, s * s);
    else if (q->scales_twice)
        v = step(q, q->bug == DIVIDES_BY_SCALE ? v / s : v * s);
    if (has_offset && q->bug == FUSED_MULTIPLY_ADD)
        return fmaf(v, s, offset);
    v = step(q, q->bug == DIVIDES_BY_SCALE ? v / s : v * s);
    return has_offset && q->bug != OFFSET_FIRST ? step(q, v + offset) : v;
}

static void repack(const device *device, const ascq_tensor *x, const ascq_tensor *y)
{
    const size_t height = (size_t)x->shape[1];
    const size_t width = last_dim(x);
    for (size_t to = 0, count = element_count(x); to < count; to++) {
        const size_t matrix = to / (height * width) * (height * width);
        const size_t row = to / 64 % height;
        const size_t column = (to - matrix) / (64 * height) * 64 + to % 64;
        size_t from = matrix + column / 16 * 16 * height + row * 16 + column % 16;
        if (device->bug == NZ_READ_AS_ND)
            from = matrix + row * width + column;
        store_cast(device, y, to, load_value(x, device->bug == NZ_NOT_REPACKED ? to : from),
                   ASCQ_RINT, true);
    }
}

void quant_kernel(const device *device, const sample *call, const outcome *result)
{
    ascq_ascend_quant_v2_attrs attrs;
    READ_ATTRS(attrs, call);
    quantizer q = {.bug = device->bug,
                   .x = call->inputs[0],
                   .scale = call->inputs[1],
                   .offset = optional_input(call, 2),
                   .channels = element_count(call->inputs[1]),
                   .scales_twice = attrs.sqrt_mode && device->bug != IGNORES_SQRT_MODE};
    if (q.x->layout == ASCQ_FRACTAL_NZ) {
        repack(device, q.x, result->outputs[0]);
        return;
    }
    q.is_per_head = attrs.axis == -2 && q.channels > 1;
    q.squares_first =
        (result->plan.soc == ASCQ_ASCEND950 && !q.is_per_head) != (q.bug == OTHER_SQRT_ORDER);
    const ascq_rounding modes[] = {attrs.dst_type == ASCQ_HIFLOAT8 ? ASCQ_ROUND : ASCQ_RINT,
                                   ASCQ_FLOOR, ASCQ_CEIL, ASCQ_TRUNC, ASCQ_HYBRID};
    for (size_t i = 0, count = element_count(q.x); i < count; i++)
        store_cast(device, result->outputs[0], i, scaled(&q, i), modes[attrs.round_mode], true);
}
