/* Prints a line for each operator: its name, and the ids of the known bugs that the diagnosis tries
 * on its sample calls. scripts/update_docs.py puts them on the operators' pages. */
#include "check/diagnosis.h"
#include "check/op_checks.h"
#include "steps/list.h"
#include "support/sample.h"

#include <stdlib.h>

enum {
    MAX_IDS = 256,
    PAIR_SLOTS = 1 << 22
};

/* What the samples lack: a weight that fills whole fractals, an odd number of MX blocks, and an
 * input that a kernel ignores. */
static const char *const further_calls[] = {
    "quant_matmul dtype=int32 x1=int8[2,32]{} x2=int8[32,32]{} scale=float32[32]{}",
    "grouped_matmul split_item=2 group_type=0 x=float16[2,32]{} weight=float16[1,32,32]{} "
    "group_list=int64[1]{2}",
    "grouped_matmul_swiglu_quant soc=ascend950 quant_mode=2 dequant_mode=2 "
    "x=float8_e4m3fn[2,64]{} weight=float8_e4m3fn[1,64,64]{} group_list=int64[1]{2} "
    "weight_scale=float8_e8m0[1,1,64,2]{} x_scale=float8_e8m0[2,1,2]{}",
    "mm_all_reduce ranks=2 x1=float16[2,256]{} x2=float16[256,32]{}",
    "all_gather_mm ranks=2 x1=float16[2,256]{} x2=float16[256,32]{}",
    "mm_reduce_scatter ranks=2 comm_mode=aiv x1=int8[2,256]{} x2=int8[256,32]{} "
    "x2_scale=int64[32]{} bias=float16[32]{}"};

typedef struct {
    const char *ids[MAX_IDS];
    int id_count;
    bool has_seen[PAIR_SLOTS]; /* By a hash of a key row, an axis and a value on it. */
} survey;

static void print_if_new(void *context, const char *id)
{
    survey *found = context;
    for (int i = 0; i < found->id_count; i++)
        if (strcmp(found->ids[i], id) == 0)
            return;
    if (found->id_count == MAX_IDS)
        give_up("an operator has more than %d known bugs", MAX_IDS);
    found->ids[found->id_count++] = id;
    printf(" %s", id);
}

/* The thousands of samples repeat each other, so only those count that bring a key a new choice. */
static bool has_new_choice(survey *found, int line, const sample_point *point, int key_row)
{
    bool is_new = false;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        const uint64_t place = ((uint64_t)line * MAX_KEY_ROWS + key_row) * AXIS_COUNT + axis;
        bool *seen =
            &found->has_seen[scrambled(scrambled(place) + point->values[axis]) % PAIR_SLOTS];
        is_new |= !*seen;
        *seen = true;
    }
    return is_new;
}

static sample *with_data(const planned_call *planned)
{
    sample *made = sample_new(planned->op, 0);
    made->ranks = planned->ranks;
    made->attrs = planned->attrs;
    made->options.soc = planned->plan.soc;
    made->options.threads = 1;
    for (int i = 0; i < planned->op->input_count; i++)
        if (planned->given_inputs & BIT(i))
            sample_add_input(made, i, planned->inputs[i]);
    /* Zeros will do, but for the ends of groups. */
    const ascq_call call = sample_call(made);
    ascq_recipe recipe = ASCQ_RECIPE_INIT;
    for (int i = 0; i < planned->op->input_count; i++)
        if (!lists_groups(signature_of(planned->op)->inputs[i]))
            recipe.inputs[i].law = ASCQ_LAW_KEEP;
    ascq_error error;
    if (ascq_generate(&call, &recipe, &made->options, &error) != ASCQ_OK)
        give_up("%s", error.message);
    return made;
}

/* Frees the sample. */
static void print_bugs_of(survey *found, sample *made)
{
    static ascq_verdict verdict;
    const ascq_call call = sample_call(made);
    const ascq_tensor *const no_outputs[ASCQ_MAX_OUTPUTS] = {NULL};
    ascq_check_options chosen = ASCQ_CHECK_OPTIONS_INIT;
    ascq_evidence evidence = ASCQ_EVIDENCE_INIT;
    ascq_error error;
    job job;
    steps list;
    checker checker = {.job = &job, .explains = true, .verdict = &verdict, .evidence = &evidence};
    if (plan_job(&call, &made->options, &job, &error) != ASCQ_OK)
        give_up("%s", error.message);
    job.is_check = true;
    if (open_checker(&checker, &list, no_outputs, NULL, &chosen) != ASCQ_OK)
        give_up("%s", error.message);
    checker.memory = calloc(1, checker.checks->memory_bytes(&checker) + 1);
    if (!checker.memory)
        give_up("out of memory");
    visit_known_bugs(&checker, &(bug_visitor){print_if_new, found});
    close_checker(&checker);
    sample_free(made);
}

static void survey_call(void *context, int line, const sample_point *point,
                        const planned_call *planned)
{
    /* An empty output cannot be wrong. */
    if (element_count(planned->plan.outputs) &&
        has_new_choice(context, line, point, planned->plan.key_row))
        print_bugs_of(context, with_data(planned));
}

static void survey_operator(const ascq_op *op)
{
    static survey found;
    memset(&found, 0, sizeof found);
    const ascq_soc socs[] = {ASCQ_ASCEND910B, ASCQ_ASCEND950};
    ascq_error error;
    for (size_t i = 0; i < COUNT_OF(socs); i++)
        if (visit_samples(op, socs[i], survey_call, &found, &error) != ASCQ_OK)
            give_up("%s", error.message);
    for (size_t i = 0; i < COUNT_OF(further_calls); i++) {
        sample *further = parse_call(further_calls[i]);
        if (further->op == op)
            print_bugs_of(&found, further);
        else
            sample_free(further);
    }
}

int main(void)
{
    for (int i = 0; ascq_op_at(i); i++) {
        fputs(ascq_op_at(i)->name, stdout);
        survey_operator(ascq_op_at(i));
        putchar('\n');
    }
    return 0;
}
