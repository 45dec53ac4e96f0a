/* `ascq suite --cover`: a greedy cover of the keys, dtypes and pairs of options by sample calls. */
#include "cli/suite/coverage.h"

#include "call/job.h"
#include "cli/suite/names.h"
#include "cli/suite/vendor_names.h"

#include <ctype.h>
#include <stdlib.h>

typedef struct {
    int line;
    ascq_soc soc;
    sample_point point;
    int key_row;
    uint64_t features;
} candidate;

typedef struct {
    coverage coverage;
    candidate *items;
    size_t count;
    size_t capacity;
    bool is_out_of_memory;
} candidate_list;

static void keep_candidate(void *context, int line, const sample_point *point,
                           const planned_call *call)
{
    candidate_list *list = context;
    if (packs_int4_in_int32(call) || !element_count(call->inputs))
        return;
    if (list->count == list->capacity) {
        const size_t capacity = 2 * list->capacity + 64;
        candidate *items = reallocarray(list->items, capacity, sizeof *items);
        list->is_out_of_memory |= !items;
        if (!items)
            return;
        list->items = items;
        list->capacity = capacity;
    }
    list->items[list->count++] = (candidate){line, call->plan.soc, *point, call->plan.key_row,
                                             features_of(&list->coverage, call)};
}

static void add_candidates(candidate_list *list, ascq_soc soc)
{
    if (list->coverage.socs & BIT(soc))
        return;
    add_chip(&list->coverage, soc);
    visit_samples(list->coverage.op, soc, keep_candidate, list, NULL);
}

/* A key outweighs all pairs, since each key needs a row of its own anyway. */
static int gain(const reach *reached, const candidate *of)
{
    int sum = reached->key_rows[of->key_row] ? 0 : MAX_FEATURES * MAX_FEATURES;
    for (uint64_t left = of->features; left; left &= left - 1)
        sum += __builtin_popcountll(of->features & ~reached->pairs[__builtin_ctzll(left)]);
    return sum;
}

/* False if no candidate gains anything. */
static bool plan_best_candidate(const candidate_list *list, planned_call *call)
{
    const candidate *best = NULL;
    int most = 0;
    for (size_t i = 0; i < list->count; i++) {
        const int gained = gain(&list->coverage.reached, &list->items[i]);
        if (gained > most) {
            most = gained;
            best = &list->items[i];
        }
    }
    sample_space space;
    if (!best || read_sample_line(list->coverage.op, best->line, &space, NULL) != ASCQ_OK)
        return false;
    ascq_options options = ASCQ_OPTIONS_INIT;
    options.soc = best->soc;
    call_at(&space, &best->point, call);
    return plan_sample(call, &options, NULL) == ASCQ_OK;
}

static void append_shape(text *to, ascq_tensor tensor)
{
    text_append(to, "(");
    for (int i = 0; i < tensor.ndim; i++)
        text_append(to, "%s%lld", i ? ", " : "", (long long)tensor.shape[i]);
    text_append(to, tensor.ndim == 1 ? ",)" : ")");
}

/* The cells of the shapes, the original shapes, the dtypes and the formats. A tensor that is left
 * out keeps its dtype and format, as in the vendor's lists. Both shapes are the logical one even in
 * FRACTAL_NZ, since ascend_quant_v2's tiling takes the stored shape for [E, K, N]. */
static void write_tensors(FILE *out, const ascq_tensor *tensors, int count, uint32_t given)
{
    text shapes = {"("};
    text dtypes = {"("};
    text formats = {"("};
    for (int i = 0; i < count; i++) {
        const char *end = count == 1 ? ",)" : i + 1 < count ? ", " : ")";
        if (given & BIT(i))
            append_shape(&shapes, tensors[i]);
        text_append(&shapes, "%s%s", given & BIT(i) ? "" : "None", end);
        text_append(&dtypes, "'%s'%s", ascq_dtype_name(tensors[i].dtype), end);
        text_append(&formats, "'%s'%s", tensors[i].layout == ASCQ_ND ? "ND" : "FRACTAL_NZ", end);
    }
    const text *cells[] = {&shapes, &shapes, &dtypes, &formats};
    for (size_t i = 0; i < COUNT_OF(cells); i++)
        write_cell(out, cells[i]->chars, ',');
}

/* TTK wants every output of the kernel. One that the call does not make gets what the vendor's
 * lists give it: an offset is like its scale, and y_origin like y in the dtype of x. */
static void write_outputs(FILE *out, const planned_call *call, const vendor_op *kernel)
{
    const int count = kernel->outputs ? kernel->outputs : call->op->output_count;
    ascq_plan plan = call->plan;
    for (int i = plan.output_count; i < count; i++) {
        const bool is_offset = signature_of(call->op)->outputs[i] == ROLE_OFFSETS;
        plan.outputs[i] = plan.outputs[is_offset ? i - 1 : 0];
        if (!is_offset)
            plan.outputs[i].dtype = call->inputs[0].dtype;
    }
    write_tensors(out, plan.outputs, count, UINT32_MAX);
}

/* With a point, so that Python reads a float. */
static void append_real(text *to, float value)
{
    const text digits = float_text(value);
    text_append(to, "%s%s", digits.chars, strpbrk(digits.chars, ".en") ? "" : ".0");
}

static text attrs_cell(const planned_call *call, const vendor_op *kernel)
{
    const ascq_op *op = call->op;
    const ascq_attrs defaults = kernel_defaults(op, kernel);
    text items = {""};
    if (op->collective)
        text_append(&items, ", 'world_size': %d", call->ranks);
    for (int i = 0; i < op->attr_count; i++) {
        const ascq_attr_info *info = &op->attrs[i];
        const int64_t bits = attr_bits(op, &call->attrs, i);
        if (bits == attr_bits(op, &defaults, i))
            continue;
        text_append(&items, ", '%s': ", info->name);
        if (info->kind == ASCQ_ATTR_BOOL)
            text_append(&items, bits ? "True" : "False");
        else if (info->kind == ASCQ_ATTR_CHOICE)
            text_append(&items, "'%s'", info->choices[bits]);
        else if (info->kind == ASCQ_ATTR_FLOAT)
            append_real(&items, bits_float((uint32_t)bits));
        else if (info->kind == ASCQ_ATTR_DTYPE && kernel->spells_dtype)
            text_append(&items, "'torch.%s'", torch_name((ascq_dtype)bits));
        else
            text_append(&items, "%lld", (long long)bits);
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
    const vendor_op kernel = kernel_for(call);
    fprintf(out, "%s_%03d", call->op->name, number);
    if (plan->key != ASCQ_ANY_KEY)
        fprintf(out, "_key%d", plan->key);
    fprintf(out, ",%s,", kernel.name);
    write_tensors(out, call->inputs, call->op->input_count, call->given_inputs);
    write_outputs(out, call, &kernel);
    write_cell(out, attrs_cell(call, &kernel).chars, ',');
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
    planned_call best;
    for (int number = 1; plan_best_candidate(&list, &best); number++) {
        write_row(out, number, &best);
        add_call(&list.coverage, &best);
    }
    free(list.items);
    if (list.is_out_of_memory)
        return fail(error, ASCQ_NO_MEMORY, "out of memory");
    if (!list.count)
        return refuse(error, "%s has no kernel on this chip; `ascq keys %s` lists its chips",
                      op->name, op->name);
    return ASCQ_OK;
}
