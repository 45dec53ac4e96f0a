"""A linear layer in each scheme: through torch_npu's calls, and faked in plain floats."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

Linear = Callable[[Tensor], Tensor]
"""From bfloat16 [tokens, inputs] to [tokens, outputs]."""


class Layer(NamedTuple):
    weight: Tensor
    """bfloat16 [outputs, inputs]."""
    input_amax: Tensor
    """Over the calibration text."""


class Scheme(NamedTuple):
    soc: str
    on_npu: Callable[[Any, Layer], Linear]
    """Takes the module torch_npu."""
    faked: Callable[[Layer], Linear]


def _fake_integers(values: Tensor, top: int, amax: Tensor | None = None) -> Tensor:
    """Without an amax, each row has its own."""
    values = values.float()
    scale = (values.abs().amax(-1, keepdim=True) if amax is None else amax) / top
    return (values / scale).nan_to_num().round().clamp(-top - 1, top) * scale


def _faked(weight: Tensor, fake_input: Callable[[Tensor], Tensor]) -> Linear:
    return lambda x: (fake_input(x) @ weight.t()).bfloat16()


def w8a8_static(npu: Any, layer: Layer) -> Linear:
    weight, weight_scale = npu.npu_dynamic_quant(layer.weight)
    multiplier = (127 / layer.input_amax).bfloat16().repeat(weight.shape[1])
    weight, scale = weight.t(), weight_scale / multiplier[0]

    def linear(x: Tensor) -> Tensor:
        codes = npu.npu_quantize(x, multiplier, None, torch.qint8, -1, False)
        return npu.npu_quant_matmul(codes, weight, scale, output_dtype=torch.bfloat16)

    return linear


def w8a8_static_faked(layer: Layer) -> Linear:
    amax = 127 / (127 / layer.input_amax).bfloat16().float()
    return _faked(_fake_integers(layer.weight, 127), lambda x: _fake_integers(x, 127, amax))


def w8a8_dynamic(npu: Any, layer: Layer) -> Linear:
    weight, scale = npu.npu_dynamic_quant(layer.weight)
    weight = weight.t()

    def linear(x: Tensor) -> Tensor:
        codes, token_scale = npu.npu_dynamic_quant(x)
        return npu.npu_quant_matmul(
            codes, weight, scale, pertoken_scale=token_scale, output_dtype=torch.bfloat16
        )

    return linear


def w8a8_dynamic_faked(layer: Layer) -> Linear:
    return _faked(_fake_integers(layer.weight, 127), lambda x: _fake_integers(x, 127))


def _rotations(inputs: int) -> list[Tensor]:
    """Random ones, in place of the two matrices that FlatQuant learns. int4 packs in eights."""
    widths = [width for width in range(8, inputs + 1, 8) if inputs % width == 0]
    if not widths:
        raise ValueError(f"a layer has {inputs} inputs, but W4A4 needs a multiple of 8")
    width = min(widths, key=lambda width: abs(math.log(width * width / inputs)))
    random = torch.Generator().manual_seed(inputs)
    normals = [torch.randn(side, side, generator=random) for side in (inputs // width, width)]
    return [torch.linalg.qr(normal).Q.bfloat16().contiguous() for normal in normals]


_MOST_KRONECKER_ROWS = 32768


def w4a4(npu: Any, layer: Layer) -> Linear:
    left, right = _rotations(layer.weight.shape[1])

    def quantize(rows: Tensor) -> tuple[Tensor, Tensor]:
        codes, scale = npu.npu_kronecker_quant(rows.view(-1, len(left), len(right)), left, right)
        return codes.flatten(1), scale

    # The same rotation of both operands cancels in their product.
    parts = [quantize(rows) for rows in layer.weight.split(_MOST_KRONECKER_ROWS)]
    weight, scale = (torch.cat(tensors) for tensors in zip(*parts))

    def linear(x: Tensor) -> Tensor:
        codes, token_scale = quantize(x)
        return npu.npu_quant_matmul(
            codes, weight.t(), scale, pertoken_scale=token_scale, output_dtype=torch.bfloat16
        )

    return linear


def w4a4_faked(layer: Layer) -> Linear:
    left, right = (matrix.float() for matrix in _rotations(layer.weight.shape[1]))

    def fake(rows: Tensor) -> Tensor:
        # As between any two matmuls of the model, the first product is stored in bfloat16.
        half_rotated = (rows.float().view(-1, len(left), len(right)) @ right).bfloat16()
        return _fake_integers((left @ half_rotated.float()).flatten(1), 7)

    return _faked(fake(layer.weight), fake)


def _mx(dtype: str, fraction_bits: int, least_exponent: int, largest: float) -> Scheme:
    def on_npu(npu: Any, layer: Layer) -> Linear:
        element = getattr(torch if dtype.startswith("float8") else npu, dtype)
        dtypes = dict.fromkeys(("scale_dtype", "pertoken_scale_dtype"), npu.float8_e8m0fnu)
        if dtype.startswith("float4"):
            dtypes |= dict.fromkeys(("x1_dtype", "x2_dtype"), element)
        weight, scale = npu.npu_dynamic_mx_quant(layer.weight, dst_type=element)
        weight, scale = weight.t(), scale.transpose(0, 1)

        def linear(x: Tensor) -> Tensor:
            codes, token_scale = npu.npu_dynamic_mx_quant(x, dst_type=element)
            return npu.npu_quant_matmul(
                codes,
                weight,
                scale,
                pertoken_scale=token_scale,
                output_dtype=torch.bfloat16,
                group_sizes=[1, 1, 32],
                **dtypes,
            )

        return linear

    def fake(rows: Tensor) -> Tensor:
        """By the OCP Microscaling specification."""
        blocks = rows.float().unflatten(-1, (-1, 32))
        exponent = blocks.abs().amax(-1, keepdim=True).frexp().exponent - math.frexp(largest)[1]
        scale = exponent.clamp(min=-127).float().exp2()
        scaled = (blocks / scale).clamp(-largest, largest)
        ulp = ((scaled.frexp().exponent - 1).clamp(min=least_exponent) - fraction_bits).exp2()
        return ((scaled / ulp).round() * ulp * scale).flatten(-2)

    return Scheme("ascend950", on_npu, lambda layer: _faked(fake(layer.weight), fake))


SCHEMES = {
    "W8A8-static": Scheme("ascend910b", w8a8_static, w8a8_static_faked),
    "W8A8-dynamic": Scheme("ascend910b", w8a8_dynamic, w8a8_dynamic_faked),
    "W4A4": Scheme("ascend910b", w4a4, w4a4_faked),
    "MXFP8": _mx("float8_e4m3fn", fraction_bits=3, least_exponent=-6, largest=448),
    "MXFP4": _mx("float4_e2m1fn_x2", fraction_bits=1, least_exponent=0, largest=6),
}
