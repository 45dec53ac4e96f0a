#include "data/distribution.h"

#include "core/float_env.h"
#include "data/draw.h"
#include "data/grid.h"

enum {
    LONGEST_TEXT = 127
};

static const struct {
    const char *name;
    int numbers;
    const char *form;
} families[] = {[ASCQ_LAW_DEFAULT] = {"default", 0, "default"},
                [ASCQ_LAW_UNIFORM] = {"uniform", 2, "uniform:LOW:HIGH"},
                [ASCQ_LAW_NORMAL] = {"normal", 2, "normal:MEAN:SD"},
                [ASCQ_LAW_CONSTANT] = {"constant", 1, "constant:VALUE"},
                [ASCQ_LAW_BITS] = {"bits", 0, "bits"}};

ascq_status check_distribution(ascq_distribution distribution, ascq_error *error)
{
    const float a = distribution.a;
    const float b = distribution.b;
    if ((size_t)distribution.law > ASCQ_LAW_KEEP)
        return refuse(error, "law is %d, but it must be from 0 to %d", (int)distribution.law,
                      ASCQ_LAW_KEEP);
    if (distribution.law == ASCQ_LAW_UNIFORM && !(a <= b))
        return refuse(error, "the range is from %s to %s, but it must be two numbers, low first",
                      float_text(a).chars, float_text(b).chars);
    if (distribution.law == ASCQ_LAW_NORMAL && !(isfinite(a) && isfinite(b) && b >= 0.0f))
        return refuse(error,
                      "the mean is %s and the deviation %s, but both must be finite, and the "
                      "deviation 0 or more",
                      float_text(a).chars, float_text(b).chars);
    return ASCQ_OK;
}

static float cut_to_range(ascq_dtype dtype, float value)
{
    return min_or_nan(max_or_nan(value, lowest_value(dtype)), largest_value(dtype));
}

static void draw_range(const batch *batch, float low, float high)
{
    float margin = 0.0f;
    /* Each integer of the range is as likely as any other, the ends too. */
    if (dtype_in(batch->dtype, INTEGER_DTYPES) && ceilf(low) <= floorf(high)) {
        low = ceilf(low);
        high = floorf(high);
        margin = 0.5f;
    }
    draw_uniform(batch, low - margin, high + margin);
    clamp_values(batch, low, high);
}

void draw_distribution(const batch *batch, ascq_distribution distribution)
{
    const ascq_dtype dtype = batch->dtype;
    const float a = distribution.a;
    if (distribution.law == ASCQ_LAW_UNIFORM) {
        draw_range(batch, cut_to_range(dtype, a), cut_to_range(dtype, distribution.b));
    } else if (distribution.law == ASCQ_LAW_NORMAL) {
        draw_normal(batch, a, distribution.b);
        clamp_values(batch, lowest_value(dtype), largest_value(dtype));
    } else {
        const float value = isfinite(a) ? cut_to_range(dtype, a) : a;
        float *values = batch->values;
        for (size_t i = 0; i < BATCH_SIZE; i++)
            values[i] = value;
    }
}

static ascq_status parse_distribution(const char *string, ascq_distribution *distribution,
                                      ascq_error *error)
{
    const size_t length = strnlen(string, LONGEST_TEXT + 1);
    if (length > LONGEST_TEXT)
        return refuse(error, "the distribution is \"%.32s...\", but at most %d letters are allowed",
                      string, LONGEST_TEXT);
    char copy[LONGEST_TEXT + 1];
    char *rest = memcpy(copy, string, length + 1);
    int family = 0;
    TRY(find_name(NAMES_IN(families, COUNT_OF(families)), "distribution", strsep(&rest, ":"),
                  &family, error));

    float numbers[2] = {0.0f, 0.0f};
    bool is_whole = true;
    for (int i = 0; i < families[family].numbers; i++)
        is_whole = is_whole && rest && parse_float(strsep(&rest, ":"), &numbers[i]);
    if (!is_whole || rest)
        return refuse(error, "the distribution is \"%s\", but it must be like %s", string,
                      families[family].form);
    const ascq_distribution parsed = {(ascq_law)family, numbers[0], numbers[1]};
    TRY(check_distribution(parsed, error));
    *distribution = parsed;
    return ASCQ_OK;
}

ascq_status ascq_distribution_parse(const char *string, ascq_distribution *distribution,
                                    ascq_error *error)
{
    REQUIRE_POINTER(error, string);
    REQUIRE_POINTER(error, distribution);
    fenv_t callers;
    enter_float_env(&callers);
    const ascq_status status = parse_distribution(string, distribution, error);
    leave_float_env(&callers);
    return status;
}
