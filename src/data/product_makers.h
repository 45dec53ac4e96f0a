/* The makers behind products.h. Each fills its outline's batch. */
#ifndef ASCQ_DATA_PRODUCT_MAKERS_H
#define ASCQ_DATA_PRODUCT_MAKERS_H

#include "data/product_lines.h"

void make_factor(const product_outline *o, const factor_outline *f);
void make_factor_scales(const product_outline *o, const factor_outline *f);

/* The bias of element `index`. A double holds every int32. */
double bias_at(const product_outline *o, size_t index);

/* What is added to an element of a part, after the scales. */
float addend_at(const product_outline *o, size_t index);

uint64_t packed_scale_at(const product_outline *o, size_t index);

/* For ties, where the first allows them: a factor, and the scale of one of its lines. */
bool product_has_ties(const batch *batch);
void make_tied_factor(const product_outline *o, const factor_outline *f);
float tied_scale(const product_outline *o, const factor_outline *f, size_t line);

#endif
