#include "gemm/blas.h"

#include "ascq/matmul.h"
#include "core/cpu.h"
#include "core/status.h"
#include "core/util.h"

#include <cblas.h>
#include <stdatomic.h>
#include <stdio.h>
#include <strings.h>

/* OpenBLAS has a fixed number of buffers, and prints or exits when its callers outnumber them. */
enum {
    MOST_CALLERS = 48
};

/* The names that OpenBLAS falls back to. One that is not here is taken to be new, and good. */
static const struct {
    const char *name;
    ascq_isa widest;
} old_kernels[] = {
    {"Katmai", ASCQ_SCALAR},       {"Prescott", ASCQ_SCALAR},   {"Core2", ASCQ_SCALAR},
    {"Penryn", ASCQ_SCALAR},       {"Dunnington", ASCQ_SCALAR}, {"Nehalem", ASCQ_SCALAR},
    {"Opteron", ASCQ_SCALAR},      {"Barcelona", ASCQ_SCALAR},  {"Sandybridge", ASCQ_SCALAR},
    {"Atom", ASCQ_SCALAR},         {"generic", ASCQ_SCALAR},    {"Unknown", ASCQ_SCALAR},
    {"Opteron_SSE3", ASCQ_SCALAR}, {"Haswell", ASCQ_AVX2},      {"Zen", ASCQ_AVX2},
};

static bool is_slow_fallback(void)
{
    const char *name = openblas_get_corename();
    const ascq_isa widest = cpu_has(ASCQ_AVX512) ? ASCQ_AVX512
                            : cpu_has(ASCQ_AVX2) ? ASCQ_AVX2
                                                 : ASCQ_SCALAR;
    for (size_t i = 0; i < COUNT_OF(old_kernels); i++)
        if (strcasecmp(name, old_kernels[i].name) == 0)
            return old_kernels[i].widest < widest;
    return false;
}

/* The OpenMP build follows the calling thread's setting. The pthreads build has one for the whole
 * process, which is not the library's to change. The serial build may lack locks. */
static bool keeps_to_the_calling_thread(void)
{
    const int threading = openblas_get_parallel();
    return threading == OPENBLAS_OPENMP ||
           (threading == OPENBLAS_THREAD && openblas_get_num_threads() == 1);
}

bool blas_is_fit(void)
{
    return keeps_to_the_calling_thread() && !is_slow_fallback();
}

ascq_blas_info ascq_blas(void)
{
    const int threading = openblas_get_parallel();
    ascq_blas_info info = {.library = "OpenBLAS",
                           .version = "unknown",
                           .slow_fallback = is_slow_fallback(),
                           .in_use = blas_is_fit()};
    (void)sscanf(openblas_get_config(), "OpenBLAS %31s", info.version);
    snprintf(info.kernel, sizeof info.kernel, "%s", openblas_get_corename());
    snprintf(info.threading, sizeof info.threading, "%s",
             threading == OPENBLAS_OPENMP   ? "openmp"
             : threading == OPENBLAS_THREAD ? "pthreads"
                                            : "serial");
    return info;
}

ascq_status explain_blas_fault(ascq_error *error, ascq_status status)
{
    if (status != ASCQ_BLAS_FAULT)
        return status;
    const ascq_blas_info blas = ascq_blas();
    return fail(error, status,
                "%s %s, with its %s kernels, returned a product that fails its checksum: use a "
                "newer OpenBLAS, or pick other kernels with OPENBLAS_CORETYPE, or set "
                "ASCQ_ISA=scalar, which uses no BLAS",
                blas.library, blas.version, blas.kernel);
}

typedef struct {
    enum CBLAS_TRANSPOSE order;
    blasint stride;
} blas_layout;

static blas_layout layout_of(panel matrix, size_t rows, size_t columns)
{
    if (matrix.column_stride == 1 && matrix.row_stride >= columns)
        return (blas_layout){CblasNoTrans, (blasint)matrix.row_stride};
    return (blas_layout){CblasTrans, (blasint)max_size(matrix.column_stride, rows)};
}

static void call_gemm(const panel_sum *sum, panel a, panel b, size_t depth)
{
    const blas_layout left = layout_of(a, sum->rows, depth);
    const blas_layout right = layout_of(b, depth, sum->columns);
    const blasint m = (blasint)sum->rows;
    const blasint n = (blasint)sum->columns;
    const float keep = sum->depth ? 1.0f : 0.0f;
    if (sum->precision == PANEL_FLOAT)
        cblas_sgemm(CblasRowMajor, left.order, right.order, m, n, (blasint)depth, 1.0f, a.data,
                    left.stride, b.data, right.stride, keep, sum->values, (blasint)sum->stride);
    else
        cblas_dgemm(CblasRowMajor, left.order, right.order, m, n, (blasint)depth, 1.0, a.data,
                    left.stride, b.data, right.stride, keep, sum->values, (blasint)sum->stride);
}

bool blas_add_product(const panel_sum *sum, panel a, panel b, size_t depth)
{
    static atomic_int callers;
    const bool has_room = atomic_fetch_add(&callers, 1) < MOST_CALLERS;
    if (has_room)
        call_gemm(sum, a, b, depth);
    atomic_fetch_sub(&callers, 1);
    return has_room;
}
