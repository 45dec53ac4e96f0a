#include "cli/verdict/actual.h"

#include "call/signature.h"

#include <stdlib.h>

typedef struct {
    const test_case *test;
    const check_request *request;
    actual_data *data;
    int output;
    ascq_error *error;
} search;

static bool wants(const search *search, int rank)
{
    return search->request->rank == ASCQ_ALL_RANKS || search->request->rank == rank;
}

/* One rank's file is enough, so that another's is reported as missing under the same name. */
static bool is_in_use(const search *search, const char *pattern)
{
    const rank_range ranks = search->data->ranks;
    path name;
    for (int rank = ranks.first; rank < ranks.first + ranks.count; rank++)
        if (wants(search, rank) && expand_rank(pattern, rank, &name, NULL) == ASCQ_OK &&
            tensor_file_exists(name.chars))
            return true;
    return false;
}

static bool is_in_folder(const search *search, const char *name, path *found)
{
    return *name && *name != '/' &&
           join_path(search->request->folder, name, found, NULL) == ASCQ_OK &&
           is_in_use(search, found->chars);
}

/* As `run` names it, as the case does, or all ranks in one file. Else the name to complain of. */
static ascq_status find_in_folder(const search *search, path *found)
{
    const test_case *test = search->test;
    const char *name = test->op->outputs[search->output].name;
    for (file_format format = 0; format < FILE_FORMAT_COUNT; format++)
        if (is_in_folder(search, default_file_name(test, name, format).chars, found))
            return ASCQ_OK;
    if (is_in_folder(search, test->outputs[search->output].file.chars, found))
        return ASCQ_OK;
    for (file_format format = 0; format < FILE_FORMAT_COUNT; format++) {
        text joint = {""};
        text_append(&joint, "%s.%s", name, file_format_names[format]);
        if (is_in_folder(search, joint.chars, found))
            return ASCQ_OK;
    }
    return join_path(search->request->folder, default_file_name(test, name, FILE_RAW).chars, found,
                     search->error);
}

static size_t slot_of(const search *search, int rank)
{
    const rank_range ranks = search->data->ranks;
    return (size_t)(search->output * ranks.count + rank - ranks.first);
}

/* An output that packs int4 in int32 may have been saved as those. */
static ascq_status open_output_file(const search *search, const char *name, tensor_file *file)
{
    const ascq_tensor *wanted = &search->test->plan.outputs[search->output];
    const ascq_tensor nibbles = unpacked_output(search->test->op, search->output, wanted);
    if (nibbles.dtype != wanted->dtype && format_of_file(name) != FILE_RAW) {
        if (wanted->layout == ASCQ_ND && open_tensor_file(name, &nibbles, file, NULL) == ASCQ_OK) {
            file->tensor = ascq_tensor_of(ASCQ_INT32, wanted->ndim, wanted->shape,
                                          file->tensor.data, file->tensor.bytes);
            return ASCQ_OK;
        }
    }
    return open_with_leeway(name, wanted, AS_DUMPED, file, search->error);
}

static void remark_once(const search *search, const char *name, const tensor_file *file)
{
    if (!search->request->is_repeat)
        print_remark(name, file);
}

static ascq_status open_rank(const search *search, const char *pattern, int rank)
{
    tensor_file *file = &search->data->files[slot_of(search, rank)];
    path name;
    TRY(expand_rank(pattern, rank, &name, search->error));
    TRY(open_output_file(search, name.chars, file));
    remark_once(search, name.chars, file);
    search->data->tensors[slot_of(search, rank)] = file->tensor;
    return ASCQ_OK;
}

/* The ranks' outputs one after another: as more rows, or along a first dimension of their own. */
static bool open_bands(const search *search, const char *name, leeway leeway)
{
    const rank_range ranks = search->data->ranks;
    const ascq_tensor *band = &search->test->plan.outputs[search->output];
    ascq_tensor joined = *band;
    joined.shape[0] *= search->test->ranks;
    ascq_tensor stacked = *band;
    stacked.shape[0] = search->test->ranks;
    memcpy(&stacked.shape[1], band->shape, (size_t)stacked.ndim++ * sizeof *band->shape);

    tensor_file *file = &search->data->files[slot_of(search, ranks.first)];
    if (open_tensor_file(name, &stacked, file, NULL) != ASCQ_OK &&
        open_with_leeway(name, &joined, leeway, file, NULL) != ASCQ_OK)
        return false;
    remark_once(search, name, file);
    for (int rank = ranks.first; rank < ranks.first + ranks.count; rank++)
        if (wants(search, rank))
            search->data->tensors[slot_of(search, rank)].data =
                (char *)file->tensor.data + (size_t)rank * band->bytes;
    return true;
}

static bool could_hold(const char *name, const ascq_tensor *wanted)
{
    tensor_file file;
    const bool holds = open_with_leeway(name, wanted, AS_DUMPED, &file, NULL) == ASCQ_OK;
    close_tensor_file(&file);
    return holds;
}

/* Padding can give one rank's output the size of all. */
static bool is_ambiguous(const search *search, const char *name)
{
    const ascq_tensor *band = &search->test->plan.outputs[search->output];
    ascq_tensor joined = *band;
    joined.shape[0] *= search->test->ranks;
    return could_hold(name, band) && could_hold(name, &joined);
}

/* A file of a collective whose name has no "{rank}". */
static ascq_status open_joint_file(const search *search, const char *name)
{
    const test_case *test = search->test;
    const bool is_either = is_ambiguous(search, name);
    if (open_bands(search, name, is_either ? MAY_BE_RESHAPED : AS_DUMPED))
        return ASCQ_OK;
    if (is_either)
        return refuse(search->error,
                      "%s is padded, so it may hold one rank's output or those of all %d: cut the "
                      "padding off, or give each rank a file, with {rank} in the name",
                      name, test->ranks);
    const bool names_rank = search->request->rank != ASCQ_ALL_RANKS;
    const ascq_status status =
        open_rank(search, name, names_rank ? search->request->rank : search->data->ranks.first);
    if (status != ASCQ_OK && search->error && tensor_file_exists(name)) {
        const ascq_error cause = *search->error;
        return refuse(search->error, "%s (or, for all %d ranks in one file, %zu bytes of data)",
                      cause.message, test->ranks,
                      (size_t)test->ranks * test->plan.outputs[search->output].bytes);
    }
    const bool ranks_agree = !strcmp(test->op->name, "matmul_all_reduce");
    if (status == ASCQ_OK && !names_rank && !ranks_agree)
        return refuse(search->error,
                      "%s holds one rank's output, but not which of the %d: add --rank, or put "
                      "{rank} in the name",
                      name, test->ranks);
    return status;
}

static ascq_status open_output(const search *search, path *found)
{
    const rank_range ranks = search->data->ranks;
    *found = search->request->files[search->output];
    if (!*found->chars)
        TRY(find_in_folder(search, found));
    for (int rank = ranks.first; rank < ranks.first + ranks.count; rank++)
        search->data->tensors[slot_of(search, rank)] = search->test->plan.outputs[search->output];
    search->data->outputs[search->output] = &search->data->tensors[slot_of(search, ranks.first)];

    if (search->test->ranks > 1 && !has_rank_field(found->chars))
        return open_joint_file(search, found->chars);
    for (int rank = ranks.first; rank < ranks.first + ranks.count; rank++)
        if (wants(search, rank))
            TRY(open_rank(search, found->chars, rank));
    return ASCQ_OK;
}

ascq_status open_actual_data(const test_case *test, const check_request *request, rank_range ranks,
                             actual_data *data, path found[ASCQ_MAX_OUTPUTS], ascq_error *error)
{
    const size_t slots = (size_t)ASCQ_MAX_OUTPUTS * (size_t)ranks.count;
    *data = (actual_data){.ranks = ranks,
                          .tensors = calloc(slots, sizeof *data->tensors),
                          .files = calloc(slots, sizeof *data->files)};
    if (!data->tensors || !data->files)
        return fail(error, ASCQ_NO_MEMORY, "out of memory");
    for (int i = 0; i < test->plan.output_count; i++) {
        const char *name = test->op->outputs[i].name;
        const bool is_given = request->folder || *request->files[i].chars;
        found[i].chars[0] = '\0';
        if (request->only & BIT(i) && !is_given)
            return refuse(error, "--only names %s, but no --actual gives it", name);
        if (is_given && (!request->only || request->only & BIT(i)))
            TRY(in_context(error, name,
                           open_output(&(search){test, request, data, i, error}, &found[i])));
    }
    return ASCQ_OK;
}

void close_actual_data(actual_data *data)
{
    for (int i = 0; data->files && i < ASCQ_MAX_OUTPUTS * data->ranks.count; i++)
        close_tensor_file(&data->files[i]);
    free(data->files);
    free(data->tensors);
}
