"""Reads the arguments of a call that a device is about to run."""

import inspect
from functools import cache
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from . import _host
from ._calls import CALLS
from ._cases import plan_on_device
from ._chip import Chip
from ._dtypes import _SCALAR_TYPES
from ._errors import NotModelledError, require
from ._launch import Launch
from ._peers import group_of

_DTYPE_NUMBERS = {getattr(torch, name, None): number for number, name in _SCALAR_TYPES.items()}


@cache
def _signature(name: str) -> inspect.Signature:
    return inspect.signature(CALLS[name].translate)


def group_in(name: str, args: tuple[Any, ...]) -> Any:
    """That of a collective, or None."""
    names = list(_signature(name).parameters)[1:]
    return group_of(args[names.index("hcom")], args[0].device) if "hcom" in names else None


def _require_nz_experts(launch: Launch, chip: Chip) -> None:
    """The model takes ND for the same matrix, but this kernel reads strips whatever it is given."""
    if launch.op == "grouped_matmul_swiglu_quant" and not chip.is_950:
        weight = launch.inputs["weight"]
        require(
            weight is not None and (weight.stands_for_nz or weight.layout != "ND"),
            "weight is in ND, but this chip's kernel wants it in FRACTAL_NZ",
        )


def launch_of(name: str, chip: Chip, ranks: int, args: Any, kwargs: Any) -> Launch:
    """On copies of the tensors, which neither the device nor the program can change."""
    try:
        _signature(name).bind(chip, *args, **kwargs)
    except TypeError as mismatch:
        raise NotModelledError(f"this torch_npu has other arguments: {mismatch}") from None
    # An older torch_npu declares as a dtype what the translations take as its number.
    given = tree_map_only(torch.dtype, lambda one: _DTYPE_NUMBERS.get(one, one), (args, kwargs))
    # A trial without data spares the copy of weights for a call that gets no verdict.
    args, kwargs = _host.without_data(given)
    outline = CALLS[name].translate(chip, *args, **kwargs)
    require(bool(outline.op), "it runs no modelled kernel")
    plan_on_device(outline, chip, ranks)
    _require_nz_experts(outline, chip)
    args, kwargs = _host.on_host(given)
    return CALLS[name].translate(chip, *args, **kwargs)
