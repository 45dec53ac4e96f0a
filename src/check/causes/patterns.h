/* An output compared with its golden as data, whatever the operator. */
#ifndef ASCQ_CHECK_CAUSES_PATTERNS_H
#define ASCQ_CHECK_CAUSES_PATTERNS_H

#include "check/causes/inquiry.h"

enum {
    PATTERN_BITS = 20 /* Chance must give a pattern less than once in 2^this. */
};

/* Names a cause if each of the `outputs` has a pattern. Those that are `accounted` for are right
 * for the device's scales. */
void describe_outputs(diagnosis *diagnosis, uint32_t outputs, uint32_t accounted);

typedef struct {
    diagnosis *diagnosis;
    const checker *checker;
    int index;
    const char *name;
    const format *format;
    matrix_view view;
    size_t count; /* Of one rank. */
    const tally *errors;
    bool is_followed; /* These are scales, and wrong data is right for them. */
    /* How far a usual device lies from the golden: as a part of it, and for a matmul besides. */
    float relative_noise;
    float noise;
    /* How far the elements of an earlier output have moved, as parts of its count. */
    size_t known_moves;
    double moves[32];
} output_data;

/* Each fills in the cause and returns true, if the pattern holds. */
typedef bool pattern(output_data *data, cause *found);
pattern find_layout, find_moved_runs, find_added_runs, find_local_layout, find_other_order;
pattern find_factor_or_offset, find_factors_by_line;
pattern find_filling, find_flipped_bit, find_limit, find_whole_numbers, find_wrong_values;

void observe_sizes(const output_data *data);

output_data open_output(diagnosis *diagnosis, int output);

/* Such an output is judged by the halves of its 64-bit words, which are bits and no numbers. */
bool is_of_words(const output_data *data);

/* What a usual device gives for a golden. */
static inline range around(const output_data *data, float golden)
{
    const float radius = fabsf(golden) * data->relative_noise + data->noise;
    return isfinite(golden) && radius > 0 ? (range){golden - radius, golden + radius, false}
                                          : only(golden);
}

/* Whether a prediction explains the output's errors, throughout, in a part or scattered, so well
 * that chance would not among 2^`search_bits` tries. Sets the cause's share and standing. */
bool fits_output(const output_data *data, predictor *predictor, const void *context,
                 double search_bits, cause *found);

/* Such as "row 3", "y[3, 17]" or "rank 1's row 3". */
text row_words(const output_data *data, position at);
text element_words(const output_data *data, position at);

#endif
