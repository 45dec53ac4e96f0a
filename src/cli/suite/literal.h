/* The Python literals in the cells of TTK's lists. Nothing is evaluated. */
#ifndef ASCQ_CLI_SUITE_LITERAL_H
#define ASCQ_CLI_SUITE_LITERAL_H

#include "core/text.h"

#include <jansson.h>

enum {
    LITERAL_MAX_DEPTH = 16
};

/* Tuples and lists become arrays, dicts objects and None null. JSON has no infinity or NaN, so
 * those become the strings "inf", "-inf" and "nan"; any other bare word becomes a string too. */
ascq_status parse_literal(const char *source, size_t size, json_t **value, ascq_error *error);

/* A value as a message shows it, and as ascq_attrs_set reads it. `value` may be NULL. */
text literal_text(const json_t *value);

/* A number, or a string that spells one. */
bool literal_number(const json_t *value, double *number);

static inline bool is_none(const json_t *value)
{
    return !value || json_is_null(value);
}

#endif
