/* Where a matmul's operands, scales and bias lie. */
#include "steps/matmul.h"

#include "formats/bulk.h"
#include "steps/units.h"

static matmul_factor factor_of(const job *job, int input, bool depth_is_last)
{
    const ascq_tensor codes = unpacked_input(job, input);
    return (matmul_factor){input,         (size_t)codes.shape[codes.ndim - 1 - depth_is_last],
                           depth_is_last, input_strip(job, input),
                           ABSENT,        .lines_per_scale = 1};
}

matmul_layout layout_of(const job *job, int x, bool transposes_x, int weight,
                        bool transposes_weight)
{
    const ascq_tensor codes = unpacked_input(job, x);
    return (matmul_layout){factor_of(job, x, !transposes_x),
                           factor_of(job, weight, transposes_weight),
                           (size_t)codes.shape[codes.ndim - 1 - transposes_x], .bias = ABSENT};
}

/* Counted from the last; 1 where the tensor has none. */
static size_t batch_dim(const ascq_tensor *tensor, int dim)
{
    return dim < tensor->ndim - 2 ? (size_t)tensor->shape[tensor->ndim - 3 - dim] : 1;
}

void set_matmul(steps *s, matmul_layout layout)
{
    const ascq_tensor *x = s->job->in[layout.x.input];
    const ascq_tensor *weight = s->job->in[layout.weight.input];
    size_t rows = layout.x.lines;
    size_t weights = 1;
    for (int dim = 0; !layout.has_experts && dim < ASCQ_MAX_DIMS; dim++) {
        rows *= max_size(batch_dim(x, dim), batch_dim(weight, dim));
        weights *= batch_dim(weight, dim);
    }
    /* Batches that differ in nothing but x are one tall matrix. */
    bool has_tables = layout.x.lines_per_scale > 1;
    for (int i = 0; i < s->job->op->input_count; i++)
        has_tables |=
            s->job->in[i] && input_role(s->job, i) == ROLE_BIASES && row_count(s->job->in[i]) > 1;
    if (weights == 1 && layout.x.depth_is_last && !has_tables)
        layout.x.lines = rows;
    s->matmul = layout;
    set_matrix(s, rows, layout.weight.lines);
}

value sum_of_products(steps *s)
{
    const value at = called(s, "sum", product(s, &matmul_source, ASCQ_FLOAT32));
    s->list[at].reading.width = s->matmul.weight.lines;
    return at;
}

slab slab_of_row(const steps *s, size_t row)
{
    if (s->matmul.has_experts) {
        const size_t group = min_size(row_group(s, row), s->groups - 1);
        const size_t first = group ? group_end(s, group - 1) : 0;
        return (slab){group, first, max_size(group_end(s, group), row + 1), 0, group, first};
    }
    const size_t rows = s->matmul.x.lines;
    slab found = {row / rows, row / rows * rows, .end_row = row / rows * rows + rows};
    const ascq_tensor *x = s->job->in[s->matmul.x.input];
    const ascq_tensor *weight = s->job->in[s->matmul.weight.input];
    size_t x_step = 1;
    size_t weight_step = 1;
    for (size_t rest = found.number, dim = 0; rest; dim++) {
        const size_t x_count = batch_dim(x, (int)dim);
        const size_t weight_count = batch_dim(weight, (int)dim);
        const size_t index = rest % max_size(x_count, weight_count);
        rest /= max_size(x_count, weight_count);
        found.x_matrix += index % x_count * x_step;
        found.weight_matrix += index % weight_count * weight_step;
        x_step *= x_count;
        weight_step *= weight_count;
    }
    return found;
}

size_t scale_index(const steps *s, const matmul_factor *factor, size_t matrix, size_t line,
                   size_t block)
{
    const size_t together = has_block_scales(s) ? 1 : 2;
    const size_t lines = ceil_div(factor->lines, factor->lines_per_scale);
    const size_t steps = ceil_div(s->matmul.depth, together * scaled_terms(s));
    line /= factor->lines_per_scale;
    const size_t place = factor->depth_is_last != factor->scales_lie_crosswise
                             ? line * steps + block / together
                             : block / together * lines + line;
    return (matrix * lines * steps + place) * together + block % together;
}

/* As [lines, depth]. */
static code_matrix factor_matrix(const steps *s, const matmul_factor *factor, size_t matrix,
                                 size_t scale_matrix)
{
    const ascq_tensor codes = unpacked_input(s->job, factor->input);
    const int64_t sides[] = {(int64_t)s->matmul.depth, (int64_t)factor->lines};
    const ascq_tensor one = ascq_matrix(codes.dtype, sides[factor->depth_is_last],
                                        sides[!factor->depth_is_last], codes.data, 0);
    const code_matrix stored = stored_matrix(&one, matrix, factor->strip);
    code_matrix lines = factor->depth_is_last ? stored : matrix_transposed(stored);
    if (factor->scales != ABSENT && !has_block_scales(s))
        lines.scales = (depth_scales){(const uint8_t *)s->job->in[factor->scales]->data +
                                          scale_index(s, factor, scale_matrix, 0, 0),
                                      scale_index(s, factor, 0, 1, 0),
                                      scale_index(s, factor, 0, 0, 2), true, factor->shift};
    return lines;
}

matmul slab_product(const steps *s, const slab *own)
{
    const matmul_layout *layout = &s->matmul;
    const bool is_exact = s->job->is_check || sums_integers(s);
    const size_t weight =
        layout->weight_taken ? layout->weight_taken(s, own->weight_matrix) : own->weight_matrix;
    return (matmul){
        matrix_from(factor_matrix(s, &layout->x, own->x_matrix, own->x_matrix), own->first_line, 0),
        matrix_transposed(factor_matrix(s, &layout->weight, weight, own->weight_matrix)),
        own->end_row - own->first_row,
        layout->weight.lines,
        layout->depth - layout->lost_terms,
        sums_integers(s) ? ASCQ_INT32 : ASCQ_FLOAT32,
        .accumulate = is_exact ? ASCQ_ACCUMULATE_EXACT : layout->accumulate};
}

size_t bias_start(const steps *s, const slab *own)
{
    return row_count(s->job->in[s->matmul.bias]) > 1 ? own->number * s->matmul.weight.lines : 0;
}

void read_bias(const steps *s, const slab *own, size_t column, size_t count, float *terms)
{
    const ascq_tensor *bias = s->job->in[s->matmul.bias];
    const int shift = s->matmul.weight.shift;
    decode_run(s->job->runner.isa, bias->dtype, bias->data, bias_start(s, own) + column, count,
               terms);
    for (size_t i = 0; shift && i < count; i++)
        terms[i] = round_to(bias->dtype, terms[i] * power_of_two(shift));
}

static float block_scale(const steps *s, const matmul_factor *factor, size_t matrix, size_t line,
                         size_t block)
{
    return load_value(s->job->in[factor->scales], scale_index(s, factor, matrix, line, block));
}

void read_block_scales(const steps *s, const slab *own, window part, size_t block, float *factors)
{
    const float of_row = block_scale(s, &s->matmul.x, own->x_matrix, part.row, block);
    for (size_t i = 0; i < part.columns;) {
        const size_t column = part.column + i;
        const size_t end = min_size(part.columns, i + SCALED_BLOCK - column % SCALED_BLOCK);
        const float both =
            of_row * block_scale(s, &s->matmul.weight, own->weight_matrix, column, block);
        for (; i < end; i++)
            factors[i] = both;
    }
}
