"""Weights in FRACTAL_NZ with padding, or with strips of the operator's own."""

import numpy as np
import pytest
from python_samples import same_bits

import ascq

ATTRS = {"dtype": "bfloat16", "transpose_x2": True, "group_size": 2**32 + 2**16 + 32}


def w4a8(depth, layout="ND"):
    pairs = -(-depth // 64)
    specs = {
        "x1": ascq.Spec("float8_e4m3fn", (3, depth)),
        "x2": ascq.Spec("float4_e2m1", (24, depth), layout),
        "scale": ascq.Spec("float8_e8m0", (24, pairs, 2)),
        "pertoken_scale": ascq.Spec("float8_e8m0", (3, pairs, 2)),
    }
    return ascq.generate("quant_matmul", specs, ATTRS, "ascend950")


def product(inputs, **replaced):
    return ascq.run("quant_matmul", inputs | replaced, ATTRS, "ascend950")["y"]


@pytest.mark.parametrize("depth", [72, 64])
def test_strips_of_32_give_the_result_of_the_rows(depth):
    inputs = w4a8(depth)
    rows = inputs["x2"]
    stored = ascq.to_nz(rows, strip=32)
    for x2 in (
        ascq.Tensor(stored, rows.dtype, rows.shape, "FRACTAL_NZ"),
        ascq.Tensor(stored.reshape(-1, 2, 16, 32), rows.dtype, rows.shape, "FRACTAL_NZ"),
        ascq.Tensor(stored.ravel(), rows.dtype, rows.shape, "FRACTAL_NZ", strip=32),
    ):
        assert same_bits(product(inputs, x2=x2), product(inputs))


@pytest.mark.parametrize("depth", [72, 64])
def test_strips_of_64_are_refused_even_where_they_have_as_many_bytes(depth):
    inputs = w4a8(depth)
    x2 = ascq.Tensor(ascq.to_nz(inputs["x2"]), "float4_e2m1", (24, depth), "FRACTAL_NZ")
    with pytest.raises(ascq.InvalidError, match=r"x2: .* ascq.to_nz\(x, strip=32\)"):
        product(inputs, x2=x2)


def test_a_generated_weight_has_the_strips_of_the_kernel():
    inputs = w4a8(72, "FRACTAL_NZ")
    assert inputs["x2"].numpy().shape == (3, 32, 32)
    assert same_bits(product(inputs), product(inputs, x2=ascq.from_nz(inputs["x2"], (24, 72))))


def test_int32_that_packs_int4_has_strips_of_eight_words():
    x1 = np.full((2, 2), 0x11111111, np.int32)
    words = np.full((16, 9), 0x22222222, np.int32)
    x2 = ascq.Tensor(ascq.to_nz(words), "int32", words.shape, "FRACTAL_NZ")
    scale = ascq.trans_quant_param(np.float32([0.5]))
    y = ascq.run("quant_matmul", {"x1": x1, "x2": x2, "scale": scale}, {"dtype": "float16"})["y"]
    assert y.tolist() == [[16 * 1 * 2 * 0.5] * 72] * 2
