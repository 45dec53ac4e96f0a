/* Times each family's tuned path beside its scalar reference and beside the limit: a memcpy of half
 * the bytes that the call reads and writes, on as many threads. Prints Markdown tables. */
#include "workloads.h"

#include "core/options.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    ROUNDS = 9,
    REFERENCE_SHARE = 128, /* The reference takes this many times fewer rows. */
    SMALL_CALLS = 2000
};

static clockid_t clock_id = CLOCK_MONOTONIC;

static double now(void)
{
    struct timespec time;
    clock_gettime(clock_id, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static double time_call(prepared *ready, int threads)
{
    ready->options.threads = threads;
    const double start = now();
    run(ready);
    return now() - start;
}

static ascq_status copy_bytes(void *context, span bytes)
{
    char **buffers = context;
    memcpy(buffers[0] + bytes.begin, buffers[1] + bytes.begin, bytes.end - bytes.begin);
    return ASCQ_OK;
}

static double time_copy(char **buffers, size_t bytes, int threads)
{
    const runner workers = {.threads = threads};
    const double start = now();
    parallel_for(&workers, bytes, ceil_div(bytes, (size_t)threads), 0, copy_bytes, buffers);
    return now() - start;
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Sorts them too. */
static double median(double samples[ROUNDS])
{
    qsort(samples, ROUNDS, sizeof *samples, compare_doubles);
    return samples[ROUNDS / 2];
}

static double time_reference(const workload *work, int threads)
{
    const int64_t rows = (int64_t)ceil_div((size_t)work->rows, REFERENCE_SHARE);
    prepared *ready = prepare(work, rows);
    ready->options.isa = ASCQ_SCALAR;
    const double seconds = time_call(ready, threads) * (double)work->rows / (double)rows;
    release(ready);
    return seconds;
}

static void measure_large(const workload *work, int threads)
{
    prepared *ready = prepare(work, work->rows);
    const size_t half = ready->bytes / 2;
    char *buffers[] = {touched_memory(half), touched_memory(half)};
    double seconds[ROUNDS];
    double of_limit[ROUNDS];
    double of_one_thread[ROUNDS];
    time_call(ready, threads);
    for (int round = 0; round < ROUNDS; round++) {
        const double limit = time_copy(buffers, half, threads);
        seconds[round] = time_call(ready, threads);
        of_limit[round] = 100 * limit / seconds[round];
        of_one_thread[round] = threads > 1 ? time_call(ready, 1) / seconds[round] : 1.0;
    }
    const double usual = median(seconds);
    const double share = median(of_limit);
    printf("| %s | %.1f | %.0f %% (%.0f to %.0f) | %.0fx | %.2fx |\n", work->name, 1e3 * usual,
           share, of_limit[ROUNDS / 4], of_limit[ROUNDS - 1 - ROUNDS / 4],
           time_reference(work, threads) / usual, median(of_one_thread));
    fflush(stdout);
    free(buffers[0]);
    free(buffers[1]);
    release(ready);
}

static void measure_small(const workload *work)
{
    prepared *ready = prepare(work, work->rows);
    double seconds[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        const double start = now();
        for (int call = 0; call < SMALL_CALLS; call++)
            run(ready);
        seconds[round] = (now() - start) / SMALL_CALLS;
    }
    printf("| %s | %.2f |\n", work->name, 1e6 * median(seconds));
    release(ready);
}

int main(int argc, char **argv)
{
    static const struct option known[] = {
        {"filter", required_argument, NULL, 'f'}, {"cpu-time", no_argument, NULL, 'c'}, {0}};
    const char *filter = "";
    for (int letter; (letter = getopt_long(argc, argv, "", known, NULL)) != -1;) {
        if (letter == 'f') {
            filter = optarg;
        } else if (letter == 'c') {
            clock_id = CLOCK_THREAD_CPUTIME_ID;
        } else {
            fputs("usage: bench_kernels [--filter TEXT] [--cpu-time]\n"
                  "  --cpu-time  one thread, by its own clock: for a busy machine\n",
                  stderr);
            return 2;
        }
    }
    ascq_isa isa = ASCQ_SCALAR;
    int threads = 1;
    ascq_error error;
    if (ascq_resolve_options(NULL, &isa, &threads, &error) != ASCQ_OK) {
        fprintf(stderr, "%s\n", error.message);
        return 2;
    }
    if (clock_id != CLOCK_MONOTONIC)
        threads = 1;

    printf("%s, %d threads; the median of %d rounds, and their quartiles\n\n", ascq_isa_name(isa),
           threads, ROUNDS);
    puts("| call | ms | of the limit | over the reference | over one thread |\n"
         "| --- | ---: | ---: | ---: | ---: |");
    for (const workload *work = large_workloads; work->name; work++)
        if (strstr(work->name, filter))
            measure_large(work, threads);
    puts("\n| a call of about 1,000 elements | microseconds |\n| --- | ---: |");
    for (const workload *work = small_workloads; work->name; work++)
        if (strstr(work->name, filter))
            measure_small(work);
    return 0;
}
