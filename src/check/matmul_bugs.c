#include "check/matmul_bugs.h"

#include "check/dot_bugs.h"
#include "check/faulty_matmul.h"
#include "steps/edit.h"
#include "steps/matmul.h"

static const char *const places[] = {"previous", "next", "first"};

void consider_sum_faults(diagnosis *diagnosis, const steps *s)
{
    if (!has_matmul(s))
        return;
    consider_lost_tails(diagnosis, s->matmul.depth, 0, "");
    const bool likes_bfloat16 = s->job->plan.outputs[0].dtype == ASCQ_BFLOAT16;
    const size_t longest = has_block_scales(s) ? SCALED_BLOCK + 1 : SIZE_MAX;
    /* Under a row's scale, each element that is tried would cost all sums of its row. */
    if (has_free_product(s) && (s->units.kind == NO_UNITS || s->units.block <= MX_BLOCK))
        consider_narrow_accumulators(diagnosis, min_size(s->matmul.depth, longest),
                                     likes_bfloat16 ? ASCQ_BFLOAT16 : ASCQ_FLOAT16);
}

static const char *name_of(const steps *s, int input)
{
    return s->job->op->inputs[input].name;
}

static bool misread(steps *s, int variant, text *words)
{
    const misreading way = variant / 2;
    const matmul_factor *factor = variant % 2 ? &s->matmul.weight : &s->matmul.x;
    const bool needs_pairs = way == PARTNER_BLOCK || way == FIRST_OF_PAIR;
    if (!has_matmul(s) || factor->scales == ABSENT ||
        ((needs_pairs || way == UNPAIRED_BLOCKS) && has_block_scales(s)))
        return false;
    give_fault(s, (fault){&misread_operand, variant, 0});
    const char *const lines[] = {"row", "column"};
    text_append(words, "the %s ", name_of(s, factor->scales));
    if (way <= FIRST_LINE)
        text_append(words, "is that of the %s %s%s", places[way], lines[variant % 2],
                    factor->lines_per_scale > 1 ? " of blocks" : "");
    else if (way <= NEXT_BLOCK)
        text_append(words, "is that of the %s block along K", places[way - PREVIOUS_BLOCK]);
    else if (needs_pairs)
        text_append(words, "is that of the %s block of each pair along K",
                    way == PARTNER_BLOCK ? "other" : "first");
    else if (way <= FIRST_MATRIX)
        text_append(words, "is that of the %s %s", places[way - PREVIOUS_MATRIX],
                    s->matmul.has_experts ? "expert" : "batch");
    else
        text_append(words, way == OTHER_ORIENTATION
                               ? "is read in the other orientation"
                               : "is read as a row for each block of K, not in pairs");
    return true;
}

static bool transpose_scales(steps *s, int of_weight, text *words)
{
    return misread(s, 2 * OTHER_ORIENTATION + of_weight, words);
}

static bool unpair_scales(steps *s, int variant, text *words)
{
    (void)variant;
    const bool of_weight = !s->matmul.weight.depth_is_last;
    return (of_weight || !s->matmul.x.depth_is_last) &&
           misread(s, 2 * UNPAIRED_BLOCKS + of_weight, words);
}

static bool misread_codes(steps *s, misreading way, bool of_weight, text *words)
{
    const matmul_factor *factor = of_weight ? &s->matmul.weight : &s->matmul.x;
    const ascq_dtype dtype = unpacked_input(s->job, factor->input).dtype;
    if (!has_matmul(s) || (way == AS_UNSIGNED ? !dtype_in(dtype, INTEGER_DTYPES)
                                              : ascq_dtype_bits(dtype) != 4 ||
                                                    (!factor->depth_is_last && factor->lines % 2)))
        return false;
    give_fault(s, (fault){&misread_operand, 2 * (int)way + of_weight, 0});
    text_append(words,
                way == AS_UNSIGNED ? "%s is read as unsigned"
                                   : "the nibbles of each byte of %s are swapped",
                name_of(s, factor->input));
    return true;
}

static bool read_as_unsigned(steps *s, int of_weight, text *words)
{
    return misread_codes(s, AS_UNSIGNED, of_weight, words);
}

static bool swap_input_nibbles(steps *s, int of_weight, text *words)
{
    return misread_codes(s, NIBBLES_SWAPPED, of_weight, words);
}

static size_t previous_weight(const steps *s, size_t matrix)
{
    return moved_index(matrix, matrix_count(s, &s->matmul.weight), 0);
}

static size_t next_weight(const steps *s, size_t matrix)
{
    return moved_index(matrix, matrix_count(s, &s->matmul.weight), 1);
}

static size_t first_weight(const steps *s, size_t matrix)
{
    return moved_index(matrix, matrix_count(s, &s->matmul.weight), 2);
}

static bool take_other_weight(steps *s, int way, text *words)
{
    if (!has_matmul(s) || matrix_count(s, &s->matmul.weight) == 1)
        return false;
    s->matmul.weight_taken = way == 0 ? previous_weight : way == 1 ? next_weight : first_weight;
    text_append(words, "%s is that of the %s %s, under the right scales",
                name_of(s, s->matmul.weight.input), places[way],
                s->matmul.has_experts ? "expert" : "batch");
    return true;
}

/* Variants 2 and 3 leave its scales as they lie. */
static bool transpose_operand(steps *s, int variant, text *words)
{
    matmul_factor *factor = variant % 2 ? &s->matmul.weight : &s->matmul.x;
    if (variant >= 2 && factor->scales == ABSENT)
        return false;
    const bool has_nibbles = ascq_dtype_bits(unpacked_input(s->job, factor->input).dtype) == 4;
    if (!has_matmul(s) || factor->strip || (has_nibbles && (factor->lines | s->matmul.depth) % 2))
        return false;
    factor->depth_is_last = !factor->depth_is_last;
    factor->scales_lie_crosswise = variant >= 2;
    text_append(words, "%s is read in the other orientation", name_of(s, factor->input));
    return true;
}

static bool read_nz_as_nd(steps *s, int variant, text *words)
{
    (void)variant;
    if (!s->matmul.weight.strip)
        return false;
    s->matmul.weight.strip = 0;
    text_append(words, "%s is in FRACTAL_NZ, but is read as ND",
                name_of(s, s->matmul.weight.input));
    return true;
}

/* Only where that needs no padding. */
static bool read_nd_as_nz(steps *s, int variant, text *words)
{
    (void)variant;
    matmul_factor *weight = &s->matmul.weight;
    const size_t strip =
        NZ_STRIP_BITS / (size_t)ascq_dtype_bits(unpacked_input(s->job, weight->input).dtype);
    const size_t sides[] = {s->matmul.depth, weight->lines};
    if (!has_matmul(s) || weight->strip || sides[weight->depth_is_last] % NZ_ROW_MULTIPLE ||
        sides[!weight->depth_is_last] % strip)
        return false;
    weight->strip = strip;
    text_append(words, "%s is in ND, but is read as FRACTAL_NZ", name_of(s, weight->input));
    return true;
}

/* Variants 0 and 1 round the sum, and 2 and 3 its product with the first scale. */
static bool narrow_early(steps *s, int variant, text *words)
{
    const bool likes_bfloat16 = s->job->plan.outputs[0].dtype == ASCQ_BFLOAT16;
    const ascq_dtype dtype = variant % 2 == likes_bfloat16 ? ASCQ_FLOAT16 : ASCQ_BFLOAT16;
    const step rounding = rounding_step(dtype, ASCQ_RINT);
    bool has_narrowed = false;
    for (value at = s->count - 1; has_matmul(s) && at >= 0; at--) {
        const step *own = &s->list[at];
        if (variant < 2 ? own->kind == PRODUCT
                        : own->kind == MULTIPLY && s->list[own->operands[0]].kind == PRODUCT) {
            follow_with(s, at, rounding);
            has_narrowed = true;
        }
    }
    text_append(words, "the sum is rounded to %s %s", ascq_dtype_name(dtype),
                variant < 2 ? "as it leaves the cube" : "after its first scale");
    return has_narrowed;
}

/* clang-format off */
const bug matmul_bugs[] = {
    {"nz_as_nd",                  read_nz_as_nd,     1,                     NULL},
    {"nd_as_nz",                  read_nd_as_nz,     1,                     NULL},
    {"transposed_operand",        transpose_operand, 4,                     NULL},
    {"wrong_scale_axis",          transpose_scales,  2,                     NULL},
    {"shifted_scale",             misread,           2 * OTHER_ORIENTATION, NULL},
    {"unpaired_scales",           unpair_scales,     1,                     NULL},
    {"wrong_weight",              take_other_weight, 3,                     NULL},
    {"wrong_signedness",          read_as_unsigned,  2,                     NULL},
    {"swapped_nibbles",           swap_input_nibbles, 2,                    NULL},
    {"half_precision_arithmetic", narrow_early,      4,                     NULL},
    {0}};
/* clang-format on */
