#include "cli/suite/samples.h"

#include "call/job.h"
#include "cli/json.h"
#include "cli/suite/row.h"

enum {
    MAX_SHAPES = 8,
    MAX_CHOICES = 16,
    MAX_AXES = 2 + 2 * ASCQ_MAX_INPUTS + MAX_ATTRS,
    LIKE_PREVIOUS = 0
};

/* What the registry cannot tell: shapes that reach each key, and values of numeric attributes. */
typedef struct {
    const char *op_word; /* Is in the name of each operator that these suit. */
    dtype_set dtypes[ASCQ_MAX_INPUTS];
    const char *numbers;
    const char *shapes[MAX_SHAPES];
} family_samples;

/* clang-format off */
static const family_samples families[] = {
    {"cast", {ALL_DTYPES}, "{}", {"[[5, 38]]"}},
    {"ascend_quant_v2", {WIDE_FLOAT_DTYPES, LIKE_PREVIOUS, LIKE_PREVIOUS}, "{'axis': [-2]}",
     {"[[3, 20, 72], [72], [72]]", "[[3, 20, 72], [20], [20]]", "[[3, 20, 72], [1], [1]]",
      "[[2, 32, 128], [1], [1]]"}},
    {"flat_quant", {HALF_DTYPES, LIKE_PREVIOUS, LIKE_PREVIOUS, DTYPE(ASCQ_INT64)},
     "{'clip_ratio': [0.75], 'dst_type_max': [7], 'group_list_type': [1, 2]}",
     {"[[9, 20, 24], [20, 20], [24, 24], [3]]", "[[9, 32, 64], [32, 32], [64, 64], [3, 2]]",
      "[[9, 1, 72], [1, 1], [72, 72], [3]]", "[[5, 80, 96], [80, 80], [96, 96], [3]]",
      "[[3, 144, 40], [144, 144], [40, 40], [3]]", "[[2, 224, 224], [224, 224], [224, 224], [2]]"}},
    {"swiglu_group_quant", {WIDE_FLOAT_DTYPES, DTYPE(ASCQ_FLOAT32), DTYPE(ASCQ_INT64), DTYPE(ASCQ_FLOAT32)},
     "{'quant_mode': [1, 2, 3], 'block_size': [32, 128], 'clamp_limit': [1.5], 'dst_type_max': [56]}",
     {"[[19, 768], [19], [3], [3]]", "[[19, 768], [19], [1], [1]]"}},
    {"quant_all_reduce", {ALL_DTYPES, DTYPE(ASCQ_FLOAT32) | DTYPE(ASCQ_FLOAT8_E8M0)}, "{}",
     {"[[8, 1152], [8, 9]]", "[[8, 1152], [8, 18, 2]]"}},
    {"matmul", {HALF_DTYPES, LIKE_PREVIOUS}, "{}",
     {"[[24, 40], [40, 56]]", "[[24, 40], [56, 40]]", "[[40, 24], [40, 56]]", "[[40, 24], [56, 40]]",
      "[[24, 40], [40, 256]]", "[[24, 256], [256, 56]]"}},
};
/* clang-format on */

static const family_samples *family_of(const ascq_op *op)
{
    for (size_t i = 0; i < COUNT_OF(families); i++)
        if (strstr(op->name, families[i].op_word))
            return &families[i];
    return NULL;
}

bool has_fixed_dtype(const ascq_op *op, int input)
{
    const family_samples *family = family_of(op);
    return family && __builtin_popcountll(family->dtypes[input]) <= 1;
}

int32_t attr_bits(const ascq_op *op, const ascq_attrs *attrs, int index)
{
    int32_t bits = 0;
    memcpy(&bits, (const char *)attrs + op->attrs[index].offset, sizeof bits);
    return bits;
}

bool plan_sample(planned_call *call, ascq_soc soc)
{
    ascq_call view = {.op = call->op, .ranks = call->ranks, .attrs = &call->attrs};
    for (int i = 0; i < call->op->input_count; i++)
        view.inputs[i] = call->given_inputs & BIT(i) ? &call->inputs[i] : NULL;
    ascq_options options = ASCQ_OPTIONS_INIT;
    options.soc = soc;
    return ascq_plan_call(&view, &options, &call->plan, NULL) == ASCQ_OK;
}

/* One dimension of the grid: four bytes of the call, and the values that they take. */
typedef struct {
    void *field;
    int32_t values[MAX_CHOICES];
    int count;
} axis;

typedef struct {
    const family_samples *family;
    ascq_soc soc;
    sample_visitor *visit;
    void *context;
    planned_call call;
    axis axes[MAX_AXES];
    int axis_count;
} grid;

static axis *add_axis(grid *grid, void *field)
{
    grid->axes[grid->axis_count] = (axis){.field = field};
    return &grid->axes[grid->axis_count++];
}

static void add_value(axis *to, int32_t value)
{
    for (int i = 0; i < to->count; i++)
        if (to->values[i] == value)
            return;
    if (to->count < MAX_CHOICES)
        to->values[to->count++] = value;
}

static void add_dtypes(axis *to, dtype_set dtypes)
{
    for (int i = 0; ascq_dtype_at(i) != ASCQ_NO_DTYPE; i++)
        if (dtype_in(ascq_dtype_at(i), dtypes))
            add_value(to, ascq_dtype_at(i));
}

static void add_attr_axis(grid *grid, int index, const json_t *numbers)
{
    const ascq_op *op = grid->call.op;
    const ascq_attr_info *info = &op->attrs[index];
    ascq_attrs attrs = ascq_attrs_default(op);
    axis *to = add_axis(grid, (char *)&grid->call.attrs + info->offset);
    add_value(to, attr_bits(op, &attrs, index));
    if (info->kind == ASCQ_ATTR_DTYPE)
        add_dtypes(to, ALL_DTYPES);
    for (int i = 0; info->kind == ASCQ_ATTR_BOOL && i < 2; i++)
        add_value(to, i);
    /* `accumulate` is ours, and no option of the kernel. */
    for (int i = 0; info->choices && info->choices != accumulate_names && info->choices[i]; i++)
        add_value(to, i);
    for (size_t i = 0; i < json_array_size(numbers); i++) {
        ascq_attrs_set(op, &attrs, info->name, literal_text(json_array_get(numbers, i)).chars,
                       NULL);
        add_value(to, attr_bits(op, &attrs, index));
    }
}

static void add_input_axes(grid *grid)
{
    planned_call *call = &grid->call;
    uint32_t required = 0;
    for (int i = 0; i < call->op->input_count; i++) {
        required |= call->op->inputs[i].optional ? 0 : BIT(i);
        if (grid->family->dtypes[i] != LIKE_PREVIOUS)
            add_dtypes(add_axis(grid, &call->inputs[i].dtype), grid->family->dtypes[i]);
        if (signature_of(call->op)->nz_inputs & BIT(i)) {
            axis *layouts = add_axis(grid, &call->inputs[i].layout);
            add_value(layouts, ASCQ_ND);
            add_value(layouts, ASCQ_FRACTAL_NZ);
        }
    }
    axis *subsets = add_axis(grid, &call->given_inputs);
    for (uint32_t given = 0; given < BIT(call->op->input_count); given++)
        add_value(subsets, (int32_t)(given | required));
}

static bool gives_what_is_ignored(const planned_call *call)
{
    const ascq_op *op = call->op;
    const ascq_attrs defaults = ascq_attrs_default(op);
    bool gives = false;
    for (int i = 0; i < op->input_count; i++)
        gives |= op->inputs[i].optional && call->given_inputs & call->plan.ignored_inputs & BIT(i);
    for (int i = 0; i < op->attr_count; i++)
        gives |= call->plan.ignored_attrs & BIT(i) &&
                 attr_bits(op, &call->attrs, i) != attr_bits(op, &defaults, i);
    return gives;
}

static void walk(grid *grid, int depth)
{
    if (depth < grid->axis_count) {
        const axis *along = &grid->axes[depth];
        for (int i = 0; i < along->count; i++) {
            memcpy(along->field, &along->values[i], sizeof along->values[i]);
            walk(grid, depth + 1);
        }
        return;
    }
    planned_call *call = &grid->call;
    for (int i = 1; i < call->op->input_count; i++)
        if (grid->family->dtypes[i] == LIKE_PREVIOUS)
            call->inputs[i].dtype = call->inputs[i - 1].dtype;
    if (plan_sample(call, grid->soc) && !gives_what_is_ignored(call))
        grid->visit(grid->context, call);
}

static json_t *constant(const char *literal)
{
    json_t *value = NULL;
    parse_literal(literal, strlen(literal), &value, NULL);
    return value;
}

void visit_samples(const ascq_op *op, ascq_soc soc, sample_visitor *visit, void *context)
{
    grid grid = {family_of(op), soc, visit, context, .call = {op, .attrs = ascq_attrs_default(op)}};
    if (!grid.family)
        return;
    axis *ranks = add_axis(&grid, &grid.call.ranks);
    for (int count = 2; count <= 8; count *= 2)
        add_value(ranks, op->collective ? count : 1);
    add_input_axes(&grid);
    json_t *numbers = constant(grid.family->numbers);
    for (int i = 0; i < op->attr_count; i++)
        add_attr_axis(&grid, i, json_object_get(numbers, op->attrs[i].name));
    json_decref(numbers);

    for (int i = 0; i < MAX_SHAPES && grid.family->shapes[i]; i++) {
        json_t *shapes = constant(grid.family->shapes[i]);
        for (size_t input = 0; input < json_array_size(shapes); input++)
            read_json_shape(json_array_get(shapes, input), &grid.call.inputs[input], NULL);
        json_decref(shapes);
        walk(&grid, 0);
    }
}
