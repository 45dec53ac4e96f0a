#include "data/generated.h"

#include "support/oracle.h"

ascq_recipe recipe_of(ascq_data_kind kind, uint64_t seed)
{
    ascq_recipe recipe = ASCQ_RECIPE_INIT;
    recipe.kind = kind;
    recipe.seed = seed;
    return recipe;
}

sample *blank_call(const char *words)
{
    sample *call = parse_call(words);
    for (int i = 0; i < call->op->input_count; i++)
        if (call->has_input[i])
            sample_add_input(call, i, call->inputs[i][0]);
    return call;
}

void fill_call(const sample *call, ascq_recipe recipe, const ascq_options *options)
{
    const ascq_call filled = sample_call(call);
    ascq_error error;
    if (ascq_generate(&filled, &recipe, options, &error) != ASCQ_OK)
        give_up("%s", error.message);
}

sample *call_with_data(const char *words, ascq_data_kind kind)
{
    sample *call = blank_call(words);
    fill_call(call, recipe_of(kind, 1), &call->options);
    return call;
}

outcome *golden_outputs(const sample *call)
{
    outcome *golden = sample_run(call, &call->options);
    if (golden->status != ASCQ_OK)
        fail_msg("%s", golden->error.message);
    return golden;
}

uint32_t digest_of_inputs(const sample *call)
{
    uint32_t digest = 0x811C9DC5;
    for (int i = 0; i < ASCQ_MAX_INPUTS; i++)
        for (int rank = 0; call->has_input[i] && rank < call->ranks; rank++)
            for (size_t at = 0; at < call->inputs[i][rank].bytes; at++)
                digest = (digest ^ load_code(call->inputs[i][rank].data, 8, at)) * 0x01000193;
    return digest;
}

bool is_tie(ascq_dtype dtype, double value)
{
    const cast_mode away = {dtype, ASCQ_ROUND, false};
    const uint32_t bits = float_bits((float)value);
    return isfinite(value) && value != 0 && (float)value == value &&
           oracle_code(away, bits) != oracle_code(away, bits - 1);
}
