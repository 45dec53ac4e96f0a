"""What code needs around the kernels: formats, casts and packing."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from ._calls import npu_call
from ._chip import Chip
from ._errors import NotModelledError, require
from ._launch import Launch, done
from ._operands import FRACTAL_NZ, ND, format_of, mark_format, operand, output, unambiguous_name

_NCHW = 0
_FLOAT4_MAGNITUDES = 0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0


@npu_call("Tensor")
def npu_format_cast(
    chip: Chip,
    self: Tensor,
    acl_format: int,
    *,
    customize_dtype: int | None = None,
    input_dtype: int | None = None,
) -> Launch:
    """A device hides a format from all that reads the tensor, so here only a mark changes."""
    if acl_format not in (_NCHW, ND, FRACTAL_NZ):
        raise NotModelledError(
            f"acl_format is {acl_format}, but only ND (2) and FRACTAL_NZ (29) are modelled"
        )
    copy = self.clone(memory_format=torch.contiguous_format)
    return done(mark_format(copy, acl_format if acl_format == FRACTAL_NZ else ND))


@npu_call("Tensor")
def npu_dtype_cast(chip: Chip, self: Tensor, dtype: int, input_dtype: int | None = None) -> Launch:
    unambiguous_name("the input", self.dtype if input_dtype is None else input_dtype)
    x, target = operand(self, input_dtype), unambiguous_name("dtype", dtype)
    assert x
    if x.dtype == target:
        return done(self.clone())
    if "int" in target or target == "float8_e8m0":
        raise NotModelledError(
            f"dtype is {target}, but only casts to floats with a sign are modelled"
        )
    y = output(self, x.shape, target)
    saturates = chip.overflow_mode == "saturation" and target in ("float16", "bfloat16")
    return Launch("cast", {"x": x}, {"dst_type": target, "saturate": saturates}, (y,), y.tensor)


def _float4_codes(weight: Tensor) -> Tensor:
    """torch_npu looks at the first fraction bit alone, and gives 0 for what is then no float4."""
    heads = (weight.view(torch.int32) & -(1 << 22)).view(torch.float32)
    codes = torch.zeros_like(weight, dtype=torch.int32)
    for code, magnitude in enumerate(_FLOAT4_MAGNITUDES):
        codes = torch.where(heads.abs() == magnitude, code | heads.signbit() << 3, codes)
    return codes


@npu_call("Tensor")
def npu_convert_weight_to_int4pack(chip: Chip, weight: Tensor, inner_k_tiles: int = 0) -> Launch:
    dims, dtypes = ((2, 3), (torch.int32, torch.float32)) if chip.is_950 else ((2,), (torch.int32,))
    require(weight.dtype in dtypes, "weight is {}, but it must be one of {}", weight.dtype, dtypes)
    require(
        weight.ndim in dims and weight.numel() > 0 and weight.shape[-1] % 8 == 0,
        "weight is {}, but it must have {} dimensions, the last a multiple of 8",
        weight.shape,
        " or ".join(map(str, dims)),
    )
    require(weight.is_contiguous(), "weight is a view with gaps, but it must be contiguous")
    codes = (weight if weight.dtype == torch.int32 else _float4_codes(weight)) & 0xF
    pairs = (codes[..., 0::2] | codes[..., 1::2] << 4).to(torch.uint8)
    return done(mark_format(pairs.view(weight.dtype), format_of(weight)))


def _keep_dtype(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.dtype = inputs[0].dtype


def define_gradients(library: torch.library.Library) -> torch.library.Library:
    """As in torch_npu, a gradient passes through both casts."""
    cast = getattr(torch.ops, library.ns).npu_dtype_cast
    torch.library.register_autograd(
        cast.default,
        lambda ctx, grad: (cast(grad, ctx.dtype), None, None),
        setup_context=_keep_dtype,
        lib=library,
    )
    torch.library.register_autograd(
        f"{library.ns}::npu_format_cast",
        lambda ctx, grad: (grad, *[None] * (len(ctx.needs_input_grad) - 1)),
        lib=library,
    )
    return library
