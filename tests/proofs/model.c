/* The scalar model's own source, compiled into the proof's loops. Inlined with the mode as a
 * constant, it is several times faster than through its entry point. */
#include "proofs/model.h"

#define ascq_decode model_ascq_decode
#define ascq_encode model_ascq_encode
#define decode model_decode
#define encode model_encode
#define format_of model_format_of
#define resolve_rounding model_resolve_rounding
#define rounding_names model_rounding_names
#define ulps_between model_ulps_between
#include "formats/format.c" /* NOLINT(bugprone-suspicious-include) */

/* The compiler shares the rounding between the two calls. */
ALWAYS_INLINE void encode_all(format target, ascq_rounding rounding, uint32_t first_bits,
                              uint32_t codes[2][CHUNK])
{
    for (uint32_t i = 0; i < CHUNK; i++) {
        const float value = bits_float(first_bits / CHUNK * CHUNK | i);
        codes[false][i] = encode(&target, value, rounding, false);
        codes[true][i] = encode(&target, value, rounding, true);
    }
}

ALWAYS_INLINE void encode_by_kind(format target, ascq_rounding rounding, uint32_t first_bits,
                                  uint32_t codes[2][CHUNK])
{
    /* Each branch is compiled with what its condition says of the format. */
    /* NOLINTBEGIN(bugprone-branch-clone) */
    if (target.kind == FORMAT_INTEGER)
        encode_all(target, rounding, first_bits, codes);
    else if (target.kind != FORMAT_BINARY)
        encode_all(target, rounding, first_bits, codes);
    else if (target.dtype == ASCQ_FLOAT32)
        encode_all(target, rounding, first_bits, codes);
    else
        encode_all(target, rounding, first_bits, codes);
    /* NOLINTEND(bugprone-branch-clone) */
}

__attribute__((flatten)) void model_codes(cast_mode mode, uint32_t first_bits,
                                          uint32_t codes[2][CHUNK])
{
    const format target = *format_of(mode.dtype);
#pragma GCC unroll 8
    for (int rounding = ASCQ_RINT; rounding <= ASCQ_HYBRID; rounding++)
        if (rounding == (int)mode.rounding)
            encode_by_kind(target, rounding, first_bits, codes);
}
