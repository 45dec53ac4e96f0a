#include "check/scale_faults.h"

/* The variants of LOST_LAST_SCALE; `amount` is 1 for the tensor's last, and 0 for each row's. */
enum {
    STORES_ZERO,
    STORES_PREVIOUS,
    USES_PREVIOUS,
    USES_ZERO,
    LOST_VARIANTS
};

void consider_scale_faults(diagnosis *diagnosis, bool is_power_of_two)
{
    static const char *const fates[] = {"it is left zero", "the one before is stored",
                                        "the one before is used", "zero is used"};
    for (int i = 0; i < 2 * LOST_VARIANTS; i++)
        consider(diagnosis, (fault){LOST_LAST_SCALE, i / 2, 1 - i % 2},
                 "the last scale%s is lost: %s", i % 2 ? " of each row" : "", fates[i / 2]);
    for (int i = 0; i < 4; i++)
        consider(diagnosis, (fault){SCALE_CODE_OFF_BY_ONE, i % 2 ? -1 : 1, i / 2},
                 "the scale's %s is one too %s, and the data %s",
                 is_power_of_two ? "code" : "exponent", i % 2 ? "low" : "high",
                 i / 2 ? "follows it" : "does not follow it");
    consider(diagnosis, (fault){SIGNED_PEAK, 0, 0},
             "the peak is the largest value, not the largest magnitude");
}

scale_pair faulty_scale_pair(fault fault, scale_pair own, scale_pair before, size_t index,
                             size_t per_row, size_t total)
{
    if (fault.kind == SCALE_CODE_OFF_BY_ONE)
        return (scale_pair){own.scale * power_of_two(fault.variant),
                            own.multiplier * power_of_two(fault.amount ? -fault.variant : 0)};
    if (fault.kind != LOST_LAST_SCALE || (index + 1) % (fault.amount ? total : per_row))
        return own;
    const bool is_zero = fault.variant == STORES_ZERO || fault.variant == USES_ZERO;
    const scale_pair stand_in = is_zero ? (scale_pair){0.0f, 0.0f} : before;
    return fault.variant >= USES_PREVIOUS ? stand_in : (scale_pair){stand_in.scale, own.multiplier};
}
