#include "cli/suite/inputs.h"

#include "ascq/layout.h"
#include "call/signature.h"
#include "cli/suite/names.h"
#include "core/memory.h"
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

static void note_changed_value(list_row *row, int index)
{
    const row_input *input = &row->inputs[index];
    for (size_t i = 0; i < json_array_size(input->planted); i++) {
        const json_t *value = json_array_get(input->planted, i);
        if (!takes_value(input->tensor.dtype, value)) {
            note_row(row, "%s is %s, which does not hold the value %s of its range",
                     row->op->inputs[index].name, ascq_dtype_name(input->tensor.dtype),
                     literal_text(value).chars);
            return;
        }
    }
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
        note_changed_value(row, i);
    }
    return data;
}

static void put_value(const ascq_tensor *tensor, size_t index, const json_t *value)
{
    const int bits = ascq_dtype_bits(tensor->dtype);
    const bool is_taken = takes_value(tensor->dtype, value);
    if (bits == 64) {
        const int64_t word = json_integer_value(value);
        if (is_taken)
            memcpy((char *)tensor->data + index * sizeof word, &word, sizeof word);
        return;
    }
    double number = 0;
    uint32_t code = 0;
    literal_number(value, &number);
    if (tensor->dtype == ASCQ_INT32 && is_taken) /* A float would round it. */
        code = (uint32_t)(int32_t)number;
    else
        ascq_encode(tensor->dtype, (float)number, ASCQ_DEFAULT_ROUNDING, false, &code, NULL);
    const size_t neighbour = bits == 4 ? index | 1 : index;
    const uint32_t kept = load_code(tensor->data, bits, neighbour);
    store_code(tensor->data, bits, index, code);
    if (neighbour != index)
        store_code(tensor->data, bits, neighbour, kept);
}

/* Each value goes to a random place in its own stretch of the tensor, so that a full set of values
 * lands in order. */
static void plant(const json_t *values, const ascq_tensor *tensor, uint64_t seed)
{
    const size_t count = min_size(json_array_size(values), element_count(tensor));
    for (size_t i = 0; i < count; i++) {
        const size_t stretch = element_count(tensor) / count;
        put_value(tensor, i * stretch + mix_name(seed + i, "") % stretch,
                  json_array_get(values, i));
    }
}

/* By way of ND, but for a range's values in whole fractals: a seed's places for those are fixed. */
static ascq_status plant_in_fractals(const json_t *values, const ascq_tensor *tensor, int strip,
                                     uint64_t seed, ascq_error *error)
{
    ascq_tensor plain = *tensor;
    plain.layout = ASCQ_ND;
    plain.bytes = storage_bytes(&plain);
    size_t padded = 0;
    TRY(ascq_nz_bytes(tensor, strip, &padded, error));
    if (padded == plain.bytes && json_array_size(values) < element_count(tensor)) {
        plant(values, tensor, seed);
        return ASCQ_OK;
    }
    plain.data = allocate(plain.bytes, error);
    ascq_status status =
        plain.data ? ascq_convert_layout(tensor, &plain, strip, error) : ASCQ_NO_MEMORY;
    if (status == ASCQ_OK) {
        plant(values, &plain, seed);
        status = ascq_convert_layout(&plain, tensor, strip, error);
    }
    free(plain.data);
    return status;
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
        const json_t *values =
            recipe.inputs[i].law != ASCQ_LAW_DEFAULT ? input->planted : input->elements;
        if (!call->inputs[i] || !json_array_size(values))
            continue;
        const uint64_t seed = mix_name(recipe.seed, call->op->inputs[i].name);
        size_t bytes = 0;
        int strip = 0;
        TRY(ascq_input_storage(call, options, i, &bytes, &strip, error));
        for (int rank = 0; rank < ranks.count; rank++)
            if (strip)
                TRY(plant_in_fractals(values, &call->inputs[i][rank], strip, seed, error));
            else
                plant(values, &call->inputs[i][rank], seed);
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
