#include "ops/mc2/parts.h"

#include "comm/comm.h"
#include "gemm/kernels.h"
#include "ops/matmul/epilogues.h"
#include "steps/run.h"

static matmul_result cube(steps *s, matmul_layout layout, int bias)
{
    layout.bias = bias;
    set_matmul(s, layout);
    return (matmul_result){sum_of_products(s), NEAREST};
}

/* v = T(v + addend), for a v that has been stored in T. */
static matmul_result add_late(steps *s, matmul_result v, ascq_dtype dtype,
                              value (*source)(steps *, int), int addend)
{
    if (addend == ABSENT)
        return v;
    const value stored = cast_to(s, v.v, dtype, v.mode.saturate);
    return (matmul_result){add(s, stored, source(s, addend)), NEAREST};
}

/* The cube scales to float16, and the vector unit scales that again. Without token scales it does
 * not run, and so the bias is never added. */
static matmul_result twice(steps *s, quantized_matmul call)
{
    const quantized_matmul first = {call.layout, call.scale, ABSENT, ABSENT, ASCQ_FLOAT16};
    const matmul_result v = dequantized_product(s, &first, FIXPIPE_KERNEL);
    if (call.token_scale == ABSENT)
        return v;
    const value stored = cast_to(s, v.v, ASCQ_FLOAT16, v.mode.saturate);
    epilogue_terms terms = {per_row(s, call.token_scale), ABSENT, ABSENT};
    if (call.bias != ABSENT)
        terms.bias = per_column(s, call.bias);
    return (matmul_result){scaled_in_turn(s, stored, terms, false), NEAREST};
}

static matmul_result before_x3(steps *s, const mc2_call *call)
{
    matmul_layout layout =
        layout_of(call->job, MC2_A, call->attrs.trans_a, MC2_B, call->attrs.trans_b);
    layout.accumulate = call->attrs.accumulate;
    const quantized_matmul scaled = {layout, call->at.scale, call->at.token_scale, call->at.bias,
                                     call->dtype};
    switch (call->part) {
    case CUBE:
        return cube(s, layout, call->at.bias);
    case LATE:
        return add_late(s, cube(s, layout, ABSENT), call->dtype, per_column, call->at.bias);
    case STANDALONE:
        return dequantized_product(s, &scaled, matmul_kernel_for(call->job, &scaled));
    case TWICE:
        return twice(s, scaled);
    default:
        return dequantized_product(s, &scaled, VECTOR_KERNEL);
    }
}

void mc2_part_steps(const job *job, steps *s)
{
    const mc2_call call = mc2_call_of(job);
    const matmul_result part = add_late(s, before_x3(s, &call), call.dtype, input, call.at.x3);
    store(s, MC2_C, part.v, part.mode);
}

token_rows mc2_tokens(const mc2_call *call, int rank, size_t first, size_t count)
{
    token_rows rows = {(const char *)call->a[rank].data + first * mc2_token_bytes(call), NULL,
                       count};
    if (call->at.token_scale != ABSENT)
        rows.scales =
            (const char *)call->job->in[call->at.token_scale][rank].data + first * sizeof(float);
    return rows;
}

ascq_status mc2_shift_tokens(const mc2_call *call, int steps, token_rows own, token_rows place)
{
    const job *job = call->job;
    const size_t bytes = own.count * mc2_token_bytes(call);
    const size_t scale_bytes = own.count * mc2_scale_bytes(call);
    TRY(comm_shift(job->options.transport, steps, own.a, bytes, (void *)place.a, bytes,
                   job->error));
    return own.scales ? comm_shift(job->options.transport, steps, own.scales, scale_bytes,
                                   (void *)place.scales, scale_bytes, job->error)
                      : ASCQ_OK;
}

void mc2_view_rank(const mc2_call *call, int rank, const token_rows *tokens, rank_view *view)
{
    view->job = *call->job;
    for (int i = 0; i < ASCQ_MAX_INPUTS; i++)
        if (view->job.in[i])
            view->job.in[i] += rank;
    view->job.is_check = false; /* No range of the list is asked for. */
    if (call->attrs.trans_a)
        return;
    /* [B, S, K] too becomes one matrix. */
    const token_rows own = mc2_tokens(call, rank, 0, call->m);
    tokens = tokens ? tokens : &own;
    const int64_t count = (int64_t)tokens->count;
    view->a = ascq_matrix(call->a->dtype, count, (int64_t)call->k, tokens->a,
                          tokens->count * mc2_token_bytes(call));
    view->token_scale =
        ascq_vector(ASCQ_FLOAT32, count, tokens->scales, tokens->count * sizeof(float));
    view->job.in[MC2_A] = &view->a;
    if (call->at.token_scale != ABSENT)
        view->job.in[call->at.token_scale] = &view->token_scale;
}

/* The list's bits, faster: a sum that goes straight to 16 bits need not be settled to 24. */
static ascq_status bare_product(const mc2_call *call, int rank, const token_rows *tokens, window at,
                                const runner *runner, void *codes)
{
    const matmul product = {matrix_from(mc2_a_or(call, rank, tokens), at.row, 0),
                            matrix_from(mc2_b(call, rank), 0, at.column),
                            at.rows,
                            at.columns,
                            call->k,
                            call->dtype,
                            call->attrs.accumulate,
                            .saturates = call->saturates};
    return matmul_run(runner, &product, codes, at.columns);
}

ascq_status mc2_part(const mc2_call *call, int rank, const token_rows *tokens, window at,
                     runner runner, void *codes)
{
    const bool has_floats = call->part == CUBE || call->part == LATE;
    if (runner.isa != ASCQ_SCALAR && has_floats && call->at.bias == ABSENT && call->at.x3 == ABSENT)
        return bare_product(call, rank, tokens, at, &runner, codes);
    rank_view view;
    mc2_view_rank(call, rank, tokens, &view);
    view.job.error = runner.error;
    steps s;
    ascq_status status = open_steps(&view.job, &s);
    if (status == ASCQ_OK)
        status = run_window(&s, &(window_run){at, runner, .outputs = {codes}});
    close_steps(&s);
    return status;
}

/* A product slows down where a side is shorter than a tile's. */
window mc2_panel(size_t rows, size_t columns, size_t budget)
{
    const size_t narrowest = min_size(TILE_SIDE, (size_t)sqrt((double)budget));
    columns = even_share(columns, max_size(budget / rows, narrowest));
    return (window){0, even_share(rows, budget / columns), 0, columns};
}

bool mc2_next_panel(window *at, window whole, window size)
{
    at->column += at->columns;
    if (at->rows == 0 || at->column == whole.columns)
        *at = (window){.row = at->rows ? at->row + at->rows : whole.row};
    at->rows = min_size(size.rows, whole.row + whole.rows - at->row);
    at->columns = min_size(size.columns, whole.columns - at->column);
    return at->rows > 0;
}
