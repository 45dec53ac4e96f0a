"""The goldens for TTK and the executors for ATK, called as those tools call them."""

import ast
import ctypes
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from ml_dtypes import bfloat16, float8_e4m3fn
from python_samples import covering_rows, normal, same_bits

import ascq
from ascq import ttk_golden

CONTEXT = {"short_soc_version": "Ascend950", "testcase_name": "t", "golden_mode": "Enable"}


def plugin(name):
    """TTK parses the table from the file's text, and then loads the file by its path."""
    path = ttk_golden.__file__
    (table,) = (
        ast.literal_eval(node.value)
        for node in ast.parse(Path(path).read_text()).body
        if isinstance(node, ast.Assign) and node.targets[0].id == "__golden__"
    )
    return runpy.run_path(path)[(table["kernel"] | table["aclnn"])[name]]


def test_a_star_import_brings_every_golden_of_the_table():
    named = [name for level in ttk_golden.__golden__.values() for name in level.values()]
    assert sorted(named) == ttk_golden.__all__


def test_the_chip_of_the_run_decides_the_arithmetic():
    golden = plugin("ascend_quant_v2")
    x, scale = np.float32([np.nan, 1e30, 0]), np.float32([1e-23])
    attrs = {"sqrt_mode": True, "round_mode": "ceil", "dst_type": 2, "axis": -1}
    assert golden(x, scale, None, **attrs, **CONTEXT).tolist() == [0, 0, 0]
    assert golden(x, scale, None, **attrs, short_soc_version="Ascend910B").tolist() == [0, 1, 0]


def test_without_a_chip_an_8_bit_float_takes_the_950():
    y = plugin("ascend_quant_v2")(np.float16([1000]), np.float16([1]), dst_type=36)
    assert (y.dtype.name, y.tolist()) == ("float8_e4m3fn", [448])


def test_a_fractal_nz_input_gives_a_fractal_nz_golden():
    x = normal((1, 32, 64), np.float32) * 3
    stored = x.reshape(1, 2, 16, 4, 16).transpose(0, 3, 1, 2, 4)
    formats = {"input_formats": ("FRACTAL_NZ", "ND"), "input_ori_shapes": (x.shape, (1,))}
    y = plugin("ascend_quant_v2")(stored, np.float32([1]), None, dst_type=29, **formats)
    assert np.array_equal(y.astype(np.int8), np.rint(x).clip(-8, 7).reshape(1, 1, 2, 16, 64))


def test_a_fractal_nz_input_in_the_shape_of_its_matrix_gives_a_golden_in_that_shape():
    x = normal((1, 16, 128), np.float32) * 3
    stored = x.reshape(16, 8, 16).transpose(1, 0, 2).reshape(x.shape)
    formats = {"input_formats": ("FRACTAL_NZ", "ND"), "input_ori_shapes": (x.shape, (1,))}
    y = plugin("ascend_quant_v2")(stored, np.float32([1]), None, dst_type=29, **formats)
    strips = np.rint(x).clip(-8, 7).reshape(16, 2, 64).transpose(1, 0, 2)
    assert np.array_equal(y.astype(np.int8), strips.reshape(x.shape))


@pytest.mark.parametrize(
    ("chip", "expected"), [("Ascend910_95", 0), ("Ascend950PR_9599", 0), ("Ascend910B4", 1)]
)
def test_a_chip_may_have_any_of_its_names(chip, expected):
    attrs = {"sqrt_mode": True, "round_mode": "ceil", "short_soc_version": chip}
    assert plugin("ascend_quant_v2")(np.float32([1e30]), np.float32([1e-23]), **attrs) == expected


@pytest.mark.parametrize(
    "op",
    [
        "dequant_swiglu_quant",
        "dynamic_mx_quant",
        "dynamic_quant",
        "quantize",
        "trans_quant_param",
        "quant_matmul",
        "grouped_matmul",
        "grouped_matmul_swiglu_quant",
    ],
)
def test_each_row_of_a_covering_list_gets_the_outputs_that_it_declares(op):
    for row in covering_rows(op):
        given = iter(row.inputs.values())
        tensors = [None if shape is None else next(given) for shape in row.cells["input_shapes"]]
        tensors = [each.numpy() if isinstance(each, ascq.Tensor) else each for each in tensors]
        told = {
            key: row.cells[key] for key in ("input_formats", "input_ori_shapes", "output_dtypes")
        }
        told |= row.cells["attributes"] | {"short_soc_version": row.soc}
        goldens = plugin(row.kernel)(*tensors, **told)
        goldens = goldens if isinstance(goldens, tuple) else (goldens,)
        assert len(goldens) == len(row.cells["output_shapes"])
        expected = list(ascq.run(op, row.inputs, row.attrs, row.soc).values())
        if op == "grouped_matmul":
            groups = row.inputs["group_list"]
            expected[0][groups.sum() if row.attrs.get("group_list_type") else groups[-1] :] = 1
        assert same_bits([golden for golden in goldens if golden is not None], expected)


def test_grouped_matmul_takes_lists_of_one_tensor_and_leaves_ones_after_the_last_group():
    x, weight, ends = np.int8([[1], [2], [3]]), np.int8([[[5, 7]]]), np.int64([2])
    told = CONTEXT | {"split_item": 3, "group_type": 0, "dtype": 0, "output_dtypes": (("int32",),)}
    absent = [np.float32([])], [], None, None, None
    y = plugin("grouped_matmul")([x], [weight], *absent, ends, None, **told)
    assert (y.dtype, y.tolist()) == (np.int32, [[5, 7], [10, 14], [1, 1]])
    with pytest.raises(ascq.InvalidError, match="antiquant_offset is given"):
        plugin("grouped_matmul")(x, weight, *absent[:4], np.float16([1]), ends, None, **told)


def test_the_two_dynamic_quant_kernels_differ_in_their_default():
    x = np.float16([[0, 51, 255]])
    y, scale = plugin("dynamic_quant")(x, None, None, dst_type=2, **CONTEXT)
    assert (y.tolist(), scale.tolist()) == ([[0, 25, 127]], [pytest.approx(255 / 127)])
    y, scale, offset = plugin("dynamic_quant_v2")(x, None, None, dst_type=2, **CONTEXT)
    assert (y.tolist(), scale.tolist(), offset.tolist()) == ([[-128, -77, 127]], [1], [-128])


def test_without_a_chip_dynamic_quant_takes_the_one_that_has_its_target():
    y, _ = plugin("dynamic_quant")(np.float16([[1, 2]]), dst_type=36)
    assert (y.dtype.name, y.tolist()) == ("float8_e4m3fn", [[224, 448]])


def widened(tensor):
    """What TTK's Promote mode makes of a tensor."""
    name = getattr(getattr(tensor, "dtype", None), "name", "")
    if "float" not in name or name.startswith("float4"):
        return tensor
    return tensor.astype(np.float64 if name == "float32" else np.float32)


def dtypes_of(tensors):
    return tuple("float32" if each is None else each.dtype.name for each in tensors)


def case_with(**row):
    return SimpleNamespace(testcase_name=CONTEXT["testcase_name"], original_dict=row)


def promoted(name, *inputs, context=None, **attrs):
    """The kernel form names its mode and the widened dtypes. Its case is a local, `context`."""
    context = context or case_with(input_dtypes=str(dtypes_of(inputs)))
    wide = [widened(each) for each in inputs]
    told = CONTEXT | {"golden_mode": "Promote", "input_dtypes": dtypes_of(wide), "device": "cpu"}
    return plugin(name)(*wide, **attrs, **told)


def all_same(goldens, expected):
    pairs = zip(goldens, expected)
    return len(goldens) == len(expected) and all(
        a is b is None or same_bits(a, b) for a, b in pairs
    )


def test_a_promoted_matmul_has_the_output_dtype_of_its_case():
    inputs = np.int8([[3]]), np.int8([[5, 7]]), np.float32([0.5, 2]), None, None, np.float32([1])
    case = case_with(input_dtypes=str(dtypes_of(inputs)), output_dtypes="'bfloat16'")
    y = promoted("quant_batch_matmul_v3", *inputs, context=case, dtype=1, output_dtypes=["float32"])
    assert (y.dtype, y.tolist()) == (bfloat16, [[7.5, 42]])


@pytest.mark.parametrize("dtype", [np.float16, bfloat16, np.float32])
def test_promoted_inputs_give_the_goldens_of_their_own_dtypes(dtype):
    x, scale, weight = normal((4, 256), dtype), np.ones(1, dtype), normal((4,), np.float32)
    y = promoted("ascend_quant_v2", x, scale, None, dst_type=36)
    assert same_bits(y, x.astype(np.float32).astype(float8_e4m3fn))

    attrs = {"quant_mode": 3, "output_origin": True}
    goldens = promoted("swiglu_group_quant", x, weight, np.int64([1, 3]), None, **attrs)
    assert goldens[2].dtype == dtype
    assert all_same(goldens, ascq.swiglu_group_quant(x, weight, np.int64([1, 3]), **attrs))


@pytest.mark.parametrize(
    ("dtype", "cell", "amax"), [(np.float16, "fp16", 257), (bfloat16, "('bf16',)", 256)]
)
def test_promoted_values_that_fit_both_dtypes_are_rounded_to_the_cases_own(dtype, cell, amax):
    x, p1, p2 = [[[256, 1], [0, 0]]], [[7, 0], [0, 0]], [[1, 0], [1, 0]]
    inputs = [np.array(each, dtype) for each in (x, p1, p2)]
    _, scale = promoted("flat_quant", *inputs, None, context=case_with(input_dtypes=cell))
    assert scale.tolist() == pytest.approx([amax], rel=1e-6)


def test_promoted_inputs_whose_dtypes_are_unknown_get_the_flag_that_works():
    x, one = np.float16([1.001]), np.float16([1])
    another_case = SimpleNamespace(testcase_name="u", original_dict={"input_dtypes": "float16"})
    for context in (case_with(), another_case):
        with pytest.raises(ascq.InvalidError, match=r"Promote.*--compare close"):
            promoted("ascend_quant_v2", x, one, None, context=context)
    with pytest.raises(ascq.InvalidError, match="--compare close"):
        plugin("ascend_quant_v2")(np.float64([1]), np.float64([1]))
    with pytest.raises(ascq.InvalidError, match="bfloat16, which cannot hold"):
        promoted("ascend_quant_v2", x, one, None, context=case_with(input_dtypes="bfloat16"))


def test_a_promoted_aclnn_call_whose_dtypes_are_unknown_gives_no_float32_y_origin():
    x, attrs = np.ones((1, 32), np.float32), (34, 3, 0, False, -1.0, 15.0, True)
    with pytest.raises(ascq.InvalidError, match="--compare close"):
        plugin("aclnnSwigluGroupQuant")(x, None, None, None, *attrs, None, None, np.float16(x))


def call_aclnn(inputs, attrs, outputs, era, dtypes=None):
    """The aclnn form names no mode, and its caller has the case as `self._ctx`.

    Today it widens all but the outputs that it compares.
    """
    self = SimpleNamespace()
    self._ctx = case_with(tensor_dtypes=dtypes or str(dtypes_of([*inputs, *outputs])))
    compared = 3 if attrs[-1] else 2
    if era != "not promoted":
        inputs = map(widened, inputs)
        kept = compared if era == "promoted" else 0
        outputs = [*outputs[:kept], *map(widened, outputs[kept:])]
    told = {"short_soc_version": "Ascend950", "testcase_name": "t", "use_numpy": dtypes is None}
    return plugin("aclnnSwigluGroupQuant")(*inputs, *attrs, *outputs, **told, device="cpu")


ERAS = pytest.mark.parametrize("era", ["not promoted", "promoted", "promoted with its outputs"])


@ERAS
@pytest.mark.parametrize("dtype", [np.float16, bfloat16, np.float32])
def test_the_aclnn_y_origin_has_the_cases_own_dtype(era, dtype):
    x = normal((2, 256), np.float16 if dtype is np.float32 else dtype).astype(dtype)
    outputs = np.zeros((2, 128), ascq.dtype(34)), np.float32([0]), np.zeros((2, 128), dtype)
    attrs = 34, 3, 0, False, -1.0, 15.0, True
    goldens = call_aclnn((x, None, None, None), attrs, outputs, era)
    assert goldens[2].dtype == dtype
    assert all_same(goldens, ascq.swiglu_group_quant(x, quant_mode=3, output_origin=True))


@ERAS
def test_the_aclnn_golden_keeps_the_rows_after_the_last_group(era):
    x = np.float16([[32] * 128 + [14] * 128] * 2)
    outputs = np.full((2, 128), 3, float8_e4m3fn), np.float32([[5], [5]]), x[:, :128]
    attrs = 36, 0, 0, True, -1.0, 448.0, False
    y, scale, origin = call_aclnn((x, None, np.int64([1]), None), attrs, outputs, era)
    assert (y.tolist(), scale.tolist(), origin) == ([[448] * 128, [3] * 128], [[1], [5]], None)


@ERAS
def test_the_aclnn_golden_keeps_the_hifloat8_scales_that_are_not_written(era):
    x, counts = np.float16([[32] * 16 + [1] * 16]), np.int64([0, 1])
    outputs = np.zeros((1, 16), ascq.dtype(34)), np.float32([5, 5]), x[:, :16]
    for mode, scale, expected in [(3, None, [5, 4]), (2, np.float32([1, 1]), [5, 5])]:
        attrs = 34, mode, 0, False, -1.0, 8.0, False
        assert call_aclnn((x, None, counts, scale), attrs, outputs, era)[1].tolist() == expected


@ERAS
def test_the_aclnn_float4_golden_has_an_element_for_each_value_if_y_out_has(era):
    x = np.float16([[32] * 128 + [1, -1] * 64] * 2)
    e2m1, e8m0 = ascq.dtype("float4_e2m1"), ascq.dtype("float8_e8m0")
    outputs = np.ones((2, 128), e2m1), np.ones((2, 2, 2), e8m0), x[:, :128]
    attrs = 40, 1, 32, True, -1.0, 448.0, False
    y, _, _ = call_aclnn((x, None, np.int64([1]), None), attrs, outputs, era)
    assert (y.dtype, y.astype(np.float32).tolist()) == (e2m1, [[4, -4] * 64, [1] * 128])


def test_the_aclnn_golden_takes_promoted_torch_tensors():
    torch = pytest.importorskip("torch")
    x, weight = torch.tensor([[32.0] * 128 + [7.0] * 128]), torch.tensor([2.0], dtype=torch.float64)
    attrs, origin_out = (36, 0, 0, True, -1.0, 448.0, True), torch.zeros(1, 128).bfloat16()
    dtypes = "bfloat16, float32, int64, float32, float8_e4m3fn, float32, bfloat16"
    inputs, outputs = (x, weight, None, None), (None, None, origin_out)
    y, scale, origin = call_aclnn(inputs, attrs, outputs, "promoted", dtypes)
    assert (y.tolist(), scale.tolist(), origin.dtype) == ([[448] * 128], [[1]], bfloat16)


def test_flat_quant_with_a_group_list_takes_the_910b():
    x, one = np.full((2, 2, 2), 14, np.float16), np.eye(2, dtype=np.float16)
    out, scale = plugin("flat_quant")(x, one, one, np.int64([1]), clip_ratio=1.0, dst_dtype=29)
    assert (out.astype(np.int8).sum(axis=(1, 2)).tolist(), scale.tolist()) == ([28, 0], [2, 0])


def test_the_swiglu_golden_has_the_hifloat8_modes():
    x = np.float16([[32] * 16 + [1] * 16])
    golden = plugin("swiglu_group_quant")
    y, scale, origin = golden(x, None, None, None, quant_mode=3, dst_type_max=8.0, **CONTEXT)
    assert (y.dtype.name, y[0, 0], scale.tolist(), origin) == ("hifloat8", 8, [4], None)


def test_the_aclnn_golden_packs_float4_and_keeps_unwritten_rows():
    x = np.float16([[32] * 128 + [1, -1] * 64] * 2)
    y_out, scale_out = np.full((2, 64), 0x55, np.uint8), np.full((2, 2, 2), 9, np.uint8)
    inputs, attrs = (x, None, np.int64([1]), None), (40, 1, 32, True, -1.0, 448.0, False)
    y, scale, origin = plugin("aclnnSwigluGroupQuant")(*inputs, *attrs, y_out, scale_out, None)
    assert (y.dtype.name, scale.dtype.name, origin) == ("float4_e2m1", "float8_e8m0", None)
    assert y.view(np.uint8).tolist() == [[0xE6] * 64, [0x55] * 64]
    assert scale.view(np.uint8).reshape(2, 4).tolist() == [[130] * 4, [9] * 4]


def test_the_aclnn_golden_takes_and_gives_torch_tensors():
    torch = pytest.importorskip("torch")
    x = torch.tensor([[32.0] * 128 + [14.0] * 128], dtype=torch.bfloat16)
    attrs = torch.float8_e4m3fn, 0, 0, True, -1.0, 448.0, True
    golden = plugin("aclnnSwigluGroupQuant")
    y, scale, origin = golden(x, None, None, None, *attrs, None, None, None, use_torch=True)
    assert (y.dtype, origin.dtype) == (torch.float8_e4m3fn, torch.bfloat16)
    assert (y.float() * scale).tolist() == origin.tolist() == [[448] * 128]


@pytest.fixture
def executors(monkeypatch, tmp_path):
    """What the documented executor file registers with a mock of ATK, which wants its BaseApi."""
    pytest.importorskip("torch")
    registered = {}

    class BaseApi:
        device = "cpu"

    class AclnnBaseApi:
        backend = SimpleNamespace(convert_input_data=lambda tensor, name: [(name, tensor)])

        def init_by_input_data(self, input_data):
            return [*input_data.kwargs, "quantScale"], ["outputs"]

    mock = SimpleNamespace(
        register=lambda name: lambda executor: registered.setdefault(name, executor),
        BaseApi=BaseApi,
        AclnnBaseApi=AclnnBaseApi,
    )
    for module in ("", ".base_api", ".aclnn_base_api"):
        monkeypatch.setitem(sys.modules, f"atk.tasks.api_execute{module}", mock)
    monkeypatch.delenv("ASCQ_SOC", raising=False)
    file = tmp_path / "executor_op.py"
    file.write_text("from ascq.atk_executors import *")
    assert runpy.run_path(file)["BaseApi"] is BaseApi
    yield registered
    del sys.modules["ascq.atk_executors"]


def case(**values):
    import torch

    tensors = {k: torch.from_numpy(v) for k, v in values.items() if isinstance(v, np.ndarray)}
    return SimpleNamespace(kwargs=values | tensors)


def quant_case(dst_type, round_mode="floor"):
    x, scale = np.float16([0.5, 1, 2, 3, 4, 5, 100, -0.5]), np.float16([1])
    attrs = {"sqrtMode": False, "roundMode": round_mode, "dstDtype": dst_type, "axis": -1}
    return case(x=x, Scale=scale, offset=None, **attrs)


@pytest.mark.parametrize(
    ("dst_type", "expected"),
    [
        (2, np.int8([0, 1, 2, 3, 4, 5, 100, -1])),
        (29, np.int8([0, 1, 2, 3, 4, 5, 7, -1])),
        ("torch.quint4x2", np.int8([0, 1, 2, 3, 4, 5, 7, -1])),
        (3, np.uint32([0xF7543210]).view(np.int32)),
    ],
)
def test_the_quant_executor_returns_what_atk_compares(executors, dst_type, expected):
    assert same_bits(executors["aclnn_ascend_quant_v3"]()(quant_case(dst_type)).numpy(), expected)


def test_the_environment_names_the_executors_chip(executors, monkeypatch):
    executor = executors["aclnn_ascend_quant_v3"]()
    with pytest.raises(ascq.InvalidError, match="float8_e5m2"):
        executor(quant_case(35, "round"))
    monkeypatch.setenv("ASCQ_SOC", "ascend950")
    assert executor(quant_case(35, "round")).float().tolist() == [0.5, 1, 2, 3, 4, 5, 96, -0.5]
    assert executor(quant_case(34, "round"))[1] == 8


def test_the_dynamic_quant_executor_returns_y_and_its_scale(executors):
    data = case(x=np.float16([[127, -3]]), smoothScaleOptional=np.float16([2, 4]))
    y, scale = executors["aclnn_dynamic_quant"]()(data)
    assert (y.tolist(), scale.tolist()) == ([[127, -6]], [2])


def test_the_quantize_executor_needs_the_950(executors, monkeypatch):
    torch = pytest.importorskip("torch")
    tensors = {"x": np.float32([-9, 5]), "scales": np.float32([2]), "zeroPoints": np.int8([1])}
    executor, data = executors["function_quantize"](), case(**tensors, dtype=torch.uint8, axis=0)
    with pytest.raises(ascq.InvalidError, match="950"):
        executor(data)
    monkeypatch.setenv("ASCQ_SOC", "ascend950")
    assert executor(data).tolist() == [0, 4]


def test_the_executor_of_trans_quant_param_returns_int64(executors):
    data = case(scale=np.float32([1]), offset=np.float32([1]))
    y = executors["function_transquantparamV2"]()(data)
    assert same_bits(y.numpy(), np.int64([0x4020_3F80_0000]))


def flat_case():
    one = np.eye(8, dtype=np.float16)
    x = np.full((3, 8, 8), 28, np.float16)
    return case(x=x, kroneckerP1=one, kroneckerP2=one, clipRatio=0.5)


@pytest.mark.parametrize("device", ["cpu", "pyaclnn"])
def test_the_flat_quant_executor_returns_the_scale(executors, device):
    executor, data = executors["function_aclnnFlatQuant"](), flat_case()
    executor.device = device
    executor.init_by_input_data(data)
    assert isinstance(data.kwargs["clipRatio"], ctypes.c_double) == (device == "pyaclnn")
    assert executor(data).tolist() == [2, 2, 2]
    assert "double clipRatio, aclTensor *out," in executor.get_cpp_func_signature_type()


def test_the_device_executor_adds_a_buffer_for_out(executors, monkeypatch):
    monkeypatch.setattr("torch.Tensor.npu", lambda tensor: tensor, raising=False)
    arguments, _ = executors["function_aclnnFlatQuant_pgacl"]().init_by_input_data(flat_case())
    clip_ratio, (name, out), scale = arguments[3:]
    assert (clip_ratio, name, out.shape, scale) == ("clipRatio", "out", (3, 8, 1), "quantScale")
