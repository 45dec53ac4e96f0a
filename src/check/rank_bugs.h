/* What the collectives' diagnoses share. */
#ifndef ASCQ_CHECK_RANK_BUGS_H
#define ASCQ_CHECK_RANK_BUGS_H

#include "check/bugs.h"

/* Whether a bug of this one rank is tried. Among very many, only the first and the last are. */
bool is_rank_tried(int rank, int ranks);

/* That the rank is missing or, where ranks are added, that it is added twice. */
void consider_miscounted_rank(diagnosis *diagnosis, int rank, bool adds);

fault without_rank(int rank);

/* How often `rank` takes what comes from `source`. */
int times_counted(fault fault, int source, int rank, int ranks);

/* What one rank adds to an element of a reduction: two numbers, as the operator likes. */
typedef struct {
    float first;
    float second;
} contribution;

typedef contribution contribution_of(const void *context, int source, position at);

/* Room for the contributions to `count` probes, and for asking for them. */
size_t contributions_bytes(const job *job, size_t count);

/* Gives each rank's contribution to each probe, at [source * count + i] of `memory`, which has
 * room for `most` probes. With a transport, each rank works out its own for the probes of all. */
ascq_status gather_contributions(const job *job, const probe *probes, size_t count, size_t most,
                                 contribution_of *contribute, const void *context, void *memory);

#endif
