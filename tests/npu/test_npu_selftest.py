"""The selftest, with the stand-in for a device."""

import json
import os
import shlex
import zipfile
from pathlib import Path

import pytest
from planted_bugs import drops_bias, planted

from ascq import operators
from ascq import torch_npu as npu
from ascq.torch_npu._inferred import INFERRED
from ascq.torch_npu._selftest import selftest


@pytest.fixture(autouse=True)
def in_a_folder_with_the_command(ascq, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(ascq.program).parent), prepend=os.pathsep)
    monkeypatch.chdir(tmp_path)


def run(*arguments, status):
    assert selftest(["--stand-in", "--out", "a.zip", *arguments]) == status
    zipfile.ZipFile("a.zip").extractall()
    return json.loads(Path("selftest.json").read_text())


def by_name(found):
    return {one["name"]: one for one in found["results"]}


def test_a_correct_device_passes_all_that_it_can_run_and_the_stand_in_is_named(capsys):
    found = run(status=0)
    printed = capsys.readouterr().out
    assert printed == Path("report.txt").read_text() + "written to a.zip\n"
    assert printed.startswith("NO NPU RAN") and found["notice"].startswith("NO NPU RAN")
    assert (found["stand_in"], found["device"], found["soc"]) == (True, "the CPU", "ascend910b")
    assert {"ascq", "torch", "torch_npu", "CANN"} <= found["versions"].keys()
    results = by_name(found)
    assert {one["op"] for one in results.values()} == set(operators())
    for name, cause in (
        ("matmul_all_reduce", "no call"),
        ("dynamic_mx_quant", "another chip"),
        ("mm_all_reduce", "torchrun"),
    ):
        assert results[name]["status"] == "not_run" and cause in results[name]["cause"]
    assert {one["status"] for one in results.values() if "_matmul_0" in one["name"]} == {"passed"}
    for step in INFERRED:
        is_run = "ascend910b" in step.socs and step.name not in ("mc2-overflow", "hccl", "atomic")
        assert (results[step.name]["status"] != "not_run") == is_run, step.name


def test_a_step_is_not_run_by_a_call_that_only_resembles_it():
    found = run("--soc", "ascend950", "--only", "ascend_quant_v2", "grouped_matmul", status=0)
    skipped = {one["name"]: one["cause"] for one in found["results"] if one["status"] == "not_run"}
    assert skipped == {"hybrid": "torch_npu has no arguments for this case"}


def test_each_step_can_be_made_by_hand_and_is_on_its_operators_page(ascq):
    pages = Path(__file__).parents[2] / "docs/operators"
    for name, socs, call in INFERRED:
        assert f"`{name}`" in (pages / f"{call.split()[0]}.md").read_text(encoding="utf-8")
        for soc in socs:
            ascq("gen", *call.split(), "--soc", soc, "--out", name)


def test_a_bug_fails_and_its_cases_reopen_from_the_archive(ascq, capsys):
    with npu.install(), planted("npu_quant_matmul", drops_bias):
        found = run("--only", "quant_matmul", status=1)
    saved = [one for one in found["results"] if one["case"]]
    assert [one["kind"] for one in saved] == ["edges"] * 3 + ["inferred"] * 2
    assert found["counts"]["failed"] > 4 and found["counts"]["passed"] > 0
    commands = [line for line in capsys.readouterr().out.splitlines() if "ascq check" in line]
    assert len(commands) == len(saved)
    for one, command in zip(saved, commands):
        assert one["report"] in ascq(*shlex.split(command)[1:], status=1).stdout
        assert "NO NPU RAN" in Path(one["case"], "case.json").read_text()


def test_a_device_that_never_folds_its_scales_refutes_that_step_alone():
    def in_one_launch_of_many_rows(correct, x1, *args, **kwargs):
        if x1.shape != (256, 512):
            return correct(x1, *args, **kwargs)
        kwargs["pertoken_scale"] = kwargs["pertoken_scale"].repeat(2)
        return correct(x1.repeat(2, 1), *args, **kwargs)[:256]

    with npu.install(), planted("npu_quant_matmul", in_one_launch_of_many_rows):
        found = run("--only", "quant_matmul", status=1)
    assert [one["name"] for one in found["results"] if one["status"] == "failed"] == ["folded"]


def test_a_call_that_the_device_refuses_leaves_no_verdict():
    def refuses_offsets(correct, scale, offset=None, *more):
        if offset is not None:
            raise RuntimeError("error code 161002")
        return correct(scale, offset, *more)

    with npu.install(), planted("npu_trans_quant_param", refuses_offsets):
        found = run("--only", "trans_quant_param", status=2)
    causes = {one["cause"] for one in found["results"] if one["status"] == "not_checked"}
    assert causes == {"torch_npu raised: RuntimeError: error code 161002"}


def test_saturation_mode_is_recorded_and_casts_run_in_it():
    found = run("--overflow-mode", "saturation", "--only", "flat_quant", "cast", status=0)
    assert found["overflow_mode"] == "saturation"
    step = by_name(found)["flat-overflow"]
    assert step["status"] == "warned" and "--overflow-mode saturation" in step["by_hand"]


def test_running_nothing_is_no_pass():
    assert run("--only", "quantize", status=2)["counts"]["not_run"] == 1


def test_it_refuses_without_a_real_torch_npu(capsys, tmp_path):
    assert selftest([]) == 2
    with npu.install():
        assert selftest([]) == 2
    assert capsys.readouterr().err.count("needs an NPU, or else --stand-in") == 2
    assert list(tmp_path.iterdir()) == []


def test_it_replaces_no_file(capsys):
    Path("a.zip").write_text("mine")
    assert selftest(["--stand-in", "--out", "a.zip"]) == 2
    assert selftest(["--stand-in", "--out", "absent/a.zip"]) == 2
    assert Path("a.zip").read_text() == "mine" and "exists already" in capsys.readouterr().err
