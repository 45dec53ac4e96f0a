/* The result is bits and no number, so this operator is plain C, and not a list of steps. */
#ifndef ASCQ_OPS_TRANS_QUANT_PARAM_OP_H
#define ASCQ_OPS_TRANS_QUANT_PARAM_OP_H

#include "ascq/trans_quant_param.h"
#include "call/plan.h"
#include "formats/element.h"
#include "formats/packed_scale.h"

enum {
    PARAM_SCALE,
    PARAM_OFFSET
};

extern const struct op_data trans_quant_param_data;
extern const struct op_checks trans_quant_param_checks;

/* What one word is made from. */
typedef struct {
    uint32_t scale_bits;
    float offset;
    bool rounds;
} quant_param;

quant_param quant_param_at(const job *job, size_t index);

uint64_t packed_param(quant_param param);

ascq_status trans_quant_param_explain(struct explainer *self);

#endif
