"""Seeded tensors, and a comparison of bytes."""

import numpy as np
import torch

import ascq


def normal(*shape, dtype=torch.bfloat16):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape))).to(dtype)


def positive(*shape, dtype=torch.float32):
    return (normal(*shape, dtype=torch.float32).abs() / 64 + 1 / 64).to(dtype)


def integers(*shape, low=-128, high=128, dtype=torch.int8):
    generator = torch.Generator().manual_seed(sum(shape))
    return torch.randint(low, high, shape, dtype=dtype, generator=generator)


def e8m0(*shape):
    return integers(*shape, low=124, high=130, dtype=torch.uint8)


def stored_bytes(value):
    if isinstance(value, torch.Tensor):
        return value.contiguous().reshape(-1).view(torch.uint8).numpy().tobytes()
    codes = np.ascontiguousarray(value).reshape(-1).view(np.uint8)
    if value.dtype in map(ascq.dtype, ("int4", "float4_e2m1", "float4_e1m2")):
        codes = codes[0::2] & 15 | codes[1::2] << 4
    return codes.tobytes()


def assert_same(result, expected, *forms):
    """`forms` has the dtype and the shape of each tensor of `result`."""
    results = result if isinstance(result, (tuple, list)) else [result]
    wanted = expected if isinstance(expected, tuple) else [expected]
    assert [(one.dtype, list(one.shape)) for one in results] == list(forms)
    for one, golden in zip(results, wanted):
        assert golden is None or stored_bytes(one) == stored_bytes(golden)
