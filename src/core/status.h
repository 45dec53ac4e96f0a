/* Writing a refusal. */
#ifndef ASCQ_CORE_STATUS_H
#define ASCQ_CORE_STATUS_H

#include "ascq/status.h"

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Passes a failure on to the caller. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        const ascq_status tried_status = (call);                                                   \
        if (tried_status != ASCQ_OK)                                                               \
            return tried_status;                                                                   \
    } while (0)

void set_error(ascq_error *error, ascq_status status, const char *format, ...) PRINTF_LIKE(3);

/* Macros, so that a static analyser sees which status comes back. */
#define fail(error, status, ...) (set_error(error, status, __VA_ARGS__), (ascq_status)(status))
#define refuse(error, ...) fail(error, ASCQ_INVALID, __VA_ARGS__)

/* Puts "context: " before the message of a failure. Does nothing for ASCQ_OK. */
void add_error_context(ascq_error *error, ascq_status status, const char *format, ...)
    PRINTF_LIKE(3);

static inline ascq_status in_context(ascq_error *error, const char *context, ascq_status status)
{
    add_error_context(error, status, "%s", context);
    return status;
}

#define REQUIRE_POINTER(error, pointer)                                                            \
    do {                                                                                           \
        if (!(pointer))                                                                            \
            return refuse(error, "%s is NULL, but it is required", #pointer);                      \
    } while (0)

#endif
