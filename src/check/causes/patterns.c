#include "check/causes/patterns.h"

#include "check/scale_ranges.h"

enum {
    FEWEST_NEAR = 24
};

output_data open_output(diagnosis *diagnosis, int output)
{
    const checker *checker = diagnosis->checker;
    const tally *errors = tally_of(checker, 0, output);
    const matrix_view view = errors->spread.view;
    output_data data = {diagnosis,
                        checker,
                        output,
                        checker->verdict->outputs[output].name,
                        format_at(checker, output),
                        view,
                        view.rows * view.columns,
                        .errors = errors};
    /* In a narrow format a usual device differs so seldom that LEAST_SHARE makes up for it. */
    if (data.format->bits <= 8 || data.format->kind == FORMAT_INTEGER)
        return data;
    double count = 0;
    double radii = 0;
    for (const probe *own = diagnosis->sound; own < diagnosis->sound + diagnosis->starts[SAMPLES];
         own++)
        if (own->at.output == output && is_finite_range(own->allowed)) {
            count++;
            radii += ((double)own->allowed.high - own->allowed.low) / 2;
        }
    if (radii > 0)
        data.relative_noise =
            data.format->bits == 32 ? 0x1p-18f : power_of_two(-data.format->fraction_bits);
    if (radii > 0 && output == 0 && errors->widths.count > 0)
        data.noise = (float)(radii / count);
    return data;
}

bool fits_output(const output_data *data, predictor *predictor, const void *context,
                 double search_bits, cause *found)
{
    const fit fit = weigh(data->diagnosis, predictor, context, BIT(data->index));
    found->share = fit.share;
    found->absent = fit.absent;
    found->standing = !fit.refuted ? SOLVED : fit.local ? IN_PART : FITTED;
    /* Few or scattered errors must lie far from the golden: near ones fit many a small change. */
    const double least =
        found->standing == FITTED || fit.errors < FEWEST_NEAR ? FAR_BITS * fit.errors : 0;
    return fit.explained && fit.bits >= PATTERN_BITS + search_bits && fit.far_bits >= least;
}

bool is_of_words(const output_data *data)
{
    return ascq_dtype_bits(data->checker->job->plan.outputs[data->index].dtype) == 64;
}

static text rank_words(const output_data *data, position at)
{
    text words = {""};
    if (data->checker->verdict->ranks > 1)
        text_append(&words, "rank %d's ", at.rank);
    return words;
}

text row_words(const output_data *data, position at)
{
    text words = rank_words(data, at);
    text_append(&words, "row %zu", at.index / data->view.columns);
    return words;
}

text element_words(const output_data *data, position at)
{
    const ascq_tensor *shape = output_shape(data->checker, at.output);
    const size_t index = logical_index(shape, at.index);
    text words = rank_words(data, at);
    text_append(&words, "%s[", data->name);
    size_t after = data->count;
    for (int dim = 0; dim < shape->ndim; dim++) {
        after /= (size_t)shape->shape[dim];
        text_append(&words, "%s%zu", dim ? ", " : "", index / after % (size_t)shape->shape[dim]);
    }
    text_append(&words, "]");
    return words;
}

static bool find_pattern(output_data *data, cause *found)
{
    static pattern *const patterns[] = {
        find_layout,      find_moved_runs,    find_filling,         find_factor_or_offset,
        find_limit,       find_whole_numbers, find_local_layout,    find_added_runs,
        find_other_order, find_flipped_bit,   find_factors_by_line, find_wrong_values};
    for (size_t i = 0; i < COUNT_OF(patterns) && goes_on(data->diagnosis); i++) {
        if (is_of_words(data) &&
            (patterns[i] == find_factor_or_offset || patterns[i] == find_factors_by_line))
            continue;
        *found = (cause){.matches = 1};
        if (patterns[i](data, found))
            return true;
    }
    return false;
}

void describe_outputs(diagnosis *diagnosis, uint32_t outputs, uint32_t accounted)
{
    cause found[ASCQ_MAX_OUTPUTS];
    size_t count = 0;
    output_data data = {0};
    for (int output = 0; output < ASCQ_MAX_OUTPUTS; output++) {
        if (!(outputs & BIT(output)))
            continue;
        const output_data before = data;
        data = open_output(diagnosis, output);
        data.is_followed = accounted;
        data.known_moves = before.known_moves;
        memcpy(data.moves, before.moves, sizeof data.moves);
        count += find_pattern(&data, &found[count]);
    }
    if (count < (size_t)__builtin_popcount(outputs)) {
        for (size_t i = 0; i < count; i++)
            observe(diagnosis, found[i].id, "%s", found[i].words.chars);
        return;
    }
    for (size_t i = 1; i < count; i++) {
        text_append(&found->words, "; %s", found[i].words.chars);
        found->share = fmin(found->share, found[i].share);
    }
    if (count && accounted)
        text_append(&found->words, "; %s is right for those %s",
                    output_names(diagnosis->checker, accounted).chars,
                    outputs & BIT(scale_output(diagnosis->checker->steps)) ? "scales" : "offsets");
    if (count)
        keep_cause(diagnosis, found);
}
