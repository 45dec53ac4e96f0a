"""Checks the calls that a program makes on torch_npu. See docs/audit.md."""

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
from functools import cache
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Literal

import torch

from . import _chip, _host
from ._calls import CALLS
from ._cases import command_to_reopen, share_of
from ._errors import CallError, NotModelledError, require
from ._intercept import intercept
from ._launch import Launch
from ._outcomes import STATUSES, Outcome, Status, attempt, judge, not_checked, printable, table
from ._peers import group_of, judge_together

_INNER_PACKAGES = "ascq", "torch", "torch_npu"
_COUNTS = *STATUSES, "skipped"
_MOST_CAUSES_SHOWN = 5

_running = threading.Lock()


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


def _call_site() -> str:
    frame = inspect.currentframe()
    while frame and str(frame.f_globals.get("__name__")).split(".")[0] in _INNER_PACKAGES:
        frame = frame.f_back
    return printable(f"{frame.f_code.co_filename}:{frame.f_lineno}") if frame else "within PyTorch"


@cache
def _signature(name: str) -> inspect.Signature:
    return inspect.signature(CALLS[name].translate)


def _group(name: str, args: tuple[Any, ...]) -> Any:
    """That of a collective, or None."""
    names = list(_signature(name).parameters)[1:]
    return group_of(args[names.index("hcom")], args[0].device) if "hcom" in names else None


def _translate(name: str, chip: _chip.Chip, args: Any, kwargs: Any) -> Launch:
    if getattr(torch.npu, "is_current_stream_capturing", bool)():
        raise NotModelledError("a graph is being captured, so the call has no data yet")
    try:
        _signature(name).bind(chip, *args, **kwargs)
    except TypeError as mismatch:
        raise NotModelledError(f"this torch_npu has other arguments: {mismatch}") from None
    launch = CALLS[name].translate(chip, *_host.on_host(args), **_host.on_host(kwargs))
    if not launch.op:
        raise NotModelledError("it only moves bytes, and runs no modelled kernel")
    return launch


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
        self._troubles: list[str] = []
        self._lock = threading.RLock()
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

    def _row(self, name: str, site: str) -> Row:
        with self._lock:
            return self._rows.setdefault((name, site), Row(name, site))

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
        if printable(trouble) not in self._troubles:
            self._troubles.append(printable(trouble))

    def _record(self, row: Row, outcome: Outcome | None) -> None:
        with self._lock:
            count = outcome.status if outcome else "skipped"
            setattr(row, count, getattr(row, count) + 1)
            if outcome and outcome.cause:
                row.causes[outcome.status, outcome.cause] += 1
            if outcome and outcome.case and count == "failed" and len(row.cases) < self._max_cases:
                self._save(row, outcome)

    def _begin(self, row: Row, args: Any, kwargs: Any) -> Callable[[Any], Outcome] | None:
        """Copies the arguments before the device can change them. Returns None if the rate skips
        the call, and else what judges its result, or takes an Outcome for the lack of one."""
        if row.call not in CALLS:
            raise NotModelledError("libascq does not model this call")
        group = _group(row.call, args)
        # The ranks of a collective may call it from different lines.
        turn = self._choose(row.call, group.group_name if group else row.site)
        if not turn:
            return None
        # Not at the start, since the program may not have chosen its device by then.
        chip = self._chip = self._find_chip()
        launch = attempt(lambda: _translate(row.call, chip, args, kwargs))

        def finish(result: Any) -> Outcome:
            share = next((one for one in (result, launch) if isinstance(one, Outcome)), None)
            share = share or attempt(lambda: share_of(launch, _host.on_host(result)))
            if group:
                return judge_together(group, turn, share, chip, self._timeout)
            return judge([share], chip)

        return finish

    def _observe(self, name: str, args: Any, kwargs: Any, make_call: Callable[[], Any]) -> Any:
        row = self._row(name, _call_site())
        finish = attempt(lambda: self._begin(row, args, kwargs))

        def conclude(result: Any) -> None:
            self._record(row, attempt(lambda: finish(result)) if callable(finish) else finish)

        try:
            result = make_call()
        except Exception as failure:
            conclude(not_checked(failure, "the call raised"))
            raise
        conclude(result)
        return result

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
            try:
                for name, text in (("report.json", self._json()), ("report.txt", str(self))):
                    unfinished = self.folder / f".{name}"
                    unfinished.write_text(text + "\n", encoding="utf-8")
                    unfinished.rename(self.folder / name)
            except OSError as failure:
                self._note(f"the report was not saved: {failure}")
            with suppress(OSError, ValueError):
                print(self, file=sys.stderr, flush=True)


def _new_folder(out: str | os.PathLike[str]) -> Path:
    name = f"audit-{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:8]}"
    folder = Path(out).absolute() / name
    try:
        folder.mkdir(parents=True)
    except (OSError, ValueError) as failure:
        raise CallError(f"out is {out!r}, but no folder can be made there: {failure}") from None
    return folder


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
    _host.device_package()
    require(_running.acquire(blocking=False), "another audit is running in this process")
    with ExitStack() as undo:
        undo.callback(_running.release)
        settings = float(rate), int(seed), int(max_cases), float(timeout)
        found = Audit(_new_folder(out), *settings, lambda: _host.device_chip(soc, overflow_mode))
        undo.callback(found._finish)
        intercept(undo, found._observe)
        yield found
