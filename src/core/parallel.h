/* The library's threads. No other file starts any. */
#ifndef ASCQ_CORE_PARALLEL_H
#define ASCQ_CORE_PARALLEL_H

#include "ascq/options.h"

#include <stdatomic.h>

/* How one call may use the machine. */
typedef struct runner {
    ascq_isa isa;
    int threads;
    ascq_progress progress;
    void *progress_context;
    double progress_start; /* The part of the whole call that a loop on this runner stands for. */
    double progress_share;
    ascq_error *error;
} runner;

/* One piece of a loop. */
typedef struct {
    size_t begin;
    size_t end;
    int worker;    /* From 0 to runner.threads - 1. */
    void *scratch; /* This worker's own, aligned to a cache line, and kept between its pieces. */
    struct loop *loop;
} span;

/* A task runs on many threads, so it returns a bare status and leaves runner.error alone. */
typedef ascq_status span_task(void *context, span piece);

/* Runs `task` over [0, count) in pieces that start at multiples of `grain`, and reports progress.
 * Tasks run in the default floating-point environment, and a BLAS call in one is single-threaded.
 * The first failure stops the loop. */
ascq_status parallel_for(const runner *runner, size_t count, size_t grain, size_t scratch_bytes,
                         span_task *task, void *context);

/* For a long task, between its parts: lets the caller cancel, and says whether the loop has
 * stopped. `piece` may be NULL. */
ascq_status check_in(const span *piece);

/* For a maximum that tasks share. */
static inline void raise_atomically(atomic_uint *shared, unsigned own)
{
    unsigned known = *shared;
    while (known < own && !atomic_compare_exchange_weak(shared, &known, own)) {
    }
}

/* The runner for the part from `start` to `end`, between 0 and 1, of the work of `whole`. */
runner runner_part(const runner *whole, double start, double end);

/* The runner for work inside a task: one thread, no progress, no message. */
runner runner_serial(const runner *whole);

/* The runner, with no more threads than can each have this much scratch. */
runner runner_within_budget(runner whole, size_t scratch_bytes);

/* `requested`, or OpenMP's count for 0; but 1 where threads cannot be started. */
int usable_threads(int requested);

#endif
