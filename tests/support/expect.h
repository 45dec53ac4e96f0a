/* Assertions on calls written as words; see parse_call. A later word replaces an earlier one. */
#ifndef ASCQ_TESTS_EXPECT_H
#define ASCQ_TESTS_EXPECT_H

#include "support/sample.h"
#include "support/testing.h"

/* `outputs` lists the planned tensors, such as "int4[2,8] float32[2]". */
void expect_shapes(const char *call, const char *outputs);
void expect_key(const char *call, int key, const char *kernel);

/* `names` lists the inputs and then the attributes that the plan says have no effect. */
void expect_ignored(const char *call, const char *names);

/* The plan, or the run if the inputs have data, refuses the call with this in its message. */
void expect_refusal(const char *call, const char *message);

/* The same for a refusal that no_hardware_limits lifts. */
void expect_limit(const char *call, const char *message);

/* Every instruction set gives these outputs, written with their values. */
void expect_outputs(const char *call, const char *outputs);

void expect_message(const ascq_error *error, const char *message);

#endif
