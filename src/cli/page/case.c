/* What a page says of one case. */
#include "cli/page/figures.h"
#include "cli/page/page.h"
#include "cli/verdict/explanation.h"
#include "cli/verdict/merge.h"
#include "explain/words.h"

#include <inttypes.h>
#include <stdlib.h>

static void add_subtitle(html *page, const judged_case *judged)
{
    const test_case *test = judged->test;
    const ascq_verdict *verdict = &judged->report->verdict;
    int64_t elements = 0;
    for (const ascq_output_verdict *output = verdict->outputs;
         output < verdict->outputs + verdict->output_count; output++)
        elements += output->identical + output->admissible + output->wrong;
    open_tag(page, "p", "faint");
    add_text(page, "%" PRId64 " of %" PRId64 " elements wrong%s · %s", wrong_count(verdict),
             elements, verdict->passed || wrong_count(verdict) ? "" : ", but " FAILED_BY_WARNING,
             verdict->op);
    if (test->plan.soc != ASCQ_DEFAULT_SOC)
        add_text(page, " on %s", ascq_soc_name(test->plan.soc));
    if (test->op->collective)
        add_text(page, " · %d ranks", test->ranks);
    if (test->plan.key != ASCQ_ANY_KEY)
        add_text(page, " · tiling key %d", test->plan.key);
    add_text(page, " · %s", test->plan.kernel);
    close_tag(page);
}

static void add_tagged(html *page, const char *words, const char *id)
{
    add_text(page, "%s ", words);
    add_element(page, "span", "tag", "%s", id);
}

static void add_list(html *page, const ascq_warning *items, int count)
{
    for (int i = 0; i < count; i++) {
        open_tag(page, "li", NULL);
        add_tagged(page, items[i].words, items[i].id);
        close_tag(page);
    }
}

static void add_causes(html *page, const check_report *report)
{
    const ascq_verdict *verdict = &report->verdict;
    open_tag(page, "section", "card causes");
    add_element(page, "h2", NULL,
                verdict->hypothesis_count ? "Likely cause" : "No known bug matches");
    for (int i = 0; i < verdict->hypothesis_count; i++) {
        open_tag(page, "p", NULL);
        add_text(page, "%s", i ? "or: " : "");
        add_tagged(page, verdict->hypotheses[i].words, verdict->hypotheses[i].id);
        add_element(page, "span", "faint", " explains %d %% of the errors",
                    (int)(100 * verdict->hypotheses[i].share));
        close_tag(page);
    }
    if (report->evidence.observation_count) {
        add_element(page, "h3", NULL, "Found");
        open_tag(page, "ul", NULL);
        add_list(page, report->evidence.observations, report->evidence.observation_count);
        close_tag(page);
    }
    if (*verdict->inferred_step)
        add_element(page, "p", NULL,
                    "This failure rests on an inferred step, which no NPU has confirmed: %s",
                    verdict->inferred_step);
    close_tag(page);
}

static void add_warnings(html *page, const judged_case *judged)
{
    const ascq_evidence *evidence = &judged->report->evidence;
    const warning_list *of_call = &judged->test->warnings;
    if (!evidence->warning_count && !of_call->count)
        return;
    open_tag(page, "section", "card warnings");
    add_element(page, "h2", NULL, "Warnings");
    open_tag(page, "ul", NULL);
    add_list(page, evidence->warnings, evidence->warning_count);
    for (int i = 0; i < of_call->count; i++)
        add_element(page, "li", NULL, "%s", of_call->items[i].message.chars);
    close_tag(page);
    close_tag(page);
}

static void add_fact(html *page, const char *term, const char *classes, const char *words)
{
    add_element(page, "dt", NULL, "%s", term);
    add_element(page, "dd", classes, "%s", words);
}

static void add_finding(html *page, const char *term, const ascq_output_verdict *output, int ranks,
                        const ascq_finding *finding)
{
    const ascq_dtype dtype = output->shape.dtype;
    ascq_tensor index = output->shape;
    memcpy(index.shape, finding->index, sizeof index.shape);
    add_element(page, "dt", NULL, "%s", term);
    open_tag(page, "dd", "value");
    add_element(page, "b", NULL, "%s%s", output->name, shape_text(&index).chars);
    if (ranks > 1)
        add_text(page, " on rank %d", finding->rank);
    add_element(page, "div", NULL, "device %s",
                coded_text(dtype, finding->value, finding->code).chars);
    add_element(page, "div", NULL, "golden %s",
                coded_text(dtype, finding->golden, finding->golden_code).chars);
    close_tag(page);
}

static void add_facts(html *page, const check_report *report, int index)
{
    const ascq_output_verdict *output = &report->verdict.outputs[index];
    const text unchecked = unchecked_part(&report->verdict, index);
    open_tag(page, "dl", NULL);
    add_fact(page, "file", "value", report->files[index].chars);
    if (*unchecked.chars)
        add_fact(page, "unchecked", NULL, unchecked.chars);
    if (output->wrong) {
        text tests = {""};
        for (unsigned test = 1; ascq_test_name((ascq_test)test); test *= 2)
            if (output->failed_tests & test)
                text_append(&tests, "%s%s", *tests.chars ? ", " : "",
                            ascq_test_name((ascq_test)test));
        add_fact(page, "failed test", NULL, tests.chars);
        add_fact(page, "where", NULL, output->where);
        add_finding(page, "first", output, report->verdict.ranks, &output->first);
        if (output->wrong > 1)
            add_finding(page, "worst", output, report->verdict.ranks, &output->worst);
    }
    close_tag(page);
}

static void add_output(html *page, const check_report *report, int index)
{
    const ascq_output_verdict *output = &report->verdict.outputs[index];
    open_tag(page, "section", "card output");
    open_tag(page, "h2", NULL);
    add_text(page, "%s ", output->name);
    add_element(page, "small", NULL, "%s%s", tensor_text(&output->shape).chars,
                output->checked_ranks ? "" : ", unchecked");
    close_tag(page);
    if (output->checked_ranks && output->map_rows) {
        open_tag(page, "div", "beside");
        draw_map(page, output, report->verdict.ranks);
        add_facts(page, report, index);
        close_tag(page);
        draw_charts(page, output, &report->evidence.outputs[index]);
    }
    close_tag(page);
}

static void add_row(html *page, const char *cell, const char *classes, const char *const cells[4])
{
    open_tag(page, "tr", classes);
    for (int i = 0; i < 4; i++)
        add_element(page, cell, NULL, "%s", cells[i]);
    close_tag(page);
}

#define CELLS(...) ((const char *const[]){__VA_ARGS__})

static void add_step_table(html *page, const ascq_explanation *found)
{
    const ascq_dtype dtype = found->shape.dtype;
    open_tag(page, "table", "steps");
    add_row(page, "th", NULL, CELLS("step", "operation", "value", "a device may get"));
    for (int i = 0, rank = ASCQ_ALL_RANKS; i < found->step_count; rank = found->steps[i++].rank) {
        const ascq_step *step = &found->steps[i];
        if (step->rank != rank)
            add_row(page, "th", NULL, CELLS(part_name(step->rank).chars, "", "", ""));
        add_row(page, "td", NULL,
                CELLS(step->name, step->operation, number_text(step->value).chars,
                      step->is_free ? range_text(&step->range).chars : ""));
    }
    add_row(page, "td", "result",
            CELLS("golden", "", coded_text(dtype, found->golden, found->golden_code).chars,
                  range_text(&found->range).chars));
    if (found->has_statistical_test)
        add_row(
            page, "td", "result",
            CELLS("", "in the statistical test", "", range_text(&found->statistical_range).chars));
    add_row(page, "td", "result wrong",
            CELLS("device", mark_text(found).chars,
                  coded_text(dtype, found->value, found->code).chars, ""));
    close_tag(page);
    for (int i = 0; i < found->note_count; i++)
        add_element(page, "p", "faint", "Note: %s.", found->notes[i]);
}

/* With --mpi, this process may not see the other ranks' files. The verdict stands without them. */
static void add_steps(html *page, const judged_case *judged, const ascq_element *first)
{
    check_request again = *judged->request;
    again.is_repeat = true;
    ascq_explanation found;
    ascq_error error;
    const ascq_status status = explain_case(judged->test, &again, first, &found, &error);
    open_tag(page, "section", "card");
    open_tag(page, "h2", NULL);
    add_text(page, "Steps of the first wrong element ");
    add_element(page, "small", NULL, "%s", status == ASCQ_OK ? explained_name(&found).chars : "");
    close_tag(page);
    if (status == ASCQ_OK)
        add_step_table(page, &found);
    else
        add_element(page, "p", NULL, "They could not be worked out here: %s", error.message);
    add_element(page, "pre", "command", "%s", judged->command);
    close_tag(page);
    free(found.steps);
}

ascq_status draw_case(const judged_case *judged, char **markup, ascq_error *error)
{
    const check_report *report = judged->report;
    ascq_element first;
    const bool has_wrong = find_first_wrong(&report->verdict, &first);
    html page = start_html();
    add_subtitle(&page, judged);
    if (has_wrong)
        add_causes(&page, report);
    add_warnings(&page, judged);
    for (int i = 0; i < report->verdict.output_count; i++)
        add_output(&page, report, i);
    if (has_wrong)
        add_steps(&page, judged, &first);
    open_tag(&page, "details", "card");
    add_element(&page, "summary", NULL, "The report as text%s",
                report->criterion_count ? ", with the vendor's criteria" : "");
    add_element(&page, "pre", NULL, "%s", judged->lines);
    close_tag(&page);
    return finish_html(&page, markup, error);
}
