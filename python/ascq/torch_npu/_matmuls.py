"""torch_npu's linear layers and mixtures of experts."""

from __future__ import annotations

import torch
from torch import Tensor

from ._calls import npu_call
from ._chip import Chip
from ._dtypes import name_of
from ._errors import NotModelledError, refuse_given, require
from ._launch import Launch
from ._operands import Operand, in_newer_dtypes, matrix, mx_scales, operand, output, scales_of


def _lines(stored: Operand, depth_is_last: bool) -> int:
    """M or N, also of an int32 that packs int4."""
    return (
        stored.shape[-2]
        if depth_is_last
        else stored.shape[-1] * (8 if stored.dtype == "int32" else 1)
    )


def _batches(x1: Operand, x2: Operand) -> list[int]:
    shorter, longer = sorted((x1.shape[:-2], x2.shape[:-2]), key=len)
    extra = len(longer) - len(shorter)
    return [*longer[:extra], *map(torch.sym_max, longer[extra:], shorter)]


def group_size_of(group_sizes: list[int] | None) -> int:
    if not group_sizes:
        return 0
    require(
        len(group_sizes) == 3 and 0 <= min(group_sizes) <= max(group_sizes) < 1 << 16,
        "group_sizes is {}, but it must be three numbers from 0 to 65535",
        group_sizes,
    )
    return group_sizes[0] << 32 | group_sizes[1] << 16 | group_sizes[2]


@npu_call("Tensor")
def npu_quant_matmul(
    chip: Chip,
    x1: Tensor,
    x2: Tensor,
    scale: Tensor,
    *,
    offset: Tensor | None = None,
    pertoken_scale: Tensor | None = None,
    bias: Tensor | None = None,
    output_dtype: int | None = None,
    x1_dtype: int | None = None,
    x2_dtype: int | None = None,
    pertoken_scale_dtype: int | None = None,
    scale_dtype: int | None = None,
    group_sizes: list[int] | None = None,
    y_scale: Tensor | None = None,
) -> Launch:
    if y_scale is not None:
        refuse_given(y_scale=y_scale)
    left, transpose_x1 = matrix(x1, x1_dtype)
    right, transpose_x2 = matrix(x2, x2_dtype, may_be_nz=True)
    dtype = "int8" if output_dtype is None else name_of(output_dtype)
    # A float32 scale alone is packed first, and so loses 13 bits; but for these two outputs.
    takes_floats = dtype == "int32" or (
        dtype == "bfloat16" and x1_dtype is None and left.dtype in ("int8", "int32")
    )
    if pertoken_scale is None and scale.dtype == torch.float32 and not takes_floats:
        scale, scale_dtype = torch.ops.ascq.npu_trans_quant_param(scale, offset), None
    if pertoken_scale is not None and pertoken_scale.ndim > 1:
        of_right = scales_of("scale", scale, scale_dtype, right, transpose_x2)
        of_left = scales_of(
            "pertoken_scale", pertoken_scale, pertoken_scale_dtype, left, transpose_x1
        )
    else:
        of_right, of_left = (
            operand(scale, scale_dtype),
            operand(pertoken_scale, pertoken_scale_dtype),
        )
    shape = [_lines(left, not transpose_x1), _lines(right, transpose_x2)]
    y = output(
        x1,
        shape if len(left.shape) == len(right.shape) == 2 else _batches(left, right) + shape,
        dtype,
    )
    return Launch(
        "quant_matmul",
        {
            "x1": left,
            "x2": right,
            "scale": of_right,
            "offset": operand(offset),
            "bias": operand(bias),
            "pertoken_scale": of_left,
        },
        {
            "transpose_x1": transpose_x1,
            "transpose_x2": transpose_x2,
            "dtype": dtype,
            "group_size": group_size_of(group_sizes),
        },
        (y,),
        y.tensor,
    )


def _only(name: str, tensors: list[Tensor] | None) -> Tensor | None:
    if tensors and len(tensors) > 1:
        raise NotModelledError(
            f"{name} is a list of {len(tensors)} tensors, but only one is modelled"
        )
    return tensors[0] if tensors else None


def _required(name: str, tensors: list[Tensor]) -> Tensor:
    require(bool(tensors), "{} is an empty list, but it must have a tensor", name)
    _only(name, tensors)
    return tensors[0]


def _experts(weight: Tensor, dtype: int | None) -> tuple[Operand, bool]:
    """Five dimensions are FRACTAL_NZ as it is stored: [E, N / strip, K / 16, 16, strip]."""
    stored, transposed = matrix(weight, dtype, may_be_nz=True)
    if weight.ndim != 5:
        return stored, transposed
    experts, strips, fractals, rows, strip = stored.shape
    require(
        not transposed and rows == 16 and weight.shape[-1] * weight.element_size() == 32,
        "weight is {}, but in FRACTAL_NZ it must end with 16 rows of 32 bytes",
        weight.shape,
    )
    return Operand(
        stored.tensor, stored.dtype, (experts, fractals * rows, strips * strip), "FRACTAL_NZ"
    ), False


@npu_call("Tensor[]")
def npu_grouped_matmul(
    chip: Chip,
    x: list[Tensor],
    weight: list[Tensor],
    *,
    bias: list[Tensor] | None = None,
    scale: list[Tensor] | None = None,
    offset: list[Tensor] | None = None,
    antiquant_scale: list[Tensor] | None = None,
    antiquant_offset: list[Tensor] | None = None,
    per_token_scale: list[Tensor] | None = None,
    group_list: Tensor | None = None,
    activation_input: list[Tensor] | None = None,
    activation_quant_scale: list[Tensor] | None = None,
    activation_quant_offset: list[Tensor] | None = None,
    split_item: int | None = 0,
    group_type: int | None = None,
    group_list_type: int | None = 0,
    act_type: int | None = 0,
    tuning_config: list[int] | None = None,
    output_dtype: int | None = None,
    x_dtype: int | None = None,
    weight_dtype: int | None = None,
    scale_dtype: int | None = None,
    per_token_scale_dtype: int | None = None,
) -> Launch:
    require(group_type is not None, "group_type is None, but torch_npu requires it")
    refuse_given(
        offset=offset,
        antiquant_scale=antiquant_scale,
        antiquant_offset=antiquant_offset,
        activation_input=activation_input,
        activation_quant_scale=activation_quant_scale,
        activation_quant_offset=activation_quant_offset,
        tuning_config=tuning_config if any(tuning_config or ()) else None,
    )
    rows = _required("x", x)
    right, transposed = matrix(_required("weight", weight), weight_dtype, may_be_nz=True)
    if group_list is None:
        raise NotModelledError("group_list is None, but only groups of rows are modelled")
    left, transpose_x = matrix(rows, x_dtype)
    y = output(
        rows,
        (rows.shape[0], _lines(right, transposed)),
        name_of(rows.dtype if output_dtype is None else output_dtype),
    )
    return Launch(
        "grouped_matmul",
        {
            "x": left,
            "weight": right,
            "group_list": operand(group_list),
            "scale": scales_of("scale", _only("scale", scale), scale_dtype, right, transposed),
            "per_token_scale": operand(
                _only("per_token_scale", per_token_scale), per_token_scale_dtype
            ),
            "bias": operand(_only("bias", bias)),
        },
        {
            "split_item": split_item or 0,
            "group_type": group_type,
            "group_list_type": group_list_type or 0,
            "transpose_weight": transposed,
            "transpose_x": transpose_x,
            "act_type": act_type or 0,
            "output_dtype": y.dtype,
        },
        (y,),
        [y.tensor],
    )


@npu_call("Tensor[]", "npu_grouped_matmul.List")
def _by_list_of_ends(
    chip: Chip,
    x: list[Tensor],
    weight: list[Tensor],
    *,
    bias: list[Tensor] | None = None,
    scale: list[Tensor] | None = None,
    offset: list[Tensor] | None = None,
    antiquant_scale: list[Tensor] | None = None,
    antiquant_offset: list[Tensor] | None = None,
    per_token_scale: list[Tensor] | None = None,
    group_list: list[int] | None = None,
    activation_input: list[Tensor] | None = None,
    activation_quant_scale: list[Tensor] | None = None,
    activation_quant_offset: list[Tensor] | None = None,
    split_item: int | None = 0,
    group_type: int | None = None,
    group_list_type: int | None = 0,
    act_type: int | None = 0,
    output_dtype: torch.dtype | None = None,
) -> Launch:
    raise NotModelledError(
        "group_list is a list, which calls an older operator: only a tensor is modelled"
    )


def _swiglu(
    x: Operand | None,
    weight: Operand,
    transposed: bool,
    scales: tuple[Operand | None, Operand | None],
    group_list: Tensor,
    attrs: dict[str, object],
) -> Launch:
    assert x
    require(len(x.shape) == 2, "x is {}, but it must be [M, K]", x.shape)
    rows, hidden = x.shape[0], _lines(weight, transposed) // 2
    y = output(x.tensor, (rows, hidden), str(attrs["quant_dtype"]))
    y_scale = (
        mx_scales(x.tensor, (rows,), hidden)
        if attrs.get("quant_mode") == 2
        else output(x.tensor, (rows,), "float32")
    )
    y, y_scale = in_newer_dtypes(y, y_scale)
    inputs = {
        "x": x,
        "weight": weight,
        "group_list": operand(group_list),
        "weight_scale": scales[0],
        "x_scale": scales[1],
    }
    return Launch(
        "grouped_matmul_swiglu_quant",
        inputs,
        attrs | {"transpose_weight": transposed},
        (y, y_scale),
        (y.tensor, y_scale.tensor),
    )


@npu_call("(Tensor, Tensor, Tensor)")
def npu_grouped_matmul_swiglu_quant(
    chip: Chip,
    x: Tensor,
    weight: Tensor,
    group_list: Tensor,
    weight_scale: Tensor,
    x_scale: Tensor,
    *,
    bias: Tensor | None = None,
    offset: Tensor | None = None,
) -> Launch:
    """With int8 the kernel ignores `bias` and `offset`, and leaves its third output unwritten."""
    scales = operand(weight_scale), operand(x_scale)
    launch = _swiglu(
        operand(x),
        *_experts(weight, None),
        scales,
        group_list,
        {"version": 1, "quant_dtype": "int8"},
    )
    return launch._replace(result=(*launch.result, x.new_zeros((), dtype=torch.float32)))


@npu_call("(Tensor, Tensor)")
def npu_grouped_matmul_swiglu_quant_v2(
    chip: Chip,
    x: Tensor,
    weight: list[Tensor],
    weight_scale: list[Tensor],
    x_scale: Tensor,
    group_list: Tensor,
    *,
    smooth_scale: Tensor | None = None,
    weight_assist_matrix: list[Tensor] | None = None,
    bias: Tensor | None = None,
    dequant_mode: int | None = 0,
    dequant_dtype: int | None = 0,
    quant_mode: int | None = 0,
    quant_dtype: int | None = 1,
    group_list_type: int | None = 0,
    tuning_config: list[int] | None = None,
    x_dtype: int | None = None,
    weight_dtype: int | None = None,
    weight_scale_dtype: int | None = None,
    x_scale_dtype: int | None = None,
) -> Launch:
    refuse_given(
        smooth_scale=smooth_scale,
        weight_assist_matrix=weight_assist_matrix,
        bias=bias,
        tuning_config=tuning_config if any(tuning_config or ()) else None,
    )
    require(quant_dtype is not None, "quant_dtype is None, but torch_npu requires it")
    # The default, 0, is CANN's number for float32. Only the 950 wants PyTorch's.
    require(
        not chip.is_950 or dequant_dtype != 0,
        "dequant_dtype is 0, but on the 950 torch_npu wants a dtype, such as torch.float32",
    )
    require(
        (x_dtype is None) == (weight_dtype is None) or x.dtype == torch.float8_e4m3fn,
        "only one of x_dtype and weight_dtype is given, but torch_npu wants both or neither",
    )
    require(
        quant_mode != 2 or weight_scale_dtype is not None,
        "weight_scale_dtype is None, but torch_npu makes room for MX scales only if it is given",
    )
    right, transposed = _experts(_required("weight", weight), weight_dtype)
    of_weight = scales_of(
        "weight_scale",
        _required("weight_scale", weight_scale),
        weight_scale_dtype,
        right,
        transposed,
    )
    attrs: dict[str, object] = {
        "version": 2,
        "group_list_type": group_list_type or 0,
        "dequant_mode": dequant_mode or 0,
        "quant_mode": quant_mode or 0,
        "dequant_dtype": name_of(dequant_dtype) if dequant_dtype else "float32",
        "quant_dtype": name_of(quant_dtype or 0),
    }
    return _swiglu(
        operand(x, x_dtype),
        right,
        transposed,
        (of_weight, operand(x_scale, x_scale_dtype)),
        group_list,
        attrs,
    )
