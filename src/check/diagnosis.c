/* Each known bug is tried on a sample of the wrong elements, which it must explain, and then on a
 * sample of all elements, where it must not predict errors that the device does not have. */
#include "check/diagnosis.h"

#include "check/op_checks.h"
#include "comm/comm.h"
#include "core/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* These are told from the outputs, whatever the operator. */
static const bug swapped_nibbles = {.id = "swapped_nibbles"};
static const bug unwritten_region = {.id = "unwritten_region"};
static const bug flipped_bit = {.id = "flipped_bit"};

enum {
    FIRST_TRIED = 12 /* A fault that explains under a quarter of these is dropped at once. */
};

#define LEAST_SHARE 0.5
#define MOST_ABSENT 0.25 /* Predicted errors that are absent, for each one that is there. */

/* How well a fault fits. */
typedef struct {
    double share;
    double absent;  /* As a part of the errors that it predicts. */
    double matches; /* The part of the errors that are its likeliest value. */
} fit;

struct diagnosis {
    const checker *checker;
    ascq_status status;
    probe *probes; /* The errors, and then the others. */
    size_t errors;
    size_t others;
    double wrong_count; /* What the two samples were drawn from. */
    double element_count;
    bool *is_right; /* Whether the model without a fault allows each of the others. */
    fit fits[ASCQ_MAX_HYPOTHESES];
};

static double merit(fit fit)
{
    return fit.share * (1.0 - fit.absent) + fit.matches / 16;
}

static void swap_hypotheses(diagnosis *diagnosis, int a, int b)
{
    ascq_hypothesis *hypotheses = diagnosis->checker->verdict->hypotheses;
    const ascq_hypothesis hypothesis = hypotheses[a];
    const fit fit = diagnosis->fits[a];
    hypotheses[a] = hypotheses[b];
    diagnosis->fits[a] = diagnosis->fits[b];
    hypotheses[b] = hypothesis;
    diagnosis->fits[b] = fit;
}

/* Keeps the best few, one of each kind. Of two that fit alike, the earlier stays ahead. */
static void keep_hypothesis(diagnosis *diagnosis, const bug *bug, fit fit, const char *words)
{
    ascq_verdict *verdict = diagnosis->checker->verdict;
    int slot = 0;
    while (slot < verdict->hypothesis_count && strcmp(verdict->hypotheses[slot].id, bug->id) != 0)
        slot++;
    slot -= slot == ASCQ_MAX_HYPOTHESES;
    if (slot == verdict->hypothesis_count)
        verdict->hypothesis_count++;
    else if (merit(fit) <= merit(diagnosis->fits[slot]))
        return;
    diagnosis->fits[slot] = fit;
    verdict->hypotheses[slot] = (ascq_hypothesis){.id = bug->id, .share = fit.share};
    snprintf(verdict->hypotheses[slot].words, ASCQ_NOTE_SIZE, "%s", words);
    for (; slot > 0 && merit(fit) > merit(diagnosis->fits[slot - 1]); slot--)
        swap_hypotheses(diagnosis, slot, slot - 1);
}

static void swap_nibbles(const checker *checker, probe *probes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const ascq_tensor *shape = output_shape(checker, probes[i].at.output);
        if (ascq_dtype_bits(shape->dtype) == 4 && (probes[i].at.index ^ 1) < element_count(shape))
            probes[i].at.index ^= 1;
    }
}

static void predict(diagnosis *diagnosis, fault fault, probe *probes, size_t count)
{
    const checker *checker = diagnosis->checker;
    const bool swaps = fault.bug == &swapped_nibbles;
    if (swaps)
        swap_nibbles(checker, probes, count);
    for (size_t i = 0; i < count; i++)
        probes[i] = (probe){probes[i].at, NAN, NO_VALUE, false, probes[i].faultless};
    if (diagnosis->status == ASCQ_OK)
        diagnosis->status = checker->checks->predict(checker, fault, probes, count);
    if (swaps)
        swap_nibbles(checker, probes, count);
}

static bool explains(const diagnosis *diagnosis, const probe *probe)
{
    return probe->is_unwritten ? looks_unwritten(diagnosis->checker, probe->at)
                               : holds(probe->allowed, actual_value(diagnosis->checker, probe->at));
}

/* An error that only many elements together show is allowed without a fault too. */
static bool comes_nearer(const probe *probe, float value)
{
    return !(fabsf(probe->likeliest - value) >= fabsf(probe->faultless - value));
}

/* Of the first `count` errors, those of which the model can tell. */
static fit fit_to_errors(const diagnosis *diagnosis, size_t count)
{
    double told = 0;
    fit fit = {0};
    for (const probe *probe = diagnosis->probes; probe < diagnosis->probes + count; probe++) {
        told += has_any(probe->allowed);
        const float value = actual_value(diagnosis->checker, probe->at);
        if (explains(diagnosis, probe) && comes_nearer(probe, value)) {
            fit.share++;
            fit.matches += probe->is_unwritten || holds(only(probe->likeliest), value);
        }
    }
    fit.share /= told ? told : 1;
    fit.matches /= told ? told : 1;
    return fit;
}

static double absent_errors(const diagnosis *diagnosis, double share)
{
    const probe *others = diagnosis->probes + diagnosis->errors;
    double absent = 0;
    double present = 0;
    double told = 0;
    for (size_t i = 0; i < diagnosis->others; i++) {
        told += has_any(others[i].allowed);
        absent += diagnosis->is_right[i] && has_any(others[i].allowed) &&
                  !explains(diagnosis, &others[i]);
        present += !diagnosis->is_right[i] && explains(diagnosis, &others[i]);
    }
    const double expected = share * diagnosis->wrong_count * told / diagnosis->element_count;
    return absent == 0 ? 0 : absent / (absent + (present > expected ? present : expected));
}

/* Every path predicts three times, since other ranks may wait for that. */
void consider(diagnosis *diagnosis, fault fault, const char *words, ...)
{
    const size_t first = min_size(FIRST_TRIED, diagnosis->errors);
    predict(diagnosis, fault, diagnosis->probes, first);
    const bool is_hopeful = fit_to_errors(diagnosis, first).share >= LEAST_SHARE / 2;
    predict(diagnosis, fault, diagnosis->probes + first,
            is_hopeful ? diagnosis->errors - first : 0);
    fit fit = fit_to_errors(diagnosis, is_hopeful ? diagnosis->errors : 0);
    const bool fits = fit.share >= LEAST_SHARE;
    predict(diagnosis, fault, diagnosis->probes + diagnosis->errors, fits ? diagnosis->others : 0);
    if (!fits)
        return;
    fit.absent = absent_errors(diagnosis, fit.share);
    if (fit.absent > MOST_ABSENT / (1 + MOST_ABSENT))
        return;

    char sentence[ASCQ_NOTE_SIZE];
    va_list arguments;
    va_start(arguments, words);
    vsnprintf(sentence, sizeof sentence, words, arguments);
    va_end(arguments);
    keep_hypothesis(diagnosis, fault.bug, fit, sentence);
}

static void consider_unwritten(diagnosis *diagnosis)
{
    const checker *checker = diagnosis->checker;
    fit fit = {0};
    position example = {0};
    for (size_t i = 0; i < diagnosis->errors; i++)
        if (looks_unwritten(checker, diagnosis->probes[i].at)) {
            example = diagnosis->probes[i].at;
            fit.share++;
        }
    if (fit.share == 0 || fit.share < LEAST_SHARE * (double)diagnosis->errors)
        return;
    fit.share /= (double)diagnosis->errors;
    fit.matches = fit.share;
    text words = {""};
    text_append(&words, "a region of %s was left unwritten: it is filled with 0x%X",
                checker->verdict->outputs[example.output].name, actual_code(checker, example));
    keep_hypothesis(diagnosis, &unwritten_region, fit, words.chars);
}

/* One bit, above those that a small error changes, in every error. */
static void consider_flipped_bit(diagnosis *diagnosis)
{
    const checker *checker = diagnosis->checker;
    uint32_t flipped = 0;
    for (int output = 0; output < checker->verdict->output_count; output++) {
        const tally *errors = tally_of(checker, 0, output);
        for (size_t i = 0; i < errors->kept.count; i++)
            flipped |=
                errors->kept.items[i].golden_code ^ actual_code(checker, errors->kept.items[i].at);
    }
    if (flipped < 4 || __builtin_popcount(flipped) != 1)
        return;
    text words = {""};
    text_append(&words, "bit %d of the code is flipped, and no other", __builtin_ctz(flipped));
    keep_hypothesis(diagnosis, &flipped_bit, (fit){1.0, 0.0, 1.0}, words.chars);
}

static uint64_t shuffle_key(position at)
{
    return scrambled((at.index * ASCQ_MAX_RANKS + (size_t)at.rank) * ASCQ_MAX_OUTPUTS +
                     (size_t)at.output);
}

static int by_shuffle(const void *a, const void *b)
{
    const uint64_t first = shuffle_key(((const probe *)a)->at);
    const uint64_t second = shuffle_key(((const probe *)b)->at);
    return (first > second) - (first < second);
}

static int by_place(const void *a, const void *b)
{
    const position first = ((const probe *)a)->at;
    const position second = ((const probe *)b)->at;
    return first.output != second.output ? first.output - second.output
           : first.index != second.index ? (first.index > second.index ? 1 : -1)
                                         : first.rank - second.rank;
}

/* Each output gives its part of the errors, but one with errors gives at least a few. */
static void draw_errors(diagnosis *diagnosis)
{
    const checker *checker = diagnosis->checker;
    const size_t most = checker->checks->errors_tried;
    for (int output = 0; output < checker->verdict->output_count; output++)
        diagnosis->wrong_count += (double)tally_of(checker, 0, output)->wrong;
    for (int output = 0; output < checker->verdict->output_count; output++) {
        const tally *errors = tally_of(checker, 0, output);
        if (!errors->wrong)
            continue;
        probe *drawn = diagnosis->probes + diagnosis->errors;
        for (size_t i = 0; i < errors->kept.count; i++)
            drawn[i].at = errors->kept.items[i].at;
        qsort(drawn, errors->kept.count, sizeof *drawn, by_shuffle);
        const size_t part = (size_t)((double)most * (double)errors->wrong / diagnosis->wrong_count);
        diagnosis->errors += min_size(errors->kept.count, max_size(part, most / 16));
    }
    qsort(diagnosis->probes, diagnosis->errors, sizeof(probe), by_shuffle);
    const size_t first = min_size(FIRST_TRIED, diagnosis->errors);
    qsort(diagnosis->probes + first, diagnosis->errors - first, sizeof(probe), by_place);
}

/* From the ranks that have errors, since a bug need not strike all of them. */
static void draw_others(diagnosis *diagnosis)
{
    const checker *checker = diagnosis->checker;
    const ascq_verdict *verdict = checker->verdict;
    error_spread faulty = {0};
    for (int output = 0; output < verdict->output_count; output++)
        for (size_t i = 0; i < COUNT_OF(faulty.ranks); i++)
            faulty.ranks[i] |= tally_of(checker, 0, output)->spread.ranks[i];
    int ranks[ASCQ_MAX_RANKS];
    size_t rank_count = 0;
    for (int rank = 0; rank < verdict->ranks; rank++)
        if (has_errors_on(&faulty, rank))
            ranks[rank_count++] = rank;
    size_t per_rank = 0;
    for (int output = 0; output < verdict->output_count; output++)
        if (verdict->outputs[output].checked_ranks)
            per_rank += element_count(output_shape(checker, output));

    const size_t total = per_rank * rank_count;
    const size_t count = min_size(total, checker->checks->others_tried);
    probe *others = diagnosis->probes + diagnosis->errors;
    diagnosis->element_count = (double)total;
    for (size_t i = 0; i < count; i++) {
        const size_t drawn = count == total ? i : scrambled(i) % total;
        position at = {0, ranks[drawn / per_rank], drawn % per_rank};
        for (;; at.output++) {
            const bool is_given = verdict->outputs[at.output].checked_ranks;
            const size_t size = is_given ? element_count(output_shape(checker, at.output)) : 0;
            if (at.index < size)
                break;
            at.index -= size;
        }
        if (actual_data(checker, at.output, at.rank))
            others[diagnosis->others++].at = at;
    }
    qsort(others, diagnosis->others, sizeof *others, by_place);
}

static void try_all_faults(diagnosis *diagnosis)
{
    const checker *checker = diagnosis->checker;
    draw_errors(diagnosis);
    draw_others(diagnosis);
    predict(diagnosis, (fault){0}, diagnosis->probes, diagnosis->errors);
    for (probe *error = diagnosis->probes; error < diagnosis->probes + diagnosis->errors; error++)
        error->faultless = explains(diagnosis, error) ? error->likeliest : NAN;
    probe *others = diagnosis->probes + diagnosis->errors;
    predict(diagnosis, (fault){0}, others, diagnosis->others);
    for (size_t i = 0; i < diagnosis->others; i++)
        diagnosis->is_right[i] = explains(diagnosis, &others[i]);

    checker->checks->list_bugs(checker, diagnosis);
    if (ascq_dtype_bits(output_shape(checker, 0)->dtype) == 4)
        consider(diagnosis, (fault){&swapped_nibbles, 0, 0},
                 "the nibbles of each byte are swapped: the even element belongs in the low one");
    consider_unwritten(diagnosis);
    consider_flipped_bit(diagnosis);

    /* What explains clearly less than the best is no rival to it. */
    ascq_verdict *verdict = checker->verdict;
    while (verdict->hypothesis_count > 1 &&
           merit(diagnosis->fits[verdict->hypothesis_count - 1]) < 0.9 * merit(diagnosis->fits[0]))
        verdict->hypotheses[--verdict->hypothesis_count] = (ascq_hypothesis){0};
}

ascq_status diagnose(const checker *checker)
{
    const job *job = checker->job;
    const size_t others = checker->checks->others_tried;
    const size_t count = (size_t)ASCQ_MAX_OUTPUTS * KEPT_ERRORS + others;
    const size_t bytes = count * sizeof(probe) + others;
    probe *probes = allocate(bytes, job->error);
    diagnosis diagnosis = {
        .checker = checker,
        .status = comm_agree(job->options.transport, probes ? ASCQ_OK : ASCQ_NO_MEMORY, job->error),
        .probes = probes};
    if (probes && diagnosis.status == ASCQ_OK) {
        memset(probes, 0, bytes);
        diagnosis.is_right = (bool *)(probes + count);
        try_all_faults(&diagnosis);
    }
    free(probes);
    return diagnosis.status;
}
