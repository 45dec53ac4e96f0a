/* A program that knows only what 1.0.0 had. Each struct ends at a page that it may not touch, so a
 * later library that reads or writes its own, longer one crashes. */
#define _DEFAULT_SOURCE /* NOLINT(*-reserved-identifier): for MAP_ANONYMOUS. */
#include <ascq/ascq.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    RANKS = 2
};

static void *at_end_of_page(const void *value, size_t size)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    const size_t room = (size / page + 1) * page;
    char *pages =
        mmap(NULL, room + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED || mprotect(pages + room, page, PROT_NONE))
        exit(2);
    return value ? memcpy(pages + room - size, value, size) : pages + room - size;
}

#define GUARDED(type, ...) ((type *)at_end_of_page(&(type)__VA_ARGS__, sizeof(type)))

static ascq_error *error;

static void require(ascq_status status)
{
    if (status != ASCQ_OK) {
        puts(error->message);
        exit(1);
    }
}

static ascq_tensor *for_each_rank(ascq_tensor model)
{
    ascq_tensor *tensors = at_end_of_page(NULL, RANKS * sizeof model);
    require(ascq_tensor_bytes(&model, &model.bytes, error));
    for (int rank = 0; rank < RANKS; rank++) {
        model.data = at_end_of_page(NULL, model.bytes);
        tensors[rank] = model;
    }
    return tensors;
}

static ascq_tensor *matrices(ascq_dtype dtype, int64_t rows, int64_t columns)
{
    return for_each_rank(ascq_matrix(dtype, rows, columns, NULL, 0));
}

static uint32_t digest_of(const ascq_tensor *tensor)
{
    uint32_t digest = 0;
    for (size_t i = 0; i < tensor->bytes; i++)
        digest = digest * 31 + ((const uint8_t *)tensor->data)[i];
    return digest;
}

/* Makes inputs and the golden, checks that, and then checks it with one changed byte. */
static void use(ascq_call made)
{
    const ascq_call *call = at_end_of_page(&made, sizeof made);
    const ascq_options *options = GUARDED(ascq_options, ASCQ_OPTIONS_INIT);
    ascq_recipe *recipe = GUARDED(ascq_recipe, ASCQ_RECIPE_INIT);
    ascq_plan *plan = at_end_of_page(NULL, sizeof *plan);
    recipe->seed = 7;
    require(ascq_generate(call, recipe, options, error));
    require(ascq_plan_call(call, options, plan, error));
    const ascq_tensor *outputs[ASCQ_MAX_OUTPUTS] = {NULL};
    for (int i = 0; i < plan->output_count; i++)
        outputs[i] = for_each_rank(plan->outputs[i]);
    require(ascq_run(call, outputs, options, error));
    printf("%s: key %d", call->op->name, plan->key);
    for (int i = 0; i < plan->output_count; i++)
        printf(", %s %08" PRIx32, call->op->outputs[i].name,
               digest_of(&outputs[i][call->ranks - 1]));

    const ascq_check_options *how = GUARDED(ascq_check_options, ASCQ_CHECK_OPTIONS_INIT);
    ascq_verdict *verdict = at_end_of_page(NULL, sizeof *verdict);
    require(ascq_check(call, outputs, how, options, verdict, error));
    printf("; passed %d", verdict->passed);
    const ascq_tensor *first = outputs[0];
    ascq_tensor golden = *first;
    golden.data = at_end_of_page(first->data, first->bytes);
    ((uint8_t *)first->data)[35] ^= 0x40;
    require(ascq_check(call, outputs, how, options, verdict, error));
    ascq_comparison *comparison = at_end_of_page(NULL, sizeof *comparison);
    require(ascq_compare(first, &golden, GUARDED(ascq_tolerance, ASCQ_TOLERANCE_INIT), options,
                         comparison, error));
    char title[5];
    ascq_verdict_text(verdict, title, sizeof title);
    printf("; %s with code %" PRIx32 " for %" PRIx32 ", and %" PRId64 " different\n", title,
           verdict->outputs[0].first.code, verdict->outputs[0].first.golden_code,
           comparison->different);
}

int main(void)
{
    error = at_end_of_page(NULL, sizeof *error);
    const ascq_tensor *x = matrices(ASCQ_FLOAT16, 4, 1024);
    const ascq_tensor *square = matrices(ASCQ_FLOAT16, 16, 16);
    const ascq_tensor *tokens =
        for_each_rank(ascq_tensor_of(ASCQ_FLOAT16, 3, (int64_t[]){4, 16, 16}, NULL, 0));
    const ascq_tensor *weight = matrices(ASCQ_FLOAT16, 16, 32);
    const ascq_mc2_attrs *mc2 = GUARDED(ascq_mc2_attrs, ASCQ_MC2_ATTRS_INIT);
    ascq_cast_attrs *cast = GUARDED(ascq_cast_attrs, ASCQ_CAST_ATTRS_INIT);
    cast->dst_type = ASCQ_FLOAT8_E4M3FN;

    use(ascq_cast_call(x, cast));
    use(ascq_ascend_quant_v2_call(
        x, for_each_rank(ascq_vector(ASCQ_FLOAT16, 1024, NULL, 0)), NULL,
        GUARDED(ascq_ascend_quant_v2_attrs, ASCQ_ASCEND_QUANT_V2_ATTRS_INIT)));
    use(ascq_swiglu_group_quant_call(
        x, NULL, NULL, NULL,
        GUARDED(ascq_swiglu_group_quant_attrs, ASCQ_SWIGLU_GROUP_QUANT_ATTRS_INIT)));
    use(ascq_flat_quant_call(tokens, square, matrices(ASCQ_FLOAT16, 16, 16), NULL,
                             GUARDED(ascq_flat_quant_attrs, ASCQ_FLAT_QUANT_ATTRS_INIT)));
    use(ascq_quant_all_reduce_call(
        RANKS, matrices(ASCQ_INT8, 4, 1024), matrices(ASCQ_FLOAT32, 4, 8),
        GUARDED(ascq_quant_all_reduce_attrs, ASCQ_QUANT_ALL_REDUCE_ATTRS_INIT)));
    use(ascq_matmul_all_reduce_call(RANKS, square, weight, mc2));
    use(ascq_matmul_reduce_scatter_call(RANKS, square, weight, mc2));
    use(ascq_all_gather_matmul_call(RANKS, square, weight, mc2));
    return 0;
}
