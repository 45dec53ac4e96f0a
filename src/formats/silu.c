#include "formats/silu.h"

#include "formats/exp.h"
#include "formats/format.h"

#include <pthread.h>

enum {
    CODES = 1 << 16
};

static float float16_gates[CODES];
static float bfloat16_gates[CODES];

float silu(float a)
{
    return a / (exp_rounded(-a) + 1.0f);
}

static void fill(float *gates, ascq_dtype dtype)
{
    for (uint32_t code = 0; code < CODES; code++)
        gates[code] = silu(decode(format_of(dtype), code));
}

static void fill_float16(void)
{
    fill(float16_gates, ASCQ_FLOAT16);
}

static void fill_bfloat16(void)
{
    fill(bfloat16_gates, ASCQ_BFLOAT16);
}

const float *silu_table(ascq_dtype dtype)
{
    static pthread_once_t float16_once = PTHREAD_ONCE_INIT;
    static pthread_once_t bfloat16_once = PTHREAD_ONCE_INIT;
    if (dtype == ASCQ_FLOAT16) {
        pthread_once(&float16_once, fill_float16);
        return float16_gates;
    }
    if (dtype == ASCQ_BFLOAT16) {
        pthread_once(&bfloat16_once, fill_bfloat16);
        return bfloat16_gates;
    }
    return NULL;
}
