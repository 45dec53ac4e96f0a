/* The matmul that the operators use, by itself. See docs/appendix/matmul.md. */
#ifndef ASCQ_MATMUL_H
#define ASCQ_MATMUL_H

#include "ascq/accumulate.h"
#include "ascq/options.h"
#include "ascq/tensor.h"

typedef struct ascq_matmul_attrs {
    uint32_t struct_size;
    int trans_a; /* Nonzero: a is stored, and given, as [K, M]. */
    int trans_b; /* Nonzero: b is stored, and given, as [N, K]. */
    ascq_accumulate accumulate;
} ascq_matmul_attrs;

#define ASCQ_MATMUL_ATTRS_INIT                                                                     \
    {                                                                                              \
        sizeof(ascq_matmul_attrs), 0, 0, ASCQ_ACCUMULATE_EXACT                                     \
    }

/* c [M, N] = a [M, K] * b [K, N], where a and b are both float16 or both bfloat16. Each element is
 * the exact sum, rounded once to float32, and from there to the dtype of c: float32, float16 or
 * bfloat16. A sum of zero is +0. `attrs` may be NULL. Of the options, only the instruction set, the
 * threads and the progress callback matter. */
ASCQ_API ascq_status ascq_matmul(const ascq_tensor *a, const ascq_tensor *b,
                                 const ascq_matmul_attrs *attrs, const ascq_tensor *c,
                                 const ascq_options *options, ascq_error *error);

/* The BLAS that is loaded. It changes the speed and never an exact result. */
typedef struct ascq_blas_info {
    char library[16]; /* "OpenBLAS" */
    char version[32];
    char kernel[32];    /* The CPU that it has chosen its kernels for, such as "Haswell". */
    char threading[16]; /* "openmp", "pthreads" or "serial". */
    bool slow_fallback; /* Those kernels lack this CPU's widest instructions. */
    bool in_use;        /* False when libascq's own kernels take its place, at about its speed. */
} ascq_blas_info;

/* Asks the BLAS about itself. */
ASCQ_API ascq_blas_info ascq_blas(void);

#endif
