/* From the evidence to the step: first the known bugs and edits of the steps, then what can be
 * solved for, and last what the outputs show as data. */
#include "check/diagnosis.h"

#include "check/causes/edits.h"
#include "check/causes/patterns.h"
#include "check/causes/solving.h"
#include "check/evidence.h"
#include "comm/comm.h"
#include "steps/list.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    /* Chance must fit so well less than once in 2^this. Edits are many, and so need more. */
    KNOWN_BUG_BITS = 7,
    EDIT_BITS = 20,
    PARTIAL_BITS = 128,
    /* A legal device may take each such difference or leave it, so it takes all once in 2^this. */
    FEWEST_SUSPECT = 12
};

#define LEAST_PARTIAL_SHARE 0.3

static const bug swapped_nibbles = {.id = "swapped_nibbles"};

static void swap_nibbles(const checker *checker, probe *probes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const ascq_tensor *shape = output_shape(checker, probes[i].at.output);
        if (ascq_dtype_bits(shape->dtype) == 4 && (probes[i].at.index ^ 1) < element_count(shape))
            probes[i].at.index ^= 1;
    }
}

static void predict_swapped(diagnosis *diagnosis, const void *context, probe *probes, size_t count)
{
    swap_nibbles(diagnosis->checker, probes, count);
    predict_fault(diagnosis, context, probes, count);
    swap_nibbles(diagnosis->checker, probes, count);
}

/* A fault whose errors are absent in places is named only with those places. */
static void qualify(diagnosis *diagnosis, fit fit, cause *found)
{
    const uint32_t sound_outputs = fit.refuted & ~diagnosis->wrong_outputs;
    if (fit.absent > 0.01)
        text_append(&found->words, ", nearly everywhere");
    if (fit.local) {
        text_append(&found->words, ", but only in a part of the output");
        found->standing = IN_PART;
    }
    if (sound_outputs) {
        const text words = found->words;
        *found =
            (cause){"outputs_disagree", IN_ONE_OUTPUT, fit.share, {""}, fit.matches, fit.absent};
        text_append(&found->words, "in %s, but not in %s, %s",
                    output_names(diagnosis->checker, diagnosis->wrong_outputs).chars,
                    output_names(diagnosis->checker, sound_outputs).chars, words.chars);
    }
}

void consider(diagnosis *diagnosis, fault fault, const char *words, ...)
{
    if (diagnosis->visitor) {
        diagnosis->visitor->visit(diagnosis->visitor->context, fault.bug->id);
        return;
    }
    /* Such a cast fails on any data but ties, where a division that leans one way looks like it. */
    if (diagnosis->is_of_pass && rounds_one_way(fault))
        return;
    const fit fit =
        weigh(diagnosis, fault.bug == &swapped_nibbles ? predict_swapped : predict_fault, &fault,
              UINT32_MAX);
    const bool is_whole = diagnosis->tried == KNOWN_BUG && !fit.refuted;
    if (fit.share < LEAST_PARTIAL_SHARE || fit.bits < (is_whole ? KNOWN_BUG_BITS : EDIT_BITS))
        return;
    cause found = {fault.bug->id, diagnosis->tried, fit.share, {""}, fit.matches, fit.absent};
    va_list arguments;
    va_start(arguments, words);
    vsnprintf(found.words.chars, sizeof found.words.chars, words, arguments);
    va_end(arguments);

    if (diagnosis->is_of_pass) {
        if (fit.share == 1 && !fit.refuted)
            keep_cause(diagnosis, &found);
    } else if (fit.explained == diagnosis->wrong_outputs) {
        qualify(diagnosis, fit, &found);
        if (!(fit.refuted & diagnosis->wrong_outputs & ~fit.local))
            keep_cause(diagnosis, &found);
    } else if (!fit.explained && fit.bits >= PARTIAL_BITS && fit.share > diagnosis->partial.share &&
               fit.far_bits >= FAR_BITS * fit.errors) {
        diagnosis->partial = found;
    }
}

void try_edit(diagnosis *diagnosis, const bug *row)
{
    const checker *checker = diagnosis->checker;
    steps *s = checker->checks->open_edit(checker);
    for (int variant = 0; variant < row->variants && diagnosis->status == ASCQ_OK; variant++) {
        text words;
        *words.chars = '\0';
        if (!row->edit(s, variant, &words))
            continue;
        if (checker->checks->close_edit(checker))
            consider(diagnosis, (fault){row, variant, 0}, "%s", words.chars);
        s = checker->checks->open_edit(checker);
    }
    restore_list(checker);
}

void try_edits(diagnosis *diagnosis, const bug *table)
{
    for (const bug *row = table; row->id; row++)
        try_edit(diagnosis, row);
}

static void try_known_bugs(diagnosis *diagnosis)
{
    const checker *checker = diagnosis->checker;
    checker->checks->list_bugs(checker, diagnosis);
    if (ascq_dtype_bits(output_shape(checker, 0)->dtype) == 4)
        consider(diagnosis, (fault){&swapped_nibbles, 0, 0},
                 "the nibbles of each byte are swapped: the even element belongs in the low one");
}

void visit_known_bugs(const checker *checker, const bug_visitor *visitor)
{
    try_known_bugs(&(diagnosis){.checker = checker, .visitor = visitor});
}

static void find_causes(diagnosis *diagnosis)
{
    const checker *checker = diagnosis->checker;
    /* Ranks that are processes predict together, so none may stop early or search on its own. */
    const bool is_alone = !checker->job->options.transport;
    try_known_bugs(diagnosis);
    diagnosis->tried = EDITED_STEP;
    if (checker->checks->open_edit && !(is_alone && is_settled(diagnosis, KNOWN_BUG)))
        try_edits(diagnosis, step_edits);
    if (!goes_on(diagnosis))
        return;
    diagnosis->transport = NULL;
    if (!diagnosis->wrong_outputs || is_settled(diagnosis, EDITED_STEP))
        return;

    const uint32_t accounted = relate_scales_and_data(diagnosis);
    describe_outputs(diagnosis, diagnosis->wrong_outputs & ~accounted, accounted);
    if (is_alone && !is_settled(diagnosis, FILLED))
        solve_for_inputs(diagnosis);
    if (is_alone && !is_settled(diagnosis, IN_PART))
        solve_for_terms(diagnosis);
    if (!diagnosis->cause_count) {
        const output_data first = open_output(diagnosis, __builtin_ctz(diagnosis->wrong_outputs));
        observe_sizes(&first);
    }
}

ascq_status diagnose(const checker *checker)
{
    const job *job = checker->job;
    diagnosis diagnosis = {.checker = checker, .transport = job->options.transport};
    open_probes(&diagnosis, checker->checks->others_tried);
    if (diagnosis.status == ASCQ_OK) {
        find_causes(&diagnosis);
        close_causes(&diagnosis);
    }
    free(diagnosis.probes);
    /* A failure that the ranks have agreed on needs no second round. */
    const bool is_agreed = diagnosis.transport && diagnosis.status != ASCQ_OK;
    return comm_agree(is_agreed ? NULL : job->options.transport, diagnosis.status, job->error);
}

bool may_be_suspect(const checker *checker)
{
    int64_t admissible = 0;
    for (int output = 0; output < checker->verdict->output_count; output++)
        admissible += checker->verdict->outputs[output].admissible;
    return checker->steps && admissible >= FEWEST_SUSPECT;
}

static diagnosis try_bugs_on_pass(const checker *checker, size_t others)
{
    const steps *s = checker->steps;
    diagnosis diagnosis = {.checker = checker, .is_of_pass = true};
    open_probes(&diagnosis, others);
    /* Nearly each pass of a matmul has differences, and its bugs cost much to try. */
    if (diagnosis.status == ASCQ_OK && s->product == ABSENT)
        checker->checks->list_bugs(checker, &diagnosis);
    else if (diagnosis.status == ASCQ_OK)
        consider_cast_faults(&diagnosis, s->list[s->stores[0]].to);
    free(diagnosis.probes);
    return diagnosis;
}

ascq_status look_into_pass(const checker *checker)
{
    /* The identical elements are costly to try, and seldom needed. */
    diagnosis diagnosis = try_bugs_on_pass(checker, 0);
    if (diagnosis.status == ASCQ_OK && diagnosis.cause_count)
        diagnosis = try_bugs_on_pass(checker, checker->checks->others_tried);
    if (diagnosis.status == ASCQ_OK && diagnosis.cause_count)
        warn_of(checker->evidence, "suspect_pass",
                "each difference from the golden is admissible, but together they are just "
                "those of a bug: %s [%s]",
                diagnosis.causes->words.chars, diagnosis.causes->id);
    return diagnosis.status;
}
