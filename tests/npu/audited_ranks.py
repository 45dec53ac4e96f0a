"""A program for two NPUs, which audits its collectives, and then runs the selftest."""

import sys
from contextlib import suppress
from pathlib import Path

import torch
import torch.distributed as dist
import torch_npu
from npu_tensors import integers, positive
from planted_bugs import planted

from ascq.torch_npu import audit
from ascq.torch_npu._selftest import selftest

out, rank = Path(sys.argv[1]), int(sys.argv[2])
dist.init_process_group("hccl", f"file://{out}/meeting", rank=rank, world_size=2)
hcom = dist.group.WORLD._get_backend(torch.device("npu")).get_hccl_comm_name(rank)
x, weight = integers(2, 4, 256)[rank], integers(2, 24, 256)[rank].t()
scale = positive(24, dtype=torch.bfloat16)


def all_reduce():
    return torch_npu.npu_mm_all_reduce_base(x, weight, hcom, dequant_scale=scale)


with audit(out / "sampled", rate=0.5) as found:
    for _ in range(12):
        for _ in range(rank):
            torch_npu.npu_dynamic_quant(scale[None])
        all_reduce()
row = found.rows[-1]
assert 0 < row.passed < 12 and row.passed + row.skipped == 12, found


def doubles_on_rank_1(correct, *args, **kwargs):
    return correct(*args, **kwargs) * (1 + rank)


with planted("npu_mm_all_reduce_base", doubles_on_rank_1), audit(out / "faulty") as found:
    all_reduce()
assert found.counts["failed"] == 1, found


def refuses(correct, *args, **kwargs):
    raise RuntimeError("refused")


if rank:  # The other rank waits at the barrier, and would never join a check.
    with (
        planted("npu_mm_all_reduce_base", refuses),
        audit(out / "refused", timeout=60) as found,
        suppress(RuntimeError),
    ):
        all_reduce()
    assert "1 not checked: torch_npu raised" in str(found), found
dist.barrier()

only = ["--only", "mm_all_reduce", "all_gather_mm", "mm_reduce_scatter"]
assert selftest(["--stand-in", "--out", str(out / "a.zip"), *only]) == 0
dist.barrier()

with audit(out / "alone", rate=1 - rank, timeout=0.2) as found:
    all_reduce()
    all_reduce()
assert found.counts["skipped" if rank else "not_checked"] == 2, found
dist.destroy_process_group()
