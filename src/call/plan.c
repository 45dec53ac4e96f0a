#include "call/plan.h"

#include "formats/mx.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

void add_output(job *job, ascq_tensor output)
{
    job->plan.outputs[job->plan.output_count++] = output;
}

ascq_status add_quantized_output(job *job, const ascq_tensor *x, ascq_dtype dtype)
{
    const size_t packed = dtype == ASCQ_INT32 ? 8 : 1;
    const size_t multiple = ascq_dtype_bits(dtype) == 4 ? 2 : packed;
    if (last_dim(x) % multiple)
        return refuse(job->error,
                      "x is %s, but for %s its last dimension must be a multiple of %zu",
                      shape_text(x).chars, ascq_dtype_name(dtype), multiple);
    ascq_tensor output = with_last_dim(x, dtype, last_dim(x) / packed);
    output.layout = x->layout;
    add_output(job, output);
    return ASCQ_OK;
}

ascq_status hardware_limit(const job *job, const char *format, ...)
{
    if (job->options.no_hardware_limits)
        return ASCQ_OK;
    char cause[ASCQ_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    return fail(job->error, ASCQ_HARDWARE_LIMIT,
                "%s (a hardware limit, which the no-hardware-limits option lifts)", cause);
}

void warn_of_running_sums(ascq_warning *warning, const char *counts, int64_t total, size_t rows)
{
    if (total <= (int64_t)rows)
        return;
    *warning = (ascq_warning){"running_sums", ""};
    snprintf(warning->words, sizeof warning->words,
             "the counts in %s add up to %" PRId64 ", but x has only %zu rows: they look like "
             "running sums, which the kernel does not take here",
             counts, total, rows);
}

bool always(const job *job, int key)
{
    (void)job;
    (void)key;
    return true;
}

ascq_tensor mx_scales_shape(const ascq_tensor *model, int leading, size_t count)
{
    ascq_tensor scales = ascq_tensor_of(ASCQ_FLOAT8_E8M0, leading, model->shape, NULL, 0);
    scales.shape[scales.ndim++] = (int64_t)ceil_div(count, MX_PAIR);
    scales.shape[scales.ndim++] = 2;
    return scales;
}
