"""The steps that lead to one element of an output."""

from __future__ import annotations

import math
from ctypes import byref, c_size_t, create_string_buffer, sizeof
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from . import _c
from ._call import Attrs, Call, Inputs, Options
from ._check import Actual, c_actual
from ._signals import interruptible

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True)
class Range:
    """The values from `low` to `high`, which are NaN if it has no number. `in` tests a value."""

    low: float
    high: float
    has_nan: bool

    def __contains__(self, value: float) -> bool:
        return self.has_nan if math.isnan(value) else bool(self.low <= value <= self.high)


@dataclass(frozen=True)
class Step:
    """`name = operation`, and its value in the golden."""

    name: str
    operation: str
    operands: tuple[int, ...]
    """The places of the earlier steps that it names."""
    value: float
    range: Range | None
    """What a device may get, where that need not be `value`."""
    rank: int | None
    """Whose part of a collective it is."""


@dataclass(frozen=True)
class Explanation:
    """One element. Its `str` is what `ascq explain` prints."""

    output: str
    rank: int
    index: tuple[int, ...]
    steps: tuple[Step, ...]
    golden: float
    golden_code: int
    range: Range
    """What a correct device may give."""
    statistical_range: Range | None
    value: float | None
    """The device's. This and the next three are None if it was not given."""
    code: int | None
    mark: str | None
    """As `check` has it: "identical", "admissible", "wrong" or "not_judged"."""
    test: str | None
    """The test that a wrong element fails."""
    notes: tuple[str, ...]
    report: str = field(repr=False)

    def __str__(self) -> str:
        return self.report


def _range(found: _c.Range) -> Range:
    return Range(found.low, found.high, bool(found.has_nan))


def _step(found: _c.Step) -> Step:
    return Step(
        name=_c.decode(found.name),
        operation=_c.decode(found.operation),
        operands=tuple(place for place in found.operands if place >= 0),
        value=found.value,
        range=_range(found.range) if found.is_free else None,
        rank=None if found.rank == _c.ALL_RANKS else found.rank,
    )


def _explanation(found: _c.Explanation) -> Explanation:
    size = _c.lib.ascq_explanation_text(byref(found), None, c_size_t(0)) + 1
    report = create_string_buffer(size)
    _c.lib.ascq_explanation_text(byref(found), report, c_size_t(size))
    return Explanation(
        output=_c.decode(found.output),
        rank=found.element.rank,
        index=tuple(found.element.index[: found.element.ndim]),
        steps=tuple(map(_step, found.steps[: found.step_count])),
        golden=found.golden,
        golden_code=found.golden_code,
        range=_range(found.range),
        statistical_range=_range(found.statistical_range) if found.has_statistical_test else None,
        value=found.value if found.has_device else None,
        code=found.code if found.has_device else None,
        mark=_c.name(_c.lib.ascq_mark_name, found.mark) if found.has_device else None,
        test=_c.name(_c.lib.ascq_test_name, found.test) or None,
        notes=tuple(_c.decode(note.value) for note in found.notes[: found.note_count]),
        report=_c.decode(report.value).rstrip(),
    )


def explain(
    op: str,
    inputs: Inputs,
    element: str,
    attrs: Attrs | None = None,
    soc: str | None = None,
    *,
    actual: Actual | None = None,
    rank: int = 0,
    proof_only: bool = False,
    **options: Unpack[Options],
) -> Explanation:
    """Gives each step's value for an element such as "y[3, 17]", and the range that `check` allows
    it. `actual` is as for `check`, and adds the device's value and its mark."""
    call = Call(op, inputs, attrs, soc, options)
    wanted = _c.Element()
    _c.call(_c.lib.ascq_element_parse, byref(call.op), _c.encode("element", element), byref(wanted))
    wanted.rank = _c.integer("rank", rank)
    outputs, _alive = c_actual(call, {} if actual is None else actual)
    call.attach_data()
    settings = _c.CheckOptions(sizeof(_c.CheckOptions), bool(proof_only))
    steps = (_c.Step * _c.step_room(call.ranks))()
    found = _c.Explanation(sizeof(_c.Explanation), len(steps), steps)
    with interruptible(call.options):
        arguments = byref(call.c), byref(wanted), outputs, byref(settings), byref(call.options)
        _c.call(_c.lib.ascq_explain, *arguments, byref(found))
    return _explanation(found)
