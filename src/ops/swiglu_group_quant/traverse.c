#include "ops/swiglu_group_quant/traverse.h"

#include "ops/swiglu_group_quant/reference.h"

#include <stdatomic.h>

enum {
    GRAIN = 1 << 15 /* Elements of y in one piece of a loop. */
};

typedef struct {
    swiglu_call call;
    const void *context;
    swiglu_block_row *quantize_blocks;
    swiglu_row_peak *peak;
    swiglu_scaled_row *quantize_scaled;
    size_t first_row;
    float multiplier;
    atomic_uint peak_bits; /* Magnitudes order as their bits do, with NaN on top. */
} traversal;

static ascq_status visit_rows(const runner *runner, traversal *walk, size_t rows, span_task *task)
{
    return parallel_for(runner, rows, ceil_div(GRAIN, walk->call.hidden), 0, task, walk);
}

static ascq_status quantize_block_rows(void *context, span rows)
{
    const traversal *walk = context;
    const swiglu_call *call = &walk->call;
    for (size_t row = rows.begin; row < rows.end; row++) {
        /* Only without the hardware's limits can a row end in half a pair of scales. */
        if (call->attrs.quant_mode == ASCQ_SWIGLU_MX)
            store_code(call->y_scale->data, 8, (row + 1) * call->scales_per_row - 1, 0);
        walk->quantize_blocks(call, walk->context, row);
    }
    return ASCQ_OK;
}

ascq_status swiglu_for_each_row(const job *job, swiglu_block_row *quantize, const void *context)
{
    traversal walk = {.call = swiglu_call_of(job), .context = context, .quantize_blocks = quantize};
    const swiglu_call *call = &walk.call;
    const size_t rows = swiglu_grouped_rows(call);
    clear_from(call->y, rows * call->hidden);
    clear_from(call->y_scale, rows * call->scales_per_row);
    if (call->y_origin)
        clear_from(call->y_origin, rows * call->hidden);
    return visit_rows(&job->runner, &walk, rows, quantize_block_rows);
}

static ascq_status find_peak(void *context, span rows)
{
    traversal *walk = context;
    unsigned known = walk->peak_bits;
    float peak = bits_float(known);
    for (size_t row = rows.begin; row < rows.end; row++)
        peak = walk->peak(&walk->call, walk->context, walk->first_row + row, peak);
    const unsigned bits = float_bits(peak);
    while (known < bits && !atomic_compare_exchange_weak(&walk->peak_bits, &known, bits)) {
    }
    return ASCQ_OK;
}

static ascq_status quantize_scaled_rows(void *context, span rows)
{
    const traversal *walk = context;
    for (size_t row = rows.begin; row < rows.end; row++)
        walk->quantize_scaled(&walk->call, walk->context, walk->first_row + row, walk->multiplier);
    return ASCQ_OK;
}

static ascq_status quantize_group(const runner *whole, traversal *walk, size_t group, size_t rows)
{
    const swiglu_call *call = &walk->call;
    if (call->attrs.quant_mode == ASCQ_SWIGLU_STATIC_HIFLOAT8) {
        walk->multiplier = load_value(call->scale, group);
        return visit_rows(whole, walk, rows, quantize_scaled_rows);
    }
    const runner first_half = runner_part(whole, 0.0, 0.5);
    const runner second_half = runner_part(whole, 0.5, 1.0);
    walk->peak_bits = 0;
    TRY(visit_rows(&first_half, walk, rows, find_peak));
    const swiglu_scale scale = swiglu_dynamic_scale(call, bits_float(walk->peak_bits));
    store_value(call->y_scale, group, scale.scale);
    walk->multiplier = scale.multiplier;
    return visit_rows(&second_half, walk, rows, quantize_scaled_rows);
}

static runner runner_for_rows(const job *job, const traversal *walk, size_t rows)
{
    const double all = (double)walk->call.rows;
    return runner_part(&job->runner, (double)walk->first_row / all,
                       (double)(walk->first_row + rows) / all);
}

ascq_status swiglu_for_each_group(const job *job, swiglu_row_peak *peak,
                                  swiglu_scaled_row *quantize, const void *context)
{
    traversal walk = {
        .call = swiglu_call_of(job), .context = context, .peak = peak, .quantize_scaled = quantize};
    const swiglu_call *call = &walk.call;
    clear_from(call->y_scale, 0); /* An empty group's scale is unwritten. */
    for (size_t group = 0; group < call->groups; group++) {
        const size_t rows = swiglu_group_rows(call, group);
        const runner part = runner_for_rows(job, &walk, rows);
        if (rows)
            TRY(quantize_group(&part, &walk, group, rows));
        walk.first_row += rows;
    }
    const size_t rest = call->rows - walk.first_row;
    const runner part = runner_for_rows(job, &walk, rest);
    if (call->y_origin)
        TRY(visit_rows(&part, &walk, rest, quantize_scaled_rows));
    clear_from(call->y, walk.first_row * call->hidden);
    return ASCQ_OK;
}
