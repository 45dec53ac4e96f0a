"""Rows of the vendor's matmul kernels and aclnn calls, which order their arguments otherwise."""

import numpy as np
import pytest
from suite_lists import attr, case_in, plan, tensor, write_atk, write_ttk


def kernel_row(name, tensors, output, **attributes):
    """Each tensor is a dtype and a shape, or None."""
    return {
        "testcase_name": "row",
        "op_name": name,
        "input_shapes": tuple(each and each[1] for each in tensors),
        "input_dtypes": tuple(each[0] if each else "int8" for each in tensors),
        "output_dtypes": output,
        "attributes": attributes,
    }


def aclnn_row(name, tensors, **attributes):
    row = kernel_row(name, tensors, None, **attributes)
    return {
        "testcase_name": "row",
        "api_name": name,
        "tensor_view_shapes": row["input_shapes"],
        "tensor_dtypes": row["input_dtypes"],
        "attributes": attributes,
    }


def made(ascq, tmp_path, row):
    ascq("suite", write_ttk(tmp_path, [row]), "--out", "out")
    return case_in(tmp_path / "out/row")


def shapes(case):
    return {name: tuple(each["shape"]) for name, each in case["inputs"].items()}


def cause(ascq, tmp_path, row):
    (refused,) = plan(ascq, write_ttk(tmp_path, [row]), status=2)
    return refused["message"]


X, W = ("int8", (3, 32)), ("int8", (32, 16))
BY_ROW, BY_COLUMN, BIAS = ("float32", (3,)), ("float32", (16,)), ("int32", (16,))
W4A8 = [
    ("float8_e4m3fn", (3, 96)),
    ("float4_e2m1", (3, 1, 16, 32)),
    None,
    ("float8_e8m0", (3, 2, 2)),
    ("float8_e8m0", (8, 2, 2)),
]


def test_the_output_gives_the_dtype_whatever_the_attribute_says(ascq, tmp_path):
    row = kernel_row("quant_batch_matmul_v3", [X, W, BY_COLUMN], ("bfloat16",), dtype=1)
    assert made(ascq, tmp_path, row)["outputs"]["y"]["dtype"] == "bfloat16"


def test_the_range_of_a_packed_scale_is_that_of_its_multiplier(ascq, tmp_path):
    row = kernel_row("quant_batch_matmul_v3", [X, W, ("uint64", (16,))], ("float16",))
    made(ascq, tmp_path, row | {"input_data_ranges": ((2, 2), (3, 3), (0.25, 0.25))})
    assert set(np.fromfile(tmp_path / "out/row/y.bin", np.float16)) == {2 * 3 * 32 / 4}


def test_the_fourth_kernel_has_its_own_order_and_e8m0_gets_a_positive_range(ascq, tmp_path):
    attrs = {"dtype": -1, "compute_type": -1, "transpose_x2": True, "group_size": 32}
    row = kernel_row("quant_batch_matmul_v4", W4A8 + [None] * 5, ("bfloat16",), **attrs)
    row["input_ori_shapes"] = (None, (8, 96))
    row["input_formats"] = ("ND", "FRACTAL_NZ", *["ND"] * 8)
    case = made(ascq, tmp_path, row | {"input_data_ranges": ((-4, 4),)})
    assert shapes(case) == {
        "x1": (3, 96),
        "x2": (8, 96),
        "scale": (8, 2, 2),
        "pertoken_scale": (3, 2, 2),
    }
    codes = np.fromfile(tmp_path / "out/row/scale.bin", np.uint8)
    assert 127 - 8 <= codes.min() < codes.max() <= 127 + 2


def test_an_input_of_a_variant_that_is_left_out_is_refused_by_name(ascq, tmp_path):
    row = kernel_row("quant_batch_matmul_v4", [*W4A8, ("uint64", (1, 8))], ("bfloat16",))
    assert "y_scale is given" in cause(ascq, tmp_path, row)


@pytest.mark.parametrize(
    ("call", "tensors"),
    [
        ("aclnnQuantMatmulV4", [BY_COLUMN, None, BY_ROW, BIAS]),
        ("aclnnQuantMatmulV5", [BY_ROW, BY_COLUMN, None, None, None, None, BIAS]),
    ],
)
def test_each_aclnn_call_has_its_own_order(ascq, tmp_path, call, tensors):
    row = aclnn_row(call, [X, W, *tensors, ("fp16", (3, 16))], transposeX2=False)
    case = made(ascq, tmp_path, row)
    assert [shapes(case)[name] for name in ("scale", "pertoken_scale")] == [(16,), (3,)]
    assert (case["inputs"]["bias"]["dtype"], case["attrs"]["dtype"]) == ("int32", "float16")


def test_an_atk_list_of_quant_matmul_is_refused_for_its_dummy_inputs(ascq, tmp_path):
    listed = write_atk(tmp_path, "QuantMatmulV4", [tensor("x1", [3, 32], [-1, 1], "int8")])
    assert "dummy inputs" in plan(ascq, listed, status=2)[0]["message"]


GROUPS = {"split_item": 3, "group_type": 0, "dtype": 0, "tuning_config": [0]}
ENDS = ("int64", (2,))


def grouped_row(weights):
    lists = [(("int8",), ((3, 32),)), (("int8",), weights), ("int32", ((0,),))]
    scales = [("bfloat16", ((2, 16),)), None, None, None, ENDS, BY_ROW]
    return kernel_row("grouped_matmul", lists + scales, (("bfloat16",),), **GROUPS)


def test_a_list_of_one_tensor_is_that_tensor_and_an_empty_one_is_none(ascq, tmp_path):
    case = made(ascq, tmp_path, grouped_row(((2, 32, 16),)))
    assert list(shapes(case)) == ["x", "weight", "group_list", "scale", "per_token_scale"]
    assert case["outputs"]["y"]["dtype"] == "bfloat16"


def test_a_list_of_several_tensors_is_refused(ascq, tmp_path):
    assert "weight: it is a list of several" in cause(ascq, tmp_path, grouped_row(((32, 16),) * 2))


def test_the_name_of_a_swiglu_kernel_gives_its_version(ascq, tmp_path):
    weight, scale, outputs = ("int8", (2, 32, 128)), ("float32", (2, 128)), ("int8", "float32")
    first = kernel_row(
        "grouped_matmul_swiglu_quant", [X, weight, scale, BY_ROW, None, ENDS], outputs
    )
    second = kernel_row(
        "grouped_matmul_swiglu_quant_v2", [X, BY_ROW, ENDS, weight, scale], outputs, quant_dtype=0
    )
    assert [row["tiling_key"] for row in plan(ascq, write_ttk(tmp_path, [first, second]))] == [0, 3]


def test_the_fourth_quantized_all_reduce_has_the_scale_of_x1_first(ascq, tmp_path):
    tensors = [X, W, None, None, BY_ROW, BY_COLUMN, None, None, ("fp16", (3, 16))]
    attrs = {"group": "g", "reduceOp": "sum", "streamMode": 1, "groupSize": 0, "world_size": 2}
    case = made(ascq, tmp_path, aclnn_row("aclnnQuantMatmulAllReduceV4", tensors, **attrs))
    assert (case["op"], case["ranks"]) == ("mm_all_reduce", 2)
    assert [shapes(case)[name] for name in ("dequant_scale", "pertoken_scale")] == [(16,), (3,)]


def scatter_row(**attrs):
    tensors = [("bf16", (4, 256)), ("bf16", (256, 16)), None, None, None, None]
    attrs = {"rank_size": 2, "comm_mode": "aicpu", "y_dtype": 28, "is_amax_out": False} | attrs
    return kernel_row("matmul_reduce_scatter_v2", tensors, ("bf16", "fp32"), **attrs)


def test_a_collective_kernel_may_have_attributes_that_change_nothing(ascq, tmp_path):
    case = made(ascq, tmp_path, scatter_row())
    assert (case["op"], case["attrs"]["comm_mode"]) == ("mm_reduce_scatter", "ai_cpu")
    assert case["outputs"]["y"]["shape"] == [2, 16]


def test_such_an_attribute_with_another_value_is_refused_by_name(ascq, tmp_path):
    assert "is_amax_out" in cause(ascq, tmp_path, scatter_row(is_amax_out=True))


def test_an_atk_list_of_a_collective_goes_by_names(ascq, tmp_path):
    inputs = [
        tensor("x1", [4, 256], [-1, 1]),
        tensor("x2", [256, 16], [-1, 1]),
        attr("streamMode", [0, 1]),
        attr("gatherIndex", [0]),
        tensor("output", [8, 16], [-1, 1]),
    ]
    (row,) = plan(ascq, write_atk(tmp_path, "AllGatherMatmul", inputs), "--ranks", "2")
    assert (row["status"], row["message"]) == ("ok", "")


def made_input(ascq, tmp_path, tensors, name, dtype, **columns):
    row = kernel_row("quant_matmul", tensors, "float16") | columns
    (made,) = ascq.json("suite", write_ttk(tmp_path, [row]), "--out", "out")["rows"]
    return np.fromfile(tmp_path / f"out/row/{name}.bin", dtype), made["message"]


def integer_matmul(k, n):
    return [("int8", (2, k)), ("int8", (k, n)), ("uint64", (n,)), None, ("int32", (n,))]


NZ_WEIGHT = ("ND", "FRACTAL_NZ", "ND", "ND", "ND")


@pytest.mark.parametrize(("k", "n"), [(2, 3), (16, 64)])
def test_given_values_go_to_their_places_in_fractals(ascq, tmp_path, k, n):
    weight = np.arange(k * n).reshape(k, n) % 127 + 1
    columns = {"attributes": {"x2": weight.tolist()}, "input_formats": NZ_WEIGHT}
    stored, _ = made_input(ascq, tmp_path, integer_matmul(k, n), "x2", np.int8, **columns)
    padded = np.pad(weight, ((0, -k % 16), (0, -n % 32)))
    assert stored.tolist() == padded.reshape(16, -1, 32).transpose(1, 0, 2).ravel().tolist()


def test_the_values_of_a_range_are_not_lost_in_the_padding(ascq, tmp_path):
    ranges = ((1, 2), (1, 2, 50, 60, 70), (1, 2), None, (1, 2))
    columns = {"input_data_ranges": ranges, "input_formats": NZ_WEIGHT}
    stored, _ = made_input(ascq, tmp_path, integer_matmul(4, 3), "x2", np.int8, **columns)
    assert {50, 60, 70} < set(stored.reshape(16, 32)[:4, :3].ravel())


@pytest.mark.parametrize(
    ("name", "dtype", "values"),
    [("bias", np.int32, [2**24 + 1, -(2**31)]), ("scale", np.uint64, [2**46 + 0x3F800000] * 2)],
)
def test_wide_integers_are_stored_as_they_are_given(ascq, tmp_path, name, dtype, values):
    stored, _ = made_input(
        ascq, tmp_path, integer_matmul(16, 2), name, dtype, attributes={name: values}
    )
    assert stored.tolist() == values


@pytest.mark.parametrize(
    ("name", "value"), [("x2", 300), ("x2", 1.5), ("bias", 2**31), ("scale", 0.5)]
)
def test_a_given_value_that_an_integer_does_not_hold_is_refused(ascq, tmp_path, name, value):
    row = kernel_row("quant_matmul", integer_matmul(1, 2), "float16", **{name: [1, value]})
    (refused,) = plan(ascq, write_ttk(tmp_path, [row]), status=2)
    assert f"{name} has the value {value}, but each must be an integer" in refused["message"]


def test_such_a_value_of_a_range_gets_a_note(ascq, tmp_path):
    ranges = ((1, 2), (1, 2), (1, 2, 0.5), None, (1, 2))
    _, note = made_input(
        ascq, tmp_path, integer_matmul(16, 2), "scale", np.uint64, input_data_ranges=ranges
    )
    assert "scale is uint64, which does not hold the value 0.5 of its range" in note
