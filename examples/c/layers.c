/* A W8A8 linear layer, and an MLP of two experts, as the 910B computes them.
 *   cc layers.c $(pkg-config --cflags --libs ascq) */
#include <ascq/ascq.h>

#include <stdio.h>
#include <stdlib.h>

enum {
    TOKENS = 3,
    MODEL = 16,
    HIDDEN = 16,
    EXPERTS = 2
};

#define TRY(call)                                                                                  \
    do {                                                                                           \
        const ascq_status status = (call);                                                         \
        if (status != ASCQ_OK)                                                                     \
            return status;                                                                         \
    } while (0)

/* Tensors over arrays. */
#define VECTOR(dtype, array)                                                                       \
    ascq_vector(dtype, sizeof(array) / sizeof *(array), array, sizeof(array))
#define MATRIX(dtype, array)                                                                       \
    ascq_matrix(dtype, sizeof(array) / sizeof *(array), sizeof *(array) / sizeof **(array), array, \
                sizeof(array))

static uint16_t bfloat16(float value)
{
    uint32_t code = 0;
    ascq_encode(ASCQ_BFLOAT16, value, ASCQ_RINT, false, &code, NULL);
    return (uint16_t)code;
}

/* Each feature takes twice the next one's value: the weight is 8, and its scale 1/4. */
static ascq_status linear(const ascq_tensor *x, const ascq_tensor *x_scale, const ascq_tensor *y,
                          ascq_error *error)
{
    int8_t weights[MODEL][MODEL] = {{0}}; /* [N, K], as a linear layer stores them. */
    float scales[MODEL];
    for (int n = 0; n < MODEL; n++) {
        weights[n][(n + 1) % MODEL] = 8;
        scales[n] = 0.25f;
    }
    const ascq_tensor weight = MATRIX(ASCQ_INT8, weights);
    const ascq_tensor scale = VECTOR(ASCQ_FLOAT32, scales);
    ascq_quant_matmul_attrs attrs = ASCQ_QUANT_MATMUL_ATTRS_INIT;
    attrs.transpose_x2 = 1;
    attrs.dtype = ASCQ_BFLOAT16;
    return ascq_quant_matmul(x, &weight, &scale, NULL, NULL, x_scale, &attrs, y, NULL, error);
}

/* Both experts gate each feature by the first. The second one then negates it. */
static ascq_status experts(const ascq_tensor *x, const ascq_tensor *x_scale, const ascq_tensor *y,
                           ascq_error *error)
{
    int8_t ups[EXPERTS][MODEL][2 * HIDDEN] = {{{0}}};
    int8_t downs[EXPERTS][HIDDEN][MODEL] = {{{0}}};
    float up_scales[EXPERTS][2 * HIDDEN];
    uint16_t down_scales[EXPERTS][MODEL];
    for (int expert = 0; expert < EXPERTS; expert++)
        for (int i = 0; i < HIDDEN; i++) {
            ups[expert][0][i] = ups[expert][i][HIDDEN + i] = 1;
            downs[expert][i][i] = expert ? -1 : 1;
            up_scales[expert][i] = up_scales[expert][HIDDEN + i] = 1.0f;
            down_scales[expert][i] = bfloat16(1.0f / 127);
        }
    const int64_t ends[EXPERTS] = {2, TOKENS}; /* The router has sorted the tokens. */
    const ascq_tensor group_list = VECTOR(ASCQ_INT64, ends);

    int8_t hidden_codes[TOKENS][HIDDEN];
    float hidden_scales[TOKENS];
    const ascq_tensor hidden = MATRIX(ASCQ_INT8, hidden_codes);
    const ascq_tensor hidden_scale = VECTOR(ASCQ_FLOAT32, hidden_scales);
    const ascq_tensor up =
        ascq_tensor_of(ASCQ_INT8, 3, (int64_t[]){EXPERTS, MODEL, 2L * HIDDEN}, ups, sizeof ups);
    const ascq_tensor up_scale = MATRIX(ASCQ_FLOAT32, up_scales);
    TRY(ascq_grouped_matmul_swiglu_quant(x, &up, &group_list, &up_scale, x_scale, NULL, &hidden,
                                         &hidden_scale, NULL, error));

    const ascq_tensor down =
        ascq_tensor_of(ASCQ_INT8, 3, (int64_t[]){EXPERTS, HIDDEN, MODEL}, downs, sizeof downs);
    const ascq_tensor down_scale = MATRIX(ASCQ_BFLOAT16, down_scales);
    ascq_grouped_matmul_attrs attrs = ASCQ_GROUPED_MATMUL_ATTRS_INIT;
    attrs.split_item = 2;
    attrs.group_type = 0;
    attrs.output_dtype = ASCQ_BFLOAT16;
    return ascq_grouped_matmul(&hidden, &down, &group_list, &down_scale, &hidden_scale, NULL,
                               &attrs, y, NULL, error);
}

static void print_feature(const char *name, uint16_t y[TOKENS][MODEL], int feature)
{
    printf("%s:", name);
    for (int token = 0; token < TOKENS; token++)
        printf(" %g", ascq_decode(ASCQ_BFLOAT16, y[token][feature]));
    printf("\n");
}

static ascq_status run_layers(ascq_error *error)
{
    uint16_t activations[TOKENS][MODEL];
    for (int token = 0; token < TOKENS; token++)
        for (int i = 0; i < MODEL; i++)
            activations[token][i] = bfloat16(i ? (float)(token + i) : 127.0f);
    int8_t codes[TOKENS][MODEL];
    float scales[TOKENS];
    uint16_t results[TOKENS][MODEL];
    const ascq_tensor input = MATRIX(ASCQ_BFLOAT16, activations);
    const ascq_tensor x = MATRIX(ASCQ_INT8, codes);
    const ascq_tensor x_scale = VECTOR(ASCQ_FLOAT32, scales);
    const ascq_tensor y = MATRIX(ASCQ_BFLOAT16, results);
    TRY(ascq_dynamic_quant(&input, NULL, NULL, NULL, &x, &x_scale, NULL, NULL, error));

    TRY(linear(&x, &x_scale, &y, error));
    print_feature("linear", results, 0);
    TRY(experts(&x, &x_scale, &y, error));
    print_feature("experts", results, 1);
    return ASCQ_OK;
}

int main(void)
{
    ascq_error error;
    if (run_layers(&error) == ASCQ_OK)
        return EXIT_SUCCESS;
    fprintf(stderr, "%s\n", error.message);
    return EXIT_FAILURE;
}
