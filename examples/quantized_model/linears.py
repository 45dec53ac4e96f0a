"""Finds a model's linear layers, and puts other functions in their place."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, NamedTuple
from unittest.mock import patch

import torch
from schemes import Layer, Linear
from torch import Tensor


class Group(NamedTuple):
    """Modules that read one input, such as q, k and v. As in serving code, they are one layer."""

    modules: list[Any]
    layer: Layer


def linear_modules(model: Any) -> list[Any]:
    return [module for module in model.modules() if isinstance(module, torch.nn.Linear)]


def calibrate(model: Any, tokens: Tensor) -> list[Group]:
    amaxes = {module: torch.zeros(()) for module in linear_modules(model)}
    leaders: dict[Any, Any] = {}
    last_input = last_leader = None

    def observe(module: Any, x: Tensor) -> Tensor:
        nonlocal last_input, last_leader
        last_leader = leaders.setdefault(module, last_leader if x is last_input else module)
        last_input = x
        amaxes[last_leader].clamp_(min=x.abs().max())
        # Most CPUs multiply bfloat16 slowly.
        y = (x.float() @ module.weight.float().t()).bfloat16()
        return y if module.bias is None else y + module.bias

    with ExitStack() as undo:
        for module in amaxes:
            undo.enter_context(patch.object(module, "forward", partial(observe, module)))
        model(tokens[None])
    members: dict[Any, list[Any]] = {}
    for module in amaxes:
        members.setdefault(leaders.get(module, module), []).append(module)
    return [
        Group(modules, Layer(torch.cat([module.weight for module in modules]), amaxes[leader]))
        for leader, modules in members.items()
    ]


def _forwards(modules: list[Any], linear: Linear) -> list[Linear]:
    """The first to be called computes the outputs of all, and each takes its own."""
    widths = [module.out_features for module in modules]
    last_input, outputs = None, {}

    def forward(place: int, bias: Tensor | None, x: Tensor) -> Tensor:
        nonlocal last_input, outputs
        if x is not last_input or place not in outputs:
            *leading, inputs = x.shape
            y = linear(x.reshape(-1, inputs)).view(*leading, -1)
            outputs = dict(enumerate(y.split_with_sizes(widths, -1) if len(widths) > 1 else [y]))
        y = outputs.pop(place)
        last_input = x if outputs else None
        return y if bias is None else y + bias

    return [partial(forward, place, module.bias) for place, module in enumerate(modules)]


@contextmanager
def replaced(groups: list[Group], linears: list[Linear]) -> Iterator[None]:
    with ExitStack() as undo:
        for (modules, _), linear in zip(groups, linears):
            for module, forward in zip(modules, _forwards(modules, linear)):
                undo.enter_context(patch.object(module, "forward", forward))
        yield
