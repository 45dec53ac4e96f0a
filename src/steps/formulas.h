/* A step in the words of a spec. */
#ifndef ASCQ_STEPS_FORMULAS_H
#define ASCQ_STEPS_FORMULAS_H

#include "steps/list.h"

/* A reciprocal reads as one: "(1/448)". */
text constant_text(float number);

/* "int8(v), rint, saturating". The rounding is left out where it is the usual one of floats. */
text cast_formula(encoding to, const char *operand);

/* An arithmetic step or a store, with these words for its operands. */
text step_formula(const step *own, const char *const operands[MAX_OPERANDS]);

/* What a READ, an INSIDE_WINDOW or a PRODUCT takes for an element: "x[3, 17]". */
text source_formula(const steps *s, const step *source, size_t row, size_t column);

/* That of matmul_source. */
void matmul_formula(const steps *s, const step *own, size_t row, size_t column, text *words);

#endif
