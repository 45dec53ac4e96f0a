/* What a family's faults.c gives the diagnosis: its known bugs, and the model with one of them. */
#ifndef ASCQ_CHECK_FAULTS_H
#define ASCQ_CHECK_FAULTS_H

#include "check/checker.h"

/* docs/check-diagnosis.md describes each. Their ids are in check/diagnosis.c. */
typedef enum {
    NO_FAULT,
    ROUNDING_MODE,
    FLOOR_HALF,
    NO_SATURATION,
    SATURATION_MODE,
    NARROW_RANGE,
    FLUSHED_SUBNORMALS,
    DOUBLE_ROUNDING,
    MISSING_OFFSET,
    WRONG_SCALE_AXIS,
    LOST_LAST_SCALE,
    SHIFTED_SCALE,
    SQRT_ORDER,
    MISSING_SQRT_MODE,
    OFFSET_BEFORE_SCALE,
    FUSED_MULTIPLY_ADD,
    HALF_PRECISION_ARITHMETIC,
    DIVIDED_BY_SCALE,
    NZ_AS_ND,
    SWAPPED_HALVES,
    INTERLEAVED_HALVES,
    MISSING_WEIGHT,
    MISSING_CLAMP,
    WRONG_CLAMP,
    GROUP_RUNNING_SUMS_FAULT,
    GROUPS_IGNORED,
    SCALE_CODE_OFF_BY_ONE,
    MISSING_MIN_PEAK,
    ROUND_SCALE_IGNORED,
    SIGNED_PEAK,
    UNROUNDED_INTERMEDIATE,
    TRANSPOSED_OPERAND,
    LOST_K_TAIL,
    ACCUMULATOR_16BIT,
    MISSING_CLIP_RATIO,
    RANK_ORDER,
    MISSING_RANK,
    DOUBLED_RANK,
    E8M0_ZERO_SCALE,
    WRONG_RANK_DATA,
    FLOAT32_RANK_SUM,
    INACCURATE_EXP,
    SWAPPED_NIBBLES,
    FLIPPED_BIT,
    UNWRITTEN_REGION
} fault_kind;

/* The two numbers mean what the family that lists the fault says. */
typedef struct fault {
    fault_kind kind;
    int variant;
    int64_t amount;
} fault;

/* An element on which faults are tried. */
typedef struct {
    place at;
    float likeliest;   /* With the fault, on a device that takes no freedom. */
    range allowed;     /* With the fault, on a usual device. NO_VALUE if that cannot be told. */
    bool is_unwritten; /* With the fault, the kernel does not write it. */
    float
        faultless; /* The diagnosis's own: `likeliest` without a fault, if that allows the value. */
} probe;

typedef struct diagnosis diagnosis;

struct op_faults {
    /* Calls `consider` for each fault that the call could have, the commonest first. */
    void (*list)(const job *job, diagnosis *diagnosis);
    /* Fills in the probes. `memory` starts zeroed and lasts for the diagnosis. With a transport,
     * all ranks call this together, each with its own probes. */
    ascq_status (*predict)(const job *job, fault fault, probe *probes, size_t count, void *memory);
    size_t (*memory_bytes)(const job *job); /* May be NULL. */
    /* How many of the wrong elements, and how many others, to try at most. */
    size_t errors_tried;
    size_t others_tried;
};

/* Tries a fault, and keeps it with these words if it explains the errors. */
void consider(diagnosis *diagnosis, fault fault, const char *words, ...) PRINTF_LIKE(3);

/* The faults of the cast into an output. */
void consider_cast_faults(diagnosis *diagnosis, encoding to);

/* The value that a cast gives with a fault; a fault of another step changes nothing. */
float faulty_cast(fault fault, encoding to, float value);

/* What one rank adds to an element of a reduction: two numbers, as the family likes. */
typedef struct {
    float first;
    float second;
} contribution;

typedef contribution contribution_of(const void *context, int source, place at);

/* Room for the contributions to `count` probes, and for asking for them. */
size_t contributions_bytes(const job *job, size_t count);

/* Gives each rank's contribution to each probe, at [source * count + i] of `memory`, which has
 * room for `most` probes. With a transport, each rank works out its own for the probes of all. */
ascq_status gather_contributions(const job *job, const probe *probes, size_t count, size_t most,
                                 contribution_of *contribute, const void *context, void *memory);

static inline bool is_told(const probe *probe)
{
    return has_numbers(probe->allowed) || probe->allowed.has_nan;
}

static inline void predict_exactly(probe *probe, float value)
{
    probe->likeliest = value;
    probe->allowed = only(value);
}

/* For a value that the device's freedoms move by up to `part` of itself. */
static inline void predict_nearly(probe *probe, float value, float part)
{
    probe->likeliest = value;
    probe->allowed = range_product(only(value), (range){1.0f - part, 1.0f + part, false});
}

#endif
