#include "cli/suite/vendor_names.h"

#include "core/text.h"
#include "core/util.h"

#include <ctype.h>
#include <strings.h>

#define ASYMMETRIC .default_attr = "is_symmetrical", .default_value = "false"
#define HAS_DUMMIES                                                                                \
    .atk_refusal = "its cases carry dummy inputs, which a script beside the list removes"

/* clang-format off */
static const vendor_op vendor_ops[] = {
    {"aclnnAscendQuant",          .op = "ascend_quant_v2"},
    {"aclnnAscendQuantV3",        .op = "ascend_quant_v2"},
    {"aclnnFlatQuantV2",          .op = "flat_quant"},
    {"aclnnFlatQuantV3",          .op = "flat_quant"},
    {"dynamic_quant",             .op = "dynamic_quant", .outputs = 2, .attrs = 1},
    {"dynamic_quant_v2",          .op = "dynamic_quant", ASYMMETRIC},
    {"aclnnDynamicQuant",         .op = "dynamic_quant", .outputs = 2},
    {"aclnnDynamicQuantV2",       .op = "dynamic_quant", ASYMMETRIC, .default_needs = "offset"},
    {"aclnnDynamicQuantV3",       .op = "dynamic_quant"},
    {"aclnnDynamicQuantV4",       .op = "dynamic_quant"},
    {"aclnnDynamicMxQuantV2",     .op = "dynamic_mx_quant"},
    {"quantize",                  .op = "quantize", .spells_dtype = true},
    {"trans_quant_param_v2",      .op = "trans_quant_param"},
    {"aclnnTransQuantParamV2",    .op = "trans_quant_param"},
    {"aclnnTransQuantParamV3",    .op = "trans_quant_param"},
    {"aclnnDequantSwigluQuant",   .op = "dequant_swiglu_quant", HAS_DUMMIES},
    {"aclnnDequantSwigluQuantV2", .op = "dequant_swiglu_quant", HAS_DUMMIES},
};
/* clang-format on */

/* These calls share the names of shmem's kernels, and nothing else. */
static const char *const lookalikes[] = {"aclnnMatmulAllReduce", "aclnnAllGatherMatmul",
                                         "aclnnMatmulReduceScatter"};

typedef struct {
    const char *name;
    const char *meaning;
} alias;

static const alias tensor_aliases[] = {{"smoothScaleOptional", "smooth_scales"}};

/* The names for the dtype of the output. */
static const char *const dtype_attrs[] = {"dst_type", "dst_dtype", "output_dtype", "dtype"};

static const alias dtype_aliases[] = {
    {"fp32", "float32"},
    {"float", "float32"},
    {"fp16", "float16"},
    {"half", "float16"},
    {"bf16", "bfloat16"},
    {"hif8", "hifloat8"},
    {"fp8e4m3", "float8_e4m3fn"},
    {"fp8e4m3fn", "float8_e4m3fn"},
    {"fp8e5m2", "float8_e5m2"},
    {"fp8e8m0", "float8_e8m0"},
    {"float8e8m0fnu", "float8_e8m0"},
    {"float4e2m1fn", "float4_e2m1"},
};

static const char *skip_separators(const char *at)
{
    while (*at && strchr("_- ", *at))
        at++;
    return at;
}

/* What follows `prefix` in `word`, or NULL if it does not start so. */
static const char *after_word(const char *word, const char *prefix)
{
    for (;; word++, prefix++) {
        word = skip_separators(word);
        prefix = skip_separators(prefix);
        if (!*prefix)
            return word;
        if (tolower((unsigned char)*word) != tolower((unsigned char)*prefix))
            return NULL;
    }
}

bool same_word(const char *a, const char *b)
{
    const char *rest = after_word(a, b);
    return rest && !*rest;
}

static const char *resolve(const alias *aliases, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (same_word(name, aliases[i].name))
            return aliases[i].meaning;
    return NULL;
}

ascq_status find_vendor_op(const char *name, const ascq_op **op, vendor_op *form, ascq_error *error)
{
    for (size_t i = 0; i < COUNT_OF(lookalikes); i++)
        if (after_word(name, lookalikes[i]))
            return refuse(error, "%.69s is not modelled: the MC2 operators here are shmem's", name);
    for (size_t i = 0; i < COUNT_OF(vendor_ops); i++) {
        if (same_word(name, vendor_ops[i].name)) {
            *form = vendor_ops[i];
            return ascq_op_find(form->op, op, error);
        }
    }
    *form = (vendor_op){0};
    const char *call = after_word(name, "aclnn");
    for (int i = 0; (*op = ascq_op_at(i)); i++)
        if (same_word(call ? call : name, (*op)->name))
            return ASCQ_OK;
    return ascq_op_find(name, op, error);
}

ascq_attrs kernel_defaults(const ascq_op *op, const vendor_op *kernel)
{
    ascq_attrs attrs = ascq_attrs_default(op);
    if (kernel->default_attr)
        ascq_attrs_set(op, &attrs, kernel->default_attr, kernel->default_value, NULL);
    return attrs;
}

static bool can_make(const vendor_op *kernel, const planned_call *call)
{
    const ascq_op *op = call->op;
    if (after_word(kernel->name, "aclnn") || strcmp(kernel->op, op->name) != 0)
        return false;
    const ascq_attrs defaults = kernel_defaults(op, kernel);
    for (int i = kernel->attrs; kernel->attrs && i < op->attr_count; i++)
        if (attr_bits(op, &call->attrs, i) != attr_bits(op, &defaults, i))
            return false;
    return true;
}

vendor_op kernel_for(const planned_call *call)
{
    for (size_t i = 0; i < COUNT_OF(vendor_ops); i++)
        if (can_make(&vendor_ops[i], call))
            return vendor_ops[i];
    return (vendor_op){.name = call->op->name, .op = call->op->name};
}

static bool is_argument(const char *name, const char *own_name)
{
    static const char *const suffixes[] = {"", "optional", "out", "out optional"};
    const char *rest = after_word(name, own_name);
    for (size_t i = 0; rest && i < COUNT_OF(suffixes); i++)
        if (same_word(rest, suffixes[i]))
            return true;
    return false;
}

int find_tensor(const ascq_tensor_info *tensors, int count, const char *name)
{
    const char *meaning = resolve(tensor_aliases, COUNT_OF(tensor_aliases), name);
    for (int i = 0; i < count; i++)
        if (is_argument(meaning ? meaning : name, tensors[i].name))
            return i;
    return -1;
}

int find_attr(const ascq_op *op, const char *name)
{
    bool names_dtype = false;
    for (size_t i = 0; i < COUNT_OF(dtype_attrs); i++)
        names_dtype |= same_word(name, dtype_attrs[i]);
    for (int i = 0; i < op->attr_count; i++)
        if (is_argument(name, op->attrs[i].name) ||
            (names_dtype && op->attrs[i].kind == ASCQ_ATTR_DTYPE))
            return i;
    return -1;
}

ascq_status read_dtype(const char *name, ascq_dtype *dtype, ascq_error *error)
{
    static const char *const prefixes[] = {"torch.", "acl_", "dt_"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (strncasecmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            name += strlen(prefixes[i]);
    const char *meaning = resolve(dtype_aliases, COUNT_OF(dtype_aliases), name);
    return ascq_dtype_parse(meaning ? meaning : name, dtype, error);
}

const char *torch_name(ascq_dtype dtype)
{
    switch (dtype) {
    case ASCQ_INT8:
        return "qint8";
    case ASCQ_UINT8:
        return "quint8";
    case ASCQ_INT32:
        return "qint32";
    default:
        return ascq_dtype_name(dtype);
    }
}
