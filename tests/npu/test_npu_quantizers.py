"""Each quantizer of torch_npu is the operator that its page names, with its quirks."""

import pytest
import torch
from npu_tensors import assert_same, integers, normal, positive

import ascq
from ascq import torch_npu as npu

ON_950 = {"soc": "ascend950"}


@pytest.fixture
def on_950():
    with npu.install("ascend950"):
        yield


def test_a_first_argument_that_op_plugin_calls_self_is_passed_as_input():
    assert npu.npu_dtype_cast(input=torch.tensor([2049.0]), dtype=torch.float16).item() == 2048


def test_dtypes_arrive_as_pytorchs_numbers_or_as_torch_npus(on_950):
    assert (npu.hifloat8, npu.float8_e8m0fnu, npu.float4_e2m1fn_x2, npu.int4) == (
        290,
        293,
        296,
        285,
    )
    x = torch.tensor([1.5, -2.0])
    for dtype in (torch.float16, torch.bfloat16, torch.float8_e5m2, torch.float8_e4m3fn):
        number = getattr(npu, str(dtype).removeprefix("torch."))
        assert npu.npu_dtype_cast(x, dtype).dtype == npu.npu_dtype_cast(x, number).dtype == dtype
    for dtype, result in (
        (torch.qint8, torch.int8),
        (torch.quint8, torch.uint8),
        (torch.qint32, torch.int32),
    ):
        assert npu.npu_quantize(x, torch.ones(1), None, dtype, 0).dtype == result


def test_a_dtype_is_refused_in_a_spelling_for_which_torch_npu_has_no_packed_shape(on_950):
    x, scale, own = normal(2, 64), positive(1, dtype=torch.bfloat16), torch.float4_e2m1fn_x2
    pairs = torch.zeros(2, 4, dtype=torch.uint8)
    for cause, call in (
        ("quint4x2", lambda: npu.npu_quantize(x, scale, None, npu.int4, -1, False)),
        ("quint4x2", lambda: npu.npu_dynamic_quant(x, dst_type=npu.int4)),
        ("quint4x2", lambda: npu.npu_dynamic_quant_asymmetric(x, dst_type=torch.int32)),
        ("with div_mode", lambda: npu.npu_quantize(x, scale, None, npu.int8, -1)),
        ("own float4", lambda: npu.npu_dynamic_mx_quant(x, dst_type=own)),
        ("own float4", lambda: npu.npu_dequant_swiglu_quant(x, quant_mode=1, dst_type=own)),
        ("own float4", lambda: npu.npu_dtype_cast(x, own)),
        ("own float4", lambda: npu.npu_dtype_cast(pairs.view(own), torch.half)),
        ("is int4", lambda: npu.npu_dtype_cast(pairs, torch.half, npu.int4)),
    ):
        with pytest.raises(RuntimeError, match=cause):
            call()


def test_kronecker_quant_needs_even_rows_for_float4(on_950):
    with pytest.raises(RuntimeError, match="N must be even"):
        npu.npu_kronecker_quant(
            normal(1, 4, 3), normal(4, 4), normal(3, 3), dst_dtype=npu.float4_e2m1fn_x2
        )


def test_quantize_divides_on_the_950_alone(on_950):
    x, scales = torch.tensor([[5.0, 30.0]]), torch.tensor([2.0, 4.0])
    assert npu.npu_quantize(x, scales, torch.tensor([1.0, 0.0]), torch.qint8).tolist() == [[4, 8]]
    assert_same(
        npu.npu_quantize(x, scales, None, npu.hifloat8),
        ascq.quantize(x, scales, dtype="hifloat8"),
        (torch.uint8, [1, 2]),
    )
    with pytest.raises(RuntimeError, match="one dimension"):
        npu.npu_quantize(x, scales[None], None, torch.qint8)
    with npu.install("ascend910b"), pytest.raises(NotImplementedError, match="div_mode"):
        npu.npu_quantize(x, scales, None, torch.qint8)


def test_quantize_without_div_mode_multiplies_along_the_last_axis_and_packs_int4():
    x, scales = torch.arange(16.0).reshape(2, 8) / 4, torch.tensor([2.0] * 7 + [-2.0])
    y = npu.npu_quantize(x, scales, None, torch.qint8, 0, False)
    assert y[0].tolist() == [0, 0, 1, 2, 2, 2, 3, -4]
    for dtype in (torch.quint4x2, torch.int32):
        packed = npu.npu_quantize(x, scales, None, dtype, -1, False)
        assert (packed.shape, packed[0].item() & 0xFFFFFFFF) == ((2, 1), 0xC3222100)


def test_dynamic_quant_gives_a_scale_for_each_unit(on_950):
    x = normal(2, 3, 16)
    assert_same(
        npu.npu_dynamic_quant(x),
        ascq.dynamic_quant(x, **ON_950),
        (torch.int8, [2, 3, 16]),
        (torch.float32, [2, 3]),
    )
    for mode, units in (("perchannel", [2, 16]), ("pertensor", [1])):
        assert_same(
            npu.npu_dynamic_quant_asymmetric(x, quant_mode=mode),
            ascq.dynamic_quant(x, quant_mode=mode, is_symmetrical=False, **ON_950),
            (torch.int8, [2, 3, 16]),
            (torch.float32, units),
            (torch.float32, units),
        )


def test_dynamic_quant_takes_groups_views_and_quint4x2():
    x, smooth, ends = normal(16, 4).t(), normal(2, 16), torch.tensor([1, 4], dtype=torch.int32)
    assert_same(
        npu.npu_dynamic_quant(x, smooth_scales=smooth, group_index=ends, dst_type=torch.quint4x2),
        ascq.dynamic_quant(x, smooth, ends, dst_type="int32"),
        (torch.int32, [4, 2]),
        (torch.float32, [4]),
    )


def test_dynamic_mx_quant_returns_bytes_and_is_float4_by_default(on_950):
    x = normal(70, 6)
    assert_same(
        npu.npu_dynamic_mx_quant(x, axis=0),
        ascq.dynamic_mx_quant(x, axis=0, dst_type="float4_e2m1"),
        (torch.uint8, [70, 3]),
        (torch.uint8, [2, 6, 2]),
    )
    assert_same(
        npu.npu_dynamic_mx_quant(x.t(), dst_type=torch.float8_e4m3fn, scale_alg=1),
        ascq.dynamic_mx_quant(x.t(), dst_type="float8_e4m3fn", scale_alg=1),
        (torch.float8_e4m3fn, [6, 70]),
        (torch.uint8, [6, 2, 2]),
    )


def test_kronecker_quant_gives_packed_int4_or_flat_mxfp4(on_950):
    given = normal(3, 6, 16), normal(6, 6), normal(16, 16)
    assert_same(
        npu.npu_kronecker_quant(*given, 0.9),
        ascq.flat_quant(*given, clip_ratio=0.9),
        (torch.int32, [3, 6, 2]),
        (torch.float32, [3]),
    )
    assert_same(
        npu.npu_kronecker_quant(*given, dst_dtype=npu.float4_e2m1fn_x2),
        ascq.flat_quant(*given, dst_dtype="float4_e2m1"),
        (torch.float4_e2m1fn_x2, [3, 48]),
        (torch.float8_e8m0fnu, [3, 2, 2]),
    )


def test_swiglu_group_quant_has_only_the_hifloat8_modes(on_950):
    x, counts = normal(4, 32), torch.tensor([1, 3])
    assert_same(
        npu.npu_swiglu_group_quant(x, group_index=counts, quant_mode=3, output_origin=True),
        ascq.swiglu_group_quant(x, group_index=counts, quant_mode=3, output_origin=True),
        (torch.uint8, [4, 16]),
        (torch.float32, [2]),
        (torch.bfloat16, [4, 16]),
    )
    assert_same(
        npu.npu_swiglu_group_quant(x, scale=positive(1), quant_mode=2),
        ascq.swiglu_group_quant(x, scale=positive(1), quant_mode=2),
        (torch.uint8, [4, 16]),
        (torch.float32, [0]),
        (torch.bfloat16, [0]),
    )
    with pytest.raises(RuntimeError, match="quant_mode is 0"):
        npu.npu_swiglu_group_quant(x)


def test_dequant_swiglu_quant_drops_what_each_chips_torch_npu_drops():
    x = integers(4, 128, dtype=torch.int32)
    given = {
        "weight_scale": positive(1, 128),
        "activation_scale": positive(4) * 64,
        "group_index": torch.tensor([4]),
    }

    def expect(soc, dtype, **attrs):
        golden = ascq.dequant_swiglu_quant(x, **given, quant_mode="dynamic", soc=soc, **attrs)
        return golden, (dtype, [4, 64]), (torch.float32, [4])

    def call(**attrs):
        return npu.npu_dequant_swiglu_quant(x, **given, quant_mode=1, swiglu_mode=1, **attrs)

    assert_same(call(dst_type=torch.float8_e5m2), *expect("ascend910b", torch.int8, swiglu_mode=1))
    with npu.install("ascend950"):
        assert_same(call(), *expect("ascend950", torch.int8))
        assert_same(
            call(dst_type=npu.hifloat8, round_mode=1),
            *expect(
                "ascend950", torch.uint8, swiglu_mode=1, dst_type="hifloat8", round_mode="round"
            ),
        )
    with pytest.raises(RuntimeError, match="swiglu_mode is 3"):
        npu.npu_dequant_swiglu_quant(x, **given, swiglu_mode=3)


def test_trans_quant_param_gives_int64_words_in_the_longer_shape():
    words = npu.npu_trans_quant_param(torch.tensor([1.0009]), torch.tensor([0.0, 3.0]))
    assert (words.dtype, words.tolist()) == (torch.int64, [0x40003F800000, 0x40603F800000])
    assert npu.npu_trans_quant_param(torch.tensor([1.0009]), None, 1).tolist() == [0x40003F802000]


def test_dtype_cast_packs_and_unpacks_what_pytorch_has_no_dtype_for():
    x = torch.tensor([[0.5, -6.0, 1.25, 100.0]])
    pairs = npu.npu_dtype_cast(x, npu.float4_e2m1fn_x2)
    assert (pairs.dtype, pairs.tolist()) == (torch.uint8, [[0xF1, 0x72]])
    assert npu.npu_dtype_cast(pairs, torch.float32, npu.float4_e2m1fn_x2).tolist() == [
        [0.5, -6, 1, 6]
    ]
    assert npu.npu_dtype_cast(torch.tensor([16.0]), npu.hifloat8).tolist() == [0x40]
    with pytest.raises(NotImplementedError, match="int8"):
        npu.npu_dtype_cast(x, torch.int8)


def test_int4pack_puts_the_first_element_lowest(on_950):
    weight = torch.tensor([[1, 2, 3, 4, 5, 6, -8, -1]], dtype=torch.int32)
    assert npu.npu_convert_weight_to_int4pack(weight).item() & 0xFFFFFFFF == 0xF8654321
    floats = torch.tensor([[0.5, 1.9, -6.0, 8.0, -0.0, -0.25, 3.0, 4.0]])
    assert npu.npu_convert_weight_to_int4pack(floats).view(torch.int32).item() == 0x65080F31


def test_a_format_belongs_to_the_storage_and_changes_no_value():
    weight = integers(32, 32)
    cast = npu.npu_format_cast(weight, npu.Format.FRACTAL_NZ)
    assert torch.equal(cast, weight)
    formats = map(
        npu.get_npu_format,
        (weight, cast, torch.nn.Parameter(cast, False).data.t(), npu.npu_format_cast(cast, 2)),
    )
    assert list(formats) == [2, 29, 29, 2]


def test_a_refusal_is_a_runtime_error_that_names_the_call_and_the_chip():
    with pytest.raises(RuntimeError, match=r"npu_dynamic_mx_quant on ascend910b: .*ascend950"):
        npu.npu_dynamic_mx_quant(normal(2, 64))
    with pytest.raises(ascq.InvalidError, match="float64"):
        npu.npu_dynamic_quant(normal(2, 64, dtype=torch.float64))
    with pytest.raises(NotImplementedError, match="npu_rms_norm"):
        npu.npu_rms_norm(normal(2, 64))
