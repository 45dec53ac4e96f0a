#include "ops/mc2/sums.h"

#include "formats/bulk.h"

static const void *codes_of(part_run run, int rank)
{
    return (const char *)run.parts[rank] + run.offset * PART_BYTES;
}

static void add_in_16_bits(const mc2_call *call, void *sums, const void *terms, size_t count)
{
    static half_adder *const tuned[ISA_COUNT] = {TUNED_ENTRIES(add_halves)};
    const format *half = format_of(call->dtype);
    if (tuned[call->job->runner.isa])
        tuned[call->job->runner.isa](call->dtype, sums, terms, count);
    else
        for (size_t i = 0; i < count; i++)
            store_encoded(sums, i, (encoding){half, ASCQ_RINT, false},
                          decode(half, load_code(sums, 16, i)) +
                              decode(half, load_code(terms, 16, i)));
    if (call->saturates)
        saturate_run(call->dtype, sums, count);
}

/* Atomic adds in T, or HCCL's. Unless a zero comes first, -0 can stay. */
static void sum_in_turn(const mc2_call *call, part_run run, void *sums)
{
    const bool is_zeroed = starts_from_zero(call->sum);
    if (is_zeroed)
        memset(sums, 0, run.count * PART_BYTES);
    else
        memcpy(sums, codes_of(run, mc2_rank_in_turn(call, run.owner, 0)), run.count * PART_BYTES);
    for (int turn = !is_zeroed; turn < call->ranks; turn++)
        add_in_16_bits(call, sums, codes_of(run, mc2_rank_in_turn(call, run.owner, turn)),
                       run.count);
}

static void sum_in_float32(const mc2_call *call, part_run run, float *sums)
{
    for (int rank = 0; rank < call->ranks; rank++) {
        float part[SUM_RUN];
        decode_run(call->job->runner.isa, call->dtype, run.parts[rank], run.offset, run.count,
                   part);
        for (size_t i = 0; i < run.count; i++)
            sums[i] += part[i];
    }
}

/* int8_of, on a run. */
static void cast_to_int8(ascq_isa isa, float *values, size_t count)
{
    uint16_t codes[SUM_RUN];
    const ascq_dtype stages[] = {ASCQ_FLOAT16, ASCQ_INT8};
    for (size_t i = 0; i < COUNT_OF(stages); i++) {
        encode_run(isa, (encoding){format_of(stages[i]), ASCQ_RINT, true}, values, count, codes, 0);
        decode_run(isa, stages[i], codes, 0, count, values);
    }
}

/* The parts travel as int8 under c1, and their sum comes back as int8 under c2. */
static void sum_in_int8(const mc2_call *call, part_run run, float *sums)
{
    const ascq_isa isa = call->job->runner.isa;
    const ascq_tensor *const *scales = &call->job->in[call->at.comm_scales];
    float c1[SUM_RUN];
    float c2[SUM_RUN];
    decode_run(isa, call->dtype, scales[0]->data, run.column, run.count, c1);
    decode_run(isa, call->dtype, scales[1]->data, run.column, run.count, c2);
    for (int rank = 0; rank < call->ranks; rank++) {
        float q[SUM_RUN];
        decode_run(isa, call->dtype, run.parts[rank], run.offset, run.count, q);
        for (size_t i = 0; i < run.count; i++)
            q[i] /= c1[i];
        cast_to_int8(isa, q, run.count);
        for (size_t i = 0; i < run.count; i++)
            sums[i] += q[i];
    }
    for (size_t i = 0; i < run.count; i++)
        sums[i] *= c1[i] / c2[i];
    cast_to_int8(isa, sums, run.count);
    for (size_t i = 0; i < run.count; i++)
        sums[i] *= c2[i];
}

void mc2_sum_run(const mc2_call *call, part_run run, void *sums)
{
    if (call->sum != WIDE_SUM && call->sum != INT8_SUM) {
        sum_in_turn(call, run, sums);
        return;
    }
    float wide[SUM_RUN] = {0};
    (call->sum == WIDE_SUM ? sum_in_float32 : sum_in_int8)(call, run, wide);
    encode_run(call->job->runner.isa,
               (encoding){format_of(call->dtype), ASCQ_RINT, call->saturates}, wide, run.count,
               sums, 0);
}

typedef struct {
    const mc2_call *call;
    const void *const *parts;
    window at;
    size_t first;
} summing;

static void deliver(const mc2_call *call, part_run run, size_t index, const void *sums)
{
    const job *job = call->job;
    const bool to_all = call->collective == ALL_REDUCE && !job->options.transport;
    const int first = job->options.transport ? 0 : run.owner;
    for (int rank = first; rank < (to_all ? call->ranks : first + 1); rank++)
        if (!to_all || wants_rank(job, rank))
            memcpy((char *)call->c[rank].data + index * PART_BYTES, sums, run.count * PART_BYTES);
}

static ascq_status sum_elements(void *context, span elements)
{
    const summing *self = context;
    const size_t band_rows = mc2_band_rows(self->call);
    for (part_run run = {self->parts, .offset = elements.begin}; run.offset < elements.end;
         run.offset += run.count) {
        const size_t row = self->at.row + (self->first + run.offset) / self->at.columns;
        const size_t across = (self->first + run.offset) % self->at.columns;
        run.count =
            min_size(SUM_RUN, min_size(elements.end - run.offset, self->at.columns - across));
        run.column = self->at.column + across;
        run.owner = (int)(row / band_rows);
        uint16_t sums[SUM_RUN];
        mc2_sum_run(self->call, run, sums);
        deliver(self->call, run, row % band_rows * self->call->n + run.column, sums);
    }
    return ASCQ_OK;
}

/* With no progress to cancel it and no scratch, it cannot fail. */
void mc2_store_sums(const mc2_call *call, const void *const parts[], window at, size_t first,
                    size_t count)
{
    summing all = {call, parts, at, first};
    const size_t grain = ceil_div(FAST_GRAIN, (size_t)call->ranks);
    runner silent = call->job->runner;
    silent.progress = NULL;
    if (count <= grain)
        sum_elements(&all, (span){.end = count});
    else
        parallel_for(&silent, count, grain, 0, sum_elements, &all);
}
