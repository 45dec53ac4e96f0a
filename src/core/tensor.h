/* Shapes and buffers. But for the checks, these take tensors that have passed check_tensor. */
#ifndef ASCQ_CORE_TENSOR_H
#define ASCQ_CORE_TENSOR_H

#include "ascq/tensor.h"
#include "core/text.h"

enum {
    NZ_STRIP_BITS = 256,
    NZ_ROW_MULTIPLE = 16
};

/* Checks dtype, layout and shape. */
ascq_status check_tensor(const char *name, const ascq_tensor *tensor, ascq_error *error);

/* Checks that `data` holds `needed` bytes. */
ascq_status check_buffer(const char *name, const ascq_tensor *tensor, size_t needed,
                         ascq_error *error);

/* Checks that `tensor` has the dtype, layout and shape of `model`. */
ascq_status check_same_form(const char *name, const ascq_tensor *tensor, const ascq_tensor *model,
                            ascq_error *error);

/* The same, and that it has a buffer for them. */
ascq_status check_tensor_like(const char *name, const ascq_tensor *tensor, const ascq_tensor *model,
                              ascq_error *error);

size_t element_count(const ascq_tensor *tensor);

/* The bytes that the tensor needs, which may be fewer than its buffer has. */
size_t storage_bytes(const ascq_tensor *tensor);

/* The same if its FRACTAL_NZ has strips of this width; 0 is the usual one. */
size_t bytes_with_strip(const ascq_tensor *tensor, size_t strip);

/* 32 bytes of elements. */
static inline size_t usual_strip(ascq_dtype dtype)
{
    return NZ_STRIP_BITS / (size_t)ascq_dtype_bits(dtype);
}

static inline size_t last_dim(const ascq_tensor *tensor)
{
    return (size_t)tensor->shape[tensor->ndim - 1];
}

/* The product of all dimensions but the last. */
size_t row_count(const ascq_tensor *tensor);

/* The product of the dimensions after `axis`. */
size_t elements_after(const ascq_tensor *tensor, int axis);

bool same_shape(const ascq_tensor *a, const ascq_tensor *b);

/* A row-major tensor without data: the shape of `model`, with another dtype and last dimension. */
ascq_tensor with_last_dim(const ascq_tensor *model, ascq_dtype dtype, size_t last);

/* "[4, 32]" */
text shape_text(const ascq_tensor *tensor);

/* Turns a row-major position into an index for each dimension. */
void unravel_index(const ascq_tensor *tensor, size_t position, int64_t index[ASCQ_MAX_DIMS]);

/* "x[3, 17]" */
text element_name(const char *name, const ascq_tensor *tensor, size_t position);

/* "float16 [4, 32]", and the layout unless it is ND. */
text tensor_text(const ascq_tensor *tensor);

#endif
