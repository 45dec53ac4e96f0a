#include "cli/case.h"
#include "cli/commands/source.h"
#include "cli/json.h"
#include "core/options.h"
#include "formats/bulk.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    BLOCK = 4096,
    DEFAULT_COUNT = 16,
    MAX_COUNT = 1 << 20
};

typedef struct {
    size_t finite;
    size_t zeros;
    size_t nans;
    size_t infinities;
    size_t saturated;
    double min; /* These are of the finite elements. */
    double max;
    double sum;
    double sum_of_squares;
} statistics;

static uint64_t code_at(const ascq_tensor *tensor, size_t index)
{
    return dtype_in(tensor->dtype, PACKED_DTYPES)
               ? load_uint64(tensor, index)
               : load_code(tensor->data, ascq_dtype_bits(tensor->dtype), index);
}

static void tally(statistics *stats, double value, double bottom, double top)
{
    stats->nans += isnan(value) != 0;
    stats->infinities += isinf(value) != 0;
    if (!isfinite(value))
        return;
    stats->finite++;
    stats->zeros += value == 0;
    stats->saturated += value == top || (value == bottom && value != 0);
    stats->min = value < stats->min ? value : stats->min;
    stats->max = value > stats->max ? value : stats->max;
    stats->sum += value;
    stats->sum_of_squares += value * value;
}

static statistics measure(const ascq_tensor *tensor, ascq_isa isa)
{
    const format *format = format_of(tensor->dtype);
    const double top = format ? ascq_decode(tensor->dtype, format->largest) : NAN;
    const double bottom = format && format->kind == FORMAT_INTEGER ? (double)format->min : -top;
    const bool fits_float = format && tensor->dtype != ASCQ_INT32;
    statistics stats = {.min = INFINITY, .max = -INFINITY};
    progress_bar bar = progress_begin("show");
    for (size_t first = 0, total = element_count(tensor); first < total; first += BLOCK) {
        const size_t count = min_size(BLOCK, total - first);
        float values[BLOCK];
        if (fits_float)
            decode_run(isa, tensor->dtype, tensor->data, first, count, values);
        for (size_t i = 0; i < count; i++)
            tally(&stats, fits_float ? values[i] : load_double(tensor, first + i), bottom, top);
        progress_update(&bar, (double)first / (double)total);
    }
    progress_end(&bar);
    return stats;
}

static text index_text(const ascq_tensor *tensor, size_t flat)
{
    ascq_tensor index = *tensor;
    for (int axis = tensor->ndim; axis-- > 0;) {
        index.shape[axis] = (int64_t)(flat % (size_t)tensor->shape[axis]);
        flat /= (size_t)tensor->shape[axis];
    }
    return shape_text(&index);
}

static void print_text(const char *name, const ascq_tensor *described, const ascq_tensor *tensor,
                       const statistics *stats, size_t first, size_t end)
{
    const size_t total = element_count(tensor);
    printf("%s: %s, %zu element%s\n", name, tensor_text(described).chars, total,
           total == 1 ? "" : "s");
    if (stats->finite)
        printf("min %.10g  max %.10g  mean %.6g  rms %.6g\n", stats->min, stats->max,
               stats->sum / (double)stats->finite,
               sqrt(stats->sum_of_squares / (double)stats->finite));
    printf("zero %zu  saturated %zu  infinite %zu  NaN %zu\n", stats->zeros, stats->saturated,
           stats->infinities, stats->nans);
    if (first == end)
        return;
    const int digits = ascq_dtype_bits(tensor->dtype) / 4;
    const int code_width = digits < 2 ? 2 : digits;
    const int width = (int)max_size(strlen(index_text(tensor, total - 1).chars), strlen("index"));
    printf("%-*s  %-*s  value\n", width, "index", code_width + 2, "code");
    for (size_t i = first; i < end; i++)
        printf("%-*s  0x%-*.*" PRIx64 "  %s\n", width, index_text(tensor, i).chars, code_width,
               digits, code_at(tensor, i), element_text(tensor, i).chars);
    if (end < total)
        printf("and %zu more; see --first and --count\n", total - end);
}

/* json_real gives NULL, and so null, for what is not finite. */
static json_t *report_json(const ascq_tensor *described, const ascq_tensor *tensor,
                           const statistics *stats, size_t first, size_t end)
{
    json_t *codes = json_array();
    json_t *values = json_array();
    for (size_t i = first; i < end; i++) {
        json_array_append_new(codes, json_integer((json_int_t)code_at(tensor, i)));
        json_array_append_new(values, element_value_json(tensor, i));
    }
    const double finite = (double)stats->finite;
    json_t *report = tensor_json(described);
    json_object_update_new(
        report,
        json_pack("{s:I, s:o?, s:o?, s:o?, s:o?, s:I, s:I, s:I, s:I, s:I, s:o, s:o}", "elements",
                  (json_int_t)element_count(tensor), "min", json_real(stats->min), "max",
                  json_real(stats->max), "mean", json_real(stats->sum / finite), "rms",
                  json_real(sqrt(stats->sum_of_squares / finite)), "zero", (json_int_t)stats->zeros,
                  "saturated", (json_int_t)stats->saturated, "infinite",
                  (json_int_t)stats->infinities, "nan", (json_int_t)stats->nans, "first",
                  (json_int_t)first, "codes", codes, "values", values));
    return report;
}

static ascq_status show_source(const invocation *call, source *from)
{
    TRY(open_dump(call, from));
    const ascq_tensor described = from->file.tensor;
    const size_t total = element_count(&described);
    int64_t first = 0;
    int64_t count = DEFAULT_COUNT;
    TRY(option_integer(call, "first", 0, total ? (int64_t)total - 1 : 0, &first));
    TRY(option_integer(call, "count", 0, MAX_COUNT, &count));
    ascq_isa isa = ASCQ_SCALAR;
    int threads = 0;
    TRY(ascq_resolve_options(&call->options, &isa, &threads, call->error));
    TRY(make_row_major(from, call->error));

    const ascq_tensor *tensor = &from->file.tensor;
    const statistics stats = measure(tensor, isa);
    const size_t end = min_size((size_t)(first + count), total);
    print_warnings(&from->warnings);
    if (call->json)
        print_json(report_json(&described, tensor, &stats, (size_t)first, end));
    else
        print_text(from->name, &described, tensor, &stats, (size_t)first, end);
    return ASCQ_OK;
}

static ascq_status show(invocation *call)
{
    TRY(require_words(call, 1, 1));
    source from;
    const ascq_status status = show_source(call, &from);
    close_tensor_file(&from.file);
    return status;
}

static const option_info options[] = {
    {"first", "I", "the flat index of the first element listed"},
    {"count", "N", "how many elements are listed; 16 by default"},
    SOURCE_OPTIONS,
};

const command command_show = {
    .name = "show",
    .summary = "print the values, codes and statistics of a tensor file",
    .usage = "ascq show [DTYPE:][SHAPE:][nz:]FILE",
    .about =
        "FILE is x.npy, x.safetensors:name, or raw bytes, which need their DTYPE. The statistics\n"
        "are of the whole tensor. Elements are listed in row-major order, also for FRACTAL_NZ.",
    .examples = "ascq show y.npy\n"
                "ascq show float8_e4m3fn:64x256:y.bin --first 256 --count 8",
    .options = options,
    .option_count = COUNT_OF(options),
    .takes = TAKES_JSON,
    .run = show,
};
