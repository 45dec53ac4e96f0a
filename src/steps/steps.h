/* An operator's arithmetic, as a short and straight list of steps. An operator builds the list with
 * the functions here; the golden, the ranges and the known bugs are evaluations of it.
 *
 * Every value is a float32. The outputs are seen as a matrix, and a value belongs to an element of
 * it, to a unit (the elements under one scale), or to the whole call. */
#ifndef ASCQ_STEPS_STEPS_H
#define ASCQ_STEPS_STEPS_H

#include "steps/list.h"

/* ---- The matrix. Every list starts with set_matrix. */

void set_matrix(steps *s, size_t rows, size_t columns);

/* The kernel stops after the last group, and leaves the other rows unwritten. The groups are those
 * of the input whose input_role is ROLE_COUNTS or ROLE_ENDS; without one, all rows are one group.
 */
void stop_after_groups(steps *s);

/* ---- Sources. Each widens its input to float32; an int32 is rounded to nearest even. */

value constant(steps *s, float number);

/* An input with a line for each row of the matrix. */
value input(steps *s, int input);

/* One line for all rows; or a single element for all. */
value per_column(steps *s, int input);

/* One element a row. Fewer elements than rows repeat. */
value per_row(steps *s, int input);

/* One line for each group; a line may be a single element. */
value per_group(steps *s, int input);

/* The same for an input whose first dimension counts the experts, of which the groups may be the
 * first few. */
value per_expert(steps *s, int input);

/* One line for all rows, or one for each batch of the list's matmul. */
value per_batch(steps *s, int input);

/* Makes a source of packed scales read another field than the multiplier. */
value field_of(steps *s, value source, packed_field field);

/* Makes a source whose lines are twice as long as the matrix's rows read one part of them. */
value part_of(steps *s, value source, line_part part);

/* Makes an int32 source add a line for each group of the int32 `input` first. The sum wraps. */
value plus_integers(steps *s, value source, int input);

/* 1 for the elements of a window of the matrix, and 0 for the others. */
value inside(steps *s, window part);

/* The result of an operator's own matmuls, as it is stored in `dtype`. Most need only matmul.h. */
value product(steps *s, const product_source *source, ascq_dtype dtype);

/* ---- Arithmetic. Each is one correctly rounded operation, unless it says otherwise. */

value add(steps *s, value a, value b);
value subtract(steps *s, value a, value b);
value multiply(steps *s, value a, value b);

/* As the scalar unit divides, and the vector unit where a kernel asks it to be exact. */
value divide(steps *s, value a, value b);

/* The golden rounds these correctly. A device may be 1 ulp off, and may flush subnormals. */
value vector_divide(steps *s, value a, value b);
value exponential(steps *s, value a);

/* NaN if either is. */
value maximum(steps *s, value a, value b);
value minimum(steps *s, value a, value b);

/* a > b ? a : b, a scalar comparison, which drops a NaN in a. */
value greater_of(steps *s, value a, value b);

/* a if it is finite, else b. */
value finite_or(steps *s, value a, value b);

/* `yes` where `condition` is not zero, which NaN is not, else `no`. */
value choose(steps *s, value condition, value yes, value no);

/* The nearest float16 or bfloat16. It saturates only if the device is in saturation mode. */
value narrow_to(steps *s, value a, ascq_dtype dtype);

/* The same, saturating also if asked to. */
value cast_to(steps *s, value a, ascq_dtype dtype, bool saturates);

/* An odd bit trick. The function finds `parameter` in its step's `constant`. */
value apply(steps *s, const named_step *trick, value a, float parameter);

/* a / (exp(a * -alpha) + 1), with divide or vector_divide. */
value swish(steps *s, value a, float alpha, value (*division)(steps *, value, value));

/* ---- Reductions: at most two, and the last one's units hold for both. Each is NaN if an element
 * is. Only a first max_abs may depend on a step in which a device is free. */

#define WHOLE_ROW ((unit_shape){ALONG_ROWS, 0, 0})
#define ROW_BLOCKS(size) ((unit_shape){ALONG_ROWS, size, 0}) /* A multiple of 32. */
/* Blocks of `size` rows of one column. They start anew every `slab` rows. */
#define COLUMN_BLOCKS(slab, size) ((unit_shape){DOWN_COLUMNS, size, slab})
#define EACH_GROUP ((unit_shape){BY_GROUP, 0, 0})
#define WHOLE_TENSOR ((unit_shape){ALL_ROWS, 0, 0})

value max_abs(steps *s, value a, unit_shape units);
value highest(steps *s, value a, unit_shape units);
value lowest(steps *s, value a, unit_shape units);

/* Makes a reduction of WHOLE_ROW go by chunks of `columns`, a multiple of 1024, whose results c are
 * joined in order by scalar comparisons, from the largest float32 of the losing sign:
 * high = high > c ? high : c, and low = low > c ? c : low. */
value in_chunks(steps *s, value reduction, size_t columns);

/* ---- Outputs. One that is not stored is left unwritten. */

/* The output's dtype, with its default rounding. */
#define NEAREST ((cast_mode){ASCQ_DEFAULT_ROUNDING, false})
#define SATURATING ((cast_mode){ASCQ_DEFAULT_ROUNDING, true})

/* A value of a unit goes to that unit's scale. e8m0 scales lie in pairs, and the value must be one
 * that e8m0 holds; see mx.h. */
void store(steps *s, int output, value a, cast_mode mode);

/* Names a value for reports. A source has its input's name by itself. "v" is the value
 * that is quantized, which `half_precision_arithmetic` also narrows alone. */
value called(steps *s, const char *name, value a);

#endif
