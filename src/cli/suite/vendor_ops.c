#include "cli/suite/vendor_ops.h"

#include "core/util.h"

#include <strings.h>

#define ASYMMETRIC .default_attr = "is_symmetrical", .default_value = "false"
#define HAS_DUMMIES                                                                                \
    .atk_refusal = "its cases carry dummy inputs, which a script beside the list removes"

/* A matmul's dtype is that of its output. An attribute for it is often a dummy. */
#define MATMUL .is_matmul = true
#define QUANT_MATMUL .op = "quant_matmul", MATMUL
#define GROUPED                                                                                    \
    .op = "grouped_matmul", MATMUL,                                                                \
    .idle_attrs = "dtype=* tuning_config=* tuning_config_optional=* quant_group_size=0"
#define GROUPED_INPUTS "x weight bias scale offset antiquant_scale antiquant_offset "
#define ACTIVATED_INPUTS                                                                           \
    GROUPED_INPUTS "per_token_scale group_list activation_input activation_quant_scale "           \
                   "activation_quant_offset"
#define SWIGLU(version)                                                                            \
    .op = "grouped_matmul_swiglu_quant", MATMUL, .default_attr = "version",                        \
    .default_value = #version,                                                                     \
    .idle_attrs = "quant_dtype=* tuning_config=* tuning_config_optional=* "                        \
                  "is_enable_weight_assistance_matrix=*"
#define SWIGLU_1_CALL                                                                              \
    SWIGLU(1), .inputs = "x weight bias offset weight_scale x_scale group_list",                   \
               .has_idle_output = true
#define MC2(name)                                                                                  \
    .op = (name), MATMUL,                                                                          \
    .idle_attrs = "stream_mode=* y_dtype=28 rank_size=0 block_size=0 group_size=0 "                \
                  "comm_quant_mode=0 is_amax_out=false"
#define ALL_REDUCE_INPUTS "x1 x2 bias x3 "
#define BAND_INPUTS .inputs = "x1 x2 bias x1_scale x2_scale quant_scale"
#define V5_INPUTS .inputs = "x1 x2 pertoken_scale scale y_scale x1_offset offset y_offset bias"

static bool has_like_operands(const planned_call *call)
{
    return ascq_dtype_bits(call->inputs[0].dtype) == ascq_dtype_bits(call->inputs[1].dtype);
}

static bool is_first_version(const planned_call *call)
{
    return call->plan.soc != ASCQ_ASCEND950 &&
           attr_bits(call->op, &call->attrs, find_attr(call->op, "version")) != 2;
}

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

    {"quant_batch_matmul_v3",    QUANT_MATMUL, .idle_attrs = "dtype=*", .makes = has_like_operands},
    {"quant_batch_matmul_v4",    QUANT_MATMUL, .idle_attrs = "dtype=* compute_type=-1 group_size=-1",
     .inputs = "x1 x2 bias pertoken_scale scale y_scale x1_offset x2_offset y_offset x2_table"},
    {"aclnnQuantMatmulV3",       QUANT_MATMUL, HAS_DUMMIES, .inputs = "x1 x2 scale offset bias"},
    {"aclnnQuantMatmulV4",       QUANT_MATMUL, HAS_DUMMIES,
     .inputs = "x1 x2 scale offset pertoken_scale bias"},
    {"aclnnQuantMatmulV5",       QUANT_MATMUL, HAS_DUMMIES, V5_INPUTS},
    {"aclnnQuantMatmulWeightNz", QUANT_MATMUL, HAS_DUMMIES, V5_INPUTS},

    {"grouped_matmul",             GROUPED, .inputs = GROUPED_INPUTS "group_list per_token_scale"},
    {"aclnnGroupedMatmulV3",       GROUPED, .inputs = GROUPED_INPUTS "group_list"},
    {"aclnnGroupedMatmulV4",       GROUPED, .inputs = ACTIVATED_INPUTS},
    {"aclnnGroupedMatmulV5",       GROUPED, .inputs = ACTIVATED_INPUTS},
    {"aclnnGroupedMatmulWeightNz", GROUPED, .inputs = ACTIVATED_INPUTS},
    {"grouped_matmul_swiglu_quant", SWIGLU(1), .makes = is_first_version,
     .inputs = "x weight weight_scale x_scale weight_assistance_matrix group_list"},
    {"grouped_matmul_swiglu_quant_v2", SWIGLU(2),
     .inputs = "x x_scale group_list weight weight_scale weight_assist_matrix bias smooth_scale"},
    {"aclnnGroupedMatmulSwigluQuant",         SWIGLU_1_CALL},
    {"aclnnGroupedMatmulSwigluQuantWeightNZ", SWIGLU_1_CALL},
    {"aclnnGroupedMatmulSwigluQuantV2",       SWIGLU(2),
     .inputs = "x weight weight_scale weight_assist_matrix bias x_scale smooth_scale group_list"},

    /* The first kernels of these three have the names of shmem's, which keep them. */
    {"aclnnMatmulAllReduce",        MC2("mm_all_reduce"), .inputs = "x1 x2 bias"},
    {"aclnnMatmulAllReduceV2",      MC2("mm_all_reduce"), .inputs = ALL_REDUCE_INPUTS},
    {"aclnnQuantMatmulAllReduce",   MC2("mm_all_reduce"), .inputs = ALL_REDUCE_INPUTS "dequant_scale"},
    {"aclnnQuantMatmulAllReduceV2", MC2("mm_all_reduce"),
     .inputs = ALL_REDUCE_INPUTS "dequant_scale pertoken_scale"},
    {"aclnnQuantMatmulAllReduceV3", MC2("mm_all_reduce")},
    {"aclnnQuantMatmulAllReduceV4", MC2("mm_all_reduce"),
     .inputs = ALL_REDUCE_INPUTS "pertoken_scale dequant_scale comm_quant_scale_1 comm_quant_scale_2"},
    {"all_gather_matmul_v2",        MC2("all_gather_mm"), BAND_INPUTS, .has_idle_output = true},
    {"aclnnAllGatherMatmul",        MC2("all_gather_mm"), .inputs = "x1 x2 bias"},
    {"aclnnAllGatherMatmulV2",      MC2("all_gather_mm"), BAND_INPUTS},
    {"matmul_reduce_scatter_v2",    MC2("mm_reduce_scatter"), BAND_INPUTS, .has_idle_output = true},
    {"aclnnMatmulReduceScatter",    MC2("mm_reduce_scatter"), .inputs = "x1 x2 bias"},
    {"aclnnMatmulReduceScatterV2",  MC2("mm_reduce_scatter"), BAND_INPUTS},
};
/* clang-format on */

ascq_status find_vendor_op(const char *name, const ascq_op **op, vendor_op *form, ascq_error *error)
{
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

/* Empty past the last. */
static text word_at(const char *words, size_t place)
{
    for (; place > 0; place--) {
        words += strcspn(words, " ");
        words += strspn(words, " ");
    }
    text word = {""};
    text_append(&word, "%.*s", (int)strcspn(words, " "), words);
    return word;
}

size_t vendor_input_count(const ascq_op *op, const vendor_op *form)
{
    size_t count = 0;
    while (form->inputs && *word_at(form->inputs, count).chars)
        count++;
    return form->inputs ? count : (size_t)op->input_count;
}

text vendor_input_name(const ascq_op *op, const vendor_op *form, size_t place)
{
    return form->inputs ? word_at(form->inputs, place) : word_at(op->inputs[place].name, 0);
}

bool is_idle_attr(const vendor_op *form, const char *name, const char *value)
{
    for (size_t place = 0; form->idle_attrs; place++) {
        const text word = word_at(form->idle_attrs, place);
        const char *rest = after_word(word.chars, name);
        if (!*word.chars)
            break;
        if (rest && *rest == '=' && (rest[1] == '*' || strcasecmp(rest + 1, value) == 0))
            return true;
    }
    return false;
}

bool is_vendors_call(const planned_call *call)
{
    static const char *const own_attrs[] = {"scale_order", "swiglu_limit"};
    const ascq_attrs defaults = ascq_attrs_default(call->op);
    for (int i = 0; i < call->op->attr_count; i++)
        for (size_t own = 0; own < COUNT_OF(own_attrs); own++)
            if (strcmp(call->op->attrs[i].name, own_attrs[own]) == 0 &&
                attr_bits(call->op, &call->attrs, i) != attr_bits(call->op, &defaults, i))
                return false;
    return true;
}

bool is_implied_attr(const vendor_op *kernel, const char *name)
{
    return kernel->is_matmul && (strcmp(name, "version") == 0 || strcmp(name, "output_dtype") == 0);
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
    return !kernel->makes || kernel->makes(call);
}

vendor_op kernel_for(const planned_call *call)
{
    for (size_t i = 0; i < COUNT_OF(vendor_ops); i++)
        if (can_make(&vendor_ops[i], call))
            return vendor_ops[i];
    return (vendor_op){.name = call->op->name, .op = call->op->name};
}
