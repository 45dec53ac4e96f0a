/* The causes that were found, in order, and what else the report says. */
#include "check/causes/inquiry.h"
#include "check/evidence.h"

#include <stdarg.h>
#include <stdio.h>

#define SETTLED_SHARE 0.97
#define RIVAL_MERIT 0.02 /* What lies farther behind the best is no rival to it. */

/* Beside the share of the errors that a cause explains: an absent error speaks against it more than
 * a present one for it, and the other two only part causes that explain about as much. */
#define ABSENT_WEIGHT 4.0
#define MATCH_WEIGHT (1.0 / 16)
#define STANDING_WEIGHT (1.0 / 128)

static double merit(const cause *own)
{
    const double matches = own->standing < DESCRIBED ? own->matches : 0;
    return own->share - ABSENT_WEIGHT * own->absent + MATCH_WEIGHT * matches -
           STANDING_WEIGHT * own->standing;
}

/* Of two that fit alike, the earlier stays ahead. */
void keep_cause(diagnosis *diagnosis, const cause *found)
{
    cause *causes = diagnosis->causes;
    int slot = 0;
    while (slot < diagnosis->cause_count && strcmp(causes[slot].id, found->id) != 0)
        slot++;
    slot -= slot == ASCQ_MAX_HYPOTHESES;
    if (slot == diagnosis->cause_count)
        diagnosis->cause_count++;
    else if (merit(found) <= merit(&causes[slot]))
        return;
    for (; slot > 0 && merit(found) > merit(&causes[slot - 1]); slot--)
        causes[slot] = causes[slot - 1];
    causes[slot] = *found;
}

bool is_settled(const diagnosis *diagnosis, standing least)
{
    const cause *best = diagnosis->causes;
    /* A fault that only widens ranges predicts no value. */
    return diagnosis->cause_count && best->standing <= least && best->share >= SETTLED_SHARE &&
           best->matches >= 0.25 && best->absent == 0;
}

void observe(diagnosis *diagnosis, const char *id, const char *words, ...)
{
    ascq_evidence *evidence = diagnosis->checker->evidence;
    if (evidence->observation_count == ASCQ_MAX_OBSERVATIONS)
        return;
    ascq_warning *found = &evidence->observations[evidence->observation_count++];
    snprintf(found->id, sizeof found->id, "%s", id);
    va_list arguments;
    va_start(arguments, words);
    vsnprintf(found->words, sizeof found->words, words, arguments);
    va_end(arguments);
}

void close_causes(diagnosis *diagnosis)
{
    ascq_verdict *verdict = diagnosis->checker->verdict;
    const cause *best = diagnosis->causes;
    diagnosis->checker->evidence->was_diagnosed = true;
    for (const cause *own = best; own < best + diagnosis->cause_count; own++)
        if (merit(own) >= merit(best) - RIVAL_MERIT) {
            ascq_hypothesis *named = &verdict->hypotheses[verdict->hypothesis_count++];
            *named = (ascq_hypothesis){.id = own->id, .share = own->share};
            snprintf(named->words, sizeof named->words, "%s", own->words.chars);
        }
    if (diagnosis->partial.id && !is_settled(diagnosis, FILLED))
        observe(diagnosis, "some_errors", "%s of the errors, but not the others, are as if %s",
                percent_text(diagnosis->partial.share).chars, diagnosis->partial.words.chars);
}

text output_names(const checker *checker, uint32_t outputs)
{
    text names = {""};
    for (int output = 0; output < ASCQ_MAX_OUTPUTS; output++)
        if (outputs & BIT(output))
            text_append_member(&names, checker->verdict->outputs[output].name, output, outputs);
    return names;
}
