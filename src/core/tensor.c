#include "core/tensor.h"

#include "core/dtype.h"
#include "core/util.h"

#include <inttypes.h>

ascq_tensor ascq_tensor_of(ascq_dtype dtype, int ndim, const int64_t *shape, const void *data,
                           size_t bytes)
{
    ascq_tensor tensor = {.dtype = dtype, .ndim = ndim, .data = (void *)data, .bytes = bytes};
    for (int i = 0; i < ndim && i < ASCQ_MAX_DIMS; i++)
        tensor.shape[i] = shape ? shape[i] : -1;
    return tensor;
}

ascq_tensor ascq_vector(ascq_dtype dtype, int64_t length, const void *data, size_t bytes)
{
    return ascq_tensor_of(dtype, 1, &length, data, bytes);
}

ascq_tensor ascq_matrix(ascq_dtype dtype, int64_t rows, int64_t columns, const void *data,
                        size_t bytes)
{
    return ascq_tensor_of(dtype, 2, (const int64_t[]){rows, columns}, data, bytes);
}

static ascq_status check_shape(const char *name, const ascq_tensor *tensor, ascq_error *error)
{
    if (tensor->ndim < 0 || tensor->ndim > ASCQ_MAX_DIMS)
        return refuse(error, "%s has %d dimensions, but it must have from 0 to %d", name,
                      tensor->ndim, ASCQ_MAX_DIMS);
    /* Zeros are skipped, so that no product of some of the dimensions can overflow either. */
    int64_t product = 1;
    for (int i = 0; i < tensor->ndim; i++) {
        const int64_t length = tensor->shape[i];
        if (length < 0)
            return refuse(error, "%s is %s, but no dimension may be negative", name,
                          shape_text(tensor).chars);
        if (length > ASCQ_MAX_ELEMENTS / product)
            return refuse(error, "%s is %s, which is too large: at most 2^48 elements are allowed",
                          name, shape_text(tensor).chars);
        product *= length ? length : 1;
    }
    return ASCQ_OK;
}

ascq_status check_tensor(const char *name, const ascq_tensor *tensor, ascq_error *error)
{
    if (!tensor)
        return refuse(error, "%s is missing, but it is required", name);
    TRY(require_dtype(name, tensor->dtype, ALL_DTYPES, "", error));
    TRY(check_shape(name, tensor, error));
    if (tensor->layout != ASCQ_ND && tensor->layout != ASCQ_FRACTAL_NZ)
        return refuse(error, "%s has the layout %d, but it must be ND or FRACTAL_NZ", name,
                      (int)tensor->layout);
    if (tensor->layout == ASCQ_FRACTAL_NZ && tensor->ndim < 2)
        return refuse(error, "%s is %s, but FRACTAL_NZ needs two dimensions or more", name,
                      shape_text(tensor).chars);
    return ASCQ_OK;
}

ascq_status check_buffer(const char *name, const ascq_tensor *tensor, size_t needed,
                         ascq_error *error)
{
    if (needed == 0 || (tensor->data && tensor->bytes >= needed))
        return ASCQ_OK;
    if (!tensor->data)
        return refuse(error, "the data of %s is NULL, but %s needs %zu bytes", name,
                      tensor_text(tensor).chars, needed);
    return refuse(error, "%s has %zu bytes, but %s needs %zu", name, tensor->bytes,
                  tensor_text(tensor).chars, needed);
}

ascq_status check_same_form(const char *name, const ascq_tensor *tensor, const ascq_tensor *model,
                            ascq_error *error)
{
    TRY(check_tensor(name, tensor, error));
    if (tensor->dtype != model->dtype || tensor->layout != model->layout ||
        !same_shape(tensor, model))
        return refuse(error, "%s is %s, but it must be %s", name, tensor_text(tensor).chars,
                      tensor_text(model).chars);
    return ASCQ_OK;
}

ascq_status check_tensor_like(const char *name, const ascq_tensor *tensor, const ascq_tensor *model,
                              ascq_error *error)
{
    TRY(check_same_form(name, tensor, model, error));
    return check_buffer(name, tensor, storage_bytes(tensor), error);
}

static size_t leading_product(const ascq_tensor *tensor, int dims)
{
    size_t product = 1;
    for (int i = 0; i < dims; i++)
        product *= (size_t)tensor->shape[i];
    return product;
}

size_t element_count(const ascq_tensor *tensor)
{
    return leading_product(tensor, tensor->ndim);
}

size_t row_count(const ascq_tensor *tensor)
{
    return leading_product(tensor, tensor->ndim - 1);
}

size_t bytes_with_strip(const ascq_tensor *tensor, size_t strip)
{
    const size_t bits = (size_t)ascq_dtype_bits(tensor->dtype);
    if (tensor->layout == ASCQ_ND)
        return ceil_div(element_count(tensor) * bits, 8);
    const size_t rows = round_up((size_t)tensor->shape[tensor->ndim - 2], NZ_ROW_MULTIPLE);
    const size_t columns = round_up(last_dim(tensor), strip ? strip : usual_strip(tensor->dtype));
    return leading_product(tensor, tensor->ndim - 2) * (rows * bits / 8) * columns;
}

size_t storage_bytes(const ascq_tensor *tensor)
{
    return bytes_with_strip(tensor, 0);
}

ascq_status ascq_tensor_bytes(const ascq_tensor *tensor, size_t *bytes, ascq_error *error)
{
    REQUIRE_POINTER(error, bytes);
    TRY(check_tensor("the tensor", tensor, error));
    *bytes = storage_bytes(tensor);
    return ASCQ_OK;
}

int64_t ascq_tensor_count(const ascq_tensor *tensor)
{
    return check_tensor("", tensor, NULL) == ASCQ_OK ? (int64_t)element_count(tensor) : -1;
}

size_t elements_after(const ascq_tensor *tensor, int axis)
{
    size_t count = 1;
    for (int i = axis + 1; i < tensor->ndim; i++)
        count *= (size_t)tensor->shape[i];
    return count;
}

bool same_shape(const ascq_tensor *a, const ascq_tensor *b)
{
    return a->ndim == b->ndim && !memcmp(a->shape, b->shape, (size_t)a->ndim * sizeof *a->shape);
}

ascq_tensor with_last_dim(const ascq_tensor *model, ascq_dtype dtype, size_t last)
{
    ascq_tensor tensor = ascq_tensor_of(dtype, model->ndim, model->shape, NULL, 0);
    tensor.shape[tensor.ndim - 1] = (int64_t)last;
    return tensor;
}

text shape_text(const ascq_tensor *tensor)
{
    text shape = {"["};
    for (int i = 0; i < tensor->ndim; i++)
        text_append(&shape, "%s%" PRId64, i ? ", " : "", tensor->shape[i]);
    text_append(&shape, "]");
    return shape;
}

text tensor_text(const ascq_tensor *tensor)
{
    text described = {""};
    text_append(&described, "%s %s%s", ascq_dtype_name(tensor->dtype), shape_text(tensor).chars,
                tensor->layout == ASCQ_FRACTAL_NZ ? " in FRACTAL_NZ" : "");
    return described;
}

void unravel_index(const ascq_tensor *tensor, size_t position, int64_t index[ASCQ_MAX_DIMS])
{
    for (int dim = tensor->ndim - 1; dim >= 0; dim--) {
        index[dim] = (int64_t)(position % (size_t)tensor->shape[dim]);
        position /= (size_t)tensor->shape[dim];
    }
}

text element_name(const char *name, const ascq_tensor *tensor, size_t position)
{
    ascq_tensor index = *tensor;
    unravel_index(tensor, position, index.shape);
    text result = {""};
    text_append(&result, "%s%s", name, shape_text(&index).chars);
    return result;
}
