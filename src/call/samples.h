/* Small calls of an operator, from the `samples` of its signature. The covering lists, the tests
 * over the registry and the benchmarks all start here.
 *
 * A line offers choices, apart by |, and the plan tells which of their combinations exist. The
 * first line names every input. Each later one is the first with some words replaced.
 *
 *     x=float16|bfloat16:RxH|2xRxH   dtypes, and shapes as the command takes them
 *     offset=scale:-|scale           the dtype, or the shape, of an earlier input; - leaves it out
 *     x=float32  scale=:1            only the dtypes, or only the shapes, are replaced
 *     x=:Rx2H  scales=:RxH/128       twice a size; a size over 128, rounded up; () is no dimension
 *     R=3 H=72|4096                  sizes are capitals. Tests vary them, and grow R for threads
 *     axis=-1|-2  ranks=2            an attribute, or the ranks, which else are 2, 4 or 8
 *
 * A bool, a choice or a dtype that no word names takes all its values, and a number its default,
 * for which - stands too.
 * Keep the sizes as small as the keys allow, and put the plainest choice first. */
#ifndef ASCQ_CALL_SAMPLES_H
#define ASCQ_CALL_SAMPLES_H

#include "call/attrs.h"
#include "core/status.h"

enum {
    MAX_ATTRS = sizeof(ascq_attrs) / sizeof(uint32_t) - 1,
    MAX_KEY_ROWS = 256,
    MAX_SAMPLE_CHOICES = 24,
    MAX_SAMPLE_SHAPES = 48
};

/* What varies from one call of a line to another. The last four have an entry for each input,
 * input, attribute and capital. */
enum {
    AXIS_RANKS,
    AXIS_DTYPES,
    AXIS_SHAPES = AXIS_DTYPES + ASCQ_MAX_INPUTS,
    AXIS_ATTRS = AXIS_SHAPES + ASCQ_MAX_INPUTS,
    AXIS_SIZES = AXIS_ATTRS + MAX_ATTRS,
    AXIS_ROWS = AXIS_SIZES + 'R' - 'A',
    AXIS_COUNT = AXIS_SIZES + 'Z' - 'A' + 1
};

/* Beside dtypes and indices of shapes. Input i is followed by LIKE_FIRST_INPUT - i. */
enum {
    LEFT_OUT = -1,
    LIKE_FIRST_INPUT = -2
};

typedef struct {
    int count;
    int64_t values[MAX_SAMPLE_CHOICES];
} sample_axis;

typedef struct {
    int ndim;
    ascq_layout layout;
    struct {
        int factor;
        int axis; /* Of the size, or 0 for none. */
        int divisor;
    } dims[ASCQ_MAX_DIMS];
} sample_shape;

/* One line, read. */
typedef struct {
    const ascq_op *op;
    sample_axis axes[AXIS_COUNT];
    sample_shape shapes[MAX_SAMPLE_SHAPES];
    int shape_count;
} sample_space;

/* A value on each axis. It need not be one that the line offers. */
typedef struct {
    int64_t values[AXIS_COUNT];
} sample_point;

/* A call without data. */
typedef struct {
    const ascq_op *op;
    int ranks;
    uint32_t given_inputs;
    ascq_tensor inputs[ASCQ_MAX_INPUTS]; /* One that is left out has only its dtype. */
    ascq_attrs attrs;
    ascq_plan plan;
} planned_call;

int sample_line_count(const ascq_op *op);

/* The operator's first line, with `words` in the place of those of the same names. */
ascq_status read_sample_space(const ascq_op *op, const char *words, sample_space *space,
                              ascq_error *error);

/* The same for a line of its own. */
ascq_status read_sample_line(const ascq_op *op, int line, sample_space *space, ascq_error *error);

/* The first choice on each axis. */
sample_point first_point(const sample_space *space);

/* Draws one axis in `share` anew. */
void redraw_point(const sample_space *space, uint64_t seed, uint32_t share, sample_point *point);

/* Fills all of `call` but its plan. */
void call_at(const sample_space *space, const sample_point *point, planned_call *call);

/* It points into `call`. */
ascq_call sample_view(const planned_call *call);

ascq_status plan_sample(planned_call *call, const ascq_options *options, ascq_error *error);

/* A bit for each input that neither has one dtype nor always takes that of one other. */
uint32_t inputs_of_several_dtypes(const ascq_op *op);

typedef void sample_visitor(void *context, int line, const sample_point *point,
                            const planned_call *call);

/* Visits some thousand calls of each line, and the same ones each time: calls that the chip takes,
 * and that give nothing that their kernel ignores. */
ascq_status visit_samples(const ascq_op *op, ascq_soc soc, sample_visitor *visit, void *context,
                          ascq_error *error);

#endif
