/* What is done with one planned row. */
#include "cli/suite/suite.h"

#include "ascq/version.h"
#include "call/job.h"
#include "cli/earlier.h"
#include "cli/page/page.h"
#include "cli/suite/inputs.h"
#include "cli/suite/stamp.h"
#include "cli/verdict/report.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    const suite *suite;
    list_row *row;
    test_case *test;
    row_data data;
    progress_bar *bar;
    path folder; /* Within --out. */
    json_t *recipe;
    json_t *stamp;
    json_t *result;
    row_outcome outcome;
} work;

static bool has_own_inputs(const work *work)
{
    bool has_files = work->row->case_file && !work->suite->has_kind;
    for (int i = 0; i < ASCQ_MAX_INPUTS; i++)
        has_files &= !work->test->inputs[i].given || *work->test->inputs[i].file.chars;
    return has_files;
}

static ascq_status copy_inputs(void *context, const ascq_call *call, const ascq_options *options,
                               rank_range ranks, uint32_t shared, ascq_error *error)
{
    (void)options, (void)shared, (void)error;
    const ascq_call *source = context;
    for (int i = 0; i < call->op->input_count; i++)
        for (int rank = 0; call->inputs[i] && rank < ranks.count; rank++) {
            const ascq_tensor *to = &call->inputs[i][rank];
            if (to->bytes)
                memcpy(to->data, source->inputs[i][rank].data, to->bytes);
        }
    return ASCQ_OK;
}

/* A case's own names for its files could lead out of the folder, so they give way to the usual. */
static ascq_status rename_files(test_case *test, ascq_error *error)
{
    for (int i = 0; i < test->op->input_count; i++) {
        path *file = &test->inputs[i].file;
        const bool is_shared = *file->chars && !has_rank_field(file->chars);
        *file->chars = '\0';
        if (is_shared)
            TRY(make_path(file, error, "%s.bin", test->op->inputs[i].name));
    }
    for (int i = 0; i < ASCQ_MAX_OUTPUTS; i++)
        *test->outputs[i].file.chars = '\0';
    return ASCQ_OK;
}

/* The earlier stamp leaves with its files, so a run that is killed before this leaves a folder that
 * is not finished. */
static ascq_status stamp_folder(void *context, ascq_error *error)
{
    const work *work = context;
    return write_stamp(work->folder.chars, work->recipe, work->test, error);
}

static ascq_status write_folder(work *work, ascq_error *error)
{
    test_case *test = work->test;
    team alone = team_alone();
    const destination to = {work->folder.chars, FILE_RAW, &alone, work->bar, stamp_folder, work};
    const bool copies = has_own_inputs(work);
    if (!copies)
        snprintf(test->about, sizeof test->about, MADE_BY_SUITE " %s, seed %" PRIu64,
                 work->data.uses_ranges ? "from its ranges"
                                        : ascq_data_kind_name(work->data.recipe.kind),
                 work->data.recipe.seed);
    case_data source = {0};
    ascq_status status = copies ? open_case_data(test, &alone, &source, error) : ASCQ_OK;
    if (status == ASCQ_OK)
        status = rename_files(test, error);
    if (status == ASCQ_OK)
        status = copies ? write_case_folder(test, &to, copy_inputs, &source.call, error)
                        : write_case_folder(test, &to, make_row_inputs, &work->data, error);
    close_case_data(&source);
    return status;
}

static ascq_status make_case(work *work, ascq_error *error)
{
    const char *folder = work->folder.chars;
    const char *source = work->row->case_file;
    if (source && is_same_place(folder, folder_of(source).chars))
        return refuse(error, "%s is the case's own folder; --out must name another", folder);
    if (json_equal(json_object_get(work->stamp, "recipe"), work->recipe) &&
        files_are_untouched(folder, work->stamp)) {
        recall_warnings(work->stamp, work->test);
        work->outcome = ROW_KEPT;
        return ASCQ_OK;
    }
    work->outcome = ROW_MADE;
    return write_folder(work, error);
}

static bool stamp_differs_in(const work *work, const char *part)
{
    return work->stamp && !json_equal(json_object_get(json_object_get(work->stamp, "recipe"), part),
                                      json_object_get(work->recipe, part));
}

/* As far as a case shows it. Its data and drawn attributes are known only to its stamp. */
static bool is_of_row(const test_case *made, const test_case *planned, const list_row *row)
{
    const ascq_op *op = planned->op;
    bool is_same = made->op == op && made->ranks == planned->ranks &&
                   made->plan.soc == planned->plan.soc &&
                   !unusual_overflow_mode(made) == !unusual_overflow_mode(planned);
    for (int i = 0; is_same && i < op->input_count; i++)
        is_same =
            made->inputs[i].given == planned->inputs[i].given &&
            (!made->inputs[i].given || !strcmp(tensor_text(&made->inputs[i].tensor).chars,
                                               tensor_text(&planned->inputs[i].tensor).chars));
    for (int i = 0; is_same && i < op->attr_count; i++)
        is_same = row->attr_ranges[i] ||
                  attr_bits(op, &made->attrs, i) == attr_bits(op, &planned->attrs, i);
    return is_same;
}

static ascq_status refuse_made_case(const work *work, const char *source, ascq_error *error)
{
    return refuse(error,
                  "%s was made from %s; make it anew without --actual, and run the device again",
                  work->folder.chars, source);
}

/* The device ran on the case that is in the folder, so that case is never made anew. */
static ascq_status load_made_case(work *work, ascq_error *error)
{
    path file;
    TRY(join_path(work->folder.chars, CASE_FILE_NAME, &file, error));
    if (access(file.chars, F_OK) != 0) {
        note_row(work->row, "its case was not in --out, so it is made now, by --seed and --data");
        TRY(make_case(work, error));
        json_decref(work->stamp);
        work->stamp = read_stamp(work->folder.chars);
    }
    static const char another_row[] = "another row, chip or overflow mode";
    if (stamp_differs_in(work, "row"))
        return refuse_made_case(work, another_row, error);
    if (work->suite->has_seed && stamp_differs_in(work, "seed"))
        return refuse_made_case(work, "another --seed", error);
    if (work->suite->has_kind && stamp_differs_in(work, "data"))
        return refuse_made_case(work, "other --data", error);
    test_case *test = work->test;
    const test_case planned = *test;
    TRY(read_case(file.chars, test, error));
    test->options.isa = planned.options.isa;
    test->options.threads = planned.options.threads;
    TRY(plan_case(test, NULL, error));
    if (work->stamp)
        return ASCQ_OK;
    if (!is_of_row(test, &planned, work->row))
        return refuse_made_case(work, another_row, error);
    note_row(work->row, "its folder has no " STAMP_NAME ", so its data may not be the row's");
    return ASCQ_OK;
}

/* Whether --data has given the case in --out other inputs than its own. */
static bool was_made_with_other_data(const work *work)
{
    const char *data =
        json_string_value(json_object_get(json_object_get(work->stamp, "recipe"), "data"));
    return data && strcmp(data, "own") != 0;
}

static void record_verdict(work *work, const check_report *report)
{
    const ascq_verdict *verdict = &report->verdict;
    work->outcome = verdict->passed ? ROW_PASSED : ROW_FAILED;
    for (int i = 0; i < verdict->output_count; i++) {
        const text unchecked = unchecked_part(verdict, i);
        if (*unchecked.chars)
            note_row(work->row, "%s went unchecked", unchecked.chars);
        if (verdict->outputs[i].wrong && !json_object_get(work->result, "cause"))
            json_object_set_new(
                work->result, "cause",
                json_sprintf("%s%s%s", output_summary(&verdict->outputs[i]).chars,
                             verdict->hypothesis_count ? "; it looks like this: " : "",
                             verdict->hypothesis_count ? verdict->hypotheses[0].words : ""));
    }
    if (!verdict->passed && !json_object_get(work->result, "cause"))
        json_object_set_new(work->result, "cause", json_string(FAILED_BY_WARNING));
    json_object_set_new(work->result, "warnings", verdict_warnings_json(report));
    if (!verdict->passed && verdict->hypothesis_count)
        json_object_set_new(work->result, "bug", json_string(verdict->hypotheses[0].id));
}

static void record_text(work *work, const char *name, const char *string)
{
    if (string)
        json_object_set_new(work->result, name, json_text(string));
}

static ascq_status record_details(work *work, judged_case *judged, bool is_drawn, ascq_error *error)
{
    const check_report *report = judged->report;
    if (report->verdict.passed && !report->criterion_count && !report->evidence.warning_count)
        return ASCQ_OK;
    const path folder = folder_of(work->test->source.chars);
    const bool is_usual =
        *folder.chars && !strcmp(base_name(work->test->source.chars), CASE_FILE_NAME);
    const char *place = is_usual ? folder.chars : work->test->source.chars;
    TRY(word_report(judged, work->suite->call, &place, 1, error));
    record_text(work, "details", judged->lines);
    record_text(work, "explain", judged->command);
    char *drawing = NULL;
    if (is_drawn && !report->verdict.passed)
        TRY(draw_case(judged, &drawing, error));
    record_text(work, "drawing", drawing);
    free(drawing);
    return ASCQ_OK;
}

static ascq_status judge_case(work *work, const row_task *task, ascq_error *error)
{
    if (!has_own_inputs(work) && !work->suite->out)
        return refuse(error, "the case has no inputs of its own, so --out must say where they are");
    if (!has_own_inputs(work) || was_made_with_other_data(work))
        TRY(load_made_case(work, error));
    path outputs;
    TRY(join_path(work->suite->actual, task->folder, &outputs, error));
    check_request request = work->suite->request;
    request.folder = outputs.chars;
    team alone = team_alone();
    check_report report;
    TRY(check_case(work->test, &request, &alone, work->bar, &report, error));
    record_verdict(work, &report);
    judged_case judged = {.test = work->test, .request = &request, .report = &report};
    const ascq_status status = record_details(work, &judged, task->is_drawn, error);
    free_words(&judged);
    return status;
}

static ascq_status work_on_case(work *work, const row_task *task, ascq_error *error)
{
    const suite *suite = work->suite;
    work->data = data_of_row(work->row, task->seed, suite->has_kind ? &suite->kind : NULL);
    if (suite->plan_only) {
        foresee_degenerate(&work->data, work->test);
        return ASCQ_OK;
    }
    if (work->row->case_file && !suite->has_kind && !has_own_inputs(work))
        note_row(work->row, "an input has no file, so all are generated");
    if (suite->out) {
        TRY(join_path(suite->out, task->folder, &work->folder, error));
        work->stamp = read_stamp(work->folder.chars);
        work->recipe =
            json_pack("{sssosIss}", "version", ascq_version(), "row",
                      row_definition(work->row, work->test), "seed", (json_int_t)task->seed, "data",
                      suite->has_kind ? ascq_data_kind_name(suite->kind) : "own");
    }
    return suite->actual ? judge_case(work, task, error) : make_case(work, error);
}

static void describe_plan(const test_case *test, json_t *result)
{
    if (test->plan.soc != ASCQ_DEFAULT_SOC)
        json_object_set_new(result, "soc", json_string(ascq_soc_name(test->plan.soc)));
    if (test->plan.key != ASCQ_ANY_KEY)
        json_object_set_new(result, "key", json_integer(test->plan.key));
    json_object_set_new(result, "op", json_string(test->op->name));
    for (int i = 0; i < test->warnings.count; i++) {
        if (test->warnings.items[i].kind == WARNING_SUSPECT)
            print_notice("warning: %s: %s", json_string_value(json_object_get(result, "name")),
                         test->warnings.items[i].message.chars);
        const bool is_flag = test->warnings.items[i].kind == WARNING_DEGENERATE;
        json_array_append_new(json_object_get(result, is_flag ? "flags" : "notes"),
                              json_text(test->warnings.items[i].message.chars));
    }
}

json_t *work_on_row(const suite *suite, const row_task *task, progress_bar *bar)
{
    list_row *row = task->row;
    work work = {suite, row, task->test, .bar = bar, .outcome = ROW_PLANNED};
    work.result = json_pack("{sososIss?s[]sO}", "name", json_text(row->name), "folder",
                            json_text(task->folder), "line", (json_int_t)row->line, "op",
                            row->op ? row->op->name : NULL, "flags", "notes", row->notes);
    ascq_error error = row->refusal;
    if (error.status != ASCQ_OK) {
        work.outcome = row->is_disabled ? ROW_DISABLED : ROW_REFUSED;
        json_array_clear(row->notes);
    } else if (work_on_case(&work, task, &error) != ASCQ_OK)
        work.outcome = ROW_ERROR;
    else
        describe_plan(task->test, work.result);
    if (work.outcome >= ROW_DISABLED)
        json_object_set_new(work.result, "cause", json_text(error.message));
    json_object_set_new(work.result, "outcome", json_integer(work.outcome));
    json_decref(work.recipe);
    json_decref(work.stamp);
    return work.result;
}
