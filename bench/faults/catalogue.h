/* What the benchmark tries: calls, correct devices and bugs, by family. */
#ifndef ASCQ_BENCH_CATALOGUE_H
#define ASCQ_BENCH_CATALOGUE_H

#include "ascq/check.h"
#include "ascq/generate.h"
#include "device.h"

enum {
    CAST,
    QUANT,
    SWIGLU,
    FLAT,
    REDUCE,
    MC2,
    MC2_ACLNN,
    DYNAMIC_QUANT,
    MX_QUANT,
    QUANTIZE,
    DEQUANT,
    MATMUL,
    EXPERTS,
    EXPERTS_SWIGLU,
    FAMILY_COUNT,
    /* The quantizers and the layers have figures of their own, and must give the golden. */
    FIRST_QUANTIZER = DYNAMIC_QUANT,
    FIRST_LAYER = MATMUL
};

typedef struct {
    const char *name;
    kernel *kernel;
    const char *const *calls; /* As parse_call reads them, and then NULL. */
    const device *devices;    /* The ideal one first; the list ends with one that has no name. */
    size_t quick_calls;       /* How many of the calls the quick mode takes; 0 for all. */
} family;

extern const family families[FAMILY_COUNT];
extern const char *const dynamic_calls[], *const mx_calls[], *const quantize_calls[],
                                                                 *const dequant_calls[];
extern const char *const matmul_calls[], *const experts_calls[], *const experts_swiglu_calls[];

typedef struct {
    bug bug;
    uint32_t families; /* Bit f: it is injected into family f. */
    const char *id;    /* What ascq_check should call it. */
    const char *words;
} injected_bug;

enum {
    BUG_COUNT = SPARE_CODE_NOT_ZERO
};

extern const injected_bug bugs[BUG_COUNT];

/* The call with generated inputs, on one thread. The caller frees it with sample_free. */
sample *generated_call(const char *words, ascq_data_kind kind, uint64_t seed);

/* The library's own outputs. The caller frees them with outcome_free. */
outcome *golden_of(const sample *call);

/* Valid until the next call, as its evidence is. */
extern ascq_evidence last_evidence;
const ascq_verdict *verdict_on(const sample *call, const outcome *actual, bool diagnoses);

/* What must not move on one call with one kind of data, from the seed 0. */
typedef struct {
    uint64_t digest; /* Of the golden. */
    /* These may only grow: the bugs caught, those of them named first, and their wrong elements. */
    int64_t caught;
    int64_t named;
    int64_t wrong;
} pin;

/* Holds `found` against its line in a file, and says how it differs. For "-" it prints the line. */
bool keeps_pin(const char *file, const char *words, ascq_data_kind kind, pin found);

/* Prints the times of passing and of failing checks, for the families with such a name. False if
 * one ended the other way. */
bool print_timings(const char *part_of_name);

#endif
