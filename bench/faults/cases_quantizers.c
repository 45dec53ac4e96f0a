/* Calls of the four quantizers, which reach each of their kernels. Every other call has its bugs in
 * a device that also takes liberties. The quick mode stops before the long rows. */
#include "catalogue.h"

/* clang-format off */
#define DYNAMIC "dynamic_quant "
#define DYNAMIC_950 "dynamic_quant soc=ascend950 "
#define ASYMMETRIC "is_symmetrical=false "
const char *const dynamic_calls[] = {
    DYNAMIC "x=bfloat16[26,136] smooth_scales=bfloat16[136]",
    DYNAMIC "x=float16[26,100] dst_type=int4",
    DYNAMIC ASYMMETRIC "x=bfloat16[2,13,100] smooth_scales=bfloat16[100]",
    DYNAMIC "x=float16[26,72] smooth_scales=float16[5,72] group_index=int32[5]",
    DYNAMIC ASYMMETRIC "x=float16[26,72] smooth_scales=float16[3,72] group_index=int32[3] "
            "dst_type=int32",
    DYNAMIC_950 "x=bfloat16[26,100] smooth_scales=bfloat16[100] dst_type=float8_e4m3fn",
    DYNAMIC_950 ASYMMETRIC "x=float16[26,100] smooth_scales=float16[4,100] group_index=int32[4]",
    DYNAMIC_950 "x=float16[2,40,26] smooth_scales=float16[40] quant_mode=perchannel dst_type=int4",
    DYNAMIC_950 ASYMMETRIC "x=bfloat16[70,27] quant_mode=perchannel dst_type=float8_e5m2",
    DYNAMIC_950 "x=float16[26,100] quant_mode=pertensor dst_type=hifloat8 dst_type_max=224",
    DYNAMIC_950 ASYMMETRIC "x=bfloat16[26,72] smooth_scales=bfloat16[3,72] group_index=int32[3] "
                "quant_mode=pertensor",
    DYNAMIC_950 ASYMMETRIC "x=bfloat16[26,100] dst_type=hifloat8",
    DYNAMIC "x=bfloat16[13,4096]",
    DYNAMIC "x=float16[8,16500]",
    DYNAMIC ASYMMETRIC "x=bfloat16[8,10300] smooth_scales=bfloat16[10300]",
    DYNAMIC "x=bfloat16[8,11500] smooth_scales=bfloat16[11500]",
    DYNAMIC ASYMMETRIC "x=float16[8,20500] dst_type=int4",
    DYNAMIC "x=float16[8,11500] smooth_scales=float16[3,11500] group_index=int32[3]",
    NULL};

#define MX "dynamic_mx_quant "
const char *const mx_calls[] = {
    MX "x=bfloat16[14,160] dst_type=float8_e4m3fn",
    MX "x=float16[14,150] dst_type=float8_e5m2 scale_alg=1 max_low_bound=0.001",
    MX "x=float32[14,150] dst_type=float8_e4m3fn scale_alg=1",
    MX "x=float16[14,150] round_mode=round",
    MX "x=bfloat16[14,160] dst_type=float4_e1m2 round_mode=floor",
    MX "x=float32[14,150] scale_alg=2 dst_type_max=7",
    MX "x=bfloat16[14,150] scale_alg=2 dst_type_max=9",
    MX "x=float16[14,150] blocksize=64 dst_type=float8_e4m3fn",
    MX "x=bfloat16[14,120] blocksize=64",
    MX "x=float32[2,70,14] axis=1 scale_alg=2",
    MX "x=bfloat16[2,70,15] axis=-2 dst_type=float8_e5m2",
    MX "x=float16[40,130] axis=0 scale_alg=2 dst_type_max=6 round_mode=floor",
    MX "x=float32[40,66] axis=0 scale_alg=2 dst_type_max=10",
    MX "x=bfloat16[130,20] axis=0 blocksize=64 dst_type=float8_e4m3fn scale_alg=1",
    MX "x=float16[70,40] axis=0 blocksize=64 dst_type=float4_e1m2",
    MX "x=float16[130,14] axis=0 blocksize=96 round_mode=round",
    NULL};

const char *const quantize_calls[] = {
    "quantize x=float32[24,100] scales=float32[1] dtype=int8",
    "quantize x=float16[24,100] scales=float32[1] zero_points=int32[1] dtype=uint8",
    "quantize x=float32[24,100] scales=float32[100] zero_points=int8[100] dtype=int8",
    "quantize x=bfloat16[24,100] scales=bfloat16[100] zero_points=bfloat16[100] dtype=int8",
    "quantize x=float16[2,12,100] scales=float16[12] zero_points=uint8[12] dtype=uint8",
    "quantize x=float32[2,12,100] scales=float32[1,12,1] dtype=float8_e4m3fn",
    "quantize x=float16[120,20] scales=float32[20] zero_points=float32[20] dtype=float8_e5m2",
    "quantize x=float32[120,20] scales=float32[20] dtype=hifloat8",
    "quantize x=float32[24,100] scales=float32[24] zero_points=int32[24] axis=0 dtype=int32",
    "quantize x=bfloat16[24,100] scales=float32[100] zero_points=float32[100] dtype=hifloat8",
    "quantize x=bfloat16[24,100] scales=float16[100] dtype=uint8",
    NULL};

#define DEQUANT "dequant_swiglu_quant "
#define DEQUANT_950 "dequant_swiglu_quant soc=ascend950 "
#define BY_AMAX "quant_mode=dynamic "
#define GROUPED_X "x=int32[30,128] weight_scale=float32[4,128] activation_scale=float32[30] " \
    "group_index=int64[4] "
#define PLAIN_X "x=int32[26,144] weight_scale=float32[144] activation_scale=float32[26] "
const char *const dequant_calls[] = {
    DEQUANT BY_AMAX GROUPED_X "quant_scale=float32[4,64] activate_left=true",
    DEQUANT BY_AMAX GROUPED_X "bias=float32[4,128] swiglu_mode=1",
    DEQUANT GROUPED_X "bias=int32[4,128] quant_scale=float16[4,64] quant_offset=float16[4,64] "
            "swiglu_mode=2",
    DEQUANT "x=bfloat16[30,128] group_index=int64[8] quant_scale=float32[8] "
            "quant_offset=float32[8] swiglu_mode=3",
    DEQUANT BY_AMAX "x=int32[40,128] weight_scale=float32[32,128] group_index=int64[32] "
            "swiglu_mode=3 clamp_limit=10",
    DEQUANT BY_AMAX PLAIN_X "quant_scale=float32[72]",
    DEQUANT BY_AMAX PLAIN_X "bias=int32[144] quant_scale=float32[1]",
    DEQUANT PLAIN_X "bias=bfloat16[144] quant_scale=float32[1] quant_offset=float32[1]",
    DEQUANT BY_AMAX "x=float16[26,100] activate_left=true",
    DEQUANT_950 BY_AMAX GROUPED_X "bias=float16[4,128] quant_scale=float32[4,64] "
                "dst_type=float8_e4m3fn",
    DEQUANT_950 BY_AMAX "x=bfloat16[26,128] swiglu_mode=1 dst_type=float4_e2m1 round_mode=floor",
    DEQUANT_950 BY_AMAX PLAIN_X "bias=int32[144] dst_type=float4_e1m2",
    DEQUANT_950 PLAIN_X "quant_scale=float32[72] dst_type=hifloat8 round_mode=round swiglu_mode=1",
    DEQUANT_950 "x=float16[30,100] group_index=int32[3] quant_scale=float32[3,50] "
                "quant_offset=float32[3,50] dst_type=float8_e5m2",
    DEQUANT "x=float16[26,100] quant_scale=float32[50] quant_offset=float32[50]",
    DEQUANT "x=int32[26,100] weight_scale=float32[100] bias=int32[100]",
    DEQUANT BY_AMAX PLAIN_X "bias=float16[144]",
    DEQUANT BY_AMAX "x=bfloat16[13,8400]",
    DEQUANT_950 BY_AMAX "x=int32[8,10300] weight_scale=float32[10300] swiglu_mode=1",
    DEQUANT_950 "x=bfloat16[4,10300] quant_scale=float32[1] quant_offset=float32[1]",
    NULL};
/* clang-format on */
