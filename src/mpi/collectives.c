#include "ascq/mpi.h"

#include "core/status.h"

#include <string.h>

/* `call` is complete but for its ranks. */
static ascq_status run(MPI_Comm comm, ascq_call call, const ascq_tensor *const outputs[],
                       const ascq_options *given, ascq_error *error)
{
    ascq_transport transport;
    TRY(ascq_mpi_open(comm, &transport, error));
    ascq_options options = ASCQ_OPTIONS_INIT;
    const bool is_readable =
        !given || (given->struct_size && given->struct_size <= sizeof options &&
                   given->struct_size % sizeof given->struct_size == 0);
    if (given && is_readable)
        memcpy(&options, given, given->struct_size);
    options.struct_size = sizeof options;
    options.transport = &transport;
    call.ranks = transport.ranks;
    /* The other ranks wait to hear of a refusal, so even then a call is made. */
    const ascq_status status = ascq_run(is_readable ? &call : NULL, outputs, &options, error);
    ascq_mpi_close(&transport);
    return is_readable ? status : ascq_run(&call, outputs, given, error);
}

ascq_status ascq_mpi_matmul_all_reduce(MPI_Comm comm, const ascq_tensor *a, const ascq_tensor *b,
                                       const ascq_mc2_attrs *attrs, const ascq_tensor *c,
                                       const ascq_options *options, ascq_error *error)
{
    return run(comm, ascq_matmul_all_reduce_call(0, a, b, attrs), &c, options, error);
}

ascq_status ascq_mpi_matmul_reduce_scatter(MPI_Comm comm, const ascq_tensor *a,
                                           const ascq_tensor *b, const ascq_mc2_attrs *attrs,
                                           const ascq_tensor *c, const ascq_options *options,
                                           ascq_error *error)
{
    return run(comm, ascq_matmul_reduce_scatter_call(0, a, b, attrs), &c, options, error);
}

ascq_status ascq_mpi_all_gather_matmul(MPI_Comm comm, const ascq_tensor *a, const ascq_tensor *b,
                                       const ascq_mc2_attrs *attrs, const ascq_tensor *c,
                                       const ascq_tensor *gather_a, const ascq_options *options,
                                       ascq_error *error)
{
    return run(comm, ascq_all_gather_matmul_call(0, a, b, attrs),
               (const ascq_tensor *[]){c, gather_a}, options, error);
}

ascq_status ascq_mpi_quant_all_reduce(MPI_Comm comm, const ascq_tensor *x,
                                      const ascq_tensor *scales,
                                      const ascq_quant_all_reduce_attrs *attrs,
                                      const ascq_tensor *output, const ascq_options *options,
                                      ascq_error *error)
{
    return run(comm, ascq_quant_all_reduce_call(0, x, scales, attrs), &output, options, error);
}

ascq_status ascq_mpi_quant_reduce_scatter(MPI_Comm comm, const ascq_tensor *x,
                                          const ascq_tensor *scales,
                                          const ascq_quant_reduce_scatter_attrs *attrs,
                                          const ascq_tensor *output, const ascq_options *options,
                                          ascq_error *error)
{
    return run(comm, ascq_quant_reduce_scatter_call(0, x, scales, attrs), &output, options, error);
}

ascq_status ascq_mpi_mm_all_reduce(MPI_Comm comm, const ascq_tensor *x1, const ascq_tensor *x2,
                                   const ascq_tensor *bias, const ascq_tensor *x3,
                                   const ascq_tensor *dequant_scale,
                                   const ascq_tensor *pertoken_scale,
                                   const ascq_tensor *comm_quant_scale_1,
                                   const ascq_tensor *comm_quant_scale_2,
                                   const ascq_mm_reduce_attrs *attrs, const ascq_tensor *y,
                                   const ascq_options *options, ascq_error *error)
{
    return run(comm,
               ascq_mm_all_reduce_call(0, x1, x2, bias, x3, dequant_scale, pertoken_scale,
                                       comm_quant_scale_1, comm_quant_scale_2, attrs),
               &y, options, error);
}

ascq_status ascq_mpi_mm_reduce_scatter(MPI_Comm comm, const ascq_tensor *x1, const ascq_tensor *x2,
                                       const ascq_tensor *bias, const ascq_tensor *x1_scale,
                                       const ascq_tensor *x2_scale,
                                       const ascq_mm_reduce_attrs *attrs, const ascq_tensor *y,
                                       const ascq_options *options, ascq_error *error)
{
    return run(comm, ascq_mm_reduce_scatter_call(0, x1, x2, bias, x1_scale, x2_scale, attrs), &y,
               options, error);
}

ascq_status ascq_mpi_all_gather_mm(MPI_Comm comm, const ascq_tensor *x1, const ascq_tensor *x2,
                                   const ascq_tensor *bias, const ascq_tensor *x1_scale,
                                   const ascq_tensor *x2_scale,
                                   const ascq_all_gather_mm_attrs *attrs, const ascq_tensor *y,
                                   const ascq_tensor *gather_out, const ascq_options *options,
                                   ascq_error *error)
{
    return run(comm, ascq_all_gather_mm_call(0, x1, x2, bias, x1_scale, x2_scale, attrs),
               (const ascq_tensor *[]){y, gather_out}, options, error);
}
