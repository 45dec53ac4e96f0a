#include "cli/verdict/criteria.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

text next_item(const char **list)
{
    const char *start = *list + strspn(*list, " ");
    size_t length = strcspn(start, ",");
    *list = start[length] ? start + length + 1 : NULL;
    while (length && start[length - 1] == ' ')
        length--;
    text item = {""};
    text_append(&item, "%.*s", (int)min_size(length, sizeof item.chars), start);
    return item;
}

static ascq_status option_figure(const invocation *call, const char *name, double max,
                                 double *figure)
{
    const char *typed = option_value(call, name);
    if (!typed)
        return ASCQ_OK;
    char *end = NULL;
    *figure = strtod(typed, &end);
    if (end == typed || *end || !(*figure >= 0 && *figure <= max))
        return refuse(call->error, "--%s is \"%.64s\", but it must be a number from 0 to %g", name,
                      typed, max);
    return ASCQ_OK;
}

/* The list has room for every criterion once. */
static void add_criterion(criterion_list *list, ascq_tolerance figures, ascq_criterion criterion)
{
    for (int i = 0; i < list->count; i++)
        if (list->items[i].criterion == criterion)
            return;
    figures.criterion = criterion;
    list->items[list->count++] = figures;
}

ascq_status criteria_from_options(const invocation *call, bool needs_one, criterion_list *list)
{
    ascq_tolerance figures = ASCQ_TOLERANCE_INIT;
    TRY(option_figure(call, "rtol", INFINITY, &figures.rtol));
    TRY(option_figure(call, "atol", INFINITY, &figures.atol));
    TRY(option_figure(call, "ptol", 1, &figures.ptol));
    TRY(option_figure(call, "max-error", INFINITY, &figures.max_error));
    TRY(option_integer(call, "ulp", 0, INT64_MAX, &figures.max_ulps));

    list->count = 0;
    for (int use = 0; option_value_at(call, "criterion", use); use++)
        for (const char *names = option_value_at(call, "criterion", use); names;) {
            ascq_criterion criterion = ASCQ_DEFAULT_CRITERION;
            TRY(ascq_criterion_parse(next_item(&names).chars, &criterion, call->error));
            add_criterion(list, figures, criterion);
        }
    if (figures.max_ulps >= 0)
        add_criterion(list, figures, ASCQ_CRITERION_ULP);
    const bool has_figure =
        figures.rtol >= 0 || figures.atol >= 0 || figures.ptol >= 0 || figures.max_error >= 0;
    if (!list->count && (needs_one || has_figure))
        add_criterion(list, figures, ASCQ_DEFAULT_CRITERION);
    return ASCQ_OK;
}

static void append_condition(text *line, const ascq_tolerance *used)
{
    if (used->atol >= 0 && used->rtol < 0)
        text_append(line, "are more than %.3g off", used->atol);
    else if (used->atol >= 0)
        text_append(line, "are outside %.3g + %.3g |golden|", used->atol, used->rtol);
    else if (used->criterion == ASCQ_CRITERION_ULP)
        text_append(line, "are more than %" PRId64 " ulp off", used->max_ulps);
    else if (used->criterion == ASCQ_CRITERION_BINARY)
        text_append(line, "differ");
    else
        text_append(line, "are more than one code off");
}

text comparison_text(const ascq_comparison *comparison)
{
    const ascq_tolerance *used = &comparison->used;
    text line = {""};
    text_append(&line, "%s by %s: ", comparison->passed ? "PASS" : "FAIL",
                ascq_criterion_name(used->criterion));
    if (used->criterion == ASCQ_CRITERION_COSINE) {
        if (isnan(comparison->cosine))
            text_append(&line, "there is no cosine, as a tensor is all zero or not finite");
        else
            text_append(&line, "the cosine is %.7g (at least %g)", comparison->cosine,
                        1 - used->rtol);
        return line;
    }
    text_append(&line, "%" PRId64 " of %" PRId64 " elements ", comparison->outside,
                comparison->count);
    append_condition(&line, used);
    if (used->ptol > 0)
        text_append(&line, " (%g %% may be)", 100 * used->ptol);
    if (used->max_error >= 0)
        text_append(&line, "; the largest error is %g (at most %g)", comparison->max_error,
                    used->max_error);
    return line;
}

json_t *number_json(double value)
{
    if (isfinite(value))
        return json_real(value);
    return json_string(isnan(value) ? "nan" : value < 0 ? "-inf" : "inf");
}

static json_t *figure_json(double figure)
{
    return figure >= 0 ? number_json(figure) : NULL;
}

json_t *comparison_json(const ascq_comparison *comparison)
{
    const ascq_tolerance *used = &comparison->used;
    return json_pack(
        "{ss sb sI sI sI so so so* s{so* so* so* so* so*}}", "criterion",
        ascq_criterion_name(used->criterion), "passed", comparison->passed, "count",
        (json_int_t)comparison->count, "different", (json_int_t)comparison->different, "outside",
        (json_int_t)comparison->outside, "max_error", number_json(comparison->max_error),
        "max_ulps",
        comparison->max_ulps == INT64_MAX ? number_json(INFINITY)
                                          : json_integer(comparison->max_ulps),
        "cosine", used->criterion == ASCQ_CRITERION_COSINE ? number_json(comparison->cosine) : NULL,
        "limits", "rtol", figure_json(used->rtol), "atol", figure_json(used->atol), "ptol",
        figure_json(used->ptol), "max_error", figure_json(used->max_error), "max_ulps",
        used->max_ulps >= 0 ? json_integer(used->max_ulps) : NULL);
}
