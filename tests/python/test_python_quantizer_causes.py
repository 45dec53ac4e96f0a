"""A quantizer's faulty output is told its cause."""

import numpy as np
import pytest
from python_samples import normal

import ascq

X = {"x": normal((16, 128), "bfloat16")}
GROUPED = {**X, "group_index": [16]}
CLAMPED = {"quant_mode": "dynamic", "swiglu_mode": 2}
E4M3 = {"dst_type": "float8_e4m3fn"}
HIFLOAT8 = {"dst_type": "hifloat8", "dst_type_max": 15}
BOUNDED = {**E4M3, "scale_alg": 1, "max_low_bound": 9}
TO_9 = {"scale_alg": 2, "dst_type_max": 9}


@pytest.mark.parametrize(
    ("op", "inputs", "attrs", "taken", "cause"),
    [
        ("dynamic_quant", X, HIFLOAT8, {"dst_type_max": 0}, "dst_type_max_ignored"),
        ("dynamic_mx_quant", X, E4M3, {"scale_alg": 1}, "other_scale_alg"),
        ("dynamic_mx_quant", X, BOUNDED, {"max_low_bound": 0}, "max_low_bound_ignored"),
        ("dynamic_mx_quant", X, TO_9, {"dst_type_max": 0}, "dst_type_max_ignored"),
        ("dequant_swiglu_quant", GROUPED, CLAMPED, {"activate_left": True}, "swapped_halves"),
        ("dequant_swiglu_quant", GROUPED, CLAMPED, {"swiglu_mode": 0}, "other_swiglu_mode"),
        ("dequant_swiglu_quant", GROUPED, CLAMPED, {"glu_bias": 0}, "glu_attribute_ignored"),
    ],
)
def test_a_misread_attribute_is_named_first(op, inputs, attrs, taken, cause):
    soc = "ascend950" if op == "dynamic_quant" else None
    actual = ascq.run(op, inputs, {**attrs, **taken}, soc)
    verdict = ascq.check(op, inputs, attrs=attrs, soc=soc, actual=actual)
    assert [hypothesis.id for hypothesis in verdict.hypotheses][:1] == [cause]


RANDOM = np.random.default_rng(1)
ROWS = RANDOM.normal(size=(64, 136)).astype(np.float16)
ROWS[::4, -1] = 20  # An amax in the last vector.
SMOOTH = RANDOM.uniform(0.5, 2, size=136).astype(np.float16)


def first_cause(op, inputs, actual, attrs=None):
    verdict = ascq.check(op, inputs, attrs=attrs, actual=actual)
    assert not verdict.passed
    return verdict.hypotheses[0].id if verdict.hypotheses else None


def to_int8(values):
    return np.clip(np.rint(values), -128, 127).astype(np.int8)


@pytest.mark.parametrize(
    ("cause", "reduced", "top", "stored"),
    [
        ("amax_without_tail", lambda v: v[:, :128], 127, lambda scale: scale),
        ("amax_before_scale", lambda v: ROWS.astype(np.float32), 127, lambda scale: scale),
        ("wrong_top", lambda v: v, 128, lambda scale: scale),
        ("inverted_scale", lambda v: v, 127, lambda scale: 1 / scale),
        ("constant_factor", lambda v: v, 101, lambda scale: scale),
    ],
)
def test_a_known_fault_of_a_scale_is_named_and_another_is_described(cause, reduced, top, stored):
    v = ROWS.astype(np.float32) * SMOOTH
    amax = np.abs(reduced(v)).max(axis=1)
    actual = {"y": to_int8(v * (top / amax)[:, None]), "scale": stored(amax * np.float32(1 / top))}
    assert first_cause("dynamic_quant", {"x": ROWS, "smooth_scales": SMOOTH}, actual) == cause


@pytest.mark.parametrize(
    ("cause", "kernel"),
    [
        ("missing_offset", lambda q, offset: q),
        ("negated_offset", lambda q, offset: q - offset),
        ("offset_after_rounding", lambda q, offset: np.rint(q) + offset),
    ],
)
def test_a_fault_of_a_computed_offset_is_named(cause, kernel):
    x = ROWS.astype(np.float32)
    scale = np.ptp(x, axis=1) / np.float32(255)
    offset = 127 - x.max(axis=1) / scale
    y = to_int8(kernel(x * (1 / scale)[:, None], offset[:, None]))
    actual = {"y": y, "scale": scale, "offset": offset}
    assert first_cause("dynamic_quant", {"x": ROWS}, actual, {"is_symmetrical": False}) == cause


def test_groups_that_end_late_are_named():
    inputs = {"x": ROWS, "smooth_scales": ROWS[:3]}
    actual = ascq.run("dynamic_quant", {**inputs, "group_index": np.int32([11, 31, 64])})
    inputs["group_index"] = np.int32([10, 30, 64])
    assert first_cause("dynamic_quant", inputs, actual) == "group_edge"


def test_an_int32_bias_that_follows_the_scales_is_named():
    random = np.random.default_rng(2)
    bias = random.integers(-3, 4, size=136, dtype=np.int32)
    x = random.integers(-500, 500, size=(8, 136), dtype=np.int32)
    inputs = {"x": x, "weight_scale": np.full(136, 0.01, np.float32)}
    attrs = {"quant_mode": "dynamic"}
    actual = ascq.run("dequant_swiglu_quant", {**inputs, "bias": bias.astype(np.float32)}, attrs)
    cause = first_cause("dequant_swiglu_quant", {**inputs, "bias": bias}, actual, attrs)
    assert cause == "bias_after_scale"


def test_a_gate_that_is_clamped_from_below_is_named():
    x = np.random.default_rng(3).integers(-300, 300, size=(8, 128), dtype=np.int32)
    inputs = {"x": x, "weight_scale": np.full((1, 128), 1 / 64, np.float32), "group_index": [8]}
    attrs = {**CLAMPED, "clamp_limit": 1}
    actual = ascq.run("dequant_swiglu_quant", {**inputs, "x": x.clip(-64, 64)}, attrs)
    assert first_cause("dequant_swiglu_quant", inputs, actual, attrs) == "wrong_clamp"
