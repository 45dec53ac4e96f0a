"""ascq.generate."""

import numpy as np
import pytest
from python_samples import same_bits

import ascq
from ascq import Spec, generate

QUANT = {"x": Spec("float16", (8, 32)), "scale": Spec("float16", (32,))}


def test_a_seed_gives_the_bytes_of_the_command(ascq, tmp_path):
    shapes = "a=bfloat16:4x16", "b=bfloat16:16x8"
    ascq("gen", "matmul_all_reduce", *shapes, "--ranks=2", "--seed=7", "--data=llm", "--out=.")
    specs = {"a": Spec("bfloat16", (4, 16)), "b": Spec("bfloat16", (16, 8))}
    inputs = generate("matmul_all_reduce", specs, ranks=2, seed=7, data="llm")
    assert [a.tobytes() for a in inputs["a"]] == [
        (tmp_path / f"a.rank{rank}.bin").read_bytes() for rank in range(2)
    ]


def test_a_distribution_changes_its_own_input_alone():
    usual = generate("ascend_quant_v2", QUANT, seed=1 << 63)
    changed = generate("ascend_quant_v2", QUANT, seed=1 << 63, distributions={"x": "constant:3"})
    assert same_bits(changed["x"], np.full((8, 32), 3, np.float16))
    assert same_bits(changed["scale"], usual["scale"])
    assert not same_bits(generate("ascend_quant_v2", QUANT)["x"], usual["x"])


def test_an_input_that_all_ranks_must_share_is_drawn_once():
    scales = "comm_quant_scale_1", "comm_quant_scale_2"
    specs = {"x1": Spec("int8", (4, 32)), "x2": Spec("int8", (32, 16))}
    specs |= dict.fromkeys(("dequant_scale", *scales), Spec("bfloat16", (16,)))
    drawn = dict.fromkeys(specs.keys() - {"x1", "x2"}, "uniform:1:2")
    inputs = generate("mm_all_reduce", specs, ranks=2, distributions=drawn)
    assert all(same_bits(*inputs[name]) for name in scales)
    assert not same_bits(*inputs["dequant_scale"])


def test_an_nz_input_is_ready_for_run():
    specs = {"x": Spec("float32", (1, 16, 64), "FRACTAL_NZ"), "scale": Spec("float32", (1,))}
    inputs = generate("ascend_quant_v2", specs, {"dst_type": "int4"})
    assert ascq.plan("ascend_quant_v2", inputs, {"dst_type": "int4"}).tiling_key == 3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": -1}, "seed is -1"),
        ({"data": "edge"}, "edges"),
        ({"distributions": {"x": "gauss"}}, "x: .*gauss"),
        ({"distributions": {"offset": "bits"}}, "offset: .*not among the inputs"),
        ({"inputs": QUANT | {"scale": np.ones(32, np.float16)}}, "scale must be an ascq.Spec"),
    ],
)
def test_a_bad_recipe_is_refused(change, message):
    with pytest.raises(ascq.InvalidError, match=message):
        generate(**{"op": "ascend_quant_v2", "inputs": QUANT} | change)
