/* How many faulty outputs ascq_check catches and names, and how many correct ones it flags, beside
 * the default criterion of the vendor's test kit, TTK. */
#include "ascq/compare.h"
#include "catalogue.h"

#include <getopt.h>
#include <stdlib.h>

#define CAUGHT_TARGET 0.99

typedef struct {
    int quick; /* Fewer calls, and no bugs on default data, and no timing. */
    int by_bug;
    int misses;
    int reports; /* Of the misses. */
    int only_timing;
    int no_timing;
    const char *family;
    const char *pins; /* A file that they are held against, or "-" to print them. */
    uint64_t seed;
} settings;

typedef struct {
    int outputs;
    int flagged;
    int flagged_by_ttk;
    int named;
} tally;

typedef struct {
    tally targeted; /* With edges or exact data. */
    tally usual;    /* With default data. */
} bug_tally;

typedef struct {
    bug_tally by_bug[BUG_COUNT][FAMILY_COUNT];
    tally legal;
    int legal_differing;
    int legal_suspect;
    tally on_ties;  /* Of the legal outputs, with the suspect ones as flagged. */
    int unfaithful; /* Outputs of an ideal quantizer or layer that are not the golden. */
    int moved_pins;
    tally quantizers; /* These two with edges data. */
    tally layers;
} scores;

/* One call with one kind of data. */
typedef struct {
    const settings *settings;
    int family;
    const char *words;
    ascq_data_kind kind;
    sample *call;
    outcome *golden;
    pin *found;
} trial;

static void add_tally(tally *sum, tally part)
{
    sum->outputs += part.outputs;
    sum->flagged += part.flagged;
    sum->flagged_by_ttk += part.flagged_by_ttk;
    sum->named += part.named;
}

static bool differ(const outcome *a, const outcome *b)
{
    return *outcome_difference(a, b).chars;
}

static bool fails_ttk(const trial *trial, const outcome *actual)
{
    for (int i = 0; i < actual->plan.output_count; i++) {
        for (int rank = 0; rank < actual->ranks; rank++) {
            ascq_comparison comparison;
            ascq_error error;
            if (ascq_compare(&actual->tensors[i][rank], &trial->golden->tensors[i][rank], NULL,
                             &trial->call->options, &comparison, &error) != ASCQ_OK)
                give_up("%s", error.message);
            if (!comparison.passed)
                return true;
        }
    }
    return false;
}

static void print_report(const ascq_verdict *verdict)
{
    static char report[ASCQ_VERDICT_TEXT_SIZE];
    ascq_report_text(verdict, &last_evidence, report, sizeof report);
    fputs(report, stdout);
}

static void print_miss(const trial *trial, const char *what, const char *device, const char *named,
                       const ascq_verdict *verdict)
{
    if (trial->settings->misses)
        printf("%s: %s%s%s | %s | %s\n", what, device, *named ? " -> " : "", named,
               ascq_data_kind_name(trial->kind), trial->words);
    if (trial->settings->misses && trial->settings->reports)
        print_report(verdict);
}

static bool is_suspect(void)
{
    for (int i = 0; i < last_evidence.warning_count; i++)
        if (!strcmp(last_evidence.warnings[i].id, "suspect_pass"))
            return true;
    return false;
}

static void try_legal_device(const trial *trial, device device, scores *scores)
{
    kernel *kernel = families[trial->family].kernel;
    outcome *actual = run_device(&device, kernel, trial->call);
    const ascq_verdict *verdict = verdict_on(trial->call, actual, true);
    scores->legal.outputs++;
    if (!verdict->passed) {
        printf("flagged: %s | %s | %s\n", device.name, ascq_data_kind_name(trial->kind),
               trial->words);
        print_report(verdict);
        scores->legal.flagged++;
    }
    if (is_suspect())
        print_miss(trial, "suspect", device.name, "", verdict);
    if (trial->kind == ASCQ_DATA_TIES)
        add_tally(&scores->on_ties, (tally){1, is_suspect(), 0, 0});
    else
        scores->legal_suspect += is_suspect();
    /* TTK cannot know which bytes a kernel leaves unwritten, so it gets zeros there. */
    if (device.dirt) {
        device.dirt = 0;
        outcome_free(actual);
        actual = run_device(&device, kernel, trial->call);
    }
    scores->legal.flagged_by_ttk += fails_ttk(trial, actual);
    scores->legal_differing += differ(trial->golden, actual);
    if (trial->family >= FIRST_QUANTIZER && device.name == families[trial->family].devices->name &&
        differ(trial->golden, actual)) {
        printf("not the golden: %s | %s | %s\n", outcome_difference(trial->golden, actual).chars,
               ascq_data_kind_name(trial->kind), trial->words);
        scores->unfaithful++;
    }
    outcome_free(actual);
}

static tally judge_faulty(const trial *trial, const injected_bug *bug, const outcome *actual)
{
    const ascq_verdict *verdict = verdict_on(trial->call, actual, true);
    const char *named = verdict->hypothesis_count ? verdict->hypotheses[0].id
                        : last_evidence.observation_count
                            ? last_evidence.observations[last_evidence.observation_count - 1].id
                            : "nothing";
    trial->found->caught += !verdict->passed;
    trial->found->named += !strcmp(named, bug->id);
    for (int i = 0; i < verdict->output_count; i++)
        trial->found->wrong += verdict->outputs[i].wrong;
    if (verdict->passed)
        print_miss(trial, is_suspect() ? "only suspect" : "escaped", bug->words, "", verdict);
    else if (strcmp(named, bug->id) != 0)
        print_miss(trial, "misnamed", bug->words, named, verdict);
    return (tally){1, !verdict->passed, fails_ttk(trial, actual), !strcmp(named, bug->id)};
}

/* A bug counts where the output differs from the golden, and from the same device's without it. */
static void try_bugs(const trial *trial, device device, scores *scores)
{
    kernel *kernel = families[trial->family].kernel;
    device.dirt = 0;
    outcome *sound = run_device(&device, kernel, trial->call);
    for (size_t i = 0; i < BUG_COUNT; i++) {
        if (!(bugs[i].families & BIT(trial->family)))
            continue;
        device.bug = bugs[i].bug;
        outcome *actual = run_device(&device, kernel, trial->call);
        if (differ(sound, actual) && differ(trial->golden, actual)) {
            const tally one = judge_faulty(trial, &bugs[i], actual);
            bug_tally *sums = &scores->by_bug[i][trial->family];
            add_tally(trial->kind == ASCQ_DATA_DEFAULT ? &sums->usual : &sums->targeted, one);
            if (trial->family >= FIRST_QUANTIZER && trial->kind == ASCQ_DATA_EDGES)
                add_tally(trial->family < FIRST_LAYER ? &scores->quantizers : &scores->layers, one);
        }
        outcome_free(actual);
    }
    outcome_free(sound);
}

static void run_trial(trial trial, size_t number, scores *scores)
{
    const device *devices = families[trial.family].devices;
    trial.call = generated_call(trial.words, trial.kind, trial.settings->seed + number);
    trial.golden = golden_of(trial.call);
    pin found = {0};
    trial.found = &found;
    for (int i = 0; i < trial.golden->plan.output_count; i++)
        found.digest = digest_of(found.digest, trial.golden->tensors[i], trial.golden->ranks);
    for (const device *device = devices; device->name; device++)
        try_legal_device(&trial, *device, scores);
    /* In every other call, the bugs go into a device that also takes liberties. */
    const bool is_targeted = trial.kind == ASCQ_DATA_EDGES || trial.kind == ASCQ_DATA_EXACT;
    const bool has_bugs =
        is_targeted || (trial.kind == ASCQ_DATA_DEFAULT && !trial.settings->quick);
    if (has_bugs)
        try_bugs(&trial, devices[number % 2 && devices[1].name], scores);
    if (has_bugs && trial.settings->pins)
        scores->moved_pins += !keeps_pin(trial.settings->pins, trial.words, trial.kind, found);
    outcome_free(trial.golden);
    sample_free(trial.call);
}

static void run_family(const settings *settings, int family, scores *scores)
{
    const char *const *calls = families[family].calls;
    const ascq_data_kind last = settings->quick ? ASCQ_DATA_EXACT : ASCQ_DATA_TIES;
    const size_t quick_calls = settings->quick ? families[family].quick_calls : 0;
    for (size_t i = 0; calls[i] && (!quick_calls || i < quick_calls); i++)
        for (ascq_data_kind kind = ASCQ_DATA_DEFAULT; kind <= last; kind++)
            run_trial((trial){settings, family, calls[i], kind, NULL, NULL, NULL}, i, scores);
}

static text share(int part, int whole)
{
    text words = {""};
    text_append(&words, "%5.1f %% (%d of %d)", whole ? 100.0 * part / whole : 0.0, part, whole);
    return words;
}

static void print_by_bug(const scores *scores)
{
    printf("%-68s %-23s  %s\n%-68s %s  %s\n", "", "edges or exact", "default", "",
           "shown caught named  TTK", "shown caught named  TTK");
    for (int family = 0; family < FAMILY_COUNT; family++) {
        for (size_t i = 0; i < BUG_COUNT; i++) {
            const tally t = scores->by_bug[i][family].targeted;
            const tally u = scores->by_bug[i][family].usual;
            if (t.outputs + u.outputs)
                printf("%-22s%-46s %5d %6d %5d %4d  %5d %6d %5d %4d\n", families[family].name,
                       bugs[i].words, t.outputs, t.flagged, t.named, t.flagged_by_ttk, u.outputs,
                       u.flagged, u.named, u.flagged_by_ttk);
        }
    }
    putchar('\n');
}

static void print_row(const char *figure, tally tally)
{
    printf("%-44s %-26s %s\n", figure, share(tally.flagged, tally.outputs).chars,
           share(tally.flagged_by_ttk, tally.outputs).chars);
}

static bool catches_enough(tally faulty)
{
    return faulty.flagged >= CAUGHT_TARGET * faulty.outputs;
}

/* Returns whether no legal output was flagged, and enough faulty ones were. */
static bool print_table(const scores *scores, bool quick)
{
    bug_tally all = {0};
    int kinds = 0;
    for (size_t i = 0; i < BUG_COUNT; i++) {
        const int before = all.targeted.outputs;
        for (int family = 0; family < FAMILY_COUNT; family++) {
            add_tally(&all.targeted, scores->by_bug[i][family].targeted);
            add_tally(&all.usual, scores->by_bug[i][family].usual);
        }
        kinds += all.targeted.outputs > before;
    }
    printf("%d kinds of bug; %d of the legal outputs differ from the golden\n\n", kinds,
           scores->legal_differing);
    printf("%-44s %-26s %s\n", "", "ascq check", "TTK's default");
    print_row("faulty outputs caught, edges or exact data", all.targeted);
    print_row("  in the four quantizers, with edges data", scores->quantizers);
    print_row("  in the three layers, with edges data", scores->layers);
    if (!quick)
        print_row("faulty outputs caught, default data", all.usual);
    print_row("legal outputs flagged", scores->legal);
    const int usual = scores->legal.outputs - scores->on_ties.outputs;
    printf("%-44s %s\n", "legal outputs called suspect", share(scores->legal_suspect, usual).chars);
    if (!quick)
        printf("%-44s %s\n", "  with ties data",
               share(scores->on_ties.flagged, scores->on_ties.outputs).chars);
    const int named = all.targeted.named + all.usual.named;
    const int caught = all.targeted.flagged + all.usual.flagged;
    printf("%-44s %s\n", "the right bug named first, of all caught", share(named, caught).chars);
    return scores->legal.flagged == 0 && 1000 * scores->legal_suspect <= usual &&
           scores->unfaithful == 0 && scores->moved_pins == 0 && all.targeted.outputs > 0 &&
           catches_enough(all.targeted) && catches_enough(scores->quantizers) &&
           catches_enough(scores->layers);
}

static bool read_settings(int count, char *arguments[], settings *settings)
{
    const struct option options[] = {{"quick", no_argument, &settings->quick, 1},
                                     {"by-bug", no_argument, &settings->by_bug, 1},
                                     {"misses", no_argument, &settings->misses, 1},
                                     {"reports", no_argument, &settings->reports, 1},
                                     {"only-timing", no_argument, &settings->only_timing, 1},
                                     {"no-timing", no_argument, &settings->no_timing, 1},
                                     {"family", required_argument, NULL, 'f'},
                                     {"pins", required_argument, NULL, 'p'},
                                     {"seed", required_argument, NULL, 's'},
                                     {0}};
    for (int found; (found = getopt_long(count, arguments, "", options, NULL)) != -1;) {
        if (found == 'f')
            settings->family = optarg;
        else if (found == 'p')
            settings->pins = optarg;
        else if (found == 's')
            settings->seed = strtoull(optarg, NULL, 10);
        else if (found)
            return false;
    }
    return optind == count;
}

int main(int count, char *arguments[])
{
    static scores scores;
    settings settings = {.family = ""};
    if (!read_settings(count, arguments, &settings)) {
        fputs(
            "usage: bench_faults [--quick] [--by-bug] [--misses [--reports]] [--no-timing | "
            "--only-timing]\n"
            "                    [--family PART_OF_NAME] [--seed N] [--pins FILE | --pins -]\n"
            "Exits with 1 if a legal output is flagged, too few bugs are caught, or a pin moves.\n",
            stderr);
        return 2;
    }
    if (settings.only_timing)
        return !print_timings(settings.family);
    for (int family = 0; family < FAMILY_COUNT; family++)
        if (strstr(families[family].name, settings.family))
            run_family(&settings, family, &scores);
    if (settings.by_bug)
        print_by_bug(&scores);
    bool is_met = print_table(&scores, settings.quick);
    if (!settings.quick && !settings.no_timing)
        is_met &= print_timings(settings.family);
    return !is_met;
}
