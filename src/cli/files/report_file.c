#include "cli/files/report_file.h"

#include "cli/files/staging.h"
#include "core/util.h"

#include <fnmatch.h>
#include <stdio.h>
#include <unistd.h>

/* Globs for the start of a file. */
static const struct {
    const char *name;
    const char *start;
} kinds[] = {
    [REPORT_JUNIT] = {"a JUnit file", "<*testsuite*"},
    [REPORT_PICTURE] = {"a PNG picture", "\x89PNG\r\n*"},
    [REPORT_PAGE] = {"a page that --html wrote", PAGE_START "*"},
    [REPORT_SUMMARY] = {"a suite's summary", SUMMARY_HEADER "*"},
    [REPORT_COVER] = {"a list as --cover writes it", "testcase_name,op_name,*"},
};

static text start_of(const uint8_t *data, size_t bytes)
{
    text start = {""};
    memcpy(start.chars, data, min_size(bytes, sizeof start.chars - 1));
    return start;
}

/* Its rows are numbered from 1, as in "flat_quant_001_key4,flat_quant,". */
static bool has_only_covering_rows(mapping map)
{
    const uint8_t *end = map.data + map.bytes;
    int rows = 0;
    for (const uint8_t *at = map.data; (at = memchr(at, '\n', (size_t)(end - at))) && ++at < end;) {
        const text row = start_of(at, (size_t)(end - at));
        const char *cell = row.chars + strcspn(row.chars, ",");
        cell += *cell == ',';
        text name = {""};
        text_append(&name, "%.*s_%03d", (int)strcspn(cell, ","), cell, ++rows);
        if (!starts(row.chars, name.chars))
            return false;
    }
    return rows > 0;
}

static bool holds_report(report_kind kind, const char *file)
{
    mapping map;
    if (map_file(file, &map, NULL) != ASCQ_OK)
        return false;
    const bool is_report =
        map.bytes && fnmatch(kinds[kind].start, start_of(map.data, map.bytes).chars, 0) == 0 &&
        (kind != REPORT_COVER || has_only_covering_rows(map));
    unmap(&map);
    return is_report;
}

/* /dev/stdout may lead to a regular file, but it is still not ours to replace. */
static bool is_stream(const char *file)
{
    struct stat facts;
    return starts(file, "/dev/std") || starts(file, "/dev/fd/") ||
           (stat(file, &facts) == 0 && !S_ISREG(facts.st_mode));
}

ascq_status require_report_place(report_kind kind, const char *file, ascq_error *error)
{
    struct stat facts;
    if (!file || is_stream(file) || stat(file, &facts) != 0 || facts.st_size == 0 ||
        holds_report(kind, file))
        return ASCQ_OK;
    return refuse(error, "%s is not %s, and would be lost; remove it, or choose another name", file,
                  kinds[kind].name);
}

void discard_report(report_kind kind, const char *file)
{
    if (file && !is_stream(file) && holds_report(kind, file))
        unlink(file);
}

bool file_holds(const char *file, const void *data, size_t bytes)
{
    mapping map = {0};
    const bool is_same = map_file(file, &map, NULL) == ASCQ_OK && map.bytes == bytes &&
                         (!bytes || memcmp(map.data, data, bytes) == 0);
    unmap(&map);
    return is_same;
}

static ascq_status write_to_stream(const char *file, const void *data, size_t bytes,
                                   ascq_error *error)
{
    fflush(stdout);
    FILE *stream = fopen(file, "ab");
    if (!stream)
        return refuse_errno(error, "write", file);
    const bool written = fwrite(data, 1, bytes, stream) == bytes;
    return fclose(stream) == 0 && written ? ASCQ_OK : refuse_errno(error, "write", file);
}

ascq_status write_report(report_kind kind, const char *file, const void *data, size_t bytes,
                         ascq_error *error)
{
    if (is_stream(file))
        return write_to_stream(file, data, bytes, error);
    TRY(require_report_place(kind, file, error));
    return write_whole_file(file, data, bytes, error);
}
