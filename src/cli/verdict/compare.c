#include "cli/json.h"
#include "cli/verdict/criteria.h"
#include "core/dtype.h"
#include "formats/element.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    ACTUAL,
    GOLDEN,
    SIDES
};

static void complete(ascq_tensor *tensor, const ascq_tensor *from)
{
    if (tensor->dtype == ASCQ_NO_DTYPE)
        tensor->dtype = from->dtype;
    if (tensor->ndim == UNKNOWN_NDIM) {
        tensor->ndim = from->ndim;
        tensor->layout = tensor->layout == ASCQ_ND ? from->layout : tensor->layout;
        memcpy(tensor->shape, from->shape, sizeof tensor->shape);
    }
}

/* What is said of one file holds for the other, and a file with a header speaks first. */
static ascq_status open_files(const invocation *call, tensor_file files[SIDES])
{
    ascq_tensor wanted[SIDES];
    const char *names[SIDES];
    for (int side = 0; side < SIDES; side++)
        TRY(parse_file_argument(call, call->words[side], &wanted[side], &names[side]));
    /* A golden that is longer than the output is not padded: the output is cut short. */
    const leeway leeways[SIDES] = {[ACTUAL] = AS_DUMPED, [GOLDEN] = EXACTLY};
    const int first = format_of_file(names[GOLDEN]) == FILE_RAW ? ACTUAL : GOLDEN;
    const int second = 1 - first;
    complete(&wanted[first], &wanted[second]);
    TRY(open_with_leeway(names[first], &wanted[first], leeways[first], &files[first], call->error));
    complete(&wanted[second], &files[first].tensor);
    TRY(open_with_leeway(names[second], &wanted[second], leeways[second], &files[second],
                         call->error));
    print_remark(names[ACTUAL], &files[ACTUAL]);
    return ASCQ_OK;
}

/* In FRACTAL_NZ, the one place in storage. */
static json_t *index_json(const ascq_tensor *tensor, int64_t flat)
{
    if (tensor->layout != ASCQ_ND)
        return json_pack("[I]", (json_int_t)flat);
    json_t *index = json_array();
    for (int i = tensor->ndim - 1; i >= 0; flat /= tensor->shape[i--])
        json_array_insert_new(index, 0, json_integer(flat % tensor->shape[i]));
    return index;
}

/* A double would hide the low bits of a word, in which two of them may differ. */
static json_t *value_json(const ascq_tensor *tensor, int64_t index)
{
    return dtype_in(tensor->dtype, PACKED_DTYPES) ? element_value_json(tensor, (size_t)index)
                                                  : number_json(load_double(tensor, (size_t)index));
}

static json_t *element_json(const tensor_file files[SIDES], int64_t index)
{
    if (index < 0)
        return json_null();
    return json_pack("{so so so}", "index", index_json(&files->tensor, index), "actual",
                     value_json(&files[ACTUAL].tensor, index), "golden",
                     value_json(&files[GOLDEN].tensor, index));
}

static void print_element(const char *label, const tensor_file files[SIDES], int64_t index)
{
    json_t *place = index_json(&files->tensor, index);
    printf("%s ", label);
    json_dumpf(place, stdout, 0);
    printf(": %s, against %s\n", element_text(&files[ACTUAL].tensor, (size_t)index).chars,
           element_text(&files[GOLDEN].tensor, (size_t)index).chars);
    json_decref(place);
}

static void print_text(const tensor_file files[SIDES], const ascq_comparison results[], int count)
{
    for (int i = 0; i < count; i++) {
        puts(comparison_text(&results[i]).chars);
        if (results[i].outside)
            print_element("  first at", files, results[i].first_outside);
    }
    printf("%s: %" PRId64 " of %" PRId64 " elements differ\n", tensor_text(&files->tensor).chars,
           results->different, results->count);
    text label = {"  farthest"};
    if (results->max_ulps != INT64_MAX)
        text_append(&label, ", by %" PRId64 " ulp,", results->max_ulps);
    text_append(&label, " at");
    if (results->different)
        print_element(label.chars, files, results->worst);
}

static void print_as_json(const tensor_file files[SIDES], const ascq_comparison results[],
                          int count, bool passed)
{
    json_t *criteria = json_array();
    for (int i = 0; i < count; i++) {
        json_t *result = comparison_json(&results[i]);
        json_object_set_new(result, "first", element_json(files, results[i].first_outside));
        json_array_append_new(criteria, result);
    }
    json_t *report = tensor_json(&files->tensor);
    json_object_update_new(report, json_pack("{sb so so}", "passed", passed, "criteria", criteria,
                                             "worst", element_json(files, results->worst)));
    print_json(report);
}

static void explain_choice(const ascq_tolerance *asked, const ascq_tolerance *used,
                           ascq_dtype dtype)
{
    const char *name = ascq_criterion_name(used->criterion);
    if (asked->criterion != ASCQ_DEFAULT_CRITERION && asked->criterion != used->criterion)
        print_notice("warning: TTK does not apply %s to %s, but %s",
                     ascq_criterion_name(asked->criterion), ascq_dtype_name(dtype), name);
    if ((asked->rtol >= 0 && used->rtol < 0) || (asked->atol >= 0 && used->atol < 0) ||
        (asked->ptol >= 0 && used->ptol < 0) || (asked->max_error >= 0 && used->max_error < 0))
        print_notice("warning: a tolerance is given that %s does not have", name);
}

static ascq_status compare_files(invocation *call, tensor_file files[SIDES])
{
    criterion_list criteria;
    TRY(require_words(call, SIDES, SIDES));
    TRY(criteria_from_options(call, true, &criteria));
    TRY(open_files(call, files));
    ascq_comparison results[MAX_CRITERIA] = {0};
    for (int i = 0; i < criteria.count; i++) {
        progress_bar bar = progress_begin("comparing");
        const ascq_options options = with_progress(&call->options, &bar, 0, 1);
        const ascq_status status =
            ascq_compare(&files[ACTUAL].tensor, &files[GOLDEN].tensor, &criteria.items[i], &options,
                         &results[i], call->error);
        progress_end(&bar);
        TRY(status);
        explain_choice(&criteria.items[i], &results[i].used, files->tensor.dtype);
        call->mismatch = call->mismatch || !results[i].passed;
    }
    if (call->json)
        print_as_json(files, results, criteria.count, !call->mismatch);
    else
        print_text(files, results, criteria.count);
    return ASCQ_OK;
}

static ascq_status run(invocation *call)
{
    tensor_file files[SIDES] = {0};
    const ascq_status status = compare_files(call, files);
    close_tensor_file(&files[ACTUAL]);
    close_tensor_file(&files[GOLDEN]);
    return status;
}

static const option_info options[] = {
    {"dtype", "DTYPE", "of both files, unless one has a header"},
    {"shape", "SHAPE", "such as 4x32; a raw file without one is a vector"},
    {"criterion", "NAME,...", CRITERION_NAMES},
    TOLERANCE_OPTIONS,
};

const command command_compare = {
    "compare",
    "compare two tensor files by the vendor's criteria, or in units of last place",
    "ascq compare ACTUAL GOLDEN [--dtype DTYPE] [--shape SHAPE]",
    "Exits with 0 if every criterion passes, else with 1. The default is TTK's for the dtype.\n"
    "A file may also be typed as DTYPE:SHAPE:FILE. This knows nothing of the operator, so prefer\n"
    "`ascq check` where there is a case. The criteria that end in _v2 are a newer TTK's.",
    "ascq compare out.bin golden.bin --dtype float16 --shape 64x128\n"
    "ascq compare out.npy golden.npy --ulp 2",
    options,
    COUNT_OF(options),
    TAKES_JSON | TAKES_MACHINE,
    run};
