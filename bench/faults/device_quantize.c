#include "device.h"

void quantize_kernel(const device *device, const sample *call, const outcome *result)
{
    ascq_quantize_attrs attrs;
    READ_ATTRS(attrs, call);
    const ascq_tensor *x = call->inputs[0];
    const ascq_tensor *scales = call->inputs[1];
    const ascq_tensor *zero_points = optional_input(call, 2);
    const ascq_tensor *y = result->outputs[0];
    const bug bug = device->bug;
    const size_t channels = element_count(scales);
    size_t run = 1;
    for (int i = x->ndim - 1; channels > 1 && i > (attrs.axis + x->ndim) % x->ndim; i--)
        run *= (size_t)x->shape[i];
    if (bug == WRONG_SCALE_AXIS)
        run = run == 1 ? last_dim(x) : 1;

    for (size_t i = 0, count = element_count(x); i < count; i++) {
        const size_t channel = i / run % channels;
        const float scale = given_scale(device, scales, channel);
        const float zero_point = zero_points ? load_value(zero_points, channel) : 0.0f;
        const bool adds_first = zero_points && bug == OFFSET_FIRST;
        float v = adds_first ? load_value(x, i) + zero_point : load_value(x, i);
        v = held(device, x,
                 bug == MULTIPLIES_BY_SCALE ? v * scale : device_divide(device, v, scale));
        if (zero_points && !adds_first)
            v = held(device, x, with_offset(device, v, zero_point));
        store_as(device, y->dtype, y->data, i, v, usual_rounding(y->dtype), true);
    }
}
