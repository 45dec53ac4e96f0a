"""A device that takes another value for an attribute is told which."""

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
