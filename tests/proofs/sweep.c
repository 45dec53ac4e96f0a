#include "proofs/sweep.h"

#include "formats/element.h"
#include "support/random.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    CHUNKS = (UINT64_C(1) << 32) / CHUNK,
    MOST_REPORTS = 20
};

static bool take_option(sweep *sweep, const char *name, const char *value)
{
    if (!strcmp(name, "--only")) {
        sweep->only = value;
        return true;
    }
    if (!strcmp(name, "--every")) {
        sweep->every = (uint32_t)strtoul(value, NULL, 10);
        return sweep->every >= 1 && sweep->every <= CHUNKS;
    }
    ascq_isa isa = ASCQ_DEFAULT_ISA;
    if (strcmp(name, "--isa") != 0 || ascq_isa_parse(value, &isa, NULL) || !cpu_has(isa))
        return false;
    memset(sweep->tests, 0, sizeof sweep->tests);
    sweep->tests[isa] = true;
    return true;
}

sweep sweep_from(int argc, char **argv)
{
    sweep sweep = {.every = 1, .only = ""};
    for (int isa = ASCQ_SCALAR; isa < ISA_COUNT; isa++)
        sweep.tests[isa] = cpu_has(isa);
    for (int i = 1; i < argc; i += 2) {
        if (i + 1 < argc && take_option(&sweep, argv[i], argv[i + 1]))
            continue;
        fprintf(stderr, "usage: %s [--every N] [--isa ONE_THIS_CPU_HAS] [--only WORDS]\n", argv[0]);
        exit(2);
    }
    return sweep;
}

size_t prove(const claim *claim, chunk_check *check)
{
    const sweep *sweep = claim->sweep;
    if (strncmp(claim->name, sweep->only, strlen(sweep->only)) != 0)
        return 0;
    const clock_t start = clock();
    const uint32_t chunks = CHUNKS / sweep->every;
    size_t wrong = 0;
#pragma omp parallel for schedule(dynamic, 16) reduction(+ : wrong)
    for (uint32_t i = 0; i < chunks; i++) {
        const uint32_t place = (uint32_t)(roll(&(rng){i}) % sweep->every);
        const uint32_t first_bits = (i * sweep->every + place) * CHUNK;
        float values[CHUNK];
        for (uint32_t j = 0; j < CHUNK; j++)
            values[j] = bits_float(first_bits + j);
        wrong += check(claim, first_bits, values);
    }
    printf("%-20s %zu inputs on", claim->name, (size_t)chunks * CHUNK);
    for (int isa = ASCQ_SCALAR; isa < ISA_COUNT; isa++)
        if (sweep->tests[isa])
            printf(" %s", ascq_isa_name(isa));
    printf(": %zu wrong, %.1f s of CPU\n", wrong, (double)(clock() - start) / CLOCKS_PER_SEC);
    fflush(stdout);
    return wrong;
}

size_t count_wrong(const claim *claim, ascq_isa isa, uint32_t first_bits, int bits,
                   const void *expected, const void *actual)
{
    static atomic_size_t reports;
    if (!memcmp(expected, actual, CHUNK / 8 * (size_t)bits))
        return 0;
    size_t wrong = 0;
    for (uint32_t i = 0; i < CHUNK; i++) {
        const uint32_t wanted = load_code(expected, bits, i);
        const uint32_t got = load_code(actual, bits, i);
        if (wanted != got && !wrong++ && reports++ < MOST_REPORTS)
            printf("%s on %s: %a (#%08X) gives #%X, not #%X\n", claim->name, ascq_isa_name(isa),
                   bits_float(first_bits + i), first_bits + i, got, wanted);
    }
    return wrong;
}
