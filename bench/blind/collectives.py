"""Buggy collectives. The first axis of an array here is the rank."""

from __future__ import annotations

from typing import Any

import numpy as np
from common import (
    A2,
    A5,
    BF16,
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
    narrow,
    normal,
    power,
    scales,
    through,
)

RANKS = 4


def by_rank(**arrays: Array) -> Call:
    return {name: list(array) for name, array in arrays.items()}


def ring(parts: Array, first: int = 0, dtype: Any = F32) -> Array:
    """Adds the parts round the ring from `first`, rounding to `dtype` each time."""
    total = np.zeros(parts.shape[1:], dtype)
    for part in np.roll(parts, -first, 0):
        total = (f32(total) + f32(part)).astype(dtype)
    return total


def bands(v: Array) -> Array:
    """Cuts the rows into one band for each rank."""
    return v.reshape(*v.shape[:-2], RANKS, -1, v.shape[-1])


def operands(rng: Rng, m: int, k: int, n: int, dtype: Any) -> tuple[Array, Array]:
    return activations(rng, (RANKS, m, k), dtype), normal(rng, (RANKS, k, n), 0.03, dtype)


@bugs(
    stale_peer_data="A peer's flag becomes visible before its data. Rank 2 reads the last rows of "
    "rank 1's codes as the previous call left them.",
    own_scales="Dequantizes every peer's codes with the rank's own scales.",
    bfloat16_sum="Keeps the running sum in bfloat16, and not in float32.",
)
def quant_all_reduce(rng: Rng, bug: str) -> Call:
    x, s = codes(rng, (RANKS, 8, 1024)), scales(rng, (RANKS, 8, 8), 0.02)
    output = []
    for rank in range(RANKS):
        seen = f32(x)
        if bug == "stale_peer_data" and rank == 2:
            seen[1, 6:] = codes(rng, (2, 1024))
        parts = seen * (s[rank] if bug == "own_scales" else s).repeat(128, -1)
        output.append(ring(parts, rank, BF16 if bug == "bfloat16_sum" else F32).astype(BF16))
    return call(A5, by_rank(x=x, scales=s), {"output": output})


@bugs(
    first_band_scales="Offsets the data to the rank's band but not the scales, so every rank uses "
    "those of the first band.",
    input_reused_early="There is no barrier at the end. Rank 0 returns and overwrites its codes "
    "while rank 3 is still reading the end of its band from them.",
)
def quant_reduce_scatter(rng: Rng, bug: str) -> Call:
    x, code = fp8_codes(rng, (RANKS, 16, 1024)), np.rint(rng.normal(120, 0.7, (RANKS, 16, 32)))
    seen, s = bands(f32(x)), bands(power(code).repeat(32, -1))
    if bug == "input_reused_early":
        seen[0, 3].reshape(-1)[-1536:] = f32(fp8_codes(rng, 1536))
    parts = seen * (s[:, :1] if bug == "first_band_scales" else s)
    output = [ring(parts[:, rank], rank).astype(BF16) for rank in range(RANKS)]
    inputs = by_rank(x=x, scales=e8m0(code.reshape(RANKS, 16, 16, 2)))
    return call(A5, inputs, {"output": output})


@bugs(
    remainder_not_reduced="Shares the rows among the ranks by floor division. The two left over "
    "are never reduced, and keep each rank's own partial result.",
    workspace_not_zeroed="Adds the partial results atomically into a buffer that still holds the "
    "previous call's result.",
)
def matmul_all_reduce(rng: Rng, bug: str) -> Call:
    m = 38
    a, b = operands(rng, m, 256, 192, F16)
    parts = f32(dot(a, b)).astype(F16)
    c = np.stack([ring(parts, 0, F16)] * RANKS)
    if bug == "remainder_not_reduced":
        c[:, m - m % RANKS :] = parts[:, m - m % RANKS :]
    if bug == "workspace_not_zeroed":
        previous = f32(dot(activations(rng, a.shape, F16), b)).astype(F16)
        c[:] = ring(np.concatenate([previous, parts]), 0, F16)
    return call(A2, by_rank(a=a, b=b), by_rank(c=c))


@bugs(
    arrival_order="Places each shard by the ring step at which it arrives and not by the rank "
    "that it came from, so every rank has its own rows first.",
    computes_before_arrival="On rank 1 the matmul does not wait for the second half of K of rank "
    "3's shard, and reads zeros. The data arrives in time for gather_a.",
)
def all_gather_matmul(rng: Rng, bug: str) -> Call:
    a, b = operands(rng, 16, 256, 128, BF16)
    shifts = range(RANKS) if bug == "arrival_order" else [0] * RANKS
    gathered = np.stack([np.concatenate(np.roll(a, -shift, 0)) for shift in shifts])
    seen = f32(gathered)
    if bug == "computes_before_arrival":
        seen[1, 48:, 128:] = 0
    actual = by_rank(c=f32(dot(seen, b)).astype(BF16), gather_a=gathered)
    return call(A2, by_rank(a=a, b=b), actual, gather_output=True)


@bugs(
    lost_update="Adds into the owner's buffer by a plain load and store. Where two ranks collide, "
    "one's contribution to a run of 64 elements is lost.",
    padded_pitch="Copies b into a workspace whose rows are padded to 256 elements, but reads it "
    "back with the unpadded row length.",
)
def matmul_reduce_scatter(rng: Rng, bug: str) -> Call:
    k, n = 256, 192
    a, b = operands(rng, 64, k, n, F16)
    read = b
    if bug == "padded_pitch":
        padded = np.pad(b, ((0, 0), (0, 0), (0, -n % 256)))
        read = padded.reshape(RANKS, -1)[:, : k * n].reshape(b.shape)
    parts = f32(dot(a, read)).astype(F16)
    if bug == "lost_update":
        runs = parts.reshape(RANKS, -1, 64)
        runs[rng.integers(0, RANKS, 7), rng.choice(runs.shape[1], 7, replace=False)] = 0
    c = [ring(bands(parts)[:, rank], rank, F16) for rank in range(RANKS)]
    return call(A2, by_rank(a=a, b=b), {"c": c}, padding=True)


@bugs(
    {"quantized": False},
    bias_after_sum="Each rank adds its bias after the reduction and not before it. Only rank 0 "
    "has one that is not zero, so the other ranks' results lack it.",
    residual_first_chunk="Works through M in chunks of 16 rows without advancing the pointer to "
    "x3, so each chunk adds the first one's residual.",
)
@bugs(
    {"quantized": True},
    int8_sum_wraps="Adds the ranks' int8 parts in int8, so large sums wrap round before they are "
    "quantized again.",
)
def mm_all_reduce(rng: Rng, bug: str, quantized: bool) -> Call:
    m, k, n = 48, 256, 128
    if quantized:
        x1, x2 = codes(rng, (RANKS, m, k)), codes(rng, (RANKS, k, n))
        s = np.stack([scales(rng, n, 3e-5, BF16)] * RANKS)
        parts = through(f32(dot(x1, x2)) * f32(s)[:, None], BF16)
        c1 = (np.abs(parts).max((0, 1)) / 127).astype(BF16)
        c2 = (np.abs(parts.sum(0)).max(0) / 127).astype(BF16)
        q = narrow(through(parts / f32(c1), F16), "int8")
        total = f32(q.sum(0, np.int8 if bug == "int8_sum_wraps" else np.int32))
        y = f32(narrow(through(total * (f32(c1) / f32(c2)), F16), "int8")) * f32(c2)
        inputs = by_rank(x1=x1, x2=x2, dequant_scale=s)
        inputs |= {"comm_quant_scale_1": [c1] * RANKS, "comm_quant_scale_2": [c2] * RANKS}
        return call(A2, inputs, {"y": [y.astype(BF16)] * RANKS})
    x1, x2 = operands(rng, m, k, n, F16)
    bias, x3 = np.zeros((RANKS, n), F16), np.zeros((RANKS, m, n), F16)
    bias[0], x3[0] = normal(rng, n, 0.2), activations(rng, (m, n), F16)
    late = bug == "bias_after_sum"
    parts = f32(dot(x1, x2) + (0 if late else bias[:, None])).astype(F16)
    parts += x3[:, np.arange(m) % (16 if bug == "residual_first_chunk" else m)]
    y = np.stack([ring(parts, 0, F16)] * RANKS)
    if late:
        y += bias[:, None]
    return call(A2, by_rank(x1=x1, x2=x2, bias=bias, x3=x3), by_rank(y=y))


@bugs(
    scales_not_gathered="Gathers x1 but not x1_scale, and applies the rank's own row scales to "
    "every shard.",
    transpose_ignored="Ignores is_trans_b, and reads the [N, K] weight's memory as [K, N].",
)
def all_gather_mm(rng: Rng, bug: str) -> Call:
    m, k, n = 16, 256, 128
    x1, x2 = codes(rng, (RANKS, m, k)), codes(rng, (RANKS, n, k))
    p, s = scales(rng, (RANKS, m), 0.03), scales(rng, (RANKS, n), 0.0006)
    gathered = np.stack([np.concatenate(x1)] * RANKS)
    weight = x2.reshape(RANKS, k, n) if bug == "transpose_ignored" else x2.swapaxes(1, 2)
    row_scale = np.tile(p, RANKS) if bug == "scales_not_gathered" else p.ravel()
    y = (f32(dot(gathered, weight)) * s[:, None] * row_scale[..., None]).astype(BF16)
    inputs = by_rank(x1=x1, x2=x2, x1_scale=p, x2_scale=s)
    return call(A2, inputs, by_rank(y=y, gather_out=gathered), comm_mode="aiv", is_trans_b=True)


@bugs(
    row_scales_not_sliced="Multiplies x1 band by band but does not slice x1_scale with it, so "
    "every band gets the first one's row scales.",
    ring_one_short="The loop over peers stops one early, so each band lacks the part of the rank "
    "before its owner.",
    scatters_each_chunk="Splits M into two chunks for overlap and scatters each by itself, so a "
    "rank gets a slice of each chunk and not its own band of rows.",
)
def mm_reduce_scatter(rng: Rng, bug: str) -> Call:
    m, k, n = 64, 256, 192
    x1, x2 = codes(rng, (RANKS, m, k)), codes(rng, (RANKS, k, n))
    p, s = scales(rng, (RANKS, m), 0.03), scales(rng, (RANKS, n), 0.0006)
    row = np.arange(m) % (m // RANKS if bug == "row_scales_not_sliced" else m)
    parts = (f32(dot(x1, x2)) * s[:, None] * p[:, row, None]).astype(BF16)
    if bug == "scatters_each_chunk":
        parts = parts.reshape(RANKS, 2, RANKS, -1, n).swapaxes(1, 2).reshape(parts.shape)
    count = RANKS - (bug == "ring_one_short")
    y = [ring(np.roll(bands(parts)[:, r], -r, 0)[:count], 0, BF16) for r in range(RANKS)]
    return call(A2, by_rank(x1=x1, x2=x2, x1_scale=p, x2_scale=s), {"y": y}, comm_mode="aiv")
