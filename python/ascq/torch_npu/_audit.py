"""Checks the calls that a program makes on torch_npu. See docs/audit.md."""

from __future__ import annotations

import inspect
import json
import math
import os
import random
import sys
import threading
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from numbers import Integral, Real
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, NamedTuple

import torch

from . import _chip, _host
from ._calls import CALLS
from ._cases import command_to_reopen, share_of
from ._errors import CallError, NotModelledError, require
from ._intercept import intercept
from ._launch import Launch
from ._observed import group_in, launch_of
from ._outcomes import STATUSES, Outcome, Status, attempt, judge, not_checked, printable, table
from ._peers import judge_together

_INNER_PACKAGES = "ascq", "torch", "torch_npu"
_COUNTS = *STATUSES, "skipped"
_MOST_CAUSES_SHOWN = 5
_BYTE_MOVERS = "npu_format_cast", "npu_convert_weight_to_int4pack"


@dataclass
class Row:
    """The calls of one name from one line."""

    call: str
    site: str
    passed: int = 0
    warned: int = 0
    """Passed, but with a warning that the pass proves little."""
    failed: int = 0
    not_checked: int = 0
    skipped: int = 0
    """Left out by the rate."""
    causes: Counter[tuple[Status, str]] = field(default_factory=Counter)
    cases: list[Path] = field(default_factory=list)


class _Turn(NamedTuple):
    """A call that is to be checked."""

    name: str
    chip: _chip.Chip
    group: Any
    """That of a collective, or None."""


def _call_site() -> str:
    frame = inspect.currentframe()
    while frame and str(frame.f_globals.get("__name__")).split(".")[0] in _INNER_PACKAGES:
        frame = frame.f_back
    return printable(f"{frame.f_code.co_filename}:{frame.f_lineno}") if frame else "within PyTorch"


class Audit:
    """What an audit has found so far. Its `str` is the report."""

    def __init__(
        self,
        folder: Path,
        rate: float,
        seed: int,
        max_cases: int,
        timeout: float,
        find_chip: Callable[[], _chip.Chip],
    ) -> None:
        self.folder = folder
        """Its own, within `out`."""
        self._rate, self._seed, self._max_cases, self._timeout = rate, seed, max_cases, timeout
        self._find_chip = find_chip
        self._chip: _chip.Chip | None = None
        self._head = _host.describe(None)
        self._rows: dict[tuple[str, str], Row] = {}
        self._turns: Counter[tuple[str, str]] = Counter()
        self._savable: Counter[tuple[str, str]] = Counter()
        self._troubles: list[str] = []
        self._lock = threading.Condition()
        self._open_calls = 0
        self._is_over = False
        self._process = os.getpid()

    @property
    def rows(self) -> list[Row]:
        """By call and site."""
        with self._lock:
            return [row for _, row in sorted(self._rows.items())]

    @property
    def counts(self) -> dict[str, int]:
        """The sums of the rows."""
        return {name: sum(getattr(row, name) for row in self.rows) for name in _COUNTS}

    def _choose(self, name: str, stream: str) -> str | None:
        """The name of this turn, if the rate takes it. No other stream's calls affect that."""
        with self._lock:
            self._turns[name, stream] += 1
            turn = f"{self._seed} {name} {stream} {self._turns[name, stream]}"
        return turn if random.Random(turn).random() < self._rate else None

    def _save(self, row: Row, outcome: Outcome) -> None:
        assert outcome.case
        number = 1 + sum(len(other.cases) for other in self._rows.values())
        folder = self.folder / f"{number:03}-{outcome.case.op}"
        about = f"{row.call} at {row.site}. {self._head['notice'] or ''}".strip()
        try:
            outcome.case.save(folder, about, str(outcome.verdict))
            row.cases.append(folder)
        except Exception as failure:
            self._note(f"a case of {row.call} at {row.site} was not saved: {failure}")

    def _note(self, trouble: str) -> None:
        self._troubles.append(printable(trouble))

    def _record(self, row: Row, outcome: Outcome | None) -> None:
        with self._lock:
            count = outcome.status if outcome else "skipped"
            setattr(row, count, getattr(row, count) + 1)
            if outcome and outcome.cause:
                row.causes[outcome.status, outcome.cause] += 1
            if outcome and outcome.case and count == "failed":
                # Attempts count too, or each later call would fill a full disk again.
                self._savable[row.call, row.site] += 1
                if self._savable[row.call, row.site] <= self._max_cases:
                    self._save(row, outcome)

    def _take_turn(self, row: Row, args: Any) -> _Turn | None:
        """None if the rate skips the call."""
        if row.call not in CALLS:
            raise NotModelledError("libascq does not model this call")
        if row.call in _BYTE_MOVERS:
            raise NotModelledError("it only moves bytes")
        if getattr(torch.npu, "is_current_stream_capturing", bool)():
            raise NotModelledError("a graph is being captured, so the call has no data yet")
        group = group_in(row.call, args)
        # The ranks of a collective may call it from different lines.
        name = self._choose(row.call, group.group_name if group else row.site)
        if not name:
            return None
        # Not at the start, since the program may not have chosen its device by then.
        self._chip = self._find_chip()
        return _Turn(name, self._chip, group)

    def _judge(self, turn: _Turn, launch: Launch | Outcome, result: Any) -> Outcome:
        share: Any = launch
        if not isinstance(launch, Outcome):
            share = attempt(lambda: share_of(launch, _host.on_host(result)))
        if turn.group:
            return judge_together(turn.group, turn.name, share, turn.chip, self._timeout)
        return judge([share], turn.chip)

    def _check(self, row: Row, args: Any, kwargs: Any, make_call: Callable[[], Any]) -> Any:
        turn = attempt(lambda: self._take_turn(row, args))
        if not isinstance(turn, _Turn):
            self._record(row, turn)
            return make_call()
        ranks = turn.group.size() if turn.group else 1
        # A device reports a fault to whoever waits next. If that were a copy of the audit's, the
        # program would never learn of it.
        try:
            _host.wait_for(args)
            launch = attempt(lambda: launch_of(row.call, turn.chip, ranks, args, kwargs))
            result = make_call()
            _host.wait_for(args)
        except Exception as failure:
            self._record(row, not_checked(failure, "torch_npu raised"))
            raise
        self._record(row, attempt(lambda: self._judge(turn, launch, result)))
        return result

    def _observe(self, name: str, args: Any, kwargs: Any, make_call: Callable[[], Any]) -> Any:
        key = name, _call_site()
        with self._lock:
            row = None if self._is_over else self._rows.setdefault(key, Row(*key))
            self._open_calls += 1
        try:
            return self._check(row, args, kwargs, make_call) if row else make_call()
        finally:
            with self._lock:
                self._open_calls -= 1
                self._lock.notify()

    def _details(self, row: Row) -> Iterator[str]:
        for status in STATUSES:
            causes = [(n, words) for (kind, words), n in row.causes.most_common() if kind == status]
            for count, words in causes[:_MOST_CAUSES_SHOWN]:
                yield f"{count} {status.replace('_', ' ')}: {words}"
            if len(causes) > _MOST_CAUSES_SHOWN:
                yield f"and {len(causes) - _MOST_CAUSES_SHOWN} more causes, in report.json"
        yield from (printable(command_to_reopen(folder)) for folder in row.cases)

    def _lines(self) -> Iterator[str]:
        counts, rows = self.counts, self.rows
        checked = counts["passed"] + counts["warned"] + counts["failed"]
        soc = f" as {self._chip.soc}" if self._chip else ""
        yield (
            f"ascq audit{soc}: {checked} of {sum(counts.values())} calls were checked, "
            f"and {counts['failed']} failed"
        )
        if self._head["notice"]:
            yield self._head["notice"]
        if rows:
            titles = "call", *(name.replace("_", " ") for name in _COUNTS), "site"
            cells = [(r.call, *(getattr(r, name) for name in _COUNTS), r.site) for r in rows]
            yield from ("", *table([titles, *cells]))
        for row in rows:
            if row.causes:
                yield from ("", f"{row.call} at {row.site}")
                yield from (f"  {line}" for line in self._details(row))
        yield ""
        if counts["failed"]:
            yield (
                f"Of each site's failing calls, at most max_cases={self._max_cases} are saved; "
                "a collective's by its first rank."
            )
        yield from self._troubles
        yield f"The audit's folder is {printable(str(self.folder))}"

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _json(self) -> str:
        rows = [
            vars(row)
            | {
                "causes": [
                    {"status": status, "cause": cause, "count": count}
                    for (status, cause), count in row.causes.most_common()
                ],
                "cases": [folder.name for folder in row.cases],
            }
            for row in self.rows
        ]
        chip = self._chip and {"soc": self._chip.soc, "overflow_mode": self._chip.overflow_mode}
        settings = {"rate": self._rate, "seed": self._seed, "max_cases": self._max_cases}
        found = {"counts": self.counts, "rows": rows, "troubles": self._troubles}
        return json.dumps(self._head | (chip or {}) | settings | found, indent=2)

    def _finish(self) -> None:
        if os.getpid() != self._process:  # A forked child leaves the block too.
            return
        with self._lock:
            self._is_over = True
            if not self._lock.wait_for(lambda: not self._open_calls, self._timeout):
                self._note("calls of other threads have not ended, and are not counted")
            try:
                with TemporaryDirectory(prefix=".unfinished-", dir=self.folder) as scratch:
                    for name, text in (("report.json", self._json()), ("report.txt", str(self))):
                        Path(scratch, name).write_text(text + "\n", encoding="utf-8")
                        Path(scratch, name).rename(self.folder / name)
            except OSError as failure:
                self._note(f"the report was not saved: {failure}")
            with suppress(OSError, ValueError):
                print(self, file=sys.stderr, flush=True)


@contextmanager
def audit(
    out: str | os.PathLike[str],
    *,
    rate: float = 1.0,
    seed: int = 0,
    max_cases: int = 3,
    soc: str | None = None,
    overflow_mode: Literal["inf_nan", "saturation"] | None = None,
    timeout: float = 600.0,
) -> Iterator[Audit]:
    """Checks the share `rate` of the calls that the process makes on torch_npu meanwhile.

    It prints a table at the end, and saves that in a new folder in `out`, with up to `max_cases`
    failing calls of each site. The ranks of a collective wait `timeout` seconds for each other.
    """
    for name, value, is_valid, allowed in (
        ("rate", rate, isinstance(rate, Real) and 0 <= rate <= 1, "from 0 to 1"),
        ("seed", seed, isinstance(seed, Integral), "an integer"),
        ("max_cases", max_cases, isinstance(max_cases, Integral) and max_cases >= 0, "0 or more"),
        ("timeout", timeout, isinstance(timeout, Real) and 0 < timeout < math.inf, "above 0"),
    ):
        require(is_valid, "{} is {!r}, but it must be {}", name, value, allowed)
    _chip.chip_of(soc or _chip.DEFAULT.soc, True, overflow_mode)
    name = f"audit-{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:8]}"
    settings = float(rate), int(seed), int(max_cases), float(timeout)
    found = Audit(
        Path(out, name).absolute(), *settings, lambda: _host.device_chip(soc, overflow_mode)
    )
    with ExitStack() as afterwards, intercept(found._observe):
        try:
            found.folder.mkdir(parents=True)
        except (OSError, ValueError) as failure:
            raise CallError(f"out is {out!r}, but no folder can be made there: {failure}") from None
        afterwards.callback(found._finish)
        yield found
