/* Each rank's data is dequantized once, a short stretch at a time, and then added in every order.
 */
#include "formats/vector_decode.h"
#include "formats/vector_encode.h"
#include "ops/quant_all_reduce/op.h"

enum {
    STRETCH = 2 * REDUCE_FLOAT_BLOCK
};

/* Elements that start on a block, and end on one. */
typedef struct {
    size_t first;
    size_t count;
    size_t first_scale;
} stretch;

ALWAYS_INLINE void dequantize_as(ascq_dtype dtype, size_t block, const reduce_call *call, int rank,
                                 stretch at, float *products)
{
    const void *x = call->x[rank].data;
    const ascq_tensor scales = {.dtype = block == MX_BLOCK ? ASCQ_FLOAT8_E8M0 : ASCQ_FLOAT32,
                                .data = call->scales[rank].data};
    const size_t scale_mask = has_one_scale(call) ? 0 : SIZE_MAX;
    for (size_t i = 0; i < at.count; i += QUAD) {
        const quad v = load_quad(dtype, x, at.first + i);
        FOR_QUAD (j) {
            const size_t scale = (at.first_scale + i / block + j * LANES / block) & scale_mask;
            store_f32(products + i + j * LANES, v.part[j] * reduce_scale(&scales, scale));
        }
    }
}

ALWAYS_INLINE void dequantize_by(size_t block, const reduce_call *call, int rank, stretch at,
                                 float *products)
{
    const ascq_dtype dtype = call->x->dtype;
    if (dtype == ASCQ_INT8)
        dequantize_as(ASCQ_INT8, block, call, rank, at, products);
    else if (dtype == ASCQ_HIFLOAT8)
        dequantize_as(ASCQ_HIFLOAT8, block, call, rank, at, products);
    else if (dtype == ASCQ_FLOAT8_E4M3FN)
        dequantize_as(ASCQ_FLOAT8_E4M3FN, block, call, rank, at, products);
    else if (dtype == ASCQ_FLOAT8_E5M2)
        dequantize_as(ASCQ_FLOAT8_E5M2, block, call, rank, at, products);
    else if (dtype == ASCQ_FLOAT4_E2M1)
        dequantize_as(ASCQ_FLOAT4_E2M1, block, call, rank, at, products);
    else
        dequantize_as(ASCQ_FLOAT4_E1M2, block, call, rank, at, products);
}

ALWAYS_INLINE void add_quad(quad *sum, const float *products)
{
    FOR_QUAD (j)
        sum->part[j] += load_f32(products + j * LANES);
}

ALWAYS_INLINE void sum_as(ascq_dtype dtype, const reduce_call *call, int rank, stretch at,
                          const float *products, bool streaming)
{
    const vector_target to = {dtype, ASCQ_RINT, false, streaming};
    const float *own = products + (size_t)rank * STRETCH;
    const float *end = products + (size_t)call->ranks * STRETCH;
    void *output = call->output[rank].data;
    const size_t first = reduce_output_index(call, at.first);
    for (size_t i = 0; i < at.count; i += QUAD) {
        quad sum = {{{0}}};
        for (const float *from = own; from < end; from += STRETCH)
            add_quad(&sum, from + i);
        for (const float *from = products; from < own; from += STRETCH)
            add_quad(&sum, from + i);
        store_quad(to, output, first + i, sum);
    }
}

static void reduce_stretch(const reduce_call *call, stretch at, float *products)
{
    for (int rank = 0; rank < call->ranks; rank++) {
        if (call->block == MX_BLOCK)
            dequantize_by(MX_BLOCK, call, rank, at, products + (size_t)rank * STRETCH);
        else
            dequantize_by(REDUCE_FLOAT_BLOCK, call, rank, at, products + (size_t)rank * STRETCH);
    }
    const ascq_tensor *planned = &call->job->plan.outputs[0];
    for (int rank = 0; rank < call->ranks; rank++) {
        if (!reduces_for(call, rank))
            continue;
        const bool streaming =
            call->hidden % REDUCE_FLOAT_BLOCK == 0 &&
            should_stream(call->output[rank].data, call->output[rank].bytes * (size_t)call->ranks);
        if (planned->dtype == ASCQ_BFLOAT16)
            sum_as(ASCQ_BFLOAT16, call, rank, at, products, streaming);
        else if (planned->dtype == ASCQ_FLOAT16)
            sum_as(ASCQ_FLOAT16, call, rank, at, products, streaming);
        else
            sum_as(ASCQ_FLOAT32, call, rank, at, products, streaming);
    }
}

static ascq_status reduce_rows(void *context, span rows)
{
    const reduce_call *call = context;
    /* Only without the hardware's limits can a row end inside a block, or start inside a byte. */
    const bool starts_on_bytes = call->hidden % 2 == 0 || !dtype_in(call->x->dtype, FP4_DTYPES);
    const window part = call->window;
    const size_t whole =
        starts_on_bytes ? part.columns / REDUCE_FLOAT_BLOCK * REDUCE_FLOAT_BLOCK : 0;
    for (size_t row = part.row + rows.begin; row < part.row + rows.end; row++) {
        const size_t first = row * call->hidden + part.column;
        size_t scale = reduce_scale_index(call, first);
        for (size_t column = 0; column < whole; column += STRETCH) {
            reduce_stretch(call,
                           (stretch){first + column, min_size(STRETCH, whole - column), scale},
                           rows.scratch);
            scale += call->block == MX_BLOCK ? STRETCH / MX_BLOCK : STRETCH / REDUCE_FLOAT_BLOCK;
        }
        reduce_elements(call, first + whole, first + part.columns);
    }
    finish_streaming();
    return ASCQ_OK;
}

ascq_status TUNED(reduce_fast)(const reduce_call *call)
{
    return parallel_for(&call->runner, call->window.rows,
                        ceil_div(FAST_GRAIN, call->window.columns),
                        (size_t)call->ranks * STRETCH * sizeof(float), reduce_rows, (void *)call);
}
