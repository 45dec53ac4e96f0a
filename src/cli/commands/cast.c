#include "ascq/layout.h"
#include "cli/case.h"
#include "cli/commands/source.h"
#include "cli/files/tensor_spec.h"

#include <stdio.h>

typedef struct {
    source from;
    test_case cast; /* Has no attribute given if only the file's format or layout changes. */
    ascq_tensor result;
    tensor_file scratch;
    staging *stage;
} conversion;

static ascq_status read_attrs(const invocation *call, test_case *cast)
{
    static const char *const attrs_by_option[][2] = {
        {"to", "dst_type"}, {"round-mode", "round_mode"}, {"saturate", "saturate"}};
    TRY(start_case(cast, "cast", call->error));
    for (size_t i = 0; i < COUNT_OF(attrs_by_option); i++) {
        const char *value = option_value(call, attrs_by_option[i][0]);
        TRY(value ? set_case_attr(cast, attrs_by_option[i][1], value, call->error) : ASCQ_OK);
    }
    for (int i = 2; i < call->word_count; i++)
        TRY(set_case_argument(cast, call->words[i], call->error));
    return apply_call_options(call, cast);
}

static ascq_status plan_result(const invocation *call, conversion *work)
{
    const ascq_tensor *x = &work->from.file.tensor;
    work->result = ascq_tensor_of(x->dtype, x->ndim, x->shape, NULL, 0);
    TRY(read_attrs(call, &work->cast));
    if (work->cast.given_attrs) {
        TRY(set_case_input(&work->cast, "x", &work->result, NULL, call->error));
        TRY(plan_case(&work->cast, NULL, call->error));
        work->result = work->cast.plan.outputs[0];
    }
    const char *layout = option_value(call, "layout");
    work->result.layout = x->layout;
    TRY(layout ? parse_layout(layout, &work->result.layout, call->error) : ASCQ_OK);
    if (work->from.strip && x->layout == ASCQ_ND && work->result.layout == ASCQ_ND)
        return refuse(call->error, "--strip is for FRACTAL_NZ: write nz:FILE, or --layout nz");
    return ASCQ_OK;
}

static ascq_status cast_elements(const test_case *cast, const ascq_tensor *x, const ascq_tensor *y,
                                 ascq_error *error)
{
    const ascq_call call = {cast->op, 1, {x}, &cast->attrs};
    progress_bar bar = progress_begin("cast");
    const ascq_options options = with_progress(&cast->options, &bar, 0, 1);
    const ascq_status status = ascq_run(&call, &y, &options, error);
    progress_end(&bar);
    return status;
}

static ascq_status fill_result(conversion *work, ascq_error *error)
{
    const ascq_tensor *x = &work->from.file.tensor;
    const ascq_tensor *result = &work->result;
    if (work->cast.given_attrs) {
        TRY(make_row_major(&work->from, error));
        if (result->layout == ASCQ_ND)
            return cast_elements(&work->cast, x, result, error);
        TRY(open_scratch_tensor(x, result->dtype, &work->scratch, error));
        TRY(cast_elements(&work->cast, x, &work->scratch.tensor, error));
        x = &work->scratch.tensor;
    }
    if (x->layout != result->layout)
        return ascq_convert_layout(x, result, work->from.strip, error);
    if (result->bytes)
        memcpy(result->data, x->data, result->bytes);
    return ASCQ_OK;
}

static ascq_status write_result(const invocation *call, conversion *work)
{
    const char *name = call->words[1];
    const path file = file_part(name, NULL);
    const char *within_folder = name + (base_name(file.chars) - file.chars);
    ascq_tensor in_file;
    TRY(tensor_in_file(&work->from, &work->result, &in_file, call->error));
    TRY(require_other_file(name, work->from.name, call->error));
    TRY(require_no_document("", name, call->error));
    TRY(staging_open(folder_of(file.chars).chars, tensor_file_bytes(name, &in_file), &work->stage,
                     call->error));
    TRY(stage_tensor(work->stage, within_folder, "y", &in_file, call->error));
    work->result.data = in_file.data;
    work->result.bytes = in_file.bytes;
    TRY(fill_result(work, call->error));
    return staging_commit(work->stage, call->team, call->error);
}

static ascq_status convert(const invocation *call, conversion *work)
{
    TRY(require_words(call, 2, INT_MAX));
    TRY(open_source(call, &work->from));
    TRY(plan_result(call, work));
    const ascq_tensor x = work->from.file.tensor;
    TRY(write_result(call, work));
    warning_list *warnings = &work->cast.warnings;
    if (work->from.warnings.count)
        warnings->items[warnings->count++] = work->from.warnings.items[0];
    print_warnings(warnings);
    if (call->json)
        print_json(json_pack("{s:o, s:o, s:o, s:o}", "input", tensor_json(&x), "output",
                             tensor_json(&work->result), "file", json_text(call->words[1]),
                             "warnings", warnings_json(warnings)));
    else
        printf("%s: %s\n", call->words[1], tensor_text(&work->result).chars);
    return ASCQ_OK;
}

static ascq_status cast(invocation *call)
{
    conversion work = {.stage = NULL};
    const ascq_status status = convert(call, &work);
    staging_close(work.stage);
    close_tensor_file(&work.scratch);
    close_tensor_file(&work.from.file);
    return status;
}

static const option_info options[] = {
    {"to", "DTYPE", "of the file written; without it, the codes are copied"},
    {"round-mode", "MODE", "rint, round, floor, ceil, trunc, odd or hybrid"},
    {"saturate", "BOOL", "by default true for integers, else false"},
    {"layout", "LAYOUT", "of the file written: nd or nz; by default that of the file read"},
    SOURCE_OPTIONS,
};

const command command_cast = {
    .name = "cast",
    .summary = "convert a tensor file to another dtype, layout or file format",
    .usage = "ascq cast [DTYPE:][SHAPE:][nz:]IN OUT [--to DTYPE] [--layout nd|nz]",
    .about =
        "Each element is decoded exactly and rounded once. A file's name gives its format: x.npy,\n"
        "x.safetensors:name, or raw bytes. The attributes of the operator `cast` may follow as\n"
        "ATTR=VALUE.",
    .examples = "ascq cast x.npy y.bin --to float8_e4m3fn --round-mode rint --saturate true\n"
                "ascq cast float16:64x128:w.bin w_nz.bin --layout nz",
    .options = options,
    .option_count = COUNT_OF(options),
    .takes = TAKES_MACHINE | TAKES_JSON,
    .run = cast,
};
