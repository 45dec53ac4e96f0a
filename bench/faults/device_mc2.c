#include "device.h"

#include <stdlib.h>

typedef struct {
    const device *device;
    bug bug;
    ascq_dtype dtype;
    size_t ranks;
    size_t m;
    size_t k;
    size_t n;
    float *a[SAMPLE_MAX_RANKS]; /* By rows. */
    float *b[SAMPLE_MAX_RANKS]; /* By columns. */
} mc2;

static float product(const mc2 *c, size_t a_rank, size_t b_rank, size_t element)
{
    return device_dot(c->device, c->a[a_rank] + element / c->n * c->k,
                      c->b[c->bug == B_OF_RANK_0 ? 0 : b_rank] + element % c->n * c->k, c->k,
                      c->dtype);
}

/* The cast at the matrix unit's exit. */
static float stored(const mc2 *c, float value)
{
    uint16_t code = 0;
    const ascq_tensor cell = ascq_vector(c->dtype, 1, &code, sizeof code);
    store_cast(c->device, &cell, 0, value, ASCQ_RINT, false);
    return load_value(&cell, 0);
}

void order_ranks(rank_order style, size_t ranks, size_t owner, size_t element, size_t order[])
{
    const size_t tile = element / 16;
    for (size_t i = 0; i < ranks; i++) {
        size_t step = style == REVERSED_RING ? ranks - 1 - i : i;
        if (style == RING_BY_TILE && i > 0)
            step = 1 + (i + tile) % (ranks - 1);
        order[i] = (owner + step) % ranks;
    }
    rng rng = {element};
    for (size_t i = 1; style == SHUFFLED_RANKS && i < ranks; i++) {
        const size_t other = roll(&rng) % (i + 1);
        const size_t moved = order[other];
        order[other] = order[i];
        order[i] = moved;
    }
}

static float sum_of_ranks(const mc2 *c, size_t owner, size_t element)
{
    size_t order[SAMPLE_MAX_RANKS];
    order_ranks(c->device->ranks, c->ranks, owner, element, order);
    const bool is_wide = c->bug == RANKS_SUMMED_IN_FLOAT32;
    float sum = -0.0f; /* Adding to it changes nothing, not even a zero's sign. */
    for (size_t i = 0; i < c->ranks; i++) {
        const size_t rank = order[i];
        const float partial = product(c, rank, rank, element);
        const int times = c->bug == MISSING_RANK && rank + 1 == c->ranks ? 0
                          : c->bug == DOUBLED_RANK && rank == owner      ? 2
                                                                         : 1;
        for (int time = 0; time < times; time++)
            sum = is_wide ? sum + partial : narrowed(c->device, c->dtype, sum + stored(c, partial));
    }
    return sum;
}

static void reduce(const mc2 *c, const ascq_tensor *outputs, bool scatters)
{
    const size_t count = element_count(outputs);
    for (size_t rank = 0; rank < c->ranks; rank++) {
        const size_t band = scatters ? (rank + (c->bug == NEIGHBOURS_BAND)) % c->ranks : 0;
        if (rank > 0 && !scatters)
            memcpy(outputs[rank].data, outputs[0].data, outputs[0].bytes);
        else
            for (size_t i = 0; i < count; i++)
                store_value(&outputs[rank], i, sum_of_ranks(c, band, band * count + i));
    }
}

static void gather(const mc2 *c, const ascq_tensor *a, const outcome *result)
{
    const size_t band = c->m * c->n;
    for (size_t rank = 0; rank < c->ranks; rank++) {
        for (size_t slot = 0; slot < c->ranks; slot++) {
            const size_t source = (slot + (c->bug == GATHERS_FROM_ITSELF ? rank : 0)) % c->ranks;
            const bool arrives = c->bug != MISSING_RANK || source + 1 < c->ranks;
            for (size_t i = 0; i < band; i++)
                store_value(&result->outputs[0][rank], slot * band + i,
                            arrives ? stored(c, product(c, source, rank, i)) : 0.0f);
            if (result->outputs[1] && arrives)
                memcpy((char *)result->outputs[1][rank].data + slot * a->bytes, a[source].data,
                       a->bytes);
        }
    }
}

void mc2_kernel(const device *device, const sample *call, const outcome *result)
{
    ascq_mc2_attrs attrs;
    READ_ATTRS(attrs, call);
    const ascq_tensor *a = call->inputs[0];
    const ascq_tensor *b = call->inputs[1];
    mc2 c = {.device = device,
             .bug = device->bug,
             .dtype = a->dtype,
             .ranks = (size_t)call->ranks,
             .m = (size_t)a->shape[attrs.trans_a ? 1 : 0],
             .k = (size_t)a->shape[attrs.trans_a ? 0 : 1],
             .n = (size_t)b->shape[attrs.trans_b ? 0 : 1]};
    for (size_t rank = 0; rank < c.ranks; rank++) {
        c.a[rank] = matrix_lines(&a[rank], c.m, c.k, attrs.trans_a == (c.bug == TRANSPOSED_LEFT));
        c.b[rank] = matrix_lines(&b[rank], c.n, c.k, attrs.trans_b != (c.bug == TRANSPOSED_RIGHT));
    }
    if (!strcmp(call->op->name, "all_gather_matmul"))
        gather(&c, a, result);
    else
        reduce(&c, result->outputs[0], !strcmp(call->op->name, "matmul_reduce_scatter"));
    for (size_t rank = 0; rank < c.ranks; rank++) {
        free(c.a[rank]);
        free(c.b[rank]);
    }
}
