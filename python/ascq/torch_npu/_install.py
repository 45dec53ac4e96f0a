"""Stands in for the package torch_npu."""

from __future__ import annotations

import enum
import functools
import importlib.util
import sys
from collections.abc import Callable
from contextlib import ExitStack
from multiprocessing import spawn
from types import ModuleType
from typing import Any, Literal
from unittest.mock import patch

import torch

from . import _chip
from ._calls import CALLS, define_calls
from ._devices import has_device_name, new_module, put_module, redirect_npu, set_device_name
from ._dtypes import CONSTANTS
from ._errors import CallError, NotModelledError
from ._formats import define_gradients
from ._groups import redirect_hccl
from ._operands import FRACTAL_NZ, ND, format_of

Format = enum.IntEnum("Format", {"NCHW": 0, "ND": ND, "FRACTAL_NZ": FRACTAL_NZ})

_undo: ExitStack | None = None


def members(namespace: str) -> dict[str, Any]:
    """What torch_npu has and libascq models, with the calls of torch.ops.NAMESPACE."""
    calls = {
        name: getattr(getattr(torch.ops, namespace), name) for name in CALLS if "." not in name
    }
    return calls | CONSTANTS | {"Format": Format, "get_npu_format": format_of}


def stand_in_for(name: str) -> Callable[..., Any]:
    """Any other call exists, so that an import of it works, but fails when it is made."""
    cause = f"torch_npu.{name} is not modelled by libascq"
    if not name.lstrip("_").startswith("npu_"):
        raise AttributeError(cause)

    def refuse(*args: object, **kwargs: object) -> None:
        raise NotModelledError(cause)

    return refuse


def _refuse_to_hide(replace: bool) -> None:
    if hasattr(torch.ops.npu, "npu_quant_matmul"):
        raise CallError(
            "another torch_npu has defined its operators in this process, and cannot be replaced: "
            "call install(replace=True) before torch is used, with TORCH_DEVICE_BACKEND_AUTOLOAD=0"
        )
    # A bare folder of that name has no origin, and is no package.
    if not replace and (
        "torch_npu" in sys.modules or getattr(importlib.util.find_spec("torch_npu"), "origin", None)
    ):
        raise CallError("there is another torch_npu, which only install(replace=True) may hide")


@functools.cache
def _keep_operators_allocated() -> torch.library.Library:
    """A module that was imported under `install` holds bare pointers into the dispatcher.

    That frees an operator with its last registration, so one stays, for a device that is not used.
    """
    library = torch.library.Library("npu", "IMPL", "PrivateUse3")
    for name in CALLS:
        library.impl(name, torch.library.fallthrough_kernel)
    return library


def _torch_npu(npu: ModuleType) -> ModuleType:
    version = torch.__version__.partition("+")[0] + "+ascq"
    return new_module(
        "torch_npu", **members("npu"), npu=npu, __version__=version, __getattr__=stand_in_for
    )


def _install_chip(chip: _chip.Chip, device_name: bool) -> None:
    install(chip.soc, replace=True, device_name=device_name)
    _chip.current = chip


class _InstalledWhenUnpickled:
    def __reduce__(self) -> tuple[Any, ...]:
        return _install_chip, (_chip.current, has_device_name())


def _install_in_children(undo: ExitStack) -> None:
    """A spawned process unpickles this data before it imports the program again."""
    usual = spawn.get_preparation_data

    def with_installation(name: str) -> dict[str, Any]:
        return usual(name) | {"ascq": _InstalledWhenUnpickled()}

    undo.enter_context(patch.object(spawn, "get_preparation_data", with_installation))


class Installation:
    """As a context manager, it restores on exit what was there before."""

    def __init__(self) -> None:
        self._was_installed = _undo is not None
        self._chip, self._had_device_name = _chip.current, has_device_name()

    def __enter__(self) -> None:
        return None

    def __exit__(self, *exception: object) -> None:
        if not self._was_installed:
            uninstall()
        elif _undo is not None:
            set_device_name(self._had_device_name)
        _chip.current = self._chip


def install(
    soc: str = "ascend910b",
    *,
    replace: bool = False,
    hardware_limits: bool = True,
    overflow_mode: Literal["inf_nan", "saturation"] | None = None,
    device_name: bool = True,
) -> Installation:
    """Makes torch_npu, torch.ops.npu and the device "npu" compute on the CPU, as `soc` does.

    Another call changes the chip. A real torch_npu is hidden only with `replace`. Without
    `device_name`, PyTorch refuses the name "npu", and all its own operators are quicker.
    """
    global _undo
    chip = _chip.chip_of(soc, hardware_limits, overflow_mode)
    installation = Installation()
    if _undo is None:
        _refuse_to_hide(replace)
        with ExitStack() as undo:
            undo.callback(define_gradients(define_calls("npu"))._destroy)
            _keep_operators_allocated()
            npu = redirect_npu(undo)
            redirect_hccl(undo)
            _install_in_children(undo)
            put_module(undo, "torch_npu", _torch_npu(npu))
            put_module(undo, "torch_npu.npu", npu)
            _undo = undo.pop_all()
    set_device_name(device_name)
    _chip.current = chip
    return installation


def uninstall() -> None:
    """Undoes `install`. The calls of ascq.torch_npu itself go on, for the default chip."""
    global _undo
    if _undo is not None:
        undo, _undo = _undo, None
        undo.close()
    _chip.current = _chip.DEFAULT
