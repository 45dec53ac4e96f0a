/* How a cause speaks of a step. */
#ifndef ASCQ_CHECK_CAUSES_STEP_WORDS_H
#define ASCQ_CHECK_CAUSES_STEP_WORDS_H

#include "core/text.h"
#include "steps/list.h"

/* Such as "the multiplication by weight_scale", or an input's name. */
text step_words(const steps *s, value at);

/* Whether a step is one of those that make the denominator of a swish. */
bool is_inside_swish(const steps *s, value at);

#endif
