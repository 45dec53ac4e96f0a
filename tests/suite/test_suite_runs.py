"""Second runs, shares of a list, verdicts and the exit status."""

import os
import resource
import shutil
from xml.etree import ElementTree

import pytest
from suite_lists import (
    QUANT,
    SWIGLU,
    attr,
    files_under,
    flat_quant,
    named,
    plan,
    write_atk,
    write_ttk,
)

BAD = {**QUANT, "testcase_name": "bad", "input_shapes": ((4, 64), (63,))}


def totals(ascq, *arguments, status=0):
    return ascq("suite", *arguments, status=status).stdout.splitlines()[-1]


def test_a_refused_row_is_exit_2_unless_allowed_and_a_disabled_one_is_not(ascq, tmp_path):
    name = write_ttk(tmp_path, [BAD, QUANT])
    assert "1 of 2 rows refused; the first is bad" in ascq.refusal("suite", name, "--out", "out")
    assert (tmp_path / "out/plain/y.bin").exists()
    ascq("suite", name, "--out", "out", "--allow-refused")
    name = write_ttk(tmp_path, [{**BAD, "is_enabled": False}, QUANT])
    assert totals(ascq, name, "--plan-only") == "2 rows: 1 planned, 1 disabled"


def test_a_row_that_no_disk_holds_is_refused_alone(ascq, tmp_path):
    huge = {**QUANT, "testcase_name": "huge", "input_shapes": ((2**41, 64), (64,))}
    name = write_ttk(tmp_path, [huge, QUANT])
    assert (
        totals(ascq, name, "--out", "out", "--allow-refused", status=2)
        == "2 rows: 1 made, 1 with an error"
    )
    assert not (tmp_path / "out/huge").exists()


def test_rows_that_the_disk_holds_only_singly_are_refused_before_any_is_made(ascq, tmp_path):
    rows_of_192_bytes = shutil.disk_usage(tmp_path).free // 192 // 2
    rows = [{**row, "input_shapes": ((rows_of_192_bytes, 64), (64,))} for row in named(5)]
    # Were the refusal missing, the limit on a file's size would still keep the disk empty.
    said = ascq.refusal(
        "suite",
        write_ttk(tmp_path, [QUANT, *rows]),
        "--out",
        "out",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20)),
    )
    assert "disk" in said and not (tmp_path / "out").exists()


def test_a_second_run_touches_no_file(ascq, tmp_path):
    name = write_ttk(tmp_path, [QUANT, SWIGLU])
    first = ascq.json("suite", name, "--out", "out")
    times = {path: path.stat().st_mtime_ns for path in (tmp_path / "out").rglob("*")}
    assert totals(ascq, name, "--out", "out") == "2 rows: 2 skipped as finished"
    assert ascq.json("suite", name, "--out", "out") == first
    assert times == {path: path.stat().st_mtime_ns for path in (tmp_path / "out").rglob("*")}


@pytest.mark.parametrize(
    ("change", "options"),
    [
        ({}, ["--seed", "1"]),
        ({}, ["--data", "edges"]),
        ({}, ["--soc", "ascend950"]),
        ({"attributes": {"round_mode": "ceil"}}, []),
        ({"input_data_ranges": ((-8, 8), (1, 3), None)}, []),
        ({"input_shapes": ((4, 64), (64,), None)}, []),
    ],
)
def test_a_changed_row_is_made_anew_and_leaves_no_old_file(ascq, tmp_path, change, options):
    row = {**QUANT, "input_shapes": ((4, 64), (64,), (64,))}
    ascq("suite", write_ttk(tmp_path, [row]), "--out", "out")
    before = files_under(tmp_path / "out")
    name = write_ttk(tmp_path, [{**row, **change}])
    for out in ("out", "fresh"):
        ascq("suite", name, *options, "--out", out)
    assert files_under(tmp_path / "out") == files_under(tmp_path / "fresh") != before


def overwrite(file):
    file.write_bytes(bytes(file.stat().st_size))
    later = file.stat().st_mtime_ns + 10**7
    os.utime(file, ns=(later, later))


@pytest.mark.parametrize("file", ["x.bin", "y.bin", "case.json", ".finished"])
@pytest.mark.parametrize("harm", [os.remove, lambda file: os.truncate(file, 5), overwrite])
def test_a_half_made_row_is_made_anew(ascq, tmp_path, file, harm):
    name = write_ttk(tmp_path, named(2))
    ascq("suite", name, "--out", "out")
    whole = files_under(tmp_path / "out")
    harm(tmp_path / "out/case_1" / file)
    assert totals(ascq, name, "--out", "out") == "2 rows: 1 made, 1 skipped as finished"
    assert files_under(tmp_path / "out") == whole


def test_a_filter_is_a_part_of_a_name_or_a_glob(ascq, tmp_path):
    name = write_ttk(tmp_path, named(12))
    rows = plan(ascq, name, "--filter", "e_1", "--filter", "*[45]")
    assert [row["name"] for row in rows] == [f"case_{i}" for i in (1, 4, 5, 10, 11)]
    assert "none of the 12 rows" in ascq.refusal("suite", name, "--plan-only", "--filter", "z")


@pytest.mark.parametrize("first", [0, 1])
def test_shards_make_each_row_once_with_the_bytes_of_a_whole_run(ascq, tmp_path, first):
    name = write_ttk(tmp_path, named(7))
    whole = ascq.json("suite", name, "--out", "whole")["rows"]
    parts = [
        ascq.json("suite", name, "--out", "parts", "--shard", f"{first + i}/3")["rows"]
        for i in range(3)
    ]
    assert sorted((row for part in parts for row in part), key=lambda row: row["name"]) == whole
    assert sorted(map(len, parts)) == [2, 2, 3]
    assert files_under(tmp_path / "parts") == files_under(tmp_path / "whole")
    assert (
        len({data for file, data in files_under(tmp_path / "whole").items() if "x.bin" in file})
        == 7
    )


@pytest.mark.parametrize("shard", ["4/3", "-1/3", "1/0", "1", "/2", "1/2x"])
def test_a_shard_that_is_none_is_refused(ascq, tmp_path, shard):
    assert "I/N" in ascq.refusal(
        "suite", write_ttk(tmp_path, [QUANT]), "--plan-only", f"--shard={shard}"
    )


def test_mpi_shares_the_rows_out_under_one_summary(ascq, mpi_ascq, tmp_path):
    collective = {
        "op_name": "matmul_all_reduce",
        "input_shapes": ((4, 6), (6, 8)),
        "input_dtypes": "fp16",
    }
    name = write_ttk(tmp_path, [*named(5), BAD, SWIGLU, collective])
    alone = ascq.json("suite", name, "--ranks", 2, "--out", "alone", status=2)
    assert mpi_ascq(3).json("suite", name, "--ranks", 2, "--out", "shared", status=2) == alone
    assert files_under(tmp_path / "shared") == files_under(tmp_path / "alone")

    (tmp_path / "alone/case_1/y.bin").write_bytes(bytes(256))
    mpi_ascq(2)("suite", name, "--ranks", 2, "--out", "shared", "--actual", "alone", status=1)
    assert outcomes(tmp_path / "shared/junit.xml")["case_1"] == ["failure"]


def outcomes(file):
    return {
        test.get("name"): [child.tag for child in test if child.tag != "system-out"]
        for test in ElementTree.parse(file).iter("testcase")
    }


@pytest.mark.parametrize(
    "change",
    [
        {"op_name": "dynamic_quant", "input_shapes": ((4, 64),), "attributes": {}},
        {"input_shapes": ((2, 64), (64,), None)},
        {"attributes": {"round_mode": "ceil"}},
        {"soc_series": "Ascend950"},
    ],
)
def test_a_case_without_its_stamp_is_judged_only_for_its_own_row(ascq, tmp_path, change):
    ascq("suite", write_ttk(tmp_path, [QUANT]), "--out", "out")
    (tmp_path / "out/plain/.finished").unlink()
    shutil.copytree(tmp_path / "out", tmp_path / "device")
    check = ["--out", "out", "--actual", "device"]
    (own,) = ascq.json("suite", "list.csv", *check)["rows"]
    assert own["verdict"] == "passed"
    assert "its data may not be the row's" in own["message"]
    (other,) = ascq.json("suite", write_ttk(tmp_path, [QUANT | change]), *check, status=2)["rows"]
    assert "was made from another row" in other["message"]


def test_a_folder_is_judged_on_the_data_that_the_device_was_given(ascq, tmp_path):
    ascq("gen", "ascend_quant_v2", "x=float16:16x64", "scale=float16:64", "--out", "list/a")
    ascq("suite", "list", "--data", "edges", "--out", "out")
    shutil.copytree(tmp_path / "out", tmp_path / "device")
    check = ["list", "--out", "out", "--actual"]
    assert "1 passed" in totals(ascq, *check, "device")
    assert ascq.json("suite", *check, "list", status=1)["rows"][0]["verdict"] == "failed"


@pytest.mark.parametrize("source", ["list", "folder"])
def test_a_tree_of_outputs_is_judged_into_one_junit_file(ascq, tmp_path, source):
    ascq("suite", write_ttk(tmp_path, named(3)), "--out", "out", "--seed", 5, "--data", "edges")
    made = files_under(tmp_path / "out")
    shutil.copytree(tmp_path / "out", tmp_path / "device")
    check = [
        *(["list.csv", "--out"] if source == "list" else []),
        "out",
        "--actual",
        "device",
        "--junit",
        "j.xml",
    ]
    assert totals(ascq, *check).startswith("3 rows: 3 passed")

    os.remove(tmp_path / "device/case_2/y.bin")
    assert "y.bin" in ascq.refusal("suite", *check)
    wrong = bytearray(made["case_1/y.bin"])
    wrong[7] ^= 1
    (tmp_path / "device/case_1/y.bin").write_bytes(wrong)
    rows = ascq.json("suite", *check, status=1)["rows"]
    assert [row.get("verdict") for row in rows] == ["passed", "failed", None]
    assert "1 of 256" in rows[1]["message"]
    assert outcomes(tmp_path / "j.xml") == {
        "case_0": [],
        "case_1": ["failure"],
        "case_2": ["error"],
    }
    assert made.items() <= files_under(tmp_path / "out").items()


def test_a_case_that_the_device_ran_on_is_never_made_anew(ascq, tmp_path):
    def write(tokens):
        return write_atk(
            tmp_path,
            "aclnnFlatQuant",
            flat_quant([-1, 1], attr("clipRatio", [0.1, 1]), tokens=tokens),
        )

    ascq("suite", write(8), "--out", "out", "--seed", 5)
    made = files_under(tmp_path / "out")
    check = ["--out", "out", "--actual", "out", "--junit", "j.xml"]
    assert totals(ascq, write(8), *check) == "1 row: 1 passed"
    assert "another --seed" in ascq.refusal("suite", write(8), *check, "--seed", 6)
    assert "another row" in ascq.refusal("suite", write(9), *check)
    assert files_under(tmp_path / "out") == made


def test_a_case_that_is_missing_is_made_for_its_verdict_with_a_note(ascq, tmp_path):
    name = write_ttk(tmp_path, [QUANT])
    ascq("suite", name, "--out", "device", "--seed", 3)
    (row,) = ascq.json("suite", name, "--out", "out", "--seed", 3, "--actual", "device")["rows"]
    assert row["verdict"] == "passed" and "made now" in row["message"]


@pytest.mark.parametrize("row", [BAD, {**QUANT, "is_enabled": False}])
def test_a_run_that_judged_nothing_is_no_success(ascq, tmp_path, row):
    check = ["--out", "out", "--actual", ".", "--allow-refused"]
    assert "nothing was judged" in ascq.refusal("suite", write_ttk(tmp_path, [row]), *check)
