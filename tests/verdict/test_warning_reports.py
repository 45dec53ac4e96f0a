"""Every report of a verdict has the same warnings, and --strict fails a pass that has one."""

import csv
import json
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest

QUANT = ["ascend_quant_v2", "x=float16:16x64", "scale=float16:64"]
SCATTER = ["matmul_reduce_scatter", "a=float16:16x32", "b=float16:32x24", "--ranks=2"]
SWIGLU = ["swiglu_group_quant", "x=float16:64x512", "group_index=int64:4", "quant_mode=1"]
SWIGLU += ["round_scale=true"]
CHECK = ["check", "cases/A", "--actual=device/A"]


def make(ascq, *call):
    ascq("gen", *call, "--out=cases/A")
    ascq("run", "cases/A", "--out=device/A")
    return ascq.folder / "device/A"


def wide_ranges(ascq):
    make(ascq, "matmul_all_reduce", "a=bfloat16:4x64", "b=bfloat16:64x8", "--ranks=256")


def unbounded_ranges(ascq):
    make(
        ascq,
        "matmul_all_reduce",
        "a=bfloat16:16x64",
        "b=bfloat16:64x16",
        "--dist=a=uniform:-inf:inf",
    )


def constant_golden(ascq):
    make(ascq, *SCATTER, "--dist=a=constant:0")


def running_sums(ascq):
    make(ascq, *SWIGLU)
    np.int64([16, 32, 48, 64]).tofile(ascq.folder / "cases/A/group_index.bin")
    ascq("run", "cases/A", "--out=device/A")


def hidden_file(ascq):
    np.save(make(ascq, *SCATTER) / "c.rank1.npy", np.zeros((8, 24), "f2"))


def own_golden(ascq):
    file = make(ascq, *SCATTER) / "c.rank1.bin"
    file.unlink()
    file.symlink_to("../../cases/A/c.rank1.bin")


def junit(file):
    suite = ElementTree.parse(file).find("testsuite")
    return int(suite.get("failures")), "".join(suite.itertext())


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize(
    "cause", [wide_ranges, constant_golden, running_sums, hidden_file, own_golden]
)
def test_every_report_has_the_warning_and_strict_fails_it(ascq, tmp_path, cause, strict):
    cause(ascq)
    options, status = ["--junit=j.xml", *["--strict"] * strict], int(strict)
    report = ascq.json(*CHECK, *options, status=status)
    assert (report["passed"], report["warning_ids"]) == (not strict, [cause.__name__])
    (words,) = report["warnings"]
    text = ascq(*CHECK, *options, status=status).stdout
    assert words in text and text.startswith("FAIL" if strict else "PASS")
    failures, details = junit(tmp_path / "j.xml")
    assert failures == status and words in details

    suite = ["suite", "cases", "--out=out", "--actual=device", *options]
    (row,) = ascq.json(*suite, status=status)["rows"]
    assert (row["verdict"], row["warnings"]) == ("failed" if strict else "passed", [words])
    text = ascq(*suite, status=status).stdout
    assert words in text and ("1 of the passes" in text) != strict
    failures, details = junit(tmp_path / "j.xml")
    assert failures == status and words in details
    with open(tmp_path / "out/summary.csv", newline="") as file:
        assert words in next(csv.DictReader(file))["message"]


@pytest.mark.parametrize("cause", [unbounded_ranges, constant_golden, hidden_file, own_golden])
def test_mpi_gives_the_warnings_and_widths_of_one_process(ascq, mpi_ascq, cause):
    cause(ascq)
    alone = ascq.json(*CHECK, "--strict", status=1)
    assert alone["warnings"] and mpi_ascq(2).json(*CHECK, "--strict", status=1) == alone
    suite = ["suite", "cases", "--actual=device", "--strict"]
    assert mpi_ascq(2).json(*suite, status=1)["rows"][0]["warnings"] == alone["warnings"]


def test_strict_lets_a_pass_without_a_warning_stand(ascq):
    make(ascq, *QUANT)
    report = ascq.json(*CHECK, "--strict")
    assert report["warnings"] == [] and report["outputs"]["y"]["tested_share"] == 1
    assert "warning" not in ascq("suite", "cases", "--actual=device", "--strict").stdout


def test_a_second_file_is_doubted_only_if_it_differs_and_was_not_ruled_out(ascq):
    device = make(ascq, *QUANT)
    y = np.fromfile(device / "y.bin", "i1").reshape(16, 64)
    np.save(device / "y.npy", np.asfortranarray(y))
    ascq(*CHECK, "--strict")
    for other in (y ^ 1, y[:8]):
        np.save(device / "y.npy", other)
        assert "y.bin was judged, but y.npy" in ascq(*CHECK).stderr
        ascq("check", "cases/A", "--actual=y=device/A/y.bin", "--strict")
    np.save(device / "y.npy", y)
    (y ^ 1).tofile(device / "y.bin")
    assert ascq.json(*CHECK, status=1)["warning_ids"] == ["hidden_file"]


def test_a_file_of_all_ranks_behind_those_of_each_is_doubted_if_it_differs(ascq):
    device = make(ascq, *SCATTER)
    joined = b"".join((device / f"c.rank{rank}.bin").read_bytes() for rank in range(2))
    (device / "c.bin").write_bytes(joined)
    ascq(*CHECK, "--strict")
    (device / "c.bin").write_bytes(joined[:-2] + bytes(2))
    assert "c.rank1.bin was judged, but c.bin" in ascq(*CHECK).stderr


def test_the_cases_golden_beside_a_devices_output_is_no_hidden_file(ascq, tmp_path):
    shutil.copy(make(ascq, *QUANT, "--format=npy") / "y.bin", tmp_path / "cases/A")
    np.save(tmp_path / "cases/A/y.npy", np.zeros((16, 64), "i1"))
    ascq("check", "cases/A", "--actual=cases/A", "--strict")


def test_running_sums_get_a_warning_wherever_goldens_are_made(ascq):
    running_sums(ascq)
    suite = ["suite", "cases", "--out=out"]
    for words in (["run", "cases/A", "--out=o"], suite, suite):
        done = ascq(*words, "--json")
        report = json.loads(done.stdout)
        assert "running sums" in done.stderr
        assert "running sums" in str(report.get("warnings") or report["rows"][0]["message"])


def test_a_warning_reaches_standard_error_and_is_not_shown_twice_in_one_log(ascq):
    ascq("gen", "cast", "x=float32:64", "dst_type=float16", "--dist=x=constant:0", "--out=c")
    words = ["check", "c", "--actual=c"]
    done = ascq(*words)
    log = subprocess.check_output(
        [ascq.program, *words], cwd=ascq.folder, stderr=subprocess.STDOUT, text=True
    )
    for shown in (done.stdout, done.stderr, log):
        assert shown.count("nearly constant") == shown.count("keeps its golden") == 1
