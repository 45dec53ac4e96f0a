#include "cli/suite/names.h"

#include <csv.h>
#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

enum {
    MAX_FOLDER_BYTES = 200
};

uint64_t mix_name(uint64_t seed, const char *name)
{
    uint64_t state = seed;
    do {
        /* SplitMix64, with a byte of the name added at each step. */
        state += UINT64_C(0x9e3779b97f4a7c15) + (uint64_t)tolower((unsigned char)*name);
        state = (state ^ state >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
        state = (state ^ state >> 27) * UINT64_C(0x94d049bb133111eb);
        state ^= state >> 31;
    } while (*name++);
    return state;
}

bool is_utf8(const char *name)
{
    json_t *string = json_string(name);
    json_decref(string);
    return string != NULL;
}

/* The suite's own files lie beside the folders. */
static bool is_reserved(const char *name)
{
    return strncasecmp(name, "summary.", strlen("summary.")) == 0 ||
           strncasecmp(name, "junit.", strlen("junit.")) == 0;
}

/* Other bytes become %XX, as in a URL. No name keeps a '~', so what follows one is ours. */
static text escape(const char *name)
{
    const bool keeps_high_bytes = is_utf8(name);
    text folder = {""};
    size_t length = 0;
    for (const char *at = name; *at; at++) {
        const unsigned char byte = (unsigned char)*at;
        const bool continues_character = keeps_high_bytes && (byte & 0xC0) == 0x80;
        if (length >= MAX_FOLDER_BYTES && !continues_character) {
            text_append(&folder, "~%016" PRIx64, mix_name(0, name));
            break;
        }
        const bool is_plain = isalnum(byte) || byte == '_' || (byte >= 0x80 && keeps_high_bytes);
        const bool is_kept =
            at == name ? is_plain && !is_reserved(name) : is_plain || strchr(".-+=", byte);
        text_append(&folder, is_kept ? "%c" : "%%%02X", byte);
        length += is_kept ? 1 : 3;
    }
    return folder;
}

text claim_folder(const char *name, json_t *taken, bool *is_repeat)
{
    text folder = escape(name);
    text key = folder;
    for (char *at = key.chars; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    const json_int_t count = json_integer_value(json_object_get(taken, key.chars)) + 1;
    json_object_set_new(taken, key.chars, json_integer(count));
    *is_repeat = count > 1;
    if (*is_repeat)
        text_append(&folder, "~%lld", (long long)count);
    return folder;
}

void write_cell(FILE *out, const char *content, char end)
{
    const bool is_formula = *content && strchr("=+-@\t\r", *content);
    json_t *cell = is_formula ? json_sprintf("'%s", content) : NULL;
    const char *shown = cell ? json_string_value(cell) : content;
    if (strpbrk(shown, ",;\"\t\r\n"))
        csv_fwrite(out, shown, strlen(shown));
    else
        fputs(shown, out);
    fputc(end, out);
    json_decref(cell);
}
