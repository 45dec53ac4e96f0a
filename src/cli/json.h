/* JSON that cases and safetensors headers have in common. */
#ifndef ASCQ_CLI_JSON_H
#define ASCQ_CLI_JSON_H

#include "core/tensor.h"

#include <jansson.h>

/* Skips a byte order mark. Refuses a repeated key, and nesting past JSON_PARSER_MAX_DEPTH. */
ascq_status parse_json_object(const char *json, size_t bytes, json_t **object, ascq_error *error);

/* The start of a value as JSON, for a message. */
text json_excerpt(const json_t *value);

/* Refuses with "<name> is <value>, but it must be <expected>". */
#define refuse_json(error, name, value, expected)                                                  \
    refuse(error, "%s is %s, but it must be %s", name, json_excerpt(value).chars, expected)

/* Takes 4 and 4.0 alike. */
bool read_json_integer(const json_t *value, int64_t *integer);

/* Sets `ndim` and `shape`. */
ascq_status read_json_shape(const json_t *shape, ascq_tensor *tensor, ascq_error *error);

json_t *shape_json(const ascq_tensor *tensor);

/* An element of any dtype. Integers are exact. */
text element_text(const ascq_tensor *tensor, size_t index);

/* The same as a number; or as that text if it is not finite, or 2^63 or more as a uint64. */
json_t *element_value_json(const ascq_tensor *tensor, size_t index);

#endif
