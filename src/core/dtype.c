#include "core/dtype.h"

#include "core/util.h"

static const struct dtype_row {
    const char *name;
    ascq_dtype dtype;
    int bits;
} dtypes[] = {
    {"float32", ASCQ_FLOAT32, 32},
    {"float16", ASCQ_FLOAT16, 16},
    {"bfloat16", ASCQ_BFLOAT16, 16},
    {"float8_e4m3fn", ASCQ_FLOAT8_E4M3FN, 8},
    {"float8_e5m2", ASCQ_FLOAT8_E5M2, 8},
    {"float8_e8m0", ASCQ_FLOAT8_E8M0, 8},
    {"hifloat8", ASCQ_HIFLOAT8, 8},
    {"float4_e2m1", ASCQ_FLOAT4_E2M1, 4},
    {"float4_e1m2", ASCQ_FLOAT4_E1M2, 4},
    {"int4", ASCQ_INT4, 4},
    {"int8", ASCQ_INT8, 8},
    {"uint8", ASCQ_UINT8, 8},
    {"int32", ASCQ_INT32, 32},
    {"int64", ASCQ_INT64, 64},
    {"uint64", ASCQ_UINT64, 64},
};

/* The names of PyTorch, torch_npu and ml_dtypes. torch_npu means signed int4 by quint4x2. */
static const struct {
    const char *name;
    ascq_dtype dtype;
} other_names[] = {
    {"qint8", ASCQ_INT8},
    {"quint8", ASCQ_UINT8},
    {"qint32", ASCQ_INT32},
    {"quint4x2", ASCQ_INT4},
    {"float8_e8m0fnu", ASCQ_FLOAT8_E8M0},
    {"float4_e2m1fn", ASCQ_FLOAT4_E2M1},
    {"float4_e2m1fn_x2", ASCQ_FLOAT4_E2M1},
    {"float4_e1m2fn_x2", ASCQ_FLOAT4_E1M2},
};

enum {
    TORCH_NPU_OFFSET = 256 /* torch_npu's own dtypes are CANN's integers plus this. */
};

static const struct dtype_row *row_of(ascq_dtype dtype)
{
    static const struct dtype_row unknown = {"unknown", ASCQ_NO_DTYPE, 0};
    for (size_t i = 0; i < COUNT_OF(dtypes); i++)
        if (dtypes[i].dtype == dtype)
            return &dtypes[i];
    return &unknown;
}

ascq_dtype ascq_dtype_at(int index)
{
    return (size_t)index < COUNT_OF(dtypes) ? dtypes[index].dtype : ASCQ_NO_DTYPE;
}

const char *ascq_dtype_name(ascq_dtype dtype)
{
    return row_of(dtype)->name;
}

int ascq_dtype_bits(ascq_dtype dtype)
{
    return row_of(dtype)->bits;
}

static ascq_dtype find_dtype(const char *name)
{
    int64_t code = 0;
    if (parse_integer(name, &code)) {
        code -= code >= TORCH_NPU_OFFSET ? TORCH_NPU_OFFSET : 0;
        return code >= 0 && code < 64 ? row_of((ascq_dtype)code)->dtype : ASCQ_NO_DTYPE;
    }
    name = without_prefix(without_prefix(name, "torch."), "torch_npu.");
    for (size_t i = 0; i < COUNT_OF(dtypes); i++)
        if (strcmp(name, dtypes[i].name) == 0)
            return dtypes[i].dtype;
    for (size_t i = 0; i < COUNT_OF(other_names); i++)
        if (strcmp(name, other_names[i].name) == 0)
            return other_names[i].dtype;
    return ASCQ_NO_DTYPE;
}

ascq_status ascq_dtype_parse(const char *name, ascq_dtype *dtype, ascq_error *error)
{
    REQUIRE_POINTER(error, name);
    REQUIRE_POINTER(error, dtype);
    const ascq_dtype found = find_dtype(lower_case(name).chars);
    if (found == ASCQ_NO_DTYPE)
        return refuse_name(NAMES_IN(dtypes, COUNT_OF(dtypes)), "dtype", name, error);
    *dtype = found;
    return ASCQ_OK;
}

text dtype_set_text(dtype_set set)
{
    const size_t count = (size_t)__builtin_popcountll(set);
    text list = {""};
    for (size_t i = 0, listed = 0; i < COUNT_OF(dtypes); i++)
        if (dtype_in(dtypes[i].dtype, set))
            text_append_choice(&list, dtypes[i].name, listed++, count);
    return list;
}

ascq_status require_dtype(const char *name, ascq_dtype dtype, dtype_set allowed, const char *when,
                          ascq_error *error)
{
    if (dtype_in(dtype, allowed))
        return ASCQ_OK;
    text given = {""};
    if (dtype_in(dtype, ALL_DTYPES))
        text_append(&given, "%s", ascq_dtype_name(dtype));
    else if (dtype == ASCQ_NO_DTYPE)
        text_append(&given, "not given");
    else
        text_append(&given, "the unknown dtype %d", (int)dtype);
    return refuse(error, "%s is %s, but %s%sit must be %s", name, given.chars, when,
                  *when ? " " : "", dtype_set_text(allowed).chars);
}
