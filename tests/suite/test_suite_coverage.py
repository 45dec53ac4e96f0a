"""What a list reaches and misses, and the lists that miss nothing."""

import csv
from ast import literal_eval

import pytest
from suite_lists import QUANT, SWIGLU, write_ttk

KEYS_OF_THE_950 = {
    granularity + 4 * offset + 8 * rounding + 64 * sqrt_mode
    for granularity in range(3)
    for offset in range(2)
    for rounding in range(6)
    for sqrt_mode in range(2)
}
KEYS = {
    "cast": {None},
    "ascend_quant_v2": {0, 1, 2, 3} | KEYS_OF_THE_950,
    "flat_quant": {1, 2, 3, 4, 5, 6},
    "swiglu_group_quant": {1000, 1100, 2000, 2100, 3000, 4000, 4100},
    "dynamic_quant": {None, 0, 1, 2, 3, 6, 7, 8, 10, 100},
    "quantize": {None} | {mode + 4 * z for mode in range(4) for z in (0, 1, 2, 3, 4, 9)},
    "quant_matmul": {None},
    "grouped_matmul": {None},
    "grouped_matmul_swiglu_quant": {None, 0, 1, 3},
    "mm_all_reduce": {None},
    "all_gather_mm": {None},
    "mm_reduce_scatter": {None},
    "quant_all_reduce": {0},
    "quant_reduce_scatter": {0},
    "trans_quant_param": {0},
    "matmul_all_reduce": {0},
    "all_gather_matmul": {1, 4, 5},
    "matmul_reduce_scatter": {2, 6, 7, 8},
}


def coverage_of(ascq, name):
    (coverage,) = ascq.json("suite", name, "--plan-only")["coverage"]
    return coverage


def pairs(coverage, which):
    return {frozenset(pair) for pair in coverage["pairs"][which]}


def test_coverage_splits_what_is_possible_into_reached_and_missed(ascq, tmp_path):
    coverage = coverage_of(ascq, write_ttk(tmp_path, [SWIGLU]))
    assert [key["key"] for key in coverage["keys"]["reached"]] == [2000]
    assert {key["key"] for key in coverage["keys"]["missed"]} == KEYS["swiglu_group_quant"] - {2000}
    assert set(coverage["dtypes"]["reached"]) == {"x=bfloat16", "y=float8_e5m2"}
    assert {"x=float32", "y=hifloat8", "y=float4_e1m2"} < set(coverage["dtypes"]["missed"])
    assert {"weight=given", "quant_mode=1"} in pairs(coverage, "reached")
    assert {"weight=absent", "quant_mode=1"} in pairs(coverage, "missed")
    assert {"round_scale=false", "quant_mode=1"} not in pairs(coverage, "missed")


def test_coverage_keeps_to_the_chips_of_the_list(ascq, tmp_path):
    coverage = coverage_of(ascq, write_ttk(tmp_path, [{**QUANT, "attributes": {"axis": 1}}]))
    assert coverage["socs"] == ["ascend910b"]
    assert len(coverage["keys"]["on_other_chips"]) == len(KEYS_OF_THE_950)
    assert "y=hifloat8" not in coverage["dtypes"]["missed"]
    assert {"axis=-1", "y=int8"} in pairs(coverage, "reached")


def test_a_key_is_reached_only_on_the_chip_that_took_it(ascq, tmp_path):
    per_tensor = {**QUANT, "testcase_name": "one", "input_shapes": ((4, 64), (1,), None)}
    rows = [{**QUANT, "soc_series": "Ascend310P"}, {**per_tensor, "soc_series": "Ascend910B"}]
    printed = ascq("suite", write_ttk(tmp_path, rows), "--plan-only").stdout
    assert "keys on ascend310p: 1 of 4; reached 0 (" in printed
    assert "keys on ascend910b: 1 of 8; reached 1 (" in printed


@pytest.mark.parametrize("op", [*KEYS, "dynamic_mx_quant", "dequant_swiglu_quant"])
def test_a_covering_list_is_short_misses_nothing_and_runs(ascq, op):
    ascq("suite", "--cover", op, "--out", "all.csv")
    report = ascq.json("suite", "all.csv", "--out", "out")
    table = [row["tiling_key"] for row in ascq.json("keys", op)["keys"]]
    expected = KEYS.get(op) or set(table)
    assert {row["tiling_key"] for row in report["rows"]} == expected
    assert len(report["rows"]) <= (200 if op == "cast" else len(table) + 40)
    required_but_ignored = "AscendQuantV2NZFP32 ignores the input scale in this call"
    assert {row["message"] for row in report["rows"]} <= {"", required_but_ignored}
    (coverage,) = report["coverage"]
    assert coverage["keys"]["on_other_chips"] == []
    assert len(set().union(*pairs(coverage, "reached"))) < 50  # MAX_FEATURES is 64.
    assert [coverage[part]["missed"] for part in ("keys", "dtypes", "pairs")] == [[], [], []]


# The kernels' definitions: the counts of inputs and outputs, and the first output's dtypes.
FP8 = {"float8_e4m3fn", "float8_e5m2", "hifloat8"}
DEFINITIONS = {
    "ascend_quant_v2": (3, 1, {"int8", "int4", *FP8}),
    "dequant_swiglu_quant": (7, 2, {"int8", "float4_e2m1", "float4_e1m2", *FP8}),
    "dynamic_mx_quant": (1, 2, {"float4_e2m1", "float4_e1m2", *FP8} - {"hifloat8"}),
    "quantize": (3, 1, {"int8", "uint8", "int32", *FP8}),
    "flat_quant": (4, 2, {"int4", "float4_e2m1"}),
    "swiglu_group_quant": (4, 3, {"float4_e2m1", "float4_e1m2", *FP8}),
}


@pytest.mark.parametrize("op", DEFINITIONS)
def test_a_covering_list_keeps_to_the_kernels_definition(ascq, op):
    inputs, outputs, targets = DEFINITIONS[op]
    seen = set()
    for cells in csv.DictReader(ascq("suite", "--cover", op).stdout.splitlines()):
        row = {column: literal_eval(cell) for column, cell in list(cells.items())[2:]}
        for side, count in (("input", inputs), ("output", outputs)):
            assert row[f"{side}_shapes"] == row[f"{side}_ori_shapes"]
            assert len(row[f"{side}_shapes"]) == count
            for column in (f"{side}_dtypes", f"{side}_formats"):
                assert [type(each) for each in row[column]] == [str] * count
        assert None not in row["output_shapes"]
        assert op != "ascend_quant_v2" or len(set(row["input_dtypes"])) == 1
        assert isinstance(row["attributes"].get("dst_type_max", 0.0), float)
        seen.add(row["output_dtypes"][0])
    assert seen == targets


def test_int4_in_an_int32_counts_as_int4_but_a_cast_to_int32_does_not(ascq, tmp_path):
    packed = coverage_of(ascq, write_ttk(tmp_path, [{**QUANT, "attributes": {"dst_type": 3}}]))
    assert "y=int4" in packed["dtypes"]["reached"]
    assert "y=int32" not in packed["dtypes"]["missed"]
    casts = csv.DictReader(ascq("suite", "--cover", "cast").stdout.splitlines())
    assert "('int32',)" in {row["output_dtypes"] for row in casts}


def test_a_covering_list_can_be_for_one_chip(ascq, tmp_path):
    (tmp_path / "all.csv").write_text(
        ascq("suite", "--cover", "flat_quant", "--soc", "ascend950").stdout
    )
    coverage = coverage_of(ascq, "all.csv")
    assert (coverage["socs"], coverage["keys"]["missed"]) == (["ascend950"], [])
    assert "no kernel" in ascq.refusal("suite", "--cover", "flat_quant", "--soc", "kirinx90")


def test_a_covering_list_takes_the_second_dynamic_quant_only_for_what_the_first_lacks(ascq):
    seen = set()
    for row in csv.DictReader(ascq("suite", "--cover", "dynamic_quant").stdout.splitlines()):
        attrs, dtypes = literal_eval(row["attributes"]), literal_eval(row["output_dtypes"])
        seen.add(row["op_name"])
        if row["op_name"] == "dynamic_quant":
            assert (set(attrs) - {"dst_type"}, dtypes[1:]) == (set(), ("float32",))
        else:
            assert attrs.get("is_symmetrical", True)
            assert dtypes[1:] == ("float32", "float32")
    assert seen == {"dynamic_quant", "dynamic_quant_v2"}


def test_a_covering_list_spells_the_dtype_of_quantize_as_its_kernel_does(ascq):
    rows = csv.DictReader(ascq("suite", "--cover", "quantize").stdout.splitlines())
    assert {literal_eval(row["attributes"])["dtype"] for row in rows} == {
        f"torch.{name}" for name in ("qint8", "quint8", "qint32", *FP8)
    }
