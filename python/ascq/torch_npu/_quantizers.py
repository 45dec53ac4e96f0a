"""torch_npu's quantizers."""

from __future__ import annotations

import math

from torch import Tensor

from ._calls import npu_call
from ._chip import Chip
from ._dtypes import CONSTANTS, NPU_OFFSET, name_of
from ._errors import NotModelledError, require
from ._launch import Launch
from ._operands import (
    in_newer_dtypes,
    mx_scales,
    nothing,
    operand,
    output,
    quantized_output,
    unambiguous_name,
)

_QUINT4X2 = 16
_ROUND_MODES = "rint", "round", "floor", "ceil", "trunc"


def _packed_name(dtype: int) -> str:
    require(
        dtype != CONSTANTS["int4"], "the dtype is torch_npu.int4, but int4 must be torch.quint4x2"
    )
    return "int32" if dtype == _QUINT4X2 else name_of(dtype)


@npu_call("Tensor")
def npu_quantize(
    chip: Chip,
    self: Tensor,
    scales: Tensor,
    zero_points: Tensor | None,
    dtype: int,
    axis: int = 1,
    div_mode: bool = True,
) -> Launch:
    x, scale, offset = operand(self), operand(scales), operand(zero_points)
    if not div_mode:
        y = quantized_output(self, self.shape, _packed_name(dtype))
        attrs = {"dst_type": y.dtype, "round_mode": "round", "axis": min(axis, -1)}
        return Launch(
            "ascend_quant_v2", {"x": x, "scale": scale, "offset": offset}, attrs, (y,), y.tensor
        )
    if not chip.is_950:
        raise NotModelledError("div_mode is True, but only the 950's kernel for that is modelled")
    require(scales.ndim == 1, "scales is {}, but it must have one dimension", scales.shape)
    require(
        dtype < NPU_OFFSET or dtype == CONSTANTS["hifloat8"],
        "dtype is torch_npu's {0}, but with div_mode it must be PyTorch's own, or hifloat8",
        name_of(dtype),
    )
    y = output(self, self.shape, name_of(dtype))
    inputs = {"x": x, "scales": scale, "zero_points": offset}
    return Launch("quantize", inputs, {"dtype": y.dtype, "axis": axis}, (y,), y.tensor)


def _dynamic_quant(
    is_symmetrical: bool,
    x: Tensor,
    smooth_scales: Tensor | None,
    group_index: Tensor | None,
    dst_type: int | None,
    quant_mode: str,
    dst_type_max: float,
) -> Launch:
    shape = x.shape
    require(len(shape) > 1, "input is {}, but it must have two dimensions or more", shape)
    y = quantized_output(x, shape, "int8" if dst_type is None else _packed_name(dst_type))
    require(
        y.dtype != "int32" or dst_type == _QUINT4X2,
        "dst_type is int32, but int4 must be torch.quint4x2",
    )
    units = (
        (1,)
        if quant_mode == "pertensor"
        else (*shape[:-2], shape[-1])
        if quant_mode == "perchannel"
        else shape[:-1]
    )
    outputs = (y, output(x, units, "float32")) + (
        () if is_symmetrical else (output(x, units, "float32"),)
    )
    return Launch(
        "dynamic_quant",
        {
            "x": operand(x),
            "smooth_scales": operand(smooth_scales),
            "group_index": operand(group_index),
        },
        {
            "dst_type": y.dtype,
            "is_symmetrical": is_symmetrical,
            "quant_mode": quant_mode,
            "dst_type_max": dst_type_max,
        },
        outputs,
        tuple([one.tensor for one in outputs]),
    )


@npu_call("(Tensor, Tensor)")
def npu_dynamic_quant(
    chip: Chip,
    input: Tensor,
    *,
    smooth_scales: Tensor | None = None,
    group_index: Tensor | None = None,
    dst_type: int | None = None,
    quant_mode: str = "pertoken",
    dst_type_max: float = 0.0,
) -> Launch:
    return _dynamic_quant(
        True, input, smooth_scales, group_index, dst_type, quant_mode, dst_type_max
    )


@npu_call("(Tensor, Tensor, Tensor)")
def npu_dynamic_quant_asymmetric(
    chip: Chip,
    input: Tensor,
    *,
    smooth_scales: Tensor | None = None,
    group_index: Tensor | None = None,
    dst_type: int | None = None,
    quant_mode: str = "pertoken",
    dst_type_max: float = 0.0,
) -> Launch:
    return _dynamic_quant(
        False, input, smooth_scales, group_index, dst_type, quant_mode, dst_type_max
    )


@npu_call("(Tensor, Tensor)")
def npu_dynamic_mx_quant(
    chip: Chip,
    input: Tensor,
    *,
    axis: int = -1,
    round_mode: str = "rint",
    dst_type: int = CONSTANTS["float4_e2m1fn_x2"],
    block_size: int = 32,
    scale_alg: int | None = 0,
    dst_type_max: float = 0.0,
    max_low_bound: float = 0.0,
) -> Launch:
    blocks = list(input.shape)
    require(-len(blocks) <= axis < len(blocks), "axis is {}, but input is {}", axis, blocks)
    require(
        block_size > 0, "block_size is {}, but it must be a multiple of 32 up to 1024", block_size
    )
    blocks[axis] = (blocks[axis] + 2 * block_size - 1) // (2 * block_size)
    y, scale = (
        output(input, input.shape, unambiguous_name("dst_type", dst_type)),
        output(input, (*blocks, 2), "float8_e8m0"),
    )
    attrs = {
        "axis": axis,
        "round_mode": round_mode,
        "dst_type": y.dtype,
        "blocksize": block_size,
        "scale_alg": scale_alg or 0,
        "dst_type_max": dst_type_max,
        "max_low_bound": max_low_bound,
    }
    return Launch(
        "dynamic_mx_quant", {"x": operand(input)}, attrs, (y, scale), (y.tensor, scale.tensor)
    )


@npu_call("(Tensor out, Tensor quant_scale)")
def npu_kronecker_quant(
    chip: Chip,
    x: Tensor,
    kronecker_p1: Tensor,
    kronecker_p2: Tensor,
    clip_ratio: float | None = None,
    dst_dtype: int | None = None,
    dst_type_max: float | None = None,
) -> Launch:
    require(x.ndim == 3, "x is {}, but it must be [K, M, N]", x.shape)
    tokens, rows, columns = x.shape
    dtype = "int32" if dst_dtype is None else _packed_name(dst_dtype)
    require(
        dtype in ("int32", "float4_e2m1"),
        "dst_dtype is {}, but it must be int32 or float4_e2m1fn_x2",
        dtype,
    )
    if dtype == "int32":
        out, scale = quantized_output(x, x.shape, dtype), output(x, (tokens,), "float32")
    else:
        require(columns % 2 == 0, "x is {}, but for float4 N must be even", x.shape)
        out, scale = (
            output(x, (tokens, rows * columns), dtype),
            mx_scales(x, (tokens,), rows * columns),
        )
    out, scale = in_newer_dtypes(out, scale)
    return Launch(
        "flat_quant",
        {
            "x": operand(x),
            "kronecker_p1": operand(kronecker_p1),
            "kronecker_p2": operand(kronecker_p2),
        },
        {"clip_ratio": clip_ratio, "dst_dtype": dtype, "dst_type_max": dst_type_max},
        (out, scale),
        (out.tensor, scale.tensor),
    )


@npu_call("(Tensor, Tensor, Tensor)")
def npu_swiglu_group_quant(
    chip: Chip,
    x: Tensor,
    *,
    weight: Tensor | None = None,
    group_index: Tensor | None = None,
    scale: Tensor | None = None,
    dst_type: int = CONSTANTS["float8_e5m2"],
    quant_mode: int = 0,
    block_size: int = 0,
    round_scale: bool = False,
    clamp_limit: float = -1.0,
    dst_type_max: float = 15.0,
    output_origin: bool = False,
) -> Launch:
    require(
        quant_mode in (2, 3),
        "quant_mode is {}, but torch_npu has only 2 and 3; ascq.swiglu_group_quant has all",
        quant_mode,
    )
    require(x.ndim > 0, "x is [], but it must have a dimension")
    shape = (*x.shape[:-1], x.shape[-1] // 2)
    scales = (0,) if quant_mode == 2 else (1,) if group_index is None else group_index.shape
    outputs = [output(x, shape, "hifloat8"), output(x, scales, "float32")]
    if output_origin:
        outputs.append(output(x, shape, name_of(x.dtype)))
    return Launch(
        "swiglu_group_quant",
        {
            "x": operand(x),
            "weight": operand(weight),
            "group_index": operand(group_index),
            "scale": operand(scale),
        },
        {
            "dst_type": "hifloat8",
            "quant_mode": quant_mode,
            "block_size": block_size,
            "round_scale": round_scale,
            "clamp_limit": clamp_limit,
            "dst_type_max": dst_type_max,
            "output_origin": output_origin,
        },
        tuple(outputs),
        (outputs[0].tensor, outputs[1].tensor, outputs[2].tensor if output_origin else nothing(x)),
    )


@npu_call("(Tensor, Tensor)")
def npu_dequant_swiglu_quant(
    chip: Chip,
    x: Tensor,
    *,
    weight_scale: Tensor | None = None,
    activation_scale: Tensor | None = None,
    bias: Tensor | None = None,
    quant_scale: Tensor | None = None,
    quant_offset: Tensor | None = None,
    group_index: Tensor | None = None,
    activate_left: bool = False,
    quant_mode: int = 0,
    dst_type: int | None = None,
    round_mode: int | None = None,
    activate_dim: int | None = None,
    swiglu_mode: int = 0,
    clamp_limit: float = 7.0,
    glu_alpha: float = 1.702,
    glu_bias: float = 1.0,
) -> Launch:
    require(x.ndim > 1, "x is {}, but it must have two dimensions or more", x.shape)
    require(quant_mode in (0, 1), "quant_mode is {}, but it must be 0 or 1", quant_mode)
    require(swiglu_mode in (0, 1, 2), "swiglu_mode is {}, but it must be 0, 1 or 2", swiglu_mode)
    require(
        0 < clamp_limit < math.inf,
        "clamp_limit is {}, but it must be finite and above 0",
        clamp_limit,
    )
    require(
        math.isfinite(glu_alpha + glu_bias),
        "glu_alpha is {} and glu_bias is {}, but they must be finite",
        glu_alpha,
        glu_bias,
    )
    # Each chip's torch_npu drops some arguments without a word.
    if not chip.is_950:
        dst_type = round_mode = activate_dim = None
    elif dst_type is None and round_mode is None and activate_dim is None:
        swiglu_mode = 0
    require(
        round_mode in (None, *range(len(_ROUND_MODES))),
        "round_mode is {}, but it must be from 0 to 4",
        round_mode,
    )
    y = output(
        x,
        (*x.shape[:-1], x.shape[-1] // 2),
        "int8" if dst_type is None else unambiguous_name("dst_type", dst_type),
    )
    scale = output(x, x.shape[:-1], "float32")
    return Launch(
        "dequant_swiglu_quant",
        {
            "x": operand(x),
            "weight_scale": operand(weight_scale),
            "activation_scale": operand(activation_scale),
            "bias": operand(bias),
            "quant_scale": operand(quant_scale),
            "quant_offset": operand(quant_offset),
            "group_index": operand(group_index),
        },
        {
            "activate_left": activate_left,
            "quant_mode": "dynamic" if quant_mode else "static",
            "dst_type": y.dtype,
            "round_mode": _ROUND_MODES[round_mode or 0],
            "activate_dim": activate_dim,
            "swiglu_mode": swiglu_mode,
            "clamp_limit": clamp_limit,
            "glu_alpha": glu_alpha,
            "glu_bias": glu_bias,
        },
        (y, scale),
        (y.tensor, scale.tensor),
    )


@npu_call("Tensor")
def npu_trans_quant_param(
    chip: Chip, scale: Tensor, offset: Tensor | None = None, round_mode: int | None = 0
) -> Launch:
    shape = scale.shape
    if len(shape) == 1 and offset is not None and offset.ndim and shape[0] <= offset.shape[0]:
        shape = offset.shape
    y = output(scale, shape, "int64")._replace(dtype="uint64")
    inputs = {"scale": operand(scale), "offset": operand(offset)}
    return Launch("trans_quant_param", inputs, {"round_mode": round_mode or 0}, (y,), y.tensor)
