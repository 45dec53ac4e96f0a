#include "core/options.h"

#include "core/cpu.h"

#include <stdlib.h>

/* The enum counts from 1. */
static const char *const isa_names[] = {"scalar", "neon", "avx2", "avx512"};

static const char *const overflow_mode_names[] = {"inf_nan", "saturation"};

ascq_overflow_mode ascq_soc_overflow_mode(ascq_soc soc)
{
    return soc == ASCQ_ASCEND310P ? ASCQ_SATURATION : ASCQ_INF_NAN;
}

const char *ascq_overflow_mode_name(ascq_overflow_mode mode)
{
    return (size_t)mode - 1 < COUNT_OF(overflow_mode_names) ? overflow_mode_names[mode - 1] : NULL;
}

ascq_status ascq_overflow_mode_parse(const char *name, ascq_overflow_mode *mode, ascq_error *error)
{
    REQUIRE_POINTER(error, mode);
    int index = 0;
    TRY(find_name(NAMES(overflow_mode_names, COUNT_OF(overflow_mode_names)), "overflow mode", name,
                  &index, error));
    *mode = (ascq_overflow_mode)(index + 1);
    return ASCQ_OK;
}

const char *ascq_isa_name(ascq_isa isa)
{
    return (size_t)isa - 1 < COUNT_OF(isa_names) ? isa_names[isa - 1] : NULL;
}

ascq_status ascq_isa_parse(const char *name, ascq_isa *isa, ascq_error *error)
{
    REQUIRE_POINTER(error, isa);
    int index = 0;
    TRY(find_name(NAMES(isa_names, COUNT_OF(isa_names)), "instruction set", name, &index, error));
    *isa = (ascq_isa)(index + 1);
    return ASCQ_OK;
}

ascq_status overlay_struct(const char *name, const void *given, void *full, size_t full_size,
                           ascq_error *error)
{
    if (!given)
        return ASCQ_OK;
    uint32_t size = 0;
    memcpy(&size, given, sizeof size);
    if (size < sizeof size || size > full_size || size % sizeof size)
        return refuse(error,
                      "%s.struct_size is %u, but this library's is %zu: start from the struct's "
                      "_INIT macro, with headers no newer than the library",
                      name, size, full_size);
    memcpy((char *)full + sizeof size, (const char *)given + sizeof size, size - sizeof size);
    return ASCQ_OK;
}

static ascq_status choose_isa(ascq_isa cap, ascq_isa *isa, ascq_error *error)
{
    const char *from_environment = getenv("ASCQ_ISA");
    if (cap == ASCQ_DEFAULT_ISA && from_environment && *from_environment)
        TRY(in_context(error, "ASCQ_ISA", ascq_isa_parse(from_environment, &cap, error)));
    if (cap != ASCQ_DEFAULT_ISA && !ascq_isa_name(cap))
        return refuse(error, "options.isa is %d, but it must be an ascq_isa", (int)cap);
    *isa = cap == ASCQ_DEFAULT_ISA ? ASCQ_AVX512 : cap;
    while (!cpu_has(*isa))
        *isa = (ascq_isa)(*isa - 1);
    return ASCQ_OK;
}

ascq_status read_options(const ascq_options *given, ascq_options *options, runner *runner,
                         ascq_error *error)
{
    *options = (ascq_options)ASCQ_OPTIONS_INIT;
    TRY(overlay_struct("options", given, options, sizeof *options, error));
    if (options->soc != ASCQ_DEFAULT_SOC && !ascq_soc_name(options->soc))
        return refuse(error, "options.soc is %d, but it must be an ascq_soc", (int)options->soc);
    if (options->overflow_mode && !ascq_overflow_mode_name(options->overflow_mode))
        return refuse(error, "options.overflow_mode is %d, but it must be an ascq_overflow_mode",
                      (int)options->overflow_mode);
    if (options->threads < 0 || options->threads > ASCQ_MAX_THREADS)
        return refuse(error, "threads is %d, but it must be from 1 to %d, or 0 for the default",
                      options->threads, ASCQ_MAX_THREADS);
    *runner = (struct runner){.threads = usable_threads(options->threads),
                              .progress = options->progress,
                              .progress_context = options->progress_context,
                              .progress_share = 1.0,
                              .error = error};
    return choose_isa(options->isa, &runner->isa, error);
}

ascq_status ascq_resolve_options(const ascq_options *options, ascq_isa *isa, int *threads,
                                 ascq_error *error)
{
    REQUIRE_POINTER(error, isa);
    REQUIRE_POINTER(error, threads);
    ascq_options full;
    runner runner;
    TRY(read_options(options, &full, &runner, error));
    *isa = runner.isa;
    *threads = runner.threads;
    return ASCQ_OK;
}
