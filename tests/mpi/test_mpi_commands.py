"""The commands under mpirun, against one process."""

import json

import pytest

CALLS = {
    2: "all_gather_matmul a=bfloat16:5x40 b=bfloat16:40x19 gather_output=true",
    3: "matmul_all_reduce a=float16:7x40 b=float16:40x19",
    4: "matmul_reduce_scatter a=float16:40x12 b=float16:40x19 trans_a=true",
    8: "quant_all_reduce x=float8_e4m3fn:8x1024 scales=float8_e8m0:8x16x2",
}


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def make_case(ascq, ranks):
    ascq("gen", *CALLS[ranks].split(), "--ranks", ranks, "--out", "case")
    ascq("run", "case", "--out", "device")


def spoil(file):
    data = bytearray(file.read_bytes())
    data[3] ^= 0x40
    file.write_bytes(data)


@pytest.mark.parametrize("ranks", CALLS)
def test_gen_run_and_check_give_what_one_process_gives(ascq, mpi_ascq, tmp_path, ranks):
    make_case(ascq, ranks)
    team = mpi_ascq(ranks)
    team("gen", *CALLS[ranks].split(), "--ranks", ranks, "--out", "team_case")
    assert contents(tmp_path / "team_case") == contents(tmp_path / "case")
    team("run", "case", "--out", "team_device")
    assert contents(tmp_path / "team_device") == contents(tmp_path / "device")
    assert team("check", "case", "--actual", "device").stdout.count("PASS") == 1

    spoil(next((tmp_path / "device").glob(f"*.rank{ranks - 1}.bin")))
    words = ("check", "case", "--actual", "device", "--criterion", "binary")
    alone = ascq.json(*words, "--picture", "alone.png", status=1)
    together = team.json(*words, "--picture", "together.png", status=1)
    assert (tmp_path / "together.png").read_bytes() == (tmp_path / "alone.png").read_bytes()
    assert together["unchecked"] == []
    for name, output in alone["outputs"].items():
        for field in ("ranks", "identical", "admissible", "wrong", "criteria"):
            assert together["outputs"][name][field] == output[field]
        for field in ("rank", "index", "code") if output["wrong"] else ():
            assert together["outputs"][name]["first"][field] == output["first"][field]


def test_one_ranks_bad_file_stops_all_and_is_named(ascq, mpi_ascq, tmp_path):
    make_case(ascq, 4)
    (tmp_path / "device/c.rank3.bin").unlink()
    assert "rank 3: c:" in mpi_ascq(4).refusal("check", "case", "--actual", "device")
    (tmp_path / "case/b.rank2.bin").write_bytes(b"short")
    assert "rank 2" in mpi_ascq(4).refusal("run", "case", "--out", "out")
    assert not list(tmp_path.glob("out/*"))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("run case --out out", "run other.json --out out"),
        ("check case --actual device", "check case --actual device --criterion mixed"),
        ("check case --actual device", "check case --actual device --only c"),
        ("check case --actual device", "run case --out out"),
    ],
)
def test_ranks_that_disagree_all_stop(ascq, mpi_ascq, tmp_path, first, second):
    make_case(ascq, 2)
    case = json.loads((tmp_path / "case/case.json").read_text())
    inputs = {k: v | {"file": "case/" + v["file"]} for k, v in case["inputs"].items()}
    other = {"op": case["op"], "ranks": 2, "inputs": inputs}
    (tmp_path / "other.json").write_text(json.dumps(other))
    words = [*first.split(), "--mpi", ":", "-np", 1, ascq.program, *second.split()]
    assert "rank 1" in mpi_ascq(1).refusal(*words)


def test_the_ranks_diagnoses_become_one(ascq, mpi_ascq, tmp_path):
    make_case(ascq, 4)
    device = tmp_path / "device"
    for rank in (1, 3):
        file = device / f"c.rank{rank}.bin"
        file.write_bytes(bytes(file.stat().st_size))
    report = mpi_ascq(4).json("check", "case", "--actual", "device", status=1)
    assert report["outputs"]["c"]["where"].startswith("on ranks 1, 3")
    first = report["hypotheses"][0]
    assert (first["id"], first["share"]) == ("unwritten_region", 1)
