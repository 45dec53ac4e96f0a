"""Golden functions for TTK, with the names and signatures of the vendor's tests/assets/golden.py.

TTK finds `__golden__` by parsing a file, without importing it. So either give TTK this file as its
plugin, or end the operator's own golden.py with `from ascq.ttk_golden import *`.
"""

from __future__ import annotations

from typing import Any

import numpy as np

import ascq  # TTK loads this file by its path, where a relative import would fail.
from ascq._kernel_goldens import kernel_golden, soc_of
from ascq._promotion import dtype_name, in_own_dtypes, promotion_refusal
from ascq._tensors import as_array, storage_of

__golden__ = {
    "kernel": {
        "ascend_quant_v2": "ascend_quant_v2_golden",
        "dequant_swiglu_quant": "dequant_swiglu_quant_golden",
        "dynamic_mx_quant": "dynamic_mx_quant_golden",
        "dynamic_quant": "dynamic_quant_golden",
        "dynamic_quant_v2": "dynamic_quant_v2_golden",
        "flat_quant": "flat_quant_golden",
        "grouped_matmul": "grouped_matmul_golden",
        "grouped_matmul_swiglu_quant": "grouped_matmul_swiglu_quant_golden",
        "grouped_matmul_swiglu_quant_v2": "grouped_matmul_swiglu_quant_v2_golden",
        "quant_batch_matmul_v3": "quant_batch_matmul_v3_golden",
        "quant_batch_matmul_v4": "quant_batch_matmul_v4_golden",
        "quantize": "quantize_golden",
        "swiglu_group_quant": "swiglu_group_quant_golden",
        "trans_quant_param_v2": "trans_quant_param_v2_golden",
    },
    "aclnn": {"aclnnSwigluGroupQuant": "aclnn_swiglu_group_quant_golden"},
}

__all__ = [
    "aclnn_swiglu_group_quant_golden",
    "ascend_quant_v2_golden",
    "dequant_swiglu_quant_golden",
    "dynamic_mx_quant_golden",
    "dynamic_quant_golden",
    "dynamic_quant_v2_golden",
    "flat_quant_golden",
    "grouped_matmul_golden",
    "grouped_matmul_swiglu_quant_golden",
    "grouped_matmul_swiglu_quant_v2_golden",
    "quant_batch_matmul_v3_golden",
    "quant_batch_matmul_v4_golden",
    "quantize_golden",
    "swiglu_group_quant_golden",
    "trans_quant_param_v2_golden",
]

Tensor = Any
_FLOAT8_TARGETS = ("float8_e4m3fn", "float8_e5m2", "hifloat8")


def _first(context: dict[str, Any], field: str) -> Any:
    return (context.get(field) or [None])[0]


dequant_swiglu_quant_golden = kernel_golden("dequant_swiglu_quant")
dynamic_mx_quant_golden = kernel_golden("dynamic_mx_quant")
dynamic_quant_golden = kernel_golden("dynamic_quant", outputs=2)
dynamic_quant_v2_golden = kernel_golden("dynamic_quant", is_symmetrical=False)
quantize_golden = kernel_golden("quantize")
trans_quant_param_v2_golden = kernel_golden("trans_quant_param")
quant_batch_matmul_v3_golden = kernel_golden("quant_matmul", dtype_attr="dtype")
quant_batch_matmul_v4_golden = kernel_golden(
    "quant_matmul",
    inputs="x1 x2 bias x1_scale:pertoken_scale x2_scale:scale y_scale x1_offset x2_offset y_offset "
    "x2_table",
    dtype_attr="dtype",
)
grouped_matmul_swiglu_quant_golden = kernel_golden(
    "grouped_matmul_swiglu_quant",
    inputs="x weight weight_scale x_scale weight_assistance_matrix group_list",
    dtype_attr="quant_dtype",
    version=1,
)
grouped_matmul_swiglu_quant_v2_golden = kernel_golden(
    "grouped_matmul_swiglu_quant",
    inputs="x x_scale group_list weight weight_scale weight_assist_matrix bias smooth_scale",
    dtype_attr="quant_dtype",
    version=2,
)
_GROUPED_INPUTS = (
    "x weight bias scale offset antiquant_scale antiquant_offset group_list per_token_scale"
)
_grouped_matmul = kernel_golden("grouped_matmul", inputs=_GROUPED_INPUTS, dtype_attr="output_dtype")


def grouped_matmul_golden(*tensors: Tensor, **kwargs: Any) -> ascq.Array:
    """y, with ones in the rows after the last group, as TTK's buffer has there."""
    y: ascq.Array = _grouped_matmul(*tensors, **kwargs)
    named = kwargs | dict(zip(_GROUPED_INPUTS.split(), tensors))
    groups = as_array(named["group_list"])
    y[groups.sum() if kwargs.get("group_list_type") else groups[-1] :] = 1
    return y


def ascend_quant_v2_golden(
    x: Tensor,
    scale: Tensor,
    offset: Tensor = None,
    *,
    sqrt_mode: bool = False,
    round_mode: Any = "round",
    dst_type: ascq.DType = 2,
    axis: int = -1,
    **kwargs: Any,
) -> ascq.Array:
    """y. Without a chip in `kwargs`, it is the 910B's, or for an 8-bit float target the 950's."""
    x, scale, offset = in_own_dtypes((x, scale, offset), "input_dtypes", kwargs)
    soc = soc_of(kwargs) or ("ascend950" if ascq.dtype(dst_type).name in _FLOAT8_TARGETS else None)
    is_nz = _first(kwargs, "input_formats") == "FRACTAL_NZ"
    if is_nz:
        x = ascq.Tensor(x, x.dtype, _first(kwargs, "input_ori_shapes") or x.shape, "FRACTAL_NZ")
    y = ascq.ascend_quant_v2(
        x,
        scale,
        offset,
        sqrt_mode=sqrt_mode,
        round_mode=round_mode,
        dst_type=dst_type,
        axis=axis,
        soc=soc,
    )
    # y is shaped as x is: like the matrix, or with the rows of a strip in fractals of 16.
    if is_nz and x.data.shape == x.spec.shape:
        return y.reshape(*x.spec.shape[:-1], -1)
    return y.reshape(*y.shape[:-2], y.shape[-2] // 16, 16, y.shape[-1]) if is_nz else y


def flat_quant_golden(
    x: Tensor,
    kronecker_p1: Tensor,
    kronecker_p2: Tensor,
    group_list: Tensor = None,
    *,
    clip_ratio: float = 1.0,
    dst_dtype: ascq.DType = 29,
    dst_type_max: float = 0.0,
    group_list_type: int = 0,
    **kwargs: Any,
) -> tuple[ascq.Array, ascq.Array]:
    """out and quant_scale. Without a chip, they are the 950's, or with group_list the 910B's."""
    x, p1, p2 = in_own_dtypes((x, kronecker_p1, kronecker_p2), "input_dtypes", kwargs)
    return ascq.flat_quant(
        x,
        p1,
        p2,
        group_list,
        clip_ratio=clip_ratio,
        dst_dtype=dst_dtype,
        dst_type_max=dst_type_max,
        group_list_type=group_list_type,
        soc=soc_of(kwargs) or (None if group_list is None else "ascend910b"),
    )


def swiglu_group_quant_golden(
    x: Tensor,
    weight: Tensor,
    group_index: Tensor,
    scale: Tensor = None,
    dst_type: ascq.DType = 36,
    quant_mode: int = 0,
    block_size: int = 0,
    round_scale: bool = False,
    clamp_limit: float = -1.0,
    output_origin: bool = False,
    dst_type_max: float = 15.0,
    **kwargs: Any,
) -> tuple[ascq.Array, ascq.Array, ascq.Array | None]:
    """y, y_scale, and y_origin or None."""
    x, weight, _, scale = in_own_dtypes((x, weight, group_index, scale), "input_dtypes", kwargs)
    return ascq.swiglu_group_quant(
        x,
        weight,
        group_index,
        scale,
        quant_mode=quant_mode,
        dst_type=dst_type,
        block_size=block_size,
        round_scale=round_scale,
        clamp_limit=clamp_limit,
        dst_type_max=dst_type_max,
        output_origin=output_origin,
        soc=soc_of(kwargs),
    )


def _keep_unwritten(golden: ascq.Array | None, buffer: Tensor, is_unwritten: ascq.Array) -> None:
    """The rows that the kernel does not write stay as they were in the output's buffer."""
    if golden is None or buffer is None or not is_unwritten.any():
        return
    before = np.ascontiguousarray(as_array(buffer))
    rows, kept = (each.view(np.uint8).reshape(is_unwritten.size, -1) for each in (golden, before))
    rows[is_unwritten] = kept[is_unwritten]


def _to_torch(array: ascq.Array | None) -> Any:
    """A dtype that TTK does not hold in PyTorch stays NumPy's."""
    if array is None or array.dtype.name.startswith(("float4", "float8_e8m0", "hifloat8")):
        return array
    import torch

    codes = torch.from_numpy(array.view(f"i{array.itemsize}"))
    return codes.view(getattr(torch, array.dtype.name))


def aclnn_swiglu_group_quant_golden(
    x: Tensor,
    weightOptional: Tensor,
    groupIndexOptional: Tensor,
    scaleOptional: Tensor,
    dstType: ascq.DType,
    quantMode: int,
    blockSize: int,
    roundScale: bool,
    clampLimit: float,
    dstTypeMax: float,
    outputOrigin: bool,
    yOut: Tensor,
    yScaleOut: Tensor,
    yOriginOut: Tensor,
    **kwargs: Any,
) -> tuple[Any, ...]:
    """yOut, yScaleOut, and yOriginOut or None.

    Float4 lies two to a byte, unless yOut has an element for each value.
    """
    given = x, weightOptional, groupIndexOptional, scaleOptional, yOut, yScaleOut, yOriginOut
    x, weight, counts, scale, *buffers = in_own_dtypes(given, "tensor_dtypes", kwargs)
    # This form never names its mode. But y_origin has x's dtype, and is not widened if compared.
    if (
        dtype_name(x) == "float32"
        and dtype_name(yOriginOut) in ("float16", "bfloat16")
        and outputOrigin
    ):
        raise promotion_refusal("tensor_dtypes")
    y, y_scale, y_origin = swiglu_group_quant_golden(
        x,
        weight,
        counts,
        scale,
        dst_type=dstType,
        quant_mode=quantMode,
        block_size=blockSize,
        round_scale=roundScale,
        clamp_limit=clampLimit,
        output_origin=outputOrigin,
        dst_type_max=dstTypeMax,
        short_soc_version=soc_of(kwargs),
    )
    if y.dtype.name.startswith("float4") and (yOut is None or yOut.shape[-1] != y.shape[-1]):
        y = storage_of(y).view(y.dtype).reshape(*y.shape[:-1], -1)
    if not y_scale.size and yScaleOut is not None:
        y_scale = as_array(buffers[1]).copy()  # The static mode writes no scale.
    elif counts is not None and y.dtype.name == "hifloat8":
        _keep_unwritten(y_scale, buffers[1], as_array(counts) == 0)
    elif counts is not None:
        past_the_groups = np.arange(y.size // y.shape[-1]) >= sum(as_array(counts).tolist())
        for golden, buffer in zip((y, y_scale, y_origin), buffers):
            _keep_unwritten(golden, buffer, past_the_groups)
    goldens = y, y_scale, y_origin
    return tuple(map(_to_torch, goldens)) if kwargs.get("use_torch") else goldens
