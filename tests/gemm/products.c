#include "gemm/products.h"

#include "core/cpu.h"
#include "formats/element.h"
#include "support/testing.h"

#include <stdlib.h>

double factor_of(const code_matrix *matrix, size_t row, size_t column)
{
    const double value = decode(format_of(matrix->dtype), code_at(matrix, row, column));
    const int scale = (int)scale_code_at(matrix, row, column);
    return scale == 255 ? NAN : ldexp(value, scale - 127 + matrix->scales.shift);
}

double term_of(const matmul *product, size_t row, size_t column, size_t k)
{
    return factor_of(&product->a, row, k) * factor_of(&product->b, k, column);
}

ascq_isa tuned_isa(void)
{
    for (ascq_isa isa = ASCQ_AVX512; isa > ASCQ_SCALAR; isa--)
        if (cpu_has(isa))
            return isa;
    skip();
    return ASCQ_SCALAR;
}

void *computed(const matmul *product, ascq_isa isa, int threads)
{
    const size_t bytes = product->rows * product->columns * ascq_dtype_bits(product->result) / 8;
    void *out = malloc(max_size(bytes, 1));
    assert_non_null(out);
    memset(out, 0xA5, bytes);
    ascq_error error = {0};
    const runner runner = {.isa = isa, .threads = threads, .error = &error};
    if (matmul_run(&runner, product, out, product->columns) != ASCQ_OK)
        fail_msg("%s", error.message);
    return out;
}

void assert_product(const matmul *product, int threads, size_t step, oracle *expected,
                    const char *about)
{
    const format *result = format_of(product->result);
    for (ascq_isa isa = ASCQ_NEON; isa <= ASCQ_AVX512; isa++) {
        if (!cpu_has(isa))
            continue;
        void *out = computed(product, isa, threads);
        for (size_t i = 0; i < product->rows * product->columns; i += step) {
            const float value = expected(product, i / product->columns, i % product->columns);
            const uint32_t code = encode(result, value, ASCQ_RINT, false);
            if (load_code(out, result->bits, i) != code)
                fail_msg("%s, %s to %s, %zu x %zu x %zu on %s: element %zu is %#x, not %#x", about,
                         ascq_dtype_name(product->a.dtype), ascq_dtype_name(product->result),
                         product->rows, product->columns, product->depth, ascq_isa_name(isa), i,
                         load_code(out, result->bits, i), code);
        }
        free(out);
    }
}
