/* Calls at a language model's sizes, with memory and data. */
#ifndef ASCQ_BENCH_WORKLOADS_H
#define ASCQ_BENCH_WORKLOADS_H

#include "ascq/ascq.h"

enum {
    MOST_RANKS = 8
};

typedef struct {
    const char *name;
    const char *op;
    ascq_soc soc;
    int ranks;
    int64_t rows;
    const char *words; /* What differs from the operator's first sample; see call/samples.h. */
} workload;

/* Each list ends with a row without a name. */
extern const workload large_workloads[];
extern const workload small_workloads[];

typedef struct {
    ascq_call call;
    ascq_attrs attrs;
    ascq_options options;
    ascq_plan plan;
    ascq_tensor inputs[ASCQ_MAX_INPUTS][MOST_RANKS];
    ascq_tensor outputs[ASCQ_MAX_OUTPUTS][MOST_RANKS];
    size_t bytes; /* Read and written. */
} prepared;

/* These exit on failure. */
prepared *prepare(const workload *work, int64_t rows);
void run(const prepared *ready);
void release(prepared *ready);

/* Memory whose pages are already there. */
void *touched_memory(size_t bytes);

#endif
