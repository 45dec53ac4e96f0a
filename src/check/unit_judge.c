#include "check/unit_judge.h"

#include "core/memory.h"

#include <stdlib.h>

enum {
    SAMPLED_ROWS = 16, /* Of a product, for the widths of its ranges. */
    SAMPLED_COLUMNS = 8,
    FEWEST_IN_TILE = 8 /* Fewer get their ranges faster one by one. */
};

static bool has_sure_test(const steps *s)
{
    return has_matmul(s) && has_free_product(s);
}

static size_t ranges_offset(const steps *s)
{
    return round_up(tiles_bytes(s), CACHE_LINE);
}

size_t unit_judge_bytes(const steps *s)
{
    return ranges_offset(s) + tile_ranges_bytes(s);
}

void open_unit_judge(unit_judge *self, const checker *checker, const window_run *golden, int worker,
                     void *memory)
{
    const steps *s = checker->steps;
    *self = (unit_judge){checker,
                         s,
                         golden,
                         worker,
                         .tiles = open_tiles(s, checker->job->runner.isa, memory),
                         .ranges = (tile_ranges *)((char *)memory + ranges_offset(s))};
    self->has_top_codes = !golden->statistics && find_top_codes(s, self->top_codes);
    start_evaluation(&self->likely, s, self->tiles->product_memory);
    self->sure = self->proven = self->likely;
    self->sure.sums = SURE_SUMS;
    self->is_sure = has_sure_test(s) && s->units.kind == NO_UNITS;
    self->has_likely = true;
    self->proven.sums = PROVEN_SUMS;
    self->likely.sums = checker->proof_only ? PROVEN_SUMS : LIKELY_SUMS;
}

ascq_status unit_judge_status(const unit_judge *self)
{
    const ascq_status all[] = {self->tiles->status, self->sure.status, self->likely.status};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        TRY(all[i]);
    return self->proven.status;
}

static bool is_stored_at(const steps *s, int output, stage when)
{
    return s->stores[output] != ABSENT && s->list[s->stores[output]].stage == when;
}

/* Whole rows of the matrix make one run. */
static size_t rows_per_run(const unit_judge *self, window part)
{
    return part.columns == self->s->columns ? part.rows : 1;
}

static golden_run data_run(const unit_judge *self, int output, window part, size_t row)
{
    return (golden_run){{output, 0, row * self->s->columns + part.column},
                        rows_per_run(self, part) * part.columns,
                        self->golden->outputs[output],
                        index_in(self->golden->window, row, part.column)};
}

static golden_run scale_run(const unit_judge *self, int output, size_t first, size_t count)
{
    return (golden_run){{output, 0, first},
                        count,
                        self->golden->outputs[output],
                        first - self->golden->first_scale};
}

bool data_differs(const unit_judge *self, stage when, window part)
{
    for (int output = 0; output < self->checker->verdict->output_count; output++)
        for (size_t row = part.row;
             is_stored_at(self->s, output, when) && row < part.row + part.rows;
             row += rows_per_run(self, part))
            if (run_differs(self->checker, data_run(self, output, part, row)))
                return true;
    return false;
}

bool scales_differ(const unit_judge *self, size_t first, size_t last)
{
    for (int output = 0; output < self->checker->verdict->output_count; output++)
        if (is_scale_output(self->s, output) &&
            run_differs(self->checker, scale_run(self, output, first, last + 1 - first)))
            return true;
    return false;
}

static uint32_t golden_scale_code(const unit_judge *self, int output)
{
    return load_code(self->golden->outputs[output],
                     self->s->list[self->s->stores[output]].to.format->bits,
                     self->unit.scale - self->golden->first_scale);
}

/* False if the unit has no scale, or it was not given. */
static bool find_device_scale(const unit_judge *self, float *scale)
{
    const int output = scale_output(self->s);
    if (output == ABSENT || !has_scale(self->s, self->unit) ||
        !actual_data(self->checker, output, 0))
        return false;
    *scale = actual_value(self->checker, (position){output, 0, self->unit.scale});
    return true;
}

static range find_amaxes(unit_judge *self, evaluation *e, const float *scale)
{
    const steps *s = self->s;
    const window elements = self->unit.elements;
    /* A product's ranges are costly, and the golden's scale is one that some amax gives. But the
     * code 0 does not tell whether the multiplier is zero. */
    if (has_free_product(s) && scale && !scales_differ(self, self->unit.scale, self->unit.scale) &&
        golden_scale_code(self, scale_output(s)))
        return ANY_AMAX;
    if (has_free_product(s) && e->sums != SURE_SUMS)
        return amaxes_by_tiles(e, self->tiles, self->ranges, elements);
    if (self->has_top_codes && scale) {
        const uint8_t *codes = (const uint8_t *)self->golden->outputs[0] +
                               index_in(self->golden->window, elements.row, elements.column);
        const range amaxes = amaxes_by_codes(e, elements, codes, self->top_codes);
        if (can_give_scale(e, amaxes, *scale))
            return amaxes;
    }
    return amaxes_of_nearest(e, self->tiles, elements);
}

static void evaluate_exact_unit(unit_judge *self, const float *scale)
{
    const steps *s = self->s;
    evaluation *e = &self->likely;
    float found[MAX_STATISTICS];
    if (self->golden->statistics)
        memcpy(found, self->golden->statistics, sizeof found);
    else
        reduce_unit(self->tiles, self->unit.elements, found);
    for (int which = 0; which < MAX_STATISTICS && s->statistics[which] != ABSENT; which++) {
        e->points[s->statistics[which]] = found[which];
        e->ranges[s->statistics[which]] = only(found[which]);
    }
    e->pinned = scale ? stored_value_of(s, scale_output(s)) : ABSENT;
    e->pin = scale ? *scale : 0.0f;
    evaluate_ranges(e, PER_UNIT, 0, 0, MAX_STEPS);
    e->pinned = ABSENT;
}

static bool has_two_tests(const unit_judge *self)
{
    return has_free_product(self->s) && !self->checker->proof_only;
}

/* Returns whether the device's scale is possible under that test. */
static bool evaluate_unit(unit_judge *self, evaluation *e)
{
    float scale = 0.0f;
    const float *given = find_device_scale(self, &scale) ? &scale : NULL;
    self->has_likely |= e == &self->likely;
    self->has_proven |= e == &self->proven;
    return evaluate_unit_under(e, find_amaxes(self, e, given), given);
}

static void note_miss(const unit_judge *self, position at, uint32_t golden_code, bool is_possible,
                      range likely, range proven)
{
    note_wrong(self->checker, self->worker,
               (miss){at, is_possible ? ASCQ_TEST_STATISTICAL : ASCQ_TEST_RANGE, golden_code,
                      is_possible ? likely : proven});
}

static void judge_scale(void *context, difference *one, size_t count)
{
    const unit_judge *self = context;
    one->miss.allowed = stored_range_of(&self->likely, one->miss.at.output);
    note_all_wrong(self->checker, self->worker, one,
                   admit_allowed(self->checker, self->worker, one, count));
}

static void skip_unit(unit_judge *self)
{
    const steps *s = self->s;
    for (int output = 0; output < self->checker->verdict->output_count; output++)
        if (actual_data(self->checker, output, 0))
            tally_of(self->checker, self->worker, output)->not_judged +=
                is_stored_at(s, output, AFTER_UNIT) ? (int64_t)window_size(self->unit.elements)
                                                    : is_scale_output(s, output);
}

static bool judge_under_free_amax(unit_judge *self, const float *scale, bool has_differing_data)
{
    const steps *s = self->s;
    self->is_sure = has_sure_test(s) && scale && evaluate_unit(self, &self->sure);
    self->has_likely = !self->is_sure;
    const range amaxes = self->is_sure ? NO_VALUE : find_amaxes(self, &self->likely, scale);
    if (s->skips_nan_units && amaxes.has_nan) {
        skip_unit(self);
        return false;
    }
    if (!scale) {
        evaluate_unit_under(&self->likely, amaxes, NULL);
        return true;
    }
    const position at = {scale_output(s), 0, self->unit.scale};
    const format *target = s->list[s->stores[at.output]].to.format;
    const uint32_t golden_code = golden_scale_code(self, at.output);
    const int64_t ulps = llabs((int64_t)order_of(*scale) - order_of(decode(target, golden_code)));
    const bool is_far = ulps > (s->product == ABSENT || has_matmul(s) ? NEAR_ULPS : 0);
    const bool is_likely = self->is_sure ? true
                           : has_differing_data || is_far
                               ? evaluate_unit_under(&self->likely, amaxes, scale)
                               : can_give_scale(&self->likely, amaxes, *scale) ||
                                     evaluate_unit_under(&self->likely, amaxes, NULL);
    if (is_likely && ulps) {
        note_admissible(self->checker, self->worker, at, golden_code);
    } else if (!is_likely) {
        const bool is_possible = has_two_tests(self) && evaluate_unit(self, &self->proven);
        note_miss(self, at, golden_code, is_possible, stored_range_of(&self->likely, at.output),
                  stored_range_of(has_two_tests(self) ? &self->proven : &self->likely, at.output));
    }
    self->judges_alike = is_likely && is_far;
    return has_differing_data || self->judges_alike;
}

bool judge_scales(unit_judge *self, unit part, bool has_differing_data)
{
    const steps *s = self->s;
    self->unit = part;
    self->judges_alike = self->has_proven = false;
    float scale = 0.0f;
    const float *given = find_device_scale(self, &scale) ? &scale : NULL;
    if (has_free_amax(s))
        return judge_under_free_amax(self, given, has_differing_data);

    evaluate_exact_unit(self, given);
    if (s->skips_nan_units && isnan(self->likely.points[s->statistics[0]])) {
        skip_unit(self);
        return false;
    }
    for (int output = 0; has_scale(s, part) && output < ASCQ_MAX_OUTPUTS; output++)
        if (is_scale_output(s, output))
            for_differences(self->checker, scale_run(self, output, part.scale, 1), false,
                            judge_scale, self);
    return has_differing_data;
}

/* Sets what each is allowed under one test. They lie in `part`, which is of one row. */
static void find_ranges(const unit_judge *self, evaluation *e, window part, difference *all,
                        size_t count)
{
    tile_range_finder *find = tile_range_finder_for(self->tiles->isa);
    const int output = all->miss.at.output;
    const size_t first = part.row * self->s->columns + part.column;
    tile_ranges *ranges = self->ranges;
    const bool is_tiled = find && count >= FEWEST_IN_TILE;
    if (is_tiled) {
        memset(ranges->is_left, 1, sizeof ranges->is_left);
        for (const difference *one = all; one < all + count; one++)
            ranges->is_left[one->miss.at.index - first] = false;
        find(e, self->tiles, self->s->stores[output], part, ranges);
    }
    for (difference *one = all; one < all + count; one++) {
        const size_t i = one->miss.at.index - first;
        one->miss.allowed = is_tiled && !ranges->is_left[i]
                                ? (range){ranges->found.low[i], ranges->found.high[i], false}
                                : element_range(e, output, part.row, part.column + i, one->value);
    }
}

/* For those that failed the likely test: a miss of the proven one is reported as that. */
static void try_proven_test(unit_judge *self, window part, difference *all, size_t count)
{
    range likely[TILE];
    for (size_t i = 0; i < count; i++)
        likely[i] = all[i].miss.allowed;
    if (!self->has_proven && self->s->units.kind != NO_UNITS)
        evaluate_unit(self, &self->proven);
    find_ranges(self, &self->proven, part, all, count);
    for (size_t i = 0; i < count; i++)
        if (holds(all[i].miss.allowed, all[i].value)) {
            all[i].miss.test = ASCQ_TEST_STATISTICAL;
            all[i].miss.allowed = likely[i];
        }
}

static void judge_in_row(unit_judge *self, window part, difference *all, size_t count)
{
    if (self->is_sure) {
        find_ranges(self, &self->sure, part, all, count);
        count = admit_allowed(self->checker, self->worker, all, count);
    }
    if (count == 0)
        return;
    if (!self->has_likely)
        evaluate_unit(self, &self->likely);
    find_ranges(self, &self->likely, part, all, count);
    count = admit_allowed(self->checker, self->worker, all, count);
    if (count && has_two_tests(self))
        try_proven_test(self, part, all, count);
    note_all_wrong(self->checker, self->worker, all, count);
}

static void judge_free_elements(void *context, difference *all, size_t count)
{
    unit_judge *self = context;
    const size_t columns = self->s->columns;
    for (size_t done = 0, end = 0; done < count; done = end) {
        const size_t first = all[done].miss.at.index;
        window part = {first / columns, 1, first % columns, 0};
        while (end < count && all[end].miss.at.index - first < columns - part.column)
            end++;
        part.columns = all[end - 1].miss.at.index + 1 - first;
        judge_in_row(self, part, all + done, end - done);
    }
}

void judge_data(unit_judge *self, stage when, window part)
{
    const steps *s = self->s;
    for (int output = 0; output < self->checker->verdict->output_count; output++)
        for (size_t row = part.row; is_stored_at(s, output, when) && row < part.row + part.rows;
             row += rows_per_run(self, part)) {
            const golden_run run = data_run(self, output, part, row);
            if (s->list[s->stores[output]].is_free)
                for_differences(self->checker, run, when == AFTER_UNIT && self->judges_alike,
                                judge_free_elements, self);
            else
                demand_golden(self->checker, self->worker, run);
        }
}

static range allowed_by(unit_judge *self, evaluation *e, position at, float device)
{
    const steps *s = self->s;
    float scale = 0.0f;
    const float *given =
        at.output != scale_output(s) && find_device_scale(self, &scale) ? &scale : NULL;
    if (!is_stored_at(s, at.output, BEFORE_UNIT) && has_free_amax(s))
        evaluate_unit_under(e, find_amaxes(self, e, given), given);
    else if (!is_stored_at(s, at.output, BEFORE_UNIT))
        evaluate_exact_unit(self, given);
    return is_scale_output(s, at.output)
               ? stored_range_of(e, at.output)
               : element_range(e, at.output, at.index / s->columns, at.index % s->columns, device);
}

allowed_ranges find_allowed(unit_judge *self, unit part, position at, float device)
{
    self->unit = part;
    const range likely = allowed_by(self, &self->likely, at, device);
    return (allowed_ranges){
        likely, has_two_tests(self) ? allowed_by(self, &self->proven, at, device) : likely};
}

/* One row of each stretch, scattered so that no period of the input lines up with them. */
static bool is_sampled(const steps *s, size_t row)
{
    const size_t stretch = ceil_div(s->live_rows, SAMPLED_ROWS);
    return row % stretch == scrambled(row / stretch) % stretch;
}

void sample_widths(unit_judge *self, window part)
{
    const steps *s = self->s;
    if (!has_free_product(s) || !is_sampled(s, part.row))
        return;
    const value last =
        s->statistics[0] == ABSENT ? s->product : s->list[s->statistics[0]].operands[0];
    const size_t period = s->list[s->product].product->period(s);
    const size_t first = scrambled(part.row) % ceil_div(period, SAMPLED_COLUMNS) * SAMPLED_COLUMNS;
    for (size_t column = part.column; column < part.column + part.columns; column++) {
        if (column % period - first >= SAMPLED_COLUMNS)
            continue;
        evaluate_ranges(&self->likely, BEFORE_UNIT, part.row, column, last);
        evaluate_ranges(&self->proven, BEFORE_UNIT, part.row, column, last);
        const range likely = self->likely.ranges[last];
        note_widths(self->checker, self->worker, 0, likely.low / 2 + likely.high / 2,
                    self->proven.ranges[last], likely);
    }
}
