/* A word's low half has the scale, and its high half the offset. */
#include "explain/explainer.h"
#include "ops/trans_quant_param/op.h"

static told_step tell_input(explainer *self, int input, size_t word, float value)
{
    const job *job = self->checker->job;
    const char *name = job->op->inputs[input].name;
    const ascq_tensor *tensor = job->in[input];
    return tell_step(self, name, value, NULL, "%s",
                     tensor ? element_name(name, tensor, word % element_count(tensor)).chars
                            : "0, since there is none");
}

ascq_status trans_quant_param_explain(explainer *self)
{
    const size_t index = self->at.index / 2;
    const bool is_high = self->at.index % 2;
    const quant_param param = quant_param_at(self->checker->job, index);
    const uint64_t word = packed_param(param);
    hold_to_golden(self, load_code(&word, 32, is_high));
    if (is_high) {
        const told_step offset = tell_input(self, PARAM_OFFSET, index, param.offset);
        const told_step whole = tell_step(self, "o", (float)packed_offset(word), OPERANDS(&offset),
                                          "clamp(rint(offset), -256, 255)");
        tell_step(self, "y", golden_value(self), OPERANDS(&whole), "(o & 0x1FF) << 5 | 1 << 14");
    } else {
        const told_step scale = tell_input(self, PARAM_SCALE, index, bits_float(param.scale_bits));
        const told_step kept =
            tell_step(self, "m", packed_multiplier(word), OPERANDS(&scale),
                      "scale, %s to 10 fraction bits", param.rounds ? "rounded" : "truncated");
        tell_step(self, "y", golden_value(self), OPERANDS(&kept), "the bits of m");
    }
    add_note(self, "this is the %s half of the word 0x%016llX", is_high ? "high" : "low",
             (unsigned long long)word);
    return ASCQ_OK;
}
