/* Prints a digest of the outputs of seeded random calls, one line an operator, for comparing
 * builds. ASCQ_ISA and OMP_NUM_THREADS apply. */
#include "support/sample.h"

enum {
    CALLS = 120,
    LARGE_CALLS = 3
};

int main(void)
{
    const ascq_blas_info blas = ascq_blas();
    fprintf(stderr, "%s %s (%s, %s)\n", blas.library, blas.version, blas.kernel,
            blas.in_use ? "in use" : "not in use");
    for (int index = 0; ascq_op_at(index); index++) {
        uint64_t digest = 0;
        for (int seed = 0; seed < CALLS; seed++) {
            sample *call = random_call(ascq_op_at(index), seed, seed < LARGE_CALLS);
            outcome *result = sample_run(call, &call->options);
            if (result->status != ASCQ_OK)
                give_up("%s", result->error.message);
            for (int i = 0; i < result->plan.output_count; i++)
                digest = digest_of(digest, result->tensors[i], call->ranks);
            outcome_free(result);
            sample_free(call);
        }
        printf("%016zx %s\n", (size_t)digest, ascq_op_at(index)->name);
    }
    return 0;
}
