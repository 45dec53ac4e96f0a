#include "call/plan.h"

#include "formats/element.h"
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

ascq_status require_axis(const job *job, const char *name, int axis, const ascq_tensor *x)
{
    if (axis < -x->ndim || axis >= x->ndim)
        return refuse(job->error, "%s is %d, but x is %s, so it must be from %d to %d", name, axis,
                      shape_text(x).chars, -x->ndim, x->ndim - 1);
    return ASCQ_OK;
}

ascq_status require_rounding(const job *job, ascq_rounding mode, ascq_dtype target,
                             uint32_t allowed)
{
    if (allowed & BIT(mode))
        return ASCQ_OK;
    text names = {""};
    for (size_t i = 0, listed = 0; rounding_names[i]; i++)
        if (allowed & BIT(i))
            text_append_choice(&names, rounding_names[i], listed++,
                               (size_t)__builtin_popcount(allowed));
    return refuse(job->error, "round_mode is %s, but for %s it must be %s", rounding_names[mode],
                  ascq_dtype_name(target), names.chars);
}

static int64_t group_entry(const ascq_tensor *list, size_t group)
{
    return list->dtype == ASCQ_INT64 ? load_int64(list, group)
                                     : (int32_t)load_code(list->data, 32, group);
}

ascq_status check_group_counts(const job *job, int input, int64_t most)
{
    const char *name = job->op->inputs[input].name;
    int64_t total = 0;
    for (size_t group = 0; job->in[input] && group < element_count(job->in[input]); group++) {
        const int64_t count = group_entry(job->in[input], group);
        if (count < 0)
            return refuse(job->error,
                          "%s[%zu] is %" PRId64 ", but a count of rows must be 0 or more", name,
                          group, count);
        if (count > most - total)
            return refuse(job->error,
                          "%s[%zu] is %" PRId64 " after %" PRId64
                          " rows, but the counts, which are not running sums, must add up to at "
                          "most %" PRId64,
                          name, group, count, total, most);
        total += count;
    }
    return ASCQ_OK;
}

ascq_status check_group_ends(const job *job, int input, size_t fewest, size_t rows)
{
    const char *name = job->op->inputs[input].name;
    const size_t groups = job->in[input] ? element_count(job->in[input]) : 0;
    int64_t start = 0;
    for (size_t group = 0; group < groups; group++) {
        const int64_t end = group_entry(job->in[input], group);
        if (end < start || (group == groups - 1 && (end < (int64_t)fewest || end > (int64_t)rows)))
            return refuse(job->error,
                          "%s[%zu] is %" PRId64 " after %" PRId64
                          ", but the groups' ends, which are not counts, must not fall, and the "
                          "last must be %sthe number of rows, %zu",
                          name, group, end, start, fewest < rows ? "at most " : "", rows);
        start = end;
    }
    return ASCQ_OK;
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
