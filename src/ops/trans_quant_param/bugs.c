/* Only the golden's bits are right. A word is judged as its two halves; see judged_output. */
#include "check/differences.h"
#include "check/op_checks.h"
#include "ops/trans_quant_param/op.h"

#include <inttypes.h>

enum {
    HALVES = 2,
    RUN = 1024, /* Words. */
    PROBES = 2048
};

static ascq_status judge_run(void *context, span words)
{
    const checker *checker = context;
    uint64_t golden[RUN];
    for (size_t first = words.begin; first < words.end; first += RUN) {
        const size_t count = min_size(RUN, words.end - first);
        for (size_t i = 0; i < count; i++)
            golden[i] = packed_param(quant_param_at(checker->job, first + i));
        demand_golden(checker, words.worker,
                      (golden_run){{0, 0, HALVES * first}, HALVES * count, golden, 0});
    }
    return ASCQ_OK;
}

static ascq_status judge(const checker *checker)
{
    const job *job = checker->job;
    return parallel_for(&job->runner, element_count(job->plan.outputs), REFERENCE_GRAIN, 0,
                        judge_run, (void *)checker);
}

static void append_word(text *to, const char *whose, uint64_t word)
{
    text_append(to, "; %s word is 0x%016" PRIX64 " (scale %s, offset %d)", whose, word,
                float_text(packed_multiplier(word)).chars, packed_offset(word));
}

static void describe(const checker *checker, position at, text *inputs)
{
    const quant_param param = quant_param_at(checker->job, at.index / HALVES);
    text_append(inputs, "scale = %s", float_text(bits_float(param.scale_bits)).chars);
    if (checker->job->in[PARAM_OFFSET])
        text_append(inputs, ", offset = %s", float_text(param.offset).chars);
    append_word(inputs, "the device's", load_uint64(checker->actual[0], at.index / HALVES));
    append_word(inputs, "the golden", packed_param(param));
}

static const char *no_inferred_step(const checker *checker, position at, float golden, float device)
{
    (void)checker, (void)at, (void)golden, (void)device;
    return NULL;
}

static const bug truncated_scale = {.id = "truncated_scale"};
static const bug rounded_scale = {.id = "rounded_scale"};
static const bug untruncated_scale = {.id = "untruncated_scale"};
static const bug missing_offset = {.id = "missing_offset"};
static const bug offset_rounding = {.id = "offset_rounding"};
static const bug unclamped_offset = {.id = "unclamped_offset"};
static const bug missing_sign_bit = {.id = "missing_sign_bit"};
static const bug wrong_broadcast = {.id = "wrong_broadcast"};

/* The variants of rounded_scale, and of unclamped_offset. */
enum {
    TIES_TO_EVEN,
    TIES_AWAY
};
enum {
    WRAPS,
    CLAMPS_TO_INT8
};

static void list_offset_bugs(diagnosis *diagnosis)
{
    consider(diagnosis, (fault){&missing_offset, 0, 0}, "the offset is left out");
    for (int mode = ASCQ_ROUND; mode <= ASCQ_TRUNC; mode++)
        consider(diagnosis, (fault){&offset_rounding, mode, 0},
                 "the offset is rounded in the mode %s, not rint", rounding_names[mode]);
    consider(diagnosis, (fault){&unclamped_offset, WRAPS, 0},
             "the offset is not clamped to [-256, 255]: its low nine bits are kept");
    consider(diagnosis, (fault){&unclamped_offset, CLAMPS_TO_INT8, 0},
             "the offset is clamped to [-128, 127], not to [-256, 255]");
}

static void list_bugs(const checker *checker, diagnosis *diagnosis)
{
    const job *job = checker->job;
    if (quant_param_at(job, 0).rounds)
        consider(diagnosis, (fault){&truncated_scale, 0, 0},
                 "the scale is truncated, as in round_mode 0");
    else
        consider(diagnosis, (fault){&rounded_scale, TIES_TO_EVEN, 0},
                 "the scale is rounded, as in round_mode 1");
    consider(diagnosis, (fault){&rounded_scale, TIES_AWAY, 0},
             "the scale is rounded with ties away from zero");
    consider(diagnosis, (fault){&untruncated_scale, 0, 0}, "the scale keeps its low 13 bits");
    consider(diagnosis, (fault){&missing_sign_bit, 0, 0},
             "bit 46, which asks for a signed result, is not set");
    if (job->in[PARAM_OFFSET])
        list_offset_bugs(diagnosis);
    for (int input = 0; input < job->op->input_count && job->in[input]; input++)
        consider(diagnosis, (fault){&wrong_broadcast, input, 0},
                 element_count(job->in[input]) > 1 ? "every word has the first %s"
                                                   : "only the first word has the one %s",
                 job->op->inputs[input].name);
}

static quant_param misread_param(const job *job, fault fault, size_t index)
{
    quant_param param = quant_param_at(job, index);
    if (fault.bug != &wrong_broadcast || index == 0)
        return param;
    const quant_param read =
        element_count(job->in[fault.variant]) > 1 ? quant_param_at(job, 0) : (quant_param){0};
    if (fault.variant == PARAM_SCALE)
        param.scale_bits = read.scale_bits;
    else
        param.offset = read.offset;
    return param;
}

static float faulty_offset(fault fault, float offset)
{
    const bool is_rounded = fault.bug == &offset_rounding;
    const bool is_narrow = fault.bug == &unclamped_offset && fault.variant == CLAMPS_TO_INT8;
    const encoding to = {format_of(is_narrow ? ASCQ_INT8 : ASCQ_INT32),
                         is_rounded ? (ascq_rounding)fault.variant : ASCQ_RINT, true};
    if (fault.bug == &unclamped_offset && fault.variant == WRAPS)
        return (float)packed_offset(
            pack_scale(0, (int)encode(to.format, offset, to.rounding, true)));
    return fault.bug == &missing_offset ? 0.0f : cast_value(to, offset);
}

static uint64_t faulty_word(const job *job, fault fault, size_t index)
{
    quant_param param = misread_param(job, fault, index);
    if (fault.bug == &truncated_scale || fault.bug == &rounded_scale)
        param.rounds = fault.bug == &rounded_scale;
    if (fault.bug == &rounded_scale && fault.variant == TIES_AWAY &&
        isfinite(bits_float(param.scale_bits)))
        param.scale_bits |= 1; /* So no tie is left. */
    param.offset = faulty_offset(fault, param.offset);
    const uint64_t word = packed_param(param);
    if (fault.bug == &untruncated_scale)
        return (word & ~(uint64_t)UINT32_MAX) | param.scale_bits;
    return fault.bug == &missing_sign_bit ? word & ~PACKED_SIGNED_RESULT : word;
}

static ascq_status predict(const checker *checker, fault fault, effort effort, probe *probes,
                           size_t count)
{
    (void)effort;
    for (probe *probe = probes; probe < probes + count; probe++) {
        const uint64_t word = faulty_word(checker->job, fault, probe->at.index / HALVES);
        predict_exactly(
            probe, decode(format_of(ASCQ_INT32), load_code(&word, 32, probe->at.index % HALVES)));
    }
    return ASCQ_OK;
}

static size_t no_memory(const checker *checker)
{
    (void)checker;
    return 0;
}

const op_checks trans_quant_param_checks = {.judge = judge,
                                            .memory_bytes = no_memory,
                                            .describe = describe,
                                            .inferred_step = no_inferred_step,
                                            .list_bugs = list_bugs,
                                            .predict = predict,
                                            .errors_tried = KEPT_ERRORS,
                                            .others_tried = PROBES};
