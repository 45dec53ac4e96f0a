/* Calls as words, so that a test states one in a line and a failure prints one. */
#include "support/sample.h"

#include "core/tensor.h"
#include "formats/element.h"

#include <stdlib.h>

static text read_until(const char **words, const char *stops)
{
    text word = {""};
    const size_t length = strcspn(*words, stops);
    text_append(&word, "%.*s", (int)length, *words);
    *words += length;
    return word;
}

static bool skip(const char **words, const char *expected)
{
    const bool is_there = strncmp(*words, expected, strlen(expected)) == 0;
    *words += is_there ? strlen(expected) : 0;
    return is_there;
}

static void require(ascq_status status, const ascq_error *error)
{
    if (status != ASCQ_OK)
        give_up("the test's call is misspelt: %s", error->message);
}

static void store_word(const ascq_tensor *tensor, size_t index, const char *word)
{
    const int bits = ascq_dtype_bits(tensor->dtype);
    if (index >= tensor->bytes * 8 / (size_t)bits)
        give_up("too many values for %s", tensor_text(tensor).chars);
    if (bits == 64) {
        store_uint64(tensor->data, index,
                     strtoull(word + (*word == '#'), NULL, *word == '#' ? 16 : 0));
        return;
    }
    if (*word == '#') {
        store_code(tensor->data, bits, index, (uint32_t)strtoul(word + 1, NULL, 16));
        return;
    }
    char *end = NULL;
    const float value = strtof(word, &end);
    const uint32_t code = encode(format_of(tensor->dtype), value, ASCQ_ROUND, false);
    if (*end || (ascq_decode(tensor->dtype, code) != value && !isnan(value)))
        give_up("%s is no %s", word, ascq_dtype_name(tensor->dtype));
    store_code(tensor->data, bits, index, code);
}

static void read_values(const char **words, const ascq_tensor *tensor)
{
    for (size_t index = 0; **words != '|' && **words != '}'; skip(words, ",")) {
        text word = read_until(words, "*,|}");
        long repeats = 1;
        if (skip(words, "*")) {
            repeats = strtol(word.chars, NULL, 10);
            word = read_until(words, ",|}");
        }
        while (repeats--)
            store_word(tensor, index++, word.chars);
    }
}

void parse_tensors(const char **words, int ranks, ascq_tensor tensors[], pool *memory)
{
    ascq_tensor model = {0};
    ascq_error error;
    require(ascq_dtype_parse(read_until(words, "[").chars, &model.dtype, &error), &error);
    for (skip(words, "["); !skip(words, "]"); skip(words, ","))
        model.shape[model.ndim++] = strtoll(read_until(words, ",]").chars, NULL, 0);
    model.layout = skip(words, "nz") ? ASCQ_FRACTAL_NZ : ASCQ_ND;
    const bool has_data = skip(words, "{");
    const char *values = *words;
    for (int rank = 0; rank < ranks && rank < SAMPLE_MAX_RANKS; rank++) {
        tensors[rank] = model;
        if (!has_data)
            continue;
        tensors[rank].bytes = storage_bytes(&model);
        tensors[rank].data = pool_take(memory, tensors[rank].bytes);
        if (!skip(words, "|"))
            *words = values;
        read_values(words, &tensors[rank]);
    }
    skip(words, "}");
}

static int *integer_setting(sample *sample, const char *name)
{
    const struct {
        const char *name;
        int *field;
    } settings[] = {{"ranks", &sample->ranks},
                    {"key", &sample->options.key},
                    {"only_rank", &sample->options.only_rank},
                    {"no_hardware_limits", &sample->options.no_hardware_limits}};
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (!strcmp(name, settings[i].name))
            return settings[i].field;
    return NULL;
}

static void read_word(const char **words, sample *sample)
{
    const text name = read_until(words, "=");
    skip(words, "=");
    int input = 0;
    if (ascq_op_input(sample->op, name.chars, &input, NULL) == ASCQ_OK) {
        sample->has_input[input] = !skip(words, "none");
        if (sample->has_input[input])
            parse_tensors(words, sample->ranks > 0 ? sample->ranks : 1, sample->inputs[input],
                          &sample->memory);
        return;
    }
    const text value = read_until(words, " ");
    int *setting = integer_setting(sample, name.chars);
    ascq_error error;
    if (setting)
        *setting = (int)strtol(value.chars, NULL, 10);
    else if (!strcmp(name.chars, "overflow_mode"))
        require(ascq_overflow_mode_parse(value.chars, &sample->options.overflow_mode, &error),
                &error);
    else if (!strcmp(name.chars, "soc"))
        require(ascq_soc_parse(value.chars, &sample->options.soc, &error), &error);
    else
        require(ascq_attrs_set(sample->op, &sample->attrs, name.chars, value.chars, &error),
                &error);
}

sample *parse_call(const char *words)
{
    const ascq_op *op = NULL;
    ascq_error error;
    require(ascq_op_find(read_until(&words, " ").chars, &op, &error), &error);
    sample *made = sample_new(op, strlen(words));
    while (*(words += strspn(words, " ")))
        read_word(&words, made);
    return made;
}

void print_call(FILE *to, const sample *sample, const ascq_options *options)
{
    const ascq_op *op = sample->op;
    fprintf(to, "%s ranks=%d key=%d only_rank=%d no_hardware_limits=%d", op->name, sample->ranks,
            options->key, options->only_rank, options->no_hardware_limits);
    if (options->overflow_mode)
        fprintf(to, " overflow_mode=%s", ascq_overflow_mode_name(options->overflow_mode));
    if (options->soc)
        fprintf(to, " soc=%s", ascq_soc_name(options->soc));
    for (int i = 0; i < op->attr_count; i++) {
        char value[ASCQ_ATTR_TEXT_SIZE] = "";
        ascq_attrs_get(op, &sample->attrs, op->attrs[i].name, value, NULL);
        if (*value)
            fprintf(to, " %s=%s", op->attrs[i].name, value);
    }
    for (int i = 0; i < op->input_count; i++)
        if (sample->has_input[i])
            fprintf(to, " %s=%s", op->inputs[i].name, tensor_text(sample->inputs[i]).chars);
    fprintf(to, " (isa %s, %d threads)\n", options->isa ? ascq_isa_name(options->isa) : "default",
            options->threads);
}
