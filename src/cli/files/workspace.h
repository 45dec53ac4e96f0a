/* The hidden folder that holds unfinished files, which are numbered from 0. */
#ifndef ASCQ_CLI_FILES_WORKSPACE_H
#define ASCQ_CLI_FILES_WORKSPACE_H

#include "cli/files/path.h"

#include <signal.h>

typedef struct workspace {
    path folder;
    size_t existing_length; /* Of the part of `folder` that was there before. */
    path hidden;
    int descriptor; /* Of `hidden`, locked while this process lives; or -1. */
    volatile sig_atomic_t file_count;
    struct workspace *outer;
} workspace;

typedef struct {
    char chars[24];
} slot_name;

/* The name of unfinished file `index`, and of the earlier file that it has displaced. */
slot_name partial_name(int index);
slot_name earlier_name(int index);

/* Creates `folder` and its parents. */
ascq_status make_folders(const char *folder, ascq_error *error);

/* The nearest folder that exists, from `folder` up. */
path existing_part(const char *folder);

/* Also removes what killed runs have left in `folder`. Close it whatever the status, and in the
 * reverse order of opening. */
ascq_status workspace_open(workspace *space, const char *folder, ascq_error *error);

/* Removes the unfinished files, and the folders that were created for them if they are empty. */
void workspace_close(workspace *space);

/* Puts off the signals that would end the program, until release_signals. */
sigset_t hold_signals(void);
void release_signals(const sigset_t *before);

#endif
