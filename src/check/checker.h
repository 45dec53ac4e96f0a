/* One check under way: the device's outputs, and the tally of what was found in them. */
#ifndef ASCQ_CHECK_CHECKER_H
#define ASCQ_CHECK_CHECKER_H

#include "ascq/check.h"
#include "call/job.h"
#include "check/by_value.h"
#include "check/corrections.h"
#include "check/golden_sample.h"
#include "check/miss.h"
#include "check/where.h"

enum {
    KEPT_ERRORS = ASCQ_MAX_SAMPLED /* Of each output, for the diagnosis. */
};

/* A fair sample, the same whichever thread met its elements. */
typedef struct {
    size_t count;
    uint64_t limit; /* The highest priority among a full sample. */
    miss items[KEPT_ERRORS];
} miss_sample;

/* Sums over the elements whose range comes from a matmul. */
typedef struct {
    double count;
    double loose;       /* Those whose range has values of both signs, */
    double unbounded;   /* and those among them that have no bound. */
    double overflowing; /* The others that are not finite; */
    bool is_inexact; /* and whether one of these may have several values. The rest is of the finite.
                      */
    double squares;  /* Of the goldens. */
    double proven;   /* Half widths. */
    double likely;
} width_sums;

/* Elements whose cell of the map has its mark: the next so many, in row-major order. */
typedef struct {
    int rank;
    size_t first;
    size_t count;
} marked_run;

/* What one thread found in one output. An element that is not counted is identical. */
typedef struct {
    int64_t admissible;
    int64_t loosely_admitted; /* Among those, by a range with values of both signs. */
    int64_t wrong;
    int64_t not_judged;
    uint32_t failed_tests;
    miss first;
    miss worst;
    double worst_distance;
    error_spread spread;
    value_spread values;
    width_sums widths;
    marked_run marked[2]; /* The last as admissible, and as wrong. */
    miss_sample kept;
    miss_sample admitted; /* Of the admissible elements. Only their places and goldens are set. */
} tally;

typedef struct checker {
    const job *job;
    const struct op_checks *checks;
    struct steps *steps; /* NULL for a collective. */
    void *memory;        /* For what follows a failure; see op_checks.h. */
    const ascq_tensor *actual[ASCQ_MAX_OUTPUTS];
    bool proof_only;
    bool explains; /* One element, for which no output need be given. */
    ascq_verdict *verdict;
    ascq_evidence *evidence;
    golden_sample *samples; /* By output, as the next are. */
    corrections *corrections;
    tally *tallies; /* By worker, then output. After close_tallies, the first worker's has all. */
} checker;

/* Where a rank's tensors lie in the job's arrays. With a transport, only its own are there. */
static inline int local_rank(const job *job, int rank)
{
    return job->options.transport ? 0 : rank;
}

static inline bool is_local(const job *job, int rank)
{
    return !job->options.transport || job->options.transport->rank == rank;
}

static inline const ascq_tensor *output_shape(const checker *checker, int output)
{
    return &checker->verdict->outputs[output].shape;
}

/* NULL if the output, or this rank of it, was not given. */
static inline const void *actual_data(const checker *checker, int output, int rank)
{
    if (!checker->verdict->outputs[output].is_checked[rank])
        return NULL;
    return checker->actual[output][local_rank(checker->job, rank)].data;
}

static inline uint32_t actual_code(const checker *checker, position at)
{
    return load_code(actual_data(checker, at.output, at.rank),
                     format_of(output_shape(checker, at.output)->dtype)->bits, at.index);
}

static inline float actual_value(const checker *checker, position at)
{
    return decode(format_of(output_shape(checker, at.output)->dtype), actual_code(checker, at));
}

/* Any NaN matches a NaN. */
static inline bool same_value(const format *format, uint32_t a, uint32_t b)
{
    return a == b || (isnan(decode(format, a)) && isnan(decode(format, b)));
}

static inline tally *tally_of(const checker *checker, int worker, int output)
{
    return &checker->tallies[(size_t)worker * ASCQ_MAX_OUTPUTS + (size_t)output];
}

/* For a checker that has its job, verdict and evidence: checks the arguments of ascq_check, and
 * builds `list` if the operator is one. Close it whatever the status. */
ascq_status open_checker(checker *checker, struct steps *list, const ascq_tensor *const actual[],
                         const ascq_check_options *given, ascq_check_options *chosen);
void close_checker(checker *checker);

/* Allocates the tallies and samples, and starts them and the maps. Free them whatever the status.
 */
ascq_status open_tallies(checker *checker);
void free_tallies(checker *checker);

/* Forgets all that was noted. */
void restart_tallies(const checker *checker);

/* Sums the workers' tallies, and puts the counts in the verdict. */
void close_tallies(const checker *checker);

/* Each element is noted at most once. */
void note_admissible(const checker *checker, int worker, position at, uint32_t golden_code);
void note_wrong(const checker *checker, int worker, miss miss);

void note_all_wrong(const checker *checker, int worker, const difference *all, size_t count);

/* Notes the elements that their `allowed` holds. Moves the others to the front, and counts them. */
size_t admit_allowed(const checker *checker, int worker, difference *all, size_t count);

void note_widths(const checker *checker, int worker, int output, float golden, range proven,
                 range likely);

void add_widths(width_sums *all, const width_sums *part);

/* Leaves out what the kernel does not write. Call it before any element is noted. */
void skip_elements(const checker *checker, int index, size_t begin, size_t end);

/* The element's index in row-major order, which FRACTAL_NZ does not store it in. */
size_t logical_index(const ascq_tensor *shape, size_t index);

#endif
