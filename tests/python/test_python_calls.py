"""Calls by name and by typed function, and their refusals."""

import ctypes
import inspect
import os
import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from python_samples import SAMPLES, covering_rows, normal, same_bits

import ascq
from ascq import _c
from ascq._call import find_op

X, SCALE = np.float16([[0.5, 1.5, -2.5, 300]]), np.float16([1])


def test_run_returns_arrays_under_the_output_names():
    outputs = ascq.run("ascend_quant_v2", {"x": X, "scale": SCALE, "offset": None})
    assert list(outputs) == ["y"]
    assert same_bits(outputs["y"], np.int8([[0, 2, -2, 127]]))


def test_a_collective_takes_and_gives_one_array_a_rank():
    a = [np.float16([[1, 2], [3, 4]]), np.float16([[10, 20], [30, 40]])]
    c = ascq.run("matmul_reduce_scatter", {"a": a, "b": np.float16([[1], [2]])})["c"]
    assert [band.tolist() for band in c] == [[[55]], [[121]]]


def test_ranks_counts_a_collective_whose_inputs_are_all_shared():
    one = np.float16([[1]])
    assert [c.item() for c in ascq.matmul_all_reduce(one, one, ranks=3)] == [3, 3, 3]


@pytest.mark.parametrize("op", ascq.operators())
def test_a_typed_function_gives_what_run_gives(op):
    for _, inputs, attrs, soc, _ in covering_rows(op):
        expected = list(ascq.run(op, inputs, attrs, soc).values())
        typed = getattr(ascq, op)(**inputs, **attrs, **({"soc": soc} if soc else {}))
        outputs = typed if isinstance(typed, tuple) else [typed]
        assert same_bits([output for output in outputs if output is not None], expected)


@pytest.mark.parametrize("op", ascq.operators())
def test_a_typed_function_has_the_registrys_names_and_defaults(op):
    row, parameters = find_op(op), inspect.signature(getattr(ascq, op)).parameters
    inputs = [info.name.decode() for info in row.inputs[: row.input_count]]
    assert list(parameters)[: len(inputs)] == inputs
    attrs = {info.name.decode() for info in row.attrs[: row.attr_count]}
    refused = {
        "matmul_all_reduce": {"padding", "gather_output"},
        "all_gather_matmul": {"trans_a"},
        "matmul_reduce_scatter": {"gather_output"},
    }.get(op, set())
    assert set(parameters) - {*inputs, "soc", "options"} == attrs - refused
    stored = _c.lib.ascq_attrs_default(ctypes.byref(row))
    before = bytes(stored)
    for name in attrs - refused:
        if (default := parameters[name].default) not in (None, inspect.Parameter.empty):
            setting = ctypes.byref(stored), name.encode(), str(default).encode()
            _c.call(_c.lib.ascq_attrs_set, ctypes.byref(row), *setting)
    assert bytes(stored) == before


@pytest.mark.parametrize(
    "dtype", ["int4", "INT4", 29, np.int64(29), ml_dtypes.int4, np.dtype(ml_dtypes.int4)]
)
def test_a_dtype_is_a_name_a_number_or_a_type(dtype):
    y = ascq.ascend_quant_v2(X, SCALE, dst_type=dtype, axis=np.int32(-1), sqrt_mode=np.True_)
    assert same_bits(y, np.array([[0, 2, -2, 7]], ml_dtypes.int4))


def test_a_double_attribute_is_rounded_once_to_float32():
    tie = 1 + 2.0**-24  # Its shortest decimal text lies above it.
    x = np.float32([[100] * 8 + [8] * 8])
    outputs = ascq.swiglu_group_quant(x, quant_mode=3, clamp_limit=tie, output_origin=True)
    exact = ascq.swiglu_group_quant(x, quant_mode=3, clamp_limit=1, output_origin=True)
    assert same_bits(outputs.y_origin, exact.y_origin)


def test_a_plan_needs_no_data():
    inputs = {"x": ascq.Spec("bfloat16", [1 << 30, 512]), "scale": np.float32([1])}
    plan = ascq.plan("swiglu_group_quant", inputs, {"quant_mode": 1, "round_scale": True})
    assert (plan.soc, plan.tiling_key, plan.kernel) == ("ascend950", 2000, "SwigluMxQuantPerf")
    assert plan.outputs["y_scale"] == ascq.Spec("float8_e8m0", (1 << 30, 4, 2))
    assert plan.outputs["y"].nbytes == 1 << 38
    assert plan.ignored == ("scale",)


def test_cast_has_no_chip_and_no_key():
    plan = ascq.plan("cast", {"x": X}, {"dst_type": "int8"})
    assert (plan.soc, plan.tiling_key, ascq.keys("cast")) == (None, None, [])


def test_keys_lists_the_table():
    keys = ascq.keys("matmul_reduce_scatter")
    assert sorted(row.key for row in keys) == [2, 6, 7, 8]
    assert keys[0].socs == ("ascend910b", "ascend910_93")


def test_options_reach_the_library():
    assert ascq.info(isa="scalar", threads=3) == ascq.Info(ascq.__version__, "scalar", 3)
    inputs = SAMPLES["flat_quant"][0]
    assert ascq.plan("flat_quant", inputs, soc="Ascend910B").tiling_key == 2
    assert ascq.plan("flat_quant", inputs, soc="ascend910b", key=1).tiling_key == 1


@pytest.mark.parametrize(
    ("mode", "expected"), [(None, np.inf), ("inf_nan", np.inf), ("saturation", 65504)]
)
def test_the_overflow_mode_reaches_the_golden_and_the_verdict(mode, expected):
    inputs = {"a": [np.float16([[256, 256]])], "b": np.float16([[256], [256]])}
    assert ascq.matmul_all_reduce(**inputs, overflow_mode=mode)[0].item() == expected
    saturated = [np.float16([[65504]])]
    verdict = ascq.check("matmul_all_reduce", inputs, saturated, overflow_mode=mode)
    assert verdict.passed == (mode == "saturation")


def test_a_hardware_limit_has_its_own_exception_and_can_be_lifted():
    x = normal((2, 64))
    with pytest.raises(ascq.HardwareLimitError, match="multiple of 256"):
        ascq.swiglu_group_quant(x)
    assert ascq.swiglu_group_quant(x, hardware_limits=False).y.shape == (2, 32)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"op": "ascend_quant"}, "ascend_quant_v2"),
        ({"op": "cast\0"}, "without NUL"),
        ({"attrs": {"roundmode": "floor"}}, 'did you mean "round_mode"'),
        ({"attrs": {"axis": 1 << 32}}, "axis is .*32-bit integer"),
        ({"attrs": {"axis": -1.5}}, "axis is"),
        ({"attrs": {"axis": 1, "AXIS": 0}}, "given twice"),
        ({"attrs": {"dst_type": np.float64}}, "float64"),
        ({"inputs": {"x": X}}, "the input scale is missing"),
        ({"inputs": {"x": X, "scales": SCALE}}, 'did you mean "scale"'),
        ({"inputs": {"x": X, "scale": [1.0]}}, "ascend_quant_v2: scale: .*float64"),
        ({"inputs": {"x": X, "scale": object()}}, "scale: .*array of numbers"),
        ({"inputs": {"x": X, "scale": np.float16([1, 2])}}, "scale"),
        ({"inputs": {"x": X.reshape([1] * 8 + [4]), "scale": SCALE}}, "x: .*9 dimensions"),
        ({"inputs": {"x": ascq.Spec("float16", [4]), "scale": SCALE}}, "x is a Spec"),
        ({"soc": "ascend911"}, "ascend911"),
        ({"overflow_mode": "saturate"}, "saturation"),
        ({"isa": "sse"}, "sse"),
        ({"key": 2}, "key 2 cannot serve"),
        ({"threads": (1 << 32) + 1}, "threads is 4294967297"),
        ({"ranks": 2}, "no collective"),
    ],
)
def test_a_refusal_names_its_cause(change, message):
    call = {"op": "ascend_quant_v2", "inputs": {"x": X, "scale": SCALE}} | change
    with pytest.raises(ascq.InvalidError, match=message) as refusal:
        ascq.run(**call)
    assert isinstance(refusal.value, ValueError)


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        (X, X.T, "give an input as a list"),
        ([], X.T, "ranks is 0"),
        ([X, X], [X.T], "b: the list has 1 tensors, but ranks is 2"),
        ([X, X[:, :2]], X.T, "rank 1"),
    ],
)
def test_ranks_that_disagree_are_refused(a, b, message):
    with pytest.raises(ascq.InvalidError, match=message):
        ascq.matmul_all_reduce(a, b)


def test_a_misspelt_option_is_a_type_error():
    with pytest.raises(TypeError, match="'thread'"):
        ascq.cast(X, "int8", thread=1)


def test_a_misspelt_attribute_of_a_typed_function_is_shown_the_real_ones():
    with pytest.raises(TypeError, match=r"'dst_type'.*attributes of flat_quant are .*dst_dtype"):
        ascq.flat_quant(**SAMPLES["flat_quant"][0], dst_type="int4")


@pytest.mark.parametrize(
    ("op", "value", "meant"),
    [
        ("flat_quant", 0.9, "group_list is 0.9, .* attribute clip_ratio=0.9"),
        ("flat_quant", 1, "clip_ratio=1"),
        ("flat_quant", np.float32(0.5), "clip_ratio="),
        ("ascend_quant_v2", True, r"attribute sqrt_mode=True\?"),
        ("ascend_quant_v2", "floor", r"attribute round_mode='floor'\?"),
        ("ascend_quant_v2", ml_dtypes.int4, "attribute dst_type="),
        ("swiglu_group_quant", 1, "weight is 1, .*quant_mode=1"),
    ],
)
def test_an_attribute_in_the_place_of_an_optional_input_is_pointed_to(op, value, meant):
    row = find_op(op)
    required = [i.name.decode() for i in row.inputs[: row.input_count] if not i.optional]
    with pytest.raises(ascq.InvalidError, match=meant):
        getattr(ascq, op)(*(SAMPLES[op][0][name] for name in required), value)


def test_a_scalar_input_is_not_blamed_for_another_refusal():
    with pytest.raises(ascq.InvalidError, match="x is int8"):
        ascq.swiglu_group_quant(normal((2, 256), np.int8), group_index=2)


def mx_inputs(*scales_shape):
    codes = (125 + np.arange(np.prod(scales_shape)) % 5).astype(np.uint8).reshape(scales_shape)
    x = np.ones((2, 1024), ml_dtypes.float8_e4m3fn)
    return {"x": [x, x], "scales": codes.view(ml_dtypes.float8_e8m0fnu)}


def test_mx_scales_may_come_with_their_pairs_merged():
    inputs = mx_inputs(2, 32)
    expected = (2 * np.float32(inputs["scales"]).repeat(32, -1)).astype(ml_dtypes.bfloat16)
    assert same_bits(ascq.quant_all_reduce(**inputs), [expected] * 2)
    assert ascq.check("quant_all_reduce", inputs, [expected] * 2)
    assert ascq.plan("quant_all_reduce", inputs).outputs["output"].shape == (2, 1024)


def test_merged_mx_scales_are_generated_in_the_shape_asked_for():
    def scales(*shape):
        specs = {
            "x": ascq.Spec("float8_e5m2", (2, 1024)),
            "scales": ascq.Spec("float8_e8m0", shape),
        }
        return ascq.generate("quant_all_reduce", specs, ranks=2)["scales"][1]

    assert same_bits(scales(2, 32), scales(2, 16, 2).reshape(2, 32))


def test_e8m0_values_keep_their_shape():
    assert ascq.cast(mx_inputs(2, 32)["scales"], "float32").shape == (2, 32)


def test_a_refusal_of_merged_mx_scales_names_the_real_cause():
    with pytest.raises(ascq.InvalidError, match=r"scales is .*\[4, 16\], .*\[2, 16, 2\]"):
        ascq.quant_all_reduce(**mx_inputs(4, 16))
    inputs = mx_inputs(2, 32)
    with pytest.raises(ascq.HardwareLimitError, match="multiple of the 4 ranks"):
        ascq.quant_all_reduce(inputs["x"] * 2, inputs["scales"])


def test_the_ctypes_structs_are_laid_out_as_the_headers(tmp_path):
    claims = [f'#include "ascq/{header}.h"' for header in ("ascq", "check", "generate")]
    for name, struct in vars(_c).items():
        if inspect.isclass(struct) and hasattr(struct, "_fields_") and name != "Poller":
            c_name = "ascq" + "".join(f"_{c.lower()}" if c.isupper() else c for c in name)
            claims.append(f'_Static_assert(sizeof({c_name}) == {ctypes.sizeof(struct)}, "");')
            for field, _ in struct._fields_:
                offset = getattr(struct, field).offset
                claims.append(f'_Static_assert(offsetof({c_name}, {field}) == {offset}, "");')
    assert len(claims) > 100
    source = tmp_path / "layout.c"
    source.write_text("\n".join(claims))
    include = Path(__file__).parents[2] / "include"
    subprocess.run([os.environ.get("CC", "cc"), "-fsyntax-only", "-I", include, source], check=True)
