"""torch_npu's matmuls that are fused with a collective."""

from __future__ import annotations

import torch
from torch import Tensor

from ._calls import npu_call
from ._chip import Chip
from ._dtypes import name_of
from ._errors import refuse_given, require
from ._launch import Launch, Team
from ._operands import is_transposed, matrix, nothing, operand, output

_WORLD_SIZES = 2, 4, 8, 16, 32


@npu_call("Tensor")
def npu_mm_all_reduce_base(
    chip: Chip,
    x1: Tensor,
    x2: Tensor,
    hcom: str,
    *,
    reduce_op: str = "sum",
    bias: Tensor | None = None,
    antiquant_scale: Tensor | None = None,
    antiquant_offset: Tensor | None = None,
    x3: Tensor | None = None,
    dequant_scale: Tensor | None = None,
    pertoken_scale: Tensor | None = None,
    comm_quant_scale_1: Tensor | None = None,
    comm_quant_scale_2: Tensor | None = None,
    antiquant_group_size: int = 0,
    comm_turn: int = 0,
    group_sizes: list[int] | None = None,
    y_dtype: int | None = None,
    x1_dtype: int | None = None,
    x2_dtype: int | None = None,
    dequant_scale_dtype: int | None = None,
    pertoken_scale_dtype: int | None = None,
    comm_quant_mode: int = 0,
    comm_mode: str | None = None,
) -> Launch:
    """`y_dtype` has an effect only with fp8 and float4, which are not modelled."""
    refuse_given(
        antiquant_scale=antiquant_scale,
        antiquant_offset=antiquant_offset,
        antiquant_group_size=antiquant_group_size or None,
        group_sizes=group_sizes if any(group_sizes or ()) else None,
        comm_quant_mode=comm_quant_mode or None,
    )
    right, transposed = matrix(x2, x2_dtype, may_be_nz=True)
    dtype = "float16" if x1.dtype == torch.int8 else name_of(x1.dtype)
    if dequant_scale is not None and dequant_scale.dtype == torch.bfloat16:
        dtype = "bfloat16"
    y = output(x1, (*x1.shape[:-1], x2.shape[-1]), dtype)
    return Launch(
        "mm_all_reduce",
        {
            "x1": operand(x1, x1_dtype),
            "x2": right,
            "bias": operand(bias),
            "x3": operand(x3),
            "dequant_scale": operand(dequant_scale, dequant_scale_dtype),
            "pertoken_scale": operand(pertoken_scale, pertoken_scale_dtype),
            "comm_quant_scale_1": operand(comm_quant_scale_1),
            "comm_quant_scale_2": operand(comm_quant_scale_2),
        },
        {
            "is_trans_b": transposed,
            "reduce_op": reduce_op,
            "comm_turn": comm_turn,
            "comm_mode": comm_mode,
        },
        (y,),
        y.tensor,
        Team(hcom, None),
    )


def _gather_or_scatter(
    op: str,
    x1: Tensor,
    x2: Tensor,
    team: Team,
    tables: dict[str, Tensor | None],
    output_dtype: torch.dtype | None,
    attrs: dict[str, object],
) -> Launch:
    assert team.size is not None
    require(
        team.size in _WORLD_SIZES,
        "world_size is {}, but it must be one of {}",
        team.size,
        _WORLD_SIZES,
    )
    require(
        x1.ndim == x2.ndim == 2,
        "the operands are {} and {}, but they must be matrices",
        x1.shape,
        x2.shape,
    )
    require(
        x1.is_contiguous() or not is_transposed(x1),
        "the first operand is a transposed view, but the kernel takes none",
    )
    right, transposed = matrix(x2, may_be_nz=True)
    scale = tables["x2_scale"]
    dtype = name_of(
        x1.dtype
        if scale is None
        else torch.float16
        if scale.dtype == torch.int64
        else output_dtype or torch.bfloat16
    )
    rows = x1.shape[0] * team.size if op == "all_gather_mm" else x1.shape[0] // team.size
    y = output(x1, (rows, x2.shape[1]), dtype)
    inputs = {"x1": operand(x1), "x2": right} | {
        name: operand(table) for name, table in tables.items()
    }
    return Launch(
        op, inputs, attrs | {"is_trans_b": transposed, "y_dtype": dtype}, (y,), y.tensor, team
    )


@npu_call("(Tensor, Tensor)")
def npu_all_gather_base_mm(
    chip: Chip,
    self: Tensor,
    x2: Tensor,
    hcom: str,
    world_size: int,
    *,
    bias: Tensor | None = None,
    x1_scale: Tensor | None = None,
    x2_scale: Tensor | None = None,
    gather_index: int = 0,
    gather_output: bool = True,
    comm_turn: int = 0,
    output_dtype: torch.dtype | None = None,
    comm_mode: str | None = None,
) -> Launch:
    tables = {"bias": bias, "x1_scale": x1_scale, "x2_scale": x2_scale}
    attrs: dict[str, object] = {
        "gather_index": gather_index,
        "is_gather_out": gather_output,
        "comm_turn": comm_turn,
        "comm_mode": comm_mode,
    }
    launch = _gather_or_scatter(
        "all_gather_mm", self, x2, Team(hcom, world_size), tables, output_dtype, attrs
    )
    if not gather_output:
        return launch._replace(result=(launch.result, nothing(self)))
    stack = output(self, (self.shape[0] * world_size, self.shape[1]), name_of(self.dtype))
    return launch._replace(outputs=(*launch.outputs, stack), result=(launch.result, stack.tensor))


@npu_call("Tensor")
def npu_mm_reduce_scatter_base(
    chip: Chip,
    self: Tensor,
    x2: Tensor,
    hcom: str,
    world_size: int,
    *,
    reduce_op: str = "sum",
    bias: Tensor | None = None,
    x1_scale: Tensor | None = None,
    x2_scale: Tensor | None = None,
    comm_turn: int = 0,
    output_dtype: torch.dtype | None = None,
    comm_mode: str | None = None,
) -> Launch:
    tables = {"bias": bias, "x1_scale": x1_scale, "x2_scale": x2_scale}
    attrs: dict[str, object] = {
        "reduce_op": reduce_op,
        "comm_turn": comm_turn,
        "comm_mode": comm_mode,
    }
    return _gather_or_scatter(
        "mm_reduce_scatter", self, x2, Team(hcom, world_size), tables, output_dtype, attrs
    )
