"""Makes the device "npu" another name for the CPU."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any
from unittest.mock import patch

import torch
from torch.overrides import TorchFunctionMode

from . import _chip

_DEVICE_NAMES = {
    "ascend910b": "Ascend910B4",
    "ascend910_93": "Ascend910_9391",
    "ascend950": "Ascend950",
}


def _is_npu(value: Any) -> bool:
    """A bare number, as from current_device, is a device of the accelerator."""
    return type(value) is int or (isinstance(value, str) and value.partition(":")[0] == "npu")


_PLACE_OF_DEVICE = {torch.Tensor.to: 1, torch._C._nn._parse_to: 0, torch.device: 0}


class _NpuIsCpu(TorchFunctionMode):
    """PyTorch's own way to name a new device cannot be undone, and would need a real one."""

    is_on = False
    """No thread can take another out of a mode, so `uninstall` switches all of them off."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        # Every operator and attribute of a tensor comes here, so the usual case is first.
        if not kwargs and func not in _PLACE_OF_DEVICE:
            return func(*args)
        kwargs = kwargs or {}
        if not _NpuIsCpu.is_on:
            return func(*args, **kwargs)
        place = _PLACE_OF_DEVICE.get(func, len(args))
        if func is torch.device:
            if _is_npu(args[0] if args else kwargs.get("type")):
                return func("cpu")
        elif place < len(args) and _is_npu(args[place]):
            args = *args[:place], "cpu", *args[place + 1 :]
        if "device" in kwargs and _is_npu(kwargs["device"]):
            kwargs = kwargs | {"device": "cpu"}
        return func(*args, **kwargs)


def new_module(name: str, **members: object) -> ModuleType:
    module = ModuleType(name, "libascq's stand-in, which computes on the CPU.")
    module.__spec__, module.__path__ = ModuleSpec(name, None, is_package=True), []
    vars(module).update(members)
    return module


def _do_nothing(*args: object, **kwargs: object) -> None:
    return None


class _Event(torch.cpu.Event):
    """It has no elapsed_time: a CPU's time says nothing of an NPU's."""

    __init__ = _do_nothing


class _Stream(torch.cpu.Stream):
    __init__ = synchronize = _do_nothing

    def record_event(self, event: _Event | None = None) -> Any:
        return event or _Event()


def _to_npu(
    tensor: torch.Tensor, device: object = None, non_blocking: bool = False, **kwargs: Any
) -> torch.Tensor:
    return tensor.to("cpu", **kwargs)


def _npu_module() -> ModuleType:
    """torch.npu. All work is done when a call returns, so there is nothing to wait for."""
    only_stream = _Stream()
    return new_module(
        "torch.npu",
        Event=_Event,
        Stream=_Stream,
        stream=lambda stream: nullcontext(),
        **dict.fromkeys(("current_stream", "default_stream"), lambda device=None: only_stream),
        **dict.fromkeys(
            ("init", "set_device", "synchronize", "empty_cache", "set_compile_mode"), _do_nothing
        ),
        **dict.fromkeys(("manual_seed", "manual_seed_all"), torch.default_generator.manual_seed),
        **dict.fromkeys(("is_available", "is_initialized", "is_bf16_supported"), lambda: True),
        device_count=lambda: 1,
        current_device=lambda: 0,
        device=lambda device: nullcontext(),
        get_device_name=lambda device=None: _DEVICE_NAMES.get(_chip.current.soc, _chip.current.soc),
        config=new_module("torch.npu.config", allow_internal_format=True),
    )


def _starting_in_mode(
    start: Callable[[threading.Thread], None],
) -> Callable[[threading.Thread], None]:
    """A mode belongs to a thread."""

    def start_in_mode(thread: threading.Thread) -> None:
        run = thread.run

        def run_in_mode() -> None:
            del thread.run
            with _NpuIsCpu():
                run()

        if _NpuIsCpu.is_on:
            thread.run = run_in_mode  # type: ignore[method-assign]
        start(thread)

    return start_in_mode


def has_device_name() -> bool:
    return _NpuIsCpu.is_on


def set_device_name(is_known: bool) -> None:
    """Whether PyTorch takes "npu" for a device. Other modes, such as that of set_default_device,
    keep their order."""
    _NpuIsCpu.is_on = is_known
    modes = torch.overrides._get_current_function_mode_stack()
    if is_known and not any(isinstance(mode, _NpuIsCpu) for mode in modes):
        torch.overrides._push_mode(_NpuIsCpu())
    elif not is_known:
        for mode in reversed([torch.overrides._pop_mode() for _ in modes]):
            if not isinstance(mode, _NpuIsCpu):
                torch.overrides._push_mode(mode)


def put_module(undo: ExitStack, name: str, module: ModuleType) -> None:
    if name in sys.modules:
        undo.callback(sys.modules.__setitem__, name, sys.modules[name])
    undo.callback(sys.modules.pop, name, None)
    sys.modules[name] = module


def redirect_npu(undo: ExitStack) -> ModuleType:
    """Returns torch.npu."""
    npu = _npu_module()
    put_module(undo, "torch.npu", npu)
    for owner, name, member in (
        (torch, "npu", npu),
        (torch.Tensor, "npu", _to_npu),
        (torch.Tensor, "is_npu", torch.Tensor.is_cpu),
        (torch.nn.Module, "npu", lambda self, device=None: self),
        (threading.Thread, "start", _starting_in_mode(threading.Thread.start)),
    ):
        undo.enter_context(patch.object(owner, name, member, create=True))
    undo.callback(set_device_name, False)
    return npu
