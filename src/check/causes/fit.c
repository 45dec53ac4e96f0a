/* A prediction is tried on a sample of the wrong elements, which it must explain, and then on a
 * sample of all elements, where it must not predict errors that the device does not have. */
#include "check/causes/inquiry.h"

#define HOPEFUL_SHARE 0.25
/* Predicted errors that are absent, for each one that is there: in all, and around the errors,
 * where a part may end. */
#define MOST_ABSENT 0.04
#define MOST_ABSENT_NEARBY 0.1

enum {
    FIRST_TRIED = 4,      /* Most faults explain none of these, and cost no more. */
    FEWEST_NEIGHBOURS = 8 /* That show a cause to hold throughout a part. */
};

bool explains(const checker *checker, const probe *probe)
{
    return probe->is_unwritten ? looks_unwritten(checker, probe->at)
                               : holds(probe->allowed, actual_value(checker, probe->at));
}

static bool is_likeliest(const checker *checker, const probe *probe)
{
    return probe->is_unwritten || holds(only(probe->likeliest), actual_value(checker, probe->at));
}

/* How many values of the format lie from one to the other. */
static double values_between(const format *target, float a, float b)
{
    const double all = (double)(UINT64_C(1) << target->bits);
    if (isnan(a) || isnan(b))
        return isnan(a) && isnan(b) ? 1 : all / 2;
    const ascq_rounding mode = target->kind == FORMAT_BINARY ? ASCQ_RINT : ASCQ_ROUND;
    return 1 + (double)ulps_between(target, encode(target, a, mode, !target->infinity),
                                    encode(target, b, mode, !target->infinity));
}

double bits_of_hit(const checker *checker, const probe *faulty, float golden)
{
    if (is_in_filled_run(checker, faulty->at))
        return 0; /* Many faults give a run of one value. */
    const format *target = format_at(checker, faulty->at.output);
    const double as_near =
        2 * values_between(target, golden, actual_value(checker, faulty->at)) - 1;
    const double allowed = is_likeliest(checker, faulty) || !has_numbers(faulty->allowed)
                               ? 1
                               : values_between(target, faulty->allowed.low, faulty->allowed.high);
    return bits_of_chance(fmin(allowed / as_near, 1));
}

/* Of one output, in one sample. */
typedef struct {
    double told;
    double explained; /* Errors that it predicts, and that are there. */
    double absent;
    double changed; /* Elements for which it predicts or allows anything new. */
    /* Where its likeliest value is not the golden: the elements that have the one, and the other.
     */
    double seen;
    double unseen;
    double matches;
    double bits;
} hit_counts;

static bool is_same_range(range a, range b)
{
    return float_bits(a.low) == float_bits(b.low) && float_bits(a.high) == float_bits(b.high) &&
           a.has_nan == b.has_nan;
}

static void count_hit(const diagnosis *diagnosis, size_t index, hit_counts *counts)
{
    const checker *checker = diagnosis->checker;
    const probe *faulty = &diagnosis->probes[index];
    const probe *sound = &diagnosis->sound[index];
    const float value = actual_value(checker, faulty->at);
    const bool is_error = index < diagnosis->starts[BESIDE];
    const bool fits =
        explains(checker, faulty) && (!diagnosis->is_of_pass || is_likeliest(checker, faulty));
    const bool is_right =
        explains(checker, sound) && (!diagnosis->is_of_pass || is_likeliest(checker, sound));
    const bool only_widens = holds(only(faulty->likeliest), sound->likeliest) &&
                             !is_same_range(faulty->allowed, sound->allowed);
    /* An error that only many elements together show is allowed without a fault too. Other
     * roundings alone would often come nearer to such an outlier, so the golden's stay. */
    const float moved = faulty->likeliest - faulty->rank_roundings + sound->rank_roundings;
    const bool is_seen = is_likeliest(checker, faulty) && !is_likeliest(checker, sound);
    const bool comes_nearer = is_seen || !(fabsf(moved - value) >= fabsf(sound->likeliest - value));
    counts->told++;
    counts->absent += is_right && !fits;
    counts->changed += only_widens || !holds(only(faulty->likeliest), sound->likeliest);
    counts->seen += is_seen;
    counts->unseen += is_likeliest(checker, sound) && !is_likeliest(checker, faulty);
    if (!fits || (is_right && !(is_error && comes_nearer)))
        return;
    counts->explained++;
    if (is_error) {
        counts->matches += is_likeliest(checker, faulty);
        counts->bits += bits_of_hit(checker, faulty, sound->likeliest);
    }
}

typedef struct {
    diagnosis *diagnosis;
    predictor *predictor;
    const void *context;
    uint32_t outputs;
    hit_counts counts[SAMPLES][ASCQ_MAX_OUTPUTS];
} weighing;

/* Tries a sample from `begin` to `end`. It predicts even for none, since other ranks may wait. */
static void try_part(weighing *self, sample_kind kind, size_t begin, size_t end)
{
    diagnosis *diagnosis = self->diagnosis;
    end = diagnosis->starts[kind] + min_size(end, sample_size(diagnosis, kind));
    begin = min_size(diagnosis->starts[kind] + begin, end);
    self->predictor(diagnosis, self->context, diagnosis->probes + begin, end - begin);
    for (size_t i = begin; i < end; i++) {
        const probe *own = &diagnosis->probes[i];
        if (self->outputs & BIT(own->at.output) && has_any(own->allowed))
            count_hit(diagnosis, i, &self->counts[kind][own->at.output]);
    }
}

static hit_counts of_all_outputs(const weighing *self, sample_kind kind)
{
    hit_counts all = {0};
    for (const hit_counts *own = self->counts[kind]; own < self->counts[kind] + ASCQ_MAX_OUTPUTS;
         own++) {
        all.told += own->told;
        all.explained += own->explained;
        all.absent += own->absent;
        all.matches += own->matches;
        all.bits += own->bits;
    }
    return all;
}

static bool is_hopeful(const weighing *self)
{
    const hit_counts all = of_all_outputs(self, ERRORS);
    return all.explained >= HOPEFUL_SHARE * all.told;
}

static bool is_refuted(const weighing *self, int output)
{
    const diagnosis *diagnosis = self->diagnosis;
    const hit_counts *others = &self->counts[OTHERS][output];
    const double wrong = (double)tally_of(diagnosis->checker, 0, output)->wrong;
    const double expected = others->told ? wrong * others->told / diagnosis->judged[output] : 0;
    if (diagnosis->is_of_pass)
        return others->absent > 0;
    /* Wide ranges allow what a fault does not give, but the device should still side with it. */
    if (others->unseen > 4 * (others->seen + 1))
        return true;
    /* A stray element of one output weighs little against many of another. */
    return others->absent > MOST_ABSENT * fmax(others->explained, expected) &&
           others->absent > of_all_outputs(self, OTHERS).explained / 1024;
}

static bool holds_around_errors(const weighing *self, int output)
{
    const hit_counts *others = &self->counts[OTHERS][output];
    const double most = fmin(MOST_ABSENT_NEARBY, others->absent / (others->explained + 1) / 8);
    for (sample_kind side = BESIDE; side <= BELOW; side++) {
        const hit_counts *near = &self->counts[side][output];
        if (near->explained >= FEWEST_NEIGHBOURS && near->absent <= most * near->explained &&
            near->unseen <= near->seen)
            return true;
    }
    return false;
}

fit weigh(diagnosis *diagnosis, predictor *predictor, const void *context, uint32_t outputs)
{
    weighing self = {diagnosis, predictor, context, .outputs = outputs};
    fit fit = {0};
    if (!goes_on(diagnosis))
        return fit;
    diagnosis->effort = SCREENING;
    try_part(&self, ERRORS, 0, FIRST_TRIED);
    try_part(&self, ERRORS, FIRST_TRIED, is_hopeful(&self) ? SCREENED : 0);
    diagnosis->effort = IN_FULL;
    const bool is_tried = is_hopeful(&self);
    memset(self.counts, 0, sizeof self.counts);
    try_part(&self, ERRORS, 0, is_tried ? SIZE_MAX : 0);
    for (int output = 0; output < ASCQ_MAX_OUTPUTS; output++) {
        const hit_counts *errors = &self.counts[ERRORS][output];
        if (errors->told && errors->explained >= LEAST_SHARE * errors->told)
            fit.explained |= BIT(output);
    }
    try_part(&self, OTHERS, 0,
             fit.explained || !(diagnosis->wrong_outputs & outputs) ? SIZE_MAX : 0);
    for (int output = 0; output < ASCQ_MAX_OUTPUTS; output++)
        fit.refuted |= is_refuted(&self, output) ? BIT(output) : 0;
    for (sample_kind side = BESIDE; side <= BELOW; side++)
        try_part(&self, side, 0, fit.refuted & fit.explained ? SIZE_MAX : 0);

    for (int output = 0; output < ASCQ_MAX_OUTPUTS; output++) {
        const hit_counts *errors = &self.counts[ERRORS][output];
        const hit_counts *others = &self.counts[OTHERS][output];
        fit.local |= holds_around_errors(&self, output) ? fit.refuted & BIT(output) : 0;
        if (!(fit.refuted & BIT(output)))
            fit.absent = fmax(fit.absent, others->absent / (others->absent + others->explained +
                                                            errors->explained + 1));
        /* A fault that changes few elements is unlikely to pick just the wrong ones. */
        const double part = (others->changed + 1) / (others->told + 1);
        /* But of the many faults, one changes any element near a tie. */
        fit.bits +=
            errors->bits + fmax(errors->explained - 2, 0) * bits_of_chance(part < 0.85 ? part : 1);
    }
    const hit_counts all = of_all_outputs(&self, ERRORS);
    fit.errors = all.explained;
    fit.far_bits = all.bits;
    fit.share = all.explained / fmax(all.told, 1);
    fit.matches = all.matches / fmax(all.told, 1);
    return fit;
}

void predict_fault(diagnosis *diagnosis, const void *context, probe *probes, size_t count)
{
    predict(diagnosis, *(const fault *)context, probes, count);
}
