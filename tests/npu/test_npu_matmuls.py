"""torch_npu's matmuls take views, packed tensors and lists as the real ones do."""

import tracemalloc

import pytest
import torch
from npu_tensors import assert_same, e8m0, integers, normal, positive

import ascq
from ascq import torch_npu as npu

BF16 = {"output_dtype": torch.bfloat16}
MX = {
    "scale_dtype": npu.float8_e8m0fnu,
    "pertoken_scale_dtype": npu.float8_e8m0fnu,
    "group_sizes": [1, 1, 32],
}
GROUPS = {"split_item": 2, "group_type": 0}
E4M3 = torch.float8_e4m3fn


@pytest.fixture
def on_950():
    with npu.install("ascend950"):
        yield


def widened(codes, scales, dtype=None):
    """MX lines [..., K] in float64."""
    values = npu.npu_dtype_cast(codes, torch.float32, dtype).double()
    factors = torch.exp2(scales.flatten(-2).double() - 127).repeat_interleave(32, -1)
    return values * factors[..., : values.shape[-1]]


def test_views_and_batches_give_the_integer_product():
    x, w = integers(2, 5, 24), integers(7, 24)
    exact = x.int() @ w.int().t()
    for x1, x2 in (
        (x, w.t()),
        (x.mT.contiguous().mT, w.t().contiguous()),
        (x, torch.stack([w.t()] * 2, -1)[..., 0]),
        (x, npu.npu_format_cast(w, 29).t()),
    ):
        assert torch.equal(
            npu.npu_quant_matmul(x1, x2, positive(7), output_dtype=torch.int32), exact
        )


def test_a_transposed_weight_is_not_copied():
    x, w = integers(1, 2048), integers(2048, 2048)
    with torch.profiler.profile(profile_memory=True) as profile:
        tracemalloc.start()
        npu.npu_quant_matmul(x, w.t(), positive(2048), **BF16)
        in_python = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert 0 < max(event.cpu_memory_usage for event in profile.events()) + in_python < w.nbytes / 8


def test_a_float32_scale_alone_is_truncated_unless_the_output_is_bfloat16():
    """The sum, 257, is a tie in bfloat16, and 2049 is one in float16."""
    scale = torch.tensor([1.0005])
    x, w = (
        torch.tensor([[127, 1]], dtype=torch.int8),
        torch.tensor([[2, 16], [3, 17]], dtype=torch.int8),
    )
    assert npu.npu_quant_matmul(x, w, scale, **BF16)[0, 0] == 258
    assert npu.npu_quant_matmul(x, w, scale, output_dtype=torch.float16)[0, 1] == 2048
    y = npu.npu_quant_matmul(x, w, scale / 32, offset=torch.tensor([-4.0]))
    assert (y.dtype, y.tolist()) == (torch.int8, [[4, 60]])


def test_dynamic_w8a8_and_w4a4_pass_their_token_scales_and_bias():
    x, scale, bias = normal(4, 32), positive(16), normal(16)
    for dst_type, w in (
        (None, integers(16, 32)),
        (torch.quint4x2, integers(16, 16).view(torch.int32)),
    ):
        codes, token_scale = npu.npu_dynamic_quant(x, dst_type=dst_type)
        assert_same(
            npu.npu_quant_matmul(
                codes, w.t(), scale, pertoken_scale=token_scale, bias=bias, **BF16
            ),
            ascq.quant_matmul(
                codes, w, scale, None, bias, token_scale, transpose_x2=True, dtype="bfloat16"
            ),
            (torch.bfloat16, [4, 16]),
        )
    y = npu.npu_quant_matmul(
        codes, integers(32, 8).view(torch.int32), scale, output_dtype=torch.float16
    )
    assert y.shape == (4, 16)


@pytest.mark.parametrize("x_type, w_type", [(E4M3, E4M3), (296, 296), (E4M3, 296)])
def test_mx_scales_are_views_like_their_weights(on_950, x_type, w_type):
    x, x_scale = npu.npu_dynamic_mx_quant(normal(3, 192), dst_type=x_type)
    w, w_scale = npu.npu_dynamic_mx_quant(normal(8, 192), dst_type=w_type)
    renamed = [None if dtype is E4M3 else dtype for dtype in (x_type, w_type)]
    given = MX | BF16 | {"pertoken_scale": x_scale, "x1_dtype": renamed[0], "x2_dtype": renamed[1]}
    exact = widened(x, x_scale, renamed[0]) @ widened(w, w_scale, renamed[1]).t()
    y = npu.npu_quant_matmul(x, w.t(), w_scale.transpose(0, 1), **given)
    assert torch.equal(y, exact.float().bfloat16())
    with pytest.raises(RuntimeError, match="scale is not a transposed view"):
        npu.npu_quant_matmul(x, w.t(), w_scale.transpose(0, 1).contiguous(), **given)


def test_block_scales_and_hifloat8_bytes(on_950):
    x, w = (npu.npu_dtype_cast(normal(n, 256), npu.hifloat8) for n in (3, 384))
    token_scale, scale = positive(3, 2), positive(3, 2).flip(0)
    renamed = {"x1_dtype": npu.hifloat8, "x2_dtype": npu.hifloat8}
    assert_same(
        npu.npu_quant_matmul(
            x,
            w.t(),
            scale.t(),
            pertoken_scale=token_scale,
            group_sizes=[1, 128, 128],
            **renamed,
            **BF16,
        ),
        ascq.quant_matmul(
            ascq.Tensor(x, "hifloat8"),
            ascq.Tensor(w, "hifloat8"),
            scale,
            pertoken_scale=token_scale,
            transpose_x2=True,
            dtype="bfloat16",
            soc="ascend950",
        ),
        (torch.bfloat16, [3, 384]),
    )


def test_a_weight_in_nz_is_refused_where_a_device_refuses_it(on_950):
    x = normal(16, 32, dtype=torch.float8_e5m2)
    given = {"pertoken_scale": positive(16), **BF16}
    npu.npu_quant_matmul(x, x.t(), positive(16), **given)
    with pytest.raises(RuntimeError, match="FRACTAL_NZ"):
        npu.npu_quant_matmul(x, npu.npu_format_cast(x, 29).t(), positive(16), **given)


def test_grouped_matmul_takes_lists_of_one_and_returns_one():
    x, w, counts = integers(6, 32), integers(2, 8, 32), torch.tensor([2, 4])
    tables = {
        "scale": positive(2, 8, dtype=torch.bfloat16),
        "per_token_scale": positive(6),
        "bias": integers(2, 8, dtype=torch.int32),
    }
    result = npu.npu_grouped_matmul(
        [x],
        [w.mT],
        **{name: [table] for name, table in tables.items()},
        group_list=counts,
        group_list_type=1,
        **GROUPS,
        **BF16,
    )
    assert isinstance(result, list)
    assert_same(
        result,
        ascq.grouped_matmul(
            x, w, counts, **tables, group_list_type=1, transpose_weight=True, **GROUPS, **BF16
        ),
        (torch.bfloat16, [6, 8]),
    )


def test_grouped_matmul_takes_mxfp4_as_bytes(on_950):
    x, x_scale = npu.npu_dynamic_mx_quant(normal(4, 128))
    w, w_scale = npu.npu_dynamic_mx_quant(normal(2, 6, 128))
    fp4, e8 = npu.float4_e2m1fn_x2, npu.float8_e8m0fnu
    (y,) = npu.npu_grouped_matmul(
        [x],
        [w.mT],
        scale=[w_scale.transpose(1, 2)],
        per_token_scale=[x_scale],
        group_list=torch.tensor([0, 4]),
        x_dtype=fp4,
        weight_dtype=fp4,
        scale_dtype=e8,
        per_token_scale_dtype=e8,
        output_dtype=torch.float32,
        **GROUPS,
    )
    assert torch.equal(y, (widened(x, x_scale, fp4) @ widened(w, w_scale, fp4)[1].t()).float())


@pytest.mark.parametrize(
    "change, cause",
    [
        ({"group_type": None}, "group_type is None"),
        ({"group_type": 2}, "only groups of rows"),
        ({"split_item": 0}, "split_item is 0"),
        ({"antiquant_scale": [normal(2, 8)]}, "antiquant_scale is given"),
        ({"bias": [normal(8)] * 2}, "bias is a list of 2"),
        ({"group_list": [2, 6]}, "group_list is a list"),
    ],
)
def test_grouped_matmul_names_the_variant_that_it_lacks(change, cause):
    with pytest.raises(RuntimeError, match=cause):
        npu.npu_grouped_matmul(
            [normal(6, 32)],
            [normal(2, 32, 8)],
            **GROUPS | {"group_list": torch.tensor([2, 6])} | change,
        )


def test_the_two_swiglus_take_their_arguments_in_other_orders_and_nz_as_stored():
    x, w, ends = integers(5, 32), integers(2, 32, 128), torch.tensor([2, 5])
    w_scale, x_scale = positive(2, 128), positive(5) / 16
    stored = w.reshape(2, 2, 16, 4, 32).permute(0, 3, 1, 2, 4).contiguous()
    forms = (torch.int8, [5, 64]), (torch.float32, [5])
    for weight in (stored, npu.npu_format_cast(w, 29)):
        first = npu.npu_grouped_matmul_swiglu_quant(
            x, weight, ends, w_scale, x_scale, bias=normal(1)
        )
        assert_same(
            first,
            ascq.grouped_matmul_swiglu_quant(x, w, ends, w_scale, x_scale),
            *forms,
            (torch.float32, []),
        )
        second = npu.npu_grouped_matmul_swiglu_quant_v2(x, [weight], [w_scale], x_scale, ends)
        assert_same(
            second,
            ascq.grouped_matmul_swiglu_quant(x, w, ends, w_scale, x_scale, version=2),
            *forms,
        )


def test_the_second_swiglu_has_mx_on_the_950(on_950):
    x, w, ends = normal(5, 128, dtype=E4M3), normal(2, 80, 128, dtype=E4M3), torch.tensor([2, 5])
    w_scale, x_scale = e8m0(2, 80, 2, 2), e8m0(5, 2, 2)
    modes = {"dequant_mode": 2, "quant_mode": 2, "quant_dtype": torch.float8_e5m2}
    renamed = dict.fromkeys(("weight_scale_dtype", "x_scale_dtype"), npu.float8_e8m0fnu)
    given = x, [w.mT], [w_scale.transpose(1, 2)], x_scale, ends
    assert_same(
        npu.npu_grouped_matmul_swiglu_quant_v2(
            *given, dequant_dtype=torch.float32, **modes, **renamed
        ),
        ascq.grouped_matmul_swiglu_quant(
            x,
            w,
            ends,
            *(ascq.Tensor(s, "float8_e8m0") for s in (w_scale, x_scale)),
            transpose_weight=True,
            soc="ascend950",
            **modes,
        ),
        (torch.float8_e5m2, [5, 40]),
        (torch.float8_e8m0fnu, [5, 1, 2]),
    )
    for cause, dtypes in (
        ("weight_scale_dtype is None", {}),
        ("both or neither", renamed | {"x_dtype": npu.float4_e2m1fn_x2}),
    ):
        with pytest.raises(RuntimeError, match=cause):
            npu.npu_grouped_matmul_swiglu_quant_v2(
                x.view(torch.uint8), *given[1:], dequant_dtype=torch.float32, **modes, **dtypes
            )
    with pytest.raises(RuntimeError, match="dequant_dtype is 0"):
        npu.npu_grouped_matmul_swiglu_quant_v2(*given, **modes, **renamed)


def test_a_weight_that_was_never_loaded_is_refused():
    with pytest.raises(RuntimeError, match=r"on \['cpu', 'meta'\]"):
        npu.npu_quant_matmul(integers(2, 8), integers(8, 4).to("meta"), positive(4), **BF16)
