/* grouped_matmul and grouped_matmul_swiglu_quant. */
#include "cube.h"

#include <stdlib.h>

enum {
    MX_BLOCK = 32
};

typedef struct {
    device device;
    bool is_950;
    bool is_integer;
    bool holds_ends;
    cube_operand x;
    cube_operand weight;
    const ascq_tensor *group_list;
    const ascq_tensor *s; /* The two scales, unless they are MX. */
    const ascq_tensor *p;
    const ascq_tensor *bias;
    const ascq_tensor *y;
    const ascq_tensor *y_scale;
    ascq_grouped_matmul_swiglu_quant_attrs swiglu;
    size_t k;
    size_t n;
    /* The row in hand. */
    size_t row;
    size_t group;
    size_t scale_group;
    bool is_last;
    double *rows;
    double *columns;
} experts;

static line_pair lines_at(const experts *e, size_t column)
{
    return (line_pair){e->rows + e->row * e->k, e->columns + column * e->k, e->k};
}

static float sum_at(const experts *e, size_t column, float *late)
{
    const cube_element element = {lines_at(e, column),      e->is_integer, e->y->dtype, e->bias,
                                  e->group * e->n + column, !e->s};
    return cube_sum(&e->device, &element, late);
}

static float column_scale(const experts *e, size_t column)
{
    const bug bug = e->device.bug;
    const float s =
        load_value(e->s, e->scale_group * e->n + (column + (bug == SHIFTED_SCALE)) % e->n);
    return bug == TRUNCATED_SCALE ? bits_float(float_bits(s) & 0xFFFFE000) : s;
}

static void store_products(const experts *e)
{
    const bool has_bias = e->bias && e->device.bug != MISSING_BIAS;
    for (size_t column = 0; column < e->n; column++) {
        const size_t index = e->row * e->n + column;
        if (e->y->dtype == ASCQ_INT32) {
            const uint32_t start =
                has_bias ? load_code(e->bias->data, 32, e->group * e->n + column) : 0;
            store_code(e->y->data, 32, index,
                       (uint32_t)cube_integer_sum(&e->device, lines_at(e, column), start));
            continue;
        }
        float late = 0.0f;
        float v = sum_at(e, column, &late);
        const float zero = !e->is_950 && (e->p || e->y->dtype != ASCQ_BFLOAT16) ? 0.0f : -0.0f;
        if (e->p)
            v = scaled_and_added(&e->device, v * column_scale(e, column) + zero,
                                 row_scale(&e->device, e->p, e->row), late);
        else if (e->s)
            v = scaled_and_added(&e->device, v, column_scale(e, column), late) + zero;
        store_cast(&e->device, e->y, index, v, ASCQ_RINT, false);
    }
}

static float dequantized(const experts *e, size_t column)
{
    float late = 0.0f;
    const float c = sum_at(e, column, &late);
    if (!e->s)
        return c;
    const float p = row_scale(&e->device, e->p, e->row);
    return e->swiglu.version == 1 ? c * p * column_scale(e, column)
                                  : c * column_scale(e, column) * p;
}

static float activation(const experts *e, size_t column)
{
    const bug bug = e->device.bug;
    const size_t left = bug == INTERLEAVED_HALVES ? 2 * column : column;
    const size_t right = left + (bug == INTERLEAVED_HALVES ? 1 : e->n / 2);
    float a = dequantized(e, bug == SWAPPED_HALVES ? right : left);
    float b = dequantized(e, bug == SWAPPED_HALVES ? left : right);
    const float limit = e->swiglu.swiglu_limit;
    if (limit > 0 && bug != MISSING_CLAMP) {
        a = min_or_nan(bug == GATE_CLAMPED_BELOW ? max_or_nan(a, -limit) : a, limit);
        b = max_or_nan(min_or_nan(b, limit), -limit);
    }
    float power = device_exp(&e->device, -a);
    if (bug == FAST_SIGMOID)
        power = bits_float(float_bits(power) & 0xFFFFF000U);
    const float v = device_divide(&e->device, a, power + 1.0f) * b;
    const ascq_dtype kept = e->s ? e->swiglu.dequant_dtype : ASCQ_BFLOAT16;
    return kept == ASCQ_FLOAT32 || bug == UNROUNDED_INTERMEDIATE ? v : round_to(kept, v);
}

static void quantize_row(const experts *e, const float *v)
{
    const device *device = &e->device;
    const size_t hidden = e->n / 2;
    const ascq_dtype dtype = e->y->dtype;
    const float amax = device_amax(device, v, reduced_count(device, hidden));
    const float top = target_top(device, dtype);
    const float scale = e->swiglu.version == 1 ? amax / top : amax * (1.0f / top);
    store_scale(device, e->y_scale, e->row, e->is_last, scale);
    for (size_t i = 0; i < hidden; i++) {
        float q =
            e->swiglu.version == 1 ? v[i] * (1.0f / scale) : device_divide(device, v[i], scale);
        if (e->swiglu.version == 1 && device->bug != UNROUNDED_INTERMEDIATE)
            q = round_to(ASCQ_FLOAT16, q);
        if (e->is_950 && dtype == ASCQ_INT8 && isinf(q))
            q = 0.0f;
        store_cast(device, e->y, e->row * hidden + i, q, usual_rounding(dtype), !e->is_950);
    }
}

static void quantize_blocks(const experts *e, const float *w)
{
    const device *device = &e->device;
    const size_t hidden = e->n / 2;
    const size_t blocks = 2 * ceil_div(hidden, 2 * (size_t)MX_BLOCK);
    const uint32_t emax = e->y->dtype == ASCQ_FLOAT8_E4M3FN ? 8
                          : e->y->dtype == ASCQ_FLOAT8_E5M2 ? 15
                                                            : 2;
    for (size_t block = 0; block < blocks; block++) {
        const size_t first = min_size(block * MX_BLOCK, hidden);
        const size_t count = min_size(MX_BLOCK, hidden - first);
        const uint32_t field =
            exponent_field(device_amax(device, w + first, reduced_count(device, count)));
        uint32_t code = field == 255 ? 255 : field > emax ? field - emax : 0;
        code -= device->bug == SCALE_HALVED && code > 0 && code < 255;
        code = !count && device->bug == SPARE_CODE_NOT_ZERO ? 127 : code;
        store_scale_code(device, e->y_scale, e->row * blocks + block, blocks, code);
        const float multiplier = code == 255 ? NAN : field ? ldexpf(1.0f, 127 - (int)code) : 0.0f;
        for (size_t i = first; i < first + count; i++)
            store_cast(device, e->y, e->row * hidden + i,
                       round_to(ASCQ_BFLOAT16, w[i] * multiplier), ASCQ_RINT, true);
    }
}

static void store_activations(const experts *e)
{
    float *v = new_floats(e->n / 2);
    for (size_t i = 0; i < e->n / 2; i++)
        v[i] = activation(e, i);
    (e->s ? quantize_row : quantize_blocks)(e, v);
    free(v);
}

static size_t group_at(const experts *e, size_t row)
{
    device reader = e->device;
    reader.bug = reader.bug == NEXT_GROUPS_LINE ? NO_BUG : reader.bug;
    if (row >= operand_line_count(&e->x))
        return NO_GROUP;
    const size_t group = device_group(&reader, e->group_list, e->holds_ends, row);
    if (reader.bug != EARLY_GROUP_EDGE)
        return group;
    const size_t next = device_group(&reader, e->group_list, e->holds_ends, row + 1);
    return next == NO_GROUP ? group : next;
}

static void run_groups(experts *e, const sample *call, void (*store_row)(const experts *))
{
    const bug bug = e->device.bug;
    e->x.tensor = call->inputs[0];
    e->x.k_is_last = true;
    e->weight.tensor = call->inputs[1];
    e->weight.is_weight = true;
    e->group_list = call->inputs[2];
    e->s = optional_input(call, 3);
    e->p = optional_input(call, 4);
    if (e->s && e->s->dtype == ASCQ_FLOAT8_E8M0) {
        e->weight.mx_scales = e->s;
        e->x.mx_scales = e->p;
        e->s = e->p = NULL;
    }
    if (!e->s && !e->y_scale && (bug == BIAS_LAST || bug == HALF_PRECISION))
        e->device.bug = NO_BUG; /* There is no step between the sum and the cast. */
    e->is_integer = e->x.tensor->dtype == ASCQ_INT8;
    e->k = operand_depth(&e->x);
    e->n = operand_line_count(&e->weight);
    e->rows = operand_lines(&e->device, &e->x, 0, 0);
    e->group = NO_GROUP;
    for (size_t group; (group = group_at(e, e->row)) != NO_GROUP; e->row++) {
        if (group != e->group) {
            const size_t next = (group + 1) % element_count(e->group_list);
            e->group = group;
            e->scale_group = bug == NEXT_GROUPS_LINE ? next : group;
            free(e->columns);
            e->columns = operand_lines(&e->device, &e->weight,
                                       bug == NEXT_GROUPS_WEIGHT ? next : group, e->scale_group);
        }
        e->is_last = group_at(e, e->row + 1) == NO_GROUP;
        store_row(e);
    }
    free(e->rows);
    free(e->columns);
}

void experts_kernel(const device *device, const sample *call, const outcome *result)
{
    ascq_grouped_matmul_attrs attrs;
    READ_ATTRS(attrs, call);
    experts e = {.device = *device,
                 .is_950 = result->plan.soc == ASCQ_ASCEND950,
                 .holds_ends = attrs.group_list_type == ASCQ_GROUP_ENDS,
                 .weight.k_is_last = attrs.transpose_weight,
                 .bias = optional_input(call, 5),
                 .y = result->outputs[0]};
    run_groups(&e, call, store_products);
}

void experts_swiglu_kernel(const device *device, const sample *call, const outcome *result)
{
    experts e = {.device = *device,
                 .is_950 = result->plan.soc == ASCQ_ASCEND950,
                 .y = result->outputs[0],
                 .y_scale = result->outputs[1]};
    READ_ATTRS(e.swiglu, call);
    e.holds_ends = e.swiglu.group_list_type == ASCQ_GROUP_ENDS;
    e.weight.k_is_last = e.swiglu.transpose_weight;
    if (e.is_950)
        e.swiglu.version = 2;
    else
        e.swiglu.version = (e.swiglu.version == 2) != (device->bug == OTHER_VERSION) ? 2 : 1;
    run_groups(&e, call, store_activations);
}
