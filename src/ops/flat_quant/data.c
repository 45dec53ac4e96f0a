#include "ops/flat_quant/data.h"

#include "data/draw.h"
#include "data/grid.h"
#include "data/groups.h"

enum {
    EXACT_SUM_BITS = 23,
    EXACT_FACTOR_BITS = 8 /* bfloat16 holds every integer of this many bits. */
};

static int bits_to_count(size_t count)
{
    return count > 1 ? 64 - __builtin_clzll(count - 1) : 0;
}

static size_t side_of(const batch *batch, const flat_call *call)
{
    return batch->input == FLAT_P1 ? call->rows : call->columns;
}

/* Integers other than zero, of as many bits as keep M * N * x * p1 * p2 within 2^23. Rounding t
 * leaves it an integer, so both products are exact in any order. */
static void make_exact(const batch *batch, const flat_call *call)
{
    const int budget = EXACT_SUM_BITS - bits_to_count(call->rows) - bits_to_count(call->columns);
    const int x_bits = budget - 2 < EXACT_FACTOR_BITS ? budget - 2 : EXACT_FACTOR_BITS;
    const int bits =
        batch->input == FLAT_X ? x_bits : (budget - x_bits + (batch->input == FLAT_P2)) / 2;
    const int shrink = batch->input == FLAT_X ? 0 : bits_to_count(side_of(batch, call)) / 2;
    const float unit = power_of_two(1 - bits - shrink);
    const uint64_t stream = own_stream(batch);
    for (size_t i = 0; i < batch->count; i++) {
        dice dice = dice_at(stream, batch->first + i);
        batch->values[i] = unit * roll_nonzero(&dice, BIT(bits));
    }
}

static void make_values(const batch *batch)
{
    const flat_call call = flat_call_of(batch->job);
    if (batch->kind == ASCQ_DATA_EXACT) {
        make_exact(batch, &call);
    } else if (batch->kind == ASCQ_DATA_EDGES && batch->input == FLAT_X) {
        flat_edge_tokens(batch, &call);
    } else if (batch->kind == ASCQ_DATA_EDGES) {
        flat_edge_factor(batch, side_of(batch, &call));
    } else if (batch->input == FLAT_X) {
        draw_activations(batch, 1.0f, (channel_axis){1, call.rows * call.columns});
    } else {
        /* Rows of about unit length, as in a rotation. No entry is near 0: it may be the only one.
         */
        const float size = 1.0f / sqrtf((float)side_of(batch, &call));
        draw_magnitudes(batch, 0.25f * size, 1.6f * size);
    }
}

static size_t group_entry(const batch *batch, size_t index)
{
    const flat_call call = flat_call_of(batch->job);
    const grouping groups = grouping_of(batch, (size_t)call.group_list->shape[0], call.tokens);
    switch (call.attrs.group_list_type) {
    case 0:
        return group_start(&groups, index + 1);
    case 1:
        return group_size(&groups, index);
    default:
        return index % 2 ? group_size(&groups, index / 2) : index / 2;
    }
}

const op_data flat_quant_data = {.make_values = make_values, .group_entry = group_entry};
