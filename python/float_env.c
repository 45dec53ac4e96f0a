/* Lets the Python package convert numbers in the floating-point mode that the library uses. */
#include "core/float_env.h"
#include "ascq/status.h"

ASCQ_API const size_t ascq_python_float_env_size = sizeof(fenv_t);

ASCQ_API void ascq_python_enter_float_env(fenv_t *callers)
{
    enter_float_env(callers);
}

ASCQ_API void ascq_python_leave_float_env(const fenv_t *callers)
{
    leave_float_env(callers);
}
