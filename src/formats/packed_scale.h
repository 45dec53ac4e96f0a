/* The 64-bit word from which the cube's output stage takes its scale and its offset.
 *
 *     bits 13 to 31   a float32 without the low 13 bits of its fraction
 *     bit 36          a shift mode, on the 910B
 *     bits 37 to 45   the offset, signed
 *     bit 46          an 8-bit result is signed */
#ifndef ASCQ_FORMATS_PACKED_SCALE_H
#define ASCQ_FORMATS_PACKED_SCALE_H

#include "core/util.h"

#define PACKED_MULTIPLIER_MASK UINT32_C(0xFFFFE000)
#define PACKED_SHIFT_MODE (UINT64_C(1) << 36)
#define PACKED_SIGNED_RESULT (UINT64_C(1) << 46)

enum {
    PACKED_DROPPED_BITS = 13,
    PACKED_OFFSET_SHIFT = 37,
    PACKED_OFFSET_MASK = 0x1FF,
    PACKED_LEAST_OFFSET = -256,
    PACKED_GREATEST_OFFSET = 255
};

/* Truncates the scale, keeps nine bits of the offset, and asks for a signed result. */
static inline uint64_t pack_scale(uint32_t scale_bits, int offset)
{
    return (scale_bits & PACKED_MULTIPLIER_MASK) |
           (uint64_t)(offset & PACKED_OFFSET_MASK) << PACKED_OFFSET_SHIFT | PACKED_SIGNED_RESULT;
}

/* The bits of a plain float32 are a word too, and are truncated alike. */
static inline float packed_multiplier(uint64_t word)
{
    return bits_float((uint32_t)word & PACKED_MULTIPLIER_MASK);
}

static inline int packed_offset(uint64_t word)
{
    const int field = (int)(word >> PACKED_OFFSET_SHIFT & PACKED_OFFSET_MASK);
    return field > PACKED_GREATEST_OFFSET ? field + 2 * PACKED_LEAST_OFFSET : field;
}

static inline bool packed_is_signed(uint64_t word)
{
    return (word & PACKED_SIGNED_RESULT) != 0;
}

static inline bool packed_has_shift_mode(uint64_t word)
{
    return (word & PACKED_SHIFT_MODE) != 0;
}

#endif
