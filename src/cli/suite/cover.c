/* `ascq suite --cover`: a greedy cover of the keys, dtypes and pairs of options by sample calls. */
#include "cli/suite/coverage.h"

#include "cli/suite/names.h"
#include "ops/op.h"

#include <ctype.h>
#include <stdlib.h>

typedef struct {
    planned_call call;
    uint64_t features;
} candidate;

typedef struct {
    coverage coverage;
    candidate *items;
    size_t count;
    size_t capacity;
    bool is_out_of_memory;
} candidate_list;

static void keep_candidate(void *context, const planned_call *call)
{
    candidate_list *list = context;
    if (list->count == list->capacity) {
        const size_t capacity = 2 * list->capacity + 64;
        candidate *items = reallocarray(list->items, capacity, sizeof *items);
        list->is_out_of_memory |= !items;
        if (!items)
            return;
        list->items = items;
        list->capacity = capacity;
    }
    list->items[list->count++] = (candidate){*call, features_of(&list->coverage, call)};
}

static void add_candidates(candidate_list *list, ascq_soc soc)
{
    if (list->coverage.socs & BIT(soc))
        return;
    add_chip(&list->coverage, soc);
    visit_samples(list->coverage.op, soc, keep_candidate, list);
}

/* A key outweighs all pairs, since each key needs a row of its own anyway. */
static int gain(const reach *reached, const candidate *of)
{
    int sum = reached->key_rows[of->call.plan.key_row] ? 0 : MAX_FEATURES * MAX_FEATURES;
    for (uint64_t left = of->features; left; left &= left - 1)
        sum += __builtin_popcountll(of->features & ~reached->pairs[__builtin_ctzll(left)]);
    return sum;
}

static const planned_call *best_candidate(const candidate_list *list)
{
    const planned_call *best = NULL;
    int most = 0;
    for (size_t i = 0; i < list->count; i++) {
        const int gained = gain(&list->coverage.reached, &list->items[i]);
        if (gained > most) {
            most = gained;
            best = &list->items[i].call;
        }
    }
    return best;
}

/* [..., N / strip, K / 16, 16, strip], as TTK wants a tensor in FRACTAL_NZ. */
static ascq_tensor as_stored(ascq_tensor tensor)
{
    if (tensor.layout == ASCQ_ND)
        return tensor;
    const int64_t strip = NZ_STRIP_BITS / ascq_dtype_bits(tensor.dtype);
    int64_t *matrix = &tensor.shape[tensor.ndim - 2];
    const int64_t stored[] = {matrix[1] / strip, matrix[0] / NZ_ROW_MULTIPLE, NZ_ROW_MULTIPLE,
                              strip};
    memcpy(matrix, stored, sizeof stored);
    tensor.ndim += 2;
    return tensor;
}

static void append_shape(text *to, ascq_tensor tensor)
{
    text_append(to, "(");
    for (int i = 0; i < tensor.ndim; i++)
        text_append(to, "%s%lld", i ? ", " : "", (long long)tensor.shape[i]);
    text_append(to, tensor.ndim == 1 ? ",)" : ")");
}

/* The cells of the shapes, the original shapes, the dtypes and the formats. */
static void write_tensors(FILE *out, const ascq_tensor *tensors, int count, uint32_t given)
{
    text cells[] = {{"("}, {"("}, {"("}, {"("}};
    for (int i = 0; i < count; i++) {
        for (size_t c = 0; c < COUNT_OF(cells); c++)
            text_append(&cells[c], "%s%s", i ? ", " : "", given & BIT(i) ? "" : "None");
        if (!(given & BIT(i)))
            continue;
        append_shape(&cells[0], as_stored(tensors[i]));
        append_shape(&cells[1], tensors[i]);
        text_append(&cells[2], "'%s'", ascq_dtype_name(tensors[i].dtype));
        text_append(&cells[3], tensors[i].layout == ASCQ_ND ? "'ND'" : "'FRACTAL_NZ'");
    }
    for (size_t c = 0; c < COUNT_OF(cells); c++) {
        text_append(&cells[c], count == 1 ? ",)" : ")");
        write_cell(out, cells[c].chars, ',');
    }
}

static text attrs_cell(const planned_call *call)
{
    const ascq_op *op = call->op;
    const ascq_attrs defaults = ascq_attrs_default(op);
    text items = {""};
    if (op->collective)
        text_append(&items, ", 'world_size': %d", call->ranks);
    for (int i = 0; i < op->attr_count; i++) {
        const ascq_attr_info *info = &op->attrs[i];
        const int32_t bits = attr_bits(op, &call->attrs, i);
        if (bits == attr_bits(op, &defaults, i))
            continue;
        text_append(&items, ", '%s': ", info->name);
        if (info->kind == ASCQ_ATTR_BOOL)
            text_append(&items, bits ? "True" : "False");
        else if (info->kind == ASCQ_ATTR_CHOICE)
            text_append(&items, "'%s'", info->choices[bits]);
        else if (info->kind == ASCQ_ATTR_FLOAT)
            text_append(&items, "%s", float_text(bits_float((uint32_t)bits)).chars);
        else
            text_append(&items, "%d", bits);
    }
    text cell = {""};
    text_append(&cell, "{%s}", items.chars + (*items.chars ? strlen(", ") : 0));
    return cell;
}

/* In TTK's capitals: Ascend910B, KirinX90. */
static text series_cell(ascq_soc soc)
{
    const char *name = ascq_soc_name(soc);
    const size_t brand = strlen(BIT(soc) & SOC_KIRIN ? "kirin" : "ascend");
    text cell = {"('"};
    for (size_t i = 0; name[i]; i++)
        text_append(&cell, "%c", i == 0 || i >= brand ? toupper(name[i]) : name[i]);
    text_append(&cell, "',)");
    return cell;
}

static void write_row(FILE *out, int number, const planned_call *call)
{
    const ascq_plan *plan = &call->plan;
    fprintf(out, "%s_%03d", call->op->name, number);
    if (plan->key != ASCQ_ANY_KEY)
        fprintf(out, "_key%d", plan->key);
    fprintf(out, ",%s,", call->op->name);
    write_tensors(out, call->inputs, call->op->input_count, call->given_inputs);
    write_tensors(out, plan->outputs, plan->output_count, UINT32_MAX);
    write_cell(out, attrs_cell(call).chars, ',');
    write_cell(out, plan->soc == ASCQ_DEFAULT_SOC ? "" : series_cell(plan->soc).chars, '\n');
}

ascq_status write_covering_list(FILE *out, const ascq_op *op, ascq_soc soc, ascq_error *error)
{
    candidate_list list = {.coverage = {.op = op}};
    /* Among equals the first candidate wins, so the likeliest chips come first. */
    add_candidates(&list, soc == ASCQ_DEFAULT_SOC ? op->default_soc : soc);
    const ascq_soc others[] = {ASCQ_ASCEND950, ASCQ_ASCEND910B};
    for (size_t i = 0; i < COUNT_OF(others) && soc == ASCQ_DEFAULT_SOC; i++)
        add_candidates(&list, others[i]);

    fputs("testcase_name,op_name,input_shapes,input_ori_shapes,input_dtypes,input_formats,"
          "output_shapes,output_ori_shapes,output_dtypes,output_formats,attributes,soc_series\n",
          out);
    const planned_call *best = NULL;
    for (int number = 1; (best = best_candidate(&list)); number++) {
        write_row(out, number, best);
        add_call(&list.coverage, best);
    }
    free(list.items);
    if (list.is_out_of_memory)
        return fail(error, ASCQ_NO_MEMORY, "out of memory");
    if (!list.count)
        return refuse(error, "%s has no kernel on this chip; `ascq keys %s` lists its chips",
                      op->name, op->name);
    return ASCQ_OK;
}
