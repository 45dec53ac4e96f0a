"""What the library has: operators, tiling keys, instruction sets."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from ctypes import byref, c_int
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from . import _c
from ._call import Options, c_options, find_op

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True)
class Key:
    """One branch of a kernel's entry point. A call takes the first of its chip that fits."""

    socs: tuple[str, ...]
    key: int | None
    """None where the key depends on a search of the tiling."""
    kernel: str
    condition: str


@dataclass(frozen=True)
class Info:
    version: str
    isa: str
    threads: int


def _rows(row_at: Callable[[int], Any]) -> Iterator[Any]:
    return (row.contents for row in itertools.takewhile(bool, map(row_at, itertools.count())))


def _soc_names(socs: int) -> tuple[str, ...]:
    names = (
        _c.name(_c.lib.ascq_soc_name, soc) for soc in range(socs.bit_length()) if socs >> soc & 1
    )
    return tuple(filter(None, names))


def operators() -> list[str]:
    """The names that `run` takes."""
    return [_c.decode(op.name) for op in _rows(_c.lib.ascq_op_at)]


def keys(op: str) -> list[Key]:
    """An operator's tiling-key table, which is empty for `cast`."""
    found = find_op(op)
    return [
        Key(
            _soc_names(row.socs),
            None if row.key == _c.ANY_KEY else row.key,
            _c.decode(row.kernel),
            _c.decode(row.condition),
        )
        for row in _rows(lambda index: _c.lib.ascq_op_key(byref(found), index))
        if found.default_soc
    ]


def info(**options: Unpack[Options]) -> Info:
    """The version, and the instruction set and threads that a call with these options would use."""
    isa, threads = c_int(), c_int()
    _c.call(
        _c.lib.ascq_resolve_options, byref(c_options(None, options)), byref(isa), byref(threads)
    )
    return Info(_c.name(_c.lib.ascq_version), _c.name(_c.lib.ascq_isa_name, isa), threads.value)
