/* Outputs whose elements are right, but lie in another order by some rule. */
#include "check/causes/patterns.h"
#include "core/memory.h"

#include <stdlib.h>

enum {
    LONGEST_BLOCK = 4096,
    SEARCH_BITS = 12,
    MOST_LAYOUTS = 1 << 14,
    MOST_SORTED = 1 << 16,
    MOST_SCANNED = 1 << 22
};

/* Either each index is taken XOR `flips`; or each matrix of `rows` by `columns` blocks is stored
 * transposed. */
typedef struct {
    const output_data *data;
    size_t flips;
    size_t rows;
    size_t columns;
    size_t block;
} layout;

static size_t source_of(const layout *rule, size_t index)
{
    if (rule->flips)
        return index ^ rule->flips;
    const size_t within = index / rule->block % (rule->rows * rule->columns);
    return index +
           (within % rule->rows * rule->columns + within / rule->rows - within) * rule->block;
}

static void predict_one(const layout *rule, probe *own)
{
    const output_data *data = rule->data;
    *own = untold_probe(own->at);
    const position source = {data->index, own->at.rank, source_of(rule, own->at.index)};
    uint32_t code = 0;
    if (own->at.output == data->index && source.index < data->count &&
        find_golden(data->checker, source, &code)) {
        own->likeliest = decode(data->format, code);
        own->allowed = around(data, own->likeliest);
    }
}

static void predict_layout(diagnosis *diagnosis, const void *context, probe *probes, size_t count)
{
    (void)diagnosis;
    for (size_t i = 0; i < count; i++)
        predict_one(context, &probes[i]);
}

static bool fits(const layout *rule, bool is_whole, cause *found)
{
    const output_data *data = rule->data;
    const miss_sample *errors = &data->errors->kept;
    size_t misses = 0;
    for (size_t i = 0; i < min_size(errors->count, 24) && misses < 4; i++) {
        probe own = {.at = errors->items[i].at};
        predict_one(rule, &own);
        /* A copy leaves its source as it was; another order does not. */
        probe partner = {.at = {data->index, own.at.rank, source_of(rule, own.at.index)}};
        if (!is_whole && partner.at.index < data->count)
            predict_one(rule, &partner);
        misses +=
            !explains(data->checker, &own) ||
            (!is_whole && !(partner.at.index < data->count && explains(data->checker, &partner)));
    }
    return misses < 4 && fits_output(data, predict_layout, rule, SEARCH_BITS, found) &&
           found->standing == (is_whole ? SOLVED : IN_PART);
}

static text block_words(const output_data *data, size_t block)
{
    const bool has_rows = block % data->view.columns == 0 && data->view.columns > 1;
    const size_t count = has_rows ? block / data->view.columns : block;
    text words = {""};
    if (count > 1)
        text_append(&words, "blocks of %zu ", count);
    text_append(&words, has_rows ? "rows" : "elements");
    return words;
}

static bool find_swaps(const output_data *data, bool is_whole, cause *found)
{
    for (size_t block = 1; block < data->count; block *= 2)
        for (size_t run = 2; run <= 64 && (run == 2 || block <= 8); run *= 2) {
            if (!fits(&(layout){data, .flips = block * (run - 1)}, is_whole, found))
                continue;
            text_append(&found->words, "in %s, %s are ", data->name,
                        block_words(data, block).chars);
            text_append(&found->words, run == 2 ? "swapped in pairs" : "reversed in runs of %zu",
                        run);
            return true;
        }
    return false;
}

static void describe_transposition(const layout *rule, text *words)
{
    const output_data *data = rule->data;
    if (rule->block == 1 && rule->rows * rule->columns == data->count)
        text_append(words, "%s is stored transposed: as [%zu, %zu], not as [%zu, %zu]", data->name,
                    rule->columns, rule->rows, rule->rows, rule->columns);
    else
        text_append(words, "in %s, each [%zu, %zu] %s are stored transposed, as [%zu, %zu]",
                    data->name, rule->rows, rule->columns, block_words(data, rule->block).chars,
                    rule->columns, rule->rows);
}

static bool find_transposition_in(layout rule, size_t period, bool is_whole, size_t *tries,
                                  cause *found)
{
    const size_t blocks = period / rule.block;
    if (rule.data->count % period || period % rule.block)
        return false;
    for (size_t side = 2; side * side <= blocks && *tries < MOST_LAYOUTS; side++)
        for (int turn = 0; blocks % side == 0 && turn < 2; turn++, ++*tries) {
            rule.rows = turn ? blocks / side : side;
            rule.columns = blocks / rule.rows;
            if (fits(&rule, is_whole, found)) {
                describe_transposition(&rule, &found->words);
                return true;
            }
        }
    return false;
}

static bool find_transposition(const output_data *data, bool is_whole, cause *found)
{
    const ascq_tensor *shape = output_shape(data->checker, data->index);
    size_t periods[ASCQ_MAX_DIMS + 16];
    size_t count = 0;
    for (size_t dim = 0, size = data->count; dim < (size_t)shape->ndim; dim++) {
        periods[count++] = size;
        size /= (size_t)shape->shape[dim];
    }
    for (size_t size = LONGEST_BLOCK; size >= 4; size /= 2)
        periods[count++] = size;
    size_t tries = 0;
    for (int has_rows = 0; has_rows < 2; has_rows++)
        for (size_t size = 1; size <= LONGEST_BLOCK; size *= 2) {
            const layout rule = {data, .block = has_rows ? size * data->view.columns : size};
            for (size_t i = 0; i < count; i++)
                if (find_transposition_in(rule, periods[i], is_whole, &tries, found))
                    return true;
        }
    return false;
}

bool find_layout(output_data *data, cause *found)
{
    found->id = "moved_elements";
    return find_transposition(data, true, found) || find_swaps(data, true, found);
}

bool find_local_layout(output_data *data, cause *found)
{
    found->id = "moved_elements";
    if (!find_swaps(data, false, found) && !find_transposition(data, false, found))
        return false;
    text_append(&found->words, ", in a part of it");
    return true;
}

static int by_order(const void *a, const void *b)
{
    const int32_t first = order_of(*(const float *)a);
    const int32_t second = order_of(*(const float *)b);
    return (first > second) - (first < second);
}

/* Puts the wrong values and their goldens in two lists; false unless it has them all, and
 * most are no near misses. */
static bool list_errors(const output_data *data, float *values, float *goldens)
{
    size_t count = 0;
    size_t far = 0;
    for (int rank = 0; rank < data->checker->verdict->ranks; rank++)
        for (position at = {data->index, rank, 0};
             has_errors_on(&data->errors->spread, rank) && at.index < data->count; at.index++) {
            uint32_t golden = 0;
            if (find_golden(data->checker, at, &golden) &&
                golden != actual_code(data->checker, at)) {
                values[count] = actual_value(data->checker, at);
                goldens[count] = decode(data->format, golden);
                far += !holds(around(data, goldens[count]), values[count]);
                count++;
            }
        }
    return count == (size_t)data->errors->wrong && 2 * far > count;
}

bool find_other_order(output_data *data, cause *found)
{
    const size_t count = (size_t)data->errors->wrong;
    if (count > MOST_SORTED || data->checker->corrections[data->index].total > MOST_SCANNED)
        return false;
    float *values = allocate(2 * count * sizeof(float), data->checker->job->error);
    if (!values)
        data->diagnosis->status = ASCQ_NO_MEMORY;
    bool is_alike = values && list_errors(data, values, values + count);
    double bits = 0;
    if (is_alike) {
        float *goldens = values + count;
        qsort(values, count, sizeof(float), by_order);
        qsort(goldens, count, sizeof(float), by_order);
        /* By chance, two counts of about n are equal once in sqrt(4 pi n). The last follows. */
        for (size_t i = 0, first = 0; i < count; i++) {
            is_alike &= holds(
                data->format->bits == 32 ? around(data, goldens[i]) : only(goldens[i]), values[i]);
            if (!holds(only(goldens[first]), goldens[i])) {
                bits += bits_of_chance(1 / (12.0 * (double)(i - first))) / 2;
                first = i;
            }
        }
    }
    free(values);
    *found = (cause){"moved_elements", FITTED, 1, {""}, .matches = 1};
    text_append(&found->words,
                "%s has just the right values, but in another order: a layout that is no plain "
                "transposition",
                data->name);
    return is_alike && bits >= PATTERN_BITS / 2.0;
}
