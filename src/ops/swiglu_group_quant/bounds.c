/* Compares with the golden band by band, and works out ranges where the device differs. */
#include "check/bounds.h"

#include "check/bands.h"
#include "core/memory.h"
#include "gemm/kernels.h"
#include "ops/swiglu_group_quant/bounds_steps.h"

#include <stdlib.h>

enum {
    PEAK_GRAIN = 1 << 15,
    NEAR_ULPS = 16 /* Roundings move a scale less than this. */
};

/* What goes with the device's scale. */
typedef struct {
    range multiplier;
    bool is_far; /* From the golden's scale, so that even the golden's codes may be wrong. */
} device_scale;

typedef struct {
    const checker *checker;
    swiglu_call call;
    void *halves; /* The two pieces of a row that is longer than a band, side by side. */
    ascq_tensor golden[3];
    band at;
    size_t first; /* The band's first element, and its count. */
    size_t count;
    device_scale scale; /* Of the group. */
    range *peaks;       /* By worker. */
    uint8_t top;        /* The golden's code for a peak; 0 if the codes do not tell. */
} swiglu_judge;

static void enter_band(swiglu_judge *judge, size_t first_row, band at)
{
    at.row += first_row;
    judge->at = at;
    judge->first = at.row * judge->call.hidden + at.column;
    judge->count = at.rows * at.columns;
}

static size_t band_scales(const swiglu_judge *judge)
{
    const size_t columns = judge->at.columns;
    return judge->call.block == MX_BLOCK ? mx_scale_count(columns)
                                         : ceil_div(columns, SWIGLU_FP8_BLOCK);
}

/* Runs the band as a call of its own, without groups. */
static ascq_status run_band(swiglu_judge *judge, ascq_swiglu_group_quant_attrs attrs, float scale)
{
    const swiglu_call *call = &judge->call;
    const band at = judge->at;
    ascq_tensor x =
        slice_of(call->x, judge->first + at.row * call->hidden, at.rows, 2 * at.columns);
    if (at.columns < call->hidden) {
        const size_t width = (size_t)ascq_dtype_bits(x.dtype) / 8;
        for (size_t half = 0; half < 2; half++)
            memcpy((char *)judge->halves + half * at.columns * width,
                   (char *)x.data + half * call->hidden * width, at.columns * width);
        x.data = judge->halves;
    }
    const ascq_tensor weight = call->weight ? slice_of(call->weight, at.row, at.rows, 1) : x;
    const ascq_tensor scales = ascq_vector(ASCQ_FLOAT32, 1, &scale, sizeof scale);
    job part =
        part_of_job(judge->checker->job, judge->first, judge->count, call->rows * call->hidden);
    if (attrs.quant_mode == ASCQ_SWIGLU_DYNAMIC_HIFLOAT8)
        part.runner.progress = NULL;
    memcpy(&part.attrs, &attrs, sizeof attrs);
    part.in[SWIGLU_X] = &x;
    part.in[SWIGLU_WEIGHT] = call->weight ? &weight : NULL;
    part.in[SWIGLU_GROUP_INDEX] = NULL;
    part.in[SWIGLU_SCALE] = &scales;
    for (int i = SWIGLU_Y; i <= SWIGLU_Y_ORIGIN; i++) {
        const bool is_scale = i == SWIGLU_Y_SCALE;
        judge->golden[i] = slice_of(&judge->golden[i], 0, is_scale && !call->block ? 1 : at.rows,
                                    !is_scale     ? at.columns
                                    : call->block ? band_scales(judge)
                                                  : 1);
        part.out[i] = i < SWIGLU_Y_ORIGIN || attrs.output_origin ? &judge->golden[i] : NULL;
    }
    return run_job(&part);
}

static range origin_range(const void *context, place at)
{
    const swiglu_call *call = context;
    return range_round(swiglu_value_range(call, at.index), call->x->dtype);
}

static ascq_status judge_output(const swiglu_judge *judge, int output, range_at *allowed,
                                const void *context)
{
    const golden_run run = {{output, 0, judge->first}, judge->count, judge->golden[output].data};
    return judge_run(judge->checker, run, allowed, context);
}

/* The range of the elements under one scale. */
typedef struct {
    const swiglu_judge *judge;
    range multiplier;
} scaled_values;

/* Of the flushed and the kept v, the range that holds the device's element, if one does. */
static range y_range(const void *context, place at)
{
    const scaled_values *values = context;
    const swiglu_call *call = &values->judge->call;
    const swiglu_values v = swiglu_values_at(call, at.index);
    const range kept = swiglu_y_range(call, v.kept, values->multiplier);
    if (!has_numbers(v.flushed) && !v.flushed.has_nan)
        return kept;
    const range flushed = swiglu_y_range(call, v.flushed, values->multiplier);
    const float value = actual_value(values->judge->checker, at);
    return holds(flushed, value) || (!holds(kept, value) && !has_numbers(kept)) ? flushed : kept;
}

/* Judges the elements of a run of y, those with the golden's codes too. */
static void judge_all(const scaled_values *values, int worker, golden_run run)
{
    const int bits = ascq_dtype_bits(values->judge->call.y_dtype);
    for (place at = run.start; at.index < run.start.index + run.count; at.index++)
        judge_element(values->judge->checker, worker, at,
                      load_code(run.golden, bits, at.index - run.start.index), y_range(values, at));
}

/* Judges a scale if it was given. */
static device_scale judge_scale(const swiglu_judge *judge, int worker, place at,
                                uint32_t golden_code, range peaks)
{
    const checker *checker = judge->checker;
    const scale_rule rule = swiglu_scale_rule(&judge->call);
    if (!actual_data(checker, SWIGLU_Y_SCALE, 0))
        return (device_scale){scaling_of_peaks(rule, peaks).multiplier, false};
    const float scale = actual_value(checker, at);
    bool is_admissible;
    const scaling found = scaling_under(rule, peaks, scale, &is_admissible);
    if (is_admissible)
        judge_element(checker, worker, at, golden_code, found.scale);
    else
        note_wrong(checker, worker, (miss){at, ASCQ_TEST_RANGE, golden_code, found.scale});
    const float golden = decode(format_of(output_shape(checker, at.output)->dtype), golden_code);
    const int64_t ulps = llabs((int64_t)order_of(scale) - order_of(golden));
    return (device_scale){found.multiplier, is_admissible && ulps > NEAR_ULPS};
}

/* A short cut for the usual difference: a float32 scale that one of a few peaks gives. */
static bool is_near_and_possible(const swiglu_call *call, range peaks, uint32_t code,
                                 uint32_t golden_code)
{
    const uint32_t last = float_bits(peaks.high);
    if (call->attrs.round_scale || llabs((int64_t)code - golden_code) > NEAR_ULPS ||
        !is_finite_range(peaks) || last - float_bits(peaks.low) > NEAR_ULPS)
        return false;
    bool is_found = false;
    for (uint32_t peak = float_bits(peaks.low); peak <= last; peak++)
        is_found |= float_bits(swiglu_block_scale(call, bits_float(peak)).scale) == code;
    return is_found;
}

/* `offset` and `scale_offset` count from the band's start. */
static void judge_block(const swiglu_judge *judge, int worker, size_t offset, size_t count,
                        place scale, size_t scale_offset)
{
    const checker *checker = judge->checker;
    const swiglu_call *call = &judge->call;
    const size_t bits = (size_t)ascq_dtype_bits(call->y_dtype);
    const uint8_t *golden = (uint8_t *)judge->golden[SWIGLU_Y].data + offset * bits / 8;
    const uint8_t *actual = actual_data(checker, SWIGLU_Y, 0);
    const size_t first = judge->first + offset;
    const uint32_t golden_scale = load_code(judge->golden[SWIGLU_Y_SCALE].data,
                                            call->block == MX_BLOCK ? 8 : 32, scale_offset);
    const bool scale_differs =
        actual_data(checker, SWIGLU_Y_SCALE, 0) && actual_code(checker, scale) != golden_scale;
    const bool y_differs =
        actual && memcmp(actual + first * bits / 8, golden, count * bits / 8) != 0;
    if (!scale_differs && !y_differs)
        return;
    const range peaks = swiglu_peaks(call, first, count, judge->top ? golden : NULL, judge->top);
    if (!y_differs &&
        is_near_and_possible(call, peaks, actual_code(checker, scale), golden_scale)) {
        note_admissible(checker, worker, scale, golden_scale);
        return;
    }
    const device_scale found = judge_scale(judge, worker, scale, golden_scale, peaks);
    const scaled_values values = {judge, found.multiplier};
    const golden_run run = {{SWIGLU_Y, 0, first}, count, golden};
    if (actual && found.is_far)
        judge_all(&values, worker, run);
    else if (y_differs)
        judge_piece(checker, worker, run, y_range, &values);
}

static bool is_golden(const swiglu_judge *judge, int output, size_t first, size_t offset,
                      size_t count)
{
    const char *actual = actual_data(judge->checker, output, 0);
    const size_t bits = (size_t)ascq_dtype_bits(judge->golden[output].dtype);
    return !actual ||
           !memcmp(actual + (first + offset) * bits / 8,
                   (char *)judge->golden[output].data + offset * bits / 8, count * bits / 8);
}

static ascq_status judge_block_rows(void *context, span rows)
{
    const swiglu_judge *judge = context;
    const swiglu_call *call = &judge->call;
    const size_t columns = judge->at.columns;
    const size_t scales = band_scales(judge);
    const size_t first_scale =
        judge->at.row * call->scales_per_row + judge->at.column / call->block;
    for (size_t row = rows.begin; row < rows.end; row++) {
        if (is_golden(judge, SWIGLU_Y, judge->first, row * columns, columns) &&
            is_golden(judge, SWIGLU_Y_SCALE, first_scale, row * scales, scales))
            continue;
        const size_t a = judge->first + row * columns + (judge->at.row + row) * call->hidden;
        for (size_t block = 0; block < scales; block++) {
            const size_t column = block * call->block;
            const size_t scale = row * scales + block;
            const place at = {SWIGLU_Y_SCALE, 0, first_scale + scale};
            /* Float32 scales differ in most blocks, and each then reads its peak's a and b. */
            const size_t ahead = column + 2 * call->block;
            if (!call->attrs.round_scale && ahead + call->block <= columns) {
                fetch_early(call->x->data, a + ahead, call->block);
                fetch_early(call->x->data, a + call->hidden + ahead, call->block);
            }
            if (column < columns)
                judge_block(judge, rows.worker, row * columns + column,
                            min_size(call->block, columns - column), at, scale);
            else /* The spare scale of a pair. */
                judge_piece(judge->checker, rows.worker, (golden_run){at, 1, ""}, NULL, NULL);
        }
    }
    return ASCQ_OK;
}

static ascq_status judge_blocks(swiglu_judge *judge)
{
    const swiglu_call *call = &judge->call;
    const checker *checker = judge->checker;
    const size_t rows = swiglu_grouped_rows(call);
    for (int output = 0; output < checker->job->plan.output_count; output++) {
        const size_t per_row = output == SWIGLU_Y_SCALE ? call->scales_per_row : call->hidden;
        skip_elements(checker, output, rows * per_row, call->rows * per_row);
    }
    if (!call->attrs.round_scale)
        judge->top = (uint8_t)format_of(call->y_dtype)->largest;
    const runner quiet = quiet_runner(checker->job);
    for (band at = {0}; next_band(&at, rows, call->hidden, BAND_ELEMENTS);) {
        enter_band(judge, 0, at);
        TRY(run_band(judge, call->attrs, 0.0f));
        TRY(parallel_for(&quiet, at.rows, ceil_div(PEAK_GRAIN, at.columns), 0, judge_block_rows,
                         judge));
        TRY(judge_output(judge, SWIGLU_Y_ORIGIN, origin_range, call));
    }
    return ASCQ_OK;
}

static ascq_status raise_peaks(void *context, span elements)
{
    const swiglu_judge *judge = context;
    range *peaks = &judge->peaks[elements.worker];
    const uint8_t *golden = (uint8_t *)judge->golden[SWIGLU_Y].data + elements.begin;
    *peaks = range_max(*peaks, swiglu_peaks(&judge->call, judge->first + elements.begin,
                                            elements.end - elements.begin,
                                            judge->top ? golden : NULL, judge->top));
    return ASCQ_OK;
}

/* Scaled to 1, a band's y_scale is its peak, and its codes tell which elements come near that. */
static ascq_status judge_dynamic_scale(swiglu_judge *judge, size_t group, size_t first_row,
                                       size_t rows, float *multiplier)
{
    const swiglu_call *call = &judge->call;
    const runner quiet = quiet_runner(judge->checker->job);
    ascq_swiglu_group_quant_attrs attrs = call->attrs;
    attrs.dst_type_max = 1.0f;
    attrs.output_origin = false;
    for (int worker = 0; worker < quiet.threads; worker++)
        judge->peaks[worker] = only(0.0f);
    float largest = 0.0f;
    for (band at = {0}; next_band(&at, rows, call->hidden, BAND_ELEMENTS);) {
        enter_band(judge, first_row, at);
        TRY(run_band(judge, attrs, 0.0f));
        const float peak = load_value(&judge->golden[SWIGLU_Y_SCALE], 0);
        largest = max_or_nan(largest, peak);
        judge->top = peak < 0x1p126f
                         ? (uint8_t)encode(format_of(ASCQ_HIFLOAT8), 1.0f, ASCQ_ROUND, false)
                         : 0;
        TRY(parallel_for(&quiet, judge->count, judge->top ? judge->count : PEAK_GRAIN, 0,
                         raise_peaks, judge));
    }
    range peaks = only(0.0f);
    for (int worker = 0; worker < quiet.threads; worker++)
        peaks = range_max(peaks, judge->peaks[worker]);
    const swiglu_scale golden = swiglu_dynamic_scale(call, largest);
    *multiplier = golden.multiplier;
    judge->scale = judge_scale(judge, 0, (place){SWIGLU_Y_SCALE, 0, group},
                               isnan(golden.scale) ? F32_NAN : float_bits(golden.scale), peaks);
    return ASCQ_OK;
}

/* Rows after the last group get zero in y. */
static ascq_status judge_group(swiglu_judge *judge, size_t group, size_t first_row, size_t rows)
{
    const swiglu_call *call = &judge->call;
    const bool is_group = group < call->groups;
    float multiplier = 0.0f;
    if (is_group && call->attrs.quant_mode == ASCQ_SWIGLU_DYNAMIC_HIFLOAT8) {
        TRY(judge_dynamic_scale(judge, group, first_row, rows, &multiplier));
    } else if (is_group) {
        multiplier = load_value(call->scale, group);
        judge->scale = (device_scale){only(multiplier), false};
    }
    const scaled_values values = {judge, judge->scale.multiplier};
    ascq_swiglu_group_quant_attrs attrs = call->attrs;
    attrs.quant_mode = ASCQ_SWIGLU_STATIC_HIFLOAT8;
    for (band at = {0}; next_band(&at, rows, call->hidden, BAND_ELEMENTS);) {
        enter_band(judge, first_row, at);
        TRY(run_band(judge, attrs, multiplier));
        if (!is_group)
            memset(judge->golden[SWIGLU_Y].data, 0, judge->count);
        if (is_group && judge->scale.is_far && actual_data(judge->checker, SWIGLU_Y, 0))
            judge_all(&values, 0,
                      (golden_run){
                          {SWIGLU_Y, 0, judge->first}, judge->count, judge->golden[SWIGLU_Y].data});
        else
            TRY(judge_output(judge, SWIGLU_Y, is_group ? y_range : NULL, &values));
        TRY(judge_output(judge, SWIGLU_Y_ORIGIN, origin_range, call));
    }
    return ASCQ_OK;
}

static ascq_status judge_groups(swiglu_judge *judge)
{
    const swiglu_call *call = &judge->call;
    size_t first_row = 0;
    for (size_t group = 0; group < call->groups; group++) {
        const size_t rows = swiglu_group_rows(call, group);
        if (rows)
            TRY(judge_group(judge, group, first_row, rows));
        else if (call->attrs.quant_mode == ASCQ_SWIGLU_DYNAMIC_HIFLOAT8)
            skip_elements(judge->checker, SWIGLU_Y_SCALE, group, group + 1);
        first_row += rows;
    }
    return judge_group(judge, call->groups, first_row, call->rows - first_row);
}

static void take_memory(arena *memory, swiglu_judge *judge)
{
    const job *job = judge->checker->job;
    const size_t count = min_size(judge->call.rows * judge->call.hidden, BAND_ELEMENTS);
    for (int i = SWIGLU_Y; i <= SWIGLU_Y_ORIGIN; i++) {
        const ascq_dtype dtype =
            i == SWIGLU_Y_ORIGIN ? judge->call.x->dtype : job->plan.outputs[i].dtype;
        judge->golden[i] = ascq_vector(dtype, 0, arena_take(memory, count * sizeof(float)), 0);
    }
    judge->halves = arena_take(memory, judge->call.hidden > count ? 2 * count * sizeof(float) : 0);
    judge->peaks = arena_take(memory, (size_t)job->runner.threads * sizeof(range));
}

static ascq_status judge(const checker *checker)
{
    swiglu_judge judge = {.checker = checker, .call = swiglu_call_of(checker->job)};
    arena memory = {0};
    take_memory(&memory, &judge);
    memory = (arena){allocate(memory.used, checker->job->error), 0};
    if (!memory.memory)
        return ASCQ_NO_MEMORY;
    take_memory(&memory, &judge);
    const ascq_status status = (judge.call.block ? judge_blocks : judge_groups)(&judge);
    free(memory.memory);
    return status;
}

const struct op_bounds swiglu_group_quant_bounds = {judge, swiglu_describe, swiglu_inferred_step};
