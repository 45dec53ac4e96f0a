"""Tensor files, against those that NumPy, ml_dtypes, en_dtypes and safetensors write."""

import json
import struct

import en_dtypes
import ml_dtypes
import numpy as np
import pytest
import safetensors
import safetensors.numpy
from cli_support import packed, quantized

NAMED = {
    "float32": np.float32,
    "float16": np.float16,
    "bfloat16": ml_dtypes.bfloat16,
    "float8_e5m2": ml_dtypes.float8_e5m2,
    "int8": np.int8,
    "uint8": np.uint8,
    "int32": np.int32,
    "int64": np.int64,
    "uint64": np.uint64,
}
VOID = {
    "float8_e4m3fn": ml_dtypes.float8_e4m3fn,
    "float8_e8m0": ml_dtypes.float8_e8m0fnu,
    "hifloat8": en_dtypes.hifloat8,
    "float4_e2m1": ml_dtypes.float4_e2m1fn,
    "float4_e1m2": en_dtypes.float4_e1m2,
    "int4": ml_dtypes.int4,
}
DTYPES = NAMED | VOID


def is_packed(dtype):
    return dtype == "int4" or dtype.startswith("float4")


def sample(dtype, shape=(3, 5, 7)):
    """Random codes, as an array and as the bytes of a raw file."""
    size = int(np.prod(shape)) * np.dtype(DTYPES[dtype]).itemsize
    codes = np.random.default_rng(1).integers(0, 16 if is_packed(dtype) else 256, size, np.uint8)
    raw = packed(codes) if is_packed(dtype) else codes.tobytes()
    return codes.view(DTYPES[dtype]).reshape(shape), raw


def raw_bytes(ascq, spec, *options):
    ascq("cast", spec, "raw.bin", *options)
    return (ascq.folder / "raw.bin").read_bytes()


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", DTYPES)
def test_numpys_files_are_read(ascq, tmp_path, dtype, order):
    array, raw = sample(dtype)
    np.save(tmp_path / "x.npy", np.asarray(array, order=order))
    assert raw_bytes(ascq, f"{dtype}:x.npy" if dtype in VOID else "x.npy") == raw


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("descr", [">f4", ">f2", ">i8"])
def test_each_version_and_byte_order_is_read(ascq, tmp_path, version, descr):
    array = np.arange(24).reshape(4, 6).T
    with open(tmp_path / "X.NPY", "wb") as file:
        np.lib.format.write_array(file, array.astype(descr), version)
    assert raw_bytes(ascq, "X.NPY") == array.astype("<" + descr[1:]).tobytes()


def test_a_large_fortran_array_is_converted_in_a_scratch_file(ascq, tmp_path):
    array, raw = sample("float32", (700, 501))
    np.save(tmp_path / "x.npy", np.asfortranarray(array))
    assert raw_bytes(ascq, "x.npy") == raw
    assert "TMPDIR" in ascq.refusal("show", "x.npy", env={"TMPDIR": str(tmp_path / "none")})


@pytest.mark.parametrize("shape", [(3, 5), (4, 6), (), (0, 2)])
@pytest.mark.parametrize("dtype", DTYPES)
def test_written_files_are_read_by_their_packages_and_by_ascq(ascq, tmp_path, dtype, shape):
    array, raw = sample(dtype, shape)
    (tmp_path / "x.bin").write_bytes(raw)
    for name in ("y.npy", "y.safetensors:w"):
        ascq("cast", f"{dtype}:{list(shape)}:x.bin", name)
        described = ascq.json("cast", name, "back.bin")["input"]
        assert described == {"dtype": dtype, "shape": list(shape)}
        assert (tmp_path / "back.bin").read_bytes() == raw
    loaded = np.load(tmp_path / "y.npy")
    assert (loaded.shape, loaded.tobytes()) == (shape, array.tobytes())
    assert loaded.dtype.kind == "V" or loaded.dtype == array.dtype
    [(name, entry)] = safetensors.deserialize((tmp_path / "y.safetensors").read_bytes())
    assert (name, bytes(entry["data"])) == ("w", raw)


def test_a_safetensors_file_is_read_by_name(ascq, tmp_path):
    dtypes = [*NAMED, "float8_e4m3fn"]
    tensors = {f"layer.0/{dtype}": sample(dtype)[0] for dtype in dtypes}
    safetensors.numpy.save_file(tensors, tmp_path / "m.safetensors", metadata={"format": "pt"})
    for dtype in dtypes:
        report = ascq.json("cast", f"m.safetensors:layer.0/{dtype}", "raw.bin")
        assert report["input"] == {"dtype": dtype, "shape": [3, 5, 7]}
        assert (tmp_path / "raw.bin").read_bytes() == sample(dtype)[1]
    assert "holds 10 tensors" in ascq.refusal("show", "m.safetensors")
    assert 'did you mean "layer.0/int8"' in ascq.refusal("show", "m.safetensors:layer.0.int8")
    assert "would lose" in ascq.refusal("cast", "int8:raw.bin", "m.safetensors:layer.0/int8")


def test_pytorchs_mx_dtypes_are_read_and_written(ascq, tmp_path):
    torch = pytest.importorskip("torch")
    from safetensors.torch import load_file, save_file

    codes = torch.arange(12, dtype=torch.uint8).reshape(3, 4)
    for dtype, shape in ((torch.float4_e2m1fn_x2, [3, 8]), (torch.float8_e8m0fnu, [3, 4])):
        save_file({"t": codes.view(dtype)}, tmp_path / "t.safetensors")
        assert ascq.json("cast", "t.safetensors", "u.safetensors:t")["input"]["shape"] == shape
        back = load_file(tmp_path / "u.safetensors")["t"]
        assert back.dtype == dtype and torch.equal(back.view(torch.uint8), codes)


@pytest.mark.parametrize("extension", ["npy", "safetensors"])
@pytest.mark.parametrize(
    ("held", "wanted", "is_taken"),
    [
        ((4, 6), "hifloat8:4x6", True),
        ((4, 6), "float4_e2m1:4x12", True),
        ((4, 6), "float8_e8m0:4x3x2", True),
        ((4, 3, 2), "float8_e8m0:4x6", True),
        ((4, 6), "float4_e2m1:4x6", False),
        ((4, 6), "hifloat8:4x3x2", False),
        ((4, 6), "float8_e8m0:4x2x3", False),
        ((4, 6), "uint8:6x4", False),
        ((4, 6), "int8:4x6", False),
        ((4, 6), "float8_e4m3fn:4x6", True),
        ((4, 6), "float16:4x3", False),
    ],
)
def test_only_the_usual_packings_may_conflict(ascq, tmp_path, extension, held, wanted, is_taken):
    array = np.arange(24, dtype=np.uint8).reshape(held)
    np.save(tmp_path / "x.npy", array)
    safetensors.numpy.save_file({"x": array}, tmp_path / "x.safetensors")
    if is_taken:
        assert raw_bytes(ascq, f"{wanted}:x.{extension}") == array.tobytes()
    else:
        assert "holds uint8 [4, 6], but" in ascq.refusal("show", f"{wanted}:x.{extension}")


def test_a_void_needs_its_dtype_and_must_fit_it(ascq, tmp_path):
    np.save(tmp_path / "x.npy", sample("hifloat8")[0])
    assert "give the dtype" in ascq.refusal("show", "x.npy")
    assert "which dtype" in ascq.refusal("run", "cast", "x=x.npy", "dst_type=int8", "--out", "o")
    assert "which is no float4_e2m1" in ascq.refusal("show", "float4_e2m1:x.npy")
    ascq("cast", "hifloat8:x.npy", "noted.npy")
    assert "holds hifloat8" in ascq.refusal("show", "float8_e4m3fn:noted.npy")


def test_run_needs_no_case_file(ascq, tmp_path):
    x, scale = np.linspace(-9, 9, 64, dtype=np.float32).reshape(8, 8), np.float32([7.5])
    np.save(tmp_path / "x.npy", x)
    safetensors.numpy.save_file({"s": scale, "t": x}, tmp_path / "m.safetensors")
    ascq("run", "ascend_quant_v2", "x=x.npy", "scale=m.safetensors:s", "dst_type=int8", "--out=o")
    assert (tmp_path / "o/y.bin").read_bytes() == quantized(x, scale).tobytes()


@pytest.mark.parametrize("scale_dtype", [np.uint8, ml_dtypes.float8_e8m0fnu])
def test_flat_mx_scales_in_a_packed_tensor_need_no_description(ascq, tmp_path, scale_dtype):
    for rank in range(2):
        np.save(tmp_path / f"x{rank}.npy", np.full((2, 1024), rank + 1, ml_dtypes.float8_e5m2))
    exponents = np.arange(64, dtype=np.uint8).reshape(2, 32)
    np.save(tmp_path / "s.npy", (exponents + 100).view(scale_dtype))
    call = ["quant_all_reduce", "x=x{rank}.npy", "scales=s.npy", "output_dtype=float32"]
    done = ascq("run", *call, "--ranks=2", "--format=npy", "--out=o")
    assert "scales is read as float8_e8m0" in done.stderr
    expected = np.repeat(3 * 2.0 ** (exponents - 27.0), 32, axis=1)
    assert np.array_equal(np.load(tmp_path / "o/output.rank1.npy"), expected)


def test_every_ranks_header_is_checked(ascq, tmp_path):
    for name, shape in {"a0": (2, 4), "a1": (4, 2), "b": (4, 4)}.items():
        np.save(tmp_path / f"{name}.npy", np.ones(shape, np.float16))
    call = ["matmul_all_reduce", "a=a{rank}.npy", "b=b.npy", "--ranks=2", "--out=o"]
    assert "a1.npy: it holds float16 [4, 2]" in ascq.refusal("run", *call)


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.ones(3), "float64"),
        (np.ones(3, bool), '"|b1"'),
        (np.ones(3, [("a", "f4")]), "structured"),
        (np.ones((1,) * 9, np.int8), "the limit is 8"),
    ],
)
def test_an_array_that_is_no_tensor_is_refused(ascq, tmp_path, array, message):
    np.save(tmp_path / "x.npy", array)
    assert message in ascq.refusal("show", "x.npy")


@pytest.mark.parametrize("name", ["x.npy", "x.safetensors"])
def test_a_file_cut_short_anywhere_is_refused(ascq, tmp_path, name):
    np.save(tmp_path / "x.npy", np.ones(4, np.float32))
    safetensors.numpy.save_file({"x": np.ones(4, np.float32)}, tmp_path / "x.safetensors")
    whole = (tmp_path / name).read_bytes()
    for length in [*range(0, len(whole), 11), len(whole) - 1]:
        (tmp_path / name).write_bytes(whole[:length])
        assert name in ascq.refusal("show", name)


@pytest.mark.parametrize("offsets", [[0, 8], [4, 20], [-16, 0], [16, 0], [0], [0, 2**63 - 1]])
def test_safetensors_offsets_must_fit_the_shape_and_the_file(ascq, tmp_path, offsets):
    header = json.dumps({"x": {"dtype": "F32", "shape": [4], "data_offsets": offsets}}).encode()
    (tmp_path / "x.safetensors").write_bytes(struct.pack("<Q", len(header)) + header + bytes(16))
    assert "x.safetensors: its" in ascq.refusal("show", "x.safetensors")


def test_a_numpy_file_is_not_read_as_raw_bytes(ascq, tmp_path):
    with open(tmp_path / "x.bin", "wb") as file:
        np.save(file, np.ones(4, np.float32))
    assert "must end in .npy" in ascq.refusal("show", "float32:x.bin")


def test_cast_rounds_as_ml_dtypes_does_and_takes_a_mode(ascq, tmp_path):
    x = np.linspace(-500, 500, 999, dtype=np.float32)
    np.save(tmp_path / "x.npy", x)
    saturated = x.clip(-448, 448).astype(ml_dtypes.float8_e4m3fn).tobytes()
    assert raw_bytes(ascq, "x.npy", "--to=float8_e4m3fn", "--saturate=true") == saturated
    floored = np.floor(x).astype(np.int32).tobytes()
    assert raw_bytes(ascq, "x.npy", "dst_type=int32", "round_mode=floor") == floored


@pytest.mark.parametrize("name", ["nz.bin", "nz.npy", "nz.safetensors"])
@pytest.mark.parametrize(("shape", "strip"), [((2, 5, 20), 8), ((2, 5, 20), 16), ((1, 16, 32), 16)])
def test_cast_converts_to_fractal_nz_and_back(ascq, tmp_path, name, shape, strip):
    x = np.arange(np.prod(shape), dtype=np.float16).reshape(shape)
    np.save(tmp_path / "x.npy", x)
    ascq("cast", "x.npy", name, "--to=float32", "--layout=nz", f"--strip={strip}")
    padded = np.pad(x.astype(np.float32), [(0, 0), (0, -shape[1] % 16), (0, -shape[2] % strip)])
    strips = padded.reshape(shape[0], 16, -1, strip).transpose(0, 2, 1, 3)
    assert (tmp_path / name).read_bytes().endswith(strips.tobytes())
    spec = f"float32:{list(shape)}:nz:{name}"
    assert raw_bytes(ascq, spec, "--to=float16", "--layout=nd", f"--strip={strip}") == x.tobytes()


def test_show_gives_statistics_codes_and_values(ascq, tmp_path):
    np.float16([[0, -3, 65504], [np.inf, np.nan, 1]]).tofile(tmp_path / "x.bin")
    report = ascq.json("show", "x.bin", "--dtype=float16", "--shape=2x3", "--first=1", "--count=4")
    assert report["values"] == [-3, 65504, "inf", "nan"]
    assert report["codes"] == [0xC200, 0x7BFF, 0x7C00, 0x7E00]
    assert [report[key] for key in ("zero", "saturated", "infinite", "nan")] == [1, 1, 1, 1]
    assert (report["min"], report["max"], report["mean"]) == (-3, 65504, 65502 / 4)
    assert "[1, 2]  0x3c00  1\n" in ascq("show", "float16:2x3:x.bin").stdout


def test_show_keeps_large_integers_exact(ascq, tmp_path):
    for array in (np.int32([2**31 - 3]), np.int64([-(2**62) - 1]), np.uint64([2**62 + 1])):
        np.save(tmp_path / "x.npy", array)
        assert ascq.json("show", "x.npy")["values"] == array.tolist()
        assert str(array[0]) in ascq("show", "x.npy").stdout


def test_a_uint64_past_the_integers_of_json_is_shown_as_text(ascq, tmp_path):
    np.save(tmp_path / "x.npy", np.uint64([2**64 - 1]))
    assert ascq.json("show", "x.npy")["values"] == [str(2**64 - 1)]
    assert f"0xffffffffffffffff  {2**64 - 1}" in ascq("show", "x.npy").stdout


def test_int64_carries_the_bits_of_uint64(ascq, tmp_path):
    np.save(tmp_path / "x.npy", np.int64([-2]))
    assert ascq.json("show", "uint64:x.npy")["values"] == [str(2**64 - 2)]
