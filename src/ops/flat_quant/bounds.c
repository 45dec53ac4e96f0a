/* Compares with the golden band by band. Of a token that differs, the ranges of only those columns
 * are worked out that have a difference, or that lie under a scale that has one. */
#include "check/bounds.h"

#include "check/bands.h"
#include "gemm/blas.h"
#include "ops/flat_quant/bounds_steps.h"

#include <stdlib.h>

enum {
    /* The sample from which the widths of the ranges are reported. */
    WIDTH_TOKENS = 16,
    WIDTH_COLUMNS = 8
};

typedef struct {
    const checker *checker;
    flat_call call;
    size_t size;   /* Of a token. */
    size_t block;  /* Elements to a scale. */
    size_t active; /* The tokens that are computed. */
    size_t first_token;
    ascq_tensor golden[2];
} flat_judge;

typedef struct {
    const flat_judge *judge;
    int worker;
    flat_transform transform;
    size_t token;
    size_t *columns; /* Those that are worked out. */
    size_t column_count;
    bool *is_wanted; /* By column. */
    range *likely;   /* u */
    range *proven;   /* Worked out only to tell which test a wrong element fails. */
    bool has_proven;
} token_judge;

static token_judge take_token_judge(arena *memory, const flat_judge *judge, int worker)
{
    token_judge taken = {.judge = judge, .worker = worker};
    taken.transform = take_flat_transform(memory, judge->checker->job, &judge->call);
    taken.columns = arena_take(memory, judge->call.columns * sizeof(size_t));
    taken.is_wanted = arena_take(memory, judge->call.columns);
    taken.likely = arena_take(memory, judge->size * sizeof(range));
    taken.proven = arena_take(memory, judge->size * sizeof(range));
    return taken;
}

static size_t per_token(const flat_judge *judge, int output)
{
    return output == FLAT_OUT ? judge->size : judge->call.scales_per_token;
}

static place place_of(const token_judge *self, int output, size_t offset)
{
    return (place){output, 0, self->token * per_token(self->judge, output) + offset};
}

static uint32_t golden_code(const token_judge *self, place at)
{
    const flat_judge *judge = self->judge;
    const ascq_tensor *golden = &judge->golden[at.output];
    return load_code(golden->data, format_of(output_shape(judge->checker, at.output)->dtype)->bits,
                     at.index - judge->first_token * per_token(judge, at.output));
}

/* Whether these elements of the token were given, and differ from the golden. */
static bool differ(const token_judge *self, int output, size_t offset, size_t count)
{
    const flat_judge *judge = self->judge;
    const char *actual = actual_data(judge->checker, output, 0);
    const size_t bits = (size_t)format_of(output_shape(judge->checker, output)->dtype)->bits;
    const size_t first = place_of(self, output, offset).index;
    const char *golden = judge->golden[output].data;
    golden += (first - judge->first_token * per_token(judge, output)) * bits / 8;
    return actual && memcmp(actual + first * bits / 8, golden, count * bits / 8) != 0;
}

typedef struct {
    size_t begin;
    size_t end;
    bool is_whole; /* Its peak is needed, since its scale differs, is 0 or was not given. */
    bool differs;
} block_view;

static block_view view_block(const token_judge *self, size_t block)
{
    const flat_judge *judge = self->judge;
    block_view view = {.begin = min_size(block * judge->block, judge->size)};
    view.end = min_size(view.begin + judge->block, judge->size);
    const bool scale_differs = differ(self, FLAT_QUANT_SCALE, block, 1);
    view.differs = scale_differs || differ(self, FLAT_OUT, view.begin, view.end - view.begin);
    view.is_whole =
        scale_differs || (view.differs && !actual_data(judge->checker, FLAT_QUANT_SCALE, 0));
    /* The code 0 does not tell whether the multiplier is zero. */
    view.is_whole |=
        view.differs && golden_code(self, place_of(self, FLAT_QUANT_SCALE, block)) == 0;
    return view;
}

/* The next element of a block that is to be judged, from `at` on. */
static size_t next_suspect(const token_judge *self, block_view view, size_t at)
{
    enum {
        STRIDE = 64
    };
    for (; !view.is_whole && at < view.end; at++) {
        while (at % STRIDE == 0 && at + STRIDE < view.end && !differ(self, FLAT_OUT, at, STRIDE))
            at += STRIDE;
        const place element = place_of(self, FLAT_OUT, at);
        if (actual_code(self->judge->checker, element) != golden_code(self, element))
            break;
    }
    return at;
}

static void choose_columns(token_judge *self)
{
    const flat_call *call = &self->judge->call;
    memset(self->is_wanted, false, call->columns);
    for (size_t block = 0; block < call->scales_per_token; block++) {
        const block_view view = view_block(self, block);
        for (size_t i = view.begin; view.differs && (i = next_suspect(self, view, i)) < view.end;
             i++)
            self->is_wanted[i % call->columns] = true;
    }
    self->column_count = 0;
    for (size_t column = 0; column < call->columns; column++)
        if (self->is_wanted[column])
            self->columns[self->column_count++] = column;
}

static ascq_status need_proven(token_judge *self)
{
    if (!self->has_proven)
        TRY(flat_u_ranges(&self->transform, self->token, self->columns, self->column_count, false,
                          self->proven));
    self->has_proven = true;
    return ASCQ_OK;
}

static range peaks_of(block_view view, const range *u)
{
    range peaks = view.is_whole ? only(0.0f) : ANY_PEAK;
    for (size_t i = view.begin; view.is_whole && i < view.end; i++)
        peaks = range_max(peaks, range_magnitude(u[i]));
    return peaks;
}

static void note_miss(const token_judge *self, place at, bool is_possible, range likely,
                      range proven)
{
    note_wrong(self->judge->checker, self->worker,
               (miss){at, is_possible ? ASCQ_TEST_STATISTICAL : ASCQ_TEST_RANGE,
                      golden_code(self, at), is_possible ? likely : proven});
}

static scaling scaling_of_block(const token_judge *self, size_t block, block_view view,
                                const range *u, bool *is_admissible)
{
    const checker *checker = self->judge->checker;
    const scale_rule rule = flat_scale_rule(&self->transform);
    *is_admissible = true;
    if (!actual_data(checker, FLAT_QUANT_SCALE, 0))
        return scaling_of_peaks(rule, peaks_of(view, u));
    return scaling_under(rule, peaks_of(view, u),
                         actual_value(checker, place_of(self, FLAT_QUANT_SCALE, block)),
                         is_admissible);
}

static ascq_status judge_block(token_judge *self, size_t block, block_view view)
{
    const checker *checker = self->judge->checker;
    const place scale = place_of(self, FLAT_QUANT_SCALE, block);
    bool is_likely;
    bool is_possible = false;
    const scaling likely = scaling_of_block(self, block, view, self->likely, &is_likely);
    scaling proven = {NO_VALUE, NO_VALUE};
    bool knows_proven = !is_likely;
    if (!is_likely) {
        TRY(need_proven(self));
        proven = scaling_of_block(self, block, view, self->proven, &is_possible);
        note_miss(self, scale, is_possible, likely.scale, proven.scale);
    } else if (actual_data(checker, FLAT_QUANT_SCALE, 0)) {
        judge_element(checker, self->worker, scale, golden_code(self, scale), likely.scale);
    }
    if (!actual_data(checker, FLAT_OUT, 0))
        return ASCQ_OK;
    for (size_t i = view.begin; (i = next_suspect(self, view, i)) < view.end; i++) {
        const place at = place_of(self, FLAT_OUT, i);
        const float value = actual_value(checker, at);
        const range allowed = flat_out_range(&self->transform, self->likely[i], likely);
        if (holds(allowed, value)) {
            judge_element(checker, self->worker, at, golden_code(self, at), allowed);
            continue;
        }
        TRY(need_proven(self));
        if (!knows_proven)
            proven = scaling_of_block(self, block, view, self->proven, &is_possible);
        knows_proven = true;
        const range widest = flat_out_range(&self->transform, self->proven[i], proven);
        note_miss(self, at, holds(widest, value), allowed, widest);
    }
    return ASCQ_OK;
}

static ascq_status work_out_columns(token_judge *self)
{
    const bool proof_only = self->judge->checker->proof_only;
    self->has_proven = proof_only;
    if (proof_only)
        self->proven = self->likely;
    return flat_u_ranges(&self->transform, self->token, self->columns, self->column_count,
                         !proof_only, self->likely);
}

static ascq_status note_token_widths(token_judge *self)
{
    const flat_call *call = &self->judge->call;
    self->column_count = min_size(call->columns, WIDTH_COLUMNS);
    for (size_t i = 0; i < self->column_count; i++)
        self->columns[i] = (i * call->columns / self->column_count + self->token) % call->columns;
    TRY(work_out_columns(self));
    TRY(need_proven(self));
    for (size_t row = 0; row < call->rows; row++)
        for (size_t j = 0; j < self->column_count; j++) {
            const size_t i = row * call->columns + self->columns[j];
            note_widths(self->judge->checker, self->worker, FLAT_OUT,
                        self->likely[i].low / 2 + self->likely[i].high / 2, self->proven[i],
                        self->likely[i]);
        }
    return ASCQ_OK;
}

/* One token of each stretch, scattered so that no period of the input lines up with them. */
static bool is_sampled(const flat_judge *judge, size_t token)
{
    const size_t stretch = ceil_div(judge->active, WIDTH_TOKENS);
    return token % stretch == scrambled(token / stretch) % stretch;
}

static ascq_status judge_tokens(void *context, span tokens)
{
    const flat_judge *judge = context;
    token_judge self = take_token_judge(&(arena){tokens.scratch, 0}, judge, tokens.worker);
    for (size_t i = tokens.begin; i < tokens.end; i++) {
        self.token = judge->first_token + i;
        if (is_sampled(judge, self.token))
            TRY(note_token_widths(&self));
        if (!differ(&self, FLAT_OUT, 0, judge->size) &&
            !differ(&self, FLAT_QUANT_SCALE, 0, judge->call.scales_per_token))
            continue;
        choose_columns(&self);
        TRY(work_out_columns(&self));
        for (size_t block = 0; block < judge->call.scales_per_token; block++) {
            const block_view view = view_block(&self, block);
            if (view.differs)
                TRY(judge_block(&self, block, view));
        }
    }
    return ASCQ_OK;
}

static ascq_tensor some_tokens(ascq_tensor tensor, size_t count, const void *data)
{
    tensor.shape[0] = (int64_t)count;
    return ascq_tensor_of(tensor.dtype, tensor.ndim, tensor.shape, data, storage_bytes(&tensor));
}

static ascq_status judge_band(flat_judge *judge, size_t tokens)
{
    const job *whole = judge->checker->job;
    const ascq_tensor x =
        some_tokens(*judge->call.x, tokens,
                    slice_of(judge->call.x, judge->first_token * judge->size, 0, 0).data);
    job part = part_of_job(whole, judge->first_token, tokens, judge->call.tokens);
    ascq_flat_quant_attrs attrs = judge->call.attrs;
    attrs.accumulate = ASCQ_ACCUMULATE_EXACT;
    memcpy(&part.attrs, &attrs, sizeof attrs);
    part.in[FLAT_X] = &x;
    part.in[FLAT_GROUP_LIST] = NULL;
    for (int i = FLAT_OUT; i <= FLAT_QUANT_SCALE; i++) {
        judge->golden[i] = some_tokens(whole->plan.outputs[i], tokens, judge->golden[i].data);
        part.out[i] = &judge->golden[i];
    }
    TRY(run_job(&part));
    arena counter = {0};
    take_token_judge(&counter, judge, 0);
    const runner quiet = runner_within_budget(quiet_runner(whole), counter.used);
    return explain_blas_fault(whole->error,
                              parallel_for(&quiet, tokens, ceil_div(REFERENCE_GRAIN, judge->size),
                                           counter.used, judge_tokens, judge));
}

/* Tokens past the count of group_list get zero, which is not the same as unwritten. */
static ascq_status judge_idle_band(const flat_judge *judge, size_t tokens)
{
    for (int i = FLAT_OUT; i <= FLAT_QUANT_SCALE; i++) {
        const size_t count = tokens * per_token(judge, i);
        const place start = {i, 0, judge->first_token * per_token(judge, i)};
        memset(judge->golden[i].data, 0,
               count * (size_t)ascq_dtype_bits(output_shape(judge->checker, i)->dtype) / 8);
        TRY(judge_run(judge->checker, (golden_run){start, count, judge->golden[i].data}, NULL,
                      NULL));
    }
    return ASCQ_OK;
}

static ascq_status judge(const checker *checker)
{
    const flat_call call = flat_call_of(checker->job);
    const size_t size = call.rows * call.columns;
    flat_judge judge = {.checker = checker,
                        .call = call,
                        .size = size,
                        .active = flat_active_tokens(&call),
                        .block = call.attrs.dst_dtype == ASCQ_FLOAT4_E2M1 ? MX_BLOCK : size};
    /* Of 4 bits each, so that four times the usual elements fit. */
    const size_t most = min_size(call.tokens, 4 * BAND_ELEMENTS / size);
    const size_t out_bytes = round_up(most * size / 2, CACHE_LINE);
    char *memory =
        allocate(out_bytes + most * call.scales_per_token * sizeof(float), checker->job->error);
    if (!memory)
        return ASCQ_NO_MEMORY;
    judge.golden[FLAT_OUT].data = memory;
    judge.golden[FLAT_QUANT_SCALE].data = memory + out_bytes;
    const size_t active = judge.active;
    checker->evidence->outputs[FLAT_OUT].sampled_ranges = true;
    ascq_status status = ASCQ_OK;
    while (status == ASCQ_OK && judge.first_token < call.tokens) {
        const bool is_active = judge.first_token < active;
        const size_t tokens =
            min_size(most, (is_active ? active : call.tokens) - judge.first_token);
        status = is_active ? judge_band(&judge, tokens) : judge_idle_band(&judge, tokens);
        judge.first_token += tokens;
    }
    free(memory);
    return status;
}

static void describe(const job *job, place at, text *inputs)
{
    const flat_call call = flat_call_of(job);
    const size_t size = call.rows * call.columns;
    const size_t token = at.index / (at.output == FLAT_OUT ? size : call.scales_per_token);
    text_append(inputs, "token %zu", token);
    if (token >= flat_active_tokens(&call))
        text_append(inputs, ", which is past the %zu that group_list counts",
                    flat_active_tokens(&call));
    else if (at.output == FLAT_OUT)
        text_append(inputs, " of x, row %zu of kronecker_p1 and column %zu of kronecker_p2",
                    at.index % size / call.columns, at.index % call.columns);
    else if (call.scales_per_token > 1)
        text_append(inputs, " of x: the peak of its block %zu", at.index % call.scales_per_token);
    else
        text_append(inputs, " of x: its peak, and clip_ratio = %s",
                    float_text(call.attrs.clip_ratio).chars);
}

static const char *inferred_step(const job *job, place at, float golden, float value)
{
    if (at.output != FLAT_QUANT_SCALE || job->plan.outputs[at.output].dtype != ASCQ_FLOAT32)
        return NULL;
    if (saturates(job) ? !isfinite(value) : isinf(golden) && isfinite(value))
        return saturates(job) ? INFERRED_SATURATION : INFERRED_NO_SATURATION;
    /* Less than the step to another peak, which is a float16. */
    const bool is_near = fabsf(value - golden) < golden * 0x1p-12f;
    return is_near && runs_on(job, SOC_910B)
               ? "a division on the 910B is within 1 ulp, as on the 950"
               : NULL;
}

const struct op_bounds flat_quant_bounds = {judge, describe, inferred_step};
