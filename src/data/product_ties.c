/* Ties behind a product and its gate. A row of x has four terms, 1, 4, 16 and 64, so a column's
 * four weights are the digits of its sum, and any 8-bit dtype holds them. That sum is an odd
 * number, and the column's scale makes it a tie of y. Gates are a power of two, and every block has
 * one amax. */
#include "data/draw.h"
#include "data/grid.h"
#include "data/product_makers.h"
#include "data/solved.h"
#include "formats/mx.h"

enum {
    DIGITS = 4,
    MOST_BINADES = 12 /* So that a float16 holds the scales. */
};

static bool has_line_scales(const factor_outline *f)
{
    return f->holder == LINE_SCALES || f->holder == MX_SCALES;
}

bool product_has_ties(const batch *batch)
{
    product_outline o;
    find_product_outline(batch, &o);
    return o.is_gated && o.depth >= DIGITS && o.bias == ABSENT && !has_packed_scales(&o) &&
           ascq_dtype_bits(o.x.dtype) == 8 && ascq_dtype_bits(o.weight.dtype) == 8 &&
           has_line_scales(&o.x) && has_line_scales(&o.weight);
}

/* Its sums, in halves of a step of y, are the odd numbers from `least` to below `past`. */
typedef struct {
    float scale;
    size_t least;
    size_t past; /* If this is `least`, the sum is that. */
} tied_column;

static tied_column column_at(const product_outline *o, size_t column)
{
    const float gate = binade_of(o->limit > 0.0f ? min_or_nan(o->limit, OPEN_GATE) : OPEN_GATE);
    const size_t half = o->weight.lines / 2;
    if (column < half)
        return (tied_column){gate, 1, 1};
    const float top = largest_value(o->y_dtype);
    const bool is_amax = (column - half) % MX_BLOCK == 0;
    dice dice = dice_at(common_stream(o->batch), column);
    const float size = max_or_nan(binade_of(top) / power_of_two(1 + (int)roll(&dice, MOST_BINADES)),
                                  step_at(o->y_dtype, 0.0f));
    const float unit = step_at(o->y_dtype, is_amax ? top : size) / 2;
    const float scale = unit * gate / 2 / binade_of(top);
    if (is_amax || dtype_in(o->y_dtype, INTEGER_DTYPES))
        return (tied_column){scale, is_amax ? (size_t)(top / unit) : 0, (size_t)(top / unit)};
    return (tied_column){scale, (size_t)(size / unit), (size_t)(2 * size / unit)};
}

float tied_scale(const product_outline *o, const factor_outline *f, size_t line)
{
    return f == &o->x ? 1.0f : column_at(o, line).scale;
}

static float weight_at(const product_outline *o, size_t matrix, size_t column, size_t k)
{
    const tied_column own = column_at(o, column);
    dice dice =
        dice_at(random_word(own_stream(o->batch), matrix * o->weight.lines + column), k / DIGITS);
    const float sign = column < o->weight.lines / 2 ? 1.0f : roll_sign(&dice);
    const size_t sum =
        own.least == own.past ? own.least : (own.least + roll(&dice, own.past - own.least)) | 1;
    return sign * (float)(sum >> (k % DIGITS * 2) & 3);
}

static float x_at(const product_outline *o, size_t row, size_t k)
{
    dice dice = dice_at(own_stream(o->batch), row);
    return k / DIGITS == roll(&dice, o->depth / DIGITS) ? (float)(1 << (k % DIGITS * 2)) : 0.0f;
}

void make_tied_factor(const product_outline *o, const factor_outline *f)
{
    const size_t height = f->depth_is_last ? f->lines : o->depth;
    cursor at = cursor_at(o->batch->first, f->depth_is_last ? o->depth : f->lines);
    for (size_t i = 0; i < o->batch->count; i++, advance(&at)) {
        const size_t line = f->depth_is_last ? at.row % height : at.column;
        const size_t k = f->depth_is_last ? at.column : at.row % height;
        o->batch->values[i] =
            f == &o->x ? x_at(o, line, k) : weight_at(o, at.row / height, line, k);
    }
}
