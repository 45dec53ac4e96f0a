#include "range/sums_loops.h"

const sum_loops TUNED(sum_loops) = {survey_terms, convert_terms, add_terms, follow_sums};
