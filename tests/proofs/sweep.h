/* A walk over the float32 bit patterns, shared by the proofs. Their options:
 *
 *     --every N     take one chunk in N, at seeded places, rather than all
 *     --isa NAME    test that instruction set alone; "scalar" is the model
 *     --only WORDS  prove only the claims whose names start so
 */
#ifndef ASCQ_TESTS_SWEEP_H
#define ASCQ_TESTS_SWEEP_H

#include "core/cpu.h"

enum {
    CHUNK = 1 << 14 /* Consecutive patterns, so of one sign and exponent. */
};

typedef struct {
    uint32_t every;
    bool tests[ISA_COUNT];
    const char *only;
} sweep;

typedef struct {
    const sweep *sweep;
    const char *name;
    const void *context;
} claim;

/* Returns the number of wrong results among the chunk's, on all the sweep's instruction sets. */
typedef size_t chunk_check(const claim *claim, uint32_t first_bits, const float values[CHUNK]);

/* Exits with status 2 on a bad option. */
sweep sweep_from(int argc, char **argv);

/* Checks the chunks on all threads, prints one line, and returns the number of wrong results. */
size_t prove(const claim *claim, chunk_check *check);

/* Counts the codes that differ, and prints the first few of the run. */
size_t count_wrong(const claim *claim, ascq_isa isa, uint32_t first_bits, int bits,
                   const void *expected, const void *actual);

#endif
