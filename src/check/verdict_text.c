/* A verdict as lines for people. */
#include "check/evidence.h"
#include "core/float_env.h"
#include "core/tensor.h"
#include "core/util.h"

#include <inttypes.h>
#include <math.h>

const char *ascq_test_name(ascq_test test)
{
    return test == ASCQ_TEST_RANGE         ? "range"
           : test == ASCQ_TEST_STATISTICAL ? "statistical"
           : test == ASCQ_TEST_AGREEMENT   ? "agreement"
                                           : NULL;
}

static text value_text(ascq_dtype dtype, double value)
{
    text number = {""};
    if (dtype != ASCQ_INT32)
        return float_text((float)value);
    text_append(&number, "%" PRId64, (int64_t)value);
    return number;
}

static void print_finding(printout *page, const ascq_verdict *verdict,
                          const ascq_output_verdict *output, const char *title,
                          const ascq_finding *finding)
{
    const ascq_dtype dtype = output->shape.dtype;
    const int digits = ascq_dtype_bits(dtype) / 4;
    print_to(page, "  %s: ", title);
    if (verdict->ranks > 1)
        print_to(page, "rank %d, ", finding->rank);
    print_to(page, "%s[", output->name);
    for (int dim = 0; dim < output->shape.ndim; dim++)
        print_to(page, "%s%" PRId64, dim ? ", " : "", finding->index[dim]);
    print_to(page, "] is %s (0x%0*X), golden %s (0x%0*X), ",
             value_text(dtype, finding->value).chars, digits, finding->code,
             value_text(dtype, finding->golden).chars, digits, finding->golden_code);
    if (finding->test == ASCQ_TEST_AGREEMENT)
        print_to(page, "but an earlier rank has %s", value_text(dtype, finding->low).chars);
    else
        print_to(page, "%s [%s, %s]",
                 finding->test == ASCQ_TEST_RANGE ? "range" : "statistical range",
                 value_text(dtype, finding->low).chars, value_text(dtype, finding->high).chars);
    /* The golden's order of ranks may overflow where others do not. */
    if (finding->test != ASCQ_TEST_AGREEMENT && verdict->ranks > 1 && isinf(finding->golden) &&
        finding->golden != finding->low && finding->golden != finding->high)
        print_to(page, " or an overflow");
    print_to(page, "\n         from %s\n", finding->inputs);
}

static void print_widths(printout *page, const ascq_output_verdict *output,
                         const ascq_output_evidence *evidence)
{
    if (output->range_width < 0)
        return;
    print_to(page, "  ranges%s: ", evidence->sampled_ranges ? " that were worked out" : "");
    if (isinf(output->range_width))
        print_to(page, "some have no bound\n");
    else if (output->range_width == 0 && evidence->sampled_ranges)
        print_to(page, "no width\n");
    else if (output->range_width == 0)
        print_to(page, "no width, so the bits must be the golden's, but for the sign of zero\n");
    else if (output->statistical_width < 0)
        print_to(page, "+-%s of the RMS in the worst case; the statistical test is off\n",
                 percent_text(output->range_width).chars);
    else
        print_to(page, "+-%s of the RMS in the worst case; +-%s in the statistical test\n",
                 percent_text(output->range_width).chars,
                 percent_text(output->statistical_width).chars);
}

static void print_errors(printout *page, const ascq_verdict *verdict,
                         const ascq_output_verdict *output)
{
    print_to(page, "  failed test:");
    const char *separator = " ";
    for (uint32_t test = ASCQ_TEST_RANGE; test <= ASCQ_TEST_AGREEMENT; test *= 2)
        if (output->failed_tests & test) {
            print_to(page, "%s%s", separator, ascq_test_name((ascq_test)test));
            separator = ", ";
        }
    print_to(page, "\n  where: %s\n", output->where);
    print_finding(page, verdict, output, "first", &output->first);
    if (output->first.rank != output->worst.rank ||
        memcmp(output->first.index, output->worst.index, sizeof output->first.index) != 0)
        print_finding(page, verdict, output, "worst", &output->worst);
}

static void print_output(printout *page, const ascq_verdict *verdict, const ascq_evidence *evidence,
                         int index)
{
    const ascq_output_verdict *output = &verdict->outputs[index];
    print_to(page, "%s, %s: ", output->name, tensor_text(&output->shape).chars);
    if (!output->checked_ranks) {
        print_to(page, "unchecked\n");
        return;
    }
    print_to(page, "%" PRId64 " identical, %" PRId64 " admissible, %" PRId64 " wrong",
             output->identical, output->admissible, output->wrong);
    if (output->not_judged)
        print_to(page, ", %" PRId64 " not judged (the kernel leaves them unwritten or undefined)",
                 output->not_judged);
    print_to(page, "\n");
    if (output->checked_ranks < verdict->ranks) {
        text ranks = {""};
        append_ranks(&ranks, output->is_checked, verdict->ranks, false);
        print_to(page, "  unchecked ranks: %s\n", ranks.chars);
    }
    print_widths(page, output, &evidence->outputs[index]);
    if (output->wrong)
        print_errors(page, verdict, output);
}

static void print_verdict(printout *page, const ascq_verdict *verdict,
                          const ascq_evidence *evidence)
{
    int64_t wrong = 0;
    int64_t judged = 0;
    for (int i = 0; i < verdict->output_count; i++) {
        const ascq_output_verdict *output = &verdict->outputs[i];
        wrong += output->wrong;
        judged += output->identical + output->admissible + output->wrong;
    }
    print_to(page, "%s %s: %" PRId64 " of %" PRId64 " elements wrong%s\n",
             verdict->passed ? "PASS" : "FAIL", verdict->op, wrong, judged,
             verdict->passed || wrong ? "" : ", but a strict check allows no warning");
    for (int i = 0; i < verdict->output_count; i++)
        print_output(page, verdict, evidence, i);
    for (int i = 0; i < evidence->warning_count && i < ASCQ_MAX_WARNINGS; i++)
        print_to(page, "warning: %.*s\n", ASCQ_NOTE_SIZE, evidence->warnings[i].words);
    for (int i = 0; i < verdict->hypothesis_count; i++) {
        const ascq_hypothesis *hypothesis = &verdict->hypotheses[i];
        print_to(page, "%s: %s [%s]; explains %d %% of the errors\n", i ? "or" : "likely cause",
                 hypothesis->words, hypothesis->id, (int)(100 * hypothesis->share));
    }
    if (evidence->was_diagnosed && !verdict->hypothesis_count)
        print_to(page, "no known bug matches\n");
    for (int i = 0; i < evidence->observation_count && i < ASCQ_MAX_OBSERVATIONS; i++)
        print_to(page, "found: %.*s\n", ASCQ_NOTE_SIZE, evidence->observations[i].words);
    if (*verdict->inferred_step)
        print_to(page,
                 "note: this failure rests on an inferred step, which no NPU has confirmed: %s\n",
                 verdict->inferred_step);
}

size_t ascq_report_text(const ascq_verdict *verdict, const ascq_evidence *evidence, char *buffer,
                        size_t size)
{
    printout page = printout_in(buffer, size);
    if (!verdict || !verdict->op)
        return 0;
    fenv_t callers;
    enter_float_env(&callers);
    ascq_evidence known = ASCQ_EVIDENCE_INIT;
    if (!evidence || overlay_struct("evidence", evidence, &known, sizeof known, NULL) != ASCQ_OK)
        evidence_of_verdict(verdict, &known);
    print_verdict(&page, verdict, &known);
    leave_float_env(&callers);
    return page.length;
}

size_t ascq_verdict_text(const ascq_verdict *verdict, char *buffer, size_t size)
{
    return ascq_report_text(verdict, NULL, buffer, size);
}
