/* A sum is linear in its terms: the ranks' parts, or stretches of K. So least squares over the
 * wrong elements around an error tell how often each term counts in the device's values. */
#include "check/causes/patterns.h"
#include "check/causes/solving.h"
#include "check/dot_bugs.h"
#include "check/rank_bugs.h"
#include "steps/list.h"

enum {
    MOST_TERMS = 16,
    MOST_ELEMENTS = 128,
    SPARE_ELEMENTS = 12, /* Beyond the unknowns. */
    ANCHORS = 10,
    MOST_WORK = 3 << 24 /* Multiplications. */
};

typedef struct {
    output_data data;
    size_t count;  /* Of terms. */
    size_t depth;  /* 0 for ranks. */
    size_t length; /* Of a stretch of K. */
    double work_left;
    size_t elements;
    double terms[MOST_ELEMENTS][MOST_TERMS];
    double errors[MOST_ELEMENTS];
    double noises[MOST_ELEMENTS]; /* What rounding may add to each. */
    /* The answer: how often each term counts, and the variance of that. */
    double times[MOST_TERMS];
    double variances[MOST_TERMS];
    bool is_exact; /* Nothing but rounding is left over. */
} term_fit;

static double value_of(const probe *own)
{
    return isnan(own->uncast) ? own->likeliest : own->uncast;
}

/* A term is what the sum loses without it. The first stretch of K keeps what is no product. */
static void find_terms(term_fit *self, probe *probes, size_t count)
{
    const output_data *data = &self->data;
    double whole[MOST_ELEMENTS];
    predict(data->diagnosis, (fault){0}, probes, count);
    const bool are_rounded = isnan(probes->uncast);
    for (size_t i = 0; i < count; i++) {
        whole[i] = self->terms[i][0] = value_of(&probes[i]);
        self->errors[i] = actual_value(data->checker, probes[i].at) - whole[i];
    }
    for (size_t term = self->count; term-- > (self->depth ? 1 : 0);) {
        const fault lost = {&lost_k_tail, 0, (int64_t)(self->depth - term * self->length)};
        predict(data->diagnosis, self->depth ? lost : without_rank((int)term), probes, count);
        for (size_t i = 0; i < count; i++) {
            const double before = self->depth ? self->terms[i][0] : whole[i];
            self->terms[i][0] = value_of(&probes[i]);
            self->terms[i][term] = before - value_of(&probes[i]);
        }
    }
    self->elements = 0;
    const double ulp = data->format->kind == FORMAT_INTEGER
                           ? 0
                           : fmax(power_of_two(-data->format->fraction_bits), 0x1p-18);
    for (size_t i = 0; i < count; i++) {
        double size = 0;
        for (size_t term = 0; term < self->count; term++)
            size += fabs(self->terms[i][term]);
        if (!isfinite(size + self->errors[i]) || size == 0)
            continue;
        const double rounded = fabs(whole[i] + self->errors[i]) + size * (are_rounded ? 1 : 0x1p-8);
        const double noise = ulp ? rounded * ulp / 2 + (are_rounded ? 0 : data->noise / 4) : 0.5;
        self->noises[self->elements] = noise;
        memmove(self->terms[self->elements], self->terms[i], sizeof *self->terms);
        self->errors[self->elements++] = self->errors[i];
    }
}

/* Gauss-Jordan on the normal equations, in place. False if the terms do not tell apart. */
static bool invert(double matrix[MOST_TERMS][MOST_TERMS], size_t count)
{
    for (size_t k = 0; k < count; k++) {
        const double pivot = matrix[k][k];
        if (!(pivot > 0))
            return false;
        matrix[k][k] = 1;
        for (size_t j = 0; j < count; j++)
            matrix[k][j] /= pivot;
        for (size_t i = 0; i < count; i++) {
            const double factor = i == k ? 0 : matrix[i][k];
            matrix[i][k] = i == k ? matrix[i][k] : 0;
            for (size_t j = 0; j < count; j++)
                matrix[i][j] -= factor * matrix[k][j];
        }
    }
    return true;
}

/* An exact fit measures each element by its own rounding, so that no large one decides alone. */
static bool solve(term_fit *self, bool is_exact)
{
    const size_t count = self->count;
    double inverse[MOST_TERMS][MOST_TERMS] = {{0}};
    double moments[MOST_TERMS] = {0};
    double squares = 0;
    double noise = 0;
    for (size_t i = 0; i < self->elements; i++) {
        const double variance = self->noises[i] * self->noises[i];
        const double weight = is_exact ? 1 / variance : 1;
        squares += weight * self->errors[i] * self->errors[i];
        noise += weight * variance;
        for (size_t a = 0; a < count; a++) {
            moments[a] += weight * self->terms[i][a] * self->errors[i];
            for (size_t b = 0; b < count; b++)
                inverse[a][b] += weight * self->terms[i][a] * self->terms[i][b];
        }
    }
    /* Errors that are hardly more than rounding would fit anything. */
    if (self->elements < count + SPARE_ELEMENTS || squares < 16 * noise || !invert(inverse, count))
        return false;
    double left = squares;
    for (size_t a = 0; a < count; a++) {
        double extra = 0;
        for (size_t b = 0; b < count; b++)
            extra += inverse[a][b] * moments[b];
        self->times[a] = 1 + extra;
        left -= extra * moments[a];
    }
    for (size_t a = 0; a < count; a++)
        self->variances[a] =
            inverse[a][a] * fmax(left, noise / 4) / (double)(self->elements - count);
    self->is_exact = is_exact;
    return !is_exact || left <= noise;
}

static bool counts(const term_fit *self, size_t term, double times)
{
    const double off = self->times[term] - times;
    return off * off <= 16 * self->variances[term];
}

/* Whether just one term is not there, and something unknown is. */
static bool has_one_replaced(const term_fit *self)
{
    size_t lacking = 0;
    for (size_t term = 0; term < self->count; term++) {
        if (!(self->variances[term] < 1.0 / 36) || counts(self, term, 0) == counts(self, term, 1))
            return false;
        lacking += counts(self, term, 0);
    }
    return lacking == 1 && self->count > 1;
}

static text term_words(const term_fit *self, size_t first, size_t last)
{
    text words = {""};
    if (self->depth)
        text_append(&words, "K from %zu to %zu", first * self->length,
                    min_size((last + 1) * self->length, self->depth) - 1);
    else
        text_append(&words,
                    first == last ? "rank %zu's part" : "the part of each rank from %zu to %zu",
                    first, last);
    return words;
}

/* Neighbours that count alike are named together. */
static text times_words(const term_fit *self)
{
    text words = {""};
    int shown = 0;
    for (size_t first = 0, last = 0; first < self->count && shown < 3; first = ++last) {
        const double times = self->times[first];
        const double rounded =
            counts(self, first, rint(times)) ? rint(times) : rint(times * 100) / 100;
        while (last + 1 < self->count && counts(self, last + 1, rounded))
            last++;
        if (counts(self, first, 1))
            continue;
        text_append(&words, "%s%s ", shown++ ? ", " : "", term_words(self, first, last).chars);
        text_append(&words,
                    !self->is_exact ? "is replaced by something else"
                    : rounded == 0  ? "is missing"
                                    : "counts %s times",
                    float_text((float)rounded).chars);
    }
    return words;
}

/* That is a factor, and says nothing of the terms. */
static bool all_count_alike(const term_fit *self)
{
    bool are_alike = true;
    for (size_t term = 1; term < self->count; term++) {
        const double off = self->times[term] - *self->times;
        are_alike &= off * off <= 16 * (self->variances[term] + *self->variances);
    }
    return are_alike && self->is_exact;
}

static bool solve_around(term_fit *self, position anchor)
{
    const output_data *data = &self->data;
    probe near[MOST_ELEMENTS];
    /* First within a block of the least size that has a scale of its own, then in the row, then
     * beyond. */
    const size_t stretches[] = {32, data->view.columns, SIZE_MAX};
    for (size_t i = 0; i < COUNT_OF(stretches); i++) {
        const size_t most = i < 2 ? self->count + 2 * SPARE_ELEMENTS : MOST_ELEMENTS;
        const size_t count = wrong_around(data->checker, anchor, 1, stretches[i], near, most);
        if (count < self->count + SPARE_ELEMENTS)
            continue;
        self->work_left -=
            (double)(count * self->count * self->depth) * data->checker->verdict->ranks / 2;
        if (self->work_left < 0 || !goes_on(data->diagnosis))
            return false;
        find_terms(self, near, count);
        if ((solve(self, true) || (i == 2 && solve(self, false) && has_one_replaced(self))) &&
            *times_words(self).chars)
            return !all_count_alike(self);
    }
    return false;
}

static bool solve_terms(term_fit *self)
{
    const output_data *data = &self->data;
    cause found = {"miscounted_terms", FITTED, 0, {""}, .matches = 1};
    text first = {""};
    bool is_uniform = true;
    size_t tried = 0;
    size_t solved = 0;
    for (position anchor; tried < ANCHORS && tried - solved < 2 && goes_on(data->diagnosis) &&
                          find_anchor(data->checker, 0, tried, &anchor);
         tried++) {
        if (!solve_around(self, anchor))
            continue;
        const text words = times_words(self);
        if (!solved++) {
            first = words;
            text_append(&found.words, "around %s, %s", element_words(data, anchor).chars,
                        words.chars);
        }
        is_uniform &= !strcmp(first.chars, words.chars);
    }
    if (tried < ANCHORS || tried - solved > 1)
        return false;
    found.share = (double)solved / (double)tried;
    if (!is_uniform)
        text_append(&found.words, "; elsewhere the %s count otherwise",
                    self->depth ? "stretches of K" : "ranks' parts");
    keep_cause(data->diagnosis, &found);
    return true;
}

void solve_for_terms(diagnosis *diagnosis)
{
    const checker *checker = diagnosis->checker;
    if (diagnosis->wrong_outputs != BIT(0))
        return;
    term_fit self = {open_output(diagnosis, 0), .count = (size_t)checker->verdict->ranks,
                     .work_left = MOST_WORK};
    if (self.count > 1 && self.count <= MOST_TERMS && solve_terms(&self))
        return;
    if (!checker->checks->open_edit)
        return;
    const steps *s = restore_list(checker);
    /* Behind an amax, the sum is no longer linear. */
    self.depth = s->units.kind == NO_UNITS ? s->matmul.depth : 0;
    size_t shortest = 16;
    while (shortest * MOST_TERMS < self.depth)
        shortest *= 2;
    /* Fewer terms need fewer elements. */
    for (self.length = 4 * shortest; self.length >= shortest; self.length /= 2) {
        self.count = ceil_div(self.depth, self.length);
        if (self.count > 1 && solve_terms(&self))
            return;
    }
}
