/* A part's data is that of any product. x3 and the comm_quant scales are added here. */
#include "data/draw.h"
#include "data/products.h"
#include "ops/mc2/op.h"

enum {
    STEPS_IN_A_DEVIATION = 32 /* So int8 holds four deviations. */
};

/* Powers of two keep exact data's divisions exact. */
static void make_comm_scales(const batch *own)
{
    const float ranks = own->input == MC2_COMM_SCALE_2 ? (float)own->job->ranks : 1.0f;
    const float step = part_deviation(own) * sqrtf(ranks) / STEPS_IN_A_DEVIATION;
    draw_uniform(own, 0.75f * step, 1.5f * step);
    for (size_t i = 0; i < own->count; i++)
        if (own->kind == ASCQ_DATA_EXACT || (own->kind == ASCQ_DATA_EDGES && (own->first + i) % 2))
            own->values[i] = bits_float(float_bits(own->values[i]) & F32_INFINITY);
}

static void make_values(const batch *batch)
{
    if (batch->input >= MC2_COMM_SCALE_1)
        make_comm_scales(batch);
    else if (batch->input == MC2_X3 && batch->job->op == &mm_all_reduce_op)
        make_part_addends(batch);
    else
        make_product_values(batch);
}

static size_t summed_parts(const job *job)
{
    return job->op == &all_gather_mm_op ? 1 : (size_t)job->ranks;
}

const op_data mc2_aclnn_data = {make_values, .make_int32 = make_product_int32,
                                .make_packed = make_product_packed, .summed_parts = summed_parts};
