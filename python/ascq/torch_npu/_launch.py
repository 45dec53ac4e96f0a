"""One torch_npu call, translated into one of the registry's."""

from typing import Any, NamedTuple

import torch

from .._prepared import Memo, Prepared
from .._run import plan
from .._tensors import Spec
from ._chip import Chip
from ._errors import CallError
from ._operands import Operand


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


def _prepare(launch: Launch, chip: Chip, threads: int) -> Prepared:
    assert launch.op
    options = chip.options()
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


def compute(launch: Launch, chip: Chip) -> Any:
    """Fills the outputs, on as many threads as PyTorch has."""
    op, inputs, attrs, outputs, result = launch
    if op:
        threads = torch.get_num_threads()
        operands = [one and one[1:] for one in (*inputs.values(), *outputs)]
        key = op, chip, threads, repr(attrs), *operands
        prepared = _prepared.get(key) or _prepared.keep(key, _prepare(launch, chip, threads))
        given: list[Any] = [inputs[name] for name in prepared.input_names]
        prepared.run([one.tensor.data_ptr() for one in (*given, *outputs)])
    return result
