"""Help, options and the commands that only report."""

import shlex
import subprocess

import numpy as np
import pytest
from cli_support import ALL_REDUCE, QUANT, quant_case, save_case

COMMANDS = ["gen", "run", "plan", "check", "explain", "compare", "suite"]
COMMANDS += ["cast", "show", "keys", "info"]


def examples(ascq, command):
    lines = ascq(command, "--help").stdout.split("\nexample:\n")[1].replace("\\\n", "")
    return [shlex.split(line) for line in lines.splitlines()]


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_is_listed_and_has_help_with_an_example(ascq, command):
    assert f"\n  {command} " in ascq("--help").stdout
    assert any(command in words for words in examples(ascq, command))
    assert ascq("help", command).stdout.startswith(ascq(command, "-h").stdout)


@pytest.mark.parametrize("command", ["gen", "run", "plan", "cast", "show", "keys", "info"])
def test_the_examples_in_the_help_run(ascq, tmp_path, command):
    (tmp_path / "mycase").mkdir()
    save_case(tmp_path / "mycase", quant_case(tmp_path / "mycase")[0])
    for name, shape in {"x": (4, 8), "y": 3, "s": 8, "b": (32, 8)}.items():
        np.save(tmp_path / f"{name}.npy", np.ones(shape, np.float16))
    for name, size in {"w": 16384, "y": 16384, **{f"a{r}": 4096 for r in range(4)}}.items():
        (tmp_path / f"{name}.bin").write_bytes(bytes(size))
    for words in examples(ascq, command):
        assert ascq(*words[1:]).stdout


def test_an_operators_help_has_its_inputs_and_defaults(ascq):
    text = ascq("help", "flat_quant").stdout
    assert "kronecker_p1" in text and "clip_ratio=1" in text and "ascend950" in text
    assert ascq("gen", "flat_quant", "--help").stdout.endswith(text)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "a command is missing"),
        (["pln"], 'did you mean "plan"'),
        (["flat_quant"], "is an operator"),
        (["help", "flat_qant"], 'did you mean "flat_quant"'),
        (["plan"], "usage:"),
        (["plan", "flat_qant", "x=float16:4"], 'did you mean "flat_quant"'),
        (["plan", "nowhere"], "cannot read nowhere"),
        (["gen", *QUANT], "--out is missing"),
        (["gen", *QUANT, "--out"], "--out needs a value"),
        (["gen", *QUANT, "--out="], "--out is empty"),
        (["gen", *QUANT, "--sead", "1"], 'did you mean "seed"'),
        (["gen", *QUANT, "-seed", "1"], "must be written --seed"),
        (["gen", *QUANT, "--seed=-1", "--out=o"], "from 0 to 2^64"),
        (["gen", *QUANT, f"--seed={2**64}", "--out=o"], "from 0 to 2^64"),
        (["gen", *QUANT, "--threads=0"], "from 1 to 1024"),
        (["gen", *QUANT, "--isa=avx3"], 'did you mean "avx2"'),
        (["gen", *QUANT, "--format=npz", "--out=o"], 'did you mean "npy"'),
        (["plan", *QUANT, "--json=1"], "takes no value"),
        (["plan", *QUANT, "roundmode=floor"], 'did you mean "round_mode"'),
        (["plan", *QUANT, "axis=-1", "AXIS=-2"], "axis is given twice"),
        (["plan", *QUANT, "x=float16:8x32"], "x is given twice"),
        (["plan", *QUANT, "floor"], "must be NAME=VALUE"),
        (["plan", *QUANT, "soc=ascend950"], "write --soc"),
        (["plan", *QUANT, "--ranks=2"], "no collective"),
        (["plan", *QUANT, "--key=2"], "key 2 cannot serve"),
        (
            ["plan", *QUANT[:2]],
            "scale: it is missing, but ascend_quant_v2 requires it (one element",
        ),
        (["plan", "cast", "x=flaot16:4"], 'did you mean "float16"'),
        (["plan", "cast", "x=float16:"], "shape is missing"),
        (["plan", "cast", "x=float16"], "shape is missing"),
        (["plan", "cast", "x=4x32"], "dtype is missing"),
        (["plan", "cast", "x=float16:4x"], "like 2048x4096"),
        (["plan", "cast", "x=float16:4x-2"], "like 2048x4096"),
        (["plan", "cast", "x=float16:4*2"], "like 2048x4096"),
        (["plan", "cast", "x=float16:4294967296x4294967296"], "too large"),
        (["plan", "cast", "x=float16:" + "9" * 30], "too large"),
        (["plan", "cast", "x=float16:" + "x".join("1" * 9)], "the limit is 8"),
        (["keys", "swiglu_group_quant", "--soc=ascend910b"], "no kernel on ascend910b"),
        (["info", "more"], "one argument too many"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(ascq, tmp_path, arguments, message):
    done = ascq(*arguments, status=2)
    assert message in done.stderr
    assert done.stdout == "" and list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("spec", ["float16:4x32", "FLOAT16:4X32", "1:4,32", "float16:[4, 32]:nd"])
def test_a_tensor_may_be_typed_in_several_ways(ascq, spec):
    plan = ascq.json("plan", "cast", f"x={spec}", "dst_type=int8")
    assert plan["inputs"]["x"] == {"dtype": "float16", "shape": [4, 32]}
    assert plan["tiling_key"] is None


def test_plan_gives_key_kernel_and_one_ranks_shapes(ascq):
    call = ["all_gather_matmul", *ALL_REDUCE[1:], "gather_output=true", "--ranks=4"]
    plan = ascq.json("plan", *call)
    assert (plan["tiling_key"], plan["kernel"]) == (4, "AllGatherMatmulWithGatherResult")
    assert [output["shape"] for output in plan["outputs"].values()] == [[32, 4], [32, 16]]
    assert "tiling key 4" in ascq("plan", *call).stdout


def test_what_the_kernel_ignores_gets_a_warning_only_if_given(ascq):
    call = ["plan", "swiglu_group_quant", "x=float16:2x256"]
    assert ascq(*call).stderr == ""
    done = ascq(*call, "scale=float32:1", "dst_type_max=15")
    assert "ignores the input scale" in done.stderr
    assert "ignores the attribute dst_type_max" in done.stderr


def test_keys_lists_the_rows_of_one_chip(ascq):
    rows = ascq.json("keys", "flat_quant", "--soc=ascend910_93")["keys"]
    assert sorted(row["tiling_key"] for row in rows) == [1, 2, 3, 4, 5]
    assert "SwigluMxFp4QuantPerf" in ascq("keys").stdout


def test_keys_lists_a_kernel_without_a_key_under_its_own_chip(ascq):
    lines = ascq("keys", "dynamic_quant", "--soc=ascend950").stdout.splitlines()
    assert [line.split()[:2] for line in lines[1:]] == [["-", "DynamicQuantRegbase"]]
    assert "Regbase" not in ascq("keys", "dynamic_quant", "--soc=ascend910b").stdout


def test_info_follows_the_environment_and_the_options(ascq):
    facts = ascq.json("info", env={"ASCQ_ISA": "scalar", "OMP_NUM_THREADS": "3"})
    assert (facts["isa"], facts["threads"]) == ("scalar", 3)
    assert ascq.json("info", "--threads=5")["threads"] == 5
    assert ascq("--version").stdout == f"ascq {facts['version']}\n"


def test_info_warns_of_a_blas_that_has_fallen_back(ascq):
    if "avx2" not in ascq.json("info")["available_isas"]:
        pytest.skip("Prescott is a fallback only on x86-64 with AVX2")
    assert "slow Prescott" in ascq("info", env={"OPENBLAS_CORETYPE": "Prescott"}).stderr


def test_no_other_command_speaks_of_a_blas_that_has_fallen_back(ascq):
    matmul = "matmul_all_reduce", "a=float16:256x512", "b=float16:512x256", "--ranks=2"
    for words in (["gen", *matmul, "--out=case"], ["check", "case", "--actual=case"]):
        ended = ascq(*words, env={"OPENBLAS_CORETYPE": "Prescott"})
        assert "BLAS" not in ended.stdout + ended.stderr


@pytest.mark.parametrize("arguments", [["--version"], ["keys"], ["plan", *QUANT, "--json"]])
def test_a_failed_write_to_standard_output_is_an_error(ascq, arguments):
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            [ascq.program, *arguments], stdout=full, stderr=subprocess.PIPE, check=False
        )
    assert done.returncode == 2 and b"standard output" in done.stderr
