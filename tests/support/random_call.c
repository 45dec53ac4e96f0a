/* Valid random calls: an operator's samples, with odd sizes, odd numbers and hostile data. */
#include "support/sample.h"

#include "call/job.h"

enum {
    /* Of all inputs and outputs, on all ranks. */
    SMALL_ELEMENTS = 60000,
    LARGE_ELEMENTS = 500000,
    TRIES = 12
};

/* A call that the plan takes. */
typedef struct {
    rng rng;
    ascq_options options;
    sample_space space;
    sample_point point;
    planned_call call;
    bool keeps_key;
} draft;

static size_t elements_of(const planned_call *call)
{
    size_t count = 0;
    for (int i = 0; i < call->op->input_count; i++)
        count += call->given_inputs & BIT(i) ? element_count(&call->inputs[i]) : 0;
    for (int i = 0; i < call->plan.output_count; i++)
        count += element_count(&call->plan.outputs[i]);
    return count * (size_t)call->ranks;
}

static bool plans(draft *draft)
{
    call_at(&draft->space, &draft->point, &draft->call);
    return plan_sample(&draft->call, &draft->options, NULL) == ASCQ_OK;
}

/* Moves along one axis, unless that is refused, or makes the call larger than `most` and itself. */
static bool try_value(draft *draft, int axis, int64_t value, size_t most)
{
    sample_point point = draft->point;
    point.values[axis] = value;
    planned_call call;
    call_at(&draft->space, &point, &call);
    if (plan_sample(&call, &draft->options, NULL) != ASCQ_OK ||
        elements_of(&call) > max_size(most, elements_of(&draft->call)) ||
        (draft->keeps_key && call.plan.key_row != draft->call.plan.key_row))
        return false;
    draft->point = point;
    draft->call = call;
    return true;
}

/* Often at, or one off, a multiple of a vector's or a block's width. */
static int32_t odd_size(rng *rng, int32_t now)
{
    const int any = roll_between(rng, 1, 2 * now + 2);
    if (one_in(rng, 2))
        return one_in(rng, 3) ? 1 + any % 9 : any;
    const int width = PICK(rng, 8, 16, 32, 64, 128);
    return width > 2 * now ? any : (int)round_up(any, width) + PICK(rng, -1, 0, 0, 1);
}

static int32_t odd_float(rng *rng, int32_t now)
{
    static const float values[] = {1e-40f, 1e-39f, 1e-3f,  0.3f,   0.3337f,  0.9f,  6.0f,
                                   6.5f,   12.0f,  100.0f, 224.0f, 32768.0f, 1e30f, -2.5f};
    (void)now;
    return (int32_t)float_bits(values[roll(rng) % COUNT_OF(values)]);
}

static int32_t small_integer(rng *rng, int32_t now)
{
    return now + roll_between(rng, -3, 3);
}

static int32_t any_dtype(rng *rng, int32_t now)
{
    const ascq_dtype dtype = ascq_dtype_at(roll_between(rng, 0, MAX_SAMPLE_CHOICES));
    return dtype == ASCQ_NO_DTYPE || dtype_in(dtype, PACKED_DTYPES) ? now : dtype;
}

static int32_t any_ranks(rng *rng, int32_t now)
{
    return PICK(rng, now, 1, 2, 2, 3, 3, 5, 9, SAMPLE_MAX_RANKS);
}

static void vary(draft *draft, int axis, int32_t (*other)(rng *rng, int32_t now))
{
    const int32_t now = (int32_t)draft->point.values[axis];
    for (int tries = 0; tries < TRIES; tries++) {
        const int32_t value = other(&draft->rng, now);
        if (value != now && try_value(draft, axis, value, SMALL_ELEMENTS))
            return;
    }
}

/* Leaves the values that the operator's table lists. */
static void stray(draft *draft, bool may_be_empty)
{
    const ascq_op *op = draft->space.op;
    rng *rng = &draft->rng;
    if (op->collective && !one_in(rng, 3))
        vary(draft, AXIS_RANKS, any_ranks);
    for (int i = 0; i < op->input_count; i++)
        if (one_in(rng, 6))
            vary(draft, AXIS_DTYPES + i, any_dtype);
    for (int i = 0; i < op->attr_count; i++) {
        const ascq_attr_kind kind = op->attrs[i].kind;
        if ((kind == ASCQ_ATTR_FLOAT || kind == ASCQ_ATTR_INT) && one_in(rng, 3))
            vary(draft, AXIS_ATTRS + i, kind == ASCQ_ATTR_FLOAT ? odd_float : small_integer);
    }
    for (int axis = AXIS_SIZES; axis < AXIS_COUNT; axis++) {
        if (draft->space.axes[axis].count && !one_in(rng, 4))
            vary(draft, axis, odd_size);
        if (draft->space.axes[axis].count && may_be_empty && one_in(rng, 60))
            try_value(draft, axis, 0, 0);
    }
}

/* Rows may have to be a multiple of something, which their number already is. */
static bool grow(draft *draft)
{
    const size_t step = max_size(draft->point.values[AXIS_ROWS], 1);
    draft->keeps_key = false;
    for (int round = 0; round < 64 && elements_of(&draft->call) < LARGE_ELEMENTS; round++) {
        const int32_t rows = (int32_t)draft->point.values[AXIS_ROWS];
        if (!try_value(draft, AXIS_ROWS, (int32_t)round_up(rows + rows / 4 + 1, step), SIZE_MAX))
            break;
    }
    return elements_of(&draft->call) >= LARGE_ELEMENTS;
}

static bool is_accepted(const sample *sample)
{
    const ascq_call call = sample_call(sample);
    job job;
    return plan_job(&call, &sample->options, &job, NULL) == ASCQ_OK &&
           check_job_inputs(&job) == ASCQ_OK;
}

static void add_values(sample *sample, int input, rng *from)
{
    const int exponent = input == 0 ? roll_between(from, 0, 3) : roll_between(from, -3, 1);
    const bool is_shared = one_in(from, 5);
    const rng same_style = {roll(from)};
    for (int rank = 0; rank < sample->ranks; rank++) {
        rng own = one_in(from, 8) ? same_style : (rng){roll(from)};
        if (rank && is_shared)
            sample->inputs[input][rank] = sample->inputs[input][0];
        else
            fill_randomly(&own, &sample->inputs[input][rank], exponent);
    }
}

/* Counts or ends, of some dimension of the first input or of all its rows. They may be refused. */
static void add_groups(sample *sample, int input, tensor_role role, rng *rng)
{
    const ascq_tensor *x = sample->inputs[0];
    const int dim = roll_between(rng, 0, x->ndim - 1);
    const int total = dim == x->ndim - 1 && last_dim(x) && !one_in(rng, 4)
                          ? (int)(element_count(x) / last_dim(x))
                          : (int)x->shape[dim];
    const bool are_ends = role == ROLE_ENDS || (role == ROLE_GROUP_LIST && one_in(rng, 2));
    const bool may_overrun = one_in(rng, 3);
    const size_t count = element_count(sample->inputs[input]);
    const size_t width = (size_t)ascq_dtype_bits(sample->inputs[input]->dtype) / 8;
    int end = 0;
    for (size_t i = 0; i < count; i++) {
        const int left = may_overrun ? total : total - end;
        const int most = (int)min_size(left, 2 * ceil_div(left, count - i));
        const int size = i + 1 == count && one_in(rng, 2) ? left : roll_between(rng, 0, most);
        end += size;
        const int64_t value = are_ends ? end : size;
        for (int rank = 0; rank < sample->ranks; rank++)
            memcpy((char *)sample->inputs[input][rank].data + i * width, &value, width);
    }
}

/* NULL if no groups were found that the call takes. */
static sample *filled(draft *draft)
{
    const planned_call *call = &draft->call;
    const tensor_role *roles = signature_of(call->op)->inputs;
    sample *made = sample_new(call->op, roll(&draft->rng));
    made->ranks = call->ranks;
    made->attrs = call->attrs;
    made->options = draft->options;
    for (int i = 0; i < call->op->input_count; i++) {
        if (call->given_inputs & BIT(i))
            sample_add_input(made, i, call->inputs[i]);
        if (made->has_input[i] && !lists_groups(roles[i]))
            add_values(made, i, &draft->rng);
    }
    for (int tries = 0; tries < 200; tries++) {
        for (int i = 0; i < call->op->input_count; i++)
            if (made->has_input[i] && lists_groups(roles[i]))
                add_groups(made, i, roles[i], &draft->rng);
        if (is_accepted(made))
            return made;
        /* The last inputs may have to be the same on all ranks. */
        const int shared = call->op->input_count - 1 - tries;
        for (int rank = 1; shared >= 0 && rank < made->ranks; rank++)
            made->inputs[shared][rank] = made->inputs[shared][0];
    }
    sample_free(made);
    return NULL;
}

static draft start_draft(const ascq_op *op, int line, ascq_soc soc, uint64_t seed)
{
    draft made = {.rng = {seed}, .options = ASCQ_OPTIONS_INIT};
    ascq_error error;
    if (read_sample_line(op, line, &made.space, &error) != ASCQ_OK)
        give_up("%s", error.message);
    made.options.soc = soc;
    made.options.no_hardware_limits = !one_in(&made.rng, 3);
    if ((soc ? soc : op->default_soc) == ASCQ_ASCEND910B && one_in(&made.rng, 4))
        made.options.overflow_mode = ASCQ_SATURATION;
    return made;
}

/* Forces another key than the call's own, if one of a few tries can serve it. */
static void try_forcing_a_key(sample *sample, rng *rng)
{
    for (int tries = 0; tries < 3; tries++) {
        const int row = (int)(roll(rng) % sample->op->internals->key_count);
        sample->options.key = ascq_op_key(sample->op, row)->key;
        if (is_accepted(sample))
            return;
    }
    sample->options.key = ASCQ_ANY_KEY;
}

/* An empty call tests little, so `stray` makes the few that are needed. */
static bool draw_small(draft *draft)
{
    draft->point = first_point(&draft->space);
    for (int tries = 0; tries < 300; tries++) {
        redraw_point(&draft->space, roll(&draft->rng), 1, &draft->point);
        if (plans(draft))
            return element_count(draft->call.inputs) && elements_of(&draft->call) <= SMALL_ELEMENTS;
    }
    return false;
}

sample *random_call(const ascq_op *op, uint64_t seed, bool is_large)
{
    rng rng = {seed};
    rng.state = roll(&rng);
    for (int tries = 0; tries < 1000; tries++) {
        const int line = (int)(roll(&rng) % max_size(sample_line_count(op), 1));
        const ascq_soc rare = roll_between(&rng, ASCQ_DEFAULT_SOC, ASCQ_KIRIN9030);
        const ascq_soc soc = PICK(&rng, ASCQ_ASCEND950, ASCQ_ASCEND950, ASCQ_ASCEND910B, rare);
        draft draft = start_draft(op, line, soc, roll(&rng));
        if (!draw_small(&draft))
            continue;
        stray(&draft, !is_large);
        sample *made = !is_large || grow(&draft) ? filled(&draft) : NULL;
        if (made && one_in(&rng, 4))
            try_forcing_a_key(made, &rng);
        if (made)
            return made;
    }
    give_up("%s refuses every random call", op->name);
}

sample *random_call_near(const ascq_op *op, const key_sample *start, uint64_t seed)
{
    rng rng = {seed};
    for (int tries = 0; tries < 100; tries++) {
        draft draft = start_draft(op, start->line, start->soc, roll(&rng));
        draft.point = start->point;
        draft.keeps_key = true;
        if (!plans(&draft))
            continue;
        stray(&draft, false);
        sample *made = filled(&draft);
        if (made)
            return made;
    }
    give_up("%s refuses the values of a call from line %d of its samples", op->name, start->line);
}
