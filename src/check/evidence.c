#include "check/evidence.h"

#include "comm/comm.h"

#include <stdarg.h>
#include <stdio.h>

/* Of the RMS, on each side. On bell-shaped data, such ranges leave a fifth of the signs open. */
#define WIDE_RANGE 0.25
#define LEAST_TESTED 0.8
#define NEARLY_ALL 0.9

enum {
    FEWEST_ALIKE = 8 /* Fewer elements may well share an ordinary value. */
};

/* What one process knows of an output, and then what all do. */
typedef struct {
    double judged;
    double loosely_admitted;
    width_sums widths;
    golden_sample sample;
} output_facts;

text percent_text(double share)
{
    double unit = 1.0;
    while (share > 0 && 100 * share * unit < 10)
        unit *= 10;
    text number = float_text((float)(rint(100 * share * unit) / unit));
    text_append(&number, " %%");
    return number;
}

void warn_of(ascq_evidence *evidence, const char *id, const char *words, ...)
{
    ascq_warning *warning = &evidence->warnings[evidence->warning_count++];
    snprintf(warning->id, sizeof warning->id, "%s", id);
    va_list arguments;
    va_start(arguments, words);
    vsnprintf(warning->words, sizeof warning->words, words, arguments);
    va_end(arguments);
}

static void add_facts(output_facts *all, const output_facts *part)
{
    all->judged += part->judged;
    all->loosely_admitted += part->loosely_admitted;
    add_widths(&all->widths, &part->widths);
    for (size_t slot = 0; slot < SAMPLE_SIZE; slot++)
        if (part->sample.is_known[slot]) {
            all->sample.is_known[slot] = true;
            all->sample.codes[slot] = part->sample.codes[slot];
        }
}

/* The facts gather on their way from rank 0 to the last, which tells all the others. Inlined, it
 * would take a check past a stack of 128 KiB. */
__attribute__((noinline)) static ascq_status gather_facts(const checker *checker, int output,
                                                          output_facts *all)
{
    const ascq_output_verdict *verdict = &checker->verdict->outputs[output];
    const tally *own = tally_of(checker, 0, output);
    all->judged = (double)(verdict->identical + verdict->admissible + verdict->wrong);
    all->loosely_admitted = (double)own->loosely_admitted;
    all->widths = own->widths;
    all->sample = checker->samples[output];
    const ascq_transport *transport = checker->job->options.transport;
    if (!transport)
        return ASCQ_OK;
    ascq_error *error = checker->job->error;
    if (transport->rank > 0) {
        output_facts earlier;
        TRY(comm_shift(transport, -1, NULL, 0, &earlier, sizeof earlier, error));
        add_facts(all, &earlier);
    }
    if (transport->rank + 1 < transport->ranks)
        TRY(comm_shift(transport, -1, all, sizeof *all, NULL, 0, error));
    return comm_broadcast(transport, transport->ranks - 1, all, sizeof *all, error);
}

/* In 11 bits, so that the order in which threads added does not show. */
static double relative_width(const width_sums *sums, double total)
{
    if (sums->unbounded > 0)
        return INFINITY;
    const double finite = sums->count - sums->overflowing;
    if (finite == 0 || (total == 0 && sums->is_inexact))
        return -1.0;
    const float width = total == 0 ? 0.0f : (float)(total / sqrt(sums->squares * finite));
    return bits_float((float_bits(width) + 0x1000) & ~0x1FFFU);
}

static void warn_of_ranges(const ascq_output_verdict *output, double tested,
                           ascq_evidence *evidence)
{
    const bool is_proof_only = output->statistical_width < 0;
    const double width = is_proof_only ? output->range_width : output->statistical_width;
    if (width < WIDE_RANGE && tested >= LEAST_TESTED)
        return;
    text untested = {""};
    if (tested < 1)
        text_append(&untested, " (%s of the elements may have either sign)",
                    percent_text(1 - tested).chars);
    warn_of(
        evidence, "wide_ranges",
        "%s: ranges this wide test little, and a wrong output may pass%s; use exact data (--data "
        "exact)",
        output->name, untested.chars);
}

static void warn_of_golden(const char *name, const sample_survey *survey, ascq_evidence *evidence)
{
    plain_kind kind = PLAIN_ZERO;
    while (kind < PLAIN_ANY && survey->plain[kind] < NEARLY_ALL)
        kind++;
    const bool is_plain = survey->plain[kind] >= NEARLY_ALL;
    if (!is_plain && (survey->commonest < NEARLY_ALL || survey->count < FEWEST_ALIKE))
        return;
    warn_of(
        evidence, "constant_golden",
        "%s: the golden is nearly constant (%s of it is %s), so it tests little; use other data",
        name, percent_text(is_plain ? survey->plain[kind] : survey->commonest).chars,
        is_plain ? plain_words(kind) : float_text(survey->commonest_value).chars);
}

static void show_samples(const checker *checker, int output, const golden_sample *golden,
                         ascq_output_evidence *shown)
{
    const format *target = format_of(output_shape(checker, output)->dtype);
    const tally *errors = tally_of(checker, 0, output);
    for (const miss *own = errors->kept.items; own < errors->kept.items + errors->kept.count;
         own++) {
        const uint32_t code = actual_code(checker, own->at);
        ascq_sampled_error error = {decode(target, own->golden_code), decode(target, code),
                                    INFINITY};
        if (!isnan(error.golden) && !isnan(error.value))
            error.ulps = (float)ulps_between(target, code, own->golden_code);
        shown->errors[shown->error_count++] = error;
    }
    /* An odd stride near the golden ratio meets each slot once, and spreads the first evenly. */
    for (size_t i = 0; i < SAMPLE_SIZE && shown->golden_count < ASCQ_MAX_SAMPLED; i++) {
        const size_t slot = i * (SAMPLE_SIZE * 618 / 1000 | 1) % SAMPLE_SIZE;
        if (golden->is_known[slot])
            shown->goldens[shown->golden_count++] = decode(target, golden->codes[slot]);
    }
}

ascq_status weigh_evidence(const checker *checker)
{
    ascq_evidence *evidence = checker->evidence;
    find_input_warning(checker->job, evidence->warnings);
    evidence->warning_count = *evidence->warnings->id != '\0';
    bool has_judged = false;
    for (int index = 0; index < checker->verdict->output_count; index++) {
        ascq_output_verdict *output = &checker->verdict->outputs[index];
        output_facts facts;
        TRY(gather_facts(checker, index, &facts));
        const width_sums *widths = &facts.widths;
        output->range_width = relative_width(widths, widths->proven);
        output->statistical_width =
            checker->proof_only ? -1.0 : relative_width(widths, widths->likely);
        if (facts.judged == 0)
            continue;
        const sample_survey survey = survey_sample(&facts.sample, format_of(output->shape.dtype));
        ascq_output_evidence *shares = &evidence->outputs[index];
        shares->commonest_share = survey.commonest;
        /* Where the ranges are sampled, those that were worked out for differences may say more. */
        shares->tested_share =
            1 - fmax(widths->loose / fmax(widths->count, 1), facts.loosely_admitted / facts.judged);
        if (output->wrong)
            show_samples(checker, index, &facts.sample, shares);
        warn_of_ranges(output, shares->tested_share, evidence);
        /* Beside varied data, scales that are all alike are no sign of a weak test. */
        if (!has_judged)
            warn_of_golden(output->name, &survey, evidence);
        has_judged = true;
    }
    if (!has_judged)
        warn_of(
            evidence, "nothing_judged",
            "no element was judged: the outputs are empty, or the kernel leaves them unwritten");
    return ASCQ_OK;
}

void evidence_of_verdict(const ascq_verdict *verdict, ascq_evidence *evidence)
{
    *evidence = (ascq_evidence)ASCQ_EVIDENCE_INIT;
    for (int i = 0; i < verdict->output_count; i++) {
        evidence->outputs[i] = (ascq_output_evidence){.tested_share = 1, .sampled_ranges = true};
        if (verdict->outputs[i].checked_ranks)
            warn_of_ranges(&verdict->outputs[i], 1, evidence);
    }
}
