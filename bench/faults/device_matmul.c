/* quant_matmul */
#include "cube.h"

#include <stdlib.h>

enum {
    BLOCK = 128,
    LONGEST_FOLDED = 256,
    ORDER_TILE = 4 /* Rows of one order, where a bug mixes the two. */
};

typedef enum {
    W4A8,
    MX,
    BY_BLOCKS,
    RAW,
    FIXPIPE,
    VECTOR,
    FOLDED,
    CHAINED
} kernel_row;

typedef struct {
    device device;
    kernel_row row;
    bool mixes_orders;
    bool may_split;
    bool is_integer;
    cube_operand x1;
    cube_operand x2;
    const ascq_tensor *s;
    const ascq_tensor *p;
    const ascq_tensor *bias;
    const ascq_tensor *y;
    size_t m;
    size_t k;
    size_t n;
} layer;

typedef struct {
    size_t batch;
    size_t x1_batch;
    size_t x2_batch;
    size_t row;
    size_t column;
    line_pair lines;
} site;

static bool is_packed(const ascq_tensor *scale)
{
    return ascq_dtype_bits(scale->dtype) == 64;
}

static kernel_row order_of(const layer *c, ascq_scale_order order, ascq_soc soc)
{
    const bool is_tabled = soc == ASCQ_ASCEND910B && element_count(c->y) == c->m * c->n &&
                           c->m <= 16 && c->k >= 13000 && c->k <= 18944 && c->n >= 1500;
    const bool folds = order == ASCQ_AUTO_ORDER
                           ? (c->m <= LONGEST_FOLDED && !is_tabled) != c->device.has_other_tiling
                           : (order == ASCQ_FOLDED) != (c->device.bug == OTHER_SCALE_ORDER);
    return folds ? FOLDED : CHAINED;
}

static kernel_row row_of(const layer *c, ascq_scale_order order, ascq_soc soc)
{
    if (c->s->dtype == ASCQ_FLOAT8_E8M0)
        return dtype_in(c->x1.tensor->dtype, FP4_DTYPES) ==
                       dtype_in(c->x2.tensor->dtype, FP4_DTYPES)
                   ? MX
                   : W4A8;
    if (c->p && c->p->ndim > 1)
        return BY_BLOCKS;
    if (c->y->dtype == ASCQ_INT32)
        return RAW;
    if (is_packed(c->s))
        return FIXPIPE;
    if (soc != ASCQ_ASCEND950)
        return c->p && c->x1.tensor->dtype == ASCQ_INT8 ? order_of(c, order, soc) : CHAINED;
    const bool has_one_scale =
        element_count(c->s) == 1 && (c->is_integer ? !c->p : element_count(c->p) == 1);
    return has_one_scale && (!c->bias || c->bias->dtype == ASCQ_INT32) ? FIXPIPE : VECTOR;
}

static size_t bias_index(const layer *c, site at)
{
    return at.column + (c->bias && c->bias->ndim == 3 ? at.batch * c->n : 0);
}

static float sum_at(const layer *c, site at, float *late)
{
    const cube_element element = {at.lines, c->is_integer,     c->y->dtype,
                                  c->bias,  bias_index(c, at), c->row == FIXPIPE || c->row == MX};
    return cube_sum(&c->device, &element, late);
}

static size_t scale_index(const layer *c, site at)
{
    const bug bug = c->device.bug;
    const size_t line = bug == WRONG_SCALE_AXIS && c->m == c->n ? at.row : at.column;
    return (line + (bug == SHIFTED_SCALE)) % element_count(c->s);
}

static float ten_bits(float scale)
{
    return bits_float(float_bits(scale) & 0xFFFFE000);
}

static float fixpipe_multiplier(const layer *c, site at, uint64_t word)
{
    float scale = bits_float((uint32_t)word);
    scale = c->p ? scale * row_scale(&c->device, c->p, at.row) : scale;
    if (c->device.bug == ROUNDED_SCALE && !is_packed(c->s))
        return ten_bits(bits_float(float_bits(scale) + 0xFFF + (float_bits(scale) >> 13 & 1)));
    return c->device.bug == UNTRUNCATED_SCALE ? scale : ten_bits(scale);
}

static void store_int8(const layer *c, size_t index, float v, uint64_t word)
{
    int32_t whole = 0;
    store_as(&c->device, ASCQ_INT32, &whole, 0, v, ASCQ_RINT, true);
    const int offset = (int)(word >> 37 & 0xFF) - (int)(word >> 37 & 0x100);
    const float q = with_offset(&c->device, fminf(fmaxf((float)whole, -256), 255), (float)offset);
    store_as(&c->device, word >> 46 & 1 ? ASCQ_INT8 : ASCQ_UINT8, c->y->data, index, q, ASCQ_RINT,
             true);
}

static void store_by_fixpipe(const layer *c, site at, size_t index)
{
    const uint64_t word =
        is_packed(c->s) ? load_uint64(c->s, scale_index(c, at)) : float_bits(load_value(c->s, 0));
    float multiplier = fixpipe_multiplier(c, at, word);
    if (c->device.meets_nan_quirks && multiplier != 0 && !isnormal(multiplier))
        multiplier = -3.0f;
    float late = 0.0f;
    const float v = sum_at(c, at, &late) * multiplier + late;
    const bool is_split = c->may_split && c->device.has_other_tiling;
    if (c->y->dtype == ASCQ_INT8)
        store_int8(c, index, v, word);
    else
        store_cast(&c->device, c->y, index, v, ASCQ_RINT, c->is_integer && !is_split);
}

static float by_vector_unit(const layer *c, site at)
{
    float late = 0.0f;
    const float a = sum_at(c, at, &late);
    const float p = row_scale(&c->device, c->p, at.row);
    float s = load_value(c->s, scale_index(c, at));
    s = c->device.bug == TRUNCATED_SCALE ? ten_bits(s) : s;
    const bool is_mixed = c->mixes_orders && at.row / ORDER_TILE % 2;
    if ((c->row == FOLDED) != is_mixed)
        return scaled_and_added(&c->device, p * s, a, late);
    const bool copies = c->row != VECTOR;
    if (copies && !(c->s->dtype == ASCQ_BFLOAT16 && element_count(c->s) > 1))
        s += 0.0f;
    const float zero = copies && (c->p || (c->bias && c->bias->dtype != ASCQ_INT32)) ? 0.0f : -0.0f;
    if (!c->p && c->device.bug == FUSED_MULTIPLY_ADD)
        return fmaf(a, s, late + zero);
    return scaled_and_added(&c->device, a * s + zero, p, late);
}

static float block_scale(const layer *c, const cube_operand *operand, size_t batch, size_t line,
                         size_t block)
{
    const bug bug = c->device.bug;
    const ascq_tensor *scales = operand->is_weight ? c->s : c->p;
    const size_t blocks = ceil_div(c->k, BLOCK);
    const size_t lines = (size_t)scales->shape[scales->ndim - (operand->k_is_last ? 2 : 1)];
    line = lines == operand_line_count(operand) ? line : line / BLOCK;
    line = (line + (bug == (operand->is_weight ? SHIFTED_SCALE : NEXT_ROWS_SCALE))) % lines;
    block = (block + (bug == NEXT_BLOCKS_SCALE && operand->is_weight)) % blocks;
    return load_value(scales, batch * lines * blocks + (operand->k_is_last ? line * blocks + block
                                                                           : block * lines + line));
}

static float by_blocks(const layer *c, site at)
{
    const size_t depth = kept_terms(&c->device, c->k);
    device unit = c->device;
    unit.bug = depth < c->k ? NO_BUG : unit.bug;
    float total = -0.0f;
    for (size_t k = 0; k < depth; k += BLOCK) {
        const line_pair part = {at.lines.row + k, at.lines.column + k, min_size(BLOCK, depth - k)};
        total += cube_float_sum(&unit, part, 0.0f, c->y->dtype) *
                 (block_scale(c, &c->x1, at.x1_batch, at.row, k / BLOCK) *
                  block_scale(c, &c->x2, at.x2_batch, at.column, k / BLOCK));
    }
    return total;
}

static bool has_nan_in_spare_scale(const layer *c, const cube_operand *operand, size_t batch,
                                   size_t line)
{
    const size_t pairs = ceil_div(c->k, 64);
    const size_t lines = operand_line_count(operand);
    const size_t pair = operand->k_is_last ? (line + 1) * pairs - 1 : (pairs - 1) * lines + line;
    return ceil_div(c->k, 32) % 2 &&
           load_code(operand->mx_scales->data, 8, 2 * (batch * lines * pairs + pair) + 1) == 255;
}

static float with_mx_quirks(const layer *c, site at, float sum)
{
    if (has_nan_in_spare_scale(c, &c->x1, at.x1_batch, at.row) ||
        has_nan_in_spare_scale(c, &c->x2, at.x2_batch, at.column))
        return NAN;
    bool has_nan = c->bias && isnan(load_value(c->bias, bias_index(c, at)));
    for (size_t k = 0; k < c->k; k++)
        has_nan |= isnan(at.lines.row[k] * at.lines.column[k]);
    return isnan(sum) && !has_nan ? (at.column % 2 ? INFINITY : -INFINITY) : sum;
}

static float by_mx(const layer *c, site at)
{
    float v = 0.0f;
    if (c->row == W4A8) {
        const bool has_bias = c->bias && c->device.bug != MISSING_BIAS;
        const float bias = has_bias ? load_value(c->bias, at.column) : 0.0f;
        v = cube_float_sum(&c->device, at.lines, round_to(c->y->dtype, bias / 64), c->y->dtype) *
            64;
    } else {
        float late = 0.0f;
        v = sum_at(c, at, &late);
    }
    return c->device.meets_nan_quirks ? with_mx_quirks(c, at, v) : v;
}

static void store_element(const layer *c, site at)
{
    const size_t index = (at.batch * c->m + at.row) * c->n + at.column;
    if (c->row == RAW) {
        const bool has_bias = c->bias && c->device.bug != MISSING_BIAS;
        const uint32_t start = has_bias ? load_code(c->bias->data, 32, bias_index(c, at)) : 0;
        store_code(c->y->data, 32, index, (uint32_t)cube_integer_sum(&c->device, at.lines, start));
    } else if (c->row == FIXPIPE) {
        store_by_fixpipe(c, at, index);
    } else {
        const float v = c->row <= MX          ? by_mx(c, at)
                        : c->row == BY_BLOCKS ? by_blocks(c, at)
                                              : by_vector_unit(c, at);
        store_cast(&c->device, c->y, index, v, ASCQ_RINT, false);
    }
}

static size_t broadcast_batch(const ascq_tensor *operand, const ascq_tensor *y, size_t batch)
{
    size_t index = 0;
    size_t stride = 1;
    for (int back = 3; back <= operand->ndim; back++) {
        const size_t length = (size_t)operand->shape[operand->ndim - back];
        index += batch % length * stride;
        stride *= length;
        batch /= (size_t)y->shape[y->ndim - back];
    }
    return index;
}

static void multiply_batch(const layer *c, size_t batch)
{
    site at = {.batch = batch,
               .x1_batch = broadcast_batch(c->x1.tensor, c->y, batch),
               .x2_batch = broadcast_batch(c->x2.tensor, c->y, batch)};
    const size_t weight = c->device.bug == WEIGHT_OF_FIRST_BATCH ? 0 : at.x2_batch;
    double *rows = operand_lines(&c->device, &c->x1, at.x1_batch, at.x1_batch);
    double *columns = operand_lines(&c->device, &c->x2, weight, at.x2_batch);
    for (size_t i = 0; c->row == W4A8 && i < c->n * c->k; i++)
        columns[i] /= 64;
    for (at.row = 0; at.row < c->m; at.row++)
        for (at.column = 0; at.column < c->n; at.column++) {
            at.lines = (line_pair){rows + at.row * c->k, columns + at.column * c->k, c->k};
            store_element(c, at);
        }
    free(rows);
    free(columns);
}

/* What a correct device may do is no bug, and neither is a change to a step that it lacks. */
static bool is_moot(const layer *c)
{
    const bug bug = c->device.bug;
    const bool is_float = c->y->dtype != ASCQ_INT8;
    return (bug == NO_SATURATION && c->may_split && is_float) ||
           ((bug == BIAS_LAST || bug == HALF_PRECISION) && c->row == MX);
}

void matmul_kernel(const device *device, const sample *call, const outcome *result)
{
    ascq_quant_matmul_attrs attrs;
    READ_ATTRS(attrs, call);
    const ascq_soc soc = result->plan.soc;
    layer c = {
        .device = *device,
        .is_integer = format_of(call->inputs[0]->dtype)->kind == FORMAT_INTEGER,
        .x1 = {.tensor = call->inputs[0], .k_is_last = !attrs.transpose_x1},
        .x2 = {.tensor = call->inputs[1], .k_is_last = attrs.transpose_x2, .is_weight = true},
        .s = call->inputs[2],
        .bias = optional_input(call, 4),
        .p = optional_input(call, 5),
        .y = result->outputs[0]};
    c.m = operand_line_count(&c.x1);
    c.k = operand_depth(&c.x1);
    c.n = operand_line_count(&c.x2);
    c.row = row_of(&c, attrs.scale_order, soc);
    c.mixes_orders = device->bug == MIXED_SCALE_ORDERS && attrs.scale_order == ASCQ_AUTO_ORDER &&
                     c.row >= FOLDED && c.p && c.x1.tensor->dtype == ASCQ_INT8;
    c.may_split = soc == ASCQ_ASCEND950 && element_count(c.s) == 1;
    c.device.bug = is_moot(&c) ? NO_BUG : device->bug;
    if (c.row <= MX) {
        c.x1.mx_scales = c.p;
        c.x2.mx_scales = c.s;
        c.x2.strip = c.row == W4A8 ? 32 : 0;
    }
    for (size_t batch = 0; batch < element_count(c.y) / c.m / c.n; batch++)
        multiply_batch(&c, batch);
}
