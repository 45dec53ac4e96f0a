"""Inputs that suit a call, from a seed."""

from __future__ import annotations

from collections.abc import Mapping
from ctypes import byref, sizeof
from typing import TYPE_CHECKING, Any, Literal

from . import _c
from ._call import Attrs, Call, Options, index_by_name
from ._errors import InvalidError
from ._run import Buffer
from ._signals import interruptible
from ._tensors import Spec, Tensor, naming

if TYPE_CHECKING:
    from typing_extensions import Unpack


def _recipe(call: Call, seed: int, data: str, distributions: Mapping[str, str] | None) -> _c.Recipe:
    kind = _c.look_up(_c.lib.ascq_data_kind_parse, _c.encode("data", data))
    recipe = _c.Recipe(sizeof(_c.Recipe), kind, _c.integer("seed", seed, 64))
    for index, text in index_by_name(call.op, _c.lib.ascq_op_input, distributions).items():
        with naming(f"{call.name}: {call.input_name(index)}"):
            if index not in call.inputs:
                raise InvalidError("it has a distribution, but is not among the inputs")
            encoded = _c.encode("the distribution", text)
            _c.call(_c.lib.ascq_distribution_parse, encoded, byref(recipe.inputs[index]))
    return recipe


def _finish(buffer: Buffer) -> Any:
    """An array cannot say that it is in FRACTAL_NZ."""
    array, spec = buffer.finish(), buffer.spec
    return array if spec.layout == "ND" else Tensor(array, spec.dtype, spec.shape, spec.layout)


def generate(
    op: str,
    inputs: Mapping[str, Spec | None],
    attrs: Attrs | None = None,
    soc: str | None = None,
    *,
    seed: int = 0,
    data: Literal["default", "edges", "exact", "llm", "ties"] = "default",
    distributions: Mapping[str, str] | None = None,
    **options: Unpack[Options],
) -> dict[str, Any]:
    """Makes the inputs for `run`, with the bytes that `ascq gen` makes. A collective needs `ranks`.

    `distributions` overrides single inputs, as in {"x": "uniform:-1:1"}. See docs/data.md.
    """
    call = Call(op, inputs, attrs, soc, options)
    recipe = _recipe(call, seed, data, distributions)
    buffers = {}
    for index, specs in call.inputs.items():
        if not all(isinstance(spec, Spec) for spec in specs):
            raise InvalidError(f"{call.name}: {call.input_name(index)} must be an ascq.Spec")
        buffers[index] = [Buffer(spec, strip=call.strip(index)) for spec in specs]
        call.set_input(index, [buffer.storage for buffer in buffers[index]])
    with interruptible(call.options):
        _c.call(_c.lib.ascq_generate, byref(call.c), byref(recipe), byref(call.options))
    return {
        call.input_name(index): call.result([_finish(buffer) for buffer in ranks])
        for index, ranks in buffers.items()
    }
