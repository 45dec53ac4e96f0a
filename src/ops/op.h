/* What an operator gives the registry, and the checked call that its functions get. */
#ifndef ASCQ_OPS_OP_H
#define ASCQ_OPS_OP_H

#include "ascq/registry.h"
#include "ascq/transport.h"
#include "core/cpu.h"
#include "core/dtype.h"
#include "core/options.h"
#include "core/tensor.h"

enum {
    /* Elements in one piece of a loop. */
    REFERENCE_GRAIN = 1 << 14,
    FAST_GRAIN = 1 << 17
};

typedef struct key_row key_row;

/* A call that has been checked. */
typedef struct job {
    const ascq_op *op;
    int ranks;
    ascq_options options; /* With `soc` and `overflow_mode` resolved. */
    runner runner;
    ascq_error *error;
    ascq_attrs attrs; /* The operator's struct, complete. Each family copies it out by name. */
    /* One tensor a rank, or NULL. With a transport there is one, this process's. */
    const ascq_tensor *in[ASCQ_MAX_INPUTS];
    const ascq_tensor *out[ASCQ_MAX_OUTPUTS];
    ascq_plan plan;
    const key_row *row;
} job;

typedef ascq_status job_function(const job *job);

/* The arithmetic of one kernel. Each function writes every byte of the outputs, and all give the
 * same bytes. They share nothing with other calls, and return no ASCQ_INVALID. */
typedef struct {
    job_function *reference;
    job_function *fast[ISA_COUNT];
    job_function *distributed; /* Collectives: this process's rank, over the transport. */
} kernel_model;

struct key_row {
    ascq_key_row listed;
    bool (*fits)(const job *job, int key);
    const kernel_model *model;
};

typedef struct ascq_op_internals {
    const void *default_attrs;
    /* Checks dtypes, shapes and attributes. Fills the plan's outputs and what it ignores. */
    ascq_status (*plan)(job *job);
    /* Checks values, such as group counts, before anything is written. May be NULL. */
    job_function *check_values;
    /* Fills in a warning if values that have passed seem a mistake. May be NULL. */
    void (*warn_of_values)(const job *job, ascq_warning *warning);
    const key_row *keys;
    size_t key_count;
    uint32_t nz_inputs; /* Bit i: input i may be FRACTAL_NZ. */
    const struct op_data *data;
    const struct op_bounds *bounds;
    const struct op_faults *faults;
} op_internals;

/* Fills `job` as far as the plan. Reads no data. The message does not yet name the operator. */
ascq_status plan_job(const ascq_call *call, const ascq_options *options, job *job,
                     ascq_error *error);

/* Checks the buffers of a planned job's inputs, and their values. */
ascq_status check_job_inputs(const job *job);

/* For inputs that have passed that check. The id is empty if there is no warning. */
void find_input_warning(const job *job, ascq_warning *warning);

/* Runs a job whose inputs and `out` are checked, through its row of the key table. */
ascq_status run_job(const job *job);

/* How many tensors each input and output has in this process. */
static inline int local_ranks(const job *job)
{
    return job->options.transport ? 1 : job->ranks;
}

/* Whether the caller wants the outputs of `rank`. The others have no buffers. */
static inline bool wants_rank(const job *job, int rank)
{
    return job->options.only_rank == ASCQ_ALL_RANKS || job->options.only_rank == rank;
}

static inline bool runs_on(const job *job, uint32_t socs)
{
    return (socs & BIT(job->options.soc)) != 0;
}

/* Whether float16 and bfloat16 results saturate. float32 ones never do. */
static inline bool saturates(const job *job)
{
    return job->options.overflow_mode == ASCQ_SATURATION;
}

/* For warn_of_values: `counts` add up to `total`, and should to no more than `rows`. */
void warn_of_running_sums(ascq_warning *warning, const char *counts, int64_t total, size_t rows);

/* For plans: adds the next output. */
void add_output(job *job, ascq_tensor output);

/* For plans: adds an output with the shape and layout of `x`. 4-bit rows must be whole bytes, and
 * int32 stands for int4, eight to an element. */
ascq_status add_quantized_output(job *job, const ascq_tensor *x, ascq_dtype dtype);

/* For plans: the e8m0 scales of rows of `count` elements, [..., ceil(count / 64), 2]. The leading
 * dimensions are the first `leading` of `model`. */
ascq_tensor mx_scales_shape(const ascq_tensor *model, int leading, size_t count);

/* For plans: refuses what only the device's tiling cannot do, unless the caller lifted that. */
ascq_status hardware_limit(const job *job, const char *format, ...) PRINTF_LIKE(2);

/* The condition of a row that takes every call. */
bool always(const job *job, int key);

/* For models: zeroes an output from an element on, which must start a byte. */
void clear_from(const ascq_tensor *output, size_t element);

/* For a family's tables. */
#define ATTR(type, field, kind, choices, about)                                                    \
    {                                                                                              \
#field, about, kind, offsetof(type, field), choices                                        \
    }
extern const char *const accumulate_names[];
#define ACCUMULATE_ATTR(type)                                                                      \
    ATTR(type, accumulate, ASCQ_ATTR_CHOICE, accumulate_names,                                     \
         "not the kernel's: float32 is faster than exact, and promises no bits")
#define TABLE(array) array, COUNT_OF(array)
/* The bit of an attribute in ignored_attrs. Tables list attributes in the order of the struct. */
#define ATTR_BIT(type, field) BIT(offsetof(type, field) / sizeof(uint32_t) - 1)

#endif
