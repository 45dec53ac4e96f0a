/* What each row of x and each column of the weight is for, and how large it is. An element of the
 * product meets one of each, so a call of one row still has every pattern of the columns. */
#ifndef ASCQ_DATA_PRODUCT_LINES_H
#define ASCQ_DATA_PRODUCT_LINES_H

#include "data/product_outline.h"
#include "data/random.h"

typedef enum {
    /* A row repeats its first stretch in the last, and such a column takes it back. Under scales
     * along K nothing would cancel, so there a column has only its core. */
    STRETCHES,
    DENSE,  /* A column of random terms; a row as above. Under MX, some blocks are zero. */
    HEAVY,  /* The largest integers; a column never descends. */
    SINGLE, /* One term, of any code. */
    ZEROS
} line_terms;

typedef enum {
    USUAL_LINE,
    LARGE_LINE, /* A column straddles the largest y. A row makes exp overflow. */
    SMALL_LINE, /* A column gives float16's subnormals. */
    LEAST_LINE, /* The scale is zero, or the MX code 0. */
    HUGE_BIAS,  /* An int32 beside a tie of y, with more bits than float32 has. */
    /* Its scale is a few places from a power of two, so the order of two scales moves a tie. */
    NEAR_POWER,
    TAKEN_BACK, /* Such a column, whose bias leaves only its product's rounding error. */
    SHUT_GATES, /* A row whose gates all lie far below the limit. */
    NOT_FINITE
} line_purpose;

typedef struct {
    line_terms terms;
    line_purpose purpose;
    bool is_rough; /* Its scale has a full significand, and else is a power of two. */
} line_pattern;

typedef struct {
    const factor_outline *factor;
    line_pattern pattern;
    size_t number; /* Lines that share a scale share this. */
    size_t parity; /* Differs between neighbours. */
} product_line;

/* `index` counts through all the factor's matrices. */
product_line row_of_x(const product_outline *o, size_t index);
product_line column_of_weight(const product_outline *o, size_t matrix, size_t column);

static inline product_line line_of(const product_outline *o, const factor_outline *f, size_t matrix,
                                   size_t line)
{
    return f == &o->x ? row_of_x(o, matrix * f->lines + line) : column_of_weight(o, matrix, line);
}

/* Lines of a matrix that lie so far apart have the same terms and marks. */
size_t period_of_patterns(const product_outline *o, const factor_outline *f);

/* For choices about a line on which its elements, its scales and all ranks agree. */
typedef enum {
    OF_VALUE,
    OF_PLACE,
    OF_LEVEL,
    OF_BLOCKS /* And on, one for each. */
} line_choice;

dice line_dice(const product_line *line, size_t choice);

/* The one term of a SINGLE line. */
float single_value(const product_outline *o, const product_line *line);

/* Whether a line is not finite by its scale; else it is by an element, if its dtype has one. */
bool spoils_scale(const product_outline *o, const product_line *line);

/* The place along K of its one odd term or block: often the last. */
size_t odd_place(const product_outline *o, const product_line *line);

bool is_zero_block(const product_outline *o, const product_line *line, size_t block);

/* A scale is a base times a level: 1, 2 or 4, or if rough anything from 1.5 to 3.75. */
#define USUAL_LEVEL 2.5f
float roll_level(dice *dice, size_t parity, bool is_rough);

/* The base, with which a usual sum becomes a d that suits the line's purpose. */
float base_of(const product_outline *o, const product_line *line);

/* That of a usual row. */
float row_base(const product_outline *o);

/* The typical size of a column's sum with a usual row, without bases and levels. */
float sum_size(const product_outline *o, const product_line *column);

/* The level of a whole line, which ranks share where their sum must be exact. */
float line_level(const product_outline *o, const product_line *line);

#endif
