/* Files that appear together or not at all. They are written in a hidden folder inside their own,
 * which is removed on failure and on a signal, or by the next run after a kill. */
#ifndef ASCQ_CLI_FILES_STAGING_H
#define ASCQ_CLI_FILES_STAGING_H

#include "cli/files/path.h"
#include "cli/team.h"

typedef struct staging staging;

/* Creates `folder` if need be; "" is the current one. Refuses at once if its disk has less room
 * than `bytes`. Pass `*stage` to staging_close, whatever the status. */
ascq_status staging_open(const char *folder, uint64_t bytes, staging **stage, ascq_error *error);

const char *staging_folder(const staging *stage);

/* Of each file added in turn, within the folder; NULL after the last. */
const char *staging_name(const staging *stage, int index);

/* Waits until no other run has the folder locked, and keeps others out until staging_unlock or
 * staging_close. One rank does so for its team. */
void staging_lock(staging *stage);
void staging_unlock(staging *stage);

/* Adds a zeroed file, mapped at `*data` until the commit. `name` may go down into folders. */
ascq_status staging_add(staging *stage, const char *name, size_t bytes, uint8_t **data,
                        ascq_error *error);

/* Adds a file with a copy of `data`. */
ascq_status staging_add_copy(staging *stage, const char *name, const void *data, size_t bytes,
                             ascq_error *error);

/* Has the commit remove an earlier file. No file may be added after this. */
ascq_status staging_retire(staging *stage, const char *name, ascq_error *error);

/* Has the commit spread the `count` 4-bit codes at `data`, in the last file added, to a byte each.
 */
void staging_unpack_later(staging *stage, uint8_t *data, size_t count);

/* Refuses if a file added so far would replace `input`. */
ascq_status staging_protect(const staging *stage, const char *input, ascq_error *error);

/* Gives the files of all the team's ranks their names, "case.json" last. On failure, the earlier
 * files are all back. */
ascq_status staging_commit(staging *stage, team *team, ascq_error *error);

/* Discards what was not committed. Takes NULL. */
void staging_close(staging *stage);

/* Writes one whole file that way. */
ascq_status write_whole_file(const char *file, const void *data, size_t bytes, ascq_error *error);

/* Refuses if writing `output` would replace `input`. */
ascq_status require_other_file(const char *output, const char *input, ascq_error *error);

/* Refuses to have a tensor replace a .json or .csv file. */
ascq_status require_no_document(const char *folder, const char *name, ascq_error *error);

/* The refusal of staging_open, by itself. `folder` need not exist. */
ascq_status require_disk_room(const char *folder, uint64_t bytes, ascq_error *error);

/* Makes the signals that end the program remove its unfinished files first. */
void discard_stagings_on_signals(void);

#endif
