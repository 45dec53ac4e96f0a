/* One diagnosis under way: the elements that it tries, and the causes that it has found. */
#ifndef ASCQ_CHECK_CAUSES_INQUIRY_H
#define ASCQ_CHECK_CAUSES_INQUIRY_H

#include "check/op_checks.h"

/* Of an output's errors, a cause explains this part at least. */
#define LEAST_SHARE 0.9

enum {
    FAR_BITS = 4, /* An error with so many bits of chance is no near miss. */
    SCREENED = 12 /* A fault is first tried on this many errors at most. */
};

/* The samples. Those beside and below are the errors' neighbours. */
typedef enum {
    ERRORS,
    BESIDE,
    BELOW,
    OTHERS,
    SAMPLES
} sample_kind;

/* Of two causes that explain as much, the earlier kind says more. */
typedef enum {
    KNOWN_BUG,
    EDITED_STEP, /* Or a rule for the scales, which names a step as well. */
    SOLVED,      /* A number or a move that holds throughout. */
    FILLED,
    IN_PART, /* It holds around the errors, but not elsewhere. */
    IN_ONE_OUTPUT,
    FITTED,   /* It gives the errors, but not where they lie. */
    DESCRIBED /* It predicts no value. */
} standing;

typedef struct {
    const char *id;
    standing standing;
    double share;
    text words;
    double matches; /* The part of the errors that are its likeliest value. */
    double absent;  /* The part of the errors that it predicts which are not there. */
} cause;

struct diagnosis {
    const checker *checker;
    ascq_status status;
    /* While the ranks are processes that predict together. */
    const ascq_transport *transport;
    /* If set, `consider` only hands each fault's id to it. */
    const struct bug_visitor *visitor;
    bool is_of_pass; /* The admissible elements then stand for the errors. */
    effort effort;   /* Of the predictions that are made now. */
    standing tried;  /* Of what `consider` is given now. */
    size_t starts[SAMPLES + 1];
    probe *probes;
    probe *sound;                    /* The same elements, without a fault. */
    uint32_t wrong_outputs;          /* As bits. */
    double judged[ASCQ_MAX_OUTPUTS]; /* The elements that the others were drawn from. */
    int cause_count;
    cause causes[ASCQ_MAX_HYPOTHESES];
    cause partial; /* The best fault that explains too few of the errors. */
};

static inline size_t sample_size(const diagnosis *diagnosis, sample_kind kind)
{
    return diagnosis->starts[kind + 1] - diagnosis->starts[kind];
}

static inline const format *format_at(const checker *checker, int output)
{
    return &format_table[output_shape(checker, output)->dtype];
}

/* ---- probes.c */

/* Draws the samples, and predicts them without a fault. Free `probes` whatever the status. */
void open_probes(diagnosis *diagnosis, size_t others);

/* Lets the caller cancel. With a transport, all ranks call it together. */
bool goes_on(diagnosis *diagnosis);

/* The operator's prediction, unless the diagnosis has failed. */
void predict(diagnosis *diagnosis, fault fault, probe *probes, size_t count);

/* False for an element whose golden was not kept. An admissible one counts as its own golden. */
bool find_golden(const checker *checker, position at, uint32_t *code);

/* Up to `most` wrong elements around `anchor`, which is the first, `stride` apart or a multiple.
 * They keep to its aligned `stretch` of elements. Returns how many. */
size_t wrong_around(const checker *checker, position anchor, size_t stride, size_t stretch,
                    probe *probes, size_t most);

/* Whether a predictor, of one element, leaves most right elements right that lie among those. */
typedef void element_predictor(const void *context, probe *probe);
bool spares_right_ones(const checker *checker, const probe *wrong, size_t count, size_t stride,
                       element_predictor *predictor, const void *context);

/* The first error of an output, and then a fair sample. False past the last. */
bool find_anchor(const checker *checker, int output, size_t number, position *anchor);

/* ---- fit.c */

/* Fills in probes, which lie in the diagnosis's own. */
typedef void predictor(diagnosis *diagnosis, const void *context, probe *probes, size_t count);

/* How a prediction fits the device. */
typedef struct {
    double share;
    double matches;
    double absent;
    double errors;      /* How many it explains, */
    double far_bits;    /* and the bits of their values alone. */
    double bits;        /* Chance fits so well once in 2^bits. */
    uint32_t explained; /* The outputs of whose errors it explains LEAST_SHARE, */
    uint32_t refuted;   /* those that lack errors which it predicts, */
    uint32_t local;     /* and those of them that have them all around each error. */
} fit;

/* Of the `outputs`, as bits. With a transport, all ranks call it together. */
fit weigh(diagnosis *diagnosis, predictor *predictor, const void *context, uint32_t outputs);

/* The predictor whose context is a fault. */
predictor predict_fault;

bool explains(const checker *checker, const probe *probe);

/* How unlikely a wrong value is to lie by chance in a probe's range, which holds it. */
double bits_of_hit(const checker *checker, const probe *faulty, float golden);

/* ---- ranking.c */

/* Keeps the best few, one of each id. */
void keep_cause(diagnosis *diagnosis, const cause *found);

/* Whether a cause of this standing, or a better one, leaves next to no error open. */
bool is_settled(const diagnosis *diagnosis, standing least);

void observe(diagnosis *diagnosis, const char *id, const char *words, ...) PRINTF_LIKE(3);

/* Puts the causes in the verdict. */
void close_causes(diagnosis *diagnosis);

/* As in "y and scale". */
text output_names(const checker *checker, uint32_t outputs);

/* ---- unwritten.c */

/* Whether an element lies in a stretch of one code that a buffer may have been filled with. */
bool looks_unwritten(const checker *checker, position at);

/* The same, without the last few elements of an output, which may be so by chance. */
bool is_in_filled_run(const checker *checker, position at);

#endif
