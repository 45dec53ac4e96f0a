#include "ascq/generate.h"
#include "cli/earlier.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static ascq_status read_seed(const invocation *call, uint64_t *seed)
{
    const char *typed = option_value(call, "seed");
    if (!typed)
        return ASCQ_OK;
    errno = 0;
    *seed = strtoull(typed, NULL, 10);
    if (!*typed || typed[strspn(typed, "0123456789")] || errno)
        return refuse(call->error,
                      "--seed is \"%.64s\", but it must be an integer from 0 to 2^64 - 1", typed);
    return ASCQ_OK;
}

static ascq_status require_given(const test_case *test, int input, ascq_error *error)
{
    return test->inputs[input].given
               ? ASCQ_OK
               : refuse(error, "the call has no input %s", test->op->inputs[input].name);
}

static ascq_status read_distribution(const char *argument, const test_case *test,
                                     ascq_recipe *recipe, ascq_error *error)
{
    const name_list inputs = NAMES_IN(test->op->inputs, test->op->input_count);
    int index = 0;
    const char *distribution = NULL;
    TRY(split_assignment(argument, inputs, "input", &index, &distribution, error));
    TRY(require_given(test, index, error));
    TRY(ascq_distribution_parse(distribution, &recipe->inputs[index], error));
    if (recipe->inputs[index].law == ASCQ_LAW_KEEP)
        return refuse(error, "there is no data to keep; `ascq run` takes your own inputs");
    return ASCQ_OK;
}

/* `about` gets the options that make the same bytes again. */
static ascq_status read_recipe(const invocation *call, test_case *test, ascq_recipe *recipe)
{
    const char *kind = option_value(call, "data");
    TRY(kind ? ascq_data_kind_parse(kind, &recipe->kind, call->error) : ASCQ_OK);
    TRY(read_seed(call, &recipe->seed));
    text made = {""};
    text_append(&made, MADE_BY_GEN " --seed %" PRIu64 " --data %s", recipe->seed,
                ascq_data_kind_name(recipe->kind));
    const char *argument = NULL;
    for (int i = 0; (argument = option_value_at(call, "dist", i)); i++) {
        TRY(in_context(call->error, "--dist",
                       read_distribution(argument, test, recipe, call->error)));
        text_append(&made, " --dist %s", argument);
    }
    snprintf(test->about, sizeof test->about, "%s", made.chars);
    return team_require_same(call->team, "the data", made.chars, call->error);
}

static ascq_status share_input(const char *name, test_case *test, file_format format,
                               ascq_error *error)
{
    int index = 0;
    TRY(ascq_op_input(test->op, name, &index, error));
    TRY(require_given(test, index, error));
    path *file = &test->inputs[index].file;
    if (!test->op->collective)
        return refuse(error, "%s is no collective, so it has one rank", test->op->name);
    if (has_rank_field(file->chars))
        return refuse(error, "%s is one file, so its name cannot have {rank}", name);
    return *file->chars ? ASCQ_OK
                        : make_path(file, error, "%s.%s", test->op->inputs[index].name,
                                    file_format_names[format]);
}

static ascq_status require_no_files(const test_case *test, ascq_error *error)
{
    for (int i = 0; i < test->op->input_count; i++)
        if (*test->inputs[i].file.chars)
            return refuse(
                error,
                "%s has \"%.100s\", but it must be DTYPE:SHAPE, such as float16:4x32 "
                "(--dist sets its values, --name names its file, and `ascq run` reads files)",
                test->op->inputs[i].name, test->inputs[i].file.chars);
    return ASCQ_OK;
}

static ascq_status make_inputs(void *context, const ascq_call *call, const ascq_options *options,
                               rank_range ranks, uint32_t shared, ascq_error *error)
{
    (void)ranks;
    ascq_recipe *recipe = context;
    recipe->shared_inputs = shared;
    return ascq_generate(call, recipe, options, error);
}

static ascq_status gen(invocation *call)
{
    test_case test;
    destination to;
    ascq_recipe recipe = ASCQ_RECIPE_INIT;
    TRY(case_from_invocation(call, &test));
    TRY(require_no_files(&test, call->error));
    TRY(plan_case(&test, call->team, call->error));
    TRY(read_recipe(call, &test, &recipe));
    TRY(read_destination(call, true, &test, &to));
    const char *name = NULL;
    for (int i = 0; (name = option_value_at(call, "shared", i)); i++)
        TRY(in_context(call->error, "--shared", share_input(name, &test, to.format, call->error)));
    progress_bar bar = progress_begin(test.op->name);
    to.bar = call->team->rank == 0 ? &bar : NULL;
    TRY(write_case_folder(&test, &to, make_inputs, &recipe, call->error));
    report_written(call, &test, &to);
    return ASCQ_OK;
}

static const option_info options[] = {
    {"out", "DIR", "gets the inputs, the goldens and case.json"},
    {"seed", "N", "0 by default; a seed gives the same bytes everywhere"},
    {"data", "KIND",
     "default, edges (limits, special values), exact (sums in any order), llm (heavy tails) or "
     "ties (of the last cast)"},
    {"dist", "INPUT=DIST", "uniform:LOW:HIGH, normal:MEAN:SD, constant:VALUE or bits"},
    {"shared", "INPUT", "gives all ranks the same data, in one file"},
};

const command command_gen = {
    .name = "gen",
    .summary = "make inputs and their goldens, as a case folder",
    .usage = "ascq gen OP NAME=DTYPE:SHAPE[:nz]... [ATTR=VALUE...] --out DIR",
    .about =
        "SHAPE is like 2048x4096, and is one rank's; \":nz\" asks for FRACTAL_NZ. A collective "
        "has\n"
        "2 ranks unless --ranks says otherwise. `ascq help OP` lists an operator's inputs and\n"
        "attributes. --dist, --shared and --name may be repeated.",
    .examples = "ascq gen ascend_quant_v2 x=float16:64x256 scale=float16:256 --seed 1 --out quant\n"
                "ascq gen matmul_all_reduce a=float16:64x256 b=float16:256x32 --ranks 4 \\\n"
                "    --data exact --shared b --name 'a=pe_{rank}_a.bin' --out mc2",
    .options = options,
    .option_count = COUNT_OF(options),
    .takes = TAKES_NAMING | TAKES_CALL | TAKES_MACHINE | TAKES_MPI | TAKES_JSON,
    .run = gen,
};
