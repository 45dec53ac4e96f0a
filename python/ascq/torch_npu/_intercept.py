"""Sees the calls of torch.ops.npu inside PyTorch's dispatcher, where all ways to them meet."""

import os
import threading
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import torch

Observer = Callable[[str, tuple[Any, ...], dict[str, Any], Callable[[], Any]], Any]
"""Takes a call's name, its arguments, and a function that makes it. Returns the result."""

# Every call of every thread passes this key, just before the device's kernel. A dispatch mode
# would slow all other operators too, miss other threads, and turn torch.compile off.
_KEY = "BackendSelect"

_state = threading.local()


def _kernel(name: str, observe: Observer) -> Callable[..., Any]:
    packet, _, overload = name.partition(".")
    op = getattr(getattr(torch.ops.npu, packet), overload or "default")
    below = torch._C._dispatch_keyset_full_after(getattr(torch.DispatchKey, _KEY))
    process = os.getpid()

    def kernel(keys: torch.DispatchKeySet, /, *args: Any, **kwargs: Any) -> Any:
        def make_call() -> Any:
            return op.redispatch(keys & below, *args, **kwargs)

        # torch_npu makes calls of its own, within a call and when a tensor is copied.
        is_inner = getattr(_state, "is_observing", False)
        if is_inner or keys.has(torch.DispatchKey.Meta) or os.getpid() != process:
            return make_call()
        _state.is_observing = True
        try:
            return observe(name, args, kwargs, make_call)
        finally:
            _state.is_observing = False

    never_compiled: Callable[..., Any] = torch.compiler.disable(kernel)
    return never_compiled


def intercept(undo: ExitStack, observe: Observer) -> None:
    library = torch.library.Library("npu", "IMPL")
    undo.callback(library._destroy)
    for full_name in torch._C._dispatch_get_all_op_names():
        name = full_name.removeprefix("npu::")
        # One that makes a tensor from no other uses the key itself.
        if full_name.startswith("npu::npu_") and not (
            torch._C._dispatch_has_kernel_for_dispatch_key(full_name, _KEY)
        ):
            library.impl(name, _kernel(name, observe), _KEY, with_keyset=True)
