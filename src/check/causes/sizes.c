/* What can be said of errors that have no pattern: how they relate to the golden in size. */
#include "check/causes/patterns.h"
#include "check/evidence.h"

enum {
    FEWEST_ERRORS = 32
};

#define SMALL_ERROR 0.03 /* Of the RMS. */

/* The most by which a value had to be off before the last cast, as a part of it; or NaN. */
static double needed_before_cast(const output_data *data)
{
    const diagnosis *diagnosis = data->diagnosis;
    double most = 0;
    for (const probe *own = diagnosis->sound; own < diagnosis->sound + diagnosis->starts[BESIDE];
         own++) {
        const double midpoint = ((double)own->likeliest + actual_value(data->checker, own->at)) / 2;
        if (own->at.output == data->index && has_any(own->allowed))
            most = isnan(most) || isnan(own->uncast) ? NAN
                                                     : fmax(most, fabs(midpoint / own->uncast - 1));
    }
    return most;
}

void observe_sizes(const output_data *data)
{
    const miss_sample *errors = &data->errors->kept;
    double count = 0;
    double goldens = 0;
    double values = 0;
    double products = 0;
    bool are_next = true;
    for (const miss *own = errors->items; own < errors->items + errors->count; own++) {
        const double golden = decode(data->format, own->golden_code);
        const double value = actual_value(data->checker, own->at);
        if (!isfinite(golden + value))
            return;
        count++;
        goldens += golden * golden;
        values += value * value;
        products += golden * value;
        are_next &=
            ulps_between(data->format, own->golden_code, actual_code(data->checker, own->at)) <= 1;
    }
    if (count < FEWEST_ERRORS || !(goldens > 0 && values > 0))
        return;
    const double error = sqrt(fmax(goldens + values - 2 * products, 0) / goldens);
    const double needed = are_next && data->format->bits <= 8 ? needed_before_cast(data) : NAN;
    const double slope = products / goldens;
    const double rest = sqrt(fmax(values - slope * products, 0) / goldens);
    diagnosis *diagnosis = data->diagnosis;
    if (needed < SMALL_ERROR / 2)
        observe(diagnosis, "lost_precision",
                "%s is wrong only near ties: before its last cast it is right to about %.0f bits, "
                "as after a step of less precision",
                data->name, bits_of_chance(fmax(needed, 0x1p-24)));
    else if (error < SMALL_ERROR && data->format->bits > 8)
        observe(diagnosis, "lost_precision",
                "the errors of %s are small: it is right to about %.0f bits of its RMS, as after a "
                "step of less precision",
                data->name, bits_of_chance(fmax(error, 0x1p-24)));
    else if (products * products < goldens * values * fmax(0.04, 4 / count))
        observe(diagnosis, "unrelated_values",
                "the wrong values of %s are unrelated to the golden, with %s of its RMS, as if "
                "they came from other data",
                data->name, percent_text(sqrt(values / goldens)).chars);
    else if (data->format->bits > 8 && data->index == 0 && slope > 0.9 && slope < 1.1)
        observe(diagnosis, "added_noise",
                "the wrong values of %s are the golden plus something unrelated to it, of %s of "
                "its RMS",
                data->name, percent_text(rest).chars);
}
