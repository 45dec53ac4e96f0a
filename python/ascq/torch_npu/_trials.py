"""The selftest's cases, which the command makes: the covering lists, and the inferred steps."""

from __future__ import annotations

import csv
import json
import os
import shlex
import shutil
import subprocess
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from .._call import find_op
from .._registry import info, keys
from ._chip import Chip
from ._errors import CallError, require
from ._inferred import INFERRED, Inferred
from ._replay import CALL_OF


class Trial(NamedTuple):
    kind: Literal["edges", "inferred"]
    name: str
    op: str
    folder: Path | None
    obstacle: str = ""
    """Why it has no folder."""
    by_hand: str = ""
    """The command that makes it."""


def is_collective(op: str) -> bool:
    return bool(find_op(op).collective)


def _ascq(*arguments: object) -> str:
    beside_python_first = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    program = shutil.which("ascq", path=beside_python_first)
    if not program:
        raise CallError("the command ascq is neither beside this Python nor on PATH")
    done = subprocess.run(
        [program, *map(str, arguments)], capture_output=True, text=True, errors="replace"
    )
    require(done.returncode == 0, "{} {} failed: {}", program, arguments[0], done.stderr.strip())
    return done.stdout


def require_command() -> None:
    theirs, ours = _ascq("--version").split()[-1], info().version
    require(theirs == ours, "the command ascq has version {}, but the package {}", theirs, ours)


def _obstacle(op: str, socs: tuple[str, ...], chip: Chip, ranks: int) -> str:
    if op not in CALL_OF:
        return "torch_npu has no call for this operator"
    if chip.soc not in socs:
        return f"another chip: it needs {' or '.join(socs)}"
    return "it needs several ranks: use torchrun" if is_collective(op) and ranks == 1 else ""


def _edge_trials(op: str, chip: Chip, ranks: int, scratch: Path) -> Iterator[Trial]:
    socs = tuple(dict.fromkeys(soc for key in keys(op) for soc in key.socs)) or (chip.soc,)
    if obstacle := _obstacle(op, socs, chip, ranks):
        yield Trial("edges", op, op, None, obstacle)
        return
    listed, out = scratch / f"{op}.csv", scratch / op
    _ascq("suite", "--cover", op, "--soc", chip.soc, "--out", listed)
    _ascq("suite", listed, "--soc", chip.soc, "--data", "edges", "--out", out)
    for row in csv.DictReader((out / "summary.csv").read_text().splitlines()):
        folder = out / row["folder"]
        needed = json.loads((folder / "case.json").read_text()).get("ranks", ranks)
        if needed == ranks:
            yield Trial("edges", row["name"], op, folder)
        else:
            yield Trial("edges", row["name"], op, None, f"it needs {needed} ranks")


def inferred_trial(step: Inferred, chip: Chip, ranks: int, scratch: Path) -> Trial:
    words = ["gen", *step.call.split()]
    op, folder = words[1], scratch / step.name
    obstacle = _obstacle(op, step.socs, chip, ranks)
    if chip.soc in step.socs:
        words += ["--soc", chip.soc]
        words += ["--overflow-mode", chip.overflow_mode] if chip.overflow_mode else []
    else:
        words += ["--soc", step.socs[0]]
    if is_collective(op):
        # With more, a check cannot try every order, and its range hides how a tie is rounded.
        if ranks not in (2, 4):
            ranks, obstacle = 2, obstacle or "it needs 2 or 4 ranks"
        words += ["--ranks", str(ranks)]
    if not obstacle:
        _ascq(*words, "--out", folder)
    by_hand = shlex.join(["ascq", *words, "--out", step.name])
    return Trial("inferred", step.name, op, None if obstacle else folder, obstacle, by_hand)


def trials_of(op: str, chip: Chip, ranks: int, scratch: Path) -> Iterator[Trial]:
    yield from _edge_trials(op, chip, ranks, scratch)
    for step in INFERRED:
        if step.call.split()[0] == op:
            yield inferred_trial(step, chip, ranks, scratch)
