"""A typed function for each operator. Its page in docs/ has the arithmetic and the limits."""

from typing import Literal, NamedTuple, TypeAlias, Unpack

from ._call import Options, Ranked
from ._dtypes import DType
from ._run import run
from ._tensors import Array, TensorLike

Rounding: TypeAlias = Literal["rint", "round", "floor", "ceil", "trunc", "odd", "hybrid"]
QuantRounding: TypeAlias = Literal["round", "floor", "ceil", "trunc", "hybrid"]
Accumulate: TypeAlias = Literal["exact", "float32"]


class FlatQuantOutputs(NamedTuple):
    out: Array
    quant_scale: Array


class SwigluOutputs(NamedTuple):
    y: Array
    y_scale: Array
    y_origin: Array | None = None


class AllGatherOutputs(NamedTuple):
    c: list[Array]
    gather_a: list[Array] | None = None


def cast(
    x: TensorLike,
    dst_type: DType,
    *,
    round_mode: Rounding | None = None,
    saturate: bool | None = None,
    **options: Unpack[Options],
) -> Array:
    """Decodes each element exactly and rounds it once. By default only integers saturate."""
    attrs = {"dst_type": dst_type, "round_mode": round_mode, "saturate": saturate}
    y: Array = run("cast", {"x": x}, attrs, **options)["y"]
    return y


def ascend_quant_v2(
    x: TensorLike,
    scale: TensorLike,
    offset: TensorLike | None = None,
    *,
    sqrt_mode: bool = False,
    round_mode: QuantRounding = "round",
    dst_type: DType = "int8",
    axis: int = -1,
    soc: str | None = None,
    **options: Unpack[Options],
) -> Array:
    """Static quantization: y = cast(x * scale + offset). The default chip is the 910B."""
    inputs = {"x": x, "scale": scale, "offset": offset}
    attrs = {"sqrt_mode": sqrt_mode, "round_mode": round_mode, "dst_type": dst_type, "axis": axis}
    y: Array = run("ascend_quant_v2", inputs, attrs, soc, **options)["y"]
    return y


def flat_quant(
    x: TensorLike,
    kronecker_p1: TensorLike,
    kronecker_p2: TensorLike,
    group_list: TensorLike | None = None,
    *,
    clip_ratio: float = 1.0,
    dst_dtype: DType = "int4",
    dst_type_max: float = 0.0,
    group_list_type: int = 0,
    accumulate: Accumulate = "exact",
    soc: str | None = None,
    **options: Unpack[Options],
) -> FlatQuantOutputs:
    """P1 @ X @ P2 for each token, quantized to 4 bits. The default chip is the 950."""
    inputs = {
        "x": x,
        "kronecker_p1": kronecker_p1,
        "kronecker_p2": kronecker_p2,
        "group_list": group_list,
    }
    attrs = {
        "clip_ratio": clip_ratio,
        "dst_dtype": dst_dtype,
        "dst_type_max": dst_type_max,
        "group_list_type": group_list_type,
        "accumulate": accumulate,
    }
    return FlatQuantOutputs(**run("flat_quant", inputs, attrs, soc, **options))


def swiglu_group_quant(
    x: TensorLike,
    weight: TensorLike | None = None,
    group_index: TensorLike | None = None,
    scale: TensorLike | None = None,
    *,
    quant_mode: int = 0,
    dst_type: DType = "float8_e4m3fn",
    block_size: int = 0,
    round_scale: bool = False,
    clamp_limit: float = -1.0,
    dst_type_max: float = 15.0,
    output_origin: bool = False,
    soc: str | None = None,
    **options: Unpack[Options],
) -> SwigluOutputs:
    """SwiGLU of the two halves of each row, quantized by block or by group, on the 950."""
    inputs = {"x": x, "weight": weight, "group_index": group_index, "scale": scale}
    attrs = {
        "quant_mode": quant_mode,
        "dst_type": dst_type,
        "block_size": block_size,
        "round_scale": round_scale,
        "clamp_limit": clamp_limit,
        "dst_type_max": dst_type_max,
        "output_origin": output_origin,
    }
    return SwigluOutputs(**run("swiglu_group_quant", inputs, attrs, soc, **options))


def quant_all_reduce(
    x: Ranked,
    scales: Ranked,
    *,
    reduce_op: Literal["sum"] = "sum",
    output_dtype: DType | None = None,
    type: int = 0,
    soc: str | None = None,
    **options: Unpack[Options],
) -> list[Array]:
    """Each rank's sum of all ranks' dequantized data, by default as bfloat16, on the 950."""
    attrs = {"reduce_op": reduce_op, "output_dtype": output_dtype, "type": type}
    outputs = run("quant_all_reduce", {"x": x, "scales": scales}, attrs, soc, **options)
    return list(outputs["output"])


def matmul_all_reduce(
    a: Ranked,
    b: Ranked,
    *,
    trans_a: bool = False,
    trans_b: bool = False,
    accumulate: Accumulate = "exact",
    soc: str | None = None,
    **options: Unpack[Options],
) -> list[Array]:
    """Every rank gets the sum of all ranks' a @ b."""
    attrs = {"trans_a": trans_a, "trans_b": trans_b, "accumulate": accumulate}
    return list(run("matmul_all_reduce", {"a": a, "b": b}, attrs, soc, **options)["c"])


def matmul_reduce_scatter(
    a: Ranked,
    b: Ranked,
    *,
    trans_a: bool = False,
    trans_b: bool = False,
    padding: bool = False,
    accumulate: Accumulate = "exact",
    soc: str | None = None,
    **options: Unpack[Options],
) -> list[Array]:
    """Rank r gets the r-th band of rows of the sum of all ranks' a @ b."""
    attrs = {"trans_a": trans_a, "trans_b": trans_b, "padding": padding, "accumulate": accumulate}
    return list(run("matmul_reduce_scatter", {"a": a, "b": b}, attrs, soc, **options)["c"])


def all_gather_matmul(
    a: Ranked,
    b: Ranked,
    *,
    trans_b: bool = False,
    padding: bool = False,
    gather_output: bool = False,
    accumulate: Accumulate = "exact",
    soc: str | None = None,
    **options: Unpack[Options],
) -> AllGatherOutputs:
    """Each rank multiplies all ranks' a, stacked, by its own b."""
    attrs = {
        "trans_b": trans_b,
        "padding": padding,
        "gather_output": gather_output,
        "accumulate": accumulate,
    }
    return AllGatherOutputs(**run("all_gather_matmul", {"a": a, "b": b}, attrs, soc, **options))
