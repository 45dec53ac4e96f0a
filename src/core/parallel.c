#include "core/parallel.h"

#include "core/float_env.h"
#include "core/memory.h"
#include "core/util.h"

#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* libgomp waits for ever on threads that a fork has left behind, and cannot be asked if it has any.
 * A child of a process that had this library is likely one of a pool, and runs on one thread. A
 * process that loads it after a fork may be a daemon, and keeps its threads, but not libgomp's. */
static bool is_forked_child;
static bool was_loaded_after_fork;

static void note_fork(void)
{
    is_forked_child = true;
}

/* Linux's PF_FORKNOEXEC, in the ninth field. The second is a name that may hold any character. */
static bool has_forked_without_exec(void)
{
    const unsigned long fork_no_exec = 0x40;
    char line[256] = "";
    FILE *file = fopen("/proc/self/stat", "re");
    if (!file)
        return false;
    line[fread(line, 1, sizeof line - 1, file)] = '\0';
    fclose(file);
    const char *field = strrchr(line, ')');
    for (int passed = 2; field && passed < 9; passed++)
        field = strchr(field + 1, ' ');
    return field && (strtoul(field, NULL, 10) & fork_no_exec);
}

__attribute__((constructor)) static void watch_for_forks(void)
{
    was_loaded_after_fork = has_forked_without_exec();
    pthread_atfork(NULL, NULL, note_fork);
}

int usable_threads(int requested)
{
    if (is_forked_child || omp_in_parallel())
        return 1;
    return requested ? requested : (int)min_size((size_t)omp_get_max_threads(), ASCQ_MAX_THREADS);
}

typedef struct loop {
    const runner *runner;
    size_t count;
    size_t grain;
    size_t pieces;
    char *scratch;
    size_t scratch_stride;
    span_task *task;
    void *context;
    atomic_size_t next_piece;
    atomic_int status;
} loop;

static bool report_progress(const runner *runner, double done)
{
    return !runner->progress ||
           runner->progress(runner->progress_context,
                            runner->progress_start + runner->progress_share * done);
}

ascq_status check_in(const span *piece)
{
    if (!piece)
        return ASCQ_OK;
    const loop *loop = piece->loop;
    if (loop->status == ASCQ_OK && piece->worker == 0 &&
        !report_progress(loop->runner, (double)piece->begin / (double)loop->count))
        return ASCQ_CANCELLED;
    return (ascq_status)loop->status;
}

static void work(loop *loop, int worker)
{
    /* The entry point has seen to its own thread, unless a callback runs there. */
    const bool sets_env = worker > 0 || loop->runner->progress;
    fenv_t callers_env;
    if (sets_env)
        enter_float_env(&callers_env);
    /* OpenBLAS's OpenMP build takes its thread count from this setting, which is the thread's. */
    const int callers_threads = omp_get_max_threads();
    omp_set_num_threads(1);

    while (loop->status == ASCQ_OK) {
        const size_t index = atomic_fetch_add(&loop->next_piece, 1);
        if (index >= loop->pieces)
            break;
        const size_t begin = index * loop->grain;
        const span piece = {begin, min_size(begin + loop->grain, loop->count), worker,
                            loop->scratch ? loop->scratch + worker * loop->scratch_stride : NULL,
                            loop};
        ascq_status status = loop->task(loop->context, piece);
        if (status == ASCQ_OK && worker == 0 &&
            !report_progress(loop->runner, (double)piece.end / (double)loop->count))
            status = ASCQ_CANCELLED;
        if (status != ASCQ_OK)
            atomic_compare_exchange_strong(&loop->status, &(int){ASCQ_OK}, (int)status);
    }
    omp_set_num_threads(callers_threads);
    if (sets_env)
        leave_float_env(&callers_env);
}

typedef struct {
    loop *loop;
    int worker;
    int workers;
} chain_link;

/* Works while a new thread does so for the next worker. If none starts, the pieces still get done.
 */
static void *work_in_chain(void *link)
{
    const chain_link *own = link;
    chain_link next = {own->loop, own->worker + 1, own->workers};
    pthread_t thread;
    const bool has_next =
        next.worker < next.workers && pthread_create(&thread, NULL, work_in_chain, &next) == 0;
    work(own->loop, own->worker);
    if (has_next)
        pthread_join(thread, NULL);
    return NULL;
}

ascq_status parallel_for(const runner *runner, size_t count, size_t grain, size_t scratch_bytes,
                         span_task *task, void *context)
{
    if (count == 0)
        return ASCQ_OK;
    grain = min_size(max_size(grain, 1), count);
    loop loop = {.runner = runner,
                 .count = count,
                 .grain = grain,
                 .pieces = ceil_div(count, grain),
                 .scratch_stride = round_up(scratch_bytes, CACHE_LINE),
                 .task = task,
                 .context = context};
    const int workers = (int)min_size((size_t)runner->threads, loop.pieces);
    if (scratch_bytes) {
        loop.scratch = allocate(loop.scratch_stride * (size_t)workers, runner->error);
        if (!loop.scratch)
            return ASCQ_NO_MEMORY;
    }
    if (workers > 1 && !was_loaded_after_fork) {
#pragma omp parallel num_threads(workers)
        work(&loop, omp_get_thread_num());
    } else {
        work_in_chain(&(chain_link){&loop, 0, workers});
    }
    free(loop.scratch);

    const ascq_status status = (ascq_status)loop.status;
    if (status != ASCQ_OK)
        set_error(runner->error, status, "%s", ascq_status_name(status));
    return status;
}

runner runner_part(const runner *whole, double start, double end)
{
    runner part = *whole;
    part.progress_start = whole->progress_start + whole->progress_share * start;
    part.progress_share = whole->progress_share * (end - start);
    return part;
}

runner runner_serial(const runner *whole)
{
    return (runner){.isa = whole->isa, .threads = 1};
}

runner runner_within_budget(runner whole, size_t scratch_bytes)
{
    const size_t own = (size_t)15 << 20;
    const size_t shared = (size_t)128 << 20;
    if (scratch_bytes > own)
        whole.threads =
            (int)min_size((size_t)whole.threads, max_size(shared / (scratch_bytes - own), 1));
    return whole;
}
