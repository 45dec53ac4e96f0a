"""`ascq explain`, and the reports that end with it."""

import os
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest

QUANT = ["ascend_quant_v2", "x=float16:8x32", "scale=float16:32"]
ALL_REDUCE = ["matmul_all_reduce", "a=float16:8x4096", "b=float16:4096x4", "--ranks", "3"]


def spoil(file, index, dtype=np.uint8, by=0x10):
    codes = np.fromfile(file, dtype)
    codes[index] ^= by
    codes.tofile(file)


def pasted(ascq, report):
    """What a shell prints for a report's last line."""
    line = report.splitlines()[-1]
    assert line.startswith("ascq explain ")
    path = os.pathsep.join([os.path.dirname(ascq.program), os.environ["PATH"]])
    return subprocess.check_output(
        ["bash", "-c", line], cwd=ascq.folder, env=os.environ | {"PATH": path}, text=True
    )


def test_the_json_has_the_steps_that_numpy_takes(ascq, tmp_path):
    ascq("gen", *QUANT, "--out", "case")
    x = float(np.fromfile(tmp_path / "case/x.bin", np.float16)[3 * 32 + 17])
    scale = float(np.fromfile(tmp_path / "case/scale.bin", np.float16)[17])
    golden = np.clip(np.rint(x * scale), -128, 127)
    found = ascq.json("explain", "case", "y[3, -15]", "--actual", "case")
    assert [(s["name"], s["operation"], s["operands"], s["value"]) for s in found["steps"]] == [
        ("x", "x[3, 17]", [], x),
        ("scale", "scale[17]", [], scale),
        ("t1", "x * scale", [0, 1], x * scale),
        ("y", "int8(t1), rint, saturating", [2], golden),
    ]
    assert (found["index"], found["golden"]) == ([3, 17], golden)
    assert found["range"] == {"low": golden, "high": golden, "has_nan": False}
    assert found["device"]["mark"] == "identical"
    assert "device" not in ascq.json("explain", "case", "y[3,17]")


@pytest.mark.parametrize(
    "name", ["it's $HOME *", "-dash", "a\nb\\'\x1b", os.fsdecode(b"\xff"), "例"]
)
def test_the_last_line_of_a_failure_can_be_pasted_whatever_the_names(ascq, tmp_path, name):
    ascq("gen", *QUANT, "--out", "case")
    shutil.copytree(tmp_path / "case", tmp_path / f"{name}.out")
    (tmp_path / "case").rename(tmp_path / name)
    spoil(tmp_path / f"{name}.out/y.bin", 2 * 32 + 5)
    check = "check", f"--actual={name}.out", "--junit", "report.xml", "--", name
    report = ascq(*check, status=1).stdout
    shown = pasted(ascq, report)
    assert shown.startswith("y[2, 5] of ascend_quant_v2")
    assert "wrong by the range test" in shown
    failure = ElementTree.parse(tmp_path / "report.xml").find(".//failure").text
    assert failure.splitlines()[-1] == report.splitlines()[-1]


def test_the_command_keeps_the_options_that_bear_on_the_verdict(ascq, tmp_path):
    ascq("gen", "swiglu_group_quant", "x=float16:4x256", "--out", "case")
    spoil(tmp_path / "case/y.bin", 130)
    call = "swiglu_group_quant", "x=float16:4x256:case/x.bin", "--overflow-mode", "inf_nan"
    check = "check", *call, "--actual", "y=case/y.bin", "--only", "y", "--proof-only"
    line = ascq.json(*check, status=1)["explain"]
    assert line.endswith("--actual y=case/y.bin --only y --proof-only --overflow-mode inf_nan")
    assert "the ranges are for any right y_scale[1, 0]" in pasted(ascq, line)


def test_ranks_that_disagree_are_seen_and_one_ranks_file_is_enough(ascq, tmp_path):
    ascq("gen", *ALL_REDUCE, "--out", "case")
    spoil(tmp_path / "case/c.rank2.bin", 6, np.uint16, 1)
    shown = pasted(ascq, ascq("check", "case", "--actual", "case", status=1).stdout)
    assert shown.startswith("c[1, 2] on rank 2")
    assert "wrong: an earlier rank has" in shown
    alone = ascq.json("explain", "case", "c[1,2]", "--rank", "2", "--actual", "case/c.rank2.bin")
    assert alone["device"]["mark"] == "admissible"
    assert [step["rank"] for step in alone["steps"] if step["name"][0] == "P"] == [0, 1, 2]


def test_a_suite_gives_the_command_in_its_text_its_json_and_its_junit(ascq, tmp_path):
    for name in "ab":
        ascq("gen", *QUANT, "--out", f"cases/{name}")
    shutil.copytree(tmp_path / "cases", tmp_path / "device")
    spoil(tmp_path / "device/b/y.bin", 33)
    suite = "suite", "cases", "--actual", "device", "--junit", "report.xml"
    report = ascq(*suite, status=1).stdout
    line = "ascq explain cases/b 'y[1,1]' --actual device/b"
    assert report.splitlines()[-1] == line
    assert "wrong by the range test" in pasted(ascq, report)
    assert [row.get("explain") for row in ascq.json(*suite, status=1)["rows"]] == [None, line]
    assert ElementTree.parse(tmp_path / "report.xml").find(".//failure").text.endswith(line + "\n")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["case"], "an argument is missing"),
        (["case", "y[1,", "2]"], "put all of it in quotes"),
        (QUANT, "must be an element"),
        (["case", "y[8,0]"], "must be from 0 to 7"),
        (["case", "y[0,0]", "--rank", "1"], "from 0 to 0"),
        (["case", "y[0,0]", "--actual", "nowhere"], "nowhere"),
    ],
)
def test_a_slip_is_refused_with_its_cause(ascq, words, cause):
    ascq("gen", *QUANT, "--out", "case")
    assert cause in ascq.refusal("explain", *words)
