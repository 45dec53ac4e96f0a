"""The rows: their data, their contenders and their targets."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import ml_dtypes
import numpy as np
import torch
import with_numpy
import with_torch
from timing import COMPARED_ELEMENTS, LIMIT, Row, Settings, Work
from torchao.prototype.mx_formats.kernels import f4_unpacked_to_f32, f32_to_f4_unpacked
from with_torch import view

import ascq
from ascq import Array
from ascq._call import Call
from ascq._run import Job

TOKENS, HIDDEN = 4096, 7168
NUMPY, EAGER, COMPILED, TORCHAO = "NumPy", "PyTorch", "torch.compile", "torchao"
QUANT_TARGETS = {NUMPY: 20.0, EAGER: 3.0, LIMIT: 0.5}
SWIGLU_TARGETS = {NUMPY: 20.0, EAGER: 3.0, TORCHAO: 3.0, COMPILED: 1.0, LIMIT: 0.25}
SHARES_OF_THE_LIMIT = {
    "dynamic_quant": 0.5,
    "dynamic_mx_quant": 0.4,
    "quantize": 0.4,
    "dequant_swiglu_quant": 0.2,
}
BLAS_SPIN_SECONDS = 0.2  # OpenBLAS spins for 2^28 ticks of the time-stamp counter.
INT_MM = "torch._int_mm"
MX_GROUPS = 1 << 32 | 1 << 16 | 32


@cache
def _normal_pool() -> Array:
    return np.random.default_rng(0).standard_normal(1 << 22 | 1, np.float32)


def normal(shape: tuple[int, ...], dtype: str, scale: float = 1, seed: int = 0) -> Array:
    """Repeats after four million elements, which keeps the set-up short."""
    values = np.roll(_normal_pool(), seed * 1009)[: np.prod(shape)] * np.float32(scale)
    return np.resize(ascq.cast(values, dtype, saturate=True), shape)


def _bytes_of(value: Any) -> int:
    if isinstance(value, list):
        return sum(map(_bytes_of, value))
    return value.spec.nbytes if isinstance(value, ascq.Tensor) else int(value.nbytes)


def library_row(
    op: str, inputs: dict[str, Any], soc: str | None = None, *, reuse: bool = False, **attrs: Any
) -> Row:
    """libascq's side of a row. Unless told to reuse them, it allocates its outputs as the peers do.
    4-bit tensors stay packed."""
    specs = ascq.plan(op, inputs, attrs, soc).outputs
    ranks = max((len(value) for value in inputs.values() if isinstance(value, list)), default=0)

    def new_tensor(spec: ascq.Spec) -> ascq.Tensor:
        return ascq.Tensor(np.empty(spec.nbytes, np.uint8), spec.dtype, spec.shape, spec.layout)

    def new_outputs() -> dict[str, Any]:
        return {
            name: [new_tensor(spec) for _ in range(ranks)] if ranks else new_tensor(spec)
            for name, spec in specs.items()
        }

    outputs = new_outputs()
    first = next(iter(outputs.values()))

    @cache
    def job(threads: int) -> Job:
        return Job(Call(op, inputs, attrs, soc, {"threads": threads}), outputs)

    return Row(
        ours=lambda: ascq.run(op, inputs, attrs, soc, out=outputs if reuse else new_outputs()),
        in_place=lambda threads: job(threads).compute(),
        expected=first[0] if ranks else first,
        moved_bytes=_bytes_of([*inputs.values(), *outputs.values()]),
        call=(op, inputs, attrs, soc),
    )


def float4_codes(codes: Any) -> Array:
    array: Array = codes.numpy().view(ml_dtypes.float4_e2m1fn)
    return array


def _cast_peers(x: Array, target: str) -> dict[str, Work]:
    y = np.empty(x.shape, ascq.dtype(target))
    names = x.dtype.name, target

    def copy(y: Array, x: Array) -> Array:
        np.copyto(y, x, casting="unsafe")
        return y

    peers: dict[str, Work] = {NUMPY: partial(copy, y, x)}
    for name, twin in (("float4_e2m1", "float4_e2m1fn"), ("float8_e8m0", "float8_e8m0fnu")):
        if name in names:
            twins = (a.view(getattr(ml_dtypes, twin)) if a.itemsize == 1 else a for a in (y, x))
            peers["ml_dtypes"] = partial(copy, *twins)
    if all(map(with_torch.dtype_of, names)):
        peers[EAGER] = partial(view(y).copy_, view(x))
    elif target == "float4_e2m1":
        peers[TORCHAO] = lambda: float4_codes(f32_to_f4_unpacked(view(x)))
    elif "float4_e2m1" in names:
        peers[TORCHAO] = lambda: f4_unpacked_to_f32(view(x))
    return peers


def cast(source: str, target: str, settings: Settings) -> Row:
    """Everyone but torchao writes into memory that exists. The peers can only truncate to integers
    and disagree on e8m0, so the data is in range, and for e8m0 is powers of two."""
    narrow = target if source == "float32" else source
    x = normal((settings.rows(TOKENS), HIDDEN), narrow if narrow == "float8_e8m0" else source)
    x = ascq.cast(x, source)
    stored = np.empty(ascq.Spec(source, x.shape).nbytes, np.uint8)
    packed = ascq.Tensor(stored, source, x.shape)
    ascq.run("cast", {"x": x}, {"dst_type": source}, out={"y": packed})
    mode = "trunc" if target.startswith("int") else None
    row = library_row("cast", {"x": packed}, reuse=True, dst_type=target, round_mode=mode)
    row.peers = _cast_peers(x, target)
    row.targets = dict.fromkeys(row.peers, 1.5)
    return row


def ascend_quant(mode: str, dtype: str, soc: str, settings: Settings) -> Row:
    x = normal((settings.rows(TOKENS) // 32, 32, HIDDEN), "bfloat16")
    shape = {"tensor": (1,), "channel": (HIDDEN,), "head": (1, 32, 1)}[mode]
    scale = normal(shape, "bfloat16", 2 if dtype == "int4" else 20, seed=1)
    offset = normal(shape, "bfloat16", seed=2) if dtype.startswith("int") else None
    inputs = {"x": x, "scale": scale} | ({} if offset is None else {"offset": offset})
    axis = -2 if mode == "head" else -1
    row = library_row("ascend_quant_v2", inputs, soc, dst_type=dtype, axis=axis)
    tensors = view(x), view(scale), None if offset is None else view(offset)
    row.peers = {
        NUMPY: lambda: with_numpy.ascend_quant(x, scale, offset, dtype),
        EAGER: lambda: with_torch.ascend_quant(*tensors, dtype),
    }
    row.targets = QUANT_TARGETS
    return row


def ascend_quant_nz(settings: Settings) -> Row:
    rows = settings.rows(TOKENS)
    stored = normal((1, HIDDEN // 16, rows, 16), "float32", 3)
    x = ascq.Tensor(stored, "float32", (1, rows, HIDDEN), "FRACTAL_NZ")
    row = library_row("ascend_quant_v2", {"x": x, "scale": np.ones(1, "float32")}, dst_type="int4")
    row.peers = {
        NUMPY: lambda: with_numpy.ascend_quant_nz(stored),
        EAGER: lambda: with_torch.ascend_quant_nz(view(stored)),
    }
    row.targets = QUANT_TARGETS
    return row


def quant_all_reduce(dtype: str, scale_dtype: str, ranks: int, settings: Settings) -> Row:
    rows = settings.rows(TOKENS) // ranks
    shape = (rows, HIDDEN // 128) if scale_dtype == "float32" else (rows, HIDDEN // 64, 2)
    x = [normal((rows, HIDDEN), dtype, 30, seed=rank) for rank in range(ranks)]
    scales = [normal(shape, scale_dtype, seed=ranks + rank) for rank in range(ranks)]
    row = library_row("quant_all_reduce", {"x": x, "scales": scales})
    tensors = list(map(view, x)), list(map(view, scales))
    row.peers = {
        NUMPY: lambda: with_numpy.quant_all_reduce(x, scales),
        EAGER: lambda: with_torch.quant_all_reduce(*tensors),
    }
    row.targets = QUANT_TARGETS
    return row


def swiglu(key: int, settings: Settings) -> Row:
    x = normal((settings.rows(TOKENS), HIDDEN), "bfloat16")
    mode = {4000: 3, 4100: 2}.get(key, int(key >= 2000))
    row = library_row(
        "swiglu_group_quant",
        {"x": x} | ({"scale": np.ones(1, np.float32)} if mode == 2 else {}),
        quant_mode=mode,
        dst_type="float4_e2m1" if key == 3000 else "float8_e4m3fn",
        round_scale=mode == 1,
        output_origin=key in (1100, 2100),
    )

    def in_torch(function: Callable[..., Any]) -> Any:
        y = function(view(x), key)[0]
        if key == 3000:
            return float4_codes(y) if y.numel() == x.size // 2 else ascq.Tensor(y, "float4_e2m1")
        return with_torch.to_hifloat8(y) if key >= 4000 else y

    row.peers = {
        NUMPY: lambda: with_numpy.swiglu(x, key)[0],
        EAGER: partial(in_torch, with_torch.swiglu),
    }
    if mode == 1:
        row.peers[TORCHAO] = partial(in_torch, with_torch.swiglu_with_torchao)
    if not settings.quick:
        torch.compiler.reset()
        row.peers[COMPILED] = partial(in_torch, torch.compile(with_torch.swiglu, dynamic=False))
    row.targets = SWIGLU_TARGETS
    row.tolerance = 0.1 if key == 3000 else row.tolerance  # torch.compile drops the bfloat16 step.
    return row


def _beside_torch(row: Row, op: str, arguments: tuple[Any, ...], settings: Settings) -> Row:
    """The peers are with_torch's function of that name, as it is and compiled."""
    tensors = [view(each) if isinstance(each, np.ndarray) else each for each in arguments]

    def in_torch(function: Callable[..., Any]) -> Any:
        y = function(*tensors)[0]
        return float4_codes(y) if arguments[-1] == "float4_e2m1" else y

    eager = getattr(with_torch, op)
    row.peers = {EAGER: partial(in_torch, eager)}
    if not settings.quick:
        torch.compiler.reset()
        row.peers[COMPILED] = partial(in_torch, torch.compile(eager, dynamic=False))
    row.targets = {COMPILED: 1.0, LIMIT: SHARES_OF_THE_LIMIT[op]}
    return row


def dynamic_quant(dtype: str, soc: str, settings: Settings) -> Row:
    x = normal((settings.rows(TOKENS), HIDDEN), "bfloat16")
    row = library_row("dynamic_quant", {"x": x}, soc, dst_type=dtype)
    return _beside_torch(row, "dynamic_quant", (x, dtype), settings)


def dynamic_mx_quant(dtype: str, settings: Settings) -> Row:
    x = normal((settings.rows(TOKENS), HIDDEN), "bfloat16")
    row = library_row("dynamic_mx_quant", {"x": x}, dst_type=dtype)
    return _beside_torch(row, "dynamic_mx_quant", (x, dtype), settings)


def quantize(dtype: str, settings: Settings) -> Row:
    x = normal((settings.rows(TOKENS), HIDDEN), "bfloat16")
    scales = np.abs(normal((HIDDEN,), "float32", 0.01, seed=1)) + np.float32(0.02)
    zero_points = normal((HIDDEN,), "int8", 4, seed=2) if dtype == "int8" else None
    inputs = {"x": x, "scales": scales} | (
        {} if zero_points is None else {"zero_points": zero_points}
    )
    row = library_row("quantize", inputs, dtype=dtype)
    return _beside_torch(row, "quantize", (x, scales, zero_points, dtype), settings)


def dequant_swiglu_quant(dtype: str, soc: str, settings: Settings) -> Row:
    rows = settings.rows(TOKENS)
    inputs = {
        "x": normal((rows, HIDDEN), "int32", 10000),
        "weight_scale": np.abs(normal((HIDDEN,), "float32", 0.01, seed=1)),
        "activation_scale": np.abs(normal((rows,), "float32", 0.01, seed=2)),
    }
    attrs: dict[str, Any] = {"activate_left": True, "quant_mode": "dynamic", "dst_type": dtype}
    row = library_row("dequant_swiglu_quant", inputs, soc, **attrs)
    return _beside_torch(row, "dequant_swiglu_quant", (*inputs.values(), dtype), settings)


def flat_quant(side: int, dtype: str, settings: Settings) -> Row:
    x = normal((settings.rows(TOKENS), side, side), "bfloat16")
    p1, p2 = (normal((side, side), "bfloat16", side**-0.5, seed) for seed in (1, 2))
    inputs = {"x": x, "kronecker_p1": p1, "kronecker_p2": p2}
    row = library_row("flat_quant", inputs, dst_dtype=dtype)

    def eager() -> Any:
        out = with_torch.flat_quant(view(x), view(p1), view(p2), dtype)[0]
        return out if dtype == "int4" else float4_codes(out)

    row.peers, row.targets = {EAGER: eager}, {EAGER: 1.5}
    row.moved_bytes, row.tolerance = 0, 0.1  # The peer does not round between the products.
    return row


def matmul(m: int, k: int, n: int, data: str, settings: Settings) -> Row:
    """The peers get operands that are already wide, and neither convert nor round."""
    random = np.random.default_rng(0)
    draw: Any = partial(random.standard_t, 3) if data == "heavy-tailed" else random.standard_normal
    a, b = (draw(s).astype(ml_dtypes.bfloat16) for s in ((settings.rows(m), k), (k, n)))
    is_exact = data != "accumulate=float32"
    accumulate = "exact" if is_exact else "float32"
    row = library_row("matmul_all_reduce", {"a": [a], "b": [b]}, accumulate=accumulate)
    blas, wide = ("dgemm", np.float64) if is_exact else ("sgemm", np.float32)
    row.peers = {
        blas: partial(np.matmul, a.astype(wide), b.astype(wide)),
        EAGER: partial(torch.matmul, view(a).float(), view(b).float()),
    }
    has_amx = torch.cpu._is_amx_tile_supported()
    row.targets = {blas: 0.9} | ({EAGER: 1.0} if is_exact and has_amx else {})
    row.moved_bytes, row.pause = 0, BLAS_SPIN_SECONDS
    return row


def _beside_int_mm(
    row: Row, x: Array, weights: Array, ends: Array, scales: tuple[Array, Array]
) -> Row:
    """`weights` is [experts, K, N] as a view, and expert e has the rows up to ends[e]."""
    groups = [slice(*pair) for pair in zip([0, *ends[:-1]], ends)]
    rows, columns, tokens = view(x), view(scales[0]), view(scales[1])[:, None]
    enough = -(-COMPARED_ELEMENTS // weights.shape[-1])
    if len(groups) == 1 and not torch.cpu._is_vnni_supported():  # Then all would take a minute.
        rows, tokens = rows[:enough], tokens[:enough]
        row.shares = {INT_MM: len(rows) / len(x)}
    wide_x, wide_weights = x.astype(np.float32), weights.astype(np.float32)

    def int_mm() -> Any:
        parts = [
            (torch._int_mm(rows[own], weight) * scale * tokens[own]).bfloat16()
            for own, weight, scale in zip(groups, torch.from_numpy(weights), columns)
        ]
        return parts[0] if len(parts) == 1 else torch.cat(parts)

    def sgemm() -> Array:
        """Scales only as much as is compared."""
        y = np.empty((len(x), weights.shape[-1]), np.float32)
        for own, weight in zip(groups, wide_weights):
            np.matmul(wide_x[own], weight, out=y[own])
        compared = np.arange(min(len(x), enough))
        experts = np.searchsorted(ends, compared, "right")
        first: Array = (
            y[compared] * scales[0][experts].astype(np.float32) * scales[1][compared, None]
        )
        return first

    row.peers = {INT_MM: int_mm, "sgemm": sgemm}
    row.targets = {"sgemm": 1.5 if len(groups) == 1 else 1.0}
    if not torch.cpu._is_amx_tile_supported():
        row.targets[INT_MM] = 1.0
    row.moved_bytes, row.pause = 0, BLAS_SPIN_SECONDS
    return row


def _scales(shape: tuple[int, ...], seed: int) -> Array:
    scales: Array = np.abs(normal(shape, "float32", 0.01, seed)) + np.float32(0.01)
    return scales


def w8a8(m: int, k: int, n: int, is_transposed: bool, settings: Settings) -> Row:
    """sgemm gets operands that are already wide, and neither scales nor rounds."""
    n = settings.rows(n)
    x, weight = (
        normal((m, k), "int8", 40),
        normal((n, k) if is_transposed else (k, n), "int8", 40, 1),
    )
    scale, tokens = _scales((n,), 2), _scales((m,), 3)
    inputs = {"x1": x, "x2": weight, "scale": scale, "pertoken_scale": tokens}
    row = library_row("quant_matmul", inputs, dtype="bfloat16", transpose_x2=is_transposed)
    weights = (weight.T if is_transposed else weight)[None]
    return _beside_int_mm(row, x, weights, np.array([m]), (scale[None], tokens))


def experts(count: int, m: int, k: int, n: int, settings: Settings) -> Row:
    """Each row goes to a random expert."""
    n = settings.rows(n)
    ends = np.random.default_rng(0).multinomial(m, [1 / count] * count).cumsum()
    x, weights = normal((m, k), "int8", 40), normal((count, k, n), "int8", 40, 1)
    scales = _scales((count, n), 2).astype(ml_dtypes.bfloat16), _scales((m,), 3)
    inputs = {
        "x": x,
        "weight": weights,
        "group_list": ends,
        "scale": scales[0],
        "per_token_scale": scales[1],
    }
    row = library_row("grouped_matmul", inputs, split_item=2, group_type=0, output_dtype="bfloat16")
    return _beside_int_mm(row, x, weights, ends, scales)


def _mx_operand(lines: int, depth: int, dtype: str, seed: int) -> tuple[Any, Array, Array]:
    """Normal values, quantized: their packed codes, their scales, and what those stand for."""
    codes, scales = ascq.dynamic_mx_quant(
        normal((lines, depth), "bfloat16", seed=seed), dst_type=dtype
    )
    packed = ascq.Tensor(
        np.empty(ascq.Spec(dtype, codes.shape).nbytes, np.uint8), dtype, codes.shape
    )
    ascq.run("cast", {"x": codes.astype(np.float32)}, {"dst_type": dtype}, out={"y": packed})
    factors = scales.astype(np.float32).reshape(lines, -1).repeat(32, axis=1)
    return packed, scales, codes.astype(np.float32) * factors


def mx_matmul(side: int, dtype: str, blas: str, settings: Settings) -> Row:
    """The peer gets operands that are already wide and scaled, and does not round."""
    x1, pertoken_scale, a = _mx_operand(settings.rows(side), side, dtype, 0)
    x2, scale, b = _mx_operand(side, side, dtype, 1)
    inputs = {"x1": x1, "x2": x2, "scale": scale, "pertoken_scale": pertoken_scale}
    row = library_row(
        "quant_matmul",
        inputs,
        "ascend950",
        dtype="bfloat16",
        transpose_x2=True,
        group_size=MX_GROUPS,
    )
    wide = np.float64 if blas == "dgemm" else np.float32
    row.peers, row.targets = (
        {blas: partial(np.matmul, a.astype(wide), b.astype(wide).T)},
        {blas: 0.9},
    )
    row.moved_bytes, row.pause = 0, BLAS_SPIN_SECONDS
    return row


def check_of(layer: Callable[[Settings], Row], accumulate: str, settings: Settings) -> Row:
    """The check of an output that was made with `accumulate`, beside the exact run."""
    run = layer(settings)
    op, inputs, attrs, soc = run.call
    made = attrs if accumulate == "exact" else attrs | {"accumulate": accumulate}
    actual = ascq.run(op, inputs, made, soc)

    def check(threads: int) -> None:
        if not ascq.check(op, inputs, actual, attrs, soc, threads=threads).passed:
            raise SystemExit(f"a correct output of {op} fails its check")

    row = Row(partial(check, settings.threads), check, actual["y"])
    row.peers, row.targets = {"run": lambda: ascq.run(op, inputs, attrs, soc)["y"]}, {"run": 0.25}
    return row


def generate(distribution: str, dtype: str, settings: Settings) -> Row:
    """NumPy's generator fills float32, and then casts."""
    shape = settings.rows(TOKENS), HIDDEN
    call = "cast", {"x": ascq.Spec(dtype, shape)}, {"dst_type": "int8"}
    random = np.random.default_rng(0)
    draw: Any = random.random if distribution.startswith("uniform") else random.standard_normal

    def ours(threads: int) -> Any:
        return ascq.generate(*call, distributions={"x": distribution}, threads=threads)["x"]

    row = Row(partial(ours, settings.threads), ours, ours(1), tolerance=0.05, is_random=True)
    row.peers = {NUMPY: lambda: draw(shape, np.float32).astype(dtype, copy=False)}
    row.targets = {NUMPY: 1.0}
    return row


FORMATS = (
    *("float16", "bfloat16", "float8_e4m3fn", "float8_e5m2", "float8_e8m0", "hifloat8"),
    *("float4_e2m1", "float4_e1m2", "int8", "int4"),
)
QUANT_CALLS = (
    ("channel", "int8", "ascend910b"),
    ("tensor", "int8", "ascend910b"),
    ("head", "int4", "ascend910b"),
    ("channel", "float8_e4m3fn", "ascend950"),
    ("tensor", "float8_e5m2", "ascend950"),
    ("head", "hifloat8", "ascend950"),
)
ROW_QUANT_CALLS = ("int8", "ascend910b"), ("float8_e4m3fn", "ascend950")
REDUCE_CALLS = (
    ("int8", "float32", 8),
    ("float8_e5m2", "float8_e8m0", 4),
    ("hifloat8", "float32", 2),
)
LAYERS: dict[str, Callable[[Settings], Row]] = {
    **{
        f"W8A8 M={m} K={k} N={n}{', transposed' * is_transposed}": partial(
            w8a8, m, k, n, is_transposed
        )
        for m, k, n in ((2048, 4096, 4096), (8, 7168, 4096))
        for is_transposed in (False, True)
    },
    "64 experts, M=512 K=2048 N=1024": partial(experts, 64, 512, 2048, 1024),
    "MXFP8 M=K=N=2048": partial(mx_matmul, 2048, "float8_e4m3fn", "dgemm"),
    "MXFP4 M=K=N=2048": partial(mx_matmul, 2048, "float4_e2m1", "sgemm"),
}

ROWS: dict[str, Callable[[Settings], Row]] = {
    **{f"cast to {name}": partial(cast, "float32", name) for name in FORMATS},
    **{f"cast from {name}": partial(cast, name, "float32") for name in FORMATS},
    **{f"ascend_quant_v2 per {c[0]}, {c[1]}": partial(ascend_quant, *c) for c in QUANT_CALLS},
    "ascend_quant_v2 NZ": ascend_quant_nz,
    **{
        f"quant_all_reduce {c[0]}, {c[2]} ranks": partial(quant_all_reduce, *c)
        for c in REDUCE_CALLS
    },
    **{f"swiglu {k}": partial(swiglu, k) for k in (1000, 1100, 2000, 2100, 3000, 4000, 4100)},
    **{f"dynamic_quant {c[0]}": partial(dynamic_quant, *c) for c in ROW_QUANT_CALLS},
    **{
        f"dynamic_mx_quant {t}": partial(dynamic_mx_quant, t)
        for t in ("float8_e4m3fn", "float4_e2m1")
    },
    **{f"quantize {t}": partial(quantize, t) for t in ("int8", "float8_e4m3fn")},
    **{f"dequant_swiglu_quant {c[0]}": partial(dequant_swiglu_quant, *c) for c in ROW_QUANT_CALLS},
    **{
        f"flat_quant {side}x{side}, {dtype}": partial(flat_quant, side, dtype)
        for side in (64, 128)
        for dtype in ("int4", "float4_e2m1")
    },
    **{
        f"matmul M={m} K={k} N={n}, {data}": partial(matmul, m, k, n, data)
        for m, k, n in ((2048, 2048, 2048), (4096, 512, 4096))
        for data in ("normal", "heavy-tailed", "accumulate=float32")
    },
    **{f"layer {name}": layer for name, layer in LAYERS.items()},
    **{
        f"layer check of {name}, {accumulate}": partial(check_of, layer, accumulate)
        for name, layer in LAYERS.items()
        for accumulate in ("exact", "float32")
        if "transposed" not in name and (accumulate == "exact" or name.startswith("MX"))
    },
    "gen normal bfloat16": partial(generate, "normal:0:1", "bfloat16"),
    "gen uniform float32": partial(generate, "uniform:0:1", "float32"),
}
