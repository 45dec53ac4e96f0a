#include "check/near_scales.h"

enum {
    MOST_TOPS = 32, /* In one unit. */
    MOST_AMAXES = 8 /* From one device's to the other's. */
};

static size_t tops_so_far(const near_scales *deferred)
{
    return deferred->count ? deferred->ends[deferred->count - 1] : 0;
}

bool defer_scale(near_scales *deferred, unit_judge *self, unit part)
{
    const steps *s = self->s;
    const window elements = part.elements;
    if (!self->has_top_codes || self->top_codes[0] != self->top_codes[1] ||
        s->units.kind != ALONG_ROWS || s->product != ABSENT || s->has_pairs || s->skips_nan_units)
        return false;
    if (tops_so_far(deferred) + MOST_TOPS > TILE)
        judge_deferred(deferred, self);
    const uint8_t *golden = (const uint8_t *)self->golden->outputs[0] +
                            index_in(self->golden->window, elements.row, elements.column);
    const size_t first = tops_so_far(deferred);
    size_t end = first;
    for (int sign = 0; sign <= 0x80; sign += 0x80)
        for (const uint8_t *at = golden;
             (at = memchr(at, self->top_codes[0] | sign, elements.columns - (size_t)(at - golden)));
             at++) {
            if (end == first + MOST_TOPS)
                return false;
            deferred->rows[end] = elements.row;
            deferred->columns[end++] = elements.column + (size_t)(at - golden);
        }
    if (end == first)
        return false;
    deferred->units[deferred->count] = part;
    deferred->ends[deferred->count++] = end;
    return true;
}

/* The bits of each unit's amax on one of the devices. */
static void find_amaxes(const near_scales *deferred, tiles *t, bool is_high, uint32_t *amaxes)
{
    const int ulps = is_high ? 1 : -1;
    evaluate_gathered(t, is_high ? NULL : deferred->rows, deferred->columns, tops_so_far(deferred),
                      -ulps, ulps);
    const float *values = t->values[t->s->list[t->s->statistics[0]].operands[0]];
    for (size_t i = 0, at = 0; i < deferred->count; i++)
        for (amaxes[i] = 0; at < deferred->ends[i]; at++)
            amaxes[i] = (uint32_t)max_size(amaxes[i], key_of(MAX_ABS, values[at]));
}

void judge_deferred(near_scales *deferred, unit_judge *self)
{
    const steps *s = self->s;
    const size_t count = deferred->count;
    if (count == 0)
        return;
    const int output = scale_output(s);
    uint32_t lows[TILE];
    uint32_t highs[TILE];
    uint32_t scales[TILE];
    uint32_t is_given[TILE] = {0};
    find_amaxes(deferred, self->tiles, false, lows);
    find_amaxes(deferred, self->tiles, true, highs);
    for (size_t i = 0; i < count; i++)
        scales[i] = load_code(actual_data(self->checker, output, 0), 32, deferred->units[i].scale);

    float *amaxes = self->tiles->values[s->statistics[0]];
    const float *given = self->tiles->values[stored_value_of(s, output)];
    for (uint32_t above = 0; above < MOST_AMAXES; above++) {
        for (size_t i = 0; i < count; i++)
            amaxes[i] = bits_float(lows[i] + above < highs[i] ? lows[i] + above : highs[i]);
        evaluate_units(self->tiles, count);
        for (size_t i = 0; i < count; i++)
            is_given[i] |= float_bits(given[i]) == scales[i];
    }
    deferred->count = 0;
    for (size_t i = 0; i < count; i++) {
        const unit part = deferred->units[i];
        const uint32_t golden =
            load_code(self->golden->outputs[output], 32, part.scale - self->golden->first_scale);
        /* Farther off, the golden's codes might be wrong under the device's scale. */
        if (is_given[i] && scales[i] - golden + NEAR_ULPS <= 2 * NEAR_ULPS)
            note_admissible(self->checker, self->worker, (position){output, 0, part.scale}, golden);
        else if (judge_scales(self, part, false))
            judge_data(self, AFTER_UNIT, part.elements);
    }
}
