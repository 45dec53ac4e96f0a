"""A launch with a device's results: its verdict, and the case folder that `ascq check` reopens."""

import json
import math
import shlex
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import torch

from .._call import find_op
from .._check import BEFORE_CALL, Verdict, check
from .._run import Plan, plan
from .._tensors import Spec, Tensor, as_array, storage_of
from ._chip import Chip
from ._errors import require
from ._launch import Launch, specs_of
from ._operands import Operand

_DEVICE_FOLDER = "device"


class Share(NamedTuple):
    """One rank's part of a call."""

    op: str
    attrs: dict[str, object]
    inputs: dict[str, Tensor]
    outputs: list[Tensor]


def plan_on_device(launch: Launch, chip: Chip, ranks: int) -> Plan:
    """Refuses what is not modelled in the device's formats. A case has its inputs in ND."""
    assert launch.op
    options = chip.for_op(launch.op).options()
    options["ranks"] = ranks if launch.team else 1
    return plan(launch.op, specs_of(launch, as_on_device=True), launch.attrs, chip.soc, **options)


def _stored(operand: Operand, tensor: torch.Tensor) -> Tensor:
    return Tensor(storage_of(as_array(tensor)), operand.dtype, operand.shape, operand.layout)


def _listed(result: Any) -> Sequence[Any]:
    return result if isinstance(result, (list, tuple)) else [result]


def _device_output(operand: Operand, launch: Launch, result: Any) -> Tensor:
    expected, given = _listed(launch.result), _listed(result)
    require(
        len(given) == len(expected),
        "torch_npu returned {} tensors, where the model has {}",
        len(given),
        len(expected),
    )
    ours = operand.tensor
    if not ours.numel():
        return _stored(operand, ours)
    theirs = next(one for one, own in zip(given, expected) if own is ours)
    # Which dtypes of one byte come as uint8 depends on the version.
    dtypes = {ours.dtype, theirs.dtype} - {torch.uint8}
    require(
        theirs.shape == ours.shape and theirs.nbytes == ours.nbytes and len(dtypes) <= 1,
        "torch_npu returned {} {}, where the model has {} {}",
        *(theirs.dtype, list(theirs.shape), ours.dtype, list(ours.shape)),
    )
    return _stored(operand, theirs)


def share_of(launch: Launch, result: Any) -> Share:
    """`result` is what the device returned, copied to the host."""
    assert launch.op
    return Share(
        launch.op,
        {name: value for name, value in launch.attrs.items() if value is not None},
        {name: _stored(one, one.tensor) for name, one in launch.inputs.items() if one},
        [_device_output(one, launch, result) for one in launch.outputs],
    )


def _in_json(value: object) -> object:
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


class Case:
    """The shares of all ranks."""

    def __init__(self, shares: Sequence[Share], chip: Chip) -> None:
        first = shares[0]
        require(
            all(
                one[:2] == first[:2] and one.inputs.keys() == first.inputs.keys()
                for one in shares[1:]
            ),
            "the ranks differ in their attributes or in the inputs that they give",
        )
        self.op, self.attrs, self.ranks = first.op, first.attrs, len(shares)
        self.is_collective = bool(find_op(self.op).collective)
        self.chip = chip.for_op(self.op)
        self.inputs = {name: [one.inputs[name] for one in shares] for name in first.inputs}
        self.plan: Plan = plan(
            self.op, self._ranked(self.inputs), self.attrs, chip.soc, **self.chip.options()
        )
        self.outputs = {
            name: [Tensor(one.outputs[i].data, spec.dtype, spec.shape) for one in shares]
            for i, (name, spec) in enumerate(self.plan.outputs.items())
        }

    def _ranked(self, tensors: dict[str, list[Tensor]]) -> dict[str, Any]:
        return {name: ranks if self.is_collective else ranks[0] for name, ranks in tensors.items()}

    def judge(self) -> Verdict:
        inputs, outputs = self._ranked(self.inputs), self._ranked(self.outputs)
        options = self.chip.options()
        options["threads"] = torch.get_num_threads()
        verdict = check(self.op, inputs, outputs, self.attrs, self.chip.soc, **options)
        # No reader of a saved report has the tensors that its last call names.
        return replace(verdict, report=verdict.report.partition(BEFORE_CALL)[0])

    def _file(self, name: str) -> str:
        return f"{name}.rank{{rank}}.bin" if self.is_collective else f"{name}.bin"

    def _entry(self, name: str, spec: Spec) -> dict[str, object]:
        return asdict(spec) | {"file": self._file(name)}

    def _write(self, folder: Path, about: str, report: str) -> None:
        for place, tensors in ((folder, self.inputs), (folder / _DEVICE_FOLDER, self.outputs)):
            place.mkdir()
            for name, ranks in tensors.items():
                for rank, tensor in enumerate(ranks):
                    (place / self._file(name).format(rank=rank)).write_bytes(tensor.data.data)
        fields = {
            "format": 1,
            "op": self.op,
            "soc": self.plan.soc,
            "overflow_mode": self.chip.overflow_mode,
            "no_hardware_limits": not self.chip.hardware_limits or None,
            "ranks": self.ranks if self.is_collective else None,
            "attrs": {name: _in_json(value) for name, value in self.attrs.items()},
            "inputs": {name: self._entry(name, one[0].spec) for name, one in self.inputs.items()},
            "about": about,
        }
        given = {name: value for name, value in fields.items() if value is not None}
        (folder / "case.json").write_text(json.dumps(given, indent=2) + "\n")
        (folder / "verdict.txt").write_text(f"{about}\n{report}\n", encoding="utf-8")

    def save(self, folder: Path, about: str, report: str) -> None:
        """`folder` is new, and appears whole or not at all."""
        with TemporaryDirectory(prefix=".unfinished-", dir=folder.parent) as scratch:
            self._write(Path(scratch, "case"), about, report)
            Path(scratch, "case").rename(folder)


def command_to_reopen(folder: Path) -> str:
    return shlex.join(["ascq", "check", str(folder), "--actual", str(folder / _DEVICE_FOLDER)])
