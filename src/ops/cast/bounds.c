/* A cast has no freedom. */
#include "check/bounds.h"

#include "check/bands.h"
#include "core/memory.h"
#include "ops/cast/op.h"

#include <stdlib.h>

static ascq_status judge_bands(const checker *checker, size_t count, void *golden)
{
    const job *whole = checker->job;
    const ascq_tensor buffer = ascq_vector(whole->plan.outputs[0].dtype, 0, golden, 0);
    for (band at = {0}; next_band(&at, 1, count, BAND_ELEMENTS);) {
        const ascq_tensor x = slice_of(whole->in[0], at.column, 1, at.columns);
        const ascq_tensor y = slice_of(&buffer, 0, 1, at.columns);
        job part = part_of_job(whole, at.column, at.columns, count);
        part.in[0] = &x;
        part.out[0] = &y;
        TRY(run_job(&part));
        TRY(judge_run(checker, (golden_run){{0, 0, at.column}, at.columns, golden}, NULL, NULL));
    }
    return ASCQ_OK;
}

static ascq_status judge(const checker *checker)
{
    const size_t count = element_count(checker->job->in[0]);
    void *golden =
        allocate((min_size(count, BAND_ELEMENTS) + 1) * sizeof(float), checker->job->error);
    const ascq_status status = golden ? judge_bands(checker, count, golden) : ASCQ_NO_MEMORY;
    free(golden);
    return status;
}

static void describe(const job *job, place at, text *inputs)
{
    text_append(inputs, "x = %s", float_text(load_value(job->in[0], at.index)).chars);
}

static const char *inferred_step(const job *job, place at, float golden, float value)
{
    (void)golden;
    return rests_on_hybrid(cast_encoding(job), load_value(job->in[0], at.index), value)
               ? INFERRED_HYBRID
               : NULL;
}

const struct op_bounds cast_bounds = {judge, describe, inferred_step};
