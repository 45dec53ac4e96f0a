/* The bugs of flat_quant that its steps do not show, and its words in a report. */
#include "check/dot_bugs.h"
#include "check/quirks.h"
#include "ops/flat_quant/transform.h"
#include "range/sums.h"

#include <stdlib.h>

/* Bits in the variants of a transposed operand and of a lost tail. */
enum {
    IN_FIRST = 1, /* X * P2 */
    IN_SECOND = 2
};

static void list_product_bugs(const job *job, diagnosis *diagnosis)
{
    static const char *const factors[] = {"", "kronecker_p2 is", "kronecker_p1 is",
                                          "both factors are"};
    const flat_call call = flat_call_of(job);
    for (int which = 1; which <= 3; which++)
        consider(diagnosis, (fault){&transposed_operand, which, 0}, "%s transposed",
                 factors[which]);
    consider_lost_tails(diagnosis, call.columns, IN_FIRST, " in X * P2");
    consider_lost_tails(diagnosis, call.rows, IN_SECOND, " in P1 * t");
    consider_lost_tails(diagnosis, min_size(call.rows, call.columns), IN_FIRST | IN_SECOND,
                        " in both products");
    for (int terms = 16; terms <= 64; terms *= 2)
        consider(diagnosis, (fault){&lost_k_tail, IN_FIRST | IN_SECOND, -terms},
                 "the tail of K is lost in both products: the last step of up to %d terms", terms);
    consider_narrow_accumulators(diagnosis, max_size(call.rows, call.columns), call.x->dtype);
}

static const bug unrounded_t = {.id = "unrounded_intermediate"};

static void load_factor(const ascq_tensor *factor, bool transposes, float *values)
{
    const size_t side = last_dim(factor);
    for (size_t i = 0; i < side * side; i++)
        values[i] = load_value(factor, transposes ? i % side * side + i / side : i);
}

/* A negative amount is a step, the last of which is lost. */
static size_t lost_terms(const step *own, int which, size_t depth)
{
    if (own->bug != &lost_k_tail || !(own->variant & which))
        return 0;
    return own->amount < 0 ? (depth - 1) % (size_t)-own->amount + 1 : (size_t)own->amount;
}

/* out [M, N] = a [M, depth] * b [depth, N] */
static void multiply_with_bug(const flat_call *call, const step *own, int which, const float *a,
                              const float *b, size_t depth, float *out)
{
    const size_t columns = call->columns;
    const bool is_narrow = own->bug == &accumulator_16bit;
    const ascq_dtype kept = (ascq_dtype)own->variant;
    const size_t terms = is_narrow ? (size_t)llabs(own->amount) : depth;
    const size_t end = depth - lost_terms(own, which, depth);
    double sums[FLAT_MAX_SIDE];
    for (size_t row = 0; row < call->rows; row++, a += depth, out += columns) {
        memset(out, 0, columns * sizeof(float));
        for (size_t first = 0; first < end; first += terms) {
            memset(sums, 0, columns * sizeof(double));
            for (size_t k = first; k < min_size(first + terms, end); k++)
                for (size_t j = 0; j < columns; j++)
                    sums[j] += (double)a[k] * b[k * columns + j];
            for (size_t j = 0; j < columns; j++) {
                const float part = is_narrow && own->amount < 0
                                       ? round_to_half(kept, (float)sums[j])
                                       : (float)sums[j];
                out[j] = is_narrow ? round_to_half(kept, out[j] + part) : part;
            }
        }
    }
}

size_t flat_faulty_bytes(const flat_call *call)
{
    const size_t side = max_size(call->rows, call->columns);
    return (call->rows * call->columns + side * side) * sizeof(float);
}

void flat_transform_with_bug(const flat_call *call, const step *own, size_t token, void *memory,
                             float *u)
{
    const size_t size = call->rows * call->columns;
    const int transposed = own->bug == &transposed_operand ? own->variant : 0;
    float *t = memory;
    float *factor = t + size;
    for (size_t i = 0; i < size; i++)
        t[i] = load_value(call->x, token * size + i);
    if (call->p2) {
        load_factor(call->p2, transposed & IN_FIRST, factor);
        multiply_with_bug(call, own, IN_FIRST, t, factor, call->columns, u);
        for (size_t i = 0; i < size; i++)
            t[i] = own->bug == &unrounded_t ? u[i]
                                            : nearest_value(call->x->dtype, u[i], call->saturates);
    }
    load_factor(call->p1, transposed & IN_SECOND, factor);
    if (!call->is_one_row)
        multiply_with_bug(call, own, IN_SECOND, factor, t, call->rows, u);
}

static bool keep_float32(steps *s, int keeps_u, text *words)
{
    const bool is_one_row = flat_call_of(s->job).is_one_row;
    if (keeps_u && is_one_row)
        return false;
    if (keeps_u || is_one_row)
        s->list[s->product].to.format = format_of(ASCQ_FLOAT32);
    else
        s->list[s->product].bug = &unrounded_t;
    text_append(words, "%s",
                keeps_u ? "u is not rounded to 16 bits"
                        : "t is not rounded to the dtype of x between the products");
    return true;
}

static bool ignore_clip_ratio(steps *s, int variant, text *words)
{
    (void)variant;
    text_append(words, "clip_ratio is ignored");
    return rebuild_with(s, "clip_ratio", "1");
}

static bool misread_group_list(steps *s, int variant, text *words)
{
    (void)variant;
    const flat_call call = flat_call_of(s->job);
    const bool has_counts = call.attrs.group_list_type;
    text_append(words, "group_list is read as %s",
                has_counts ? "running sums, but it holds counts"
                           : "counts, but it holds running sums");
    return call.group_list && rebuild_with(s, "group_list_type", has_counts ? "0" : "1");
}

static bool ignore_group_list(steps *s, int variant, text *words)
{
    (void)variant;
    text_append(words, "group_list is ignored");
    const bool has_idle_tokens = s->live_rows < s->rows;
    s->live_rows = s->rows;
    return has_idle_tokens;
}

static void describe(const job *job, position at, text *inputs)
{
    const flat_call call = flat_call_of(job);
    const size_t size = call.rows * call.columns;
    const size_t token = at.index / (at.output == FLAT_OUT ? size : call.scales_per_token);
    text_append(inputs, "token %zu", token);
    if (token >= flat_active_tokens(&call))
        text_append(inputs, ", which is past the %zu that group_list counts",
                    flat_active_tokens(&call));
    else if (at.output == FLAT_OUT)
        text_append(inputs, " of x, row %zu of kronecker_p1 and column %zu of kronecker_p2",
                    at.index % size / call.columns, at.index % call.columns);
    else if (call.scales_per_token > 1)
        text_append(inputs, " of x: the amax of its block %zu", at.index % call.scales_per_token);
    else
        text_append(inputs, " of x: its amax, and clip_ratio = %s",
                    float_text(call.attrs.clip_ratio).chars);
}

static const char *inferred_step(const job *job, wrong_element wrong)
{
    if (wrong.at.output != FLAT_QUANT_SCALE ||
        job->plan.outputs[FLAT_QUANT_SCALE].dtype != ASCQ_FLOAT32)
        return NULL;
    if (saturates(job) ? !isfinite(wrong.device) : isinf(wrong.golden) && isfinite(wrong.device))
        return saturation_words(job);
    /* Less than the step to another amax, which is a float16. */
    const bool is_near = fabsf(wrong.device - wrong.golden) < wrong.golden * 0x1p-12f;
    return is_near && runs_on(job, SOC_910B)
               ? "a division on the 910B is within 1 ulp, as on the 950"
               : NULL;
}

static const bug bugs[] = {{"missing_clip_ratio", ignore_clip_ratio, 1, NULL},
                           {"group_running_sums", misread_group_list, 1, NULL},
                           {"groups_ignored", ignore_group_list, 1, NULL},
                           {"unrounded_intermediate", keep_float32, 2, NULL}};

const op_quirks flat_quirks = {TABLE(bugs), inferred_step, describe,
                               .list_product_bugs = list_product_bugs};
