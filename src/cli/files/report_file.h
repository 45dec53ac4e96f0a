/* The files that are not tensors or cases. Each replaces only an earlier one of its kind, which is
 * told by its content, so a slip in a name costs no input, list or output of a device. */
#ifndef ASCQ_CLI_FILES_REPORT_FILE_H
#define ASCQ_CLI_FILES_REPORT_FILE_H

#include "cli/files/path.h"

#define SUMMARY_HEADER "name,folder,status,op,soc,tiling_key,verdict,message\n"

#define PAGE_START                                                                                 \
    "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\"><meta name=\"generator\" "   \
    "content=\"ascq\">"

typedef enum {
    REPORT_JUNIT,
    REPORT_PICTURE,
    REPORT_PAGE,
    REPORT_SUMMARY,
    REPORT_COVER
} report_kind;

/* Refuses a file that holds something else. Takes NULL and "". */
ascq_status require_report_place(report_kind kind, const char *file, ascq_error *error);

/* Removes an earlier report, which a run that fails must not leave to be taken for its own. Takes
 * NULL and "". */
void discard_report(report_kind kind, const char *file);

/* Whether the file holds just these bytes. */
bool file_holds(const char *file, const void *data, size_t bytes);

/* Writes the whole file or none of it; or straight to a device or a pipe. */
ascq_status write_report(report_kind kind, const char *file, const void *data, size_t bytes,
                         ascq_error *error);

#endif
