#include "cli/suite/settle.h"

#include "cli/suite/names.h"
#include "core/options.h"

/* Two numbers are the ends of a range, and anything else is a set of choices. */
static text draw_value(const ascq_attr_info *info, const json_t *range, uint64_t random)
{
    const json_t *low = json_array_get(range, 0);
    const json_t *high = json_array_get(range, 1);
    text drawn = {""};
    if (json_array_size(range) == 2 && json_is_number(low) && json_is_number(high)) {
        const double first = json_number_value(low);
        const double last = json_number_value(high);
        if (info->kind == ASCQ_ATTR_FLOAT)
            return float_text((float)(first + (last - first) * (double)(random >> 11) * 0x1p-53));
        const double most = info->kind == ASCQ_ATTR_INT64 ? 0x1p52 : INT32_MAX; /* Exact. */
        if ((info->kind == ASCQ_ATTR_INT || info->kind == ASCQ_ATTR_INT64) && -most - 1 <= first &&
            first <= last && last <= most) {
            text_append(&drawn, "%lld",
                        (long long)first + (long long)(random % (uint64_t)(last - first + 1)));
            return drawn;
        }
    }
    return literal_text(json_array_get(range, random % json_array_size(range)));
}

static bool has_other_default(const list_row *row, int attr)
{
    const vendor_op *form = &row->form;
    const ascq_op *op = row->op;
    if (!form->default_attr || find_attr(op, form->default_attr) != attr ||
        row->given_attrs & BIT(attr))
        return false;
    return !form->default_needs ||
           row->declared_outputs &
               BIT(find_tensor(op->outputs, op->output_count, form->default_needs));
}

static ascq_status take_attrs(list_row *row, uint64_t seed, test_case *test)
{
    const ascq_op *op = row->op;
    test->attrs = row->attrs;
    test->given_attrs = row->given_attrs;
    for (int i = 0; i < op->attr_count; i++) {
        const ascq_attr_info *info = &op->attrs[i];
        text value = {""};
        if (row->attr_ranges[i])
            value = draw_value(info, row->attr_ranges[i], mix_name(seed, info->name));
        else if (has_other_default(row, i))
            text_append(&value, "%s", row->form.default_value);
        /* aclnnFlatQuant, for one, has no such attribute, and goes by its output tensor. */
        else if (i == output_dtype_attr(op) && row->declared_outputs & ~(row->given_attrs >> i) & 1)
            text_append(&value, "%s", ascq_dtype_name(row->outputs[0].dtype));
        if (*value.chars)
            TRY(set_case_attr(test, info->name, value.chars, &row->refusal));
    }
    return ASCQ_OK;
}

static ascq_status build_case(list_row *row, uint64_t seed, test_case *test)
{
    const ascq_op *op = row->op;
    TRY(start_case(test, op->name, &row->refusal));
    test->ranks = row->ranks;
    for (int i = 0; i < op->input_count; i++)
        if (row->inputs[i].is_given)
            TRY(set_case_input(test, op->inputs[i].name, &row->inputs[i].tensor, "",
                               &row->refusal));
    return take_attrs(row, seed, test);
}

static uint32_t chips_of(const ascq_op *op)
{
    uint32_t socs = 0;
    for (int i = 0; ascq_op_key(op, i); i++)
        socs |= ascq_op_key(op, i)->socs;
    return socs;
}

/* The chips that the row may run on: its own, else --soc, else the operator's. */
static uint32_t eligible_chips(const list_row *row, ascq_soc asked)
{
    const uint32_t named = row->named_socs & ~row->barred_socs;
    if (asked != ASCQ_DEFAULT_SOC && (row->named_socs ? named : ~row->barred_socs) & BIT(asked))
        return BIT(asked);
    return row->named_socs ? named : chips_of(row->op) & ~row->barred_socs;
}

/* Takes the first eligible chip that can run the row. Else tells why the first two cannot. */
static ascq_status choose_chip(list_row *row, ascq_soc asked, test_case *test)
{
    const ascq_soc order[] = {row->op->default_soc, ASCQ_ASCEND950,  ASCQ_ASCEND910B,
                              ASCQ_ASCEND910_93,    ASCQ_ASCEND310P, ASCQ_KIRINX90,
                              ASCQ_KIRIN9030};
    uint32_t left = eligible_chips(row, asked);
    if (!left)
        return refuse(&row->refusal, "soc_series rules out every chip that has %s", row->op->name);
    ascq_error causes[COUNT_OF(order)];
    ascq_soc tried[COUNT_OF(order)] = {0};
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        if (!(left & BIT(order[i])))
            continue;
        left &= ~BIT(order[i]);
        test->options.soc = tried[count] = order[i];
        if (try_plan(test, &test->plan, &causes[count++]) != ASCQ_OK)
            continue;
        if (count > 1)
            note_row(row, "%s cannot run it, so it is for %s", ascq_soc_name(tried[0]),
                     ascq_soc_name(order[i]));
        else if (asked != ASCQ_DEFAULT_SOC && asked != order[i])
            note_row(row, "soc_series overrules --soc, so it is for %s", ascq_soc_name(order[i]));
        return ASCQ_OK;
    }
    if (count < 2 || strcmp(causes[0].message, causes[1].message) == 0)
        return refuse(&row->refusal, "%s", count ? causes[0].message : "no chip can run it");
    return refuse(&row->refusal, "%s; for %s, %s", causes[0].message, ascq_soc_name(tried[1]),
                  causes[1].message);
}

static void note_other_outputs(list_row *row, const ascq_plan *plan)
{
    for (int i = 0; i < plan->output_count; i++) {
        const ascq_tensor *planned = &plan->outputs[i];
        ascq_tensor declared = row->outputs[i];
        if (declared.ndim < 0) {
            declared = *planned;
            declared.dtype = row->outputs[i].dtype;
        }
        if (row->declared_outputs & BIT(i) &&
            (declared.dtype != planned->dtype || declared.layout != planned->layout ||
             !same_shape(&declared, planned)))
            note_row(row, "the row declares %s as %s, but the operator gives %s",
                     row->op->outputs[i].name, tensor_text(&declared).chars,
                     tensor_text(planned).chars);
    }
}

ascq_status settle_row(list_row *row, const invocation *call, uint64_t seed, test_case *test)
{
    ascq_error *error = &row->refusal;
    TRY(error->status);
    TRY(row->case_file ? read_case(row->case_file, test, error) : build_case(row, seed, test));
    invocation options = *call;
    options.error = error;
    options.ranks = test->op->collective && !test->ranks ? call->ranks : 0;
    options.options.soc = test->options.soc ? test->options.soc : call->options.soc;
    TRY(apply_call_options(&options, test));
    if (row->case_file)
        return plan_case(test, NULL, error);

    if (test->op->collective && !test->ranks)
        return refuse(error, "%s is a collective, so it needs --ranks, or the attribute world_size",
                      test->op->name);
    if (test->op->default_soc != ASCQ_DEFAULT_SOC)
        TRY(choose_chip(row, call->options.soc, test));
    /* What only an output's dtype implied needs no warning that the kernel ignores it. */
    const int dtype_attr = output_dtype_attr(test->op);
    if (dtype_attr >= 0 && !row->attr_ranges[dtype_attr])
        test->given_attrs &= ~(BIT(dtype_attr) & test->plan.ignored_attrs & ~row->given_attrs);
    TRY(plan_case(test, NULL, error));
    note_other_outputs(row, &test->plan);
    return ASCQ_OK;
}
