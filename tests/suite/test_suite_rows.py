"""A row of each kind of list becomes the case that it describes."""

import json

import numpy as np
import pytest
from suite_lists import (
    MC2_OPTIONS,
    QUANT,
    SWIGLU,
    attr,
    case_in,
    flat_quant,
    plan,
    tensor,
    values_of,
    write_atk,
    write_ttk,
)

HIFLOAT8 = {**QUANT, "attributes": {"dst_type": 34}}


def test_a_kernel_row_gives_its_shapes_attributes_ranges_and_golden(ascq, tmp_path):
    ascq("suite", write_ttk(tmp_path, [QUANT]), "--out", "out")
    folder = tmp_path / "out/plain"
    case = case_in(folder)
    assert case["attrs"] == {
        "sqrt_mode": False,
        "round_mode": "floor",
        "dst_type": "int8",
        "axis": -1,
    }
    assert {name: each["shape"] for name, each in case["inputs"].items()} == {
        "x": [4, 64],
        "scale": [64],
    }
    x, scale = values_of(folder, "x"), values_of(folder, "scale")
    assert -8 <= x.min() < -7 and 7 < x.max() <= 8 and scale.min() >= 1 and scale.max() <= 2
    assert np.array_equal(np.fromfile(folder / "y.bin", np.int8), np.floor(x * np.tile(scale, 4)))


def test_one_dtype_and_one_range_serve_all_inputs(ascq, tmp_path):
    row = {**QUANT, "input_dtypes": "('bf16',)", "input_data_ranges": "((3, 4),)"}
    ascq("suite", write_ttk(tmp_path, [row]), "--out", "out")
    assert case_in(tmp_path / "out/plain")["inputs"]["scale"]["dtype"] == "bfloat16"
    assert values_of(tmp_path / "out/plain", "scale").min() >= 3


def test_further_values_of_a_range_each_appear(ascq, tmp_path):
    row = {**QUANT, "input_data_ranges": "((1, 2, 0, -float('inf'), nan, 77), (5, 5))"}
    ascq("suite", write_ttk(tmp_path, [row]), "--out", "out")
    x = values_of(tmp_path / "out/plain", "x")
    np.testing.assert_array_equal(x[~((x >= 1) & (x <= 2))], [0, -np.inf, np.nan, 77])
    assert set(values_of(tmp_path / "out/plain", "scale")) == {5}


def test_a_lone_range_may_start_at_infinity_and_one_that_starts_with_none_gets_a_note(
    ascq, tmp_path
):
    rows = [
        {**QUANT, "input_data_ranges": "(float('-inf'), 1)"},
        {**QUANT, "testcase_name": "open", "input_data_ranges": (None, 1, None)},
    ]
    report = ascq.json("suite", write_ttk(tmp_path, rows), "--out", "out")
    assert np.isinf(values_of(tmp_path / "out/plain", "x")).sum() == 1
    assert "are read as one for each input" in report["rows"][1]["message"]


def test_ranks_may_be_an_attribute_on_the_command_line(ascq, tmp_path):
    (tmp_path / "shapes.csv").write_text("M,K,N\n8,256,8\n")
    options = ["--op", "matmul_reduce_scatter", "--dtype", "bf16", "--ranks", 4, "world_size=4"]
    ascq("suite", "shapes.csv", *options, "--out", "out")
    (case,) = (tmp_path / "out").glob("*/case.json")
    assert case_in(case.parent)["ranks"] == 4


def test_group_counts_are_valid_whatever_their_range_or_else_as_listed(ascq, tmp_path):
    attributes = {**SWIGLU["attributes"], "group_index": [1, 0, 4]}
    rows = [SWIGLU, {**SWIGLU, "testcase_name": "listed", "attributes": attributes}]
    report = ascq.json("suite", write_ttk(tmp_path, rows), "--out", "out")
    counts = values_of(tmp_path / "out/mx", "group_index")
    assert counts.min() >= 0 and 0 < counts.sum() <= 6
    assert "valid counts" in report["rows"][0]["message"]
    assert list(values_of(tmp_path / "out/listed", "group_index")) == [1, 0, 4]


def test_a_frameworks_dtype_is_read_without_its_underscore(ascq, tmp_path):
    float4 = {
        "api_name": "aclnnFlatQuantV2",
        "tensor_view_shapes": ((2, 16, 16), (16, 16), (16, 16), (2, 256), (2, 4, 2)),
        "tensor_dtypes": ("bf16", "bf16", "bf16", "Float4E2M1FN", "Float8E8M0FNU"),
    }
    assert [row["status"] for row in plan(ascq, write_ttk(tmp_path, [float4]))] == ["ok"]


def test_an_aclnn_row_has_its_outputs_among_its_tensors(ascq, tmp_path):
    swiglu = {
        "api_name": "aclnnSwigluGroupQuant",
        "tensor_view_shapes": ((2, 256), None, None, None, (2, 128), (2, 1), (2, 128)),
        "tensor_dtypes": ("fp16", "fp32", "int64", "fp32", "float8_e5m2", "fp32", "fp16"),
        "attributes": {"dstType": 35, "quantMode": 0, "outputOrigin": True},
        "output_tensor_indexes": (4, 5),
    }
    float4 = {
        "api_name": "aclnnFlatQuantV2",
        "tensor_view_shapes": ((2, 16, 16), (16, 16), (16, 16), (2, 256), (2, 4, 2)),
        "tensor_dtypes": ("bf16", "bf16", "bf16", "float4_e2m1", "float8_e8m0"),
    }
    assert plan(ascq, write_ttk(tmp_path, [swiglu, float4])) == [
        {"name": "row1", "status": "ok", "tiling_key": 1100, "message": ""},
        {"name": "row2", "status": "ok", "tiling_key": 6, "message": ""},
    ]


def test_fractal_nz_takes_the_original_shape(ascq, tmp_path):
    row = {
        **QUANT,
        "input_shapes": ((1, 8, 1, 16, 8), (1,)),
        "input_ori_shapes": ((1, 16, 64), (1,)),
        "input_formats": ("FRACTAL_NZ", "ND"),
        "input_dtypes": ("float32",),
        "attributes": {"dst_type": 3},
    }
    assert plan(ascq, write_ttk(tmp_path, [row]))[0]["tiling_key"] == 3


@pytest.mark.parametrize(
    ("row", "options", "soc"),
    [
        (QUANT, [], "ascend910b"),
        (HIFLOAT8, [], "ascend950"),
        (QUANT, ["--soc", "ascend310p"], "ascend310p"),
        (HIFLOAT8, ["--soc", "ascend910b"], None),
        ({**QUANT, "soc_series": ("Ascend950",)}, ["--soc", "ascend910b"], "ascend950"),
        ({**QUANT, "soc_series": ("Ascend950", "KirinX90")}, ["--soc", "kirinx90"], "kirinx90"),
        ({**QUANT, "soc_series": ("-Ascend910B",)}, [], "ascend950"),
        ({**HIFLOAT8, "soc_series": ("Ascend910B3",)}, [], None),
        ({**QUANT, "soc_series": ("Ascend910A",)}, [], None),
    ],
)
def test_the_chip_is_the_rows_then_the_options_then_the_default_then_any(
    ascq, tmp_path, row, options, soc
):
    ascq("suite", write_ttk(tmp_path, [row]), *options, "--out", "out", status=0 if soc else 2)
    folder = tmp_path / "out/plain"
    assert (case_in(folder)["soc"] if folder.exists() else None) == soc


@pytest.mark.parametrize(
    ("change", "status", "words"),
    [
        ({"input_shapes": ((4, 64), (63,))}, "refused", "scale is [63]"),
        ({"input_shapes": "((4, 64), (64,)"}, "refused", "input_shapes: expected a comma"),
        ({"input_shapes": "(" * 5000}, "refused", "nest more than 16"),
        ({"input_shapes": ((4, -1), (64,))}, "refused", "shape"),
        ({"input_shapes": ((2**40, 2**40), (1,))}, "refused", "elements"),
        ({"input_shapes": ((4, 64), (1,), (1,), (1,))}, "refused", "4 inputs"),
        ({"input_dtypes": ("float64",)}, "refused", "float64"),
        ({"input_formats": ("NC1HWC0",)}, "refused", "NC1HWC0"),
        ({"input_data_ranges": ((2, 1),)}, "refused", "the lower first"),
        ({"attributes": {"round_mod": "ceil"}}, "refused", 'did you mean "round_mode"'),
        ({"attributes": "__import__('os')"}, "refused", "attributes: expected the end"),
        ({"attributes": {"axis": -1, "Axis": -2}}, "refused", "axis is given twice"),
        ({"attributes": {"scale": [1, 2]}}, "refused", "one number for each element"),
        ({"op_name": "softmax"}, "refused", "softmax"),
        ({"op_name": "aclnnMatmulAllReduceAddRmsNorm"}, "refused", "no operator"),
        ({"op_name": "quant_all_reduce", "attributes": ""}, "refused", "--ranks"),
        ({"is_enabled": "FALSE"}, "refused", "is_enabled"),
        ({"output_shapes": ((4, 32),), "output_dtypes": ("int8",)}, "ok", "y as int8 [4, 32]"),
        ({"output_shapes": "ELEWISE", "output_dtypes": ("int4",)}, "ok", "y as int4 [4, 64]"),
        ({"manual_input_binaries": ("x.bin",)}, "ok", 'not used: "manual_input_binaries"'),
        ({"attributes": {"dst_type": 34}}, "ok", "it is for ascend950"),
    ],
)
def test_no_row_is_dropped_or_altered_silently_and_the_rest_go_on(
    ascq, tmp_path, change, status, words
):
    rows = plan(ascq, write_ttk(tmp_path, [{**QUANT, **change, "testcase_name": "odd"}, QUANT]))
    assert (rows[0]["name"], rows[0]["status"]) == ("odd", status)
    assert words in rows[0]["message"]
    assert (rows[0]["tiling_key"] is None) == (status == "refused")
    assert rows[1] == {"name": "plain", "status": "ok", "tiling_key": 0, "message": ""}


def test_an_atk_row_matches_its_arguments_by_name(ascq, tmp_path):
    inputs = [
        attr("dstDtype", 3),
        tensor("offset", [8], ["null"]),
        tensor("Scale", [8], 1),
        tensor("x", [8, 512], {"name": "nd", "mean": [3], "std": [0.5]}),
        attr("roundMode", ["ceil"]),
        attr("axis", -2),
    ]
    ascq("suite", write_atk(tmp_path, "AscendQuantV3", inputs), "--out", "out")
    folder = tmp_path / "out/AscendQuantV3_0"
    case = case_in(folder)
    assert case["attrs"] == {"round_mode": "ceil", "dst_type": "int32", "axis": -2}
    assert (case["tiling_key"], list(case["inputs"])) == (2, ["x", "scale"])
    x = values_of(folder, "x")
    assert abs(x.mean() - 3) < 0.05 and abs(x.std() - 0.5) < 0.05


def test_an_atk_attribute_is_drawn_from_its_range_by_the_seed(ascq, tmp_path):
    name = write_atk(
        tmp_path, "aclnnFlatQuant", *[flat_quant([-1, 1], attr("clipRatio", [0.25, 0.5]))] * 6
    )

    def drawn(seed, out):
        ascq("suite", name, "--seed", seed, "--out", out)
        return [
            case_in(each.parent)["attrs"]["clip_ratio"]
            for each in sorted((tmp_path / out).glob("*/case.json"))
        ]

    first = drawn(1, "a")
    assert len(set(first)) == 6 and all(0.25 <= ratio <= 0.5 for ratio in first)
    assert first == drawn(1, "b") != drawn(2, "c")


@pytest.mark.parametrize("mode", [["--plan-only"], ["--out", "out"]])
def test_a_range_that_overflows_is_flagged_until_data_replaces_it(ascq, tmp_path, mode):
    name = write_atk(
        tmp_path, "aclnnFlatQuant", flat_quant([-100, 100], tokens=1000), flat_quant([-1, 1])
    )
    for _ in ("made", "skipped"):
        wide, narrow = ascq.json("suite", name, *mode)["rows"]
        assert wide["status"] == "ok" and "test nothing" in wide["message"]
        assert "non-finite" in wide["message"] and narrow["message"] == ""
    assert "1 may test nothing" in ascq("suite", name, *mode).stdout
    assert ascq.json("suite", name, *mode, "--data", "llm")["rows"][0]["message"] == ""
    assert (tmp_path / "out").exists() == ("out" in mode)


def test_mc2_shapes_are_stored_as_their_transposes_say(ascq, tmp_path):
    (tmp_path / "s.csv").write_text("M,K,N,Transpose A,Transpose B\n4,6,8,1,0\n4,6,8,0,1\n")
    ascq("suite", "s.csv", *MC2_OPTIONS, "--out", "out")
    for name, a, b, flag in [("ta", [6, 4], [6, 8], "trans_a"), ("tb", [4, 6], [8, 6], "trans_b")]:
        case = case_in(tmp_path / f"out/m4_k6_n8_{name}")
        assert [case["inputs"][each]["shape"] for each in "ab"] == [a, b]
        assert (case["attrs"], case["ranks"]) == ({flag: True}, 2)
        assert case["outputs"]["c"]["shape"] == [2, 8]
    assert "--dtype is missing" in ascq.refusal(
        "suite", "s.csv", *MC2_OPTIONS[:2], "--ranks", 2, "--plan-only"
    )


def test_a_folder_of_cases_keeps_its_inputs_and_gets_fresh_goldens(ascq, tmp_path):
    folder = tmp_path / "tree/casts/ties"
    folder.mkdir(parents=True)
    np.array([0.5, 1.5, 2.5, -3.5], np.float32).tofile(tmp_path / "tree/values.bin")
    x = {"dtype": "float32", "shape": [4], "file": "../../values.bin"}
    case = {"op": "cast", "attrs": {"dst_type": "int8"}, "inputs": {"x": x}}
    (folder / "case.json").write_text(json.dumps(case))
    (tmp_path / "tree/broken.json").write_text("{")
    for _ in ("first", "with its own output inside the tree"):
        rows = ascq.json("suite", "tree", "--out", "tree/out", status=2)["rows"]
        assert [(row["name"], row["status"]) for row in rows] == [
            ("broken.json", "refused"),
            ("casts/ties", "ok"),
        ]
    assert list(np.fromfile(tmp_path / "tree/out/casts/ties/y.bin", np.int8)) == [0, 2, 2, -4]
    assert list(values_of(tmp_path / "tree/out/casts/ties", "x")) == [0.5, 1.5, 2.5, -3.5]
    assert "the list itself" in ascq.refusal("suite", "tree", "--out", "tree/.")
