/* Is a device's output one that a correct kernel may give, and if not, which bug does it look
 * like? docs/appendix/ranges.md derives the ranges, and docs/operators/bugs.md lists the bugs. */
#ifndef ASCQ_CHECK_H
#define ASCQ_CHECK_H

#include "ascq/call.h"

#define ASCQ_MAX_HYPOTHESES 4
#define ASCQ_MAX_WARNINGS 16
#define ASCQ_MAX_OBSERVATIONS 8
#define ASCQ_MAP_SIDE 128
#define ASCQ_MAX_SAMPLED 256

/* A wrong element, for a chart. */
typedef struct ascq_sampled_error {
    float golden;
    float value;
    float ulps; /* The steps of the format between the two; infinite if one is NaN. */
} ascq_sampled_error;

/* Shares of an output's judged elements, from 0 to 1, and samples of them. */
typedef struct ascq_output_evidence {
    /* Those that could have failed: their ranges settle at least their signs. */
    double tested_share;
    double commonest_share; /* Those with the golden's commonest value, in a sample. */
    int sampled_ranges;     /* Nonzero if the widths and `tested_share` come from a sample. */
    /* Fair samples, if some elements are wrong: of those, and of the golden. With a transport the
     * first is of this process's rank. */
    int error_count;
    ascq_sampled_error errors[ASCQ_MAX_SAMPLED];
    int golden_count;
    float goldens[ASCQ_MAX_SAMPLED];
} ascq_output_evidence;

/* How much a verdict proves. Start from ASCQ_EVIDENCE_INIT. With a transport it is of all ranks. */
typedef struct ascq_evidence {
    uint32_t struct_size;
    int warning_count; /* The library leaves room for two more, of the caller's own. */
    ascq_warning warnings[ASCQ_MAX_WARNINGS];
    ascq_output_evidence outputs[ASCQ_MAX_OUTPUTS];
    /* What is so of a failure, whatever its cause; with a transport, on this process's rank. */
    int observation_count;
    ascq_warning observations[ASCQ_MAX_OBSERVATIONS];
    int was_diagnosed; /* Nonzero if causes were looked for. */
} ascq_evidence;

/* clang-format off */
#define ASCQ_EVIDENCE_INIT \
    {sizeof(ascq_evidence), 0, {{"", ""}}, {{0, 0, 0, 0, {{0, 0, 0}}, 0, {0}}}, 0, {{"", ""}}, 0}
/* clang-format on */

/* Start from ASCQ_CHECK_OPTIONS_INIT, or pass NULL for the defaults. */
typedef struct ascq_check_options {
    uint32_t struct_size;
    int proof_only;          /* Nonzero turns the statistical test of matmuls off. */
    int no_diagnosis;        /* Nonzero tests no hypotheses. */
    int strict;              /* Nonzero fails a pass that has a warning. */
    ascq_evidence *evidence; /* Filled in with the verdict, unless it is NULL. */
} ascq_check_options;

#define ASCQ_CHECK_OPTIONS_INIT                                                                    \
    {                                                                                              \
        sizeof(ascq_check_options), 0, 0, 0, NULL                                                  \
    }

/* The tests that an element can fail, as bits. */
typedef enum ascq_test {
    ASCQ_TEST_RANGE = 1,       /* No correct device gives it. */
    ASCQ_TEST_STATISTICAL = 2, /* It is in range, but a matmul's roundings do not stray so far. */
    ASCQ_TEST_AGREEMENT = 4    /* It differs between the ranks of an all-reduce. */
} ascq_test;

/* What became of an element. */
typedef enum ascq_mark {
    ASCQ_NOT_JUDGED = 0, /* The kernel leaves it unwritten, or its rank was not given. */
    ASCQ_IDENTICAL = 1,  /* The golden's bits. Any NaN matches a NaN. */
    ASCQ_ADMISSIBLE = 2, /* Other bits, which a correct device may give. */
    ASCQ_WRONG = 3
} ascq_mark;

/* One wrong element. */
typedef struct ascq_finding {
    int rank;
    ascq_test test;
    int64_t index[ASCQ_MAX_DIMS]; /* In the output's `shape`. */
    uint32_t code;
    uint32_t golden_code;
    double value;
    double golden;
    double low; /* The values that `test` allows. Both are NaN if it allows only NaN. */
    double high;
    char inputs[ASCQ_NOTE_SIZE]; /* What it comes from, such as "x = 2.5, scale = 1". */
} ascq_finding;

/* One output, over all its ranks. */
typedef struct ascq_output_verdict {
    const char *name;
    /* One rank's elements, without data. int4 that is packed into int32 is judged as int4, and
     * a 64-bit word as two int32, the low one first. */
    ascq_tensor shape;
    int checked_ranks;                  /* 0 if the output was not given. */
    uint8_t is_checked[ASCQ_MAX_RANKS]; /* By rank. */
    int64_t identical;                  /* These four count the elements of the checked ranks. */
    int64_t admissible;
    int64_t wrong;
    int64_t not_judged;
    uint32_t failed_tests; /* Bits of ascq_test. */
    /* A matmul's mean half width of a range, over the golden's root mean square: 0.06 is 6 %. Both
     * are 0 where the sums are exact, infinite if an element may have any value, and -1 for an
     * output that has no such range. With a transport they are of all ranks. */
    double range_width;
    double statistical_width;
    /* The rest but the map is set when `wrong` is not 0. */
    ascq_finding first;
    ascq_finding worst;         /* The farthest from its range. */
    char where[ASCQ_NOTE_SIZE]; /* Such as "in the last 3 columns, on rank 2 only". */
    /* A picture of the output as a matrix, with the ranks one below another. A cell has the
     * highest ascq_mark of its elements. */
    int map_rows;
    int map_columns;
    uint8_t map[ASCQ_MAP_SIDE][ASCQ_MAP_SIDE];
} ascq_output_verdict;

/* A bug with which the model gives what the device gave. */
typedef struct ascq_hypothesis {
    const char *id; /* Constant and stable, such as "lost_k_tail". */
    char words[ASCQ_NOTE_SIZE];
    double share; /* Of the wrong elements that were tried, those it explains: up to 1. */
} ascq_hypothesis;

/* About 80 KB, and it points at nothing of the caller's. */
typedef struct ascq_verdict {
    const char *op;
    bool passed;
    int ranks;
    int output_count;
    ascq_output_verdict outputs[ASCQ_MAX_OUTPUTS];
    /* Empty, or a step that the kernel's source leaves open and on which a failure rests. */
    char inferred_step[ASCQ_NOTE_SIZE];
    int hypothesis_count;
    ascq_hypothesis hypotheses[ASCQ_MAX_HYPOTHESES]; /* The likeliest first. */
} ascq_verdict;

/* Judges what a device gave for `call`. `actual` is like the `outputs` of ascq_run, and is only
 * read. A NULL entry leaves an output unchecked, and a tensor whose `data` is NULL one rank of it,
 * as does `options->only_rank`; a call that leaves nothing to check is refused. With a transport,
 * every process must call, and gets the verdict on its own rank's outputs.
 * Returns ASCQ_OK whenever there is a verdict: look at `verdict->passed`. */
ASCQ_API ascq_status ascq_check(const ascq_call *call, const ascq_tensor *const actual[],
                                const ascq_check_options *check_options,
                                const ascq_options *options, ascq_verdict *verdict,
                                ascq_error *error);

/* Enough for the text of any verdict. */
#define ASCQ_VERDICT_TEXT_SIZE 16384

/* Writes a verdict and its warnings as lines for people, the first of which starts with PASS or
 * FAIL. As snprintf does, it cuts what does not fit in `size` bytes, and returns the whole length.
 */
ASCQ_API size_t ascq_report_text(const ascq_verdict *verdict, const ascq_evidence *evidence,
                                 char *buffer, size_t size);

/* The same without the evidence, and so with no warning but that of wide ranges. */
ASCQ_API size_t ascq_verdict_text(const ascq_verdict *verdict, char *buffer, size_t size);

/* "range", "statistical" or "agreement"; NULL for another value. */
ASCQ_API const char *ascq_test_name(ascq_test test);

#endif
