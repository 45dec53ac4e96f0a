#include "cli/golden.h"

static ascq_status run(invocation *call)
{
    test_case test;
    destination to;
    TRY(case_from_invocation(call, &test));
    TRY(plan_case(&test, call->team, call->error));
    TRY(read_destination(call, false, &test, &to));
    progress_bar bar = progress_begin(test.op->name);
    to.bar = call->team->rank == 0 ? &bar : NULL;
    TRY(write_goldens(&test, &to, call->error));
    report_written(call, &test, &to);
    return ASCQ_OK;
}

static const option_info options[] = {
    {"out", "DIR", "gets NAME.bin for each output, or NAME.rankR.bin in a collective"},
};

const command command_run = {
    .name = "run",
    .summary = "compute the goldens for your own inputs",
    .usage = "ascq run CASE --out DIR\n"
             "ascq run OP NAME=[DTYPE:][SHAPE:][nz:]FILE... [ATTR=VALUE...] --out DIR",
    .about =
        "CASE is a JSON file, or the folder of a case.json. A FILE is x.npy,\n"
        "x.safetensors:name, or raw bytes, which need their DTYPE and SHAPE. In a collective,\n"
        "{rank} in a FILE stands for the rank; all ranks share a FILE without it. What a\n"
        "file's header says need not be repeated.",
    .examples =
        "ascq run mycase --out golden\n"
        "ascq run ascend_quant_v2 x=x.npy scale=s.npy dst_type=int8 --out golden\n"
        "ascq run matmul_all_reduce a=float16:64x32:a{rank}.bin b=b.npy --ranks 4 --out golden",
    .options = options,
    .option_count = COUNT_OF(options),
    .takes = TAKES_NAMING | TAKES_CALL | TAKES_MACHINE | TAKES_MPI | TAKES_JSON,
    .run = run,
};
