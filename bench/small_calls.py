"""Prints what a small call costs from Python, beside PyTorch's own addition."""

import importlib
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
    rounds = [[timeit.timeit(call, number=100) for call in calls.values()] for _ in range(50)]
    for name, seconds in zip(calls, np.median(rounds, axis=0) / 100, strict=True):
        print(f"{name:>20} {1e6 * seconds:6.1f} µs")


if __name__ == "__main__":
    main()
