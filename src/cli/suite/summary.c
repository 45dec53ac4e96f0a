/* The results of a suite as text, JSON, CSV and JUnit. */
#include "cli/suite/suite.h"

#include "cli/files/report_file.h"
#include "cli/suite/coverage.h"
#include "cli/suite/names.h"
#include "cli/verdict/junit.h"
#include "cli/verdict/report.h"

#include <ctype.h>
#include <stdlib.h>

static const struct {
    const char *word;
    const char *counted;
    junit_outcome junit;
} outcomes[ROW_OUTCOMES] = {
    [ROW_PLANNED] = {"ok", "planned", JUNIT_PASSED},
    [ROW_MADE] = {"ok", "made", JUNIT_PASSED},
    [ROW_KEPT] = {"ok", "skipped as finished", JUNIT_PASSED},
    [ROW_PASSED] = {"PASS", "passed", JUNIT_PASSED},
    [ROW_FAILED] = {"FAIL", "failed", JUNIT_FAILED},
    [ROW_DISABLED] = {"disabled", "disabled", JUNIT_SKIPPED},
    [ROW_REFUSED] = {"refused", "refused", JUNIT_SKIPPED},
    [ROW_ERROR] = {"error", "with an error", JUNIT_ERROR},
};

const char *outcome_word(row_outcome outcome)
{
    return outcomes[outcome].word;
}

const char *counted_word(row_outcome outcome)
{
    return outcomes[outcome].counted;
}

size_t count_rows(const json_t *results, row_outcome outcome)
{
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(results); i++)
        count += outcome_of(json_array_get(results, i)) == outcome;
    return count;
}

const char *string_in(const json_t *result, const char *name)
{
    const char *string = json_string_value(json_object_get(result, name));
    return string ? string : "";
}

static text integer_in(const json_t *object, const char *name)
{
    const json_t *value = json_object_get(object, name);
    return value ? literal_text(value) : (text){""};
}

static const char *status_of(const json_t *result)
{
    return outcome_of(result) >= ROW_DISABLED ? "refused" : "ok";
}

static const char *verdict_of(const json_t *result)
{
    const row_outcome outcome = outcome_of(result);
    return outcome == ROW_PASSED ? "passed" : outcome == ROW_FAILED ? "failed" : "";
}

static void append_part(json_t **message, const char *lead, const char *part)
{
    const char *so_far = json_string_value(*message);
    if (!so_far || !*part)
        return;
    json_t *longer = json_sprintf("%s%s%s%s", so_far, *so_far ? "; " : "", lead, part);
    json_decref(*message);
    *message = longer;
}

json_t *message_of(const json_t *result, bool with_notes)
{
    json_t *message = json_string(string_in(result, "cause"));
    const json_t *flags = json_object_get(result, "flags");
    const json_t *notes = json_object_get(result, "notes");
    for (size_t i = 0; i < json_array_size(flags); i++)
        append_part(&message,
                    i ? "" : "may test nothing: ", json_string_value(json_array_get(flags, i)));
    const json_t *warnings = json_object_get(result, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++)
        append_part(&message, "warning: ", json_string_value(json_array_get(warnings, i)));
    for (size_t i = 0; with_notes && i < json_array_size(notes); i++)
        append_part(&message, "", json_string_value(json_array_get(notes, i)));
    return message;
}

json_t *summary_json(const json_t *results, json_t *coverages)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        const char *verdict = verdict_of(result);
        json_array_append_new(
            rows,
            json_pack("{sssssO?soss*sO*sO*}", "name", string_in(result, "name"), "status",
                      status_of(result), "tiling_key", json_object_get(result, "key"), "message",
                      message_of(result, true), "verdict", *verdict ? verdict : NULL, "warnings",
                      json_object_get(result, "warnings"), "explain",
                      json_object_get(result, "explain")));
    }
    return json_pack("{sosO}", "rows", rows, "coverage", coverages);
}

static void write_csv_row(FILE *out, const json_t *result)
{
    json_t *message = message_of(result, true);
    const text key = integer_in(result, "key");
    const char *const cells[] = {
        string_in(result, "name"), string_in(result, "folder"),
        status_of(result),         string_in(result, "op"),
        string_in(result, "soc"),  key.chars,
        verdict_of(result),        message ? json_string_value(message) : ""};
    for (size_t i = 0; i < COUNT_OF(cells); i++)
        write_cell(out, cells[i], i + 1 < COUNT_OF(cells) ? ',' : '\n');
    json_decref(message);
}

ascq_status write_summary_csv(const json_t *results, const char *file, ascq_error *error)
{
    char *bytes = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&bytes, &size);
    if (!out)
        return refuse_errno(error, "write", file);
    fputs(SUMMARY_HEADER, out);
    for (size_t i = 0; i < json_array_size(results); i++)
        write_csv_row(out, json_array_get(results, i));
    const ascq_status status = fclose(out) ? refuse_errno(error, "write", file)
                               : file_holds(file, bytes, size)
                                   ? ASCQ_OK
                                   : write_report(REPORT_SUMMARY, file, bytes, size, error);
    free(bytes);
    return status;
}

ascq_status write_summary_junit(const json_t *results, const char *list, const char *file,
                                ascq_error *error)
{
    junit report = {0};
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        const char *op = string_in(result, "op");
        json_t *message = message_of(result, true);
        junit_add(&report, *op ? op : "ascq", string_in(result, "name"),
                  outcomes[outcome_of(result)].junit, json_string_value(message),
                  json_string_value(json_object_get(result, "details")));
        json_decref(message);
    }
    const ascq_status status = junit_write(&report, list, file, error);
    junit_free(&report);
    return status;
}

/* A list's own text must not steer the terminal. */
static void print_harmless(const char *lead, const char *string)
{
    fputs(string && *string ? lead : "", stdout);
    for (; string && *string; string++)
        putchar(iscntrl((unsigned char)*string) ? '?' : *string);
}

static void print_row(const json_t *result)
{
    const row_outcome outcome = outcome_of(result);
    const json_int_t line = json_integer_value(json_object_get(result, "line"));
    printf("%-8s %4s", outcomes[outcome].word, integer_in(result, "key").chars);
    print_harmless("  ", string_in(result, "name"));
    if (outcome == ROW_REFUSED && line)
        printf(" (line %lld)", (long long)line);
    json_t *message = message_of(result, false);
    print_harmless(": ", json_string_value(message));
    json_decref(message);
    putchar('\n');
}

/* Each once, since a whole list often shares one. */
static void print_notes(const json_t *results)
{
    json_t *names_by_note = json_object();
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        const json_t *notes = json_object_get(result, "notes");
        for (size_t n = 0; n < json_array_size(notes); n++) {
            const char *note = json_string_value(json_array_get(notes, n));
            if (!json_object_get(names_by_note, note))
                json_object_set_new(names_by_note, note, json_array());
            json_array_append(json_object_get(names_by_note, note),
                              json_object_get(result, "name"));
        }
    }
    const char *note = NULL;
    json_t *names = NULL;
    json_object_foreach(names_by_note, note, names)
    {
        print_harmless("note on ", json_string_value(json_array_get(names, 0)));
        if (json_array_size(names) > 1)
            printf(" and %zu more", json_array_size(names) - 1);
        print_harmless(": ", note);
        putchar('\n');
    }
    json_decref(names_by_note);
}

void print_folders(const json_t *results)
{
    for (size_t i = 0; i < json_array_size(results); i++)
        if (outcome_of(json_array_get(results, i)) < ROW_DISABLED)
            puts(string_in(json_array_get(results, i), "folder"));
}

static void print_first_command(const json_t *results)
{
    for (size_t i = 0; i < json_array_size(results); i++) {
        const char *command = string_in(json_array_get(results, i), "explain");
        if (*command) {
            printf(BEFORE_COMMAND "%s\n", command);
            return;
        }
    }
}

void print_summary(const json_t *results, const json_t *coverages)
{
    size_t counts[ROW_OUTCOMES] = {0};
    size_t flagged = 0;
    size_t warned = 0;
    printf("status    key  name\n");
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        print_row(result);
        counts[outcome_of(result)]++;
        flagged += json_array_size(json_object_get(result, "flags")) > 0;
        warned += outcome_of(result) == ROW_PASSED &&
                  json_array_size(json_object_get(result, "warnings")) > 0;
    }
    print_notes(results);
    for (size_t i = 0; i < json_array_size(coverages); i++)
        print_coverage(json_array_get(coverages, i));

    putchar('\n');
    if (warned)
        printf("warning: %zu of the passes may prove little; --strict fails them\n", warned);
    printf("%zu row%s", json_array_size(results), json_array_size(results) == 1 ? "" : "s");
    const char *separator = ": ";
    for (int i = 0; i < ROW_OUTCOMES; i++)
        if (counts[i]) {
            printf("%s%zu %s", separator, counts[i], outcomes[i].counted);
            separator = ", ";
        }
    if (flagged)
        printf("; %zu may test nothing (--data default replaces their data)", flagged);
    putchar('\n');
    print_first_command(results);
}
