/* Simulated devices: each operator as a kernel would run it, with the liberties that a correct one
 * may take and, perhaps, one bug. They share only the number formats with the library. */
#ifndef ASCQ_BENCH_DEVICE_H
#define ASCQ_BENCH_DEVICE_H

#include "core/tensor.h"
#include "formats/element.h"
#include "support/sample.h"

/* bugs.c says what each one is. */
typedef enum {
    NO_BUG,
    /* In the stores of any operator. */
    UNWRITTEN_TAIL,
    UNWRITTEN_ROW,
    UNWRITTEN_BLOCKS,
    SWAPPED_NIBBLES,
    FLIPPED_SIGN,
    /* In casts. */
    TIES_AWAY,
    TRUNCATES,
    IGNORES_ROUND_MODE,
    FLOOR_OF_HALF_MORE,
    NO_SATURATION,
    SATURATION_MODE,
    NARROW_RANGE,
    FLUSHED_SUBNORMALS,
    DOUBLE_ROUNDING,
    /* In scales. */
    WRONG_SCALE_AXIS,
    LAST_SCALE_ZERO,
    LAST_SCALE_STALE,
    SHIFTED_SCALE,
    SCALE_CODE_TOO_HIGH,
    SCALE_HALVED,
    DIVIDES_BY_SCALE,
    SIGNED_AMAX,
    MISSING_MIN_AMAX,
    IGNORES_ROUND_SCALE,
    MISSING_CLIP_RATIO,
    E8M0_ZERO_NOT_ZERO,
    /* In the steps of the arithmetic. */
    MISSING_OFFSET,
    OFFSET_FIRST,
    OTHER_SQRT_ORDER,
    IGNORES_SQRT_MODE,
    FUSED_MULTIPLY_ADD,
    HALF_PRECISION,
    UNROUNDED_INTERMEDIATE,
    SWAPPED_HALVES,
    INTERLEAVED_HALVES,
    MISSING_WEIGHT,
    MISSING_CLAMP,
    GATE_CLAMPED_BELOW,
    FAST_SIGMOID,
    /* In layouts and groups. */
    NZ_READ_AS_ND,
    NZ_NOT_REPACKED,
    OTHER_GROUP_FORM,
    IGNORES_GROUPS,
    /* In sums. */
    TRANSPOSED_LEFT,
    TRANSPOSED_RIGHT,
    LOST_LAST_TERM,
    LOST_LAST_TILE,
    NARROW_ACCUMULATOR,
    NARROW_BETWEEN_TILES,
    /* In collectives. */
    MISSING_RANK,
    DOUBLED_RANK,
    SUMS_FROM_RANK_0,
    RANKS_SUMMED_IN_FLOAT32,
    NEIGHBOURS_BAND,
    B_OF_RANK_0,
    GATHERS_FROM_ITSELF,
    SCALES_OF_RANK_0,
    TOKEN_SCALES_NOT_GATHERED,
    BIAS_ADDED_ONCE,
    BIAS_OF_RANK_0,
    DROPPED_BIAS_ADDED,
    MISSING_X3,
    X3_ADDED_ONCE,
    OTHER_SUM_PRECISION,
    COMM_SCALES_IGNORED,
    /* In quantized layers. */
    NEXT_ROWS_SCALE,
    NEXT_BLOCKS_SCALE,
    NEXT_GROUPS_WEIGHT,
    WEIGHT_OF_FIRST_BATCH,
    EARLY_GROUP_EDGE,
    ND_READ_AS_NZ,
    UNTRUNCATED_SCALE,
    TRUNCATED_SCALE,
    ROUNDED_SCALE,
    OTHER_SCALE_ORDER,
    MIXED_SCALE_ORDERS,
    OTHER_VERSION,
    /* In quantizers. */
    MISSING_LAST_SCALES,
    MISSING_ROW_SCALE,
    MULTIPLIES_BY_SCALE,
    NEXT_GROUPS_LINE,
    LATE_GROUP_EDGE,
    NEGATED_OFFSET,
    OFFSET_AFTER_ROUNDING,
    MISSING_BIAS,
    BIAS_FIRST,
    BIAS_LAST,
    BIAS_ADDED_AS_FLOAT,
    MISSING_GLU_ALPHA,
    MISSING_GLU_BIAS,
    AMAX_WITHOUT_TAIL,
    AMAX_BEFORE_SCALES,
    NO_GAP,
    TOP_ONE_TOO_HIGH,
    IGNORES_DST_TYPE_MAX,
    SCALE_BY_DIVISION,
    INVERTED_SCALE,
    OTHER_MX_RULE,
    IGNORES_LOW_BOUND,
    THROUGH_BFLOAT16,
    LEAST_CODE_NOT_ZERO,
    UNPAIRED_SCALES,
    SPARE_CODE_NOT_ZERO
} bug;

/* Which float32 an inexact step gives. */
typedef enum {
    NEAREST,
    UPWARD,
    DOWNWARD,
    INWARD,
    OUTWARD,
    ERRATIC /* Up or down, by a hash of the value. */
} lean;

typedef enum {
    IDEAL_SUM, /* Exact, and rounded once. */
    FORWARD,
    BACKWARD,
    BLOCKS_OF_16,
    EIGHT_LANES,
    FOUR_SPLITS,
    PAIRWISE
} sum_order;

typedef enum {
    MODEL_RING,
    REVERSED_RING,
    RING_BY_TILE, /* The owner first, then round the ring from a rank that depends on the tile. */
    SHUFFLED_RANKS
} rank_order;

/* All zeros is the ideal device. */
typedef struct {
    const char *name;
    lean exp;
    lean divide;
    bool flushes; /* exp and division, their subnormal operands and results. */
    sum_order order;
    lean add;
    rank_order ranks;
    bool meets_nan_quirks; /* Where a kernel may do something else with a unit that has a NaN. */
    bool has_other_tiling; /* The less likely order of scales; K split between cores. */
    uint8_t dirt;          /* What the outputs held before. */
    bug bug;
} device;

/* Writes the outputs of `call`, as far as the kernel does. */
typedef void kernel(const device *device, const sample *call, const outcome *result);

kernel cast_kernel, quant_kernel, swiglu_kernel, flat_kernel, reduce_kernel, mc2_kernel, mm_kernel;
kernel dynamic_kernel, mx_kernel, quantize_kernel, dequant_kernel;
kernel matmul_kernel, experts_kernel, experts_swiglu_kernel;

/* The caller frees it with outcome_free. */
outcome *run_device(const device *device, kernel *kernel, const sample *call);

/* Zeroed, and freed with free(). */
float *new_floats(size_t count);
double *new_doubles(size_t count);

/* Stores an element of a quantized output, where the bugs of casts strike. */
void store_cast(const device *device, const ascq_tensor *output, size_t index, float value,
                ascq_rounding rounding, bool saturate);

/* The same where int32 is not packed int4. */
void store_as(const device *device, ascq_dtype dtype, void *data, size_t index, float value,
              ascq_rounding rounding, bool saturate);

static inline ascq_rounding usual_rounding(ascq_dtype dtype)
{
    return dtype == ASCQ_HIFLOAT8 ? ASCQ_ROUND : ASCQ_RINT;
}

/* A cast to a 16-bit dtype between two steps. */
float narrowed(const device *device, ascq_dtype dtype, float value);

float device_exp(const device *device, float x);
float device_divide(const device *device, float a, float b);

/* The float32 that `lean` picks for `exact`. A value that float32 holds stays. */
float rounded(lean lean, double exact);

/* The largest magnitude, or NaN if there is one. */
float device_amax(const device *device, const float *values, size_t count);

/* Quantizes `count` bfloat16 values under the e8m0 `code`; by 0 if the block `vanishes`. */
void store_float4_block(const device *device, const ascq_tensor *output, size_t first,
                        const float *values, size_t count, uint32_t code, bool vanishes);

/* Stores the e8m0 scale `index`, in an output with `per_row` of them to a row. */
void store_scale_code(const device *device, const ascq_tensor *scales, size_t index, size_t per_row,
                      uint32_t code);

#define NO_GROUP SIZE_MAX

/* The line of its tables that a row takes. `list` may be NULL. */
size_t device_group(const device *device, const ascq_tensor *list, bool holds_ends, size_t row);

/* Steps that several quantizers have, each with the bugs that strike there. */
float given_scale(const device *device, const ascq_tensor *scales, size_t index);
float with_offset(const device *device, float q, float offset);
size_t reduced_count(const device *device, size_t count);
float target_top(const device *device, ascq_dtype dtype);
float held(const device *device, const ascq_tensor *x, float value);
void store_scale(const device *device, const ascq_tensor *scales, size_t index, bool is_last,
                 float scale);

enum {
    TILE_DEPTH = 256 /* The terms between the roundings of NARROW_BETWEEN_TILES. */
};

/* The matrix unit: a float32 sum of exact products. `dtype` is that of a narrow accumulator. */
float device_dot(const device *device, const float *a, const float *b, size_t count,
                 ascq_dtype dtype);

/* The same from `start`, for factors beyond the range of float32. */
float wide_dot(const device *device, const double *a, const double *b, size_t count, float start,
               ascq_dtype dtype);

/* How many terms a sum has, if a bug loses its tail. */
size_t kept_terms(const device *device, size_t count);

/* The order in which the ranks' parts of an element are added. */
void order_ranks(rank_order style, size_t ranks, size_t owner, size_t element, size_t order[]);

/* A stored matrix as floats, with element (line, k) at `line * depth + k`. */
float *matrix_lines(const ascq_tensor *matrix, size_t lines, size_t depth, bool k_is_last);

/* The attributes of `call`, as the operator's own struct. */
#define READ_ATTRS(into, call) memcpy(&(into), &(call)->attrs, sizeof(into))

static inline const ascq_tensor *optional_input(const sample *call, int index)
{
    return call->has_input[index] ? call->inputs[index] : NULL;
}

#endif
