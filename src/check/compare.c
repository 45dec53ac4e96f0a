/* One pass over two tensors, in a fixed number of pieces, so that no sum depends on the threads. */
#include "check/criteria.h"

#include "core/float_env.h"
#include "core/options.h"
#include "core/tensor.h"
#include "formats/bulk.h"

enum {
    PIECES = 128,
    RUN = 1024
};

typedef struct {
    ascq_comparison counts;
    float golden_at_max_error;
    double dot;
    double actual_squares;
    double golden_squares;
} comparison_sums;

typedef struct {
    const ascq_tensor *actual;
    const ascq_tensor *golden;
    ascq_tolerance used;
    ascq_isa isa;
    size_t grain;
    comparison_sums pieces[PIECES];
} comparer;

static const comparison_sums no_sums = {.counts = {.first_outside = -1, .worst = -1}};

static void count_difference(const comparer *comparer, const compared_pair *element, double error,
                             size_t index, comparison_sums *sums)
{
    ascq_comparison *counts = &sums->counts;
    counts->different++;
    if (error > counts->max_error) {
        counts->max_error = error;
        sums->golden_at_max_error = element->golden;
    }
    if (counts->worst < 0 || element->ulps > counts->max_ulps) {
        counts->worst = (int64_t)index;
        counts->max_ulps = element->ulps;
    }
    if (!is_within(&comparer->used, comparer->golden->dtype, element) && !counts->outside++)
        counts->first_outside = (int64_t)index;
}

static void compare_words(const comparer *comparer, span elements, comparison_sums *sums)
{
    /* With its sign flipped, an int64 has the order of a uint64. */
    const uint64_t sign = comparer->golden->dtype == ASCQ_INT64 ? UINT64_C(1) << 63 : 0;
    for (size_t i = elements.begin; i < elements.end; i++) {
        const uint64_t actual = load_uint64(comparer->actual, i) ^ sign;
        const uint64_t golden = load_uint64(comparer->golden, i) ^ sign;
        const uint64_t distance = actual > golden ? actual - golden : golden - actual;
        if (distance)
            count_difference(comparer,
                             &(compared_pair){.ulps = (int64_t)min_size(distance, INT64_MAX - 1)},
                             (double)distance, i, sums);
    }
}

static void compare_element(const comparer *comparer, const format *format, size_t index,
                            float actual, float golden, comparison_sums *sums)
{
    compared_pair element = {load_code(comparer->actual->data, format->bits, index),
                             load_code(comparer->golden->data, format->bits, index), actual, golden,
                             INT64_MAX};
    if (element.actual_code == element.golden_code || (isnan(actual) && isnan(golden)))
        return;
    double error = INFINITY;
    if (!isnan(actual) && !isnan(golden)) {
        element.ulps = ulps_between(format, element.actual_code, element.golden_code);
        error = format->kind == FORMAT_INTEGER ? (double)element.ulps : fabsf(actual - golden);
    }
    count_difference(comparer, &element, error, index, sums);
}

static void compare_run(const comparer *comparer, size_t first, size_t count, comparison_sums *sums)
{
    const format *format = format_of(comparer->golden->dtype);
    const size_t start = first * (size_t)format->bits / 8;
    const bool wants_cosine = comparer->used.criterion == ASCQ_CRITERION_COSINE;
    const bool differs = memcmp((const char *)comparer->actual->data + start,
                                (const char *)comparer->golden->data + start,
                                ceil_div(count * (size_t)format->bits, 8)) != 0;
    if (!differs && !wants_cosine)
        return;
    float actual[RUN];
    float golden[RUN];
    decode_run(comparer->isa, format->dtype, comparer->actual->data, first, count, actual);
    decode_run(comparer->isa, format->dtype, comparer->golden->data, first, count, golden);
    for (size_t i = 0; differs && i < count; i++)
        compare_element(comparer, format, first + i, actual[i], golden[i], sums);
    for (size_t i = 0; wants_cosine && i < count; i++) {
        sums->dot += (double)actual[i] * golden[i];
        sums->actual_squares += (double)actual[i] * actual[i];
        sums->golden_squares += (double)golden[i] * golden[i];
    }
}

static ascq_status compare_piece(void *context, span elements)
{
    comparer *comparer = context;
    comparison_sums sums = no_sums;
    if (dtype_in(comparer->golden->dtype, PACKED_DTYPES))
        compare_words(comparer, elements, &sums);
    else
        for (size_t first = elements.begin; first < elements.end; first += RUN)
            compare_run(comparer, first, min_size(RUN, elements.end - first), &sums);
    comparer->pieces[elements.begin / comparer->grain] = sums;
    return ASCQ_OK;
}

static void add_sums(comparison_sums *sum, const comparison_sums *next)
{
    ascq_comparison *counts = &sum->counts;
    if (counts->worst < 0 || next->counts.max_ulps > counts->max_ulps) {
        counts->worst = next->counts.worst;
        counts->max_ulps = next->counts.max_ulps;
    }
    if (!counts->outside)
        counts->first_outside = next->counts.first_outside;
    if (next->counts.max_error > counts->max_error) {
        counts->max_error = next->counts.max_error;
        sum->golden_at_max_error = next->golden_at_max_error;
    }
    counts->different += next->counts.different;
    counts->outside += next->counts.outside;
    sum->dot += next->dot;
    sum->actual_squares += next->actual_squares;
    sum->golden_squares += next->golden_squares;
}

static ascq_comparison conclude(const comparer *comparer, size_t count)
{
    comparison_sums sum = no_sums;
    for (size_t i = 0; i < ceil_div(count, comparer->grain); i++)
        add_sums(&sum, &comparer->pieces[i]);
    ascq_comparison comparison = sum.counts;
    comparison.used = comparer->used;
    if (comparer->used.criterion == ASCQ_CRITERION_MIXED_V2 && comparer->used.max_error < 0)
        comparison.used.max_error =
            growing_error_limit(comparer->golden->dtype, sum.golden_at_max_error);
    comparison.count = (int64_t)count;
    comparison.cosine = comparer->used.criterion == ASCQ_CRITERION_COSINE
                            ? sum.dot / (sqrt(sum.actual_squares) * sqrt(sum.golden_squares))
                            : NAN;
    comparison.passed = meets_criterion(&comparison);
    return comparison;
}

static ascq_status compare(const ascq_tensor *actual, const ascq_tensor *golden,
                           const ascq_tolerance *tolerance, const ascq_options *given,
                           ascq_comparison *comparison, ascq_error *error)
{
    REQUIRE_POINTER(error, comparison);
    ascq_options options;
    runner runner;
    TRY(read_options(given, &options, &runner, error));
    TRY(check_tensor("golden", golden, error));
    TRY(check_buffer("golden", golden, storage_bytes(golden), error));
    TRY(check_tensor_like("actual", actual, golden, error));

    const size_t count = golden->layout == ASCQ_ND
                             ? element_count(golden)
                             : storage_bytes(golden) * 8 / (size_t)ascq_dtype_bits(golden->dtype);
    comparer comparer = {.actual = actual,
                         .golden = golden,
                         .isa = runner.isa,
                         .grain = round_up(count / PIECES + 1, (size_t)64 * RUN)};
    TRY(resolve_tolerance(tolerance, golden->dtype, &comparer.used, error));
    TRY(parallel_for(&runner, count, comparer.grain, 0, compare_piece, &comparer));
    *comparison = conclude(&comparer, count);
    return ASCQ_OK;
}

ascq_status ascq_compare(const ascq_tensor *actual, const ascq_tensor *golden,
                         const ascq_tolerance *tolerance, const ascq_options *options,
                         ascq_comparison *comparison, ascq_error *error)
{
    fenv_t callers;
    enter_float_env(&callers);
    const ascq_status status = compare(actual, golden, tolerance, options, comparison, error);
    leave_float_env(&callers);
    return status;
}
