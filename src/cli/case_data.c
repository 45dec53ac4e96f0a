/* A case's input files in memory. */
#include "cli/case.h"

#include "cli/files/header.h"

#include <stdlib.h>

ascq_status input_path(const test_case *test, int input, int rank, path *to, ascq_error *error)
{
    const char *pattern = test->inputs[input].file.chars;
    if (!*pattern)
        return refuse(error, "it has no file, but its data is needed (`ascq gen` makes data)");
    TRY(expand_rank(pattern, rank, to, error));
    return join_path(test->folder.chars, to->chars, to, error);
}

/* Where both strips need as many bytes, only a header's shape can show the mistake. */
static ascq_status require_strip(const case_tensor *input, const char *name, ascq_error *error)
{
    const size_t usual = usual_strip(input->tensor.dtype);
    const ascq_tensor any_shape = {.dtype = input->tensor.dtype, .ndim = UNKNOWN_NDIM};
    reading_list held;
    if (input->strip && input->strip != usual &&
        list_readings(name, &any_shape, &held, NULL) == ASCQ_OK &&
        held.items->ndim > input->tensor.ndim && last_dim(held.items) == usual)
        return refuse(error, "%s holds %s, but the kernel reads strips of %zu elements, not of %zu",
                      name, tensor_text(held.items).chars, input->strip, usual);
    return ASCQ_OK;
}

ascq_status open_input_file(const test_case *test, int input, const char *name, tensor_file *file,
                            ascq_error *error)
{
    ascq_tensor tensor = test->inputs[input].tensor;
    const ascq_tensor in_file = form_to_read(&tensor, test->inputs[input].strip);
    TRY(require_strip(&test->inputs[input], name, error));
    TRY(open_tensor_file(name, &in_file, file, error));
    tensor.data = file->tensor.data;
    tensor.bytes = file->tensor.bytes;
    file->tensor = tensor;
    return ASCQ_OK;
}

static rank_range own_ranks(const test_case *test, const team *team)
{
    return team->size > 1 ? (rank_range){team->rank, 1} : (rank_range){0, test->ranks};
}

ascq_status start_case_data(const test_case *test, const team *team, case_data *data,
                            ascq_error *error)
{
    const rank_range ranks = own_ranks(test, team);
    const size_t count = (size_t)ranks.count * ASCQ_MAX_INPUTS;
    *data = (case_data){{test->op, test->ranks, {NULL}, &test->attrs},
                        test->options,
                        ranks,
                        calloc(count, sizeof *data->tensors),
                        calloc(count, sizeof *data->maps)};
    if (!data->tensors || !data->maps)
        return fail(error, ASCQ_NO_MEMORY, "out of memory");
    data->options.transport = team->size > 1 ? team->transport : NULL;
    for (int i = 0; i < test->op->input_count; i++) {
        ascq_tensor *tensors = &data->tensors[i * ranks.count];
        for (int r = 0; r < ranks.count; r++)
            tensors[r] = test->inputs[i].tensor;
        data->call.inputs[i] = test->inputs[i].given ? tensors : NULL;
    }
    return ASCQ_OK;
}

static ascq_status map_input(const test_case *test, int input, int r, case_data *data,
                             ascq_error *error)
{
    const int slot = input * data->ranks.count + r;
    if (r > 0 && !has_rank_field(test->inputs[input].file.chars)) {
        data->tensors[slot] = data->tensors[slot - 1];
        return ASCQ_OK;
    }
    path name;
    tensor_file file;
    TRY(input_path(test, input, data->ranks.first + r, &name, error));
    TRY(open_input_file(test, input, name.chars, &file, error));
    data->tensors[slot] = file.tensor;
    data->maps[slot] = file.map;
    return ASCQ_OK;
}

static ascq_status map_inputs(const test_case *test, const team *team, case_data *data,
                              ascq_error *error)
{
    TRY(start_case_data(test, team, data, error));
    for (int i = 0; i < test->op->input_count; i++)
        for (int r = 0; test->inputs[i].given && r < data->ranks.count; r++)
            TRY(in_context(error, test->op->inputs[i].name, map_input(test, i, r, data, error)));
    return ASCQ_OK;
}

ascq_status open_case_data(const test_case *test, team *team, case_data *data, ascq_error *error)
{
    return team_agree(team, map_inputs(test, team, data, error), error);
}

void close_case_data(case_data *data)
{
    for (int i = 0; data->maps && i < data->ranks.count * ASCQ_MAX_INPUTS; i++)
        unmap(&data->maps[i]);
    free(data->maps);
    free(data->tensors);
    *data = (case_data){0};
}
