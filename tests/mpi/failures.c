/* Whatever goes wrong on one rank, all return the same status and name that rank. */
#include "ascq/matmul.h"
#include "core/util.h"
#include "mpi/team_call.h"
#include "mpi/threads.h"
#include "support/testing.h"

#include <cblas.h>
#include <stdlib.h>

enum {
    RANKS = 4,
    CULPRIT = 2
};

/* Large enough for the BLAS to be used. */
static const char *const calls[] = {
    "matmul_all_reduce ranks=4 a=float16[192,192]{36864*1} b=float16[192,192]{36864*3}",
    "matmul_reduce_scatter ranks=4 a=float16[192,192]{36864*1} b=float16[192,192]{36864*3}",
    "all_gather_matmul ranks=4 a=float16[192,192]{36864*1} b=float16[192,192]{36864*3}",
    ("all_gather_matmul ranks=4 gather_output=1 a=float16[192,192]{36864*1} "
     "b=float16[192,192]{36864*3}"),
    "quant_all_reduce ranks=4 x=int8[4,1024]{1} scales=float32[4,8]{1}"};

static _Thread_local int allocations_until_failure;
static _Thread_local bool blas_lies;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names for wrapped functions. */
__typeof__(aligned_alloc) __real_aligned_alloc, __wrap_aligned_alloc;
__typeof__(cblas_dgemm) __real_cblas_dgemm, __wrap_cblas_dgemm;

void *__wrap_aligned_alloc(size_t alignment, size_t bytes)
{
    return --allocations_until_failure == 0 ? NULL : __real_aligned_alloc(alignment, bytes);
}

void __wrap_cblas_dgemm(enum CBLAS_ORDER order, enum CBLAS_TRANSPOSE trans_a,
                        enum CBLAS_TRANSPOSE trans_b, blasint m, blasint n, blasint k, double alpha,
                        const double *a, blasint lda, const double *b, blasint ldb, double beta,
                        double *c, blasint ldc)
{
    __real_cblas_dgemm(order, trans_a, trans_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
    c[0] += blas_lies ? 100 : 0;
}
/* NOLINTEND(bugprone-reserved-identifier) */

typedef struct trial trial;

struct trial {
    void (*spoil)(const trial *trial, rank_call *own);
    int setting;
    sample *sample;
    outcome *outcome;
};

static ascq_status run_rank(void *context, const ascq_transport *transport, ascq_error *error)
{
    const trial *trial = context;
    rank_call own = rank_call_of(trial->sample, trial->outcome, transport);
    if (transport->rank == CULPRIT)
        trial->spoil(trial, &own);
    return ascq_run(&own.call, own.outputs, &own.options, error);
}

/* Returns the one status of all ranks. */
static ascq_status run_trial(const char *call, trial trial, const char *words)
{
    trial.sample = parse_call(call);
    trial.outcome = outcome_new(trial.sample, &trial.sample->options, 1);
    outcome *untouched = outcome_new(trial.sample, &trial.sample->options, 1);
    rank_result results[RANKS];
    run_on_threads(RANKS, run_rank, &trial, results);
    const ascq_status status = results[0].status;
    for (int rank = 0; rank < RANKS; rank++) {
        const char *message = results[rank].error.message;
        assert_int_equal(results[rank].status, status);
        if (status != ASCQ_OK && !(strstr(message, "rank 2: ") && strstr(message, words)))
            fail_msg("rank %d says \"%s\", without \"%s\"", rank, message, words);
    }
    if (status == ASCQ_INVALID)
        assert_string_equal(outcome_difference(untouched, trial.outcome).chars, "");
    outcome_free(untouched);
    outcome_free(trial.outcome);
    sample_free(trial.sample);
    return status;
}

static void spoil_argument(const trial *trial, rank_call *own)
{
    switch (trial->setting) {
    case 0:
        trial->sample->inputs[1][CULPRIT].bytes--;
        break;
    case 1:
        own->outputs[0] = NULL;
        break;
    case 2:
        own->options.threads = -1;
        break;
    case 3:
        own->call.op = NULL;
        break;
    case 4:
        own->call.ranks = 2;
        break;
    default:
        own->options.only_rank = 0;
    }
}

TEST(one_refusal_reaches_all_ranks_before_any_writes)
{
    static const char *const words[] = {"bytes",    "is missing", "threads is -1",
                                        "call->op", "ranks is 2", "only_rank is 0"};
    for (size_t call = 0; call < COUNT_OF(calls); call++)
        for (int i = 0; i < (int)COUNT_OF(words); i++)
            assert_int_equal(
                run_trial(calls[call], (trial){.spoil = spoil_argument, .setting = i}, words[i]),
                ASCQ_INVALID);
}

static void make_another_call(const trial *trial, rank_call *own)
{
    static const ascq_mc2_attrs transposed = {.struct_size = sizeof transposed, .trans_b = 1};
    if (trial->setting == 0) {
        own->call.attrs = &transposed;
    } else if (trial->setting == 1) {
        trial->sample->inputs[0][CULPRIT].shape[1] = 8;
        trial->sample->inputs[1][CULPRIT].shape[0] = 8;
    } else {
        own->call.op = op_named("matmul_reduce_scatter");
        trial->outcome->tensors[0][CULPRIT].shape[0] = 48;
    }
}

TEST(calls_that_differ_are_refused_with_the_difference)
{
    static const char *const words[] = {
        "trans_b is true, but on rank 0 trans_b is false",
        "a is float16 [192, 8], but on rank 0 a is float16 [192, 192]",
        "is matmul_reduce_scatter, but on rank 0 the operator is matmul_all_reduce"};
    for (int i = 0; i < (int)COUNT_OF(words); i++)
        assert_int_equal(
            run_trial(calls[0], (trial){.spoil = make_another_call, .setting = i}, words[i]),
            ASCQ_INVALID);
}

static void fail_an_allocation(const trial *trial, rank_call *own)
{
    (void)own;
    allocations_until_failure = trial->setting;
}

TEST(each_allocation_may_fail_on_one_rank)
{
    for (size_t call = 0; call < COUNT_OF(calls); call++) {
        trial trial = {.spoil = fail_an_allocation, .setting = 1};
        ascq_status status = ASCQ_OK;
        while ((status = run_trial(calls[call], trial, "out of memory")) == ASCQ_NO_MEMORY)
            trial.setting++;
        assert_int_equal(status, ASCQ_OK);
        assert_true(trial.setting > 1);
    }
}

static bool cancel(void *context, double done)
{
    (void)context;
    (void)done;
    return false;
}

static void add_cancellation(const trial *trial, rank_call *own)
{
    (void)trial;
    own->options.progress = cancel;
}

TEST(one_rank_may_cancel_for_all)
{
    for (size_t call = 0; call < COUNT_OF(calls); call++)
        assert_int_equal(run_trial(calls[call], (trial){.spoil = add_cancellation}, "cancelled"),
                         ASCQ_CANCELLED);
}

static void break_blas(const trial *trial, rank_call *own)
{
    (void)trial;
    own->options.isa = ASCQ_AVX512; /* The best there is, whatever ASCQ_ISA says. */
    blas_lies = true;
}

TEST(a_wrong_blas_on_one_rank_stops_all)
{
    if (!ascq_blas().in_use)
        skip();
    for (size_t call = 0; call + 1 < COUNT_OF(calls); call++)
        assert_int_equal(run_trial(calls[call], (trial){.spoil = break_blas}, "BLAS"),
                         ASCQ_BLAS_FAULT);
}

static bool refuse_exchange(void *context, int to, const void *sent, size_t sent_bytes, int from,
                            void *received, size_t received_bytes)
{
    (void)to, (void)sent, (void)sent_bytes, (void)from, (void)received, (void)received_bytes;
    ++*(int *)context;
    return false;
}

TEST(a_bad_transport_is_refused_and_a_failed_one_is_not_used_again)
{
    sample *sample = parse_call(calls[0]);
    outcome *outcome = outcome_new(sample, &sample->options, 1);
    int exchanges = 0;
    const ascq_transport good = {sizeof good, 1, RANKS, &exchanges, refuse_exchange};
    rank_call own = rank_call_of(sample, outcome, &good);
    assert_int_equal(ascq_run(&own.call, own.outputs, &own.options, NULL), ASCQ_TRANSPORT_FAILED);

    ascq_transport bad[] = {good, good, good, good};
    bad[0].struct_size = 0;
    bad[1].rank = RANKS;
    bad[2].ranks = 0;
    bad[3].exchange = NULL;
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        own.options.transport = &bad[i];
        assert_int_equal(ascq_run(&own.call, own.outputs, &own.options, NULL), ASCQ_INVALID);
    }
    assert_int_equal(exchanges, 1);
    outcome_free(outcome);
    sample_free(sample);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_refusal_reaches_all_ranks_before_any_writes),
        cmocka_unit_test(calls_that_differ_are_refused_with_the_difference),
        cmocka_unit_test(each_allocation_may_fail_on_one_rank),
        cmocka_unit_test(one_rank_may_cancel_for_all),
        cmocka_unit_test(a_wrong_blas_on_one_rank_stops_all),
        cmocka_unit_test(a_bad_transport_is_refused_and_a_failed_one_is_not_used_again)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
