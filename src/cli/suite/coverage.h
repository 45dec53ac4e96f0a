/* Which tiling keys, dtypes and pairs of options some calls of one operator reach. */
#ifndef ASCQ_CLI_SUITE_COVERAGE_H
#define ASCQ_CLI_SUITE_COVERAGE_H

#include "call/samples.h"

#include <jansson.h>
#include <stdio.h>

enum {
    MAX_FEATURES = 64
};

/* One value of one option, such as a dtype of x or a round_mode. */
typedef struct {
    enum {
        INPUT_DTYPE,
        OUTPUT_DTYPE,
        INPUT_GIVEN,
        INPUT_LAYOUT,
        ATTRIBUTE,
        RANK_COUNT
    } kind;
    int index;
    int64_t value;
} feature;

typedef struct {
    uint32_t key_rows[MAX_KEY_ROWS]; /* The chips of each, as bits. */
    uint64_t pairs[MAX_FEATURES];    /* Bit j of [i]: one call has features i and j; i may be j. */
} reach;

/* Starts zeroed, but for `op`. */
typedef struct {
    const ascq_op *op;
    uint32_t socs; /* The chips that `possible` holds. */
    uint32_t inputs_of_several_dtypes;
    feature features[MAX_FEATURES];
    int feature_count;
    reach possible;
    reach reached;
} coverage;

/* Counts what the chip offers as possible. */
void add_chip(coverage *coverage, ascq_soc soc);

/* Counts a call as reached, and adds its chip. */
void add_call(coverage *coverage, const planned_call *call);

/* Whether an input or the first output is int32 that only carries int4. That is a form of the aclnn
 * call: the kernel and its definition know int4 alone. */
bool packs_int4_in_int32(const planned_call *call);

/* A bit for each known feature that the call has. */
uint64_t features_of(const coverage *coverage, const planned_call *call);

/* {"op", "socs", "keys", "dtypes", "pairs"}. Each of the last three has "reached" and "missed".
 * A key's "reached_on" has those of its "socs" on which a call took it. */
json_t *coverage_json(const coverage *coverage);

/* Takes what coverage_json gives. */
void print_coverage(const json_t *coverage);

/* Writes a short list in TTK's kernel form that reaches all that the chip offers, or with
 * ASCQ_DEFAULT_SOC all that the default chip, the 950 and the 910B do. */
ascq_status write_covering_list(FILE *out, const ascq_op *op, ascq_soc soc, ascq_error *error);

#endif
