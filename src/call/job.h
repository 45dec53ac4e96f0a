/* What an operator gives the registry, and the checked call that its functions get. */
#ifndef ASCQ_CALL_JOB_H
#define ASCQ_CALL_JOB_H

#include "ascq/transport.h"
#include "call/signature.h"
#include "core/cpu.h"
#include "core/dtype.h"
#include "core/options.h"
#include "core/tensor.h"

enum {
    /* Elements in one piece of a loop. */
    REFERENCE_GRAIN = 1 << 14,
    FAST_GRAIN = 1 << 17
};

/* A call that has been checked. */
typedef struct job {
    const ascq_op *op;
    int ranks;
    ascq_options options; /* With `soc` and `overflow_mode` resolved. */
    runner runner;
    ascq_error *error;
    ascq_attrs attrs; /* The operator's struct, complete. */
    /* One tensor a rank, or NULL. With a transport there is one, this process's. */
    const ascq_tensor *in[ASCQ_MAX_INPUTS];
    const ascq_tensor *out[ASCQ_MAX_OUTPUTS];
    ascq_plan plan;
    bool is_check; /* So the golden must be exact, whatever `accumulate` says. */
} job;

/* The attributes of a job, as the operator's own struct. */
#define ATTRS_OF(type, job) (*(type *)memcpy(&(type){0}, &(job)->attrs, sizeof(type)))

typedef ascq_status job_function(const job *job);

typedef struct {
    ascq_key_row listed;
    bool (*fits)(const job *job, int key);
} key_row;

struct steps;
struct explainer;

typedef struct ascq_op_internals {
    const op_signature *signature;
    /* Checks dtypes, shapes and attributes. Fills the plan's outputs and what it ignores. */
    ascq_status (*plan)(job *job);
    /* Checks values, such as group counts, before anything is written. May be NULL. */
    job_function *check_values;
    /* Fills in a warning if values that have passed seem a mistake. May be NULL. */
    void (*warn_of_values)(const job *job, ascq_warning *warning);
    /* The width of a FRACTAL_NZ input's strips, as input_strip gives it. NULL or 0: 32 bytes. */
    size_t (*nz_strip)(const job *job, int input);
    /* What a list's input of ROLE_GROUP_LIST holds: ROLE_COUNTS or ROLE_ENDS. May be NULL. */
    tensor_role (*group_role)(const job *job);
    const key_row *keys;
    size_t key_count;
    /* The arithmetic, as a list. NULL for a collective, or what only packs bits. */
    void (*steps)(const job *job, struct steps *s);
    /* Writes every byte of the outputs, the same on each instruction set, and returns no
     * ASCQ_INVALID. For a list it is run_steps. */
    job_function *run;
    job_function *distributed; /* Collectives: this process's rank, over the transport. */
    const struct op_data *data;
    const struct op_checks *checks; /* NULL for a list, from which they follow. */
    const struct op_quirks *quirks; /* What a list's checks cannot tell from it. May be NULL. */
    /* Tells of one element; see explain/explainer.h. NULL for a list. */
    ascq_status (*explain)(struct explainer *self);
} op_internals;

/* Fills `job` as far as the plan. Reads no data. The message does not yet name the operator. */
ascq_status plan_job(const ascq_call *call, const ascq_options *options, job *job,
                     ascq_error *error);

/* A given input by its elements: int32 that packs int4 becomes int4. */
ascq_tensor unpacked_input(const job *job, int input);

/* The width of a given input's strips, in the elements of unpacked_input; 0 for ND. */
size_t input_strip(const job *job, int input);

/* The bytes that an input needs, with its padding; 0 if it is absent. */
size_t input_bytes(const job *job, int input);

/* Checks that the input of a local rank is like the first, and has those bytes. */
ascq_status check_input_tensor(const job *job, int input, int rank);

/* Checks the buffers of a planned job's inputs, and their values. */
ascq_status check_job_inputs(const job *job);

/* For inputs that have passed that check. The id is empty if there is no warning. */
void find_input_warning(const job *job, ascq_warning *warning);

/* ascq_run and ascq_input_warning without a transport, for a call that differs from the planned one
 * only in its data. Of `options` it takes the threads, the instruction set and the progress. */
ascq_status run_as_planned(const job *planned, const ascq_tensor *const inputs[ASCQ_MAX_INPUTS],
                           const ascq_tensor *const outputs[], const ascq_options *options,
                           ascq_warning *warning, ascq_error *error);

/* Runs a job whose inputs and `out` are checked. */
static inline ascq_status run_job(const job *job)
{
    return (job->options.transport ? job->op->internals->distributed
                                   : job->op->internals->run)(job);
}

/* The role in this call, where the signature leaves a choice. */
static inline tensor_role input_role(const job *job, int input)
{
    const op_internals *internals = job->op->internals;
    const tensor_role role = internals->signature->inputs[input];
    if (role == ROLE_PACKED_SCALES && job->in[input] &&
        !dtype_in(job->in[input]->dtype, PACKED_DTYPES))
        return ROLE_SCALES;
    return role == ROLE_GROUP_LIST && internals->group_role ? internals->group_role(job) : role;
}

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

/* For models: zeroes an output from an element on, which must start a byte. */
void clear_from(const ascq_tensor *output, size_t element);

#endif
