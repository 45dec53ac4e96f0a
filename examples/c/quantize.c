/* Plans a call, gives its output memory, and runs it.
 *   cc quantize.c $(pkg-config --cflags --libs ascq) */
#include <ascq/ascq.h>

#include <stdio.h>
#include <stdlib.h>

static int report(const ascq_error *error)
{
    fprintf(stderr, "%s\n", error->message);
    return EXIT_FAILURE;
}

int main(void)
{
    const float values[2][3] = {{1.0f, 1.5f, 100.0f}, {5.0f, 3.5f, -100.0f}};
    const float scales[3] = {0.5f, 1.0f, 2.0f};
    const ascq_tensor x = ascq_matrix(ASCQ_FLOAT32, 2, 3, values, sizeof values);
    const ascq_tensor scale = ascq_vector(ASCQ_FLOAT32, 3, scales, sizeof scales);
    ascq_ascend_quant_v2_attrs attrs = ASCQ_ASCEND_QUANT_V2_ATTRS_INIT;
    attrs.dst_type = ASCQ_INT8;

    const ascq_call call = ascq_ascend_quant_v2_call(&x, &scale, NULL, &attrs);
    ascq_plan plan;
    ascq_error error;
    if (ascq_plan_call(&call, NULL, &plan, &error) != ASCQ_OK)
        return report(&error);
    printf("%s runs tiling key %d, %s\n", ascq_soc_name(plan.soc), plan.key, plan.kernel);

    ascq_tensor y = plan.outputs[0];
    int8_t *codes = malloc(y.bytes);
    y.data = codes;
    if (!codes)
        return EXIT_FAILURE;
    if (ascq_ascend_quant_v2(&x, &scale, NULL, &attrs, &y, NULL, &error) != ASCQ_OK) {
        free(codes);
        return report(&error);
    }

    printf("y =");
    for (int64_t i = 0; i < ascq_tensor_count(&y); i++)
        printf(" %d", codes[i]);
    printf("\n");
    free(codes);
    return EXIT_SUCCESS;
}
