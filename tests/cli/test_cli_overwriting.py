"""The command replaces what it wrote itself, and nothing else."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from cli_support import ALL_REDUCE, QUANT, quant_case, save_case, snapshot

LIST = """testcase_name,op_name,input_shapes,input_dtypes
A,ascend_quant_v2,"((8, 32), (32,))",float16
"""
SUITE = ["suite", "list.csv", "--out", "cases"]


@pytest.fixture
def judged(ascq, tmp_path):
    """A list, its case in cases/A, and right outputs in device/A."""
    (tmp_path / "list.csv").write_text(LIST)
    ascq(*SUITE)
    ascq("run", "cases/A", "--out", "device/A")
    return {
        "suite": [*SUITE, "--actual=device"],
        "check": ["check", "cases/A", "--actual=device/A"],
    }


def hand_written(folder):
    folder.mkdir(parents=True)
    case, golden = quant_case(folder)
    golden.tofile(folder / "y.bin")
    save_case(folder, {**case, "outputs": {"y": {"file": "y.bin"}}})


def assert_refused_without_loss(ascq, *words):
    def files():
        reports = ("summary.csv", "junit.xml")
        return {n: data for n, data in snapshot(ascq.folder).items() if not n.endswith(reports)}

    before = files()
    message = ascq.refusal(*words)
    assert files() == before
    return message


@pytest.mark.parametrize("kept", ["*", "case.json", "x.bin", "y.bin"])
@pytest.mark.parametrize("words", [["gen", *QUANT, "--out=cases/A"], SUITE], ids=["gen", "suite"])
def test_a_new_case_never_replaces_a_hand_written_file(ascq, tmp_path, kept, words):
    (tmp_path / "list.csv").write_text(LIST)
    hand_written(tmp_path / "cases/A")
    for file in (tmp_path / "cases/A").iterdir():
        if not file.match(kept):
            file.unlink()
    assert "would be lost" in assert_refused_without_loss(ascq, *words)


@pytest.mark.parametrize("file_format", ["bin", "npy", "safetensors"])
@pytest.mark.parametrize(
    ("call", "name"),
    [
        ([*QUANT, "--data=edges", "--dist=scale=uniform:1:2"], "scale"),
        ([*ALL_REDUCE, "--ranks=3", "--shared=b"], "a.rank2"),
    ],
)
def test_gen_replaces_a_copy_of_its_output_unless_an_input_was_edited(
    ascq, tmp_path, call, name, file_format
):
    words = ["gen", *call, "--format", file_format]
    ascq(*words, "--seed=5", "--out=c")
    shutil.copytree(tmp_path / "c", tmp_path / "copy", copy_function=shutil.copy)
    (tmp_path / "copy/case.json").touch()
    ascq(*words, "--out=copy")
    assert snapshot(tmp_path / "copy") != snapshot(tmp_path / "c")

    edited = tmp_path / f"c/{name}.{file_format}"
    data = edited.read_bytes()
    edited.write_bytes(data[:-1] + bytes([data[-1] ^ 1]))
    assert f"{edited.name} has changed" in assert_refused_without_loss(ascq, *words, "--out=c")


def test_gen_leaves_no_file_of_the_case_that_it_replaces_and_all_others(ascq, tmp_path):
    ascq("gen", *QUANT, "--out=fresh")
    ascq("gen", *ALL_REDUCE, "--ranks=3", "--format=npy", "--out=c")
    mine = {"notes.txt": b"mine", "a.rank1.npy": b"edited", "offset.bin": b"mine"}
    for name, data in mine.items():
        (tmp_path / "c" / name).write_bytes(data)
    ascq("gen", *QUANT, "--out=c")
    assert snapshot(tmp_path / "c") == snapshot(tmp_path / "fresh") | mine
    assert_refused_without_loss(ascq, "gen", *QUANT, "offset=float16:32", "--out=c")


def test_gen_does_not_remove_what_a_device_wrote_over_a_golden(ascq, tmp_path):
    ascq("gen", *QUANT, "--out=c")
    output = tmp_path / "c/y.bin"
    while output.stat().st_ctime_ns <= (tmp_path / "c/case.json").stat().st_ctime_ns:
        output.write_bytes(b"a device's")
    ascq("gen", *QUANT, "--format=npy", "--out=c")
    assert [file.name for file in (tmp_path / "c").glob("*.bin")] == ["y.bin"]
    assert output.read_bytes() == b"a device's"


def test_an_edited_input_is_still_the_users_in_a_copy_that_keeps_the_times(ascq, tmp_path):
    ascq("gen", *QUANT, "--out=c")
    for file in (tmp_path / "c").iterdir():
        os.utime(file, (1e9, 1e9))
    shutil.copytree(tmp_path / "c", tmp_path / "untouched")
    ascq("gen", *QUANT, "--out=untouched")
    edited = tmp_path / "c/x.bin"
    edited.write_bytes(edited.read_bytes()[::-1])
    os.utime(edited, (1.1e9, 1.1e9))
    shutil.copytree(tmp_path / "c", tmp_path / "copy")
    assert "x.bin has changed" in assert_refused_without_loss(ascq, "gen", *QUANT, "--out=copy")


def test_gen_removes_nothing_outside_its_folder(ascq, tmp_path):
    ascq("gen", *QUANT, "--out=c")
    case = json.loads((tmp_path / "c/case.json").read_text())
    case["outputs"]["y"]["file"] = "../y.bin"
    save_case(tmp_path / "c", case)
    (tmp_path / "c/y.bin").rename(tmp_path / "y.bin")
    ascq("gen", *QUANT, "--out=c")
    assert (tmp_path / "y.bin").exists()


def test_run_fills_in_its_own_case_and_spares_another(ascq, tmp_path):
    hand_written(tmp_path / "mine")
    ascq("gen", *QUANT, "--out=c")
    ascq("run", "mine", "--out=mine")
    ascq("run", "c", "--out=c")
    assert "mine/y.bin belongs" in assert_refused_without_loss(ascq, "run", "c", "--out=mine")
    assert_refused_without_loss(ascq, "run", "mine", "--name=y=x.bin", "--out=c")


def test_a_tensor_never_replaces_a_case_or_a_list(ascq, judged):
    assert_refused_without_loss(ascq, "cast", "int8:device/A/y.bin", "cases/A/case.json")
    assert_refused_without_loss(ascq, "run", "cases/A", "--name=y=list.csv", "--out=.")


def test_a_missing_case_is_not_made_over_a_devices_output(ascq, judged):
    assert_refused_without_loss(ascq, "suite", "list.csv", "--out=device", "--actual=device")


@pytest.mark.parametrize(
    "file", ["device/A/y.bin", "cases/A/x.bin", "cases/A/case.json", "list.csv"]
)
def test_a_report_never_replaces_another_kind_of_file(ascq, judged, file):
    for words in (
        [*judged["suite"], "--junit"],
        [*judged["check"], "--junit"],
        [*judged["check"], "--picture"],
        ["suite", "--cover=flat_quant", "--out"],
    ):
        assert f"{file} is not" in assert_refused_without_loss(ascq, *words, file)


def test_a_summary_never_replaces_a_table_of_that_name(ascq, tmp_path, judged):
    (tmp_path / "cases/summary.csv").write_text("kernel,time\n")
    ascq.refusal(*SUITE)
    assert (tmp_path / "cases/summary.csv").read_text() == "kernel,time\n"


def test_a_covering_list_is_replaced_unless_rows_were_added(ascq, tmp_path):
    words = ["suite", "--cover=flat_quant", "--out=l.csv"]
    assert ascq(*words).stderr == ascq(*words).stderr == ""
    assert "replaced" in ascq(*words, "--soc=ascend950").stderr
    with open(tmp_path / "l.csv", "a") as file:
        file.write("mine,flat_quant\n")
    assert_refused_without_loss(ascq, *words)


@pytest.mark.parametrize("command", ["check", "suite"])
@pytest.mark.parametrize("slip", ["--sead=1", "--soc=none", "--criterion=none", "--actual=gone"])
def test_no_report_of_a_pass_outlives_a_refusal(ascq, tmp_path, judged, command, slip):
    options = ["--junit=j.xml", "--picture=p.png"] if command == "check" else []
    reports = ["j.xml", "p.png"] if options else ["cases/junit.xml", "cases/summary.csv"]
    ascq(*judged[command], *options)
    ascq(*judged[command], *options, "--help")
    assert all((tmp_path / name).exists() for name in reports)
    ascq.refusal(*judged[command], slip, *options)
    assert not any((tmp_path / name).exists() for name in reports)


def test_verdicts_do_not_outlive_their_cases(ascq, tmp_path, judged):
    ascq(*judged["suite"])
    ascq(*SUITE)
    assert (tmp_path / "cases/junit.xml").exists()
    ascq(*SUITE, "--seed=1")
    assert not (tmp_path / "cases/junit.xml").exists()


@pytest.mark.parametrize(
    ("words", "runs"),
    [
        (["gen", *ALL_REDUCE, "--ranks=32"], ["--seed=1", "--seed=2", "--format=npy"]),
        (["suite", "list.csv"], ["--seed=1", "--seed=2", "--seed=3"]),
    ],
    ids=["gen", "suite"],
)
def test_runs_at_the_same_time_leave_the_files_of_one(ascq, tmp_path, words, runs):
    (tmp_path / "list.csv").write_text(LIST)
    wholes = []
    for index, option in enumerate(runs):
        ascq(*words, option, "--out", index)
        wholes.append(snapshot(tmp_path / str(index)))
    with ThreadPoolExecutor(len(runs)) as pool:
        for _ in range(25):
            list(pool.map(lambda option: ascq(*words, option, "--out=c", "--threads=1"), runs))
            assert snapshot(tmp_path / "c") in wholes


def test_ranks_with_folders_of_their_own_replace_their_earlier_case(ascq, mpi_ascq, tmp_path):
    for option in ("--format=npy", "--seed=1", "--seed=2"):
        words = ["gen", *ALL_REDUCE, option]
        second = [":", "-np", "1", ascq.program, *words, "--out=node1"]
        mpi_ascq(1)(*words, "--out=node0", "--mpi", *second)
    ascq(*words, "--out=whole")
    assert snapshot(tmp_path / "node0") | snapshot(tmp_path / "node1") == snapshot(
        tmp_path / "whole"
    )
    (tmp_path / "whole/b.rank1.bin").write_bytes(bytes(128))
    assert "rank 1: whole/b.rank1.bin" in mpi_ascq(2).refusal(*words, "--out=whole")
