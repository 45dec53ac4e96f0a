"""Reading cases, and making them with gen."""

import json
from pathlib import Path

import numpy as np
import pytest
from cli_support import ALL_REDUCE, QUANT, quant_case, quantized, save_case, snapshot

STORED = sorted((Path(__file__).parent / "stored").glob("*/case.json"))


@pytest.mark.parametrize("case", STORED, ids=lambda case: case.parent.name)
def test_a_stored_case_still_opens_and_gives_its_goldens(ascq, tmp_path, case):
    ascq("run", case, "--out", "out")
    made = snapshot(tmp_path / "out")
    assert made and made == {name: (case.parent / name).read_bytes() for name in made}


def test_there_is_a_stored_case_of_the_current_format(ascq):
    formats = {json.loads(case.read_text())["format"] for case in STORED}
    assert formats == set(range(1, ascq.json("info")["case_format"] + 1))


@pytest.mark.parametrize(
    "respell",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace(", ", ",\r\n\t"),
        lambda text: text.replace('"op"', '"OP"').replace("float16", "Float16"),
        lambda text: text.replace('"float16"', "1"),
        lambda text: text.replace("32]", "32.0]").replace('"op"', '"format": 1.0, "op"'),
        lambda text: text.replace('"op"', '"soc": null, "attrs": {"axis": -1.0}, "op"'),
        lambda text: text.replace('"op"', '"attrs": {"dst_type": 2, "sqrt_mode": 0}, "op"'),
        lambda text: text.replace('"op"', '"outputs": {"y": {"file": "g.bin"}}, "op"'),
    ],
)
def test_another_spelling_of_a_case_gives_the_same_golden(ascq, tmp_path, respell):
    folder = tmp_path / "{rank} é"
    folder.mkdir()
    case, golden = quant_case(folder)
    (folder / "case.json").write_text(respell(json.dumps(case)), encoding="utf-8")
    ascq("run", folder, "--out", "deep/out")
    assert snapshot(tmp_path / "deep/out") == {"y.bin": golden.tobytes()}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2, "novelty": 1}, "format is 2"),
        ({"atrs": {}}, 'did you mean "attrs"'),
        ({"OP": "cast"}, "given twice"),
        ({"op": None}, "op is missing"),
        ({"soc": "ascend910"}, 'no soc "ascend910" is modelled'),
        ({"ranks": 0}, "from 1 to 1024"),
        ({"attrs": []}, "must be an object"),
        ({"attrs": {"axis": 1.5}}, "axis is"),
        ({"attrs": {"round_mode": ["floor"]}}, "round_mode"),
        ({"tiling_key": 1}, "dispatches to key 0"),
        ({"outputs": {"y": {"dtype": "int4"}}}, "the call gives int8 [4, 32]"),
        ({"outputs": {"y": {"shape": [128]}}}, "the call gives int8 [4, 32]"),
        ({"outputs": {"y": {"layout": "FRACTAL_NZ"}}}, "the call gives int8 [4, 32]"),
        ({"outputs": {"z": {}}}, 'no output "z"'),
        ({"x": {"shap": [4]}}, 'x: no field "shap"; did you mean "shape"'),
        ({"x": {"shape": [4, 32.5]}}, "integers"),
        ({"x": {"shape": [-4, 32]}}, "negative"),
        ({"x": {"shape": [2**40, 2**40]}}, "too large"),
        ({"x": {"shape": [3, 32]}}, "x.bin: it has 256 bytes, but float16 [3, 32] needs 192"),
        ({"x": {"shape": [5, 32]}}, "needs 320"),
        ({"x": {"shape": None}}, "does not say its shape"),
        ({"x": {"file": "gone.bin"}}, "cannot read gone.bin"),
        ({"x": {"file": "."}}, "regular file"),
        ({"x": {"file": None}}, "x: it has no file"),
        ({"x": {"file": "a" * 5000}}, "too long"),
    ],
)
def test_a_wrong_case_is_refused_and_nothing_is_written(ascq, tmp_path, change, message):
    case, _ = quant_case(tmp_path)
    (case["inputs"]["x"] if "x" in change else case).update(change.get("x", change))
    save_case(tmp_path, case)
    assert message in ascq.refusal("run", "case.json", "--out", "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "bad JSON at line 1"),
        (b'{\n"op": "cast",\n}', "bad JSON at line 3"),
        (b'{"op": "cast", "op": "cast"}', "duplicate"),
        (b"[]", "one object"),
        ("{}".encode("utf-16"), "UTF-16"),
        (b'{"about": ' + b"[" * 100_000, "maximum parsing depth"),
        (b" " * (2**20 + 1), "the limit is 1.0 MiB"),
    ],
    ids=range(7),
)
def test_what_is_no_case_is_refused(ascq, tmp_path, content, message):
    (tmp_path / "case.json").write_bytes(content)
    assert message in ascq.refusal("plan", "case.json")


def test_options_may_not_contradict_the_case(ascq):
    ascq("gen", *ALL_REDUCE, "--out", "c")
    assert "the case has 2" in ascq.refusal("plan", "c", "--ranks=4")
    assert "the case is for ascend910b" in ascq.refusal("plan", "c", "--soc=ascend950")


def test_ranks_are_not_guessed_where_there_are_files(ascq):
    call = ["matmul_all_reduce", "a=float16:8x16:a{rank}.bin", "b=float16:16x4:b.bin"]
    assert "--ranks" in ascq.refusal("run", *call, "--out", "o")


def test_gen_writes_the_golden_of_the_inputs_that_it_writes(ascq, tmp_path):
    assert ascq("gen", *QUANT, "--format=npy", "--out", "c").stderr == ""
    x, scale, y = (np.load(tmp_path / f"c/{name}.npy") for name in ("x", "scale", "y"))
    assert np.array_equal(y, quantized(x, scale)) and len(np.unique(y)) > 50


@pytest.mark.parametrize("file_format", ["bin", "npy", "safetensors"])
@pytest.mark.parametrize(
    "call",
    [
        "cast x=float4_e1m2:3x5 dst_type=int4",
        "cast x=float32:[] dst_type=float8_e5m2",
        "cast x=hifloat8:0x3 dst_type=bfloat16",
        "ascend_quant_v2 x=float32:2x16x64:nz scale=float32:1 dst_type=int4",
        "flat_quant x=float16:2x8x8 kronecker_p1=float16:8x8 kronecker_p2=float16:8x8 "
        "clip_ratio=0.9 --key 4",
        "swiglu_group_quant x=bfloat16:3x256 quant_mode=1 round_scale=true dst_type=float4_e2m1",
        "swiglu_group_quant x=float16:3x64 quant_mode=2 scale=float32:1",
        "quant_all_reduce x=float8_e4m3fn:2x128 scales=float8_e8m0:2x2x2 --ranks 3 "
        "--no-hardware-limits",
        "all_gather_matmul a=bfloat16:3x5 b=bfloat16:5x2 gather_output=true --shared b",
    ],
    ids=lambda call: call.split()[0],
)
def test_a_generated_case_runs_again_by_itself(ascq, tmp_path, call, file_format):
    made = ascq.json("gen", *call.split(), "--format", file_format, "--out", "c")
    again = ascq.json("run", "c", "--format", file_format, "--isa=scalar", "--out", "o")
    assert again["tiling_key"] == made["tiling_key"]
    goldens = snapshot(tmp_path / "o")
    assert goldens and goldens.items() <= snapshot(tmp_path / "c").items()


def test_the_seed_and_the_kind_decide_the_bytes(ascq, tmp_path):
    def made(*options):
        ascq("gen", *QUANT, *options, "--out", "c")
        return (tmp_path / "c/x.bin").read_bytes()

    assert made("--seed=7") == made("--seed=7", "--threads=3", "--isa=scalar")
    assert len({made(), made("--seed=7"), made("--data=edges"), made("--data=llm")}) == 4


def test_a_distribution_can_be_overridden(ascq, tmp_path):
    ascq("gen", *QUANT, "--dist=x=uniform:2:3", "--dist=scale=constant:4", "--out", "c")
    assert set(np.fromfile(tmp_path / "c/y.bin", np.int8)) == {8, 9, 10, 11, 12}


def test_files_can_be_named_and_shared(ascq, tmp_path):
    names = ["--name=a=pe_{rank}_a.bin", "--name=c=pe{rank}/golden.npy", "--shared=b"]
    ascq("gen", *ALL_REDUCE, *names, "--out", "c")
    files = {name: data for name, data in snapshot(tmp_path / "c").items() if data}
    assert sorted(files) == [
        *("b.bin", "case.json", "pe0/golden.npy", "pe1/golden.npy", "pe_0_a.bin", "pe_1_a.bin")
    ]
    assert files["pe_0_a.bin"] != files["pe_1_a.bin"]
    ascq("run", "c", "--out", "o")
    golden = np.load(tmp_path / "c/pe1/golden.npy")
    assert (tmp_path / "o/c.rank1.bin").read_bytes() == golden.tobytes()


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--name=a=../a.bin", "within --out"),
        ("--name=a=./b.rank{rank}.bin", "within --out"),
        ("--name=a=case.json", "other than case.json"),
        ("--name=a=b.rank{rank}.bin", "two files are named"),
        ("--name=c=c.bin", "needs {rank}"),
        ("--name=d=d.bin", 'no written tensor "d"'),
        ("--dist=a=gauss", "gauss"),
        ("--shared=c", 'no input "c"'),
    ],
)
def test_gen_refuses_a_bad_name_or_distribution(ascq, tmp_path, option, message):
    assert message in ascq.refusal("gen", *ALL_REDUCE, option, "--out", "new/c")
    assert snapshot(tmp_path) == {}


def test_gen_does_not_take_a_file_for_an_input(ascq):
    assert "`ascq run` reads" in ascq.refusal("gen", "cast", "x=float16:4:x.bin", "--out", ".")


@pytest.mark.parametrize(
    ("call", "distribution", "warning"),
    [
        ("x=float32:99999 dst_type=int8", "uniform:-0.6:0.6", "mostly zero: about 8"),
        ("x=float32:500 dst_type=int8", "uniform:-1000:1000", "mostly saturated"),
        ("x=float32:500 dst_type=float16", "uniform:-1e6:1e6", "mostly non-finite"),
        ("x=float32:500 dst_type=int8", "uniform:-100:100", None),
    ],
)
def test_a_golden_that_tests_nothing_gets_a_warning(ascq, call, distribution, warning):
    done = ascq("gen", "cast", *call.split(), f"--dist=x={distribution}", "--out", "c", "--json")
    assert [warning in each for each in json.loads(done.stdout)["warnings"]] == [True] * bool(
        warning
    )
    assert ("warning" in done.stderr) == bool(warning)


@pytest.mark.parametrize("axis", [0, 1])
def test_spare_mx_scales_are_no_sign_of_a_weak_golden(ascq, axis):
    shape = "20x9000" if axis == 0 else "9000x20"
    done = ascq("gen", "dynamic_mx_quant", f"x=bfloat16:{shape}", f"axis={axis}", "--out", "c")
    assert "warning" not in done.stderr


def test_int32_is_judged_as_the_int4_that_it_packs(ascq):
    call = ["gen", *QUANT, "dst_type=int32", "--dist=scale=constant:1000", "--out", "c"]
    assert "mostly saturated" in ascq(*call).stderr
