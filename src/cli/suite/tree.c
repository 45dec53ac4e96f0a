/* A folder of cases as a list. */
#include "cli/suite/list.h"

#include "cli/case.h"

#include <errno.h>
#include <fts.h>
#include <unistd.h>

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static bool is_skipped(const FTSENT *entry, const char *const skipped[])
{
    for (; *skipped; skipped++)
        if (entry->fts_info == FTS_D && is_same_place(entry->fts_path, *skipped))
            return true;
    return entry->fts_name[0] == '.';
}

static bool is_case_file(const FTSENT *entry)
{
    const char *extension = strrchr(entry->fts_name, '.');
    if (entry->fts_info == FTS_DP || !extension || strcmp(extension, ".json") != 0)
        return false;
    path sibling;
    return strcmp(entry->fts_name, CASE_FILE_NAME) == 0 ||
           join_path(folder_of(entry->fts_path).chars, CASE_FILE_NAME, &sibling, NULL) != ASCQ_OK ||
           access(sibling.chars, F_OK) != 0;
}

static ascq_status visit_entry(const FTSENT *entry, size_t root_length, list_reader *reader,
                               ascq_error *error)
{
    const bool is_unreadable = entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR;
    if (!is_unreadable && (entry->fts_info == FTS_D || !is_case_file(entry)))
        return ASCQ_OK;
    const char *relative = entry->fts_path + root_length;
    relative += strspn(relative, "/");
    list_row row = new_row(0);
    row.case_file = entry->fts_path;
    if (strcmp(entry->fts_name, CASE_FILE_NAME) != 0)
        name_row(&row, "%s", relative);
    else
        name_row(&row, "%s", entry->fts_level > 1 ? folder_of(relative).chars : ".");
    errno = entry->fts_errno;
    if (is_unreadable)
        set_errno_error(&row.refusal, "read", entry->fts_path);
    return deliver_row(reader, &row, error);
}

ascq_status read_case_tree(const char *folder, const char *const skipped[], list_reader *reader,
                           ascq_error *error)
{
    path root;
    TRY(make_path(&root, error, "%s", folder));
    FTS *walk = fts_open((char *[]){root.chars, NULL}, FTS_LOGICAL, by_name);
    if (!walk)
        return refuse_errno(error, "read", folder);
    reader->row_count = 0;
    ascq_status status = ASCQ_OK;
    for (FTSENT *entry = NULL; status == ASCQ_OK && (entry = fts_read(walk));) {
        if (entry->fts_level > 0 && is_skipped(entry, skipped))
            fts_set(walk, entry, FTS_SKIP);
        else
            status = visit_entry(entry, strlen(folder), reader, error);
    }
    fts_close(walk);
    TRY(status);
    return reader->row_count ? ASCQ_OK : refuse(error, "the folder holds no " CASE_FILE_NAME);
}
