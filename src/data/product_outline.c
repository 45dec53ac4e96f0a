#include "data/product_outline.h"

#include "data/by_roles.h"
#include "data/grid.h"
#include "data/outline.h"
#include "data/random.h"
#include "data/stretches.h"
#include "steps/matmul.h"

enum {
    MX_SPREAD = 16, /* The greatest product of two levels. */
    EDGE_CORE_MOST = 31
};

static factor_outline outline_factor(const batch *batch, const matmul_factor *factor)
{
    const job *job = batch->job;
    const ascq_tensor codes = unpacked_input(job, factor->input);
    factor_outline f = {.input = factor->input,
                        .dtype = codes.dtype,
                        .lines = (size_t)codes.shape[codes.ndim - 1 - factor->depth_is_last],
                        .depth_is_last = factor->depth_is_last,
                        .scales = factor->scales,
                        .lines_per_scale = factor->lines_per_scale,
                        .choices = random_word(~common_stream(batch), (uint64_t)factor->input)};
    if (f.scales != ABSENT)
        f.holder = job->in[f.scales]->dtype == ASCQ_FLOAT8_E8M0 ? MX_SCALES : BLOCK_SCALES;
    const bool is_integer = dtype_in(f.dtype, INTEGER_DTYPES);
    f.unit = is_integer ? 1.0f : dtype_in(f.dtype, FP4_DTYPES) ? 0.5f : 0x1p-4f;
    /* HiFloat8 has three bits from 2^-7 to 2^8. */
    f.bits = is_integer ? 8 : f.dtype == ASCQ_HIFLOAT8 ? 3 : precision_of(f.dtype);
    f.climb_most = f.core_most =
        (size_t)min_or_nan(largest_value(f.dtype) / f.unit, LARGEST_FACTOR);
    return f;
}

static void give_scales(const job *job, factor_outline *f, int input)
{
    f->scales = input;
    f->holder = element_count(job->in[input]) == 1 ? ONE_SCALE : LINE_SCALES;
}

/* A scale of one element says nothing of its side, so it takes the one that is left. */
static void find_scales(const steps *s, product_outline *o)
{
    for (int is_single = 0; is_single < 2; is_single++)
        for (const step *own = s->list; own < s->list + s->count; own++) {
            if (own->kind != READ || own->tensor == o->x.scales || own->tensor == o->weight.scales)
                continue;
            const tensor_role role = signature_of(s->job->op)->inputs[own->tensor];
            const bool by_column = own->reading.width > 1 || own->reading.by_group;
            if ((role != ROLE_SCALES && role != ROLE_PACKED_SCALES) ||
                is_single != (!by_column && own->reading.lines == 1))
                continue;
            const bool is_weights = is_single ? o->weight.scales == ABSENT : by_column;
            factor_outline *side = is_weights ? &o->weight : &o->x;
            if (side->scales == ABSENT)
                give_scales(s->job, side, own->tensor);
        }
    if (dtype_in(o->weight.dtype, HALF_DTYPES))
        o->weight.holder = OWN_ELEMENTS;
}

static void find_bias(const steps *s, product_outline *o)
{
    const job *job = s->job;
    o->bias = ABSENT;
    for (int i = job->op->input_count - 1; i >= 0; i--)
        if (job->in[i] && signature_of(job->op)->inputs[i] == ROLE_BIASES)
            o->bias = i;
    o->scales_bias = o->bias == s->matmul.bias &&
                     (o->weight.holder == ONE_SCALE || o->weight.holder == LINE_SCALES);
}

/* Lowers both until their product is within `budget`. */
static void share_budget(size_t budget, size_t *of_x, size_t *of_weight)
{
    *of_weight = max_size(min_size(*of_weight, (size_t)sqrt((double)budget)), 1);
    *of_x = min_size(*of_x, max_size(budget / *of_weight, 1));
}

static void plan_stretches(product_outline *o)
{
    const bool for_edges = o->batch->kind == ASCQ_DATA_EDGES;
    o->live_core = o->core = core_length(o->depth, for_edges);
    o->climb = (o->depth - o->core) / 2;
    o->stride = 1;
    if (!has_integers(o)) {
        const size_t terms = o->x.holder == BLOCK_SCALES ? SCALED_BLOCK
                             : o->x.holder == MX_SCALES  ? o->depth * MX_SPREAD
                                                         : o->depth;
        o->stride = ceil_div(terms, CLIMB_BUDGET);
        share_budget(CLIMB_BUDGET / max_size(terms, 1), &o->x.climb_most, &o->weight.climb_most);
    }
    const size_t integers = o->is_gated || o->y_dtype == ASCQ_FLOAT16 ? 2048
                            : o->y_dtype == ASCQ_BFLOAT16             ? 256
                            : o->y_dtype == ASCQ_INT8                 ? 32
                                                                      : 2048;
    o->share = max_size(integers / o->parts, 1);
    if (for_edges || has_depth_scales(o)) {
        /* Then the core's sum has a bit or two more than y holds, and is often a tie. */
        o->x.core_most = min_size(o->x.core_most, EDGE_CORE_MOST);
        /* Under one scale the longer sums saturate int8, so this one must pass 11 bits. */
        const bool is_longest = o->y_dtype == ASCQ_INT8 && o->weight.holder == ONE_SCALE;
        if (o->y_dtype != ASCQ_FLOAT16 && !is_longest)
            o->weight.core_most = min_size(o->weight.core_most, EDGE_CORE_MOST);
        return;
    }
    /* Half of the share is left to a bias and an addend, and a row's level multiplies by 4. */
    const size_t budget = max_size(o->share / (o->x.holder == NO_HOLDER ? 2 : 8), 1);
    o->live_core = live_core_length(o->core, budget);
    share_budget(budget / o->live_core, &o->x.core_most, &o->weight.core_most);
}

/* As after quantization by an amax: heavy tails and outliers leave the rest less room. */
static void plan_draws(product_outline *o)
{
    const bool is_llm = o->batch->kind == ASCQ_DATA_LLM;
    if (o->weight.holder == OWN_ELEMENTS) {
        o->x.deviation = o->weight.deviation = 1.0f;
        return;
    }
    const float x_room = ascq_dtype_bits(o->x.dtype) == 4 ? 2.0f : 8.0f;
    o->x.deviation = suited_deviation(o->x.dtype) / (is_llm ? x_room : 1.0f);
    o->weight.deviation = suited_deviation(o->weight.dtype) / (is_llm ? 1.5f : 1.0f);
    /* SwiGLU of normal data has so long a tail that most of a float4 block would be zero. */
    if (!is_llm && o->is_gated && dtype_in(o->y_dtype, FP4_DTYPES))
        o->lean = min_or_nan(2.0f / sqrtf(sqrtf((float)o->depth)), 1.0f);
}

static float deviation_of_d(const product_outline *o)
{
    if (!o->is_gated)
        return o->y_dtype == ASCQ_INT8 ? 32.0f : 1.0f / sqrtf((float)o->parts);
    return o->limit > 0.0f ? fminf(fmaxf(o->limit * 0.75f, 0x1p-6f), 8.0f) : 1.5f;
}

void find_product_outline(const batch *batch, product_outline *o)
{
    const job *job = batch->job;
    steps s;
    s.group_ends = NULL;
    rebuild_steps(job, &s);
    size_t (*const summed_parts)(const struct job *) = data_of(job->op)->summed_parts;
    *o = (product_outline){.batch = batch,
                           .is_drawn =
                               batch->kind == ASCQ_DATA_DEFAULT || batch->kind == ASCQ_DATA_LLM,
                           .x = outline_factor(batch, &s.matmul.x),
                           .weight = outline_factor(batch, &s.matmul.weight),
                           .depth = s.matmul.depth,
                           .has_experts = s.matmul.has_experts,
                           .y_dtype = job->plan.outputs[0].dtype,
                           .parts = summed_parts ? summed_parts(job) : 1};
    for (value at = 0; at < s.count; at++)
        o->is_gated |= s.list[at].kind == EXP;
    find_scales(&s, o);
    find_bias(&s, o);
    const ascq_tensor x = unpacked_input(job, o->x.input);
    o->rows = o->x.holder == LINE_SCALES ? element_count(job->in[o->x.scales])
                                         : element_count(&x) / o->depth;
    o->groups = o->has_experts ? grouping_of(batch, s.groups, o->rows)
                               : (grouping){.groups = 1, .rows = o->rows};
    o->limit = attribute_or(job, "swiglu_limit", 0.0f);
    o->deviation = deviation_of_d(o);
    if (o->is_drawn)
        plan_draws(o);
    else
        plan_stretches(o);
}
