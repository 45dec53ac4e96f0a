#include "device.h"

#include <stdlib.h>

typedef struct {
    const device *device;
    bug bug;
    ascq_flat_quant_attrs attrs;
    const ascq_tensor *x;
    const ascq_tensor *out;
    const ascq_tensor *scales;
    int key;
    size_t m;
    size_t n;
    float *p1; /* By rows. */
    float *p2; /* By columns; NULL if it is skipped. */
    float *row;
    float *t; /* By columns. */
    float *u;
} flat;

static void transform(const flat *f, size_t token)
{
    const ascq_dtype half = f->x->dtype;
    for (size_t i = 0; i < f->m; i++) {
        for (size_t j = 0; j < f->n; j++)
            f->row[j] = load_value(f->x, (token * f->m + i) * f->n + j);
        for (size_t j = 0; j < f->n; j++) {
            const float t =
                f->p2 ? device_dot(f->device, f->row, f->p2 + j * f->n, f->n, half) : f->row[j];
            f->t[j * f->m + i] =
                f->bug == UNROUNDED_INTERMEDIATE ? t : narrowed(f->device, half, t);
        }
    }
    const ascq_dtype stored = f->attrs.dst_dtype == ASCQ_FLOAT4_E2M1 ? ASCQ_BFLOAT16 : ASCQ_FLOAT16;
    for (size_t i = 0; i < f->m; i++)
        for (size_t j = 0; j < f->n; j++)
            f->u[i * f->n + j] = narrowed(
                f->device, stored,
                f->key == 5 ? f->t[j] * f->p1[0]
                            : device_dot(f->device, f->p1 + i * f->m, f->t + j * f->m, f->m, half));
}

static void quantize_int4(const flat *f, size_t token, bool is_last)
{
    const device *device = f->device;
    const size_t size = f->m * f->n;
    const float clip = f->bug == MISSING_CLIP_RATIO ? 1.0f : f->attrs.clip_ratio;
    const float amax = device_amax(device, f->u, size);
    const float scale = f->key == 5 ? amax * device_divide(device, clip, 7.0f)
                                    : device_divide(device, amax * clip, 7.0f);
    const float multiplier =
        amax != 0.0f ? device_divide(device, device_divide(device, 7.0f, clip), amax) : 7.0f;
    if (f->bug != LAST_SCALE_ZERO || !is_last)
        store_value(f->scales, token, scale);
    for (size_t i = 0; i < size; i++) {
        const float v = f->key == 5 ? device_divide(device, f->u[i], scale) : f->u[i] * multiplier;
        store_cast(device, f->out, token * size + i, round_to(ASCQ_FLOAT16, v), ASCQ_RINT, true);
    }
}

static uint32_t float4_code(const flat *f, float amax)
{
    const float top = f->attrs.dst_type_max;
    const uint32_t field = exponent_field(amax);
    if (field == 255)
        return 0xFF;
    if (top == 0.0f)
        return field < 2 ? 0 : field - 2;
    if (top == 6.0f || top == 7.0f)
        return field < 2 ? 0 : (((float_bits(amax) >> 16) + (top == 6.0f ? 0x3F : 0x1F)) >> 7) - 2;
    const float ratio = amax * device_divide(f->device, 1.0f, top);
    const uint32_t of_ratio = exponent_field(ratio);
    return of_ratio + (of_ratio >= 1 && of_ratio <= 253 && float_bits(ratio) << 9 != 0);
}

static void quantize_float4(const flat *f, size_t token)
{
    const float top = f->attrs.dst_type_max;
    const size_t size = f->m * f->n;
    const size_t per_token = 2 * ceil_div(size, 64);
    for (size_t block = 0; block < per_token; block++) {
        const size_t first = min_size(32 * block, size);
        const size_t count = min_size(32, size - first);
        const float amax = device_amax(f->device, f->u + first, count);
        uint32_t code = float4_code(f, amax);
        code -= f->bug == SCALE_HALVED && code > 0 && code < 0xFF;
        const bool by_exponent = top == 0.0f || top == 6.0f || top == 7.0f;
        store_scale_code(f->device, f->scales, token * per_token + block, per_token, code);
        store_float4_block(f->device, f->out, token * size + first, f->u + first, count, code,
                           by_exponent ? exponent_field(amax) == 0 : amax == 0.0f);
    }
}

static size_t active_tokens(const flat *f, const ascq_tensor *list)
{
    const size_t tokens = (size_t)f->x->shape[0];
    if (!list || f->bug == IGNORES_GROUPS)
        return tokens;
    const int type = f->attrs.group_list_type;
    const bool takes_last = (type == 0) != (f->bug == OTHER_GROUP_FORM);
    size_t count = 0;
    for (size_t i = type == 2; i < element_count(list); i += type == 2 ? 2 : 1)
        count = (takes_last ? 0 : count) + (size_t)load_int64(list, i);
    return count > 0 && count < tokens ? count : tokens;
}

void flat_kernel(const device *device, const sample *call, const outcome *result)
{
    const ascq_tensor *x = call->inputs[0];
    flat f = {.device = device,
              .bug = device->bug,
              .x = x,
              .out = result->outputs[0],
              .scales = result->outputs[1],
              .key = result->plan.key,
              .m = (size_t)x->shape[1],
              .n = last_dim(x)};
    READ_ATTRS(f.attrs, call);
    f.p1 = matrix_lines(call->inputs[1], f.m, f.m, f.bug != TRANSPOSED_LEFT);
    if (element_count(call->inputs[2]))
        f.p2 = matrix_lines(call->inputs[2], f.n, f.n, f.bug == TRANSPOSED_RIGHT);
    f.row = new_floats(f.n + 2 * f.m * f.n);
    f.t = f.row + f.n;
    f.u = f.t + f.m * f.n;

    memset(f.out->data, 0, f.out->bytes);
    memset(f.scales->data, 0, f.scales->bytes);
    const size_t tokens = active_tokens(&f, optional_input(call, 3));
    for (size_t token = 0; token < tokens; token++) {
        transform(&f, token);
        if (f.attrs.dst_dtype == ASCQ_FLOAT4_E2M1)
            quantize_float4(&f, token);
        else
            quantize_int4(&f, token, token + 1 == tokens);
    }
    free(f.p1);
    free(f.p2);
    free(f.row);
}
