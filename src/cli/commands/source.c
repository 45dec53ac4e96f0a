#include "cli/commands/source.h"

#include "ascq/layout.h"
#include "cli/files/header.h"
#include "cli/files/tensor_spec.h"

ascq_status tensor_in_file(source *from, const ascq_tensor *tensor, ascq_tensor *in_file,
                           ascq_error *error)
{
    *in_file = *tensor;
    if (tensor->layout == ASCQ_ND)
        return ASCQ_OK;
    size_t bytes = 0;
    TRY(ascq_nz_bytes(tensor, from->strip, &bytes, error));
    *in_file = form_to_read(tensor, (size_t)from->strip);
    if (tensor->dtype == ASCQ_FLOAT32 && !from->strip && !from->warnings.count)
        add_warning(&from->warnings, WARNING_ASSUMED,
                    "float32 in FRACTAL_NZ is taken to have strips of 8, but the x of "
                    "ascend_quant_v2 needs --strip 16");
    return ASCQ_OK;
}

static ascq_status open_word(const invocation *call, leeway leeway, source *from)
{
    ascq_error *error = call->error;
    *from = (source){0};
    int64_t strip = 0;
    TRY(option_integer(call, "strip", 1, INT_MAX, &strip));
    from->strip = (int)strip;
    ascq_tensor wanted;
    TRY(parse_file_argument(call, call->words[0], &wanted, &from->name));

    reading_list readings;
    if (!is_described(&wanted)) {
        TRY(list_readings(from->name, &wanted, &readings, error));
        wanted = readings.has_literal ? readings.items[0] : wanted;
    }
    if (!is_described(&wanted))
        return open_with_leeway(from->name, &wanted, leeway, &from->file, error);
    ascq_tensor in_file;
    TRY(tensor_in_file(from, &wanted, &in_file, error));
    TRY(open_with_leeway(from->name, &in_file, leeway, &from->file, error));
    print_remark(from->name, &from->file);
    wanted.data = from->file.tensor.data;
    wanted.bytes = from->file.tensor.bytes;
    from->file.tensor = wanted;
    return ASCQ_OK;
}

ascq_status open_source(const invocation *call, source *from)
{
    return open_word(call, EXACTLY, from);
}

ascq_status open_dump(const invocation *call, source *from)
{
    return open_word(call, MAY_BE_PADDED, from);
}

ascq_status open_scratch_tensor(const ascq_tensor *model, ascq_dtype dtype, tensor_file *scratch,
                                ascq_error *error)
{
    scratch->tensor = ascq_tensor_of(dtype, model->ndim, model->shape, NULL, 0);
    TRY(map_scratch(storage_bytes(&scratch->tensor), &scratch->map, error));
    scratch->tensor.data = scratch->map.data;
    scratch->tensor.bytes = scratch->map.bytes;
    return ASCQ_OK;
}

ascq_status make_row_major(source *from, ascq_error *error)
{
    const ascq_tensor *tensor = &from->file.tensor;
    if (tensor->layout == ASCQ_ND)
        return ASCQ_OK;
    tensor_file plain;
    TRY(open_scratch_tensor(tensor, tensor->dtype, &plain, error));
    const ascq_status status = ascq_convert_layout(tensor, &plain.tensor, from->strip, error);
    close_tensor_file(&from->file);
    from->file = plain;
    return status;
}
