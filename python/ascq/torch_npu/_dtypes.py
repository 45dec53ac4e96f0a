"""The dispatcher hands a dtype over as an integer: PyTorch's own, or torch_npu's from 256 on."""

from __future__ import annotations

import torch

from .. import _dtypes
from ._errors import CallError

NPU_OFFSET = 256

_SCALAR_TYPES = {
    0: "uint8",
    1: "int8",
    3: "int32",
    4: "int64",
    5: "float16",
    6: "float32",
    12: "qint8",
    13: "quint8",
    14: "qint32",
    15: "bfloat16",
    16: "quint4x2",
    23: "float8_e5m2",
    24: "float8_e4m3fn",
    29: "uint64",
    44: "float8_e8m0fnu",
    45: "float4_e2m1fn_x2",
}

CONSTANTS = {
    name: NPU_OFFSET + _dtypes.code_of(name)
    for name in (
        *("float32", "float16", "bfloat16", "int8", "uint8", "int32", "int64", "uint64", "int4"),
        *("hifloat8", "float8_e5m2", "float8_e4m3fn", "float8_e8m0fnu"),
        *("float4_e2m1fn_x2", "float4_e1m2fn_x2"),
    )
}
"""torch_npu's names for them."""

_NAMES: dict[int | torch.dtype, str] = {
    key: _dtypes.dtype_text(name)
    for number, name in (*_SCALAR_TYPES.items(), *((v, k) for k, v in CONSTANTS.items()))
    for key in (number, getattr(torch, name, number))
}

FOUR_BITS = frozenset(("int4", "float4_e2m1", "float4_e1m2"))
BITS = {name: _dtypes.bits_of(_dtypes.code_of(name)) for name in _NAMES.values()}

STORAGE_DTYPES = {
    name: torch.uint8 if name in (*FOUR_BITS, "hifloat8", "float8_e8m0") else getattr(torch, name)
    for name in _NAMES.values()
}
"""The dtype of the tensor in which torch_npu returns each."""

NEWER_STORAGE_DTYPES = {
    "float8_e8m0": getattr(torch, "float8_e8m0fnu", torch.uint8),
    "float4_e2m1": getattr(torch, "float4_e2m1fn_x2", torch.uint8),
}
"""Some calls return these in place of bytes, with a PyTorch that has them."""


def name_of(dtype: int | torch.dtype) -> str:
    try:
        return _NAMES[dtype]
    except KeyError:
        raise CallError(f"the dtype {dtype} is given, but no modelled kernel takes it") from None
