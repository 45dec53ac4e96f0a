/* An explanation as lines for people. */
#include "explain/words.h"

#include "core/float_env.h"
#include "core/options.h"
#include "core/tensor.h"
#include "core/util.h"

#include <math.h>

enum {
    WIDEST_OPERATION = 32 /* A longer one has a line to itself. */
};

const char *ascq_mark_name(ascq_mark mark)
{
    static const char *const names[] = {"not_judged", "identical", "admissible", "wrong"};
    return (unsigned)mark < COUNT_OF(names) ? names[mark] : NULL;
}

text number_text(double value)
{
    if (isnan(value))
        return (text){"nan"};
    if (value == 0 || value != rint(value) || fabs(value) > 0x1p31)
        return float_text((float)value);
    text whole = {""};
    text_append(&whole, "%lld", (long long)value);
    return whole;
}

text range_text(const ascq_range *range)
{
    if (isnan(range->low))
        return (text){"only NaN"};
    if (range->low == -INFINITY && range->high == INFINITY && range->has_nan)
        return (text){"any value"};
    text words = {""};
    text_append(&words, "[%s, %s]%s", number_text(range->low).chars, number_text(range->high).chars,
                range->has_nan ? " or NaN" : "");
    return words;
}

text coded_text(ascq_dtype dtype, double value, uint32_t code)
{
    text words = number_text(value);
    text_append(&words, " (0x%0*X)", ascq_dtype_bits(dtype) / 4, code);
    return words;
}

text explained_name(const ascq_explanation *explanation)
{
    ascq_tensor index = explanation->shape;
    memcpy(index.shape, explanation->element.index, sizeof index.shape);
    text name = {""};
    text_append(&name, "%s%s", explanation->output, shape_text(&index).chars);
    if (explanation->ranks > 1)
        text_append(&name, " on rank %d", explanation->element.rank);
    return name;
}

text mark_text(const ascq_explanation *explanation)
{
    text words = {""};
    text_append(&words, "%s",
                explanation->mark == ASCQ_NOT_JUDGED ? "not judged"
                                                     : ascq_mark_name(explanation->mark));
    if (explanation->test == ASCQ_TEST_AGREEMENT)
        text_append(&words, ": an earlier rank has %s", number_text(explanation->agreed).chars);
    else if (explanation->test)
        text_append(&words, " by the %s test", ascq_test_name(explanation->test));
    return words;
}

text part_name(int rank)
{
    text name = {""};
    if (rank == ASCQ_ALL_RANKS)
        return (text){"the sum"};
    text_append(&name, "rank %d", rank);
    return name;
}

typedef struct {
    int name;
    int operation;
    int value;
} column_widths;

static void widen(int *width, const char *words, size_t most)
{
    const size_t length = strlen(words);
    if (length <= most && (int)length > *width)
        *width = (int)length;
}

static void print_step(printout *to, const ascq_step *step, column_widths widths)
{
    print_to(to, "  %-*s = %-*s", widths.name, step->name, widths.operation, step->operation);
    if ((int)strlen(step->operation) > widths.operation)
        print_to(to, "\n  %*s", widths.name + 3 + widths.operation, "");
    print_to(to, " = %-*s", step->is_free ? widths.value : 0, number_text(step->value).chars);
    print_to(to, "%s%s\n", step->is_free ? "  may be " : "",
             step->is_free ? range_text(&step->range).chars : "");
}

static void print_steps(printout *to, const ascq_explanation *explanation)
{
    const ascq_step *steps = explanation->steps;
    const int count =
        (int)min_size((size_t)explanation->step_count, (size_t)explanation->step_room);
    column_widths widths = {0};
    for (int i = 0; i < count; i++) {
        widen(&widths.name, steps[i].name, SIZE_MAX);
        widen(&widths.operation, steps[i].operation, WIDEST_OPERATION);
        widen(&widths.value, number_text(steps[i].value).chars, SIZE_MAX);
    }
    for (int i = 0, rank = ASCQ_ALL_RANKS; i < count; rank = steps[i++].rank) {
        if (steps[i].rank != rank)
            print_to(to, "%s:\n", part_name(steps[i].rank).chars);
        print_step(to, &steps[i], widths);
    }
    if (count < explanation->step_count)
        print_to(to, "  and %d more steps\n", explanation->step_count - count);
}

static void print_explanation(printout *to, const ascq_explanation *known)
{
    const ascq_dtype dtype = known->shape.dtype;
    print_to(to, "%s of %s, %s\n", explained_name(known).chars, known->op,
             tensor_text(&known->shape).chars);
    print_steps(to, known);
    print_to(to, "golden: %s\nrange: %s\n",
             coded_text(dtype, known->golden, known->golden_code).chars,
             range_text(&known->range).chars);
    if (known->has_statistical_test)
        print_to(to, "statistical range: %s\n", range_text(&known->statistical_range).chars);
    if (known->has_device)
        print_to(to, "device: %s, %s\n", coded_text(dtype, known->value, known->code).chars,
                 mark_text(known).chars);
    for (int i = 0; i < known->note_count && i < ASCQ_MAX_NOTES; i++)
        print_to(to, "note: %.*s\n", ASCQ_NOTE_SIZE, known->notes[i]);
}

size_t ascq_explanation_text(const ascq_explanation *explanation, char *buffer, size_t size)
{
    printout to = printout_in(buffer, size);
    ascq_explanation known = ascq_explanation_of(NULL, 0);
    if (overlay_struct("explanation", explanation, &known, sizeof known, NULL) != ASCQ_OK ||
        !known.op)
        return 0;
    fenv_t callers;
    enter_float_env(&callers);
    print_explanation(&to, &known);
    leave_float_env(&callers);
    return to.length;
}
