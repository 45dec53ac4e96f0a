"""examples/ci/check-kernels.sh, around a harness that notes the cases that it is given."""

import os
from pathlib import Path
from xml.etree import ElementTree

import pytest
from suite_lists import named, write_ttk

SCRIPT = Path(__file__).parents[2] / "examples/ci/check-kernels.sh"


@pytest.fixture
def job(ascq, tmp_path):
    env = {"PATH": f"{Path(ascq.program).parent}:{os.environ['PATH']}"}
    ascq.program = SCRIPT
    write_ttk(tmp_path, named(3))

    def run(*options, ending="true", source="list.csv", status=0):
        lines = ["#!/bin/sh", 'cat; echo "$1" >> seen', 'ascq run "$1" --out "$2"', ending]
        (tmp_path / "harness").write_text("\n".join(lines) + "\n")
        (tmp_path / "harness").chmod(0o755)
        (tmp_path / "seen").write_text("")
        ascq(source, "./harness", *options, env=env, status=status, input="")
        return (tmp_path / "seen").read_text().splitlines()

    return run


def test_a_harness_that_crashes_after_writing_fails_the_job_and_its_row(job, tmp_path):
    assert len(job(ending='[ "$1" != cases/case_1 ] || kill -KILL $$', status=2)) == 3
    tests = ElementTree.parse(tmp_path / "junit.xml").iter("testcase")
    assert [test.find("error") is not None for test in tests] == [False, True, False]


def test_only_the_chosen_rows_are_run(job):
    assert job() == ["cases/case_0", "cases/case_1", "cases/case_2"]
    assert job("--filter", "case_1") == ["cases/case_1"]
    assert job("--shard", "4/4") == []


def test_cases_in_deeper_folders_are_run(job, tmp_path):
    job()
    (tmp_path / "tree").mkdir()
    (tmp_path / "cases/case_0").rename(tmp_path / "tree/a b")
    (tmp_path / "tree").rename(tmp_path / "cases/deep")
    (tmp_path / "cases").rename(tmp_path / "mine")
    assert job(source="mine") == ["cases/case_1", "cases/case_2", "cases/deep/a b"]


def test_a_job_that_stops_early_leaves_no_earlier_verdicts(job, tmp_path):
    job()
    job("--filter", "none", status=2)
    assert not (tmp_path / "junit.xml").exists()
