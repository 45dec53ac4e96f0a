/* The golden is made a band at a time by the operator's own tuned path, so that scratch stays
 * small and only the elements that differ from it cost more. */
#ifndef ASCQ_CHECK_BANDS_H
#define ASCQ_CHECK_BANDS_H

#include "check/checker.h"
#include "core/memory.h"

enum {
    BAND_ELEMENTS = 1 << 21,
    BAND_ALIGNMENT = 128 /* A part of a row starts on a byte, and on a block of any operator. */
};

/* Whole rows of a matrix, or a part of one row. */
typedef struct {
    size_t row;
    size_t rows;
    size_t column;
    size_t columns;
} band;

/* Steps a band that starts zeroed through a matrix, `budget` elements at most at a time. */
bool next_band(band *at, size_t rows, size_t columns, size_t budget);

/* A view of a tensor's elements from `first` on, as a matrix. */
ascq_tensor slice_of(const ascq_tensor *tensor, size_t first, size_t rows, size_t columns);

/* A copy of the job, for the elements from `first` on of `total`. */
job part_of_job(const job *whole, size_t first, size_t count, size_t total);

/* The job's runner without progress, for the work beside the golden. */
runner quiet_runner(const job *job);

/* `count` elements of an output from `start` on, which starts a byte, and their golden. */
typedef struct {
    place start;
    size_t count;
    const void *golden;
} golden_run;

/* What a correct device may give at a place. */
typedef range range_at(const void *context, place at);

/* Judges the elements of a run that differ from the golden. Without `allowed`, all are wrong. Does
 * nothing for a rank or an output that was not given. */
ascq_status judge_run(const checker *checker, golden_run run, range_at *allowed,
                      const void *context);

/* The same, inside a task. */
void judge_piece(const checker *checker, int worker, golden_run run, range_at *allowed,
                 const void *context);

#endif
