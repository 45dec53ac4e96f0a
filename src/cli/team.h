/* The processes of one `mpirun`, or this process alone.
 *
 * Nothing hangs if each step that talks to other ranks begins with team_agree, as those below do.
 * A rank that fails just returns: the team_agree that ends every command meets the others' next
 * one. After one failure has been agreed, every later team_agree returns it without talking. */
#ifndef ASCQ_CLI_TEAM_H
#define ASCQ_CLI_TEAM_H

#include "ascq/transport.h"
#include "core/text.h"

typedef struct team {
    int rank;
    int size;
    const ascq_transport *transport; /* NULL for a process alone. */
    ascq_error failure;
} team;

static inline team team_alone(void)
{
    return (team){.size = 1};
}

/* ASCQ_OK if all ranks pass ASCQ_OK. Else all get the failure of the lowest rank, which it names.
 */
ascq_status team_agree(team *team, ascq_status mine, ascq_error *error);

/* Takes the status of a library call over the transport, on which the ranks have agreed already. */
ascq_status team_adopt(team *team, ascq_status agreed, const ascq_error *error);

/* Refuses, on all ranks, unless all have rank 0's `description` of `what`. */
ascq_status team_require_same(team *team, const char *what, const char *description,
                              ascq_error *error);

/* Rank 0 gets all ranks' bytes, end to end in rank order, to free(). The others get NULL and 0. */
ascq_status team_gather(team *team, const void *mine, size_t bytes, void **all, size_t *all_bytes,
                        ascq_error *error);

#endif
