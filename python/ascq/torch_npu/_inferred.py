"""A case for each step that the kernels' source leaves open. docs/npu-recipe.md explains them."""

from typing import NamedTuple

_910 = "ascend910b", "ascend910_93"
_950 = ("ascend950",)
_BOTH = _910 + _950


class Inferred(NamedTuple):
    name: str
    socs: tuple[str, ...]
    call: str
    """As `ascq gen` takes it."""


def _constants(**values: object) -> str:
    return "".join(f" --dist {name}=constant:{value}" for name, value in values.items())


_GROUPED = "group_list=int64:1 split_item=2 group_type=0"
_SWIGLU_OPERANDS = (
    "grouped_matmul_swiglu_quant x=int8:256x64 weight=int8:1x64x128 group_list=int64:1 "
    "weight_scale=float32:1x128 x_scale=float32:256"
)
_NEAR_INT32_MAX = 2147483520

INFERRED = (
    Inferred(
        "hybrid",
        _950,
        "ascend_quant_v2 x=float32:8x32 scale=float32:1 dst_type=hifloat8 round_mode=hybrid"
        + _constants(x=16, scale=1),
    ),
    Inferred(
        "swiglu-overflow",
        _950,
        "swiglu_group_quant x=float16:8x256 scale=float32:1 quant_mode=2 output_origin=true"
        + _constants(x=300, scale=1),
    ),
    Inferred(
        "reduce-overflow",
        _950,
        "quant_all_reduce x=int8:2x1024 scales=float32:2x8 output_dtype=float16"
        + _constants(x=100, scales=1000),
    ),
    Inferred(
        "scatter-overflow",
        _950,
        "quant_reduce_scatter x=int8:8x1024 scales=float32:8x8 output_dtype=float16"
        + _constants(x=100, scales=1000),
    ),
    Inferred(
        "flat-overflow",
        _BOTH,
        "flat_quant x=float16:2x16x16 kronecker_p1=float16:16x16 kronecker_p2=float16:16x16"
        + _constants(x=300, kronecker_p1=1, kronecker_p2=1),
    ),
    Inferred(
        "mc2-overflow",
        ("ascend910b",),
        "matmul_all_reduce a=float16:256x256 b=float16:256x256" + _constants(a=16, b=16),
    ),
    Inferred(
        "cube-overflow",
        _BOTH,
        f"grouped_matmul x=float16:16x256 weight=float16:1x256x32 {_GROUPED}"
        + _constants(x=16, weight=16),
    ),
    Inferred(
        "cube-rounding",
        _BOTH,
        f"grouped_matmul x=bfloat16:64x112 weight=bfloat16:1x112x64 {_GROUPED}"
        + _constants(x=1.0078125, weight=1),
    ),
    Inferred(
        "division",
        _910,
        "flat_quant x=float16:4096x16x16 kronecker_p1=float16:16x16 kronecker_p2=float16:16x16 "
        "clip_ratio=0.9 --data exact",
    ),
    Inferred(
        "mx-nan",
        _950,
        "swiglu_group_quant x=bfloat16:8x256 quant_mode=1 round_scale=true" + _constants(x="nan"),
    ),
    Inferred(
        "mx-infinity",
        _950,
        "swiglu_group_quant x=bfloat16:8x256 quant_mode=1 round_scale=true dst_type=float8_e5m2"
        + _constants(x="inf"),
    ),
    Inferred(
        "nan-amax",
        _950,
        "swiglu_group_quant x=float16:8x256 group_index=int64:1 quant_mode=3" + _constants(x="nan"),
    ),
    Inferred("nan-row", _910, "dynamic_quant x=float16:8x256" + _constants(x="nan")),
    Inferred("scalar-division", _910, "dynamic_quant x=float16:4096x64 is_symmetrical=false"),
    Inferred(
        "swiglu-division",
        _910,
        "dequant_swiglu_quant x=float16:1024x128 quant_mode=dynamic",
    ),
    Inferred("experts-division", _910, _SWIGLU_OPERANDS + " version=1"),
    Inferred("buffer-at-least", _910, "dynamic_quant x=bfloat16:64x15020"),
    # Key 0's range holds key 2's scale, so only its gap can show a larger buffer.
    Inferred("buffer-at-most", _910, "dynamic_quant x=bfloat16:64x17748 --data edges"),
    Inferred(
        "last-vector",
        _950,
        "dynamic_quant x=float16:4096x100 smooth_scales=float16:2x100 group_index=int32:2 "
        "is_symmetrical=false",
    ),
    Inferred(
        "bias-wrap",
        _BOTH,
        "dequant_swiglu_quant x=int32:4x128 weight_scale=float32:128 bias=int32:128 "
        "quant_mode=dynamic" + _constants(x=1 << 30, bias=1 << 30, weight_scale=1),
    ),
    Inferred(
        "sum-wrap",
        _BOTH,
        "quant_matmul x1=int8:16x64 x2=int8:64x32 scale=float32:32 bias=int32:32 dtype=int32"
        + _constants(x1=127, x2=127, bias=_NEAR_INT32_MAX),
    ),
    Inferred(
        "experts-wrap",
        _BOTH,
        f"grouped_matmul x=int8:16x64 weight=int8:1x64x32 bias=int32:1x32 {_GROUPED} "
        "output_dtype=int32" + _constants(x=127, weight=127, bias=_NEAR_INT32_MAX),
    ),
    Inferred("nan-to-int8", _950, _SWIGLU_OPERANDS + _constants(x=0)),
    Inferred(
        "mx-subnormals",
        _950,
        "dynamic_mx_quant x=bfloat16:64x256 dst_type=float4_e2m1 round_mode=floor --data edges",
    ),
    Inferred(
        "mx-special",
        _950,
        "dynamic_mx_quant x=float16:64x256 dst_type=float4_e2m1" + _constants(x="inf"),
    ),
    Inferred(
        "fixpipe",
        _BOTH,
        "quant_matmul x1=int8:64x512 x2=int8:512x256 scale=uint64:256 dtype=float16 --data edges",
    ),
    # Rounded to float32, 1508415 * 1025 / 2**20 is the tie 1474.5. Seeded data seldom has one.
    Inferred(
        "fixpipe-rounding",
        _BOTH,
        "quant_matmul x1=int8:16x64 x2=int8:64x32 scale=uint64:32 bias=int32:32 dtype=float16"
        + _constants(x1=1, x2=1, bias=1508415 - 64, scale=1025 / 2**20),
    ),
    *(
        Inferred(
            order,
            _910,
            f"quant_matmul x1=int8:{rows}x512 x2=int8:512x2048 scale=float32:2048 "
            f"pertoken_scale=float32:{rows} dtype=float16 scale_order={order}",
        )
        for order, rows in (("folded", 256), ("chained", 272))
    ),
    Inferred(
        "mx-codes",
        _950,
        "quant_matmul x1=float8_e4m3fn:64x96 x2=float8_e4m3fn:96x64 scale=float8_e8m0:2x64x2 "
        "pertoken_scale=float8_e8m0:64x2x2 group_size=4295032864 dtype=float32 --data edges",
    ),
    Inferred(
        "experts-mx-codes",
        _950,
        "grouped_matmul x=float8_e4m3fn:64x96 weight=float8_e4m3fn:1x96x64 "
        f"scale=float8_e8m0:1x2x64x2 per_token_scale=float8_e8m0:64x2x2 {_GROUPED} "
        "output_dtype=float32 --data edges",
    ),
    Inferred(
        "hccl",
        ("ascend910b",),
        "mm_all_reduce x1=int8:64x256 x2=int8:256x256 dequant_scale=uint64:256",
    ),
    Inferred(
        "atomic",
        _910,
        "mm_reduce_scatter x1=int8:64x256 x2=int8:256x256 x2_scale=float32:256 comm_mode=aiv",
    ),
    Inferred(
        "part",
        _950,
        "mm_all_reduce x1=int8:64x256 x2=int8:256x256 dequant_scale=bfloat16:256 --data edges",
    ),
)
