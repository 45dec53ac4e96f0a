#include "formats/bulk.h"

#include "formats/exp.h"

static const bulk_kernels *const tuned[ISA_COUNT] = {TUNED_ENTRIES(bulk)};

/* A run as a scalar head that reaches a whole byte, a tuned body, and a scalar tail. */
typedef struct {
    size_t head;
    size_t body;
    size_t body_offset; /* In bytes of the codes. */
} run_parts;

static run_parts split_run(ascq_isa isa, const format *format, size_t first, size_t count)
{
    const size_t head = min_size(format->bits == 4 ? first % 2 : 0, count);
    const size_t body = tuned[isa] ? (count - head) / BULK_STEP * BULK_STEP : 0;
    return (run_parts){head, body, (first + head) * (size_t)format->bits / 8};
}

void decode_run(ascq_isa isa, ascq_dtype dtype, const void *data, size_t first, size_t count,
                float *values)
{
    const format *source = format_of(dtype);
    const run_parts run = split_run(isa, source, first, count);
    if (run.head)
        values[0] = decode(source, load_code(data, source->bits, first));
    if (run.body)
        tuned[isa]->decode(dtype, (const char *)data + run.body_offset, run.body, values + run.head,
                           false);
    size_t done = run.head + run.body;
    if (tuned[isa] && count - done >= BULK_STEP / 8) { /* A padded copy is faster. */
        uint32_t codes[BULK_STEP] = {0};
        float tail[BULK_STEP];
        memcpy(codes, (const char *)data + (first + done) * (size_t)source->bits / 8,
               ceil_div((count - done) * (size_t)source->bits, 8));
        tuned[isa]->decode(dtype, codes, BULK_STEP, tail, false);
        memcpy(values + done, tail, (count - done) * sizeof *tail);
        return;
    }
    for (; done < count; done++)
        values[done] = decode(source, load_code(data, source->bits, first + done));
}

void encode_run(ascq_isa isa, encoding to, const float *values, size_t count, void *data,
                size_t first)
{
    const run_parts run = split_run(isa, to.format, first, count);
    if (run.head)
        store_encoded(data, first, to, values[0]);
    if (run.body)
        tuned[isa]->encode(to, values + run.head, run.body, (char *)data + run.body_offset, false);
    for (size_t i = run.head + run.body; i < count; i++)
        store_encoded(data, first + i, to, values[i]);
}

void saturate_run(ascq_dtype dtype, void *codes, size_t count)
{
    const uint32_t infinity = format_of(dtype)->infinity;
    for (size_t i = 0; i < count; i++) {
        const uint32_t code = load_code(codes, 16, i);
        const uint32_t magnitude = code & 0x7FFF;
        store_code(codes, 16, i, magnitude > infinity ? 0 : code - (magnitude == infinity));
    }
}

void exp_run(ascq_isa isa, const float *values, size_t count, float *results)
{
    const size_t body = tuned[isa] ? count / BULK_STEP * BULK_STEP : 0;
    if (body)
        tuned[isa]->exp(values, body, results);
    for (size_t i = body; i < count; i++)
        results[i] = exp_rounded(values[i]);
}
