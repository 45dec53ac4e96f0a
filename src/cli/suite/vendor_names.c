#include "cli/suite/vendor_names.h"

#include "core/text.h"
#include "core/util.h"

#include <ctype.h>
#include <strings.h>

typedef struct {
    const char *name;
    const char *meaning;
} alias;

static const alias tensor_aliases[] = {{"smoothScaleOptional", "smooth_scales"},
                                       {"out", "y"},
                                       {"output", "y"},
                                       {"outputScale", "y_scale"}};

/* The names for the dtype of the output. */
static const char *const dtype_attrs[] = {"dst_type", "dst_dtype", "output_dtype",
                                          "dtype",    "y_dtype",   "quant_dtype"};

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

const char *after_word(const char *word, const char *prefix)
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
        if (is_argument(name, tensors[i].name) || (meaning && same_word(meaning, tensors[i].name)))
            return i;
    return -1;
}

static bool names_output_dtype(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(dtype_attrs); i++)
        if (same_word(name, dtype_attrs[i]))
            return true;
    return false;
}

int output_dtype_attr(const ascq_op *op)
{
    for (int i = 0; i < op->attr_count; i++)
        if (names_output_dtype(op->attrs[i].name))
            return i;
    return -1;
}

int find_attr(const ascq_op *op, const char *name)
{
    for (int i = 0; i < op->attr_count; i++)
        if (is_argument(name, op->attrs[i].name))
            return i;
    return names_output_dtype(name) ? output_dtype_attr(op) : -1;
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
