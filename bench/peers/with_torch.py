"""Each operator as one would write it in PyTorch. It has no int4, for which int8 stands in, and no
HiFloat8, for which en_dtypes does."""

from __future__ import annotations

from typing import Any

import torch
from torchao.prototype.mx_formats.config import ScaleCalculationMode
from torchao.prototype.mx_formats.kernels import f32_to_f4_unpacked
from torchao.prototype.mx_formats.mx_tensor import to_mx
from with_numpy import INTEGER_RANGE, TOP

import ascq

Tensor = Any
TORCH_NAMES = {"float8_e8m0": "float8_e8m0fnu"}


def dtype_of(name: str) -> Any:
    """None where PyTorch cannot compute with the dtype."""
    return None if name == "int4" else getattr(torch, TORCH_NAMES.get(name, name), None)


def view(array: ascq.Array) -> Tensor:
    """The same memory; a dtype that PyTorch lacks is carried as uint8."""
    codes = torch.from_numpy(array.view(f"i{array.itemsize}"))
    return codes.view(dtype_of(array.dtype.name) or torch.uint8)


def to_hifloat8(v: Tensor) -> Any:
    return v.numpy().astype(ascq.dtype("hifloat8"))


def saturate(v: Tensor, dtype: str) -> Any:
    """Overwrites v."""
    if dtype in INTEGER_RANGE:
        return v.round_().clamp_(*INTEGER_RANGE[dtype]).to(torch.int8)
    v.clamp_(-TOP[dtype], TOP[dtype])
    return to_hifloat8(v) if dtype == "hifloat8" else v.to(dtype_of(dtype))


def ascend_quant(x: Tensor, scale: Tensor, offset: Tensor | None, dtype: str) -> Any:
    v = x.float().mul_(scale.float())
    return saturate(v if offset is None else v.add_(offset.float()), dtype)


def ascend_quant_nz(stored: Tensor) -> Tensor:
    y = stored.round().clamp_(-8, 7).to(torch.int8)
    return y.unflatten(1, (-1, 4)).transpose(2, 3).contiguous()


def widen(x: Tensor) -> Tensor:
    if x.dtype == torch.uint8:
        return torch.from_numpy(x.numpy().view(ascq.dtype("hifloat8")).astype("float32"))
    return x.float()


def quant_all_reduce(x: list[Tensor], scales: list[Tensor]) -> Tensor:
    parts = [
        widen(data).view(scale.numel(), -1).mul_(scale.float().view(-1, 1))
        for data, scale in zip(x, scales)
    ]
    outputs = []
    for rank in range(len(parts)):
        first, second, *others = parts[rank:] + parts[:rank]
        total = first + second
        for part in others:
            total += part
        outputs.append(total.bfloat16())
    return outputs[0]


def activation(x: Tensor) -> Tensor:
    a, b = x.chunk(2, dim=-1)
    return torch.nn.functional.silu(a.float(), inplace=True).mul_(b)


def to_mxfp4(w: Tensor) -> tuple[Tensor, Tensor]:
    blocks = w.float().view(-1, 32)
    scales = (blocks.abs().amax(1, keepdim=True).log2().floor() - 2).exp2()
    return f32_to_f4_unpacked(blocks.div_(scales)), scales.to(torch.float8_e8m0fnu)


def swiglu(x: Tensor, key: int) -> tuple[Tensor, ...]:
    """The HiFloat8 keys stop before their cast, which torch.compile cannot take."""
    v = activation(x)
    if key >= 4000:
        scale = v.abs().max() / 15 if key == 4000 else torch.ones(())
        return v.div_(scale), scale
    if key == 3000:
        return to_mxfp4(v.to(x.dtype))
    origin = v.to(x.dtype) if key % 1000 else None
    blocks = v.view(-1, 128 if key < 2000 else 32)
    scales = blocks.abs().amax(1, keepdim=True).clamp_(min=1e-4) / 448
    if key >= 2000:
        scales = scales.log2().ceil().exp2()
    y = blocks.div_(scales).to(torch.float8_e4m3fn)
    return y, scales if key < 2000 else scales.to(torch.float8_e8m0fnu), origin


def swiglu_with_torchao(x: Tensor, key: int) -> tuple[Tensor, ...]:
    v = activation(x)
    if key == 3000:
        scales, y = to_mx(v.to(x.dtype), torch.float4_e2m1fn_x2, 32)
    else:
        scales, y = to_mx(v, torch.float8_e4m3fn, 32, ScaleCalculationMode.RCEIL)
    return y, scales, v.to(x.dtype) if key % 1000 else None


def flat_quant(x: Tensor, p1: Tensor, p2: Tensor, dtype: str) -> tuple[Tensor, Tensor]:
    u = p1.float() @ (x.float() @ p2.float())
    if dtype != "int4":
        return to_mxfp4(u.bfloat16())
    scale = u.abs().amax((1, 2), keepdim=True) / 7
    return saturate(u.div_(scale), "int4"), scale


def dynamic_quant(x: Tensor, dtype: str) -> tuple[Tensor, Tensor]:
    v = x.float()
    scale = v.abs().amax(-1, keepdim=True) / (127 if dtype == "int8" else TOP[dtype])
    return saturate(v.div_(scale), dtype), scale


def dynamic_mx_quant(x: Tensor, dtype: str) -> tuple[Tensor, Tensor]:
    if dtype == "float4_e2m1":
        return to_mxfp4(x)
    blocks = x.float().view(-1, 32)
    scales = (blocks.abs().amax(1, keepdim=True).log2().floor() - 8).exp2()
    return saturate(blocks.div_(scales), dtype), scales.to(torch.float8_e8m0fnu)


def quantize(x: Tensor, scales: Tensor, zero_points: Tensor | None, dtype: str) -> tuple[Tensor]:
    v = x.float().div_(scales)
    return (saturate(v if zero_points is None else v.add_(zero_points), dtype),)


def dequant_swiglu_quant(
    x: Tensor, weight_scale: Tensor, activation_scale: Tensor, dtype: str
) -> tuple[Tensor, Tensor]:
    a, b = x.float().mul_(weight_scale).mul_(activation_scale[:, None]).chunk(2, dim=-1)
    return dynamic_quant(torch.nn.functional.silu(a).mul_(b), dtype)
