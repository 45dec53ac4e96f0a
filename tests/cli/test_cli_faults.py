"""Signals, full disks and limits: no earlier file is lost, and nothing half written remains."""

import contextlib
import os
import pty
import resource
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest
from cli_support import ALL_REDUCE, QUANT, quant_case, save_case, snapshot

# Minutes of work in the scalar reference, in a few megabytes.
SLOW = ["gen", "matmul_all_reduce", "a=float16:1024x4096", "b=float16:4096x1024", "--isa=scalar"]


def limited(kind, limit):
    return lambda: resource.setrlimit(kind, (limit, limit))


@contextlib.contextmanager
def slow_run(ascq, out, **keywords):
    """A run that has created all of its unfinished files."""
    process = subprocess.Popen(
        [ascq.program, *SLOW, "--threads=2", "--out", out],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **keywords,
    )
    try:
        while len(list(out.glob(".ascq-*/*"))) < 7:
            assert process.poll() is None
            time.sleep(0.01)
        yield process
    finally:
        process.kill()
        process.wait()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("has_earlier", [False, True])
def test_an_interrupted_run_leaves_all_as_it_was(ascq, tmp_path, number, has_earlier):
    if has_earlier:
        ascq("gen", *ALL_REDUCE, "--out", "a/b")
    before = snapshot(tmp_path)
    with slow_run(ascq, tmp_path / "a/b") as process:
        process.send_signal(number)
        assert process.wait(30) == -number
    assert snapshot(tmp_path) == before


def test_a_killed_run_loses_nothing_and_the_next_clears_up(ascq, tmp_path):
    ascq("gen", *ALL_REDUCE, "--out", "c")
    before = snapshot(tmp_path / "c")
    with slow_run(ascq, tmp_path / "c"):
        ascq("gen", *ALL_REDUCE, "--out", "c")
        assert len(list(tmp_path.glob("c/.ascq-*/*"))) == 7, "a live run's files must stay"
    assert {n: data for n, data in snapshot(tmp_path / "c").items() if n[0] != "."} == before
    ascq("gen", *ALL_REDUCE, "--out", "c")
    assert snapshot(tmp_path / "c") == before


def test_a_terminal_shows_progress_and_the_time_left(ascq, tmp_path):
    reader, terminal = pty.openpty()
    with slow_run(ascq, tmp_path / "c", stderr=terminal):
        os.close(terminal)
        shown = b""
        while b" left" not in shown:
            shown += os.read(reader, 999)
    os.close(reader)
    assert b"matmul_all_reduce [" in shown and b"%" in shown


def test_a_write_that_fails_loses_no_earlier_file(ascq, tmp_path):
    ascq("gen", "cast", "x=int8:1000", "dst_type=float32", "--out", "c")
    before = snapshot(tmp_path)
    call = ["gen", "cast", "x=int8:2000", "dst_type=float32", "--out", "c"]
    message = ascq.refusal(*call, preexec_fn=limited(resource.RLIMIT_FSIZE, 4096))
    assert "cannot write c/y.bin" in message and snapshot(tmp_path) == before


def test_a_commit_that_fails_midway_puts_the_earlier_files_back(ascq, tmp_path):
    ascq("gen", *QUANT, "--out", "c")
    before = snapshot(tmp_path)
    assert "a folder is needed" in ascq.refusal(
        "gen", *QUANT, "--seed=1", "--name=scale=new", "--name=y=new/y.bin", "--out", "c"
    )
    assert snapshot(tmp_path) == before


def test_a_job_that_the_disk_cannot_hold_is_refused_at_once(ascq, tmp_path):
    call = ["gen", "cast", f"x=float32:{2**47}", "dst_type=float32", "--out", "c"]
    assert "not enough disk space: the files need 1.0 PiB" in ascq.refusal(*call)
    assert snapshot(tmp_path) == {}


def test_a_read_only_folder_is_refused(ascq, tmp_path):
    ascq("gen", *QUANT, "--out", "c")
    before = snapshot(tmp_path)
    if os.geteuid() == 0:
        ascq.launcher = ["setpriv", "--bounding-set=-dac_override"]
        if not shutil.which("setpriv") or ascq("--version", status=None).returncode:
            pytest.skip("root writes anywhere")
    (tmp_path / "c").chmod(0o555)
    assert "cannot write in the folder c" in ascq.refusal("gen", *QUANT, "--seed=1", "--out", "c")
    assert snapshot(tmp_path) == before


def test_a_file_or_folder_in_the_way_is_refused(ascq, tmp_path):
    (tmp_path / "file").write_text("mine")
    (tmp_path / "c/y.bin").mkdir(parents=True)
    before = snapshot(tmp_path)
    assert "file is a file" in ascq.refusal("gen", *QUANT, "--out", "file")
    assert "c/y.bin: it is a folder" in ascq.refusal("gen", *QUANT, "--out", "c")
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(
    ("out", "cause"),
    [(".", "overwrite the input"), ("link", "overwrite the input"), ("new/..", "does not exist")],
)
def test_no_output_overwrites_an_input(ascq, tmp_path, out, cause):
    case, _ = quant_case(tmp_path)
    (tmp_path / "x.bin").rename(tmp_path / "y.bin")
    (tmp_path / "link").symlink_to(".")
    case["inputs"]["x"]["file"] = "y.bin"
    save_case(tmp_path, case)
    before = (tmp_path / "y.bin").read_bytes()
    assert cause in ascq.refusal("run", "case.json", "--out", out)
    assert cause in ascq.refusal("cast", "int8:y.bin", f"{out}/y.bin", "--to=int4")
    assert (tmp_path / "y.bin").read_bytes() == before


def test_a_pipe_as_a_tensor_file_is_refused_without_waiting(ascq, tmp_path):
    os.mkfifo(tmp_path / "x.bin")
    assert "regular file" in ascq.refusal("show", "int8:x.bin")


def test_1024_ranks_need_few_descriptors(ascq, tmp_path):
    few = limited(resource.RLIMIT_NOFILE, 32)
    call = ["matmul_reduce_scatter", "a=float16:1024x1", "b=float16:1x1", "--ranks=1024"]
    ascq("gen", *call, "--dist=a=constant:1", "--dist=b=constant:2", "--out=c", preexec_fn=few)
    ascq("run", "c", "--out=o", preexec_fn=few)
    assert set(snapshot(tmp_path / "o").values()) == {np.float16(2048).tobytes()}
    assert len(snapshot(tmp_path / "o")) == 1024


def test_tensors_need_not_fit_in_memory(ascq, tmp_path):
    def under(megabytes):
        return limited(resource.RLIMIT_DATA, megabytes << 20)

    def starts_under(megabytes):
        with contextlib.suppress(subprocess.TimeoutExpired):
            return ascq("info", status=None, env=alone, preexec_fn=under(megabytes), timeout=2)

    alone = {"OMP_NUM_THREADS": "1"}
    done = starts_under(160)
    if not done or done.returncode:
        pytest.skip("the BLAS or a sanitizer needs more memory than that to start")
    with open(tmp_path / "x.bin", "wb") as file:
        file.truncate(200 << 20)
        file.seek(-4, os.SEEK_END)
        file.write(np.float32(5).tobytes())
    call = ["cast", f"x=float32:{50 << 20}:x.bin", "dst_type=int4", "--out=o"]
    ascq("run", *call, env=alone, preexec_fn=under(160))
    assert (tmp_path / "o/y.bin").read_bytes()[-2:] == b"\x00\x50"
