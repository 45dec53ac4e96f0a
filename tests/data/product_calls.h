/* Calls of a usual size, one for each way in which a product's data is made. */
#ifndef ASCQ_TESTS_PRODUCT_CALLS_H
#define ASCQ_TESTS_PRODUCT_CALLS_H

#define INT8S "quant_matmul x1=int8[27,200] x2=int8[200,70] "
#define ON_950 "quant_matmul soc=ascend950 "
#define MX ON_950 "group_size=4295032864 pertoken_scale=float8_e8m0[27,4,2] "
#define GROUPED "grouped_matmul split_item=2 group_type=0 group_list=int64[4] "
#define GATED "grouped_matmul_swiglu_quant group_list=int64[3] "
#define GATED_MX                                                                                   \
    GATED "soc=ascend950 dequant_mode=2 quant_mode=2 x_scale=float8_e8m0[27,2,2] "                 \
          "weight_scale=float8_e8m0[3,2,128,2] "

#define STATIC_INT8 INT8S "scale=uint64[70] bias=int32[70] dtype=int8"
#define STATIC_FLOAT16 INT8S "scale=int64[70] bias=int32[70] dtype=float16"
#define DYNAMIC INT8S "scale=float32[70] pertoken_scale=float32[27] bias=float16[70] dtype=float16"
#define MXFP8                                                                                      \
    MX "x1=float8_e4m3fn[27,200] x2=float8_e5m2[200,70] scale=float8_e8m0[4,70,2] "                \
       "bias=float32[70] dtype=float16"
#define EXPERTS                                                                                    \
    GROUPED "x=int8[27,72] weight=int8[4,72,40] scale=bfloat16[4,40] per_token_scale=float32[27] " \
            "bias=int32[4,40] output_dtype=bfloat16"
#define BLOCKS                                                                                     \
    ON_950 "x1=float8_e4m3fn[27,300] x2=float8_e4m3fn[300,260] scale=float32[3,3] "                \
           "pertoken_scale=float32[27,3] group_size=4303356032 dtype=bfloat16"
#define INT4S "quant_matmul x1=int32[27,16] x2=int32[128,9] scale=uint64[72] dtype=float16"
#define PLAIN                                                                                      \
    GROUPED "x=float16[27,200] weight=float16[4,200,40] bias=float16[4,40] group_list_type=1"
#define LIMITED                                                                                    \
    GATED "x=int8[27,64] weight=int8[3,64,128] weight_scale=float16[3,128] x_scale=float32[27] "   \
          "swiglu_limit=7"

static const char *const product_calls[] = {
    STATIC_INT8,
    STATIC_FLOAT16,
    DYNAMIC,
    MXFP8,
    EXPERTS,
    INT8S "scale=uint64[1] dtype=int8",
    INT8S "scale=float32[1] bias=int32[70] dtype=int32",
    INT8S "scale=bfloat16[70] bias=int32[70] dtype=bfloat16",
    INT8S "scale=float32[1] pertoken_scale=float32[27] dtype=float16",
    "quant_matmul x1=int8[1,4100] x2=int8[70,4100] transpose_x2=true scale=float32[70] "
    "pertoken_scale=float32[1] bias=float32[70] dtype=bfloat16",
    "quant_matmul x1=int8[2,64,14] transpose_x1=true x2=int8[2,64,40] scale=float32[40] "
    "pertoken_scale=float32[14] bias=int32[2,1,40] dtype=bfloat16",
    INT4S,
    ON_950
    "x1=hifloat8[27,200] x2=hifloat8[200,70] scale=uint64[70] bias=float32[70] dtype=bfloat16",
    ON_950 "x1=float8_e5m2[27,200] x2=float8_e4m3fn[200,70] scale=float32[70] "
           "pertoken_scale=float32[27] bias=float32[70] dtype=float32",
    ON_950 "x1=float8_e4m3fn[27,200] x2=float8_e4m3fn[200,70] scale=float32[1] "
           "pertoken_scale=float32[1] dtype=float16",
    BLOCKS,
    MX "x1=float4_e2m1[27,200] x2=float4_e2m1[70,200] transpose_x2=true scale=float8_e8m0[70,4,2] "
       "dtype=bfloat16",
    MX "x1=float8_e4m3fn[27,200] x2=float4_e2m1[70,200] transpose_x2=true "
       "scale=float8_e8m0[70,4,2] bias=float16[1,70] dtype=float16",
    PLAIN,
    GROUPED "x=bfloat16[27,200] weight=bfloat16[4,40,200] transpose_weight=true bias=float32[4,40]",
    LIMITED,
    GATED "soc=ascend950 x=float8_e4m3fn[27,100] weight=float8_e4m3fn[3,100,128] "
          "weight_scale=float32[3,128] x_scale=float32[27]",
    GATED_MX "x=float8_e4m3fn[27,100] weight=float8_e4m3fn[3,100,128]",
    GATED_MX "x=float4_e2m1[27,100] weight=float4_e2m1[3,100,128]"};

#endif
