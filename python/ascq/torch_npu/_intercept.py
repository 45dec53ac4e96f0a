"""Sees the calls of torch.ops.npu inside PyTorch's dispatcher, where all ways to them meet."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch

from ._errors import require

Observer = Callable[[str, tuple[Any, ...], dict[str, Any], Callable[[], Any]], Any]
"""Takes a call's name, its arguments, and a function that makes it. Returns the result."""

# Every call of every thread passes this key, just before the device's kernel. A dispatch mode
# would slow all other operators too, miss other threads, and turn torch.compile off.
_KEY = "BackendSelect"

_libraries: list[torch.library.Library] = []
_observers: dict[int, Observer] = {}
"""By process, since a forked child inherits the kernels."""
_state = threading.local()


def _kernel(name: str) -> Callable[..., Any]:
    packet, _, overload = name.partition(".")
    below = torch._C._dispatch_keyset_full_after(getattr(torch.DispatchKey, _KEY))

    def kernel(keys: torch.DispatchKeySet, /, *args: Any, **kwargs: Any) -> Any:
        def make_call() -> Any:
            # Found only now: the dispatcher also lists names that nobody has defined.
            op = getattr(getattr(torch.ops.npu, packet), overload or "default")
            return op.redispatch(keys & below, *args, **kwargs)

        observe = _observers.get(os.getpid())
        # torch_npu makes calls of its own, within a call and when a tensor is copied.
        is_inner = getattr(_state, "is_observing", False)
        if not observe or is_inner or keys.has(torch.DispatchKey.Meta):
            return make_call()
        _state.is_observing = True
        try:
            return observe(name, args, kwargs, make_call)
        finally:
            _state.is_observing = False

    never_compiled: Callable[..., Any] = torch.compiler.disable(kernel)
    return never_compiled


def _add_kernels() -> None:
    _libraries.append(torch.library.Library("npu", "IMPL"))
    for full_name in torch._C._dispatch_get_all_op_names():
        name = full_name.removeprefix("npu::")
        # The key is taken by an earlier audit, or by a call that makes a tensor from no other.
        if full_name.startswith("npu::npu_") and not (
            torch._C._dispatch_has_kernel_for_dispatch_key(full_name, _KEY)
        ):
            _libraries[-1].impl(name, _kernel(name), _KEY, with_keyset=True)


@contextmanager
def intercept(observe: Observer) -> Iterator[None]:
    process = os.getpid()
    is_first = _observers.setdefault(process, observe) is observe
    require(is_first, "another audit is running in this process")
    try:
        _add_kernels()
        yield
    finally:
        del _observers[process]
        # PyTorch would free a kernel under a thread that is about to enter it. So with other
        # threads the kernels stay, and only hand their calls on.
        while _libraries and threading.active_count() == 1:
            _libraries.pop()._destroy()
