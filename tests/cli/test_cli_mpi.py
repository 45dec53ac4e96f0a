"""run and gen with one rank a process."""

import shutil

from cli_support import ALL_REDUCE, QUANT, snapshot


def test_processes_write_the_bytes_of_one_process(ascq, mpi_ascq, tmp_path):
    call = ["gen", *ALL_REDUCE, "--shared=b", "--format=npy"]
    ascq(*call, "--ranks=3", "--out=alone")
    assert mpi_ascq(3).json(*call, "--out=shared")["ranks"] == 3
    assert snapshot(tmp_path / "shared") == snapshot(tmp_path / "alone")


def test_each_process_needs_only_its_own_files(ascq, mpi_ascq, tmp_path):
    ascq("gen", *ALL_REDUCE, "--out=all")
    for rank in range(2):
        others = shutil.ignore_patterns("c.*", f"*.rank{1 - rank}.*")
        shutil.copytree(tmp_path / "all", tmp_path / f"node{rank}", ignore=others)
    second = [":", "-np", "1", ascq.program, "run", "node1", "--out=out1"]
    mpi_ascq(1)("run", "node0", "--out=out0", "--mpi", *second)
    for rank in range(2):
        name = f"c.rank{rank}.bin"
        assert snapshot(tmp_path / f"out{rank}") == {name: (tmp_path / "all" / name).read_bytes()}


def test_one_ranks_failure_is_named_and_no_rank_writes(ascq, mpi_ascq, tmp_path):
    ascq("gen", *ALL_REDUCE, "--out=c")
    (tmp_path / "o/c.rank1.bin").mkdir(parents=True)
    before = snapshot(tmp_path)
    assert "rank 1: cannot write" in mpi_ascq(2).refusal("run", "c", "--out=o")
    assert snapshot(tmp_path) == before
    (tmp_path / "c/b.rank1.bin").unlink()
    assert "rank 1: b: cannot read c/b.rank1.bin" in mpi_ascq(2).refusal("run", "c", "--out=p")
    assert not (tmp_path / "p").exists()


def test_ranks_that_disagree_are_refused(ascq, mpi_ascq, tmp_path):
    call = ["gen", *ALL_REDUCE, "--out=c"]
    for difference, message in (
        ("--seed=1", "rank 1: the data is"),
        ("accumulate=float32", "rank 1: accumulate is float32"),
        ("--sead=1", 'rank 1: no option "sead"'),
    ):
        second = [":", "-np", "1", ascq.program, *call, difference]
        assert message in mpi_ascq(1).refusal(*call, "--mpi", *second)
    assert snapshot(tmp_path) == {}


def test_the_processes_must_be_the_ranks_of_a_collective(mpi_ascq):
    assert "use mpirun -np 4" in mpi_ascq(2).refusal("gen", *ALL_REDUCE, "--ranks=4", "--out=c")
    assert "no collective" in mpi_ascq(2).refusal("gen", *QUANT, "--out=c")


def test_without_the_mpi_program_the_option_says_what_is_missing(ascq, tmp_path):
    ascq.program = shutil.copy(ascq.program, tmp_path)
    assert "--mpi needs" in ascq.refusal("gen", *ALL_REDUCE, "--out=c", "--mpi")
    assert ascq.json("info")["mpi"] is False
