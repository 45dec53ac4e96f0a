#include "explain/element.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

static const char *past_spaces(const char *at)
{
    return at + strspn(at, " \t");
}

static ascq_status refuse_words(const char *words, const char *cause, ascq_error *error)
{
    return refuse(error, "the element is \"%.100s\", but %s, as in y[3,17]", words, cause);
}

/* Moves `*at` from a "[" past its "]". */
static ascq_status parse_brackets(const char *words, const char **at, ascq_element *element,
                                  ascq_error *error)
{
    const char *next = past_spaces(*at + 1);
    while (*next && *next != ']') {
        char *end = NULL;
        errno = 0;
        const int64_t index = strtoll(next, &end, 10);
        const char *after = past_spaces(end);
        if (end == next || (*after && *after != ',' && *after != ']'))
            return refuse_words(words, "its indices must be integers, apart by commas", error);
        if (errno)
            return refuse_words(words, "its indices must fit in 64 bits", error);
        if (element->ndim == ASCQ_MAX_DIMS)
            return refuse_words(words, "it must have at most 8 indices", error);
        element->index[element->ndim++] = index;
        next = past_spaces(after + (*after == ','));
    }
    if (!*next)
        return refuse_words(words, "it must end with ]", error);
    *at = past_spaces(next + 1);
    return ASCQ_OK;
}

ascq_status ascq_element_parse(const ascq_op *op, const char *words, ascq_element *element,
                               ascq_error *error)
{
    REQUIRE_POINTER(error, op);
    REQUIRE_POINTER(error, words);
    REQUIRE_POINTER(error, element);
    const char *start = past_spaces(words);
    const size_t length = strcspn(start, "[( \t");
    if (length == 0)
        return refuse_words(words, "it must start with an output's name", error);
    text name = {""};
    text_append(&name, "%.*s", (int)min_size(length, sizeof name.chars), start);
    ascq_element found = {0};
    TRY(ascq_op_output(op, name.chars, &found.output, error));
    const char *at = past_spaces(start + length);
    while (*at == '[')
        TRY(parse_brackets(words, &at, &found, error));
    if (*at)
        return refuse_words(words, "only indices in brackets may follow the name", error);
    *element = found;
    return ASCQ_OK;
}

/* "y is int4 [4, 64], since ..." */
static text shape_words(const checker *checker, int output)
{
    const ascq_tensor *shape = output_shape(checker, output);
    const ascq_dtype stored = checker->job->plan.outputs[output].dtype;
    text words = {""};
    text_append(&words, "%s is %s%s", checker->verdict->outputs[output].name,
                tensor_text(shape).chars,
                shape->dtype == stored ? ""
                : stored == ASCQ_INT32 ? " (each int32 counts as its eight int4)"
                                       : " (each word counts as two int32, the low one first)");
    return words;
}

/* The inverse of logical_index. */
static size_t storage_index(const ascq_tensor *shape, size_t logical)
{
    if (shape->layout == ASCQ_ND)
        return logical;
    const size_t strip = usual_strip(shape->dtype);
    const size_t rows = (size_t)shape->shape[shape->ndim - 2];
    const size_t within = logical % (rows * last_dim(shape));
    const size_t column = within % last_dim(shape);
    return logical - within + (column / strip * rows + within / last_dim(shape)) * strip +
           column % strip;
}

static ascq_status check_output_and_rank(const job *job, const ascq_element *element)
{
    if (element->output < 0 || element->output >= job->op->output_count)
        return refuse(job->error, "element.output is %d, but it must be from 0 to %d",
                      element->output, job->op->output_count - 1);
    const ascq_tensor_info *output = &job->op->outputs[element->output];
    if (element->output >= job->plan.output_count)
        return refuse(job->error, "this call has no output %s (%s)", output->name, output->about);
    if (element->rank < 0 || element->rank >= job->ranks)
        return refuse(job->error, "the rank is %d, but it must be from 0 to %d", element->rank,
                      job->ranks - 1);
    return ASCQ_OK;
}

ascq_status find_element(const checker *checker, ascq_element *element, position *at)
{
    ascq_error *error = checker->job->error;
    TRY(check_output_and_rank(checker->job, element));
    const ascq_tensor *shape = output_shape(checker, element->output);
    const text is = shape_words(checker, element->output);
    if (element_count(shape) == 0)
        return refuse(error, "%s, so it has no elements", is.chars);
    if (element->ndim != shape->ndim)
        return refuse(error, "the element has %d ind%s, but %s, so it must have %d", element->ndim,
                      element->ndim == 1 ? "ex" : "ices", is.chars, shape->ndim);
    size_t logical = 0;
    for (int dim = 0; dim < shape->ndim; dim++) {
        const int64_t size = shape->shape[dim];
        int64_t *index = &element->index[dim];
        if (*index < -size || *index >= size)
            return refuse(error,
                          "the index in dimension %d is %" PRId64 ", but %s, so it must be from "
                          "0 to %" PRId64 ", or from %" PRId64 " to -1 to count from the end",
                          dim, *index, is.chars, size - 1, -size);
        *index += *index < 0 ? size : 0;
        logical = logical * (size_t)size + (size_t)*index;
    }
    *at = (position){element->output, element->rank, storage_index(shape, logical)};
    return ASCQ_OK;
}
