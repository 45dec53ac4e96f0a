/* The caller's floating-point environment, threads and processes change no result. */
#include "api/probe.h"
#include "support/testing.h"

#include <fenv.h>
#include <omp.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    THREADS = 3,
    STRIDE = THINNING > 1 ? 11 : 1, /* A prime, so that every entry point has its turn. */
    SECONDS_UNTIL_HUNG = 300
};

#if defined(__x86_64__)
#include <xmmintrin.h>
#define FLUSH_BITS 0x8040U
#define get_control() _mm_getcsr()
#define set_control(bits) _mm_setcsr(bits)
#else
#include <fpu_control.h>
#define FLUSH_BITS (1U << 24)

static unsigned get_control(void)
{
    fpu_control_t bits;
    _FPU_GETCW(bits);
    return bits;
}

static void set_control(fpu_control_t bits)
{
    _FPU_SETCW(bits);
}
#endif

typedef struct {
    pid_t id;
    unsigned control;
} thread_state;

/* Sets it on this thread and on OpenMP's, with traps where the CPU has them. */
static void upset_threads(int rounding, thread_state states[THREADS])
{
#pragma omp parallel num_threads(THREADS)
    {
        feclearexcept(FE_ALL_EXCEPT);
        fesetround(rounding);
        feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
        set_control(get_control() | FLUSH_BITS);
        states[omp_get_thread_num()] = (thread_state){gettid(), get_control()};
    }
}

/* Whether each thread's environment was still as upset_threads left it. */
static bool calm_threads(int rounding, const thread_state states[THREADS])
{
    bool is_unchanged = true;
#pragma omp parallel num_threads(THREADS) reduction(&& : is_unchanged)
    {
        /* libgomp ends the threads that a smaller team leaves over, and later starts new ones. */
        const thread_state before = states[omp_get_thread_num()];
        is_unchanged =
            gettid() != before.id || (get_control() == before.control && fegetround() == rounding &&
                                      !fetestexcept(FE_ALL_EXCEPT));
        fesetenv(FE_DFL_ENV);
    }
    return is_unchanged;
}

TEST(flushing_rounding_and_traps_change_nothing_and_are_kept)
{
    static const int roundings[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO, FE_TONEAREST};
    for (int i = 0; i < 9 * probe_count(); i += STRIDE) {
        const int round = i / probe_count();
        probe probe = probe_at(i, round == 0);
        probe.call->options.threads = THREADS;
        probe.call->options.isa = round % 3 == 2 ? ASCQ_SCALAR : ASCQ_DEFAULT_ISA;
        const uint64_t expected = probe_digest(&probe);
        const int rounding = roundings[round % COUNT_OF(roundings)];
        thread_state states[THREADS];
        upset_threads(rounding, states);
        const uint64_t actual = probe_digest(&probe);
        require_of(&probe, calm_threads(rounding, states), "the environment is kept");
        require_of(&probe, actual == expected, "the result is the same");
        probe_free(&probe);
    }
}

TEST(single_values_and_attributes_ignore_the_environment_too)
{
    const ascq_op *op = NULL;
    assert_int_equal(ascq_op_find("flat_quant", &op, NULL), ASCQ_OK);
    ascq_attrs attrs = ascq_attrs_default(op);
    char ratio[ASCQ_ATTR_TEXT_SIZE];
    uint32_t code = 0;
    thread_state states[THREADS];
    upset_threads(FE_UPWARD, states);
    const uint64_t smallest = double_bits(ascq_decode(ASCQ_BFLOAT16, 1));
    ascq_encode(ASCQ_BFLOAT16, 0x1p-133f, ASCQ_RINT, false, &code, NULL);
    ascq_attrs_set(op, &attrs, "clip_ratio", "0.7", NULL);
    ascq_attrs_get(op, &attrs, "clip_ratio", ratio, NULL);
    assert_true(calm_threads(FE_UPWARD, states));
    assert_int_equal(smallest, double_bits(0x1p-133));
    assert_int_equal(code, 1);
    assert_int_equal(attrs.fields[0], float_bits(0.7f));
    assert_string_equal(ratio, "0.7");
}

static void *digest_in_thread(void *probe)
{
    probe_digest(probe);
    return NULL;
}

static void use_in_threads(probe probes[THREADS])
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, digest_in_thread, &probes[i]), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void use_in_region(probe probes[THREADS])
{
#pragma omp parallel for num_threads(THREADS)
    for (int i = 0; i < THREADS; i++)
        probe_digest(&probes[i]);
}

/* Each round has one entry point and operator on all threads, with different calls. */
static void compare_with_lone_use(void (*use)(probe probes[THREADS]))
{
    for (int round = 0; round < probe_count(); round += STRIDE) {
        probe probes[THREADS];
        uint64_t expected[THREADS];
        for (int i = 0; i < THREADS; i++) {
            probes[i] = probe_at(round + i * probe_count(), i == 0 && round % ENTRY_COUNT == RUN);
            probes[i].call->options.threads = 2;
            expected[i] = probe_digest(&probes[i]);
        }
        use(probes);
        for (int i = 0; i < THREADS; i++) {
            require_of(&probes[i], probes[i].digest == expected[i], "the result is the same");
            probe_free(&probes[i]);
        }
    }
}

TEST(concurrent_callers_get_what_a_lone_one_gets)
{
    compare_with_lone_use(use_in_threads);
}

TEST(a_caller_may_be_inside_its_own_openmp_region)
{
    const int threads = omp_get_max_threads();
    compare_with_lone_use(use_in_region);
    assert_int_equal(omp_get_max_threads(), threads);
}

TEST(a_child_forked_after_threads_ran_gets_the_same)
{
    for (int i = 0; i < probe_count(); i += STRIDE) {
        probe probe = probe_at(i, true);
        probe.call->options.threads = THREADS;
        const uint64_t expected = probe_digest(&probe);
        const pid_t child = fork();
        if (child == 0) {
            alarm(SECONDS_UNTIL_HUNG);
            _exit(probe_digest(&probe) != expected);
        }
        int status = -1;
        waitpid(child, &status, 0);
        require_of(&probe, status == 0, "the child ends with the same result");
        probe_free(&probe);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(flushing_rounding_and_traps_change_nothing_and_are_kept),
        cmocka_unit_test(single_values_and_attributes_ignore_the_environment_too),
        cmocka_unit_test(concurrent_callers_get_what_a_lone_one_gets),
        cmocka_unit_test(a_caller_may_be_inside_its_own_openmp_region),
        cmocka_unit_test(a_child_forked_after_threads_ran_gets_the_same),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
