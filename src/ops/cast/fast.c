#include "formats/bulk.h"
#include "ops/cast/op.h"
#include "simd/simd.h"
#include "steps/list.h"

enum {
    STAGE = 512 /* Floats between decoding and encoding: few, so that loads and stores overlap. */
};

typedef struct {
    const job *job;
    const window_run *run;
} cast_loop;

static ascq_status cast_elements(void *context, span elements)
{
    const cast_loop *loop = context;
    const ascq_tensor *x = loop->job->in[0];
    void *y = loop->run->outputs[0];
    const window part = loop->run->window;
    const encoding to = cast_encoding(loop->job);
    const size_t x_bits = (size_t)format_of(x->dtype)->bits;
    const size_t y_bits = (size_t)to.format->bits;
    const char *from = (const char *)x->data + (part.column + elements.begin) * x_bits / 8;
    char *into = (char *)y + elements.begin * y_bits / 8;
    const bool streaming = should_stream(into, part.columns * y_bits / 8);
    const size_t body = (elements.end - elements.begin) / BULK_STEP * BULK_STEP;

    if (x->dtype == ASCQ_FLOAT32) {
        TUNED(bulk).encode(to, from, body, into, streaming);
    } else if (to.format->dtype == ASCQ_FLOAT32) {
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
        store_encoded(y, i, to, load_value(x, part.column + i));
    return ASCQ_OK;
}

ascq_status TUNED(cast_by_hand)(const steps *s, const window_run *run)
{
    return parallel_for(&run->runner, run->window.columns, FAST_GRAIN, 0, cast_elements,
                        &(cast_loop){s->job, run});
}
