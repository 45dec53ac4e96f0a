/* libascq_mpi: the collectives with one MPI process a rank. See docs/api.md.
 *
 * Every process of the communicator makes the same call, with its own rank's tensors, and gets the
 * bytes that the one-process call gives that rank. If one is refused, fails or is cancelled, or if
 * the calls differ, all return the same status, and the message names the rank. Only the calling
 * thread uses MPI, so MPI_THREAD_FUNNELED is enough. The caller's own messages are not touched. */
#ifndef ASCQ_MPI_H
#define ASCQ_MPI_H

#include "ascq/mc2.h"
#include "ascq/mc2_aclnn.h"
#include "ascq/quant_all_reduce.h"
#include "ascq/quant_reduce_scatter.h"
#include "ascq/transport.h"

#include <mpi.h>

/* ascq_matmul_all_reduce for this process's rank. */
ASCQ_API ascq_status ascq_mpi_matmul_all_reduce(MPI_Comm comm, const ascq_tensor *a,
                                                const ascq_tensor *b, const ascq_mc2_attrs *attrs,
                                                const ascq_tensor *c, const ascq_options *options,
                                                ascq_error *error);

/* ascq_matmul_reduce_scatter for this process's rank. */
ASCQ_API ascq_status ascq_mpi_matmul_reduce_scatter(MPI_Comm comm, const ascq_tensor *a,
                                                    const ascq_tensor *b,
                                                    const ascq_mc2_attrs *attrs,
                                                    const ascq_tensor *c,
                                                    const ascq_options *options, ascq_error *error);

/* ascq_all_gather_matmul for this process's rank. */
ASCQ_API ascq_status ascq_mpi_all_gather_matmul(MPI_Comm comm, const ascq_tensor *a,
                                                const ascq_tensor *b, const ascq_mc2_attrs *attrs,
                                                const ascq_tensor *c, const ascq_tensor *gather_a,
                                                const ascq_options *options, ascq_error *error);

/* ascq_quant_all_reduce for this process's rank. */
ASCQ_API ascq_status ascq_mpi_quant_all_reduce(MPI_Comm comm, const ascq_tensor *x,
                                               const ascq_tensor *scales,
                                               const ascq_quant_all_reduce_attrs *attrs,
                                               const ascq_tensor *output,
                                               const ascq_options *options, ascq_error *error);

/* ascq_quant_reduce_scatter for this process's rank. */
ASCQ_API ascq_status ascq_mpi_quant_reduce_scatter(MPI_Comm comm, const ascq_tensor *x,
                                                   const ascq_tensor *scales,
                                                   const ascq_quant_reduce_scatter_attrs *attrs,
                                                   const ascq_tensor *output,
                                                   const ascq_options *options, ascq_error *error);

/* ascq_mm_all_reduce for this process's rank. */
ASCQ_API ascq_status ascq_mpi_mm_all_reduce(MPI_Comm comm, const ascq_tensor *x1,
                                            const ascq_tensor *x2, const ascq_tensor *bias,
                                            const ascq_tensor *x3, const ascq_tensor *dequant_scale,
                                            const ascq_tensor *pertoken_scale,
                                            const ascq_tensor *comm_quant_scale_1,
                                            const ascq_tensor *comm_quant_scale_2,
                                            const ascq_mm_reduce_attrs *attrs, const ascq_tensor *y,
                                            const ascq_options *options, ascq_error *error);

/* ascq_mm_reduce_scatter for this process's rank. */
ASCQ_API ascq_status ascq_mpi_mm_reduce_scatter(
    MPI_Comm comm, const ascq_tensor *x1, const ascq_tensor *x2, const ascq_tensor *bias,
    const ascq_tensor *x1_scale, const ascq_tensor *x2_scale, const ascq_mm_reduce_attrs *attrs,
    const ascq_tensor *y, const ascq_options *options, ascq_error *error);

/* ascq_all_gather_mm for this process's rank. */
ASCQ_API ascq_status ascq_mpi_all_gather_mm(MPI_Comm comm, const ascq_tensor *x1,
                                            const ascq_tensor *x2, const ascq_tensor *bias,
                                            const ascq_tensor *x1_scale,
                                            const ascq_tensor *x2_scale,
                                            const ascq_all_gather_mm_attrs *attrs,
                                            const ascq_tensor *y, const ascq_tensor *gather_out,
                                            const ascq_options *options, ascq_error *error);

/* Makes a transport for `ascq_options.transport`, with which ascq_run and ascq_check work over a
 * duplicate of `comm`. Every process must call it. MPI's errors go to the handler of `comm`. */
ASCQ_API ascq_status ascq_mpi_open(MPI_Comm comm, ascq_transport *transport, ascq_error *error);

/* Frees that duplicate. Every process must call it, before MPI_Finalize. */
ASCQ_API void ascq_mpi_close(ascq_transport *transport);

#endif
