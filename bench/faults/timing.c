/* A passing check against a run, and a failing one against that, at a language model's sizes, in
 * CPU time on one thread. */
#include "catalogue.h"

#include <time.h>

enum {
    REPEATS = 3
};

/* clang-format off */
static const struct workload {
    int family;
    const char *name;
    const char *words;
} workloads[] = {
    {QUANT, "4096 x 7168 to int8",
     "ascend_quant_v2 x=bfloat16[4096,7168] scale=bfloat16[7168] offset=bfloat16[7168]"},
    {SWIGLU, "2048 x 7168 to block fp8", "swiglu_group_quant x=bfloat16[2048,7168]"},
    {SWIGLU, "2048 x 7168 to MXFP4",
     "swiglu_group_quant x=bfloat16[2048,7168] quant_mode=1 round_scale=true dst_type=float4_e2m1"},
    {SWIGLU, "2048 x 7168 to HiFloat8",
     "swiglu_group_quant x=float16[2048,7168] quant_mode=3 group_index=int64[8]"},
    {SWIGLU, "2560 x 8192 to HiFloat8", "swiglu_group_quant x=bfloat16[2560,8192] quant_mode=3"},
    {FLAT, "1024 x 64 x 64 to int4",
     "flat_quant x=float16[1024,64,64] kronecker_p1=float16[64,64] kronecker_p2=float16[64,64]"},
    {FLAT, "256 x 128 x 128 to MXFP4",
     "flat_quant x=bfloat16[256,128,128] kronecker_p1=bfloat16[128,128] "
     "kronecker_p2=bfloat16[128,128] dst_dtype=float4_e2m1"},
    {REDUCE, "8 ranks of 512 x 7168",
     "quant_all_reduce ranks=8 x=int8[512,7168] scales=float32[512,56]"},
    {MC2, "4 ranks of 512 x 2048 x 1024",
     "matmul_all_reduce ranks=4 a=bfloat16[512,2048] b=bfloat16[2048,1024]"},
    {MC2, "2 ranks of 128 x 28672 x 256",
     "all_gather_matmul ranks=2 a=float16[128,28672] b=float16[28672,256]"},
    {MC2_ACLNN, "4 ranks, bias and x3",
     "mm_all_reduce ranks=4 x1=bfloat16[512,2048] x2=bfloat16[2048,1024] bias=bfloat16[1024] "
     "x3=bfloat16[512,1024]"},
    {MC2_ACLNN, "4 ranks, W8A8",
     "mm_all_reduce ranks=4 x1=int8[512,2048] x2=int8[2048,1024] dequant_scale=bfloat16[1024] "
     "pertoken_scale=float32[512]"},
    {MATMUL, "W8A8, 1024 x 2048 x 1024",
     "quant_matmul x1=int8[1024,2048] x2=int8[2048,1024] scale=float32[1024] "
     "pertoken_scale=float32[1024] dtype=bfloat16"},
    {MATMUL, "fp8 to float32",
     "quant_matmul soc=ascend950 x1=float8_e4m3fn[1024,2048] x2=float8_e4m3fn[2048,1024] "
     "scale=float32[1024] pertoken_scale=float32[1024] dtype=float32"},
    {EXPERTS, "float16, 4 experts",
     "grouped_matmul split_item=2 group_type=0 x=float16[1024,2048] weight=float16[4,2048,1024] "
     "group_list=int64[4]"},
    {EXPERTS_SWIGLU, "fp8 by rows, 4 experts",
     "grouped_matmul_swiglu_quant soc=ascend950 x=float8_e4m3fn[1024,2048] x_scale=float32[1024] "
     "weight=float8_e4m3fn[4,2048,1024] weight_scale=float32[4,1024] group_list=int64[4]"},
    {DYNAMIC_QUANT, "2048 x 7168 to int8", "dynamic_quant x=bfloat16[2048,7168]"},
    {MX_QUANT, "2048 x 7168 to MXFP8",
     "dynamic_mx_quant x=bfloat16[2048,7168] dst_type=float8_e4m3fn"},
    {QUANTIZE, "2048 x 7168 to int8",
     "quantize x=bfloat16[2048,7168] scales=float32[7168] dtype=int8"},
    {DEQUANT, "2048 x 7168 to int8",
     "dequant_swiglu_quant x=int32[2048,7168] weight_scale=float32[7168] quant_mode=dynamic"},
};
/* clang-format on */

static const struct {
    const char *name;
    int outputs; /* That are all wrong. */
    bool diagnoses;
} failures[] = {{"one byte", 0, true},
                {"first output", 1, true},
                {"all outputs", ASCQ_MAX_OUTPUTS, true},
                {"so, no diagnosis", ASCQ_MAX_OUTPUTS, false}};

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static double time_run(const sample *call, const outcome *into)
{
    const ascq_call run = sample_call(call);
    double best = INFINITY;
    for (int i = 0; i < REPEATS; i++) {
        const double start = cpu_seconds();
        if (ascq_run(&run, into->outputs, &call->options, NULL) != ASCQ_OK)
            give_up("a run failed");
        best = fmin(best, cpu_seconds() - start);
    }
    return best;
}

/* NaN if the check does not pass. */
static double time_check(const sample *call, const outcome *actual)
{
    double best = INFINITY;
    for (int i = 0; i < REPEATS; i++) {
        const double start = cpu_seconds();
        if (!verdict_on(call, actual, true)->passed)
            return NAN;
        best = fmin(best, cpu_seconds() - start);
    }
    return best;
}

/* The simulated matrix unit is too slow here, so a float32 matmul stands in for it. NULL for a
 * family that has no freedom. */
static outcome *legal_outputs(const family *family, const sample *call)
{
    sample in_float32 = *call;
    if (ascq_attrs_set(call->op, &in_float32.attrs, "accumulate", "float32", NULL) == ASCQ_OK)
        return golden_of(&in_float32);
    return family->devices[1].name ? run_device(&family->devices[1], family->kernel, call) : NULL;
}

/* Bit 6 moves a code of any dtype far, and bit 2 does so for the other of two 4-bit codes. */
static void flip_bits(const ascq_tensor *tensor, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++)
        ((uint8_t *)tensor->data)[i] ^= 0x44;
}

/* Of so many outputs; or for 0, of one byte of the first. A second time undoes it. */
static void spoil(const sample *call, const outcome *golden, int outputs)
{
    const size_t middle = golden->outputs[0]->bytes / 8 * 4 + 3;
    if (outputs == 0)
        flip_bits(golden->outputs[0], middle, middle + 1);
    for (int output = 0; output < outputs && golden->outputs[output]; output++)
        for (int rank = 0; rank < call->ranks; rank++)
            flip_bits(&golden->outputs[output][rank], 0, golden->outputs[output][rank].bytes);
}

/* NaN if the check passes. */
static double time_failure(const sample *call, const outcome *golden, int outputs, bool diagnoses)
{
    spoil(call, golden, outputs);
    const double start = cpu_seconds();
    const bool passed = verdict_on(call, golden, diagnoses)->passed;
    const double seconds = cpu_seconds() - start;
    spoil(call, golden, outputs);
    return passed ? NAN : seconds;
}

typedef struct {
    double run;
    double identical;
    double legal; /* 0 for a family that has no freedom. */
    double failures[COUNT_OF(failures)];
} timings;

static timings time_workload(const struct workload *w)
{
    sample *call = generated_call(w->words, ASCQ_DATA_DEFAULT, 0);
    outcome *golden = golden_of(call);
    outcome *legal = legal_outputs(&families[w->family], call);
    timings found = {.run = time_run(call, golden)};
    found.identical = time_check(call, golden);
    if (legal) {
        found.legal = time_check(call, legal);
        outcome_free(legal);
    }
    for (size_t i = 0; i < COUNT_OF(failures); i++)
        found.failures[i] = time_failure(call, golden, failures[i].outputs, failures[i].diagnoses);
    outcome_free(golden);
    sample_free(call);
    return found;
}

static bool print_failures(const timings all[])
{
    bool all_failed = true;
    printf("\n%-52s %8s", "time of a failing check, and over a passing one's", "pass, ms");
    for (size_t i = 0; i < COUNT_OF(failures); i++)
        printf(" %16s", failures[i].name);
    for (size_t w = 0; w < COUNT_OF(workloads); w++) {
        if (all[w].run == 0)
            continue;
        printf("\n%-22s%-30s %8.0f", families[workloads[w].family].name, workloads[w].name,
               1e3 * all[w].identical);
        for (size_t i = 0; i < COUNT_OF(failures); i++) {
            printf(" %8.2f s %4.0fx", all[w].failures[i], all[w].failures[i] / all[w].identical);
            all_failed &= !isnan(all[w].failures[i]);
        }
    }
    putchar('\n');
    return all_failed;
}

bool print_timings(const char *part_of_name)
{
    bool all_passed = true;
    timings all[COUNT_OF(workloads)] = {0};
    printf("\n%-52s %9s %10s %8s\n", "time of a passing check over that of a run", "run, ms",
           "identical", "legal");
    for (size_t w = 0; w < COUNT_OF(workloads); w++) {
        const char *name = families[workloads[w].family].name;
        if (!strstr(name, part_of_name))
            continue;
        const timings own = all[w] = time_workload(&workloads[w]);
        printf("%-22s%-30s %9.1f %9.1fx ", name, workloads[w].name, 1e3 * own.run,
               own.identical / own.run);
        printf(own.legal != 0 ? "%7.1fx\n" : "       -\n", own.legal / own.run);
        all_passed &= !isnan(own.identical + own.legal);
    }
    return print_failures(all) && all_passed;
}
