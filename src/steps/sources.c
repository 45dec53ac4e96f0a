#include "steps/sources.h"

#include "formats/bulk.h"
#include "formats/packed_scale.h"
#include "steps/units.h"

size_t line_read(const steps *s, const reading *how, size_t row)
{
    if (how->by_group)
        return min_size(row_group(s, row), how->lines - 1);
    if (how->by_batch)
        row /= s->matmul.x.lines;
    return row < how->lines ? row : row % how->lines;
}

size_t addend_start(const steps *s, const reading *how, size_t row)
{
    return min_size(row_group(s, row), s->groups - 1) * how->width;
}

static float wrapped_sum(const void *a, size_t a_index, const void *b, size_t b_index)
{
    return (float)(int32_t)(load_code(a, 32, a_index) + load_code(b, 32, b_index));
}

float element_read(const steps *s, const step *read, size_t index)
{
    const ascq_tensor *tensor = s->job->in[read->tensor];
    if (!dtype_in(tensor->dtype, PACKED_DTYPES))
        return load_value(tensor, index);
    const uint64_t word = load_uint64(tensor, index);
    return read->reading.field == OFFSET_FIELD   ? (float)packed_offset(word)
           : read->reading.field == SIGNED_FIELD ? (float)packed_is_signed(word)
                                                 : bits_float((uint32_t)word);
}

float source_value(const steps *s, const step *source, size_t row, size_t column)
{
    const reading *how = &source->reading;
    if (source->kind == INSIDE_WINDOW)
        return (float)(row - source->inside.row < source->inside.rows &&
                       column - source->inside.column < source->inside.columns);
    if (how->special)
        return how->special(s, source, row, column);
    const ascq_tensor *tensor = s->job->in[source->tensor];
    const size_t offset = offset_read(how, column);
    const size_t index = line_read(s, how, row) * how->width + offset;
    return how->addend == ABSENT ? element_read(s, source, index)
                                 : wrapped_sum(tensor->data, index, s->job->in[how->addend]->data,
                                               addend_start(s, how, row) + offset);
}

void gather_source(const steps *s, const step *source, const size_t *rows, const size_t *columns,
                   size_t count, float *values)
{
    const reading *how = &source->reading;
    const ascq_tensor *tensor = s->job->in[source->tensor];
    if (source->kind != READ || how->special || how->addend != ABSENT ||
        !dtype_in(tensor->dtype, HALF_DTYPES)) {
        for (size_t i = 0; i < count; i++)
            values[i] = source_value(s, source, rows[i], columns[i]);
        return;
    }
    /* Loads that nothing waits for miss the cache together. */
    uint16_t *codes = (uint16_t *)(values + count);
    for (size_t i = 0; i < count; i++)
        store_code(
            codes, 16, i,
            load_code(tensor->data, 16,
                      line_read(s, how, rows[i]) * how->width + offset_read(how, columns[i])));
    decode_run(s->job->runner.isa, tensor->dtype, codes, 0, count, values);
}

void read_run(ascq_isa isa, const steps *s, const step *source, size_t row, size_t column,
              size_t count, float *values)
{
    const reading *how = &source->reading;
    if (source->kind != READ || how->special) {
        for (size_t i = 0; i < count; i++)
            values[i] = source_value(s, source, row, column + i);
        return;
    }
    /* Of alternate elements, both kinds are read, and then one is picked. */
    const bool alternates = how->part >= EVEN_ELEMENTS;
    const size_t offset = alternates ? 2 * column : offset_read(how, column);
    const size_t length = alternates ? 2 * count : count;
    const ascq_tensor *tensor = s->job->in[source->tensor];
    const size_t first = line_read(s, how, row) * how->width + offset;
    if (dtype_in(tensor->dtype, PACKED_DTYPES)) {
        for (size_t i = 0; i < length; i++)
            values[i] = element_read(s, source, first + i);
    } else if (how->addend == ABSENT) {
        decode_run(isa, tensor->dtype, tensor->data, first, length, values);
    } else {
        const char *restrict terms = (const char *)tensor->data + first * sizeof(int32_t);
        const char *restrict addends = (const char *)s->job->in[how->addend]->data +
                                       (addend_start(s, how, row) + offset) * sizeof(int32_t);
        for (size_t i = 0; i < length; i++)
            values[i] = wrapped_sum(terms, i, addends, i);
    }
    const float *picked = values + (how->part == ODD_ELEMENTS);
    if (alternates)
#pragma omp simd
        for (size_t i = 0; i < count; i++)
            values[i] = picked[2 * i];
}
