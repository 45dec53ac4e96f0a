/* A call of any operator: plan it, give its outputs memory, run it. All functions of the library
 * may be called from several threads at once, and leave the floating-point environment as it was.
 */
#ifndef ASCQ_CALL_H
#define ASCQ_CALL_H

#include "ascq/options.h"
#include "ascq/tensor.h"

#define ASCQ_MAX_INPUTS 8
#define ASCQ_MAX_OUTPUTS 4
#define ASCQ_MAX_RANKS 1024
#define ASCQ_NOTE_SIZE 256

struct ascq_op;

/* Each operator's header has a function that makes one, such as ascq_flat_quant_call. It only
 * points at the tensors and the attributes, which must outlive it. */
typedef struct ascq_call {
    const struct ascq_op *op;
    int ranks; /* 1, unless the operator is a collective. */
    /* In the operator's order; NULL leaves an optional one out. Each points at one tensor a rank.
     * Ranks may share data. With a transport, each points at this process's tensor alone. */
    const ascq_tensor *inputs[ASCQ_MAX_INPUTS];
    const void *attrs; /* The operator's attribute struct or an ascq_attrs; NULL for defaults. */
} ascq_call;

typedef struct ascq_plan {
    ascq_soc soc;            /* ASCQ_DEFAULT_SOC for `cast`, which has no chip. */
    int key;                 /* The tiling key; ASCQ_ANY_KEY for `cast`, which has none. */
    int key_row;             /* The index for ascq_op_key. */
    const char *kernel;      /* The kernel's class name. */
    uint32_t ignored_inputs; /* Bit i: the kernel does not read input i. */
    uint32_t ignored_attrs;  /* Bit i: attribute i has no effect on this call. */
    int output_count;
    ascq_tensor outputs[ASCQ_MAX_OUTPUTS]; /* One rank's, with `bytes` set and `data` NULL. */
} ascq_plan;

/* Checks the call and picks its kernel. Reads no data, and only the first tensor of each input. */
ASCQ_API ascq_status ascq_plan_call(const ascq_call *call, const ascq_options *options,
                                    ascq_plan *plan, ascq_error *error);

/* How the kernel reads an input: the bytes that it needs, and the `strip` for ascq_convert_layout,
 * or 0 for ND. Some kernels have strips of their own, which ascq_tensor_bytes cannot know of. Like
 * the plan, this reads no data. */
ASCQ_API ascq_status ascq_input_storage(const ascq_call *call, const ascq_options *options,
                                        int input, size_t *bytes, int *strip, ascq_error *error);

/* Computes the call. `outputs` has one entry for each output of the plan, which points at one
 * tensor a rank, as in `inputs`. They must have the plan's dtypes and shapes, and overlap nothing.
 * Bytes that the kernel leaves unwritten become zero. */
ASCQ_API ascq_status ascq_run(const ascq_call *call, const ascq_tensor *const outputs[],
                              const ascq_options *options, ascq_error *error);

typedef struct ascq_warning {
    char id[32]; /* Stable, such as "running_sums". */
    char words[ASCQ_NOTE_SIZE];
} ascq_warning;

/* Looks for values that the kernel takes but that seem a mistake, such as counts that look like
 * running sums. The id is empty if there are none. It reads no large input. */
ASCQ_API ascq_status ascq_input_warning(const ascq_call *call, const ascq_options *options,
                                        ascq_warning *warning, ascq_error *error);

#endif
