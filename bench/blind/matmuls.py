"""Buggy matmuls on one device."""

from __future__ import annotations

import numpy as np
from common import (
    A2,
    A5,
    BF16,
    E2M1,
    F16,
    F32,
    Array,
    Call,
    Rng,
    activations,
    bugs,
    call,
    codes,
    dot,
    e8m0,
    f32,
    fp8_codes,
    group_of_row,
    narrow,
    normal,
    power,
    scales,
    through,
)


def mx_expand(code: Array) -> Array:
    """Turns e8m0 codes [..., K/64, 2] into one factor for each element along K."""
    return power(code).reshape(*code.shape[:-2], -1).repeat(32, -1)


def int8_matmul(rng: Rng, bug: str, k: int) -> Call:
    m, n = 48, 256
    x1, x2 = codes(rng, (m, k)), codes(rng, (k, n))
    s, p, bias = scales(rng, n, 0.0006), scales(rng, m, 0.03), normal(rng, n, 0.2, F16)
    end = k - k % 64 if bug == "k_tail_dropped" else k
    a = f32(dot(x1[:, :end], x2[:end]))
    if bug == "pair_saturation":
        pairs = (f32(x1) + 128).reshape(m, -1, 2).swapaxes(0, 1) @ f32(x2).reshape(-1, 2, n)
        a = f32(pairs.clip(-32768, 32767).sum(0, np.float64) - 128 * f32(x2).sum(0))
    if bug == "sum_through_float16":
        a = through(a, F16)
    late = f32(bias.view(BF16) if bug == "bias_as_bfloat16" else bias)
    if bug == "bias_in_each_split":
        late = late * 4
    y = (a * s * p[:, None] + late).astype(F16)
    inputs = {"x1": x1, "x2": x2, "scale": s, "pertoken_scale": p, "bias": bias}
    return call(A5, inputs, {"y": y}, dtype="float16")


def block_matmul(rng: Rng, bug: str, k: int) -> Call:
    m, n, count = 32, 320, -(-k // 128)
    x1, x2 = fp8_codes(rng, (m, k)), fp8_codes(rng, (k, n))
    p, s = scales(rng, (m, count), 0.008), scales(rng, (count, -(-n // 128)), 0.0002)
    stride = n // 128 if bug == "scale_stride_floored" else s.shape[1]
    total = np.zeros((m, n), F32)
    for j in range(count):
        span = slice(128 * j, 128 * j + 128)
        at = j % (count // 2) if bug == "split_scales_restart" else j
        factor = p[:, at, None] * s.ravel()[at * stride + np.arange(n) // 128]
        if bug == "last_block_unscaled" and j == count - 1:
            factor = F32(1)
        total += f32(dot(x1[:, span], x2[span])) * factor
    inputs = {"x1": x1, "x2": x2, "scale": s, "pertoken_scale": p}
    group_size = 1 << 32 | 128 << 16 | 128
    return call(A5, inputs, {"y": total.astype(BF16)}, dtype="bfloat16", group_size=group_size)


def mx_matmul(rng: Rng, bug: str, k: int) -> Call:
    batch, m, n = 3, 32, 128
    x1, x2 = (narrow(normal(rng, shape, 2), E2M1) for shape in ((batch, m, k), (batch, n, k)))
    p = np.rint(rng.normal(126, 0.7, (batch, m, k // 64, 2)))
    s = np.rint(rng.normal(120, 0.6, (batch, n, k // 64, 2)))
    stride = m if bug == "scale_batch_stride" else n
    read = s.reshape(batch * n, -1, 2)[np.arange(batch)[:, None] * stride + np.arange(n)]
    y = f32(dot(f32(x1) * mx_expand(p), (f32(x2) * mx_expand(read)).swapaxes(1, 2))).astype(BF16)
    inputs = {"x1": x1, "x2": x2, "scale": e8m0(s), "pertoken_scale": e8m0(p)}
    group_size = 1 << 32 | 1 << 16 | 32
    return call(A5, inputs, {"y": y}, dtype="bfloat16", transpose_x2=True, group_size=group_size)


@bugs(
    {"scheme": "int8", "k": 1024},
    sum_through_float16="Converts the int32 sum to float16 before the scales, which rounds it and "
    "makes large ones infinite.",
    bias_in_each_split="K is split four ways, and each split's epilogue adds the bias.",
    bias_as_bfloat16="Reads the bytes of a float16 bias as bfloat16.",
)
@bugs(
    {"scheme": "int8", "k": 256},
    pair_saturation="Shifts x1 to unsigned and adds pairs of products in a saturating int16 "
    "before it widens them, so large pairs are clipped.",
)
@bugs(
    {"scheme": "int8", "k": 1072},
    k_tail_dropped="Counts tiles of 64 along K by floor division, and leaves out the last 48 "
    "terms.",
)
@bugs(
    {"scheme": "block", "k": 512},
    split_scales_restart="K is split in two, and the second split counts its blocks from zero, so "
    "it uses the first split's scales of both operands.",
    scale_stride_floored="Takes N / 128 rounded down for the row stride of the weight's block "
    "scales, so all blocks of K but the first get the wrong ones.",
)
@bugs(
    {"scheme": "block", "k": 320},
    last_block_unscaled="Applies scales only at the end of a full block of 128, so the short last "
    "block of K is added unscaled.",
)
@bugs(
    {"scheme": "mx", "k": 256},
    scale_batch_stride="Computes the batch stride of x2's MX scales from M and not N, so all "
    "batches but the first get the wrong ones.",
)
def quant_matmul(rng: Rng, bug: str, scheme: str, k: int) -> Call:
    return {"int8": int8_matmul, "block": block_matmul, "mx": mx_matmul}[scheme](rng, bug, k)


@bugs(
    {"quantized": True},
    empty_group_skipped="Skips an empty group without advancing the weight pointer, so later "
    "groups multiply by an earlier expert's matrix.",
    first_expert_scales="The scale pointer has no expert offset, so all groups use the first "
    "expert's scales.",
    store_past_group="Stores whole tiles of 16 rows. A group's last tile overwrites the first "
    "rows of what follows with products by its own expert.",
)
@bugs(
    {"quantized": False},
    float16_accumulator="Rounds the accumulator to float16 after every 16 terms.",
    shared_tiles_lose_bias="The last tiles are shared between cores along K, and the path that "
    "joins their partial sums does not add the bias.",
    accumulator_not_cleared="Clears the accumulator only for a group's first tile of 128 columns, "
    "so the second starts from the first one's result.",
)
def grouped_matmul(rng: Rng, bug: str, quantized: bool) -> Call:
    counts, k, n = np.array([19, 32, 0, 13, 26, 22]), 384, 256
    rows, experts, ends = counts.sum(), len(counts), counts.cumsum()
    group = group_of_row(counts)
    if bug == "store_past_group":
        for g in reversed(range(experts)):
            group[ends[g] : ends[g] + -counts[g] % 16] = g
    matrix = ((counts > 0).cumsum() - 1)[group] if bug == "empty_group_skipped" else group

    def product(x: Array, weight: Array) -> Array:
        c = np.zeros((rows, n))
        for g in range(experts):
            c[matrix == g] = dot(x[matrix == g], weight[g])
        return c

    if quantized:
        x, weight = codes(rng, (rows, k)), codes(rng, (experts, k, n))
        s, p = scales(rng, (experts, n), 0.0006, BF16), scales(rng, rows, 0.03)
        inputs = {"scale": s, "per_token_scale": p}
        read = s[0] if bug == "first_expert_scales" else s[group]
        y = (f32(product(x, weight)) * f32(read) * p[:, None]).astype(BF16)
    else:
        x, weight = activations(rng, (rows, k), F16), normal(rng, (experts, k, n), 0.04, F16)
        inputs = {"bias": normal(rng, (experts, n), 0.2, F16)}
        c = f32(inputs["bias"][group])
        if bug == "shared_tiles_lose_bias":
            c[ends[-2] :] = 0
        if bug == "float16_accumulator":
            for j in range(0, k, 16):
                c = through(c + product(x[:, j : j + 16], weight[:, j : j + 16]), F16)
        else:
            c = f32(c + product(x, weight))
        if bug == "accumulator_not_cleared":
            c[:, 128:] += c[:, :128]
        y = c.astype(F16)
    inputs |= {"x": x, "weight": weight, "group_list": ends}
    return call(A2, inputs, {"y": y}, split_item=2, group_type=0, output_dtype=y.dtype.name)
