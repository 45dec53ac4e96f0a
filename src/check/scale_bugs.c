/* Bugs in how a list finds its units' scales, and stores them. */
#include "check/scale_ranges.h"
#include "check/step_bugs.h"
#include "steps/edit.h"
#include "steps/units.h"

static float times(float a, const step *own)
{
    return a * own->constant;
}

static float inverse(float a, const step *own)
{
    (void)own;
    return 1.0f / a;
}

static const named_step factor = {.of = times};
static const named_step reciprocal = {.of = inverse};

static bool lose_last_scale(steps *s, int variant, text *words)
{
    static const char *const fates[] = {"it is left zero", "the one before is stored",
                                        "the one before is used", "zero is used"};
    const bool is_each_row = variant % 2;
    if (scale_output(s) == ABSENT || (is_each_row && s->scales_per_line == 1))
        return false;
    const int fate = variant / 2;
    s->faulty_scales =
        (scale_faults){.last = fate == 1 || fate == 2 ? LOST_TO_PREVIOUS : LOST_TO_ZERO,
                       .is_last_of_tensor = !is_each_row,
                       .data_follows_loss = fate >= 2};
    text_append(words, "the last scale%s is lost: %s",
                !is_each_row                  ? ""
                : s->units.kind == ALONG_ROWS ? " of each row"
                                              : " of each column",
                fates[fate]);
    return true;
}

static bool shift_scale_exponent(steps *s, int variant, text *words)
{
    const bool is_low = variant % 2;
    const bool data_follows = variant / 2;
    const int output = scale_output(s);
    bool has_given_scale = false;
    for (value at = 0; at < s->count; at++)
        has_given_scale |= reads(s, at, ROLE_SCALES) && s->list[at].reading.by_group;
    if ((output == ABSENT && !(has_given_scale && data_follows)) || s->count + 2 > MAX_STEPS)
        return false;
    if (output != ABSENT)
        insert_before_store(s, output, named(&factor, is_low ? 0.5f : 2.0f));
    if (data_follows)
        insert_before_store(s, 0, named(&factor, is_low ? 2.0f : 0.5f));
    text_append(words, "the scale's %s is one too %s, and the data %s",
                s->has_pairs ? "code" : "exponent", is_low ? "low" : "high",
                data_follows ? "follows it" : "does not follow it");
    return true;
}

static bool keep_signs(steps *s, int variant, text *words)
{
    (void)variant;
    const value at = s->statistics[0];
    if (at == ABSENT || s->list[at].kind != MAX_ABS)
        return false;
    s->list[at].kind = HIGHEST;
    follow_with(s, at, lower_bound(0.0f));
    text_append(words, "the amax is the largest value, not the largest magnitude");
    return true;
}

/* Whether an element is in the last of its unit's vectors, which hold `amount` elements each. */
static float is_in_tail(const steps *s, const step *read, size_t row, size_t column)
{
    const window part = unit_at(s, row, column).elements;
    const size_t vector = (size_t)read->amount;
    const size_t before_tail = (window_size(part) - 1) / vector * vector;
    return (float)(before_tail > 0 && index_in(part, row, column) >= before_tail);
}

static bool skip_tail(steps *s, int variant, text *words)
{
    static const int vectors[] = {1, 64, 128};
    if (s->statistics[0] == ABSENT || s->count + 3 * MAX_STATISTICS > MAX_STEPS)
        return false;
    step tail = step_of(READ, ABSENT, ABSENT, ABSENT);
    tail.reading = (reading){.lines = 1, .width = 1, .addend = ABSENT, .special = is_in_tail};
    tail.amount = vectors[variant];
    for (value at = s->count - 1; at >= 0; at--) {
        const step own = s->list[at];
        if (!is_reduction(&own))
            continue;
        const float loser = own.kind == MAX_ABS ? 0.0f : own.kind == LOWEST ? INFINITY : -INFINITY;
        insert_step(s, at, tail);
        insert_step(s, at + 1, constant_step(loser));
        insert_step(s, at + 2, step_of(CHOOSE, at, at + 1, own.operands[0]));
        s->list[at + 3].operands[0] = at + 2;
    }
    text_append(words, "a scale is found without the last ");
    if (variant)
        text_append(words, "vector, of up to %d, of its elements", vectors[variant]);
    else
        text_append(words, "of its elements");
    return true;
}

static bool reduce_before_scaling(steps *s, int variant, text *words)
{
    (void)variant;
    const char *name = NULL;
    for (step *own = s->list; own < s->list + s->count; own++) {
        const step *reduced = is_reduction(own) ? &s->list[own->operands[0]] : NULL;
        if (reduced && reduced->kind == MULTIPLY && reads(s, reduced->operands[1], ROLE_SCALES)) {
            name = s->list[reduced->operands[1]].name;
            own->operands[0] = reduced->operands[0];
        }
    }
    if (name)
        text_append(words, "the scale is found from the values before %s is applied", name);
    return name;
}

static bool invert_scale(steps *s, int variant, text *words)
{
    (void)variant;
    if (scale_output(s) == ABSENT)
        return false;
    insert_before_store(s, scale_output(s), named(&reciprocal, 0.0f));
    text_append(words, "the reciprocal of the scale is stored");
    return true;
}

/* A list may hold an integer type's top, its span, or the reciprocal of either. */
static bool raise_top(steps *s, int variant, text *words)
{
    (void)variant;
    const format *target = s->list[s->stores[0]].to.format;
    if (target->kind != FORMAT_INTEGER)
        return false;
    const float top = (float)target->max;
    const float right[] = {top, 1 / top, 2 * top + 1, 1 / (2 * top + 1)};
    const float wrong[] = {top + 1, 1 / (top + 1), 2 * top + 3, 1 / (2 * top + 3)};
    bool has_raised = false;
    for (const step *own = s->list; own < s->list + s->count; own++)
        for (int i = 0; own->stage == PER_UNIT && i < 2 && own->operands[i] != ABSENT; i++) {
            step *operand = &s->list[own->operands[i]];
            for (size_t form = 0; operand->kind == CONSTANT && form < COUNT_OF(right); form++)
                if (operand->constant == right[form]) {
                    operand->constant = wrong[form];
                    has_raised = true;
                }
        }
    text_append(words, "the largest value is scaled to %.0f, not to %.0f", top + 1.0, (double)top);
    return has_raised;
}

/* In place of amax * (1 / top), or of 1 / (top / amax). */
static bool divide_by_top(steps *s, int variant, text *words)
{
    (void)variant;
    if (scale_output(s) == ABSENT)
        return false;
    step *scale = &s->list[s->list[s->stores[scale_output(s)]].operands[0]];
    if (scale->kind != MULTIPLY && scale->kind != DIVIDE)
        return false;
    step *second = &s->list[scale->operands[1]];
    if (scale->kind == DIVIDE && second->kind == DIVIDE) {
        scale->operands[0] = second->operands[1];
        scale->operands[1] = second->operands[0];
    } else if (scale->kind == MULTIPLY && second->kind == CONSTANT &&
               1 / rintf(1 / second->constant) == second->constant) {
        scale->kind = DIVIDE;
        second->constant = rintf(1 / second->constant);
    } else {
        return false;
    }
    text_append(words, "the scale comes from one division by %s, and not by way of a reciprocal",
                float_text(s->list[scale->operands[1]].constant).chars);
    return true;
}

static bool keep_least_blocks(steps *s, int variant, text *words)
{
    (void)variant;
    for (value at = 0; s->has_pairs && at < s->count; at++) {
        const step *own = &s->list[at];
        if (own->kind == CHOOSE && own->stage == PER_UNIT &&
            s->list[own->operands[1]].kind == DIVIDE) {
            drop_step(s, at, 1);
            text_append(words, "a block with the scale code 0 is divided by 2^-127, not zeroed");
            return true;
        }
    }
    return false;
}

static bool fill_spare_scales(steps *s, int variant, text *words)
{
    (void)variant;
    if (!spare_count(s))
        return false;
    s->faulty_scales.fills_spares = true;
    text_append(words, "the spare scale of a last pair does not have the code 0");
    return true;
}

static bool unpair_scales(steps *s, int variant, text *words)
{
    (void)variant;
    if (!s->has_pairs || s->units.kind != DOWN_COLUMNS)
        return false;
    s->faulty_scales.are_unpaired = true;
    text_append(words, "the scales lie block after block: those of a pair are not interleaved");
    return true;
}

/* clang-format off */
const bug scale_bugs[] = {
    {"lost_last_scale",       lose_last_scale,       8, NULL},
    {"scale_code_off_by_one", shift_scale_exponent,  4, NULL},
    {"signed_peak",           keep_signs,            1, NULL},
    {"amax_without_tail",     skip_tail,             3, NULL},
    {"amax_before_scale",     reduce_before_scaling, 1, NULL},
    {"inverted_scale",        invert_scale,          1, NULL},
    {"wrong_top",             raise_top,             1, NULL},
    {"scale_by_division",     divide_by_top,         1, NULL},
    {"e8m0_zero_scale",       keep_least_blocks,     1, NULL},
    {"spare_scale",           fill_spare_scales,     1, NULL},
    {"unpaired_scales",       unpair_scales,         1, NULL},
    {0}};
/* clang-format on */
