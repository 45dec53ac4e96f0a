#include "ops/cast/op.h"
#include "steps/run.h"
#include "steps/steps.h"

encoding cast_encoding(const job *job)
{
    const ascq_cast_attrs attrs = ATTRS_OF(ascq_cast_attrs, job);
    encoding to = {format_of(attrs.dst_type), attrs.round_mode, attrs.saturate != 0};
    resolve_rounding(to.format, &to.rounding, NULL);
    if (attrs.saturate < 0)
        to.saturate = to.format->kind == FORMAT_INTEGER;
    return to;
}

static ascq_status plan(job *job)
{
    const dtype_set targets = ALL_DTYPES & ~PACKED_DTYPES;
    const ascq_tensor *x = job->in[0];
    ascq_cast_attrs attrs = ATTRS_OF(ascq_cast_attrs, job);
    TRY(require_dtype("x", x->dtype, targets & ~DTYPE(ASCQ_INT32), "", job->error));
    TRY(require_dtype("dst_type", attrs.dst_type, targets, "", job->error));
    TRY(resolve_rounding(format_of(attrs.dst_type), &attrs.round_mode, job->error));
    if (attrs.round_mode == ASCQ_HYBRID)
        TRY(require_dtype("x", x->dtype, DTYPE(ASCQ_FLOAT32), "for hybrid rounding", job->error));

    if (dtype_in(attrs.dst_type, DTYPE(ASCQ_FLOAT32) | DTYPE(ASCQ_FLOAT8_E8M0) | FP4_DTYPES))
        job->plan.ignored_attrs = ATTR_BIT(ascq_cast_attrs, saturate);
    add_output(job, ascq_tensor_of(attrs.dst_type, x->ndim, x->shape, NULL, 0));
    return ASCQ_OK;
}

DECLARE_TUNED(hand_kernel, cast_by_hand);

static void convert(const job *job, steps *s)
{
    static hand_kernel *const by_hand[ISA_COUNT] = {TUNED_ENTRIES(cast_by_hand)};
    const encoding to = cast_encoding(job);
    s->by_hand = by_hand[job->runner.isa];
    set_matrix(s, 1, element_count(job->in[0]));
    store(s, 0, input(s, 0), (cast_mode){to.rounding, to.saturate});
}

static const key_row keys[] = {
    {{BIT(ASCQ_DEFAULT_SOC), ASCQ_ANY_KEY, "Cast", "any call"}, always},
};

const op_internals cast_internals = {.signature = &cast_signature,
                                     .plan = plan,
                                     .keys = keys,
                                     .key_count = COUNT_OF(keys),
                                     .data = &cast_data,
                                     .steps = convert,
                                     .run = run_steps};
