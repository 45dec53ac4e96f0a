#include "data/products.h"

#include "data/draw.h"
#include "data/groups.h"
#include "formats/format.h"
#include "formats/packed_scale.h"

static void make_values(const batch *batch)
{
    const bool is_integer = dtype_in(batch->dtype, INTEGER_DTYPES);
    if (input_role(batch->job, batch->input) == ROLE_SCALES)
        draw_uniform(batch, 0x1p-6f, 0x1p-4f);
    else
        draw_bell(batch, is_integer ? fminf(largest_value(batch->dtype), 127.0f) / 3 : 1.0f);
}

static size_t group_entry(const batch *batch, size_t index)
{
    const job *job = batch->job;
    const grouping groups =
        grouping_of(batch, element_count(job->in[batch->input]), row_count(job->in[0]));
    return input_role(job, batch->input) == ROLE_ENDS ? group_start(&groups, index + 1)
                                                      : group_size(&groups, index);
}

static void make_packed(const batch *batch, uint64_t words[])
{
    draw_uniform(batch, 0x1p-10f, 0x1p-8f);
    for (size_t i = 0; i < batch->count; i++)
        words[i] = pack_scale(float_bits(batch->values[i]), 0);
}

const op_data data_of_products = {make_values, group_entry, .make_packed = make_packed};
