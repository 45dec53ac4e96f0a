#include "data/products.h"

#include "data/draw.h"
#include "data/product_makers.h"

void make_product_values(const batch *batch)
{
    product_outline o;
    find_product_outline(batch, &o);
    if (batch->input == o.x.input || batch->input == o.weight.input)
        make_factor(&o, batch->input == o.x.input ? &o.x : &o.weight);
    else if (batch->input == o.x.scales || batch->input == o.weight.scales)
        make_factor_scales(&o, batch->input == o.x.scales ? &o.x : &o.weight);
    else if (batch->input == o.bias)
        for (size_t i = 0; i < batch->count; i++)
            batch->values[i] = (float)bias_at(&o, batch->first + i);
    else /* No kernel may read it, and one that does shows. */
        draw_uniform(batch, 2.0f, 5.0f);
}

void make_product_int32(const batch *batch, int32_t values[])
{
    product_outline o;
    find_product_outline(batch, &o);
    for (size_t i = 0; i < batch->count; i++)
        values[i] = (int32_t)bias_at(&o, batch->first + i);
}

void make_product_packed(const batch *batch, uint64_t words[])
{
    product_outline o;
    find_product_outline(batch, &o);
    for (size_t i = 0; i < batch->count; i++)
        words[i] = packed_scale_at(&o, batch->first + i);
}

void make_part_addends(const batch *batch)
{
    product_outline o;
    find_product_outline(batch, &o);
    if (o.is_drawn)
        draw_bell(batch, o.deviation / 2);
    else
        for (size_t i = 0; i < batch->count; i++)
            batch->values[i] = addend_at(&o, batch->first + i);
}

float part_deviation(const batch *batch)
{
    product_outline o;
    find_product_outline(batch, &o);
    return o.deviation;
}

static size_t group_entry(const batch *batch, size_t index)
{
    product_outline o;
    find_product_outline(batch, &o);
    return input_role(batch->job, batch->input) == ROLE_ENDS ? group_start(&o.groups, index + 1)
                                                             : group_size(&o.groups, index);
}

const op_data data_of_products = {make_product_values, group_entry, make_product_int32,
                                  .make_packed = make_product_packed, .has_ties = product_has_ties};
