/* Most quantizers end alike: y = cast(v * factor + addend), perhaps with a division, and often v is
 * just an input. The tuned path takes that end in one loop, and such an input as it is stored. */
#ifndef ASCQ_STEPS_SCALING_H
#define ASCQ_STEPS_SCALING_H

#include "steps/list.h"

enum {
    ALL_ALIKE = 0
};

/* One value for each `block` elements: 1, MX_BLOCK or ALL_ALIKE. Whole tiles of them can be read.
 */
typedef struct {
    const float *values;
    size_t block;
} run_operand;

typedef struct {
    ascq_dtype dtype; /* Of v. */
    const void *v;
    size_t count;
    run_operand factor;
    run_operand addend; /* May have no values. */
    bool divides;
    ascq_dtype target;
    void *codes;
    size_t total_bytes; /* Of the output. */
    size_t ahead;       /* The bytes from v to those that will be read next. */
} scaled_run;

typedef struct {
    void (*store_scaled)(const scaled_run *run);
    /* Raises amaxes[j] to the magnitudes of block j of 16-bit floats, as codes. */
    void (*raise_amaxes)(const void *codes, size_t count, size_t block, uint16_t *amaxes);
} scaling_forms;

DECLARE_TUNED(const scaling_forms, scaling_forms);

typedef struct {
    const scaling_forms *forms; /* NULL if the list ends otherwise, and for the reference. */
    const step *store;
    value v;
    value factor;
    value addend; /* Or ABSENT. */
    bool divides;
    bool is_raw; /* v is an input, and nothing else is computed or stored for an element. */
} scaling;

scaling find_scaling(const steps *s, ascq_isa isa);

#endif
