#include "formats/vector_decode.h"
#include "formats/vector_encode.h"
#include "ops/mc2/sums.h"

ALWAYS_INLINE void add_quad(ascq_dtype dtype, void *sums, const void *terms, size_t index)
{
    quad values;
    FOR_QUAD (i)
        values.part[i] = load_values(dtype, sums, index + i * LANES) +
                         load_values(dtype, terms, index + i * LANES);
    store_quad((vector_target){dtype, ASCQ_RINT, false, false}, sums, index, values);
}

ALWAYS_INLINE void add_run_as(ascq_dtype dtype, char *sums, const char *terms, size_t count)
{
    const size_t whole = count / QUAD * QUAD;
    for (size_t i = 0; i < whole; i += QUAD)
        add_quad(dtype, sums, terms, i);
    if (whole == count)
        return;
    uint16_t rest[2][QUAD] = {{0}};
    const size_t bytes = (count - whole) * sizeof(uint16_t);
    memcpy(rest[0], sums + whole * sizeof(uint16_t), bytes);
    memcpy(rest[1], terms + whole * sizeof(uint16_t), bytes);
    add_quad(dtype, rest[0], rest[1], 0);
    memcpy(sums + whole * sizeof(uint16_t), rest[0], bytes);
}

void TUNED(add_halves)(ascq_dtype dtype, void *sums, const void *terms, size_t count)
{
    if (dtype == ASCQ_FLOAT16)
        add_run_as(ASCQ_FLOAT16, sums, terms, count);
    else
        add_run_as(ASCQ_BFLOAT16, sums, terms, count);
}
