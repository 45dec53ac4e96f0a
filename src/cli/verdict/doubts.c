#include "cli/verdict/doubts.h"

#include <stdio.h>
#include <unistd.h>

/* One output of one rank. */
typedef struct {
    const test_case *test;
    const check_request *request;
    int output;
    int rank;
    const ascq_tensor *tensor;
    path file;
} judged_part;

/* Empty if there is no such file. */
static path file_of_rank(const char *folder, const char *pattern, int rank)
{
    path name;
    if (!*pattern || expand_rank(pattern, rank, &name, NULL) != ASCQ_OK ||
        join_path(folder, file_part(name.chars, NULL).chars, &name, NULL) != ASCQ_OK ||
        access(name.chars, F_OK) != 0)
        *name.chars = '\0';
    return name;
}

static bool is_golden(const judged_part *part, const path *file)
{
    const test_case *test = part->test;
    const char *pattern = test->outputs[part->output].file.chars;
    return is_same_place(file->chars, file_of_rank(test->folder.chars, pattern, part->rank).chars);
}

static bool has_same_elements(const judged_part *part, const char *pattern)
{
    check_request request = check_request_for(NULL);
    request.rank = part->rank;
    actual_data other = {0};
    path found[ASCQ_MAX_OUTPUTS];
    const size_t bytes = storage_bytes(part->tensor);
    const bool is_same =
        join_path(part->request->folder, pattern, &request.files[part->output], NULL) == ASCQ_OK &&
        open_actual_data(part->test, &request, (rank_range){part->rank, 1}, &other, found, NULL) ==
            ASCQ_OK &&
        (!bytes || memcmp(other.outputs[part->output]->data, part->tensor->data, bytes) == 0);
    close_actual_data(&other);
    return is_same;
}

static void doubt_if_hidden(const judged_part *part, const char *pattern, ascq_warning *doubt)
{
    const path file = file_of_rank(part->request->folder, pattern, part->rank);
    if (*doubt->id || !*file.chars || is_same_place(file.chars, part->file.chars) ||
        is_golden(part, &file) || has_same_elements(part, pattern))
        return;
    *doubt = (ascq_warning){"hidden_file", ""};
    snprintf(
        doubt->words, sizeof doubt->words,
        "%s: %.70s was judged, but %.70s is there too, and differs; remove the one that is old",
        part->test->op->outputs[part->output].name, base_name(part->file.chars),
        base_name(file.chars));
}

/* Each name under which a folder may hold the output. */
static void look_for_hidden(const judged_part *part, ascq_warning *doubt)
{
    const test_case *test = part->test;
    const char *name = test->op->outputs[part->output].name;
    for (file_format format = 0; format < FILE_FORMAT_COUNT; format++) {
        text joint = {""};
        text_append(&joint, "%s.%s", name, file_format_names[format]);
        doubt_if_hidden(part, default_file_name(test, name, format).chars, doubt);
        if (test->op->collective)
            doubt_if_hidden(part, joint.chars, doubt);
    }
    doubt_if_hidden(part, test->outputs[part->output].file.chars, doubt);
}

/* Such a check passes even if the kernel never ran. */
static void doubt_if_golden(const judged_part *part, ascq_warning *doubt)
{
    if (*doubt->id || !is_golden(part, &part->file))
        return;
    *doubt = (ascq_warning){"own_golden", ""};
    snprintf(doubt->words, sizeof doubt->words,
             "%s: the file that was judged is where the case keeps its golden: did a device write "
             "it?",
             part->test->op->outputs[part->output].name);
}

void find_doubts(const test_case *test, const check_request *request, const actual_data *judged,
                 check_report *report)
{
    for (int r = 0; r < judged->ranks.count; r++) {
        for (int i = 0; i < test->plan.output_count; i++) {
            if (!judged->outputs[i] || !judged->outputs[i][r].data)
                continue;
            const int rank = judged->ranks.first + r;
            const judged_part part = {test,
                                      request,
                                      i,
                                      rank,
                                      &judged->outputs[i][r],
                                      file_of_rank("", report->files[i].chars, rank)};
            doubt_if_golden(&part, &report->doubts[DOUBT_OWN_GOLDEN]);
            if (!*request->files[i].chars)
                look_for_hidden(&part, &report->doubts[DOUBT_HIDDEN_FILE]);
        }
    }
}
