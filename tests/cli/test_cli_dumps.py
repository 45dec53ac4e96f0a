"""Files as harnesses leave them: in plain integers, reshaped, padded, archived or oddly named."""

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy
from cli_support import packed

X = (np.arange(48, dtype=np.float32).reshape(3, 16) * 5 % 13) - 6
NIBBLES = np.frombuffer(packed(X.astype(np.int8).view(np.uint8) & 15), np.uint8).reshape(3, 8)
BFLOAT16 = (X.view(np.uint32) >> 16).astype(np.uint16)
PACKED_TENSORS = [
    ("bfloat16", BFLOAT16),
    ("bfloat16", BFLOAT16.view(np.int16)),
    ("float16", X.astype(np.float16).view(np.uint16)),
    ("float8_e4m3fn", X.astype(ml_dtypes.float8_e4m3fn).view(np.uint8)),
    ("float8_e5m2", X.astype(ml_dtypes.float8_e5m2).view(np.uint8)),
    ("int4", NIBBLES),
    ("int4", NIBBLES.view(np.int8)),
    ("int4", NIBBLES.view(np.int32)),
]


def check(ascq, actual, dtype="int8", **keywords):
    np.save(ascq.folder / "x.npy", X)
    return ascq("check", "cast", "x=x.npy", f"dst_type={dtype}", "--actual", actual, **keywords)


@pytest.mark.parametrize("name", ["y.npy", "y.safetensors", "swapped.npy"])
@pytest.mark.parametrize(("dtype", "stored"), PACKED_TENSORS)
def test_plain_integers_carry_a_known_dtype(ascq, tmp_path, dtype, stored, name):
    np.save(tmp_path / "y.npy", stored)
    np.save(tmp_path / "swapped.npy", stored.astype(stored.dtype.newbyteorder(), order="F"))
    safetensors.numpy.save_file({"y": stored}, tmp_path / "y.safetensors")
    assert "note" not in check(ascq, name, dtype).stderr
    shown = ascq.json("show", f"{dtype}:{name}", "--count=48")
    assert (shown["shape"], shown["values"]) == ([3, 16], X.ravel().tolist())


@pytest.mark.parametrize("y", [NIBBLES, NIBBLES.view(np.int8), X.astype(ml_dtypes.int4)])
def test_words_of_int4_may_be_saved_as_int4(ascq, tmp_path, y):
    for name, array in {"x": X, "s": np.float32([1]), "y": y, "wrong": y[::-1]}.items():
        np.save(tmp_path / f"{name}.npy", array)
    call = ["check", "ascend_quant_v2", "x=x.npy", "scale=s.npy", "dst_type=int32", "--actual"]
    ascq(*call, "y.npy")
    ascq(*call, "wrong.npy", status=1)


def test_16_bit_integers_are_never_guessed_or_converted(ascq, tmp_path):
    np.save(tmp_path / "x.npy", BFLOAT16)
    for call in (["show", "x.npy"], ["plan", "cast", "x=x.npy", "dst_type=int8"]):
        assert "bfloat16:FILE" in ascq.refusal(*call)
    assert "holds 16-bit integers" in ascq.refusal("show", "hifloat8:x.npy")
    np.save(tmp_path / "x.npy", X.view(np.uint32))
    assert "astype" not in ascq.refusal("show", "x.npy")


@pytest.mark.parametrize("stored", ["i1", "<i4", ">i4"])
def test_one_int4_to_an_integer_is_not_taken_for_packed(ascq, tmp_path, stored):
    np.save(tmp_path / "y.npy", X.astype(stored))
    assert "may not be packed" in ascq.refusal("show", "int4:y.npy")
    assert "int4 [3, 16] is expected" in check(ascq, "y.npy", "int4", status=2).stderr
    np.save(tmp_path / "zeros.npy", np.zeros(4 // np.dtype(stored).itemsize, stored))
    assert ascq.json("show", "int4:8:zeros.npy")["values"] == [0] * 8


@pytest.mark.parametrize("shape", [(48,), (1, 3, 16), (3, 2, 8), (6, 8)])
def test_an_output_of_another_shape_is_read_with_a_note(ascq, tmp_path, shape):
    np.save(tmp_path / "y.npy", X.astype(np.int8).reshape(shape))
    np.save(tmp_path / "golden.npy", X.astype(np.int8))
    for done in (check(ascq, "y.npy"), ascq("compare", "y.npy", "golden.npy")):
        assert f"note: y.npy: it holds int8 {list(shape)}" in done.stderr
        assert "warning" not in done.stderr
    np.save(tmp_path / "y.npy", X.T.astype(np.int8).reshape(shape))
    check(ascq, "y.npy", status=1)


@pytest.mark.parametrize(
    ("dtype", "y"),
    [
        ("int8", X.astype(np.int8).reshape(16, 3)),
        ("int8", X.astype(np.int8).T[None]),
        ("int4", NIBBLES.T),
    ],
)
def test_a_transposed_output_is_refused(ascq, tmp_path, dtype, y):
    np.save(tmp_path / "y.npy", y)
    assert "transposed" in check(ascq, "y.npy", dtype, status=2).stderr


@pytest.mark.parametrize("size", [64, 512])
def test_a_padded_dump_is_read_with_a_note(ascq, tmp_path, size):
    X.astype(np.int8).tofile(tmp_path / "golden.bin")
    (tmp_path / "y.bin").write_bytes(X.astype(np.int8).tobytes().ljust(size, b"\xaa"))
    spec = "int8:3x16:y.bin"
    for done in (check(ascq, "y.bin"), ascq("show", spec), ascq("compare", spec, "golden.bin")):
        assert f"note: y.bin: int8 [3, 16] needs 48 of its {size} bytes" in done.stderr
        assert "warning" not in done.stderr
    for call in (
        ["cast", spec, "z.bin"],
        ["run", "cast", f"x={spec}", "dst_type=float32", "--out=o"],
        ["compare", "int8:golden.bin", "y.bin"],
    ):
        assert f"it has {size} bytes" in ascq.refusal(*call)


@pytest.mark.parametrize("size", [32, 47, 49, 96, 1024])
def test_a_dump_of_any_other_size_is_refused(ascq, tmp_path, size):
    (tmp_path / "y.bin").write_bytes(bytes(size))
    assert f"it has {size} bytes" in check(ascq, "y.bin", status=2).stderr


def test_padding_must_not_hide_how_many_ranks_a_file_has(ascq, tmp_path):
    np.save(tmp_path / "a.npy", np.ones((3, 4), np.float16))
    np.save(tmp_path / "b.npy", np.ones((4, 7), np.float16))
    call = ["check", "matmul_all_reduce", "a=a.npy", "b=b.npy", "--ranks=2", "--actual=c.bin"]
    one_rank = np.full((3, 7), 8, np.float16).tobytes()
    for ranks, size, status in ((1, 64, 0), (2, 96, 0), (1, 512, 2)):
        (tmp_path / "c.bin").write_bytes((one_rank * ranks).ljust(size, b"\0"))
        assert "padd" in ascq(*call, status=status).stderr


@pytest.mark.parametrize("path", ["run:1/y.npy", "17:30:00/y.npy", "12:30/y.npy", "npu:0.npy"])
def test_a_path_may_have_colons(ascq, tmp_path, path):
    (tmp_path / path).parent.mkdir(exist_ok=True)
    np.save(tmp_path / path, X.astype(np.int8))
    for spec in (path, f"int8:{path}", f"int8:3x16:{path}"):
        assert ascq.json("show", spec, "--count=48")["values"] == X.ravel().tolist()
        ascq("compare", spec, path)
        ascq("run", "cast", f"x={spec}", "dst_type=float32", "--out=o")
        assert (tmp_path / "o/y.bin").read_bytes() == X.tobytes()
    check(ascq, path)


def test_fields_win_where_both_readings_name_a_file(ascq, tmp_path):
    (tmp_path / "x.bin").write_bytes(b"\1")
    (tmp_path / "int8:x.bin").write_bytes(b"\2")
    assert ascq.json("show", "int8:x.bin")["values"] == [1]
    assert ascq.json("show", "int8:./int8:x.bin")["values"] == [2]
    assert 'did you mean "float16"' in ascq.refusal("show", "flaot16:x.bin")


def save_with_torch(file, **keywords):
    torch = pytest.importorskip("torch")
    torch.save(torch.from_numpy(X), file, **keywords)


@pytest.mark.parametrize(
    ("save", "message"),
    [
        (lambda file: np.save(file, X.astype(np.float64)), "NumPy file"),
        (lambda file: np.savez(file, y=X), "NumPy archive"),
        (lambda file: np.savez_compressed(file, y=X), "NumPy archive"),
        (lambda file: file.write(safetensors.numpy.save({"a": X, "b": X})), "safetensors file"),
        (save_with_torch, "PyTorch archive"),
        (lambda file: save_with_torch(file, _use_new_zipfile_serialization=False), "PyTorch"),
    ],
)
def test_an_archive_is_named_and_not_read_as_data(ascq, tmp_path, save, message):
    with open(tmp_path / "y.bin", "wb") as file:
        save(file)
    assert message in check(ascq, "y.bin", status=2).stderr
    for spec in ("y.bin", "uint8:y.bin", "float32:3x16:y.bin"):
        assert message in ascq.refusal("show", spec)
        assert message in ascq.refusal("run", "cast", f"x={spec}", "dst_type=float16", "--out=out")


def test_an_archive_is_named_under_another_formats_name(ascq, tmp_path):
    with open(tmp_path / "y.npy", "wb") as file:
        np.savez(file, y=X)
    assert "NumPy archive" in ascq.refusal("show", "y.npy")


@pytest.mark.parametrize("start", [b"PK\3\4", b"\x93NUMPY"])
def test_data_of_the_right_size_may_start_as_an_archive_does(ascq, tmp_path, start):
    data = start.ljust(16, b"\0")
    (tmp_path / "x.bin").write_bytes(data)
    assert ascq.json("show", "uint8:16:x.bin")["values"] == list(data)
