#include "formats/bulk.h"
#include "ops/cast/op.h"
#include "simd/simd.h"

enum {
    STAGE = 512 /* Floats between decoding and encoding: few, so that loads and stores overlap. */
};

static ascq_status cast_elements(void *context, span elements)
{
    const job *job = context;
    const ascq_tensor *x = job->in[0];
    const ascq_tensor *y = job->out[0];
    const encoding to = cast_encoding(job);
    const size_t x_bits = (size_t)format_of(x->dtype)->bits;
    const size_t y_bits = (size_t)to.format->bits;
    const char *from = (const char *)x->data + elements.begin * x_bits / 8;
    char *into = (char *)y->data + elements.begin * y_bits / 8;
    const bool streaming = should_stream(into, job->plan.outputs[0].bytes);
    const size_t body = (elements.end - elements.begin) / BULK_STEP * BULK_STEP;

    if (x->dtype == ASCQ_FLOAT32) {
        TUNED(bulk).encode(to, from, body, into, streaming);
    } else if (y->dtype == ASCQ_FLOAT32) {
        TUNED(bulk).decode(x->dtype, from, body, into, streaming);
    } else {
        _Alignas(VECTOR_BYTES) float values[STAGE];
        for (size_t done = 0; done < body; done += STAGE) {
            const size_t count = min_size(STAGE, body - done);
            TUNED(bulk).decode(x->dtype, from + done * x_bits / 8, count, values, false);
            TUNED(bulk).encode(to, values, count, into + done * y_bits / 8, streaming);
        }
    }
    finish_streaming();
    for (size_t i = elements.begin + body; i < elements.end; i++)
        store_encoded(y->data, i, to, load_value(x, i));
    return ASCQ_OK;
}

ascq_status TUNED(cast_fast)(const job *job)
{
    return parallel_for(&job->runner, element_count(job->in[0]), FAST_GRAIN, 0, cast_elements,
                        (void *)job);
}
