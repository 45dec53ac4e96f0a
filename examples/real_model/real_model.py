#!/usr/bin/env python3
"""Runs one layer of a language model through every operator family with `ascq run`, and prints how
far each dequantized result lies from the float64 one."""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import en_dtypes
import ml_dtypes
import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModelForCausalLM, AutoTokenizer

Array = NDArray[Any]
Comparison = tuple[str, Array, Array]

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEXT = Path(__file__).parents[2] / "LICENSE"
TOKENS = 256
RANKS = 4
TOP = {"int8": 127, "int4": 7, "float8_e4m3fn": 448, "hifloat8": 15}
FOUR_BIT = ("int4", "float4_e2m1")
BF16 = ml_dtypes.bfloat16


@dataclass
class Layer:
    """One MLP in bfloat16: down(silu(gate(x)) * up(x)). Weights are [outputs, inputs]."""

    x: Array
    gate_up: Array
    """The two projections of x, side by side."""
    hidden: Array
    up_weight: Array
    down_weight: Array


def capture(index: int) -> Layer:
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    tokens = AutoTokenizer.from_pretrained(MODEL)(" ".join(TEXT.read_text().split())).input_ids
    mlp, seen = model.model.layers[index].mlp, []
    mlp.register_forward_pre_hook(lambda _, arguments: seen.append(arguments[0][0]))
    with torch.no_grad():
        model.model(torch.tensor([tokens[:TOKENS]]))
        x = seen[0]
        gate, up = mlp.gate_proj(x), mlp.up_proj(x)
        tensors = x, torch.cat([gate, up], 1), mlp.act_fn(gate) * up
    weights = mlp.up_proj.weight, mlp.down_proj.weight
    return Layer(*(tensor.detach().numpy().astype(BF16) for tensor in (*tensors, *weights)))


def read(path: Path, dtype: str, shape: list[int]) -> Array:
    codes = np.fromfile(path, np.uint8)
    if dtype in FOUR_BIT:
        codes = np.stack([codes & 15, codes >> 4], axis=-1)
    numpy_dtype = getattr(en_dtypes, dtype, None) or getattr(ml_dtypes, dtype, dtype)
    return codes.view(numpy_dtype).reshape(shape)


def ascq_run(op: str, inputs: dict[str, Any], soc: str = "ascend950", **attrs: Any) -> list[Any]:
    """Writes a case, runs the command and reads its outputs. Lists hold one array a rank."""
    case: dict[str, Any] = {"op": op, "soc": soc, "attrs": attrs, "inputs": {}}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for key, value in inputs.items():
            arrays = value if isinstance(value, list) else [value]
            if isinstance(value, list):
                case["ranks"] = len(value)
            for rank, array in enumerate(arrays):
                array.tofile(folder / f"{key}{rank}.bin")
            file = key + ("{rank}.bin" if isinstance(value, list) else "0.bin")
            case["inputs"][key] = {"dtype": array.dtype.name, "shape": array.shape, "file": file}
        (folder / "case.json").write_text(json.dumps(case))
        plan = json.loads(subprocess.check_output(["ascq", "plan", folder, "--json"]))
        subprocess.check_output(["ascq", "run", folder, "--out", folder / "out"])
        outputs: list[Any] = []
        for key, spec in plan["outputs"].items():
            suffixes = [f".rank{rank}" for rank in range(case.get("ranks", 0))] or [""]
            paths = [folder / "out" / f"{key}{suffix}.bin" for suffix in suffixes]
            arrays = [read(path, spec["dtype"], spec["shape"]) for path in paths]
            outputs.append(arrays if "ranks" in case else arrays[0])
        return outputs


def wide(array: Array) -> Array:
    return array.astype(np.float64)


def dequantize(data: Array, scales: Array) -> Array:
    """Each scale covers an equal run of elements."""
    return (wide(data).reshape(scales.size, -1) * wide(scales).reshape(-1, 1)).reshape(data.shape)


def quantize_rows(rows: Array, dtype: str) -> tuple[Array, Array]:
    """With ascend_quant_v2, each row by its own amax. Returns the data and the rows' steps."""
    scale = (TOP[dtype] / np.abs(wide(rows)).max(axis=1)).astype(rows.dtype)
    (y,) = ascq_run("ascend_quant_v2", {"x": rows, "scale": scale}, dst_type=dtype, axis=-2)
    return y, (1 / wide(scale)).astype(np.float32)


def static_quantization(layer: Layer) -> Iterator[Comparison]:
    for dtype in TOP:
        y = dequantize(*quantize_rows(layer.up_weight, dtype))
        yield f"`ascend_quant_v2`: weights to {dtype}, a scale a row", y, wide(layer.up_weight)


def flat_quantization(layer: Layer) -> Iterator[Comparison]:
    """FlatQuant learns its two matrices. Random rotations stand in, and spread outliers too."""
    x, random = layer.hidden.reshape(TOKENS, 32, 48), np.random.default_rng(0)
    transforms = {
        "no transform": [np.eye(side) for side in x.shape[1:]],
        "random rotations": [np.linalg.qr(random.normal(size=(n, n)))[0] for n in x.shape[1:]],
    }
    for dtype in FOUR_BIT:
        for words, matrices in transforms.items():
            p1, p2 = (matrix.astype(BF16) for matrix in matrices)
            inputs = {"x": x, "kronecker_p1": p1, "kronecker_p2": p2}
            y = dequantize(*ascq_run("flat_quant", inputs, dst_dtype=dtype))
            yield f"`flat_quant`: activations to {dtype}, {words}", y, wide(p1) @ wide(x) @ wide(p2)


def swiglu(layer: Layer) -> Iterator[Comparison]:
    gate, up = np.split(wide(layer.gate_up), 2, axis=1)
    modes: dict[str, dict[str, Any]] = {
        "e4m3fn in blocks of 128": {"quant_mode": 0},
        "MXFP8": {"quant_mode": 1, "round_scale": True},
        "MXFP4": {"quant_mode": 1, "round_scale": True, "dst_type": "float4_e2m1"},
        "HiFloat8 with one scale": {"quant_mode": 3},
    }
    for words, attrs in modes.items():
        y = dequantize(*ascq_run("swiglu_group_quant", {"x": layer.gate_up}, **attrs))
        yield f"`swiglu_group_quant`: {words}", y, gate / (1 + np.exp(-gate)) * up


def collectives(layer: Layer) -> Iterator[Comparison]:
    """Tensor parallelism splits the down projection along K, and the up projection along N."""
    a, b = np.split(layer.hidden, RANKS, axis=1), np.split(layer.down_weight, RANKS, axis=1)
    exact = wide(layer.hidden) @ wide(layer.down_weight).T

    # The kernel wants rows of at least 1024 elements, so two tokens make a row.
    partials = [(wide(p) @ wide(q).T).astype(np.float32) for p, q in zip(a, b, strict=True)]
    for dtype in ("int8", "float8_e4m3fn"):
        parts = [quantize_rows(partial.reshape(-1, 128), dtype) for partial in partials]
        x, scales = ([part[i].reshape(TOKENS // 2, -1) for part in parts] for i in (0, 1))
        (output,) = ascq_run("quant_all_reduce", {"x": x, "scales": scales})
        yield f"`quant_all_reduce`: partial sums in {dtype}", output[0], exact

    (c,) = ascq_run("matmul_all_reduce", {"a": a, "b": b}, "ascend910b", trans_b=True)
    yield "`matmul_all_reduce`: the down projection", c[0], exact
    (c,) = ascq_run("matmul_reduce_scatter", {"a": a, "b": b}, "ascend910b", trans_b=True)
    yield "`matmul_reduce_scatter`: the down projection", np.vstack(c), exact
    inputs = {"a": np.split(layer.x, RANKS), "b": np.split(layer.up_weight, RANKS)}
    (c,) = ascq_run("all_gather_matmul", inputs, "ascend910b", trans_b=True)
    exact = wide(layer.x) @ wide(layer.up_weight).T
    yield "`all_gather_matmul`: the up projection", np.hstack(c), exact


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layer", type=int, choices=range(30), default=15, metavar="0..29")
    layer = capture(parser.parse_args().layer)
    print("| call | RMS error over RMS | worst error over amax |\n| --- | ---: | ---: |")
    for family in (static_quantization, flat_quantization, swiglu, collectives):
        for words, result, exact in family(layer):
            error = wide(result).ravel() - exact.ravel()
            rms = np.linalg.norm(error) / np.linalg.norm(exact.ravel())
            worst = np.abs(error).max() / np.abs(exact).max()
            print(f"| {words} | {100 * rms:.2f} % | {100 * worst:.2f} % |")


if __name__ == "__main__":
    main()
