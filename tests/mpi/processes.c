/* libascq_mpi under mpirun. With the argument "large", only the message past 2 GiB. */
#include "ascq/mpi.h"

#include "core/util.h"
#include "mpi/team_call.h"
#include "support/testing.h"

#include <stdlib.h>

static ascq_transport world;

/* Inputs whose sums round, and that differ by rank. */
static sample *sample_on(int ranks, const char *words)
{
    text call = {""};
    const int name_length = (int)strcspn(words, " ");
    text_append(&call, "%.*s ranks=%d%s", name_length, words, ranks, words + name_length);
    sample *sample = parse_call(call.chars);
    uint32_t state = 1;
    for (int input = 0; input < ASCQ_MAX_INPUTS; input++)
        for (int rank = 0; sample->has_input[input] && rank < ranks; rank++)
            for (size_t i = 0; i < sample->inputs[input][rank].bytes; i++) {
                state = state * 1664525 + 1013904223;
                ((uint8_t *)sample->inputs[input][rank].data)[i] =
                    (uint8_t)(i % 2 ? (state >> 24 & 0x83) | 0x3C : state >> 24);
            }
    return sample;
}

static const char *const calls[] = {
    "matmul_all_reduce a=float16[33,20]{0} b=float16[20,47]{0}",
    "matmul_reduce_scatter trans_a=1 a=bfloat16[20,24]{0} b=bfloat16[20,47]{0}",
    "all_gather_matmul trans_b=1 a=float16[5,20]{0} b=float16[47,20]{0}",
    "all_gather_matmul gather_output=1 a=float16[5,20]{0} b=float16[20,47]{0}",
    "quant_reduce_scatter no_hardware_limits=1 x=int8[24,1024]{0} scales=float32[24,8]{0}",
    ("quant_all_reduce no_hardware_limits=1 output_dtype=float32 x=int8[24,1024]{0} "
     "scales=float32[24,8]{0}"),
    ("mm_all_reduce soc=ascend950 x1=int8[9,20]{0} x2=int8[20,47]{0} bias=int32[47]{0} "
     "x3=bfloat16[9,47]{0} "
     "dequant_scale=bfloat16[47]{0} pertoken_scale=float32[9]{0}"),
    ("mm_reduce_scatter comm_mode=aiv no_hardware_limits=1 x1=int8[24,20]{0} x2=int8[20,47]{0} "
     "bias=float32[47]{0} "
     "x1_scale=float32[24]{0} x2_scale=float32[47]{0}"),
    ("all_gather_mm comm_mode=aiv no_hardware_limits=1 x1=int8[5,20]{0} x2=int8[20,47]{0} "
     "x1_scale=float32[5]{0} x2_scale=float32[47]{0}")};

static ascq_status run_typed(MPI_Comm comm, const rank_call *own, ascq_error *error)
{
    const ascq_tensor *const *in = own->call.inputs;
    const ascq_tensor *const *out = own->outputs;
    const void *attrs = own->call.attrs;
    if (own->call.op == op_named(collectives[0]))
        return ascq_mpi_matmul_all_reduce(comm, in[0], in[1], attrs, out[0], &own->options, error);
    if (own->call.op == op_named(collectives[1]))
        return ascq_mpi_matmul_reduce_scatter(comm, in[0], in[1], attrs, out[0], &own->options,
                                              error);
    if (own->call.op == op_named(collectives[2]))
        return ascq_mpi_all_gather_matmul(comm, in[0], in[1], attrs, out[0], out[1], &own->options,
                                          error);
    if (own->call.op == op_named("quant_reduce_scatter"))
        return ascq_mpi_quant_reduce_scatter(comm, in[0], in[1], attrs, out[0], &own->options,
                                             error);
    if (own->call.op == op_named("mm_all_reduce"))
        return ascq_mpi_mm_all_reduce(comm, in[0], in[1], in[2], in[3], in[4], in[5], in[6], in[7],
                                      attrs, out[0], &own->options, error);
    if (own->call.op == op_named("mm_reduce_scatter"))
        return ascq_mpi_mm_reduce_scatter(comm, in[0], in[1], in[2], in[3], in[4], attrs, out[0],
                                          &own->options, error);
    if (own->call.op == op_named("all_gather_mm"))
        return ascq_mpi_all_gather_mm(comm, in[0], in[1], in[2], in[3], in[4], attrs, out[0],
                                      out[1], &own->options, error);
    return ascq_mpi_quant_all_reduce(comm, in[0], in[1], attrs, out[0], &own->options, error);
}

static void assert_same_bytes(MPI_Comm comm, const char *words)
{
    ascq_transport place = {0};
    MPI_Comm_rank(comm, &place.rank);
    MPI_Comm_size(comm, &place.ranks);
    sample *sample = sample_on(place.ranks, words);
    ascq_options one_process = sample->options;
    one_process.isa = ASCQ_SCALAR;
    one_process.only_rank = place.rank;
    one_process.threads = 1;
    outcome *expected = sample_run(sample, &one_process);
    outcome *actual = outcome_new(sample, &one_process, 2);
    const rank_call own = rank_call_of(sample, actual, &place);
    assert_int_equal(run_typed(comm, &own, NULL), ASCQ_OK);
    assert_string_equal(outcome_difference(expected, actual).chars, "");
    outcome_free(actual);
    outcome_free(expected);
    sample_free(sample);
}

TEST(each_collective_gives_the_bytes_of_one_process)
{
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        assert_same_bytes(MPI_COMM_WORLD, calls[i]);
}

TEST(two_communicators_make_different_calls_at_once)
{
    MPI_Comm half;
    MPI_Comm_split(MPI_COMM_WORLD, world.rank % 2, -world.rank, &half);
    assert_same_bytes(half, calls[world.rank % 2]);
    MPI_Comm_free(&half);
}

TEST(a_receive_of_the_callers_gets_only_the_callers_message)
{
    int received = -1;
    MPI_Request request;
    MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
    assert_same_bytes(MPI_COMM_WORLD, calls[0]);
    MPI_Send(&world.rank, 1, MPI_INT, (world.rank + 1) % world.ranks, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    assert_int_equal(received, (world.rank + world.ranks - 1) % world.ranks);
}

TEST(a_refusal_on_one_rank_is_named_on_all)
{
    sample *sample = sample_on(world.ranks, calls[0]);
    outcome *outcome = outcome_new(sample, &sample->options, 2);
    rank_call own = rank_call_of(sample, outcome, &world);
    own.call.inputs[1] = world.rank == 1 ? NULL : own.call.inputs[1];
    ascq_error error;
    assert_int_equal(run_typed(MPI_COMM_WORLD, &own, &error), ASCQ_INVALID);
    assert_non_null(strstr(error.message, "rank 1: b "));

    own = rank_call_of(sample, outcome, &world);
    own.options.struct_size += world.rank == 1 ? 8 : 0;
    assert_int_equal(run_typed(MPI_COMM_WORLD, &own, &error), ASCQ_INVALID);
    assert_non_null(strstr(error.message, world.rank == 1 ? "struct_size" : "rank 1: "));
    assert_int_equal(run_typed(MPI_COMM_NULL, &own, &error), ASCQ_INVALID);
    outcome_free(outcome);
    sample_free(sample);
}

/* Each page of the message has its own number, so a piece that is lost or misplaced shows. */
TEST(a_message_past_2_gib_arrives_whole)
{
    if (!getenv("ASCQ_LARGE_TESTS"))
        skip();
    const size_t count = ((size_t)1 << 28) + 4099;
    const size_t stride = 512;
    const bool sends = world.rank == 0;
    uint64_t *words = calloc(count, sizeof *words);
    assert_non_null(words);
    for (size_t i = 2; sends && i < count; i += stride)
        words[i] = i;
    const size_t bytes = count * sizeof *words;
    const int other = 1 - world.rank;
    assert_true(world.exchange(world.context, other, words, sends ? bytes : 0, other, words,
                               sends ? 0 : bytes));
    size_t wrong = 0;
    for (size_t i = 0; i < count; i++)
        wrong += words[i] != (i % stride == 2 ? i : 0);
    assert_int_equal(wrong, 0);
    free(words);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest large[] = {cmocka_unit_test(a_message_past_2_gib_arrives_whole)};
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_collective_gives_the_bytes_of_one_process),
        cmocka_unit_test(two_communicators_make_different_calls_at_once),
        cmocka_unit_test(a_receive_of_the_callers_gets_only_the_callers_message),
        cmocka_unit_test(a_refusal_on_one_rank_is_named_on_all)};
    if (ascq_mpi_open(MPI_COMM_WORLD, &world, NULL) != ASCQ_INVALID)
        give_up("a transport opens before MPI_Init");
    int provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    if (ascq_mpi_open(MPI_COMM_WORLD, &world, NULL) != ASCQ_OK)
        give_up("the transport does not open");
    const int failed = argc > 1 ? cmocka_run_group_tests(large, NULL, NULL)
                                : cmocka_run_group_tests(tests, NULL, NULL);
    if (failed)
        MPI_Abort(MPI_COMM_WORLD, 1);
    ascq_mpi_close(&world);
    MPI_Finalize();
    return 0;
}
