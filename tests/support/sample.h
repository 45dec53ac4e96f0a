/* A call that owns its memory, and the outputs of one run of it. Misuse aborts. */
#ifndef ASCQ_TESTS_SAMPLE_H
#define ASCQ_TESTS_SAMPLE_H

#include "ascq/ascq.h"
#include "call/samples.h"
#include "core/text.h"
#include "support/random.h"

#include <stdio.h>

enum {
    SAMPLE_MAX_RANKS = 16
};

/* Buffers that are freed together. */
typedef struct {
    struct pool_block *last;
    rng rng; /* Picks each buffer's misalignment and dirt. */
} pool;

typedef struct {
    const ascq_op *op;
    int ranks;
    ascq_attrs attrs;
    ascq_options options;
    bool has_input[ASCQ_MAX_INPUTS];
    ascq_tensor inputs[ASCQ_MAX_INPUTS][SAMPLE_MAX_RANKS];
    pool memory;
} sample;

typedef struct {
    ascq_status status;
    ascq_error error;
    ascq_plan plan;
    int ranks;
    ascq_tensor tensors[ASCQ_MAX_OUTPUTS][SAMPLE_MAX_RANKS]; /* No data for an unwanted rank. */
    const ascq_tensor *outputs[ASCQ_MAX_OUTPUTS];            /* For ascq_run. */
    pool memory;
} outcome;

/* Prints why a test cannot go on, and aborts. */
_Noreturn void give_up(const char *format, ...) PRINTF_LIKE(1);

/* Zeroed, at any alignment, and ending where its allocation ends, so ASan sees a read past it. */
void *pool_take(pool *memory, size_t bytes);

/* One rank, the defaults and no inputs. */
sample *sample_new(const ascq_op *op, uint64_t seed);
void sample_free(sample *sample);

/* Gives each rank a zeroed tensor like `model`. */
void sample_add_input(sample *sample, int input, ascq_tensor model);
ascq_call sample_call(const sample *sample);

/* Plans the call and, if that passes, gives it dirty, unaligned outputs between guard bytes. */
outcome *outcome_new(const sample *sample, const ascq_options *options, uint64_t seed);
void outcome_free(outcome *outcome);

/* outcome_new, and then the run. Aborts if a guard byte has changed. */
outcome *sample_run(const sample *sample, const ascq_options *options);

/* Where two outcomes first differ, in the ranks that `actual` has; empty if they do not. */
text outcome_difference(const outcome *expected, const outcome *actual);

/* The same for two tensors of one dtype and shape. */
text tensor_difference(const ascq_tensor *expected, const ascq_tensor *actual);

/* Goes on from `digest` over the bytes of the tensors, after the manner of FNV-1a. */
uint64_t digest_of(uint64_t digest, const ascq_tensor tensors[], int count);

/* A valid call of `op`. A large one has work for several threads. */
sample *random_call(const ascq_op *op, uint64_t seed, bool is_large);

/* A call that visit_samples has found. */
typedef struct {
    int line;
    ascq_soc soc;
    sample_point point;
} key_sample;

/* A valid call with the same key row, and other sizes and numbers. */
sample *random_call_near(const ascq_op *op, const key_sample *start, uint64_t seed);

/* A call from words such as "flat_quant soc=ascend910b clip_ratio=0.5 x=float16[1,2,2]{1,2,3,4}".
 * `ranks`, `key`, `only_rank` and `no_hardware_limits` are words too. A tensor is its dtype, its
 * shape, "nz" for FRACTAL_NZ, and its values if it is to have data. Among those, 3*1.5 repeats a
 * value, #7F is a code, | starts the next rank (else ranks are alike), and the rest are zero. */
sample *parse_call(const char *words);

/* Reads one tensor in that form, for each of `ranks`, and moves `*words` past it. */
void parse_tensors(const char **words, int ranks, ascq_tensor tensors[], pool *memory);

/* Writes a call in that form, without its values. */
void print_call(FILE *to, const sample *sample, const ascq_options *options);

#endif
