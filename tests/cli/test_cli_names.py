"""Chips and dtypes under the names that devices and frameworks give them."""

import pytest
from cli_support import QUANT, quant_case, save_case

MODELS = {
    "ascend310p": ["Ascend310P1", "Ascend310P3", "310P3", "Ascend310P3Vir04"],
    "ascend910b": ["Ascend910B", "Ascend910B1", "Ascend910B2C", "Ascend910B4-1", "910B4"],
    "ascend910_93": ["Ascend910_9391", "Ascend910_9362"],
    "ascend950": ["Ascend950PR_9599", "Ascend950DT_95A1", "Ascend950PR", "Ascend910_957b"],
    "kirinx90": ["KirinX90"],
    "kirin9030": ["Kirin9030"],
}
UNMODELLED = [
    *("Ascend910", "Ascend910A", "Ascend910ProB", "910B", "Ascend310", "Ascend310B1"),
    *("Ascend910B4x", "Ascend910_9691", "Ascend960DT_968B7", "Ascend9500", "Kirin9020", "*"),
]
DTYPES = {
    "float32": ["256", "torch.float32"],
    "int8": ["258", "torch.qint8"],
    "uint8": ["quint8"],
    "int32": ["torch.qint32"],
    "int4": ["285", "torch.quint4x2"],
    "hifloat8": ["290", "torch_npu.hifloat8"],
    "float8_e5m2": ["291"],
    "float8_e4m3fn": ["292"],
    "float8_e8m0": ["293", "float8_e8m0fnu"],
    "float4_e2m1": ["296", "torch_npu.float4_e2m1fn_x2"],
    "float4_e1m2": ["297", "torch_npu.float4_e1m2fn_x2"],
}


@pytest.mark.parametrize("chip", MODELS)
def test_a_model_stands_for_its_chip(ascq, tmp_path, chip):
    case, _ = quant_case(tmp_path)
    for model in MODELS[chip]:
        assert ascq.json("plan", *QUANT, "--soc", model)["soc"] == chip
        save_case(tmp_path, case | {"soc": model})
        assert ascq.json("plan", "case.json")["soc"] == chip


@pytest.mark.parametrize("name", UNMODELLED)
def test_another_chip_is_refused_without_a_suggestion(ascq, name):
    message = ascq.refusal("plan", *QUANT, "--soc", name)
    assert f'no soc "{name}" is modelled' in message
    assert "did you mean" not in message


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_dtype_goes_by_the_names_of_torch_npu(ascq, tmp_path, dtype):
    (tmp_path / "x.bin").write_bytes(bytes(8))
    for name in DTYPES[dtype]:
        assert ascq.json("show", "x.bin", "--dtype", name)["dtype"] == dtype


def test_a_dtype_with_a_dot_is_no_file(ascq):
    assert ascq.json("plan", "cast", "x=torch.float16:4", "dst_type=torch.qint8") == ascq.json(
        "plan", "cast", "x=float16:4", "dst_type=int8"
    )


@pytest.mark.parametrize("number", ["-1", "255", "262", "320", "512", "546", str(2**32 + 2)])
def test_another_integer_is_no_dtype(ascq, number):
    assert f'no dtype "{number}"' in ascq.refusal("plan", *QUANT, f"dst_type={number}")
