/* What a family gives ascq_generate. */
#ifndef ASCQ_DATA_BATCH_H
#define ASCQ_DATA_BATCH_H

#include "ascq/generate.h"
#include "call/job.h"

enum {
    BATCH_SIZE = 2048
};

/* A run of one rank's input, in the order of ND. Its values are a function of these fields alone:
 * a maker reads no tensor's data. */
typedef struct {
    const job *job;
    ascq_data_kind kind;
    uint64_t seed;
    int input;
    int rank;
    ascq_dtype dtype; /* Of unpacked_input. */
    size_t first;     /* A multiple of BATCH_SIZE. */
    size_t count;
    float *values; /* Room for BATCH_SIZE, whatever the count. */
} batch;

typedef struct op_data {
    /* The values are then rounded to the input's dtype. Only edges may be infinite or NaN. */
    void (*make_values)(const batch *batch);
    /* One element of the input that lists the groups, if there is one. */
    size_t (*group_entry)(const batch *batch, size_t index);
    /* In place of make_values for an int32 input, whose low bits a float lacks. May be NULL. */
    void (*make_int32)(const batch *batch, int32_t values[]);
    /* The same for an input of packed scales, if the operator takes one. */
    void (*make_packed)(const batch *batch, uint64_t words[]);
    /* For products.h: how many ranks' results are added up. NULL stands for 1. */
    size_t (*summed_parts)(const job *job);
    /* Whether it makes ties for the batch's call. If not, or if NULL, it is asked for edges. */
    bool (*has_ties)(const batch *batch);
    /* FRACTAL_NZ, which then has no padding, is one plain run and not the matrix that ND is. */
    bool fills_as_stored;
} op_data;

#endif
