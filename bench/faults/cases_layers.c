/* Calls of the quantized layers, which reach each row of their tables. The quick mode takes the
 * first ones, a call for each kernel. */
#include "catalogue.h"

/* clang-format off */
#define QMM "quant_matmul "
#define QMM_950 "quant_matmul soc=ascend950 "
#define INT8S "x1=int8[12,72] x2=int8[72,24] "
#define TOKENS "pertoken_scale=float32[12] "
#define F16 "dtype=float16 "
#define BF16 "dtype=bfloat16 "
#define F32 "dtype=float32 "
#define MX_GROUPS "group_size=4295032864 "
#define E4M3 "float8_e4m3fn"
#define E5M2 "float8_e5m2"
#define E2M1 "float4_e2m1"
#define E8M0 "float8_e8m0"
const char *const matmul_calls[] = {
    QMM INT8S TOKENS F16 "scale=float32[24] bias=float16[24]",
    QMM "x1=int8[12,48] x2=int8[48,32] scale=uint64[32] bias=int32[32] dtype=int8",
    QMM "x1=int8[16,72] x2=int8[72,16]nz scale=float32[16] bias=int32[16] " BF16,
    QMM_950 INT8S BF16 "scale=float32[1] bias=int32[24]",
    QMM "x1=int8[2,40,12] x2=int8[2,12,40] transpose_x1=true transpose_x2=true scale=float32[12] bias=int32[2,1,12] dtype=int32",
    QMM "x1=int4[12,72] x2=int4[72,24] scale=float32[24] bias=float32[24] " TOKENS F16,
    QMM_950 "x1=" E4M3 "[12,72] x2=" E5M2 "[72,16] scale=float32[16] bias=float32[16] " TOKENS BF16,
    QMM_950 "x1=hifloat8[12,72] x2=hifloat8[72,16] scale=int64[16] bias=float32[16] " F16,
    QMM_950 MX_GROUPS F32 "x1=" E4M3 "[12,88] x2=" E5M2 "[88,16] scale=" E8M0 "[2,16,2] pertoken_scale=" E8M0 "[12,2,2] bias=float32[16]",
    QMM_950 MX_GROUPS F16 "x1=" E4M3 "[12,72] x2=" E2M1 "[16,72]nz transpose_x2=true scale=" E8M0 "[16,2,2] pertoken_scale=" E8M0 "[12,2,2] bias=float16[1,16]",
    QMM_950 "group_size=4303356032 " BF16 "x1=" E4M3 "[12,150] x2=" E4M3 "[150,12] scale=float32[2,1] pertoken_scale=float32[12,2]",
    QMM_950 INT8S F16 "scale=uint64[1]",
    QMM INT8S TOKENS BF16 "scale=bfloat16[24] bias=int32[24]",
    QMM INT8S TOKENS BF16 "scale=float32[24] scale_order=chained",
    QMM INT8S TOKENS F16 "scale=float32[1] bias=float32[24] scale_order=folded",
    QMM "x1=int8[260,40] x2=int8[40,24] scale=float32[24] pertoken_scale=float32[260] " F16,
    QMM "x1=int8[2,3,12,40] x2=int8[3,24,40]nz transpose_x2=true scale=float32[24] " TOKENS BF16,
    QMM "x1=int8[24,4100] x2=int8[4100,24] scale=int64[24] bias=int32[24] " F16,
    QMM "x1=int8[24,72] x2=int8[72,40] scale=uint64[1] offset=float32[1] dtype=int8",
    QMM "x1=int8[24,72] x2=int8[72,40] scale=bfloat16[1] bias=bfloat16[40] " BF16,
    QMM "x1=int8[24,1] x2=int8[1,40] scale=float32[40] bias=float32[40] " BF16,
    QMM "x1=int32[24,9] x2=int32[40,9] transpose_x2=true scale=uint64[40] bias=int32[40] " F16,
    QMM "x1=int4[24,80] x2=int4[80,72]nz scale=bfloat16[72] pertoken_scale=float32[24] bias=int32[72] " BF16,
    QMM_950 "x1=int8[2,1,12,72] x2=int8[3,72,24] scale=float32[24] bias=float32[24] " TOKENS F16,
    QMM_950 "x1=int8[24,72] x2=int8[72,40]nz scale=bfloat16[40] " BF16,
    QMM_950 "x1=int8[24,72] x2=int8[72,40] scale=uint64[40] bias=int32[40] " BF16,
    QMM_950 "x1=int8[24,72] x2=int8[72,40] scale=bfloat16[1] bias=bfloat16[40] " BF16,
    QMM_950 "x1=int4[2,12,72] x2=int4[72,24] scale=float32[24] " TOKENS BF16,
    QMM_950 "x1=" E4M3 "[24,520] x2=" E4M3 "[520,24] scale=float32[1] pertoken_scale=float32[1] " F16,
    QMM_950 "x1=" E5M2 "[300,24] x2=" E5M2 "[300,24] transpose_x1=true scale=uint64[1] bias=float32[24] " F32,
    QMM_950 "x1=hifloat8[24,300] x2=hifloat8[24,300]nz transpose_x2=true scale=float32[24] pertoken_scale=float32[24] " F32,
    QMM_950 "x1=" E4M3 "[12,4096] x2=" E4M3 "[4096,16] scale=float32[16] pertoken_scale=float32[1] bias=float32[16] " BF16,
    QMM_950 MX_GROUPS BF16 "x1=" E2M1 "[24,600] x2=" E2M1 "[600,24] scale=" E8M0 "[10,24,2] pertoken_scale=" E8M0 "[24,10,2] bias=float32[24]",
    QMM_950 MX_GROUPS F16 "x1=" E2M1 "[24,256] x2=" E2M1 "[32,256]nz transpose_x2=true scale=" E8M0 "[32,4,2] pertoken_scale=" E8M0 "[24,4,2]",
    QMM_950 MX_GROUPS BF16 "x1=" E5M2 "[2,130,12] x2=" E5M2 "[2,130,24] transpose_x1=true scale=" E8M0 "[2,3,24,2] pertoken_scale=" E8M0 "[2,3,12,2]",
    QMM_950 MX_GROUPS BF16 "x1=" E4M3 "[12,4096] x2=" E4M3 "[16,4096] transpose_x2=true scale=" E8M0 "[16,64,2] pertoken_scale=" E8M0 "[12,64,2]",
    QMM_950 MX_GROUPS BF16 "x1=" E4M3 "[24,544] x2=" E2M1 "[32,544] transpose_x2=true scale=" E8M0 "[32,9,2] pertoken_scale=" E8M0 "[24,9,2] bias=bfloat16[1,32]",
    QMM_950 "group_size=549764202624 " F32 "x1=hifloat8[140,130] x2=hifloat8[130,140] transpose_x1=true transpose_x2=true scale=float32[2,2] pertoken_scale=float32[2,2]",
    QMM_950 "group_size=4303356032 " F16 "x1=" E5M2 "[2,6,400] x2=" E4M3 "[2,400,132] scale=float32[2,4,2] pertoken_scale=float32[2,6,4]",
    NULL};

#define GMM "grouped_matmul split_item=2 group_type=0 group_list=int64[4] "
#define GMM_950 GMM "soc=ascend950 "
#define COUNTS "group_list_type=1 "
#define INT8_EXPERTS "x=int8[24,48] weight=int8[4,48,32] "
#define ROWS "per_token_scale=float32[24] "
const char *const experts_calls[] = {
    GMM INT8_EXPERTS ROWS "scale=bfloat16[4,32] bias=bfloat16[4,32] output_dtype=bfloat16",
    GMM COUNTS "x=int8[20,48] weight=int8[4,48,32]nz bias=int32[4,32] output_dtype=int32",
    GMM "x=float16[20,72] weight=float16[4,12,72] transpose_weight=true bias=float16[4,12]",
    GMM_950 COUNTS "x=" E2M1 "[20,72] weight=" E2M1 "[4,72,12] scale=" E8M0 "[4,2,12,2] per_token_scale=" E8M0 "[20,2,2] bias=float32[4,12] output_dtype=bfloat16",
    GMM COUNTS INT8_EXPERTS "scale=float32[4,32] bias=int32[4,32] output_dtype=float16",
    GMM INT8_EXPERTS "scale=bfloat16[4,32] output_dtype=bfloat16",
    GMM "x=int8[24,2048] weight=int8[4,16,2048]nz transpose_weight=true " ROWS "scale=float32[4,16] bias=int32[4,16] output_dtype=float16",
    GMM COUNTS "x=bfloat16[24,528] weight=bfloat16[4,528,32]nz bias=float32[4,32]",
    GMM_950 INT8_EXPERTS "output_dtype=int32",
    GMM_950 COUNTS INT8_EXPERTS ROWS "scale=float32[4,32] bias=float32[4,32] output_dtype=bfloat16",
    GMM_950 INT8_EXPERTS "scale=float32[4,32] bias=float16[4,32] output_dtype=float16",
    GMM_950 "x=" E4M3 "[24,300] weight=" E5M2 "[4,300,24] " ROWS "scale=float32[4,24] output_dtype=float16",
    GMM_950 COUNTS "x=hifloat8[24,300] weight=hifloat8[4,24,300] transpose_weight=true scale=float32[4,24] output_dtype=float32",
    GMM_950 "x=bfloat16[24,4096] weight=bfloat16[4,4096,8] bias=bfloat16[4,8]",
    GMM_950 "x=" E4M3 "[24,544] weight=" E4M3 "[4,32,544]nz transpose_weight=true scale=" E8M0 "[4,32,9,2] per_token_scale=" E8M0 "[24,9,2] output_dtype=float16",
    GMM_950 COUNTS "x=" E5M2 "[24,130] weight=" E4M3 "[4,130,24] scale=" E8M0 "[4,3,24,2] per_token_scale=" E8M0 "[24,3,2] output_dtype=float32",
    NULL};

#define GSQ "grouped_matmul_swiglu_quant group_list=int64[3] "
#define GSQ_950 GSQ "soc=ascend950 "
#define GSQ_MX GSQ_950 "dequant_mode=2 quant_mode=2 "
#define X_SCALE "x_scale=float32[20] "
const char *const experts_swiglu_calls[] = {
    GSQ X_SCALE "x=int8[20,32] weight=int8[3,32,64]nz weight_scale=float32[3,64] swiglu_limit=7",
    GSQ COUNTS X_SCALE "version=2 x=int8[20,32] weight=int8[4,32,128] weight_scale=float32[4,128]",
    GSQ_950 X_SCALE "x=" E4M3 "[20,40] weight=" E4M3 "[3,40,40] weight_scale=float32[3,40]",
    GSQ_MX "x=" E2M1 "[20,40] weight=" E2M1 "[3,40,48] weight_scale=" E8M0 "[3,1,48,2] x_scale=" E8M0 "[20,1,2]",
    GSQ X_SCALE "x=int8[20,2048] weight=int8[3,2048,64]nz weight_scale=bfloat16[3,64]",
    GSQ X_SCALE "x=int8[20,64] weight=int8[3,64,288] weight_scale=float16[3,288]",
    GSQ X_SCALE "version=2 x=int8[20,64] weight=int8[3,64,160]nz weight_scale=float32[3,160] swiglu_limit=10",
    GSQ_950 COUNTS X_SCALE "x=int8[20,72] weight=int8[3,140,72] transpose_weight=true weight_scale=float16[3,140] dequant_dtype=float16",
    GSQ_950 X_SCALE "x=int8[20,64] weight=int8[3,64,96]nz weight_scale=float32[3,96]",
    GSQ_950 X_SCALE "x=hifloat8[20,300] weight=hifloat8[3,300,72] weight_scale=bfloat16[3,72] dequant_dtype=bfloat16",
    GSQ_950 COUNTS X_SCALE "x=" E5M2 "[20,300] weight=" E4M3 "[3,300,72] weight_scale=float32[3,72] quant_dtype=" E5M2,
    GSQ_950 X_SCALE "x=" E4M3 "[20,2048] weight=" E4M3 "[3,2048,32] weight_scale=float32[3,32]",
    GSQ_MX COUNTS "x=" E4M3 "[20,288] weight=" E4M3 "[3,160,288]nz transpose_weight=true weight_scale=" E8M0 "[3,160,5,2] x_scale=" E8M0 "[20,5,2]",
    GSQ_MX "x=" E5M2 "[20,130] weight=" E5M2 "[3,130,100] weight_scale=" E8M0 "[3,3,100,2] x_scale=" E8M0 "[20,3,2]",
    GSQ_MX COUNTS "x=" E2M1 "[20,256] weight=" E2M1 "[3,256,128] weight_scale=" E8M0 "[3,4,128,2] x_scale=" E8M0 "[20,4,2] quant_dtype=" E4M3,
    NULL};
/* clang-format on */
