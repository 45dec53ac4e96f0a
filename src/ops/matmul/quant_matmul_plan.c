/* What quant_matmul refuses. */
#include "ops/matmul/operands.h"
#include "ops/matmul/quant_matmul.h"

#include <inttypes.h>

enum {
    MOST_DIMS = 6
};

#define INT8 DTYPE(ASCQ_INT8)
#define INT4 DTYPE(ASCQ_INT4)
#define INT32 DTYPE(ASCQ_INT32)
#define F16 DTYPE(ASCQ_FLOAT16)
#define BF16 DTYPE(ASCQ_BFLOAT16)
#define F32 DTYPE(ASCQ_FLOAT32)
#define E8M0 DTYPE(ASCQ_FLOAT8_E8M0)
#define E2M1 DTYPE(ASCQ_FLOAT4_E2M1)
#define E4M3 DTYPE(ASCQ_FLOAT8_E4M3FN)
#define LIKE_Y (UINT64_C(1) << 63)

/* The dtypes that go together. An empty set is an input that must be left out. */
typedef struct {
    uint32_t socs;
    dtype_set x1, x2, scale, pertoken_scale, y, bias;
} variant;

#define BOTH (SOC_910B | SOC_950)

/* clang-format off */
static const variant variants[] = {
    {SOC_910B, INT8,          INT8,          PACKED_DTYPES, 0,    INT8 | F16,        INT32},
    {SOC_950,  INT8,          INT8,          PACKED_DTYPES, 0,    INT8 | F16 | BF16, INT32},
    {BOTH,     INT4,          INT4,          PACKED_DTYPES, 0,    F16,               INT32},
    {BOTH,     INT8,          INT8,          F32 | BF16,    0,    INT32,             INT32},
    {BOTH,     INT8,          INT8,          F32 | BF16,    0,    BF16,              INT32 | F32 | LIKE_Y},
    {BOTH,     INT8 | INT4,   INT8 | INT4,   F32,           F32,  F16 | BF16,        INT32 | F32 | LIKE_Y},
    {BOTH,     INT8 | INT4,   INT8 | INT4,   BF16,          F32,  BF16,              INT32 | F32 | LIKE_Y},
    {SOC_950,  NARROW_FLOATS, NARROW_FLOATS, PACKED_DTYPES, 0,    F16 | BF16 | F32,  F32},
    {SOC_950,  NARROW_FLOATS, NARROW_FLOATS, F32,           F32,  F16 | BF16 | F32,  F32},
    {SOC_950,  FP8_DTYPES,    FP8_DTYPES,    E8M0,          E8M0, F16 | BF16 | F32,  F32},
    {SOC_950,  E2M1,          E2M1,          E8M0,          E8M0, F16 | BF16 | F32,  F32},
    {SOC_950,  E4M3,          E2M1,          E8M0,          E8M0, F16 | BF16,        LIKE_Y},
};
/* clang-format on */

static ascq_status check_operand_dtypes(const job *job)
{
    const ascq_dtype x1 = unpacked_input(job, X1).dtype;
    const ascq_dtype x2 = unpacked_input(job, X2).dtype;
    const bool is_950 = runs_on(job, SOC_950);
    TRY(require_input_dtype(job, X1, INT8 | INT4 | INT32 | (is_950 ? NARROW_FLOATS | E2M1 : 0),
                            is_950 ? "" : "on the 910B, since floats need the 950,"));
    if (x1 == ASCQ_INT8 && x2 == ASCQ_INT4)
        return refuse(job->error,
                      "x2 is %s, but int8 by int4 is not modelled: it must be int8, like x1",
                      ascq_dtype_name(job->in[X2]->dtype));
    const dtype_set partners = x1 == ASCQ_FLOAT8_E4M3FN ? FP8_DTYPES | E2M1
                               : x1 == ASCQ_FLOAT8_E5M2 ? FP8_DTYPES
                               : x1 == ASCQ_INT4        ? INT4 | INT32
                                                        : DTYPE(x1);
    text when = {""};
    text_append(&when, "with %s x1", ascq_dtype_name(job->in[X1]->dtype));
    TRY(require_input_dtype(job, X2, partners, when.chars));
    if (x2 == ASCQ_FLOAT4_E2M1 && dtype_in(job->in[SCALE]->dtype, HALF_DTYPES | PACKED_DTYPES) &&
        x1 != x2)
        return refuse(job->error,
                      "scale is %s, but e4m3fn by float4 with 16-bit group scales is not "
                      "modelled: it must be float8_e8m0",
                      ascq_dtype_name(job->in[SCALE]->dtype));
    return ASCQ_OK;
}

/* Narrows the variants down, input by input, so that a refusal names what is left. */
static ascq_status check_dtypes(const job *job)
{
    TRY(check_operand_dtypes(job));
    const ascq_dtype y = ATTRS_OF(attrs_type, job).dtype;
    const ascq_dtype scale = job->in[SCALE]->dtype;
    const ascq_tensor *token_scale = job->in[PERTOKEN_SCALE];
    dtype_set scales = 0;
    dtype_set token_scales = 0;
    dtype_set results = 0;
    dtype_set biases = 0;
    for (const variant *row = variants; row < variants + COUNT_OF(variants); row++) {
        if (!runs_on(job, row->socs) || !dtype_in(unpacked_input(job, X1).dtype, row->x1) ||
            !dtype_in(unpacked_input(job, X2).dtype, row->x2))
            continue;
        scales |= row->scale;
        if (!dtype_in(scale, row->scale))
            continue;
        token_scales |= row->pertoken_scale;
        if (token_scale ? !dtype_in(token_scale->dtype, row->pertoken_scale)
                        : row->pertoken_scale != 0)
            continue;
        results |= row->y;
        if (dtype_in(y, row->y))
            biases = row->bias & LIKE_Y ? (row->bias ^ LIKE_Y) | DTYPE(y) : row->bias;
    }
    text when = {""};
    text_append(&when, "with %s x1", ascq_dtype_name(job->in[X1]->dtype));
    TRY(require_input_dtype(job, SCALE, scales, when.chars));
    text_append(&when, " and a %s scale", ascq_dtype_name(scale));
    TRY(require_input_dtype(job, PERTOKEN_SCALE, token_scales, when.chars));
    if (!results)
        return require_presence(job, PERTOKEN_SCALE, true, when.chars);
    text_append(&when, ", %s pertoken_scale,", token_scale ? "and a" : "without");
    if (scale == ASCQ_FLOAT32 && !token_scale && dtype_in(ASCQ_UINT64, scales))
        text_append(&when, " unless trans_quant_param packs the scale,");
    TRY(require_dtype("dtype", y, results, when.chars, job->error));
    text_append(&when, " to %s,", ascq_dtype_name(y));
    TRY(require_input_dtype(job, BIAS, biases, when.chars));
    return require_input_dtype(job, OFFSET, y == ASCQ_INT8 ? F32 : 0,
                               y == ASCQ_INT8 ? "" : "unless dtype is int8");
}

static ascq_status check_sizes(const job *job, int input)
{
    const ascq_tensor codes = unpacked_input(job, input);
    bool fits = codes.ndim >= 2 && codes.ndim <= MOST_DIMS;
    for (int dim = 0; dim < codes.ndim; dim++)
        fits &= codes.shape[dim] >= 1 && codes.shape[dim] <= INT32_MAX;
    if (fits)
        return ASCQ_OK;
    return refuse(job->error,
                  "%s is %s, but it must have 2 to %d dimensions, each from 1 to 2^31 - 1",
                  job->op->inputs[input].name, shape_text(&codes).chars, MOST_DIMS);
}

/* Whether the operand's batches, after any leading ones, are the last ones of y. */
static bool repeats_whole(const ascq_tensor *operand, const ascq_tensor *y)
{
    bool has_begun = false;
    for (int dim = 0; dim < operand->ndim - 2; dim++) {
        has_begun |= operand->shape[dim] > 1;
        if (has_begun && operand->shape[dim] != y->shape[dim + y->ndim - operand->ndim])
            return false;
    }
    return true;
}

static ascq_status plan_output(job *job, const quantized_matmul *call)
{
    const ascq_tensor *x1 = job->in[X1];
    const ascq_tensor *x2 = job->in[X2];
    const ascq_tensor *shorter = x1->ndim < x2->ndim ? x1 : x2;
    ascq_tensor y = with_last_dim(shorter == x1 ? x2 : x1, call->dtype, call->layout.weight.lines);
    y.shape[y.ndim - 2] = (int64_t)call->layout.x.lines;
    for (int dim = 0; dim < shorter->ndim - 2; dim++) {
        int64_t *count = &y.shape[dim + y.ndim - shorter->ndim];
        if (*count != 1 && shorter->shape[dim] != 1 && shorter->shape[dim] != *count)
            return refuse(job->error,
                          "x1 is %s and x2 is %s, but their leading dimensions must broadcast",
                          shape_text(x1).chars, shape_text(x2).chars);
        *count = *count == 1 ? shorter->shape[dim] : *count;
    }
    if (!runs_on(job, SOC_950) && !(repeats_whole(x1, &y) && repeats_whole(x2, &y)))
        return refuse(job->error,
                      "x1 is %s and x2 is %s, but on the 910B only an operand's first leading "
                      "dimensions may broadcast",
                      shape_text(x1).chars, shape_text(x2).chars);
    TRY(check_tensor("y", &y, job->error));
    add_output(job, y);
    return ASCQ_OK;
}

static ascq_status check_int4(const job *job, const matmul_layout *layout)
{
    if (job->in[X2]->ndim != 2 || !layout->x.depth_is_last)
        return refuse(job->error,
                      "x2 is %s and transpose_x1 is %s, but int4 needs two dimensions and false",
                      shape_text(job->in[X2]).chars, layout->x.depth_is_last ? "false" : "true");
    if (!runs_on(job, SOC_950) && job->in[PERTOKEN_SCALE] &&
        row_count(job->in[X1]) != layout->x.lines)
        return refuse(job->error,
                      "x1 is %s, but on the 910B int4 with pertoken_scale must be a single batch",
                      shape_text(job->in[X1]).chars);
    return ASCQ_OK;
}

static ascq_status check_w4a8(const job *job, const matmul_layout *layout)
{
    const bool are_matrices = job->in[X1]->ndim == 2 && job->in[X2]->ndim == 2;
    if (are_matrices && layout->x.depth_is_last && layout->weight.depth_is_last &&
        layout->depth % 8 == 0 && (!layout->weight.strip || layout->weight.lines % 8 == 0))
        return ASCQ_OK;
    return refuse(
        job->error,
        "x1 is %s and x2 is %s, but W4A8 needs [M, K] and [N, K], with transpose_x2 alone, "
        "and K (in FRACTAL_NZ also N) a multiple of 8",
        tensor_text(job->in[X1]).chars, tensor_text(job->in[X2]).chars);
}

static ascq_status check_nz(const job *job, const matmul_layout *layout)
{
    const ascq_dtype x1 = unpacked_input(job, X1).dtype;
    const char *x2 = ascq_dtype_name(job->in[X2]->dtype);
    if (layout->depth == 1 || layout->weight.lines == 1)
        return refuse(job->error, "x2 is %s, but that needs K and N above 1",
                      tensor_text(job->in[X2]).chars);
    if (!runs_on(job, SOC_950))
        return ASCQ_OK;
    if (x1 == ASCQ_INT4 || x1 == ASCQ_FLOAT8_E5M2 || job->in[X2]->dtype == ASCQ_FLOAT8_E5M2)
        return refuse(job->error,
                      "x1 is %s and x2 is %s in FRACTAL_NZ, but on the 950 int4 and "
                      "float8_e5m2 need ND",
                      ascq_dtype_name(job->in[X1]->dtype), x2);
    const bool has_float32_scales = x1 != ASCQ_INT8 && job->in[SCALE]->dtype == ASCQ_FLOAT32;
    if (!layout->x.depth_is_last && (x1 == ASCQ_FLOAT4_E2M1 || has_float32_scales))
        return refuse(job->error,
                      "transpose_x1 is true, but with %s x2 in FRACTAL_NZ and a %s scale "
                      "it must be false",
                      x2, ascq_dtype_name(job->in[SCALE]->dtype));
    return ASCQ_OK;
}

static ascq_status check_operands(const job *job, const matmul_layout *layout, matmul_kernel kernel)
{
    TRY(check_nibbles(job, layout));
    if (unpacked_input(job, X1).dtype == ASCQ_INT4)
        TRY(check_int4(job, layout));
    if (kernel == W4A8_KERNEL)
        TRY(check_w4a8(job, layout));
    return layout->weight.strip ? check_nz(job, layout) : ASCQ_OK;
}

/* A field may be 0 where its size follows from the shapes. */
static ascq_status check_group_size(const job *job, const matmul_layout *layout,
                                    matmul_kernel kernel)
{
    const int64_t given = ATTRS_OF(attrs_type, job).group_size;
    const bool is_mx = kernel <= MX_KERNEL;
    const size_t sizes[] = {is_mx ? MX_BLOCK : SCALED_BLOCK, layout->weight.lines_per_scale,
                            layout->x.lines_per_scale};
    const bool divides[] = {layout->depth % (is_mx ? MX_PAIR : SCALED_BLOCK) == 0,
                            layout->weight.lines % sizes[1] == 0, layout->x.lines % sizes[2] == 0};
    const int64_t usual =
        kernel <= BLOCK_KERNEL ? ASCQ_GROUP_SIZE(sizes[2], sizes[1], sizes[0]) : 0;
    bool fits = kernel == MX_KERNEL || kernel == BLOCK_KERNEL;
    for (int field = 0; field < 3; field++)
        fits &= group_field(job, field) == sizes[field] ||
                (group_field(job, field) == 0 && divides[field]);
    if (fits || given == usual || (kernel == W4A8_KERNEL && given == MX_BLOCK))
        return ASCQ_OK;
    if (!usual)
        return refuse(job->error,
                      "group_size is %" PRId64 ", but it must be 0 without MX or block "
                      "scales: other scales for groups are not modelled",
                      given);
    return refuse(job->error,
                  "group_size is %" PRId64 ", or (%zu, %zu, %zu), but for these scales it must be "
                  "%" PRId64 ", or (%zu, %zu, %zu)",
                  given, group_field(job, 2), group_field(job, 1), group_field(job, 0), usual,
                  sizes[2], sizes[1], sizes[0]);
}

static ascq_status check_scales(const job *job, const matmul_layout *layout, matmul_kernel kernel)
{
    const bool has_floats = !dtype_in(job->in[X1]->dtype, INTEGER_DTYPES);
    if (kernel == BLOCK_KERNEL && !has_floats)
        return refuse(job->error,
                      "pertoken_scale is %s, but block scales with integers are not "
                      "modelled: it must be [%zu]",
                      shape_text(job->in[PERTOKEN_SCALE]).chars, layout->x.lines);
    TRY(check_group_size(job, layout, kernel));
    if (kernel <= BLOCK_KERNEL) {
        const ascq_tensor of_x2 =
            scales_shape(job, &layout->weight, layout->depth, kernel != BLOCK_KERNEL);
        const ascq_tensor of_x1 =
            scales_shape(job, &layout->x, layout->depth, kernel != BLOCK_KERNEL);
        TRY(require_shape(job, SCALE, &of_x2, NULL));
        return require_shape(job, PERTOKEN_SCALE, &of_x1, NULL);
    }
    TRY(require_shape(job, SCALE, SHAPE((int64_t)layout->weight.lines), SHAPE(1)));
    TRY(require_shape(job, OFFSET, SHAPE((int64_t)layout->weight.lines), SHAPE(1)));
    return require_shape(job, PERTOKEN_SCALE, SHAPE((int64_t)layout->x.lines),
                         has_floats && !layout->weight.strip ? SHAPE(1) : NULL);
}

static ascq_status check_bias(const job *job, matmul_kernel kernel)
{
    const ascq_tensor *y = &job->plan.outputs[Y];
    const int64_t columns = (int64_t)last_dim(y);
    if (kernel == BLOCK_KERNEL)
        return require_presence(job, BIAS, false, "with block scales");
    if (kernel == W4A8_KERNEL)
        return require_shape(job, BIAS, SHAPE(1, columns), NULL);
    const bool has_batches = y->ndim == 3 && unpacked_input(job, X1).dtype != ASCQ_INT4;
    return require_shape(job, BIAS, SHAPE(columns),
                         has_batches ? SHAPE(y->shape[0], 1, columns) : NULL);
}

static ascq_status check_stored_rows(const job *job)
{
    for (int input = X1; !runs_on(job, SOC_950) && !has_two_orders(job) && input <= X2; input++) {
        const ascq_tensor codes = unpacked_input(job, input);
        if (last_dim(&codes) > LONGEST_STORED_ROW)
            TRY(hardware_limit(
                job, "%s is %s, but on the 910B its last dimension must be at most %d",
                job->op->inputs[input].name, tensor_text(&codes).chars, LONGEST_STORED_ROW));
    }
    return ASCQ_OK;
}

ascq_status plan_quant_matmul(job *job)
{
    TRY(check_dtypes(job));
    TRY(check_sizes(job, X1));
    TRY(check_sizes(job, X2));
    const quantized_matmul call = quant_matmul_of(job);
    const matmul_kernel kernel = matmul_kernel_for(job, &call);
    TRY(require_same_depth(job, &call.layout));
    TRY(check_operands(job, &call.layout, kernel));
    TRY(plan_output(job, &call));
    TRY(check_scales(job, &call.layout, kernel));
    TRY(check_bias(job, kernel));
    const ascq_scale_order order = ATTRS_OF(attrs_type, job).scale_order;
    if (order != ASCQ_AUTO_ORDER && !has_two_orders(job))
        return refuse(job->error,
                      "scale_order is %s, but it must be auto: only int8 with pertoken_scale "
                      "on the 910B has two orders",
                      order == ASCQ_FOLDED ? "folded" : "chained");
    job->plan.ignored_inputs = job->in[OFFSET] ? BIT(OFFSET) : 0;
    if (dtype_in(job->in[X1]->dtype, INTEGER_DTYPES))
        job->plan.ignored_attrs = ATTR_BIT(attrs_type, accumulate);
    return check_stored_rows(job);
}
