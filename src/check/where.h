/* Where an output's errors lie: a few numbers that any count of errors leaves, and their words. */
#ifndef ASCQ_CHECK_WHERE_H
#define ASCQ_CHECK_WHERE_H

#include "ascq/check.h"
#include "core/text.h"

enum {
    BLOCK_SIZES = 10 /* Blocks of 1, 2, 4, ... 512. */
};

/* A tensor as rows. A pair of MX scales does not count as a row. */
typedef struct {
    size_t rows;
    size_t columns;
} matrix_view;

/* Positions along one axis. */
typedef struct {
    size_t lowest;
    size_t highest;
    size_t anchor; /* Any one of them. */
    /* For each size, the greatest common divisor of the distances between blocks with errors. */
    size_t periods[BLOCK_SIZES];
    uint32_t open_sizes; /* A bit for each whose period is not yet 1. */
} axis_spread;

typedef struct {
    matrix_view view;
    size_t count;
    size_t row_start; /* Of the last error. */
    axis_spread rows;
    axis_spread columns;
    axis_spread elements;
    uint64_t ranks[ASCQ_MAX_RANKS / 64];
} error_spread;

matrix_view matrix_view_of(const ascq_tensor *tensor);

void add_to_spread(error_spread *spread, int rank, size_t index);

void merge_spreads(error_spread *all, const error_spread *part);

static inline bool has_errors_on(const error_spread *spread, int rank)
{
    return spread->ranks[rank / 64] >> (rank % 64) & 1;
}

/* Appends, as in "0-2, 5", the ranks below `count` whose flag is `wanted`. */
void append_ranks(text *to, const uint8_t *flags, int count, bool wanted);

text spread_text(const error_spread *spread, int checked_ranks);

#endif
