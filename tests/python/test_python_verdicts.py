"""ascq.check and ascq.assert_matches."""

import subprocess
import sys

import en_dtypes
import numpy as np
import pytest
from python_samples import SAMPLES, normal

import ascq

INPUTS = {"x": np.arange(64, dtype=np.float16).reshape(2, 32) + 0.75, "scale": np.float16([1])}


@pytest.mark.parametrize("op", SAMPLES)
def test_a_golden_passes_in_every_form(op):
    inputs, attrs = SAMPLES[op]
    for actual in (ascq.run(op, inputs, attrs), getattr(ascq, op)(**inputs, **attrs)):
        verdict = ascq.check(op, inputs, actual, attrs)
        assert verdict
        assert str(verdict).startswith("PASS")
        assert all(output.identical and not output.wrong for output in verdict.outputs.values())


def test_a_failure_has_the_element_and_its_range():
    y = np.ceil(INPUTS["x"]).astype(np.int8)
    y[1, 5] = 0
    verdict = ascq.check("ascend_quant_v2", INPUTS, {"y": y})
    output = verdict.outputs["y"]
    assert not verdict
    assert (output.identical, output.wrong, output.checked_ranks) == (63, 1, (0,))
    found = output.first
    assert (found.index, found.test, found.value, found.low, found.high) == (
        (1, 5),
        "range",
        0,
        38,
        38,
    )


def test_a_failure_names_the_bug_unless_told_not_to():
    y = INPUTS["x"].astype(np.int8)
    assert ascq.check("ascend_quant_v2", INPUTS, y).hypotheses[0].id == "rounding_mode"
    assert ascq.check("ascend_quant_v2", INPUTS, y, diagnose=False).hypotheses == ()


def test_one_scale_over_more_elements_than_a_window_is_judged_in_parts():
    """silu(32) is 32 in float32, so v is 32 b: 28 at first, then 16, and 30 near the end."""
    x = np.full((4100, 16384), 0.5, np.float16)
    x[:, :8192] = 32
    x[0, 8192], x[4099, 8200] = 0.875, 0.9375
    inputs, attrs = {"x": x}, {"quant_mode": 3, "dst_type_max": 15.0}
    y = np.full((4100, 8192), 8, en_dtypes.hifloat8)
    y[0, 0], y[4099, 8] = 14, 15

    def wrong(scale):
        actual = {"y": y, "y_scale": np.float32([scale])}
        outputs = ascq.check("swiglu_group_quant", inputs, actual, attrs, diagnose=False).outputs
        return outputs["y"].wrong, outputs["y_scale"].wrong

    assert wrong(2) == wrong(2 + 2**-22) == (0, 0)
    assert wrong(16 / 15) == (0, 1)
    y[0, 0] = y[2050, 1] = y[4099, 8191] = 9
    assert wrong(2) == (3, 0)


def test_absent_outputs_and_ranks_go_unchecked():
    inputs, attrs = SAMPLES["all_gather_matmul"]
    c = ascq.run("all_gather_matmul", inputs, attrs)["c"]
    verdict = ascq.check("all_gather_matmul", inputs, {"c": [None, c[1]]}, attrs)
    assert verdict
    assert [output.checked_ranks for output in verdict.outputs.values()] == [(1,), ()]
    with pytest.raises(ascq.InvalidError):
        ascq.check("all_gather_matmul", inputs, {}, attrs)


def test_outputs_may_come_as_packed_tensors():
    inputs = {"x": normal((3, 256))}
    attrs = {"quant_mode": 1, "dst_type": "float4_e2m1", "round_scale": True}
    y, y_scale, _ = ascq.swiglu_group_quant(**inputs, **attrs)
    pairs = y.view(np.uint8)[:, 0::2] | y.view(np.uint8)[:, 1::2] << 4
    assert ascq.check(
        "swiglu_group_quant", inputs, (pairs, y_scale.view(np.uint8).reshape(3, 4)), attrs
    )
    with pytest.raises(ascq.InvalidError, match=r"actual y: it is uint8 \[64, 3\]"):
        ascq.check("swiglu_group_quant", inputs, pairs.T, attrs)
    with pytest.raises(ascq.InvalidError, match="no output y_origin"):
        ascq.check("swiglu_group_quant", inputs, {"y_origin": y}, attrs)


def test_an_empty_tensor_stands_only_for_an_output_that_the_call_lacks():
    inputs, empty = {"x": normal((3, 256))}, np.empty(0, np.float16)
    y, y_scale, _ = ascq.swiglu_group_quant(**inputs)
    assert ascq.check("swiglu_group_quant", inputs, (y, y_scale, empty))
    with pytest.raises(ascq.InvalidError, match="actual y_origin"):
        ascq.check("swiglu_group_quant", inputs, (y, y_scale, empty), {"output_origin": True})
    inputs = {"a": [normal((2, 4))] * 2, "b": normal((4, 3))}
    actual = {"c": ascq.all_gather_matmul(**inputs).c, "gather_a": [empty, empty]}
    assert ascq.check("all_gather_matmul", inputs, actual)


def test_pytest_prints_the_diagnosis_at_the_tests_own_line(tmp_path):
    (tmp_path / "test_kernel.py").write_text("""
import ascq, numpy as np
inputs = {"x": np.arange(64, dtype=np.float16) + 0.75, "scale": np.float16([1])}
def test_right():
    ascq.assert_matches("ascend_quant_v2", inputs, np.arange(1, 65, dtype=np.int8))
def test_truncating():
    ascq.assert_matches("ascend_quant_v2", inputs, np.arange(64, dtype=np.int8))
""")
    command = [sys.executable, "-m", "pytest", "--color=no", tmp_path]
    output = subprocess.run(command, capture_output=True, text=True).stdout
    assert "1 failed, 1 passed" in output
    assert "AssertionError: FAIL" in output
    assert "trunc" in output.split("AssertionError: FAIL")[1]
    assert "_check.py" not in output


@pytest.mark.parametrize(
    ("first", "codes", "scale"),
    [(np.inf, [0, 0], np.inf), (2.0**-130, [127, -128], 0)],
    ids=["infinite", "subnormal"],
)
def test_an_extreme_amax_leaves_the_910b_one_scale_and_one_row(first, codes, scale):
    x = np.float32([[first, -min(first, 1.0)]]).astype("bfloat16")

    def passes(codes, scale):
        actual = {"y": np.int8([codes]), "scale": np.float32([scale])}
        return ascq.check("dynamic_quant", {"x": x}, actual, key=0)

    assert passes(codes, scale)
    assert not any(passes(codes, wrong) for wrong in (np.nan, -np.inf, 1))
    assert not passes([5, codes[1]], scale)


def test_a_subnormal_over_a_subnormal_is_kept_zero_or_saturated_and_nothing_between():
    inputs = {"x": np.float32([5 * 2.0**-140]), "scales": np.float32([2.0**-140])}
    passing = [
        code
        for code in range(-128, 128)
        if ascq.check("quantize", inputs, np.int8([code]), {"dtype": "int8"})
    ]
    assert passing == [0, 5, 127]
