/* Which chip a call models, and how this machine computes it. */
#ifndef ASCQ_OPTIONS_H
#define ASCQ_OPTIONS_H

#include "ascq/status.h"

typedef enum ascq_soc {
    ASCQ_DEFAULT_SOC = 0, /* The operator's own default. */
    ASCQ_ASCEND310P = 1,
    ASCQ_ASCEND910B = 2,
    ASCQ_ASCEND910_93 = 3,
    ASCQ_ASCEND950 = 4,
    ASCQ_KIRINX90 = 5,
    ASCQ_KIRIN9030 = 6
} ascq_soc;

/* What a device makes of a float16 or bfloat16 result that is not finite. See docs/formats.md. */
typedef enum ascq_overflow_mode {
    ASCQ_DEFAULT_OVERFLOW_MODE = 0, /* The chip's own. */
    ASCQ_INF_NAN = 1,               /* It stays infinite or NaN. */
    ASCQ_SATURATION = 2             /* An infinity becomes the largest value, and NaN zero. */
} ascq_overflow_mode;

/* A cap on the instruction set. It changes the speed and never the result. */
typedef enum ascq_isa {
    ASCQ_DEFAULT_ISA = 0, /* The environment's ASCQ_ISA, else the best that the CPU has. */
    ASCQ_SCALAR = 1,      /* The reference models. */
    ASCQ_NEON = 2,
    ASCQ_AVX2 = 3,
    ASCQ_AVX512 = 4
} ascq_isa;

#define ASCQ_ANY_KEY (-1)
#define ASCQ_ALL_RANKS (-1)
#define ASCQ_MAX_THREADS 1024

/* Called now and then on the calling thread, with `done` from 0 to 1. False cancels the call. */
typedef bool (*ascq_progress)(void *context, double done);

struct ascq_transport;

/* Start from ASCQ_OPTIONS_INIT, or pass NULL for the defaults. `struct_size` lets a later library
 * tell which fields a caller knows, here and in each operator's attributes. */
typedef struct ascq_options {
    uint32_t struct_size;
    ascq_soc soc;
    int key;                /* Forces a tiling key; one whose condition fails is refused. */
    int no_hardware_limits; /* Nonzero lifts the limits that only the device's tiling has. */
    ascq_isa isa;
    int threads;   /* 0 takes OpenMP's count, which OMP_NUM_THREADS sets. */
    int only_rank; /* In a collective, computes one rank's outputs; the others need no buffer. */
    int reserved;
    ascq_progress progress;
    void *progress_context;
    const struct ascq_transport *transport; /* Set when each rank is a process; see transport.h. */
    ascq_overflow_mode overflow_mode;
    int reserved_2;
} ascq_options;

#define ASCQ_OPTIONS_INIT                                                                          \
    {                                                                                              \
        sizeof(ascq_options), ASCQ_DEFAULT_SOC, ASCQ_ANY_KEY, 0, ASCQ_DEFAULT_ISA, 0,              \
            ASCQ_ALL_RANKS, 0, NULL, NULL, NULL, ASCQ_DEFAULT_OVERFLOW_MODE, 0                     \
    }

/* CANN's name for a chip, such as "ascend910b"; NULL for ASCQ_DEFAULT_SOC or an unknown one. */
ASCQ_API const char *ascq_soc_name(ascq_soc soc);

/* Reads a chip's name in any letter case, also as a device gives it, such as "Ascend910B4". */
ASCQ_API ascq_status ascq_soc_parse(const char *name, ascq_soc *soc, ascq_error *error);

/* The mode that a chip starts in. */
ASCQ_API ascq_overflow_mode ascq_soc_overflow_mode(ascq_soc soc);

/* "inf_nan" or "saturation"; NULL for ASCQ_DEFAULT_OVERFLOW_MODE or an unknown one. */
ASCQ_API const char *ascq_overflow_mode_name(ascq_overflow_mode mode);

/* Reads a mode's name, in any letter case. */
ASCQ_API ascq_status ascq_overflow_mode_parse(const char *name, ascq_overflow_mode *mode,
                                              ascq_error *error);

/* A name such as "avx2"; NULL for ASCQ_DEFAULT_ISA or an unknown one. */
ASCQ_API const char *ascq_isa_name(ascq_isa isa);

/* Reads an instruction set's name, in any letter case. */
ASCQ_API ascq_status ascq_isa_parse(const char *name, ascq_isa *isa, ascq_error *error);

/* The instruction set and the number of threads that a call with these options would use. */
ASCQ_API ascq_status ascq_resolve_options(const ascq_options *options, ascq_isa *isa, int *threads,
                                          ascq_error *error);

#endif
