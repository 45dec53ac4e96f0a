/* A planned case as JSON and as text. */
#include "cli/case.h"

#include "cli/json.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

json_t *tensor_json(const ascq_tensor *tensor)
{
    return json_pack("{s:s, s:o, s:s*}", "dtype", ascq_dtype_name(tensor->dtype), "shape",
                     shape_json(tensor), "layout",
                     tensor->layout == ASCQ_FRACTAL_NZ ? "FRACTAL_NZ" : NULL);
}

static json_t *tensor_with_file(const ascq_tensor *tensor, const path *file)
{
    json_t *object = tensor_json(tensor);
    if (*file->chars)
        json_object_set_new(object, "file", json_text(file->chars));
    return object;
}

static json_t *attr_json(const test_case *test, const ascq_attr_info *info)
{
    char value[ASCQ_ATTR_TEXT_SIZE] = "";
    ascq_attrs_get(test->op, &test->attrs, info->name, value, NULL);
    if (!*value)
        return NULL;
    if (info->kind == ASCQ_ATTR_BOOL)
        return json_boolean(strcmp(value, "true") == 0);
    if (info->kind == ASCQ_ATTR_INT || info->kind == ASCQ_ATTR_INT64)
        return json_integer(strtoll(value, NULL, 10));
    if (info->kind == ASCQ_ATTR_FLOAT && isfinite(strtod(value, NULL)))
        return json_real(strtod(value, NULL));
    return json_string(value);
}

static json_t *attrs_json(const test_case *test)
{
    json_t *attrs = json_object();
    for (int i = 0; i < test->op->attr_count; i++)
        if (test->given_attrs & BIT(i))
            json_object_set_new(attrs, test->op->attrs[i].name,
                                attr_json(test, &test->op->attrs[i]));
    return attrs;
}

static json_t *inputs_json(const test_case *test)
{
    json_t *inputs = json_object();
    for (int i = 0; i < test->op->input_count; i++)
        if (test->inputs[i].given)
            json_object_set_new(inputs, test->op->inputs[i].name,
                                tensor_with_file(&test->inputs[i].tensor, &test->inputs[i].file));
    return inputs;
}

static json_t *outputs_json(const test_case *test)
{
    json_t *outputs = json_object();
    for (int i = 0; i < test->plan.output_count; i++)
        json_object_set_new(outputs, test->op->outputs[i].name,
                            tensor_with_file(&test->plan.outputs[i], &test->outputs[i].file));
    return outputs;
}

static json_t *key_json(int key)
{
    return key == ASCQ_ANY_KEY ? json_null() : json_integer(key);
}

static json_t *ranks_json(const test_case *test)
{
    return test->op->collective ? json_integer(test->ranks) : NULL;
}

const char *unusual_overflow_mode(const test_case *test)
{
    const ascq_soc soc = test->plan.soc;
    const ascq_overflow_mode mode = test->options.overflow_mode;
    return soc == ASCQ_DEFAULT_SOC || mode == ascq_soc_overflow_mode(soc)
               ? NULL
               : ascq_overflow_mode_name(mode);
}

static json_t *case_json(const test_case *test)
{
    const ascq_options *options = &test->options;
    return json_pack("{s:i, s:s, s:s*, s:s*, s:o*, s:o, s:o, s:o, s:o, s:o*, s:o*, s:o*}", "format",
                     CASE_FORMAT, "op", test->op->name, "soc", ascq_soc_name(test->plan.soc),
                     "overflow_mode", unusual_overflow_mode(test), "ranks", ranks_json(test),
                     "attrs", attrs_json(test), "inputs", inputs_json(test), "outputs",
                     outputs_json(test), "tiling_key", key_json(test->plan.key), "forced_key",
                     options->key == ASCQ_ANY_KEY ? NULL : json_integer(options->key),
                     "no_hardware_limits", options->no_hardware_limits ? json_true() : NULL,
                     "about", *test->about ? json_text(test->about) : NULL);
}

char *case_text(const test_case *test)
{
    json_t *object = case_json(test);
    /* Nine digits hold any float32, and show 0.1 as it was typed. */
    char *body = json_dumps(object, JSON_INDENT(2) | JSON_REAL_PRECISION(9));
    char *whole = NULL;
    if (!body || asprintf(&whole, "%s\n", body) < 0)
        whole = NULL;
    free(body);
    json_decref(object);
    return whole;
}

json_t *plan_json(const test_case *test)
{
    return json_pack("{s:s, s:s?, s:s*, s:o*, s:o, s:s, s:o, s:o, s:o}", "op", test->op->name,
                     "soc", ascq_soc_name(test->plan.soc), "overflow_mode",
                     unusual_overflow_mode(test), "ranks", ranks_json(test), "tiling_key",
                     key_json(test->plan.key), "kernel", test->plan.kernel, "inputs",
                     inputs_json(test), "outputs", outputs_json(test), "warnings",
                     warnings_json(&test->warnings));
}

static void print_tensor(const char *side, const char *name, const ascq_tensor *tensor,
                         const case_tensor *stated)
{
    const path *file = &stated->file;
    printf("  %-3s %-13s %-30s %10s%s%s\n", side, name, tensor_text(tensor).chars,
           bytes_text(bytes_with_strip(tensor, stated->strip)).chars, *file->chars ? "  " : "",
           file->chars);
}

void print_plan(const test_case *test)
{
    const ascq_op *op = test->op;
    printf("%s", op->name);
    if (test->plan.soc != ASCQ_DEFAULT_SOC)
        printf(" on %s", ascq_soc_name(test->plan.soc));
    if (unusual_overflow_mode(test))
        printf(" in %s mode", unusual_overflow_mode(test));
    if (op->collective)
        printf(", %d rank%s", test->ranks, test->ranks == 1 ? "" : "s");
    if (test->plan.key != ASCQ_ANY_KEY)
        printf(": tiling key %d, %s", test->plan.key, test->plan.kernel);
    else if (test->plan.soc != ASCQ_DEFAULT_SOC)
        printf(": %s", test->plan.kernel);
    putchar('\n');
    for (int i = 0; i < op->input_count; i++)
        if (test->inputs[i].given)
            print_tensor("in", op->inputs[i].name, &test->inputs[i].tensor, &test->inputs[i]);
    for (int i = 0; i < test->plan.output_count; i++)
        print_tensor("out", op->outputs[i].name, &test->plan.outputs[i], &test->outputs[i]);
}
