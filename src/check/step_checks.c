/* What follows the failure of a list: its words for an element, and its bugs. */
#include "check/matmul_bugs.h"
#include "check/quirks.h"
#include "check/step_bugs.h"
#include "check/step_judge.h"
#include "check/trial.h"
#include "steps/units.h"

static void list_bugs(const checker *checker, diagnosis *diagnosis)
{
    const steps *s = checker->steps;
    const op_quirks *quirks = quirks_of(checker->job);
    consider_cast_faults(diagnosis, s->list[s->stores[0]].to);
    for (size_t i = 0; i < quirks->bug_count; i++)
        try_edit(diagnosis, &quirks->bugs[i]);
    const bug *const tables[] = {reading_bugs, operand_bugs, matmul_bugs, precision_bugs,
                                 scale_bugs};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        try_edits(diagnosis, tables[i]);
    consider_sum_faults(diagnosis, s);
    if (quirks->list_product_bugs)
        quirks->list_product_bugs(checker->job, diagnosis);
    restore_list(checker);
}

static void describe_element(const evaluation *e, const step *store, text *inputs)
{
    const steps *s = e->s;
    const step *named = NULL;
    for (const int8_t *at = s->order[BEFORE_UNIT]; *at != ABSENT; at++) {
        const step *own = &s->list[*at];
        if (own->kind == READ || own->kind == PRODUCT)
            text_append(inputs, "%s%s = %s", *inputs->chars ? ", " : "", own->name,
                        float_text(e->points[*at]).chars);
        else if (own->name)
            named = own;
    }
    if (named)
        text_append(inputs, ", so %s = %s", named->name,
                    float_text(e->points[named - s->list]).chars);
    else if (s->list[store->operands[0]].kind < ARITHMETIC_KINDS)
        text_append(inputs, ", so %s is cast", float_text(e->points[store->operands[0]]).chars);
}

static void describe(const checker *checker, position at, text *inputs)
{
    if (quirks_of(checker->job)->describe) {
        quirks_of(checker->job)->describe(checker->job, at, inputs);
        return;
    }
    const evaluation *e = evaluate_sound(checker, at);
    if (!e) {
        text_append(inputs, "nothing: it is the spare scale of a pair, which is zero");
        return;
    }
    const steps *s = e->s;
    const step *store = &s->list[s->stores[at.output]];
    const window elements = unit_of_scale(s, store->stage == PER_UNIT ? at.index : 0).elements;
    if (store->stage != PER_UNIT)
        describe_element(e, store, inputs);
    else if (s->units.kind != ALONG_ROWS)
        text_append(inputs, "the %zu rows from row %zu on", elements.rows, elements.row);
    for (int which = 0; store->stage != BEFORE_UNIT && which < MAX_STATISTICS; which++) {
        const value at_hand = s->statistics[which];
        if (at_hand == ABSENT)
            break;
        const step_kind kind = s->list[at_hand].kind;
        text_append(inputs, "%s%s = %s", *inputs->chars ? "; " : "",
                    kind == MAX_ABS   ? "amax"
                    : kind == HIGHEST ? "high"
                                      : "low",
                    float_text(e->points[at_hand]).chars);
    }
}

static const char *inferred_step(const checker *checker, position at, float golden, float device)
{
    const steps *s = checker->steps;
    const step *store = &s->list[s->stores[at.output]];
    const op_quirks *quirks = quirks_of(checker->job);
    const bool is_hybrid = store->to.rounding == ASCQ_HYBRID;
    /* No product's operator asks for its amax, which is costly. */
    const evaluation *e = is_hybrid || (quirks->inferred_step && s->product == ABSENT)
                              ? evaluate_sound(checker, at)
                              : NULL;
    if (e && is_hybrid && e->points[store->operands[0]] == device)
        return "hybrid rounding moves a value that HiFloat8 holds exactly up one code";
    const float amax = e && store->stage != BEFORE_UNIT ? e->points[s->statistics[0]] : 0.0f;
    const char *own = quirks->inferred_step
                          ? quirks->inferred_step(s->job, (wrong_element){at, golden, device, amax})
                          : NULL;
    /* A cast on its own is told whether to saturate. */
    return own || s->job->options.soc == ASCQ_DEFAULT_SOC
               ? own
               : inferred_saturation(checker, at, golden, device);
}

const op_checks step_checks = {.judge = judge_steps,
                               .memory_bytes = trial_bytes,
                               .describe = describe,
                               .inferred_step = inferred_step,
                               .list_bugs = list_bugs,
                               .predict = predict_by_trial,
                               .errors_tried = KEPT_ERRORS,
                               .others_tried = 1 << 13,
                               .open_edit = open_trial,
                               .close_edit = close_trial};

/* Each element that is tried costs a whole sum. */
const op_checks matmul_checks = {.judge = judge_matmul,
                                 .memory_bytes = trial_bytes,
                                 .describe = describe,
                                 .inferred_step = inferred_step,
                                 .list_bugs = list_bugs,
                                 .predict = predict_by_trial,
                                 .errors_tried = KEPT_ERRORS,
                                 .others_tried = 1 << 11,
                                 .open_edit = open_trial,
                                 .close_edit = close_trial};
