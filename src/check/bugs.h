/* Known bugs, and how the diagnosis tries one. docs/operators/bugs.md describes each. */
#ifndef ASCQ_CHECK_BUGS_H
#define ASCQ_CHECK_BUGS_H

#include "check/checker.h"

typedef struct fault fault;

typedef struct bug {
    const char *id; /* Stable, since users' programs test for it. */
    /* A bug of a list of steps. It makes one of its variants of a copy, and says what it did; or
     * leaves the list as it is and returns false, where that variant cannot be. */
    bool (*edit)(struct steps *s, int variant, text *words);
    int variants;
    /* A bug of an output's last cast. */
    float (*cast)(fault fault, encoding to, float value);
} bug;

/* One way to have a bug. The two numbers mean what the bug says. */
struct fault {
    const bug *bug; /* NULL for a sound kernel. */
    int variant;
    int64_t amount;
};

/* An element on which faults are tried. */
typedef struct {
    position at;
    float likeliest;      /* With the fault, on a device that takes no freedom. */
    range allowed;        /* With the fault, on a usual device. NO_VALUE if that cannot be told. */
    bool is_unwritten;    /* With the fault, the kernel does not write it. */
    float uncast;         /* `likeliest` before the last cast, or NaN. */
    float rank_roundings; /* What the roundings of a sum over ranks add to `likeliest`. */
    float sort_key;       /* While a sample is drawn. */
} probe;

/* What is asked of a prediction. */
typedef enum {
    IN_FULL,  /* A cause may rest on it. */
    SCREENING /* It only sorts hopeless faults out, so a guess will do. */
} effort;

static inline probe untold_probe(position at)
{
    return (probe){.at = at, .likeliest = NAN, .allowed = NO_VALUE, .uncast = NAN};
}

static inline void predict_exactly(probe *probe, float value)
{
    probe->likeliest = value;
    probe->allowed = only(value);
}

typedef struct diagnosis diagnosis;

/* Tries a fault, and keeps it with these words if it explains the errors. */
void consider(diagnosis *diagnosis, fault fault, const char *words, ...) PRINTF_LIKE(3);

/* The same with each variant of the edits of a table, which ends with a row that has no id. */
void try_edits(diagnosis *diagnosis, const bug *table);
void try_edit(diagnosis *diagnosis, const bug *row);

/* The faults of the cast into an output. */
void consider_cast_faults(diagnosis *diagnosis, encoding to);

static inline bool is_in_cast(fault fault)
{
    return fault.bug && fault.bug->cast;
}

/* Whether the fault is a cast that is not to nearest. */
bool rounds_one_way(fault fault);

/* The value that a cast gives with a fault; a fault of another step changes nothing. */
static inline float faulty_cast(fault fault, encoding to, float value)
{
    return is_in_cast(fault) ? fault.bug->cast(fault, to, value) : cast_value(to, value);
}

#endif
