#include "cli/case.h"

static ascq_status plan(invocation *call)
{
    test_case test;
    TRY(case_from_invocation(call, &test));
    TRY(plan_case(&test, call->team, call->error));
    print_warnings(&test.warnings);
    if (call->json)
        print_json(plan_json(&test));
    else
        print_plan(&test);
    return ASCQ_OK;
}

const command command_plan = {
    .name = "plan",
    .summary = "print the tiling key, the kernel and the output shapes of a call",
    .usage = "ascq plan CASE\n"
             "ascq plan OP NAME=DTYPE:SHAPE... [ATTR=VALUE...]",
    .about =
        "Checks a call and picks its kernel, as the vendor's host code does. It reads no data.\n"
        "CASE is a JSON file, or the folder of a case.json. `ascq help OP` lists an operator's\n"
        "inputs and attributes.",
    .examples = "ascq plan swiglu_group_quant x=bfloat16:4096x14336 quant_mode=1 round_scale=true",
    .takes = TAKES_CALL | TAKES_JSON,
    .run = plan,
};
