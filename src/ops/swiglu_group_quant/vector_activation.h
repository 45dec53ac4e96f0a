/* The steps up to v, as the hand kernels take them. */
#ifndef ASCQ_OPS_SWIGLU_GROUP_QUANT_VECTOR_ACTIVATION_H
#define ASCQ_OPS_SWIGLU_GROUP_QUANT_VECTOR_ACTIVATION_H

#include "formats/silu.h"
#include "formats/vector_decode.h"
#include "formats/vector_encode.h"
#include "formats/vector_exp.h"
#include "ops/swiglu_group_quant/op.h"
#include "steps/run.h"
#include "steps/units.h"

/* What all rows of a window share. */
typedef struct {
    const steps *s;
    const window_run *run;
    swiglu_call call;
    const float *gates; /* By the code of a; NULL for float32. */
    float gate_at_limit;
} swiglu_window;

static inline swiglu_window swiglu_window_of(const steps *s, const window_run *run)
{
    const swiglu_call call = swiglu_call_of(s->job);
    return (swiglu_window){s, run, call, silu_table(call.x->dtype),
                           call.clamps ? silu(call.attrs.clamp_limit) : 0.0f};
}

/* The task's spans count from the window's first row. */
static inline ascq_status for_rows(const window_run *run, span_task *task, void *context)
{
    return parallel_for(&run->runner, run->window.rows, ceil_div(1 << 15, run->window.columns), 0,
                        task, context);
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

/* Its columns count from the window's first. */
static inline activation_row activation_row_of(const swiglu_window *part, size_t row)
{
    const swiglu_call *call = &part->call;
    const size_t bytes = (size_t)format_of(call->x->dtype)->bits / 8;
    const size_t half_bytes = call->hidden * bytes;
    const char *a =
        (const char *)call->x->data + 2 * row * half_bytes + part->run->window.column * bytes;
    return (activation_row){a,
                            a + half_bytes,
                            part->gates,
                            call->clamps,
                            call->attrs.clamp_limit,
                            part->gate_at_limit,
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

/* Where a row of the window starts in an output, or NULL without that output. */
static inline char *output_row(const swiglu_window *part, int output, size_t row)
{
    return element_address(part->s, part->run, output, row, part->run->window.column);
}

static inline bool streams_to(const swiglu_window *part, const void *row)
{
    return should_stream(row, window_size(part->run->window) *
                                  (size_t)format_of(part->call.y_dtype)->bits / 8);
}

#endif
