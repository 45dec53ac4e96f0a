/* Calls with generated inputs, and this program's groups of tests. */
#ifndef ASCQ_TESTS_GENERATED_H
#define ASCQ_TESTS_GENERATED_H

#include "ascq/generate.h"
#include "core/tensor.h"
#include "formats/element.h"
#include "support/sample.h"
#include "support/testing.h"

enum {
    KIND_COUNT = ASCQ_DATA_TIES + 1
};

ascq_recipe recipe_of(ascq_data_kind kind, uint64_t seed);

/* A call as parse_call reads it, whose inputs have zeroed buffers. */
sample *blank_call(const char *words);

/* Aborts if the library refuses. */
void fill_call(const sample *call, ascq_recipe recipe, const ascq_options *options);

sample *call_with_data(const char *words, ascq_data_kind kind);

/* Fails the test if the run does. */
outcome *golden_outputs(const sample *call);

/* Of all ranks of all inputs. */
uint32_t digest_of_inputs(const sample *call);

/* Whether `value` lies halfway between two values of the dtype, or half a step past its largest. */
bool is_tie(ascq_dtype dtype, double value);

int run_recipe_tests(void);
int run_seed_tests(void);
int run_edge_tests(void);
int run_tie_tests(void);
int run_exact_tests(void);
int run_role_tests(void);
int run_product_tests(void);

#endif
