#include "cli/suite/inputs.h"

#include "call/signature.h"
#include "cli/suite/names.h"
#include "formats/element.h"

#include <stdlib.h>

enum {
    SAMPLE_ELEMENTS = 1 << 12,    /* What x is cut down to, if it can be. */
    MAX_SAMPLE_ELEMENTS = 1 << 18 /* Of all inputs on all ranks. */
};

/* e8m0 has neither zero nor a sign. The vendor's tests of matmuls then draw from such a range. */
static ascq_distribution drawn_range(list_row *row, int input)
{
    const ascq_distribution range = row->inputs[input].distribution;
    if (!row->form.is_matmul || row->inputs[input].tensor.dtype != ASCQ_FLOAT8_E8M0 ||
        range.law != ASCQ_LAW_UNIFORM || range.a > 0)
        return range;
    const float top = fmaxf(fmaxf(-range.a, range.b), 1.0f);
    note_row(row, "%s is e8m0, so its range is from %g to %g", row->op->inputs[input].name,
             top / 1000, top);
    return (ascq_distribution){ASCQ_LAW_UNIFORM, top / 1000, top};
}

row_data data_of_row(list_row *row, uint64_t seed, const ascq_data_kind *kind)
{
    row_data data = {row, ASCQ_RECIPE_INIT, false};
    data.recipe.seed = seed;
    data.recipe.kind = kind ? *kind : ASCQ_DATA_DEFAULT;
    for (int i = 0; i < ASCQ_MAX_INPUTS && !kind; i++) {
        const row_input *input = &row->inputs[i];
        if (input->distribution.law == ASCQ_LAW_DEFAULT || input->elements)
            continue;
        if (lists_groups(signature_of(row->op)->inputs[i])) {
            note_row(row, "%s gets valid %s, whatever its range", row->op->inputs[i].name,
                     signature_of(row->op)->inputs[i] == ROLE_ENDS ? "ends" : "counts");
            continue;
        }
        data.recipe.inputs[i] = drawn_range(row, i);
        data.uses_ranges = true;
    }
    return data;
}

static ascq_status put_count(const ascq_tensor *tensor, size_t index, const json_t *value,
                             ascq_error *error)
{
    const int64_t count = json_integer_value(value);
    const size_t bytes = (size_t)ascq_dtype_bits(tensor->dtype) / 8;
    if (!json_is_integer(value) || (bytes < sizeof count && count != (int32_t)count))
        return refuse(error, "a count is %s, but it must be an integer that %s holds",
                      literal_text(value).chars, ascq_dtype_name(tensor->dtype));
    memcpy((char *)tensor->data + index * bytes, &count, bytes);
    return ASCQ_OK;
}

static ascq_status put_value(const ascq_tensor *tensor, size_t index, const json_t *value,
                             ascq_error *error)
{
    double number = 0;
    uint32_t code = 0;
    literal_number(value, &number);
    TRY(ascq_encode(tensor->dtype, (float)number, ASCQ_DEFAULT_ROUNDING, false, &code, error));
    const int bits = ascq_dtype_bits(tensor->dtype);
    const size_t neighbour = bits == 4 ? index | 1 : index;
    const uint32_t kept = load_code(tensor->data, bits, neighbour);
    store_code(tensor->data, bits, index, code);
    if (neighbour != index)
        store_code(tensor->data, bits, neighbour, kept);
    return ASCQ_OK;
}

/* Each value goes to a random place in its own stretch of the tensor, so that a full set of values
 * lands in order. */
static ascq_status plant(const json_t *values, const ascq_tensor *tensor, tensor_role role,
                         uint64_t seed, ascq_error *error)
{
    const size_t count = min_size(json_array_size(values), element_count(tensor));
    for (size_t i = 0; i < count; i++) {
        const size_t stretch = element_count(tensor) / count;
        TRY((lists_groups(role) ? put_count
                                : put_value)(tensor, i * stretch + mix_name(seed + i, "") % stretch,
                                             json_array_get(values, i), error));
    }
    return ASCQ_OK;
}

ascq_status make_row_inputs(void *context, const ascq_call *call, const ascq_options *options,
                            rank_range ranks, uint32_t shared, ascq_error *error)
{
    const row_data *data = context;
    ascq_recipe recipe = data->recipe;
    recipe.shared_inputs = shared;
    TRY(ascq_generate(call, &recipe, options, error));
    for (int i = 0; i < call->op->input_count; i++) {
        const row_input *input = &data->row->inputs[i];
        const bool has_range = recipe.inputs[i].law != ASCQ_LAW_DEFAULT;
        for (int rank = 0; call->inputs[i] && rank < ranks.count; rank++)
            TRY(plant(has_range ? input->planted : input->elements, &call->inputs[i][rank],
                      signature_of(call->op)->inputs[i],
                      mix_name(recipe.seed, call->op->inputs[i].name), error));
    }
    return ASCQ_OK;
}

/* Halves a dimension of the first input and, if `in_all`, every dimension of that size in the
 * others. Undoes it unless the same kernel still takes the call. */
static bool try_halving(test_case *test, int dim, bool in_all)
{
    const int64_t size = test->inputs[0].tensor.shape[dim];
    ascq_tensor before[ASCQ_MAX_INPUTS];
    for (int i = 0; i < ASCQ_MAX_INPUTS; i++) {
        ascq_tensor *tensor = &test->inputs[i].tensor;
        before[i] = *tensor;
        for (int d = 0; d < tensor->ndim; d++)
            if (i == 0 ? d == dim : in_all && tensor->shape[d] == size)
                tensor->shape[d] = (size + 1) / 2;
    }
    ascq_plan plan;
    if (size > 1 && try_plan(test, &plan, NULL) == ASCQ_OK && plan.key_row == test->plan.key_row) {
        test->plan = plan;
        return true;
    }
    for (int i = 0; i < ASCQ_MAX_INPUTS; i++)
        test->inputs[i].tensor = before[i];
    return false;
}

/* Leaves the last dimension, along which the operators sum. */
static bool shrink(test_case *test)
{
    const ascq_tensor *x = &test->inputs[0].tensor;
    for (int dim = 0; dim < x->ndim - 1; dim++)
        while (element_count(x) > SAMPLE_ELEMENTS &&
               (try_halving(test, dim, false) || try_halving(test, dim, true)))
            continue;
    size_t elements = element_count(&test->plan.outputs[0]);
    for (int i = 0; i < ASCQ_MAX_INPUTS; i++)
        elements += test->inputs[i].given ? element_count(&test->inputs[i].tensor) : 0;
    return elements * (size_t)test->ranks <= MAX_SAMPLE_ELEMENTS;
}

/* `tensors` has the inputs and then the outputs, each with one for every rank. */
static void run_sample(const row_data *data, test_case *sample, const ascq_tensor *tensors)
{
    const int ranks = sample->ranks;
    ascq_call call = {.op = sample->op, .ranks = ranks, .attrs = &sample->attrs};
    const ascq_tensor *outputs[ASCQ_MAX_OUTPUTS];
    for (int i = 0; i < ASCQ_MAX_INPUTS; i++)
        call.inputs[i] = sample->inputs[i].given ? &tensors[i * ranks] : NULL;
    for (int i = 0; i < ASCQ_MAX_OUTPUTS; i++)
        outputs[i] = &tensors[(ASCQ_MAX_INPUTS + i) * ranks];
    sample->options.threads = 1;
    row_data copy = *data;
    if (make_row_inputs(&copy, &call, &sample->options, (rank_range){0, ranks}, 0, NULL) !=
            ASCQ_OK ||
        ascq_run(&call, outputs, &sample->options, NULL) != ASCQ_OK)
        return;
    for (int i = 0; i < sample->plan.output_count; i++)
        warn_if_degenerate(sample, i, outputs[i], ranks);
}

void foresee_degenerate(const row_data *data, test_case *test)
{
    if (!data->uses_ranges)
        return;
    test_case sample = *test;
    const int count = (ASCQ_MAX_INPUTS + sample.plan.output_count) * sample.ranks;
    ascq_tensor *tensors =
        shrink(&sample)
            ? calloc((ASCQ_MAX_INPUTS + ASCQ_MAX_OUTPUTS) * (size_t)sample.ranks, sizeof *tensors)
            : NULL;
    if (!tensors)
        return;
    for (int at = 0; at < count; at++) {
        const int i = at / sample.ranks;
        if (i < ASCQ_MAX_INPUTS && !sample.inputs[i].given)
            continue;
        tensors[at] = i < ASCQ_MAX_INPUTS ? sample.inputs[i].tensor
                                          : sample.plan.outputs[i - ASCQ_MAX_INPUTS];
        tensors[at].bytes =
            i < ASCQ_MAX_INPUTS ? case_input_bytes(&sample, i) : storage_bytes(&tensors[at]);
        tensors[at].data = calloc(1, tensors[at].bytes + 1);
    }
    run_sample(data, &sample, tensors);
    test->warnings = sample.warnings;
    for (int at = 0; at < count; at++)
        free(tensors[at].data);
    free(tensors);
}
