/* Every step is correctly rounded, so only the golden's bits are right. */
#include "check/bounds.h"

#include "check/bands.h"
#include "core/memory.h"
#include "ops/ascend_quant_v2/op.h"

#include <stdlib.h>

typedef struct {
    const checker *checker;
    quant_call call;
    void *golden;
} quant_judge;

/* A piece of x, as [outer, channels, run]. */
typedef struct {
    size_t first;
    size_t first_channel;
    int64_t shape[3];
} quant_box;

static ascq_status judge_golden(const quant_judge *judge, job part, const ascq_tensor *x,
                                size_t first)
{
    const size_t count = element_count(x);
    ascq_tensor y = *x;
    y.dtype = judge->call.to.format->dtype;
    y.data = judge->golden;
    y.bytes = storage_bytes(&y);
    ascq_ascend_quant_v2_attrs attrs = judge->call.attrs;
    attrs.dst_type = y.dtype;
    attrs.axis = judge->call.granularity == PER_HEAD ? -2 : -1;
    memcpy(&part.attrs, &attrs, sizeof attrs);
    part.in[QUANT_X] = x;
    part.out[0] = &y;
    TRY(run_job(&part));
    return judge_run(judge->checker, (golden_run){{0, 0, first}, count, judge->golden}, NULL, NULL);
}

static ascq_status judge_box(const quant_judge *judge, quant_box box)
{
    const quant_call *call = &judge->call;
    const size_t channels = (size_t)box.shape[1];
    const size_t count = (size_t)(box.shape[0] * box.shape[1] * box.shape[2]);
    ascq_tensor x = slice_of(call->x, box.first, 1, count);
    x = ascq_tensor_of(x.dtype, call->granularity == PER_CHANNEL ? 2 : 3, box.shape, x.data,
                       x.bytes);
    const ascq_tensor scale = slice_of(call->scale, box.first_channel, 1, channels);
    const ascq_tensor offset =
        slice_of(call->offset ? call->offset : call->scale, box.first_channel, 1, channels);
    job part = part_of_job(judge->checker->job, box.first, count, element_count(call->x));
    part.in[QUANT_SCALE] = &scale;
    part.in[QUANT_OFFSET] = call->offset ? &offset : NULL;
    /* One head alone is a per-tensor call, for which the 950 would square the scale first. */
    if (call->scaling == SCALE_TWICE)
        part.options.soc = ASCQ_ASCEND910B;
    return judge_golden(judge, part, &x, box.first);
}

static ascq_status judge_affine(const quant_judge *judge)
{
    const quant_call *call = &judge->call;
    const size_t count = element_count(call->x);
    const size_t run = call->granularity == PER_TENSOR ? count : call->run;
    const size_t slab = call->channels * run;
    if (call->granularity == PER_CHANNEL || slab <= BAND_ELEMENTS) {
        for (band at = {0}; next_band(&at, count / slab, slab, BAND_ELEMENTS);)
            TRY(judge_box(judge, (quant_box){at.row * slab + at.column,
                                             at.column,
                                             {at.rows, at.columns / run, run}}));
        return ASCQ_OK;
    }
    for (size_t first = 0; first < count; first += slab)
        for (band at = {0}; next_band(&at, call->channels, run, BAND_ELEMENTS);)
            TRY(judge_box(
                judge,
                (quant_box){first + at.row * run + at.column, at.row, {1, at.rows, at.columns}}));
    return ASCQ_OK;
}

/* For a strip that is longer than a band, and so cannot be a call of its own. */
static ascq_status judge_part_of_strip(const quant_judge *judge, size_t first, size_t count)
{
    const quant_call *call = &judge->call;
    for (size_t i = 0; i < count; i++)
        store_encoded(judge->golden, i, call->to,
                      load_value(call->x, quant_nz_source(call, first + i)));
    return judge_run(judge->checker, (golden_run){{0, 0, first}, count, judge->golden}, NULL, NULL);
}

static ascq_status judge_nz(const quant_judge *judge)
{
    const ascq_tensor *whole = judge->call.x;
    const size_t total = element_count(whole);
    const size_t strip = (size_t)whole->shape[1] * QUANT_NZ_OUTPUT_STRIP;
    for (band at = {0}; next_band(&at, total / strip, strip, BAND_ELEMENTS);) {
        const size_t first = at.row * strip + at.column;
        const size_t count = at.rows * at.columns;
        const int64_t shape[] = {1, whole->shape[1], (int64_t)at.rows * QUANT_NZ_OUTPUT_STRIP};
        ascq_tensor x = slice_of(whole, first, 1, count);
        x = ascq_tensor_of(x.dtype, 3, shape, x.data, x.bytes);
        x.layout = ASCQ_FRACTAL_NZ;
        job part = part_of_job(judge->checker->job, first, count, total);
        TRY(at.columns < strip ? judge_part_of_strip(judge, first, count)
                               : judge_golden(judge, part, &x, first));
    }
    return ASCQ_OK;
}

static ascq_status judge(const checker *checker)
{
    const quant_call call = quant_call_of(checker->job);
    const size_t count = element_count(call.x);
    if (count == 0)
        return ASCQ_OK;
    const quant_judge judge = {checker, call,
                               allocate(min_size(count, BAND_ELEMENTS), checker->job->error)};
    if (!judge.golden)
        return ASCQ_NO_MEMORY;
    const ascq_status status = (call.x->layout == ASCQ_ND ? judge_affine : judge_nz)(&judge);
    free(judge.golden);
    return status;
}

static void describe(const job *job, place at, text *inputs)
{
    const quant_call call = quant_call_of(job);
    const bool is_nz = call.x->layout != ASCQ_ND;
    const float x = load_value(call.x, is_nz ? quant_nz_source(&call, at.index) : at.index);
    text_append(inputs, "x = %s", float_text(x).chars);
    if (is_nz)
        return;
    const size_t channel = at.index / call.run % call.channels;
    text_append(inputs, ", scale = %s", float_text(load_value(call.scale, channel)).chars);
    if (call.offset)
        text_append(inputs, ", offset = %s", float_text(load_value(call.offset, channel)).chars);
    text_append(inputs, ", so %s is cast", float_text(quant_scaled(&call, x, channel)).chars);
}

static const char *inferred_step(const job *job, place at, float golden, float value)
{
    (void)golden;
    const quant_call call = quant_call_of(job);
    const float uncast =
        quant_scaled(&call, load_value(call.x, at.index), at.index / call.run % call.channels);
    return rests_on_hybrid(call.to, uncast, value) ? INFERRED_HYBRID : NULL;
}

const struct op_bounds ascend_quant_v2_bounds = {judge, describe, inferred_step};
