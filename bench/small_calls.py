"""Prints what a small call costs from Python, beside PyTorch's own addition."""

import importlib
import time
import timeit
from collections.abc import Callable

import numpy as np
import torch

import ascq.torch_npu


def main() -> None:
    ascq.torch_npu.install(replace=True)
    npu = importlib.import_module("torch_npu")
    x, weight = torch.randn(1, 64).bfloat16(), torch.ones(16, 64, dtype=torch.int8).t()
    multiplier, scale, inputs = x[0].clone(), torch.ones(16), {"x": np.ones((1, 64), np.float16)}
    codes, token_scale = npu.npu_dynamic_quant(x)
    calls: dict[str, Callable[[], object]] = {
        "x + x": lambda: x + x,
        "ascq.run": lambda: ascq.run("dynamic_quant", inputs),
        "npu_quantize": lambda: npu.npu_quantize(x, multiplier, None, torch.qint8, -1, False),
        "npu_dynamic_quant": lambda: npu.npu_dynamic_quant(x),
        "npu_quant_matmul": lambda: npu.npu_quant_matmul(
            codes, weight, scale, pertoken_scale=token_scale, output_dtype=torch.bfloat16
        ),
    }
    # By the thread's clock, since one time slice of another program is as long as a round.
    timers = [timeit.Timer(call, timer=time.thread_time) for call in calls.values()]
    rounds = [[timer.timeit(100) for timer in timers] for _ in range(50)]
    for name, seconds in zip(calls, np.median(rounds, axis=0) / 100):
        print(f"{name:>20} {1e6 * seconds:6.1f} µs")


if __name__ == "__main__":
    main()
