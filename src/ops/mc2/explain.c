/* An element of a matmul fused with a collective: each rank's part, and then their sum. */
#include "explain/listing.h"
#include "gemm/blas.h"
#include "ops/mc2/bounds_tiles.h"
#include "steps/formulas.h"

typedef struct {
    explainer *explainer;
    mc2_judge judge;
    tile element; /* Of one rank's product, or its band of them. */
    size_t row;   /* Of that product. */
    size_t list_bytes;
    told_step parts[ASCQ_MAX_RANKS];
} story;

/* The job as the list of `rank` reads it, with the tokens of `source`. Unlike mc2_view_rank it
 * keeps their shape, since an explanation names their indices. */
static job job_of_rank(const mc2_call *call, int rank, int source)
{
    job view = *call->job;
    for (int i = 0; i < ASCQ_MAX_INPUTS; i++)
        if (view.in[i])
            view.in[i] += i == MC2_A || i == call->at.token_scale ? source : rank;
    view.is_check = false; /* The ranges are the collective's, and not the list's. */
    return view;
}

/* It has no groups, and so nothing to close. */
static ascq_status open_part(const job *view, steps *s)
{
    TRY(open_steps(view, s));
    s->matmul.accumulate = ASCQ_ACCUMULATE_EXACT;
    return ASCQ_OK;
}

static ascq_status tell_part(story *self, int rank, int source, const char *name, void *memory)
{
    const job view = job_of_rank(&self->judge.call, rank, source);
    steps s;
    TRY(open_part(&view, &s));
    evaluation golden;
    start_evaluation(&golden, &s, open_tiles(&s, view.runner.isa, memory)->product_memory);
    const listing values = {&golden, NULL, self->row, self->element.at.column, .units = {{""}}};
    evaluate_points(&golden, BEFORE_UNIT, values.row, values.column);
    self->parts[rank] = tell_list(self->explainer, &values, MC2_C, name);
    return golden.status;
}

static void take_bounds(story *self, const element_bounds *bounds)
{
    explainer *to = self->explainer;
    to->golden_code = half_code(self->judge.call.dtype, bounds->golden);
    to->allowed = (allowed_ranges){bounds->likely.rest, bounds->proven.rest};
    to->has_statistical_test = !self->judge.settings.proof_only;
    const sum_range *all = &bounds->proven;
    if (all->may_rise || all->may_fall)
        add_note(to, "beside the range, some order of the ranks may overflow to %s",
                 !all->may_fall  ? "inf"
                 : all->may_rise ? "inf or -inf"
                                 : "-inf");
}

static ascq_status tell_gathered(story *self, mc2_tile_memory *memory, void *list_memory)
{
    explainer *to = self->explainer;
    const int rank = to->at.rank;
    TRY(tell_part(self, rank, self->element.band, to->result->output, list_memory));
    add_note(to, "%s is that of rank %d, and the weights are those of rank %d",
             self->judge.call.job->op->inputs[MC2_A].name, self->element.band, rank);
    if (self->judge.knows_parts) {
        hold_to_golden(to, half_code(self->judge.call.dtype, self->parts[rank].value));
        return ASCQ_OK;
    }
    element_bounds bounds;
    TRY(mc2_judge_one_dot(&self->judge, memory, to->at, &bounds));
    take_bounds(self, &bounds);
    tell_range(to, &self->parts[rank], to->allowed.likely);
    add_note(to, "only the last step's range is worked out; a device may differ in the sum too");
    return ASCQ_OK;
}

static told_step tell_rounded(story *self, const char *name, const told_step *const operands[],
                              const char *words, float value)
{
    const mc2_call *call = &self->judge.call;
    const encoding to = {format_of(call->dtype), ASCQ_RINT, call->saturates};
    return tell_step(self->explainer, name, cast_value(to, value), operands, "%s",
                     cast_formula(to, words).chars);
}

static told_step tell_float_sum(story *self)
{
    const mc2_call *call = &self->judge.call;
    const char *output = self->explainer->result->output;
    const bool is_wide = call->sum == WIDE_SUM;
    const bool is_zeroed = starts_from_zero(call->sum);
    const int owner = self->element.band;
    told_step sum =
        is_zeroed ? (told_step){ABSENT, "0", 0.0f} : self->parts[mc2_rank_in_turn(call, owner, 0)];
    for (int turn = !is_zeroed; turn < call->ranks; turn++) {
        const told_step *part = &self->parts[mc2_rank_in_turn(call, owner, turn)];
        const text name = numbered("s", turn);
        const float exact = sum.value + part->value;
        text words = {""};
        text_append(&words, "%s + %s", sum.name, part->name);
        if (is_wide)
            sum = tell_step(self->explainer, name.chars, exact, OPERANDS(&sum, part), "%s",
                            words.chars);
        else if (turn + 1 < call->ranks)
            sum = tell_rounded(self, name.chars, OPERANDS(&sum, part), words.chars, exact);
        else
            return tell_rounded(self, output, OPERANDS(&sum, part), words.chars, exact);
    }
    return tell_rounded(self, output, OPERANDS(&sum), sum.name, sum.value);
}

static told_step tell_comm_scale(story *self, const char *name, int input)
{
    const job *job = self->judge.call.job;
    const size_t column = self->element.at.column;
    return tell_step(self->explainer, name, load_value(job->in[input], column), NULL, "%s",
                     element_name(job->op->inputs[input].name, job->in[input], column).chars);
}

static told_step tell_int8_sum(story *self)
{
    explainer *to = self->explainer;
    const told_step c1 = tell_comm_scale(self, "c1", MC2_COMM_SCALE_1);
    const told_step c2 = tell_comm_scale(self, "c2", MC2_COMM_SCALE_2);
    told_step sum = {ABSENT, "0", 0.0f};
    for (int rank = 0; rank < self->judge.call.ranks; rank++) {
        const told_step *part = &self->parts[rank];
        sum = tell_step(
            to, numbered("s", rank).chars, sum.value + (float)int8_of(part->value / c1.value),
            OPERANDS(&sum, part, &c1), "%s + int8(float16(%s / c1))", sum.name, part->name);
    }
    const told_step q =
        tell_step(to, "q", (float)int8_of(sum.value * (c1.value / c2.value)),
                  OPERANDS(&sum, &c1, &c2), "int8(float16(%s * (c1 / c2)))", sum.name);
    return tell_rounded(self, to->result->output, OPERANDS(&q, &c2), "q * c2", q.value * c2.value);
}

static void bound_known_sum(story *self, float golden)
{
    explainer *to = self->explainer;
    const mc2_judge *judge = &self->judge;
    float parts[ASCQ_MAX_RANKS];
    for (int rank = 0; rank < judge->call.ranks; rank++)
        parts[rank] = self->parts[rank].value;
    to->golden_code = half_code(judge->call.dtype, golden);
    const int owner = self->element.band;
    const size_t column = self->element.at.column;
    const range all =
        span_of_known_parts(&judge->call, &judge->settings, parts, owner, column, golden);
    const range near = range_of_known_parts(&judge->call, &judge->settings, parts, owner, column,
                                            value_at_hand(to));
    to->allowed.likely = to->allowed.proven = hull(all, near);
    if (all.low < all.high && near.low == near.high)
        add_note(to,
                 "only some values from %s to %s are sums that a device may make; the range of a "
                 "wrong element is the nearest of them",
                 float_text(all.low).chars, float_text(all.high).chars);
}

static ascq_status bound_sum(story *self, mc2_tile_memory *memory)
{
    const mc2_judge *judge = &self->judge;
    rank_sum all = {0};
    mc2_tile_memory into = *memory;
    for (int turn = 0; turn < judge->call.ranks; turn++) {
        const int rank = mc2_rank_in_turn(&judge->call, self->element.band, turn);
        rank_sum alone = {0};
        TRY(mc2_learn_part(judge, &into, rank, self->element));
        into.sums = &all;
        mc2_fold_part(judge, &into, rank, self->element);
        into.sums = &alone;
        mc2_fold_part(judge, &into, rank, self->element);
        tell_range(self->explainer, &self->parts[rank],
                   range_of_orders(&alone.likely, &judge->settings).rest);
    }
    const element_bounds bounds = bounds_of_sum(&all, &judge->settings);
    take_bounds(self, &bounds);
    return ASCQ_OK;
}

/* A sum of floats is judged with the rest of its tile, which can show that a term is lost. */
static ascq_status judge_sum(story *self, span piece)
{
    mc2_judge *judge = &self->judge;
    if (judge->knows_parts || judge->settings.proof_only) {
        judge->tile_rows = judge->tile_columns = 1;
        judge->tiles_across = judge->call.n;
        judge->tiles_per_band = judge->call.n * judge->band_rows;
    }
    const matmul_tile at = self->element.at;
    piece.begin = (size_t)self->element.band * judge->tiles_per_band +
                  at.row / judge->tile_rows * judge->tiles_across + at.column / judge->tile_columns;
    TRY(mc2_judge_reduced_tile(judge, piece));
    const tally *found = tally_of(judge->checker, 0, MC2_C);
    const range likely = self->explainer->allowed.likely;
    if (found->wrong && found->first.test == ASCQ_TEST_STATISTICAL &&
        holds(likely, value_at_hand(self->explainer)))
        add_note(self->explainer, "its tile lies nearer to the sums without their last terms than "
                                  "chance can put it, and so does this element");
    return ASCQ_OK;
}

static ascq_status tell_story(void *context, span piece)
{
    story *self = context;
    explainer *to = self->explainer;
    const mc2_call *call = &self->judge.call;
    arena scratch = {piece.scratch, 0};
    mc2_tile_memory memory = mc2_take_tile_memory(&scratch, &self->judge);
    void *list_memory = arena_take(&scratch, self->list_bytes);
    if (call->collective == ALL_GATHER)
        return tell_gathered(self, &memory, list_memory);
    for (to->rank = 0; to->rank < call->ranks; to->rank++)
        TRY(tell_part(self, to->rank, to->rank, numbered("P", to->rank).chars, list_memory));
    to->rank = ASCQ_ALL_RANKS;
    const told_step sum = call->sum == INT8_SUM ? tell_int8_sum(self) : tell_float_sum(self);
    if (self->judge.knows_parts)
        bound_known_sum(self, sum.value);
    else
        TRY(bound_sum(self, &memory));
    tell_range(to, &sum, to->allowed.likely);
    add_note(
        to, self->judge.knows_parts
                ? "the parts are exact; of the sum's steps, only the last one's range is worked out"
                : "only the ranges of the parts and of their sum are worked out; a device may "
                  "differ in the steps between too");
    return to->result->has_device ? judge_sum(self, piece) : ASCQ_OK;
}

static void tell_copy(explainer *self, const mc2_call *call)
{
    const size_t count = call->m * call->k;
    const size_t source = self->at.index / count;
    const size_t index = self->at.index % count;
    const ascq_tensor *a = &call->a[source];
    hold_to_golden(self, load_code(a->data, ascq_dtype_bits(a->dtype), index));
    tell_step(self, self->result->output, golden_value(self), NULL, "%s of rank %zu",
              element_name(call->job->op->inputs[MC2_A].name, a, index).chars, source);
}

ascq_status mc2_explain(explainer *explainer)
{
    const job *job = explainer->checker->job;
    const position at = explainer->at;
    story self = {.explainer = explainer, .judge = mc2_judge_of(explainer->checker)};
    const mc2_call *call = &self.judge.call;
    if (at.output == MC2_GATHER_A) {
        tell_copy(explainer, call);
        return ASCQ_OK;
    }
    self.judge.only = &at;
    const size_t row = at.index / call->n;
    const bool gathers = call->collective == ALL_GATHER;
    const int band = gathers ? (int)(row / call->m) : call->collective == ALL_REDUCE ? 0 : at.rank;
    self.element = (tile){{row % call->m, at.index % call->n, 1, 1}, band};
    self.row = self.element.at.row + (gathers ? 0 : (size_t)band * self.judge.band_rows);

    const struct job first = job_of_rank(call, 0, 0);
    steps s;
    TRY(open_part(&first, &s));
    self.list_bytes = tiles_bytes(&s);
    arena counter = {0};
    mc2_take_tile_memory(&counter, &self.judge);
    return explain_blas_fault(
        job->error,
        parallel_for(&job->runner, 1, 1, counter.used + self.list_bytes, tell_story, &self));
}
