/* mm_all_reduce, all_gather_mm and mm_reduce_scatter. */
#include "device.h"

#include <stdlib.h>

enum {
    BIAS_TILE = 256
};

typedef enum {
    BY_HCCL,
    FROM_OWNER,
    FROM_ZERO,
    IN_FLOAT32,
    IN_INT8
} summing;

typedef struct {
    const device *device;
    bug bug;
    bool is_950;
    bool is_all_reduce;
    bool gathers;
    bool is_int8;
    ascq_dtype dtype;
    summing summing;
    size_t ranks;
    size_t m;
    size_t k;
    size_t n;
    const ascq_tensor *bias;
    const ascq_tensor *x3;
    const ascq_tensor *s;
    const ascq_tensor *p;
    const ascq_tensor *c1;
    const ascq_tensor *c2;
    float *x1[SAMPLE_MAX_RANKS]; /* By rows. */
    float *x2[SAMPLE_MAX_RANKS]; /* By columns. */
    float *terms[2];
} mm;

/* One element of one rank's part. */
typedef struct {
    size_t source; /* Whose x1 it is of. */
    size_t rank;
    size_t row;
    size_t column;
} site;

/* The last cast of a part. */
static float stored(const mm *c, float value, bool saturate)
{
    uint16_t code = 0;
    const ascq_tensor cell = ascq_vector(c->dtype, 1, &code, sizeof code);
    store_cast(c->device, &cell, 0, value, ASCQ_RINT, saturate);
    return load_value(&cell, 0);
}

static float between_steps(const mm *c, float value, bool saturate)
{
    return c->bug == UNROUNDED_INTERMEDIATE
               ? value
               : nearest_value(c->dtype, value, saturate || c->bug == SATURATION_MODE);
}

static const ascq_tensor *bias_of(const mm *c, size_t rank)
{
    if (!c->bias || c->bug == MISSING_BIAS ||
        (c->bug == BIAS_ADDED_ONCE && rank > 0 && !c->gathers))
        return NULL;
    return &c->bias[c->bug == BIAS_OF_RANK_0 && !c->gathers ? 0 : rank];
}

static const float *column_of(const mm *c, site at)
{
    return c->x2[c->bug == B_OF_RANK_0 ? 0 : at.rank] + at.column * c->k;
}

/* The cube starts from the bias, which here is one more term; for a bug that goes by tiles, the
 * only one of a first tile. */
static float float_part(const mm *c, site at)
{
    const ascq_tensor *bias = bias_of(c, at.rank);
    const float *row = c->x1[at.source] + at.row * c->k;
    if (!bias || (c->is_950 && c->is_all_reduce)) {
        const float sum = device_dot(c->device, row, column_of(c, at), c->k, c->dtype);
        return bias ? between_steps(c, sum, false) + load_value(bias, at.column) : sum;
    }
    const size_t first =
        c->bug == NARROW_ACCUMULATOR || c->bug == NARROW_BETWEEN_TILES || c->bug == LOST_LAST_TILE
            ? BIAS_TILE
            : 1;
    c->terms[0][0] = 1.0f;
    c->terms[1][0] = load_value(bias, at.column);
    memcpy(c->terms[0] + first, row, c->k * sizeof(float));
    memcpy(c->terms[1] + first, column_of(c, at), c->k * sizeof(float));
    return device_dot(c->device, c->terms[0], c->terms[1], first + c->k, c->dtype);
}

static uint32_t integer_sum(const mm *c, site at)
{
    size_t count = c->k - (c->bug == LOST_LAST_TERM);
    count = c->bug == LOST_LAST_TILE ? (count - 1) / 16 * 16 : count;
    uint32_t sum = 0;
    for (size_t k = 0; k < count; k++)
        sum += (uint32_t)(int32_t)(c->x1[at.source][at.row * c->k + k] * column_of(c, at)[k]);
    return sum;
}

static float channel_scale(const mm *c, site at)
{
    const ascq_tensor *s = &c->s[c->bug == SCALES_OF_RANK_0 ? 0 : at.rank];
    const size_t index = min_size(at.column + (c->bug == SHIFTED_SCALE), element_count(s) - 1);
    return ascq_dtype_bits(s->dtype) == 64 ? bits_float((uint32_t)load_int64(s, index))
                                           : load_value(s, index);
}

static float by_token(const mm *c, site at, float v)
{
    if (!c->p || c->bug == MISSING_ROW_SCALE)
        return v;
    return v * load_value(&c->p[c->bug == TOKEN_SCALES_NOT_GATHERED ? at.rank : at.source], at.row);
}

static bool has_fixpipe(const mm *c)
{
    return c->s &&
           (ascq_dtype_bits(c->s->dtype) == 64 || (c->is_950 && !c->p && element_count(c->s) == 1));
}

static float int8_part(const mm *c, site at)
{
    const ascq_tensor *bias = bias_of(c, at.rank);
    const bool adds_integers = bias && c->is_all_reduce && c->bug != BIAS_LAST;
    float a = (float)(int32_t)(integer_sum(c, at) +
                               (adds_integers ? load_code(bias->data, 32, at.column) : 0));
    float s = channel_scale(c, at);
    if (bias && !c->is_all_reduce && c->bug == BIAS_FIRST && (c->p || !has_fixpipe(c))) {
        a += load_value(bias, at.column);
        bias = NULL;
    }
    float v = 0.0f;
    if (has_fixpipe(c)) {
        v = a * bits_float(float_bits(s) & 0xFFFFE000);
        v = c->p ? between_steps(c, v, true) : v;
        bias = c->is_all_reduce || c->p || c->bug == DROPPED_BIAS_ADDED ? bias : NULL;
    } else if (c->is_all_reduce && !c->is_950) {
        s = c->s->dtype == ASCQ_BFLOAT16 && element_count(c->s) > 1 ? s : s + 0.0f;
        v = c->p ? a * s + 0.0f : a * s;
    } else {
        v = a * s;
    }
    v = by_token(c, at, v);
    return bias && !adds_integers ? v + load_value(bias, at.column) : v;
}

static float part_of(const mm *c, site at)
{
    float v = c->is_int8 ? int8_part(c, at) : float_part(c, at);
    bool saturate = has_fixpipe(c) && !c->p;
    if (c->x3 && c->bug != MISSING_X3 && !(c->bug == X3_ADDED_ONCE && at.rank > 0)) {
        v = between_steps(c, v, saturate) + load_value(&c->x3[at.rank], at.row * c->n + at.column);
        saturate = false;
    }
    return c->bug == RANKS_SUMMED_IN_FLOAT32 && c->summing != IN_INT8 ? v : stored(c, v, saturate);
}

static float to_int8(float value)
{
    const float half = round_to(ASCQ_FLOAT16, value);
    return isnan(half) ? 0.0f : (float)(int)rintf(fminf(fmaxf(half, -128.0f), 127.0f));
}

/* A float16 division that leans gives the float16 beside the nearest. */
static float quotient_of(const mm *c, float part, float c1)
{
    device unit = *c->device;
    unit.flushes = false;
    const float wide = device_divide(&unit, part, c1);
    const float half = round_to(ASCQ_FLOAT16, part / c1);
    if (c->dtype != ASCQ_FLOAT16)
        return wide;
    if (unit.divide == NEAREST || !isfinite(half) || half == 0)
        return half;
    const format *f16 = format_of(ASCQ_FLOAT16);
    const bool grows = fabsf(wide) > fabs((double)part / c1);
    return decode(f16, encode(f16, half, ASCQ_RINT, false) + (grows ? 1U : UINT32_MAX));
}

static float sum_in_int8(const mm *c, const float parts[], size_t count, size_t column)
{
    const float c1 = load_value(c->c1, column);
    const float c2 = load_value(c->c2, column);
    float total = 0.0f;
    for (size_t i = 0; i < count; i++)
        total += to_int8(quotient_of(c, parts[i], c1));
    device unit = *c->device;
    unit.flushes = false;
    return to_int8(total * device_divide(&unit, c1, c2)) * c2;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static float sum_by_halves(const mm *c, const float parts[], size_t count)
{
    if (count == 1)
        return parts[0];
    return narrowed(c->device, c->dtype,
                    sum_by_halves(c, parts, count / 2) +
                        sum_by_halves(c, parts + count / 2, count - count / 2));
}

/* HCCL follows the device's way of adding along K: in pairs, in float32, from +0, or in turn. */
static float sum_of_parts(const mm *c, const float parts[], size_t count, size_t column)
{
    if (c->summing == IN_INT8)
        return sum_in_int8(c, parts, count, column);
    const sum_order style = c->summing == BY_HCCL ? c->device->order : IDEAL_SUM;
    const bool is_wide =
        c->bug == RANKS_SUMMED_IN_FLOAT32 || style == EIGHT_LANES ||
        (c->summing == IN_FLOAT32) != (c->bug == OTHER_SUM_PRECISION && c->summing != BY_HCCL);
    if (style == PAIRWISE && !is_wide)
        return sum_by_halves(c, parts, count);
    float sum =
        c->summing == FROM_ZERO || c->summing == IN_FLOAT32 || style == BACKWARD ? 0.0f : -0.0f;
    for (size_t i = 0; i < count; i++)
        sum = is_wide ? sum + parts[i] : narrowed(c->device, c->dtype, sum + parts[i]);
    return sum;
}

static float sum_of_ranks(const mm *c, size_t owner, size_t element)
{
    size_t order[SAMPLE_MAX_RANKS];
    order_ranks(c->summing == IN_FLOAT32 ? MODEL_RING : c->device->ranks, c->ranks, 0, element,
                order);
    for (size_t i = c->ranks - 1; c->summing == FROM_OWNER && i > 0; i--)
        if (order[i] == owner) {
            order[i] = order[i - 1];
            order[i - 1] = owner;
        }
    float parts[SAMPLE_MAX_RANKS + 1];
    size_t count = 0;
    for (size_t i = 0; i < c->ranks; i++) {
        const float part = part_of(c, (site){order[i], order[i], element / c->n, element % c->n});
        if (c->bug != MISSING_RANK || order[i] + 1 < c->ranks || c->ranks == 1)
            parts[count++] = part;
        if (c->bug == DOUBLED_RANK && order[i] == owner && c->ranks > 1)
            parts[count++] = part;
    }
    return narrowed(c->device, c->dtype, sum_of_parts(c, parts, count, element % c->n));
}

static void reduce(const mm *c, const ascq_tensor *y)
{
    const size_t count = element_count(y);
    for (size_t rank = 0; rank < c->ranks; rank++) {
        const size_t band = c->is_all_reduce ? 0 : (rank + (c->bug == NEIGHBOURS_BAND)) % c->ranks;
        if (rank > 0 && c->is_all_reduce)
            memcpy(y[rank].data, y[0].data, y[0].bytes);
        else
            for (size_t i = 0; i < count; i++)
                store_value(&y[rank], i, sum_of_ranks(c, band, band * count + i));
    }
}

static void gather(const mm *c, const ascq_tensor *x1, const outcome *result)
{
    const size_t band = c->m * c->n;
    for (size_t rank = 0; rank < c->ranks; rank++)
        for (size_t slot = 0; slot < c->ranks; slot++) {
            const size_t source = (slot + (c->bug == GATHERS_FROM_ITSELF ? rank : 0)) % c->ranks;
            const bool arrives = c->bug != MISSING_RANK || source + 1 < c->ranks;
            for (size_t i = 0; i < band; i++)
                store_value(&result->outputs[0][rank], slot * band + i,
                            arrives ? part_of(c, (site){source, rank, i / c->n, i % c->n}) : 0.0f);
            if (result->outputs[1] && arrives)
                memcpy((char *)result->outputs[1][rank].data + slot * x1->bytes, x1[source].data,
                       x1->bytes);
        }
}

static summing summing_of(mm *c, ascq_comm_mode mode, ascq_soc soc)
{
    if (c->c1 && c->bug != COMM_SCALES_IGNORED)
        return IN_INT8;
    if (mode == ASCQ_COMM_AIV)
        return !c->is_int8 && soc != ASCQ_ASCEND910_93 && c->m <= 2048 && c->n > 512 ? FROM_ZERO
                                                                                     : FROM_OWNER;
    if (!c->is_950 || (c->ranks != 4 && c->ranks != 8))
        return BY_HCCL;
    if (c->is_all_reduce)
        return c->is_int8 && mode == ASCQ_COMM_CCU && c->ranks == 8 && c->k >= 4608 ? BY_HCCL
                                                                                    : IN_FLOAT32;
    /* Some devices have the newer scatter, and so it is no bug to add in 16 bits. */
    if (mode == ASCQ_COMM_CCU && c->bug == OTHER_SUM_PRECISION)
        c->bug = NO_BUG;
    return mode == ASCQ_COMM_CCU && c->device->add == NEAREST ? IN_FLOAT32 : BY_HCCL;
}

static float *weight_columns(const mm *c, const ascq_tensor *x2, bool is_transposed)
{
    const size_t width = last_dim(x2);
    const size_t strip = 256 / (size_t)ascq_dtype_bits(x2->dtype);
    const size_t padded_rows = round_up(row_count(x2), 16);
    float *values = new_floats(c->n * c->k);
    for (size_t i = 0; i < c->n * c->k; i++) {
        size_t index = is_transposed ? i : i % c->k * c->n + i / c->k;
        if (x2->layout == ASCQ_FRACTAL_NZ && c->bug != NZ_READ_AS_ND)
            index = (index % width / strip * padded_rows + index / width) * strip +
                    index % width % strip;
        values[i] = load_value(x2, index);
    }
    return values;
}

void mm_kernel(const device *device, const sample *call, const outcome *result)
{
    ascq_mm_reduce_attrs attrs;
    READ_ATTRS(attrs, call);
    const ascq_tensor *x1 = call->inputs[0];
    const bool is_all_reduce = !strcmp(call->op->name, "mm_all_reduce");
    mm c = {.device = device,
            .bug = device->bug,
            .is_950 = result->plan.soc == ASCQ_ASCEND950,
            .is_all_reduce = is_all_reduce,
            .gathers = !strcmp(call->op->name, "all_gather_mm"),
            .is_int8 = x1->dtype == ASCQ_INT8,
            .dtype = result->plan.outputs[0].dtype,
            .ranks = (size_t)call->ranks,
            .m = row_count(x1),
            .k = last_dim(x1),
            .n = last_dim(&result->plan.outputs[0]),
            .bias = optional_input(call, 2),
            .x3 = is_all_reduce ? optional_input(call, 3) : NULL,
            .s = optional_input(call, 4),
            .p = optional_input(call, is_all_reduce ? 5 : 3),
            .c1 = optional_input(call, 6),
            .c2 = optional_input(call, 7),
            .terms = {new_floats(last_dim(x1) + BIAS_TILE), new_floats(last_dim(x1) + BIAS_TILE)}};
    c.summing = summing_of(&c, attrs.comm_mode, result->plan.soc);
    const bool flips = c.bug == TRANSPOSED_RIGHT && call->inputs[1]->layout == ASCQ_ND;
    for (size_t rank = 0; rank < c.ranks; rank++) {
        c.x1[rank] = matrix_lines(&x1[rank], c.m, c.k, true);
        c.x2[rank] = weight_columns(&c, &call->inputs[1][rank], attrs.is_trans_b != flips);
    }
    if (c.gathers)
        gather(&c, x1, result);
    else
        reduce(&c, result->outputs[0]);
    for (size_t rank = 0; rank < c.ranks; rank++) {
        free(c.x1[rank]);
        free(c.x2[rank]);
    }
    free(c.terms[0]);
    free(c.terms[1]);
}
