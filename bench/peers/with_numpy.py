"""Each operator as one would write it in NumPy, with ml_dtypes and en_dtypes."""

from __future__ import annotations

from typing import Any

import ml_dtypes
import numpy as np

import ascq
from ascq import Array

TOP = {"float8_e4m3fn": 448.0, "float8_e5m2": 57344.0, "hifloat8": 32768.0}
INTEGER_RANGE = {"int8": (-128, 127), "int4": (-8, 7)}


def saturate(v: Array, dtype: str) -> Array:
    """Overwrites v."""
    low, high = INTEGER_RANGE.get(dtype) or (-TOP[dtype], TOP[dtype])
    if dtype in INTEGER_RANGE:
        np.rint(v, out=v)
    return np.clip(v, low, high, out=v).astype(ascq.dtype(dtype))


def ascend_quant(x: Array, scale: Array, offset: Array | None, dtype: str) -> Array:
    v = x.astype(np.float32)
    v *= scale.astype(np.float32)
    if offset is not None:
        v += offset.astype(np.float32)
    return saturate(v, dtype)


def ascend_quant_nz(stored: Array) -> Array:
    experts, strips, rows, width = stored.shape
    y = saturate(stored.copy(), "int4").reshape(experts, strips // 4, 4, rows, width)
    return np.ascontiguousarray(y.swapaxes(2, 3))


def quant_all_reduce(x: list[Array], scales: list[Array]) -> Array:
    parts = []
    for data, scale in zip(x, scales):
        part = data.astype(np.float32).reshape(scale.size, -1)
        part *= scale.astype(np.float32).reshape(-1, 1)
        parts.append(part)
    outputs = []
    for rank in range(len(parts)):
        first, second, *others = parts[rank:] + parts[:rank]
        total = first + second
        for part in others:
            total += part
        outputs.append(total.astype(ml_dtypes.bfloat16))
    return outputs[0]


def swiglu(x: Array, key: int) -> tuple[Any, ...]:
    a, b = (half.astype(np.float32) for half in np.split(x, 2, axis=-1))
    v = np.exp(-a)
    v += 1
    np.divide(a, v, out=v)
    v *= b
    origin = v.astype(x.dtype) if key in (1100, 2100, 3000) else None
    if key >= 4000:
        scale = np.float32(max(v.max(), -v.min()) / 15 if key == 4000 else 1)
        v *= 1 / scale
        return v.astype(ascq.dtype("hifloat8")), scale
    if origin is not None and key == 3000:
        v = origin.astype(np.float32)
    blocks = v.reshape(-1, 128 if key < 2000 else 32)
    amax = np.maximum(np.abs(blocks).max(axis=1, keepdims=True), 1e-4)
    if key == 3000:
        scales = np.exp2(np.floor(np.log2(amax)) - 2)
    else:
        scales = amax / 448 if key < 2000 else np.exp2(np.ceil(np.log2(amax / 448)))
    blocks /= scales
    y = blocks.astype(ml_dtypes.float4_e2m1fn if key == 3000 else ml_dtypes.float8_e4m3fn)
    return y, scales if key < 2000 else scales.astype(ml_dtypes.float8_e8m0fnu), origin
