#include "cli/verdict/merge.h"

#include "check/where.h"

#include <math.h>
#include <stdio.h>

void add_comparison(ascq_comparison *sum, const ascq_comparison *next)
{
    if (!sum->used.struct_size) {
        *sum = *next;
        return;
    }
    sum->passed = sum->passed && next->passed;
    sum->count += next->count;
    sum->different += next->different;
    sum->outside += next->outside;
    sum->max_ulps = next->max_ulps > sum->max_ulps ? next->max_ulps : sum->max_ulps;
    sum->max_error = fmax(sum->max_error, next->max_error);
    sum->cosine = next->cosine < sum->cosine || isnan(next->cosine) ? next->cosine : sum->cosine;
}

static double distance_from_range(const ascq_finding *finding)
{
    const double distance = fmax(finding->low - finding->value, finding->value - finding->high);
    return isnan(distance) ? INFINITY : distance;
}

/* Gives the rank its band of the whole map. Where rows meet, the highest mark stays. */
static void add_map(ascq_output_verdict *sum, const ascq_output_verdict *part, int rank, int ranks)
{
    const int rows = part->map_rows * ranks;
    sum->map_rows = rows < ASCQ_MAP_SIDE ? rows : ASCQ_MAP_SIDE;
    for (int row = 0; row < part->map_rows; row++) {
        uint8_t *marks = sum->map[(rank * part->map_rows + row) * sum->map_rows / rows];
        for (int column = 0; column < part->map_columns; column++)
            if (part->map[row][column] > marks[column])
                marks[column] = part->map[row][column];
    }
}

static void merge_output(const check_report *parts, int ranks, int output, ascq_output_verdict *sum)
{
    const ascq_output_verdict *first = &parts->verdict.outputs[output];
    /* Each rank's widths are those of all. */
    *sum = (ascq_output_verdict){.name = first->name,
                                 .shape = first->shape,
                                 .range_width = first->range_width,
                                 .statistical_width = first->statistical_width,
                                 .map_columns = first->map_columns};
    uint8_t has_failed[ASCQ_MAX_RANKS] = {0};
    const char *where = "";
    for (int rank = 0; rank < ranks; rank++) {
        const ascq_output_verdict *part = &parts[rank].verdict.outputs[output];
        has_failed[rank] = part->wrong != 0;
        if (part->wrong && !sum->wrong) {
            sum->first = sum->worst = part->first;
            where = part->where;
        }
        if (part->wrong && distance_from_range(&part->worst) > distance_from_range(&sum->worst))
            sum->worst = part->worst;
        sum->is_checked[rank] = part->checked_ranks != 0;
        sum->checked_ranks += part->checked_ranks;
        sum->identical += part->identical;
        sum->admissible += part->admissible;
        sum->wrong += part->wrong;
        sum->not_judged += part->not_judged;
        sum->failed_tests |= part->failed_tests;
        add_map(sum, part, rank, ranks);
    }
    text failed = {""};
    append_ranks(&failed, has_failed, ranks, true);
    if (memchr(has_failed + sum->first.rank + 1, true, (size_t)(ranks - sum->first.rank - 1)))
        snprintf(sum->where, sizeof sum->where, "on ranks %.80s; on rank %d, %.140s", failed.chars,
                 sum->first.rank, where);
    else if (sum->wrong)
        snprintf(sum->where, sizeof sum->where, "%.200s, only on rank %d", where, sum->first.rank);
}

int64_t wrong_count(const ascq_verdict *verdict)
{
    int64_t count = 0;
    for (int i = 0; i < verdict->output_count; i++)
        count += verdict->outputs[i].wrong;
    return count;
}

/* Of all ranks' wrong elements. */
static double share_of(const check_report *parts, int ranks, const char *id)
{
    double explained = 0;
    double wrong = 0;
    for (int rank = 0; rank < ranks; rank++) {
        const ascq_verdict *part = &parts[rank].verdict;
        double share = 0;
        for (int i = 0; i < part->hypothesis_count; i++)
            if (!strcmp(parts[rank].hypothesis_ids[i], id))
                share = fmax(share, part->hypotheses[i].share);
        explained += share * (double)wrong_count(part);
        wrong += (double)wrong_count(part);
    }
    return explained / wrong;
}

static void add_hypothesis(check_report *whole, ascq_hypothesis next, const char *id)
{
    ascq_verdict *verdict = &whole->verdict;
    int position = 0;
    for (int i = 0; i < verdict->hypothesis_count; i++) {
        if (!strcmp(whole->hypothesis_ids[i], id))
            return;
        position += verdict->hypotheses[i].share >= next.share;
    }
    if (position == ASCQ_MAX_HYPOTHESES)
        return;
    verdict->hypothesis_count += verdict->hypothesis_count < ASCQ_MAX_HYPOTHESES;
    for (int i = verdict->hypothesis_count - 1; i > position; i--) {
        verdict->hypotheses[i] = verdict->hypotheses[i - 1];
        memcpy(whole->hypothesis_ids[i], whole->hypothesis_ids[i - 1], ID_SIZE);
    }
    verdict->hypotheses[position] = next;
    memcpy(whole->hypothesis_ids[position], id, ID_SIZE);
}

/* Each rank gives the first of its sample, in proportion to its wrong elements. */
static void merge_samples(const check_report *parts, int ranks, int output, check_report *whole)
{
    ascq_output_evidence *all = &whole->evidence.outputs[output];
    const int64_t wrong = whole->verdict.outputs[output].wrong;
    const int64_t room = wrong < ASCQ_MAX_SAMPLED ? wrong : ASCQ_MAX_SAMPLED;
    all->error_count = 0;
    int64_t so_far = 0;
    for (int rank = 0; wrong && rank < ranks; rank++) {
        const ascq_output_evidence *part = &parts[rank].evidence.outputs[output];
        so_far += parts[rank].verdict.outputs[output].wrong;
        const int64_t due = (int64_t)((__int128)so_far * room / wrong);
        for (int i = 0; i < part->error_count && all->error_count < due; i++)
            all->errors[all->error_count++] = part->errors[i];
        /* That of the golden is of all ranks, but only one that has failed shows it. */
        if (!all->golden_count) {
            all->golden_count = part->golden_count;
            memcpy(all->goldens, part->goldens, sizeof all->goldens);
        }
    }
}

/* NULL `words` match any. */
static bool has_observed(const ascq_evidence *evidence, const char *id, const char *words)
{
    for (int i = 0; i < evidence->observation_count; i++)
        if (!strcmp(evidence->observations[i].id, id) &&
            (!words || !strcmp(evidence->observations[i].words, words)))
            return true;
    return false;
}

/* Each kind in the words of the first rank that has it, after the ranks that say the same. */
static void merge_observations(const check_report *parts, int ranks, ascq_evidence *all)
{
    all->observation_count = 0;
    for (int rank = 0; rank < ranks; rank++) {
        const ascq_evidence *part = &parts[rank].evidence;
        const ascq_evidence earlier = *all;
        for (int i = 0; i < part->observation_count; i++) {
            const ascq_warning *own = &part->observations[i];
            if (all->observation_count == ASCQ_MAX_OBSERVATIONS ||
                has_observed(&earlier, own->id, NULL))
                continue;
            uint8_t agrees[ASCQ_MAX_RANKS];
            int count = 0;
            for (int other = 0; other < ranks; other++)
                count += agrees[other] = has_observed(&parts[other].evidence, own->id, own->words);
            text words = {""};
            text_append(&words, "on rank%s ", count > 1 ? "s" : "");
            append_ranks(&words, agrees, ranks, true);
            text_append(&words, ", %s", own->words);
            ascq_warning *merged = &all->observations[all->observation_count++];
            *merged = *own;
            snprintf(merged->words, sizeof merged->words, "%s", words.chars);
        }
    }
}

/* Only rank 0's pointers are of this process, so the ids of hypotheses are taken from copies. */
void merge_reports(const check_report *parts, int ranks, check_report *whole)
{
    ascq_verdict *verdict = &whole->verdict;
    *whole = parts[0];
    verdict->ranks = ranks;
    verdict->hypothesis_count = 0;
    for (int output = 0; output < verdict->output_count; output++) {
        merge_output(parts, ranks, output, &verdict->outputs[output]);
        merge_samples(parts, ranks, output, whole);
    }
    merge_observations(parts, ranks, &whole->evidence);
    for (int rank = 0; rank < ranks; rank++) {
        const check_report *part = &parts[rank];
        verdict->passed = verdict->passed && part->verdict.passed;
        for (int i = 0; i < DOUBT_KINDS; i++)
            if (!*whole->doubts[i].id)
                whole->doubts[i] = part->doubts[i];
        if (!*verdict->inferred_step)
            memcpy(verdict->inferred_step, part->verdict.inferred_step, ASCQ_NOTE_SIZE);
        for (int i = 0; i < part->verdict.hypothesis_count; i++) {
            ascq_hypothesis next = part->verdict.hypotheses[i];
            next.share = share_of(parts, ranks, part->hypothesis_ids[i]);
            add_hypothesis(whole, next, part->hypothesis_ids[i]);
        }
        for (int i = 0; rank && i < whole->criterion_count; i++)
            for (int output = 0; output < verdict->output_count; output++)
                add_comparison(&whole->criteria[i][output], &part->criteria[i][output]);
    }
    for (int i = 0; i < verdict->hypothesis_count; i++)
        verdict->hypotheses[i].id = whole->hypothesis_ids[i];
}
