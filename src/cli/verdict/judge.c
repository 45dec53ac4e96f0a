#include "cli/verdict/judge.h"

#include "cli/verdict/criteria.h"
#include "cli/verdict/doubts.h"
#include "cli/verdict/merge.h"
#include "comm/comm.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    const test_case *test;
    const check_request *request;
    team *team;
    progress_bar *bar;
    check_report *report;
    ascq_error *error;
    case_data inputs;
    actual_data actual;
    ascq_tensor *goldens; /* Like actual.tensors. */
    mapping golden_memory;
} trial;

static bool is_wanted(const trial *trial, int own_rank)
{
    return trial->request->rank == ASCQ_ALL_RANKS ||
           trial->request->rank == trial->actual.ranks.first + own_rank;
}

static ascq_status make_room_for_goldens(trial *trial)
{
    const ascq_plan *plan = &trial->test->plan;
    const int ranks = trial->actual.ranks.count;
    size_t bytes = 0;
    for (int i = 0; i < plan->output_count * ranks; i++)
        bytes += is_wanted(trial, i % ranks) ? plan->outputs[i / ranks].bytes : 0;
    TRY(map_scratch(bytes, &trial->golden_memory, trial->error));
    trial->goldens = calloc((size_t)ASCQ_MAX_OUTPUTS * (size_t)ranks, sizeof *trial->goldens);
    if (!trial->goldens)
        return fail(trial->error, ASCQ_NO_MEMORY, "out of memory");
    size_t used = 0;
    for (int i = 0; i < plan->output_count * ranks; i++) {
        trial->goldens[i] = plan->outputs[i / ranks];
        if (bytes && is_wanted(trial, i % ranks)) {
            trial->goldens[i].data = trial->golden_memory.data + used;
            used += trial->goldens[i].bytes;
        }
    }
    return ASCQ_OK;
}

/* The tensor's bytes in the verdict's terms, in which int32 that packs int4 is int4. */
static ascq_tensor as_judged(const ascq_output_verdict *output, const ascq_tensor *tensor)
{
    ascq_tensor judged = output->shape;
    judged.layout = tensor->layout;
    judged.data = tensor->data;
    judged.bytes = tensor->bytes;
    return judged;
}

static ascq_status compare_output(const trial *trial, int output)
{
    const rank_range ranks = trial->actual.ranks;
    const criterion_list *criteria = &trial->request->criteria;
    const ascq_output_verdict *verdict = &trial->report->verdict.outputs[output];
    for (int rank = 0; rank < ranks.count; rank++) {
        if (!verdict->is_checked[ranks.first + rank])
            continue;
        const ascq_tensor actual = as_judged(verdict, &trial->actual.outputs[output][rank]);
        const ascq_tensor golden = as_judged(verdict, &trial->goldens[output * ranks.count + rank]);
        for (int i = 0; i < criteria->count; i++) {
            ascq_comparison comparison;
            TRY(ascq_compare(&actual, &golden, &criteria->items[i], &trial->test->options,
                             &comparison, trial->error));
            add_comparison(&trial->report->criteria[i][output], &comparison);
        }
    }
    return ASCQ_OK;
}

static ascq_status apply_criteria(trial *trial, const ascq_options *options)
{
    const int output_count = trial->test->plan.output_count;
    TRY(team_agree(trial->team, make_room_for_goldens(trial), trial->error));
    const ascq_tensor *goldens[ASCQ_MAX_OUTPUTS] = {NULL};
    for (int i = 0; trial->goldens && i < output_count; i++)
        goldens[i] = &trial->goldens[i * trial->actual.ranks.count];
    TRY(team_adopt(trial->team, ascq_run(&trial->inputs.call, goldens, options, trial->error),
                   trial->error));
    trial->report->criterion_count = trial->request->criteria.count;
    for (int i = 0; trial->goldens && i < output_count; i++)
        TRY(compare_output(trial, i));
    return ASCQ_OK;
}

static void add_doubts(const trial *trial)
{
    check_report *report = trial->report;
    ascq_evidence *evidence = &report->evidence;
    /* A golden has no wrong element, so a file that has one is a device's. */
    if (wrong_count(&report->verdict))
        report->doubts[DOUBT_OWN_GOLDEN] = (ascq_warning){"", ""};
    for (int i = 0; i < DOUBT_KINDS; i++)
        if (*report->doubts[i].id)
            evidence->warnings[evidence->warning_count++] = report->doubts[i];
    if (trial->request->options.strict && evidence->warning_count)
        report->verdict.passed = false;
}

static ascq_status gather_reports(const trial *trial)
{
    check_report *report = trial->report;
    for (int i = 0; i < report->verdict.hypothesis_count; i++)
        snprintf(report->hypothesis_ids[i], ID_SIZE, "%s", report->verdict.hypotheses[i].id);
    void *parts = NULL;
    size_t bytes = 0;
    TRY(team_gather(trial->team, report, sizeof *report, &parts, &bytes, trial->error));
    if (parts)
        merge_reports(parts, trial->team->size, report);
    free(parts);
    add_doubts(trial);
    return comm_broadcast(trial->team->transport, 0, &report->verdict.passed, sizeof(bool),
                          trial->error);
}

static ascq_status judge(trial *trial)
{
    const check_request *request = trial->request;
    TRY(open_case_data(trial->test, trial->team, &trial->inputs, trial->error));
    TRY(open_actual_data(trial->test, request, trial->inputs.ranks, &trial->actual,
                         trial->report->files, trial->error));
    text asked = {""};
    for (int i = 0; i < trial->test->plan.output_count; i++)
        if (trial->actual.outputs[i])
            text_append(&asked, "%s ", trial->test->op->outputs[i].name);
    text_append(&asked, "by range");
    for (int i = 0; i < request->criteria.count; i++)
        text_append(&asked, ", %s", ascq_criterion_name(request->criteria.items[i].criterion));
    TRY(team_require_same(trial->team, "the check", asked.chars, trial->error));

    trial->inputs.options.only_rank = request->rank;
    const double split = request->criteria.count ? 0.7 : 1;
    ascq_options options = with_progress(&trial->inputs.options, trial->bar, 0, split);
    ascq_check_options check_options = request->options;
    trial->report->evidence = (ascq_evidence)ASCQ_EVIDENCE_INIT;
    check_options.evidence = &trial->report->evidence;
    const ascq_status status =
        ascq_check(&trial->inputs.call, trial->actual.outputs, &check_options, &options,
                   &trial->report->verdict, trial->error);
    TRY(team_adopt(trial->team, status, trial->error));
    if (request->criteria.count) {
        options = with_progress(&trial->inputs.options, trial->bar, split, 1);
        TRY(apply_criteria(trial, &options));
    }
    find_doubts(trial->test, request, &trial->actual, trial->report);
    if (trial->team->size > 1)
        return gather_reports(trial);
    add_doubts(trial);
    return ASCQ_OK;
}

ascq_status read_check_options(const invocation *call, check_request *request)
{
    request->options.proof_only = option_value(call, "proof-only") != NULL;
    request->options.strict = option_value(call, "strict") != NULL;
    return criteria_from_options(call, false, &request->criteria);
}

ascq_status check_case(const test_case *test, const check_request *request, team *team,
                       progress_bar *bar, check_report *report, ascq_error *error)
{
    memset(report, 0, sizeof *report);
    trial trial = {.test = test,
                   .request = request,
                   .team = team,
                   .bar = bar,
                   .report = report,
                   .error = error};
    const ascq_status status = judge(&trial);
    free(trial.goldens);
    unmap(&trial.golden_memory);
    close_actual_data(&trial.actual);
    close_case_data(&trial.inputs);
    return status;
}
