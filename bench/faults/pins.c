/* A line of pins.txt is a digest, three counts, a kind of data and a call. */
#include "catalogue.h"

#include <inttypes.h>
#include <stdlib.h>

static bool find_pin(FILE *from, const char *title, pin *pinned)
{
    char line[1024];
    while (fgets(line, sizeof line, from)) {
        char *rest = line;
        pinned->digest = strtoull(rest, &rest, 16);
        pinned->caught = strtoll(rest, &rest, 10);
        pinned->named = strtoll(rest, &rest, 10);
        pinned->wrong = strtoll(rest, &rest, 10);
        if (!strcmp(rest, title))
            return true;
    }
    return false;
}

static void print_pin(const char *prefix, pin pin, const char *title)
{
    printf("%s%016" PRIx64 " %2" PRId64 " %2" PRId64 " %6" PRId64 "%s", prefix, pin.digest,
           pin.caught, pin.named, pin.wrong, title);
}

bool keeps_pin(const char *file, const char *words, ascq_data_kind kind, pin found)
{
    char title[1024];
    snprintf(title, sizeof title, " %s %s\n", ascq_data_kind_name(kind), words);
    if (!strcmp(file, "-")) {
        print_pin("", found, title);
        return true;
    }
    FILE *from = fopen(file, "r");
    if (!from)
        give_up("cannot read %s", file);
    pin pinned;
    const bool is_pinned = find_pin(from, title, &pinned);
    fclose(from);
    if (is_pinned && found.digest == pinned.digest && found.caught >= pinned.caught &&
        found.named >= pinned.named && found.wrong >= pinned.wrong)
        return true;
    if (is_pinned)
        print_pin("pinned: ", pinned, title);
    print_pin(is_pinned ? "found:  " : "no pin: ", found, title);
    return false;
}
