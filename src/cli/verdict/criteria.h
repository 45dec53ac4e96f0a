/* The vendor's criteria on the command line and in reports. */
#ifndef ASCQ_CLI_VERDICT_CRITERIA_H
#define ASCQ_CLI_VERDICT_CRITERIA_H

#include "cli/verdict/judge.h"

#define CRITERION_NAMES                                                                            \
    "mixed, close, cosine, binary, quant, requant, ulp, mixed_v2, close_v2 or requant_v2"

/* The rows of a command's options that criteria_from_options reads, after its own "criterion". */
/* clang-format off */
#define TOLERANCE_OPTIONS                                                                          \
    {"ulp", "N", "the criterion ulp, with N units of last place allowed"},                         \
    {"rtol", "X", "the criterion's relative tolerance"},                                           \
    {"atol", "X", "the criterion's absolute tolerance"},                                           \
    {"ptol", "X", "the share of elements that may lie outside, from 0 to 1"},                      \
    {"max-error", "X", "for mixed, the error that no element may pass"}
/* clang-format on */

/* Each --criterion, which may be a list with commas, and --ulp. A tolerance by itself, or
 * `needs_one`, adds the default criterion to an empty list. */
ascq_status criteria_from_options(const invocation *call, bool needs_one, criterion_list *list);

/* Takes the next item of a list with commas, and moves `*list` past it; NULL after the last. */
text next_item(const char **list);

/* Such as "PASS by mixed: 3 of 128 elements outside ...". */
text comparison_text(const ascq_comparison *comparison);

json_t *comparison_json(const ascq_comparison *comparison);

/* A number, or the string "inf", "-inf" or "nan", for which JSON has none. */
json_t *number_json(double value);

#endif
