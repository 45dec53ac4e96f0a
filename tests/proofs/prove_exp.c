/* exp is correctly rounded for every float32, in the scalar model and on each instruction set.
 * libm's double exp settles an input if an error of 2^-40, 4096 times its last place, could not
 * change the float32. MPFR settles the others. */
#include "formats/bulk.h"
#include "proofs/mpfr_exp.h"
#include "proofs/sweep.h"

#include <stdatomic.h>
#include <stdio.h>

static atomic_size_t settled_by_mpfr;

static uint32_t expected_bits(float x)
{
    if (isnan(x))
        return 0x7FC00000;
    const double estimate = exp((double)x);
    const float low = (float)(estimate * (1 - 0x1p-40));
    if (low == (float)(estimate * (1 + 0x1p-40)))
        return float_bits(low);
    settled_by_mpfr++;
    return exp_by_mpfr(x);
}

static size_t check_chunk(const claim *claim, uint32_t first_bits, const float values[CHUNK])
{
    uint32_t expected[CHUNK];
    for (size_t i = 0; i < CHUNK; i++)
        expected[i] = expected_bits(values[i]);
    size_t wrong = 0;
    for (int isa = ASCQ_SCALAR; isa < ISA_COUNT; isa++) {
        if (!claim->sweep->tests[isa])
            continue;
        float actual[CHUNK];
        memset(actual, 0xA5, sizeof actual);
        exp_run(isa, values, CHUNK, actual);
        wrong += count_wrong(claim, isa, first_bits, 32, expected, actual);
    }
    mpfr_free_cache();
    return wrong;
}

int main(int argc, char **argv)
{
    const sweep sweep = sweep_from(argc, argv);
    const size_t wrong = prove(&(claim){&sweep, "exp", NULL}, check_chunk);
    printf("MPFR settled %zu inputs\n", (size_t)settled_by_mpfr);
    return wrong != 0;
}
