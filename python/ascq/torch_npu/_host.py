"""What the host learns from the torch_npu in use: its chip, its versions, and its tensors."""

from __future__ import annotations

import importlib
import os
import platform
from contextlib import suppress
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only

from .._registry import info
from . import _chip
from ._errors import CallError, NotModelledError, require
from ._operands import FRACTAL_NZ, ND, mark_format

STAND_IN_NOTICE = "NO NPU RAN: libascq's own stand-in computed these results, on the CPU."

_PLAIN_FORMATS = 0, ND, 30
"""NCHW and NCDHW are what torch_npu calls ND with four and five dimensions."""


def device_package() -> Any:
    try:
        return importlib.import_module("torch_npu")
    except ImportError as failure:
        raise CallError(f"torch_npu cannot be imported: {failure}") from None


def is_stand_in() -> bool:
    return str(getattr(device_package(), "__version__", "")).endswith("+ascq")


def device_chip(soc: str | None, overflow_mode: str | None) -> _chip.Chip:
    """What is not given is asked of the device, which that may initialize."""
    if is_stand_in():
        chip = _chip.current
        mode = overflow_mode or chip.overflow_mode
        return _chip.chip_of(soc or chip.soc, chip.hardware_limits, mode)
    name = soc or torch.npu.get_device_name()
    require(
        bool(soc) or name != "Ascend910B",
        "the device is an Ascend910B without a digit, so a first-generation 910, which is not "
        "modelled",
    )
    chip = _chip.chip_of(name)
    is_forced = os.environ.get("INF_NAN_MODE_FORCE_DISABLE") == "1" and not chip.is_950
    return _chip.chip_of(chip.soc, True, overflow_mode or ("saturation" if is_forced else None))


def describe(chip: _chip.Chip | None) -> dict[str, Any]:
    """The head of a report."""
    package, cann = device_package(), None
    with suppress(Exception):  # Older ones lack it, and so does the stand-in.
        cann = package.utils.get_cann_version() or None
    return {
        "stand_in": is_stand_in(),
        "notice": STAND_IN_NOTICE if is_stand_in() else None,
        "soc": chip and chip.soc,
        "overflow_mode": chip and chip.overflow_mode,
        "versions": {
            "ascq": info().version,
            "python": platform.python_version(),
            "torch": str(torch.__version__),
            "torch_npu": getattr(package, "__version__", None),
            "CANN": cann,
        },
    }


def _as_integers(tensor: Tensor) -> Tensor:
    """PyTorch cannot copy all dtypes."""
    return tensor.view(getattr(torch, f"int{8 * tensor.element_size()}"))


def _is_on_device(tensor: Tensor) -> bool:
    return not tensor.is_cpu or is_stand_in()


def _empty_like(tensor: Tensor, device: str) -> Tensor:
    """With its strides and its format, if it can be read."""
    acl_format = int(device_package().get_npu_format(tensor)) if _is_on_device(tensor) else ND
    if acl_format not in (*_PLAIN_FORMATS, FRACTAL_NZ):
        raise NotModelledError(
            f"a tensor has the format {acl_format}, but only ND and FRACTAL_NZ are modelled"
        )
    # Packed 4-bit elements lie in strips of 8 words, but a copy would take them for strips of 16.
    if acl_format == FRACTAL_NZ and tensor.element_size() == 4:
        raise NotModelledError(
            f"a tensor of {tensor.dtype} is in FRACTAL_NZ, from which torch_npu may not copy it "
            "faithfully"
        )
    empty = torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype, device=device)
    return mark_format(empty, FRACTAL_NZ if acl_format == FRACTAL_NZ else ND)


def _copy(tensor: Tensor) -> Tensor:
    copy, strides = _empty_like(tensor, "cpu"), tensor.stride()
    distinct = tuple(slice(None if stride else 1) for stride in strides)
    # In the order of its memory a transposed view is whole, so the device rearranges nothing.
    order = sorted(range(tensor.ndim), key=lambda dim: -strides[dim])
    source = (tensor if all(strides) else tensor[distinct]).detach().permute(order).cpu()
    _as_integers(copy)[distinct].permute(order).copy_(_as_integers(source))
    return copy


def on_host(value: Any) -> Any:
    """Copies each tensor in it."""
    return tree_map_only(Tensor, _copy, value)


def without_data(value: Any) -> Any:
    return tree_map_only(Tensor, lambda tensor: _empty_like(tensor, "meta"), value)


def wait_for(value: Any) -> None:
    """Raises the device's faults. It waits for no other stream, which may be waiting for a peer."""
    tensors = [one for one in tree_leaves(value) if isinstance(one, Tensor)]
    for device in {one.device for one in tensors if _is_on_device(one)}:
        torch.npu.current_stream(device).synchronize()
