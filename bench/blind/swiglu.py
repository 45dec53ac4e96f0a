"""Buggy kernels that fuse SwiGLU with quantization."""

from __future__ import annotations

import numpy as np
from common import (
    A2,
    A5,
    BF16,
    E4M3,
    F32,
    TARGETS,
    Call,
    Rng,
    activations,
    amax,
    blocks,
    bugs,
    call,
    ceil_code,
    codes,
    dot,
    e8m0,
    f32,
    group_of_row,
    narrow,
    normal,
    power,
    scales,
    swish,
    through,
)


@bugs(
    {"limit": 10},
    clamp_dropped="Never applies clamp_limit, to either half.",
)
@bugs(
    {"limit": 7, "mx": True},
    gate_clamped_below="Clamps the gate to both -limit and +limit, where it has only an upper "
    "bound.",
)
@bugs(
    {"padding": 5},
    no_amax_floor="The amax has no lower bound, so the zero rows that pad a batch get the scale 0 "
    "and NaN codes.",
)
@bugs(column_major_scales="Writes y_scale column-major, as [blocks, rows].")
@bugs(
    {"mx": True, "weighted": True},
    amax_before_weight="Takes each block's amax before it multiplies by the row's weight, so the "
    "scales are too large and the codes too small.",
)
def swiglu_group_quant(
    rng: Rng, bug: str, limit: int = -1, mx: bool = False, padding: int = 0, weighted: bool = False
) -> Call:
    rows = 40
    x = activations(rng, (rows, 1024), BF16, 2.5)
    x[rows - padding :] = 0
    inputs = {"x": x}
    a, b = np.split(f32(x), 2, -1)
    if limit > 0 and bug != "clamp_dropped":
        a, b = a.clip(-limit if bug == "gate_clamped_below" else None, limit), b.clip(-limit, limit)
    v = unweighted = blocks(swish(a) * b, 32 if mx else 128)
    if weighted:
        inputs["weight"] = f32(rng.dirichlet(np.full(4, 3), rows // 4).ravel())
        v = v * inputs["weight"][:, None, None]
    largest = amax(unweighted if bug == "amax_before_weight" else v)
    if bug != "no_amax_floor":
        largest = np.maximum(largest, F32(1e-4))
    scale, mult = largest * F32(1 / 448), F32(448) / largest
    y_scale = scale[..., 0]
    if mx:
        code = ceil_code(scale)
        y_scale, mult = e8m0(code.reshape(rows, -1, 2)), F32(1) / power(code)
    if bug == "column_major_scales":
        y_scale = y_scale.T.reshape(y_scale.shape)
    y = ((v + F32(0)) * mult).astype(TARGETS[E4M3][0]).reshape(rows, -1)
    actual = {"y": y, "y_scale": y_scale}
    return call(A5, inputs, actual, quant_mode=int(mx), round_scale=mx, clamp_limit=limit)


@bugs(
    halves_swapped="Ignores activate_left, and puts the second half of a row through the swish.",
    first_count_wrong="Turns running totals into counts by differences, but takes the first "
    "difference for the first count too. All groups shift, and rows near their boundaries get "
    "another group's weight scales.",
    gate_scales_for_both="Dequantizes the linear half with the gate half's weight scales: their "
    "offset of H is missing.",
    local_row_scale="Indexes activation_scale by a row's place in its group, not in the tensor.",
)
@bugs(
    {"mode": 1},
    not_interleaved="Splits a row into two halves, although in swiglu_mode 1 the gate and the "
    "linear part alternate.",
    bias_before_clamp="Adds glu_bias to the linear part before the clamp and not after it.",
)
def dequant_swiglu_quant(rng: Rng, bug: str, mode: int = 0) -> Call:
    counts, width = np.array([9, 12, 5, 16, 6]), 768
    group, rows = group_of_row(counts), counts.sum()
    x = np.rint(normal(rng, (rows, width), 40000)).astype(np.int32)
    weight_scale, row_scale = scales(rng, (5, width), 0.002), scales(rng, rows, 0.03)
    row, column = np.arange(rows), np.arange(width)
    if bug == "first_count_wrong":
        group = group_of_row(np.r_[counts[1], counts[1:]])[:rows]
    if bug == "local_row_scale":
        row -= (counts.cumsum() - counts)[group]
    if bug == "gate_scales_for_both":
        column %= width // 2
    d = f32(x) * weight_scale[group][:, column] * row_scale[row, None]
    a, b = np.split(d, 2, -1)
    if mode == 0:
        v = swish(b) * a if bug == "halves_swapped" else swish(a) * b
    else:
        if bug != "not_interleaved":
            a, b = d[:, ::2], d[:, 1::2]
        linear = (b + 1).clip(-7, 7) if bug == "bias_before_clamp" else b.clip(-7, 7) + 1
        v = swish(np.minimum(a, 7), 1.702) * linear
    scale = amax(v) * F32(1 / 127)
    inputs = {"x": x, "weight_scale": weight_scale, "activation_scale": row_scale}
    inputs["group_index"] = counts
    actual = {"y": narrow(v / scale, "int8"), "scale": scale[:, 0]}
    return call(A2, inputs, actual, activate_left=True, quant_mode="dynamic", swiglu_mode=mode)


@bugs(
    amax_not_carried="Resets the running amax for each tile of 128 columns, so the whole row is "
    "quantized by its last tile's.",
    workspace_read_early="A vector core does not wait for the cube's flag, and reads one tile of "
    "16 rows by 128 sums while the workspace still holds the previous tile of rows.",
    bfloat16_intermediate="Stores the dequantized sums as bfloat16 before the activation.",
    weight_not_nz="Is given an ND weight, and reads its bytes as FRACTAL_NZ.",
)
def grouped_matmul_swiglu_quant(rng: Rng, bug: str) -> Call:
    counts, k, n = np.array([20, 6, 27, 11]), 256, 768
    group, rows = group_of_row(counts), counts.sum()
    x, weight = codes(rng, (rows, k)), codes(rng, (4, k, n))
    x_scale, weight_scale = scales(rng, rows, 0.03), scales(rng, (4, n), 0.002)
    read = weight
    if bug == "weight_not_nz":
        read = weight.reshape(4, n // 32, k, 32).transpose(0, 2, 1, 3).reshape(weight.shape)
    c = f32(np.concatenate([dot(x[group == g], w) for g, w in enumerate(read)]))
    if bug == "workspace_read_early":
        c[32:48, 512:640] = c[16:32, 512:640]
    d = c * weight_scale[group] * x_scale[:, None]
    a, b = np.split(through(d, BF16) if bug == "bfloat16_intermediate" else d, 2, -1)
    v = swish(a) * b
    scale = amax(v[:, -128:] if bug == "amax_not_carried" else v) * F32(1 / 127)
    inputs = {"x": x, "weight": weight, "x_scale": x_scale, "weight_scale": weight_scale}
    inputs["group_list"] = counts.cumsum()
    return call(A2, inputs, {"y": narrow(v / scale, "int8"), "y_scale": scale[:, 0]}, version=2)
