/* Everything that the library asks of OpenBLAS. */
#ifndef ASCQ_GEMM_BLAS_H
#define ASCQ_GEMM_BLAS_H

#include "gemm/panel.h"

/* Whether the BLAS is as fast as the library's own kernels, and starts no threads in a task. */
bool blas_is_fit(void);

/* Adds a * b to the sum, without a check. False if too many threads are in the BLAS already. */
bool blas_add_product(const panel_sum *sum, panel a, panel b, size_t depth);

/* Returns `status`. For ASCQ_BLAS_FAULT it also writes which BLAS failed, and what to do. */
ascq_status explain_blas_fault(ascq_error *error, ascq_status status);

#endif
