/* The order of outputs that the judges and the diagnosis count on. */
#include "call/signature.h"
#include "support/testing.h"

TEST(the_data_comes_first_and_offsets_follow_their_scales)
{
    for (int i = 0; ascq_op_at(i); i++) {
        const ascq_op *op = ascq_op_at(i);
        const tensor_role *roles = signature_of(op)->outputs;
        if (roles[0] == ROLE_SCALES || roles[0] == ROLE_OFFSETS)
            fail_msg("%s: the first output is not its data", op->name);
        for (int output = 1; output < op->output_count; output++)
            if (roles[output] == ROLE_OFFSETS && roles[output - 1] != ROLE_SCALES)
                fail_msg("%s: output %d does not follow its scales", op->name, output);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_data_comes_first_and_offsets_follow_their_scales)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
