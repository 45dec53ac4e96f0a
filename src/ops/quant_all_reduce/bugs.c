#include "check/dot_bugs.h"
#include "check/op_checks.h"
#include "check/rank_bugs.h"
#include "ops/quant_all_reduce/op.h"

enum {
    PROBES = 2048
};

/* The variants of rank_order. */
enum {
    FROM_RANK_0,
    FROM_LAST_RANK,
    RING_BACKWARD,
    OWN_LAST,
    OWN_FIRST,
    PAIRWISE,
    ORDERS
};

/* Of lost_last_scale; `amount` is 1 for the tensor's last, and 0 for each row's. */
enum {
    READS_ZERO,
    READS_ONE,
    READS_PREVIOUS,
    LOST_VARIANTS
};

static const bug rank_order = {.id = "rank_order"};
static const bug lost_last_scale = {.id = "lost_last_scale"};
static const bug shifted_scale = {.id = "shifted_scale"};
static const bug scale_code_off_by_one = {.id = "scale_code_off_by_one"};
static const bug wrong_scale_axis = {.id = "wrong_scale_axis"};
static const bug fused_multiply_add = {.id = "fused_multiply_add"};
static const bug e8m0_zero_scale = {.id = "e8m0_zero_scale"};
static const bug narrowed_step = {.id = "narrowed_step"};
static const bug wrong_signedness = {.id = "wrong_signedness"};
static const bug wrong_rank_data = {.id = "wrong_rank_data"};

static encoding encoding_of(const job *job)
{
    return (encoding){format_of(job->plan.outputs[0].dtype), ASCQ_RINT, false};
}

static void list_rank_faults(int ranks, diagnosis *diagnosis)
{
    static const char *const orders[] = {"from rank 0 upward",
                                         "from the last rank downward",
                                         "backward round the ring",
                                         "with their own data last",
                                         "own data first, then from rank 0 upward",
                                         "pairwise"};
    for (int order = 0; order < ORDERS; order++)
        consider(diagnosis, (fault){&rank_order, order, 0},
                 "the output is right for another order of the ranks: they add %s, not round the "
                 "ring from their own data",
                 orders[order]);
    for (int rank = 0; rank < ranks; rank++)
        if (is_rank_tried(rank, ranks))
            consider_miscounted_rank(diagnosis, rank, true);
}

/* `variant` 1: every rank has the band `amount`. Else it has that of the rank so far on. */
static void list_band_faults(int ranks, diagnosis *diagnosis)
{
    consider(diagnosis, (fault){&wrong_rank_data, 1, 0}, "every rank has the band of rank 0");
    for (int step = 1; step < ranks; step++)
        if (step == 1 || is_rank_tried(step, ranks))
            consider(diagnosis, (fault){&wrong_rank_data, 0, step},
                     "each rank r has the band of rank r + %d of the ring", step);
}

static void list_bugs(const checker *checker, diagnosis *diagnosis)
{
    const job *job = checker->job;
    static const char *const stand_ins[] = {"0", "1", "the one before"};
    const reduce_call call = reduce_call_of(job);
    list_rank_faults(call.ranks, diagnosis);
    if (call.band)
        list_band_faults(call.ranks, diagnosis);
    consider_cast_faults(diagnosis, encoding_of(job));
    const ascq_dtype halves[] = {ASCQ_FLOAT16, ASCQ_BFLOAT16};
    for (int i = 0; i < 4; i++)
        consider(diagnosis, (fault){&accumulator_16bit, halves[i % 2], i / 2},
                 "the sum is kept in %s, not float32", ascq_dtype_name(halves[i % 2]));
    for (int i = 0; i < 2; i++)
        consider(diagnosis, (fault){&narrowed_step, halves[i], 1},
                 "each product of x and its scale is rounded to %s", ascq_dtype_name(halves[i]));
    if (call.x->dtype == ASCQ_INT8)
        consider(diagnosis, (fault){&wrong_signedness, 0, 0}, "x is read as unsigned");
    for (int i = 0; i < 2 * LOST_VARIANTS; i++)
        consider(diagnosis, (fault){&lost_last_scale, i / 2, i % 2},
                 "the last scale of %s is lost: %s is used in its place",
                 i % 2 ? "the tensor" : "each row", stand_ins[i / 2]);
    for (int by = -1; by <= 1; by += 2) {
        for (int crosses_rows = 0; crosses_rows < 2 && !has_one_scale(&call); crosses_rows++)
            consider(diagnosis, (fault){&shifted_scale, by, crosses_rows},
                     "each block takes the %s one's scale", by < 0 ? "previous" : "next");
        consider(diagnosis, (fault){&scale_code_off_by_one, by, 0},
                 "each scale's exponent is one too %s", by < 0 ? "low" : "high");
    }
    if (!has_one_scale(&call))
        consider(diagnosis, (fault){&wrong_scale_axis, 0, 0},
                 "the scales run along the wrong axis: they are read as [blocks, rows]");
    consider(diagnosis, (fault){&fused_multiply_add, 0, 0},
             "each product is added in a fused multiply-add, which rounds once");
    if (call.block == MX_BLOCK)
        consider(diagnosis, (fault){&e8m0_zero_scale, 0, 0},
                 "the e8m0 code 0 is read as 2^-127, where the kernel reads 0");
}

typedef struct {
    reduce_call call;
    fault fault;
} faulty_call;

static float faulty_scale(const reduce_call *call, fault fault, const ascq_tensor *scales,
                          size_t element)
{
    const size_t row = element / call->hidden;
    const size_t block = element % call->hidden / call->block;
    const size_t blocks = ceil_div(call->hidden, call->block);
    size_t index = reduce_scale_index(call, element);
    if (fault.bug == &lost_last_scale && block + 1 == blocks &&
        (!fault.amount || row + 1 == call->rows)) {
        if (fault.variant != READS_PREVIOUS)
            return fault.variant == READS_ONE ? 1.0f : 0.0f;
        index -= index > 0;
    }
    if (fault.bug == &shifted_scale && fault.amount)
        index = (index + element_count(scales) + (size_t)fault.variant) % element_count(scales);
    else if (fault.bug == &shifted_scale)
        index += (block + blocks + (size_t)fault.variant) % blocks - block;
    if (fault.bug == &wrong_scale_axis)
        index = block * call->rows + row;
    if (fault.bug == &e8m0_zero_scale)
        return load_value(scales, index);
    return reduce_scale(scales, index) *
           (fault.bug == &scale_code_off_by_one ? power_of_two(fault.variant) : 1.0f);
}

/* x and its scale. */
static contribution contribute(const void *context, int source, position at)
{
    const faulty_call *faulty = context;
    const reduce_call *call = &faulty->call;
    const int local = local_rank(call->job, source);
    const fault fault = faulty->fault;
    int band = at.rank;
    if (fault.bug == &wrong_rank_data)
        band = (int)(((fault.variant ? 0 : at.rank) + fault.amount) % call->ranks);
    const size_t element = reduce_source(call, band, at.index);
    const float x = load_value(&call->x[local], element);
    return (contribution){fault.bug == &wrong_signedness && x < 0 ? x + 256 : x,
                          faulty_scale(call, fault, &call->scales[local], element)};
}

static int source_at(fault fault, int ranks, int rank, int step)
{
    switch (fault.bug == &rank_order ? fault.variant : ORDERS) {
    case FROM_RANK_0:
        return step;
    case FROM_LAST_RANK:
        return ranks - 1 - step;
    case RING_BACKWARD:
        return (rank + ranks - step) % ranks;
    case OWN_LAST:
        return (rank + step + 1) % ranks;
    case OWN_FIRST:
        return step == 0 ? rank : step - (step <= rank);
    default:
        return (rank + step) % ranks;
    }
}

static float pairwise_sum(const contribution *terms, size_t stride, size_t ranks)
{
    if (ranks == 1)
        return 0.0f + terms->first * terms->second;
    return pairwise_sum(terms, stride, ranks / 2) +
           pairwise_sum(terms + ranks / 2 * stride, stride, ranks - ranks / 2);
}

static float faulty_sum(fault fault, const contribution *terms, size_t stride, int ranks, int rank)
{
    if (fault.bug == &rank_order && fault.variant == PAIRWISE)
        return pairwise_sum(terms, stride, (size_t)ranks);
    const ascq_dtype kept =
        fault.bug == &accumulator_16bit ? (ascq_dtype)fault.variant : ASCQ_FLOAT32;
    const bool rounds_terms = fault.amount && (kept != ASCQ_FLOAT32 || fault.bug == &narrowed_step);
    const ascq_dtype held = rounds_terms ? (ascq_dtype)fault.variant : ASCQ_FLOAT32;
    float sum = 0.0f;
    for (int step = 0; step < ranks; step++) {
        const int source = source_at(fault, ranks, rank, step);
        const contribution term = terms[(size_t)source * stride];
        const int times = times_counted(fault, source, rank, ranks);
        const float product = round_to(held, term.first * term.second);
        for (int time = 0; time < times; time++)
            sum = fault.bug == &fused_multiply_add ? fmaf(term.first, term.second, sum)
                                                   : round_to(kept, sum + product);
    }
    return sum;
}

static ascq_status predict(const checker *checker, fault fault, effort effort, probe *probes,
                           size_t count)
{
    (void)effort;
    const job *job = checker->job;
    void *memory = checker->memory;
    const faulty_call faulty = {reduce_call_of(job), fault};
    TRY(gather_contributions(job, probes, count, PROBES, contribute, &faulty, memory));
    for (size_t i = 0; i < count; i++) {
        const float sum =
            faulty_sum(fault, (contribution *)memory + i, count, job->ranks, probes[i].at.rank);
        predict_exactly(&probes[i], faulty_cast(fault, encoding_of(job), sum));
        probes[i].uncast = sum;
    }
    return ASCQ_OK;
}

static size_t memory_bytes(const checker *checker)
{
    return contributions_bytes(checker->job, PROBES);
}

static void describe(const checker *checker, position at, text *inputs)
{
    const job *job = checker->job;
    const reduce_call call = reduce_call_of(job);
    const size_t element = reduce_source(&call, at.rank, at.index);
    text_append(inputs, "x * scale from rank %d on:", at.rank);
    for (int step = 0; step < local_ranks(job); step++) {
        const int local = local_rank(job, (at.rank + step) % call.ranks);
        text_append(
            inputs, "%s %s * %s", step ? "," : "",
            float_text(load_value(&call.x[local], element)).chars,
            float_text(reduce_scale(&call.scales[local], reduce_scale_index(&call, element)))
                .chars);
    }
}

const op_checks reduce_checks = {.judge = reduce_judge,
                                 .memory_bytes = memory_bytes,
                                 .describe = describe,
                                 .inferred_step = inferred_saturation,
                                 .list_bugs = list_bugs,
                                 .predict = predict,
                                 .errors_tried = KEPT_ERRORS,
                                 .others_tried = PROBES};
