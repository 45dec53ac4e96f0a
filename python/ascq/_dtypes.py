"""The library's dtypes, and what NumPy and PyTorch call them."""

from functools import cache
from importlib.util import find_spec
from typing import Any

import ml_dtypes
import numpy as np

from . import _c
from ._errors import InvalidError

DType = Any
"""A name, CANN's or torch_npu's integer, or a dtype of NumPy, its extensions or PyTorch."""

_NUMPY_KINDS: tuple[Any, ...] = np.dtype, type
_ALSO_IN_ML_DTYPES = {
    "float4_e2m1": ml_dtypes.float4_e2m1fn,
    "float8_e8m0": ml_dtypes.float8_e8m0fnu,
}


@cache
def _numpy_name(dtype: DType) -> str:
    """NumPy works a name out anew each time, which takes microseconds."""
    return str(np.dtype(dtype).name)


def dtype_text(dtype: DType) -> str:
    """The library's name for this dtype if it has it, and else the dtype's own."""
    return _library_name(_numpy_name(dtype) if isinstance(dtype, _NUMPY_KINDS) else str(dtype))


@cache
def _library_name(text: str) -> str:
    try:
        return name_of(_parse(text))
    except InvalidError:
        return text.removeprefix("torch.")


@cache
def _parse(text: str) -> int:
    return _c.look_up(_c.lib.ascq_dtype_parse, _c.encode("dtype", text))


def code_of(dtype: DType) -> int:
    return _parse(dtype_text(dtype))


@cache
def name_of(code: int) -> str:
    return _c.name(_c.lib.ascq_dtype_name, code)


@cache
def bits_of(code: int) -> int:
    return int(_c.lib.ascq_dtype_bits(code))


@cache
def numpy_of(code: int) -> np.dtype[Any]:
    found: np.dtype[Any] = np.dtype(_scalar_type(name_of(code)))
    return found


def _scalar_type(name: str) -> Any:
    for package in (np, ml_dtypes):
        if hasattr(package, name):
            return getattr(package, name)
    if find_spec("en_dtypes"):
        import en_dtypes

        return getattr(en_dtypes, name)
    if name in _ALSO_IN_ML_DTYPES:
        return _ALSO_IN_ML_DTYPES[name]
    raise InvalidError(
        f"a NumPy array of {name} needs the package en_dtypes: run `pip install en_dtypes`, or "
        "hold the codes in uint8, with ascq.Tensor for an input and `out` for an output"
    )


def dtype(name: DType) -> np.dtype[Any]:
    """The NumPy dtype that ascq returns for a name such as "hifloat8", or for CANN's integer."""
    return numpy_of(code_of(name))
