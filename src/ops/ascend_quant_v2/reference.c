#include "ops/ascend_quant_v2/op.h"

float quant_scaled(const quant_call *call, float x, size_t channel)
{
    const float s = load_value(call->scale, channel);
    const float v = call->scaling == SCALE_SQUARED ? x * (s * s)
                    : call->scaling == SCALE_TWICE ? (x * s) * s
                                                   : x * s;
    /* Without an offset nothing is added, so -0 stays. */
    return call->offset ? v + load_value(call->offset, channel) : v;
}

static ascq_status quantize_elements(void *context, span elements)
{
    const quant_call *call = context;
    for (size_t i = elements.begin; i < elements.end; i++) {
        const float v = quant_scaled(call, load_value(call->x, i), i / call->run % call->channels);
        store_encoded(call->y->data, i, call->to, v);
    }
    return ASCQ_OK;
}

ascq_status quant_reference(const job *job)
{
    quant_call call = quant_call_of(job);
    return parallel_for(&job->runner, element_count(call.x), REFERENCE_GRAIN, 0, quantize_elements,
                        &call);
}

size_t quant_nz_source(const quant_call *call, size_t index)
{
    const size_t rows = (size_t)call->x->shape[1];
    const size_t row = index / QUANT_NZ_OUTPUT_STRIP % rows;
    const size_t column = index / QUANT_NZ_OUTPUT_STRIP / rows * QUANT_NZ_OUTPUT_STRIP +
                          index % QUANT_NZ_OUTPUT_STRIP;
    return (column / QUANT_NZ_INPUT_STRIP * rows + row) * QUANT_NZ_INPUT_STRIP +
           column % QUANT_NZ_INPUT_STRIP;
}

/* This kernel never reads scale or offset. It joins four strips into one, and casts. */
static ascq_status repack_elements(void *context, span elements)
{
    const quant_call *call = context;
    for (size_t i = elements.begin; i < elements.end; i++)
        store_encoded(call->y->data, i, call->to, load_value(call->x, quant_nz_source(call, i)));
    return ASCQ_OK;
}

ascq_status quant_nz_reference(const job *job)
{
    quant_call call = quant_call_of(job);
    return parallel_for(&job->runner, element_count(call.x), REFERENCE_GRAIN, 0, repack_elements,
                        &call);
}
