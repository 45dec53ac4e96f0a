#include "ops/flat_quant/transform.h"

#include "formats/bulk.h"
#include "range/sums.h"

enum {
    /* Ranges are worked out for a few columns at first, since most tokens need no more. */
    FEW_COLUMNS = 8,
    FEW_REQUESTS = 2,
    MOST_COLUMNS = 128
};

/* One token's ranges, by one of the two tests. */
typedef struct {
    size_t token;
    int requests;
    bool is_known[FLAT_MAX_SIDE];
    range *u;
} token_ranges;

/* One thread's. */
typedef struct {
    bool is_laid_out;
    flat_call call;
    ascq_isa isa;
    double spreads;
    size_t token; /* Whose values these are. */
    float *values;
    uint16_t *codes;
    void *scratch;
    token_ranges ranges[2];
    product_facts facts;
    uint16_t *t;        /* Some columns of it, and the same columns of the next two. */
    uint16_t *t_errors; /* bfloat16: how far t can lie from the golden's. */
    double *u_errors;   /* What those add to u. */
} transform;

static void lay_out(arena *memory, const job *job, transform *self)
{
    arena_take(memory, sizeof *self);
    const flat_call call = flat_call_of(job);
    const size_t size = call.rows * call.columns;
    const size_t side = max_size(call.rows, call.columns);
    const size_t columns = min_size(call.columns, MOST_COLUMNS);
    *self = (transform){true, call, job->runner.isa, spreads_allowed(2 * call.tokens * size, 1),
                        .token = SIZE_MAX};
    self->values = arena_take(memory, size * sizeof(float));
    self->codes = arena_take(memory, size * sizeof(uint16_t));
    self->scratch = arena_take(
        memory, max_size(matmul_scratch_bytes(call.x->dtype, call.rows, call.columns, side),
                         flat_faulty_bytes(&call)));
    if (!job->is_check)
        return;
    for (int test = 0; test < 2; test++) {
        self->ranges[test].token = SIZE_MAX;
        self->ranges[test].u = arena_take(memory, size * sizeof(range));
    }
    self->facts = take_product_facts(memory, call.rows, columns, side);
    self->t = arena_take(memory, call.rows * columns * sizeof(uint16_t));
    self->t_errors = arena_take(memory, call.rows * columns * sizeof(uint16_t));
    self->u_errors = arena_take(memory, call.rows * columns * sizeof(double));
}

static size_t memory_bytes(const steps *s)
{
    arena counter = {0};
    lay_out(&counter, s->job, &(transform){0});
    return counter.used;
}

static void open_memory(void *memory)
{
    ((transform *)memory)->is_laid_out = false;
}

static transform *transform_in(void *memory, const steps *s)
{
    transform *self = memory;
    if (!self->is_laid_out)
        lay_out(&(arena){memory, 0}, s->job, self);
    return self;
}

static code_matrix row_major(const flat_call *call, const void *data, size_t columns)
{
    return strided_matrix(data, call->x->dtype, columns, 1);
}

static code_matrix token_matrix(const flat_call *call, size_t token)
{
    return matrix_from(row_major(call, call->x->data, call->columns), token * call->rows, 0);
}

static ascq_status multiply_exactly(const transform *self, code_matrix a, code_matrix b,
                                    size_t depth)
{
    const flat_call *call = &self->call;
    const matmul exact = {a, b, call->rows, call->columns, depth, .result = ASCQ_FLOAT32};
    return matmul_in_task(self->isa, &exact, self->values, call->columns, self->scratch);
}

static ascq_status transform_token(const transform *self, const step *own, size_t token)
{
    const flat_call *call = &self->call;
    code_matrix t = token_matrix(call, token);
    if (call->p2) {
        TRY(multiply_exactly(self, t, row_major(call, call->p2->data, call->columns),
                             call->columns));
        if (call->is_one_row)
            return ASCQ_OK;
        encode_run(self->isa, (encoding){format_of(call->x->dtype), ASCQ_RINT, own->to.saturate},
                   self->values, call->rows * call->columns, self->codes, 0);
        t.data = self->codes;
    }
    return multiply_exactly(self, row_major(call, call->p1->data, call->rows), t, call->rows);
}

static ascq_status load_token(transform *self, const steps *s, const step *own, size_t token)
{
    self->token = token;
    if (own->bug)
        flat_transform_with_bug(&self->call, own, token, self->scratch, self->values);
    else
        TRY(transform_token(self, own, token));
    if (own->to.format->bits == 16) {
        encode_run(self->isa, own->to, self->values, s->columns, self->codes, 0);
        decode_run(self->isa, own->to.format->dtype, self->codes, 0, s->columns, self->values);
    }
    return ASCQ_OK;
}

static ascq_status read_token(const steps *s, const step *own, void *memory, window part,
                              float *values)
{
    transform *self = transform_in(memory, s);
    if (self->token != part.row)
        TRY(load_token(self, s, own, part.row));
    memcpy(values, self->values + part.column, part.columns * sizeof *values);
    return ASCQ_OK;
}

static void set_product(product_facts *facts, code_matrix a, code_matrix b, size_t depth,
                        ascq_dtype stored)
{
    facts->a = a;
    facts->b = b;
    facts->depth = depth;
    facts->stored = stored;
}

/* As a bfloat16, rounded up; infinity if t is not sure to be finite, or else the golden's. */
static uint16_t error_of(range t, float golden)
{
    float error = golden - t.low > t.high - golden ? golden - t.low : t.high - golden;
    if (!is_finite_range(t))
        error = isnan(golden) || (!t.has_nan && t.low == t.high) ? 0.0f : INFINITY;
    return error > 0 ? (uint16_t)((float_bits(error) >> 16) + isfinite(error)) : 0;
}

ALWAYS_INLINE range stored_dot(const transform *self, const dot_bound *dot, bool proven)
{
    const ascq_dtype stored = self->facts.stored;
    const double radius = proven ? dot->proven : likely_radius(dot, self->spreads);
    return saturated_if(self->call.saturates, stored, dot_range(stored, dot, radius));
}

/* These two take facts.columns columns, whose ranges start at `u`. */
static ascq_status first_ranges(transform *self, code_matrix x, size_t first, bool proven, range *u)
{
    const flat_call *call = &self->call;
    const ascq_dtype dtype = call->x->dtype;
    const size_t count = self->facts.columns;
    set_product(&self->facts, x,
                matrix_from(row_major(call, call->p2->data, call->columns), 0, first),
                call->columns, dtype);
    TRY(learn_product(self->isa, &self->facts));
    for (size_t row = 0, at = 0; row < call->rows; row++)
        for (size_t i = 0; i < count; i++, at++) {
            const dot_bound dot = dot_bound_at(&self->facts, row, i);
            const range t = stored_dot(self, &dot, proven);
            const float golden = call->saturates ? nearest_value(dtype, dot.golden, true)
                                                 : round_to_half(dtype, dot.golden);
            self->t[at] = half_code(dtype, golden);
            self->t_errors[at] = error_of(t, golden);
            u[row * call->columns + i] = t;
        }
    return ASCQ_OK;
}

/* The errors of t pass through |P1|, and take part in the roundings. */
static ascq_status second_ranges(transform *self, code_matrix t, ascq_dtype stored, bool proven,
                                 range *u)
{
    const flat_call *call = &self->call;
    product_facts *facts = &self->facts;
    const size_t count = facts->columns;
    set_product(facts, row_major(call, call->p1->data, call->rows),
                strided_matrix(self->t_errors, ASCQ_BFLOAT16, count, 1), call->rows, stored);
    TRY(learn_magnitudes(self->isa, facts));
    for (size_t at = 0; at < call->rows * count; at++)
        self->u_errors[at] =
            isnan(facts->column_units[at % count]) ? INFINITY : facts->magnitudes[at];

    facts->b = t;
    TRY(learn_product(self->isa, facts));
    for (size_t row = 0, at = 0; row < call->rows; row++)
        for (size_t i = 0; i < count; i++, at++) {
            const double error = self->u_errors[at];
            const dot_bound dot = moved_dot_bound_at(facts, row, i, error);
            /* An infinite term turns into NaN if its factor from t can be zero. */
            const bool is_unknown = isinf(error) || (isnan(facts->row_units[row]) && call->p2);
            u[row * call->columns + i] = is_unknown
                                             ? saturated_if(call->saturates, stored, ANY_VALUE)
                                             : stored_dot(self, &dot, proven);
        }
    return ASCQ_OK;
}

static ascq_status find_ranges(transform *self, ascq_dtype stored, bool proven, size_t column)
{
    const flat_call *call = &self->call;
    token_ranges *ranges = &self->ranges[proven];
    const size_t step = ranges->requests++ < FEW_REQUESTS ? FEW_COLUMNS : MOST_COLUMNS;
    const size_t first = column / step * step;
    const size_t count = min_size(step, call->columns - first);
    memset(ranges->is_known + first, true, count);
    self->facts.rows = call->rows;
    self->facts.columns = count;
    const code_matrix x = token_matrix(call, ranges->token);
    if (call->p2)
        TRY(first_ranges(self, x, first, proven, ranges->u + first));
    else
        memset(self->t_errors, 0, call->rows * count * sizeof(uint16_t));
    const code_matrix t = call->p2 ? row_major(call, self->t, count) : matrix_from(x, 0, first);
    return call->is_one_row ? ASCQ_OK : second_ranges(self, t, stored, proven, ranges->u + first);
}

static ascq_status range_at(const steps *s, const step *own, void *memory, size_t token,
                            size_t element, sum_test test, range *found)
{
    const bool proven = test == PROVEN_SUMS;
    transform *self = transform_in(memory, s);
    token_ranges *ranges = &self->ranges[proven];
    if (ranges->token != token) {
        ranges->token = token;
        ranges->requests = 0;
        memset(ranges->is_known, false, self->call.columns);
    }
    const size_t column = element % self->call.columns;
    if (!ranges->is_known[column])
        TRY(find_ranges(self, own->to.format->dtype, proven, column));
    *found = ranges->u[element]; /* NOLINT(*NullDereference): only a check asks for ranges. */
    return ASCQ_OK;
}

static size_t period(const steps *s)
{
    return last_dim(s->job->in[FLAT_X]);
}

/* A token is worked out whole. */
static size_t token_work(const steps *s, size_t columns)
{
    (void)columns;
    const flat_call call = flat_call_of(s->job);
    return call.rows * call.columns * (call.rows + call.columns);
}

static void formula(const steps *s, const step *own, size_t token, size_t element, text *words)
{
    const flat_call call = flat_call_of(s->job);
    text t = {""};
    if (call.p2)
        text_append(&t, "%s(x[%zu] @ kronecker_p2)", ascq_dtype_name(call.x->dtype), token);
    else
        text_append(&t, "x[%zu]", token);
    if (call.is_one_row)
        text_append(words, "%s", t.chars);
    else
        text_append(words, "%s(kronecker_p1 @ %s)", ascq_dtype_name(own->to.format->dtype),
                    t.chars);
    text_append(words, "[%zu, %zu]", element / call.columns, element % call.columns);
}

const product_source kronecker_transform = {memory_bytes, open_memory, read_token, range_at,
                                            period,       token_work,  formula};
