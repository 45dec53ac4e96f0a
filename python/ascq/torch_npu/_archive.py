"""The selftest's results, as a report and as an archive."""

from __future__ import annotations

import json
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from ._cases import command_to_reopen
from ._outcomes import STATUSES, table

MOST_SAVED = 3
"""Of an operator's failing edge cases, so that the archive stays small."""
_COUNTS = *STATUSES, "not_run"


class Result(NamedTuple):
    kind: str
    name: str
    op: str
    status: str
    cause: str
    by_hand: str
    call: str | None = None
    kernel: str | None = None
    tiling_key: int | None = None
    report: str | None = None
    case: str | None = None


def _spaced(status: str) -> str:
    return status.replace("_", " ")


def exit_status(results: list[Result]) -> int:
    counts = Counter(one.status for one in results)
    if counts["failed"]:
        return 1
    return 2 if counts["not_checked"] or not counts["passed"] + counts["warned"] else 0


def _edge_lines(results: list[Result]) -> Iterator[str]:
    counts = Counter((one.op, one.status) for one in results)
    ops = dict.fromkeys(one.op for one in results if one.status != "not_run")
    titles = "edge data", *map(_spaced, _COUNTS)
    yield from table([titles, *((op, *(counts[op, s] for s in _COUNTS)) for op in ops)])
    for status in ("failed", "not_checked", "warned"):
        causes = Counter((one.op, one.cause) for one in results if one.status == status)
        if causes:
            yield from ("", f"Edge data, {_spaced(status)}:")
            yield from (f"  {op}, {n} of them: {cause}" for (op, cause), n in causes.items())
    lacking = dict.fromkeys(one.op for one in results if one.status == "not_run")
    if lacking:
        yield from ("", "Edge data, not run (selftest.json has each row's cause):")
    for op in lacking:
        reasons = Counter(one.cause for one in results if one.op == op and one.status == "not_run")
        (cause, count), total = reasons.most_common(1)[0], sum(reasons.values())
        yield (
            f"  {op}" + (f", {total} rows, {count} of them since: " if op in ops else ": ") + cause
        )


def _lines(head: dict[str, Any], results: list[Result]) -> Iterator[str]:
    counts = Counter(one.status for one in results)
    notice = [head["notice"]] if head["notice"] else []
    yield from notice
    yield f"ascq selftest as {head['soc']}, on {head['device']}"
    yield ", ".join(f"{name} {version or 'unknown'}" for name, version in head["versions"].items())
    yield ""
    yield from _edge_lines([one for one in results if one.kind == "edges"])
    steps = [one for one in results if one.kind == "inferred"]
    if steps:
        rows = [(one.name, _spaced(one.status), one.cause) for one in steps]
        yield from ("", *table([("inferred step", "verdict", "cause"), *rows]))
    if cases := [Path(one.case) for one in results if one.case]:
        yield ""
        yield f"The archive has each failing step, and up to {MOST_SAVED} rows of an operator:"
        yield from (f"  {command_to_reopen(case)}" for case in cases)
    yield ""
    yield ", ".join(f"{counts[status]} {_spaced(status)}" for status in _COUNTS)
    yield from notice


def report_of(head: dict[str, Any], results: list[Result]) -> str:
    return "\n".join(_lines(head, results))


def write_archive(path: Path, head: dict[str, Any], results: list[Result], cases: Path) -> None:
    """`path` is new, and appears whole or not at all."""
    found = {
        "exit_status": exit_status(results),
        "counts": {status: sum(one.status == status for one in results) for status in _COUNTS},
        "results": [one._asdict() for one in results],
    }
    texts = {
        "report.txt": report_of(head, results),
        "selftest.json": json.dumps(head | found, indent=2),
    }
    with TemporaryDirectory(prefix=".unfinished-", dir=path.parent) as beside:
        unfinished = Path(beside, "archive")
        with zipfile.ZipFile(unfinished, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, text in texts.items():
                archive.writestr(name, text + "\n")
            for file in sorted(cases.rglob("*.*")):
                archive.write(file, file.relative_to(cases.parent))
        path.touch(exist_ok=False)
        unfinished.replace(path)
