/* The bit layout of HiFloat8, without the sign. Rounding is in format.c. */
#ifndef ASCQ_FORMATS_HIFLOAT8_H
#define ASCQ_FORMATS_HIFLOAT8_H

#include <stdint.h>

/* Halfway from the largest value, 32768, to the 49152 whose code stands for infinity. */
#define HIFLOAT8_OVERFLOW 40960.0f

enum {
    HIFLOAT8_MIN_EXPONENT = -22,
    HIFLOAT8_MIN_NORMAL_EXPONENT = -15,
    HIFLOAT8_HYBRID_EXPONENT = 4, /* Hybrid rounding applies from this magnitude of exponent. */
    HIFLOAT8_HYBRID_BITS = 14
};

float hifloat8_value(uint32_t code);

/* The value of each code, signs and special values included. Filled when the library is loaded. */
extern float hifloat8_values[256];
/* The codes are not in the order of their values: this is how many values lie below each. */
extern uint8_t hifloat8_places[256];

/* The code of a magnitude that the format holds exactly. */
uint32_t hifloat8_code(float magnitude);

/* log2 of the spacing of the values from 2^exponent up. */
int hifloat8_step_exponent(int exponent);

#endif
