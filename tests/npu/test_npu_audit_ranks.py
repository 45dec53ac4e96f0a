"""The audit and the selftest judge a collective with the data of all its ranks."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path


def test_two_ranks_choose_alike_and_a_fault_of_one_is_saved_with_the_data_of_both(ascq, tmp_path):
    program = ["-m", "ascq.torch_npu", Path(__file__).with_name("audited_ranks.py"), tmp_path]
    path = os.pathsep.join([str(Path(ascq.program).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    ranks = [subprocess.Popen([sys.executable, *program, rank], env=environment) for rank in "01"]
    try:
        assert [rank.wait(timeout=240) for rank in ranks] == [0, 0]
    finally:
        for rank in ranks:
            rank.kill()

    assert len(list(tmp_path.glob("faulty/*/report.json"))) == 2
    (case,) = tmp_path.glob("faulty/*/001-mm_all_reduce")
    assert "rank 1" in ascq("check", case, "--actual", case / "device", status=1).stdout

    results = json.loads(zipfile.ZipFile(tmp_path / "a.zip").read("selftest.json"))["results"]
    passed = [one for one in results if one["status"] == "passed"]
    assert {one["op"] for one in passed} == {"mm_all_reduce", "all_gather_mm", "mm_reduce_scatter"}
    assert {one["name"] for one in passed} >= {"hccl", "atomic"}
