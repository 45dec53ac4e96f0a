/* Every form of the arithmetic is (x * first) * second + offset: a second factor of 1 and an offset
 * of -0 change no value. */
#include "core/memory.h"
#include "formats/bulk.h"
#include "formats/vector_decode.h"
#include "formats/vector_encode.h"
#include "ops/ascend_quant_v2/op.h"
#include "steps/list.h"

#include <stdlib.h>

enum {
    SEGMENT = 4096,           /* The most elements that one kernel call takes from a table. */
    LONGEST_PERIOD = 1 << 16, /* Up to here, one table of coefficients serves the whole call. */
    LONG_RUN = 1024           /* From here, a run of elements with one scale needs no table. */
};

/* The coefficients of consecutive elements; with a step of 0, QUAD of them that repeat. */
typedef struct {
    const float *values;
    size_t step;
} coefficient;

typedef struct {
    coefficient first;
    coefficient second;
    coefficient offset;
} coefficients;

typedef struct {
    const void *x;
    void *y;
    size_t count; /* A multiple of QUAD. */
    coefficients by;
    bool streaming;
} segment;

ALWAYS_INLINE void quantize_as(ascq_dtype source, ascq_dtype target, ascq_rounding rounding,
                               segment at)
{
    const vector_target to = {target, rounding, true, at.streaming};
    const float *first = at.by.first.values;
    const float *second = at.by.second.values;
    const float *offset = at.by.offset.values;
    for (size_t i = 0; i < at.count; i += QUAD) {
        quad v = load_quad(source, at.x, i);
        FOR_QUAD (j)
            v.part[j] = (v.part[j] * load_f32(first + j * LANES)) * load_f32(second + j * LANES) +
                        load_f32(offset + j * LANES);
        store_quad(to, at.y, i, v);
        first += at.by.first.step;
        second += at.by.second.step;
        offset += at.by.offset.step;
    }
}

ALWAYS_INLINE void quantize_to_integer(ascq_dtype source, ascq_dtype target, ascq_rounding rounding,
                                       segment at)
{
    if (rounding == ASCQ_RINT)
        quantize_as(source, target, ASCQ_RINT, at);
    else if (rounding == ASCQ_FLOOR)
        quantize_as(source, target, ASCQ_FLOOR, at);
    else if (rounding == ASCQ_CEIL)
        quantize_as(source, target, ASCQ_CEIL, at);
    else
        quantize_as(source, target, ASCQ_TRUNC, at);
}

ALWAYS_INLINE void quantize_from(ascq_dtype source, encoding to, segment at)
{
    const ascq_dtype target = to.format->dtype;
    if (target == ASCQ_INT8)
        quantize_to_integer(source, ASCQ_INT8, to.rounding, at);
    else if (target == ASCQ_INT4)
        quantize_to_integer(source, ASCQ_INT4, to.rounding, at);
    else if (target == ASCQ_FLOAT8_E4M3FN)
        quantize_as(source, ASCQ_FLOAT8_E4M3FN, ASCQ_RINT, at);
    else if (target == ASCQ_FLOAT8_E5M2)
        quantize_as(source, ASCQ_FLOAT8_E5M2, ASCQ_RINT, at);
    else if (to.rounding == ASCQ_HYBRID)
        quantize_as(source, ASCQ_HIFLOAT8, ASCQ_HYBRID, at);
    else
        quantize_as(source, ASCQ_HIFLOAT8, ASCQ_ROUND, at);
}

static void quantize_segment(const quant_call *call, segment at)
{
    if (call->x->dtype == ASCQ_FLOAT16)
        quantize_from(ASCQ_FLOAT16, call->to, at);
    else if (call->x->dtype == ASCQ_BFLOAT16)
        quantize_from(ASCQ_BFLOAT16, call->to, at);
    else
        quantize_from(ASCQ_FLOAT32, call->to, at);
}

typedef struct {
    quant_call call;
    ascq_isa isa;
    size_t first; /* The element at which y starts. */
    void *y;
    size_t y_bytes;
    size_t period; /* After this many elements the coefficients repeat. */
    float *table;  /* Those of the first table_size elements, if the period is short. */
    size_t table_size;
    _Alignas(VECTOR_BYTES) float ones[QUAD];
    _Alignas(VECTOR_BYTES) float negative_zeros[QUAD];
} tuned_call;

/* The values of scale, or of offset, for `count` elements of x from `begin`. */
static void spread(const tuned_call *tuned, const ascq_tensor *by_channel, size_t begin,
                   size_t count, float *values)
{
    const quant_call *call = &tuned->call;
    const size_t distinct = min_size(count, tuned->period);
    for (size_t done = 0, length = 0; done < distinct; done += length) {
        const size_t channel = (begin + done) / call->run % call->channels;
        if (call->run == 1) {
            length = min_size(distinct - done, call->channels - channel);
            decode_run(tuned->isa, by_channel->dtype, by_channel->data, channel, length,
                       values + done);
            continue;
        }
        length = min_size(distinct - done, call->run - (begin + done) % call->run);
        const float value = load_value(by_channel, channel);
        for (size_t i = 0; i < length; i++)
            values[done + i] = value;
    }
    for (size_t done = distinct; done < count; done *= 2)
        memcpy(values + done, values, min_size(done, count - done) * sizeof *values);
}

/* Fills a table of `size` scales and `size` offsets, for the elements from `begin`. */
static void fill_table(const tuned_call *tuned, size_t begin, size_t size, float *table)
{
    spread(tuned, tuned->call.scale, begin, size, table);
    for (size_t i = 0; tuned->call.scaling == SCALE_SQUARED && i < size; i += LANES)
        store_f32(table + i, load_f32(table + i) * load_f32(table + i));
    if (tuned->call.offset)
        spread(tuned, tuned->call.offset, begin, size, table + size);
}

static coefficients read_table(const tuned_call *tuned, const float *table, size_t size,
                               size_t step)
{
    const coefficient scale = {table, step};
    return (coefficients){
        scale, tuned->call.scaling == SCALE_TWICE ? scale : (coefficient){tuned->ones, 0},
        tuned->call.offset ? (coefficient){table + size, step}
                           : (coefficient){tuned->negative_zeros, 0}};
}

static bool has_long_runs(const quant_call *call)
{
    return call->channels == 1 || call->run >= LONG_RUN;
}

/* The coefficients from element `begin` on. Cuts `*count` to the elements that they cover. */
static coefficients coefficients_at(const tuned_call *tuned, size_t begin, size_t *count,
                                    float *scratch)
{
    const quant_call *call = &tuned->call;
    if (has_long_runs(call)) {
        if (call->channels != 1)
            *count = min_size(*count, call->run - begin % call->run);
        fill_table(tuned, begin / call->run * call->run, QUAD, scratch);
        return read_table(tuned, scratch, QUAD, 0);
    }
    *count = min_size(*count, SEGMENT);
    if (tuned->table)
        return read_table(tuned, tuned->table + begin % tuned->period, tuned->table_size, QUAD);
    fill_table(tuned, begin, SEGMENT, scratch);
    return read_table(tuned, scratch, SEGMENT, QUAD);
}

/* The elements after the last whole quad go through a padded copy. */
static void quantize_tail(const quant_call *call, segment body, size_t count)
{
    const size_t x_bits = (size_t)format_of(call->x->dtype)->bits;
    const size_t y_bits = (size_t)call->to.format->bits;
    float x[QUAD] = {0};
    uint8_t y[QUAD];
    memcpy(x, (const char *)body.x + body.count * x_bits / 8, count * x_bits / 8);
    segment tail = {x, y, QUAD, body.by, false};
    tail.by.first.values += body.count / QUAD * body.by.first.step;
    tail.by.second.values += body.count / QUAD * body.by.second.step;
    tail.by.offset.values += body.count / QUAD * body.by.offset.step;
    quantize_segment(call, tail);
    memcpy((char *)body.y + body.count * y_bits / 8, y, count * y_bits / 8);
}

static ascq_status quantize_elements(void *context, span elements)
{
    const tuned_call *tuned = context;
    const quant_call *call = &tuned->call;
    const size_t x_bits = (size_t)format_of(call->x->dtype)->bits;
    for (size_t done = elements.begin, count = 0; done < elements.end; done += count) {
        const size_t begin = tuned->first + done;
        count = elements.end - done;
        const coefficients by = coefficients_at(tuned, begin, &count, elements.scratch);
        char *y = (char *)tuned->y + done * (size_t)call->to.format->bits / 8;
        const segment body = {(const char *)call->x->data + begin * x_bits / 8, y,
                              count / QUAD * QUAD, by, should_stream(y, tuned->y_bytes)};
        quantize_segment(call, body);
        if (count % QUAD)
            quantize_tail(call, body, count % QUAD);
    }
    finish_streaming();
    return ASCQ_OK;
}

ascq_status TUNED(quant_by_hand)(const steps *s, const window_run *run)
{
    const size_t count = window_size(run->window);
    tuned_call tuned = {.call = quant_call_of(s->job),
                        .isa = run->runner.isa,
                        .first = run->window.row * s->columns + run->window.column,
                        .y = run->outputs[0]};
    tuned.y_bytes = count * (size_t)tuned.call.to.format->bits / 8;
    for (size_t i = 0; i < QUAD; i++) {
        tuned.ones[i] = 1.0f;
        tuned.negative_zeros[i] = -0.0f;
    }
    tuned.period = tuned.call.channels * tuned.call.run;
    size_t scratch_size = has_long_runs(&tuned.call) ? QUAD : SEGMENT;
    if (!has_long_runs(&tuned.call) && tuned.period <= LONGEST_PERIOD) {
        scratch_size = 0;
        /* A window may start anywhere, so its last quad may end that far past x. */
        const size_t reach = element_count(tuned.call.x) + QUAD;
        tuned.table_size = round_up(min_size(reach, tuned.period + SEGMENT), QUAD);
        tuned.table = allocate(2 * tuned.table_size * sizeof(float), run->runner.error);
        if (!tuned.table)
            return ASCQ_NO_MEMORY;
        fill_table(&tuned, 0, tuned.table_size, tuned.table);
    }
    const ascq_status status =
        parallel_for(&run->runner, count, FAST_GRAIN, 2 * scratch_size * sizeof(float),
                     quantize_elements, &tuned);
    free(tuned.table);
    return status;
}

typedef struct {
    const ascq_tensor *x;
    const window_run *run;
} repacking;

/* A span of rows of y's strips, each made of a row of four strips of x. */
static ascq_status repack_rows(void *context, span rows)
{
    const repacking *call = context;
    const size_t height = (size_t)call->x->shape[1];
    const size_t first_row = call->run->window.row;
    const size_t strip_size = height * QUANT_NZ_INPUT_STRIP;
    const vector_target to = {ASCQ_INT4, ASCQ_RINT, true, false};
    const char *x = call->x->data;
    void *y = call->run->outputs[0];
    size_t source = 0;
    for (size_t row = rows.begin, left = 0; row < rows.end; row++, left--) {
        source += QUANT_NZ_INPUT_STRIP;
        if (left == 0) {
            source = quant_nz_source(call->x, (first_row + row) * QUANT_NZ_OUTPUT_STRIP);
            left = height - (first_row + row) % height;
        }
#pragma GCC unroll 4
        for (size_t first = 0; first < QUANT_NZ_OUTPUT_STRIP; first += QUAD) {
            quad v;
            FOR_QUAD (i) {
                const size_t column = first + i * LANES;
                const char *at =
                    x + sizeof(float) * (source + column / QUANT_NZ_INPUT_STRIP * strip_size +
                                         column % QUANT_NZ_INPUT_STRIP);
                if (column % QUANT_NZ_INPUT_STRIP == 0)
                    prefetch_ahead(at, CACHE_LINE);
                v.part[i] = load_f32(at);
            }
            store_quad(to, y, row * QUANT_NZ_OUTPUT_STRIP + first, v);
        }
    }
    return ASCQ_OK;
}

ascq_status TUNED(quant_nz_by_hand)(const steps *s, const window_run *run)
{
    return parallel_for(&run->runner, run->window.rows, FAST_GRAIN / QUANT_NZ_OUTPUT_STRIP, 0,
                        repack_rows, &(repacking){s->job->in[QUANT_X], run});
}
