#!/usr/bin/env python3
"""Time and peak memory of `ascq gen`, `run` and `check`, at a usual size and at ten times that.

Scratch is the process's anonymous memory, sampled as it runs. Pages of mapped files are left out
of it, since the system takes those back when it needs them.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

SCRATCH_LIMIT_MIB = 256
THREAD_LIMIT_MIB = 16

# An operator, its usual number of rows, and the rest of its call.
CASES = [
    ("ascend_quant_v2", 4096, "x=bfloat16:{rows}x7168 scale=bfloat16:7168"),
    ("swiglu_group_quant", 4096, "x=bfloat16:{rows}x7168"),
    ("dynamic_quant", 4096, "x=bfloat16:{rows}x7168 smooth_scales=bfloat16:7168"),
    ("dynamic_quant", 4096, "x=bfloat16:{rows}x7168 --soc ascend950 quant_mode=pertensor"),
    ("dynamic_mx_quant", 4096, "x=bfloat16:{rows}x7168 dst_type=float8_e4m3fn"),
    ("dynamic_mx_quant", 4096, "x=bfloat16:{rows}x7168 axis=0"),
    ("quantize", 4096, "x=bfloat16:{rows}x7168 scales=float32:7168 dtype=int8"),
    ("dequant_swiglu_quant", 4096, "x=int32:{rows}x7168 weight_scale=float32:7168 "
     "activation_scale=float32:{rows} quant_mode=dynamic"),
    ("flat_quant", 1024, "x=float16:{rows}x64x64 kronecker_p1=float16:64x64 "
     "kronecker_p2=float16:64x64"),
    ("quant_matmul", 2048, "x1=int8:{rows}x4096 x2=int8:4096x4096 scale=float32:4096 "
     "pertoken_scale=float32:{rows} dtype=bfloat16"),
    ("quant_matmul", 4096, "x1=int8:8x7168 x2=int8:{rows}x7168 scale=float32:{rows} "
     "pertoken_scale=float32:8 dtype=bfloat16 transpose_x2=true"),
    ("quant_matmul", 2048, "x1=float4_e2m1:{rows}x2048 x2=float4_e2m1:2048x2048 --soc ascend950 "
     "scale=float8_e8m0:32x2048x2 pertoken_scale=float8_e8m0:{rows}x32x2 dtype=bfloat16 "
     "group_size=4295032864"),
    ("grouped_matmul", 512, "x=int8:{rows}x2048 weight=int8:64x2048x1024 group_list=int64:64 "
     "scale=bfloat16:64x1024 per_token_scale=float32:{rows} split_item=2 group_type=0 "
     "output_dtype=bfloat16"),
    ("grouped_matmul_swiglu_quant", 512, "x=int8:{rows}x2048 weight=int8:64x2048x1024 "
     "group_list=int64:64 weight_scale=float32:64x1024 x_scale=float32:{rows} version=2"),
    ("quant_all_reduce", 1024, "x=int8:{rows}x7168 scales=float32:{rows}x56 --ranks 4"),
    ("matmul_all_reduce", 768, "a=bfloat16:{rows}x2048 b=bfloat16:2048x2048 --ranks 2"),
    ("matmul_reduce_scatter", 768, "a=bfloat16:{rows}x2048 b=bfloat16:2048x2048 --ranks 2"),
    ("all_gather_matmul", 384, "a=bfloat16:{rows}x2048 b=bfloat16:2048x2048 --ranks 2"),
]  # fmt: skip


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    scratch_mib: float
    resident_mib: float


def anonymous_mib(pid: int) -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return sum(int(x.split()[1]) for x in lines if x.startswith(("RssAnon", "RssShmem"))) / 1024


def measure(command: list[str]) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    scratch = 0.0
    while True:
        pid, status, usage = os.wait4(process.pid, os.WNOHANG)
        if pid:
            break
        scratch = max(scratch, anonymous_mib(process.pid))
        time.sleep(0.002)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"exit status {process.returncode} from {' '.join(command)}")
    cpu_seconds = usage.ru_utime + usage.ru_stime
    return Cost(time.perf_counter() - start, cpu_seconds, scratch, usage.ru_maxrss / 1024)


def measure_case(program: str, call: list[str], threads: int) -> dict[str, Cost]:
    with tempfile.TemporaryDirectory() as folder:
        case, out = f"{folder}/case", f"{folder}/out"
        steps = {
            "gen": [*call, "--out", case],
            "run": [case, "--out", out],
            "check": [case, "--actual", out],
        }
        return {
            step: measure([program, step, *words, "--threads", str(threads)])
            for step, words in steps.items()
        }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ascq", default=os.environ.get("ASCQ", "build/bin/ascq"))
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("operators", nargs="*", help="all by default")
    options = parser.parse_args()
    cases = [case for case in CASES if case[0] in options.operators or not options.operators]
    known = dict.fromkeys(case[0] for case in CASES)
    if set(options.operators) - set(known):
        parser.error("the operators are " + ", ".join(known))

    print("| operator | command | seconds | at 10x | CPU time grows | scratch, MiB | at 10x |"
          " with mapped files, MiB | at 10x |")  # fmt: skip
    print("| --- | --- |" + " ---: |" * 7)
    peak = 0.0
    for op, rows, call in cases:
        usual, large = (
            measure_case(options.ascq, [op, *call.format(rows=n).split()], options.threads)
            for n in (rows, 10 * rows)
        )
        attrs = "".join(f" {word}" for word in call.split() if "=" in word and ":" not in word)
        for step, a in usual.items():
            b = large[step]
            peak = max(peak, a.scratch_mib, b.scratch_mib)
            print(
                f"| `{op}{attrs}` | {step} | {a.seconds:.2f} | {b.seconds:.2f} |"
                f" {b.cpu_seconds / a.cpu_seconds:.1f}x | {a.scratch_mib:.0f} |"
                f" {b.scratch_mib:.0f} | {a.resident_mib:.0f} | {b.resident_mib:.0f} |",
                flush=True,
            )
    limit = SCRATCH_LIMIT_MIB + THREAD_LIMIT_MIB * options.threads
    print(f"\n{options.threads} threads. The most scratch was {peak:.0f} MiB, of {limit} allowed.")
    return 0 if peak <= limit else 1


if __name__ == "__main__":
    sys.exit(main())
