"""One small call of each operator, with every attribute away from its default where it can be."""

import numpy as np
from ml_dtypes import bfloat16


def normal(shape, dtype=np.float16, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(dtype)


def ranks_of(shape, dtype=np.float16, seed=0):
    return [normal(shape, dtype, seed + rank) for rank in range(2)]


def same_bits(a, b):
    if isinstance(a, list):
        return all(same_bits(x, y) for x, y in zip(a, b, strict=True))
    return a.dtype == b.dtype and a.shape == b.shape and a.tobytes() == b.tobytes()


SAMPLES = {
    "cast": (
        {"x": normal((3, 5), np.float32) * 300},
        {"dst_type": "float8_e4m3fn", "round_mode": "ceil", "saturate": True},
    ),
    "ascend_quant_v2": (
        {"x": normal((4, 16)) * 9, "scale": normal(4, seed=1), "offset": normal(4, seed=2)},
        {"sqrt_mode": True, "round_mode": "floor", "dst_type": "int4", "axis": -2},
    ),
    "flat_quant": (
        {"x": normal((3, 4, 8)), "kronecker_p1": normal((4, 4)), "kronecker_p2": normal((8, 8))},
        {"clip_ratio": 0.75, "dst_dtype": "int32"},
    ),
    "swiglu_group_quant": (
        {"x": normal((3, 256), bfloat16), "weight": normal(3, np.float32), "group_index": [1, 1]},
        {
            "quant_mode": 1,
            "dst_type": "float8_e5m2",
            "block_size": 32,
            "round_scale": True,
            "clamp_limit": 1.5,
            "output_origin": True,
        },
    ),
    "quant_all_reduce": (
        {"x": ranks_of((2, 1024), np.int8), "scales": ranks_of((2, 8), np.float32)},
        {"output_dtype": "float32"},
    ),
    "matmul_all_reduce": (
        {"a": ranks_of((5, 4)), "b": ranks_of((3, 5), seed=7)},
        {"trans_a": True, "trans_b": True},
    ),
    "all_gather_matmul": (
        {"a": ranks_of((4, 5)), "b": ranks_of((3, 5), seed=7)},
        {"trans_b": True, "gather_output": True},
    ),
    "matmul_reduce_scatter": (
        {"a": ranks_of((5, 4)), "b": ranks_of((3, 5), seed=7)},
        {"trans_a": True, "trans_b": True, "padding": True},
    ),
}
