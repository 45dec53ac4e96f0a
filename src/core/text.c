#include "core/text.h"

#include "core/float_env.h"
#include "core/util.h"

#include <errno.h>
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void text_append(text *to, const char *format, ...)
{
    const size_t used = strlen(to->chars);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(to->chars + used, sizeof to->chars - used, format, arguments);
    va_end(arguments);
}

void text_join(text *into, const char *const parts[])
{
    for (; *parts; parts++)
        strncat(into->chars, *parts, sizeof into->chars - 1 - strlen(into->chars));
}

void text_append_choice(text *to, const char *item, size_t index, size_t count)
{
    text_append(to, "%s%s", index == 0 ? "" : index + 1 == count ? " or " : ", ", item);
}

void text_append_member(text *to, const char *name, int index, uint32_t set)
{
    const bool is_first = __builtin_ctz(set) == index;
    text_append(to, "%s%s", is_first ? "" : set >> index == 1 ? " and " : ", ", name);
}

printout printout_in(char *buffer, size_t size)
{
    if (buffer && size)
        *buffer = '\0';
    return (printout){buffer, size, 0};
}

void print_to(printout *to, const char *format, ...)
{
    const bool has_room = to->buffer && to->length < to->size;
    va_list arguments;
    va_start(arguments, format);
    to->length += (size_t)vsnprintf(has_room ? to->buffer + to->length : NULL,
                                    has_room ? to->size - to->length : 0, format, arguments);
    va_end(arguments);
}

/* The caller's locale and rounding mode would both steer strtod and printf. */
typedef struct {
    fenv_t float_env;
    locale_t plain;
    locale_t callers;
} number_style;

static number_style enter_plain_numbers(void)
{
    number_style style = {.plain = newlocale(LC_ALL_MASK, "C", (locale_t)0)};
    enter_float_env(&style.float_env);
    style.callers = uselocale(style.plain);
    return style;
}

static void leave_plain_numbers(const number_style *style)
{
    uselocale(style->callers);
    if (style->plain)
        freelocale(style->plain);
    leave_float_env(&style->float_env);
}

text float_text(float value)
{
    const number_style style = enter_plain_numbers();
    text result;
    /* From six digits, so that 100 is not written as 1e+02. */
    for (int digits = 6; digits <= 9; digits++) {
        snprintf(result.chars, sizeof result.chars, "%.*g", digits, (double)value);
        if ((float)strtod(result.chars, NULL) == value)
            break;
    }
    leave_plain_numbers(&style);
    return result;
}

bool parse_float(const char *string, float *value)
{
    const number_style style = enter_plain_numbers();
    char *end = NULL;
    *value = (float)strtod(string, &end);
    leave_plain_numbers(&style);
    return end != string && *end == '\0';
}

bool parse_integer(const char *string, int64_t *value)
{
    char *end = NULL;
    errno = 0;
    *value = strtoll(string, &end, 10);
    return end != string && *end == '\0' && errno == 0;
}

enum {
    LONGEST_NAME = 64
};

/* Not tolower, which depends on the locale. */
static int lower(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

text lower_case(const char *string)
{
    text lowered = {""};
    for (size_t i = 0; i + 1 < sizeof lowered.chars && string[i]; i++)
        lowered.chars[i] = (char)lower(string[i]);
    return lowered;
}

const char *without_prefix(const char *string, const char *prefix)
{
    const size_t length = strlen(prefix);
    return strncmp(string, prefix, length) == 0 ? string + length : string;
}

/* Levenshtein's, without regard to letter case. */
static size_t edit_distance(const char *typed, const char *known)
{
    const size_t length = strnlen(typed, LONGEST_NAME);
    size_t row[LONGEST_NAME + 1];
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (size_t i = 0; known[i]; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            const size_t replaced = diagonal + (lower(typed[j - 1]) != lower(known[i]));
            diagonal = row[j];
            row[j] = min_size(replaced, min_size(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

static bool same_name(const char *typed, const char *known)
{
    while (*known && lower(*typed) == lower(*known)) {
        typed++;
        known++;
    }
    return !*typed && !*known;
}

static const char *name_at(name_list names, size_t index)
{
    return *(const char *const *)((const char *)names.first + index * names.stride);
}

ascq_status refuse_name(name_list names, const char *what, const char *name, ascq_error *error)
{
    text allowed = {""};
    text hint = {""};
    size_t nearest = strnlen(name, LONGEST_NAME) / 3 + 2;
    for (size_t i = 0; i < names.count; i++) {
        const size_t distance = edit_distance(name, name_at(names, i));
        if (distance < nearest) {
            nearest = distance;
            hint = (text){""};
            text_append(&hint, "; did you mean \"%s\"?", name_at(names, i));
        }
        text_append_choice(&allowed, name_at(names, i), i, names.count);
    }
    return refuse(error, "no %s \"%.*s\"%s (allowed: %s)", what, LONGEST_NAME, name, hint.chars,
                  allowed.chars);
}

ascq_status find_name(name_list names, const char *what, const char *name, int *index,
                      ascq_error *error)
{
    REQUIRE_POINTER(error, name);
    REQUIRE_POINTER(error, index);
    for (size_t i = 0; i < names.count; i++) {
        if (same_name(name, name_at(names, i))) {
            *index = (int)i;
            return ASCQ_OK;
        }
    }
    return refuse_name(names, what, name, error);
}
