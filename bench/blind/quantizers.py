"""Buggy casts and quantizers."""

from __future__ import annotations

import numpy as np
from common import (
    A2,
    A5,
    BF16,
    E2M1,
    E4M3,
    F16,
    F32,
    Array,
    Call,
    Rng,
    activations,
    amax,
    blocks,
    bugs,
    call,
    ceil_code,
    dot,
    e8m0,
    exponent,
    f32,
    group_of_row,
    narrow,
    normal,
    power,
    scales,
    through,
)


@bugs(
    {"target": "bfloat16"},
    ties_away="Rounds to bfloat16 by adding 0x8000 and dropping the low half, so ties go away "
    "from zero and not to even.",
)
@bugs(
    {"target": E4M3},
    subnormals_halved="The encoder's branch for subnormal results shifts one bit too far, so "
    "they come out at half their size.",
)
@bugs(
    {"target": "float16"},
    no_sign_extension="Unpacks int4 with a mask and no sign extension, so -8 to -1 become 8 to 15.",
)
def cast(rng: Rng, bug: str, target: str) -> Call:
    if target == "bfloat16":
        x = f32(activations(rng, (48, 512), F16))
        y = x.astype(BF16)
        if bug == "ties_away":
            y = ((x.view(np.uint32) + 0x8000) >> 16).astype(np.uint16).view(BF16)
    elif target == E4M3:
        x = activations(rng, (48, 512), F32, 0.5)
        halved = (np.abs(x) < 2.0**-6) & (bug == "subnormals_halved")
        y = narrow(np.where(halved, x / 2, x), E4M3)
    else:
        x = narrow(normal(rng, (64, 256), 2.5), "int4")
        wide = x.astype(np.int8)
        y = (wide & 15 if bug == "no_sign_extension" else wide).astype(F16)
    return call(None, {"x": x}, {"y": y}, dst_type=target)


@bugs(
    {"shape": (32, 768)},
    truncates="The cast to int8 truncates toward zero where it should round to nearest.",
    half_arithmetic="Multiplies and adds in float16, rounding after each, and not in float32.",
)
@bugs(
    {"shape": (12, 2560)},
    first_tile_parameters="Loads scale and offset once, outside the loop over tiles of 1024 "
    "columns, so every tile uses those of the first.",
)
@bugs(
    {"shape": (64, 300)},
    store_overrun="Each core has 8 rows and rounds a row's store up to 32 bytes. The padding of "
    "its last row lands on the start of the next core's first row.",
)
@bugs(
    {"shape": (32, 512), "target": "int4"},
    nibbles_swapped="Packs the even element of each int4 pair in the high nibble, not the low.",
)
def ascend_quant_v2(rng: Rng, bug: str, shape: tuple[int, int], target: str = "int8") -> Call:
    x, width = activations(rng, shape, F16), shape[1]
    size = 25 if target == "int8" else 2
    scale, offset = scales(rng, width, size, F16), normal(rng, width, size / 8, F16)
    column = np.arange(width) % (1024 if bug == "first_tile_parameters" else width)
    v = f32(x) * f32(scale[column]) + f32(offset[column])
    if bug == "half_arithmetic":
        v = x * scale + offset
    y = narrow(v, target, "trunc" if bug == "truncates" else "rint")
    if bug == "store_overrun":
        y[8::8, : -width % 32] = 0
    if bug == "nibbles_swapped":
        y = y[:, np.arange(width) ^ 1]
    return call(A2, {"x": x, "scale": scale, "offset": offset}, {"y": y}, dst_type=target)


@bugs(
    {"target": "uint8"},
    negative_magnitude="The conversion to uint8 drops the sign and nothing clamps at zero before "
    "it, so a negative value gives its magnitude.",
)
@bugs(
    {"target": "int8"},
    unsigned_zero_point="Reads the int8 zero points as uint8, so negative ones are 256 too large.",
    channel_per_tile="Looks up the channel once for each tile of 256 elements, though a channel "
    "has 196. What follows a boundary keeps the earlier channel's scale and zero point.",
)
def quantize(rng: Rng, bug: str, target: str) -> Call:
    x, scale = activations(rng, (4, 24, 14, 14), F32), scales(rng, 24, 0.03)
    zero = narrow(normal(rng, 24, 12) + (90 if target == "uint8" else 0), target)
    index = np.arange(x.size).reshape(x.shape)
    if bug == "channel_per_tile":
        index -= index % 256
    channel = index // 196 % 24
    read = zero.view(np.uint8) if bug == "unsigned_zero_point" else zero
    v = x / scale[channel] + f32(read[channel])
    y = narrow(np.abs(v) if bug == "negative_magnitude" else v, target)
    return call(A5, {"x": x, "scales": scale, "zero_points": zero}, {"y": y}, dtype=target, axis=1)


@bugs(
    {"width": 512},
    dense_row_stride="x is a slice of a wider tensor, but the kernel steps from row to row by the "
    "slice's width, so every row but the first is read from the wrong place.",
    amax_even_only="The amax loop steps by two, and never sees the odd elements.",
    stale_amax="The scalar unit does not wait for the reduction. Now and then it reads the "
    "previous row's amax, and takes both the scale and the codes from that.",
)
@bugs(
    {"width": 1000},
    unmasked_tail="The reduction runs over the row rounded up to 64 elements, and takes in what "
    "an earlier kernel left in the buffer's padding.",
)
@bugs(
    {"width": 512, "grouped": True},
    group_end_inclusive="Compares a row with a group's end by <= and not <, so the first row of "
    "each later group is smoothed with the previous group's scales.",
)
@bugs(
    {"width": 512, "symmetric": False},
    offset_rounded="Rounds the offset to an integer, like a zero point, before it uses and "
    "stores it.",
)
@bugs(
    {"width": 512, "quiet_rows": True},
    multiplier_overflow="Keeps 127 / amax in float16. It is rounded in every row, and infinite in "
    "rows of small values, whose codes all saturate.",
)
def dynamic_quant(
    rng: Rng,
    bug: str,
    width: int,
    grouped: bool = False,
    symmetric: bool = True,
    quiet_rows: bool = False,
) -> Call:
    rows = 48
    parent = activations(rng, (rows, width + 64), F16)
    if quiet_rows:
        parent[rng.choice(rows, 5, replace=False)] *= F16(1e-4)
    inputs = {"x": parent[:, :width].copy()}
    v = f32(inputs["x"])
    if bug == "dense_row_stride":
        v = f32(parent.ravel()[: v.size].reshape(v.shape))
    if grouped:
        counts = np.array([7, 13, 4, 15, 9])
        smooth, ends = scales(rng, (5, width), 1, F16), counts.cumsum().astype(np.int32)
        inputs |= {"smooth_scales": smooth, "group_index": ends}
        group = group_of_row(counts)
        if bug == "group_end_inclusive":
            group[ends[:-1]] -= 1
        v = v * f32(smooth[group])
    if not symmetric:
        high = v.max(-1, keepdims=True)
        scale = (high - v.min(-1, keepdims=True)) / F32(255)
        offset = F32(127) - high / scale
        if bug == "offset_rounded":
            offset = np.rint(offset)
        y = narrow(v * (F32(1) / scale) + offset, "int8")
        actual = {"y": y, "scale": scale[:, 0], "offset": offset[:, 0]}
        return call(A2, inputs, actual, is_symmetrical=False)
    largest = amax(v[:, ::2] if bug == "amax_even_only" else v)
    if bug == "unmasked_tail":
        largest = np.maximum(largest, amax(normal(rng, -width % 64, 3)))
    if bug == "stale_amax":
        late = rng.choice(np.arange(1, rows), 6, replace=False)
        largest[late] = largest[late - 1]
    mult = F32(127) / largest
    scale = F32(1) / mult if grouped else largest * F32(1 / 127)
    if bug == "multiplier_overflow":
        mult = through(mult, F16)
    return call(A2, inputs, {"y": narrow(np.nan_to_num(v * mult), "int8"), "scale": scale[:, 0]})


@bugs(
    {"target": E4M3, "scale_alg": 1},
    scale_rounds_down="Takes the exponent of amax / 448 without rounding it up, so scales are "
    "half as large as they should be and a block's largest values clip.",
)
@bugs(
    {"target": E4M3},
    not_saturating="The cast to e4m3fn does not saturate, so scaled values above 464 become NaN.",
)
@bugs(
    {"target": E2M1, "length": 368},
    short_block_overread="Loads 32 elements for a row's short last block, so its amax takes in "
    "the start of the next row.",
)
@bugs(
    {"target": E4M3, "axis": 0},
    scales_not_interleaved="On the first axis, writes the scales as a plain [blocks, columns] "
    "matrix and does not interleave each pair of blocks.",
)
def dynamic_mx_quant(
    rng: Rng, bug: str, target: str, scale_alg: int = 0, length: int = 384, axis: int = -1
) -> Call:
    rows = 64
    x = activations(rng, (rows, length), BF16)
    padded = np.pad(f32(x), ((0, 0), (0, -length % 64)))
    if bug == "short_block_overread":
        padded[:-1, length:] = f32(x[1:, : -length % 64])
    v = blocks(padded, 32)
    if scale_alg == 0:
        code = exponent(amax(v)) - (8 if target == E4M3 else 2)
    else:
        code = (exponent if bug == "scale_rounds_down" else ceil_code)(amax(v) * F32(1 / 448))
    y = narrow(v / power(code), target, saturate=bug != "not_saturating")
    y, mxscale = y.reshape(rows, -1)[:, :length], code.reshape(rows, -1, 2)
    if axis == 0:
        x, y, mxscale = x.T, y.T, mxscale.transpose(1, 0, 2)
        if bug == "scales_not_interleaved":
            mxscale = code[..., 0].T.reshape(mxscale.shape)
    actual = {"y": y, "mxscale": e8m0(mxscale)}
    return call(A5, {"x": x}, actual, dst_type=target, scale_alg=scale_alg, axis=axis)


@bugs(
    p1_transposed="Loads the left matrix P1 transposed.",
    clip_only_in_scale="Applies clip_ratio to the stored scale, but not to the multiplier that "
    "makes the codes.",
    amax_of_half="Two vector cores share a token, and each quantizes its half of the rows by its "
    "own amax. The first core's scale is the one that is stored.",
)
def flat_quant(rng: Rng, bug: str) -> Call:
    x, clip = activations(rng, (16, 32, 48), F16), F32(0.9)
    p1, p2 = (np.linalg.qr(rng.normal(size=(n, n)))[0].astype(F16) for n in x.shape[1:])
    t = through(f32(dot(x, p2)), F16)
    u = through(f32(dot(p1.T if bug == "p1_transposed" else p1, t)), F16)
    u = u.reshape(len(x), 2 if bug == "amax_of_half" else 1, -1)
    top = F32(7) if bug == "clip_only_in_scale" else F32(7) / clip
    out = narrow(through(u * (top / amax(u)), F16), "int4").reshape(x.shape)
    actual = {"out": out, "quant_scale": amax(u)[:, 0, 0] * clip / F32(7)}
    inputs = {"x": x, "kronecker_p1": p1, "kronecker_p2": p2}
    return call(A2, inputs, actual, clip_ratio=float(clip))


@bugs(
    offset_not_masked="Shifts the offset into place without masking it to 9 bits, so a negative "
    "one sets all the higher bits of the word.",
    round_mode_ignored="Truncates the scale to 10 fraction bits although round_mode asks for "
    "rounding.",
)
def trans_quant_param(rng: Rng, bug: str) -> Call:
    scale, offset = scales(rng, 1024, 0.002), normal(rng, 1024, 15)
    bits: Array = scale.view(np.uint32).astype(np.int64)
    if bug != "round_mode_ignored":
        bits += 0xFFF + ((bits >> 13) & 1)
    field = np.rint(offset).astype(np.int64) & (-1 if bug == "offset_not_masked" else 0x1FF)
    y = ((bits & 0xFFFFE000) | field << 37 | 1 << 46).view(np.uint64)
    return call(A2, {"scale": scale, "offset": offset}, {"y": y}, round_mode=1)
