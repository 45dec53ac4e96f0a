/* How a kernel finds a row's group and its scales, and the amax of a unit. */
#include "device.h"

enum {
    VECTOR_FLOATS = 64
};

size_t device_group(const device *device, const ascq_tensor *list, bool holds_ends, size_t row)
{
    if (!list || device->bug == IGNORES_GROUPS)
        return 0;
    const bool reads_ends = holds_ends != (device->bug == OTHER_GROUP_FORM);
    const size_t groups = element_count(list);
    for (size_t group = 0, end = 0; group < groups; group++) {
        const size_t entry = list->dtype == ASCQ_INT64 ? (size_t)load_int64(list, group)
                                                       : load_code(list->data, 32, group);
        end = reads_ends ? max_size(end, entry) : end + entry;
        if (row < end + (device->bug == LATE_GROUP_EDGE && group + 1 < groups))
            return device->bug == NEXT_GROUPS_LINE ? (group + 1) % groups : group;
    }
    return NO_GROUP;
}

float given_scale(const device *device, const ascq_tensor *scales, size_t index)
{
    const size_t count = element_count(scales);
    if (device->bug == LAST_SCALE_STALE && index > 0 && index + 1 == count)
        index--;
    return load_value(scales, (index + (device->bug == SHIFTED_SCALE)) % count);
}

float with_offset(const device *device, float q, float offset)
{
    if (device->bug == MISSING_OFFSET)
        return q;
    if (device->bug == OFFSET_AFTER_ROUNDING)
        return rintf(q) + offset;
    return device->bug == NEGATED_OFFSET ? q - offset : q + offset;
}

size_t reduced_count(const device *device, size_t count)
{
    const bool loses_tail = device->bug == AMAX_WITHOUT_TAIL && count > 1;
    return loses_tail ? count - (count > VECTOR_FLOATS ? (count - 1) % VECTOR_FLOATS + 1 : 1)
                      : count;
}

void store_scale(const device *device, const ascq_tensor *scales, size_t index, bool is_last,
                 float scale)
{
    if (device->bug != LAST_SCALE_ZERO || !is_last)
        store_value(scales, index, device->bug == INVERTED_SCALE ? 1.0f / scale : scale);
}

float target_top(const device *device, ascq_dtype dtype)
{
    const format *target = format_of(dtype == ASCQ_INT32 ? ASCQ_INT4 : dtype);
    const bool is_off = device->bug == TOP_ONE_TOO_HIGH && target->kind == FORMAT_INTEGER;
    return decode(target, target->largest) + (float)is_off;
}

float held(const device *device, const ascq_tensor *x, float value)
{
    const ascq_dtype half = x->dtype == ASCQ_FLOAT16 ? ASCQ_FLOAT16 : ASCQ_BFLOAT16;
    return device->bug == HALF_PRECISION ? round_to(half, value) : value;
}
