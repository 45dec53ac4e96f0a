/* Rearranging elements without changing them: 4-bit packing and FRACTAL_NZ. */
#ifndef ASCQ_LAYOUT_H
#define ASCQ_LAYOUT_H

#include "ascq/tensor.h"

/* Packs the low nibbles of `count` bytes into (count + 1) / 2 bytes, the even one lowest. */
ASCQ_API ascq_status ascq_pack4(const void *codes, size_t count, void *packed, ascq_error *error);

/* The reverse of ascq_pack4: `count` bytes, each with a high nibble of zero. */
ASCQ_API ascq_status ascq_unpack4(const void *packed, size_t count, void *codes, ascq_error *error);

/* FRACTAL_NZ cuts the last two dimensions, [K, N], into column strips `strip` elements wide, and
 * stores them as [ceil(N / strip), ceil(K / 16) * 16, strip], padded with zeros. A `strip` of 0
 * means 32 bytes of elements. ascq_input_storage tells the strip of an operator's input. */

/* The bytes that `tensor`'s dtype and shape take in FRACTAL_NZ. */
ASCQ_API ascq_status ascq_nz_bytes(const ascq_tensor *tensor, int strip, size_t *bytes,
                                   ascq_error *error);

/* Copies `from` into `to`. They have one dtype and shape; one is ND, the other FRACTAL_NZ. */
ASCQ_API ascq_status ascq_convert_layout(const ascq_tensor *from, const ascq_tensor *to, int strip,
                                         ascq_error *error);

#endif
