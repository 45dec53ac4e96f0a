"""Inputs and kernels that the tests of the diagnosis share."""

import ml_dtypes
import numpy as np

import ascq

F32, BF16, FP8 = np.float32, ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn


def normal(dtype, *shape, seed=0):
    return (2 * np.random.default_rng(seed).standard_normal(shape)).astype(dtype)


def positive(dtype, *shape):
    return np.random.default_rng(1).uniform(0.5, 2, shape).astype(dtype)


def int8(*shape, seed=0):
    return np.random.default_rng(seed).integers(-128, 128, shape).astype(np.int8)


def to_int8(v):
    return np.rint(v).clip(-128, 127).astype(np.int8)


def cause(verdict):
    assert not verdict
    return "".join(f"{first.id}: {first.words}" for first in verdict.hypotheses[:1])


def found(verdict):
    return [observation.id for observation in verdict.observations]


X = normal(BF16, 48, 512)
SCALE = 12 * positive(BF16, 512)
STATIC = {"x": X, "scale": SCALE.astype(BF16)}
V = F32(X) * F32(STATIC["scale"])
Y = to_int8(V)


def check_static(y):
    return ascq.check("ascend_quant_v2", STATIC, np.ascontiguousarray(y))


def with_part(part, values, whole=Y):
    changed = whole.copy()
    changed[part] = values
    return changed


def check_dynamic(amax, used=None):
    y = to_int8(F32(X) * (F32(127) / (amax if used is None else used))[:, None])
    return ascq.check("dynamic_quant", {"x": X}, {"y": y, "scale": amax * F32(1 / 127)})


AMAX = np.abs(F32(X)).max(1)
