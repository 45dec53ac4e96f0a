#ifndef ASCQ_TESTS_MODEL_H
#define ASCQ_TESTS_MODEL_H

#include "proofs/sweep.h"
#include "support/oracle.h"

/* What the scalar model's `encode` gives for each pattern of a chunk: without saturation, and
 * with it. */
void model_codes(cast_mode mode, uint32_t first_bits, uint32_t codes[2][CHUNK]);

#endif
