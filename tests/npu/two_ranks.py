"""A program for two NPUs. Each rank holds its results against those of one process."""

import torch
import torch.distributed as dist
import torch_npu
from npu_tensors import assert_same, integers, normal, positive

import ascq

dist.init_process_group(backend="hccl")
rank = dist.get_rank()
torch.npu.set_device(rank)
group = dist.distributed_c10d._get_default_group()
hcom = group._get_backend(torch.device("npu")).get_hccl_comm_name(rank)


def own(tensors):
    return {name: by_rank[rank].npu() for name, by_rank in tensors.items()}


x, w, bias = (list(normal(2, *shape)) for shape in ((4, 256), (24, 256), (24,)))
codes, weights = (list(integers(2, *shape)) for shape in ((4, 256), (256, 24)))
scales, token_scales = (list(positive(2, count)) for count in (24, 4))
BF16, F16 = torch.bfloat16, torch.float16

assert_same(
    torch_npu.npu_mm_all_reduce_base(x[rank][None], w[rank].t(), hcom, bias=bias[rank]),
    ascq.mm_all_reduce(x, w, bias, is_trans_b=True)[rank],
    (BF16, [1, 4, 24]),
)
tables = {"dequant_scale": scales, "pertoken_scale": token_scales}
assert_same(
    torch_npu.npu_mm_all_reduce_base(
        codes[rank], torch_npu.npu_format_cast(weights[rank], 29), hcom, **own(tables)
    ),
    ascq.mm_all_reduce(codes, weights, **tables)[rank],
    (F16, [4, 24]),
)
gathered = ascq.all_gather_mm(x, w, is_trans_b=True).y[rank]
assert_same(
    torch_npu.npu_all_gather_base_mm(x[rank], w[rank].t(), hcom, 2),
    (gathered, torch.cat(x)),
    (BF16, [8, 24]),
    (BF16, [8, 256]),
)
assert_same(
    torch_npu.npu_all_gather_base_mm(x[rank], w[rank].t(), hcom, 2, gather_output=False),
    gathered,
    (BF16, [8, 24]),
    (BF16, [0]),
)
tables = {"x1_scale": token_scales, "x2_scale": scales}
assert_same(
    torch_npu.npu_mm_reduce_scatter_base(
        codes[rank], weights[rank], hcom, 2, **own(tables), output_dtype=F16, comm_mode="aiv"
    ),
    ascq.mm_reduce_scatter(codes, weights, **tables, y_dtype="float16", comm_mode="aiv")[rank],
    (F16, [2, 24]),
)

for arguments, cause in (
    ((x[rank], w[rank].t(), hcom, 4), "the group has 2 ranks"),
    ((x[rank], w[rank].t(), "other", 2), "must name a process group"),
    ((x[rank], w[rank][: 8 + rank].t(), hcom, 2), "x2"),
):
    try:
        torch_npu.npu_mm_reduce_scatter_base(*arguments)
    except RuntimeError as refusal:
        assert cause in str(refusal), refusal
    else:
        raise AssertionError(f"nothing was refused for: {cause}")

dist.destroy_process_group()
print(f"rank {rank} agrees")
