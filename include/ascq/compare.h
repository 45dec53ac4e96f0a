/* Two tensors by the criteria of the vendor's test kit, TTK, or in units of last place. These know
 * nothing of the operator; ascq_check does. docs/checking.md defines them. */
#ifndef ASCQ_COMPARE_H
#define ASCQ_COMPARE_H

#include "ascq/options.h"
#include "ascq/tensor.h"

/* As in TTK, a criterion that does not suit the dtype gives way to the dtype's default. */
typedef enum ascq_criterion {
    ASCQ_DEFAULT_CRITERION = 0, /* binary for integers, float4 and e8m0; requant for HiFloat8. */
    ASCQ_CRITERION_MIXED = 1, /* The default of the other dtypes, like close and cosine for them. */
    ASCQ_CRITERION_CLOSE = 2,
    ASCQ_CRITERION_COSINE = 3,
    ASCQ_CRITERION_BINARY = 4,  /* Any dtype. */
    ASCQ_CRITERION_QUANT = 5,   /* int4 and int8. */
    ASCQ_CRITERION_REQUANT = 6, /* fp8 and HiFloat8. */
    ASCQ_CRITERION_ULP = 7,     /* Not TTK's. Any dtype. */
    /* As a newer TTK has them. These give way to one another, or to binary. */
    ASCQ_CRITERION_MIXED_V2 = 8,   /* The largest error grows with the value. */
    ASCQ_CRITERION_CLOSE_V2 = 9,   /* Wider for fp8. */
    ASCQ_CRITERION_REQUANT_V2 = 10 /* A wrong sign is outside. Also for the wider floats. */
} ascq_criterion;

/* Start from ASCQ_TOLERANCE_INIT, or pass NULL. A negative field takes the criterion's default. */
typedef struct ascq_tolerance {
    uint32_t struct_size;
    ascq_criterion criterion;
    double rtol;      /* mixed and close; for cosine, how far below 1 the cosine may be. */
    double atol;      /* mixed and close. */
    double ptol;      /* The share of the elements that may lie outside: 0.01 is 1 %. */
    double max_error; /* mixed: no element may be farther off. */
    int64_t max_ulps; /* ulp: 0 by default. */
} ascq_tolerance;

#define ASCQ_TOLERANCE_INIT                                                                        \
    {                                                                                              \
        sizeof(ascq_tolerance), ASCQ_DEFAULT_CRITERION, -1, -1, -1, -1, -1                         \
    }

/* Indices count elements in storage order, and are -1 where there is no such element. */
typedef struct ascq_comparison {
    bool passed;
    ascq_tolerance used; /* What was applied. A field that the criterion lacks is negative. */
    int64_t count;       /* In FRACTAL_NZ, with the padding. */
    int64_t different;   /* Elements with other bits. Any NaN matches a NaN. */
    int64_t outside;     /* Those that the criterion rejects; 0 for cosine. */
    int64_t first_outside;
    int64_t worst;    /* The first of the different elements that is `max_ulps` off. */
    int64_t max_ulps; /* Steps between values of the dtype; INT64_MAX if one side alone is NaN. */
    double max_error; /* Infinite if a NaN or an infinity is not matched. */
    double cosine;    /* NaN unless that is the criterion. */
} ascq_comparison;

/* A name such as "mixed"; NULL for an unknown criterion. */
ASCQ_API const char *ascq_criterion_name(ascq_criterion criterion);

/* Reads a criterion's name, or one of TTK's other names for it, in any letter case. */
ASCQ_API ascq_status ascq_criterion_parse(const char *name, ascq_criterion *criterion,
                                          ascq_error *error);

/* Compares two tensors of one dtype, shape and layout. Returns ASCQ_OK whenever there is a result:
 * look at `comparison->passed`. */
ASCQ_API ascq_status ascq_compare(const ascq_tensor *actual, const ascq_tensor *golden,
                                  const ascq_tolerance *tolerance, const ascq_options *options,
                                  ascq_comparison *comparison, ascq_error *error);

#endif
