"""What became of a call, and the words in which reports say it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

from .._check import Verdict
from .._errors import Error
from ._cases import Case, Share
from ._chip import Chip

Status = Literal["passed", "warned", "failed", "not_checked"]
STATUSES: tuple[Status, ...] = "passed", "warned", "failed", "not_checked"


class Outcome(NamedTuple):
    status: Status
    cause: str = ""
    """The same for calls that share it, so that they can be counted together."""
    verdict: Verdict | None = None
    case: Case | None = None
    """Only in the process that judged it."""


def printable(text: str) -> str:
    """On one line, and without what a terminal would obey or a file could not hold."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def not_checked(failure: BaseException, subject: str = "libascq failed") -> Outcome:
    """`subject` goes before an exception that is no refusal of ours."""
    words = str(failure).strip().partition("\n")[0]
    if not isinstance(failure, Error):
        words = f"{subject}: {type(failure).__name__}: {words}"
    return Outcome("not_checked", printable(words))


def attempt(step: Callable[[], Any], subject: str = "libascq failed") -> Any:
    """Its result, or the Outcome of its failure."""
    try:
        return step()
    except Exception as failure:
        return not_checked(failure, subject)


def _likely_cause(verdict: Verdict) -> str:
    causes = [f"{found.words} [{found.id}]" for found in verdict.hypotheses[:1]]
    if verdict.inferred_step:
        causes.append(f"it rests on an inferred step: {verdict.inferred_step}")
    return "; ".join(causes) or "no known bug explains it"


def judge(shares: Sequence[Share | Outcome], chip: Chip) -> Outcome:
    """A rank that has no share gives the reason."""
    for share in shares:
        if isinstance(share, Outcome):
            return share
    try:
        case = Case([share for share in shares if isinstance(share, Share)], chip)
        verdict = case.judge()
    except Exception as failure:
        return not_checked(failure)
    if not verdict:
        return Outcome("failed", _likely_cause(verdict), verdict, case)
    warnings = ", ".join(caveat.id for caveat in verdict.warnings)
    return Outcome("warned" if warnings else "passed", warnings, verdict, case)


def table(rows: Sequence[Sequence[object]]) -> Iterator[str]:
    """The first row has the titles. Numbers go to the right."""
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows)]
    sides = [">" if isinstance(cell, int) else "<" for cell in rows[-1]]
    for row in rows:
        cells = zip(row, sides, widths)
        yield "  ".join(f"{cell!s:{side}{width}}" for cell, side, width in cells).rstrip()
