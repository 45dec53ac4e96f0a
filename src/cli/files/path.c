#include "cli/files/path.h"

#include "cli/print.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LARGEST_SCRATCH_IN_MEMORY = 1 << 20
};

static const char rank_field[] = "{rank}";

ascq_status make_path(path *to, ascq_error *error, const char *format, ...)
{
    path made;
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(made.chars, sizeof made.chars, format, arguments);
    va_end(arguments);
    if (length < 0 || length >= PATH_MAX)
        return refuse(error, "the path \"%.64s...\" is too long: at most %d bytes are allowed",
                      made.chars, PATH_MAX - 1);
    memcpy(to->chars, made.chars, (size_t)length + 1);
    return ASCQ_OK;
}

ascq_status join_path(const char *folder, const char *name, path *to, ascq_error *error)
{
    if (!*folder || *name == '/')
        return make_path(to, error, "%s", name);
    return make_path(to, error, "%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/",
                     name);
}

const char *base_name(const char *file)
{
    const char *slash = strrchr(file, '/');
    return slash ? slash + 1 : file;
}

path folder_of(const char *file)
{
    const int length = (int)(base_name(file) - file);
    path folder;
    snprintf(folder.chars, sizeof folder.chars, "%.*s", length > 1 ? length - 1 : length, file);
    return folder;
}

bool is_folder(const char *name)
{
    struct stat facts;
    return stat(name, &facts) == 0 && S_ISDIR(facts.st_mode);
}

bool is_same_place(const char *a, const char *b)
{
    struct stat first;
    struct stat second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

bool stays_inside(const char *name)
{
    for (;; name++) {
        const size_t length = strcspn(name, "/");
        if (length <= 2 && strspn(name, ".") >= length)
            return false;
        name += length;
        if (!*name)
            return true;
    }
}

bool has_rank_field(const char *pattern)
{
    return strstr(pattern, rank_field) != NULL;
}

ascq_status expand_rank(const char *pattern, int rank, path *to, ascq_error *error)
{
    TRY(make_path(to, error, "%s", pattern));
    for (const char *field; (field = strstr(to->chars, rank_field));)
        TRY(make_path(to, error, "%.*s%d%s", (int)(field - to->chars), to->chars, rank,
                      field + strlen(rank_field)));
    return ASCQ_OK;
}

void set_errno_error(ascq_error *error, const char *action, const char *file)
{
    const size_t length = strlen(file);
    const size_t skipped = length > 300 ? length - 300 : 0;
    set_error(error, ASCQ_INVALID, "cannot %s %s%s: %s", action, skipped ? "..." : "",
              file + skipped, strerror(errno));
}

static ascq_status map_descriptor(int descriptor, const char *file, size_t bytes, int protection,
                                  mapping *map, ascq_error *error)
{
    *map = (mapping){NULL, 0};
    if (bytes == 0)
        return ASCQ_OK;
    const int sharing = descriptor < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED;
    void *data = mmap(NULL, bytes, protection, sharing, descriptor, 0);
    if (data == MAP_FAILED)
        return refuse_errno(error, "map", file);
    *map = (mapping){data, bytes};
    return ASCQ_OK;
}

ascq_status map_file(const char *file, mapping *map, ascq_error *error)
{
    /* Without O_NONBLOCK, opening a pipe would wait for its writer. */
    const int descriptor = open(file, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return refuse_errno(error, "read", file);
    struct stat facts;
    const ascq_status status =
        fstat(descriptor, &facts) == 0 && S_ISREG(facts.st_mode)
            ? map_descriptor(descriptor, file, (size_t)facts.st_size, PROT_READ, map, error)
            : refuse(error, "%s is a folder, pipe or device, but it must be a regular file", file);
    close(descriptor);
    return status;
}

ascq_status map_new_file(int descriptor, const char *file, size_t bytes, mapping *map,
                         ascq_error *error)
{
    /* A sparse file would meet a full disk only later, as a signal. */
    errno = bytes ? posix_fallocate(descriptor, 0, (off_t)bytes) : 0;
    if (errno)
        return refuse_errno(error, "write", file);
    return map_descriptor(descriptor, file, bytes, PROT_READ | PROT_WRITE, map, error);
}

ascq_status map_scratch(size_t bytes, mapping *map, ascq_error *error)
{
    if (bytes <= LARGEST_SCRATCH_IN_MEMORY)
        return map_descriptor(-1, "scratch memory", bytes, PROT_READ | PROT_WRITE, map, error);
    const char *folder = getenv("TMPDIR");
    path file;
    TRY(join_path(folder && *folder ? folder : P_tmpdir, "ascq-XXXXXX", &file, error));
    const int descriptor = mkostemp(file.chars, O_CLOEXEC);
    if (descriptor < 0)
        return refuse_errno(error, "create a scratch file (see TMPDIR) as", file.chars);
    unlink(file.chars);
    const ascq_status status = map_new_file(descriptor, file.chars, bytes, map, error);
    close(descriptor);
    return status;
}

void unmap(mapping *map)
{
    if (map->data)
        munmap(map->data, map->bytes);
    *map = (mapping){NULL, 0};
}

static ascq_status read_stream(FILE *stream, const char *file, size_t limit, char *data,
                               size_t *bytes, ascq_error *error)
{
    *bytes = fread(data, 1, limit + 1, stream);
    if (ferror(stream))
        return refuse_errno(error, "read", file);
    if (*bytes > limit)
        return refuse(error, "%s is too large: the limit is %s", file, bytes_text(limit).chars);
    data[*bytes] = '\0';
    return ASCQ_OK;
}

ascq_status read_small_file(const char *file, size_t limit, char **data, size_t *bytes,
                            ascq_error *error)
{
    *data = NULL;
    FILE *stream = fopen(file, "rb");
    if (!stream)
        return refuse_errno(error, "read", file);
    char *buffer = malloc(limit + 1);
    const ascq_status status = buffer ? read_stream(stream, file, limit, buffer, bytes, error)
                                      : fail(error, ASCQ_NO_MEMORY, "out of memory for %s", file);
    fclose(stream);
    if (status == ASCQ_OK)
        *data = buffer;
    else
        free(buffer);
    return status;
}
