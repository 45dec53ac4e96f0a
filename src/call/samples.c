#include "call/samples.h"

#include "call/job.h"

sample_point first_point(const sample_space *space)
{
    sample_point point;
    for (int i = 0; i < AXIS_COUNT; i++)
        point.values[i] = space->axes[i].values[0];
    return point;
}

void redraw_point(const sample_space *space, uint64_t seed, uint32_t share, sample_point *point)
{
    for (int i = 0; i < AXIS_COUNT; i++) {
        const sample_axis *axis = &space->axes[i];
        if (axis->count < 2)
            continue;
        seed = scrambled(seed);
        if ((uint32_t)seed % share == 0)
            point->values[i] = axis->values[(seed >> 32) % (uint64_t)axis->count];
    }
}

static ascq_tensor shaped(const sample_shape *shape, const sample_point *point)
{
    ascq_tensor tensor = {.ndim = shape->ndim, .layout = shape->layout};
    for (int i = 0; i < shape->ndim; i++) {
        const size_t size = shape->dims[i].axis ? (size_t)point->values[shape->dims[i].axis] : 1;
        tensor.shape[i] =
            (int64_t)ceil_div((size_t)shape->dims[i].factor * size, (size_t)shape->dims[i].divisor);
    }
    return tensor;
}

void call_at(const sample_space *space, const sample_point *point, planned_call *call)
{
    const ascq_op *op = call->op = space->op;
    call->ranks = (int)point->values[AXIS_RANKS];
    call->given_inputs = 0;
    for (int i = 0; i < op->input_count; i++) {
        const int64_t dtype = point->values[AXIS_DTYPES + i];
        int64_t shape = point->values[AXIS_SHAPES + i];
        while (shape <= LIKE_FIRST_INPUT)
            shape = point->values[AXIS_SHAPES + LIKE_FIRST_INPUT - shape];
        call->given_inputs |= shape == LEFT_OUT ? 0 : BIT(i);
        call->inputs[i] =
            shape == LEFT_OUT ? (ascq_tensor){0} : shaped(&space->shapes[shape], point);
        call->inputs[i].dtype = dtype <= LIKE_FIRST_INPUT
                                    ? call->inputs[LIKE_FIRST_INPUT - dtype].dtype
                                    : (ascq_dtype)dtype;
    }
    call->attrs = ascq_attrs_default(op);
    for (int i = 0; i < op->attr_count; i++)
        set_attr_bits(op, &call->attrs, i, point->values[AXIS_ATTRS + i]);
}

ascq_call sample_view(const planned_call *call)
{
    ascq_call view = {.op = call->op, .ranks = call->ranks, .attrs = &call->attrs};
    for (int i = 0; i < call->op->input_count; i++)
        view.inputs[i] = call->given_inputs & BIT(i) ? &call->inputs[i] : NULL;
    return view;
}

ascq_status plan_sample(planned_call *call, const ascq_options *options, ascq_error *error)
{
    const ascq_call view = sample_view(call);
    return ascq_plan_call(&view, options, &call->plan, error);
}

uint32_t inputs_of_several_dtypes(const ascq_op *op)
{
    uint32_t inputs = 0;
    sample_space space;
    sample_point first;
    for (int line = 0; line < sample_line_count(op); line++) {
        if (read_sample_line(op, line, &space, NULL) != ASCQ_OK)
            break;
        if (line == 0)
            first = first_point(&space);
        for (int i = 0; i < op->input_count; i++) {
            const sample_axis *dtypes = &space.axes[AXIS_DTYPES + i];
            if (dtypes->count > 1 || dtypes->values[0] != first.values[AXIS_DTYPES + i])
                inputs |= BIT(i);
        }
    }
    return inputs;
}
