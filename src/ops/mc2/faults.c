#include "check/faults.h"

#include "check/dot_faults.h"
#include "ops/mc2/bounds_ranks.h"
#include "ops/mc2/op.h"

enum {
    ERRORS_TRIED = 48,
    OTHERS_TRIED = 96,
    PROBES = 128,
    KEPT_DOTS = 1 << 16,
    MOST_NAMED_RANKS = 64, /* Beyond, only the first, the last and a rank's own are tried. */
    EVERY_RANK = -1        /* A variant of LOST_K_TAIL; the others are one rank. */
};

/* The variants of MISSING_RANK and DOUBLED_RANK: what `amount` counts. */
enum {
    BY_RANK,
    BY_STEP
};

/* Of WRONG_RANK_DATA. */
enum {
    BAND_SHIFTED,
    BAND_OF_RANK_0,
    BANDS_REVERSED,
    OWN_BAND_FIRST,
    OWN_BAND_ONLY,
    B_OF_RANK_0
};

static void list_rank_faults(const mc2_call *call, diagnosis *diagnosis)
{
    for (int rank = 0; rank < call->ranks; rank++) {
        if (call->ranks > MOST_NAMED_RANKS && rank != 0 && rank != call->ranks - 1)
            continue;
        const fault_kind last = call->collective == ALL_GATHER ? MISSING_RANK : DOUBLED_RANK;
        for (fault_kind kind = MISSING_RANK; kind <= last; kind++) {
            const char *fate = kind == MISSING_RANK ? "missing" : "added twice";
            consider(diagnosis, (fault){kind, BY_RANK, rank}, "rank %d is %s", rank, fate);
            consider(diagnosis, (fault){kind, BY_STEP, rank},
                     "on each rank r, rank r + %d of the ring is %s", rank, fate);
        }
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
            consider(diagnosis, (fault){WRONG_RANK_DATA, BAND_SHIFTED, by},
                     "each band of rows is that of the %s rank", by < 0 ? "previous" : "next");
        consider(diagnosis, (fault){WRONG_RANK_DATA, BAND_OF_RANK_0, 0},
                 "each band of rows is rank 0's");
        consider(diagnosis, (fault){WRONG_RANK_DATA, BANDS_REVERSED, 0},
                 "the bands are in reverse order");
    }
    if (call->collective == ALL_GATHER) {
        consider(diagnosis, (fault){WRONG_RANK_DATA, OWN_BAND_FIRST, 0},
                 "each rank stacks a round the ring from its own, not from rank 0's");
        consider(diagnosis, (fault){WRONG_RANK_DATA, OWN_BAND_ONLY, 0},
                 "each rank uses its own a for every band");
    }
    if (!call->job->options.transport)
        consider(diagnosis, (fault){WRONG_RANK_DATA, B_OF_RANK_0, 0}, "every rank uses rank 0's b");
}

static void list(const job *job, diagnosis *diagnosis)
{
    static const char *const operands[] = {"", "a is", "b is", "a and b are"};
    const mc2_call call = mc2_call_of(job);
    consider_lost_tails(diagnosis, call.k, EVERY_RANK, "");
    for (int which = 1; which <= 3; which++)
        consider(diagnosis, (fault){TRANSPOSED_OPERAND, which, 0}, "%s read transposed",
                 operands[which]);
    if (call.ranks > 1) {
        list_rank_faults(&call, diagnosis);
        list_mixed_up_ranks(&call, diagnosis);
    }
    if (call.ranks > 1 && call.collective != ALL_GATHER)
        consider(diagnosis, (fault){FLOAT32_RANK_SUM, 0, 0},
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
    return fault.kind == WRONG_RANK_DATA ? bands[fault.variant] % call->ranks : band;
}

static int times_added(const mc2_call *call, fault fault, int source, int rank)
{
    const int counted =
        fault.variant == BY_STEP ? (source - rank + call->ranks) % call->ranks : source;
    return counted != fault.amount
               ? 1
               : 1 + (fault.kind == DOUBLED_RANK) - (fault.kind == MISSING_RANK);
}

/* A partial before it is stored, and how far a usual device's roundings move it. */
static contribution faulty_dot(const faulty_call *faulty, int a_rank, int b_rank, size_t row,
                               size_t column)
{
    const fault fault = faulty->fault;
    mc2_call call = faulty->call;
    const bool transposes = fault.kind == TRANSPOSED_OPERAND;
    call.attrs.trans_a = !call.attrs.trans_a == (transposes && fault.variant & 1);
    call.attrs.trans_b = !call.attrs.trans_b == (transposes && fault.variant & 2);
    const bool takes_first_b = fault.kind == WRONG_RANK_DATA && fault.variant == B_OF_RANK_0;
    const half_matrix a = mc2_a(&call, local_rank(call.job, a_rank));
    const half_matrix b = mc2_b(&call, takes_first_b ? 0 : local_rank(call.job, b_rank));
    if (fault.kind == ACCUMULATOR_16BIT)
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
    if (fault.kind == LOST_K_TAIL && (fault.variant == EVERY_RANK || fault.variant == a_rank)) {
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
    const float noise =
        fault.kind <= DOUBLE_ROUNDING && fault.kind != NO_FAULT ? 0.0f : partial.second;
    range stored = hull(only(faulty_cast(fault, to, partial.first - noise)),
                        only(faulty_cast(fault, to, partial.first + noise)));
    return stored.low == 0 ? hull(stored, (range){-0.0f, 0.0f, false}) : stored;
}

static void predict_gathered(const faulty_call *faulty, probe *probe)
{
    const mc2_call *call = &faulty->call;
    const fault fault = faulty->fault;
    const place at = probe->at;
    const size_t columns = at.output == MC2_C ? call->n : call->k;
    const size_t row = at.index / columns % call->m;
    const int band = faulty_band(call, fault, (int)(at.index / columns / call->m), at.rank);
    if (!times_added(call, fault, band, at.rank)) {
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

static contribution contribute(const void *context, int source, place at)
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
    const bool is_other_mode = fault.kind == SATURATION_MODE || fault.kind == NO_SATURATION;
    enclosure orders = {0};
    float sum = 0.0f;
    float wide_sum = 0.0f;
    for (int step = 0; step < call->ranks; step++) {
        const int source = (owner + step) % call->ranks;
        const contribution partial = partials[(size_t)source * stride];
        for (int time = 0; time < times_added(call, fault, source, probe->at.rank); time++) {
            const float stored = faulty_cast(fault, to, partial.first);
            enclose(&orders, call->dtype, faulty_partial(call, fault, partial));
            sum = is_other_mode ? faulty_cast(fault, to, sum + stored)
                                : nearest_value(call->dtype, sum + stored, call->saturates);
            wide_sum += partial.first;
        }
    }
    if (fault.kind == FLOAT32_RANK_SUM || is_other_mode) {
        predict_exactly(
            probe, is_other_mode ? sum : nearest_value(call->dtype, wide_sum, call->saturates));
        return;
    }
    probe->likeliest = sum;
    const sum_range all = enclosed_range(&orders, call->dtype, call->saturates);
    probe->allowed = part_for(&all, sum);
}

static ascq_status predict(const job *job, fault fault, probe *probes, size_t count, void *memory)
{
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

static size_t memory_bytes(const job *job)
{
    return KEPT_DOTS * sizeof(kept_dot) + contributions_bytes(job, PROBES);
}

const struct op_faults mc2_faults = {list, predict, memory_bytes, ERRORS_TRIED, OTHERS_TRIED};
