"""One torch_npu call, translated into one of the registry's."""

from __future__ import annotations

from typing import Any, NamedTuple

import torch

from .._errors import Error
from .._prepared import Memo, Prepared
from .._run import plan
from .._tensors import Spec
from ._chip import Chip
from ._errors import CallError, require
from ._groups import Transport
from ._operands import Operand


class Team(NamedTuple):
    """The ranks of a collective."""

    hcom: str
    size: int | None
    """As the caller gives it, if the call has such an argument."""


class Launch(NamedTuple):
    """Making one reads no data, so it also serves tracing. Its outputs are not yet written."""

    op: str | None
    """None if `result` is complete, since the call runs no kernel."""
    inputs: dict[str, Operand | None]
    attrs: dict[str, object]
    outputs: tuple[Operand, ...]
    """In the operator's order."""
    result: Any
    """What torch_npu returns: the outputs' tensors, and perhaps some that stay empty."""
    team: Team | None = None


def done(result: Any) -> Launch:
    return Launch(None, {}, {}, (), result)


def specs_of(launch: Launch, as_on_device: bool = False) -> dict[str, Spec]:
    return {
        name: Spec(
            one.dtype, one.shape, "FRACTAL_NZ" if as_on_device and one.stands_for_nz else one.layout
        )
        for name, one in launch.inputs.items()
        if one
    }


def _prepare(launch: Launch, chip: Chip, threads: int, ranks: int) -> Prepared:
    assert launch.op
    options = chip.for_op(launch.op).options()
    options["ranks"] = ranks
    if any(one and one.stands_for_nz for one in launch.inputs.values()):
        plan(launch.op, specs_of(launch, as_on_device=True), launch.attrs, chip.soc, **options)
    options["threads"] = threads
    prepared = Prepared(launch.op, specs_of(launch), launch.attrs, chip.soc, options)
    # The library writes as many bytes as its plan says, so a disagreement must not get further.
    planned = [spec.nbytes for spec in prepared.outputs.values()]
    if planned != [one.tensor.nbytes for one in launch.outputs]:
        shapes = ", ".join(f"{one.dtype} {list(one.shape)}" for one in launch.outputs)
        kernels = ", ".join(map(str, prepared.outputs.values()))
        raise CallError(f"torch_npu would make room for {shapes}, but the kernel writes {kernels}")
    return prepared


_prepared: Memo[Prepared] = Memo()


def _run_with_team(prepared: Prepared, addresses: list[int], transport: Transport) -> None:
    try:
        prepared.run(addresses, transport.c)
    except Error:
        if transport.failure:
            raise transport.failure from None
        raise


def transport_of(team: Team) -> Transport:
    transport = Transport(team.hcom)
    ranks = transport.c.ranks
    require(
        team.size in (None, ranks), "world_size is {}, but the group has {} ranks", team.size, ranks
    )
    return transport


def _prepared_for(launch: Launch, chip: Chip, ranks: int) -> Prepared:
    """On as many threads as PyTorch has."""
    op, inputs, attrs, outputs, _, _ = launch
    sizes = torch.get_num_threads(), ranks
    key = op, chip, sizes, repr(attrs), *[one and one[1:] for one in (*inputs.values(), *outputs)]
    return _prepared.get(key) or _prepared.keep(key, _prepare(launch, chip, *sizes))


def compute(launch: Launch, chip: Chip) -> Prepared | None:
    """Fills the outputs, and returns what did that."""
    if not launch.op:
        return None
    transport = launch.team and transport_of(launch.team)
    prepared = _prepared_for(launch, chip, transport.c.ranks if transport else 1)
    given: list[Any] = [launch.inputs[name] for name in prepared.input_names]
    addresses = [one.tensor.data_ptr() for one in (*given, *launch.outputs)]
    if transport:
        _run_with_team(prepared, addresses, transport)
    else:
        prepared.run(addresses)
    return prepared
