#include "cli/golden.h"

#include "cli/earlier.h"
#include "cli/files/header.h"
#include "cli/files/workspace.h"

#include <stdlib.h>

/* The share of a progress bar that making the inputs takes. */
static const double making_share = 0.2;

typedef struct {
    test_case *test;
    const destination *to;
    ascq_error *error;
    bool is_whole_case; /* Else only goldens are written. */
    staging *stage;
    case_data data;
    ascq_tensor *outputs; /* Laid out as the inputs of `data` are. */
} writer;

static bool is_shared(const test_case *test, const path *file)
{
    return test->op->collective && *file->chars && !has_rank_field(file->chars);
}

static uint64_t copies_bytes(const test_case *test, const case_tensor *named,
                             const ascq_tensor *tensor, file_format format, int ranks)
{
    const path file = *named->file.chars ? named->file : default_file_name(test, "", format);
    const ascq_tensor in_file = form_to_write(tensor, named->strip);
    return tensor_file_bytes(file.chars, &in_file) * (uint64_t)(is_shared(test, &file) ? 1 : ranks);
}

/* No overflow: a collective has 2^10 ranks at most, each with four tensors of up to 2^50 bytes. */
static uint64_t files_bytes(const test_case *test, file_format format, int ranks, bool with_inputs)
{
    uint64_t bytes = 0;
    for (int i = 0; with_inputs && i < test->op->input_count; i++)
        if (test->inputs[i].given)
            bytes += copies_bytes(test, &test->inputs[i], &test->inputs[i].tensor, format, ranks);
    for (int i = 0; i < test->plan.output_count; i++)
        bytes += copies_bytes(test, &test->outputs[i], &test->plan.outputs[i], format, ranks);
    return bytes;
}

uint64_t case_folder_bytes(const test_case *test, file_format format)
{
    return files_bytes(test, format, test->ranks, true);
}

static ascq_status name_file(const writer *out, const char *tensor_name, path *file)
{
    if (!*file->chars)
        *file = default_file_name(out->test, tensor_name, out->to->format);
    const path alone = file_part(file->chars, NULL);
    if (!stays_inside(alone.chars) || strcmp(alone.chars, CASE_FILE_NAME) == 0)
        return refuse(out->error,
                      "%s cannot be written as \"%s\": give a plain name within --out, "
                      "other than " CASE_FILE_NAME,
                      tensor_name, file->chars);
    json_t *as_json = json_string(file->chars);
    json_decref(as_json);
    if (!as_json)
        return refuse(out->error, "the file name of %s must be UTF-8", tensor_name);
    return team_require_same(out->to->team, tensor_name, file->chars, out->error);
}

/* The disk check counts this process's files; the reservation of each file catches the rest. */
static ascq_status open_folder(writer *out)
{
    const bool with_inputs = out->is_whole_case;
    test_case *test = out->test;
    for (int i = 0; with_inputs && i < test->op->input_count; i++)
        if (test->inputs[i].given)
            TRY(name_file(out, test->op->inputs[i].name, &test->inputs[i].file));
    for (int i = 0; i < test->plan.output_count; i++) {
        const char *name = test->op->outputs[i].name;
        path *file = &test->outputs[i].file;
        TRY(name_file(out, name, file));
        if (test->ranks > 1 && !has_rank_field(file_part(file->chars, NULL).chars))
            return refuse(out->error,
                          "%s is named \"%s\", but each rank has its own, so the name "
                          "needs {rank}",
                          name, file->chars);
    }
    const uint64_t bytes = files_bytes(test, out->to->format, out->data.ranks.count, with_inputs);
    return staging_open(out->to->folder, bytes, &out->stage, out->error);
}

static ascq_status stage_for_rank(const writer *out, const case_tensor *named, int r,
                                  const char *role, ascq_tensor *tensor)
{
    path name;
    TRY(expand_rank(named->file.chars, out->data.ranks.first + r, &name, out->error));
    TRY(require_no_document(out->to->folder, name.chars, out->error));
    ascq_tensor in_file = form_to_write(tensor, named->strip);
    TRY(stage_tensor(out->stage, name.chars, role, &in_file, out->error));
    tensor->data = in_file.data;
    tensor->bytes = in_file.bytes;
    return ASCQ_OK;
}

static ascq_status stage_outputs(writer *out)
{
    const test_case *test = out->test;
    const int ranks = out->data.ranks.count;
    out->outputs = calloc((size_t)ranks * ASCQ_MAX_OUTPUTS, sizeof *out->outputs);
    if (!out->outputs)
        return fail(out->error, ASCQ_NO_MEMORY, "out of memory");
    for (int i = 0; i < test->plan.output_count; i++) {
        for (int r = 0; r < ranks; r++) {
            ascq_tensor *output = &out->outputs[i * ranks + r];
            *output = test->plan.outputs[i];
            TRY(stage_for_rank(out, &test->outputs[i], r, test->op->outputs[i].name, output));
        }
    }
    return ASCQ_OK;
}

/* Rank 0 writes a shared input. Each other process makes its own copy, and reads no file. */
static ascq_status stage_input(writer *out, int input, int r)
{
    const case_tensor *named = &out->test->inputs[input];
    const int slot = input * out->data.ranks.count + r;
    ascq_tensor *tensor = &out->data.tensors[slot];
    if (!is_shared(out->test, &named->file) || out->data.ranks.first + r == 0)
        return stage_for_rank(out, named, r, out->test->op->inputs[input].name, tensor);
    if (r > 0) {
        *tensor = tensor[-1];
        return ASCQ_OK;
    }
    TRY(map_scratch(case_input_bytes(out->test, input), &out->data.maps[slot], out->error));
    tensor->data = out->data.maps[slot].data;
    tensor->bytes = out->data.maps[slot].bytes;
    return ASCQ_OK;
}

static ascq_status stage_case_file(const writer *out)
{
    char *json = case_text(out->test);
    if (!json)
        return fail(out->error, ASCQ_NO_MEMORY, "out of memory");
    const ascq_status status =
        staging_add_copy(out->stage, CASE_FILE_NAME, json, strlen(json), out->error);
    free(json);
    return status;
}

/* Other ranks' inputs too, which may lie in the same folder. */
static ascq_status protect_inputs(const writer *out)
{
    const test_case *test = out->test;
    TRY(staging_protect(out->stage, test->source.chars, out->error));
    for (int i = 0; i < test->op->input_count; i++) {
        for (int rank = 0; test->inputs[i].given && rank < test->ranks; rank++) {
            path name;
            TRY(input_path(test, i, rank, &name, out->error));
            TRY(staging_protect(out->stage, name.chars, out->error));
        }
    }
    return ASCQ_OK;
}

/* Once before the work, to refuse at once, and again to commit, since another run may have come
 * between. The folder then stays locked. */
static ascq_status claim_folder(const writer *out, bool commits)
{
    const destination *to = out->to;
    TRY(team_agree(to->team, ASCQ_OK, out->error));
    if (to->team->rank == 0)
        staging_lock(out->stage);
    TRY(out->is_whole_case ? require_own_case(out->stage, to, commits, out->error)
                           : spare_other_case(out->stage, to, out->test, out->error));
    if (!commits)
        staging_unlock(out->stage);
    return ASCQ_OK;
}

static ascq_status commit(const writer *out)
{
    const destination *to = out->to;
    TRY(claim_folder(out, true));
    const sigset_t before = hold_signals();
    ascq_status status = staging_commit(out->stage, to->team, out->error);
    if (status == ASCQ_OK && to->seal)
        status = to->seal(to->seal_context, out->error);
    release_signals(&before);
    return status;
}

static ascq_status compute_and_commit(writer *out, double progress_start)
{
    test_case *test = out->test;
    const int ranks = out->data.ranks.count;
    const ascq_tensor *outputs[ASCQ_MAX_OUTPUTS] = {NULL};
    for (int i = 0; i < test->plan.output_count; i++)
        outputs[i] = &out->outputs[i * ranks];
    const ascq_options options = with_progress(&out->data.options, out->to->bar, progress_start, 1);
    TRY(team_agree(out->to->team, ASCQ_OK, out->error));
    TRY(team_adopt(out->to->team, ascq_run(&out->data.call, outputs, &options, out->error),
                   out->error));
    ascq_warning suspicion;
    TRY(ascq_input_warning(&out->data.call, &out->data.options, &suspicion, out->error));
    if (*suspicion.id)
        add_warning(&test->warnings, WARNING_SUSPECT, "%s", suspicion.words);
    for (int i = 0; i < test->plan.output_count; i++)
        warn_if_degenerate(test, i, outputs[i], ranks);
    return commit(out);
}

static ascq_status finish(writer *out, ascq_status status)
{
    if (out->to->bar)
        progress_end(out->to->bar);
    close_case_data(&out->data);
    /* First, so that no rank removes a new folder while another is still opening it. */
    status = team_agree(out->to->team, status, out->error);
    staging_close(out->stage);
    free(out->outputs);
    return status;
}

static ascq_status run_on_files(writer *out)
{
    TRY(open_case_data(out->test, out->to->team, &out->data, out->error));
    TRY(open_folder(out));
    TRY(stage_outputs(out));
    TRY(protect_inputs(out));
    TRY(claim_folder(out, false));
    return compute_and_commit(out, 0);
}

ascq_status write_goldens(test_case *test, const destination *to, ascq_error *error)
{
    writer out = {.test = test, .to = to, .error = error};
    return finish(&out, run_on_files(&out));
}

static ascq_status make_and_run(writer *out, input_maker *make, void *context)
{
    const test_case *test = out->test;
    TRY(start_case_data(test, out->to->team, &out->data, out->error));
    TRY(open_folder(out));
    uint32_t shared = 0;
    for (int i = 0; i < test->op->input_count; i++) {
        shared |= is_shared(test, &test->inputs[i].file) ? BIT(i) : 0;
        for (int r = 0; test->inputs[i].given && r < out->data.ranks.count; r++)
            TRY(stage_input(out, i, r));
    }
    TRY(stage_outputs(out));
    if (out->to->team->rank == 0)
        TRY(stage_case_file(out));
    TRY(staging_protect(out->stage, test->source.chars, out->error));
    TRY(claim_folder(out, false));
    const ascq_options options = with_progress(&out->data.options, out->to->bar, 0, making_share);
    TRY(make(context, &out->data.call, &options, out->data.ranks, shared, out->error));
    return compute_and_commit(out, making_share);
}

ascq_status write_case_folder(test_case *test, const destination *to, input_maker *make,
                              void *context, ascq_error *error)
{
    writer out = {.test = test, .to = to, .error = error, .is_whole_case = true};
    return finish(&out, make_and_run(&out, make, context));
}
