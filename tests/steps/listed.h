/* The list of a sample call, for tests that look inside it. */
#ifndef ASCQ_TESTS_STEPS_LISTED_H
#define ASCQ_TESTS_STEPS_LISTED_H

#include "steps/list.h"
#include "support/sample.h"
#include "support/testing.h"

/* `s` points into `job`, so it stays where it is opened. */
typedef struct {
    sample *sample;
    job job;
    steps s;
} listed_call;

/* Takes the sample over. */
static inline steps *open_listed(listed_call *self, sample *sample)
{
    const ascq_call call = sample_call(sample);
    self->sample = sample;
    assert_int_equal(plan_job(&call, &sample->options, &self->job, NULL), ASCQ_OK);
    assert_int_equal(open_steps(&self->job, &self->s), ASCQ_OK);
    return &self->s;
}

static inline void close_listed(listed_call *self)
{
    close_steps(&self->s);
    sample_free(self->sample);
}

#endif
