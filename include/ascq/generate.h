/* Inputs that suit a call, from a seed. See docs/data.md. */
#ifndef ASCQ_GENERATE_H
#define ASCQ_GENERATE_H

#include "ascq/call.h"

typedef enum ascq_data_kind {
    ASCQ_DATA_DEFAULT = 0, /* Bell-shaped, and scaled so that the outputs use their range. */
    ASCQ_DATA_EDGES = 1,   /* Lands on ties, saturation edges, scale boundaries and subnormals. */
    ASCQ_DATA_EXACT = 2,   /* Sums are exact in any order, along K and across ranks. */
    ASCQ_DATA_LLM = 3,     /* Heavy-tailed, with outlier channels. */
    ASCQ_DATA_TIES = 4     /* Many values lie on ties of the first output, just before its cast. */
} ascq_data_kind;

typedef enum ascq_law {
    ASCQ_LAW_DEFAULT = 0,  /* What the recipe's kind makes for this input. */
    ASCQ_LAW_UNIFORM = 1,  /* From a to b, both cut to the dtype's finite range. */
    ASCQ_LAW_NORMAL = 2,   /* Mean a and standard deviation b, cut likewise. */
    ASCQ_LAW_CONSTANT = 3, /* a, cut likewise unless it is infinite or NaN. */
    ASCQ_LAW_BITS = 4,     /* Every code is as likely as any other, NaNs too. */
    ASCQ_LAW_KEEP = 5      /* The input is left as it is, and needs no buffer. */
} ascq_law;

/* Values are rounded to the input's dtype. Group counts, the int64 inputs, are always made valid:
 * they take only ASCQ_LAW_DEFAULT and ASCQ_LAW_KEEP. */
typedef struct ascq_distribution {
    ascq_law law;
    float a;
    float b;
} ascq_distribution;

/* Start from ASCQ_RECIPE_INIT, or pass NULL for the defaults. */
typedef struct ascq_recipe {
    uint32_t struct_size;
    ascq_data_kind kind;
    uint64_t seed;
    uint32_t shared_inputs; /* Bit i: every rank gets the bytes of rank 0 for input i. */
    uint32_t reserved;
    ascq_distribution inputs[ASCQ_MAX_INPUTS]; /* In the operator's order. */
} ascq_recipe;

#define ASCQ_RECIPE_INIT                                                                           \
    {                                                                                              \
        sizeof(ascq_recipe), ASCQ_DATA_DEFAULT, 0, 0, 0,                                           \
        {                                                                                          \
            {                                                                                      \
                ASCQ_LAW_DEFAULT, 0, 0                                                             \
            }                                                                                      \
        }                                                                                          \
    }

/* Fills the buffers of the call's inputs: the one function that writes through their `data`. The
 * bytes of an input depend on the plan, the kind, the seed, its own distribution and its rank, and
 * on nothing else, so inputs and ranks may be made one at a time.
 *
 * With `only_rank`, only that rank's tensors are filled, and the others need no buffer. With a
 * transport, this process's are, and nothing is exchanged. Otherwise ranks may share a buffer,
 * which gets the bytes of the lowest of them. Any other overlap is refused. */
ASCQ_API ascq_status ascq_generate(const ascq_call *call, const ascq_recipe *recipe,
                                   const ascq_options *options, ascq_error *error);

/* "default", "edges", "exact", "llm" or "ties"; NULL for an unknown kind. */
ASCQ_API const char *ascq_data_kind_name(ascq_data_kind kind);

/* Reads a kind's name, in any letter case. */
ASCQ_API ascq_status ascq_data_kind_parse(const char *name, ascq_data_kind *kind,
                                          ascq_error *error);

/* Reads uniform:LOW:HIGH, normal:MEAN:SD, constant:VALUE, bits or default, in any letter case and
 * any locale. */
ASCQ_API ascq_status ascq_distribution_parse(const char *string, ascq_distribution *distribution,
                                             ascq_error *error);

#endif
