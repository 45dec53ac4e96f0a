/* The exact matmul beside OpenBLAS, on hostile data, and on two threads, as Markdown tables. The
 * two sides of a ratio take turns. `bench_matmul [blas|hostile|threads]` prints one table. */
#include "ascq/matmul.h"
#include "core/options.h"
#include "formats/element.h"
#include "gemm/matrices.h"

#include <cblas.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    BLAS_ROUNDS = 7,
    HOSTILE_ROUNDS = 3
};

static const ascq_dtype dtypes[] = {ASCQ_FLOAT16, ASCQ_BFLOAT16};
static const product_shape shapes[] = {{.rows = 2048, .columns = 2048, .depth = 2048},
                                       {.rows = 4096, .columns = 4096, .depth = 512}};
static const product_shape hostile_shape = {.rows = 1024, .columns = 1024, .depth = 2048};

static runner machine;

/* Either libascq on these threads, or the BLAS on operands that are already widened. */
typedef struct {
    const matmul *product;
    int threads;
    void *out;
    void *wide_a;
    void *wide_b;
} contender;

static void *take(size_t bytes)
{
    void *memory = malloc(bytes);
    if (!memory)
        abort();
    return memset(memory, 0, bytes);
}

static contender ours(const matmul *product, int threads)
{
    return (contender){product, threads,
                       .out = take(product->rows * product->columns * sizeof(float))};
}

static void *widened(code_matrix matrix, size_t count, bool to_float)
{
    void *values = take(count * sizeof(double));
    for (size_t i = 0; i < count; i++) {
        const float value = decode(format_of(matrix.dtype), load_code(matrix.data, 16, i));
        if (to_float)
            ((float *)values)[i] = value;
        else
            ((double *)values)[i] = value;
    }
    return values;
}

static contender blas(const matmul *product)
{
    const bool is_float = product->accumulate == ASCQ_ACCUMULATE_FLOAT32;
    return (contender){product, machine.threads,
                       take(product->rows * product->columns * sizeof(double)),
                       widened(product->a, product->rows * product->depth, is_float),
                       widened(product->b, product->depth * product->columns, is_float)};
}

static void run(const contender *side)
{
    const int m = (int)side->product->rows;
    const int n = (int)side->product->columns;
    const int k = (int)side->product->depth;
    runner runner = machine;
    runner.threads = side->threads;
    if (!side->wide_a) {
        if (matmul_run(&runner, side->product, side->out, side->product->columns) != ASCQ_OK)
            abort();
    } else if (side->product->accumulate == ASCQ_ACCUMULATE_FLOAT32) {
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1.0f, side->wide_a, k,
                    side->wide_b, n, 0.0f, side->out, n);
    } else {
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1.0, side->wide_a, k,
                    side->wide_b, n, 0.0, side->out, n);
    }
}

/* With one thread this is processor time, which other programs disturb less. */
static double now(void)
{
    struct timespec time;
    clock_gettime(machine.threads == 1 ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static double seconds_of(const contender *side)
{
    const double start = now();
    run(side);
    return now() - start;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, ascending);
    return values[count / 2];
}

/* Ends a row with both sides' GFLOPS, and the first's speed over the second's. Frees both. */
static void compare(contender first, contender second, size_t rounds)
{
    const contender sides[] = {first, second};
    double seconds[2][BLAS_ROUNDS];
    double ratios[BLAS_ROUNDS];
    for (size_t round = 0; round < rounds; round++) {
        for (size_t side = 0; side < 2; side++)
            seconds[side][round] = seconds_of(&sides[side]);
        ratios[round] = seconds[1][round] / seconds[0][round];
    }
    const matmul *product = first.product;
    const double flops = 2.0 * (double)(product->rows * product->columns * product->depth);
    for (size_t side = 0; side < 2; side++) {
        printf(" %.1f |", 1e-9 * flops / median(seconds[side], rounds));
        free(sides[side].out);
        free(sides[side].wide_a);
        free(sides[side].wide_b);
    }
    const double middle = median(ratios, rounds);
    printf(" %.2f (%.2f to %.2f) |\n", middle, ratios[0], ratios[rounds - 1]);
    fflush(stdout);
}

static void compare_with_blas(product_shape shape, ascq_dtype dtype, matrix_kind kind,
                              ascq_accumulate accumulate)
{
    matmul product = new_product(shape, dtype, kind, 1);
    product.accumulate = accumulate;
    printf("| %s | %zu x %zu x %zu | %s | %s |",
           accumulate == ASCQ_ACCUMULATE_EXACT ? "exact, dgemm" : "float32, sgemm", shape.rows,
           shape.columns, shape.depth, ascq_dtype_name(dtype), matrix_kind_names[kind]);
    compare(ours(&product, machine.threads), blas(&product), BLAS_ROUNDS);
    free_product(&product);
}

static void print_blas_table(void)
{
    puts(
        "\n| accumulate, peer | M x N x K | dtype | data | libascq GFLOPS | peer GFLOPS | speed |\n"
        "| --- | --- | --- | --- | --- | --- | --- |");
    for (size_t s = 0; s < COUNT_OF(shapes); s++)
        for (size_t d = 0; d < COUNT_OF(dtypes); d++) {
            compare_with_blas(shapes[s], dtypes[d], NORMAL, ASCQ_ACCUMULATE_EXACT);
            compare_with_blas(shapes[s], dtypes[d], HEAVY_TAILED, ASCQ_ACCUMULATE_EXACT);
        }
    for (size_t s = 0; s < COUNT_OF(shapes); s++)
        compare_with_blas(shapes[s], ASCQ_BFLOAT16, NORMAL, ASCQ_ACCUMULATE_FLOAT32);
}

static void print_hostile_table(void)
{
    printf("\n| data, %zu x %zu x %zu | dtype | usual GFLOPS | its GFLOPS | time over the usual |\n"
           "| --- | --- | --- | --- | --- |\n",
           hostile_shape.rows, hostile_shape.columns, hostile_shape.depth);
    for (size_t d = 0; d < COUNT_OF(dtypes); d++) {
        const matmul usual = new_product(hostile_shape, dtypes[d], NORMAL, 1);
        for (matrix_kind kind = SMALL_INTEGERS; kind < MATRIX_KINDS; kind++) {
            const matmul hostile = new_product(hostile_shape, dtypes[d], kind, 1);
            printf("| %s | %s |", matrix_kind_names[kind], ascq_dtype_name(dtypes[d]));
            compare(ours(&usual, machine.threads), ours(&hostile, machine.threads), HOSTILE_ROUNDS);
            free_product(&hostile);
        }
        free_product(&usual);
    }
}

static void print_threads_table(void)
{
    puts("\n| M x N x K | GFLOPS on two threads | on one | speed |\n| --- | --- | --- | --- |");
    for (size_t s = 0; s < COUNT_OF(shapes); s++) {
        const matmul product = new_product(shapes[s], ASCQ_FLOAT16, NORMAL, 1);
        printf("| %zu x %zu x %zu |", product.rows, product.columns, product.depth);
        compare(ours(&product, 2), ours(&product, 1), HOSTILE_ROUNDS);
        free_product(&product);
    }
}

int main(int argc, char **argv)
{
    ascq_error error;
    ascq_options options;
    if (read_options(NULL, &options, &machine, &error) != ASCQ_OK) {
        fprintf(stderr, "%s\n", error.message);
        return 2;
    }
    const ascq_blas_info info = ascq_blas();
    printf("Matmul on %s, threads: %d. %s %s has %s kernels, which libascq %s. A ratio is the "
           "median, with the least and the greatest.\n",
           ascq_isa_name(machine.isa), machine.threads, info.library, info.version, info.kernel,
           info.in_use ? "uses" : "replaces with its own");
    const char *only = argc > 1 ? argv[1] : NULL;
    if (!only || strcmp(only, "blas") == 0)
        print_blas_table();
    if (!only || strcmp(only, "hostile") == 0)
        print_hostile_table();
    if (machine.threads > 1 && (!only || strcmp(only, "threads") == 0))
        print_threads_table();
    return 0;
}
