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
} case_check;

static bool is_wanted(const case_check *check, int own_rank)
{
    return check->request->rank == ASCQ_ALL_RANKS ||
           check->request->rank == check->actual.ranks.first + own_rank;
}

static ascq_status make_room_for_goldens(case_check *check)
{
    const ascq_plan *plan = &check->test->plan;
    const int ranks = check->actual.ranks.count;
    size_t bytes = 0;
    for (int i = 0; i < plan->output_count * ranks; i++)
        bytes += is_wanted(check, i % ranks) ? plan->outputs[i / ranks].bytes : 0;
    TRY(map_scratch(bytes, &check->golden_memory, check->error));
    check->goldens = calloc((size_t)ASCQ_MAX_OUTPUTS * (size_t)ranks, sizeof *check->goldens);
    if (!check->goldens)
        return fail(check->error, ASCQ_NO_MEMORY, "out of memory");
    size_t used = 0;
    for (int i = 0; i < plan->output_count * ranks; i++) {
        check->goldens[i] = plan->outputs[i / ranks];
        if (bytes && is_wanted(check, i % ranks)) {
            check->goldens[i].data = check->golden_memory.data + used;
            used += check->goldens[i].bytes;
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

static ascq_status compare_output(const case_check *check, int output)
{
    const rank_range ranks = check->actual.ranks;
    const criterion_list *criteria = &check->request->criteria;
    const ascq_output_verdict *verdict = &check->report->verdict.outputs[output];
    for (int rank = 0; rank < ranks.count; rank++) {
        if (!verdict->is_checked[ranks.first + rank])
            continue;
        const ascq_tensor actual = as_judged(verdict, &check->actual.outputs[output][rank]);
        const ascq_tensor golden = as_judged(verdict, &check->goldens[output * ranks.count + rank]);
        for (int i = 0; i < criteria->count; i++) {
            ascq_comparison comparison;
            TRY(ascq_compare(&actual, &golden, &criteria->items[i], &check->test->options,
                             &comparison, check->error));
            add_comparison(&check->report->criteria[i][output], &comparison);
        }
    }
    return ASCQ_OK;
}

static ascq_status apply_criteria(case_check *check, const ascq_options *options)
{
    const int output_count = check->test->plan.output_count;
    TRY(team_agree(check->team, make_room_for_goldens(check), check->error));
    const ascq_tensor *goldens[ASCQ_MAX_OUTPUTS] = {NULL};
    for (int i = 0; check->goldens && i < output_count; i++)
        goldens[i] = &check->goldens[i * check->actual.ranks.count];
    TRY(team_adopt(check->team, ascq_run(&check->inputs.call, goldens, options, check->error),
                   check->error));
    check->report->criterion_count = check->request->criteria.count;
    for (int i = 0; check->goldens && i < output_count; i++)
        TRY(compare_output(check, i));
    return ASCQ_OK;
}

static void add_doubts(const case_check *check)
{
    check_report *report = check->report;
    ascq_evidence *evidence = &report->evidence;
    /* A golden has no wrong element, so a file that has one is a device's. */
    if (wrong_count(&report->verdict))
        report->doubts[DOUBT_OWN_GOLDEN] = (ascq_warning){"", ""};
    for (int i = 0; i < DOUBT_KINDS; i++)
        if (*report->doubts[i].id)
            evidence->warnings[evidence->warning_count++] = report->doubts[i];
    if (check->request->options.strict && evidence->warning_count)
        report->verdict.passed = false;
}

static ascq_status gather_reports(const case_check *check)
{
    check_report *report = check->report;
    for (int i = 0; i < report->verdict.hypothesis_count; i++)
        snprintf(report->hypothesis_ids[i], ID_SIZE, "%s", report->verdict.hypotheses[i].id);
    void *parts = NULL;
    size_t bytes = 0;
    TRY(team_gather(check->team, report, sizeof *report, &parts, &bytes, check->error));
    if (parts)
        merge_reports(parts, check->team->size, report);
    free(parts);
    add_doubts(check);
    return comm_broadcast(check->team->transport, 0, &report->verdict.passed, sizeof(bool),
                          check->error);
}

static ascq_status judge(case_check *check)
{
    const check_request *request = check->request;
    TRY(open_case_data(check->test, check->team, &check->inputs, check->error));
    TRY(open_actual_data(check->test, request, check->inputs.ranks, &check->actual,
                         check->report->files, check->error));
    text asked = {""};
    for (int i = 0; i < check->test->plan.output_count; i++)
        if (check->actual.outputs[i])
            text_append(&asked, "%s ", check->test->op->outputs[i].name);
    text_append(&asked, "by range");
    for (int i = 0; i < request->criteria.count; i++)
        text_append(&asked, ", %s", ascq_criterion_name(request->criteria.items[i].criterion));
    TRY(team_require_same(check->team, "the check", asked.chars, check->error));

    check->inputs.options.only_rank = request->rank;
    const double split = request->criteria.count ? 0.7 : 1;
    ascq_options options = with_progress(&check->inputs.options, check->bar, 0, split);
    ascq_check_options check_options = request->options;
    check->report->evidence = (ascq_evidence)ASCQ_EVIDENCE_INIT;
    check_options.evidence = &check->report->evidence;
    const ascq_status status =
        ascq_check(&check->inputs.call, check->actual.outputs, &check_options, &options,
                   &check->report->verdict, check->error);
    TRY(team_adopt(check->team, status, check->error));
    if (request->criteria.count) {
        options = with_progress(&check->inputs.options, check->bar, split, 1);
        TRY(apply_criteria(check, &options));
    }
    find_doubts(check->test, request, &check->actual, check->report);
    if (check->team->size > 1)
        return gather_reports(check);
    add_doubts(check);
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
    case_check check = {.test = test,
                        .request = request,
                        .team = team,
                        .bar = bar,
                        .report = report,
                        .error = error};
    const ascq_status status = judge(&check);
    free(check.goldens);
    unmap(&check.golden_memory);
    close_actual_data(&check.actual);
    close_case_data(&check.inputs);
    return status;
}
