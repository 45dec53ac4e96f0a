/* swiglu_value() for vectors. */
#ifndef ASCQ_OPS_SWIGLU_GROUP_QUANT_VECTOR_ACTIVATION_H
#define ASCQ_OPS_SWIGLU_GROUP_QUANT_VECTOR_ACTIVATION_H

#include "formats/vector_decode.h"
#include "formats/vector_encode.h"
#include "formats/vector_exp.h"
#include "ops/swiglu_group_quant/gate_table.h"
#include "ops/swiglu_group_quant/reference.h"

/* What all rows of a call share. */
typedef struct {
    const float *gates; /* By the code of a; NULL for float32. */
    float gate_at_limit;
    size_t total_bytes; /* Of y. */
} activation_constants;

static inline activation_constants activation_constants_of(const job *job)
{
    const swiglu_call call = swiglu_call_of(job);
    return (activation_constants){swiglu_gate_table(call.x->dtype),
                                  swiglu_gate(call.attrs.clamp_limit),
                                  job->plan.outputs[SWIGLU_Y].bytes};
}

/* One row's. A weight of 1 and a `zero` of -0 change no value. */
typedef struct {
    const char *a;
    const char *b;
    const float *gates;
    bool clamps;
    float limit;
    float gate_at_limit;
    float weight;
    float zero;
} activation_row;

static inline activation_row activation_row_of(const swiglu_call *call,
                                               const activation_constants *constants, size_t row)
{
    const size_t half_bytes = call->hidden * (size_t)format_of(call->x->dtype)->bits / 8;
    const char *a = (const char *)call->x->data + 2 * row * half_bytes;
    return (activation_row){a,
                            a + half_bytes,
                            constants->gates,
                            call->clamps,
                            call->attrs.clamp_limit,
                            constants->gate_at_limit,
                            call->weight ? load_value(call->weight, row) : 1.0f,
                            call->adds_zero ? 0.0f : -0.0f};
}

ALWAYS_INLINE quad gate_quad(ascq_dtype dtype, activation_row row, size_t column)
{
    const quad a = load_quad(dtype, row.a, column);
    quad gates;
    if (dtype != ASCQ_FLOAT32) {
        FOR_QUAD (i)
            gates.part[i] =
                gather_by_u16(row.gates, row.a + (column + i * LANES) * sizeof(uint16_t));
        return gates;
    }
    const quad exps = exp_quad((quad){{-a.part[0], -a.part[1], -a.part[2], -a.part[3]}});
    FOR_QUAD (i)
        gates.part[i] = a.part[i] / (exps.part[i] + 1.0f);
    return gates;
}

ALWAYS_INLINE quad activation_quad(ascq_dtype dtype, activation_row row, size_t column)
{
    const quad gates = gate_quad(dtype, row, column);
    quad v = load_quad(dtype, row.b, column);
    FOR_QUAD (i) {
        vf32 gate = gates.part[i];
        if (row.clamps) {
            const vi32 is_above = load_values(dtype, row.a, column + i * LANES) > row.limit;
            gate = choose_f32(is_above, splat_f32(row.gate_at_limit), gate);
            v.part[i] = at_most(at_least(v.part[i], splat_f32(-row.limit)), splat_f32(row.limit));
        }
        v.part[i] = (gate * v.part[i]) * row.weight + row.zero;
    }
    return v;
}

/* Where a row of an output starts, or NULL without that output. */
static inline char *output_row(const ascq_tensor *output, size_t row_size, size_t row)
{
    return output
               ? (char *)output->data + row * row_size * (size_t)format_of(output->dtype)->bits / 8
               : NULL;
}

#endif
