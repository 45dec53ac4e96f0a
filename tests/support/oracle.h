/* Casts worked out without the library: each format's values are listed from its definition, and
 * an input is held against the midpoint of its two neighbours, in exact double arithmetic. */
#ifndef ASCQ_TESTS_ORACLE_H
#define ASCQ_TESTS_ORACLE_H

#include "ascq/dtype.h"

typedef struct {
    ascq_dtype dtype;
    ascq_rounding rounding;
    bool saturate;
} cast_mode;

/* Every mode that a target has, in turn from index 0. False after the last. */
bool cast_mode_at(int index, cast_mode *mode);

/* The value of a code of any dtype of up to 16 bits. */
double oracle_value(ascq_dtype dtype, uint32_t code);

/* The code for the float32 with these bits. */
uint32_t oracle_code(cast_mode mode, uint32_t bits);

/* The same for `count` consecutive bit patterns of one sign and exponent, but much faster. */
void oracle_codes(cast_mode mode, uint32_t first_bits, uint32_t count, uint32_t codes[]);

#endif
