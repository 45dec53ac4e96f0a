"""A call by name, as the C API takes it."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from ctypes import byref, c_int, c_size_t, pointer, sizeof
from typing import Any, Literal, Optional, TypedDict, Union

from . import _c
from ._attrs import attr_names, attrs_that_take, c_attrs
from ._errors import InvalidError
from ._tensors import (
    Array,
    Spec,
    TensorLike,
    as_tensor,
    c_tensor,
    naming,
    spec_of,
    storage_of,
    stored_bytes,
)

Ranked = Union[TensorLike, Sequence[TensorLike]]
"""In a collective: a list with one tensor a rank, or one tensor that all ranks share."""
Inputs = Mapping[str, Optional[Ranked]]
Attrs = Mapping[str, object]


class Options(TypedDict, total=False):
    """The keyword arguments that every call takes."""

    key: int | None
    """Forces a tiling key. One that cannot serve the call is refused."""
    hardware_limits: bool
    """False lifts the limits that only the device's tiling has."""
    overflow_mode: Literal["inf_nan", "saturation"] | None
    """What the device makes of a result that is not finite. By default, the chip's own mode."""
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


def c_options(soc: str | None, options: Options, op: _c.Op | None = None) -> _c.Options:
    for name in options.keys() - Options.__annotations__.keys():
        allowed = f"the options are {', '.join(Options.__annotations__)}"
        if op:
            allowed += f"; the attributes of {_c.decode(op.name)} are {', '.join(attr_names(op))}"
        raise TypeError(f"unexpected keyword argument {name!r}; {allowed}")
    result = _c.Options(sizeof(_c.Options), key=_c.ANY_KEY, only_rank=_c.ALL_RANKS)
    if soc is not None:
        result.soc = _c.look_up(_c.lib.ascq_soc_parse, _c.encode("soc", soc))
    if (mode := options.get("overflow_mode")) is not None:
        text = _c.encode("overflow_mode", mode)
        result.overflow_mode = _c.look_up(_c.lib.ascq_overflow_mode_parse, text)
    if (isa := options.get("isa")) is not None:
        result.isa = _c.look_up(_c.lib.ascq_isa_parse, _c.encode("isa", isa))
    if (key := options.get("key")) is not None:
        result.key = _c.integer("key", key)
    result.threads = _c.integer("threads", options.get("threads") or 0)
    result.no_hardware_limits = not options.get("hardware_limits", True)
    return result


def index_by_name(op: _c.Op, find: Any, given: Mapping[str, Any] | None) -> dict[int, Any]:
    """The entries that are not None, under the indices that `find` gives their names."""
    if given is not None and not isinstance(given, Mapping):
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


def _may_be_merged(spec: Spec) -> bool:
    is_scales = spec.dtype == "float8_e8m0" and spec.layout == "ND"
    return is_scales and 0 < len(spec.shape) < _c.MAX_DIMS and spec.shape[-1] % 2 == 0


def _in_pairs(spec: Spec) -> Spec:
    return Spec(spec.dtype, (*spec.shape[:-1], spec.shape[-1] // 2, 2))


def _is_empty(value: object) -> bool:
    return value is None or 0 in getattr(getattr(value, "spec", value), "shape", ())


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
        self.options = c_options(soc, options, self.op)
        self.attrs = index_by_name(self.op, _c.lib.ascq_op_attr, attrs)
        self.inputs = index_by_name(self.op, _c.lib.ascq_op_input, inputs)
        self.ranks = self._count_ranks(options.get("ranks"))
        self.c = _c.Call(pointer(self.op), self.ranks, attrs=pointer(c_attrs(self.op, self.attrs)))
        self.plan = _c.Plan()
        self._storage: list[Array] = []
        self._merged: Sequence[int] = ()
        given = dict(self.inputs)
        try:
            self._describe_inputs()
            self._plan()
        except InvalidError as refusal:
            self._refuse_misplaced_attr(given, str(refusal))
            raise
        self.outputs = [spec_of(tensor) for tensor in self.plan.outputs[: self.plan.output_count]]

    def input_name(self, index: int) -> str:
        return _c.decode(self.op.inputs[index].name)

    def output_name(self, index: int) -> str:
        return _c.decode(self.op.outputs[index].name)

    def _is_rank_list(self, value: object) -> bool:
        return bool(self.op.collective) and isinstance(value, (list, tuple))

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

    def _describe_inputs(self) -> None:
        """Takes the dtypes and shapes. No data is copied until the plan has accepted them."""
        for index, info in enumerate(self.op.inputs[: self.op.input_count]):
            if index in self.inputs:
                with naming(f"{self.name}: {self.input_name(index)}"):
                    values = self.by_rank(self.inputs[index])
                    tensors = {id(v): v if isinstance(v, Spec) else as_tensor(v) for v in values}
                self.inputs[index] = [tensors[id(value)] for value in values]
            elif not info.optional:
                raise InvalidError(f"{self.name}: the input {_c.decode(info.name)} is missing")

    def _specs(self, index: int) -> list[Spec]:
        """An input on each rank, as the library is to see it."""
        specs = [getattr(tensor, "spec", tensor) for tensor in self.inputs[index]]
        return list(map(_in_pairs, specs)) if index in self._merged else specs

    def _plan(self) -> None:
        """MX scales [..., n, 2] may come as [..., 2n]. Only the library knows which shapes are
        right, so it is asked about each reading, first the one as given."""
        scales = [index for index in self.inputs if all(map(_may_be_merged, self._specs(index)))]
        refusals = []
        for count in range(len(scales) + 1):
            for self._merged in itertools.combinations(scales, count):
                for index in self.inputs:
                    self.set_input(index, [None] * self.ranks)
                try:
                    arguments = byref(self.c), byref(self.options), byref(self.plan)
                    return _c.call(_c.lib.ascq_plan_call, *arguments)
                except InvalidError as refusal:
                    shapes = (str(list(self._specs(index)[0].shape)) for index in scales)
                    blames_scales = any(shape in str(refusal) for shape in shapes)
                    # A traceback would keep this frame, and so the inputs, alive in a cycle.
                    refusals.append((blames_scales, refusal.with_traceback(None)))
        # A reading that is refused for something other than its scales is the one that was meant.
        raise min(refusals, key=lambda entry: entry[0])[1]

    def _refuse_misplaced_attr(self, given: Mapping[int, Any], refusal: str) -> None:
        """torch_npu takes attributes by position, where we have optional inputs."""
        for index, value in given.items():
            name = self.input_name(index)
            if self.op.inputs[index].optional and name in refusal.replace(":", "").split():
                meant = [f"{attr}={value!r}" for attr in attrs_that_take(self.op, value)]
                if meant:
                    raise InvalidError(
                        f"{self.name}: {name} is {value!r}, but it must be a tensor; "
                        f"did you mean the attribute {' or '.join(meant)}?"
                    ) from None

    def set_input(self, index: int, storages: Sequence[Array | None]) -> None:
        self.c.inputs[index] = c_tensors(list(map(c_tensor, self._specs(index), storages)))

    def strip(self, index: int) -> int:
        """The width of the strips in which the kernel reads an input; 0 for ND."""
        size, strip = c_size_t(), c_int()
        if self._specs(index)[0].layout != "ND":
            arguments = byref(self.c), byref(self.options), index, byref(size), byref(strip)
            _c.call(_c.lib.ascq_input_storage, *arguments)
        return strip.value

    def _require_strip(self, index: int) -> None:
        strip = self.strip(index)
        for tensor in self.inputs[index] if strip else ():
            with naming(f"{self.name}: {self.input_name(index)}"):
                size = stored_bytes(tensor.spec, tensor.strip)
                if tensor.strip not in (None, strip) or size != stored_bytes(tensor.spec, strip):
                    raise InvalidError(
                        f"its strips are {tensor.strip or 'of the usual width'}, but the kernel's "
                        f"have {strip} elements, as from ascq.to_nz(x, strip={strip})"
                    )

    def attach_data(self) -> None:
        """Ranks that share an array share its copy too, so the library still sees that they do."""
        for index, tensors in self.inputs.items():
            if any(isinstance(tensor, Spec) for tensor in tensors):
                raise InvalidError(f"{self.name}: {self.input_name(index)} is a Spec, without data")
            self._require_strip(index)
            stored = {tensor: storage_of(tensor.data) for tensor in set(tensors)}
            self._storage += stored.values()
            self.set_input(index, [stored[tensor] for tensor in tensors])

    def index_outputs(self, given: Mapping[str, Any] | None) -> dict[int, Any]:
        """torch_npu returns an empty tensor for an output that the call does not have."""
        indexed = index_by_name(self.op, _c.lib.ascq_op_output, given)
        for index in [index for index in indexed if index >= len(self.outputs)]:
            value = indexed.pop(index)
            if not all(map(_is_empty, value if self._is_rank_list(value) else [value])):
                about = _c.decode(self.op.outputs[index].about)
                raise InvalidError(
                    f"{self.name}: this call has no output {self.output_name(index)} ({about})"
                )
        return indexed
