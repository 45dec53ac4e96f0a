"""Python's values as an operator's attributes."""

from collections.abc import Mapping
from contextlib import suppress
from ctypes import byref
from numbers import Real
from typing import Any

import numpy as np

from . import _c
from ._dtypes import dtype_text
from ._errors import InvalidError


def _plain(value: Any) -> Any:
    is_scalar = hasattr(value, "item") and np.shape(value) == () and not isinstance(value, type)
    return value.item() if is_scalar else value


def _text(kind: int, value: Any) -> str:
    if kind == _c.ATTR_DTYPE:
        return dtype_text(_plain(value))
    if kind != _c.ATTR_FLOAT:
        return str(_plain(value))
    # The library reads a double's text as that double, and rounds it once.
    with _c.default_float_env():
        value = _plain(value)
        return str(
            float(value) if isinstance(value, Real) and not isinstance(value, int) else value
        )


def c_attrs(op: _c.Op, values: Mapping[int, Any]) -> _c.Attrs:
    attrs: _c.Attrs = _c.lib.ascq_attrs_default(byref(op))
    for index, value in values.items():
        info = op.attrs[index]
        text = _c.encode(_c.decode(info.name), _text(info.kind, value))
        _c.call(_c.lib.ascq_attrs_set, byref(op), byref(attrs), info.name, text)
    return attrs


def attr_names(op: _c.Op) -> list[str]:
    return [_c.decode(info.name) for info in op.attrs[: op.attr_count]]


def attrs_that_take(op: _c.Op, value: object) -> list[str]:
    """The names of the attributes that could have `value`; none if it is meant as a tensor."""
    if not isinstance(value, (Real, str, type, np.dtype)) and type(value).__name__ != "dtype":
        return []
    names = []
    for index, name in enumerate(attr_names(op)):
        with suppress(InvalidError, TypeError):
            c_attrs(op, {index: value})
            names.append(name)
    return names
