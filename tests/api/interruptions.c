/* A call that runs out of memory or is cancelled gives a status, and leaks nothing. */
#include "api/probe.h"
#include "support/testing.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    MOST_LIVE = 256
};

static _Atomic(void *) live[MOST_LIVE];
static atomic_int allocations;
static int failing_allocation = -1;

/* The linker sends the library's calls here. */
/* NOLINTBEGIN(bugprone-reserved-identifier) */
void *__real_aligned_alloc(size_t alignment, size_t bytes);
void __real_free(void *memory);

static bool replace_live(void *from, void *to)
{
    for (int i = 0; i < MOST_LIVE; i++)
        if (live[i] == from && atomic_compare_exchange_strong(&live[i], &(void *){from}, to))
            return true;
    return false;
}

void *__wrap_aligned_alloc(size_t alignment, size_t bytes)
{
    if (allocations++ == failing_allocation)
        return NULL;
    void *memory = __real_aligned_alloc(alignment, bytes);
    if (!replace_live(NULL, memory))
        give_up("more than %d allocations are live", MOST_LIVE);
    return memory;
}

void __wrap_free(void *memory)
{
    replace_live(memory, NULL);
    __real_free(memory);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static bool all_is_freed(void)
{
    for (int i = 0; i < MOST_LIVE; i++)
        if (live[i])
            return false;
    return true;
}

/* Returns how many there were. */
static int fail_each_allocation(probe *probe)
{
    allocations = 0;
    const uint64_t expected = probe_digest(probe);
    const int count = allocations;
    for (int i = 0; i < count; i++) {
        allocations = 0;
        failing_allocation = i;
        probe->error = (ascq_error){0};
        const ascq_status status = use_probe(probe);
        failing_allocation = -1;
        require_of(probe, status == ASCQ_NO_MEMORY && probe->error.status == status,
                   "a failed allocation gives ASCQ_NO_MEMORY");
        require_of(probe, strstr(probe->error.message, "memory"), "the message says so");
        require_of(probe, all_is_freed(), "all is freed");
    }
    require_of(probe, probe_digest(probe) == expected, "a later call is unharmed");
    return count;
}

TEST(each_failed_allocation_gives_a_status_and_no_leak)
{
    int failed = 0;
    for (int i = 0; i < 4 * probe_count(); i += THINNING) {
        probe probe = probe_at(i, false);
        probe.call->options.threads = 2;
        probe.call->options.isa = i < probe_count() ? ASCQ_SCALAR : ASCQ_DEFAULT_ISA;
        failed += fail_each_allocation(&probe);
        probe_free(&probe);
    }
    print_message("%d allocations were failed\n", failed);
    assert_true(failed > 0);
}

typedef struct {
    pthread_t caller;
    int reports;
    int cancelling_report;
    double done;
    bool is_orderly;
} watcher;

static bool watch(void *context, double done)
{
    watcher *seen = context;
    const double slack = 0x1p-40; /* The parts of a call add up in floating point. */
    seen->is_orderly &= pthread_equal(seen->caller, pthread_self()) && done >= seen->done - slack &&
                        done <= 1 + slack;
    seen->done = done;
    return ++seen->reports != seen->cancelling_report;
}

static ascq_status use_watched(probe *probe, int threads, watcher *seen, int cancelling_report)
{
    *seen = (watcher){pthread_self(), 0, cancelling_report, 0, true};
    probe->call->options.threads = threads;
    probe->call->options.progress = watch;
    probe->call->options.progress_context = seen;
    return use_probe(probe);
}

TEST(progress_rises_on_the_calling_thread_and_can_cancel)
{
    int cancelled = 0;
    for (int i = 0; i < probe_count(); i += THINNING) {
        probe probe = probe_at(i, true);
        watcher seen;
        require_of(&probe, use_watched(&probe, 4, &seen, 0) == ASCQ_OK, "a watched call ends");
        require_of(&probe, seen.is_orderly, "progress rises to at most 1, on the calling thread");
        use_watched(&probe, 1, &seen, 0);
        const int reports[] = {1, seen.reports};
        for (size_t j = 0; j < COUNT_OF(reports) && reports[1]; j++, cancelled++) {
            const ascq_status status = use_watched(&probe, 1, &seen, reports[j]);
            require_of(&probe, status == ASCQ_CANCELLED && probe.error.status == status,
                       "false gives ASCQ_CANCELLED");
            require_of(&probe, seen.reports == reports[j], "nothing is reported after that");
            require_of(&probe, all_is_freed(), "all is freed");
        }
        probe_free(&probe);
    }
    assert_true(cancelled > probe_count() / THINNING);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_failed_allocation_gives_a_status_and_no_leak),
        cmocka_unit_test(progress_rises_on_the_calling_thread_and_can_cancel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
