#include "check/dot_bugs.h"
#include "check/op_checks.h"
#include "check/rank_bugs.h"
#include "ops/mc2/bounds_ranks.h"
#include "ops/mc2/op.h"

enum {
    ERRORS_TRIED = 48,
    OTHERS_TRIED = 96,
    PROBES = 128,
    KEPT_DOTS = 1 << 16,
    EVERY_RANK = -1 /* A variant of lost_k_tail; the others are one rank. */
};

/* Of wrong_rank_data. */
enum {
    BAND_SHIFTED,
    BAND_OF_RANK_0,
    BANDS_REVERSED,
    OWN_BAND_FIRST,
    OWN_BAND_ONLY,
    B_OF_RANK_0
};

static const bug wrong_rank_data = {.id = "wrong_rank_data"};
static const bug float32_rank_sum = {.id = "float32_rank_sum"};

static void list_rank_faults(const mc2_call *call, diagnosis *diagnosis)
{
    for (int rank = 0; rank < call->ranks; rank++) {
        if (!is_rank_tried(rank, call->ranks))
            continue;
        consider_miscounted_rank(diagnosis, rank, call->collective != ALL_GATHER);
        text where = {""};
        text_append(&where, " on rank %d", rank);
        if (call->collective != ALL_GATHER)
            consider_lost_tails(diagnosis, call->k, rank, where.chars);
    }
}

static void list_mixed_up_ranks(const mc2_call *call, diagnosis *diagnosis)
{
    if (call->collective != ALL_REDUCE) {
        for (int by = -1; by <= 1; by += 2)
            consider(diagnosis, (fault){&wrong_rank_data, BAND_SHIFTED, by},
                     "each band of rows is that of the %s rank", by < 0 ? "previous" : "next");
        consider(diagnosis, (fault){&wrong_rank_data, BAND_OF_RANK_0, 0},
                 "each band of rows is rank 0's");
        consider(diagnosis, (fault){&wrong_rank_data, BANDS_REVERSED, 0},
                 "the bands are in reverse order");
    }
    if (call->collective == ALL_GATHER) {
        consider(diagnosis, (fault){&wrong_rank_data, OWN_BAND_FIRST, 0},
                 "each rank stacks a round the ring from its own, not from rank 0's");
        consider(diagnosis, (fault){&wrong_rank_data, OWN_BAND_ONLY, 0},
                 "each rank uses its own a for every band");
    }
    if (!call->job->options.transport)
        consider(diagnosis, (fault){&wrong_rank_data, B_OF_RANK_0, 0},
                 "every rank uses rank 0's b");
}

static void list_bugs(const checker *checker, diagnosis *diagnosis)
{
    const job *job = checker->job;
    static const char *const operands[] = {"", "a is", "b is", "a and b are"};
    const mc2_call call = mc2_call_of(job);
    consider_lost_tails(diagnosis, call.k, EVERY_RANK, "");
    for (int which = 1; which <= 3; which++)
        consider(diagnosis, (fault){&transposed_operand, which, 0}, "%s read transposed",
                 operands[which]);
    if (call.ranks > 1) {
        list_rank_faults(&call, diagnosis);
        list_mixed_up_ranks(&call, diagnosis);
    }
    if (call.ranks > 1 && call.collective != ALL_GATHER)
        consider(diagnosis, (fault){&float32_rank_sum, 0, 0},
                 "the ranks' partials are added in float32, not rounded and added in 16 bits");
    consider_cast_faults(diagnosis, (encoding){format_of(call.dtype), ASCQ_RINT, call.saturates});
    consider_narrow_accumulators(diagnosis, call.k, call.dtype);
}

/* A whole dot product that was worked out before. */
typedef struct {
    const void *a;
    const void *b;
    size_t element;
    dot_sums sums;
} kept_dot;

typedef struct {
    mc2_call call;
    fault fault;
    kept_dot *kept;
} faulty_call;

static int faulty_band(const mc2_call *call, fault fault, int band, int rank)
{
    const int bands[] = {[BAND_SHIFTED] = band + call->ranks + (int)fault.amount,
                         [BAND_OF_RANK_0] = 0,
                         [BANDS_REVERSED] = call->ranks - 1 - band,
                         [OWN_BAND_FIRST] = band + rank,
                         [OWN_BAND_ONLY] = rank,
                         [B_OF_RANK_0] = band};
    return fault.bug == &wrong_rank_data ? bands[fault.variant] % call->ranks : band;
}

/* A partial before it is stored, and how far a usual device's roundings move it. */
static contribution faulty_dot(const faulty_call *faulty, int a_rank, int b_rank, size_t row,
                               size_t column)
{
    const fault fault = faulty->fault;
    mc2_call call = faulty->call;
    const bool transposes = fault.bug == &transposed_operand;
    call.attrs.trans_a = !call.attrs.trans_a == (transposes && fault.variant & 1);
    call.attrs.trans_b = !call.attrs.trans_b == (transposes && fault.variant & 2);
    const bool takes_first_b = fault.bug == &wrong_rank_data && fault.variant == B_OF_RANK_0;
    const code_matrix a = mc2_a(&call, local_rank(call.job, a_rank));
    const code_matrix b = mc2_b(&call, takes_first_b ? 0 : local_rank(call.job, b_rank));
    if (fault.bug == &accumulator_16bit)
        return (contribution){narrow_dot(fault, &a, row, &b, column, call.k), 0.0f};

    const size_t element = row * call.n + column;
    kept_dot fresh = {0};
    kept_dot *dot =
        transposes
            ? &fresh
            : &faulty->kept[scrambled(element * ASCQ_MAX_RANKS + (size_t)a_rank) % KEPT_DOTS];
    if (dot->a != a.data || dot->b != b.data || dot->element != element)
        *dot = (kept_dot){a.data, b.data, element, sum_terms(&a, row, &b, column, 0, call.k)};
    double sum = dot->sums.sum;
    if (fault.bug == &lost_k_tail && (fault.variant == EVERY_RANK || fault.variant == a_rank)) {
        const size_t end = call.k - (size_t)fault.amount;
        sum = isfinite(sum) ? sum - sum_terms(&a, row, &b, column, end, call.k).sum
                            : sum_terms(&a, row, &b, column, 0, end).sum;
    }
    /* The mean of a partial sum's magnitude, by which each biased addition is off. */
    const double noise = (double)call.k * 0x1p-23 * (fabs(sum) + sqrt(dot->sums.squares)) / 2;
    return (contribution){(float)sum, isfinite(noise) ? (float)noise : 0.0f};
}

static range faulty_partial(const mc2_call *call, fault fault, contribution partial)
{
    const encoding to = {format_of(call->dtype), ASCQ_RINT, call->saturates};
    const float noise = is_in_cast(fault) ? 0.0f : partial.second;
    range stored = hull(only(faulty_cast(fault, to, partial.first - noise)),
                        only(faulty_cast(fault, to, partial.first + noise)));
    return stored.low == 0 ? hull(stored, (range){-0.0f, 0.0f, false}) : stored;
}

static void predict_gathered(const faulty_call *faulty, probe *probe)
{
    const mc2_call *call = &faulty->call;
    const fault fault = faulty->fault;
    const position at = probe->at;
    const size_t columns = at.output == MC2_C ? call->n : call->k;
    const size_t row = at.index / columns % call->m;
    const int band = faulty_band(call, fault, (int)(at.index / columns / call->m), at.rank);
    if (!times_counted(fault, band, at.rank, call->ranks)) {
        predict_exactly(probe, 0.0f);
    } else if (is_local(call->job, band) && at.output == MC2_GATHER_A) {
        predict_exactly(probe, load_value(&call->a[local_rank(call->job, band)],
                                          row * columns + at.index % columns));
    } else if (is_local(call->job, band)) {
        const contribution partial = faulty_dot(faulty, band, at.rank, row, at.index % columns);
        probe->likeliest = faulty_partial(call, fault, (contribution){partial.first, 0.0f}).high;
        probe->allowed = faulty_partial(call, fault, partial);
    }
}

static contribution contribute(const void *context, int source, position at)
{
    const faulty_call *faulty = context;
    const mc2_call *call = &faulty->call;
    size_t row = at.index / call->n;
    if (call->collective == REDUCE_SCATTER)
        row += (size_t)faulty_band(call, faulty->fault, at.rank, at.rank) * call->m /
               (size_t)call->ranks;
    return faulty_dot(faulty, source, source, row, at.index % call->n);
}

static void predict_reduced(const faulty_call *faulty, probe *probe, const contribution *partials,
                            size_t stride)
{
    const mc2_call *call = &faulty->call;
    const fault fault = faulty->fault;
    const encoding to = {format_of(call->dtype), ASCQ_RINT, call->saturates};
    const int owner = call->collective == REDUCE_SCATTER ? probe->at.rank : 0;
    const bool is_other_mode = is_other_overflow_mode(fault);
    order_bounds orders = {0};
    float sum = 0.0f;
    float wide_sum = 0.0f;
    for (int step = 0; step < call->ranks; step++) {
        const int source = (owner + step) % call->ranks;
        const contribution partial = partials[(size_t)source * stride];
        for (int time = 0; time < times_counted(fault, source, probe->at.rank, call->ranks);
             time++) {
            const float stored = faulty_cast(fault, to, partial.first);
            add_partial_range(&orders, call->dtype, faulty_partial(call, fault, partial));
            sum = is_other_mode ? faulty_cast(fault, to, sum + stored)
                                : nearest_value(call->dtype, sum + stored, call->saturates);
            wide_sum += partial.first;
        }
    }
    if (fault.bug == &float32_rank_sum || is_other_mode) {
        predict_exactly(
            probe, is_other_mode ? sum : nearest_value(call->dtype, wide_sum, call->saturates));
        return;
    }
    probe->likeliest = sum;
    const sum_range all = range_of_orders(&orders, call->dtype, call->saturates);
    probe->allowed = part_for(&all, sum);
}

static ascq_status predict(const checker *checker, fault fault, probe *probes, size_t count)
{
    const job *job = checker->job;
    void *memory = checker->memory;
    const faulty_call faulty = {mc2_call_of(job), fault, memory};
    contribution *partials = (contribution *)(faulty.kept + KEPT_DOTS);
    const bool gathers = faulty.call.collective == ALL_GATHER;
    if (!gathers)
        TRY(gather_contributions(job, probes, count, PROBES, contribute, &faulty, partials));
    for (size_t i = 0; i < count; i++) {
        if (gathers)
            predict_gathered(&faulty, &probes[i]);
        else
            predict_reduced(&faulty, &probes[i], partials + i, count);
    }
    return ASCQ_OK;
}

static size_t memory_bytes(const checker *checker)
{
    return KEPT_DOTS * sizeof(kept_dot) + contributions_bytes(checker->job, PROBES);
}

static void describe(const checker *checker, position at, text *inputs)
{
    const job *job = checker->job;
    const mc2_call call = mc2_call_of(job);
    const size_t columns = at.output == MC2_C ? call.n : call.k;
    size_t row = at.index / columns;
    if (call.collective == ALL_GATHER) {
        text_append(inputs, "row %zu of rank %zu's a", row % call.m, row / call.m);
        if (at.output == MC2_C)
            text_append(inputs, " and column %zu of b, %zu terms", at.index % columns, call.k);
        return;
    }
    row += call.collective == REDUCE_SCATTER ? (size_t)at.rank * call.m / (size_t)call.ranks : 0;
    text_append(inputs, "row %zu of a and column %zu of b, %zu terms; %s:", row, at.index % columns,
                call.k, job->options.transport ? "this rank's partial" : "partials by rank");
    for (int local = 0; local < local_ranks(job) && strlen(inputs->chars) < 200; local++) {
        const code_matrix a = mc2_a(&call, local);
        const code_matrix b = mc2_b(&call, local);
        const float partial = nearest_value(
            call.dtype, exact_dot(&a, row, &b, at.index % columns, call.k, 0.0f), call.saturates);
        text_append(inputs, "%s %s", local ? "," : "", float_text(partial).chars);
    }
}

const op_checks mc2_checks = {mc2_judge_call, memory_bytes, describe,     inferred_saturation,
                              list_bugs,      predict,      ERRORS_TRIED, OTHERS_TRIED};
