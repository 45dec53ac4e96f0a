/* The words of `ascq gen`, split at spaces. Nothing is run, and no file is opened. */
#include "fuzz/fuzz.h"

enum {
    MOST_WORDS = 32
};

static ascq_status read_words(invocation *call, int argc, char **argv)
{
    static test_case test;
    TRY(parse_arguments(call, argc, argv));
    TRY(require_words(call, 1, MOST_WORDS));
    TRY(start_case(&test, call->words[0], call->error));
    for (int i = 1; i < call->word_count; i++) {
        ascq_distribution distribution;
        ascq_distribution_parse(call->words[i], &distribution, NULL);
        TRY(set_case_argument(&test, call->words[i], call->error));
    }
    TRY(apply_call_options(call, &test));
    plan_and_read_back(&test);
    return ASCQ_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *line = strndup((const char *)data, size);
    char *argv[MOST_WORDS + 1] = {"gen"};
    int argc = 1;
    for (char *rest = line; rest && argc < MOST_WORDS;)
        argv[argc++] = strsep(&rest, " ");
    ascq_error error = {0};
    invocation call = {.command = &command_gen, .options = ASCQ_OPTIONS_INIT, .error = &error};
    is_accepted(read_words(&call, argc, argv), &error);
    free_arguments(&call);
    free(line);
    return 0;
}
