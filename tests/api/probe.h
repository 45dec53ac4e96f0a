/* One use of an entry point on a random call, reduced to a digest of what it gave. */
#ifndef ASCQ_TESTS_PROBE_H
#define ASCQ_TESTS_PROBE_H

#include "support/sample.h"

typedef enum {
    RUN,
    GENERATE,
    CHECK, /* Of a golden with errors in it, so that the diagnosis runs too. */
    ENTRY_COUNT
} entry_point;

typedef struct {
    entry_point entry;
    sample *call;
    outcome *outputs;
    ascq_verdict *verdict;
    ascq_error error;
    uint64_t digest; /* Of the last use. */
} probe;

/* One for each entry point and operator. */
int probe_count(void);

/* Indices past probe_count() give further calls. */
probe probe_at(int index, bool is_large);
void probe_free(probe *probe);

/* Calls the entry point with `probe->call->options`. Does no arithmetic of its own. */
ascq_status use_probe(probe *probe);

/* The digest of a use that must succeed. */
uint64_t probe_digest(probe *probe);

/* Fails the test, and names the probe, unless `holds`. */
void require_of(const probe *probe, bool holds, const char *claim);

#endif
