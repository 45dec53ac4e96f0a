#include "explain/lists.h"

#include "check/quirks.h"
#include "check/step_judge.h"
#include "explain/listing.h"
#include "steps/run.h"

static text data_name(const explainer *self, size_t row, size_t column)
{
    return output_element_name(self->checker, 0, row * self->checker->steps->columns + column);
}

/* The first element that has a reduction's result. It has no rows if a NaN was dropped. */
static window find_extreme(tiles *t, window unit, const step *reduction, float result)
{
    const uint32_t wanted = key_of(reduction->kind, result);
    for (size_t row = unit.row; row < unit.row + unit.rows; row++)
        for (size_t done = 0; done < unit.columns; done += TILE) {
            const size_t count = min_size(TILE, unit.columns - done);
            evaluate_tile(t, row, unit.column + done, count);
            const float *values = t->values[reduction->operands[0]];
            for (size_t i = 0; i < count; i++)
                if (isnan(result) ? isnan(values[i]) : key_of(reduction->kind, values[i]) == wanted)
                    return (window){row, 1, unit.column + done + i, 1};
        }
    return (window){unit.row, 0, unit.column, 0};
}

/* Evaluates the unit's steps. Returns the element that has the first reduction's result. */
static window enter_unit(const explainer *self, const unit_judge *judge, window unit,
                         evaluation *golden, listing *values)
{
    const steps *s = judge->s;
    float found[MAX_STATISTICS];
    if (judge->golden->statistics)
        memcpy(found, judge->golden->statistics, sizeof found);
    else
        reduce_unit(judge->tiles, unit, found);
    window first = unit;
    for (int which = MAX_STATISTICS - 1; which >= 0; which--) {
        if (s->statistics[which] == ABSENT)
            continue;
        golden->points[s->statistics[which]] = found[which];
        first = find_extreme(judge->tiles, unit, &s->list[s->statistics[which]], found[which]);
        text *words = &values->units[which];
        text_append(
            words, "%s to %s", data_name(self, unit.row, unit.column).chars,
            data_name(self, unit.row + unit.rows - 1, unit.column + unit.columns - 1).chars);
        if (first.rows)
            text_append(words, ", found at %s", data_name(self, first.row, first.column).chars);
    }
    evaluate_points(golden, PER_UNIT, 0, 0);
    return first;
}

static void remark_on_scale(explainer *self, const steps *s, unit part)
{
    const checker *checker = self->checker;
    const int output = scale_output(s);
    if (output == ABSENT || output == self->at.output || !has_scale(s, part))
        return;
    const text name = output_element_name(checker, output, part.scale);
    const bool is_free = s->list[s->stores[output]].is_free;
    if (!actual_data(checker, output, 0)) {
        if (is_free)
            add_note(self, "the ranges are for any right %s; the device's own may narrow them",
                     name.chars);
        return;
    }
    const text scale = float_text(actual_value(checker, (position){output, 0, part.scale}));
    if (tally_of(checker, 0, output)->wrong)
        add_note(self, "the device's %s is %s, which is wrong, so the ranges are for a right one",
                 name.chars, scale.chars);
    else if (is_free)
        add_note(self, "the ranges are those under the device's %s, which is %s", name.chars,
                 scale.chars);
}

static void leave_open(explainer *self, const char *why)
{
    self->allowed.likely = self->allowed.proven = ANY_VALUE;
    add_note(self, "%s, so a check does not judge it", why);
}

static uint32_t golden_code_of(const unit_judge *judge, position at)
{
    const steps *s = judge->s;
    const size_t index =
        is_scale_output(s, at.output)
            ? at.index - judge->golden->first_scale
            : index_in(judge->golden->window, at.index / s->columns, at.index % s->columns);
    return load_code(judge->golden->outputs[at.output],
                     s->list[s->stores[at.output]].to.format->bits, index);
}

static unit unit_of_element(const steps *s, position at)
{
    return is_scale_output(s, at.output) ? unit_of_scale(s, at.index)
                                         : unit_at(s, at.index / s->columns, at.index % s->columns);
}

static void tell_element(void *context, unit_judge *judge)
{
    explainer *self = context;
    const steps *s = judge->s;
    const position at = self->at;
    const stage when = s->list[s->stores[at.output]].stage;
    const unit part = unit_of_element(s, at);
    self->golden_code = golden_code_of(judge, at);
    self->allowed = find_allowed(judge, part, at, value_at_hand(self));
    self->has_statistical_test = has_free_product(s) && !self->checker->proof_only;

    evaluation golden;
    start_evaluation(&golden, s, judge->tiles->product_memory);
    listing values = {&golden, judge->likely.ranges, at.index / s->columns, at.index % s->columns,
                      .units = {{""}}};
    if (when != BEFORE_UNIT) {
        const window extreme = enter_unit(self, judge, part.elements, &golden, &values);
        if (when == PER_UNIT) {
            values.row = extreme.row;
            values.column = extreme.column;
            add_note(self, "the first steps are those of %s",
                     data_name(self, extreme.row, extreme.column).chars);
        }
        remark_on_scale(self, s, part);
    }
    for (stage next = BEFORE_UNIT; next <= when; next += 2) {
        evaluate_points(&golden, next, values.row, values.column);
        evaluate_ranges(&judge->likely, next, values.row, values.column, MAX_STEPS);
    }
    if (when != PER_UNIT && judge->likely.all_flush_ways > 1)
        add_note(self, "a division meets a subnormal, which a device may keep or flush: the steps' "
                       "ranges span both ways, and the last range is that of one");
    const told_step last = tell_list(self, &values, at.output, self->result->output);
    if (when != PER_UNIT)
        tell_range(self, &last, self->allowed.likely);
    if (when != BEFORE_UNIT && s->skips_nan_units && isnan(golden.points[s->statistics[0]]))
        leave_open(self, "what a device makes of a NaN under this scale is not known");
    if (golden.status != ASCQ_OK)
        judge->tiles->status = golden.status;
}

/* For what the steps do not compute. */
static void tell_rest(explainer *self)
{
    const steps *s = self->checker->steps;
    const position at = self->at;
    const bool is_written = at.index < written_count(s, at.output);
    const bool is_spare = is_written && s->units.kind != BY_GROUP;
    if (is_spare || (!is_written && s->zeroes_rest)) {
        hold_to_golden(self, 0);
        tell_step(self, self->result->output, golden_value(self), NULL, "the code 0: %s",
                  is_spare ? "the spare scale of a pair" : "its row is past those that count");
        return;
    }
    tally_of(self->checker, 0, at.output)->not_judged++;
    leave_open(self, is_written ? "the kernel leaves it unwritten, since its group has no rows"
                     : s->stores[at.output] == ABSENT
                         ? "the kernel leaves this output unwritten"
                         : "the kernel leaves it unwritten, since its row is past the last group");
}

static ascq_status find_code(const steps *s, window element, uint32_t *code)
{
    *code = 0;
    return run_window(s, &(window_run){element, s->job->runner, .outputs = {code}});
}

/* Where the tiling has a choice of two kernels, all of the output must follow one. Only if they
 * differ in this element is the whole output judged, which makes the list that kernel's. */
static ascq_status choose_kernel(explainer *self, window element, uint32_t *usual_code)
{
    const checker *checker = self->checker;
    const op_quirks *quirks = quirks_of(checker->job);
    steps other = *checker->steps;
    uint32_t other_code = 0;
    if (!quirks->other_kernel || !quirks->other_kernel(&other) || !finish_steps(&other))
        return ASCQ_OK;
    TRY(find_code(checker->steps, element, usual_code));
    TRY(find_code(&other, element, &other_code));
    const format *target = format_of(explained_shape(self)->dtype);
    if (same_value(target, *usual_code, other_code))
        return ASCQ_OK;
    uint32_t followed = *usual_code;
    if (self->result->has_device) {
        TRY(judge_matmul(checker));
        restart_tallies(checker);
        TRY(find_code(checker->steps, element, &followed));
    }
    if (followed == *usual_code)
        add_note(self,
                 "the tiling may choose another kernel, which gives %s; but then all of %s "
                 "must be that one's",
                 float_text(decode(target, other_code)).chars, self->result->output);
    else
        add_note(self,
                 "the device's %s follows another kernel that the tiling may choose, and so "
                 "do the steps; the usual one gives %s",
                 self->result->output, float_text(decode(target, *usual_code)).chars);
    return ASCQ_OK;
}

ascq_status explain_list(explainer *self)
{
    const steps *s = self->checker->steps;
    const position at = self->at;
    if (at.index >= written_count(s, at.output) || !window_size(unit_of_element(s, at).elements)) {
        tell_rest(self);
        return ASCQ_OK;
    }
    const window unit = unit_of_element(s, at).elements;
    const window element = is_scale_output(s, at.output)
                               ? (window){unit.row, 1, unit.column, 1}
                               : (window){at.index / s->columns, 1, at.index % s->columns, 1};
    uint32_t usual_code = UINT32_MAX;
    TRY(choose_kernel(self, element, &usual_code));
    TRY(judge_one_element(self->checker, element, tell_element, self));
    tally *found = tally_of(self->checker, 0, at.output);
    if (usual_code != UINT32_MAX && usual_code != self->golden_code && !found->wrong) {
        found->admissible++;
        self->golden_code = usual_code;
    }
    return ASCQ_OK;
}
