/* A view of memory that the caller owns. */
#ifndef ASCQ_TENSOR_H
#define ASCQ_TENSOR_H

#include "ascq/dtype.h"

#define ASCQ_MAX_DIMS 8
#define ASCQ_MAX_ELEMENTS ((int64_t)1 << 48)

typedef enum ascq_layout {
    ASCQ_ND = 0,        /* Row-major. */
    ASCQ_FRACTAL_NZ = 1 /* Column strips; see layout.h. */
} ascq_layout;

/* Elements are little-endian and need no alignment. 4-bit elements lie two to a byte in flat
 * order, the even one in the low nibble. Nothing writes through an input's `data`. */
typedef struct ascq_tensor {
    ascq_dtype dtype;
    ascq_layout layout;
    int ndim;                     /* 0 for a scalar. */
    int64_t shape[ASCQ_MAX_DIMS]; /* Logical elements, also for 4-bit dtypes and FRACTAL_NZ. */
    void *data;                   /* May be NULL for a plan, or when there are no elements. */
    size_t bytes;                 /* The size of the buffer; a call refuses one that is short. */
} ascq_tensor;

/* A row-major tensor over `bytes` bytes at `data`. The call that takes it checks it. */
ASCQ_API ascq_tensor ascq_tensor_of(ascq_dtype dtype, int ndim, const int64_t *shape,
                                    const void *data, size_t bytes);

/* ascq_tensor_of for one dimension. */
ASCQ_API ascq_tensor ascq_vector(ascq_dtype dtype, int64_t length, const void *data, size_t bytes);

/* ascq_tensor_of for two dimensions. */
ASCQ_API ascq_tensor ascq_matrix(ascq_dtype dtype, int64_t rows, int64_t columns, const void *data,
                                 size_t bytes);

/* The bytes that the tensor's dtype, shape and layout need. Refuses a negative dimension, and a
 * shape whose nonzero dimensions multiply to more than ASCQ_MAX_ELEMENTS. */
ASCQ_API ascq_status ascq_tensor_bytes(const ascq_tensor *tensor, size_t *bytes, ascq_error *error);

/* The number of logical elements, or -1 for a tensor that ascq_tensor_bytes refuses. */
ASCQ_API int64_t ascq_tensor_count(const ascq_tensor *tensor);

#endif
