"""Arrays of every form, packed tensors, output buffers and FRACTAL_NZ."""

import tracemalloc

import en_dtypes
import ml_dtypes
import numpy as np
import pytest
from python_samples import SAMPLES, normal, same_bits

import ascq

DTYPES = [
    *(np.float32, np.float16, np.int8, np.uint8),
    *(ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2, ml_dtypes.int4),
    *(ml_dtypes.float4_e2m1fn, ml_dtypes.float8_e8m0fnu),
    *(en_dtypes.hifloat8, en_dtypes.float4_e2m1, en_dtypes.float4_e1m2, en_dtypes.float8_e8m0),
]
FORMS = {
    "contiguous": lambda x: x,
    "transposed": lambda x: x.T,
    "reversed": lambda x: x[::-1, ::-2],
    "broadcast": lambda x: np.broadcast_to(x[0], (3, 7)),
    "read-only": lambda x: np.frombuffer(x.tobytes(), x.dtype),
    "unaligned": lambda x: np.frombuffer(b"." + x.tobytes(), x.dtype, offset=1),
    "0-d": lambda x: x[1, 2, ...],
    "scalar": lambda x: x[1, 2],
    "empty": lambda x: x[:0],
}


def peak_bytes(function):
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("form", FORMS)
def test_an_array_of_any_form_is_read_as_numpy_reads_it(form):
    for dtype in DTYPES:
        x = FORMS[form]((np.abs(normal((5, 7), np.float32)) * 2 + 0.3).astype(dtype))
        assert same_bits(ascq.cast(x, "float32"), np.asarray(x).astype(np.float32)), dtype


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16])
def test_a_byte_swapped_array_is_read_by_value(dtype):
    x = normal((4, 6), dtype)
    swapped = x.view(f"u{x.itemsize}").byteswap().view(x.dtype.newbyteorder())
    assert same_bits(ascq.cast(swapped[:, ::2], "float32"), x[:, ::2].astype(np.float32))


@pytest.mark.parametrize("dtype", ["int4", "float4_e2m1", "float4_e1m2", "hifloat8", "bfloat16"])
def test_an_output_has_one_element_to_an_array_element(dtype):
    y = ascq.cast(np.float32([-1, 0, 1]), dtype)
    assert y.dtype.name == dtype
    assert y.astype(np.float32).tolist() == [-1, 0, 1]


def test_a_contiguous_array_is_not_copied():
    x, y = np.zeros(1 << 20, ml_dtypes.bfloat16), np.empty(1 << 20, np.int8)
    x.flags.writeable = False

    def cast(x):
        return lambda: ascq.run("cast", {"x": x}, {"dst_type": "int8"}, out={"y": y})

    assert peak_bytes(cast(x)) < x.nbytes // 8
    assert peak_bytes(cast(x[::-1])) >= x.nbytes


def test_a_refused_call_copies_nothing():
    huge = np.broadcast_to(np.float16(1), (1 << 20, 1 << 20))
    with pytest.raises(ascq.InvalidError, match="dst_type"):
        ascq.run("cast", {"x": huge})


def test_a_tensor_reads_a_packed_tensor():
    codes = np.uint8([[0x21, 0xF7]])
    assert ascq.cast(ascq.Tensor(codes, "float4_e2m1"), "float32").tolist() == [[0.5, 1, 6, -6]]
    assert ascq.Tensor(codes, "int4", [3]).numpy().tolist() == [1, 2, 7]
    assert ascq.Tensor(np.int32([0x76543210]), "int4").numpy().tolist() == list(range(8))
    assert ascq.cast(ascq.Tensor(np.uint8([8, 9]), "hifloat8"), "float32").tolist() == [1, 1.125]
    with pytest.raises(ascq.InvalidError, match=r"2 bytes, but int4 \[5\] has 3"):
        ascq.Tensor(codes, "int4", [5])


@pytest.mark.parametrize("op", SAMPLES)
def test_out_receives_the_outputs(op):
    expected = ascq.run(op, *SAMPLES[op])
    out = {
        name: [np.ones_like(a) for a in value] if isinstance(value, list) else np.ones_like(value)
        for name, value in expected.items()
    }
    returned = ascq.run(op, *SAMPLES[op], out=out)
    assert same_bits(list(out.values()), list(expected.values()))
    assert same_bits(list(returned.values()), list(expected.values()))


def test_a_uint8_out_receives_packed_elements():
    packed = np.zeros(2, np.uint8)
    ascq.run("cast", {"x": np.float32([1, 2, -1, 7])}, {"dst_type": "int4"}, out={"y": packed})
    assert packed.tolist() == [0x21, 0x7F]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda x: np.ones(8, np.float32)[::2], "contiguous"),
        (lambda x: np.frombuffer(bytes(16), np.float32), "writable"),
        (lambda x: np.ones(4, ">f4"), "byte order"),
        (lambda x: np.ones(4, np.int32), r"out y: it is int32 \[4\], but it must be float32 \[4\]"),
        (lambda x: np.ones((2, 2), np.float32), r"\[2, 2\]"),
        (lambda x: [0.0] * 4, "float64"),
        (lambda x: x, "overlaps"),
    ],
)
def test_an_unfit_out_is_refused(make, message):
    x = np.ones(4, np.float32)
    with pytest.raises(ascq.InvalidError, match=message):
        ascq.run("cast", {"x": x}, {"dst_type": "float32"}, out={"y": make(x)})


@pytest.mark.parametrize(("dtype", "strip"), [("float16", None), ("int4", None), ("float32", 8)])
def test_nz_is_column_strips_padded_with_zeros(dtype, strip):
    x = ascq.cast(normal((2, 5, 70)) * 3, dtype)
    width = strip or {"float16": 16, "int4": 64}[dtype]
    padded = np.zeros((2, 16, -(-70 // width) * width), x.dtype)
    padded[:, :5, :70] = x
    stored = ascq.to_nz(x, strip)
    assert same_bits(stored, padded.reshape(2, 16, -1, width).transpose(0, 2, 1, 3))
    assert same_bits(ascq.from_nz(stored, x.shape), x)
    with pytest.raises(ascq.InvalidError, match="cannot hold"):
        ascq.from_nz(stored, (2, 17, 70))


def test_the_nz_kernel_takes_and_gives_stored_tensors():
    x = normal((2, 16, 128), np.float32) * 4
    nz = ascq.Tensor(ascq.to_nz(x), x.dtype, x.shape, "FRACTAL_NZ")
    y = ascq.ascend_quant_v2(nz, np.float32([1]), dst_type="int4")
    assert y.shape == (2, 2, 16, 64)
    assert np.array_equal(ascq.from_nz(y, x.shape).astype(np.int8), np.rint(x).clip(-8, 7))


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.mark.parametrize(
    "name", ["float32", "float16", "bfloat16", "float8_e4m3fn", "float8_e5m2", "int8", "uint8"]
)
def test_a_torch_tensor_of_any_form_is_read_as_torch_reads_it(torch, name):
    x = torch.from_numpy(np.abs(normal((5, 7), np.float32)) * 9).to(getattr(torch, name))
    for form in (x, x.T, x[1:, ::2], x[0].expand(3, 7), x[1, 2], x[:0]):
        assert same_bits(ascq.cast(form, torch.float32), form.float().numpy())


def test_a_torch_tensor_may_require_grad_or_be_lazily_negated(torch):
    x = torch.nn.Parameter(torch.tensor([1.0, -2.0], dtype=torch.bfloat16))
    assert ascq.cast(x, "int8").tolist() == [1, -2]
    assert ascq.cast(torch.tensor([1 + 2j]).conj().imag, "int8").tolist() == [-2]


def test_torchs_pairs_of_float4_are_two_elements(torch):
    pairs = torch.tensor([0x21, 0xF7], dtype=torch.uint8)
    for x in (pairs.view(torch.float4_e2m1fn_x2), ascq.Tensor(pairs, "float4_e2m1")):
        assert ascq.cast(x, "float32").tolist() == [0.5, 1, 6, -6]


def test_torch_tensors_are_read_and_written_in_place(torch):
    x, y = torch.ones(1 << 20, dtype=torch.bfloat16), torch.zeros(1 << 20, dtype=torch.uint8)
    peak = peak_bytes(lambda: ascq.run("cast", {"x": x}, {"dst_type": "hifloat8"}, out={"y": y}))
    assert peak < 1 << 18
    assert bool((y == 8).all())


def test_a_torch_tensor_without_dense_cpu_data_is_refused(torch):
    with pytest.raises(ascq.InvalidError, match="x: the tensor is on meta"):
        ascq.cast(torch.ones(2, device="meta"), "int8")
    with pytest.raises(ascq.InvalidError, match="dense"):
        ascq.cast(torch.ones(2).to_sparse(), "int8")
    with pytest.raises(ascq.InvalidError, match="float64"):
        ascq.cast(torch.ones(2, dtype=torch.float64), "int8")


@pytest.mark.filterwarnings("ignore:torch.quantize_per_tensor")
@pytest.mark.parametrize("name", ["qint8", "quint8", "qint32", "quint4x2"])
def test_a_quantized_torch_tensor_is_its_integers(torch, name):
    x, dtype = np.float32([[0, 1, 2, 3], [7, 6, 5, 4]]), getattr(torch, name)
    q = torch.quantize_per_tensor(torch.from_numpy(x / 2), 0.5, 0, dtype)
    assert ascq.Tensor(q, dtype).numpy().tolist() == x.tolist()
    assert ascq.check("cast", {"x": x}, q, {"dst_type": dtype})
    ascq.run("cast", {"x": 7 - x}, {"dst_type": dtype}, out={"y": q})
    assert same_bits(q.dequantize().numpy(), (7 - x) / 2)
    if name == "quint4x2":
        with pytest.raises(ascq.InvalidError, match="whole and contiguous"):
            ascq.cast(q[1], "float32")
    else:
        assert ascq.Tensor(q.t()[1:], dtype).numpy().tolist() == (7 - x).T[1:].tolist()


def test_bytes_viewed_as_quint4x2_are_pairs_of_signed_int4(torch):
    pairs = torch.tensor([0x21, 0xF7], dtype=torch.uint8).view(torch.quint4x2)
    assert ascq.cast(pairs, "float32").tolist() == [1, 2, 7, -1]


@pytest.mark.parametrize(("number", "name"), [(285, "int4"), (290, "hifloat8"), (283, "bfloat16")])
def test_a_dtype_may_be_torch_npus_integer(number, name):
    assert ascq.cast(np.float32([1]), number).dtype.name == name


@pytest.mark.parametrize(
    ("dtype", "stored"),
    [
        ("bfloat16", np.uint16([0x3F80, 0xC000] * 4)),
        ("bfloat16", np.int16([0x3F80, -0x4000] * 4)),
        ("float16", np.uint16([0x3C00, 0xC000] * 4)),
        ("float8_e4m3fn", np.uint8([0x38, 0xC0] * 4)),
        ("int4", np.uint8([0xE1] * 4)),
        ("int4", np.int8([-0x1F] * 4)),
        ("int4", np.int32([-0x1E1E1E1F])),
    ],
)
def test_plain_integers_carry_an_output(dtype, stored):
    x = np.float32([1, -2] * 4)
    assert ascq.check("cast", {"x": x}, stored, {"dst_type": dtype})
    assert not ascq.check("cast", {"x": -x}, stored, {"dst_type": dtype})


def test_odd_rows_of_int4_are_packed_as_one_run():
    x = np.float32([[1, 2, 3], [4, 5, 6]])
    assert ascq.check("cast", {"x": x}, np.uint8([0x21, 0x43, 0x65]), {"dst_type": "int4"})


def test_integers_are_not_guessed_to_be_another_dtype():
    with pytest.raises(ascq.InvalidError, match=r"ascq.Tensor\(bits"):
        ascq.cast(np.uint16([0x3F80]), "float32")
    with pytest.raises(ascq.InvalidError, match=r"int8 \[2\], but it must be int4 \[2\]"):
        ascq.check("cast", {"x": np.float32([1, 2])}, np.int8([1, 2]), {"dst_type": "int4"})
