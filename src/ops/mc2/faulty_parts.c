#include "ops/mc2/faulty_parts.h"

#include "steps/element.h"
#include "steps/matmul.h"

/* Many bugs are tried on the same elements of each rank, and few of them change the terms. */
static dot_sums whole_dot(part_trial *self, const matmul *product, size_t row, size_t column)
{
    const code_matrix *a = &product->a;
    const code_matrix *b = &product->b;
    const size_t layout = scrambled(a->row_stride) + scrambled(b->row_stride + b->strip_stride) * 3;
    const size_t element = row * product->columns + column;
    kept_dot *dot =
        &self->kept[scrambled(scrambled(element) + (uintptr_t)a->data + layout) % KEPT_DOTS];
    if (dot->a != a->data || dot->b != b->data || dot->layout != layout || dot->element != element)
        *dot = (kept_dot){a->data, b->data, layout, element,
                          sum_terms(a, row, b, column, 0, self->call.k)};
    return dot->sums;
}

static contribution faulty_sum(part_trial *self, const steps *s, const step *own, size_t row,
                               size_t column)
{
    const slab whole = slab_of_row(s, row);
    const matmul product = slab_product(s, &whole);
    const ascq_tensor *bias = s->matmul.bias == ABSENT ? NULL : s->job->in[s->matmul.bias];
    const float term = bias && !sums_integers(s) ? load_value(bias, column) : 0.0f;
    if (own->bug == &accumulator_16bit)
        return (contribution){narrow_dot((fault){own->bug, own->variant, own->amount}, &product.a,
                                         row, &product.b, column, product.depth, term),
                              0.0f};

    const dot_sums all = whole_dot(self, &product, row, column);
    double sum =
        isfinite(all.sum)
            ? all.sum -
                  sum_terms(&product.a, row, &product.b, column, product.depth, self->call.k).sum
        : product.depth < self->call.k
            ? sum_terms(&product.a, row, &product.b, column, 0, product.depth).sum
            : all.sum;
    if (sums_integers(s))
        return (contribution){(float)(int32_t)((uint32_t)(int64_t)sum +
                                               (bias ? load_code(bias->data, 32, column) : 0)),
                              0.0f};
    sum += term;
    /* The mean of a partial sum's magnitude, by which each biased addition is off. */
    const double noise =
        (double)self->call.k * 0x1p-23 * (fabs(sum) + sqrt(all.squares) + fabsf(term)) / 2;
    return (contribution){(float)sum, isfinite(noise) ? (float)noise : 0.0f};
}

/* The lists' source gives the one number in its memory. */
static ascq_status read_given(const steps *s, const step *own, void *memory, window part,
                              float *values)
{
    (void)s, (void)own, (void)part;
    *values = *(const float *)memory;
    return ASCQ_OK;
}

static void take_given_sums(steps *s)
{
    static const product_source given = {.read = read_given};
    s->list[s->product].product = &given;
}

part_trial *part_trial_of(const checker *checker)
{
    part_trial *self = checker->memory;
    if (self->call.job)
        return self;
    self->call = mc2_call_of(checker->job);
    mc2_view_rank(&self->call, 0, NULL, &self->view);
    rebuild_steps(&self->view.job, &self->sound);
    take_given_sums(&self->sound);
    self->faulty = self->sound;
    return self;
}

void leave_out_input(part_trial *self, int input)
{
    mc2_view_rank(&self->call, 0, NULL, &self->view);
    self->view.job.in[input] = NULL;
    rebuild_steps(&self->view.job, &self->faulty);
    take_given_sums(&self->faulty);
}

static float from_sum(const steps *list, float sum, size_t row, size_t column)
{
    evaluation e;
    start_evaluation(&e, list, &sum);
    evaluate_points(&e, BEFORE_UNIT, row, column);
    return e.points[stored_value_of(list, MC2_C)];
}

contribution part_element(part_trial *self, const steps *list, size_t row, size_t column)
{
    const contribution sum = faulty_sum(self, list, &list->list[list->product], row, column);
    const float part = from_sum(list, sum.first, row, column);
    if (sum.second == 0)
        return (contribution){part, 0.0f};
    const float noise = fmaxf(fabsf(from_sum(list, sum.first - sum.second, row, column) - part),
                              fabsf(from_sum(list, sum.first + sum.second, row, column) - part));
    return (contribution){part, isfinite(noise) ? noise : 0.0f};
}

contribution sound_part(part_trial *self, int rank, size_t row, size_t column)
{
    const size_t element = row * self->call.n + column;
    kept_part *kept =
        &self->kept_parts[scrambled(element * ASCQ_MAX_RANKS + (size_t)rank) % KEPT_DOTS];
    if (kept->rank != rank + 1 || kept->element != element) {
        mc2_view_rank(&self->call, rank, NULL, &self->view);
        *kept = (kept_part){rank + 1, element, part_element(self, &self->sound, row, column)};
    }
    return kept->part;
}
