"""Warnings of passes that prove little, and of inputs that seem a mistake."""

import numpy as np
import pytest
from python_samples import normal

import ascq

pytestmark = pytest.mark.filterwarnings("error::ascq.CaveatWarning")

ONE = np.float16([1])
ZEROS = np.zeros((64, 256), np.int8)
CONSTANT = "ascend_quant_v2", {"x": np.float16(ZEROS), "scale": ONE}, ZEROS


def test_a_pass_that_proves_much_has_no_warning():
    y = np.arange(-128, 128).astype(np.int8).repeat(4)
    call = "ascend_quant_v2", {"x": np.float16(y), "scale": ONE}, y
    verdict = ascq.check(*call, strict=True)
    assert verdict and verdict.warnings == ()
    assert verdict.outputs["y"].tested_share == 1
    assert verdict.outputs["y"].commonest_share < 0.02
    ascq.assert_matches(*call)


def test_a_constant_golden_passes_with_a_warning_in_its_report():
    verdict = ascq.check(*CONSTANT)
    (caveat,) = verdict.warnings
    assert verdict and caveat.words in verdict.report
    assert verdict.outputs["y"].commonest_share == 1


def test_elements_that_may_be_anything_are_not_counted_as_tested():
    a = np.array([[1, 1], [3e38, 3e38]], ascq.dtype("bfloat16"))
    inputs = {"a": [a], "b": np.ones((2, 1), a.dtype)}
    verdict = ascq.check("matmul_all_reduce", inputs, [np.array([[2], [-7]], a.dtype)])
    assert verdict.warnings
    assert verdict.outputs["c"].tested_share == 0.5


def test_assert_matches_issues_the_verdicts_warnings_at_the_callers_line():
    (caveat,) = ascq.check(*CONSTANT).warnings
    with pytest.warns(ascq.CaveatWarning) as issued:
        ascq.assert_matches(*CONSTANT)
    expected = f"ascend_quant_v2: {caveat.words} [{caveat.id}]"
    assert [(str(one.message), one.filename) for one in issued] == [(expected, __file__)]


def test_strict_fails_a_pass_that_has_a_warning():
    assert not ascq.check(*CONSTANT, strict=True)
    with pytest.raises(AssertionError, match=r"^FAIL"):
        ascq.assert_matches(*CONSTANT, strict=True)


def test_running_sums_given_as_counts_are_warned_of_at_the_callers_line():
    x, attrs = normal((64, 256)), {"quant_mode": 1, "round_scale": True}
    inputs = {"x": x, "group_index": np.int64([16, 32, 48, 64])}
    with pytest.warns(ascq.CaveatWarning, match=r"group_index.*\[running_sums]$") as issued:
        outputs = ascq.run("swiglu_group_quant", inputs, attrs)
        ascq.swiglu_group_quant(**inputs, **attrs)
    assert [one.filename for one in issued] == [__file__] * 2
    verdict = ascq.check("swiglu_group_quant", inputs, outputs, attrs)
    assert "running_sums" in [caveat.id for caveat in verdict.warnings]
    ascq.swiglu_group_quant(x, group_index=np.int64([16] * 4), **attrs)
