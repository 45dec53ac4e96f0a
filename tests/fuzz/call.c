/* Plan, run, check and generate. The input picks a valid random call, and then edits it. A call
 * that runs must give the reference's bits, and pass its own check. */
#include "fuzz/fuzz.h"

enum {
    HEADER_BYTES = 3, /* The operator and the seed. */
    MOST_BYTES = 1 << 16
};

typedef struct __attribute__((packed)) {
    uint8_t kind;
    uint8_t input;
    uint16_t place;
    int32_t value;
} edit;

static void edit_description(ascq_tensor *tensor, edit edit)
{
    if (edit.place % 16 < ASCQ_MAX_DIMS)
        tensor->shape[edit.place % 16] = (int64_t)edit.value * (INT64_C(1) << (edit.place >> 11));
    else if (edit.place % 16 < 12)
        tensor->dtype = edit.value;
    else if (edit.place % 16 < 15)
        tensor->ndim = edit.value;
    else
        tensor->layout = edit.value;
}

static void apply(sample *call, edit edit)
{
    const int input = edit.input % call->op->input_count;
    ascq_tensor *tensor = &call->inputs[input][edit.input / 16 % call->ranks];
    int *const settings[] = {(int *)&call->options.soc, &call->options.key,
                             &call->options.only_rank, &call->options.no_hardware_limits};
    switch (edit.kind % 8) {
    case 0:
        call->attrs.fields[edit.place % (call->attrs.struct_size / sizeof(uint32_t) - 1)] =
            (uint32_t)edit.value;
        break;
    case 1:
        *settings[edit.place % COUNT_OF(settings)] = edit.value;
        break;
    case 2:
        for (int rank = 0; rank < call->ranks; rank++)
            edit_description(&call->inputs[input][rank], edit);
        break;
    case 3:
        call->has_input[input] = edit.value & 1;
        break;
    default:
        for (size_t i = 0; i < sizeof edit.value && tensor->bytes; i++)
            ((uint8_t *)tensor->data)[(edit.place * 2 + i) % tensor->bytes] = edit.value >> 8 * i;
    }
}

static bool is_small(const sample *call)
{
    const ascq_call words = sample_call(call);
    ascq_plan plan = {0};
    ascq_error error = {0};
    if (!is_accepted(ascq_plan_call(&words, &call->options, &plan, &error), &error))
        return false;
    return plan.outputs[0].bytes * (size_t)call->ranks <= MOST_BYTES &&
           plan.outputs[1].bytes <= MOST_BYTES && plan.outputs[2].bytes <= MOST_BYTES;
}

static void compare_and_check(const sample *call, const outcome *tuned)
{
    char accumulate[ASCQ_ATTR_TEXT_SIZE] = "";
    ascq_attrs_get(call->op, &call->attrs, "accumulate", accumulate, NULL);
    if (!strcmp(accumulate, "float32")) /* That mode promises no bits. */
        return;
    ascq_options scalar = call->options;
    scalar.isa = ASCQ_SCALAR;
    outcome *reference = sample_run(call, &scalar);
    const text difference = outcome_difference(reference, tuned);
    outcome_free(reference);

    static ascq_verdict verdict;
    static char report[ASCQ_VERDICT_TEXT_SIZE];
    const ascq_call words = sample_call(call);
    MUST(ascq_check(&words, tuned->outputs, NULL, &call->options, &verdict, NULL) == ASCQ_OK);
    MUST(ascq_verdict_text(&verdict, report, sizeof report) < sizeof report);
    if (*difference.chars || !verdict.passed) {
        print_call(stderr, call, &call->options);
        give_up("%s\n%s", difference.chars, report);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < HEADER_BYTES || !ascq_op_at(data[0] % 32))
        return 0;
    sample *call = random_call(ascq_op_at(data[0] % 32), data[1] << 8 | data[2], false);
    call->options.threads = 1;
    call->options.isa = ASCQ_AVX2;
    for (size_t at = HEADER_BYTES; at + sizeof(edit) <= size; at += sizeof(edit))
        apply(call, *(const edit *)(data + at));
    if (is_small(call)) {
        outcome *tuned = sample_run(call, &call->options);
        if (is_accepted(tuned->status, &tuned->error))
            compare_and_check(call, tuned);
        const ascq_call words = sample_call(call);
        ascq_recipe recipe = ASCQ_RECIPE_INIT;
        recipe.kind = data[0] >> 6;
        is_accepted(ascq_generate(&words, &recipe, &call->options, &tuned->error), &tuned->error);
        outcome_free(tuned);
    }
    sample_free(call);
    return 0;
}
