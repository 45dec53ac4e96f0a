/* Bugs in how a list reads its inputs: the wrong half, channel or group. */
#include "check/step_bugs.h"
#include "steps/edit.h"
#include "steps/sources.h"

static bool exchange_parts(steps *s, const line_part others[])
{
    bool has_parts = false;
    for (step *own = s->list; own < s->list + s->count; own++) {
        has_parts |= own->reading.part != WHOLE_LINE;
        own->reading.part = others[own->reading.part];
    }
    return has_parts;
}

static bool swap_halves(steps *s, int variant, text *words)
{
    (void)variant;
    text_append(words, "the halves of x are swapped: the other one goes through the sigmoid");
    return exchange_parts(
        s, (line_part[]){WHOLE_LINE, SECOND_HALF, FIRST_HALF, ODD_ELEMENTS, EVEN_ELEMENTS});
}

static bool interleave_halves(steps *s, int swaps, text *words)
{
    const bool has_parts = exchange_parts(
        s, (line_part[]){WHOLE_LINE, EVEN_ELEMENTS, ODD_ELEMENTS, FIRST_HALF, SECOND_HALF});
    if (swaps)
        swap_halves(s, 0, &(text){""});
    text_append(words, "a and b are read from the wrong places: the halves of a row and its "
                       "alternate elements are confused");
    return has_parts;
}

typedef enum {
    LAST_READS_ZERO,
    LAST_READS_ONE,
    LAST_READS_PREVIOUS,
    LAST_READS_FIRST,
    ALONG_OTHER_AXIS,
    ALONG_OTHER_AXIS_CLAMPED,
    ALONG_ALL_ROWS,
    FIRST_FOR_ALL,
    PREVIOUS_ELEMENT,
    NEXT_ELEMENT,
    PREVIOUS_LINE,
    NEXT_LINE,
    FIRST_LINE
} misreading;

static size_t misread_index(const steps *s, const step *read, size_t row, size_t column)
{
    const reading *how = &read->reading;
    const ascq_tensor *y = &s->job->plan.outputs[0];
    const size_t count = how->lines * how->width;
    const size_t index = line_read(s, how, row) * how->width + offset_read(how, column);
    const size_t height = y->ndim > 1 ? (size_t)y->shape[y->ndim - 2] : 1;
    const size_t other = how->width == 1 ? column : row % height;
    switch (read->variant) {
    case LAST_READS_PREVIOUS:
        return index - (index + 1 == count && index > 0);
    case LAST_READS_FIRST:
        return index + 1 == count ? 0 : index;
    case ALONG_OTHER_AXIS:
        return other % count;
    case ALONG_OTHER_AXIS_CLAMPED:
        return min_size(other, count - 1);
    case ALONG_ALL_ROWS:
        return (how->width == 1 ? row * s->columns + column : row) % count;
    case FIRST_FOR_ALL:
        return 0;
    case PREVIOUS_ELEMENT:
    case NEXT_ELEMENT:
        return (read->variant == NEXT_ELEMENT ? index + 1 : index + count - 1) % count;
    case PREVIOUS_LINE:
    case NEXT_LINE:
        return (read->variant == NEXT_LINE ? index + how->width : index + count - how->width) %
               count;
    case FIRST_LINE:
        return index % how->width;
    default:
        return index;
    }
}

static float misread(const steps *s, const step *read, size_t row, size_t column)
{
    const size_t index = misread_index(s, read, row, column);
    const bool is_scale = reads(s, (value)(read - s->list), ROLE_SCALES);
    if (read->variant <= LAST_READS_ONE && index + 1 == read->reading.lines * read->reading.width)
        return read->variant == LAST_READS_ONE && is_scale ? 1.0f : 0.0f;
    return element_read(s, read, index);
}

enum {
    ALL_TABLES = ASCQ_MAX_INPUTS, /* In place of an input: all that have a line for each group. */
    /* The variants of each misreading: which input, and whether the offsets go with it. */
    STRUCK = 2 * (ALL_TABLES + 1)
};

/* Returns the name of the scale, or NULL if it cannot be misread so. */
static const char *misread_scale(steps *s, misreading way, int variant)
{
    const int input = variant % STRUCK / 2;
    const bool with_offsets = variant % 2 == (way <= LAST_READS_FIRST);
    uint32_t scales = 0;
    uint32_t terms = 0;
    for (value at = 0; at < s->count; at++) {
        const reading *how = &s->list[at].reading;
        const int tensor = s->list[at].tensor;
        const bool can_be = way >= PREVIOUS_LINE ? how->lines > 1 && how->width > 1
                                                 : how->lines * how->width > 1 || how->by_group;
        if (reads(s, at, ROLE_SCALES) && can_be &&
            (input == ALL_TABLES ? how->by_group : tensor == input))
            scales |= BIT(tensor);
        if (with_offsets &&
            (reads(s, at, ROLE_OFFSETS) || (input == ALL_TABLES && reads(s, at, ROLE_BIASES))))
            terms |= BIT(tensor);
    }
    if (!scales || (with_offsets && !terms) ||
        (input == ALL_TABLES && __builtin_popcount(scales | terms) == 1))
        return NULL;
    for (step *own = s->list; own < s->list + s->count; own++)
        if (own->kind == READ && (scales | terms) & BIT(own->tensor)) {
            own->reading.special = misread;
            own->variant = way;
        }
    return input == ALL_TABLES ? "entry of each table" : s->job->op->inputs[input].name;
}

static bool lose_last_given_scale(steps *s, int variant, text *words)
{
    static const char *const stand_ins[] = {"0", "1", "the one before", "the first"};
    const char *name = misread_scale(s, LAST_READS_ZERO + variant / STRUCK, variant);
    if (name)
        text_append(words, "the last %s is lost: %s is used in its place", name,
                    stand_ins[variant / STRUCK]);
    return name;
}

static bool take_other_axis(steps *s, int variant, text *words)
{
    const misreading way = ALONG_OTHER_AXIS + variant / STRUCK;
    const char *name = misread_scale(s, way, variant);
    if (name)
        text_append(words, "the %s runs along %s", name,
                    way == FIRST_FOR_ALL ? "no axis: its first element serves all"
                                         : "the wrong axis");
    return name;
}

static bool shift_scale(steps *s, int variant, text *words)
{
    static const char *const ways[] = {"previous one", "next one", "previous group", "next group",
                                       "first group"};
    const char *name = misread_scale(s, PREVIOUS_ELEMENT + variant / STRUCK, variant);
    if (name)
        text_append(words, "each channel takes the %s of the %s", name, ways[variant / STRUCK]);
    return name;
}

static tensor_role group_role(const steps *s, const char **name)
{
    for (int i = 0; s->group_ends && i < s->job->op->input_count; i++)
        if (s->job->in[i] && lists_groups(signature_of(s->job->op)->inputs[i])) {
            *name = s->job->op->inputs[i].name;
            return input_role(s->job, i);
        }
    return ROLE_VALUES;
}

/* A kernel that takes counts for ends goes on to the largest of them, or stops at the last. */
static bool confuse_counts_and_ends(steps *s, int variant, text *words)
{
    enum {
        TO_THE_LARGEST,
        TO_THE_LAST,
        SUMS_THE_ENDS
    };
    const char *name = NULL;
    const tensor_role role = group_role(s, &name);
    if (role != ROLE_COUNTS && !(role == ROLE_ENDS && variant == SUMS_THE_ENDS))
        return false;
    size_t *ends = s->group_ends;
    const size_t last = ends[s->groups - 1] - (s->groups > 1 ? ends[s->groups - 2] : 0);
    for (size_t group = 0, before = 0, end = 0; group < s->groups; group++) {
        const size_t own = ends[group];
        end = variant == SUMS_THE_ENDS ? min_size(end + own, s->rows) : max_size(end, own - before);
        ends[group] = variant == TO_THE_LAST ? min_size(end, last) : end;
        before = own;
    }
    if (variant == SUMS_THE_ENDS)
        text_append(words, "the running sums of the groups in %s are taken for their counts", name);
    else
        text_append(words, "%s is read as running sums, but it holds counts", name);
    return rebuild_steps(s->job, s);
}

static bool ignore_groups(steps *s, int variant, text *words)
{
    (void)variant;
    const char *name = NULL;
    if (group_role(s, &name) == ROLE_VALUES)
        return false;
    for (size_t group = 0; group < s->groups; group++)
        s->group_ends[group] = s->rows;
    text_append(words, "%s is ignored", name);
    return rebuild_steps(s->job, s);
}

static bool move_group_edges(steps *s, int is_late, text *words)
{
    if (s->groups < 2)
        return false;
    size_t *ends = s->group_ends;
    for (size_t group = 0; group + 1 < s->groups; group++)
        ends[group] = is_late ? min_size(ends[group] + 1, ends[s->groups - 1])
                              : ends[group] - (ends[group] > 0);
    text_append(words, "each group but the last ends one row %s", is_late ? "late" : "early");
    return rebuild_steps(s->job, s);
}

/* clang-format off */
const bug reading_bugs[] = {
    {"swapped_halves",     swap_halves,             1,          NULL},
    {"interleaved_halves", interleave_halves,       2,          NULL},
    {"group_running_sums", confuse_counts_and_ends, 3,          NULL},
    {"groups_ignored",     ignore_groups,           1,          NULL},
    {"lost_last_scale",    lose_last_given_scale,   4 * STRUCK, NULL},
    {"wrong_scale_axis",   take_other_axis,         4 * STRUCK, NULL},
    {"shifted_scale",      shift_scale,             5 * STRUCK, NULL},
    {"group_edge",         move_group_edges,        2,          NULL},
    {0}};
/* clang-format on */
