/* Products of 16-bit floats are exact in float32, but for underflow. M - 1 additions then err by
 * less than (M - 1) 2^-24 (1 + 2^-13) S, as M <= 1024, where S is the sum of a row's magnitudes in
 * P1 times the largest magnitude in a column of t. M 2^-24 S is taken. While both factors of S are
 * zero or from 2^-50 to 2^50, nothing overflows, and what is spare covers any underflow. */
#include "ops/flat_quant/fast_transform.h"
#include "formats/bulk.h"
#include "formats/vector_decode.h"

static bool is_moderate(double size)
{
    return size == 0.0 || (size >= 0x1p-50 && size <= 0x1p50);
}

void prepare_p1(const flat_call *call, ascq_isa isa, p1_floats *p1)
{
    const size_t m = call->rows;
    decode_run(isa, call->p1->dtype, call->p1->data, 0, m * m, p1->values);
    p1->is_moderate = true;
    for (size_t i = 0; i < m; i++) {
        double size = 0.0;
        for (size_t k = 0; k < m; k++)
            size += fabsf(p1->values[i * m + k]);
        p1->is_moderate &= is_moderate(size);
        p1->row_errors[i] = (float)(size * (double)m * 0x1p-24);
    }
}

static matmul product_of(const token_ends *u)
{
    const flat_call *call = u->call;
    return (matmul){strided_matrix(call->p1->data, call->x->dtype, call->rows, 1),
                    strided_matrix(u->t, call->x->dtype, call->columns, 1),
                    call->rows,
                    call->columns,
                    call->rows,
                    ASCQ_FLOAT32,
                    .accumulate = call->attrs.accumulate};
}

static void note_status(token_ends *u, ascq_status status)
{
    if (status != ASCQ_OK)
        u->status = status;
}

static float saturated(float value)
{
    return fabsf(value) <= 65504.0f ? value : nearest_value(ASCQ_FLOAT16, value, true);
}

void saturate_ends(const token_ends *u, size_t begin, size_t end)
{
    for (size_t i = begin; u->call->saturates && i < end; i++) {
        u->low[i] = saturated(u->low[i]);
        u->high[i] = saturated(u->high[i]);
    }
}

static void settle_all(token_ends *u)
{
    const matmul product = product_of(u);
    note_status(u, matmul_in_task(u->isa, &product, u->low, product.columns, u->product_scratch));
    memcpy(u->high, u->low, u->size * sizeof(float));
    saturate_ends(u, 0, u->size);
}

/* A row's last vector runs on into the next row, which only disturbs lanes that are not used. */
static bool find_column_amaxes(const token_ends *u)
{
    const size_t columns = u->call->columns;
    for (size_t j = 0; j < columns; j += LANES) {
        vu32 amaxes = splat_u32(0);
        for (size_t i = j; i < u->size; i += columns)
            amaxes = max_u32(amaxes, magnitude_bits(load_f32(u->t_values + i)));
        store_u32(u->column_amaxes + j, amaxes);
    }
    bool moderate = true;
    for (size_t j = 0; j < columns; j++)
        moderate &= is_moderate(u->column_amaxes[j]);
    return moderate;
}

/* `high` holds the sums. An end is rounded once, as the exact value is, so their order stands. */
static void widen_to_intervals(const token_ends *u)
{
    const size_t columns = u->call->columns;
    const float *amaxes = u->column_amaxes;
    for (size_t i = 0; i < u->call->rows; i++) {
        const float error = u->p1->row_errors[i];
        float *low = u->low + i * columns;
        float *high = u->high + i * columns;
        size_t j = 0;
        for (; j + LANES <= columns; j += LANES) {
            const vf32 sum = load_f32(high + j);
            const vf32 amax = load_f32(amaxes + j);
            store_f32(low + j, fma_f32(splat_f32(-error), amax, sum));
            store_f32(high + j, fma_f32(splat_f32(error), amax, sum));
        }
        for (; j < columns; j++) {
            low[j] = fmaf(-error, amaxes[j], high[j]);
            high[j] = fmaf(error, amaxes[j], high[j]);
        }
    }
}

void bracket_product(token_ends *u)
{
    const flat_call *call = u->call;
    u->settled = 0;
    decode_run(u->isa, call->x->dtype, u->t, 0, u->size, u->t_values);
    const bool is_exact = call->attrs.accumulate == ASCQ_ACCUMULATE_EXACT;
    if (is_exact && !(u->p1->is_moderate && find_column_amaxes(u))) {
        settle_all(u);
        return;
    }
    panel_sum sum = {.isa = u->isa,
                     .precision = PANEL_FLOAT,
                     .rows = call->rows,
                     .columns = call->columns,
                     .values = u->high,
                     .stride = call->columns,
                     .scratch = u->product_scratch};
    note_status(u, panel_sum_add(&sum, (panel){u->p1->values, call->rows, 1},
                                 (panel){u->t_values, call->columns, 1}, call->rows));
    note_status(u, panel_sum_finish(&sum));
    if (is_exact)
        widen_to_intervals(u);
    else
        memcpy(u->low, u->high, u->size * sizeof(float));
    saturate_ends(u, 0, u->size);
}

/* In double first, with the bound of the exact matmul. */
static float exact_u(const token_ends *u, size_t row, size_t column)
{
    const size_t m = u->call->rows;
    double sum = 0.0;
    double size = 0.0;
    for (size_t k = 0; k < m; k++) {
        const double term =
            (double)u->p1->values[row * m + k] * u->t_values[k * u->call->columns + column];
        sum += term;
        size += fabs(term);
    }
    const double error = size * (double)m * 0x1p-52;
    if (float_bits((float)(sum - error)) == float_bits((float)(sum + error)))
        return (float)sum;
    const matmul product = product_of(u);
    return exact_element(&product, row, column);
}

void settle_element(token_ends *u, size_t index)
{
    if (float_bits(u->low[index]) == float_bits(u->high[index]))
        return;
    /* One element alone costs as much as dozens in a whole product. */
    if (++u->settled > 8 + u->size / 64)
        settle_all(u);
    else
        u->low[index] = u->high[index] =
            exact_u(u, index / u->call->columns, index % u->call->columns);
    saturate_ends(u, index, index + 1);
}
