/* One element of a buffer, by its index in storage order. No buffer need be aligned. */
#ifndef ASCQ_FORMATS_ELEMENT_H
#define ASCQ_FORMATS_ELEMENT_H

#include "ascq/tensor.h"
#include "formats/format.h"

static inline uint32_t load_code(const void *data, int bits, size_t index)
{
    const uint8_t *bytes = data;
    uint32_t code = 0;
    if (bits == 4)
        code = bytes[index / 2] >> (index % 2 * 4) & 0xF;
    else if (bits == 8)
        code = bytes[index];
    else if (bits == 16)
        memcpy(&code, bytes + 2 * index, 2);
    else
        memcpy(&code, bytes + 4 * index, 4);
    return code;
}

/* Store 4-bit codes in rising order: an even one clears the nibble after it, so that the spare
 * nibble of an odd count is zero. Two threads must not share a byte. */
static inline void store_code(void *data, int bits, size_t index, uint32_t code)
{
    uint8_t *bytes = data;
    if (bits == 4)
        bytes[index / 2] = (uint8_t)(index % 2 ? (bytes[index / 2] & 0xF) | code << 4 : code);
    else if (bits == 8)
        bytes[index] = (uint8_t)code;
    else if (bits == 16)
        memcpy(bytes + 2 * index, &code, 2);
    else
        memcpy(bytes + 4 * index, &code, 4);
}

static inline float load_value(const ascq_tensor *tensor, size_t index)
{
    const format *source = format_of(tensor->dtype);
    return decode(source, load_code(tensor->data, source->bits, index));
}

/* Rounds to nearest even, without saturation. */
static inline void store_value(const ascq_tensor *tensor, size_t index, float value)
{
    const format *target = format_of(tensor->dtype);
    store_code(tensor->data, target->bits, index, encode(target, value, ASCQ_RINT, false));
}

static inline int64_t load_int64(const ascq_tensor *tensor, size_t index)
{
    int64_t value;
    memcpy(&value, (const char *)tensor->data + index * sizeof value, sizeof value);
    return value;
}

static inline uint64_t load_uint64(const ascq_tensor *tensor, size_t index)
{
    return (uint64_t)load_int64(tensor, index);
}

static inline void store_uint64(void *data, size_t index, uint64_t word)
{
    memcpy((char *)data + index * sizeof word, &word, sizeof word);
}

/* An element of any dtype. Only a 64-bit integer may be rounded. */
static inline double load_double(const ascq_tensor *tensor, size_t index)
{
    if (tensor->dtype == ASCQ_INT64)
        return (double)load_int64(tensor, index);
    if (tensor->dtype == ASCQ_UINT64)
        return (double)load_uint64(tensor, index);
    return ascq_decode(tensor->dtype,
                       load_code(tensor->data, ascq_dtype_bits(tensor->dtype), index));
}

/* A target format with its way of rounding. */
typedef struct {
    const format *format;
    ascq_rounding rounding;
    bool saturate;
} encoding;

/* The value of the code that a cast gives. */
static inline float cast_value(encoding to, float value)
{
    return decode(to.format, encode(to.format, value, to.rounding, to.saturate));
}

static inline void store_encoded(void *data, size_t index, encoding to, float value)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it misreads the table of formats. */
    store_code(data, to.format->bits, index, encode(to.format, value, to.rounding, to.saturate));
}

#endif
