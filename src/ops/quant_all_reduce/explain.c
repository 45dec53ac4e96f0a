/* Each rank's term of an element, in the order in which the element's rank adds them. */
#include "explain/explainer.h"
#include "ops/quant_all_reduce/op.h"
#include "steps/formulas.h"

static told_step tell_term(explainer *self, const reduce_call *call, size_t element, text name)
{
    const ascq_tensor *x = &call->x[self->rank];
    const ascq_tensor *scales = &call->scales[self->rank];
    const size_t index = reduce_scale_index(call, element);
    const told_step value = tell_step(self, "x", load_value(x, element), NULL, "%s",
                                      element_name("x", x, element).chars);
    const told_step scale = tell_step(self, "scale", reduce_scale(scales, index), NULL, "%s",
                                      element_name("scales", scales, index).chars);
    return tell_step(self, name.chars, value.value * scale.value, OPERANDS(&value, &scale),
                     "x * scale");
}

ascq_status reduce_explain(explainer *self)
{
    const reduce_call call = reduce_call_of(self->checker->job);
    const int own = self->at.rank;
    const size_t element = reduce_source(&call, own, self->at.index);
    told_step terms[ASCQ_MAX_RANKS];
    for (self->rank = 0; self->rank < call.ranks; self->rank++)
        terms[self->rank] = tell_term(self, &call, element, numbered("P", self->rank));
    self->rank = ASCQ_ALL_RANKS;
    told_step sum = {ABSENT, "0", 0.0f};
    for (int turn = 0; turn < call.ranks; turn++) {
        const told_step *term = &terms[(own + turn) % call.ranks];
        sum = tell_step(self, numbered("s", turn).chars, ring_sum(&call, own, element, turn + 1),
                        OPERANDS(&sum, term), "%s + %s", sum.name, term->name);
    }
    const encoding to = {format_of(explained_shape(self)->dtype), ASCQ_RINT, false};
    hold_to_golden(self, encode(to.format, sum.value, to.rounding, to.saturate));
    tell_step(self, self->result->output, golden_value(self), OPERANDS(&sum), "%s",
              cast_formula(to, sum.name).chars);
    return ASCQ_OK;
}
