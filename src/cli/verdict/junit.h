/* A JUnit file. Its texts may be any bytes: what XML cannot hold becomes U+FFFD. */
#ifndef ASCQ_CLI_VERDICT_JUNIT_H
#define ASCQ_CLI_VERDICT_JUNIT_H

#include "ascq/status.h"

#include <libxml/tree.h>

typedef enum {
    JUNIT_PASSED,
    JUNIT_FAILED,
    JUNIT_ERROR, /* There is no verdict: a file is missing, say. */
    JUNIT_SKIPPED,
    JUNIT_OUTCOMES
} junit_outcome;

/* Start from a zeroed one. */
typedef struct {
    xmlNode *suite;
    int counts[JUNIT_OUTCOMES];
    bool lacked_memory;
} junit;

/* `message` is one line, and `details` any number. Either may be NULL. */
void junit_add(junit *junit, const char *class_name, const char *name, junit_outcome outcome,
               const char *message, const char *details);

ascq_status junit_write(junit *junit, const char *suite_name, const char *file, ascq_error *error);

void junit_free(junit *junit);

#endif
