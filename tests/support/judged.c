#include "support/judged.h"

ascq_verdict verdict;
ascq_evidence evidence = ASCQ_EVIDENCE_INIT;

bool judge_outputs(const sample *sample, const ascq_tensor *const outputs[], bool proof_only)
{
    const ascq_call call = sample_call(sample);
    ascq_check_options options = ASCQ_CHECK_OPTIONS_INIT;
    options.proof_only = proof_only;
    options.evidence = &evidence;
    ascq_error error;
    if (ascq_check(&call, outputs, &options, &sample->options, &verdict, &error) != ASCQ_OK)
        give_up("%s", error.message);
    return verdict.passed;
}

bool judge_words(const char *call, const char *first, const char *second)
{
    sample *sample = parse_call(call);
    const char *words[] = {first, second};
    ascq_tensor tensors[2][SAMPLE_MAX_RANKS];
    const ascq_tensor *outputs[ASCQ_MAX_OUTPUTS] = {0};
    for (int i = 0; i < 2; i++)
        if (words[i]) {
            parse_tensors(&words[i], sample->ranks, tensors[i], &sample->memory);
            outputs[i] = tensors[i];
        }
    const bool passed = judge_outputs(sample, outputs, false);
    sample_free(sample);
    return passed;
}

const char *first_hypothesis(void)
{
    return verdict.hypothesis_count ? verdict.hypotheses[0].id : "";
}

const char *verdict_words(void)
{
    static char words[ASCQ_VERDICT_TEXT_SIZE];
    ascq_report_text(&verdict, &evidence, words, sizeof words);
    return words;
}
