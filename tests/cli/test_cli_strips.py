"""Weights in FRACTAL_NZ with padding, or with strips of the operator's own; a 64-bit attribute."""

import json
import os

import numpy as np
import pytest

MX_GROUPS = 2**32 + 2**16 + 32


def w4a8(depth, x2="float4_e2m1:24x{}:nz"):
    pairs = -(-depth // 64)
    return [
        "quant_matmul",
        f"x1=float8_e4m3fn:3x{depth}",
        f"x2={x2.format(depth)}",
        f"scale=float8_e8m0:24x{pairs}x2",
        f"pertoken_scale=float8_e8m0:3x{pairs}x2",
        *f"dtype=bfloat16 transpose_x2=true group_size={MX_GROUPS} --soc ascend950".split(),
    ]


def test_a_64_bit_attribute_survives_a_case_file(ascq, tmp_path):
    ascq("gen", *w4a8(64), "--out", "case")
    case = json.loads((tmp_path / "case/case.json").read_text())
    assert case["attrs"]["group_size"] == MX_GROUPS
    assert "a 64-bit integer" in ascq.refusal("plan", *w4a8(64)[:5], f"group_size={2**63}")


def test_the_weight_of_w4a8_has_strips_of_32_elements_with_zeros_for_padding(ascq, tmp_path):
    ascq("gen", *w4a8(72), "--out", "case")
    strips = np.fromfile(tmp_path / "case/x2.bin", np.uint8).reshape(3, 32, 16)
    assert strips[:, :24, :4].any(axis=(1, 2)).all()
    assert not strips[:, 24:].any()
    assert not strips[2, :, 4:].any()


@pytest.mark.parametrize("depth", [72, 64])
@pytest.mark.parametrize("kind", ["bin", "npy", "safetensors"])
def test_such_a_weight_is_read_back_and_gives_the_result_of_its_rows(ascq, tmp_path, depth, kind):
    ascq("gen", *w4a8(depth), "--format", kind, "--out", "nz")
    ascq("run", "nz", "--format", kind, "--out", "again")
    ascq(
        "cast",
        f"float4_e2m1:24x{depth}:nz:nz/x2.{kind}",
        "nz/rows.bin",
        "--strip",
        "32",
        "--layout",
        "nd",
    )
    case = json.loads((tmp_path / "nz/case.json").read_text())
    case["inputs"]["x2"] = {"dtype": "float4_e2m1", "shape": [24, depth], "file": "rows.bin"}
    (tmp_path / "nz/rows.json").write_text(json.dumps(case))
    ascq("run", "nz/rows.json", "--format", kind, "--out", "nd")
    assert (
        len({(tmp_path / each / f"y.{kind}").read_bytes() for each in ("nz", "again", "nd")}) == 1
    )


def test_a_file_with_strips_of_64_is_refused(ascq, tmp_path):
    ascq("gen", *w4a8(64), "--format", "npy", "--out", "case")
    np.save(tmp_path / "case/x2.npy", np.zeros((1, 32, 32), np.uint8))
    assert "strips of 32 elements, not of 64" in ascq.refusal("run", "case", "--out", "out")


def test_gen_knows_such_a_weight_for_its_own_by_its_bytes(ascq, tmp_path):
    ascq("gen", *w4a8(72), "--out", "case")
    os.utime(tmp_path / "case/x2.bin", (2e9, 2e9))
    before = (tmp_path / "case/x2.bin").read_bytes()
    ascq("gen", *w4a8(72), "--seed", "1", "--out", "case")
    assert (tmp_path / "case/x2.bin").read_bytes() != before
