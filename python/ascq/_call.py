"""A call by name, as the C API takes it."""

import multiprocessing
from collections.abc import Mapping, Sequence
from ctypes import byref, c_float, pointer, sizeof
from numbers import Real
from typing import Any, TypeAlias, TypedDict

import numpy as np

from . import _c
from ._dtypes import dtype_text
from ._errors import InvalidError
from ._tensors import Array, Spec, TensorLike, as_tensor, c_tensor, naming, spec_of, storage_of

Ranked: TypeAlias = TensorLike | Sequence[TensorLike]
"""In a collective: a list with one tensor a rank, or one tensor that all ranks share."""
Inputs: TypeAlias = Mapping[str, Ranked | None]
Attrs: TypeAlias = Mapping[str, object]

# The library goes serial in a forked child, but cannot see a fork from before it was loaded. The
# OpenMP threads of another package, such as PyTorch, are then gone, and would be waited for.
_LOADED_AFTER_FORK = (
    multiprocessing.parent_process() is not None
    and multiprocessing.get_start_method(allow_none=True) == "fork"
)


class Options(TypedDict, total=False):
    """The keyword arguments that every call takes."""

    key: int | None
    """Forces a tiling key. One that cannot serve the call is refused."""
    hardware_limits: bool
    """False lifts the limits that only the device's tiling has."""
    isa: str | None
    """Caps the instruction set; "scalar" runs the references. It changes no result."""
    threads: int | None
    """By default OpenMP's count, which OMP_NUM_THREADS sets. It changes no result."""
    ranks: int | None
    """The number of ranks of a collective, where no input is a list."""


def find_op(name: str) -> _c.Op:
    found = pointer(_c.Op())
    _c.call(_c.lib.ascq_op_find, _c.encode("the operator", name), byref(found))
    return found.contents


def c_options(soc: str | None, options: Options) -> _c.Options:
    for name in options.keys() - Options.__annotations__.keys():
        allowed = ", ".join(Options.__annotations__)
        raise TypeError(f"unexpected keyword argument {name!r}; the options are {allowed}")
    result = _c.Options(sizeof(_c.Options), key=_c.ANY_KEY, only_rank=_c.ALL_RANKS)
    if soc is not None:
        result.soc = _c.look_up(_c.lib.ascq_soc_parse, _c.encode("soc", soc))
    if (isa := options.get("isa")) is not None:
        result.isa = _c.look_up(_c.lib.ascq_isa_parse, _c.encode("isa", isa))
    if (key := options.get("key")) is not None:
        result.key = _c.integer("key", key)
    result.threads = 1 if _LOADED_AFTER_FORK else _c.integer("threads", options.get("threads") or 0)
    result.no_hardware_limits = not options.get("hardware_limits", True)
    return result


def _attr_text(kind: int, value: Any) -> str:
    if hasattr(value, "item") and np.shape(value) == () and not isinstance(value, type):
        value = value.item()
    if kind == _c.ATTR_DTYPE:
        return dtype_text(value)
    # A double is rounded here: its decimal text could round to the other side of a tie.
    if kind == _c.ATTR_FLOAT and isinstance(value, Real) and not isinstance(value, int):
        return repr(c_float(float(value)).value)
    return str(value)


def index_by_name(op: _c.Op, find: Any, given: Mapping[str, Any] | None) -> dict[int, Any]:
    """The entries that are not None, under the indices that `find` gives their names."""
    if not isinstance(given, Mapping | None):
        raise TypeError(f"expected a dict from names to values, not {type(given).__name__}")
    indexed: dict[int, Any] = {}
    for name, value in (given or {}).items():
        index = _c.look_up(find, byref(op), _c.encode("a name", name))
        if index in indexed:
            raise InvalidError(f"{_c.decode(op.name)}: {name} is given twice")
        indexed[index] = value
    return {index: value for index, value in indexed.items() if value is not None}


def c_tensors(tensors: Sequence[_c.Tensor]) -> Any:
    """A C array, which ctypes also takes for a pointer, and then keeps alive."""
    return (_c.Tensor * len(tensors))(*tensors)


class Call:
    """A planned ascq_call, which keeps alive all that it points at."""

    def __init__(
        self,
        op: str,
        inputs: Mapping[str, Any],
        attrs: Attrs | None,
        soc: str | None,
        options: Options,
    ) -> None:
        self.op = find_op(op)
        self.name = _c.decode(self.op.name)
        self.options = c_options(soc, options)
        self.attrs = index_by_name(self.op, _c.lib.ascq_op_attr, attrs)
        self.inputs = index_by_name(self.op, _c.lib.ascq_op_input, inputs)
        self.ranks = self._count_ranks(options.get("ranks"))
        self.c = _c.Call(pointer(self.op), self.ranks, attrs=pointer(self._c_attrs()))
        self._storage: list[Array] = []
        for index, info in enumerate(self.op.inputs[: self.op.input_count]):
            if index in self.inputs:
                self._describe_input(index)
            elif not info.optional:
                raise InvalidError(f"{self.name}: the input {_c.decode(info.name)} is missing")
        self.plan = _c.Plan()
        _c.call(_c.lib.ascq_plan_call, byref(self.c), byref(self.options), byref(self.plan))
        self.outputs = [spec_of(tensor) for tensor in self.plan.outputs[: self.plan.output_count]]

    def input_name(self, index: int) -> str:
        return _c.decode(self.op.inputs[index].name)

    def output_name(self, index: int) -> str:
        return _c.decode(self.op.outputs[index].name)

    def _is_rank_list(self, value: object) -> bool:
        return bool(self.op.collective) and isinstance(value, list | tuple)

    def by_rank(self, value: Any) -> list[Any]:
        if not self._is_rank_list(value):
            return [value] * self.ranks
        if len(value) != self.ranks:
            raise InvalidError(f"the list has {len(value)} tensors, but ranks is {self.ranks}")
        return list(value)

    def result(self, by_rank: list[Any]) -> Any:
        return by_rank if self.op.collective else by_rank[0]

    def _count_ranks(self, ranks: int | None) -> int:
        if ranks is None:
            lengths = [len(value) for value in self.inputs.values() if self._is_rank_list(value)]
            if self.op.collective and not lengths:
                raise InvalidError(
                    f"{self.name}: give an input as a list with one tensor a rank, or give ranks"
                )
            ranks = max(lengths, default=1)
        if not 1 <= _c.integer("ranks", ranks) <= _c.MAX_RANKS:
            raise InvalidError(
                f"{self.name}: ranks is {ranks}, but it must be from 1 to {_c.MAX_RANKS}"
            )
        return int(ranks)

    def _c_attrs(self) -> _c.Attrs:
        attrs: _c.Attrs = _c.lib.ascq_attrs_default(byref(self.op))
        for index, value in self.attrs.items():
            info = self.op.attrs[index]
            text = _c.encode(_c.decode(info.name), _attr_text(info.kind, value))
            _c.call(_c.lib.ascq_attrs_set, byref(self.op), byref(attrs), info.name, text)
        return attrs

    def _describe_input(self, index: int) -> None:
        """Takes the dtypes and shapes. No data is copied until the plan has accepted them."""
        with naming(f"{self.name}: {self.input_name(index)}"):
            values = self.by_rank(self.inputs[index])
            tensors = {id(v): v if isinstance(v, Spec) else as_tensor(v) for v in values}
        self.inputs[index] = [tensors[id(value)] for value in values]
        specs = [getattr(tensor, "spec", tensor) for tensor in self.inputs[index]]
        self.c.inputs[index] = c_tensors([c_tensor(spec) for spec in specs])

    def attach_data(self) -> None:
        """Ranks that share an array share its copy too, so the library still sees that they do."""
        for index, tensors in self.inputs.items():
            if any(isinstance(tensor, Spec) for tensor in tensors):
                raise InvalidError(f"{self.name}: {self.input_name(index)} is a Spec, without data")
            stored = {tensor: storage_of(tensor.data) for tensor in set(tensors)}
            self._storage += stored.values()
            self.c.inputs[index] = c_tensors([c_tensor(t.spec, stored[t]) for t in tensors])

    def index_outputs(self, given: Mapping[str, Any] | None) -> dict[int, Any]:
        indexed = index_by_name(self.op, _c.lib.ascq_op_output, given)
        for index in indexed:
            if index >= len(self.outputs):
                about = _c.decode(self.op.outputs[index].about)
                raise InvalidError(
                    f"{self.name}: this call has no output {self.output_name(index)} ({about})"
                )
        return indexed
