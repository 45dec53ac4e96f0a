"""A call that is planned once and run often, as a model's are."""

from __future__ import annotations

import struct
from collections.abc import Hashable, Mapping, Sequence
from ctypes import Structure, byref, c_size_t, c_uint64
from typing import Generic, TypeVar

from . import _c
from ._call import Attrs, Call, Options
from ._caveats import caveat_of, warn
from ._signals import POLL, take_watcher
from ._tensors import Spec, stored_bytes

_MOST_KEPT = 4096
_Planned = c_uint64 * -(-c_size_t.in_dll(_c.lib, "ascq_python_prepared_size").value // 8)

Kept = TypeVar("Kept")


class Memo(Generic[Kept]):
    """Forgets all when it is full, which costs a model one more plan of each call."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, Kept] = {}
        self.get = self._kept.get

    def keep(self, key: Hashable, value: Kept) -> Kept:
        if len(self._kept) >= _MOST_KEPT:
            self._kept.clear()
        self._kept[key] = value
        return value


class _Report(Structure):
    _fields_ = (("error", _c.Error), ("warning", _c.Warning))


class Prepared:
    """Holds no data, and may be run by several threads at once."""

    def __init__(
        self,
        op: str,
        inputs: Mapping[str, Spec],
        attrs: Attrs | None,
        soc: str | None,
        options: Options,
    ) -> None:
        call = self.call = Call(op, inputs, attrs, soc, options)
        self.input_names = [call.input_name(index) for index in sorted(call.inputs)]
        self.outputs = {call.output_name(index): spec for index, spec in enumerate(call.outputs)}
        for index, specs in call.inputs.items():
            call.c.inputs[index][0].bytes = stored_bytes(specs[0], call.strip(index))
        self._pack = struct.Struct(f"{len(inputs) + len(self.outputs)}P").pack
        call.options.progress = POLL
        self._planned = byref(_Planned())
        _c.call(_c.lib.ascq_python_prepare, self._planned, byref(call.c), byref(call.options))

    def run(self, addresses: Sequence[int], transport: _c.Transport | None = None) -> None:
        """Takes those of the inputs, in the order of `input_names`, and then of the outputs."""
        report, watcher = _Report(), take_watcher()
        status = _c.lib.ascq_python_run(
            self._planned,
            self._pack(*addresses),
            transport and byref(transport),
            watcher.context,
            byref(report),
        )
        watcher.release()
        if status:
            raise _c.exception_of(status, report.error)
        if report.warning.id:
            warn(self.call.name, caveat_of(report.warning))
