"""Tensors past 2^32 elements, under a cap on memory far below their size.

Set ASCQ_LARGE_TESTS=1 to run these: they take minutes, and up to 9 GiB of disk.
"""

import json
import os
import resource
import shutil

import pytest

pytestmark = pytest.mark.skipif(not os.environ.get("ASCQ_LARGE_TESTS"), reason="large")

CAP_BYTES = 768 << 20  # Of memory that no file backs. OpenBLAS reserves 128 MiB a thread.
TAIL_ROWS = 8

# The rows that reach 2^32 elements, and a call in which each row has its own outputs.
CALLS = [
    (2**20, "cast x=float8_e5m2:{rows}x4096 dst_type=int4"),
    (2**20, "ascend_quant_v2 x=float16:{rows}x4096 scale=float16:4096 dst_type=int4"),
    (2**20, "swiglu_group_quant x=float16:{rows}x4096"),
    (2**24, "flat_quant x=float16:{rows}x16x16 kronecker_p1=float16:16x16 "
     "kronecker_p2=float16:16x16"),
    (2**20, "quant_all_reduce x=int8:{rows}x4096 scales=float32:{rows}x32 --ranks 1"),
    (2**20, "matmul_all_reduce a=float16:{rows}x4 b=float16:4x4096 --ranks 1"),
]  # fmt: skip


def cap_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES))


def grow(small, large, rows):
    """Copies a case, with `rows` rows of zeros before its own. They take no disk."""
    shutil.copytree(small, large)
    case = json.loads((small / "case.json").read_text())
    for tensor in case["inputs"].values():
        if tensor["shape"][0] == TAIL_ROWS:
            tensor["shape"][0] += rows
            file = large / tensor["file"].format(rank=0)
            tail = file.read_bytes()
            with file.open("wb") as stream:
                stream.seek(len(tail) // TAIL_ROWS * rows)
                stream.write(tail)
    outputs = [tensor["file"].format(rank=0) for tensor in case.pop("outputs").values()]
    case.pop("tiling_key", None)
    (large / "case.json").write_text(json.dumps(case))
    return outputs


@pytest.mark.parametrize(("rows", "call"), CALLS, ids=[call.split()[0] for _, call in CALLS])
def test_rows_past_2_to_the_32_are_computed_and_checked(ascq, tmp_path, rows, call):
    ascq("gen", *call.format(rows=TAIL_ROWS).split(), "--no-hardware-limits", "--out", "small")
    outputs = grow(tmp_path / "small", tmp_path / "large", rows)
    capped = {"preexec_fn": cap_memory, "env": {"OMP_NUM_THREADS": "2"}, "timeout": 1800}
    try:
        ascq("run", "large", "--no-hardware-limits", "--out", "out", **capped)
        for name in reversed(outputs):
            tail = (tmp_path / "small" / name).read_bytes()
            with (tmp_path / "out" / name).open("r+b") as stream:
                assert stream.read(len(tail)) == stream.read(len(tail)) != tail
                stream.seek(-len(tail), os.SEEK_END)
                assert stream.read() == tail
                if name == outputs[0]:
                    stream.seek(-1, os.SEEK_END)
                    stream.write(bytes([tail[-1] ^ 0x40]))
        words = ("check", "large", "--no-hardware-limits", "--actual", "out")
        judged = next(iter(ascq.json(*words, status=1, **capped)["outputs"].values()))
        assert judged["wrong"] == 1
        assert judged["first"]["index"] == [size - 1 for size in judged["shape"]]
    finally:
        shutil.rmtree(tmp_path)
