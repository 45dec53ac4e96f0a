"""A repeated call skips its translation, and must never take what an earlier one left."""

import pytest
import torch
from npu_tensors import integers, normal

from ascq import torch_npu as npu


def product(x1, x2):
    return npu.npu_quant_matmul(x1, x2, torch.ones(1), output_dtype=torch.int32)


def test_each_repeat_reads_its_own_tensors_by_their_own_strides():
    a, b, wide = integers(3, 16, 32)[..., :16].contiguous(), integers(16, 16), integers(16, 32)
    # The first has one tensor twice, and a view with gaps is copied.
    pairs = (b, b), (a[0], b), (a[1], a[2]), (a[0].t(), b), (b, a[0].t()), (b, b.t())
    pairs += (wide[:, :16], b), (wide[:, 16:], b)
    results = [product(*pair) for pair in pairs]
    for (x1, x2), result in zip(pairs, results):
        assert torch.equal(result, x1.int() @ x2.int())


def test_a_scale_that_is_packed_first_is_packed_each_time():
    x, w = torch.ones(1, 8, dtype=torch.int8), torch.ones(8, 2, dtype=torch.int8)
    for scale in (0.5, 2.0):
        y = npu.npu_quant_matmul(x, w, torch.tensor([scale]), output_dtype=torch.float16)
        assert y.tolist() == [[8 * scale] * 2]


def test_a_repeat_keeps_the_structure_and_dtypes_of_the_results():
    x, p = normal(2, 8, 8), torch.eye(8, dtype=torch.bfloat16)
    with npu.install("ascend950"):
        first, again = (
            npu.npu_kronecker_quant(x.bfloat16(), p, p.clone(), dst_dtype=npu.float4_e2m1fn_x2)
            for _ in range(2)
        )
    assert len(first) == len(again)
    for one, other in zip(first, again):
        assert one.dtype == other.dtype and one.data_ptr() != other.data_ptr()
        assert torch.equal(one.view(torch.uint8), other.view(torch.uint8))


def test_arguments_that_differ_only_in_their_names_are_other_calls():
    x, one = torch.ones(1, 8, dtype=torch.int8), torch.ones(1)
    w, three = torch.ones(8, 1, dtype=torch.int8), torch.tensor([3.0])
    for name, expected in (("pertoken_scale", 24), ("bias", 11)) * 2:
        y = npu.npu_quant_matmul(x, w, one, output_dtype=torch.bfloat16, **{name: three})
        assert y.item() == expected


def test_another_chip_refuses_what_the_last_one_ran():
    x = normal(2, 32).bfloat16()
    with npu.install("ascend950"):
        npu.npu_dynamic_mx_quant(x)
    with pytest.raises(RuntimeError, match="on ascend910b"):
        npu.npu_dynamic_mx_quant(x)


def test_a_result_that_no_kernel_writes_is_zero_each_time():
    given = integers(2, 32), integers(1, 32, 128), torch.tensor([2]), torch.ones(1, 128)
    x, weight, *rest = *given, torch.ones(2)
    weight = npu.npu_format_cast(weight, 29)
    for _ in range(8):
        offset = npu.npu_grouped_matmul_swiglu_quant(x, weight, *rest)[2]
        assert offset.item() == 0
        offset.fill_(7)
