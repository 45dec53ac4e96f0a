#include "data/solved_site.h"

#include "data/grid.h"
#include "formats/exp.h"

#define LARGEST_SUM 0x1p30 /* With a bias on top, x still fits. */

static double entry_for(const outline *o, table_use use, size_t row, size_t group, size_t offset)
{
    const reading *how = &o->tables[use].reading;
    if (!o->tables[use].tensor)
        return table_entry(o, use, 0);
    const size_t line = how->by_group ? group : row % how->lines;
    return table_entry(o, use, line * how->width + (how->width > 1 ? offset : 0));
}

site site_at(const outline *o, size_t row, size_t column)
{
    const size_t group = group_of_row(&o->groups, row);
    site at = {.o = o,
               .row_scale = (float)entry_for(o, ROW_SCALE, row, group, 0),
               .scale = (float)entry_for(o, SCALE, row, group, column),
               .offset = (float)entry_for(o, OFFSET, row, group, column)};
    at.scale = at.scale == 0.0f ? 1.0f : at.scale;
    at.b.scale = 1.0f;
    for (size_t half = 0; o->is_gated && half < 2; half++) {
        const size_t offset =
            o->gate_part >= EVEN_ELEMENTS ? 2 * column + half : half * o->geometry.columns + column;
        *(is_gate(o, offset) ? &at.a : &at.b) =
            (dequantization){entry_for(o, INTEGER_BIAS, row, group, offset),
                             (float)entry_for(o, COLUMN_SCALE, row, group, offset),
                             (float)entry_for(o, FLOAT_BIAS, row, group, offset)};
    }
    return at;
}

static float dequantized(const site *at, dequantization by, double x)
{
    return (float)(x + by.addend) * by.scale * at->row_scale + by.bias;
}

static double quantized(const site *at, dequantization by, double wanted)
{
    const double x = isnan(wanted) ? 0.0 : (wanted - by.bias) / at->row_scale / by.scale;
    if (at->o->x_dtype != ASCQ_INT32)
        return nudged(at->o->x_dtype, (float)(by.bias == 0.0f && wanted == 0.0 ? wanted : x), 0);
    return rint(fmax(fmin(x, LARGEST_SUM), -LARGEST_SUM)) - by.addend;
}

static float swish(float a, float alpha)
{
    return a * alpha >= OPEN_GATE ? a : a / (exp_rounded(a * -alpha) + 1.0f);
}

float gate_value(const outline *o, float a)
{
    return isnan(o->alpha) ? min_or_nan(swish(a, 1.0f), o->limit)
                           : swish(min_or_nan(a, o->limit), o->alpha);
}

static float gate_of(const site *at, double x)
{
    return gate_value(at->o, dequantized(at, at->a, x));
}

float value_at(const site *at, operands x)
{
    const outline *o = at->o;
    float v = dequantized(at, at->b, x.b);
    if (o->is_gated)
        v = gate_of(at, x.a) * (max_or_nan(min_or_nan(v, o->limit), -o->limit) + o->glu_bias);
    return o->is_static ? v / at->scale + at->offset : v * at->scale;
}

operands operands_of(const site *at, float a, float b)
{
    return (operands){at->o->is_gated ? quantized(at, at->a, a) : 0.0, quantized(at, at->b, b)};
}

operands solve(const site *at, float a, double wanted)
{
    const outline *o = at->o;
    double v = o->is_static ? (wanted - at->offset) * at->scale : wanted / at->scale;
    operands x = {0};
    if (o->is_gated) {
        x.a = quantized(at, at->a, a);
        v = v / gate_of(at, x.a) - o->glu_bias;
    }
    x.b = quantized(at, at->b, v);
    return x;
}

operands moved(const site *at, operands x, int count)
{
    const ascq_dtype dtype = at->o->x_dtype;
    const double sum = x.b + at->b.addend;
    if (dtype == ASCQ_INT32)
        x.b += count * (1 + rint(fabs(sum) * (at->b.bias == 0.0f ? 0x1p-17 : 0x1p-23)));
    else
        x.b = nudged(dtype, (float)x.b, dtype == ASCQ_FLOAT32 ? 8 * count : count);
    return x;
}
