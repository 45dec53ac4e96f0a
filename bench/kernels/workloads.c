#include "workloads.h"

#include "core/text.h"
#include "core/util.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#define CAST(from, to)                                                                             \
    {                                                                                              \
        "cast " from " to " to, "cast", 0, 1, 4096, "x=" from ":Rx7168 dst_type=" to               \
    }
#define CASTS(dtype) CAST("float32", dtype), CAST(dtype, "float32")
#define QUANT(name, soc, arguments)                                                                \
    {                                                                                              \
        "ascend_quant_v2 " name, "ascend_quant_v2", soc, 1, 4096, arguments                        \
    }
#define PER_CHANNEL "x=float16:Rx7168 scale=float16:7168 offset=float16:7168 "
#define REDUCE(name, ranks, arguments)                                                             \
    {                                                                                              \
        "quant_all_reduce " name, "quant_all_reduce", 0, ranks, 8192 / (ranks), arguments          \
    }
#define SWIGLU(name, dtype, arguments)                                                             \
    {                                                                                              \
        "swiglu_group_quant " name, "swiglu_group_quant", 0, 1, 4096,                              \
            "x=" dtype ":Rx14336 " arguments                                                       \
    }
#define MX "quant_mode=1 round_scale=true "
#define KRONECKER(side)                                                                            \
    "x=float16:Rx" side "x" side " kronecker_p1=float16:" side "x" side                            \
    " kronecker_p2=float16:" side "x" side
#define MC2(op)                                                                                    \
    {                                                                                              \
        op ", 2 ranks", op, 0, 2, 1024, "a=bfloat16:Rx2048 b=bfloat16:2048x1024"                   \
    }

const workload large_workloads[] = {
    CASTS("float16"),
    CASTS("bfloat16"),
    CASTS("float8_e4m3fn"),
    CASTS("float8_e5m2"),
    CASTS("float8_e8m0"),
    CASTS("hifloat8"),
    CASTS("float4_e2m1"),
    CASTS("float4_e1m2"),
    CASTS("int8"),
    CASTS("int4"),
    CAST("bfloat16", "float8_e4m3fn"),
    QUANT("per channel", 0, PER_CHANNEL),
    QUANT("per tensor", 0, "x=bfloat16:Rx7168 scale=bfloat16:1"),
    QUANT("per head", 0, "x=float16:Rx56x128 scale=float16:56 axis=-2"),
    QUANT("NZ", 0, "x=float32:1xRx7168:NZ scale=float32:1 dst_type=int4"),
    QUANT("int4, floor", ASCQ_ASCEND950, PER_CHANNEL "dst_type=int4 round_mode=floor"),
    QUANT("e4m3fn", ASCQ_ASCEND950, PER_CHANNEL "dst_type=float8_e4m3fn"),
    QUANT("hifloat8", ASCQ_ASCEND950, PER_CHANNEL "dst_type=hifloat8"),
    QUANT("hifloat8, hybrid", ASCQ_ASCEND950, PER_CHANNEL "dst_type=hifloat8 round_mode=hybrid"),
    REDUCE("int8, 2 ranks", 2, "x=int8:Rx7168 scales=float32:Rx56"),
    REDUCE("int8, 8 ranks", 8, "x=int8:Rx7168 scales=float32:Rx56"),
    REDUCE("MX e4m3fn, 4 ranks", 4, "x=float8_e4m3fn:Rx7168 scales=float8_e8m0:Rx112x2"),
    REDUCE("hifloat8, 4 ranks", 4, "x=hifloat8:Rx7168 scales=float32:Rx56"),
    SWIGLU("block fp8", "bfloat16", ""),
    SWIGLU("block fp8, origin", "float16", "output_origin=true clamp_limit=7"),
    SWIGLU("MXFP8", "bfloat16", MX),
    SWIGLU("MXFP8, origin", "bfloat16", MX "output_origin=true"),
    SWIGLU("MXFP4", "bfloat16", MX "dst_type=float4_e2m1"),
    SWIGLU("MXFP4, float16", "float16", MX "dst_type=float4_e2m1"),
    SWIGLU("dynamic hifloat8", "bfloat16", "quant_mode=3"),
    SWIGLU("dynamic hifloat8, float32", "float32", "quant_mode=3"),
    SWIGLU("static hifloat8", "bfloat16", "scale=float32:1 quant_mode=2"),
    {"flat_quant 64x64", "flat_quant", 0, 1, 4096, KRONECKER("64")},
    {"flat_quant 64x64, MXFP4", "flat_quant", 0, 1, 4096, KRONECKER("64") " dst_dtype=float4_e2m1"},
    MC2("matmul_all_reduce"),
    MC2("matmul_reduce_scatter"),
    MC2("all_gather_matmul"),
    {0}};

const workload small_workloads[] = {
    {"cast", "cast", 0, 1, 1000, "x=float32:R dst_type=float8_e4m3fn"},
    {"ascend_quant_v2", "ascend_quant_v2", 0, 1, 10,
     "x=float16:Rx100 scale=float16:100 offset=float16:100"},
    {"swiglu_group_quant", "swiglu_group_quant", 0, 1, 4, "x=bfloat16:Rx256"},
    {"quant_all_reduce", "quant_all_reduce", 0, 2, 2, "x=int8:Rx1024 scales=float32:Rx8"},
    {"flat_quant", "flat_quant", 0, 1, 1, KRONECKER("32")},
    {"matmul_all_reduce", "matmul_all_reduce", 0, 2, 16, "a=bfloat16:Rx16 b=bfloat16:16x16"},
    {0}};

static ascq_error error;

static void must(ascq_status status)
{
    if (status != ASCQ_OK) {
        fprintf(stderr, "%s\n", error.message);
        exit(2);
    }
}

void *touched_memory(size_t bytes)
{
    const size_t page = 4096;
    void *memory = aligned_alloc(page, round_up(bytes + 1, page));
    if (!memory) {
        fprintf(stderr, "out of memory for %zu bytes\n", bytes);
        exit(2);
    }
    madvise(memory, bytes, MADV_HUGEPAGE); /* As NumPy does. */
    return memset(memory, 1, bytes);
}

static ascq_tensor parse_tensor(char *words, int64_t rows)
{
    ascq_tensor tensor = {0};
    must(ascq_dtype_parse(strsep(&words, ":"), &tensor.dtype, &error));
    for (char *shape = strsep(&words, ":"); shape;) {
        const char *length = strsep(&shape, "x");
        tensor.shape[tensor.ndim++] = *length == 'R' ? rows : strtol(length, NULL, 10);
    }
    tensor.layout = words ? ASCQ_FRACTAL_NZ : ASCQ_ND;
    must(ascq_tensor_bytes(&tensor, &tensor.bytes, &error));
    return tensor;
}

static void give_memory(prepared *ready, ascq_tensor by_rank[], ascq_tensor model)
{
    for (int rank = 0; rank < ready->call.ranks; rank++) {
        by_rank[rank] = model;
        by_rank[rank].data = touched_memory(model.bytes);
        ready->bytes += model.bytes;
    }
}

static void take_argument(prepared *ready, char *word, int64_t rows)
{
    const char *name = strsep(&word, "=");
    int input = 0;
    if (ascq_op_input(ready->call.op, name, &input, NULL) != ASCQ_OK) {
        must(ascq_attrs_set(ready->call.op, &ready->attrs, name, word, &error));
        return;
    }
    give_memory(ready, ready->inputs[input], parse_tensor(word, rows));
    ready->call.inputs[input] = ready->inputs[input];
}

prepared *prepare(const workload *work, int64_t rows)
{
    prepared *ready = touched_memory(sizeof *ready);
    *ready = (prepared){.call = {.ranks = work->ranks, .attrs = &ready->attrs},
                        .options = ASCQ_OPTIONS_INIT};
    ready->options.soc = work->soc;
    must(ascq_op_find(work->op, &ready->call.op, &error));
    ready->attrs = ascq_attrs_default(ready->call.op);
    text arguments = {""};
    text_append(&arguments, "%s", work->arguments);
    for (char *rest = arguments.chars; rest && *rest;)
        take_argument(ready, strsep(&rest, " "), rows);

    must(ascq_plan_call(&ready->call, &ready->options, &ready->plan, &error));
    for (int i = 0; i < ready->plan.output_count; i++)
        give_memory(ready, ready->outputs[i], ready->plan.outputs[i]);
    must(ascq_generate(&ready->call, NULL, &ready->options, &error));
    return ready;
}

void run(const prepared *ready)
{
    const ascq_tensor *outputs[ASCQ_MAX_OUTPUTS];
    for (int i = 0; i < ASCQ_MAX_OUTPUTS; i++)
        outputs[i] = ready->outputs[i];
    must(ascq_run(&ready->call, outputs, &ready->options, &error));
}

void release(prepared *ready)
{
    for (int rank = 0; rank < MOST_RANKS; rank++) {
        for (int i = 0; i < ASCQ_MAX_INPUTS; i++)
            free(ready->inputs[i][rank].data);
        for (int i = 0; i < ASCQ_MAX_OUTPUTS; i++)
            free(ready->outputs[i][rank].data);
    }
    free(ready);
}
