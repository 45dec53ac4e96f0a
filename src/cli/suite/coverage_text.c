#include "cli/suite/coverage.h"

#include "cli/suite/literal.h"
#include "core/util.h"

enum {
    SHOWN_PAIRS = 6
};

static size_t rows_with_key(const json_t *rows, const json_t *key)
{
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(rows); i++)
        count += json_equal(json_object_get(json_array_get(rows, i), "key"), key);
    return count;
}

/* A dtype, a pair, or a key; where a key has several kernels, with the condition of this one.
 * A row without a key goes by its kernel. */
static void print_item(const json_t *item, const json_t *tally)
{
    const json_t *key = json_object_get(item, "key");
    if (json_is_string(item))
        fputs(json_string_value(item), stdout);
    else if (!key)
        printf("%s with %s", json_string_value(json_array_get(item, 0)),
               json_string_value(json_array_get(item, 1)));
    else if (json_is_null(key))
        printf("%s (%s)", json_string_value(json_object_get(item, "kernel")),
               json_string_value(json_object_get(item, "condition")));
    else if (rows_with_key(json_object_get(tally, "reached"), key) +
                 rows_with_key(json_object_get(tally, "missed"), key) >
             1)
        printf("%s (%s)", literal_text(key).chars,
               json_string_value(json_object_get(item, "condition")));
    else
        fputs(literal_text(key).chars, stdout);
}

static void print_items(const json_t *tally, const char *which, size_t most)
{
    const json_t *items = json_object_get(tally, which);
    const size_t count = json_array_size(items);
    for (size_t i = 0; i < min_size(count, most); i++) {
        printf(i ? ", " : "; %s ", which);
        print_item(json_array_get(items, i), tally);
    }
    if (most && count > most)
        printf(" and %zu more, which --json lists", count - most);
}

static void print_tally(const char *name, const json_t *tally, size_t most_reached,
                        size_t most_missed)
{
    const size_t reached = json_array_size(json_object_get(tally, "reached"));
    const size_t count = reached + json_array_size(json_object_get(tally, "missed"));
    if (!count)
        return;
    printf("  %s: %zu of %zu", name, reached, count);
    print_items(tally, "reached", most_reached);
    print_items(tally, "missed", most_missed);
    putchar('\n');
}

static bool lists_chip(const json_t *key, const char *field, const json_t *soc)
{
    const json_t *socs = json_object_get(key, field);
    bool is_listed = false;
    for (size_t i = 0; i < json_array_size(socs); i++)
        is_listed |= json_equal(json_array_get(socs, i), soc);
    return is_listed;
}

static void tally_keys_of_chip(const json_t *keys, const json_t *soc, const json_t *tally)
{
    for (size_t i = 0; i < json_array_size(keys); i++) {
        json_t *key = json_array_get(keys, i);
        if (lists_chip(key, "socs", soc))
            json_array_append(
                json_object_get(tally, lists_chip(key, "reached_on", soc) ? "reached" : "missed"),
                key);
    }
}

void print_coverage(const json_t *coverage)
{
    printf("\ncoverage of %s\n", json_string_value(json_object_get(coverage, "op")));
    const json_t *keys = json_object_get(coverage, "keys");
    const json_t *socs = json_object_get(coverage, "socs");
    for (size_t i = 0; i < json_array_size(socs); i++) {
        const json_t *soc = json_array_get(socs, i);
        json_t *tally = json_pack("{s[]s[]}", "reached", "missed");
        tally_keys_of_chip(json_object_get(keys, "reached"), soc, tally);
        tally_keys_of_chip(json_object_get(keys, "missed"), soc, tally);
        text name = {"keys on "};
        text_append(&name, "%s", json_string_value(soc));
        print_tally(name.chars, tally, SIZE_MAX, SIZE_MAX);
        json_decref(tally);
    }
    const size_t elsewhere = json_array_size(json_object_get(keys, "on_other_chips"));
    if (elsewhere)
        printf("  keys on other chips: 0 of %zu; --soc picks a chip\n", elsewhere);
    print_tally("dtypes", json_object_get(coverage, "dtypes"), SIZE_MAX, SIZE_MAX);
    print_tally("pairs of options", json_object_get(coverage, "pairs"), 0, SHOWN_PAIRS);
}
