#include "steps/formulas.h"

#include "steps/matmul.h"
#include "steps/sources.h"

text constant_text(float number)
{
    const float inverse = rintf(1.0f / number);
    const text plain = float_text(number);
    if (strlen(plain.chars) < 8 || !(inverse > 2 && inverse < 1e6f) || 1.0f / inverse != number)
        return plain;
    text words = {""};
    text_append(&words, "(1/%d)", (int)inverse);
    return words;
}

text cast_formula(encoding to, const char *operand)
{
    const ascq_dtype dtype = to.format->dtype;
    text words = {""};
    text_append(&words, "%s(%s)", ascq_dtype_name(dtype), operand);
    if (to.rounding != ASCQ_RINT || !dtype_in(dtype, WIDE_FLOAT_DTYPES))
        text_append(&words, ", %s", rounding_names[to.rounding]);
    if (to.saturate && dtype != ASCQ_FLOAT32)
        text_append(&words, ", saturating");
    return words;
}

/* $, % and & stand for the operands, and # for the constant. */
static const char *const patterns[ARITHMETIC_KINDS] = {
    [ADD] = "$ + %",
    [SUBTRACT] = "$ - %",
    [MULTIPLY] = "$ * %",
    [FUSED_ADD] = "fma($, %, &)",
    [DIVIDE] = "$ / %",
    [VECTOR_DIVIDE] = "$ / %",
    [EXP] = "exp($)",
    [MAXIMUM] = "max($, %)",
    [MINIMUM] = "min($, %)",
    [GREATER_OF] = "$ if $ > %, else %",
    [FINITE_OR] = "$ if it is finite, else %",
    [CHOOSE] = "% if $ is not 0, else &",
};

text step_formula(const step *own, const char *const operands[MAX_OPERANDS])
{
    if (own->kind == ROUND || own->kind == STORE)
        return cast_formula(own->to, operands[0]);
    const char *pattern = own->kind == NAMED ? own->named->formula : patterns[own->kind];
    text words = {""};
    for (; pattern && *pattern; pattern++)
        if (*pattern >= '$' && *pattern <= '&')
            text_append(&words, "%s", operands[*pattern - '$']);
        else if (*pattern == '#')
            text_append(&words, "%s", constant_text(own->constant).chars);
        else
            text_append(&words, "%c", *pattern);
    return words;
}

static text input_element(const steps *s, int input, size_t index)
{
    return element_name(s->job->op->inputs[input].name, s->job->in[input], index);
}

static void append_read(const steps *s, const step *read, size_t row, size_t column, text *words)
{
    static const char *const fields[] = {[MULTIPLIER_FIELD] = "the low half of ",
                                         [OFFSET_FIELD] = "bits 37 to 45 of ",
                                         [SIGNED_FIELD] = "bit 46 of "};
    const reading *how = &read->reading;
    const size_t offset = offset_read(how, column);
    const size_t index = line_read(s, how, row) * how->width + offset;
    const bool is_packed = dtype_in(s->job->in[read->tensor]->dtype, PACKED_DTYPES);
    if (how->special)
        text_append(words, "%s at the same index", s->job->op->inputs[read->tensor].name);
    else
        text_append(words, "%s%s", is_packed ? fields[how->field] : "",
                    input_element(s, read->tensor, index).chars);
    if (how->addend != ABSENT)
        text_append(words, " + %s, in int32",
                    input_element(s, how->addend, addend_start(s, how, row) + offset).chars);
}

text source_formula(const steps *s, const step *source, size_t row, size_t column)
{
    const window inside = source->inside;
    const bool spans_rows = inside.columns == s->columns;
    text words = {""};
    if (source->kind == PRODUCT)
        source->product->formula(s, source, row, column, &words);
    else if (source->kind == READ)
        append_read(s, source, row, column, &words);
    else if (spans_rows)
        text_append(&words, "1 in the first %zu rows, else 0", inside.row + inside.rows);
    else
        text_append(&words, "1 in columns %zu to %zu, else 0", inside.column,
                    inside.column + inside.columns - 1);
    return words;
}

/* "x1[2, 3, k]". Batches that make one tall matrix have more lines than a dimension. */
static text factor_element(const steps *s, const matmul_factor *factor, size_t matrix, size_t line)
{
    ascq_tensor lines = unpacked_input(s->job, factor->input);
    const int depth_dim = lines.ndim - 1 - !factor->depth_is_last;
    lines.shape[depth_dim] = 1;
    int64_t index[ASCQ_MAX_DIMS];
    unravel_index(&lines, matrix * factor->lines + line, index);
    text words = {""};
    text_append(&words, "%s[", s->job->op->inputs[factor->input].name);
    for (int dim = 0; dim < lines.ndim; dim++)
        text_append(&words, dim == depth_dim ? "%sk" : "%s%lld", dim ? ", " : "",
                    (long long)index[dim]);
    text_append(&words, "]");
    return words;
}

void matmul_formula(const steps *s, const step *own, size_t row, size_t column, text *words)
{
    const matmul_layout *layout = &s->matmul;
    const ascq_tensor_info *inputs = s->job->op->inputs;
    const slab part = slab_of_row(s, row);
    const size_t line = part.first_line + row - part.first_row;
    column = offset_read(&own->reading, column);
    text_append(
        words, "sum(%s * %s, k < %zu)", factor_element(s, &layout->x, part.x_matrix, line).chars,
        factor_element(s, &layout->weight, part.weight_matrix, column).chars, layout->depth);
    if (layout->bias != ABSENT)
        text_append(words, " + %s",
                    input_element(s, layout->bias, bias_start(s, &part) + column).chars);
    if (layout->x.scales != ABSENT)
        text_append(words, ", each %zu terms times their %s and %s", scaled_terms(s),
                    inputs[layout->x.scales].name, inputs[layout->weight.scales].name);
    if (layout->weight.shift)
        text_append(words, ", all times 2^%d", layout->weight.shift);
}
