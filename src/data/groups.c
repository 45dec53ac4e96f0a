#include "data/groups.h"

#include "data/random.h"

enum {
    JITTER_STEPS = 256
};

grouping grouping_of(const batch *batch, size_t groups, size_t rows)
{
    const bool leaves_rows = batch->kind == ASCQ_DATA_EDGES || batch->kind == ASCQ_DATA_EXACT;
    return (grouping){random_word(common_stream(batch), UINT64_MAX - 1), groups,
                      rows - (leaves_rows ? (rows + 4) / 8 : 0)};
}

size_t group_start(const grouping *grouping, size_t group)
{
    if (group == 0)
        return 0;
    if (group >= grouping->groups)
        return grouping->rows;
    if (group % 5 == 2)
        group--;
    /* Each boundary moves by less than half a group, so they stay in order. */
    dice dice = dice_at(grouping->stream, group);
    const size_t place = group * JITTER_STEPS - JITTER_STEPS / 2 + roll(&dice, JITTER_STEPS);
    return (size_t)((unsigned __int128)grouping->rows * place / (grouping->groups * JITTER_STEPS));
}

size_t group_of_row(const grouping *grouping, size_t row)
{
    size_t low = 0;
    size_t high = grouping->groups;
    while (high - low > 1) {
        const size_t middle = low + (high - low) / 2;
        if (group_start(grouping, middle) <= row)
            low = middle;
        else
            high = middle;
    }
    return low;
}
