"""A model repeats each call thousands of times, and only the addresses change."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .._prepared import Prepared
from ._launch import Launch
from ._operands import format_of

_THEIR_OWN_WORDS = frozenset((type(None), bool, int, str, torch.dtype))


def describe(values: Iterable[Any], words: list[Hashable], tensors: list[Tensor]) -> None:
    """Appends all that a translation may look at to `words`, and each tensor to `tensors`."""
    for value in values:
        kind = type(value)
        if kind in _THEIR_OWN_WORDS:
            words.append(value)
        elif kind is list:
            words += list, len(value)
            describe(value, words, tensors)
        elif kind is float:
            # As numbers, the two zeros would be one key.
            words += float, value.hex()
        else:
            tensors.append(value)
            words += value.dtype, value.shape, value.stride(), format_of(value)


class Repeat(NamedTuple):
    prepared: Prepared
    places: list[int]
    """Of each input and output, among the call's tensors and then its results."""
    allocators: list[Callable[[], Tensor]]
    container: type | None
    """What holds the results, unless the call returns a tensor."""

    def run(self, tensors: list[Tensor]) -> Any:
        prepared, places, allocators, container = self
        results = [allocate() for allocate in allocators]
        tensors = tensors + results
        prepared.run([tensors[place].data_ptr() for place in places])
        return container(results) if container else results[0]


def _allocator(like: Tensor) -> Callable[[], Tensor]:
    """Of PyTorch's ways to an empty tensor, this has the quickest arguments."""
    return partial(
        torch.empty_strided, tuple(like.shape), like.stride(), dtype=like.dtype, device=like.device
    )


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
    places = inputs + [len(tensors) + place for place in outputs]
    return Repeat(prepared, places, list(map(_allocator, results)), container)
