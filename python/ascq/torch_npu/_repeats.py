"""A model repeats each call thousands of times, and only the addresses change."""

from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .._prepared import Prepared
from ._launch import Launch
from ._operands import format_of


def describe(values: Iterable[Any], tensors: list[Tensor]) -> Hashable:
    """All that a translation may look at. Appends the tensors among the values to `tensors`."""
    words: list[Hashable] = []
    for value in values:
        if isinstance(value, Tensor):
            tensors.append(value)
            words.append((value.dtype, value.shape, value.stride(), format_of(value)))
        elif isinstance(value, list):
            words.append(describe(value, tensors))
        else:
            # As numbers, the two zeros would be one key.
            words.append(value.hex() if isinstance(value, float) else value)
    return tuple(words)


class Repeat(NamedTuple):
    prepared: Prepared
    inputs: list[int]
    """The place of each among the call's tensors."""
    results: list[tuple[tuple[int, ...], torch.dtype]]
    outputs: list[int]
    """The place of each among the results."""
    container: type | None
    """What holds the results, unless the call returns a tensor."""

    def run(self, tensors: list[Tensor]) -> Any:
        prepared, inputs, specs, outputs, container = self
        results = [tensors[0].new_empty(shape, dtype=dtype) for shape, dtype in specs]
        addresses = [tensors[place].data_ptr() for place in inputs]
        prepared.run(addresses + [results[place].data_ptr() for place in outputs])
        return container(results) if container else results[0]


def _places(operands: Iterable[Any], tensors: list[Tensor]) -> list[int] | None:
    """None if an operand is a copy, or if two tensors begin at one address."""
    place_of = {tensor.data_ptr(): place for place, tensor in enumerate(tensors)}
    addresses = [operand.tensor.data_ptr() for operand in operands]
    if len(place_of) < len(tensors) or not all(one and one in place_of for one in addresses):
        return None
    return [place_of[address] for address in addresses]


def repeat_of(launch: Launch, prepared: Prepared, tensors: list[Tensor]) -> Repeat | None:
    """None unless the kernel alone does the call, on the arguments' own memory."""
    container = None if isinstance(launch.result, Tensor) else type(launch.result)
    results = list(launch.result) if container else [launch.result]
    inputs = _places([launch.inputs[name] for name in prepared.input_names], tensors)
    outputs = _places(launch.outputs, results)
    if inputs is None or outputs is None:
        return None
    if any(result.numel() for place, result in enumerate(results) if place not in outputs):
        return None
    specs = [(tuple(result.shape), result.dtype) for result in results]
    return Repeat(prepared, inputs, specs, outputs, container)
