/* Inputs that are read at the wrong place. For each of a few errors, some inputs are moved by one
 * distance after another, until the wrong elements around that error come right. */
#include "check/causes/solving.h"
#include "check/scale_ranges.h"
#include "check/step_bugs.h"
#include "steps/matmul.h"
#include "steps/sources.h"
#include "steps/units.h"

enum {
    ANCHORS = 10,
    NEIGHBOURS = 24,
    MOVE_BITS = 22,
    NEAREST_LINES = 64,
    FARTHER_LINES = 256,      /* In steps of 8 or more. */
    WEIGHT = ASCQ_MAX_INPUTS, /* The bits of a matmul's factors. */
    FIRST_FACTOR,
    MOST_SETS = 4 * ASCQ_MAX_INPUTS,
    MOST_WORK = 1 << 26
};

typedef struct {
    diagnosis *diagnosis;
    const steps *base; /* The sound list, with its bias as a step. */
    uint32_t inputs;
    bool is_along_row; /* They are moved by columns. */
    double work_left;
    size_t count;
    size_t places[ANCHORS]; /* The rows or columns, and those whose entries they take. */
    size_t sources[ANCHORS];
} input_search;

static float read_moved(const steps *s, const step *read, size_t row, size_t column)
{
    step plain = *read;
    plain.reading.special = NULL;
    if (read->variant)
        return source_value(s, &plain, row, (column + (size_t)read->amount) % s->columns);
    return source_value(s, &plain, (row + (size_t)read->amount) % s->rows, column);
}

static size_t chosen_weight(const steps *s, size_t matrix)
{
    (void)matrix;
    return s->matmul.other_weight;
}

static bool no_edit(steps *s, int variant, text *words)
{
    (void)s, (void)variant, (void)words;
    return true;
}

static const bug misplaced_input = {"misplaced_input", .edit = no_edit};

static steps *open_base(const checker *checker)
{
    steps *s = checker->checks->open_edit(checker);
    if (has_matmul(s) && s->matmul.bias != ABSENT)
        detach_bias(s, 0);
    return s;
}

static bool can_move(const step *own, bool is_along_row)
{
    return own->kind == READ && !own->reading.special &&
           (is_along_row ? own->reading.width : own->reading.lines) > 1;
}

/* Under the device's scales no amax is needed, which would depend on all the other moves. */
static bool move_inputs(input_search *self, size_t place, size_t source, bool has_own_scales)
{
    const checker *checker = self->diagnosis->checker;
    steps *s = open_base(checker);
    const size_t length = self->is_along_row ? s->columns : s->rows;
    for (step *own = s->list; own < s->list + s->count; own++)
        if (can_move(own, self->is_along_row) && self->inputs & BIT(own->tensor)) {
            own->reading.special = read_moved;
            own->variant = self->is_along_row;
            own->amount = (int64_t)((source + length - place) % length);
        }
    if (self->inputs & BIT(FIRST_FACTOR))
        s->matmul.rows_moved = (source + length - place) % length;
    if (self->inputs & BIT(WEIGHT)) {
        s->matmul.weight_taken = chosen_weight;
        s->matmul.other_weight = slab_of_row(s, source).weight_matrix;
    }
    s->faulty_scales.are_the_devices = !has_own_scales && checker->steps &&
                                       scale_output(s) != ABSENT &&
                                       actual_data(checker, scale_output(s), 0);
    self->work_left -=
        4096 + (double)s->matmul.depth * (s->matmul.rows_moved ? 8 : checker->verdict->ranks);
    return checker->checks->close_edit(checker);
}

static void predict_moved(const void *context, probe *own)
{
    predict(((const input_search *)context)->diagnosis, (fault){&misplaced_input, 0, 0}, own, 1);
}

static bool explains_all(input_search *self, const probe *sound, size_t count, size_t stride)
{
    const checker *checker = self->diagnosis->checker;
    double bits = 0;
    size_t misses = 0;
    for (size_t i = 0; i < count && misses <= i / 12; i++) {
        probe own = sound[i];
        predict_moved(self, &own);
        if (explains(checker, &own))
            bits += bits_of_hit(checker, &own, sound[i].likeliest);
        else
            misses++;
    }
    return misses <= count / 12 && bits >= MOVE_BITS &&
           spares_right_ones(checker, sound, count, stride, predict_moved, self);
}

/* The `turn`th row or column to try; it may be out of range. Known moves come first. */
static size_t source_at(const input_search *self, size_t place, size_t turn)
{
    const steps *s = self->base;
    if (turn < 2 * self->count)
        return self->sources[turn / 2] + (turn % 2 ? 0 : place - self->places[turn / 2]);
    turn -= 2 * self->count;
    if (turn < s->groups) /* The first row of each group, and so also line 0. */
        return turn && !self->is_along_row ? group_end(s, turn - 1) : 0;
    turn -= s->groups;
    size_t stride = 8;
    while (stride * FARTHER_LINES < (self->is_along_row ? s->columns : s->rows))
        stride *= 2;
    const size_t steps = turn / 2 + 1;
    const size_t distance = steps <= NEAREST_LINES ? steps : (steps - NEAREST_LINES) * stride;
    return turn % 2 ? place + distance : place - distance;
}

static bool is_by_group(const input_search *self)
{
    bool all = !self->is_along_row && !(self->inputs & BIT(FIRST_FACTOR));
    for (const step *own = self->base->list; own < self->base->list + self->base->count; own++)
        all &= own->kind != READ || !(self->inputs & BIT(own->tensor)) || own->reading.by_group;
    return all && self->base->groups > 1;
}

static bool is_move(const input_search *self, size_t place, size_t source)
{
    return is_by_group(self) ? row_group(self->base, place) != row_group(self->base, source)
                             : place != source;
}

/* A screening goes by the device's scales. In full, a row must also give the one that it has. */
static bool explains_by_move(input_search *self, size_t place, size_t source, effort effort,
                             const probe *near, size_t count, size_t stride)
{
    self->diagnosis->effort = effort;
    const bool fits = move_inputs(self, place, source, effort == IN_FULL) &&
                      explains_all(self, near, count, stride);
    self->diagnosis->effort = IN_FULL;
    return fits;
}

static bool solve_anchor(input_search *self, position anchor)
{
    const checker *checker = self->diagnosis->checker;
    const steps *s = self->base;
    const size_t length = self->is_along_row ? s->columns : s->rows;
    /* A rank that keeps a band of the rows has the band of its number. */
    const size_t rows = element_count(output_shape(checker, 0)) / s->columns;
    const size_t row =
        anchor.index / s->columns + (rows < s->rows ? (size_t)anchor.rank * rows : 0);
    const size_t place = (self->is_along_row ? anchor.index : row) % length;
    probe near[NEIGHBOURS];
    size_t stride = s->columns;
    size_t count =
        self->is_along_row ? wrong_around(checker, anchor, stride, SIZE_MAX, near, NEIGHBOURS) : 0;
    if (count < NEIGHBOURS / 3)
        count = wrong_around(checker, anchor, stride = 1, s->columns, near, NEIGHBOURS);
    restore_list(checker);
    predict(self->diagnosis, (fault){0}, near, count);

    const size_t turns =
        2 * self->count + s->groups + (is_by_group(self) ? 0 : 2 * (NEAREST_LINES + FARTHER_LINES));
    for (size_t turn = 0;
         count > 1 && turn < turns && self->work_left > 0 && goes_on(self->diagnosis); turn++) {
        const size_t source = source_at(self, place, turn);
        if (source >= length || !is_move(self, place, source) ||
            !explains_by_move(self, place, source, SCREENING, near, count, stride))
            continue;
        if (!self->is_along_row && s->units.kind == ALONG_ROWS &&
            !explains_by_move(self, place, source, IN_FULL, near, count, stride))
            continue;
        self->places[self->count] = place;
        self->sources[self->count++] = source;
        return true;
    }
    return false;
}

static text moves_words(const input_search *self)
{
    const steps *s = self->base;
    const char *noun = self->is_along_row ? "column" : "row";
    text words = {""};
    for (int bit = 0; bit <= FIRST_FACTOR; bit++) {
        const int input = bit == WEIGHT         ? s->matmul.weight.input
                          : bit == FIRST_FACTOR ? s->matmul.x.input
                                                : bit;
        if (self->inputs & BIT(bit))
            text_append_member(&words, s->job->op->inputs[input].name, bit, self->inputs);
    }
    text_append(&words, " %s read at the wrong place:",
                __builtin_popcount(self->inputs) > 1 ? "are" : "is");
    for (size_t i = 0, shown = 0; i < self->count && shown < 3; i++) {
        bool is_new = true;
        for (size_t before = 0; before < i; before++)
            is_new &= self->places[before] != self->places[i];
        if (!is_new)
            continue;
        text_append(&words, "%s %s %zu", shown++ ? ";" : "", noun, self->places[i]);
        if (is_by_group(self))
            text_append(&words, ", of group %zu, takes group %zu's", row_group(s, self->places[i]),
                        row_group(s, self->sources[i]));
        else
            text_append(&words, " takes %s %zu's", noun, self->sources[i]);
    }
    return words;
}

static bool solve_set(input_search *self)
{
    size_t tried = 0;
    self->count = 0;
    for (position anchor; tried < ANCHORS && tried - self->count < 2 && goes_on(self->diagnosis) &&
                          find_anchor(self->diagnosis->checker, 0, tried, &anchor);
         tried++)
        solve_anchor(self, anchor);
    const double share = (double)self->count / (double)max_size(tried, 1);
    if (share >= LEAST_SHARE)
        keep_cause(self->diagnosis,
                   &(cause){misplaced_input.id, SOLVED, share, moves_words(self), .matches = 1});
    return share >= LEAST_SHARE;
}

static void add_set(uint32_t sets[MOST_SETS], size_t *count, uint32_t inputs)
{
    bool is_new = inputs && *count < MOST_SETS;
    for (size_t i = 0; i < *count; i++)
        is_new &= sets[i] != inputs;
    if (is_new)
        sets[(*count)++] = inputs;
}

/* Each input alone, those of one shape together, and the tables of experts with their weights. */
static size_t list_sets(const checker *checker, const steps *s, bool is_along_row,
                        uint32_t sets[MOST_SETS])
{
    size_t count = 0;
    uint32_t tables = 0;
    const step *end = s->list + s->count;
    for (int takes_alike = 0; takes_alike < 2; takes_alike++)
        for (const step *own = end - 1; own >= s->list; own--) {
            uint32_t inputs = 0;
            for (const step *other = s->list; can_move(own, is_along_row) && other < end; other++)
                if (other == own || (takes_alike && can_move(other, is_along_row) &&
                                     other->reading.lines == own->reading.lines &&
                                     other->reading.by_group == own->reading.by_group))
                    inputs |= BIT(other->tensor);
            tables |= own->reading.by_group ? inputs : 0;
            add_set(sets, &count, inputs);
        }
    if (!is_along_row && s->matmul.has_experts && s->groups > 1) {
        add_set(sets, &count, BIT(WEIGHT));
        add_set(sets, &count, BIT(WEIGHT) | tables);
    }
    if (!is_along_row && checker->steps && has_matmul(s) && s->rows > 1)
        add_set(sets, &count, BIT(FIRST_FACTOR));
    return count;
}

void solve_for_inputs(diagnosis *diagnosis)
{
    const checker *checker = diagnosis->checker;
    uint32_t explicable = BIT(0);
    for (int output = 0; checker->steps && output < ASCQ_MAX_OUTPUTS; output++)
        explicable |= is_scale_output(checker->steps, output) ? BIT(output) : 0;
    if (!checker->checks->open_edit || diagnosis->wrong_outputs & ~explicable)
        return;
    const steps base = *open_base(checker);
    bool is_solved = false;
    for (int is_along_row = 0; is_along_row < 2; is_along_row++) {
        uint32_t sets[MOST_SETS];
        const size_t count = list_sets(checker, &base, is_along_row, sets);
        for (size_t i = 0; i < count && !is_solved; i++)
            is_solved = solve_set(&(input_search){diagnosis, &base, sets[i], is_along_row,
                                                  .work_left = (double)MOST_WORK / (double)count});
    }
    restore_list(checker);
}
