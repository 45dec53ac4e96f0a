/* Planning a case: what its files' headers add, and what it states that the plan must bear out. */
#include "cli/case.h"

#include "cli/files/tensor_spec.h"

static ascq_call call_of(const test_case *test)
{
    ascq_call call = {test->op, test->ranks ? test->ranks : 1, {NULL}, &test->attrs};
    for (int i = 0; i < test->op->input_count; i++)
        call.inputs[i] = test->inputs[i].given ? &test->inputs[i].tensor : NULL;
    return call;
}

ascq_status try_plan(const test_case *test, ascq_plan *plan, ascq_error *error)
{
    const ascq_call call = call_of(test);
    return ascq_plan_call(&call, &test->options, plan, error);
}

ascq_status find_strips(test_case *test, ascq_error *error)
{
    const ascq_call call = call_of(test);
    for (int i = 0; i < test->op->input_count; i++) {
        size_t bytes = 0;
        int strip = 0;
        if (call.inputs[i] && call.inputs[i]->layout != ASCQ_ND)
            TRY(ascq_input_storage(&call, &test->options, i, &bytes, &strip, error));
        test->inputs[i].strip = (size_t)strip;
    }
    return ASCQ_OK;
}

static ascq_status check_ranks(test_case *test, const team *team, ascq_error *error)
{
    const char *op_name = test->op->name;
    if (test->op->collective && !test->ranks)
        return refuse(error, "%s is a collective, so it needs \"ranks\" in the case, or --ranks",
                      op_name);
    test->ranks = test->ranks ? test->ranks : 1;
    if (team->size > 1 && !test->op->collective)
        return refuse(error, "%s is no collective, so %d MPI processes cannot share it", op_name,
                      team->size);
    if (team->transport && team->size != test->ranks)
        return refuse(error,
                      "the case has %d ranks, but the number of MPI processes is %d; "
                      "use mpirun -np %d",
                      test->ranks, team->size, test->ranks);
    return ASCQ_OK;
}

static ascq_status input_readings(const test_case *test, int index, int rank,
                                  reading_list *readings, ascq_error *error)
{
    const case_tensor *input = &test->inputs[index];
    *readings = (reading_list){1, true, {input->tensor}};
    const ascq_tensor_info *info = &test->op->inputs[index];
    if (!input->given && !info->optional)
        return refuse(error, "it is missing, but %s requires it (%s)", test->op->name, info->about);
    if (!input->given || is_described(&input->tensor))
        return ASCQ_OK;
    if (!*input->file.chars)
        return refuse(error, "its %s is missing; give DTYPE:SHAPE, such as float16:4x32, or a file",
                      input->tensor.dtype == ASCQ_NO_DTYPE ? "dtype" : "shape");
    path file;
    TRY(input_path(test, index, rank, &file, error));
    /* The flat run of a raw file would be taken for a shape, and the call might well accept it. */
    if (input->tensor.ndim == UNKNOWN_NDIM && format_of_file(input->file.chars) == FILE_RAW) {
        TRY(require_raw_start(file.chars, error));
        return refuse(
            error,
            "the raw file %s does not say its shape and dtype; give both, as in float16:4x32:FILE",
            input->file.chars);
    }
    return list_readings(file.chars, &input->tensor, readings, error);
}

typedef struct {
    test_case *test;
    reading_list readings[ASCQ_MAX_INPUTS];
    int choice[ASCQ_MAX_INPUTS];
    int found[ASCQ_MAX_INPUTS];
    int found_count;
    int ambiguous_input;
} search;

/* Plans each combination of the readings of the inputs from `input` on. */
static void try_readings(search *search, int input)
{
    ascq_plan plan;
    if (input < search->test->op->input_count) {
        for (int i = 0; i < search->readings[input].count; i++) {
            search->choice[input] = i;
            search->test->inputs[input].tensor = search->readings[input].items[i];
            try_readings(search, input + 1);
        }
    } else if (search->found_count < 2 && try_plan(search->test, &plan, NULL) != ASCQ_INVALID) {
        for (int i = 0; i < input; i++)
            if (search->found[i] != search->choice[i])
                search->ambiguous_input = i;
        memcpy(search->found, search->choice, sizeof search->found);
        search->found_count++;
    }
}

static bool is_literal(const search *search, int input)
{
    const reading_list *readings = &search->readings[input];
    return readings->has_literal &&
           readings->items[search->found[input]].dtype == readings->items[0].dtype;
}

static ascq_status refuse_unnamed_dtype(const test_case *test, int input, ascq_error *error)
{
    const char *name = test->op->inputs[input].name;
    const char *file = test->inputs[input].file.chars;
    return refuse(error,
                  "%s: %s does not say which dtype its bytes are; give that, as in "
                  "%s=float8_e4m3fn:%s",
                  name, file, name, file);
}

/* Headers are read literally if the operator takes that. Else uint8 may be packed, a void may be
 * any one-byte dtype, and MX scales may lack their last dimension; then only one reading may fit.
 */
static ascq_status choose_readings(search *search, ascq_error *error)
{
    test_case *test = search->test;
    bool all_literal = true;
    for (int i = 0; i < test->op->input_count; i++) {
        test->inputs[i].tensor = search->readings[i].items[0];
        all_literal &= search->readings[i].has_literal;
    }
    if (all_literal && try_plan(test, &test->plan, NULL) != ASCQ_INVALID)
        return ASCQ_OK;
    try_readings(search, 0);
    if (search->found_count > 1)
        return refuse_unnamed_dtype(test, search->ambiguous_input, error);
    for (int i = 0; i < test->op->input_count; i++) {
        case_tensor *input = &test->inputs[i];
        input->tensor = search->readings[i].items[search->found[i]];
        if (!is_literal(search, i) && !search->found_count)
            return refuse_unnamed_dtype(test, i, error);
        if (!is_literal(search, i))
            add_warning(&test->warnings, WARNING_ASSUMED,
                        "%s is read as %s, which its file does not say; give the dtype to be sure",
                        test->op->inputs[i].name, ascq_dtype_name(input->tensor.dtype));
    }
    return ASCQ_OK;
}

static ascq_status complete_inputs(test_case *test, int rank, ascq_error *error)
{
    search search = {.test = test};
    for (int i = 0; i < test->op->input_count; i++)
        TRY(in_context(error, test->op->inputs[i].name,
                       input_readings(test, i, rank, &search.readings[i], error)));
    return choose_readings(&search, error);
}

static ascq_status check_stated_output(const test_case *test, int index, ascq_error *error)
{
    const char *name = test->op->outputs[index].name;
    const ascq_tensor *planned = &test->plan.outputs[index];
    ascq_tensor stated = test->outputs[index].tensor;
    if (index >= test->plan.output_count)
        return refuse(error, "the case lists the output %s, but the call does not produce it",
                      name);
    if (stated.dtype == ASCQ_NO_DTYPE)
        stated.dtype = planned->dtype;
    if (stated.ndim == UNKNOWN_NDIM)
        take_shape(&stated, planned);
    if (stated.dtype != planned->dtype || !same_shape(&stated, planned) ||
        (stated.layout != ASCQ_ND && stated.layout != planned->layout))
        return refuse(error, "the case says that the output %s is %s, but the call gives %s", name,
                      tensor_text(&stated).chars, tensor_text(planned).chars);
    return ASCQ_OK;
}

static ascq_status check_statements(const test_case *test, ascq_error *error)
{
    if (test->states_key && test->plan.key == ASCQ_ANY_KEY)
        return refuse(error, "the case's tiling_key is %d, but %s has none", test->stated_key,
                      test->op->name);
    if (test->states_key && test->stated_key != test->plan.key)
        return refuse(error,
                      "the case's tiling_key is %d, but the call dispatches to key %d (%s); "
                      "that field never forces a key, but --key does",
                      test->stated_key, test->plan.key, test->plan.kernel);
    for (int i = 0; i < test->op->output_count; i++)
        if (test->outputs[i].given)
            TRY(check_stated_output(test, i, error));
    return ASCQ_OK;
}

static void warn_of_ignored(test_case *test)
{
    const ascq_op *op = test->op;
    for (int i = 0; i < op->input_count; i++)
        if (test->inputs[i].given && test->plan.ignored_inputs & BIT(i))
            add_warning(&test->warnings, WARNING_IGNORED, "%s ignores the input %s in this call",
                        test->plan.kernel, op->inputs[i].name);
    for (int i = 0; i < op->attr_count; i++)
        if (test->given_attrs & test->plan.ignored_attrs & BIT(i))
            add_warning(&test->warnings, WARNING_IGNORED,
                        "%s ignores the attribute %s in this call", test->plan.kernel,
                        op->attrs[i].name);
    if (op->default_soc == ASCQ_DEFAULT_SOC && test->options.soc != ASCQ_DEFAULT_SOC)
        add_warning(&test->warnings, WARNING_IGNORED,
                    "%s ignores soc: it is the same on every chip", op->name);
}

/* The library compares the ranks' calls too, but by then each has made its files. */
static ascq_status require_same_call(const test_case *test, team *team, ascq_error *error)
{
    const ascq_op *op = test->op;
    TRY(team_require_same(team, "the operator", op->name, error));
    for (int i = 0; i < op->input_count; i++)
        TRY(team_require_same(
            team, op->inputs[i].name,
            test->inputs[i].given ? tensor_text(&test->inputs[i].tensor).chars : "absent", error));
    for (int i = 0; i < op->attr_count; i++) {
        char value[ASCQ_ATTR_TEXT_SIZE] = "";
        ascq_attrs_get(op, &test->attrs, op->attrs[i].name, value, NULL);
        TRY(team_require_same(team, op->attrs[i].name, *value ? value : "unset", error));
    }
    return ASCQ_OK;
}

ascq_status plan_case(test_case *test, team *team, ascq_error *error)
{
    struct team alone = team_alone();
    team = team ? team : &alone;
    test->warnings.count = 0;
    TRY(check_ranks(test, team, error));
    TRY(complete_inputs(test, team->rank, error));
    TRY(try_plan(test, &test->plan, error));
    TRY(find_strips(test, error));
    TRY(check_statements(test, error));
    warn_of_ignored(test);
    return require_same_call(test, team, error);
}
