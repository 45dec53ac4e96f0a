/* Prints a digest of the outputs of seeded random calls, one line an operator, for comparing
 * builds. ASCQ_ISA and OMP_NUM_THREADS apply. */
#include "support/sample.h"

enum {
    CALLS = 120,
    LARGE_CALLS = 3
};

/* FNV-1a. */
static uint64_t digest_of(uint64_t digest, const ascq_tensor *tensor)
{
    const uint8_t *bytes = tensor->data;
    for (size_t i = 0; i < tensor->bytes; i++)
        digest = (digest ^ bytes[i]) * UINT64_C(0x100000001B3);
    return digest;
}

int main(void)
{
    for (int index = 0; ascq_op_at(index); index++) {
        uint64_t digest = UINT64_C(0xCBF29CE484222325);
        for (int seed = 0; seed < CALLS; seed++) {
            sample *call = random_call(ascq_op_at(index), seed, seed < LARGE_CALLS);
            outcome *result = sample_run(call, &call->options);
            if (result->status != ASCQ_OK)
                give_up("%s", result->error.message);
            for (int i = 0; i < result->plan.output_count; i++)
                for (int rank = 0; rank < call->ranks; rank++)
                    digest = digest_of(digest, &result->tensors[i][rank]);
            outcome_free(result);
            sample_free(call);
        }
        printf("%016zx %s\n", (size_t)digest, ascq_op_at(index)->name);
    }
    return 0;
}
