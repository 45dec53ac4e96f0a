/* The elements of x and of the weight. */
#include "data/draw.h"
#include "data/grid.h"
#include "data/product_makers.h"
#include "formats/mx.h"

/* Some elements that follow each other in one stored row. */
typedef struct {
    size_t matrix;
    size_t line;
    size_t k;
    size_t count;
} stored_run;

static stored_run run_at(const product_outline *o, const factor_outline *f, size_t done)
{
    const size_t width = f->depth_is_last ? o->depth : f->lines;
    const size_t height = f->depth_is_last ? f->lines : o->depth;
    const cursor at = cursor_at(o->batch->first + done, width);
    const size_t row = at.row % height;
    return (stored_run){at.row / height, f->depth_is_last ? row : at.column,
                        f->depth_is_last ? at.column : row,
                        min_size(width - at.column, o->batch->count - done)};
}

/* ---- Default and llm data. */

/* x leans one way, and so do the gates, which opens them. The other columns lean either way. */
static void add_lean(const product_outline *o, const factor_outline *f)
{
    const uint64_t stream = common_stream(o->batch);
    for (size_t done = 0; done < o->batch->count;) {
        const stored_run run = run_at(o, f, done);
        for (size_t i = 0; i < run.count; i++) {
            const size_t line = run.line + (f->depth_is_last ? 0 : i);
            dice dice = dice_at(stream, run.matrix * f->lines + line);
            const float sign = f == &o->x || line < f->lines / 2 ? 1.0f : roll_sign(&dice);
            o->batch->values[done++] += sign * o->lean * f->deviation;
        }
    }
}

static void draw_factor(const product_outline *o, const factor_outline *f)
{
    if (f == &o->x) {
        draw_activations(o->batch, f->deviation,
                         (channel_axis){f->depth_is_last ? 1 : f->lines, o->depth});
    } else if (f->holder == OWN_ELEMENTS) {
        const product_line usual = column_of_weight(o, 0, 0);
        draw_bell(o->batch, f->deviation * base_of(o, &usual) * USUAL_LEVEL);
    } else {
        draw_bell(o->batch, f->deviation);
    }
    if (o->lean != 0.0f)
        add_lean(o, f);
}

/* ---- Exact data and edges. */

typedef struct {
    const product_outline *o;
    const factor_outline *f;
    bool is_x;
    bool is_integer;
    bool ends_core_in_one;     /* So that a column can know its sum with every row. */
    bool ends_core_above_zero; /* So that a row can shut every gate. */
    uint32_t kept_bits;        /* Of a float32. */
    uint64_t stream;
    uint64_t signs; /* The stream of those that both factors have along the climb. */
} term_source;

ALWAYS_INLINE float signed_integer(const term_source *from, size_t magnitude, uint64_t sign)
{
    return bits_float((float_bits((float)(int)magnitude) & from->kept_bits) | (uint32_t)sign << 31);
}

/* Two's complement reaches one further down. */
ALWAYS_INLINE float any_integer(const term_source *from, size_t magnitude, uint64_t sign)
{
    return signed_integer(from, magnitude + (from->is_integer & sign), sign);
}

/* `stream` is the line's. */
ALWAYS_INLINE float term_in_units(const term_source *from, line_terms terms, uint64_t stream,
                                  size_t k)
{
    const product_outline *o = from->o;
    const size_t most = from->f->climb_most;
    const bool descends = k >= o->climb + o->core;
    const bool is_dense = terms == DENSE && !from->is_x;
    const size_t term = descends && !is_dense ? k - o->climb - o->core : k;
    dice dice = dice_at(stream, term);
    const bool ends_core = k + 1 == o->climb + o->core;
    const uint64_t sign = ends_core && from->ends_core_above_zero ? 0 : dice.rest;
    if (is_dense)
        return any_integer(from, 1 + roll(&dice, most), sign);
    if (terms >= SINGLE)
        return signed_integer(from, 0, sign);
    if (ends_core && from->ends_core_in_one)
        return 1.0f;
    if (k >= o->climb && !descends)
        return signed_integer(
            from, k + o->live_core >= o->climb + o->core ? 1 + roll(&dice, from->f->core_most) : 0,
            sign);
    const bool cancels = !from->is_x && terms == STRETCHES;
    if ((cancels && has_depth_scales(o)) ||
        (from->is_x && o->stride > 1 && (o->climb - 1 - term) % o->stride))
        return 0.0f;
    const bool is_high = from->is_integer && (terms == HEAVY || cancels);
    const size_t magnitude = most - roll(&dice, is_high ? most / 8 + 1 : most);
    const uint64_t aligned = stream ^ random_word(from->signs, term);
    return cancels ? signed_integer(from, magnitude, aligned ^ descends)
                   : any_integer(from, magnitude, aligned);
}

/* Under MX a column has no infinity: one that meets a row's may give anything. */
static float odd_term(const product_outline *o, const product_line *line, float usual)
{
    static const float specials[] = {NAN, INFINITY, -INFINITY};
    if (line->pattern.terms == SINGLE)
        return single_value(o, line);
    if (has_integers(o) || spoils_scale(o, line))
        return usual;
    dice dice = line_dice(line, OF_LEVEL);
    return specials[roll(
        &dice, has_depth_scales(o) && line->factor == &o->weight ? 1 : COUNT_OF(specials))];
}

/* Puts a line's own marks on `count` of its terms, from `k` on. */
static void mark_terms(const product_outline *o, const product_line *line, size_t k, size_t count,
                       float *values)
{
    for (size_t i = 0, run = 0; line->factor->holder == MX_SCALES && i < count; i += run) {
        run = min_size(count - i, MX_BLOCK - (k + i) % MX_BLOCK);
        if (is_zero_block(o, line, (k + i) / MX_BLOCK))
            memset(values + i, 0, run * sizeof *values);
    }
    if (line->pattern.terms != SINGLE && line->pattern.purpose != NOT_FINITE)
        return;
    const size_t place = odd_place(o, line) - k;
    if (place < count)
        values[place] = odd_term(o, line, values[place]);
}

static void make_along(term_source from, stored_run run, float *restrict values)
{
    const product_line line = line_of(from.o, from.f, run.matrix, run.line);
    const uint64_t stream = random_word(from.stream, run.matrix * from.f->lines + run.line);
    float unit = from.f->unit;
    if (from.f->holder == OWN_ELEMENTS)
        unit *= base_of(from.o, &line) * line_level(from.o, &line);
    for (size_t i = 0; i < run.count; i++)
        values[i] = unit * term_in_units(&from, line.pattern.terms, stream, run.k + i);
    mark_terms(from.o, &line, run.k, run.count, values);
}

/* The lines of one pattern go together. */
static void make_across(term_source from, stored_run run, float *restrict values)
{
    const size_t period = period_of_patterns(from.o, from.f);
    const bool has_levels = from.f->holder == OWN_ELEMENTS;
    for (size_t first = 0; first < min_size(period, run.count); first++) {
        product_line line = line_of(from.o, from.f, run.matrix, run.line + first);
        const line_pattern pattern = line.pattern;
        const float unit = from.f->unit * (has_levels ? base_of(from.o, &line) : 1.0f);
        for (size_t i = first; i < run.count; i += period) {
            const uint64_t stream =
                random_word(from.stream, run.matrix * from.f->lines + run.line + i);
            values[i] = unit * term_in_units(&from, pattern.terms, stream, run.k);
        }
        const bool has_marks = pattern.terms == SINGLE || pattern.purpose == NOT_FINITE ||
                               (from.f->holder == MX_SCALES &&
                                from.o->batch->kind == ASCQ_DATA_EDGES && pattern.terms >= DENSE);
        for (size_t i = first; (has_levels || has_marks) && i < run.count; i += period) {
            if (has_levels)
                values[i] *= line_level(from.o, &line);
            if (has_marks)
                mark_terms(from.o, &line, run.k, 1, values + i);
            line.number += period;
            line.parity += period;
        }
    }
}

static void solve_factor(const product_outline *o, const factor_outline *f)
{
    const batch *batch = o->batch;
    const term_source from = {o,
                              f,
                              f == &o->x,
                              has_integers(o),
                              f == &o->x && batch->kind == ASCQ_DATA_EDGES && o->core >= 3,
                              f != &o->x && batch->kind == ASCQ_DATA_EDGES && o->limit > 0.0f,
                              UINT32_MAX << (24 - f->bits),
                              own_stream(batch),
                              common_stream(batch)};
    for (size_t done = 0; done < batch->count;) {
        const stored_run run = run_at(o, f, done);
        (f->depth_is_last ? make_along : make_across)(from, run, batch->values + done);
        done += run.count;
    }
}

void make_factor(const product_outline *o, const factor_outline *f)
{
    if (o->is_drawn)
        draw_factor(o, f);
    else if (o->batch->kind == ASCQ_DATA_TIES)
        make_tied_factor(o, f);
    else
        solve_factor(o, f);
}
