/* `ascq suite --cover`: a greedy cover of the keys, dtypes and pairs of options by sample calls. */
#include "cli/suite/coverage.h"

#include "call/job.h"
#include "cli/suite/names.h"
#include "cli/suite/vendor_ops.h"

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
    if (packs_int4_in_int32(call) || !is_vendors_call(call))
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
    /* An empty call counts only where it has a kernel of its own. */
    const bool is_empty = !element_count(call->inputs);
    list->items[list->count++] = (candidate){line, call->plan.soc, *point, call->plan.key_row,
                                             is_empty ? 0 : features_of(&list->coverage, call)};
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
    int sum = reached->key_rows[of->key_row] & BIT(of->soc) ? 0 : MAX_FEATURES * MAX_FEATURES;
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

/* One tensor of a row. One that is left out keeps its dtype and format, as in the vendor's lists.
 */
typedef struct {
    ascq_tensor tensor;
    bool is_given;
    int strip; /* If its first shape is to be that of its fractals; else 0. */
} row_tensor;

static ascq_tensor in_fractals(ascq_tensor tensor, int strip)
{
    int64_t *matrix = &tensor.shape[tensor.ndim - 2];
    const int64_t fractals[] = {(int64_t)ceil_div((size_t)matrix[1], (size_t)strip),
                                (int64_t)ceil_div((size_t)matrix[0], NZ_ROW_MULTIPLE),
                                NZ_ROW_MULTIPLE, strip};
    memcpy(matrix, fractals, sizeof fractals);
    tensor.ndim += 2;
    return tensor;
}

/* The cells of the shapes, the original shapes, the dtypes and the formats. */
static void write_tensors(FILE *out, const row_tensor *tensors, size_t count)
{
    text shapes = {"("};
    text logical = {"("};
    text dtypes = {"("};
    text formats = {"("};
    for (size_t i = 0; i < count; i++) {
        const char *end = count == 1 ? ",)" : i + 1 < count ? ", " : ")";
        const ascq_tensor tensor = tensors[i].tensor;
        if (tensors[i].is_given) {
            append_shape(&shapes,
                         tensors[i].strip ? in_fractals(tensor, tensors[i].strip) : tensor);
            append_shape(&logical, tensor);
        }
        text_append(&shapes, "%s%s", tensors[i].is_given ? "" : "None", end);
        text_append(&logical, "%s%s", tensors[i].is_given ? "" : "None", end);
        text_append(&dtypes, "'%s'%s", ascq_dtype_name(tensor.dtype), end);
        text_append(&formats, "'%s'%s", tensor.layout == ASCQ_ND ? "ND" : "FRACTAL_NZ", end);
    }
    const text *cells[] = {&shapes, &logical, &dtypes, &formats};
    for (size_t i = 0; i < COUNT_OF(cells); i++)
        write_cell(out, cells[i]->chars, ',');
}

static int strip_of(const planned_call *call, int input)
{
    const ascq_call view = sample_view(call);
    ascq_options options = ASCQ_OPTIONS_INIT;
    options.soc = call->plan.soc;
    size_t bytes = 0;
    int strip = 0;
    ascq_input_storage(&view, &options, input, &bytes, &strip, NULL);
    return strip;
}

/* ascend_quant_v2's tiling takes the stored shape for [E, K, N], so only a matmul has fractals. */
static void write_inputs(FILE *out, const planned_call *call, const vendor_op *kernel)
{
    const ascq_op *op = call->op;
    const size_t count = vendor_input_count(op, kernel);
    row_tensor tensors[MAX_VENDOR_INPUTS];
    for (size_t place = 0; place < count; place++) {
        const int i =
            find_tensor(op->inputs, op->input_count, vendor_input_name(op, kernel, place).chars);
        tensors[place] = i < 0 ? (row_tensor){.tensor.dtype = ASCQ_FLOAT32}
                               : (row_tensor){call->inputs[i], call->given_inputs >> i & 1,
                                              kernel->is_matmul ? strip_of(call, i) : 0};
    }
    write_tensors(out, tensors, count);
}

/* TTK wants every output of the kernel. One that the call does not make gets what the vendor's
 * lists give it: an offset is like its scale, and y_origin like y in the dtype of x. */
static void write_outputs(FILE *out, const planned_call *call, const vendor_op *kernel)
{
    const int count = kernel->outputs ? kernel->outputs : call->op->output_count;
    row_tensor tensors[ASCQ_MAX_OUTPUTS + 1];
    for (int i = 0; i < count; i++) {
        const bool is_made = i < call->plan.output_count;
        const bool is_offset = signature_of(call->op)->outputs[i] == ROLE_OFFSETS;
        tensors[i] = (row_tensor){call->plan.outputs[is_made ? i : is_offset ? i - 1 : 0], true, 0};
        if (!is_made && !is_offset)
            tensors[i].tensor.dtype = call->inputs[0].dtype;
    }
    tensors[count] = (row_tensor){ascq_vector(ASCQ_FLOAT32, 1, NULL, 0), true, 0};
    write_tensors(out, tensors, (size_t)count + kernel->has_idle_output);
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
        text_append(&items, ", '%s': %d", kernel->is_matmul ? "rank_size" : "world_size",
                    call->ranks);
    for (int i = 0; i < op->attr_count; i++) {
        const ascq_attr_info *info = &op->attrs[i];
        const int64_t bits = attr_bits(op, &call->attrs, i);
        if (bits == attr_bits(op, &defaults, i) || is_implied_attr(kernel, info->name))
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
    write_inputs(out, call, &kernel);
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
