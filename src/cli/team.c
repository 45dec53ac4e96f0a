#include "cli/team.h"

#include "ascq/call.h"
#include "comm/comm.h"
#include "core/memory.h"

#include <string.h>

static ascq_status agree(team *team, ascq_status mine, const char *description, ascq_error *error)
{
    if (!team->transport)
        return mine;
    if (team->failure.status == ASCQ_OK) {
        const ascq_status status = description
                                       ? comm_agree_on(team->transport, mine, description, error)
                                       : comm_agree(team->transport, mine, error);
        if (status == ASCQ_OK)
            return ASCQ_OK;
        team->failure = *error;
        team->failure.status = status;
    }
    *error = team->failure;
    return error->status;
}

ascq_status team_agree(team *team, ascq_status mine, ascq_error *error)
{
    return agree(team, mine, NULL, error);
}

ascq_status team_adopt(team *team, ascq_status agreed, const ascq_error *error)
{
    if (team->transport && agreed != ASCQ_OK)
        set_error(&team->failure, agreed, "%s", error->message);
    return agreed;
}

ascq_status team_require_same(team *team, const char *what, const char *description,
                              ascq_error *error)
{
    ascq_error fact;
    set_error(&fact, ASCQ_OK, "%s is %s", what, description);
    return agree(team, ASCQ_OK, fact.message, error);
}

static ascq_status gather_to_first(const team *team, const void *mine, const size_t *sizes,
                                   char *all, ascq_error *error)
{
    const bool is_first = team->rank == 0;
    if (is_first && sizes[0])
        memcpy(all, mine, sizes[0]);
    for (int sender = 1; sender < team->size; sender++) {
        if (is_first)
            all += sizes[sender - 1];
        TRY(comm_shift(team->transport, sender, mine, sender == team->rank ? sizes[sender] : 0, all,
                       is_first ? sizes[sender] : 0, error));
    }
    return ASCQ_OK;
}

ascq_status team_gather(team *team, const void *mine, size_t bytes, void **all, size_t *all_bytes,
                        ascq_error *error)
{
    *all = NULL;
    *all_bytes = 0;
    size_t sizes[ASCQ_MAX_RANKS] = {bytes};
    TRY(team_agree(team, ASCQ_OK, error));
    if (team->transport)
        TRY(comm_all_gather(team->transport, &bytes, sizeof bytes, sizes, error));
    if (team->rank == 0) {
        for (int rank = 0; rank < team->size; rank++)
            *all_bytes += sizes[rank];
        *all = allocate(*all_bytes + 1, error);
        if (!*all)
            return team_agree(team, ASCQ_NO_MEMORY, error);
    }
    TRY(team_agree(team, ASCQ_OK, error));
    return gather_to_first(team, mine, sizes, *all, error);
}
