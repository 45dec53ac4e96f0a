#include "ops/matmul/operands.h"

enum {
    MOST_EXPERTS = 1024
};

static const char *name_of(const job *job, int input)
{
    return job->op->inputs[input].name;
}

ascq_status require_input_dtype(const job *job, int input, dtype_set allowed, const char *when)
{
    if (!allowed)
        return require_presence(job, input, false, when);
    return job->in[input] ? require_dtype(name_of(job, input), job->in[input]->dtype, allowed, when,
                                          job->error)
                          : ASCQ_OK;
}

ascq_status require_presence(const job *job, int input, bool is_needed, const char *when)
{
    if ((job->in[input] != NULL) == is_needed)
        return ASCQ_OK;
    return refuse(job->error, "%s is %s, but %s it %s", name_of(job, input),
                  is_needed ? "missing" : "given", when,
                  is_needed ? "is required" : "must be left out");
}

ascq_status require_shape(const job *job, int input, const ascq_tensor *shape,
                          const ascq_tensor *other)
{
    const ascq_tensor *given = job->in[input];
    if (!given || same_shape(given, shape) || (other && same_shape(given, other)))
        return ASCQ_OK;
    const bool has_other = other && !same_shape(shape, other);
    return refuse(job->error, "%s is %s, but %s is %s and %s is %s, so it must be %s%s%s",
                  name_of(job, input), shape_text(given).chars, name_of(job, X),
                  shape_text(job->in[X]).chars, name_of(job, WEIGHT),
                  shape_text(job->in[WEIGHT]).chars, shape_text(shape).chars,
                  has_other ? " or " : "", has_other ? shape_text(other).chars : "");
}

ascq_status require_same_depth(const job *job, const matmul_layout *layout)
{
    const ascq_tensor weight = unpacked_input(job, layout->weight.input);
    const size_t depth = (size_t)weight.shape[weight.ndim - 2 + layout->weight.depth_is_last];
    if (depth == layout->depth)
        return ASCQ_OK;
    return refuse(job->error, "%s is %s as %s, but %s is %s as %s, so its K must be %zu, not %zu",
                  name_of(job, layout->weight.input),
                  tensor_text(job->in[layout->weight.input]).chars,
                  layout->weight.depth_is_last ? "[..., N, K]" : "[..., K, N]",
                  name_of(job, layout->x.input), tensor_text(job->in[layout->x.input]).chars,
                  layout->x.depth_is_last ? "[..., M, K]" : "[..., K, M]", layout->depth, depth);
}

ascq_status check_nibbles(const job *job, const matmul_layout *layout)
{
    const ascq_dtype dtype = unpacked_input(job, layout->x.input).dtype;
    for (int input = X; ascq_dtype_bits(dtype) == 4 && input <= WEIGHT; input++)
        if (last_dim(job->in[input]) % 2 && job->in[input]->dtype == dtype)
            return refuse(job->error, "%s is %s, but with 4 bits its last dimension must be even",
                          name_of(job, input), tensor_text(job->in[input]).chars);
    if (dtype == ASCQ_FLOAT4_E2M1 && layout->depth <= 2)
        return refuse(job->error, "K is %zu, but with float4 it must be above 2", layout->depth);
    return ASCQ_OK;
}

ascq_tensor scales_shape(const job *job, const matmul_factor *factor, size_t depth, bool is_mx)
{
    ascq_tensor shape = *job->in[factor->input];
    int64_t *last_two = shape.shape + shape.ndim - 2;
    last_two[factor->depth_is_last] = (int64_t)ceil_div(depth, is_mx ? MX_PAIR : SCALED_BLOCK);
    last_two[!factor->depth_is_last] = (int64_t)ceil_div(factor->lines, factor->lines_per_scale);
    if (is_mx)
        shape.shape[shape.ndim++] = 2;
    return shape;
}

matmul_layout experts_layout(const job *job, bool transposes_weight)
{
    matmul_layout layout = layout_of(job, X, false, WEIGHT, transposes_weight);
    layout.has_experts = true;
    return layout;
}

ascq_status check_experts(const job *job, dtype_set allowed, bool transposes_weight)
{
    const ascq_tensor *x = job->in[X];
    const ascq_tensor *weight = job->in[WEIGHT];
    if (weight->dtype != x->dtype &&
        (ascq_dtype_bits(weight->dtype) < ascq_dtype_bits(x->dtype) || weight->dtype == ASCQ_INT32))
        return refuse(job->error,
                      "weight is %s and x is %s, but they must be alike: narrower weights (A16W8, "
                      "A16W4, A8W4) are not modelled",
                      ascq_dtype_name(weight->dtype), ascq_dtype_name(x->dtype));
    TRY(require_input_dtype(job, X, allowed, runs_on(job, SOC_950) ? "on the 950" : "on the 910B"));
    TRY(require_input_dtype(
        job, WEIGHT, dtype_in(x->dtype, FP8_DTYPES) ? FP8_DTYPES : DTYPE(x->dtype), "like x"));
    TRY(require_input_dtype(job, GROUP_LIST, DTYPE(ASCQ_INT64), ""));
    if (x->ndim != 2 || weight->ndim != 3 || element_count(weight) == 0)
        return refuse(
            job->error,
            "x is %s and weight is %s, but they must be [M, K] and %s, and only M may be 0",
            shape_text(x).chars, shape_text(weight).chars,
            transposes_weight ? "[E, N, K]" : "[E, K, N]");
    const matmul_layout layout = experts_layout(job, transposes_weight);
    TRY(require_same_depth(job, &layout));
    TRY(check_nibbles(job, &layout));
    const size_t strip = layout.weight.strip;
    if (strip && (weight->shape[1] % NZ_ROW_MULTIPLE || last_dim(weight) % strip))
        return refuse(job->error,
                      "weight is %s, but padding is not modelled: its last two dimensions must be "
                      "multiples of %d and %zu",
                      tensor_text(weight).chars, NZ_ROW_MULTIPLE, strip);
    return ASCQ_OK;
}

ascq_status require_groups(const job *job, size_t fewest, size_t most)
{
    const ascq_tensor *list = job->in[GROUP_LIST];
    if (fewest == most && most > MOST_EXPERTS)
        return refuse(job->error, "weight is %s, but it must have at most %d experts",
                      shape_text(job->in[WEIGHT]).chars, MOST_EXPERTS);
    if (list->ndim == 1 && last_dim(list) >= fewest && last_dim(list) <= most)
        return ASCQ_OK;
    return refuse(job->error, "group_list is %s, but weight is %s, so it must be %s[%zu]",
                  shape_text(list).chars, shape_text(job->in[WEIGHT]).chars,
                  fewest == most ? "" : "from [1] to ", most);
}

ascq_status require_expert_scales(const job *job, const matmul_layout *layout, int of_x,
                                  int of_weight)
{
    const bool is_mx = job->in[of_weight] && job->in[of_weight]->dtype == ASCQ_FLOAT8_E8M0;
    const ascq_tensor mx_of_x = scales_shape(job, &layout->x, layout->depth, true);
    const ascq_tensor mx_of_weight = scales_shape(job, &layout->weight, layout->depth, true);
    const ascq_tensor *table = SHAPE(job->in[WEIGHT]->shape[0], (int64_t)layout->weight.lines);
    TRY(require_shape(job, of_weight, is_mx ? &mx_of_weight : table, NULL));
    return require_shape(job, of_x, is_mx ? &mx_of_x : SHAPE((int64_t)layout->x.lines), NULL);
}

ascq_status check_group_list(const job *job)
{
    const size_t rows = row_count(job->in[X]);
    return input_role(job, GROUP_LIST) == ROLE_COUNTS
               ? check_group_counts(job, GROUP_LIST, (int64_t)rows)
               : check_group_ends(job, GROUP_LIST, 0, rows);
}
