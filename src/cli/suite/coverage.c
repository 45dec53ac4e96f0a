#include "cli/suite/coverage.h"

#include "call/job.h"
#include "cli/suite/vendor_ops.h"

enum {
    MAX_CALL_FEATURES = 3 * ASCQ_MAX_INPUTS + sizeof(ascq_attrs) / sizeof(uint32_t) + 1
};

static bool names_a_dimension(const ascq_attr_info *info)
{
    return strcmp(info->name, "axis") == 0 || strcmp(info->name, "activate_dim") == 0;
}

/* False where the attribute is unset, or is told by the output's dtype. */
static bool attr_value(const planned_call *call, int index, int64_t *value)
{
    const ascq_attr_info *info = &call->op->attrs[index];
    const ascq_attrs defaults = ascq_attrs_default(call->op);
    *value = attr_bits(call->op, &call->attrs, index);
    if (info->kind == ASCQ_ATTR_FLOAT)
        *value = *value != attr_bits(call->op, &defaults, index);
    if (names_a_dimension(info) && *value >= 0)
        *value -= call->inputs[0].ndim;
    const bool is_unset = info->choices ? strcmp(info->choices[*value], "default") == 0
                                        : info->kind == ASCQ_ATTR_BOOL && *value < 0;
    return info->kind != ASCQ_ATTR_DTYPE && !is_unset;
}

static ascq_dtype element_dtype(const planned_call *call, int input)
{
    const ascq_dtype dtype = call->inputs[input].dtype;
    const bool packs = signature_of(call->op)->inputs[input] == ROLE_PACKED_INT4;
    return packs && dtype == ASCQ_INT32 ? ASCQ_INT4 : dtype;
}

bool packs_int4_in_int32(const planned_call *call)
{
    const ascq_tensor *output = &call->plan.outputs[0];
    for (int i = 0; i < call->op->input_count; i++)
        if (element_dtype(call, i) != call->inputs[i].dtype)
            return true;
    return unpacked_output(call->op, 0, output).dtype != output->dtype;
}

/* What the kernel ignores is no feature of the call. */
static int list_features(const coverage *coverage, const planned_call *call,
                         feature found[MAX_CALL_FEATURES])
{
    const ascq_op *op = call->op;
    int count = 0;
    for (int i = 0; i < op->input_count; i++) {
        const bool is_read = call->given_inputs & ~call->plan.ignored_inputs & BIT(i);
        if (op->inputs[i].optional)
            found[count++] = (feature){INPUT_GIVEN, i, is_read};
        if (is_read && coverage->inputs_of_several_dtypes & BIT(i))
            found[count++] = (feature){INPUT_DTYPE, i, element_dtype(call, i)};
        if (is_read && signature_of(op)->nz_inputs & BIT(i))
            found[count++] = (feature){INPUT_LAYOUT, i, call->inputs[i].layout};
    }
    found[count++] = (feature){OUTPUT_DTYPE, 0, unpacked_output(op, 0, call->plan.outputs).dtype};
    for (int i = 0; i < op->attr_count; i++) {
        found[count] = (feature){ATTRIBUTE, i, 0};
        count += !(call->plan.ignored_attrs & BIT(i)) && attr_value(call, i, &found[count].value);
    }
    if (op->collective)
        found[count++] = (feature){RANK_COUNT, 0, call->ranks};
    return count;
}

static bool same_option(feature a, feature b)
{
    return a.kind == b.kind && a.index == b.index;
}

/* `feature_count` if it is not known. */
static int find_feature(const coverage *coverage, feature wanted)
{
    int at = 0;
    while (at < coverage->feature_count && !(same_option(coverage->features[at], wanted) &&
                                             coverage->features[at].value == wanted.value))
        at++;
    return at;
}

uint64_t features_of(const coverage *coverage, const planned_call *call)
{
    feature found[MAX_CALL_FEATURES];
    uint64_t bits = 0;
    for (int i = list_features(coverage, call, found); i-- > 0;) {
        const int at = find_feature(coverage, found[i]);
        bits |= at < coverage->feature_count ? UINT64_C(1) << at : 0;
    }
    return bits;
}

static void mark(reach *reach, const ascq_plan *plan, uint64_t features)
{
    reach->key_rows[plan->key_row] |= BIT(plan->soc);
    for (int i = 0; i < MAX_FEATURES; i++)
        reach->pairs[i] |= features >> i & 1 ? features : 0;
}

static void add_possible(void *context, int line, const sample_point *point,
                         const planned_call *call)
{
    (void)line;
    (void)point;
    if (!element_count(call->inputs) || !is_vendors_call(call))
        return;
    coverage *coverage = context;
    feature found[MAX_CALL_FEATURES];
    const int count = list_features(coverage, call, found);
    for (int i = 0; i < count && coverage->feature_count < MAX_FEATURES; i++)
        if (find_feature(coverage, found[i]) == coverage->feature_count)
            coverage->features[coverage->feature_count++] = found[i];
    mark(&coverage->possible, &call->plan, features_of(coverage, call));
}

void add_chip(coverage *coverage, ascq_soc soc)
{
    if (coverage->socs & BIT(soc))
        return;
    coverage->socs |= BIT(soc);
    coverage->inputs_of_several_dtypes = inputs_of_several_dtypes(coverage->op);
    for (int i = 0; ascq_op_key(coverage->op, i); i++)
        coverage->possible.key_rows[i] |= ascq_op_key(coverage->op, i)->socs & BIT(soc);
    visit_samples(coverage->op, soc, add_possible, coverage, NULL);
}

void add_call(coverage *coverage, const planned_call *call)
{
    add_chip(coverage, call->plan.soc);
    mark(&coverage->reached, &call->plan, features_of(coverage, call));
}

static text attr_label(const ascq_op *op, feature of)
{
    const ascq_attr_info *info = &op->attrs[of.index];
    const bool is_float = info->kind == ASCQ_ATTR_FLOAT;
    ascq_attrs attrs = ascq_attrs_default(op);
    if (!is_float)
        set_attr_bits(op, &attrs, of.index, of.value);
    char value[ASCQ_ATTR_TEXT_SIZE] = "";
    ascq_attrs_get(op, &attrs, info->name, value, NULL);
    text label = {""};
    text_append(&label, "%s%s%s", info->name, is_float && of.value ? "!=" : "=", value);
    return label;
}

static text feature_label(const ascq_op *op, feature of)
{
    text label = {""};
    switch (of.kind) {
    case INPUT_DTYPE:
    case OUTPUT_DTYPE:
        text_append(&label, "%s=%s",
                    (of.kind == INPUT_DTYPE ? op->inputs : op->outputs)[of.index].name,
                    ascq_dtype_name((ascq_dtype)of.value));
        return label;
    case INPUT_GIVEN:
        text_append(&label, "%s=%s", op->inputs[of.index].name, of.value ? "given" : "absent");
        return label;
    case INPUT_LAYOUT:
        text_append(&label, "%s=%s", op->inputs[of.index].name, of.value ? "FRACTAL_NZ" : "ND");
        return label;
    case RANK_COUNT:
        text_append(&label, "ranks=%d", (int)of.value);
        return label;
    default:
        return attr_label(op, of);
    }
}

/* An option with one value pairs with everything, and tells nothing. */
static bool has_alternative(const coverage *coverage, int at)
{
    for (int i = 0; i < coverage->feature_count; i++)
        if (i != at && same_option(coverage->features[i], coverage->features[at]))
            return true;
    return false;
}

static json_t *new_tally(void)
{
    return json_pack("{s[]s[]}", "reached", "missed");
}

static void tally(json_t *into, bool is_reached, json_t *item)
{
    json_array_append_new(json_object_get(into, is_reached ? "reached" : "missed"), item);
}

static json_t *socs_json(uint32_t socs)
{
    json_t *names = json_array();
    for (ascq_soc soc = ASCQ_ASCEND310P; ascq_soc_name(soc); soc++)
        if (socs & BIT(soc))
            json_array_append_new(names, json_string(ascq_soc_name(soc)));
    return names;
}

static json_t *keys_json(const coverage *coverage)
{
    json_t *keys = new_tally();
    json_t *elsewhere = json_array();
    const ascq_key_row *row = NULL;
    const bool has_kernels = coverage->op->default_soc != ASCQ_DEFAULT_SOC;
    for (int i = 0; has_kernels && (row = ascq_op_key(coverage->op, i)); i++) {
        json_t *key = row->key == ASCQ_ANY_KEY ? json_null() : json_integer(row->key);
        json_t *item = json_pack("{sosssssoso}", "key", key, "kernel", row->kernel, "condition",
                                 row->condition, "socs", socs_json(row->socs), "reached_on",
                                 socs_json(coverage->reached.key_rows[i]));
        if (coverage->possible.key_rows[i])
            tally(keys, coverage->reached.key_rows[i], item);
        else
            json_array_append_new(elsewhere, item);
    }
    json_object_set_new(keys, "on_other_chips", elsewhere);
    return keys;
}

json_t *coverage_json(const coverage *coverage)
{
    json_t *dtypes = new_tally();
    json_t *pairs = new_tally();
    const feature *features = coverage->features;
    for (int i = 0; i < coverage->feature_count; i++) {
        const text label = feature_label(coverage->op, features[i]);
        const uint64_t reached = coverage->reached.pairs[i];
        if (features[i].kind == INPUT_DTYPE || features[i].kind == OUTPUT_DTYPE)
            tally(dtypes, reached != 0, json_string(label.chars));
        for (int j = i + 1; j < coverage->feature_count && has_alternative(coverage, i); j++)
            if (coverage->possible.pairs[i] >> j & 1 && has_alternative(coverage, j))
                tally(
                    pairs, reached >> j & 1,
                    json_pack("[ss]", label.chars, feature_label(coverage->op, features[j]).chars));
    }
    return json_pack("{sssosososo}", "op", coverage->op->name, "socs", socs_json(coverage->socs),
                     "keys", keys_json(coverage), "dtypes", dtypes, "pairs", pairs);
}
