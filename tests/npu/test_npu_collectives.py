"""The collectives run over torch.distributed, with the bits of one process."""

import subprocess
import sys
from pathlib import Path


def test_two_ranks_under_torchrun_give_the_bits_of_one_process():
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    meeting = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    program = ["-m", "ascq.torch_npu", Path(__file__).with_name("two_ranks.py")]
    done = subprocess.run(
        [*torchrun, *meeting, *program], capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    assert "rank 0 agrees" in done.stdout and "rank 1 agrees" in done.stdout
