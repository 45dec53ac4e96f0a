#include "cli/earlier.h"

#include "ascq/generate.h"
#include "cli/suite/stamp.h"
#include "comm/comm.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* What a file is, if not the input with that index. */
enum {
    RECORD = -1, /* case.json, a stamp, or whatever a suite has stamped. */
    GOLDEN = -2
};

/* The text of a case.json, and the times between which the run that wrote it made its data. */
typedef struct {
    size_t bytes;
    int64_t written_at;
    int64_t placed_at;
} case_facts;

typedef struct {
    const char *folder;
    case_facts facts;
    test_case test;
    json_t *files; /* By name within the folder: [the input, RECORD or GOLDEN; the rank]. */
    bool is_by_gen;
    bool is_ours;
} earlier_case;

static void list_files(json_t *files, const char *pattern, int input, int ranks)
{
    path name;
    for (int rank = 0; *pattern && rank < (has_rank_field(pattern) ? ranks : 1); rank++)
        if (expand_rank(pattern, rank, &name, NULL) == ASCQ_OK)
            json_object_set_new(files,
                                file_part(name.chars, NULL).chars + 2 * starts(pattern, "./"),
                                json_pack("[ii]", input, rank));
}

static void take_case(earlier_case *earlier, const char *json)
{
    test_case *test = &earlier->test;
    if (!earlier->facts.bytes || parse_case(json, earlier->facts.bytes, test, NULL) != ASCQ_OK)
        return;
    test->ranks = test->ranks ? test->ranks : 1;
    find_strips(test, NULL); /* If it has no plan, it has no seeded bytes either. */
    earlier->is_by_gen = starts(test->about, MADE_BY_GEN);
    earlier->is_ours = earlier->is_by_gen || starts(test->about, MADE_BY_SUITE);
    list_files(earlier->files, CASE_FILE_NAME, RECORD, 1);
    for (int i = 0; i < test->op->output_count; i++)
        list_files(earlier->files, test->outputs[i].file.chars, GOLDEN, test->ranks);
    for (int i = 0; i < test->op->input_count; i++)
        list_files(earlier->files, test->inputs[i].file.chars, i, test->ranks);
}

/* A copy that keeps the times, as `cp -a` and tar make, is born after it was written. */
static bool is_copy(const char *file)
{
    struct statx facts;
    return statx(AT_FDCWD, file, 0, STATX_BTIME | STATX_MTIME, &facts) == 0 &&
           facts.stx_mask & STATX_BTIME &&
           nanoseconds((struct timespec){facts.stx_btime.tv_sec, facts.stx_btime.tv_nsec}) >
               nanoseconds((struct timespec){facts.stx_mtime.tv_sec, facts.stx_mtime.tv_nsec});
}

static void read_case_text(earlier_case *earlier, char *json)
{
    path file;
    struct stat status;
    mapping map = {0};
    if (join_path(earlier->folder, CASE_FILE_NAME, &file, NULL) == ASCQ_OK &&
        stat(file.chars, &status) == 0 && map_file(file.chars, &map, NULL) == ASCQ_OK && map.data &&
        map.bytes <= MAX_CASE_BYTES) {
        memcpy(json, map.data, map.bytes);
        earlier->facts = (case_facts){map.bytes, nanoseconds(status.st_mtim),
                                      is_copy(file.chars) ? 0 : nanoseconds(status.st_ctim)};
    }
    unmap(&map);
}

static ascq_status share_case_text(earlier_case *earlier, char *json, team *team, ascq_error *error)
{
    TRY(team_agree(team, ASCQ_OK, error));
    TRY(comm_broadcast(team->transport, 0, &earlier->facts, sizeof earlier->facts, error));
    return comm_broadcast(team->transport, 0, json, earlier->facts.bytes, error);
}

/* Rank 0 reads for all, since a rank with a disk of its own has no case.json. Release `files`
 * whatever the status. */
static ascq_status read_earlier_case(const destination *to, earlier_case *earlier,
                                     ascq_error *error)
{
    *earlier = (earlier_case){.folder = to->folder, .files = json_object()};
    char *json = malloc(MAX_CASE_BYTES);
    if (!json)
        return fail(error, ASCQ_NO_MEMORY, "out of memory");
    if (to->team->rank == 0)
        read_case_text(earlier, json);
    const ascq_status status =
        to->team->size > 1 ? share_case_text(earlier, json, to->team, error) : ASCQ_OK;
    if (status == ASCQ_OK)
        take_case(earlier, json);
    free(json);
    return status;
}

/* From "made by ascq gen --seed 1 --data edges --dist x=bits". */
static ascq_status recall_recipe(const test_case *test, ascq_recipe *recipe)
{
    char words[sizeof test->about];
    memcpy(words, test->about, sizeof words);
    char *rest = words + strlen(MADE_BY_GEN);
    for (char *option, *value;
         (option = strtok_r(rest, " ", &rest)) && (value = strtok_r(rest, " ", &rest));) {
        int input = 0;
        const char *distribution = NULL;
        if (strcmp(option, "--seed") == 0) {
            recipe->seed = strtoull(value, NULL, 10);
        } else if (strcmp(option, "--data") == 0) {
            TRY(ascq_data_kind_parse(value, &recipe->kind, NULL));
        } else {
            TRY(split_assignment(value, NAMES_IN(test->op->inputs, test->op->input_count), "input",
                                 &input, &distribution, NULL));
            TRY(ascq_distribution_parse(distribution, &recipe->inputs[input], NULL));
        }
    }
    return ASCQ_OK;
}

static ascq_status generate_again(const test_case *test, int input, int rank, case_data *data)
{
    const team alone = team_alone();
    ascq_recipe recipe = ASCQ_RECIPE_INIT;
    TRY(recall_recipe(test, &recipe));
    TRY(start_case_data(test, &alone, data, NULL));
    for (int i = 0; i < test->op->input_count; i++) {
        const int slot = i * test->ranks + rank;
        ascq_tensor *tensor = &data->tensors[slot];
        if (!test->inputs[i].given)
            continue;
        TRY(is_described(tensor) ? check_tensor("input", tensor, NULL) : ASCQ_INVALID);
        TRY(map_scratch(case_input_bytes(test, i), &data->maps[slot], NULL));
        tensor->data = data->maps[slot].data;
        tensor->bytes = data->maps[slot].bytes;
        if (i != input)
            recipe.inputs[i].law = ASCQ_LAW_KEEP;
    }
    data->options.only_rank = test->op->collective ? rank : ASCQ_ALL_RANKS;
    return ascq_generate(&data->call, &recipe, &data->options, NULL);
}

static bool has_seeded_bytes(const test_case *test, int input, int rank, const char *name)
{
    case_data data = {0};
    tensor_file file = {0};
    const bool is_same =
        generate_again(test, input, rank, &data) == ASCQ_OK &&
        open_input_file(test, input, name, &file, NULL) == ASCQ_OK &&
        (!file.tensor.bytes ||
         memcmp(file.tensor.data, data.call.inputs[input][rank].data, file.tensor.bytes) == 0);
    close_tensor_file(&file);
    close_case_data(&data);
    return is_same;
}

static int number_at(const json_t *entry, size_t index)
{
    return (int)json_integer_value(json_array_get(entry, index));
}

static bool has_recipe(const earlier_case *earlier, const json_t *entry)
{
    return earlier->is_by_gen && number_at(entry, 0) >= 0;
}

/* An input that was last written while its case was being made is as it was made. Any other has
 * been copied or edited, and its seed tells which. */
static bool is_as_made(const earlier_case *earlier, const json_t *entry, const char *file)
{
    struct stat status;
    if (stat(file, &status) != 0)
        return true;
    const int64_t time = nanoseconds(status.st_mtim);
    return (time >= earlier->facts.written_at && time < earlier->facts.placed_at) ||
           has_seeded_bytes(&earlier->test, number_at(entry, 0), number_at(entry, 1), file);
}

/* A device may have written over a golden. Then it has changed after case.json, which came last. */
static bool may_remove(const earlier_case *earlier, const json_t *entry, const char *file)
{
    if (has_recipe(earlier, entry))
        return is_as_made(earlier, entry, file);
    struct stat status;
    return number_at(entry, 0) == RECORD ||
           (stat(file, &status) == 0 && nanoseconds(status.st_ctim) <= earlier->facts.placed_at);
}

static ascq_status refuse_loss(const char *file, const char *why, ascq_error *error)
{
    return refuse(error, "%s %s, and would be lost; remove it, or choose another --out", file, why);
}

static ascq_status require_own_files(const earlier_case *earlier, const staging *stage,
                                     ascq_error *error)
{
    const char *name = NULL;
    for (int i = 0; (name = staging_name(stage, i)); i++) {
        path file;
        TRY(join_path(earlier->folder, name, &file, error));
        const json_t *entry = json_object_get(earlier->files, name);
        if (!entry && access(file.chars, F_OK) == 0)
            return refuse_loss(file.chars, "is not part of a case that ascq made", error);
        if (entry && has_recipe(earlier, entry) && !is_as_made(earlier, entry, file.chars))
            return refuse_loss(file.chars, "has changed since `ascq gen` made it", error);
    }
    return ASCQ_OK;
}

/* Left beside the new files, they could be taken for them. */
static ascq_status retire_other_files(const earlier_case *earlier, staging *stage, const team *team,
                                      ascq_error *error)
{
    const char *name = NULL;
    for (int i = 0; (name = staging_name(stage, i)); i++)
        json_object_del(earlier->files, name);
    json_t *entry = NULL;
    json_object_foreach(earlier->files, name, entry)
    {
        path file;
        TRY(join_path(earlier->folder, name, &file, error));
        if (number_at(entry, 1) % team->size == team->rank && stays_inside(name) &&
            !is_folder(file.chars) && may_remove(earlier, entry, file.chars))
            TRY(staging_retire(stage, name, error));
    }
    return ASCQ_OK;
}

/* A suite goes by its stamp, so that it can mend a folder, and since its copy of a case keeps that
 * case's `about`. */
static void take_stamp(earlier_case *earlier, const destination *to)
{
    json_t *stamp = read_stamp(to->folder);
    if (stamp)
        list_files(earlier->files, STAMP_NAME, RECORD, 1);
    json_t *files = to->seal ? json_object_get(stamp, "files") : NULL;
    for (void *at = json_object_iter(files); at; at = json_object_iter_next(files, at))
        list_files(earlier->files, json_object_iter_key(at), RECORD, 1);
    json_decref(stamp);
}

ascq_status require_own_case(staging *stage, const destination *to, bool retires, ascq_error *error)
{
    earlier_case earlier;
    ascq_status status = read_earlier_case(to, &earlier, error);
    if (!earlier.is_ours)
        json_object_clear(earlier.files);
    take_stamp(&earlier, to);
    if (status == ASCQ_OK)
        status = require_own_files(&earlier, stage, error);
    if (status == ASCQ_OK && retires)
        status = retire_other_files(&earlier, stage, to->team, error);
    json_decref(earlier.files);
    return team_agree(to->team, status, error);
}

static ascq_status spare_files(const earlier_case *earlier, const staging *stage,
                               const test_case *test, ascq_error *error)
{
    path file;
    TRY(join_path(earlier->folder, CASE_FILE_NAME, &file, error));
    if (is_same_place(file.chars, test->source.chars))
        return ASCQ_OK;
    const char *name = NULL;
    for (int i = 0; (name = staging_name(stage, i)); i++) {
        TRY(join_path(earlier->folder, name, &file, error));
        const json_t *entry = json_object_get(earlier->files, name);
        if (entry && !(earlier->is_ours && number_at(entry, 0) < 0) &&
            access(file.chars, F_OK) == 0)
            return refuse_loss(file.chars, "belongs to the " CASE_FILE_NAME " in --out", error);
    }
    return ASCQ_OK;
}

ascq_status spare_other_case(staging *stage, const destination *to, const test_case *test,
                             ascq_error *error)
{
    earlier_case earlier;
    ascq_status status = read_earlier_case(to, &earlier, error);
    if (status == ASCQ_OK)
        status = spare_files(&earlier, stage, test, error);
    json_decref(earlier.files);
    return team_agree(to->team, status, error);
}
