/* Pieces of messages, and names as users type them. */
#ifndef ASCQ_CORE_TEXT_H
#define ASCQ_CORE_TEXT_H

#include "core/status.h"

/* Returned by value, so `shape_text(x).chars` can stand in a list of arguments. */
typedef struct {
    char chars[256];
} text;

/* Cuts what does not fit. */
void text_append(text *to, const char *format, ...) PRINTF_LIKE(2);

/* Appends strings up to a NULL. For words that a sound call makes too, where printf is too slow. */
void text_join(text *into, const char *const parts[]);

/* Appends item `index` of `count`, as in "a, b or c". */
void text_append_choice(text *to, const char *item, size_t index, size_t count);

/* Appends the name of bit `index` of `set`, as in "a, b and c". */
void text_append_member(text *to, const char *name, int index, uint32_t set);

/* Text of any length in a caller's buffer, as snprintf writes it: what does not fit is counted. */
typedef struct {
    char *buffer;
    size_t size;
    size_t length;
} printout;

printout printout_in(char *buffer, size_t size);
void print_to(printout *to, const char *format, ...) PRINTF_LIKE(2);

/* The shortest decimal that reads back as `value`, whatever the locale. */
text float_text(float value);

/* Both take the whole string, in any locale. A number is rounded to double, then to float, as one
 * that comes through JSON or Python is. */
bool parse_float(const char *string, float *value);
bool parse_integer(const char *string, int64_t *value);

/* Whatever the locale. Cuts what does not fit. */
text lower_case(const char *string);

/* What follows `prefix`, or all of `string` if it starts otherwise. */
const char *without_prefix(const char *string, const char *prefix);

/* The names in a table: `count` pointers to strings, `stride` bytes apart. */
typedef struct {
    const char *const *first;
    size_t count;
    size_t stride;
} name_list;

#define NAMES_IN(table, count) ((name_list){&(table)->name, (size_t)(count), sizeof *(table)})
#define NAMES(array, count) ((name_list){array, (size_t)(count), sizeof(const char *)})

/* Refuses `name` as an unknown `what`, with the nearest name if one is near, and the list. */
ascq_status refuse_name(name_list names, const char *what, const char *name, ascq_error *error);

/* Finds `name` in any letter case, or refuses it so. */
ascq_status find_name(name_list names, const char *what, const char *name, int *index,
                      ascq_error *error);

#endif
