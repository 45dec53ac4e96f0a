#include "support/expect.h"

#include "core/cpu.h"
#include "core/tensor.h"

static ascq_plan plan_of(const sample *sample, const char *words)
{
    const ascq_call call = sample_call(sample);
    ascq_plan plan;
    ascq_error error;
    if (ascq_plan_call(&call, &sample->options, &plan, &error) != ASCQ_OK)
        fail_msg("%s\n    is refused: %s", words, error.message);
    return plan;
}

/* With `actual`, compares the values too. */
static void compare_outputs(sample *sample, const char *call, const char *outputs,
                            const outcome *actual)
{
    const ascq_plan plan = plan_of(sample, call);
    for (int i = 0; i < plan.output_count; i++) {
        ascq_tensor expected[SAMPLE_MAX_RANKS];
        if (!*outputs)
            fail_msg("%s\n    has %d outputs, not %d", call, plan.output_count, i);
        parse_tensors(&outputs, sample->ranks, expected, &sample->memory);
        outputs += strspn(outputs, " ");
        if (strcmp(tensor_text(expected).chars, tensor_text(&plan.outputs[i]).chars) != 0)
            fail_msg("%s\n    gives %s, not %s", call, tensor_text(&plan.outputs[i]).chars,
                     tensor_text(expected).chars);
        for (int rank = 0; actual && rank < sample->ranks; rank++) {
            const text difference = tensor_difference(&expected[rank], &actual->tensors[i][rank]);
            if (*difference.chars)
                fail_msg("%s\n    output %d, rank %d: %s", call, i, rank, difference.chars);
        }
    }
    assert_string_equal(outputs, "");
}

void expect_shapes(const char *call, const char *outputs)
{
    sample *parsed = parse_call(call);
    compare_outputs(parsed, call, outputs, NULL);
    sample_free(parsed);
}

void expect_outputs(const char *call, const char *outputs)
{
    sample *parsed = parse_call(call);
    for (int isa = ASCQ_SCALAR; isa < ISA_COUNT; isa++) {
        if (!cpu_has(isa))
            continue;
        parsed->options.isa = isa;
        outcome *actual = sample_run(parsed, &parsed->options);
        if (actual->status != ASCQ_OK)
            fail_msg("%s\n    fails: %s", call, actual->error.message);
        compare_outputs(parsed, call, outputs, actual);
        outcome_free(actual);
    }
    sample_free(parsed);
}

void expect_key(const char *call, int key, const char *kernel)
{
    sample *parsed = parse_call(call);
    const ascq_plan plan = plan_of(parsed, call);
    if (plan.key != key || strcmp(plan.kernel, kernel) != 0)
        fail_msg("%s\n    takes key %d, %s, not %d, %s", call, plan.key, plan.kernel, key, kernel);
    assert_int_equal(ascq_op_key(parsed->op, plan.key_row)->key, key);
    sample_free(parsed);
}

void expect_ignored(const char *call, const char *names)
{
    sample *parsed = parse_call(call);
    const ascq_plan plan = plan_of(parsed, call);
    text ignored = {""};
    for (int i = 0; i < parsed->op->input_count; i++)
        if (plan.ignored_inputs & BIT(i))
            text_append(&ignored, " %s", parsed->op->inputs[i].name);
    for (int i = 0; i < parsed->op->attr_count; i++)
        if (plan.ignored_attrs & BIT(i))
            text_append(&ignored, " %s", parsed->op->attrs[i].name);
    assert_string_equal(ignored.chars + 1, names);
    sample_free(parsed);
}

void expect_message(const ascq_error *error, const char *message)
{
    if (!strstr(error->message, message))
        fail_msg("\"%s\" lacks \"%s\"", error->message, message);
}

static void expect_status(const char *words, ascq_status expected, const char *message)
{
    sample *parsed = parse_call(words);
    const ascq_call call = sample_call(parsed);
    ascq_plan plan;
    ascq_error error = {0};
    ascq_status status = ascq_plan_call(&call, &parsed->options, &plan, &error);
    if (status == ASCQ_OK && parsed->inputs[0]->data) {
        outcome *run = sample_run(parsed, &parsed->options);
        status = run->status;
        error = run->error;
        outcome_free(run);
    }
    if (status != expected || error.status != expected)
        fail_msg("%s\n    gives %s: %s", words, ascq_status_name(status), error.message);
    expect_message(&error, parsed->op->name);
    expect_message(&error, message);
    parsed->options.no_hardware_limits = true;
    if (expected == ASCQ_HARDWARE_LIMIT)
        plan_of(parsed, words);
    sample_free(parsed);
}

void expect_refusal(const char *call, const char *message)
{
    expect_status(call, ASCQ_INVALID, message);
}

void expect_limit(const char *call, const char *message)
{
    expect_status(call, ASCQ_HARDWARE_LIMIT, message);
}
