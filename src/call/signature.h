/* What an operator's table says of its tensors and attributes, beyond the public ascq_op. */
#ifndef ASCQ_CALL_SIGNATURE_H
#define ASCQ_CALL_SIGNATURE_H

#include "ascq/registry.h"
#include "core/util.h"

/* What a tensor means, so that nothing is guessed from its dtype or its name. */
typedef enum {
    ROLE_VALUES,
    ROLE_PACKED_INT4, /* Values, of which an int32 holds eight int4. */
    ROLE_SCALES,
    ROLE_PACKED_SCALES, /* Scales: the words of packed_scale.h if 64 bits wide, and else plain. */
    ROLE_OFFSETS,       /* Added to scaled values, just before their cast. */
    ROLE_WEIGHTS,       /* A factor for each row of an activation. */
    ROLE_BIASES,
    ROLE_COUNTS,    /* The number of rows in each group. */
    ROLE_ENDS,      /* The row at which each group ends. */
    ROLE_GROUP_LIST /* Either of those, as an attribute says. */
} tensor_role;

enum {
    MAX_SAMPLE_LINES = 16
};

typedef struct {
    const void *default_attrs;
    tensor_role inputs[ASCQ_MAX_INPUTS];
    tensor_role outputs[ASCQ_MAX_OUTPUTS]; /* The data first; offsets right after their scales. */
    uint32_t nz_inputs;                    /* Bit i: input i may be FRACTAL_NZ. */
    uint32_t common_inputs;                /* Bit i: input i must be the same on all ranks. */
    const char *samples[MAX_SAMPLE_LINES]; /* Calls that reach every key; see samples.h. */
} op_signature;

const op_signature *signature_of(const ascq_op *op);

static inline bool lists_groups(tensor_role role)
{
    return role == ROLE_COUNTS || role == ROLE_ENDS || role == ROLE_GROUP_LIST;
}

/* An output by its elements: int32 that packs int4 becomes int4. */
ascq_tensor unpacked_output(const ascq_op *op, int output, const ascq_tensor *stored);

/* The same as a verdict counts them. Its codes have 32 bits, so a packed scale becomes two int32 in
 * a new last dimension: the half with the scale, and that with the offset. */
ascq_tensor judged_output(const ascq_op *op, int output, const ascq_tensor *stored);

/* For an operator's tables. */
#define TABLE(array) array, COUNT_OF(array)
#define ATTR(type, field, kind, choices, about)                                                    \
    {                                                                                              \
#field, about, kind, offsetof(type, field), choices                                        \
    }
extern const char *const accumulate_names[];
#define ACCUMULATE_ATTR(type)                                                                      \
    ATTR(type, accumulate, ASCQ_ATTR_CHOICE, accumulate_names,                                     \
         "not the kernel's: float32 is faster than exact, and promises no bits")

#endif
