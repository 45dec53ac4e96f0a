/* The bugs of a part are those of its list, on every rank. Those here mix ranks up, or add them
 * wrongly. */
#include "check/faulty_matmul.h"
#include "check/matmul_bugs.h"
#include "check/op_checks.h"
#include "check/step_bugs.h"
#include "ops/matmul/epilogues.h"
#include "ops/mc2/bounds_ranks.h"
#include "ops/mc2/faulty_parts.h"

enum {
    ERRORS_TRIED = 48,
    OTHERS_TRIED = 96,
    PROBES = 128,
    EVERY_RANK = 0 /* A variant of lost_k_tail; the others are one rank, plus 1. */
};

/* Of wrong_rank_data. */
enum {
    BAND_SHIFTED,
    BAND_OF_RANK_0,
    BANDS_REVERSED,
    OWN_BAND_FIRST,
    OWN_BAND_ONLY,
    INPUT_OF_RANK_0, /* The amount has a bit for each. */
    OWN_TOKEN_SCALES
};

static const bug wrong_rank_data = {.id = "wrong_rank_data"};
static const bug bias_for_each_rank = {.id = "bias_for_each_rank"};
static const bug bias_counted_once = {.id = "bias_counted_once"};
static const bug float32_rank_sum = {.id = "float32_rank_sum"};
static const bug rank_sum_precision = {.id = "rank_sum_precision"}; /* The variant is a sum. */

static const char *name_of(const mc2_call *call, int input)
{
    return call->job->op->inputs[input].name;
}

/* ---- The faults that are tried. */

static void list_rank_faults(const mc2_call *call, diagnosis *diagnosis)
{
    for (int rank = 0; rank < call->ranks; rank++) {
        if (!is_rank_tried(rank, call->ranks))
            continue;
        consider_miscounted_rank(diagnosis, rank, call->collective != ALL_GATHER);
        text where = {""};
        text_append(&where, " on rank %d", rank);
        if (call->collective != ALL_GATHER)
            consider_lost_tails(diagnosis, call->k, rank + 1, where.chars);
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
                 "each rank stacks %s round the ring from its own, not from rank 0's",
                 name_of(call, MC2_A));
        consider(diagnosis, (fault){&wrong_rank_data, OWN_BAND_ONLY, 0},
                 "each rank uses its own %s for every band", name_of(call, MC2_A));
    }
    if (call->collective == ALL_GATHER && call->at.token_scale != ABSENT)
        consider(diagnosis, (fault){&wrong_rank_data, OWN_TOKEN_SCALES, 0},
                 "x1_scale is not gathered: each rank uses its own for every band");
}

/* A process lacks the other ranks' tensors. */
static void list_inputs_of_rank_0(const mc2_call *call, diagnosis *diagnosis)
{
    for (int i = MC2_B; i < MC2_COMM_SCALE_1; i++)
        if (call->job->in[i]) {
            const bool is_added =
                call->collective != ALL_GATHER && (i == call->at.bias || i == call->at.x3);
            consider(
                diagnosis,
                (fault){is_added ? &bias_for_each_rank : &wrong_rank_data, INPUT_OF_RANK_0, BIT(i)},
                "every rank uses rank 0's %s%s", name_of(call, i),
                is_added ? ", which so counts once for each rank" : "");
        }
    if (call->at.token_scale == ABSENT)
        return;
    consider(
        diagnosis,
        (fault){&wrong_rank_data, INPUT_OF_RANK_0, BIT(call->at.scale) | BIT(call->at.token_scale)},
        "every rank uses rank 0's scales");
}

static void list_added_once(part_trial *self, diagnosis *diagnosis)
{
    const int addends[] = {self->call.at.bias, self->call.at.x3};
    for (size_t i = 0; i < COUNT_OF(addends); i++)
        if (addends[i] != ABSENT) {
            leave_out_input(self, addends[i]);
            consider(diagnosis, (fault){&bias_counted_once, 0, 0},
                     "only rank 0 adds its %s, where each rank adds its own",
                     name_of(&self->call, addends[i]));
        }
    self->faulty = self->sound;
}

static void list_other_sums(const mc2_call *call, diagnosis *diagnosis)
{
    consider(diagnosis, (fault){&float32_rank_sum, 0, 0},
             "the ranks' partials are added in float32, not rounded %s",
             call->sum == WIDE_SUM || call->sum == INT8_SUM ? "to 16 bits first"
                                                            : "and added in 16 bits");
    const char *own = call->sum == WIDE_SUM   ? "float32"
                      : call->sum == INT8_SUM ? "int8"
                                              : "16 bits";
    if (call->sum == WIDE_SUM || call->sum == INT8_SUM)
        consider(diagnosis, (fault){&rank_sum_precision, ZEROED_SUM, 0},
                 "the ranks' parts are added in 16 bits, not in %s", own);
    if (call->sum != WIDE_SUM && call->sum != HCCL_SUM)
        consider(diagnosis, (fault){&rank_sum_precision, WIDE_SUM, 0},
                 "the ranks' parts are added in float32, not in %s", own);
}

static bool transpose_both(steps *s, int variant, text *words)
{
    (void)variant;
    if (s->matmul.weight.strip)
        return false;
    s->matmul.x.depth_is_last = !s->matmul.x.depth_is_last;
    s->matmul.weight.depth_is_last = !s->matmul.weight.depth_is_last;
    text_append(words, "both operands are read in the other orientation");
    return true;
}

static bool add_dropped_bias(steps *s, int variant, text *words)
{
    (void)variant;
    if (!(s->job->plan.ignored_inputs & BIT(MC2_BIAS)))
        return false;
    const value v = cast_to(s, s->list[--s->count].operands[0], ASCQ_FLOAT16, true);
    store(s, MC2_C, add(s, v, per_column(s, MC2_BIAS)), NEAREST);
    text_append(words,
                "the bias is added, which the kernel drops with a packed scale and no x1_scale");
    return true;
}

static const bug part_bugs[] = {{"transposed_operand", transpose_both, 1, NULL},
                                {"dropped_bias_added", add_dropped_bias, 1, NULL},
                                {"untruncated_scale", keep_scale_bits, 2, NULL},
                                {"truncated_scale", truncate_scale, 1, NULL},
                                {0}};

static steps *open_edit(const checker *checker)
{
    part_trial *self = part_trial_of(checker);
    mc2_view_rank(&self->call, 0, NULL, &self->view);
    self->faulty = self->sound;
    return &self->faulty;
}

static bool close_edit(const checker *checker)
{
    return finish_steps(&part_trial_of(checker)->faulty);
}

static void list_bugs(const checker *checker, diagnosis *diagnosis)
{
    part_trial *self = part_trial_of(checker);
    const mc2_call *call = &self->call;
    consider_lost_tails(diagnosis, call->k, EVERY_RANK, "");
    const bug *const of_inputs[] = {operand_bugs, reading_bugs, part_bugs};
    for (size_t i = 0; i < COUNT_OF(of_inputs); i++)
        try_edits(diagnosis, of_inputs[i]);
    if (call->ranks > 1) {
        list_rank_faults(call, diagnosis);
        list_mixed_up_ranks(call, diagnosis);
    }
    if (call->ranks > 1 && call->collective != ALL_GATHER) {
        list_added_once(self, diagnosis);
        list_other_sums(call, diagnosis);
    }
    if (call->ranks > 1 && !call->job->options.transport)
        list_inputs_of_rank_0(call, diagnosis);
    consider_cast_faults(diagnosis, last_cast(&self->sound));
    if (has_free_product(&self->sound))
        consider_narrow_accumulators(diagnosis, call->k, call->dtype);
    try_edits(diagnosis, matmul_bugs);
    try_edits(diagnosis, precision_bugs);
}

/* ---- What they give. */

typedef struct {
    part_trial *trial;
    fault fault;
} faulty_call;

static int faulty_band(const mc2_call *call, fault fault, int band, int rank)
{
    const int bands[] = {[BAND_SHIFTED] = band + call->ranks + (int)fault.amount,
                         [BAND_OF_RANK_0] = 0,
                         [BANDS_REVERSED] = call->ranks - 1 - band,
                         [OWN_BAND_FIRST] = band + rank,
                         [OWN_BAND_ONLY] = rank,
                         [INPUT_OF_RANK_0] = band,
                         [OWN_TOKEN_SCALES] = band};
    return fault.bug == &wrong_rank_data ? bands[fault.variant] % call->ranks : band;
}

static bool changes_list(fault fault, int rank)
{
    if (fault.bug == &lost_k_tail)
        return fault.variant == EVERY_RANK || fault.variant == rank + 1;
    return fault.bug == &bias_counted_once
               ? rank > 0
               : fault.bug && (fault.bug->edit || fault.bug == &accumulator_16bit);
}

/* Of `rank`, for the rows of `source`. */
static contribution faulty_part(const faulty_call *faulty, int source, int rank, size_t row,
                                size_t column)
{
    part_trial *self = faulty->trial;
    const mc2_call *call = &self->call;
    const fault fault = faulty->fault;
    const bool mixes = fault.bug == &wrong_rank_data || fault.bug == &bias_for_each_rank;
    if (source == rank && !mixes && !changes_list(fault, rank))
        return sound_part(self, local_rank(call->job, rank), row, column);
    token_rows tokens = mc2_tokens(call, local_rank(call->job, source), 0, call->m);
    if (mixes && fault.variant == OWN_TOKEN_SCALES)
        tokens.scales = mc2_tokens(call, local_rank(call->job, rank), 0, call->m).scales;
    mc2_view_rank(call, local_rank(call->job, rank), &tokens, &self->view);
    for (int i = 0; mixes && fault.variant == INPUT_OF_RANK_0 && i < ASCQ_MAX_INPUTS; i++)
        if (fault.amount & BIT(i))
            self->view.job.in[i] = call->job->in[i];
    return part_element(self, changes_list(fault, rank) ? &self->faulty : &self->sound, row,
                        column);
}

static range stored_part(const faulty_call *faulty, contribution part)
{
    const encoding to = last_cast(&faulty->trial->faulty);
    const float noise = is_in_cast(faulty->fault) ? 0.0f : part.second;
    if (!has_free_product(&faulty->trial->sound))
        return only(faulty_cast(faulty->fault, to, part.first));
    const range stored = hull(only(faulty_cast(faulty->fault, to, part.first - noise)),
                              only(faulty_cast(faulty->fault, to, part.first + noise)));
    return stored.low == 0 ? hull(stored, ANY_ZERO) : stored;
}

static void predict_gathered(const faulty_call *faulty, probe *probe)
{
    const mc2_call *call = &faulty->trial->call;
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
        const contribution part = faulty_part(faulty, band, at.rank, row, at.index % columns);
        probe->uncast = part.first;
        probe->likeliest = faulty_cast(fault, last_cast(&faulty->trial->faulty), part.first);
        probe->allowed = stored_part(faulty, part);
    }
}

static contribution contribute(const void *context, int source, position at)
{
    const faulty_call *faulty = context;
    const mc2_call *call = &faulty->trial->call;
    size_t row = at.index / call->n;
    if (call->collective == REDUCE_SCATTER)
        row += (size_t)faulty_band(call, faulty->fault, at.rank, at.rank) * mc2_band_rows(call);
    return faulty_part(faulty, source, source, row, at.index % call->n);
}

/* The call as the faulty kernel adds its parts. */
static mc2_call faulty_sum_of(const faulty_call *faulty)
{
    mc2_call call = faulty->trial->call;
    const bug *bug = faulty->fault.bug;
    if (bug == &rank_sum_precision)
        call.sum = (mc2_sum_kind)faulty->fault.variant;
    if (bug && strcmp(bug->id, call.saturates ? "no_saturation" : "saturation_mode") == 0)
        call.saturates = !call.saturates;
    return call;
}

/* The model's sum of parts that are listed in its order. */
static float sum_of(const mc2_call *call, const float parts[], size_t column)
{
    uint16_t codes[ASCQ_MAX_RANKS + 1];
    const void *places[ASCQ_MAX_RANKS + 1];
    for (int i = 0; i < call->ranks; i++) {
        codes[i] = half_code(call->dtype, parts[i]);
        places[i] = &codes[i];
    }
    uint16_t sum = 0;
    mc2_sum_run(call, (part_run){places, 0, 1, column, 0}, &sum);
    return decode(format_of(call->dtype), sum);
}

static void predict_reduced(const checker *checker, const faulty_call *faulty, probe *probe,
                            const contribution *given, size_t stride)
{
    const mc2_call *sound = &faulty->trial->call;
    const fault fault = faulty->fault;
    const int owner = sound->collective == REDUCE_SCATTER ? probe->at.rank : 0;
    mc2_call call = faulty_sum_of(faulty);
    sum_settings settings = settings_of(&call);
    if (fault.bug == &rank_sum_precision)
        settings.freedom = call.sum;
    float parts[ASCQ_MAX_RANKS + 1];
    order_bounds orders = {0};
    float unrounded = 0.0f;
    call.ranks = 0;
    for (int turn = 0; turn < sound->ranks; turn++) {
        const int source =
            mc2_rank_in_turn(&(mc2_call){.sum = call.sum, .ranks = sound->ranks}, owner, turn);
        const contribution part = given[(size_t)source * stride];
        for (int time = times_counted(fault, source, probe->at.rank, sound->ranks); time > 0;
             time--) {
            parts[call.ranks++] = faulty_cast(fault, last_cast(&faulty->trial->faulty), part.first);
            add_partial_range(&orders, &settings, stored_part(faulty, part));
            unrounded += part.first;
        }
    }
    settings.ranks = call.ranks;
    const size_t column = probe->at.index % call.n;
    if (fault.bug == &float32_rank_sum) {
        predict_exactly(probe, nearest_value(call.dtype, unrounded, call.saturates));
        return;
    }
    probe->likeliest = sum_of(&call, parts, column);
    if (isfinite(probe->likeliest - unrounded))
        probe->rank_roundings = probe->likeliest - unrounded;
    const sum_range all = range_of_orders(&orders, &settings);
    probe->allowed = has_free_product(&faulty->trial->sound)
                         ? part_for(&all, probe->likeliest)
                         : range_of_known_parts(&call, &settings, parts, 0, column,
                                                actual_value(checker, probe->at));
}

static ascq_status predict(const checker *checker, fault fault, effort effort, probe *probes,
                           size_t count)
{
    (void)effort;
    const faulty_call faulty = {part_trial_of(checker), fault};
    contribution *parts = (contribution *)(faulty.trial + 1);
    give_fault(&faulty.trial->faulty, fault);
    const bool gathers = faulty.trial->call.collective == ALL_GATHER;
    if (!gathers)
        TRY(gather_contributions(checker->job, probes, count, PROBES, contribute, &faulty, parts));
    for (size_t i = 0; i < count; i++) {
        if (gathers)
            predict_gathered(&faulty, &probes[i]);
        else
            predict_reduced(checker, &faulty, &probes[i], parts + i, count);
    }
    return ASCQ_OK;
}

static size_t memory_bytes(const checker *checker)
{
    return sizeof(part_trial) + contributions_bytes(checker->job, PROBES);
}

static void describe(const checker *checker, position at, text *inputs)
{
    const job *job = checker->job;
    part_trial *self = part_trial_of(checker);
    const mc2_call *call = &self->call;
    const size_t columns = at.output == MC2_C ? call->n : call->k;
    size_t row = at.index / columns;
    if (call->collective == ALL_GATHER) {
        text_append(inputs, "row %zu of rank %zu's %s", row % call->m, row / call->m,
                    name_of(call, MC2_A));
        if (at.output == MC2_C)
            text_append(inputs, " and column %zu of %s, %zu terms", at.index % columns,
                        name_of(call, MC2_B), call->k);
        return;
    }
    row += call->collective == REDUCE_SCATTER ? (size_t)at.rank * mc2_band_rows(call) : 0;
    text_append(inputs, "row %zu of %s and column %zu of %s, %zu terms; %s:", row,
                name_of(call, MC2_A), at.index % columns, name_of(call, MC2_B), call->k,
                job->options.transport ? "this rank's partial" : "partials by rank");
    for (int local = 0; local < local_ranks(job) && strlen(inputs->chars) < 200; local++) {
        const float part = sound_part(self, local, row, at.index % columns).first;
        text_append(inputs, "%s %s", local ? "," : "",
                    float_text(cast_value(last_cast(&self->sound), part)).chars);
    }
}

static const char *inferred_step(const checker *checker, position at, float golden, float device)
{
    const part_trial *self = part_trial_of(checker);
    const mc2_call *call = &self->call;
    const char *saturation = inferred_saturation(checker, at, golden, device);
    if (saturation || at.output != MC2_C)
        return saturation;
    if (last_cast(&self->sound).saturate && runs_on(checker->job, SOC_910B) && isinf(device) &&
        isfinite(golden))
        return "the 910B's cube saturates the float16 that it makes of an integer sum";
    if (call->ranks == 1 ||
        !(fabsf(device - golden) <= 8 * half_spacing(call->dtype, fabsf(golden))))
        return NULL;
    return call->sum == HCCL_SUM
               ? "HCCL adds the parts to nearest even, in their dtype or in float32"
           : call->sum == OWNER_SUM || call->sum == ZEROED_SUM
               ? "an atomic add rounds to nearest even"
               : NULL;
}

const op_checks mc2_checks = {.judge = mc2_judge_call,
                              .memory_bytes = memory_bytes,
                              .describe = describe,
                              .inferred_step = inferred_step,
                              .list_bugs = list_bugs,
                              .predict = predict,
                              .errors_tried = ERRORS_TRIED,
                              .others_tried = OTHERS_TRIED,
                              .open_edit = open_edit,
                              .close_edit = close_edit};
