/* What follows the failure of a list: its words for an element, and its bugs, each an edited copy
 * that is evaluated on a few elements. */
#include "check/matmul_bugs.h"
#include "check/quirks.h"
#include "check/scale_ranges.h"
#include "check/step_bugs.h"
#include "check/step_judge.h"
#include "core/memory.h"
#include "steps/units.h"

enum {
    KEPT_UNITS = 1024,
    /* The elements or multiplications that one prediction may spend on whole units. Probes in those
     * that the work does not reach stay untold. */
    WORK_LIMIT = 1 << 22,
    FEW_PROBES = 16
};

typedef struct {
    uint32_t edition; /* 0 if it is unused. */
    size_t scale;
    float statistics[MAX_STATISTICS];
} kept_unit;

/* The checker's memory. */
typedef struct {
    steps s;
    uint32_t edition; /* 1 while the units' reductions are those of the sound list. */
    uint32_t editions;
    size_t *group_ends;
    void *tile_memory;
    tiles *tiles;
    evaluation e;
    size_t last_row; /* Of the product. */
    double work_left;
    kept_unit kept[2][KEPT_UNITS];
} trial;

static trial *take_trial(arena *memory, const steps *sound)
{
    trial *self = arena_take(memory, sizeof *self);
    size_t *group_ends = arena_take(memory, sound->groups * sizeof(size_t));
    void *tile_memory =
        arena_take(memory, tiles_bytes(sound) + (size_t)MAX_STEPS * 2 * TILE * sizeof(float));
    if (memory->memory) {
        self->group_ends = sound->group_ends ? group_ends : NULL;
        self->tile_memory = tile_memory;
    }
    return self;
}

static size_t memory_bytes(const checker *checker)
{
    arena counter = {0};
    take_trial(&counter, checker->steps);
    return counter.used;
}

static void copy_sound_list(trial *self, const steps *sound)
{
    self->s = *sound;
    self->s.group_ends = self->group_ends;
    if (self->group_ends)
        memcpy(self->group_ends, sound->group_ends, sound->groups * sizeof(size_t));
}

static bool reduces_alike(const steps *a, const steps *b)
{
    const value last = a->statistics[a->statistics[1] != ABSENT];
    /* NOLINTBEGIN(bugprone-suspicious-memory-comparison): other padding only costs time. */
    return !memcmp(a->list, b->list, (size_t)(last + 1) * sizeof(step)) &&
           !memcmp(&a->matmul, &b->matmul, sizeof a->matmul) &&
           (!a->group_ends || !memcmp(a->group_ends, b->group_ends, a->groups * sizeof(size_t)));
    /* NOLINTEND(bugprone-suspicious-memory-comparison) */
}

/* Makes the trial's list ready to be evaluated. */
static void start_list(trial *self, const checker *checker)
{
    self->edition = reduces_alike(&self->s, checker->steps) ? 1 : 2 + self->editions++;
    for (step *own = self->s.list; own < self->s.list + self->s.count; own++)
        own->is_kept = own->keeps_line = false;
    take_usual_matmul(&self->s);
    self->tiles = open_tiles(&self->s, checker->job->runner.isa, self->tile_memory);
    start_evaluation(&self->e, &self->s, self->tiles->product_memory);
    self->e.sums = has_matmul(&self->s) ? LIKELY_SUMS : GOLDEN_SUMS;
    self->last_row = SIZE_MAX;
}

static trial *trial_of(const checker *checker)
{
    trial *self = take_trial(&(arena){checker->memory, 0}, checker->steps);
    if (!self->tiles) {
        copy_sound_list(self, checker->steps);
        start_list(self, checker);
    }
    return self;
}

/* The next use gets the sound list again. */
static void end_edit(trial *self)
{
    self->tiles = NULL;
}

static bool spend(trial *self, double work)
{
    if (self->work_left <= 0)
        return false;
    self->work_left -= work;
    return true;
}

static bool reach(trial *self, window part)
{
    const steps *s = &self->s;
    if (s->product == ABSENT || (!has_matmul(s) && part.row == self->last_row))
        return true;
    if (!spend(self, (double)s->list[s->product].product->work(s, part.columns)))
        return false;
    self->last_row = part.row;
    return true;
}

static bool enter_unit(trial *self, unit part)
{
    const steps *s = &self->s;
    kept_unit *kept = &self->kept[self->edition > 1][part.scale % KEPT_UNITS];
    if (kept->edition != self->edition || kept->scale != part.scale) {
        const double work = (double)(window_size(part.elements) + 32 * part.elements.rows);
        if (!reach(self, part.elements) || (s->product == ABSENT && !spend(self, work)))
            return false;
        *kept = (kept_unit){self->edition, part.scale, {0}};
        reduce_unit(self->tiles, part.elements, kept->statistics);
    }
    for (int which = 0; which < MAX_STATISTICS && s->statistics[which] != ABSENT; which++) {
        self->e.points[s->statistics[which]] = kept->statistics[which];
        self->e.ranges[s->statistics[which]] = only(kept->statistics[which]);
    }
    evaluate_points(&self->e, PER_UNIT, 0, 0);
    evaluate_ranges(&self->e, PER_UNIT, 0, 0, MAX_STEPS);
    return true;
}

static scale_mark mark_of(const steps *s, int output)
{
    return output != ABSENT && is_scale_output(s, output)
               ? (scale_mark)s->list[s->stores[output]].variant
               : UNMARKED;
}

static scale_mark loss_at(const steps *s, unit part)
{
    const int output = scale_output(s);
    const scale_mark mark = mark_of(s, output);
    if (mark == UNMARKED || mark > USES_ZERO)
        return UNMARKED;
    const window own = part.elements;
    const bool is_last = s->list[s->stores[output]].amount
                             ? part.scale + 1 == written_count(s, output)
                         : s->units.kind == DOWN_COLUMNS ? (own.row + own.rows) % s->units.slab == 0
                                                         : own.column + own.columns == s->columns;
    return is_last ? mark : UNMARKED;
}

static bool enter_faulty_unit(trial *self, unit part, bool is_scale)
{
    const steps *s = &self->s;
    scale_mark loss = loss_at(s, part);
    if (!is_scale && loss < USES_PREVIOUS)
        loss = UNMARKED;
    const unit previous = unit_of_scale(s, part.scale - (part.scale > 0));
    const bool takes_previous =
        (loss == STORES_PREVIOUS || loss == USES_PREVIOUS) && window_size(previous.elements);
    if (!enter_unit(self, takes_previous ? previous : part))
        return false;
    for (value at = 0; (loss == STORES_ZERO || loss == USES_ZERO) && at < s->count; at++)
        if (s->list[at].stage == PER_UNIT) {
            self->e.points[at] = 0.0f;
            self->e.ranges[at] = only(0.0f);
        }
    return true;
}

/* Evaluates all that an element or a scale depends on. False if the work does not reach it. */
static bool evaluate(trial *self, position at)
{
    const steps *s = &self->s;
    const step *store = &s->list[s->stores[at.output]];
    if (store->stage == PER_UNIT)
        return enter_faulty_unit(self, unit_of_scale(s, at.index), at.output == scale_output(s));
    const size_t row = at.index / s->columns;
    const size_t column = at.index % s->columns;
    if (store->stage == AFTER_UNIT && !enter_faulty_unit(self, unit_at(s, row, column), false))
        return false;
    if (!reach(self, (window){row, 1, column, 1}))
        return false;
    for (stage when = BEFORE_UNIT; when <= store->stage; when += 2) {
        evaluate_points(&self->e, when, row, column);
        if (store->is_free)
            evaluate_ranges(&self->e, when, row, column, MAX_STEPS);
    }
    return true;
}

static bool is_computed(const steps *s, position at)
{
    return at.index < written_count(s, at.output) &&
           (!is_scale_output(s, at.output) || window_size(unit_of_scale(s, at.index).elements));
}

/* How far a usual device's amax strays from the golden's, as a part of it. */
static float amax_freedom(const steps *s)
{
    if (!has_free_amax(s))
        return 0.0f;
    const step *amax = &s->list[s->statistics[0]];
    const format *held = s->list[amax->operands[0]].to.format;
    return held && held->bits == 16 ? 0.0f
           : amax->slack != 0       ? amax->slack
           : !has_free_product(s)   ? 0x1p-21f
                                    : fmaxf(0x1p-16f, (float)s->matmul.depth * 0x1p-22f);
}

static range widened(range set, float part)
{
    return part == 0 ? set : range_product(set, (range){1 - part, 1 + part, false});
}

/* The scale that a kernel puts at `index` if it does not interleave the pairs. */
static size_t paired_index(const steps *s, size_t index)
{
    const size_t line = index / s->columns;
    return (line / 2 * s->columns + index % s->columns) * 2 + line % 2;
}

static void predict_one(trial *self, fault fault, probe *probe)
{
    const steps *s = &self->s;
    position at = probe->at;
    if (mark_of(s, at.output) == UNPAIRED)
        at.index = paired_index(s, at.index);
    if (!is_computed(s, at)) {
        const bool is_spare = s->has_pairs && at.index < written_count(s, at.output);
        predict_exactly(probe, is_spare ? 0x1p-127f : 0.0f);
        if (is_spare && mark_of(s, at.output) == FILLS_SPARES) {
            probe->likeliest = 1.0f;
            probe->allowed = (range){0x1p-126f, INFINITY, true};
        }
        probe->is_unwritten = !s->zeroes_rest && !is_spare;
        return;
    }
    if (!evaluate(self, at))
        return;
    const step *store = &s->list[s->stores[at.output]];
    if (at.output > 0)
        fault.bug = NULL;
    predict_exactly(probe, faulty_cast(fault, store->to, self->e.points[store->operands[0]]));
    if (!store->is_free)
        return;
    const range uncast = self->e.ranges[store->operands[0]];
    if (store->stage == PER_UNIT) {
        probe->allowed = widened(range_cast(uncast, store->to), 2 * amax_freedom(s));
    } else if (has_numbers(uncast)) {
        const range moved = widened(uncast, store->stage == AFTER_UNIT ? amax_freedom(s) : 0.0f);
        probe->allowed =
            hull(probe->allowed, hull(only(faulty_cast(fault, store->to, moved.low)),
                                      only(faulty_cast(fault, store->to, moved.high))));
    }
}

/* A fault that is neither an edit nor in the cast is the product's. */
static void give_to_product(trial *self, const checker *checker, fault fault)
{
    if (self->s.product == ABSENT || (fault.bug && fault.bug->edit))
        return;
    if (is_in_cast(fault))
        fault = (struct fault){0};
    const step *own = &self->s.list[self->s.product];
    if (own->bug == fault.bug && own->variant == fault.variant && own->amount == fault.amount)
        return;
    copy_sound_list(self, checker->steps);
    give_fault(&self->s, fault);
    start_list(self, checker);
}

static ascq_status predict(const checker *checker, fault fault, probe *probes, size_t count)
{
    trial *self = trial_of(checker);
    give_to_product(self, checker, fault);
    self->work_left = (double)WORK_LIMIT * (count > FEW_PROBES ? 8 : 1);
    for (size_t i = 0; i < count; i++)
        predict_one(self, fault, &probes[i]);
    return self->e.status != ASCQ_OK ? self->e.status : self->tiles->status;
}

static void try_edits(const checker *checker, diagnosis *diagnosis, const bug *row)
{
    trial *self = trial_of(checker);
    copy_sound_list(self, checker->steps);
    for (int variant = 0; variant < row->variants; variant++) {
        text words = {""};
        if (!row->edit(&self->s, variant, &words))
            continue;
        if (finish_steps(&self->s)) {
            start_list(self, checker);
            consider(diagnosis, (fault){row, variant, 0}, "%s", words.chars);
        }
        copy_sound_list(self, checker->steps);
    }
}

static void list_bugs(const checker *checker, diagnosis *diagnosis)
{
    const steps *s = checker->steps;
    const op_quirks *quirks = quirks_of(checker->job);
    consider_cast_faults(diagnosis, s->list[s->stores[0]].to);
    for (size_t i = 0; i < quirks->bug_count; i++)
        try_edits(checker, diagnosis, &quirks->bugs[i]);
    const bug *const tables[] = {reading_bugs, operand_bugs, matmul_bugs, step_bugs, scale_bugs};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const bug *row = tables[i]; row->id; row++)
            try_edits(checker, diagnosis, row);
    end_edit(trial_of(checker));
    consider_sum_faults(diagnosis, s);
    if (quirks->list_product_bugs)
        quirks->list_product_bugs(checker->job, diagnosis);
    end_edit(trial_of(checker));
}

/* NULL if the steps do not compute the element. */
static const evaluation *evaluate_sound(const checker *checker, position at)
{
    trial *self = trial_of(checker);
    self->work_left = INFINITY;
    return is_computed(&self->s, at) && evaluate(self, at) ? &self->e : NULL;
}

static void describe_element(const evaluation *e, const step *store, text *inputs)
{
    const steps *s = e->s;
    const step *named = NULL;
    for (const int8_t *at = s->order[BEFORE_UNIT]; *at != ABSENT; at++) {
        const step *own = &s->list[*at];
        if (own->kind == READ || own->kind == PRODUCT)
            text_append(inputs, "%s%s = %s", *inputs->chars ? ", " : "", own->name,
                        float_text(e->points[*at]).chars);
        else if (own->name)
            named = own;
    }
    if (named)
        text_append(inputs, ", so %s = %s", named->name,
                    float_text(e->points[named - s->list]).chars);
    else if (s->list[store->operands[0]].kind < ARITHMETIC_KINDS)
        text_append(inputs, ", so %s is cast", float_text(e->points[store->operands[0]]).chars);
}

static void describe(const checker *checker, position at, text *inputs)
{
    if (quirks_of(checker->job)->describe) {
        quirks_of(checker->job)->describe(checker->job, at, inputs);
        return;
    }
    const evaluation *e = evaluate_sound(checker, at);
    if (!e) {
        text_append(inputs, "nothing: it is the spare scale of a pair, which is zero");
        return;
    }
    const steps *s = e->s;
    const step *store = &s->list[s->stores[at.output]];
    const window elements = unit_of_scale(s, store->stage == PER_UNIT ? at.index : 0).elements;
    if (store->stage != PER_UNIT)
        describe_element(e, store, inputs);
    else if (s->units.kind != ALONG_ROWS)
        text_append(inputs, "the %zu rows from row %zu on", elements.rows, elements.row);
    for (int which = 0; store->stage != BEFORE_UNIT && which < MAX_STATISTICS; which++) {
        const value at_hand = s->statistics[which];
        if (at_hand == ABSENT)
            break;
        const step_kind kind = s->list[at_hand].kind;
        text_append(inputs, "%s%s = %s", *inputs->chars ? "; " : "",
                    kind == MAX_ABS   ? "amax"
                    : kind == HIGHEST ? "high"
                                      : "low",
                    float_text(e->points[at_hand]).chars);
    }
}

static const char *inferred_step(const checker *checker, position at, float golden, float device)
{
    const steps *s = checker->steps;
    const step *store = &s->list[s->stores[at.output]];
    const op_quirks *quirks = quirks_of(checker->job);
    const bool is_hybrid = store->to.rounding == ASCQ_HYBRID;
    /* No product's operator asks for its amax, which is costly. */
    const evaluation *e = is_hybrid || (quirks->inferred_step && s->product == ABSENT)
                              ? evaluate_sound(checker, at)
                              : NULL;
    if (e && is_hybrid && e->points[store->operands[0]] == device)
        return "hybrid rounding moves a value that HiFloat8 holds exactly up one code";
    const float amax = e && store->stage != BEFORE_UNIT ? e->points[s->statistics[0]] : 0.0f;
    const char *own = quirks->inferred_step
                          ? quirks->inferred_step(s->job, (suspect){at, golden, device, amax})
                          : NULL;
    /* A cast on its own is told whether to saturate. */
    return own || s->job->options.soc == ASCQ_DEFAULT_SOC
               ? own
               : inferred_saturation(checker, at, golden, device);
}

const op_checks step_checks = {judge_steps, memory_bytes, describe,    inferred_step,
                               list_bugs,   predict,      KEPT_ERRORS, 1 << 13};

/* Each element that is tried costs a whole sum. */
const op_checks matmul_checks = {judge_matmul, memory_bytes, describe,    inferred_step,
                                 list_bugs,    predict,      KEPT_ERRORS, 1 << 11};
