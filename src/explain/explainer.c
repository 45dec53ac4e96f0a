/* ascq_explain, and what operators tell their steps with. */
#include "explain/explainer.h"

#include "core/float_env.h"
#include "core/memory.h"
#include "explain/element.h"
#include "explain/lists.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static ascq_range public_range(range set)
{
    return (ascq_range){has_numbers(set) ? set.low : NAN, has_numbers(set) ? set.high : NAN,
                        set.has_nan, 0};
}

/* NULL if the caller has no room for it. */
static ascq_step *step_at(const explainer *self, int place)
{
    return place >= 0 && place < self->result->step_room ? &self->result->steps[place] : NULL;
}

told_step tell_step(explainer *self, const char *name, float value,
                    const told_step *const operands[], const char *format, ...)
{
    told_step told = {self->result->step_count++, "", value};
    snprintf(told.name, sizeof told.name, "%s", name);
    ascq_step *step = step_at(self, told.place);
    if (!step)
        return told;
    *step = (ascq_step){.operands = {-1, -1, -1},
                        .rank = self->rank,
                        .value = value,
                        .range = public_range(only(value))};
    memcpy(step->name, told.name, sizeof told.name);
    for (int count = 0; operands && *operands && count < ASCQ_MAX_OPERANDS; operands++)
        if ((*operands)->place >= 0)
            step->operands[count++] = (*operands)->place;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(step->operation, sizeof step->operation, format, arguments);
    va_end(arguments);
    return told;
}

static bool is_only(range set, float value)
{
    return isnan(value) ? set.has_nan && !has_numbers(set)
                        : !set.has_nan && order_of(set.low) == order_of(value) &&
                              order_of(set.high) == order_of(value);
}

void tell_range(explainer *self, const told_step *told, range allowed)
{
    ascq_step *step = step_at(self, told->place);
    if (step && !is_only(allowed, told->value)) {
        step->is_free = true;
        step->range = public_range(allowed);
    }
}

void add_note(explainer *self, const char *format, ...)
{
    ascq_explanation *result = self->result;
    if (result->note_count == ASCQ_MAX_NOTES)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result->notes[result->note_count++], ASCQ_NOTE_SIZE, format, arguments);
    va_end(arguments);
}

void hold_to_golden(explainer *self, uint32_t golden_code)
{
    self->golden_code = golden_code;
    self->allowed.likely = self->allowed.proven = only(golden_value(self));
    demand_golden(self->checker, 0, (golden_run){self->at, 1, &golden_code, 0});
}

text output_element_name(const checker *checker, int output, size_t index)
{
    const ascq_tensor *shape = output_shape(checker, output);
    return element_name(checker->verdict->outputs[output].name, shape, logical_index(shape, index));
}

/* A wrong element has the very range that it was found to miss. */
static void take_mark(explainer *self)
{
    ascq_explanation *result = self->result;
    const tally *found = tally_of(self->checker, 0, self->at.output);
    result->code = actual_code(self->checker, self->at);
    result->value = ascq_decode(result->shape.dtype, result->code);
    result->mark = found->not_judged   ? ASCQ_NOT_JUDGED
                   : found->wrong      ? ASCQ_WRONG
                   : found->admissible ? ASCQ_ADMISSIBLE
                                       : ASCQ_IDENTICAL;
    if (result->mark == ASCQ_IDENTICAL && !holds(self->allowed.likely, value_at_hand(self)))
        add_note(self, "the golden's bits pass too, unless the device's scale is far from the "
                       "golden's");
    if (result->mark != ASCQ_WRONG)
        return;
    const miss *miss = &found->first;
    result->test = miss->test;
    if (miss->test == ASCQ_TEST_AGREEMENT) {
        result->agreed = public_range(miss->allowed).low;
        return;
    }
    if (miss->test == ASCQ_TEST_RANGE)
        self->allowed.proven = miss->allowed;
    if (miss->test == ASCQ_TEST_STATISTICAL || !self->has_statistical_test)
        self->allowed.likely = miss->allowed;
    if (holds(miss->allowed, value_at_hand(self)) && miss->allowed.low != miss->allowed.high)
        add_note(self, "the device's value lies between the range's ends, but the steps cannot "
                       "give it");
}

/* Steps and ranges hold floats, which have fewer bits than an int32. */
static void restore_integers(explainer *self)
{
    ascq_explanation *result = self->result;
    ascq_step *last = step_at(self, result->step_count - 1);
    if (last)
        last->value = last->range.low = last->range.high = result->golden;
    if (is_only(self->allowed.proven, golden_value(self)))
        result->range = result->statistical_range =
            (ascq_range){result->golden, result->golden, 0, 0};
}

static void conclude(explainer *self)
{
    ascq_explanation *result = self->result;
    if (result->has_device)
        take_mark(self);
    result->golden_code = self->golden_code;
    result->golden = ascq_decode(result->shape.dtype, self->golden_code);
    result->range = public_range(self->allowed.proven);
    result->statistical_range = public_range(self->allowed.likely);
    result->has_statistical_test = self->has_statistical_test;
    if (result->shape.dtype == ASCQ_INT32)
        restore_integers(self);
}

static ascq_status explain(const checker *checker, const ascq_element *element,
                           ascq_explanation *result)
{
    const job *job = checker->job;
    explainer self = {checker, .result = result, .rank = ASCQ_ALL_RANKS};
    result->element = *element;
    TRY(find_element(checker, &result->element, &self.at));
    result->op = job->op->name;
    result->ranks = job->ranks;
    result->output = job->op->outputs[self.at.output].name;
    result->shape = *explained_shape(&self);
    result->has_device = actual_data(checker, self.at.output, self.at.rank) != NULL;
    TRY((checker->steps ? explain_list : job->op->internals->explain)(&self));
    conclude(&self);
    return ASCQ_OK;
}

static ascq_status take_arguments(const job *job, const ascq_element *element,
                                  const ascq_explanation *explanation, ascq_explanation *result)
{
    REQUIRE_POINTER(job->error, element);
    REQUIRE_POINTER(job->error, explanation);
    if (job->options.transport)
        return refuse(job->error, "options.transport is set, but an element is explained in one "
                                  "process, with the inputs of all ranks");
    TRY(overlay_struct("explanation", explanation, result, sizeof *result, job->error));
    if (result->step_room < 0 || (result->step_room && !result->steps))
        return refuse(job->error, "explanation.step_room is %d, but it must count its steps%s",
                      result->step_room, result->steps ? "" : ", which are NULL");
    *result = ascq_explanation_of(result->steps, result->step_room);
    result->struct_size = explanation->struct_size;
    return ASCQ_OK;
}

typedef struct {
    ascq_verdict verdict;
    ascq_evidence evidence;
    steps list;
} check_memory;

static ascq_status explain_job(const job *job, const ascq_element *element,
                               const ascq_tensor *const actual[],
                               const ascq_check_options *check_options,
                               ascq_explanation *explanation)
{
    static const ascq_tensor *const none[ASCQ_MAX_OUTPUTS] = {NULL};
    ascq_explanation result = ascq_explanation_of(NULL, 0);
    TRY(take_arguments(job, element, explanation, &result));
    check_memory *memory = allocate(sizeof *memory, job->error);
    if (!memory)
        return ASCQ_NO_MEMORY;
    memory->evidence = (ascq_evidence)ASCQ_EVIDENCE_INIT;
    checker checker = {
        .job = job, .explains = true, .verdict = &memory->verdict, .evidence = &memory->evidence};
    ascq_check_options chosen = ASCQ_CHECK_OPTIONS_INIT;
    ascq_status status =
        open_checker(&checker, &memory->list, actual ? actual : none, check_options, &chosen);
    if (status == ASCQ_OK)
        status = explain(&checker, element, &result);
    if (status == ASCQ_OK)
        memcpy(explanation, &result, result.struct_size);
    close_checker(&checker);
    free(memory);
    return status;
}

ascq_status ascq_explain(const ascq_call *call, const ascq_element *element,
                         const ascq_tensor *const actual[], const ascq_check_options *check_options,
                         const ascq_options *options, ascq_explanation *explanation,
                         ascq_error *error)
{
    fenv_t callers;
    enter_float_env(&callers);
    job job;
    ascq_status status = plan_job(call, options, &job, error);
    job.is_check = true;
    if (status == ASCQ_OK)
        status = explain_job(&job, element, actual, check_options, explanation);
    leave_float_env(&callers);
    return job.op ? in_context(error, job.op->name, status) : status;
}
