/* One explanation under way. An operator tells its steps, and has the judge of its checks note the
 * element, and no other of that output. So the mark is the one that a check gives. */
#ifndef ASCQ_EXPLAIN_EXPLAINER_H
#define ASCQ_EXPLAIN_EXPLAINER_H

#include "ascq/explain.h"
#include "check/unit_judge.h"

typedef struct explainer {
    const checker *checker;
    position at;
    ascq_explanation *result;
    int rank; /* Of the steps that are told next. */
    /* The operator sets these. */
    uint32_t golden_code;
    allowed_ranges allowed;
    bool has_statistical_test;
} explainer;

/* A step that was told. */
typedef struct {
    int place;
    char name[sizeof(ascq_step){0}.name];
    float value;
} told_step;

/* `operands` ends with NULL, and may be NULL. */
told_step tell_step(explainer *self, const char *name, float value,
                    const told_step *const operands[], const char *format, ...) PRINTF_LIKE(5);

#define OPERANDS(...) ((const told_step *const[]){__VA_ARGS__, NULL})

/* "P3" */
static inline text numbered(const char *letter, int number)
{
    text name = {""};
    text_append(&name, "%s%d", letter, number);
    return name;
}

/* Says what a device may get in a step. */
void tell_range(explainer *self, const told_step *told, range allowed);

void add_note(explainer *self, const char *format, ...) PRINTF_LIKE(2);

static inline const ascq_tensor *explained_shape(const explainer *self)
{
    return output_shape(self->checker, self->at.output);
}

static inline float golden_value(const explainer *self)
{
    return decode(format_of(explained_shape(self)->dtype), self->golden_code);
}

/* The device's value if it was given, else the golden. */
static inline float value_at_hand(const explainer *self)
{
    return self->result->has_device ? actual_value(self->checker, self->at) : golden_value(self);
}

/* Where only the golden's bits are right: sets the golden and the ranges, and judges. */
void hold_to_golden(explainer *self, uint32_t golden_code);

/* "y[3, 17]", for an element by its index in storage order. */
text output_element_name(const checker *checker, int output, size_t index);

#endif
