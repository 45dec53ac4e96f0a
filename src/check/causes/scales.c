/* Which of the scales and the data is right, and the rule by which the device found its scales. */
#include "check/causes/solving.h"
#include "check/scale_ranges.h"
#include "check/trial.h"
#include "steps/units.h"

enum {
    MOST_UNITS = 768,
    RULE_BITS = 16
};

typedef struct {
    float significand; /* Of the amax, from 1 to 2. */
    int shift;         /* The scale's exponent, less the amax's. */
    bool is_wrong;
} scaled_unit;

/* scale = 2^(floor(log2(amax)) + shift), and twice that from some significand on. That lies above
 * `kept`, and at most at `raised`. */
typedef struct {
    int shift;
    float kept;
    float raised;
    double share; /* Of the units. */
    double wrong_share;
    double bits;
} power_rule;

static power_rule rule_from(const scaled_unit *units, size_t count, int shift, float raised)
{
    power_rule rule = {shift, 0, 2, 0, 0, 0};
    double wrong = 0;
    for (const scaled_unit *own = units; own < units + count; own++) {
        const bool is_raised = own->significand >= raised;
        wrong += own->is_wrong;
        if (own->shift != shift + is_raised)
            continue;
        rule.share++;
        rule.wrong_share += own->is_wrong;
        if (is_raised)
            rule.raised = fminf(rule.raised, own->significand);
        else
            rule.kept = fmaxf(rule.kept, own->significand);
    }
    rule.bits = (rule.wrong_share - 1) * (1 + bits_of_chance(fmax(wrong, 1) / (double)count));
    rule.share /= (double)count;
    rule.wrong_share /= fmax(wrong, 1);
    return rule;
}

static power_rule best_rule(const scaled_unit *units, size_t count)
{
    power_rule best = {0};
    for (const scaled_unit *own = units; own < units + count && best.share < 1; own++) {
        const power_rule rules[] = {rule_from(units, count, own->shift, 2),
                                    rule_from(units, count, own->shift - 1, own->significand)};
        for (size_t i = 0; i < COUNT_OF(rules); i++)
            best = rules[i].share > best.share ? rules[i] : best;
    }
    return best;
}

static text rule_words(power_rule rule, float top)
{
    const float root = 1.41421356f;
    const float unit = power_of_two(-rule.shift);
    const float low = rule.kept * unit;
    const float high = rule.raised * unit;
    const text largest = float_text(top);
    text words = {""};
    /* Few scales leave room for many a rule. */
    const bool is_narrow = rule.kept > 0 && rule.raised < 2 && rule.raised - rule.kept < 0.05f;
    if (is_narrow && low <= top && top < high)
        text_append(&words, "2^ceil(log2(amax / %s))", largest.chars);
    else if (is_narrow && low < 2 * top && 2 * top <= high)
        text_append(&words, "2^floor(log2(amax / %s))", largest.chars);
    else if (is_narrow && low < root * top && root * top < high)
        text_append(&words, "2^round(log2(amax / %s))", largest.chars);
    else if (rule.kept > 1 && rule.raised < 2 &&
             !(is_narrow && rule.kept < root && root < rule.raised))
        text_append(&words, "2^ceil(log2(amax / d)), for some d from %s to %s",
                    float_text(low).chars, float_text(high).chars);
    else {
        const int shift = rule.shift + (rule.kept == 0);
        text_append(&words, "2^(%s(log2(amax)) %c %d)",
                    rule.kept == 0 || rule.raised == 2 ? "floor"
                    : rule.kept == 1                   ? "ceil"
                                                       : "round",
                    shift < 0 ? '-' : '+', shift < 0 ? -shift : shift);
    }
    return words;
}

static bool is_power_of_two(float scale)
{
    return isnormal(scale) && scale > 0 && !(float_bits(scale) & F32_FRACTION);
}

/* The errors, and then a fair sample. */
static bool find_scale(const checker *checker, size_t number, position *at)
{
    const int output = scale_output(checker->steps);
    const miss_sample *errors = &tally_of(checker, 0, output)->kept;
    const size_t count = written_count(checker->steps, output);
    const size_t other = number - errors->count;
    *at =
        (position){output, 0, count <= MOST_UNITS - KEPT_ERRORS ? other : scrambled(other) % count};
    if (number < errors->count)
        *at = errors->items[number].at;
    return number < min_size(errors->count + count, MOST_UNITS);
}

/* Lists the units under the device's scales, and under the golden's. */
static size_t list_units(const diagnosis *diagnosis, scaled_unit *device, scaled_unit *golden)
{
    const checker *checker = diagnosis->checker;
    const size_t errors = tally_of(checker, 0, scale_output(checker->steps))->kept.count;
    size_t count = 0;
    position at;
    for (size_t number = 0; find_scale(checker, number, &at); number++) {
        uint32_t code = 0;
        float amax = 0;
        /* Very small scales meet the format's end, or a least amax. */
        if (!find_golden(checker, at, &code) || !find_amax(checker, at.index, number == 0, &amax) ||
            !isfinite(amax) || amax < 0x1p-100f)
            continue;
        const float scales[] = {actual_value(checker, at),
                                decode(format_at(checker, at.output), code)};
        scaled_unit *const lists[] = {device, golden};
        for (size_t i = 0; i < COUNT_OF(lists); i++)
            lists[i][count] =
                (scaled_unit){bits_float((float_bits(amax) & F32_FRACTION) | float_bits(1.0f)),
                              is_power_of_two(scales[i])
                                  ? (int)exponent_field(scales[i]) - (int)exponent_field(amax)
                                  : 1000 + 2 * (int)count,
                              number < errors};
        count++;
    }
    return count;
}

static bool find_power_rule(const diagnosis *diagnosis, cause *found)
{
    const steps *s = diagnosis->checker->steps;
    const position first = tally_of(diagnosis->checker, 0, scale_output(s))->first.at;
    scaled_unit device[MOST_UNITS];
    scaled_unit golden[MOST_UNITS];
    if (!is_power_of_two(actual_value(diagnosis->checker, first)) || s->statistics[1] != ABSENT)
        return false;
    const size_t count = list_units(diagnosis, device, golden);
    const power_rule rule = best_rule(device, count);
    const power_rule ours = best_rule(golden, count);
    const float top = largest_value(s->list[s->stores[0]].to.format->dtype);
    if (rule.share < 0.97 || rule.wrong_share < LEAST_SHARE || rule.bits < RULE_BITS)
        return false;
    *found = (cause){"scale_rule", EDITED_STEP, rule.wrong_share, {""}, .matches = 1};
    text_append(&found->words, "the scales are %s", rule_words(rule, top).chars);
    if (ours.share >= 0.97)
        text_append(&found->words, ", where the kernel takes %s", rule_words(ours, top).chars);
    return true;
}

/* Whether nearly each wrong scale is too large, and is also the scale `distance` away. */
static bool is_shared(const checker *checker, size_t distance)
{
    const int output = scale_output(checker->steps);
    const miss_sample *errors = &tally_of(checker, 0, output)->kept;
    const size_t count = written_count(checker->steps, output);
    double shared = 0;
    double by_chance = 1;
    for (const miss *own = errors->items; own < errors->items + errors->count; own++) {
        const uint32_t code = actual_code(checker, own->at);
        bool is_near = false;
        bool is_far = false;
        for (int way = -1; way <= 1; way += 2) {
            const size_t near = own->at.index + (size_t)way * distance;
            is_near |= near < count && actual_code(checker, (position){output, 0, near}) == code;
            is_far |= actual_code(checker, (position){output, 0, scrambled(near) % count}) == code;
        }
        shared += is_near && actual_value(checker, own->at) >
                                 decode(format_at(checker, output), own->golden_code);
        by_chance += is_far;
    }
    return shared >= 0.97 * (double)errors->count &&
           shared * bits_of_chance(by_chance / ((double)errors->count + 1)) >= RULE_BITS;
}

/* Where in their units the elements lie that an amax has missed; or empty, if it is anywhere. */
static text missed_elements(const checker *checker)
{
    const steps *s = checker->steps;
    const miss_sample *errors = &tally_of(checker, 0, scale_output(s))->kept;
    error_spread missed = {{1, s->units.block}, .count = 0};
    for (size_t i = 0; i < min_size(errors->count, 32); i++) {
        const miss *own = &errors->items[i];
        const float ratio = actual_value(checker, own->at) /
                            decode(format_at(checker, own->at.output), own->golden_code);
        find_exceeding(checker, own->at.index, ratio * (s->has_pairs ? 2.0f : 1.001f), &missed);
    }
    const text words = missed.count >= 12 ? spread_text(&missed, 1) : (text){""};
    return strcmp(words.chars, "throughout") ? words : (text){""};
}

static bool are_all_alike(const checker *checker)
{
    const position first = tally_of(checker, 0, scale_output(checker->steps))->first.at;
    size_t number = 0;
    for (position at; find_scale(checker, number, &at); number++)
        if (window_size(unit_of_scale(checker->steps, at.index).elements) &&
            actual_code(checker, at) != actual_code(checker, first))
            return false;
    return tally_of(checker, 0, first.output)->wrong >= 3;
}

/* All that can be said of scales that follow no rule. */
static cause describe_scales(const diagnosis *diagnosis)
{
    const checker *checker = diagnosis->checker;
    const steps *s = checker->steps;
    const int output = scale_output(s);
    const miss_sample *errors = &tally_of(checker, 0, output)->kept;
    range ratios = NO_VALUE;
    for (const miss *own = errors->items; own < errors->items + errors->count; own++)
        ratios = hull(ratios, only(actual_value(checker, own->at) /
                                   decode(format_at(checker, output), own->golden_code)));
    cause found = {"wrong_scales", DESCRIBED, 1, {""}, .matches = 1};
    const size_t line = s->units.kind == DOWN_COLUMNS ? s->columns : s->scales_per_line;
    if (is_shared(checker, 1) || is_shared(checker, line)) {
        text_append(&found.words, "each wrong scale is too large, and is also a neighbour's: the "
                                  "amax is shared between units, or not reset");
        return found;
    }
    const text missed = ratios.high < 1 && s->units.kind == ALONG_ROWS && s->statistics[1] == ABSENT
                            ? missed_elements(checker)
                            : (text){""};
    text_append(&found.words, "the wrong scales are %s", float_text(ratios.low).chars);
    if (ratios.low < ratios.high)
        text_append(&found.words, " to %s", float_text(ratios.high).chars);
    text_append(&found.words, " times the golden's");
    if (*missed.chars)
        text_append(&found.words, ": what the amax misses of a unit lies %s", missed.chars);
    return found;
}

/* A wrong scale makes all of its unit wrong, and so hides where the fault lies. */
static text where_still_wrong(diagnosis *diagnosis)
{
    const checker *checker = diagnosis->checker;
    error_spread spread = {tally_of(checker, 0, 0)->spread.view, .count = 0};
    const size_t count = sample_size(diagnosis, ERRORS);
    predict(diagnosis, (fault){0}, diagnosis->probes, count);
    for (const probe *own = diagnosis->probes; own < diagnosis->probes + count; own++)
        if (own->at.output == 0 && has_any(own->allowed) && !explains(checker, own))
            add_to_spread(&spread, 0, own->at.index);
    text words = {""};
    if (spread.count >= 32)
        text_append(&words, ": a sample of it is wrong for them %s", spread_text(&spread, 1).chars);
    return strstr(words.chars, "throughout") ? (text){""} : words;
}

static bool data_follows_scales(diagnosis *diagnosis, text *where)
{
    const checker *checker = diagnosis->checker;
    checker->checks->open_edit(checker)->faulty_scales.are_the_devices = true;
    checker->checks->close_edit(checker);
    const fit fit = weigh(diagnosis, predict_fault, &(fault){0}, BIT(0));
    *where = where_still_wrong(diagnosis);
    restore_list(checker);
    return !fit.refuted && (!(diagnosis->wrong_outputs & BIT(0)) || fit.explained);
}

uint32_t relate_scales_and_data(diagnosis *diagnosis)
{
    const checker *checker = diagnosis->checker;
    const steps *s = checker->steps;
    const int output = s ? scale_output(s) : ABSENT;
    if (output == ABSENT || !actual_data(checker, output, 0) || !actual_data(checker, 0, 0))
        return 0;
    const char *data = checker->verdict->outputs[0].name;
    uint32_t scales = 0;
    for (int i = 0; i < ASCQ_MAX_OUTPUTS; i++)
        scales |= is_scale_output(s, i) ? BIT(i) : 0;
    const uint32_t wrong = diagnosis->wrong_outputs;
    if (!(wrong & scales)) {
        if (wrong & BIT(0))
            observe(diagnosis, "scales_right", "the scales are right, and %s is wrong for them",
                    data);
        return 0;
    }
    text where = {""};
    const bool follows = data_follows_scales(diagnosis, &where);
    /* The offsets may be wrong alone. */
    const char *which = wrong & BIT(output) ? "scales" : "offsets";
    if (follows)
        observe(diagnosis, "data_follows_scales", "the %s are wrong, and %s is right for those %s",
                which, data, which);
    else if (wrong & BIT(0))
        observe(diagnosis, "both_wrong",
                "the %s are wrong, and %s is not right for those %s either%s", which, data, which,
                where.chars);
    else
        observe(diagnosis, "data_right", "the %s are wrong, and %s is right for the golden's %s",
                which, data, which);
    if (!(wrong & BIT(output)) || (wrong & ~scales & ~(follows ? BIT(0) : 0)))
        return follows ? wrong & BIT(0) : 0;
    cause found;
    const bool are_alike = follows && are_all_alike(checker);
    if (are_alike) {
        found = (cause){"wrong_scales", EDITED_STEP, 1, {""}, .matches = 1};
        text_append(
            &found.words, "all units have one scale, %s, and not each its own",
            float_text(actual_value(checker, tally_of(checker, 0, output)->first.at)).chars);
    }
    const bool has_rule = are_alike || find_power_rule(diagnosis, &found);
    if (!has_rule && follows)
        found = describe_scales(diagnosis);
    if (follows)
        text_append(&found.words, "; %s is right for those scales", data);
    /* A stray scale that leaves the data alone shows nothing. */
    if (has_rule || (follows && ((wrong & BIT(0)) || tally_of(checker, 0, output)->wrong >= 8)))
        keep_cause(diagnosis, &found);
    return follows ? wrong & BIT(0) : 0;
}
