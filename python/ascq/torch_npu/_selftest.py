"""Holds the model against this machine's NPU, and writes the verdicts into one archive."""

from __future__ import annotations

import argparse
import json
import os
import sys
import time
import traceback
import warnings
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
import torch.distributed as dist

from .._caveats import CaveatWarning
from .._errors import Error
from .._registry import operators
from .._run import Plan
from .._tensors import as_array, storage_of
from . import _host
from ._archive import MOST_SAVED, Result, exit_status, report_of, write_archive
from ._calls import CALLS
from ._cases import plan_on_device, share_of
from ._chip import Chip
from ._errors import CallError, require
from ._install import install
from ._launch import Launch, compute
from ._operands import FRACTAL_NZ, format_of
from ._outcomes import Outcome, attempt, judge, printable
from ._peers import judge_together
from ._replay import Arguments, arguments_for
from ._trials import Trial, is_collective, require_command, trials_of

_TIMEOUT = 600


def _to_device(tensor: torch.Tensor) -> torch.Tensor:
    """The view is taken on the device, as a model takes it."""
    order = sorted(range(tensor.ndim), key=lambda dim: -tensor.stride(dim))
    stored = tensor.permute(order).clone().npu()
    if format_of(tensor) == FRACTAL_NZ:
        stored = _host.device_package().npu_format_cast(stored, FRACTAL_NZ)
    return stored.permute([order.index(dim) for dim in range(tensor.ndim)])


def _on_device(arguments: Arguments) -> Any:
    values = arguments.mapped(_to_device)
    # A schema may call the first `self` or `input`.
    first = values.pop(next(iter(values)))
    return _host.on_host(getattr(_host.device_package(), arguments.call)(first, **values))


def _pinned(launch: Launch, chip: Chip, folder: Path) -> Launch:
    """An inferred step is in its case's details, so the nearest call will not do."""
    case = json.loads((folder / "case.json").read_text())
    compute(launch, chip)
    require(
        [(folder / golden["file"]).read_bytes() for golden in case["outputs"].values()]
        == [storage_of(as_array(one.tensor)).tobytes() for one in launch.outputs],
        "torch_npu has no arguments for this case",
    )
    # Without it, a check admits either order.
    order = case.get("attrs", {}).get("scale_order")
    return launch._replace(attrs=launch.attrs | {"scale_order": order}) if order else launch


class Run:
    """One process's part. Only the first rank runs what is no collective."""

    def __init__(self, chip: Chip, scratch: Path) -> None:
        self.chip, self.scratch = chip, scratch
        self.group = dist.group.WORLD if dist.is_initialized() else None
        self.rank: int = dist.get_rank() if self.group else 0
        self.ranks: int = dist.get_world_size() if self.group else 1
        self.hcom = ""
        if self.group:
            backend = self.group._get_backend(torch.device("npu"))
            self.hcom = backend.get_hccl_comm_name(self.rank)
        self.results: list[Result] = []

    def _reach(self, trial: Trial) -> tuple[Arguments, Launch, Plan]:
        if not trial.folder:
            raise CallError(trial.obstacle)
        chip = self.chip
        arguments = arguments_for(trial.folder, chip, self.rank, self.hcom)
        launch = CALLS[arguments.call].translate(chip, **arguments.values)
        require(launch.op == trial.op, "torch_npu runs no kernel for it")
        planned = plan_on_device(launch, chip, self.ranks)
        if trial.kind == "inferred" and not launch.team:
            launch = _pinned(launch, chip, trial.folder)
        return arguments, launch, planned

    def _save(self, trial: Trial, outcome: Outcome) -> str | None:
        saved = sum(one.op == trial.op and one.case is not None for one in self.results)
        if not outcome.case or (trial.kind == "edges" and saved >= MOST_SAVED):
            return None
        notice = _host.STAND_IN_NOTICE if _host.is_stand_in() else ""
        about = f"{trial.name} of the selftest. {notice}".strip()
        (self.scratch / "cases").mkdir(exist_ok=True)
        outcome.case.save(self.scratch / "cases" / trial.name, about, str(outcome.verdict))
        return f"cases/{trial.name}"

    def try_one(self, trial: Trial) -> Result:
        result = Result(trial.kind, trial.name, trial.op, "not_run", "", trial.by_hand)
        try:
            arguments, launch, planned = self._reach(trial)
        except Error as refusal:
            return result._replace(cause=str(refusal))
        given = attempt(lambda: _on_device(arguments), "torch_npu raised")
        share = given if isinstance(given, Outcome) else attempt(lambda: share_of(launch, given))
        if launch.team:
            outcome = judge_together(self.group, trial.name, share, self.chip, _TIMEOUT)
        else:
            outcome = judge([share], self.chip)
        return result._replace(
            status=outcome.status,
            cause=outcome.cause,
            call=arguments.call,
            kernel=planned.kernel,
            tiling_key=planned.tiling_key,
            report=None if outcome.verdict is None else str(outcome.verdict),
            case=self._save(trial, outcome) if outcome.status == "failed" else None,
        )

    def test(self, ops: Sequence[str]) -> None:
        """The collectives come first, so that no rank waits for the first one's other work."""
        for op in sorted(ops, key=lambda op: not is_collective(op)):
            if self.rank == 0 or is_collective(op):
                with TemporaryDirectory(dir=self.scratch) as folder:
                    for trial in trials_of(op, self.chip, self.ranks, Path(folder)):
                        self.results.append(self.try_one(trial))
        self.results.sort(key=lambda result: ops.index(result.op))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m ascq.torch_npu selftest", description=__doc__)
    parser.add_argument("--out", type=Path, metavar="FILE.zip", help="a new file for the archive")
    parser.add_argument("--soc", help="the chip, if not the one that the device names")
    parser.add_argument("--overflow-mode", choices=("inf_nan", "saturation"))
    parser.add_argument("--only", nargs="+", choices=operators(), metavar="OP", help="of these")
    parser.add_argument(
        "--stand-in", action="store_true", help="run on libascq's own calls, which proves nothing"
    )
    return parser


def _start_device(given: argparse.Namespace, undo: ExitStack) -> Chip:
    if given.stand_in:
        soc = given.soc or "ascend910b"
        undo.enter_context(install(soc, replace=True, overflow_mode=given.overflow_mode))
    try:
        require(given.stand_in or not _host.is_stand_in(), "torch_npu is libascq's stand-in")
        require(torch.npu.is_available(), "torch_npu finds no device")
    except CallError as absence:
        raise CallError(f"{absence}. The selftest needs an NPU, or else --stand-in") from None
    torch.npu.set_device(int(os.environ.get("LOCAL_RANK", 0)))
    torch.npu.set_compile_mode(jit_compile=False)
    torch.npu.config.allow_internal_format = True
    if int(os.environ.get("WORLD_SIZE", 1)) > 1 and not dist.is_initialized():
        dist.init_process_group("hccl")
        undo.callback(dist.destroy_process_group)
    return _host.device_chip(given.soc, given.overflow_mode)


def _selftest(given: argparse.Namespace, undo: ExitStack) -> int:
    chip = _start_device(given, undo)
    require_command()
    subject = "stand-in-for-" * given.stand_in + chip.soc
    path = given.out or Path(f"ascq-selftest-{subject}-{time.strftime('%Y%m%d-%H%M%S')}.zip")
    require(not os.path.lexists(path), "--out is {}, which exists already", path)
    require(
        path.parent.is_dir() and os.access(path.parent, os.W_OK),
        "--out is {}, but that is in no folder that can be written",
        path,
    )
    undo.enter_context(warnings.catch_warnings())
    warnings.simplefilter("ignore", CaveatWarning)
    run = Run(chip, Path(undo.enter_context(TemporaryDirectory())))
    run.test(list(dict.fromkeys(given.only or operators())))
    if run.rank:
        return 0
    device = "the CPU" if given.stand_in else torch.npu.get_device_name()
    head = _host.describe(chip) | {"device": device, "ranks": run.ranks}
    print(report_of(head, run.results))
    write_archive(path, head, run.results, run.scratch / "cases")
    print(f"written to {printable(str(path))}")
    return exit_status(run.results)


def selftest(arguments: Sequence[str]) -> int:
    """Returns the exit status: 1 if a case failed, else 2 if one that ran has no verdict."""
    given = _parser().parse_args(arguments)
    try:
        with ExitStack() as undo:
            return _selftest(given, undo)
    except (Error, OSError) as refusal:
        print(f"selftest: {refusal}", file=sys.stderr)
    except Exception:  # Python's own status, 1, would say that a case failed.
        traceback.print_exc()
    return 2
