/* Each case of a switch here makes one argument of an inlined loop a constant. */
#include "formats/bulk.h"
#include "formats/vector_decode.h"
#include "formats/vector_encode.h"
#include "formats/vector_exp.h"

typedef struct {
    const void *from;
    void *to;
    size_t count;
} run;

ALWAYS_INLINE void convert(ascq_dtype source, vector_target target, run run)
{
    for (size_t i = 0; i < run.count; i += QUAD)
        store_quad(target, run.to, i, load_quad(source, run.from, i));
}

#define DECODE_CASE(source)                                                                        \
    case source:                                                                                   \
        convert(source, (vector_target){ASCQ_FLOAT32, ASCQ_RINT, false, streaming}, elements);     \
        break

static void decode_all(ascq_dtype dtype, const void *codes, size_t count, void *values,
                       bool streaming)
{
    const run elements = {codes, values, count};
    switch (dtype) {
        DECODE_CASE(ASCQ_FLOAT32);
        DECODE_CASE(ASCQ_FLOAT16);
        DECODE_CASE(ASCQ_BFLOAT16);
        DECODE_CASE(ASCQ_FLOAT8_E4M3FN);
        DECODE_CASE(ASCQ_FLOAT8_E5M2);
        DECODE_CASE(ASCQ_FLOAT8_E8M0);
        DECODE_CASE(ASCQ_HIFLOAT8);
        DECODE_CASE(ASCQ_FLOAT4_E2M1);
        DECODE_CASE(ASCQ_FLOAT4_E1M2);
        DECODE_CASE(ASCQ_INT4);
        DECODE_CASE(ASCQ_INT8);
        DECODE_CASE(ASCQ_UINT8);
        DECODE_CASE(ASCQ_INT32);
    default:
        break;
    }
}

/* A dtype's default mode gets loops of its own. The other modes share one, which tests them. */
ALWAYS_INLINE void encode_as(ascq_dtype dtype, encoding to, run elements, bool streaming)
{
    const ascq_rounding usual = dtype == ASCQ_HIFLOAT8 ? ASCQ_ROUND : ASCQ_RINT;
    if (to.rounding != usual)
        convert(ASCQ_FLOAT32, (vector_target){dtype, to.rounding, to.saturate, streaming},
                elements);
    else if (to.saturate)
        convert(ASCQ_FLOAT32, (vector_target){dtype, usual, true, streaming}, elements);
    else
        convert(ASCQ_FLOAT32, (vector_target){dtype, usual, false, streaming}, elements);
}

#define ENCODE_CASE(target)                                                                        \
    case target:                                                                                   \
        encode_as(target, to, elements, streaming);                                                \
        break

static void encode_all(encoding to, const void *values, size_t count, void *codes, bool streaming)
{
    const run elements = {values, codes, count};
    switch (to.format->dtype) {
        ENCODE_CASE(ASCQ_FLOAT16);
        ENCODE_CASE(ASCQ_BFLOAT16);
        ENCODE_CASE(ASCQ_FLOAT8_E4M3FN);
        ENCODE_CASE(ASCQ_FLOAT8_E5M2);
        ENCODE_CASE(ASCQ_FLOAT8_E8M0);
        ENCODE_CASE(ASCQ_HIFLOAT8);
        ENCODE_CASE(ASCQ_FLOAT4_E2M1);
        ENCODE_CASE(ASCQ_FLOAT4_E1M2);
        ENCODE_CASE(ASCQ_INT4);
        ENCODE_CASE(ASCQ_INT8);
        ENCODE_CASE(ASCQ_UINT8);
        ENCODE_CASE(ASCQ_INT32);
    default:
        decode_all(ASCQ_FLOAT32, values, count, codes, streaming);
    }
}

static void exp_all(const float *values, size_t count, float *results)
{
    const vector_target to = {ASCQ_FLOAT32, ASCQ_RINT, false, false};
    for (size_t i = 0; i < count; i += QUAD)
        store_quad(to, results, i, exp_quad(load_quad(ASCQ_FLOAT32, values, i)));
}

const bulk_kernels TUNED(bulk) = {decode_all, encode_all, exp_all};
