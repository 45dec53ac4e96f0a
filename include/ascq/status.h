/* How a call reports failure. The library never prints, exits or aborts. */
#ifndef ASCQ_STATUS_H
#define ASCQ_STATUS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define ASCQ_API extern "C" __attribute__((visibility("default")))
#else
#define ASCQ_API __attribute__((visibility("default")))
#endif

typedef enum ascq_status {
    ASCQ_OK = 0,
    ASCQ_INVALID = 1,         /* An argument is refused. No output was touched. */
    ASCQ_HARDWARE_LIMIT = 2,  /* The same, but `no_hardware_limits` would lift this refusal. */
    ASCQ_NO_MEMORY = 3,       /* From here on, the outputs hold nothing of use. */
    ASCQ_CANCELLED = 4,       /* The progress callback asked to stop. */
    ASCQ_BLAS_FAULT = 5,      /* The BLAS returned a product that fails its checksum. */
    ASCQ_TRANSPORT_FAILED = 6 /* Ranks could not exchange their bytes. */
} ascq_status;

#define ASCQ_MESSAGE_SIZE 508

/* Filled in when a function fails. Every function that takes one also takes NULL. */
typedef struct ascq_error {
    ascq_status status;
    char message[ASCQ_MESSAGE_SIZE]; /* Names the argument, its value and what is allowed. */
} ascq_error;

/* A few constant words for a status, such as "out of memory". */
ASCQ_API const char *ascq_status_name(ascq_status status);

#endif
