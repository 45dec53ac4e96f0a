/* File names, and files mapped into memory. */
#ifndef ASCQ_CLI_FILES_PATH_H
#define ASCQ_CLI_FILES_PATH_H

#include "core/status.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>

typedef struct {
    char chars[PATH_MAX];
} path;

/* Refuses a path that is too long. `to` may be among the arguments. */
ascq_status make_path(path *to, ascq_error *error, const char *format, ...) PRINTF_LIKE(3);

/* `name` within `folder`; but `name` alone if it is absolute or `folder` is empty. */
ascq_status join_path(const char *folder, const char *name, path *to, ascq_error *error);

/* All before the last slash: "" if there is none. */
path folder_of(const char *file);

/* All after the last slash. */
const char *base_name(const char *file);

bool is_folder(const char *name);

/* Whether both exist, and are one file or folder. */
bool is_same_place(const char *a, const char *b);

/* Whether a name is relative, and has no part that is empty, "." or "..". Each file has one such
 * spelling, so two names cannot be one file unnoticed. */
bool stays_inside(const char *name);

static inline bool starts(const char *string, const char *prefix)
{
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

static inline int64_t nanoseconds(struct timespec time)
{
    return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

bool has_rank_field(const char *pattern);

/* Replaces each "{rank}". */
ascq_status expand_rank(const char *pattern, int rank, path *to, ascq_error *error);

/* Refuses with "cannot <action> <file>: <errno in words>". */
#define refuse_errno(error, action, file) (set_errno_error(error, action, file), ASCQ_INVALID)
void set_errno_error(ascq_error *error, const char *action, const char *file);

/* Holds no descriptor. `data` is NULL when there are no bytes. */
typedef struct {
    uint8_t *data;
    size_t bytes;
} mapping;

/* A regular file, for reading. */
ascq_status map_file(const char *file, mapping *map, ascq_error *error);

/* Zeroed memory, which lies in a nameless file under TMPDIR if it is large. */
ascq_status map_scratch(size_t bytes, mapping *map, ascq_error *error);

/* Gives an open, empty file `bytes` bytes of disk, and maps them for writing. */
ascq_status map_new_file(int descriptor, const char *file, size_t bytes, mapping *map,
                         ascq_error *error);

void unmap(mapping *map);

/* A file or a pipe of at most `limit` bytes, with a zero after them, to free(). */
ascq_status read_small_file(const char *file, size_t limit, char **data, size_t *bytes,
                            ascq_error *error);

#endif
