"""Between arrays and the library's tensors."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from ctypes import byref, c_size_t, c_void_p
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Union

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _c
from ._dtypes import DType, bits_of, code_of, dtype_text, name_of, numpy_of
from ._errors import InvalidError

Array = NDArray[Any]
Layout = Literal["ND", "FRACTAL_NZ"]

_NZ_STRIP_BITS = 256
_NZ_FLOAT32_STRIP = 16
_NZ_ROW_MULTIPLE = 16

_16_BIT_INTEGERS = ("int16", "uint16")
_STORAGE_DTYPES = {
    **dict.fromkeys(("bfloat16", "float16"), _16_BIT_INTEGERS),
    **dict.fromkeys(("float8_e4m3fn", "float8_e5m2", "float8_e8m0", "hifloat8"), ("uint8",)),
    **dict.fromkeys(("float4_e2m1", "float4_e1m2"), ("uint8",)),
    "int4": ("uint8", "int8", "int32"),
    "int32": ("int4", "uint8", "int8"),  # An operator's int32 output may be words of eight int4.
    "uint64": ("int64",),
}
"""The integers whose bits may stand for an output's dtype, as in the command's files."""


@dataclass(frozen=True, init=False)
class Spec:
    """A tensor without data. `shape` counts logical elements, whatever the dtype and layout."""

    dtype: str
    shape: tuple[int, ...]
    layout: Layout

    def __init__(self, dtype: DType, shape: Sequence[int], layout: Layout = "ND") -> None:
        if layout not in _c.LAYOUTS:
            raise InvalidError(f'layout is {layout!r}, but it must be "ND" or "FRACTAL_NZ"')
        if len(shape) > _c.MAX_DIMS:
            raise InvalidError(f"there are {len(shape)} dimensions, but at most 8 are allowed")
        object.__setattr__(self, "dtype", name_of(code_of(dtype)))
        object.__setattr__(self, "shape", tuple(_c.integer("a dimension", n, 63) for n in shape))
        object.__setattr__(self, "layout", layout)

    def __str__(self) -> str:
        return f"{self.dtype} {list(self.shape)}" + (" in FRACTAL_NZ" * (self.layout != "ND"))

    @cached_property
    def nbytes(self) -> int:
        """Its size as a device stores it: 4-bit elements lie two to a byte."""
        size = c_size_t()
        _c.call(_c.lib.ascq_tensor_bytes, byref(c_tensor(self)), byref(size))
        return size.value


class Tensor:
    """Bytes as a device stores them, for what an array cannot say by itself.

    `Tensor(codes, "hifloat8")` reads codes in uint8. `Tensor(pairs, "float4_e2m1")` reads two
    elements from each byte, so its last dimension is twice that of `pairs`. With `shape`, any array
    of the right size will do; FRACTAL_NZ needs it. An array in storage shape, as from `to_nz`,
    tells its `strip`. A flat one needs that only where it is not the usual one.
    """

    def __init__(
        self,
        data: ArrayLike,
        dtype: DType,
        shape: Sequence[int] | None = None,
        layout: Layout = "ND",
        strip: int | None = None,
    ) -> None:
        array = as_array(data)
        if shape is None:
            if layout != "ND":
                raise InvalidError("a tensor in FRACTAL_NZ needs its logical shape")
            shape = _carried_shape(array, bits_of(code_of(dtype)))
        self.spec = Spec(dtype, shape, layout)
        self.data = array
        self.strip = strip or _strip_shown(array, self.spec)
        size = (array.size + 1) // 2 if is_unpacked(array) else array.nbytes
        if size != (needed := stored_bytes(self.spec, self.strip)):
            raise InvalidError(f"the data has {size} bytes, but {self.spec} has {needed}")

    def __repr__(self) -> str:
        return f"<ascq.Tensor {self.spec}>"

    def numpy(self) -> Array:
        """Its elements, one to an array element, in the order in which they are stored."""
        return array_over(storage_of(self.data), self.spec, self.strip)


TensorLike = Union[Tensor, ArrayLike]
"""A NumPy array, a PyTorch CPU tensor or a Tensor."""


@contextmanager
def naming(subject: str) -> Iterator[None]:
    """Puts `subject` before the message of a refusal."""
    try:
        yield
    except InvalidError as error:
        raise type(error)(f"{subject}: {error}") from None


def _carried_shape(array: Array, bits: int) -> tuple[int, ...]:
    stored_bits = 4 if is_unpacked(array) else 8 * array.itemsize
    if stored_bits == bits:
        return array.shape
    *leading, last = array.shape or (1,)
    return (*leading, last * stored_bits // bits)


def _is_torch(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def _codes_of_quantized(tensor: Any) -> Any:
    """Its integers, in place and without its scale. PyTorch has no view that gives them."""
    torch = sys.modules["torch"]
    codes = torch.empty(0, dtype=getattr(torch, f"int{8 * tensor.element_size()}"))
    storage, offset = tensor.untyped_storage(), tensor.storage_offset()
    if tensor.dtype != torch.quint4x2:
        return codes.set_(storage, offset, tensor.shape, tensor.stride())
    # Its shape counts elements, which lie two to a byte.
    if offset or not tensor.is_contiguous() or not tensor.ndim or tensor.shape[-1] % 2:
        raise InvalidError("a quint4x2 tensor must be whole and contiguous, with even rows")
    return codes.set_(storage, 0, (*tensor.shape[:-1], tensor.shape[-1] // 2))


def _view_of_torch(tensor: Any) -> Array:
    torch = sys.modules["torch"]
    if tensor.device.type != "cpu":
        raise InvalidError(f"the tensor is on {tensor.device}, but it must be on the CPU")
    if tensor.layout != torch.strided or tensor.is_nested:
        raise InvalidError("the tensor is sparse or nested, but it must be dense")
    # 4-bit pairs stay bytes, and the integers that the library has no dtype for stay too.
    text = str(tensor.dtype).removeprefix("torch.")
    if text in (*_16_BIT_INTEGERS, "uint32"):
        dtype = np.dtype(text)
    else:
        code = code_of(tensor.dtype)
        dtype = np.dtype(np.uint8) if text.endswith("x2") else numpy_of(code)
    if tensor.is_quantized:
        tensor = _codes_of_quantized(tensor)
    integers = getattr(torch, f"int{8 * tensor.element_size()}")
    view: Array = tensor.detach().resolve_neg().view(integers).numpy().view(dtype)
    return view


def as_array(value: Any) -> Array:
    """A view of the caller's memory, with its strides and byte order."""
    array = _view_of_torch(value) if _is_torch(value) else np.asarray(value)
    if array.dtype.hasobject or array.itemsize not in (1, 2, 4, 8):
        raise InvalidError(f"the value is of {array.dtype}, but it must be an array of numbers")
    return array


def as_tensor(value: Any) -> Tensor:
    if isinstance(value, Tensor):
        return value
    array = as_array(value)
    if dtype_text(array.dtype) in _16_BIT_INTEGERS:
        raise InvalidError(
            f"it is {array.dtype.name}; if those are the bits of bfloat16 or float16, give that "
            'dtype, as in ascq.Tensor(bits, "bfloat16")'
        )
    return Tensor(array, value.dtype if _is_torch(value) else array.dtype)


def is_unpacked(array: Array) -> bool:
    """NumPy gives each 4-bit element a byte."""
    return dtype_text(array.dtype) in ("int4", "float4_e2m1", "float4_e1m2")


def _address(array: Array) -> c_void_p:
    return c_void_p(array.ctypes.data)


def storage_of(array: Array) -> Array:
    """The bytes that the library reads: the array's own if they will do, else a copy."""
    codes = np.dtype(f"u{array.itemsize}")
    stored = array.view(codes if array.dtype.isnative else codes.newbyteorder())
    flat = np.ascontiguousarray(stored, codes).reshape(-1).view(np.uint8)
    if not is_unpacked(array):
        return flat
    packed = np.empty((flat.size + 1) // 2, np.uint8)
    _c.call(_c.lib.ascq_pack4, _address(flat), c_size_t(flat.size), _address(packed))
    return packed


def unpack_into(packed: Array, array: Array) -> None:
    _c.call(_c.lib.ascq_unpack4, _address(packed), c_size_t(array.size), _address(array))


def _nz_strip(spec: Spec) -> int:
    """32 bytes, but for float32, which ascend_quant_v2 reads in strips of 16."""
    if spec.dtype == "float32":
        return _NZ_FLOAT32_STRIP
    return _NZ_STRIP_BITS // bits_of(code_of(spec.dtype))


def stored_shape(spec: Spec, strip: int | None = None) -> tuple[int, ...]:
    if spec.layout == "ND":
        return spec.shape
    *leading, rows, columns = spec.shape
    strip = strip or _nz_strip(spec)
    return (*leading, -(-columns // strip), rows + -rows % _NZ_ROW_MULTIPLE, strip)


def stored_bytes(spec: Spec, strip: int | None) -> int:
    if spec.layout == "ND" or not strip:
        return spec.nbytes
    size = c_size_t()
    _c.call(_c.lib.ascq_nz_bytes, byref(c_tensor(spec)), _c.integer("strip", strip), byref(size))
    return size.value


def _strip_shown(array: Array, spec: Spec) -> int | None:
    """The width of the strips, if `array` has the shape in which FRACTAL_NZ is stored."""
    shape = _carried_shape(array, bits_of(code_of(spec.dtype)))
    if spec.layout == "ND" or not 2 <= len(spec.shape) < len(shape) or not shape[-1]:
        return None
    stored = stored_shape(spec, shape[-1])
    fractals = (*stored[:-2], stored[-2] // _NZ_ROW_MULTIPLE, _NZ_ROW_MULTIPLE, stored[-1])
    return shape[-1] if shape in (stored, fractals) else None


def array_over(storage: Array, spec: Spec, strip: int | None = None) -> Array:
    """The elements in `storage`, without a copy unless they have 4 bits."""
    code = code_of(spec.dtype)
    if bits_of(code) != 4:
        return storage.view(numpy_of(code)).reshape(stored_shape(spec, strip))
    array = np.empty(stored_shape(spec, strip), numpy_of(code))
    unpack_into(storage, array)
    return array


def c_tensor(spec: Spec, storage: Array | None = None) -> _c.Tensor:
    tensor = _c.Tensor(
        code_of(spec.dtype), _c.LAYOUTS.index(spec.layout), len(spec.shape), _c.Index(*spec.shape)
    )
    if storage is not None:
        tensor.data = _address(storage)
        tensor.bytes = storage.nbytes
    return tensor


def spec_of(tensor: _c.Tensor) -> Spec:
    layout: Layout = "FRACTAL_NZ" if tensor.layout else "ND"
    return Spec(tensor.dtype, tensor.shape[: tensor.ndim], layout)


def _is_packed_form(array: Array, spec: Spec) -> bool:
    """Whether `array` is one of the forms in which frameworks hold a tensor like `spec`."""
    given = dtype_text(array.dtype)
    if given != spec.dtype and given not in _STORAGE_DTYPES.get(spec.dtype, ()):
        return False
    stored = stored_shape(spec)
    shapes = [stored]
    if spec.dtype == "float8_e8m0" and len(stored) > 1 and stored[-1] == 2:
        shapes.append((*stored[:-2], math.prod(stored[-2:])))
    bits = bits_of(code_of(spec.dtype))
    # Rows that end within a byte can only be packed as one run.
    if bits == 4 and given in ("uint8", "int8") and (not stored or stored[-1] % 2):
        return array.shape == (spec.nbytes,)
    return _carried_shape(array, bits) in shapes


def as_tensor_like(value: TensorLike, spec: Spec) -> Tensor:
    """`value` as the output that `spec` describes."""
    if isinstance(value, Tensor):
        if value.spec == spec:
            return value
        given = str(value.spec)
    else:
        array = as_array(value)
        if _is_packed_form(array, spec):
            return Tensor(array, spec.dtype, spec.shape, spec.layout)
        given = f"{dtype_text(array.dtype)} {list(array.shape)}"
    stored = "" if spec.layout == "ND" else f", stored as {list(stored_shape(spec))}"
    raise InvalidError(f"it is {given}, but it must be {spec}{stored}")


def _convert_layout(source: Spec, data: Array, target: Spec, strip: int) -> Array:
    storage, converted = storage_of(data), np.empty(stored_bytes(target, strip), np.uint8)
    tensors = c_tensor(source, storage), c_tensor(target, converted)
    _c.call(_c.lib.ascq_convert_layout, *map(byref, tensors), strip)
    return array_over(converted, target, strip)


def to_nz(x: TensorLike, strip: int | None = None) -> Array:
    """[..., K, N] as FRACTAL_NZ stores it: [..., ceil(N / strip), ceil(K / 16) * 16, strip].

    The default `strip` is 32 bytes of elements, but 16 for float32, as ascend_quant_v2 reads it.
    quant_matmul reads the float4 weight of W4A8 in strips of 32.
    To pass the result to an operator, say `Tensor(stored, x.dtype, x.shape, "FRACTAL_NZ")`.
    """
    tensor = as_tensor(x)
    target = Spec(tensor.spec.dtype, tensor.spec.shape, "FRACTAL_NZ")
    width = _c.integer("strip", strip or _nz_strip(target))
    return _convert_layout(tensor.spec, tensor.data, target, width)


def from_nz(stored: TensorLike, shape: Sequence[int]) -> Array:
    """The reverse of to_nz. `shape` is the logical one; the strip is `stored`'s last dimension."""
    array = as_tensor(stored).numpy()
    source = Spec(array.dtype, shape, "FRACTAL_NZ")
    if len(shape) < 2 or not array.ndim or array.shape != stored_shape(source, array.shape[-1]):
        raise InvalidError(f"the stored shape is {list(array.shape)}, which cannot hold {source}")
    return _convert_layout(source, array, Spec(array.dtype, shape), array.shape[-1])
