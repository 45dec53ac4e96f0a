"""A typed function for each operator. Its page in docs/ has the arithmetic and the limits."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from ._call import Options, Ranked, find_op
from ._dtypes import DType
from ._run import run
from ._tensors import Array, TensorLike

if TYPE_CHECKING:
    from typing_extensions import Unpack

Rounding = Literal["rint", "round", "floor", "ceil", "trunc", "odd", "hybrid"]
QuantRounding = Literal["round", "floor", "ceil", "trunc", "hybrid"]
CommMode = Literal["ai_cpu", "aiv", "ccu"]
Accumulate = Literal["exact", "float32"]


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


class AllGatherMmOutputs(NamedTuple):
    y: list[Array]
    gather_out: list[Array] | None = None


class DynamicQuantOutputs(NamedTuple):
    y: Array
    scale: Array
    offset: Array | None = None


class DynamicMxQuantOutputs(NamedTuple):
    y: Array
    mxscale: Array


class DequantSwigluOutputs(NamedTuple):
    y: Array
    scale: Array


class GroupedSwigluOutputs(NamedTuple):
    y: Array
    y_scale: Array


def _run(op: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """Runs a typed function's call, from its locals(). The registry says which are inputs."""
    row, attrs = find_op(op), dict(arguments)
    soc, options = attrs.pop("soc", None), attrs.pop("options")
    names = [info.name.decode() for info in row.inputs[: row.input_count]]
    inputs = {name: attrs.pop(name) for name in names}
    return run(op, inputs, attrs, soc, **options)


def cast(
    x: TensorLike,
    dst_type: DType,
    *,
    round_mode: Rounding | None = None,
    saturate: bool | None = None,
    **options: Unpack[Options],
) -> Array:
    """Decodes each element exactly and rounds it once. By default only integers saturate."""
    y: Array = _run("cast", locals())["y"]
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
    y: Array = _run("ascend_quant_v2", locals())["y"]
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
    return FlatQuantOutputs(**_run("flat_quant", locals()))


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
    return SwigluOutputs(**_run("swiglu_group_quant", locals()))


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
    return list(_run("quant_all_reduce", locals())["output"])


def quant_reduce_scatter(
    x: Ranked,
    scales: Ranked,
    *,
    reduce_op: Literal["sum"] = "sum",
    output_dtype: DType | None = None,
    soc: str | None = None,
    **options: Unpack[Options],
) -> list[Array]:
    """Each rank's band of the rows of quant_all_reduce, in two dimensions, on the 950."""
    return list(_run("quant_reduce_scatter", locals())["output"])


def trans_quant_param(
    scale: TensorLike,
    offset: TensorLike | None = None,
    *,
    round_mode: int = 0,
    soc: str | None = None,
    **options: Unpack[Options],
) -> Array:
    """The uint64 words from which quant_matmul takes its scales and offsets."""
    y: Array = _run("trans_quant_param", locals())["y"]
    return y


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
    return list(_run("matmul_all_reduce", locals())["c"])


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
    return list(_run("matmul_reduce_scatter", locals())["c"])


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
    return AllGatherOutputs(**_run("all_gather_matmul", locals()))


def mm_all_reduce(
    x1: Ranked,
    x2: Ranked,
    bias: Ranked | None = None,
    x3: Ranked | None = None,
    dequant_scale: Ranked | None = None,
    pertoken_scale: Ranked | None = None,
    comm_quant_scale_1: Ranked | None = None,
    comm_quant_scale_2: Ranked | None = None,
    *,
    is_trans_a: bool = False,
    is_trans_b: bool = False,
    comm_turn: int = 0,
    comm_mode: CommMode = "ai_cpu",
    y_dtype: DType | None = None,
    accumulate: Accumulate = "exact",
    reduce_op: Literal["sum"] = "sum",
    soc: str | None = None,
    **options: Unpack[Options],
) -> list[Array]:
    """npu_mm_all_reduce_base: every rank gets the sum of all ranks' x1 @ x2 + bias + x3."""
    return list(_run("mm_all_reduce", locals())["y"])


def mm_reduce_scatter(
    x1: Ranked,
    x2: Ranked,
    bias: Ranked | None = None,
    x1_scale: Ranked | None = None,
    x2_scale: Ranked | None = None,
    *,
    is_trans_a: bool = False,
    is_trans_b: bool = False,
    comm_turn: int = 0,
    comm_mode: CommMode = "ai_cpu",
    y_dtype: DType | None = None,
    accumulate: Accumulate = "exact",
    reduce_op: Literal["sum"] = "sum",
    soc: str | None = None,
    **options: Unpack[Options],
) -> list[Array]:
    """npu_mm_reduce_scatter_base: rank r gets the r-th band of rows of the ranks' sum."""
    return list(_run("mm_reduce_scatter", locals())["y"])


def all_gather_mm(
    x1: Ranked,
    x2: Ranked,
    bias: Ranked | None = None,
    x1_scale: Ranked | None = None,
    x2_scale: Ranked | None = None,
    *,
    is_trans_a: bool = False,
    is_trans_b: bool = False,
    comm_turn: int = 0,
    comm_mode: CommMode = "ai_cpu",
    y_dtype: DType | None = None,
    accumulate: Accumulate = "exact",
    gather_index: int = 0,
    is_gather_out: bool = True,
    soc: str | None = None,
    **options: Unpack[Options],
) -> AllGatherMmOutputs:
    """npu_all_gather_base_mm: each rank multiplies all ranks' x1, stacked, by its own x2."""
    return AllGatherMmOutputs(**_run("all_gather_mm", locals()))


def dynamic_quant(
    x: TensorLike,
    smooth_scales: TensorLike | None = None,
    group_index: TensorLike | None = None,
    *,
    dst_type: DType = "int8",
    is_symmetrical: bool = True,
    quant_mode: Literal["pertoken", "pertensor", "perchannel"] = "pertoken",
    dst_type_max: float = 0.0,
    soc: str | None = None,
    **options: Unpack[Options],
) -> DynamicQuantOutputs:
    """Quantization with a scale from the data. The default chip is the 910B."""
    return DynamicQuantOutputs(**_run("dynamic_quant", locals()))


def dynamic_mx_quant(
    x: TensorLike,
    *,
    axis: int = -1,
    dst_type: DType = "float4_e2m1",
    round_mode: Literal["rint", "round", "floor"] = "rint",
    blocksize: int = 32,
    scale_alg: int = 0,
    dst_type_max: float = 0.0,
    max_low_bound: float = 0.0,
    soc: str | None = None,
    **options: Unpack[Options],
) -> DynamicMxQuantOutputs:
    """Quantization with a power of two for each block along an axis, on the 950."""
    return DynamicMxQuantOutputs(**_run("dynamic_mx_quant", locals()))


def quantize(
    x: TensorLike,
    scales: TensorLike,
    zero_points: TensorLike | None = None,
    *,
    dtype: DType,
    axis: int = 1,
    soc: str | None = None,
    **options: Unpack[Options],
) -> Array:
    """Static quantization: y = cast(x / scales + zero_points), on the 950."""
    y: Array = _run("quantize", locals())["y"]
    return y


def dequant_swiglu_quant(
    x: TensorLike,
    weight_scale: TensorLike | None = None,
    activation_scale: TensorLike | None = None,
    bias: TensorLike | None = None,
    quant_scale: TensorLike | None = None,
    quant_offset: TensorLike | None = None,
    group_index: TensorLike | None = None,
    *,
    activate_left: bool = False,
    quant_mode: Literal["static", "dynamic"] = "static",
    dst_type: DType = "int8",
    round_mode: Literal["rint", "round", "floor", "ceil", "trunc"] = "rint",
    activate_dim: int = -1,
    swiglu_mode: int = 0,
    clamp_limit: float = 7.0,
    glu_alpha: float = 1.702,
    glu_bias: float = 1.0,
    soc: str | None = None,
    **options: Unpack[Options],
) -> DequantSwigluOutputs:
    """Scales a matmul's result, applies SwiGLU and quantizes. The default chip is the 910B."""
    return DequantSwigluOutputs(**_run("dequant_swiglu_quant", locals()))


def quant_matmul(
    x1: TensorLike,
    x2: TensorLike,
    scale: TensorLike,
    offset: TensorLike | None = None,
    bias: TensorLike | None = None,
    pertoken_scale: TensorLike | None = None,
    *,
    dtype: DType,
    transpose_x1: bool = False,
    transpose_x2: bool = False,
    scale_order: Literal["auto", "chained", "folded"] = "auto",
    accumulate: Accumulate = "exact",
    group_size: int = 0,
    soc: str | None = None,
    **options: Unpack[Options],
) -> Array:
    """A quantized linear layer: y = dequantize(x1 @ x2). The default chip is the 910B."""
    y: Array = _run("quant_matmul", locals())["y"]
    return y


def grouped_matmul(
    x: TensorLike,
    weight: TensorLike,
    group_list: TensorLike,
    scale: TensorLike | None = None,
    per_token_scale: TensorLike | None = None,
    bias: TensorLike | None = None,
    *,
    split_item: int = 0,
    group_type: int = -1,
    group_list_type: int = 0,
    transpose_weight: bool = False,
    transpose_x: bool = False,
    act_type: int = 0,
    output_dtype: DType | None = None,
    accumulate: Accumulate = "exact",
    soc: str | None = None,
    **options: Unpack[Options],
) -> Array:
    """Each group of rows times its own weight. Give split_item=2 and group_type=0."""
    y: Array = _run("grouped_matmul", locals())["y"]
    return y


def grouped_matmul_swiglu_quant(
    x: TensorLike,
    weight: TensorLike,
    group_list: TensorLike,
    weight_scale: TensorLike,
    x_scale: TensorLike,
    *,
    version: int = -1,
    group_list_type: int = 0,
    dequant_mode: int = 0,
    quant_mode: int = 0,
    dequant_dtype: DType = "float32",
    quant_dtype: DType | None = None,
    transpose_weight: bool = False,
    swiglu_limit: float = 0.0,
    accumulate: Accumulate = "exact",
    soc: str | None = None,
    **options: Unpack[Options],
) -> GroupedSwigluOutputs:
    """grouped_matmul, SwiGLU and dynamic quantization in one. The default chip is the 910B."""
    return GroupedSwigluOutputs(**_run("grouped_matmul_swiglu_quant", locals()))
