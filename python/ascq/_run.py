"""Planning and running an operator by its name."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from ctypes import byref
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from . import _c
from ._call import Attrs, Call, Inputs, Options, Ranked, c_tensors, find_op
from ._caveats import caveat_of, warn
from ._errors import InvalidError
from ._prepared import Memo, Prepared
from ._signals import interruptible
from ._tensors import (
    Array,
    Spec,
    TensorLike,
    array_over,
    as_tensor_like,
    c_tensor,
    is_unpacked,
    naming,
    storage_of,
    stored_bytes,
    unpack_into,
)

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True)
class Plan:
    """What a call would do. `cast` has no chip and no key."""

    soc: str | None
    tiling_key: int | None
    kernel: str
    outputs: dict[str, Spec]
    """One rank's."""
    ignored: tuple[str, ...]
    """The given inputs and attributes that have no effect on this call."""


def plan(
    op: str,
    inputs: Mapping[str, Spec | list[Spec] | Ranked | None],
    attrs: Attrs | None = None,
    soc: str | None = None,
    **options: Unpack[Options],
) -> Plan:
    """Checks a call and picks its kernel. It reads no data, so an input may be a Spec."""
    call = Call(op, inputs, attrs, soc, options)
    planned = call.plan
    ignored = [call.input_name(i) for i in call.inputs if planned.ignored_inputs >> i & 1]
    ignored += [
        _c.decode(call.op.attrs[i].name) for i in call.attrs if planned.ignored_attrs >> i & 1
    ]
    return Plan(
        soc=_c.name(_c.lib.ascq_soc_name, planned.soc) or None,
        tiling_key=None if planned.key == _c.ANY_KEY else planned.key,
        kernel=_c.decode(planned.kernel),
        outputs={call.output_name(i): spec for i, spec in enumerate(call.outputs)},
        ignored=tuple(ignored),
    )


class Buffer:
    """Memory that the library writes one tensor into: the caller's, or new."""

    def __init__(self, spec: Spec, given: TensorLike | None = None, strip: int = 0) -> None:
        self.spec = spec
        self.strip = strip
        self.given = None if given is None else as_tensor_like(given, spec).data
        if self.given is not None:
            flags = self.given.flags
            if not (flags.c_contiguous and flags.writeable and self.given.dtype.isnative):
                raise InvalidError("it must be contiguous, writable and in native byte order")
        if self.given is None or is_unpacked(self.given):
            self.storage = np.empty(stored_bytes(spec, strip), np.uint8)
        else:
            self.storage = storage_of(self.given)
        self.c = c_tensor(spec, self.storage)

    def finish(self) -> Array:
        if self.given is None:
            return array_over(self.storage, self.spec, self.strip)
        if is_unpacked(self.given):
            unpack_into(self.storage, self.given)
        return self.given


class Job:
    """A call with its data and the memory for its outputs."""

    def __init__(self, call: Call, out: Inputs | None) -> None:
        self.call = call
        self.buffers = []
        given = call.index_outputs(out)
        for index, spec in enumerate(call.outputs):
            with naming(f"{call.name}: out {call.output_name(index)}"):
                self.buffers.append([Buffer(spec, one) for one in call.by_rank(given.get(index))])
        self.outputs = _c.Outputs(*(c_tensors([b.c for b in ranks]) for ranks in self.buffers))
        call.attach_data()
        warning = _c.Warning()
        _c.call(_c.lib.ascq_input_warning, byref(call.c), byref(call.options), byref(warning))
        if warning.id:
            warn(call.name, caveat_of(warning))

    def compute(self) -> None:
        with interruptible(self.call.options):
            _c.call(_c.lib.ascq_run, byref(self.call.c), self.outputs, byref(self.call.options))

    def results(self) -> dict[str, Any]:
        return {
            self.call.output_name(index): self.call.result([buffer.finish() for buffer in ranks])
            for index, ranks in enumerate(self.buffers)
        }


_PLAIN_VALUES = frozenset((str, int, float, bool, type(None)))
_repeats: Memo[Prepared | bool] = Memo()
"""True for a call that has run once, and False for one that cannot be prepared."""


def _signature(
    op: str, inputs: Inputs, attrs: Attrs | None, soc: str | None, options: Options
) -> Hashable | None:
    """All that a call's plan depends on, if its inputs are arrays that can be read in place."""
    if type(inputs) is not dict or not (attrs is None or isinstance(attrs, dict)):
        return None
    arrays = []
    for name, array in inputs.items():
        if type(array) is np.ndarray and array.flags.c_contiguous:
            arrays.append((name, array.dtype, array.shape))
        elif array is not None:
            return None
    settings = op, soc, *options.values(), *(attrs.values() if attrs else ())
    if not _PLAIN_VALUES.issuperset(map(type, settings)):
        return None
    return repr((op, attrs, soc, options)), *arrays


def _prepare(
    op: str, inputs: Inputs, attrs: Attrs | None, soc: str | None, options: Options
) -> Prepared | Literal[False]:
    """For a call that has run before, and so is valid."""
    arrays = {name: np.asarray(array) for name, array in inputs.items() if array is not None}
    if find_op(op).collective or any(
        is_unpacked(a) or not a.dtype.isnative for a in arrays.values()
    ):
        return False
    specs = {name: Spec(array.dtype, array.shape) for name, array in arrays.items()}
    prepared = Prepared(op, specs, attrs, soc, options)
    return prepared if set(prepared.input_names) == set(arrays) else False


def _run_again(prepared: Prepared, inputs: Any) -> dict[str, Any]:
    storages = [np.empty(spec.nbytes, np.uint8) for spec in prepared.outputs.values()]
    arrays = [inputs[name] for name in prepared.input_names] + storages
    prepared.run([array.ctypes.data for array in arrays])
    return {
        name: array_over(storage, spec)
        for (name, spec), storage in zip(prepared.outputs.items(), storages)
    }


def run(
    op: str,
    inputs: Inputs,
    attrs: Attrs | None = None,
    soc: str | None = None,
    *,
    out: Inputs | None = None,
    **options: Unpack[Options],
) -> dict[str, Any]:
    """Computes an operator, and returns NumPy arrays under its output names.

    In a collective each input and output is a list with one array a rank; an input that is one
    array is the same on every rank. An input or attribute that is None is left out. `out` gives
    memory for some or all outputs, as arrays of their dtypes or as packed tensors. An input that
    seems a mistake gets a CaveatWarning.
    """
    signature = None if out else _signature(op, inputs, attrs, soc, options)
    prepared = _repeats.get(signature)
    if prepared is True:
        prepared = _repeats.keep(signature, _prepare(op, inputs, attrs, soc, options))
    if isinstance(prepared, Prepared):
        return _run_again(prepared, inputs)
    job = Job(Call(op, inputs, attrs, soc, options), out)
    job.compute()
    if signature and prepared is None:
        _repeats.keep(signature, True)
    return job.results()
