"""`ascq check`: which files it reads, and what it reports."""

import json
import shutil
import struct
import zlib
from xml.etree import ElementTree

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import save_file

RANKS = 4
BAND = (4, 24)


def make_case(ascq, *words):
    """Makes the folder `case`, and its goldens as a device's outputs in `device`."""
    ascq("gen", *words, "--out", "case")
    ascq("run", "case", "--out", "device")
    return ascq.folder / "device"


@pytest.fixture
def quant(ascq):
    return make_case(ascq, "ascend_quant_v2", "x=float16:16x64", "scale=float16:64")


@pytest.fixture
def two_outputs(ascq):
    return make_case(ascq, "swiglu_group_quant", "x=float16:4x512")


@pytest.fixture
def scatter(ascq):
    shapes = ("a=float16:16x32", "b=float16:32x24")
    return make_case(ascq, "matmul_reduce_scatter", *shapes, "--ranks", RANKS)


def flip(file, byte, mask=0x40):
    data = bytearray(file.read_bytes())
    data[byte] ^= mask
    file.write_bytes(data)


def bands(device):
    return np.stack([np.fromfile(device / f"c.rank{r}.bin", "f2") for r in range(RANKS)])


def test_one_wrong_element_is_found_and_described(ascq, quant):
    assert ascq("check", "case", "--actual", "device").stdout.startswith("PASS")
    golden = int(np.fromfile(quant / "y.bin", "i1")[3 * 64 + 5])
    flip(quant / "y.bin", 3 * 64 + 5, 1)
    assert ascq("check", "case", "--actual", "device", status=1).stdout.startswith("FAIL")
    report = ascq.json("check", "case", "--actual", "device", status=1)
    y = report["outputs"]["y"]
    assert (report["passed"], y["identical"], y["admissible"], y["wrong"]) == (False, 1023, 0, 1)
    assert y["first"] == y["worst"]
    assert (y["first"]["index"], y["first"]["value"]) == ([3, 5], golden ^ 1)
    assert y["first"]["range"] == [golden, golden]


def test_the_vendors_criteria_are_shown_and_do_not_decide(ascq, quant):
    flip(quant / "y.bin", 9, 1)
    words = ("check", "case", "--actual", "device", "--criterion", "quant,binary")
    criteria = ascq.json(*words, status=1)["outputs"]["y"]["criteria"]
    assert [(c["criterion"], c["passed"]) for c in criteria] == [("quant", True), ("binary", False)]
    assert "y: PASS by quant" in ascq(*words, status=1).stdout


def test_int4_in_int32_is_compared_as_int4(ascq):
    device = make_case(
        ascq, "ascend_quant_v2", "x=float16:4x64", "scale=float16:64", "dst_type=int32"
    )
    flip(device / "y.bin", 3, 0x10)
    report = ascq.json("check", "case", "--actual", "device", "--criterion", "quant", status=1)
    result = report["outputs"]["y"]["criteria"][0]
    assert (result["passed"], result["count"], result["different"]) == (True, 256, 1)


def test_a_missing_or_short_file_is_no_verdict(ascq, scatter):
    (scatter / "c.rank2.bin").write_bytes(bytes(10))
    assert "c.rank2.bin" in ascq.refusal("check", "case", "--actual", "device")
    (scatter / "c.rank0.bin").unlink()
    assert "c.rank0.bin" in ascq.refusal("check", "case", "--actual", "device")


def test_outputs_that_are_left_out_are_listed(ascq, two_outputs):
    (two_outputs / "y_scale.bin").unlink()
    assert "y_scale.bin" in ascq.refusal("check", "case", "--actual", "device")
    for words in (["device", "--only", "y"], ["y=device/y.bin"], ["device/y.bin", "--only", "Y"]):
        report = ascq.json("check", "case", "--actual", *words)
        assert list(report["outputs"]) == ["y"]
        assert report["unchecked"] == [{"output": "y_scale", "ranks": [0]}]
        assert "y_scale" in ascq("check", "case", "--actual", *words).stdout


def test_one_rank_needs_only_its_own_file(ascq, scatter):
    flip(scatter / "c.rank1.bin", 1)
    (scatter / "c.rank0.bin").unlink()
    ascq("check", "case", "--actual", "device", "--rank", 1, status=1)
    for actual in ("device", "c=device/c.rank{rank}.bin", "c=device/c.rank2.bin"):
        report = ascq.json("check", "case", "--actual", actual, "--rank", 2, "--criterion", "bin")
        assert report["unchecked"] == [{"output": "c", "ranks": [0, 1, 3]}]
        assert report["outputs"]["c"]["criteria"][0]["count"] == 96
    assert "--rank" in ascq.refusal("check", "case", "--actual", "c=device/c.rank2.bin")


def test_any_one_rank_stands_for_an_all_reduce(ascq):
    make_case(ascq, "matmul_all_reduce", "a=float16:4x8", "b=float16:8x4", "--ranks", 3)
    report = ascq.json("check", "case", "--actual", "c=device/c.rank1.bin")
    assert report["unchecked"] == [{"output": "c", "ranks": [1, 2]}]


@pytest.mark.parametrize("name", ["c.bin", "rows.npy", "stack.npy", "c.safetensors"])
def test_one_file_may_hold_all_ranks(ascq, scatter, tmp_path, name):
    flip(scatter / "c.rank2.bin", 1)
    joined = bands(scatter).reshape(-1, BAND[1])
    joined.tofile(tmp_path / "c.bin")
    np.save(tmp_path / "rows.npy", joined)
    np.save(tmp_path / "stack.npy", joined.reshape(RANKS, *BAND))
    save_file({"c": joined}, tmp_path / "c.safetensors")
    c = ascq.json("check", "case", "--actual", f"c={name}", status=1)["outputs"]["c"]
    assert (c["ranks"], c["wrong"], c["first"]["rank"]) == ([0, 1, 2, 3], 1, 2)
    ascq("check", "case", "--actual", f"c={name}", "--rank", 3)
    ascq("check", "case", "--actual", ".", status=1)


def test_files_may_have_the_cases_names(ascq, scatter, tmp_path):
    case = json.loads((tmp_path / "case/case.json").read_text())
    case["outputs"]["c"]["file"] = "pe_{rank}_c.bin"
    (tmp_path / "case/case.json").write_text(json.dumps(case))
    for rank in range(RANKS):
        (scatter / f"c.rank{rank}.bin").rename(scatter / f"pe_{rank}_c.bin")
    report = ascq.json("check", "case", "--actual", "device")
    assert report["outputs"]["c"]["file"] == "device/pe_{rank}_c.bin"


def test_one_safetensors_file_may_hold_all_outputs(ascq, two_outputs, tmp_path):
    y = np.fromfile(two_outputs / "y.bin", ml_dtypes.float8_e4m3fn).reshape(4, -1)
    y_scale = np.fromfile(two_outputs / "y_scale.bin", "f4").reshape(4, -1)
    save_file({"y": y, "y_scale": y_scale}, tmp_path / "all.safetensors")
    assert ascq.json("check", "case", "--actual", "all.safetensors")["unchecked"] == []


def test_goldens_held_against_themselves_get_a_warning(ascq, quant):
    assert "golden" in ascq("check", "case", "--actual", "case").stderr
    assert ascq("check", "case", "--actual", "device").stderr == ""


def test_proof_only_lets_a_lost_term_of_a_long_sum_pass(ascq, tmp_path):
    shapes = ("a=float16:8x28672", "b=float16:28672x8")
    ascq("gen", "all_gather_matmul", *shapes, "--ranks", 1, "--out", "case")
    a = np.fromfile(tmp_path / "case/a.rank0.bin", "f2").reshape(8, -1).astype("f8")
    b = np.fromfile(tmp_path / "case/b.rank0.bin", "f2").reshape(-1, 8).astype("f8")
    (a[:, :-2] @ b[:-2]).astype("f2").tofile(tmp_path / "c.bin")
    c = ascq.json("check", "case", "--actual", "c.bin", status=1)["outputs"]["c"]
    assert c["failed_tests"] == ["statistical"]
    assert c["statistical_width"] < c["range_width"]
    ascq("check", "case", "--actual", "c.bin", "--proof-only")


def test_junit_keeps_a_hostile_name_as_text(ascq, two_outputs, tmp_path):
    name = '<a b="&">]]>\x01\udcff\udcc0\udc80é'
    shutil.move(tmp_path / "case", tmp_path / name)
    flip(two_outputs / "y.bin", 0, 0x80)
    ascq("check", name, "--actual", "device", "--only", "y", "--junit", "r.xml", status=1)
    suite = ElementTree.parse(tmp_path / "r.xml").find("testsuite")
    assert [suite.get(k) for k in ("tests", "failures", "skipped")] == ["2", "1", "1"]
    failed, skipped = suite
    assert failed.get("classname") == '<a b="&">]]>\ufffd\ufffd\ufffdé'
    assert failed.find("failure").get("message").startswith("y: 1 of 1024")
    assert (skipped.get("name"), skipped[0].tag) == ("y_scale", "skipped")


def read_palette_png(file):
    data, chunks, at = file.read_bytes(), {}, 8
    while at < len(data):
        size, kind = struct.unpack_from(">I4s", data, at)
        chunks[kind] = chunks.get(kind, b"") + data[at + 8 : at + 8 + size]
        at += size + 12
    height = struct.unpack_from(">I", chunks[b"IHDR"], 4)[0]
    rows = np.frombuffer(zlib.decompress(chunks[b"IDAT"]), "u1").reshape(height, -1)
    assert chunks[b"IHDR"][8] == 4 and not rows[:, 0].any(), "4 bits a pixel, and no filter"
    indices = np.stack([rows[:, 1:] >> 4, rows[:, 1:] & 15], -1).reshape(height, -1)
    return np.frombuffer(chunks[b"PLTE"], "u1").reshape(-1, 3)[indices].astype(int)


def test_the_picture_is_red_where_the_errors_are(ascq, scatter, tmp_path):
    for row in range(BAND[0]):
        flip(scatter / "c.rank1.bin", 2 * BAND[1] * (row + 1) - 1)
    ascq("check", "case", "--actual", "device", "--picture", "p.png", status=1)
    pixels = read_palette_png(tmp_path / "p.png")[12:-12, 12:-12]
    red = np.argwhere(pixels[..., 0] > pixels[..., 1] + 100) / pixels.shape[:2]
    assert red.min(0) == pytest.approx([1 / 4, 23 / 24], abs=0.015)
    assert red.max(0) == pytest.approx([2 / 4, 1], abs=0.015)


def test_a_report_never_replaces_a_file_of_the_case_or_the_device(ascq, quant, tmp_path):
    for option in ("--junit", "--picture"):
        for name in ("device/y.bin", "case/x.bin", "case/y.bin", "case/case.json"):
            before = (tmp_path / name).read_bytes()
            ascq.refusal("check", "case", "--actual", "device", option, name)
            assert (tmp_path / name).read_bytes() == before


def test_bad_arguments_are_named(ascq, two_outputs):
    for words, cause in [
        ("", "--actual"),
        ("--actual nowhere", "nowhere"),
        ("--actual device/y.bin", "y=device/y.bin"),
        ("--actual yscale=device/y.bin", '"y_scale"'),
        ("--actual y=", "no file"),
        ("--actual y=a --actual y=b", "one output"),
        ("--actual device --actual case", "both folders"),
        ("--actual device --only y_origin", "y_origin"),
        ("--actual y=device/y.bin --only y_scale", "y_scale"),
        ("--actual device --rank 1", "--rank"),
        ("--actual device --criterion cosinus", '"cosine"'),
    ]:
        assert cause in ascq.refusal("check", "case", *words.split())


@pytest.mark.parametrize(
    ("ranks", "data", "warns"),
    [(256, "default", True), (256, "exact", False), (2, "default", False)],
)
def test_ranges_that_let_zeros_pass_get_a_warning(ascq, ranks, data, warns):
    shapes = ("a=bfloat16:4x64", "b=bfloat16:64x8")
    ascq("gen", "matmul_all_reduce", *shapes, "--ranks", ranks, "--data", data, "--out", "case")
    np.zeros(4 * 8, "u2").tofile(ascq.folder / "zeros.bin")
    words = ("check", "case", "--actual", "zeros.bin")
    status = 0 if warns else 1
    assert ("test little" in ascq(*words, status=status).stdout) == warns
    warnings = ascq.json(*words, status=status)["warnings"]
    assert any("--data exact" in warning for warning in warnings) == warns
