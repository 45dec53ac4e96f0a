/* The results of a suite as one page: tables of the rows, and a section for each that has details.
 * A row is known by its place in the list, so no name has to serve as an address. */
#include "cli/page/page.h"
#include "cli/suite/suite.h"

enum {
    MOST_SHOWN_AT_ONCE = 200 /* A longer table of rows that need no one's care starts folded. */
};

static void add_link(html *page, const char *kind, size_t row, const char *words)
{
    open_tag(page, "a", NULL);
    add_attribute(page, "href", "#%s-%zu", kind, row + 1);
    add_text(page, "%s", words);
    close_tag(page);
}

static size_t next_failure(const json_t *results, size_t row)
{
    while (++row < json_array_size(results) &&
           outcome_of(json_array_get(results, row)) != ROW_FAILED) {
    }
    return row;
}

static void add_cases(html *page, const json_t *results)
{
    size_t drawn = 0;
    for (size_t row = 0; row < json_array_size(results); row++) {
        const json_t *result = json_array_get(results, row);
        const bool has_failed = outcome_of(result) == ROW_FAILED;
        if (!*string_in(result, "details"))
            continue;
        open_tag(page, "article", "case");
        add_attribute(page, "id", "case-%zu", row + 1);
        open_tag(page, "nav", NULL);
        add_link(page, "row", row, "← all rows");
        if (has_failed && next_failure(results, row) < json_array_size(results))
            add_link(page, "case", next_failure(results, row), "next failure →");
        close_tag(page);
        add_heading(page, outcome_word(outcome_of(result)), string_in(result, "name"));
        if (*string_in(result, "drawing") && drawn++ < MOST_DRAWN) {
            add_markup(page, string_in(result, "drawing"));
        } else {
            open_tag(page, "section", "card");
            if (has_failed)
                add_element(page, "p", "faint",
                            "Only the first %d failures are drawn. --filter picks others.",
                            MOST_DRAWN);
            add_element(page, "pre", NULL, "%s", string_in(result, "details"));
            close_tag(page);
        }
        close_tag(page);
    }
}

static void add_row(html *page, const json_t *result, size_t row)
{
    const json_t *key = json_object_get(result, "key");
    json_t *message = message_of(result, true);
    open_tag(page, "tr", NULL);
    add_attribute(page, "id", "row-%zu", row + 1);
    open_tag(page, "td", NULL);
    add_badge(page, outcome_word(outcome_of(result)));
    close_tag(page);
    open_tag(page, "td", NULL);
    if (*string_in(result, "details"))
        add_link(page, "case", row, string_in(result, "name"));
    else
        add_text(page, "%s", string_in(result, "name"));
    close_tag(page);
    open_tag(page, "td", NULL);
    add_text(page, "%s", string_in(result, "op"));
    if (key)
        add_element(page, "span", "faint", ", key %lld", (long long)json_integer_value(key));
    close_tag(page);
    add_element(page, "td", NULL, "%s", message ? json_string_value(message) : "");
    close_tag(page);
    json_decref(message);
}

static void add_table(html *page, const json_t *results, row_outcome outcome)
{
    static const char *const columns[] = {"status", "name", "operator", "message"};
    const size_t count = count_rows(results, outcome);
    if (!count)
        return;
    open_tag(page, "details", "card");
    if (outcome == ROW_FAILED || outcome == ROW_ERROR || count <= MOST_SHOWN_AT_ONCE)
        add_attribute(page, "open", "open");
    add_element(page, "summary", NULL, "%zu %s", count, counted_word(outcome));
    open_tag(page, "table", "rows");
    open_tag(page, "tr", NULL);
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        add_element(page, "th", NULL, "%s", columns[i]);
    close_tag(page);
    for (size_t row = 0; row < json_array_size(results); row++)
        if (outcome_of(json_array_get(results, row)) == outcome)
            add_row(page, json_array_get(results, row), row);
    close_tag(page);
    close_tag(page);
}

/* One bug often fails many rows. Each leads to its first. */
static void add_bugs(html *page, const json_t *results)
{
    json_t *rows_by_bug = json_object();
    for (size_t row = 0; row < json_array_size(results); row++) {
        const json_t *result = json_array_get(results, row);
        const char *bug = *string_in(result, "bug") ? string_in(result, "bug") : "none named";
        if (outcome_of(result) != ROW_FAILED)
            continue;
        if (!json_object_get(rows_by_bug, bug))
            json_object_set_new(rows_by_bug, bug, json_array());
        json_array_append_new(json_object_get(rows_by_bug, bug), json_integer((json_int_t)row));
    }
    open_tag(page, "section", "card causes");
    add_element(page, "h2", NULL, "Likely causes");
    const char *bug = NULL;
    json_t *rows = NULL;
    json_object_foreach(rows_by_bug, bug, rows)
    {
        open_tag(page, "p", NULL);
        add_link(page, "case", (size_t)json_integer_value(json_array_get(rows, 0)), bug);
        add_element(page, "span", "faint", " in %zu row%s", json_array_size(rows),
                    json_array_size(rows) > 1 ? "s" : "");
        close_tag(page);
    }
    close_tag(page);
    json_decref(rows_by_bug);
}

static void add_counts(html *page, const json_t *results)
{
    size_t warned = 0;
    for (size_t row = 0; row < json_array_size(results); row++) {
        const json_t *result = json_array_get(results, row);
        warned += outcome_of(result) == ROW_PASSED &&
                  json_array_size(json_object_get(result, "warnings"));
    }
    open_tag(page, "p", "faint");
    add_text(page, "%zu row%s", json_array_size(results), json_array_size(results) == 1 ? "" : "s");
    for (row_outcome outcome = 0; outcome < ROW_OUTCOMES; outcome++)
        if (count_rows(results, outcome))
            add_text(page, " · %zu %s", count_rows(results, outcome), counted_word(outcome));
    close_tag(page);
    if (warned)
        add_element(page, "p", "card warnings",
                    "%zu of the passes may prove little; --strict fails them.", warned);
}

ascq_status write_summary_page(const json_t *results, const char *list, const char *file,
                               ascq_error *error)
{
    static const row_outcome gravest_first[] = {ROW_FAILED, ROW_ERROR, ROW_REFUSED, ROW_PASSED,
                                                ROW_MADE,   ROW_KEPT,  ROW_PLANNED, ROW_DISABLED};
    const char *outcome = "empty";
    for (size_t i = COUNT_OF(gravest_first); i-- > 0;)
        if (count_rows(results, gravest_first[i]))
            outcome = outcome_word(gravest_first[i]);
    html page = start_page(outcome, list);
    add_cases(&page, results);
    open_tag(&page, "div", NULL);
    add_attribute(&page, "id", "rows");
    add_heading(&page, outcome, list);
    add_counts(&page, results);
    if (count_rows(results, ROW_FAILED))
        add_bugs(&page, results);
    for (size_t i = 0; i < COUNT_OF(gravest_first); i++)
        add_table(&page, results, gravest_first[i]);
    close_tag(&page);
    return write_page(&page, file, error);
}
