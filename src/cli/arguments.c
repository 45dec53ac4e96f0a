/* A command's words and options. */
#include "cli/command.h"

#include "ascq/call.h"
#include "cli/files/tensor_file.h"
#include "cli/files/tensor_spec.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>

enum {
    MAX_OPTIONS = 48,
    FIRST_OPTION_CODE = 256,
    WORD_CODE = 1
};

static const struct {
    unsigned set;
    option_info info;
} shared_options[] = {
    {TAKES_NAMING, {"format", "F", "of the files written: bin (the default), npy or safetensors"}},
    {TAKES_NAMING, {"name", "TENSOR=FILE", "names a written file; {rank} stands for the rank"}},
    {TAKES_CALL,
     {"soc", "CHIP", "the chip, such as ascend950; the operator's help has the default"}},
    {TAKES_CALL, {"overflow-mode", "MODE", "inf_nan or saturation; by default the chip's own"}},
    {TAKES_CALL, {"ranks", "R", "the number of ranks of a collective"}},
    {TAKES_CALL, {"key", "K", "forces a tiling key; one that cannot serve the call is refused"}},
    {TAKES_CALL, {"no-hardware-limits", NULL, "lifts the limits that only the tiling has"}},
    {TAKES_MACHINE,
     {"isa", "NAME", "caps the instruction set: scalar (the reference), neon, avx2 or avx512"}},
    {TAKES_MACHINE, {"threads", "N", "by default OMP_NUM_THREADS, or one a core"}},
    {TAKES_MPI,
     {"mpi", NULL,
      "under mpirun, runs ascq-mpi: a process is one rank, or takes some of a suite's rows"}},
    {TAKES_JSON, {"json", NULL, "reports as one JSON object"}},
    {~0U, {"help", NULL, "prints this help"}},
};

const option_info *command_option(const command *command, size_t index)
{
    if (index < command->option_count)
        return &command->options[index];
    index -= command->option_count;
    for (size_t i = 0; i < COUNT_OF(shared_options); i++) {
        const unsigned set = shared_options[i].set;
        if ((set == ~0U || set & command->takes) && index-- == 0)
            return &shared_options[i].info;
    }
    return NULL;
}

const char *option_value_at(const invocation *call, const char *name, int index)
{
    for (int i = 0; i < call->given_count; i++)
        if (strcmp(call->given[i].name, name) == 0 && index-- == 0)
            return call->given[i].value;
    return NULL;
}

const char *option_value(const invocation *call, const char *name)
{
    for (int i = call->given_count; i-- > 0;)
        if (strcmp(call->given[i].name, name) == 0)
            return call->given[i].value;
    return NULL;
}

static ascq_status refuse_usage(const invocation *call, const char *cause)
{
    return refuse(call->error, "%s\nusage:\n%s\nSee `ascq %s --help`.", cause, call->command->usage,
                  call->command->name);
}

ascq_status required_option(const invocation *call, const char *name, const char **value)
{
    *value = option_value(call, name);
    if (*value && **value)
        return ASCQ_OK;
    text cause = {""};
    text_append(&cause, "--%s is %s, but it is required", name, *value ? "empty" : "missing");
    return refuse_usage(call, cause.chars);
}

ascq_status require_words(const invocation *call, int min, int max)
{
    if (call->word_count < min)
        return refuse_usage(call, "an argument is missing");
    if (call->word_count <= max)
        return ASCQ_OK;
    text cause = {""};
    text_append(&cause, "\"%.100s\" is one argument too many", call->words[max]);
    return refuse_usage(call, cause.chars);
}

ascq_status option_integer(const invocation *call, const char *name, int64_t min, int64_t max,
                           int64_t *value)
{
    const char *typed = option_value(call, name);
    if (typed && !(parse_integer(typed, value) && *value >= min && *value <= max))
        return refuse(call->error,
                      "--%s is \"%.64s\", but it must be an integer from %" PRId64 " to %" PRId64,
                      name, typed, min, max);
    return ASCQ_OK;
}

ascq_status option_choice(const invocation *call, const char *name, name_list choices, int *value)
{
    const char *typed = option_value(call, name);
    text what = {""};
    text_append(&what, "--%s", name);
    return typed ? find_name(choices, what.chars, typed, value, call->error) : ASCQ_OK;
}

ascq_status split_assignment(const char *argument, name_list names, const char *what, int *index,
                             const char **value, ascq_error *error)
{
    const char *equals = strchr(argument, '=');
    if (!equals || !equals[1])
        return refuse(error, "\"%.100s\" must be NAME=VALUE, with the name of the %s", argument,
                      what);
    text name = {""};
    text_append(&name, "%.*s", (int)(equals - argument), argument);
    *value = equals + 1;
    return find_name(names, what, name.chars, index, error);
}

ascq_status parse_file_argument(const invocation *call, const char *word, ascq_tensor *tensor,
                                const char **file)
{
    TRY(parse_tensor_spec(word, tensor, file, call->error));
    if (!**file)
        return refuse(call->error, "\"%.100s\" names no file; write [DTYPE:][SHAPE:]FILE", word);
    const ascq_tensor typed = *tensor;
    const char *dtype = option_value(call, "dtype");
    const char *shape = option_value(call, "shape");
    TRY(dtype ? ascq_dtype_parse(dtype, &tensor->dtype, call->error) : ASCQ_OK);
    TRY(shape ? parse_shape(shape, tensor, call->error) : ASCQ_OK);
    if ((typed.dtype != ASCQ_NO_DTYPE && typed.dtype != tensor->dtype) ||
        (typed.ndim != UNKNOWN_NDIM && !same_shape(&typed, tensor)))
        return refuse(call->error, "\"%.100s\" disagrees with --dtype or --shape", word);
    return ASCQ_OK;
}

static ascq_status read_shared_options(invocation *call)
{
    const unsigned takes = call->command->takes;
    int64_t ranks = 0;
    int64_t key = ASCQ_ANY_KEY;
    int64_t threads = 0;
    const char *soc = option_value(call, "soc");
    const char *mode = option_value(call, "overflow-mode");
    const char *isa = option_value(call, "isa");
    if (takes & TAKES_CALL) {
        TRY(option_integer(call, "ranks", 1, ASCQ_MAX_RANKS, &ranks));
        TRY(option_integer(call, "key", 0, INT32_MAX, &key));
        TRY(soc ? ascq_soc_parse(soc, &call->options.soc, call->error) : ASCQ_OK);
        call->options.no_hardware_limits = option_value(call, "no-hardware-limits") != NULL;
    }
    if (takes & TAKES_MACHINE) {
        TRY(option_integer(call, "threads", 1, ASCQ_MAX_THREADS, &threads));
        TRY(isa ? ascq_isa_parse(isa, &call->options.isa, call->error) : ASCQ_OK);
    }
    TRY(mode ? ascq_overflow_mode_parse(mode, &call->options.overflow_mode, call->error) : ASCQ_OK);
    call->ranks = (int)ranks;
    call->options.key = (int)key;
    call->options.threads = (int)threads;
    call->json = option_value(call, "json") != NULL;
    return ASCQ_OK;
}

static ascq_status refuse_option(const invocation *call, const struct option *table, size_t count,
                                 const char *typed)
{
    if (optopt >= FIRST_OPTION_CODE) {
        const option_info *info = command_option(call->command, optopt - FIRST_OPTION_CODE);
        return refuse(call->error, "--%s %s%s", info->name,
                      info->value ? "needs a value, " : "takes no value",
                      info->value ? info->value : "");
    }
    text name = {""};
    typed += strspn(typed, "-");
    text_append(&name, "%.*s", (int)strcspn(typed, "="), typed);
    int index = 0;
    TRY(find_name(NAMES_IN(table, count), "option", name.chars, &index, call->error));
    return refuse(call->error, "the option \"%s\" must be written --%s", name.chars,
                  table[index].name);
}

ascq_status parse_arguments(invocation *call, int argc, char **argv)
{
    struct option table[MAX_OPTIONS + 1] = {{0}};
    size_t count = 0;
    for (const option_info *info;
         count < MAX_OPTIONS && (info = command_option(call->command, count)); count++)
        table[count] = (struct option){info->name, info->value ? required_argument : no_argument,
                                       NULL, FIRST_OPTION_CODE + (int)count};
    call->options = (ascq_options)ASCQ_OPTIONS_INIT;
    call->word_count = call->given_count = 0;
    call->words = calloc((size_t)argc, sizeof *call->words);
    call->given = calloc((size_t)argc, sizeof *call->given);
    if (!call->words || !call->given)
        return fail(call->error, ASCQ_NO_MEMORY, "out of memory");

    /* Reads on after a bad option, since discard_reports needs the others. */
    ascq_status status = ASCQ_OK;
    opterr = optind = 0;
    for (int at = 1, code; (code = getopt_long(argc, argv, "-", table, NULL)) != -1; at = optind) {
        if (code == WORD_CODE)
            call->words[call->word_count++] = optarg;
        else if (code >= FIRST_OPTION_CODE && table[code - FIRST_OPTION_CODE].name)
            call->given[call->given_count++] =
                (given_option){table[code - FIRST_OPTION_CODE].name, optarg ? optarg : ""};
        else if (strcmp(argv[at], "-h") == 0)
            call->given[call->given_count++] = (given_option){"help", ""};
        else if (status == ASCQ_OK)
            status = refuse_option(call, table, count, argv[at]);
    }
    while (optind < argc)
        call->words[call->word_count++] = argv[optind++];
    TRY(status);
    return read_shared_options(call);
}

void free_arguments(invocation *call)
{
    free(call->words);
    free(call->given);
}
