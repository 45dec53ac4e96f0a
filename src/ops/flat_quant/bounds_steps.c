#include "ops/flat_quant/bounds_steps.h"

static bool is_float4(const flat_call *call)
{
    return call->attrs.dst_dtype == ASCQ_FLOAT4_E2M1;
}

static ascq_dtype dtype_of_u(const flat_call *call)
{
    return is_float4(call) ? ASCQ_BFLOAT16 : ASCQ_FLOAT16;
}

flat_transform take_flat_transform(arena *memory, const job *job, const flat_call *call)
{
    const size_t columns = min_size(call->columns, FLAT_COLUMNS_AT_ONCE);
    flat_transform transform = {
        .call = call,
        .isa = job->runner.isa,
        .is_one_row = job->plan.key == 5,
        .spreads = spreads_allowed(2 * call->tokens * call->rows * call->columns, 1)};
    transform.facts =
        take_product_facts(memory, call->rows, columns, max_size(call->rows, call->columns));
    transform.factor = arena_take(memory, call->columns * columns * sizeof(uint16_t));
    transform.t = arena_take(memory, call->rows * columns * sizeof(uint16_t));
    transform.t_errors = arena_take(memory, call->rows * columns * sizeof(uint16_t));
    transform.u_errors = arena_take(memory, call->rows * columns * sizeof(double));
    return transform;
}

static void pick_columns(const void *matrix, size_t rows, size_t width, const size_t *columns,
                         size_t count, uint16_t *to)
{
    for (size_t row = 0; row < rows; row++)
        for (size_t i = 0; i < count; i++)
            *to++ = (uint16_t)load_code(matrix, 16, row * width + columns[i]);
}

static void set_product(product_facts *facts, half_matrix a, half_matrix b, size_t rows,
                        size_t columns, size_t depth, ascq_dtype stored)
{
    facts->a = a;
    facts->b = b;
    facts->rows = rows;
    facts->columns = columns;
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

ALWAYS_INLINE range stored_dot(const flat_transform *transform, const dot_bound *dot, bool likely)
{
    const ascq_dtype stored = transform->facts.stored;
    const double radius = likely ? likely_radius(dot, transform->spreads) : dot->proven;
    return saturated_if(transform->call->saturates, stored, dot_range(stored, dot, radius));
}

/* t = T(X * P2). Key 5 also ends here, with u = f16(t * p). */
static ascq_status first_product(flat_transform *transform, const void *x, const size_t *columns,
                                 size_t count, bool likely, range *u)
{
    const flat_call *call = transform->call;
    const ascq_dtype dtype = call->x->dtype;
    pick_columns(call->p2->data, call->columns, call->columns, columns, count, transform->factor);
    set_product(&transform->facts, (half_matrix){x, dtype, call->columns, 1},
                (half_matrix){transform->factor, dtype, count, 1}, call->rows, count, call->columns,
                dtype);
    TRY(learn_product(transform->isa, &transform->facts));
    for (size_t row = 0, at = 0; row < call->rows; row++)
        for (size_t i = 0; i < count; i++, at++) {
            const dot_bound dot = dot_bound_at(&transform->facts, row, i);
            const range t = stored_dot(transform, &dot, likely);
            const float golden = call->saturates ? nearest_value(dtype, dot.golden, true)
                                                 : round_to_half(dtype, dot.golden);
            transform->t[at] = half_code(dtype, golden);
            transform->t_errors[at] = error_of(t, golden);
            if (transform->is_one_row)
                u[columns[i]] =
                    range_cast(range_product(t, only(load_value(call->p1, 0))),
                               (encoding){format_of(ASCQ_FLOAT16), ASCQ_RINT, call->saturates});
        }
    return ASCQ_OK;
}

/* u = P1 * t, where the errors of t pass through |P1|, and take part in the roundings. */
static ascq_status second_product(flat_transform *transform, const size_t *columns, size_t count,
                                  bool likely, range *u)
{
    const flat_call *call = transform->call;
    product_facts *facts = &transform->facts;
    const ascq_dtype stored = dtype_of_u(call);
    const half_matrix p1 = {call->p1->data, call->x->dtype, call->rows, 1};
    set_product(facts, p1, (half_matrix){transform->t_errors, ASCQ_BFLOAT16, count, 1}, call->rows,
                count, call->rows, stored);
    TRY(learn_magnitudes(transform->isa, facts));
    for (size_t row = 0, at = 0; row < call->rows; row++)
        for (size_t i = 0; i < count; i++, at++)
            transform->u_errors[at] =
                isnan(facts->column_units[i]) ? INFINITY : facts->magnitudes[at];

    facts->b = (half_matrix){transform->t, call->x->dtype, count, 1};
    TRY(learn_product(transform->isa, facts));
    for (size_t row = 0, at = 0; row < call->rows; row++)
        for (size_t i = 0; i < count; i++, at++) {
            const double error = transform->u_errors[at];
            const dot_bound dot = moved_dot_bound_at(facts, row, i, error);
            /* An infinite term turns into NaN if its factor from t can be zero. */
            const bool is_unknown = isinf(error) || (isnan(facts->row_units[row]) && call->p2);
            u[row * call->columns + columns[i]] =
                is_unknown ? saturated_if(call->saturates, stored, ANY_VALUE)
                           : stored_dot(transform, &dot, likely);
        }
    return ASCQ_OK;
}

ascq_status flat_u_ranges(flat_transform *transform, size_t token, const size_t *columns,
                          size_t count, bool likely, range *u)
{
    const flat_call *call = transform->call;
    const void *x =
        (const char *)call->x->data + token * call->rows * call->columns * sizeof(uint16_t);
    for (size_t done = 0; done < count; done += FLAT_COLUMNS_AT_ONCE) {
        const size_t now = min_size(FLAT_COLUMNS_AT_ONCE, count - done);
        if (call->p2) {
            TRY(first_product(transform, x, columns + done, now, likely, u));
        } else {
            pick_columns(x, call->rows, call->columns, columns + done, now, transform->t);
            memset(transform->t_errors, 0, call->rows * now * sizeof(uint16_t));
        }
        if (!transform->is_one_row)
            TRY(second_product(transform, columns + done, now, likely, u));
    }
    return ASCQ_OK;
}

static scaling int4_scaling(const void *context, float peak)
{
    const flat_call *call = context;
    const range top = only(INT4_TOP);
    const range clip_ratio = only(call->attrs.clip_ratio);
    return (scaling){range_quotient(range_product(only(peak), clip_ratio), top),
                     peak != 0.0f ? range_quotient(range_quotient(top, clip_ratio), only(peak))
                                  : top};
}

/* Key 5 divides by its scale, and has no multiplier. */
static scaling one_row_scaling(const void *context, float peak)
{
    const flat_call *call = context;
    const range ratio = range_quotient(only(call->attrs.clip_ratio), only(INT4_TOP));
    return (scaling){range_product(only(peak), ratio), NO_VALUE};
}

static scaling mxfp4_scaling(const void *context, float peak)
{
    const flat_call *call = context;
    const float top = call->attrs.dst_type_max;
    scaling found = mx_scaling(flat_mxfp4_scale(call, peak));
    if (top == 0.0f || top == 6.0f || top == 7.0f || peak == 0.0f || !isfinite(peak))
        return found;
    /* 1 / dst_type_max is a division, which can move the ratio across a power of two. */
    const range ratios = range_product(only(peak), range_quotient(only(1.0f), only(top)));
    const float ends[] = {ratios.low, ratios.high};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        const uint32_t field = exponent_field(ends[i]);
        const scaling other = mx_scaling(
            mx_scale_of_code(field + (field >= 1 && (float_bits(ends[i]) & F32_FRACTION))));
        found = (scaling){hull(found.scale, other.scale), hull(found.multiplier, other.multiplier)};
    }
    return found;
}

scale_rule flat_scale_rule(const flat_transform *transform)
{
    const flat_call *call = transform->call;
    return (scale_rule){is_float4(call)         ? mxfp4_scaling
                        : transform->is_one_row ? one_row_scaling
                                                : int4_scaling,
                        call, dtype_of_u(call)};
}

range flat_out_range(const flat_transform *transform, range u, scaling scaling)
{
    const flat_call *call = transform->call;
    /* The code alone tells the multiplier, unless that may be zero or NaN. */
    if (is_float4(call) && scaling.scale.low == scaling.scale.high && scaling.multiplier.low > 0 &&
        !scaling.multiplier.has_nan)
        scaling.multiplier = only(1.0f / scaling.scale.low);
    const range scaled = transform->is_one_row ? range_quotient(u, scaling.scale)
                                               : range_product(u, scaling.multiplier);
    return range_cast(
        range_round(scaled, dtype_of_u(call)),
        (encoding){format_of(is_float4(call) ? ASCQ_FLOAT4_E2M1 : ASCQ_INT4), ASCQ_RINT, true});
}
