/* The kinds of step that compute one value from up to three: a, b and c. Each has its form for
 * floats, for the vectors of a tile, and for ranges. A file defines STEP, and includes this. */

/* clang-format off */
STEP(ADD,           a + b,
                    EACH_VECTOR(a + b),
                    range_sum(a, b))
STEP(SUBTRACT,      a - b,
                    EACH_VECTOR(a - b),
                    range_sum(a, range_negated(b)))
STEP(MULTIPLY,      a * b,
                    EACH_VECTOR(a * b),
                    range_product(a, b))
STEP(FUSED_ADD,     fmaf(a, b, c),
                    EACH_VECTOR(fma_f32(a, b, c)),
                    range_fused_sum(a, b, c))
STEP(DIVIDE,        a / b, /* NOLINT(bugprone-branch-clone): the next differs in its range. */
                    EACH_VECTOR(a / b),
                    range_exact_quotient(a, b))
STEP(VECTOR_DIVIDE, a / b,
                    EACH_VECTOR(a / b),
                    range_quotient(a, b))
STEP(EXP,           exp_rounded(a),
                    WHOLE_TILE(exp_tile),
                    range_exp(a))
STEP(MAXIMUM,       max_or_nan(a, b),
                    EACH_VECTOR(choose_f32((a > b) | is_nan_f32(a), a, b)),
                    range_of_choice(max_or_nan, a, b))
STEP(MINIMUM,       min_or_nan(a, b),
                    EACH_VECTOR(choose_f32((a < b) | is_nan_f32(a), a, b)),
                    range_of_choice(min_or_nan, a, b))
STEP(GREATER_OF,    greater_or_second(a, b),
                    EACH_VECTOR(choose_f32(a > b, a, b)),
                    range_of_choice(greater_or_second, a, b))
STEP(FINITE_OR,     isfinite(a) ? a : b,
                    EACH_VECTOR(choose_f32((vi32)magnitude_bits(a) < (int32_t)F32_INFINITY, a, b)),
                    hull(finite_part(a), is_finite_range(a) ? NO_VALUE : b))
STEP(CHOOSE,        a != 0 ? b : c,
                    EACH_VECTOR(choose_f32(a != 0, b, c)),
                    hull(has_nonzero(a) ? b : NO_VALUE, has_zero(a) ? c : NO_VALUE))
STEP(ROUND,         cast_value(step->to, a),
                    WHOLE_TILE(round_tile),
                    range_cast(a, step->to))
STEP(NAMED,         step->named->of(a, step),
                    WHOLE_TILE(named_tile),
                    range_of_named(a, step))
/* clang-format on */
