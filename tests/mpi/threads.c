#include "mpi/threads.h"

#include "support/sample.h"

#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <time.h>

enum {
    PATIENCE_SECONDS = 120
};

typedef struct member member;

struct member {
    ascq_transport transport;
    member *team;
    rank_function *function;
    void *context;
    rank_result *result;
    const void *sent;
    size_t sent_bytes;
    sem_t offered[MAX_THREAD_RANKS]; /* By sender. */
    sem_t taken;
};

static void wait_for(sem_t *semaphore, int rank, int other)
{
    const struct timespec deadline = {time(NULL) + PATIENCE_SECONDS, 0};
    if (sem_timedwait(semaphore, &deadline))
        give_up("rank %d hangs, waiting for rank %d", rank, other);
}

static void receive(member *self, int from, void *received, size_t bytes)
{
    member *sender = &self->team[from];
    const int rank = self->transport.rank;
    wait_for(&self->offered[from], rank, from);
    if (sender->sent_bytes != bytes)
        give_up("rank %d sends %zu bytes, but rank %d expects %zu", from, sender->sent_bytes, rank,
                bytes);
    memcpy(received, sender->sent, bytes);
    self->result->received_bytes += bytes;
    sem_post(&sender->taken);
}

static bool exchange(void *context, int to, const void *sent, size_t sent_bytes, int from,
                     void *received, size_t received_bytes)
{
    member *self = context;
    const int rank = self->transport.rank;
    if (to == rank || from == rank)
        give_up("rank %d talks to itself", rank);
    self->sent = sent;
    self->sent_bytes = sent_bytes;
    if (sent_bytes)
        sem_post(&self->team[to].offered[rank]);
    if (received_bytes)
        receive(self, from, received, received_bytes);
    if (sent_bytes)
        wait_for(&self->taken, rank, to);
    return true;
}

static void *run_member(void *context)
{
    member *self = context;
    self->result->status = self->function(self->context, &self->transport, &self->result->error);
    return NULL;
}

void run_on_threads(int ranks, rank_function *function, void *context, rank_result results[])
{
    member team[MAX_THREAD_RANKS];
    pthread_t threads[MAX_THREAD_RANKS];
    for (int rank = 0; rank < ranks; rank++) {
        results[rank] = (rank_result){0};
        team[rank] =
            (member){.transport = {sizeof(ascq_transport), rank, ranks, &team[rank], exchange},
                     .team = team,
                     .function = function,
                     .context = context,
                     .result = &results[rank]};
        sem_init(&team[rank].taken, 0, 0);
        for (int sender = 0; sender < ranks; sender++)
            sem_init(&team[rank].offered[sender], 0, 0);
    }
    for (int rank = 0; rank < ranks; rank++)
        if (pthread_create(&threads[rank], NULL, run_member, &team[rank]))
            give_up("cannot start rank %d", rank);
    for (int rank = 0; rank < ranks; rank++)
        pthread_join(threads[rank], NULL);
}
