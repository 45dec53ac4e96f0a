/* Outputs that are right but for a factor or an offset: one for all errors, or one for each line.
 * Each element allows an interval of such numbers, and the answer lies in nearly all of them. */
#include "check/causes/patterns.h"
#include "steps/list.h"

enum {
    MOST_INTERVALS = 1024,
    LINES = 12,
    PER_LINE = 24,
    FEWEST_PER_LINE = 6
};

typedef struct {
    double low;
    double high;
} interval;

typedef struct {
    const output_data *data;
    bool is_offset;
    bool follows_cast; /* It changes the finished golden. */
    double number;
    size_t count;
    interval intervals[MOST_INTERVALS];
} change;

/* The next value of the format, upward or downward; infinite past the last. */
static double next_value(const format *target, float value, int way)
{
    if (target->kind == FORMAT_INTEGER)
        return value == (float)(way > 0 ? target->max : target->min) ? way * (double)INFINITY
                                                                     : (double)value + way;
    double nearest = way * (double)INFINITY;
    const bool is_wide = target->bits > 8;
    const uint32_t own =
        is_wide ? encode(target, value == 0 ? (float)way * 0.0f : value, ASCQ_RINT, false) : 0;
    for (uint32_t i = 0; i < (is_wide ? 3 : BIT(target->bits)); i++) {
        const double other =
            decode(target, is_wide ? (own + i - 1) & UINT32_MAX >> (32 - target->bits) : i);
        if ((other - value) * way > 0 && (other - nearest) * way < 0)
            nearest = other;
    }
    return nearest;
}

static encoding last_cast_of(const output_data *data)
{
    const steps *s = data->checker->steps;
    encoding to = {data->format,
                   data->format->kind == FORMAT_BINARY || data->format->kind == FORMAT_INTEGER
                       ? ASCQ_RINT
                       : ASCQ_ROUND,
                   false};
    return s && s->stores[data->index] != ABSENT ? s->list[s->stores[data->index]].to : to;
}

/* The numbers that the last cast may have made this value of. */
static interval cast_from(const output_data *data, float value, bool rounds_any_way)
{
    const ascq_rounding mode = last_cast_of(data).rounding;
    const double part = !rounds_any_way && (mode == ASCQ_RINT || mode == ASCQ_ROUND) ? 0.5 : 1;
    return (interval){value + (next_value(data->format, value, -1) - value) * part,
                      value + (next_value(data->format, value, 1) - value) * part};
}

/* Arithmetic on finished integers may well truncate. */
static bool rounds_any_way(const change *self)
{
    return self->follows_cast && self->data->format->kind == FORMAT_INTEGER;
}

static double unchanged_value(const change *self, const probe *sound)
{
    const bool is_finished = self->follows_cast || self->data->format->kind == FORMAT_EXPONENT;
    return is_finished || isnan(sound->uncast) ? sound->likeliest : sound->uncast;
}

/* What a usual device has before the change. One in an earlier step rounds otherwise. */
static interval before_change(const change *self, const probe *sound)
{
    const output_data *data = self->data;
    if (self->follows_cast && is_finite_range(sound->allowed))
        return (interval){sound->allowed.low, sound->allowed.high};
    const double middle = unchanged_value(self, sound);
    if (self->follows_cast || data->format->kind == FORMAT_EXPONENT)
        return (interval){middle, middle};
    const bool is_told = !isnan(sound->uncast);
    const interval own =
        is_told ? (interval){middle, middle} : cast_from(data, sound->likeliest, false);
    const double part = is_told && data->format->bits == 16 ? 0 : data->relative_noise;
    const double noise = fabs(middle) * fmax(part, 0x1p-20) + data->noise;
    return (interval){own.low - noise, own.high + noise};
}

static void add_interval(change *self, const probe *sound)
{
    const output_data *data = self->data;
    const float value = actual_value(data->checker, sound->at);
    if (self->count == MOST_INTERVALS || !isfinite(value) || !isfinite(sound->likeliest))
        return;
    const interval from = before_change(self, sound);
    const interval to = cast_from(data, value, rounds_any_way(self));
    if (self->is_offset) {
        self->intervals[self->count++] = (interval){to.low - from.high, to.high - from.low};
    } else if (from.low * from.high > 0 && isfinite(from.low + from.high)) {
        const double ends[] = {to.low / from.low, to.low / from.high, to.high / from.low,
                               to.high / from.high};
        self->intervals[self->count++] =
            (interval){fmin(fmin(ends[0], ends[1]), fmin(ends[2], ends[3])),
                       fmax(fmax(ends[0], ends[1]), fmax(ends[2], ends[3]))};
    }
}

/* The number of the fewest decimal digits in an interval. */
static double simplest_in(interval own)
{
    const double middle = own.low / 2 + own.high / 2;
    double unit = 1e38;
    while (unit > 1e-45 && !(fabs(rint(middle / unit) * unit - middle) <= own.high - middle))
        unit /= 10;
    return rint(middle / unit) * unit;
}

/* Finds the number that most intervals hold. False if that is no change, or is not bounded. */
static bool solve(change *self)
{
    interval best = {0, 0};
    size_t most = 0;
    for (const interval *own = self->intervals; own < self->intervals + self->count; own++) {
        interval common = {own->low, INFINITY};
        size_t holding = 0;
        for (const interval *other = self->intervals; other < self->intervals + self->count;
             other++)
            if (other->low <= own->low && own->low < other->high) {
                holding++;
                common.high = fmin(common.high, other->high);
            }
        if (holding > most) {
            most = holding;
            best = common;
        }
    }
    const double unchanged = self->is_offset ? 0 : 1;
    if (!most || !isfinite(best.low + best.high) ||
        (best.low <= unchanged && unchanged <= best.high))
        return false;
    /* A round number often lies on an end, since it takes some golden to a tie. */
    const double slack = 0x1p-22 * fmax(fabs(best.low), fabs(best.high));
    self->number = simplest_in((interval){best.low - slack, best.high + slack});
    if (self->data->format->kind == FORMAT_EXPONENT)
        self->number = bits_float(float_bits((float)self->number) & ~F32_FRACTION);
    return self->number != 0;
}

static void apply_change(const change *self, const probe *sound, probe *own)
{
    *own = untold_probe(sound->at);
    if (sound->at.output != self->data->index || !has_any(sound->allowed))
        return;
    if (!isfinite(sound->likeliest) && isnan(sound->uncast)) {
        *own = *sound;
        return;
    }
    const encoding to = last_cast_of(self->data);
    const interval from = before_change(self, sound);
    const double middle = unchanged_value(self, sound);
    const double points[] = {from.low, from.high, middle};
    for (size_t i = 0; i < COUNT_OF(points); i++) {
        const double point = isnan(points[i]) ? middle : points[i];
        const float changed =
            (float)(self->is_offset ? point + self->number : point * self->number);
        own->likeliest = cast_value(to, changed);
        own->allowed = hull(own->allowed, only(own->likeliest));
        if (!rounds_any_way(self))
            continue;
        const float value = actual_value(self->data->checker, own->at);
        /* They may wrap round, too. */
        for (ascq_rounding mode = ASCQ_FLOOR; mode <= ASCQ_CEIL; mode++)
            if (cast_value((encoding){to.format, mode, false}, changed) == value)
                predict_exactly(own, value);
    }
}

static void predict_change(diagnosis *diagnosis, const void *context, probe *probes, size_t count)
{
    for (probe *own = probes; own < probes + count; own++)
        apply_change(context, &diagnosis->sound[own - diagnosis->probes], own);
}

/* The right elements too narrow down a change of the whole. */
static bool fits_change(change *self, bool takes_all, cause *found)
{
    const diagnosis *diagnosis = self->data->diagnosis;
    const size_t others = sample_size(diagnosis, OTHERS);
    self->count = 0;
    for (size_t i = 0; i < sample_size(diagnosis, ERRORS) + (takes_all ? others : 0); i++) {
        const size_t other = scrambled(i) % max_size(others, 1) + diagnosis->starts[OTHERS];
        const probe *sound = &diagnosis->sound[i < sample_size(diagnosis, ERRORS) ? i : other];
        if (sound->at.output == self->data->index)
            add_interval(self, sound);
    }
    /* One element sets the number, so that much of the evidence does not count. */
    return solve(self) &&
           fits_output(self->data, predict_change, self, self->data->format->bits, found);
}

static text change_words(const change *self)
{
    text words = {""};
    if (self->is_offset)
        text_append(&words, "%s too %s", float_text((float)fabs(self->number)).chars,
                    self->number > 0 ? "high" : "low");
    else
        text_append(&words, "%s times the golden", float_text((float)self->number).chars);
    return words;
}

static bool find_change(change *self, bool takes_all, cause *found)
{
    if ((self->is_offset && self->data->format->kind == FORMAT_EXPONENT) ||
        !fits_change(self, takes_all, found))
        return false;
    found->id = self->is_offset ? "constant_offset" : "constant_factor";
    text_append(&found->words, "%s%s is %s",
                found->standing == IN_PART  ? "a part of "
                : found->absent > 0.005     ? "nearly all of "
                : found->standing == FITTED ? "each wrong value of "
                                            : "",
                self->data->name, change_words(self).chars);
    return true;
}

bool find_factor_or_offset(output_data *data, cause *found)
{
    /* A change before the last cast and one after it nearly fit each other's errors. */
    for (int turn = 0; turn < 8 && !(turn % 2 == 0 && found->id); turn++) {
        cause own = {.matches = 1};
        if (find_change(&(change){data, .is_offset = turn / 2 % 2, .follows_cast = turn % 2},
                        turn < 4, &own) &&
            (!found->id || own.share > found->share))
            *found = own;
    }
    return found->id;
}

static void predict_changed(const void *context, probe *own)
{
    const change *self = context;
    probe sound = *own;
    predict(self->data->diagnosis, (fault){0}, &sound, 1);
    apply_change(self, &sound, own);
}

/* `line` has the wrong elements near one, along a row or a column. */
static bool fits_line(change *self, probe *line, size_t count, size_t stride)
{
    const output_data *data = self->data;
    predict(data->diagnosis, (fault){0}, line, count);
    self->count = 0;
    for (size_t i = 0; i < count; i++)
        add_interval(self, &line[i]);
    if (!solve(self))
        return false;
    double hits = 0;
    double bits = 0;
    for (size_t i = 0; i < count; i++) {
        probe own;
        apply_change(self, &line[i], &own);
        if (i == 0 && !explains(data->checker, &own))
            return false; /* The report quotes that one. */
        hits += explains(data->checker, &own);
        bits += i && explains(data->checker, &own)
                    ? bits_of_hit(data->checker, &own, line[i].likeliest)
                    : 0;
    }
    return hits >= LEAST_SHARE * (double)count && bits >= FEWEST_PER_LINE &&
           spares_right_ones(data->checker, line, count, stride, predict_changed, self);
}

typedef struct {
    const char *words;
    size_t stride;
    size_t stretch;
} line_kind;

static bool fits_lines(change *self, line_kind kind, cause *found)
{
    const output_data *data = self->data;
    size_t tried = 0;
    size_t solved = 0;
    text examples = {""};
    double first = 0;
    int shown = 0;
    position anchor;
    for (size_t drawn = 0; drawn < LINES + LINES / 2 && tried < LINES && tried - solved <= 1 &&
                           find_anchor(data->checker, data->index, drawn, &anchor);
         drawn++) {
        probe line[PER_LINE];
        const size_t count =
            wrong_around(data->checker, anchor, kind.stride, kind.stretch, line, PER_LINE);
        tried += count >= FEWEST_PER_LINE;
        if (count < FEWEST_PER_LINE || !fits_line(self, line, count, kind.stride))
            continue;
        if (!solved++ || (shown == 1 && self->number != first))
            text_append(&examples, "%s%s at %s", shown++ ? ", and " : "", change_words(self).chars,
                        element_words(data, anchor).chars);
        first = solved == 1 ? self->number : first;
    }
    if (tried < LINES || tried - solved > 1)
        return false;
    *found = (cause){self->is_offset ? "constant_offset" : "constant_factor",
                     FITTED,
                     (double)solved / (double)tried,
                     {""},
                     .matches = 1};
    text_append(&found->words, "%s is right but for %s each %s: it is %s", data->name,
                self->is_offset ? "an offset in" : "a factor in", kind.words, examples.chars);
    return true;
}

bool find_factors_by_line(output_data *data, cause *found)
{
    const steps *s = data->checker->steps;
    const bool has_blocks =
        s && s->units.kind == ALONG_ROWS && data->index == 0 && s->units.block < s->columns;
    const size_t columns = data->view.columns;
    const size_t unit = has_blocks ? s->units.block : 0;
    const line_kind kinds[] = {{"block under one scale", 1, unit},
                               {"row, or stretch of a row", 1, columns},
                               {"column, or stretch of a column", columns, data->count}};
    /* Ranks that are processes could only predict together. */
    for (size_t i = 0; !data->checker->job->options.transport && i < 2 * COUNT_OF(kinds); i++)
        if (kinds[i / 2].stretch > 1 &&
            fits_lines(&(change){data, .is_offset = i % 2}, kinds[i / 2], found))
            return true;
    return false;
}
