/* Results must not depend on the caller's rounding mode, flush-to-zero flags or traps. Each entry
 * point and each worker thread brackets its arithmetic with these. */
#ifndef ASCQ_CORE_FLOAT_ENV_H
#define ASCQ_CORE_FLOAT_ENV_H

#include <fenv.h>

static inline void enter_float_env(fenv_t *callers)
{
    fegetenv(callers);
    fesetenv(FE_DFL_ENV);
}

static inline void leave_float_env(const fenv_t *callers)
{
    fesetenv(callers);
}

#endif
