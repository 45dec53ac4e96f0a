#include "data/draw.h"

#include "data/draw_loops.h"

enum {
    CHANNELS_TO_AN_OUTLIER = 64
};

static const draw_loops *loops_for(const batch *batch)
{
    static const draw_loops portable = {uniform_loop, normal_loop};
    static const draw_loops *const tuned[ISA_COUNT] = {TUNED_ENTRIES(draws)};
    const draw_loops *loops = tuned[batch->job->runner.isa];
    return loops ? loops : &portable;
}

static uint64_t batch_key(const batch *batch)
{
    return random_word(own_stream(batch), batch->first / BATCH_SIZE);
}

void draw_uniform(const batch *batch, float low, float high)
{
    /* Halved first, since high - low may overflow. */
    loops_for(batch)->uniform(batch_key(batch), low / 2 + high / 2, high / 2 - low / 2,
                              batch->values);
}

void draw_normal(const batch *batch, float mean, float deviation)
{
    loops_for(batch)->normal(batch_key(batch), mean, deviation, batch->values);
}

void draw_magnitudes(const batch *batch, float low, float high)
{
    float *values = batch->values;
    draw_uniform(batch, low - high, high - low);
    for (size_t i = 0; i < BATCH_SIZE; i++)
        values[i] += copysignf(low, values[i]);
}

void draw_bell(const batch *batch, float deviation)
{
    if (batch->kind != ASCQ_DATA_LLM) {
        draw_normal(batch, 0.0f, deviation);
        return;
    }
    /* For a normal z, z * (4 + z^2) has a variance of 55 and a kurtosis of 17. */
    const float factor = deviation / sqrtf(55.0f);
    float *z = batch->values;
    draw_normal(batch, 0.0f, 1.0f);
    for (size_t i = 0; i < BATCH_SIZE; i++)
        z[i] = z[i] * (4.0f + z[i] * z[i]) * factor;
}

typedef struct {
    size_t channel;
    float gain;
} outlier;

/* The outlier among the 64 channels, or fewer at the end, that `channel` is one of. */
static outlier outlier_near(const batch *batch, size_t channel, size_t channels)
{
    const size_t first = channel / CHANNELS_TO_AN_OUTLIER * CHANNELS_TO_AN_OUTLIER;
    dice dice = dice_at(common_stream(batch), first);
    const size_t place = roll(&dice, min_size(channels, CHANNELS_TO_AN_OUTLIER));
    return (outlier){first + place, channels > 1 ? roll_between(&dice, 8.0f, 32.0f) : 1.0f};
}

float channel_gain(const batch *batch, size_t channel, size_t channels)
{
    if (batch->kind != ASCQ_DATA_LLM)
        return 1.0f;
    const outlier near = outlier_near(batch, channel, channels);
    return near.channel == channel ? near.gain : 1.0f;
}

void draw_activations(const batch *batch, float deviation, channel_axis channels)
{
    draw_bell(batch, deviation);
    const size_t end = batch->first + batch->count;
    for (size_t at = batch->first; batch->kind == ASCQ_DATA_LLM && at < end;) {
        const size_t channel = at / channels.run % channels.count;
        const size_t origin = (at / channels.run - channel) * channels.run;
        const outlier near = outlier_near(batch, channel, channels.count);
        const size_t next = min_size(round_up(channel + 1, CHANNELS_TO_AN_OUTLIER), channels.count);
        const size_t stop = min_size(origin + next * channels.run, end);
        const size_t start = origin + near.channel * channels.run;
        for (size_t i = max_size(start, at); i < min_size(start + channels.run, stop); i++)
            batch->values[i - batch->first] *= near.gain;
        at = stop;
    }
}

void clamp_values(const batch *batch, float low, float high)
{
    float *values = batch->values;
    for (size_t i = 0; i < BATCH_SIZE; i++) {
        const float raised = values[i] < low ? low : values[i];
        values[i] = raised > high ? high : raised;
    }
}
