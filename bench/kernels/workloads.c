#include "workloads.h"

#include "call/samples.h"
#include "core/util.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#define CAST(from, to)                                                                             \
    {                                                                                              \
        "cast " from " to " to, "cast", 0, 1, 4096, "x=" from " H=7168 dst_type=" to               \
    }
#define CASTS(dtype) CAST("float32", dtype), CAST(dtype, "float32")
#define QUANT(name, soc, words)                                                                    \
    {                                                                                              \
        "ascend_quant_v2 " name, "ascend_quant_v2", soc, 1, 4096, words                            \
    }
#define PER_CHANNEL "H=7168 offset=:H "
#define REDUCE(name, ranks, words)                                                                 \
    {                                                                                              \
        "quant_all_reduce " name, "quant_all_reduce", 0, ranks, 8192 / (ranks), "H=7168 " words    \
    }
#define SWIGLU(name, dtype, words)                                                                 \
    {                                                                                              \
        "swiglu_group_quant " name, "swiglu_group_quant", 0, 1, 4096, "x=" dtype " H=7168 " words  \
    }
#define MX "quant_mode=1 round_scale=true "
#define ROWS(op, name, soc, words)                                                                 \
    {                                                                                              \
        op " " name, op, soc, 1, 4096, "H=7168 " words                                             \
    }
#define MX_QUANT(name, words) ROWS("dynamic_mx_quant", name, 0, "x=:RxH " words)
#define DEQUANT(name, soc, words)                                                                  \
    ROWS("dequant_swiglu_quant", name, soc, "H=3584 activation_scale=:R " words)
#define MC2(op)                                                                                    \
    {                                                                                              \
        op ", 2 ranks", op, 0, 2, 1024, "a=bfloat16 K=2048 N=1024"                                 \
    }
#define LINEAR(name, soc, rows, words)                                                             \
    {                                                                                              \
        "quant_matmul " name, "quant_matmul", soc, 1, rows, "offset=:- bias=:- " words             \
    }
#define MX_LINEAR(name, dtype)                                                                     \
    LINEAR(name, ASCQ_ASCEND950, 1024,                                                             \
           "x1=" dtype " x2=:NxK scale=float8_e8m0:NxK/64x2 pertoken_scale=float8_e8m0:RxK/64x2 "  \
           "transpose_x2=true group_size=4295032864 K=2048 N=1024")
#define EXPERTS(op, words)                                                                         \
    {                                                                                              \
        op ", 64 experts", op, 0, 1, 512, "E=64 K=2048 " words                                     \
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
    QUANT("per tensor", 0, "x=bfloat16 H=7168 scale=:1"),
    QUANT("per head", 0, "x=:RxNxH scale=:N N=56 H=128 axis=-2"),
    QUANT("NZ", 0, "x=float32:1xRx7168:NZ scale=float32:1 dst_type=int4"),
    QUANT("int4, floor", ASCQ_ASCEND950, PER_CHANNEL "dst_type=int4 round_mode=floor"),
    QUANT("e4m3fn", ASCQ_ASCEND950, PER_CHANNEL "dst_type=float8_e4m3fn"),
    QUANT("hifloat8", ASCQ_ASCEND950, PER_CHANNEL "dst_type=hifloat8"),
    QUANT("hifloat8, hybrid", ASCQ_ASCEND950, PER_CHANNEL "dst_type=hifloat8 round_mode=hybrid"),
    REDUCE("int8, 2 ranks", 2, "x=int8"),
    REDUCE("int8, 8 ranks", 8, "x=int8"),
    REDUCE("MX e4m3fn, 4 ranks", 4, "x=float8_e4m3fn scales=float8_e8m0:RxH/64x2"),
    REDUCE("hifloat8, 4 ranks", 4, "x=hifloat8"),
    SWIGLU("block fp8", "bfloat16", ""),
    SWIGLU("block fp8, origin", "float16", "output_origin=true clamp_limit=7"),
    SWIGLU("MXFP8", "bfloat16", MX),
    SWIGLU("MXFP8, origin", "bfloat16", MX "output_origin=true"),
    SWIGLU("MXFP4", "bfloat16", MX "dst_type=float4_e2m1"),
    SWIGLU("MXFP4, float16", "float16", MX "dst_type=float4_e2m1"),
    SWIGLU("dynamic hifloat8", "bfloat16", "quant_mode=3"),
    SWIGLU("dynamic hifloat8, float32", "float32", "quant_mode=3"),
    SWIGLU("static hifloat8", "bfloat16", "scale=float32:1 quant_mode=2"),
    ROWS("dynamic_quant", "int8", 0, "x=bfloat16"),
    ROWS("dynamic_quant", "smoothed, asymmetric", 0, "smooth_scales=:H is_symmetrical=false"),
    ROWS("dynamic_quant", "e4m3fn", ASCQ_ASCEND950, "x=bfloat16 dst_type=float8_e4m3fn"),
    ROWS("dynamic_quant", "per tensor", ASCQ_ASCEND950, "x=bfloat16 quant_mode=pertensor"),
    ROWS("dynamic_quant", "per channel", ASCQ_ASCEND950, "x=bfloat16 quant_mode=perchannel"),
    MX_QUANT("MXFP8", "x=bfloat16 dst_type=float8_e4m3fn"),
    MX_QUANT("MXFP4", "x=bfloat16 dst_type=float4_e2m1"),
    MX_QUANT("MXFP8, first axis", "x=bfloat16 dst_type=float8_e4m3fn axis=0"),
    ROWS("quantize", "per channel", 0, "x=bfloat16 scales=:H zero_points=int8:H dtype=int8"),
    ROWS("quantize", "per tensor", 0, "x=bfloat16 scales=:1 dtype=float8_e4m3fn"),
    DEQUANT("dynamic", 0, "quant_mode=dynamic"),
    DEQUANT("dynamic, 8 groups", 0, "quant_mode=dynamic group_index=:G G=8"),
    DEQUANT("static, on the 950", ASCQ_ASCEND950, "quant_scale=:GxH"),
    {"flat_quant 64x64", "flat_quant", 0, 1, 4096, "M=64 N=64"},
    {"flat_quant 64x64, MXFP4", "flat_quant", 0, 1, 4096, "M=64 N=64 dst_dtype=float4_e2m1"},
    LINEAR("W8A8", 0, 1024, "K=2048 N=1024"),
    LINEAR("W8A8, one row", 0, 1, "K=7168 N=4096"),
    LINEAR("W8A8, one row, transposed", 0, 1, "x2=:NxK transpose_x2=true K=7168 N=4096"),
    LINEAR("W8A8, one row, NZ", 0, 1, "x2=:KxN:NZ K=7168 N=4096"),
    LINEAR("W8A8, one row, transposed NZ", 0, 1, "x2=:NxK:NZ transpose_x2=true K=7168 N=4096"),
    LINEAR("W8A8, 8 rows", 0, 8, "K=7168 N=4096"),
    LINEAR("W8A8, 16 rows", 0, 16, "K=7168 N=4096"),
    LINEAR("W4A4", 0, 1024, "x1=int4 K=2048 N=1024"),
    MX_LINEAR("MXFP8", "float8_e4m3fn"),
    MX_LINEAR("MXFP4", "float4_e2m1"),
    EXPERTS("grouped_matmul", "bias=:- N=1024"),
    EXPERTS("grouped_matmul_swiglu_quant", "H=512"),
    MC2("matmul_all_reduce"),
    MC2("matmul_reduce_scatter"),
    MC2("all_gather_matmul"),
    {"mm_all_reduce, bias and x3", "mm_all_reduce", 0, 2, 1024,
     "x1=bfloat16 bias=:N x3=:RxN K=2048 N=1024"},
    {"mm_reduce_scatter, W8A8", "mm_reduce_scatter", 0, 2, 1024,
     "x1=int8 x1_scale=:R x2_scale=:N comm_mode=aiv K=2048 N=1024"},
    {0}};

const workload small_workloads[] = {
    {"cast", "cast", 0, 1, 1000, "x=float32:R dst_type=float8_e4m3fn"},
    {"ascend_quant_v2", "ascend_quant_v2", 0, 1, 10, "H=100 offset=:H"},
    {"swiglu_group_quant", "swiglu_group_quant", 0, 1, 4, "H=128"},
    {"quant_all_reduce", "quant_all_reduce", 0, 2, 2, "H=1024"},
    {"dynamic_quant", "dynamic_quant", 0, 1, 4, "H=256"},
    {"flat_quant", "flat_quant", 0, 1, 1, "M=32 N=32"},
    LINEAR("of 32 by 32", 0, 1, "K=32 N=32"),
    LINEAR("of 576 by 192", 0, 1, "K=576 N=192"),
    LINEAR("of 576 by 1536", 0, 1, "K=576 N=1536"),
    {"matmul_all_reduce", "matmul_all_reduce", 0, 2, 16, "a=bfloat16 K=16 N=16"},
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

static void give_memory(prepared *ready, ascq_tensor by_rank[], ascq_tensor model)
{
    for (int rank = 0; rank < ready->call.ranks; rank++) {
        by_rank[rank] = model;
        by_rank[rank].data = touched_memory(model.bytes);
        ready->bytes += model.bytes;
    }
}

prepared *prepare(const workload *work, int64_t rows)
{
    prepared *ready = touched_memory(sizeof *ready);
    *ready = (prepared){.call = {.ranks = work->ranks, .attrs = &ready->attrs},
                        .options = ASCQ_OPTIONS_INIT};
    ready->options.soc = work->soc;
    must(ascq_op_find(work->op, &ready->call.op, &error));
    sample_space space;
    must(read_sample_space(ready->call.op, work->words, &space, &error));
    sample_point point = first_point(&space);
    point.values[AXIS_ROWS] = (int32_t)rows;
    planned_call call;
    call_at(&space, &point, &call);
    ready->attrs = call.attrs;
    for (int i = 0; i < call.op->input_count; i++) {
        if (!(call.given_inputs & BIT(i)))
            continue;
        must(ascq_tensor_bytes(&call.inputs[i], &call.inputs[i].bytes, &error));
        give_memory(ready, ready->inputs[i], call.inputs[i]);
        ready->call.inputs[i] = ready->inputs[i];
    }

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
