#include "steps/steps.h"

#include "check/quirks.h"
#include "ops/ascend_quant_v2/op.h"

DECLARE_TUNED(hand_kernel, quant_by_hand);
DECLARE_TUNED(hand_kernel, quant_nz_by_hand);

static value scale_and_shift(const quant_call *call, steps *s, quant_scaling scaling)
{
    static hand_kernel *const by_hand[ISA_COUNT] = {TUNED_ENTRIES(quant_by_hand)};
    s->by_hand = by_hand[s->job->runner.isa];
    const bool is_per_head = call->granularity == PER_HEAD;
    const size_t count = element_count(call->x);
    const size_t columns = is_per_head ? call->run : call->channels > 1 ? call->channels : count;
    value (*per_channel)(steps *, int) = is_per_head ? per_row : per_column;
    set_matrix(s, count / max_size(columns, 1), columns);

    const value x = input(s, QUANT_X);
    const value scale = per_channel(s, QUANT_SCALE);
    value v = multiply(s, x, scaling == SCALE_SQUARED ? multiply(s, scale, scale) : scale);
    if (scaling == SCALE_TWICE)
        v = multiply(s, v, scale);
    /* Without an offset nothing is added, so -0 stays. */
    return call->offset ? add(s, v, per_channel(s, QUANT_OFFSET)) : v;
}

/* Where in x's storage the element at `row` and `column` of all its matrices lies. */
static size_t nz_index(const ascq_tensor *x, size_t row, size_t column)
{
    return (column / QUANT_NZ_INPUT_STRIP * (size_t)x->shape[1] + row) * QUANT_NZ_INPUT_STRIP +
           column % QUANT_NZ_INPUT_STRIP;
}

size_t quant_nz_source(const ascq_tensor *x, size_t index)
{
    const size_t rows = (size_t)x->shape[1];
    const size_t line = index / QUANT_NZ_OUTPUT_STRIP;
    return nz_index(x, line % rows,
                    line / rows * QUANT_NZ_OUTPUT_STRIP + index % QUANT_NZ_OUTPUT_STRIP);
}

static float read_nz(const steps *s, const step *read, size_t row, size_t column)
{
    const ascq_tensor *x = s->job->in[read->tensor];
    return load_value(x, quant_nz_source(x, row * s->columns + column));
}

/* Key 3 never reads scale or offset. It joins four strips into one, and casts. */
static value repack(const quant_call *call, steps *s)
{
    static hand_kernel *const by_hand[ISA_COUNT] = {TUNED_ENTRIES(quant_nz_by_hand)};
    s->by_hand = by_hand[s->job->runner.isa];
    set_matrix(s, element_count(call->x) / QUANT_NZ_OUTPUT_STRIP, QUANT_NZ_OUTPUT_STRIP);
    const value x = input(s, QUANT_X);
    s->list[x].reading.special = read_nz;
    return x;
}

static void quantize(const quant_call *call, steps *s, quant_scaling scaling)
{
    const value v =
        call->x->layout == ASCQ_ND ? scale_and_shift(call, s, scaling) : repack(call, s);
    store(s, 0, v, (cast_mode){call->to.rounding, true});
}

void quant_steps(const job *job, steps *s)
{
    const quant_call call = quant_call_of(job);
    quantize(&call, s, call.scaling);
}

static bool ignore_sqrt_mode(steps *s, int variant, text *words)
{
    (void)variant;
    text_append(words, "sqrt_mode is ignored: the scale is applied once");
    return rebuild_with(s, "sqrt_mode", "false");
}

static bool reorder_sqrt_mode(steps *s, int variant, text *words)
{
    (void)variant;
    const quant_call call = quant_call_of(s->job);
    if (call.scaling == SCALE_ONCE)
        return false;
    const bool squares = call.scaling == SCALE_TWICE;
    s->count = 0;
    quantize(&call, s, squares ? SCALE_SQUARED : SCALE_TWICE);
    text_append(words, "sqrt_mode multiplies in the other order: %s",
                squares ? "x * (s * s)" : "(x * s) * s");
    return true;
}

enum {
    KEEPS_ORDER,
    READS_ND,
    WRITES_ND
};

static float misread_nz(const steps *s, const step *read, size_t row, size_t column)
{
    const ascq_tensor *x = s->job->in[read->tensor];
    const ascq_tensor y = unpacked_output(s->job->op, 0, s->job->plan.outputs);
    const size_t index = row * s->columns + column;
    const size_t within = index % ((size_t)x->shape[1] * last_dim(x));
    if (read->variant == WRITES_ND)
        return load_value(x,
                          index - within + nz_index(x, within / last_dim(x), within % last_dim(x)));
    return load_value(x, read->variant == READS_ND ? logical_index(&y, index) : index);
}

static bool take_nz_for_nd(steps *s, int variant, text *words)
{
    static const char *const ways[] = {
        "FRACTAL_NZ is treated as ND: the elements keep their order in memory",
        "x is read as ND, not as FRACTAL_NZ", "y is written as ND, not as FRACTAL_NZ"};
    if (s->list->reading.special != read_nz)
        return false;
    s->list->reading.special = misread_nz;
    s->list->variant = variant;
    text_append(words, "%s", ways[variant]);
    return true;
}

static const bug bugs[] = {{"missing_sqrt_mode", ignore_sqrt_mode, 1, NULL},
                           {"sqrt_order", reorder_sqrt_mode, 1, NULL},
                           {"nz_as_nd", take_nz_for_nd, 3, NULL}};

const op_quirks quant_quirks = {.bugs = bugs, .bug_count = COUNT_OF(bugs)};
