/* cmocka, after the headers that it needs. */
#ifndef ASCQ_TESTS_TESTING_H
#define ASCQ_TESTS_TESTING_H

#include "core/status.h"
#undef fail /* cmocka has its own. */

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define TEST(claim) static void claim(void **state __attribute__((unused)))

#endif
