#include "api/probe.h"

#include "support/testing.h"

#include <stdlib.h>

static int operator_count(void)
{
    int count = 1;
    while (ascq_op_at(count))
        count++;
    return count;
}

int probe_count(void)
{
    return ENTRY_COUNT * operator_count();
}

probe probe_at(int index, bool is_large)
{
    probe made = {.entry = index % ENTRY_COUNT, .verdict = calloc(1, sizeof(ascq_verdict))};
    const ascq_op *op = ascq_op_at(index / ENTRY_COUNT % operator_count());
    for (uint64_t seed = (uint64_t)index << 8; !made.call; seed++) {
        made.call = random_call(op, seed, is_large);
        if (ascq_tensor_count(made.call->inputs[0]) < (is_large ? 100 : 2)) {
            sample_free(made.call);
            made.call = NULL;
        }
    }
    made.outputs = sample_run(made.call, &made.call->options);
    const ascq_tensor *first = made.outputs->tensors[0];
    for (size_t i = 0; i < first->bytes; i += 997)
        ((uint8_t *)first->data)[i] ^= 0x55;
    return made;
}

void probe_free(probe *probe)
{
    sample_free(probe->call);
    outcome_free(probe->outputs);
    free(probe->verdict);
}

static uint64_t verdict_digest(const ascq_verdict *verdict)
{
    char report[ASCQ_VERDICT_TEXT_SIZE];
    const size_t length = ascq_verdict_text(verdict, report, sizeof report);
    const ascq_tensor bytes = ascq_vector(ASCQ_UINT8, (int64_t)length, report, length);
    return digest_of(0, &bytes, 1);
}

ascq_status use_probe(probe *probe)
{
    const sample *sample = probe->call;
    const ascq_call call = sample_call(sample);
    const ascq_tensor *const *outputs = probe->outputs->outputs;
    probe->digest = 0;
    if (probe->entry == CHECK) {
        TRY(ascq_check(&call, outputs, NULL, &sample->options, probe->verdict, &probe->error));
        probe->digest = verdict_digest(probe->verdict);
        return ASCQ_OK;
    }
    const ascq_tensor *const *written = probe->entry == RUN ? outputs : call.inputs;
    const int count = probe->entry == RUN ? ASCQ_MAX_OUTPUTS : ASCQ_MAX_INPUTS;
    for (int i = 0; i < count; i++)
        for (int rank = 0; written[i] && rank < call.ranks; rank++)
            memset(written[i][rank].data, 0xA5, written[i][rank].bytes);
    ascq_recipe recipe = ASCQ_RECIPE_INIT;
    recipe.kind = sample->memory.rng.state % (ASCQ_DATA_LLM + 1);
    TRY(probe->entry == RUN ? ascq_run(&call, outputs, &sample->options, &probe->error)
                            : ascq_generate(&call, &recipe, &sample->options, &probe->error));
    for (int i = 0; i < count; i++)
        probe->digest = digest_of(probe->digest, written[i], written[i] ? call.ranks : 0);
    return ASCQ_OK;
}

uint64_t probe_digest(probe *probe)
{
    if (use_probe(probe) != ASCQ_OK)
        give_up("%s", probe->error.message);
    return probe->digest;
}

void require_of(const probe *probe, bool holds, const char *claim)
{
    static const char *const names[] = {"ascq_run", "ascq_generate", "ascq_check"};
    if (holds)
        return;
    print_call(stderr, probe->call, &probe->call->options);
    fail_msg("%s: it is not so that %s (\"%s\")", names[probe->entry], claim, probe->error.message);
}
