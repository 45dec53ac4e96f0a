"""The list of bugs, and the data and arithmetic that the kernels share."""

from __future__ import annotations

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np
from sources import SOURCES

Array = Any
Call = dict[str, Any]
Rng = np.random.Generator
F16: Any = np.float16
F32: Any = np.float32
BF16: Any = ml_dtypes.bfloat16
E4M3, E2M1 = "float8_e4m3fn", "float4_e2m1"
A2, A5 = "ascend910b", "ascend950"
TARGETS: dict[str, tuple[Any, float, float]] = {
    "int8": (np.int8, -128, 127),
    "uint8": (np.uint8, 0, 255),
    "int4": (ml_dtypes.int4, -8, 7),
    E4M3: (ml_dtypes.float8_e4m3fn, -448, 448),
    E2M1: (ml_dtypes.float4_e2m1fn, -6, 6),
}


@dataclass(frozen=True)
class Bug:
    """A kernel with one defect. `truth` says what the defect is."""

    name: str
    truth: str
    source: str
    kernel: Callable[..., Call]
    setup: dict[str, Any]

    def make(self, sound: bool = False) -> Call:
        """The arguments of `ascq.check`. The inputs do not depend on `sound`."""
        rng = np.random.default_rng(zlib.crc32(self.name.encode()))
        with np.errstate(all="ignore"):
            made = self.kernel(rng, "" if sound else self.name.split(".")[1], **self.setup)
        return {"op": self.kernel.__name__, **made}


REGISTERED: list[Bug] = []


def bugs(setup: dict[str, Any] | None = None, **truths: str) -> Callable[[Any], Any]:
    """Lists bugs of the kernel below, which has its operator's name and is called with `setup`."""

    def register(kernel: Any) -> Any:
        for switch, truth in truths.items():
            name = f"{kernel.__name__}.{switch}"
            REGISTERED.append(Bug(name, truth, SOURCES.get(name, ""), kernel, setup or {}))
        return kernel

    return register


def call(soc: str | None, inputs: Call, actual: Call, **attrs: Any) -> Call:
    return {"inputs": inputs, "actual": actual, "attrs": attrs, "soc": soc}


def f32(x: Array) -> Array:
    return np.asarray(x).astype(F32)


def through(x: Array, dtype: Any) -> Array:
    return f32(x.astype(dtype))


def narrow(x: Array, dtype: str, mode: str = "rint", saturate: bool = True) -> Array:
    """Casts data without NaNs. `mode` may be "trunc" for integers."""
    v, (target, low, high) = f32(x), TARGETS[dtype]
    if saturate:
        v = f32(v.clip(low, high))
    if "int" in dtype:
        v = (np.trunc(v) if mode == "trunc" else np.rint(v)).astype(np.int32)
    return v.astype(target)


def normal(rng: Rng, shape: Any, sigma: float = 1, dtype: Any = F32) -> Array:
    return f32(rng.normal(0, sigma, shape)).astype(dtype)


def activations(rng: Rng, shape: tuple[int, ...], dtype: Any, sigma: float = 1) -> Array:
    """Normal data whose rows and channels differ in size."""
    gain = rng.lognormal(0, 0.3, (*shape[:-1], 1)) * rng.lognormal(0, 0.4, shape[-1])
    return f32(rng.normal(0, sigma, shape) * gain).astype(dtype)


def scales(rng: Rng, shape: Any, size: float, dtype: Any = F32) -> Array:
    return f32(size * rng.lognormal(0, 0.3, shape)).astype(dtype)


def codes(rng: Rng, shape: Any) -> Array:
    return np.rint(rng.normal(0, 36, shape)).clip(-127, 127).astype(np.int8)


def e8m0(code: Array) -> Array:
    return np.ascontiguousarray(code, np.uint8).view(ml_dtypes.float8_e8m0fnu)


def power(code: Array) -> Array:
    return f32(2.0 ** (code.astype(np.int32) - 127))


def exponent(x: Array) -> Array:
    return (f32(x).view(np.int32) >> 23) & 255


def amax(v: Array) -> Array:
    return np.abs(v).max(-1, keepdims=True)


def dot(a: Array, b: Array) -> Array:
    """A product in float64: exact for integers, and within a device's freedom for floats."""
    return f32(a).astype(np.float64) @ f32(b).astype(np.float64)


def swish(a: Array, alpha: float = 1) -> Array:
    return a / (f32(np.exp((a * F32(-alpha)).astype(np.float64))) + F32(1))


def group_of_row(counts: Array) -> Array:
    return np.repeat(np.arange(len(counts)), counts)


def blocks(v: Array, size: int) -> Array:
    return v.reshape(*v.shape[:-1], -1, size)


def fp8_codes(rng: Rng, shape: Any) -> Array:
    return narrow(normal(rng, shape, 110), E4M3)


def ceil_code(v: Array) -> Array:
    """The e8m0 code of the least power of two that is not below a normal `v`."""
    return (f32(v).view(np.int32) + 0x7FFFFF) >> 23
