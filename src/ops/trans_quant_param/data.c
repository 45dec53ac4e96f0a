#include "data/draw.h"
#include "ops/trans_quant_param/op.h"

enum {
    HALF_STEP = 1 << (PACKED_DROPPED_BITS - 1)
};

/* Mostly on a tie of the rounding or beside one, under an even or an odd last bit. */
static float edge_scale(dice dice, size_t index)
{
    static const float specials[] = {
        0x1.fffffep127f, 0x1.fffffep-1f, 0x1.8p-130f, 0x1.fffffcp-127f, 0.0f, INFINITY, NAN};
    static const uint32_t tails[] = {
        HALF_STEP, HALF_STEP + 1, HALF_STEP - 1, HALF_STEP, 2 * HALF_STEP - 1, 1, 0};
    const float sign = roll_sign(&dice);
    if (index % 8 == 7)
        return copysignf(specials[index / 8 % COUNT_OF(specials)], sign);
    const float level = power_of_two((int)roll(&dice, 32) - 24);
    const uint32_t head = float_bits(sign * level * roll_between(&dice, 1.0f, 2.0f));
    return bits_float((head & PACKED_MULTIPLIER_MASK) | tails[index % 8]);
}

/* Ties, of which a sixth lie past the clamp; and the clamp's own ends. */
static float edge_offset(dice dice, size_t index)
{
    static const float specials[] = {255.5f, -256.5f, NAN,  INFINITY, -INFINITY, -257.0f,
                                     256.0f, 255.0f,  3e9f, -256.0f,  -0.0f,     0x1.fffffep-2f};
    if (index % 3 == 2)
        return specials[index / 3 % COUNT_OF(specials)];
    return (float)((int)roll(&dice, 616) - 308) + 0.5f;
}

/* Nothing is rounded or clamped. */
static float exact_value(dice dice, bool is_scale)
{
    if (!is_scale)
        return roll_nonzero(&dice, PACKED_GREATEST_OFFSET);
    return (float)(int)(1024 + roll(&dice, 1024)) * 0x1p-20f;
}

static void make_values(const batch *batch)
{
    const bool is_scale = batch->input == PARAM_SCALE;
    const uint64_t stream = own_stream(batch);
    if (batch->kind != ASCQ_DATA_EDGES && batch->kind != ASCQ_DATA_EXACT) {
        draw_uniform(batch, is_scale ? 0x1p-14f : -128.0f, is_scale ? 0x1p-6f : 127.0f);
        return;
    }
    for (size_t i = 0; i < batch->count; i++) {
        const size_t index = batch->first + i;
        const dice dice = dice_at(stream, index);
        batch->values[i] = batch->kind == ASCQ_DATA_EXACT
                               ? exact_value(dice, is_scale)
                               : (is_scale ? edge_scale : edge_offset)(dice, index);
    }
}

const op_data trans_quant_param_data = {.make_values = make_values};
