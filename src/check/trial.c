#include "check/trial.h"

#include "check/faulty_matmul.h"
#include "check/scale_ranges.h"
#include "core/memory.h"
#include "steps/run.h"
#include "steps/units.h"

enum {
    KEPT_UNITS = 1024,
    /* The elements or multiplications that a screening may spend, and any other prediction. Probes
     * that the work does not reach stay untold. */
    SCREENING_WORK = 1 << 23,
    PREDICTION_WORK = 1 << 26,
    TOTAL_WORK = 3 << 28, /* Of all faults together: about half a second. */
    LARGE_UNIT = 1 << 16, /* Its reductions take all threads, */
    LARGE_WORK = 1 << 25  /* and only this many elements in all, or one such unit. */
};

typedef struct {
    uint32_t edition; /* 0 if it is unused. */
    size_t scale;
    float statistics[MAX_STATISTICS];
} kept_unit;

/* The checker's memory. */
typedef struct {
    const checker *checker;
    steps s;
    uint32_t edition; /* 1 while the units' reductions are those of the sound list. */
    uint32_t editions;
    size_t *group_ends;
    void *tile_memory;
    tiles *tiles;
    evaluation e;
    size_t last_row; /* Of the product. */
    double work_left;
    double work_done;
    double large_work_done;
    bool screens;
    kept_unit kept[2][KEPT_UNITS];
    kept_sum *sums;
} trial;

static trial *take_trial(arena *memory, const steps *sound)
{
    trial *self = arena_take(memory, sizeof *self);
    size_t *group_ends = arena_take(memory, sound->groups * sizeof(size_t));
    void *tile_memory =
        arena_take(memory, tiles_bytes(sound) + (size_t)MAX_STEPS * 2 * TILE * sizeof(float));
    kept_sum *sums = arena_take(memory, has_matmul(sound) ? KEPT_SUMS * sizeof *sums : 0);
    if (memory->memory) {
        self->sums = sums;
        self->group_ends = sound->group_ends ? group_ends : NULL;
        self->tile_memory = tile_memory;
    }
    return self;
}

size_t trial_bytes(const checker *checker)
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

/* NOLINTBEGIN(bugprone-suspicious-memory-comparison): other padding only costs time. */
static bool sums_alike(const steps *a, const steps *b)
{
    return (a->product == ABSENT || a->list[a->product].bug == b->list[b->product].bug) &&
           !memcmp(&a->matmul, &b->matmul, sizeof a->matmul) &&
           (!a->group_ends || !memcmp(a->group_ends, b->group_ends, a->groups * sizeof(size_t)));
}

static bool reduces_alike(const steps *a, const steps *b)
{
    const value last = a->statistics[a->statistics[1] != ABSENT];
    return !memcmp(a->list, b->list, (size_t)(last + 1) * sizeof(step)) && sums_alike(a, b);
}
/* NOLINTEND(bugprone-suspicious-memory-comparison) */

static sum_ledger *ledger_of(const trial *self)
{
    return self->tiles->product_memory;
}

/* Makes the trial's list ready to be evaluated. */
static void start_list(trial *self, const checker *checker)
{
    self->edition = reduces_alike(&self->s, checker->steps) ? 1 : 2 + self->editions++;
    for (step *own = self->s.list; own < self->s.list + self->s.count; own++)
        own->is_kept = own->keeps_line = false;
    take_usual_matmul(&self->s);
    self->tiles = open_tiles(&self->s, checker->job->runner.isa, self->tile_memory);
    if (has_matmul(&self->s) && sums_alike(&self->s, checker->steps))
        ledger_of(self)->kept = self->sums;
    start_evaluation(&self->e, &self->s, self->tiles->product_memory);
    self->e.sums = has_matmul(&self->s) ? LIKELY_SUMS : GOLDEN_SUMS;
    self->last_row = SIZE_MAX;
}

static trial *trial_of(const checker *checker)
{
    trial *self = take_trial(&(arena){checker->memory, 0}, checker->steps);
    if (!self->checker) {
        self->checker = checker;
        copy_sound_list(self, checker->steps);
        start_list(self, checker);
    }
    return self;
}

steps *open_trial(const checker *checker)
{
    trial *self = trial_of(checker);
    copy_sound_list(self, checker->steps);
    return &self->s;
}

bool close_trial(const checker *checker)
{
    trial *self = trial_of(checker);
    if (!finish_steps(&self->s))
        return false;
    start_list(self, checker);
    return true;
}

static bool spend(trial *self, double work)
{
    if (self->work_left <= 0)
        return false;
    self->work_left -= work;
    self->work_done += work;
    return true;
}

static bool reach(trial *self, window part)
{
    const steps *s = &self->s;
    if (s->product == ABSENT || (!has_matmul(s) && part.row == self->last_row))
        return true;
    const double work = (double)s->list[s->product].product->work(s, part.columns);
    if (!has_matmul(s)) {
        self->last_row = spend(self, work) ? part.row : self->last_row;
        return self->last_row == part.row;
    }
    /* Kept sums cost nothing, so a matmul is charged afterwards. */
    const double done = ledger_of(self)->work;
    ledger_of(self)->work = 0;
    return spend(self, done + (double)part.columns * 16) &&
           (work <= PREDICTION_WORK || isinf(self->work_left));
}

static bool is_large(const trial *self, unit part)
{
    return self->s.product == ABSENT && window_size(part.elements) > LARGE_UNIT;
}

static bool is_costly(const trial *self, unit part)
{
    return is_large(self, part) || (has_matmul(&self->s) && !ledger_of(self)->kept);
}

static bool reduce(trial *self, unit part, float statistics[MAX_STATISTICS])
{
    const steps *s = &self->s;
    const double work = (double)(window_size(part.elements) + 32 * part.elements.rows);
    if (!is_large(self, part)) {
        if (!reach(self, part.elements) || (s->product == ABSENT && !spend(self, work)))
            return false;
        reduce_unit(self->tiles, part.elements, statistics);
        return true;
    }
    const bool is_edited = self->edition > 1;
    if (is_edited && (self->large_work_done >= LARGE_WORK || self->checker->verdict->passed))
        return false;
    self->large_work_done += is_edited ? work : 0;
    const runner at_end = runner_part(&s->job->runner, 1.0, 1.0);
    if (self->e.status == ASCQ_OK)
        self->e.status = find_statistics(s, &at_end, part.elements, statistics);
    return self->e.status == ASCQ_OK;
}

static bool enter_unit(trial *self, unit part)
{
    const steps *s = &self->s;
    kept_unit *kept = &self->kept[self->edition > 1][part.scale % KEPT_UNITS];
    if (kept->edition != self->edition || kept->scale != part.scale) {
        kept_unit found = {self->edition, part.scale, {0}};
        if (!reduce(self, part, found.statistics))
            return false;
        *kept = found;
    }
    for (int which = 0; which < MAX_STATISTICS && s->statistics[which] != ABSENT; which++) {
        self->e.points[s->statistics[which]] = kept->statistics[which];
        self->e.ranges[s->statistics[which]] = only(kept->statistics[which]);
    }
    evaluate_points(&self->e, PER_UNIT, 0, 0);
    evaluate_ranges(&self->e, PER_UNIT, 0, 0, MAX_STEPS);
    return true;
}

/* Gives each value of the unit that meets the elements what follows from the device's own scale and
 * offset. False if it has none. */
static bool enter_device_unit(trial *self, unit part)
{
    const steps *s = &self->s;
    const int scale = scale_output(s);
    if (scale == ABSENT || !has_scale(s, part))
        return false;
    for (const int8_t *at = s->order[AFTER_UNIT]; *at != ABSENT; at++) {
        const step *own = &s->list[*at];
        if (own->operands[1] == ABSENT || s->list[own->operands[1]].kind != SPREAD)
            continue;
        const position stored = {scale + (own->kind == ADD), 0, part.scale};
        if (!actual_data(self->checker, stored.output, 0))
            return false;
        const float number = actual_value(self->checker, stored);
        const value source = s->list[own->operands[1]].operands[0];
        self->e.points[source] = own->kind == MULTIPLY ? 1 / number : number;
        self->e.ranges[source] = only(self->e.points[source]);
    }
    return true;
}

static bool loses_scale(const steps *s, unit part)
{
    if (s->faulty_scales.last == NOT_LOST)
        return false;
    const window own = part.elements;
    return s->faulty_scales.is_last_of_tensor ? part.scale + 1 == written_count(s, scale_output(s))
           : s->units.kind == DOWN_COLUMNS    ? (own.row + own.rows) % s->units.slab == 0
                                              : own.column + own.columns == s->columns;
}

static bool enter_faulty_unit(trial *self, unit part, bool is_scale)
{
    const steps *s = &self->s;
    if (s->faulty_scales.are_the_devices)
        return !is_scale && enter_device_unit(self, part);
    /* A costly amax is worth finding only for a fault that fits under the device's scale. */
    if (self->screens && self->edition > 1 && is_costly(self, part) && !is_scale &&
        enter_device_unit(self, part))
        return true;
    const bool is_lost = (is_scale || s->faulty_scales.data_follows_loss) && loses_scale(s, part);
    const unit previous = unit_of_scale(s, part.scale - (part.scale > 0));
    const bool takes_previous =
        is_lost && s->faulty_scales.last == LOST_TO_PREVIOUS && window_size(previous.elements);
    if (!enter_unit(self, takes_previous ? previous : part))
        return false;
    for (value at = 0; is_lost && s->faulty_scales.last == LOST_TO_ZERO && at < s->count; at++)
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

/* The same of the multiplier of the unit at hand. A power of two does not move with the amax, and
 * another is the reciprocal of the device's scale only to within its roundings. */
static float multiplier_freedom(const trial *self)
{
    const steps *s = &self->s;
    const steps *sound = self->checker->steps;
    const int output = scale_output(sound);
    if (output != ABSENT &&
        (s->has_pairs || sound->list[stored_value_of(sound, output)].kind == NAMED))
        return 0.0f;
    return fmaxf(amax_freedom(s), s->faulty_scales.are_the_devices ? 0x1p-21f : 0.0f);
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
    if (s->faulty_scales.are_unpaired && is_scale_output(s, at.output))
        at.index = paired_index(s, at.index);
    if (!is_computed(s, at)) {
        const bool is_spare = s->has_pairs && at.index < written_count(s, at.output);
        predict_exactly(probe, is_spare ? 0x1p-127f : 0.0f);
        if (is_spare && s->faulty_scales.fills_spares) {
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
    probe->uncast = self->e.points[store->operands[0]];
    predict_exactly(probe, faulty_cast(fault, store->to, probe->uncast));
    const float freedom = store->stage == AFTER_UNIT ? multiplier_freedom(self) : 0.0f;
    if (!store->is_free && freedom == 0)
        return;
    const range uncast = store->is_free ? self->e.ranges[store->operands[0]] : only(probe->uncast);
    if (store->stage == PER_UNIT) {
        probe->allowed = widened(range_cast(uncast, store->to), 2 * amax_freedom(s));
    } else if (has_numbers(uncast)) {
        const range moved = widened(uncast, freedom);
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

ascq_status predict_by_trial(const checker *checker, fault fault, effort effort, probe *probes,
                             size_t count)
{
    trial *self = trial_of(checker);
    give_to_product(self, checker, fault);
    self->screens = effort == SCREENING;
    /* A matmul's check takes longer too, the more products it has. */
    const steps *s = &self->s;
    const double total =
        TOTAL_WORK + (double)s->rows * (double)s->columns * (double)s->matmul.depth / 32;
    self->work_left = self->screens ? SCREENING_WORK : PREDICTION_WORK;
    if (self->work_done > total && fault.bug &&
        !(has_matmul(s) && ledger_of(self)->kept && s->units.kind == NO_UNITS))
        self->work_left = 0;
    for (size_t i = 0; i < count; i++)
        predict_one(self, fault, &probes[i]);
    if (has_matmul(s))
        reach(self, (window){0}); /* Charges the last. */
    return self->e.status != ASCQ_OK ? self->e.status : self->tiles->status;
}

const evaluation *evaluate_sound(const checker *checker, position at)
{
    trial *self = trial_of(checker);
    self->work_left = INFINITY;
    return is_computed(&self->s, at) && evaluate(self, at) ? &self->e : NULL;
}

bool find_amax(const checker *checker, size_t scale, bool is_first, float *amax)
{
    trial *self = trial_of(checker);
    const unit part = unit_of_scale(&self->s, scale);
    if (is_first)
        self->work_left = PREDICTION_WORK;
    if (!window_size(part.elements) || !enter_unit(self, part))
        return false;
    *amax = self->e.points[self->s.statistics[0]];
    return true;
}

void find_exceeding(const checker *checker, size_t scale, float part, error_spread *places)
{
    trial *self = trial_of(checker);
    const window row = unit_of_scale(&self->s, scale).elements;
    float amax = 0;
    if (!find_amax(checker, scale, places->count == 0, &amax))
        return;
    for (size_t done = 0; done < row.columns; done += TILE) {
        const size_t count = min_size(TILE, row.columns - done);
        evaluate_tile(self->tiles, row.row, row.column + done, count);
        const float *values = self->tiles->values[self->s.list[self->s.statistics[0]].operands[0]];
        for (size_t i = 0; i < count; i++)
            if (fabsf(values[i]) > part * amax)
                add_to_spread(places, 0, done + i);
    }
}
