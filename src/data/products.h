/* The data of the operators whose list has a matmul, but for shmem's. product_outline.h says what
 * it can follow. */
#ifndef ASCQ_DATA_PRODUCTS_H
#define ASCQ_DATA_PRODUCTS_H

#include "data/batch.h"

extern const op_data data_of_products;

/* A collective, whose list gives one rank's part, makes its own op_data of these three and
 * `summed_parts`. They serve the factors, their scales and the first input with ROLE_BIASES. In
 * exact data, the parts' sum is then exact in the output's dtype, in any order. */
void make_product_values(const batch *batch);
void make_product_int32(const batch *batch, int32_t values[]);
void make_product_packed(const batch *batch, uint64_t words[]);

/* For an input that is shaped like a part and added to it. It keeps exact data exact. */
void make_part_addends(const batch *batch);

/* About that of a part's usual elements, in every kind of data. */
float part_deviation(const batch *batch);

#endif
