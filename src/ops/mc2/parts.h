/* What one rank computes before the ranks are added. */
#ifndef ASCQ_OPS_MC2_PARTS_H
#define ASCQ_OPS_MC2_PARTS_H

#include "ops/mc2/op.h"
#include "steps/list.h"

enum {
    PART_BYTES = 2 /* Of an element. */
};

/* The list of a part, from the first tensor of each input. */
void mc2_part_steps(const job *job, steps *s);

/* What the six operators' internals have in common. */
#define MC2_DRIVERS                                                                                \
    .steps = mc2_part_steps, .run = mc2_run, .distributed = mc2_distributed,                       \
    .checks = &mc2_checks, .explain = mc2_explain

/* Rows of a, as a gather moves them, and their scales if the call has any. */
typedef struct {
    const void *a;
    const void *scales;
    size_t count;
} token_rows;

static inline size_t mc2_token_bytes(const mc2_call *call)
{
    return call->k * (size_t)ascq_dtype_bits(call->a->dtype) / 8;
}

static inline size_t mc2_scale_bytes(const mc2_call *call)
{
    return call->at.token_scale == ABSENT ? 0 : sizeof(float);
}

/* `count` of a rank's own, from `first` on. Here and below a rank is an index of the job's arrays.
 */
token_rows mc2_tokens(const mc2_call *call, int rank, size_t first, size_t count);

/* Those tokens as a matrix; or for NULL, the rank's a. */
static inline code_matrix mc2_a_or(const mc2_call *call, int rank, const token_rows *tokens)
{
    return tokens ? strided_matrix(tokens->a, call->a->dtype, call->k, 1) : mc2_a(call, rank);
}

/* comm_shift for this rank's tokens. Those that arrive are put at `place`. */
ascq_status mc2_shift_tokens(const mc2_call *call, int steps, token_rows own, token_rows place);

/* The job as one rank's list reads it. It points into itself. */
typedef struct {
    job job;
    ascq_tensor a;
    ascq_tensor token_scale;
} rank_view;

/* With `tokens` in place of the rank's own, unless that is NULL. */
void mc2_view_rank(const mc2_call *call, int rank, const token_rows *tokens, rank_view *view);

/* Computes a window of a rank's part, without gaps. */
ascq_status mc2_part(const mc2_call *call, int rank, const token_rows *tokens, window at,
                     runner runner, void *codes);

/* The length of the fewest equal pieces of `count` that are at most `most`, or 1. */
static inline size_t even_share(size_t count, size_t most)
{
    return ceil_div(count, ceil_div(count, max_size(most, 1)));
}

/* The size of the windows that cut a part into about `budget` elements each. */
window mc2_panel(size_t rows, size_t columns, size_t budget);

/* Steps `at`, which starts zeroed, through `whole` by windows of that size. */
bool mc2_next_panel(window *at, window whole, window size);

#endif
