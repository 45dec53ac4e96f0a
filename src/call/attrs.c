#include "call/attrs.h"

#include "call/job.h"

#include <inttypes.h>
#include <stdio.h>

/* Of the narrow kinds, only the first four bytes are stored. */
typedef union {
    int32_t integer;
    float real;
    int64_t wide;
} field;

static size_t field_bytes(const ascq_attr_info *info)
{
    return info->kind == ASCQ_ATTR_INT64 ? sizeof(int64_t) : sizeof(int32_t);
}

static field load_field(const ascq_attrs *attrs, const ascq_attr_info *info)
{
    field value = {.wide = 0};
    memcpy(&value, (const char *)attrs + info->offset, field_bytes(info));
    return value;
}

int64_t attr_bits(const ascq_op *op, const ascq_attrs *attrs, int index)
{
    const field value = load_field(attrs, &op->attrs[index]);
    return op->attrs[index].kind == ASCQ_ATTR_INT64 ? value.wide : value.integer;
}

void set_attr_bits(const ascq_op *op, ascq_attrs *attrs, int index, int64_t bits)
{
    memcpy((char *)attrs + op->attrs[index].offset, &bits, field_bytes(&op->attrs[index]));
}

static size_t choice_count(const ascq_attr_info *info)
{
    size_t count = 0;
    while (info->choices[count])
        count++;
    return count;
}

ascq_attrs ascq_attrs_default(const ascq_op *op)
{
    ascq_attrs attrs = {0};
    const uint32_t *struct_size = op ? signature_of(op)->default_attrs : NULL;
    if (struct_size)
        memcpy(&attrs, struct_size, *struct_size);
    return attrs;
}

ascq_status read_attrs(const ascq_op *op, const void *given, ascq_attrs *attrs, ascq_error *error)
{
    *attrs = ascq_attrs_default(op);
    TRY(overlay_struct("attrs", given, attrs, attrs->struct_size, error));
    for (int i = 0; i < op->attr_count; i++) {
        const ascq_attr_info *info = &op->attrs[i];
        const int value = load_field(attrs, info).integer;
        if (info->kind == ASCQ_ATTR_CHOICE && (size_t)value >= choice_count(info))
            return refuse(error, "%s is %d, but it must be a value of its enum, from 0 to %zu",
                          info->name, value, choice_count(info) - 1);
    }
    return ASCQ_OK;
}

static ascq_status parse_field(const ascq_attr_info *info, const char *typed, field *value,
                               ascq_error *error)
{
    static const char *const truth[] = {"false", "true", "0", "1"};
    int64_t integer = 0;
    ascq_dtype dtype = ASCQ_NO_DTYPE;
    switch (info->kind) {
    case ASCQ_ATTR_BOOL:
        if (find_name(NAMES(truth, COUNT_OF(truth)), "", typed, &value->integer, NULL) != ASCQ_OK)
            return refuse(error, "%s is \"%.64s\", but it must be true or false", info->name,
                          typed);
        value->integer %= 2;
        return ASCQ_OK;
    case ASCQ_ATTR_INT:
        if (!parse_integer(typed, &integer) || integer < INT32_MIN || integer > INT32_MAX)
            return refuse(error, "%s is \"%.64s\", but it must be a 32-bit integer", info->name,
                          typed);
        value->integer = (int32_t)integer;
        return ASCQ_OK;
    case ASCQ_ATTR_INT64:
        if (!parse_integer(typed, &value->wide))
            return refuse(error, "%s is \"%.64s\", but it must be a 64-bit integer", info->name,
                          typed);
        return ASCQ_OK;
    case ASCQ_ATTR_FLOAT:
        if (!parse_float(typed, &value->real))
            return refuse(error, "%s is \"%.64s\", but it must be a number, such as 0.5",
                          info->name, typed);
        return ASCQ_OK;
    case ASCQ_ATTR_DTYPE:
        TRY(in_context(error, info->name, ascq_dtype_parse(typed, &dtype, error)));
        value->integer = dtype;
        return ASCQ_OK;
    default:
        return find_name(NAMES(info->choices, choice_count(info)), info->name, typed,
                         &value->integer, error);
    }
}

ascq_status ascq_attrs_set(const ascq_op *op, ascq_attrs *attrs, const char *name,
                           const char *value, ascq_error *error)
{
    REQUIRE_POINTER(error, attrs);
    REQUIRE_POINTER(error, value);
    int index = 0;
    TRY(ascq_op_attr(op, name, &index, error));
    field parsed = {.wide = 0};
    TRY(in_context(error, op->name, parse_field(&op->attrs[index], value, &parsed, error)));
    set_attr_bits(op, attrs, index, parsed.wide);
    return ASCQ_OK;
}

static text field_text(const ascq_attr_info *info, field value)
{
    text result = {""};
    if (info->kind == ASCQ_ATTR_FLOAT)
        return float_text(value.real);
    if (info->kind == ASCQ_ATTR_INT)
        text_append(&result, "%d", value.integer);
    else if (info->kind == ASCQ_ATTR_INT64)
        text_append(&result, "%" PRId64, value.wide);
    else if (info->kind == ASCQ_ATTR_BOOL && value.integer >= 0)
        text_append(&result, "%s", value.integer ? "true" : "false");
    else if (info->kind == ASCQ_ATTR_DTYPE && value.integer != ASCQ_NO_DTYPE)
        text_append(&result, "%s", ascq_dtype_name((ascq_dtype)value.integer));
    else if (info->kind == ASCQ_ATTR_CHOICE && strcmp(info->choices[value.integer], "default") != 0)
        text_append(&result, "%s", info->choices[value.integer]);
    return result;
}

ascq_status ascq_attrs_get(const ascq_op *op, const ascq_attrs *attrs, const char *name,
                           char value[ASCQ_ATTR_TEXT_SIZE], ascq_error *error)
{
    REQUIRE_POINTER(error, value);
    int index = 0;
    TRY(ascq_op_attr(op, name, &index, error));
    ascq_attrs full;
    TRY(read_attrs(op, attrs, &full, error));
    const ascq_attr_info *info = &op->attrs[index];
    snprintf(value, ASCQ_ATTR_TEXT_SIZE, "%.*s", ASCQ_ATTR_TEXT_SIZE - 1,
             field_text(info, load_field(&full, info)).chars);
    return ASCQ_OK;
}
