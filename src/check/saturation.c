/* Whether a failure rests on what is inferred of the overflow modes. */
#include "check/op_checks.h"

const char *saturation_words(const job *job)
{
    return saturates(job) ? "in saturation mode, every float16 and bfloat16 result saturates, and "
                            "no float32 one"
                          : "casts to floats do not saturate (the device is in INF_NAN mode; a "
                            "910B that is not needs overflow_mode saturation)";
}

const char *inferred_saturation(const checker *checker, position at, float golden, float device)
{
    const format *target = format_of(output_shape(checker, at.output)->dtype);
    const float top = decode(target, target->largest);
    const bool rests = saturates(checker->job)
                           ? dtype_in(target->dtype, HALF_DTYPES) &&
                                 (!isfinite(device) || fabsf(device) == top || fabsf(golden) == top)
                           : !isfinite(golden) && fabsf(device) == top;
    return rests ? saturation_words(checker->job) : NULL;
}
