#include "catalogue.h"

/* clang-format off */
static const char *const cast_calls[] = {
    "cast x=float32[24,200] dst_type=float8_e4m3fn",
    "cast x=float32[24,200] dst_type=bfloat16",
    "cast x=bfloat16[24,200] dst_type=float8_e5m2 saturate=true",
    "cast x=float32[24,200] dst_type=hifloat8 round_mode=hybrid",
    "cast x=float16[24,200] dst_type=float4_e2m1",
    "cast x=float32[24,200] dst_type=int8",
    "cast x=float16[24,200] dst_type=int4 round_mode=floor",
    NULL};

#define QUANT_CALL "ascend_quant_v2 "
#define QUANT_950 "ascend_quant_v2 soc=ascend950 "
static const char *const quant_calls[] = {
    QUANT_CALL "x=float16[33,200] scale=float16[200] offset=float16[200]",
    QUANT_CALL "x=float32[33,200] scale=float32[200] offset=float32[200] sqrt_mode=true",
    QUANT_CALL "x=bfloat16[3,17,130] scale=bfloat16[130] dst_type=int4",
    QUANT_CALL "x=float32[40,129] scale=float32[1] offset=float32[1] round_mode=floor",
    QUANT_CALL "x=float16[2,24,96] scale=float16[24] offset=float16[24] axis=-2 dst_type=int32",
    QUANT_CALL "x=float32[2,32,128]nz scale=float32[1] dst_type=int32",
    QUANT_950 "x=bfloat16[64,64] scale=bfloat16[64] offset=bfloat16[64] round_mode=ceil",
    QUANT_950 "x=float32[33,200] scale=float32[200] dst_type=float8_e4m3fn sqrt_mode=true",
    QUANT_950 "x=float16[33,200] scale=float16[1] offset=float16[1] dst_type=float8_e5m2",
    QUANT_950 "x=float32[33,200] scale=float32[33] axis=-2 dst_type=hifloat8 sqrt_mode=true",
    QUANT_950 "x=float32[33,200] scale=float32[200] dst_type=hifloat8 round_mode=hybrid",
    NULL};

#define SWIGLU_CALL "swiglu_group_quant "
#define SWIGLU_MX SWIGLU_CALL "quant_mode=1 round_scale=true "
static const char *const swiglu_calls[] = {
    SWIGLU_CALL "x=bfloat16[24,768]",
    SWIGLU_CALL "x=float16[24,512] weight=float32[24] clamp_limit=7 output_origin=true",
    SWIGLU_CALL "x=bfloat16[24,512] weight=float32[24] group_index=int64[4] round_scale=true "
                "dst_type=float8_e5m2",
    SWIGLU_MX "x=bfloat16[24,512] weight=float32[24]",
    SWIGLU_MX "x=float16[24,512] group_index=int64[3] clamp_limit=10 dst_type=float8_e5m2 "
              "output_origin=true",
    SWIGLU_MX "x=bfloat16[24,512] weight=float32[24] clamp_limit=7 dst_type=float4_e2m1",
    SWIGLU_MX "x=float16[24,512] dst_type=float4_e1m2",
    SWIGLU_CALL "quant_mode=2 x=float32[40,272] weight=float32[40] group_index=int64[6] "
                "scale=float32[6]",
    SWIGLU_CALL "quant_mode=2 x=float16[24,416] scale=float32[1] clamp_limit=7 output_origin=true",
    SWIGLU_CALL "quant_mode=3 x=bfloat16[48,224] group_index=int64[12] clamp_limit=7",
    SWIGLU_CALL "quant_mode=3 x=float16[24,416] weight=float32[24] dst_type_max=224",
    NULL};

#define FLAT_CALL(dtype, k, m, n) "flat_quant x=" dtype "[" #k "," #m "," #n "] kronecker_p1=" \
    dtype "[" #m "," #m "] kronecker_p2=" dtype "[" #n "," #n "] "
#define ON_910B "soc=ascend910b "
static const char *const flat_calls[] = {
    FLAT_CALL("float16", 12, 32, 32),
    FLAT_CALL("bfloat16", 12, 20, 56) ON_910B "clip_ratio=0.8 group_list=int64[4] group_list_type=1",
    FLAT_CALL("float16", 12, 1, 128) ON_910B "clip_ratio=0.75 dst_dtype=int32 group_list=int64[3]",
    FLAT_CALL("bfloat16", 4, 72, 40) ON_910B,
    FLAT_CALL("float16", 4, 12, 256) ON_910B "clip_ratio=0.9",
    FLAT_CALL("bfloat16", 12, 32, 32) "dst_dtype=float4_e2m1",
    FLAT_CALL("float16", 12, 19, 38) "dst_dtype=float4_e2m1 dst_type_max=6",
    FLAT_CALL("float16", 12, 16, 48) "dst_dtype=float4_e2m1 dst_type_max=9",
    "flat_quant x=bfloat16[12,48,16] kronecker_p1=bfloat16[48,48] kronecker_p2=bfloat16[0,0] "
    "dst_dtype=float4_e2m1 dst_type_max=7",
    NULL};

#define REDUCE_CALL "quant_all_reduce "
static const char *const reduce_calls[] = {
    REDUCE_CALL "ranks=2 x=int8[4,1024] scales=float32[4,8] output_dtype=float16",
    REDUCE_CALL "ranks=4 x=float8_e5m2[4,1024] scales=float8_e8m0[4,16,2]",
    REDUCE_CALL "ranks=4 x=float8_e4m3fn[4,1152] scales=float8_e8m0[4,18,2] output_dtype=float16",
    REDUCE_CALL "ranks=4 x=hifloat8[2,2,1024] scales=float32[2,2,8] output_dtype=float32",
    REDUCE_CALL "ranks=8 x=float8_e4m3fn[8,1024] scales=float32[8,8]",
    "quant_reduce_scatter ranks=4 x=float8_e5m2[8,1024] scales=float8_e8m0[8,16,2]",
    "quant_reduce_scatter ranks=4 x=int8[2,4,1024] scales=float32[2,4,8] output_dtype=float32",
    "quant_reduce_scatter ranks=2 x=hifloat8[4,1024] scales=float32[1] output_dtype=float16",
    NULL};

static const char *const mc2_calls[] = {
    "matmul_all_reduce ranks=2 a=float16[24,200] b=float16[200,40]",
    "matmul_all_reduce ranks=8 a=bfloat16[1000,12] b=bfloat16[1000,24] trans_a=true",
    "matmul_reduce_scatter ranks=4 a=bfloat16[24,515] b=bfloat16[33,515] trans_b=true padding=true",
    "all_gather_matmul ranks=4 a=float16[12,256] b=float16[256,24] gather_output=true",
    "matmul_reduce_scatter ranks=16 a=float16[16,300] b=float16[300,16]",
    "all_gather_matmul ranks=2 a=bfloat16[6,8192] b=bfloat16[12,8192] trans_b=true",
    "matmul_all_reduce ranks=4 a=float16[6,8192] b=float16[8192,12]",
    "matmul_reduce_scatter ranks=2 a=bfloat16[6,28672] b=bfloat16[28672,8]",
    "all_gather_matmul ranks=2 a=float16[3,28672] b=float16[28672,8]",
    NULL};

#define MM_950 "mm_all_reduce soc=ascend950 "
#define AIV "comm_mode=aiv "
static const char *const mm_calls[] = {
    "mm_all_reduce ranks=4 x1=float16[2,6,72] x2=float16[72,24] bias=float16[24] x3=float16[2,6,24]",
    MM_950 "ranks=4 x1=int8[12,72] x2=int8[24,72] is_trans_b=true bias=int32[24] "
           "dequant_scale=float32[24] pertoken_scale=float32[12] x3=float16[12,24]",
    "mm_reduce_scatter ranks=4 " AIV "x1=int8[12,256] x2=int8[256,20]nz bias=float32[20] "
    "x1_scale=float32[12,1] x2_scale=int64[20]",
    "all_gather_mm ranks=2 " AIV "x1=int8[12,256] x2=int8[256,20] x1_scale=float32[12] "
    "x2_scale=float32[1,20]",
    "mm_all_reduce ranks=2 x1=int8[16,72] x2=int8[72,40]nz bias=int32[40] dequant_scale=uint64[40] "
    "comm_quant_scale_1=float16[40] comm_quant_scale_2=float16[40]",
    MM_950 "ranks=8 x1=bfloat16[24,200] x2=bfloat16[200,24] bias=bfloat16[24] x3=bfloat16[24,24]",
    MM_950 "ranks=2 x1=float16[24,515] x2=float16[33,515] is_trans_b=true bias=float16[33]",
    MM_950 "ranks=8 x1=int8[24,72] x2=int8[72,40] dequant_scale=bfloat16[1] x3=bfloat16[24,40] "
           "comm_quant_scale_1=bfloat16[1,40] comm_quant_scale_2=bfloat16[1,40]",
    MM_950 "ranks=8 comm_mode=ccu x1=int8[12,4608] x2=int8[4608,12] dequant_scale=int64[1,12]",
    "mm_all_reduce ranks=4 x1=int8[24,200] x2=int8[200,40] bias=int32[40] dequant_scale=bfloat16[40] "
    "pertoken_scale=float32[24]",
    "mm_all_reduce ranks=1 x1=bfloat16[24,200] x2=bfloat16[200,40] bias=bfloat16[40]",
    "all_gather_mm ranks=4 x1=float16[12,520] x2=float16[520,24] bias=float16[24]",
    "all_gather_mm ranks=2 " AIV "x1=bfloat16[12,300] x2=bfloat16[40,300]nz is_trans_b=true",
    "all_gather_mm ranks=2 " AIV "x1=int8[12,256] x2=int8[256,40] x1_scale=float32[12] x2_scale=int64[40]",
    "all_gather_mm ranks=2 soc=ascend950 is_gather_out=false x1=bfloat16[6,8192] x2=bfloat16[8192,12]",
    "mm_reduce_scatter ranks=8 x1=bfloat16[24,300] x2=bfloat16[300,24] bias=bfloat16[24]",
    "mm_reduce_scatter ranks=2 " AIV "x1=float16[12,256] x2=float16[256,520] bias=float32[520]",
    "mm_reduce_scatter ranks=4 " AIV "soc=ascend910_93 x1=float16[24,300] x2=float16[300,24]nz",
    "mm_reduce_scatter ranks=8 " AIV "x1=int8[24,256] x2=int8[256,40] bias=bfloat16[40] x2_scale=float32[40]",
    "mm_reduce_scatter ranks=2 " AIV "x1=int8[24,256] x2=int8[256,40] bias=float16[40] x2_scale=int64[40]",
    "mm_reduce_scatter ranks=4 soc=ascend950 comm_mode=ccu x1=float16[24,300] x2=float16[300,24] bias=float16[24]",
    "mm_reduce_scatter ranks=2 soc=ascend950 x1=bfloat16[24,256] x2=bfloat16[24,256] is_trans_b=true",
    NULL};

enum {
    DIRT = 0xA5
};

static const device exact_devices[] = {{.name = "ideal"}, {0}};

static const device mx_devices[] = {
    {.name = "ideal"}, {"other NaN payloads", .dirt = DIRT, .meets_nan_quirks = true}, {0}};

static const device vector_devices[] = {
    {.name = "ideal"},
    {"erratic",                   ERRATIC,  ERRATIC,  .dirt = DIRT, .meets_nan_quirks = true},
    {"exp up, division up",       UPWARD,   UPWARD,   .dirt = DIRT},
    {"exp down, division down",   DOWNWARD, DOWNWARD, .dirt = DIRT},
    {"exp up, division inward",   UPWARD,   INWARD,   .flushes = true},
    {"exp down, division outward", DOWNWARD, OUTWARD, .flushes = true},
    {"flushing",                  NEAREST,  NEAREST,  .flushes = true},
    {0}};

static const device matrix_devices[] = {
    {.name = "ideal"},
    {"blocks of 16",              .order = BLOCKS_OF_16, .ranks = RING_BY_TILE},
    {"forward",                   .order = FORWARD,      .divide = UPWARD,   .ranks = REVERSED_RING},
    {"backward",                  .order = BACKWARD,     .divide = DOWNWARD, .ranks = SHUFFLED_RANKS},
    {"pairwise",                  .order = PAIRWISE,     .flushes = true,    .ranks = RING_BY_TILE},
    {"eight lanes, erratic",      .order = EIGHT_LANES,  .add = ERRATIC,  .divide = ERRATIC},
    {"four splits, truncating",   .order = FOUR_SPLITS,  .add = INWARD,   .ranks = SHUFFLED_RANKS},
    {"blocks of 16, truncating",  .order = BLOCKS_OF_16, .add = INWARD,   .divide = INWARD},
    {"forward, truncating",       .order = FORWARD,      .add = INWARD,   .ranks = RING_BY_TILE},
    {"forward, away from zero",   .order = FORWARD,      .add = OUTWARD,  .divide = OUTWARD},
    {"forward, rounding up",      .order = FORWARD,      .add = UPWARD,   .ranks = SHUFFLED_RANKS},
    {"backward, rounding down",   .order = BACKWARD,     .add = DOWNWARD, .ranks = REVERSED_RING},
    {0}};

static const device layer_devices[] = {
    {.name = "ideal"},
    {"blocks of 16, erratic",     ERRATIC,  ERRATIC,  .order = BLOCKS_OF_16, .has_other_tiling = true, .dirt = DIRT},
    {"forward, up",               UPWARD,   UPWARD,   .order = FORWARD,      .meets_nan_quirks = true, .dirt = 0xFF},
    {"pairwise, down",            DOWNWARD, DOWNWARD, .order = PAIRWISE,     .flushes = true},
    {"eight lanes, erratic",      UPWARD,   INWARD,   .order = EIGHT_LANES,  .add = ERRATIC, .flushes = true},
    {"four splits, truncating",   DOWNWARD, OUTWARD,  .order = FOUR_SPLITS,  .add = INWARD,  .has_other_tiling = true},
    {"forward, truncating",       UPWARD,   INWARD,   .order = FORWARD,      .add = INWARD},
    {"forward, away from zero",   DOWNWARD, OUTWARD,  .order = FORWARD,      .add = OUTWARD},
    {"forward, rounding up",      NEAREST,  UPWARD,   .order = FORWARD,      .add = UPWARD,  .meets_nan_quirks = true},
    {"backward, rounding down",   NEAREST,  DOWNWARD, .order = BACKWARD,     .add = DOWNWARD},
    {0}};

const family families[FAMILY_COUNT] = {
    [CAST] =          {"cast",                 cast_kernel,     cast_calls,     exact_devices,  0},
    [QUANT] =         {"ascend_quant_v2",      quant_kernel,    quant_calls,    exact_devices,  0},
    [SWIGLU] =        {"swiglu_group_quant",   swiglu_kernel,   swiglu_calls,   vector_devices, 0},
    [FLAT] =          {"flat_quant",           flat_kernel,     flat_calls,     matrix_devices, 3},
    [REDUCE] =        {"quant_all_reduce",     reduce_kernel,   reduce_calls,   exact_devices,  3},
    [MC2] =           {"mc2",                  mc2_kernel,      mc2_calls,      matrix_devices, 3},
    [MC2_ACLNN] =     {"mc2_aclnn",            mm_kernel,       mm_calls,       matrix_devices, 5},
    [DYNAMIC_QUANT] = {"dynamic_quant",        dynamic_kernel,  dynamic_calls,  vector_devices, 12},
    [MX_QUANT] =      {"dynamic_mx_quant",     mx_kernel,       mx_calls,       mx_devices,     0},
    [QUANTIZE] =      {"quantize",             quantize_kernel, quantize_calls, vector_devices, 0},
    [DEQUANT] =       {"dequant_swiglu_quant", dequant_kernel,  dequant_calls,  vector_devices, 14},
    [MATMUL] =        {"quant_matmul",         matmul_kernel,   matmul_calls,   layer_devices,  12},
    [EXPERTS] =       {"grouped_matmul",       experts_kernel,  experts_calls,  layer_devices,  4},
    [EXPERTS_SWIGLU] = {"grouped_swiglu", experts_swiglu_kernel, experts_swiglu_calls, layer_devices, 4},
};
/* clang-format on */

sample *generated_call(const char *words, ascq_data_kind kind, uint64_t seed)
{
    sample *made = parse_call(words);
    made->options.threads = 1;
    for (int i = 0; i < ASCQ_MAX_INPUTS; i++)
        if (made->has_input[i])
            sample_add_input(made, i, made->inputs[i][0]);
    ascq_recipe recipe = ASCQ_RECIPE_INIT;
    recipe.kind = kind;
    recipe.seed = seed;
    const ascq_call call = sample_call(made);
    ascq_error error;
    if (ascq_generate(&call, &recipe, &made->options, &error) != ASCQ_OK)
        give_up("%s", error.message);
    return made;
}

outcome *golden_of(const sample *call)
{
    outcome *golden = sample_run(call, &call->options);
    if (golden->status != ASCQ_OK)
        give_up("%s", golden->error.message);
    return golden;
}

ascq_evidence last_evidence;

const ascq_verdict *verdict_on(const sample *call, const outcome *actual, bool diagnoses)
{
    static ascq_verdict verdict;
    const ascq_call checked = sample_call(call);
    ascq_check_options options = ASCQ_CHECK_OPTIONS_INIT;
    options.no_diagnosis = !diagnoses;
    last_evidence.struct_size = sizeof last_evidence;
    options.evidence = &last_evidence;
    ascq_error error;
    if (ascq_check(&checked, actual->outputs, &options, &call->options, &verdict, &error) !=
        ASCQ_OK)
        give_up("%s", error.message);
    return &verdict;
}
