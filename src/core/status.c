#include "core/status.h"

#include "ascq/version.h"

#include <stdarg.h>
#include <stdio.h>

const char *ascq_version(void)
{
    return ASCQ_VERSION;
}

const char *ascq_status_name(ascq_status status)
{
    switch (status) {
    case ASCQ_OK:
        return "ok";
    case ASCQ_INVALID:
        return "invalid argument";
    case ASCQ_HARDWARE_LIMIT:
        return "hardware limit";
    case ASCQ_NO_MEMORY:
        return "out of memory";
    case ASCQ_CANCELLED:
        return "cancelled";
    case ASCQ_BLAS_FAULT:
        return "the BLAS computed a wrong product";
    case ASCQ_TRANSPORT_FAILED:
        return "the transport failed";
    }
    return "unknown status";
}

void set_error(ascq_error *error, ascq_status status, const char *format, ...)
{
    if (!error)
        return;
    va_list arguments;
    va_start(arguments, format);
    error->status = status;
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}

void add_error_context(ascq_error *error, ascq_status status, const char *format, ...)
{
    if (!error || status == ASCQ_OK)
        return;
    char context[ASCQ_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);

    const ascq_error cause = *error;
    set_error(error, status, "%s: %s", context, cause.message);
}
