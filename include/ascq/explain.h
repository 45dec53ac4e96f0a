/* How one element of an output comes about, step by step, and what a device may give for it. See
 * docs/checking.md. */
#ifndef ASCQ_EXPLAIN_H
#define ASCQ_EXPLAIN_H

#include "ascq/check.h"

#include <string.h>

#define ASCQ_MAX_OPERANDS 3
#define ASCQ_MAX_NOTES 4

/* Enough steps for any element of a call with so many ranks. */
#define ASCQ_STEP_ROOM(ranks) (64 + 32 * (ranks))

/* An element, in the shape that a verdict gives its output. */
typedef struct ascq_element {
    int output;
    int rank;
    int ndim;
    int64_t index[ASCQ_MAX_DIMS]; /* A negative one counts from the end. */
} ascq_element;

/* Reads words such as "y[3, 17]". The rank becomes 0. */
ASCQ_API ascq_status ascq_element_parse(const struct ascq_op *op, const char *words,
                                        ascq_element *element, ascq_error *error);

typedef struct ascq_range {
    double low; /* Both are NaN if it has no number. */
    double high;
    int has_nan;
    int reserved;
} ascq_range;

typedef struct ascq_step {
    char name[32];                   /* Such as "amax", or "t3" if the spec has none. */
    char operation[ASCQ_NOTE_SIZE];  /* Such as "a / t3". */
    int operands[ASCQ_MAX_OPERANDS]; /* The earlier steps that it names, and then -1. */
    int rank;                        /* Whose part of a collective it is; else ASCQ_ALL_RANKS. */
    int is_free;                     /* Nonzero if a device may get something else than `value`: */
    int reserved;
    double value;
    ascq_range range; /* By the statistical test, if there is one. */
} ascq_step;

/* Start from ascq_explanation_of. */
typedef struct ascq_explanation {
    uint32_t struct_size;
    int step_room;
    ascq_step *steps; /* The caller's, with that room. Steps that do not fit are only counted. */
    /* The library fills in the rest. */
    int step_count;
    int ranks;
    const char *op;
    const char *output;
    ascq_tensor shape;    /* As in a verdict. */
    ascq_element element; /* With no negative index. */
    uint32_t golden_code;
    double golden;
    ascq_range range;             /* What a correct device may give. */
    ascq_range statistical_range; /* The same as that, unless there is such a test: */
    int has_statistical_test;
    int has_device; /* Nonzero if the element was given. The next five are then ascq_check's. */
    ascq_mark mark;
    ascq_test test; /* The one that a wrong element fails; else 0. */
    uint32_t code;
    double value;
    double agreed; /* For ASCQ_TEST_AGREEMENT: what an earlier rank has. */
    int note_count;
    int reserved;
    char notes[ASCQ_MAX_NOTES][ASCQ_NOTE_SIZE]; /* What else one should know to read it. */
} ascq_explanation;

/* An empty one, over an array of `room` steps. */
static inline ascq_explanation ascq_explanation_of(ascq_step *steps, int room)
{
    ascq_explanation empty;
    memset(&empty, 0, sizeof empty);
    empty.struct_size = sizeof empty;
    empty.step_room = room;
    empty.steps = steps;
    return empty;
}

/* Explains one element. `actual` is as for ascq_check, but may be NULL. Of `check_options`, only
 * `proof_only` counts. It computes little more than the element and its scale depend on, and in
 * one process: a transport is refused. */
ASCQ_API ascq_status ascq_explain(const ascq_call *call, const ascq_element *element,
                                  const ascq_tensor *const actual[],
                                  const ascq_check_options *check_options,
                                  const ascq_options *options, ascq_explanation *explanation,
                                  ascq_error *error);

/* Writes it as lines for people, in the way of ascq_report_text. */
ASCQ_API size_t ascq_explanation_text(const ascq_explanation *explanation, char *buffer,
                                      size_t size);

/* "not_judged", "identical", "admissible" or "wrong"; NULL for another value. */
ASCQ_API const char *ascq_mark_name(ascq_mark mark);

#endif
