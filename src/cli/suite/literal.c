#include "cli/suite/literal.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct {
    const char *start;
    const char *at;
    const char *end;
    ascq_error *error;
} parser;

static json_t *parse_value(parser *in, int depth);

static json_t *expected(const parser *in, const char *what)
{
    set_error(in->error, ASCQ_INVALID, "expected %s at character %td", what,
              in->at - in->start + 1);
    return NULL;
}

/* The next character that is no space; -1 at the end. */
static int peek(parser *in)
{
    while (in->at < in->end && isspace((unsigned char)*in->at))
        in->at++;
    return in->at < in->end ? (unsigned char)*in->at : -1;
}

static bool take(parser *in, char wanted)
{
    if (peek(in) != wanted)
        return false;
    in->at++;
    return true;
}

static json_t *parse_string(parser *in)
{
    const char quote = *in->at++;
    const char *first = in->at;
    while (in->at < in->end && *in->at != quote && *in->at)
        in->at += *in->at == '\\' && in->at + 1 < in->end && in->at[1] ? 2 : 1;
    if (!take(in, quote))
        return expected(in, "a closing quote");
    json_t *string = json_stringn(first, (size_t)(in->at - first - 1));
    return string ? string : expected(in, "UTF-8 in the string that ends");
}

static json_t *word_value(const char *word)
{
    if (strcasecmp(word, "none") == 0)
        return json_null();
    if (strcasecmp(word, "true") == 0 || strcasecmp(word, "false") == 0)
        return json_boolean(strcasecmp(word, "true") == 0);
    int64_t integer = 0;
    if (parse_integer(word, &integer))
        return json_integer(integer);
    char *end = NULL;
    const double real = strtod(word, &end);
    return !*end && isfinite(real) ? json_real(real) : json_string(word);
}

static json_t *parse_word(parser *in, int depth)
{
    char word[64] = "";
    size_t length = 0;
    while (in->at < in->end && length < sizeof word - 1 && *in->at &&
           (isalnum((unsigned char)*in->at) || strchr("+-._", *in->at)))
        word[length++] = *in->at++;
    if (length == 0)
        return expected(in, "a value");
    const bool is_negated = strcasecmp(word, "-float") == 0;
    if ((!is_negated && strcasecmp(word, "float") != 0) || peek(in) != '(')
        return word_value(word);

    /* float('inf') is Python's one way to write an infinity. */
    json_t *argument = parse_value(in, depth + 1);
    double number = 0;
    const bool is_number = literal_number(argument, &number);
    json_decref(argument);
    if (!is_number)
        return expected(in, "a number in the float() that ends");
    snprintf(word, sizeof word, "%.17g", is_negated ? -number : number);
    return word_value(word);
}

static bool parse_item(parser *in, int depth, json_t *into)
{
    json_t *first = parse_value(in, depth + 1);
    if (!first)
        return false;
    if (json_is_array(into))
        return json_array_append_new(into, first) == 0;
    const char *key = json_string_value(first);
    json_t *value = !key                         ? expected(in, "a quoted name before")
                    : json_object_get(into, key) ? expected(in, "each name once, but one repeats")
                    : !take(in, ':')             ? expected(in, "a colon")
                                                 : parse_value(in, depth + 1);
    const bool is_set = value && json_object_set_new(into, key, value) == 0;
    json_decref(first);
    return is_set;
}

static json_t *parse_items(parser *in, int depth, char closer)
{
    in->at++;
    json_t *items = closer == '}' ? json_object() : json_array();
    bool has_comma = true;
    while (!take(in, closer)) {
        if (!has_comma)
            expected(in, "a comma or a closing bracket");
        if (!has_comma || !parse_item(in, depth, items)) {
            json_decref(items);
            return NULL;
        }
        has_comma = take(in, ',');
    }
    if (closer != ')' || has_comma || json_array_size(items) != 1)
        return items;
    /* Without a comma, parentheses only group. */
    json_t *only = json_incref(json_array_get(items, 0));
    json_decref(items);
    return only;
}

static json_t *parse_value(parser *in, int depth)
{
    if (depth > LITERAL_MAX_DEPTH) {
        set_error(in->error, ASCQ_INVALID, "brackets nest more than %d deep", LITERAL_MAX_DEPTH);
        return NULL;
    }
    switch (peek(in)) {
    case '(':
        return parse_items(in, depth, ')');
    case '[':
        return parse_items(in, depth, ']');
    case '{':
        return parse_items(in, depth, '}');
    case '\'':
    case '"':
        return parse_string(in);
    default:
        return parse_word(in, depth);
    }
}

ascq_status parse_literal(const char *source, size_t size, json_t **value, ascq_error *error)
{
    parser in = {source, source, source + size, error};
    *value = parse_value(&in, 0);
    if (*value && peek(&in) != -1) {
        json_decref(*value);
        *value = expected(&in, "the end");
    }
    return *value ? ASCQ_OK : ASCQ_INVALID;
}

text literal_text(const json_t *value)
{
    text result = {""};
    const double real = json_real_value(value);
    if (is_none(value) || json_is_string(value))
        text_append(&result, "%s", is_none(value) ? "None" : json_string_value(value));
    else if (json_is_real(value)) {
        for (int digits = 15; digits <= 17 && (digits == 15 || strtod(result.chars, NULL) != real);
             digits++)
            snprintf(result.chars, sizeof result.chars, "%.*g", digits, real);
    } else {
        char *dump = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(9));
        text_append(&result, "%.100s", dump ? dump : "");
        free(dump);
    }
    return result;
}

bool literal_number(const json_t *value, double *number)
{
    const char *string = json_string_value(value);
    char *end = NULL;
    *number = string ? strtod(string, &end) : json_number_value(value);
    return string ? end != string && !*end : json_is_number(value);
}
