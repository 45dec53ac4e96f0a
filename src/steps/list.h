/* What a list of steps is made of. steps.h builds one. */
#ifndef ASCQ_STEPS_LIST_H
#define ASCQ_STEPS_LIST_H

#include "ascq/accumulate.h"
#include "call/job.h"
#include "call/window.h"
#include "range/range.h"

enum {
    MAX_STEPS = 64,
    MAX_OPERANDS = 3,
    MAX_STATISTICS = 2,
    LONGEST_KEPT_LINE = 1 << 15,
    ABSENT = -1
};

/* The result of a step, by the step's place in the list. */
typedef int value;

typedef enum {
#define STEP(kind, scalar, vector, interval) kind,
#include "steps/arithmetic.h"
#undef STEP
    ARITHMETIC_KINDS,
    CONSTANT = ARITHMETIC_KINDS,
    READ,
    INSIDE_WINDOW,
    PRODUCT,
    MAX_ABS,
    HIGHEST,
    LOWEST,
    SPREAD, /* A unit's value, at each of its elements. */
    STORE
} step_kind;

/* When a value can be worked out. */
typedef enum {
    PER_CALL,
    BEFORE_UNIT, /* For an element, without its unit's values. */
    PER_UNIT,
    AFTER_UNIT,
    STAGES
} stage;

typedef enum {
    WHOLE_LINE,
    FIRST_HALF,
    SECOND_HALF,
    EVEN_ELEMENTS,
    ODD_ELEMENTS
} line_part;

/* What is read of a packed scale. */
typedef enum {
    MULTIPLIER_FIELD, /* With the 13 bits that the cube drops. */
    OFFSET_FIELD,
    SIGNED_FIELD
} packed_field;

typedef struct step step;
typedef struct steps steps;

/* An input as `lines` lines of `width` elements. A line of one element serves a whole row. */
typedef struct {
    size_t lines;
    size_t width;
    bool by_group; /* Else row r takes line r % lines, */
    bool by_batch; /* or that of its batch of a matmul. */
    line_part part;
    packed_field field;
    int addend; /* See plus_integers; or ABSENT. */
    /* For any other order: the value at an element of the matrix. May be NULL. */
    float (*special)(const steps *s, const step *read, size_t row, size_t column);
} reading;

typedef struct {
    float (*of)(float a, const step *step);
    /* May be NULL where `of` keeps order, or is given only values of a unit. */
    range (*of_range)(range a, const step *step);
    bool only_rounds; /* A kernel that skips the rounding before it skips this too. */
    bool is_free;     /* Even for one operand, a device may give all of its range. */
    /* May be NULL. */
    void (*of_many)(const float *a, size_t count, const step *step, float *results);
    /* For `explain`, with $ for the operand and # for the constant. A bug's step needs none. */
    const char *formula;
} named_step;

/* Defines a named step with a loop that the compiler can vectorise. */
#define NAMED_STEP(name, function, ...)                                                            \
    static void name##_of_many(const float *a, size_t count, const step *own, float *results)      \
    {                                                                                              \
        const step copy = {.constant = own->constant};                                             \
        for (size_t i = 0; i < count; i++)                                                         \
            results[i] = function(a[i], &copy);                                                    \
    }                                                                                              \
    static const named_step name = {.of = (function), .of_many = name##_of_many, __VA_ARGS__}

/* How the range of a product's element is had. Each holds the one before. */
typedef enum {
    GOLDEN_SUMS,
    SURE_SUMS, /* A part of the next that costs little. */
    LIKELY_SUMS,
    PROVEN_SUMS
} sum_test;

/* A matmul that yields values of the matrix. Its memory is one thread's, and starts with `open`. */
typedef struct {
    size_t (*memory_bytes)(const steps *s);
    void (*open)(void *memory);
    /* A part of one row, of at most a tile. */
    ascq_status (*read)(const steps *s, const step *step, void *memory, window part, float *values);
    ascq_status (*range_at)(const steps *s, const step *step, void *memory, size_t row,
                            size_t column, sum_test test, range *found);
    /* Ranges are cheapest for neighbouring columns, and for those this far apart. */
    size_t (*period)(const steps *s);
    /* Of so many columns of a row, in scalar multiplications. */
    size_t (*work)(const steps *s, size_t columns);
    /* Appends an element's sum, for `explain`. */
    void (*formula)(const steps *s, const step *step, size_t row, size_t column, text *words);
} product_source;

/* An input of a matmul, as matrices of lines that run along K. */
typedef struct {
    int input;
    size_t lines; /* M or N. */
    bool depth_is_last;
    size_t strip; /* Of FRACTAL_NZ; 0 for ND. */
    int scales;   /* The input that has its MX or block scales; or ABSENT. */
    size_t lines_per_scale;
    int shift;                 /* See depth_scales. */
    bool scales_lie_crosswise; /* In a faulty kernel, they are not in its orientation. */
} matmul_factor;

/* x [..., M, K] * weight [..., K, N]. The matrix's rows are those of all batches; or with experts
 * those of x, and each group has its own weight. */
typedef struct {
    matmul_factor x;
    matmul_factor weight;
    size_t depth;
    bool has_experts;
    /* In a faulty kernel: at the end of each sum; and in place of the right weight, or NULL. */
    size_t lost_terms;
    size_t (*weight_taken)(const steps *s, size_t matrix);
    size_t other_weight; /* For that function. */
    size_t rows_moved;   /* Each row takes the sums of the one so far on. */
    /* A term of each sum, with one line, or one for each batch or group; or ABSENT. */
    int bias;
    ascq_accumulate accumulate;
} matmul_layout;

struct step {
    step_kind kind;
    value operands[MAX_OPERANDS]; /* Earlier steps, and then ABSENT. */
    const char *name;             /* May be NULL. */
    float constant;
    int tensor;  /* The input of a READ, or the output of a STORE. */
    encoding to; /* Of a ROUND, a PRODUCT or a STORE. */
    reading reading;
    window inside;
    size_t chunk;
    const named_step *named;
    const product_source *product;
    /* For a step that a bug has changed. They mean what the bug says. */
    const struct bug *bug;
    int variant;
    int64_t amount;
    float slack; /* How much farther off a free step may be, as a part of its value. */
    /* From finish_steps: */
    stage stage;
    bool is_free;    /* A device may give something else than the golden. */
    bool is_kept;    /* From BEFORE_UNIT until AFTER_UNIT. */
    bool keeps_line; /* A READ whose line serves many rows widens it once. */
};

typedef enum {
    NO_UNITS,
    ALONG_ROWS,
    DOWN_COLUMNS,
    BY_GROUP,
    ALL_ROWS
} unit_kind;

typedef struct {
    unit_kind kind;
    size_t block;
    size_t slab;
} unit_shape;

typedef struct {
    ascq_rounding rounding;
    bool saturate;
} cast_mode;

/* One window's work, and where its outputs go. */
typedef struct {
    window window; /* Whole units; or with `statistics`, a part of one. */
    runner runner;
    /* Each holds the window without gaps, or the scales from `first_scale` on. */
    void *outputs[ASCQ_MAX_OUTPUTS];
    size_t first_scale;
    const float *statistics;
} window_run;

/* Gives the list's bits for whole units, faster. */
typedef ascq_status hand_kernel(const steps *s, const window_run *run);

/* Gives the bits of the value that is reduced and then scaled, faster. `count` is a multiple of
 * BULK_STEP. */
typedef void hand_activation(const steps *s, size_t row, size_t column, size_t count, float *v);

/* What a faulty kernel does with its scales that no edit of the steps can say. */
typedef struct {
    enum {
        NOT_LOST,
        LOST_TO_ZERO,
        LOST_TO_PREVIOUS
    } last;
    bool is_last_of_tensor; /* Else that of each row or column. */
    bool data_follows_loss;
    bool fills_spares;
    bool are_unpaired;
    bool are_the_devices; /* The data follows those that the device stored, whatever the amax. */
} scale_faults;

struct steps {
    /* These first five are for an operator to set, if they apply. */
    hand_kernel *by_hand;
    hand_activation *v_by_hand;
    bool zeroes_rest;     /* Rows from `live_rows` on are not unwritten, but zero. */
    bool skips_nan_units; /* What a device makes of a unit with a NaN is not known. */
    float amax_becomes;   /* Just before the cast to 8 bits, as a rule. It speeds checks up. */

    const job *job;
    size_t rows;
    size_t columns;
    size_t live_rows;
    size_t groups;
    size_t *group_ends; /* NULL without groups. They may lie past the last row. */
    unit_shape units;
    matmul_layout matmul; /* Its depth is 0 if the list has none. */
    scale_faults faulty_scales;
    int count;
    step list[MAX_STEPS];

    /* From finish_steps: */
    int8_t order[STAGES][MAX_STEPS + 1]; /* But for the stores; each ends with ABSENT. */
    value stores[ASCQ_MAX_OUTPUTS];      /* By output, or ABSENT. */
    value statistics[MAX_STATISTICS];    /* The reductions, or ABSENT. */
    value product;                       /* The last, or ABSENT. */
    size_t scales_per_line;              /* Of a row or a column's slab, with a pair's spare one. */
    bool has_pairs;
};

/* Builds the list of a job whose inputs are checked. Close it whatever the status. */
ascq_status open_steps(const job *job, steps *s);
void close_steps(steps *s);

/* Builds it anew for `job`, which has the same tensors, with the groups that `s` has. False, as
 * for finish_steps, if it cannot be evaluated. */
bool rebuild_steps(const job *job, steps *s);

/* Works out what follows from the steps, after they were added or edited. */
bool finish_steps(steps *s);

/* A step of this kind, with nothing else set. */
static inline step step_of(step_kind kind, value a, value b, value c)
{
    return (step){.kind = kind, .operands = {a, b, c}};
}

static inline step constant_step(float number)
{
    return (step){.kind = CONSTANT, .operands = {ABSENT, ABSENT, ABSENT}, .constant = number};
}

static inline bool is_element_stage(stage when)
{
    return when == BEFORE_UNIT || when == AFTER_UNIT;
}

static inline bool is_reduction(const step *step)
{
    return step->kind == MAX_ABS || step->kind == HIGHEST || step->kind == LOWEST;
}

/* For a step whose operands are in the list. */
static inline stage stage_of(const steps *s, const step *own)
{
    if (own->kind == READ || own->kind == INSIDE_WINDOW || own->kind == PRODUCT)
        return BEFORE_UNIT;
    if (own->kind == SPREAD)
        return AFTER_UNIT;
    stage latest = is_reduction(own) ? PER_UNIT : PER_CALL;
    for (int i = 0; i < MAX_OPERANDS && own->operands[i] != ABSENT; i++)
        if (s->list[own->operands[i]].stage > latest)
            latest = s->list[own->operands[i]].stage;
    return latest;
}

static inline bool has_matmul(const steps *s)
{
    return s->matmul.depth != 0;
}

static inline bool sums_integers(const steps *s)
{
    return has_matmul(s) && dtype_in(s->job->in[s->matmul.x.input]->dtype, INTEGER_DTYPES);
}

static inline bool has_free_product(const steps *s)
{
    return s->product != ABSENT && !sums_integers(s);
}

static inline bool is_scale_output(const steps *s, int output)
{
    return s->stores[output] != ABSENT && s->list[s->stores[output]].stage == PER_UNIT;
}

/* The output that has the units' scales: the first, if there are several. Or ABSENT. */
static inline int scale_output(const steps *s)
{
    for (int output = 0; output < ASCQ_MAX_OUTPUTS; output++)
        if (is_scale_output(s, output))
            return output;
    return ABSENT;
}

#endif
