#include "ascq/matmul.h"
#include "ascq/version.h"
#include "cli/case.h"
#include "core/cpu.h"

#include <stdio.h>
#include <unistd.h>

typedef struct {
    ascq_isa isa;
    int threads;
    ascq_blas_info blas;
    bool has_mpi;
    warning_list warnings;
} machine;

static json_t *machine_json(const machine *facts)
{
    json_t *isas = json_array();
    for (int isa = ASCQ_SCALAR; isa < ISA_COUNT; isa++)
        if (cpu_has(isa))
            json_array_append_new(isas, json_string(ascq_isa_name(isa)));
    const ascq_blas_info *blas = &facts->blas;
    return json_pack("{s:s, s:i, s:s, s:o, s:i, s:{s:s, s:s, s:s, s:s, s:b, s:b}, s:b, s:o}",
                     "version", ascq_version(), "case_format", CASE_FORMAT, "isa",
                     ascq_isa_name(facts->isa), "available_isas", isas, "threads", facts->threads,
                     "blas", "library", blas->library, "version", blas->version, "kernel",
                     blas->kernel, "threading", blas->threading, "slow_fallback",
                     blas->slow_fallback, "in_use", blas->in_use, "mpi", facts->has_mpi, "warnings",
                     warnings_json(&facts->warnings));
}

static void print_machine(const machine *facts)
{
    const ascq_blas_info *blas = &facts->blas;
    printf("version          %s\n", ascq_version());
    printf("instruction set  %s\n", ascq_isa_name(facts->isa));
    printf("threads          %d\n", facts->threads);
    printf("BLAS             %s %s, %s kernels, %s%s\n", blas->library, blas->version, blas->kernel,
           blas->threading, blas->in_use ? "" : "; libascq's own kernels take its place");
    printf("MPI              %s\n", facts->has_mpi ? "yes" : "no: built without it");
}

static ascq_status info(invocation *call)
{
    TRY(require_words(call, 0, 0));
    path program;
    machine facts = {.blas = ascq_blas()};
    facts.has_mpi = find_mpi_program(&program, NULL) == ASCQ_OK && access(program.chars, X_OK) == 0;
    TRY(ascq_resolve_options(&call->options, &facts.isa, &facts.threads, call->error));
    if (facts.blas.slow_fallback)
        add_warning(&facts.warnings, WARNING_ASSUMED,
                    "OpenBLAS %s has fallen back to its slow %s kernels on this CPU; libascq "
                    "uses its own instead, and no result changes",
                    facts.blas.version, facts.blas.kernel);
    print_warnings(&facts.warnings);
    if (call->json)
        print_json(machine_json(&facts));
    else
        print_machine(&facts);
    return ASCQ_OK;
}

const command command_info = {
    .name = "info",
    .summary = "print the version, and the instruction set, threads and BLAS in use",
    .usage = "ascq info",
    .about = "These change the speed, and never a result. ASCQ_ISA caps the instruction set, and\n"
             "OMP_NUM_THREADS sets the threads.",
    .examples = "ascq info --json",
    .takes = TAKES_MACHINE | TAKES_JSON,
    .run = info,
};
