"""PyTorch's tensors as the kernels see them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from .._tensors import Layout
from ._dtypes import BITS, CONSTANTS, FOUR_BITS, NEWER_STORAGE_DTYPES, STORAGE_DTYPES, name_of
from ._errors import require

ND, FRACTAL_NZ = 2, 29
"""torch_npu's numbers for the formats."""

_FLOAT4_CONSTANTS = CONSTANTS["float4_e2m1fn_x2"], CONSTANTS["float4_e1m2fn_x2"]


class Operand(NamedTuple):
    """The memory of `tensor`, which has no gaps, as the library is to read or write it."""

    tensor: Tensor
    dtype: str
    shape: tuple[int, ...]
    layout: Layout = "ND"
    stands_for_nz: bool = False
    """A device holds it in FRACTAL_NZ, which changes no result, but narrows what is allowed."""


def format_of(tensor: Tensor) -> int:
    """As on a device, the format belongs to the storage, and so to all its views."""
    return getattr(tensor.untyped_storage(), "npu_format", ND)


def mark_format(tensor: Tensor, acl_format: int) -> Tensor:
    tensor.untyped_storage().npu_format = acl_format
    return tensor


def _over(
    tensor: Tensor, shape: tuple[int, ...], dtype: int | None, is_nz: bool = False
) -> Operand:
    name = name_of(tensor.dtype if dtype is None else dtype)
    if dtype is not None or name in FOUR_BITS:
        bits = 8 * tensor.element_size()
        require(
            bits == BITS[name] or name in FOUR_BITS,
            "a tensor of {} cannot hold {}",
            tensor.dtype,
            name,
        )
        shape = (*shape[:-1], shape[-1] * (bits // BITS[name])) if shape else shape
    return Operand(tensor, name, shape, "ND", is_nz)


def operand(tensor: Tensor | None, dtype: int | None = None) -> Operand | None:
    """`dtype` renames its bytes. A tensor with gaps is copied, as torch_npu copies it."""
    return None if tensor is None else _over(tensor.contiguous(), tensor.shape, dtype)


def is_transposed(tensor: Tensor, dim: int = -2) -> bool:
    """Whether it is a view with this dimension and the next one swapped."""
    rows, columns = tensor.shape[dim], tensor.shape[dim + 1]
    strides = tensor.stride()
    inner = 1 if dim == -2 else tensor.shape[-1]
    return bool(strides[dim] == inner and strides[dim + 1] == rows * inner and rows * columns > 1)


def matrix(
    tensor: Tensor, dtype: int | None = None, may_be_nz: bool = False
) -> tuple[Operand, bool]:
    """A matmul's operand as it is stored, and whether that is transposed."""
    require(tensor.ndim >= 2, "an operand has the shape {}, but needs two dimensions", tensor.shape)
    is_nz = may_be_nz and format_of(tensor) == FRACTAL_NZ
    transposed = not tensor.is_contiguous() or tensor.shape[-1] == 1 or tensor.shape[-2] == 1
    transposed = transposed and is_transposed(tensor)
    stored = (tensor.mT if transposed else tensor).contiguous()
    return _over(stored, stored.shape, dtype, is_nz), transposed


def scales_of(
    name: str, scales: Tensor | None, dtype: int | None, of: Operand, transposed: bool
) -> Operand | None:
    """Scales along K, for MX or blocks, are a view with the same swap as their operand's."""
    if scales is None:
        return None
    is_mx = name_of(scales.dtype if dtype is None else dtype) == "float8_e8m0"
    dim = -3 if is_mx else -2
    if scales.ndim != len(of.shape) + is_mx:
        return operand(scales, dtype)
    require(
        1 in scales.shape[dim:][:2] or is_transposed(scales, dim) == transposed,
        "{} is {}a transposed view, but its operand is {}one: they must be alike",
        name,
        *(("not ", "") if transposed else ("", "not ")),
    )
    return operand(scales.transpose(dim, dim + 1) if transposed else scales, dtype)


def unambiguous_name(argument: str, dtype: int | torch.dtype) -> str:
    """For calls that count two elements to a byte only under torch_npu's numbers for float4."""
    name = name_of(dtype)
    require(
        name not in FOUR_BITS or dtype in _FLOAT4_CONSTANTS,
        "{} is {}, but of 4 bits this call takes only torch_npu.float4_e2m1fn_x2 and "
        "torch_npu.float4_e1m2fn_x2",
        argument,
        "int4" if name == "int4" else "PyTorch's own float4",
    )
    return name


def output(like: Tensor, shape: Sequence[int], dtype: str) -> Operand:
    """New memory for `shape` elements. Those of 4 bits lie two to a byte along the last."""
    held = shape
    if dtype in FOUR_BITS:
        require(
            bool(shape) and shape[-1] % 2 == 0,
            "the output is {}, but for {} its last dimension must be even",
            shape,
            dtype,
        )
        held = (*shape[:-1], shape[-1] // 2)
    return Operand(like.new_empty(held, dtype=STORAGE_DTYPES[dtype]), dtype, tuple(shape))


def quantized_output(like: Tensor, shape: Sequence[int], dtype: str) -> Operand:
    """The same, where int32 stands for eight int4."""
    if dtype != "int32":
        return output(like, shape, dtype)
    require(
        bool(shape) and shape[-1] % 8 == 0,
        "the input is {}, but for int4 its last dimension must be a multiple of 8",
        shape,
    )
    return output(like, (*shape[:-1], shape[-1] // 8), dtype)


def mx_scales(like: Tensor, leading: Sequence[int], count: int) -> Operand:
    return output(like, (*leading, (count + 63) // 64, 2), "float8_e8m0")


def in_newer_dtypes(*outputs: Operand) -> tuple[Operand, ...]:
    return tuple(
        one._replace(tensor=one.tensor.view(NEWER_STORAGE_DTYPES.get(one.dtype, one.tensor.dtype)))
        for one in outputs
    )


def nothing(like: Tensor, dtype: torch.dtype | None = None) -> Tensor:
    """What torch_npu returns for an output that a call does not have."""
    return like.new_empty(0, dtype=dtype)
