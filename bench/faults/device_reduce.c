/* quant_all_reduce and quant_reduce_scatter. */
#include "device.h"

typedef struct {
    bug bug;
    const ascq_tensor *x;
    const ascq_tensor *scales;
    int ranks;
    size_t rows;
    size_t hidden;
    size_t block;
    ascq_dtype narrow;
} reducer;

static float scale_at(const reducer *r, int rank, size_t element)
{
    const size_t per_row = r->hidden / r->block;
    const size_t row = element / r->hidden;
    size_t place = element % r->hidden / r->block;
    if (r->bug == LAST_SCALE_ZERO && place + 1 == per_row)
        return 0.0f;
    place -= r->bug == LAST_SCALE_STALE && place + 1 == per_row;
    size_t index = r->bug == WRONG_SCALE_AXIS ? place * r->rows + row : row * per_row + place;
    const ascq_tensor *scales = &r->scales[rank];
    index = (index + (r->bug == SHIFTED_SCALE)) % element_count(scales);
    if (scales->dtype == ASCQ_FLOAT32)
        return load_value(scales, index);
    const uint32_t code = load_code(scales->data, 8, index);
    if (code == 0xFF)
        return NAN;
    if (code == 0 && r->bug == E8M0_ZERO_NOT_ZERO)
        return 0x1p-127f;
    return bits_float((code + (r->bug == SCALE_CODE_TOO_HIGH)) << 23);
}

static float sum_of_ranks(const reducer *r, int own, size_t element)
{
    float sum = 0.0f;
    for (int step = 0; step < r->ranks; step++) {
        const int rank = ((r->bug == SUMS_FROM_RANK_0 ? 0 : own) + step) % r->ranks;
        const float x = load_value(&r->x[rank], element);
        const float scale = scale_at(r, rank, element);
        if (r->bug == MISSING_RANK && rank + 1 == r->ranks)
            continue;
        sum = r->bug == FUSED_MULTIPLY_ADD ? fmaf(x, scale, sum) : sum + x * scale;
        if (r->bug == DOUBLED_RANK && rank == own)
            sum += x * scale;
        if (r->bug == NARROW_ACCUMULATOR)
            sum = round_to(r->narrow, sum);
    }
    return sum;
}

void reduce_kernel(const device *device, const sample *call, const outcome *result)
{
    const ascq_tensor *x = call->inputs[0];
    const ascq_tensor *output = result->outputs[0];
    const reducer r = {.bug = device->bug,
                       .x = x,
                       .scales = call->inputs[1],
                       .ranks = call->ranks,
                       .rows = row_count(x),
                       .hidden = last_dim(x),
                       .block = call->inputs[1]->dtype == ASCQ_FLOAT32 ? 128 : 32,
                       .narrow = output->dtype == ASCQ_FLOAT16 ? ASCQ_FLOAT16 : ASCQ_BFLOAT16};
    const size_t count = element_count(output);
    const size_t band = count < element_count(x) ? count : 0;
    for (int rank = 0; rank < r.ranks; rank++)
        for (size_t i = 0; i < count; i++)
            store_cast(device, &output[rank], i, sum_of_ranks(&r, rank, (size_t)rank * band + i),
                       ASCQ_RINT, false);
}
