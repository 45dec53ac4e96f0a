/* Each case of a switch here makes one argument of an inlined loop a constant. */
#include "core/dtype.h"
#include "formats/mx.h"
#include "formats/vector_decode.h"
#include "formats/vector_encode.h"
#include "steps/scaling.h"

ALWAYS_INLINE quad operand_quad(run_operand operand, size_t index)
{
    quad values;
    if (operand.block == 1) {
        FOR_QUAD (i)
            values.part[i] = load_f32(operand.values + index + i * LANES);
    } else {
        const float *own = operand.values + (operand.block ? index / MX_BLOCK : 0);
        FOR_QUAD (i)
            values.part[i] = splat_f32(own[operand.block ? i * LANES / MX_BLOCK : 0]);
    }
    return values;
}

ALWAYS_INLINE void scale_quads(ascq_dtype source, ascq_dtype target, scaled_run run)
{
    const vector_target to = {target, target == ASCQ_HIFLOAT8 ? ASCQ_ROUND : ASCQ_RINT, true,
                              should_stream(run.codes, run.total_bytes)};
    const size_t bytes = (size_t)format_of(source)->bits / 8;
    for (size_t at = 0; at < run.count; at += QUAD) {
        prefetch_at((const char *)run.v + at * bytes, run.ahead, QUAD * bytes);
        const quad factors = operand_quad(run.factor, at);
        quad v;
        FOR_QUAD (i)
            v.part[i] = load_values(source, run.v, at + i * LANES);
        if (run.divides) {
            FOR_QUAD (i)
                v.part[i] /= factors.part[i];
        } else {
            FOR_QUAD (i)
                v.part[i] *= factors.part[i];
        }
        if (run.addend.values) {
            const quad addends = operand_quad(run.addend, at);
            FOR_QUAD (i)
                v.part[i] += addends.part[i];
        }
        store_quad(to, run.codes, at, v);
    }
}

/* MX blocks get a loop without tests, since their casts leave the least time to spare. */
ALWAYS_INLINE void scale_to(ascq_dtype source, ascq_dtype target, const scaled_run *run)
{
    scaled_run mx = *run;
    mx.factor.block = MX_BLOCK;
    mx.addend.values = NULL;
    mx.divides = false;
    if (dtype_in(target, FP8_DTYPES | FP4_DTYPES) && run->factor.block == MX_BLOCK &&
        !run->addend.values && !run->divides)
        scale_quads(source, target, mx);
    else
        scale_quads(source, target, *run);
}

#define TARGET_CASE(target)                                                                        \
    case target:                                                                                   \
        scale_to(source, target, run);                                                             \
        break

ALWAYS_INLINE void scale_from(ascq_dtype source, const scaled_run *run)
{
    switch (run->target) {
        TARGET_CASE(ASCQ_FLOAT8_E4M3FN);
        TARGET_CASE(ASCQ_FLOAT8_E5M2);
        TARGET_CASE(ASCQ_HIFLOAT8);
        TARGET_CASE(ASCQ_FLOAT4_E2M1);
        TARGET_CASE(ASCQ_FLOAT4_E1M2);
        TARGET_CASE(ASCQ_INT4);
        TARGET_CASE(ASCQ_UINT8);
    default:
        scale_to(source, ASCQ_INT8, run);
    }
}

static void scale_whole_quads(const scaled_run *run)
{
    if (run->dtype == ASCQ_FLOAT16)
        scale_from(ASCQ_FLOAT16, run);
    else if (run->dtype == ASCQ_BFLOAT16)
        scale_from(ASCQ_BFLOAT16, run);
    else
        scale_from(ASCQ_FLOAT32, run);
}

static void skip_operand(run_operand *operand, size_t count)
{
    if (operand->values && operand->block)
        operand->values += count / operand->block;
}

/* The last elements go through buffers, from the start of a block. */
static void store_scaled(const scaled_run *run)
{
    enum {
        STEP = (int)QUAD > MX_BLOCK ? (int)QUAD : MX_BLOCK
    };
    const size_t body = run->count / STEP * STEP;
    scaled_run part = *run;
    part.count = body;
    scale_whole_quads(&part);
    if (body == run->count)
        return;
    const size_t bytes = (size_t)format_of(run->dtype)->bits / 8;
    const size_t bits = (size_t)format_of(run->target)->bits;
    float v[STEP] = {0};
    uint8_t codes[STEP];
    part.v = memcpy(v, (const char *)run->v + body * bytes, (run->count - body) * bytes);
    part.count = STEP;
    part.codes = codes;
    part.total_bytes = 0;
    skip_operand(&part.factor, body);
    skip_operand(&part.addend, body);
    scale_whole_quads(&part);
    memcpy((char *)run->codes + body * bits / 8, codes, (run->count - body) * bits / 8);
}

enum {
    HALVES = 2 * LANES,
    MAGNITUDE = 0x7FFF
};

ALWAYS_INLINE vu32 magnitudes_at(const void *codes, size_t index)
{
    return load_u32((const char *)codes + 2 * index) & (MAGNITUDE * 0x10001U);
}

ALWAYS_INLINE void raise_amax(const void *codes, size_t begin, size_t count, uint16_t *amax)
{
    vu32 largest = splat_u32(0);
    size_t i = 0;
#pragma GCC unroll 4
    for (; i + HALVES <= count; i += HALVES)
        largest = max_halves(largest, magnitudes_at(codes, begin + i));
    size_t own = largest_lane(max_halves(largest, largest << 16)) >> 16;
    for (; i < count; i++)
        own = max_size(own, load_code(codes, 16, begin + i) & MAGNITUDE);
    *amax = (uint16_t)max_size(own, *amax);
}

static void raise_amaxes(const void *codes, size_t count, size_t block, uint16_t *amaxes)
{
    size_t i = 0;
    if (block == 1)
        for (; i + HALVES <= count; i += HALVES, amaxes += HALVES)
            store_u32(amaxes, max_halves(load_u32(amaxes), magnitudes_at(codes, i)));
    if (block == MX_BLOCK)
        for (; i + MX_BLOCK <= count; i += MX_BLOCK)
            raise_amax(codes, i, MX_BLOCK, amaxes++);
    for (; i < count; i += block)
        raise_amax(codes, i, min_size(block, count - i), amaxes++);
}

const scaling_forms TUNED(scaling_forms) = {store_scaled, raise_amaxes};
