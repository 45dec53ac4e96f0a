#include "data/draw.h"
#include "data/grid.h"
#include "ops/cast/op.h"

static bool is_narrow(ascq_dtype dtype)
{
    return !dtype_in(dtype, WIDE_FLOAT_DTYPES | DTYPE(ASCQ_FLOAT8_E8M0));
}

static float deviation_for(ascq_dtype source, ascq_dtype target)
{
    if (!is_narrow(source) && !is_narrow(target))
        return 1.0f;
    return min_or_nan(suited_deviation(source), suited_deviation(target));
}

/* Bell-shaped, within the magnitudes that both dtypes have. */
static void make_bell(const batch *batch, ascq_dtype target)
{
    const ascq_dtype source = batch->dtype;
    const ascq_tensor *x = batch->job->in[0];
    const float low = max_or_nan(step_at(source, 0.0f), step_at(target, 0.0f));
    const float high = min_or_nan(largest_value(source), largest_value(target));
    const bool has_sign = lowest_value(source) < 0.0f && lowest_value(target) < 0.0f;
    const float deviation = min_or_nan(deviation_for(source, target), (high - low) / 3);
    draw_activations(batch, deviation, (channel_axis){1, x->ndim ? last_dim(x) : 1});
    const uint32_t kept_bits = has_sign ? UINT32_MAX : F32_MAGNITUDE;
    float *values = batch->values;
    for (size_t i = 0; i < BATCH_SIZE; i++)
        values[i] = bits_float(float_bits(values[i] + copysignf(low, values[i])) & kept_bits);
}

/* Values that both dtypes hold. */
static void make_exact(const batch *batch, ascq_dtype target)
{
    const float high = min_or_nan(largest_value(batch->dtype), largest_value(target));
    make_bell(batch, target);
    clamp_values(batch, -high, high);
    for (size_t i = 0; i < batch->count; i++) {
        const float value = batch->values[i];
        batch->values[i] =
            cut_to_step(value, max_or_nan(step_at(batch->dtype, value), step_at(target, value)));
    }
}

/* A source of at most 8 bits: each run of that many elements has every code. */
static void make_every_code(const batch *batch)
{
    const format *source = format_of(batch->dtype);
    for (size_t i = 0; i < batch->count; i++) {
        const size_t index = batch->first + i;
        const uint64_t word = random_word(own_stream(batch), index >> source->bits);
        const uint64_t code = (index * (word | 1) + (word >> 32)) % BIT(source->bits);
        batch->values[i] = decode(source, (uint32_t)code);
    }
}

static void make_edges(const batch *batch, ascq_dtype target)
{
    const ascq_dtype source = batch->dtype;
    edge_range range = edges_up_to(target, largest_value(source));
    range.low = max_or_nan(range.low, step_at(source, 0.0f));
    for (size_t i = 0; i < batch->count; i++) {
        dice dice = dice_at(own_stream(batch), batch->first + i);
        const size_t choice = roll(&dice, 32);
        if (choice == 0)
            batch->values[i] = roll_special(&dice, source);
        else if (choice < 4)
            batch->values[i] = roll_any_code(&dice, source, true);
        else
            batch->values[i] = roll_nudge(&dice, source, roll_edge(&dice, &range));
        if (target == ASCQ_UINT8 && choice >= 8) /* Else half of the output would be zero. */
            batch->values[i] = fabsf(batch->values[i]);
    }
}

static void make_values(const batch *batch)
{
    const ascq_dtype target = cast_encoding(batch->job).format->dtype;
    if (batch->kind == ASCQ_DATA_EXACT)
        make_exact(batch, target);
    else if (batch->kind != ASCQ_DATA_EDGES)
        make_bell(batch, target);
    else if (dtype_in(batch->dtype, WIDE_FLOAT_DTYPES))
        make_edges(batch, target);
    else
        make_every_code(batch);
}

const op_data cast_data = {.make_values = make_values};
