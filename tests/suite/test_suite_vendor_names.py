"""Rows under the names and defaults of the vendor's kernels and aclnn calls."""

import numpy as np
import pytest
from suite_lists import attr, case_in, plan, tensor, write_atk, write_ttk

DYNAMIC = {
    "testcase_name": "row",
    "op_name": "dynamic_quant",
    "input_shapes": ((9, 64), (3, 64), (3,)),
    "input_dtypes": ("float16", "float16", "int32"),
    "input_data_ranges": ((-2, 2), (1, 2), (100, 200)),
}


def made(ascq, tmp_path, row):
    ascq("suite", write_ttk(tmp_path, [row]), "--out", "out")
    return tmp_path / "out/row"


@pytest.mark.parametrize(
    ("kernel", "attrs", "has_offset"),
    [
        ("dynamic_quant", {}, False),
        ("dynamic_quant_v2", {}, True),
        ("DynamicQuantV2", {"is_symmetrical": True}, False),
    ],
)
def test_the_second_dynamic_quant_is_asymmetric_by_default(
    ascq, tmp_path, kernel, attrs, has_offset
):
    case = case_in(made(ascq, tmp_path, {**DYNAMIC, "op_name": kernel, "attributes": attrs}))
    assert ("offset" in case["outputs"]) == has_offset


@pytest.mark.parametrize(
    ("call", "shapes", "dtypes", "has_offset"),
    [
        ("aclnnDynamicQuant", ((9, 64), (9,)), ("int8", "fp32"), False),
        (
            "aclnnDynamicQuantV2",
            (None, (9, 64), (9,), None),
            ("int32", "int8", "fp32", "fp32"),
            False,
        ),
        (
            "aclnnDynamicQuantV2",
            (None, (9, 64), (9,), (9,)),
            ("int32", "int8", "fp32", "fp32"),
            True,
        ),
    ],
)
def test_an_aclnn_call_is_asymmetric_if_it_has_an_offset(
    ascq, tmp_path, call, shapes, dtypes, has_offset
):
    row = {
        "testcase_name": "row",
        "api_name": call,
        "tensor_view_shapes": ((9, 64), (64,), *shapes),
        "tensor_dtypes": ("fp16", "fp16", *dtypes),
    }
    case = case_in(made(ascq, tmp_path, row))
    assert list(case["inputs"]) == ["x", "smooth_scales"]
    assert ("offset" in case["outputs"]) == has_offset


def test_int32_group_ends_are_valid_whatever_their_range(ascq, tmp_path):
    ends = np.fromfile(made(ascq, tmp_path, DYNAMIC) / "group_index.bin", np.int32).tolist()
    assert (ends, ends[-1]) == (sorted(ends), 9)


def test_a_row_may_give_int32_group_ends(ascq, tmp_path):
    folder = made(ascq, tmp_path, {**DYNAMIC, "attributes": {"group_index": [2, 2, 9]}})
    assert np.fromfile(folder / "group_index.bin", np.int32).tolist() == [2, 2, 9]


@pytest.mark.parametrize("end", [8.5, 2**32 + 9])
def test_a_group_end_that_int32_cannot_hold_is_refused(ascq, tmp_path, end):
    listed = write_ttk(tmp_path, [{**DYNAMIC, "attributes": {"group_index": [2, 2, end]}}])
    assert "an integer that int32 holds" in ascq.refusal("suite", listed, "--out", "out")


def test_the_int32_of_quantize_is_not_packed(ascq, tmp_path):
    row = {
        "testcase_name": "row",
        "op_name": "quantize",
        "input_shapes": ((2, 3), (1,)),
        "input_dtypes": "'float32'",
        "input_data_ranges": ((50, 50), (0.5, 0.5)),
        "attributes": {"dtype": "torch.qint32"},
    }
    assert np.fromfile(made(ascq, tmp_path, row) / "y.bin", np.int32).tolist() == [100] * 6


def test_atk_has_its_own_name_for_smooth_scales(ascq, tmp_path):
    inputs = [tensor("x", [4, 64], [-1, 1]), tensor("smoothScaleOptional", [64], [1, 2])]
    ascq("suite", write_atk(tmp_path, "DynamicQuant", inputs), "--out", "out")
    assert list(case_in(tmp_path / "out/DynamicQuant_0")["inputs"]) == ["x", "smooth_scales"]


def test_an_atk_list_with_dummy_inputs_is_refused_for_that(ascq, tmp_path):
    inputs = [tensor("x", [4, 64], [-1, 1]), attr("quantModeOptional", ["dynamic"])]
    (row,) = plan(ascq, write_atk(tmp_path, "DequantSwigluQuant", inputs), status=2)
    assert "dummy inputs" in row["message"]
