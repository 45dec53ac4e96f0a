"""The calls as PyTorch operators, with kernels for the CPU and for tracing."""

import inspect
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves

from .._errors import HardwareLimitError, InvalidError
from .._prepared import Memo
from . import _chip
from ._errors import CallError, require
from ._launch import Launch, compute
from ._repeats import Repeat, describe, repeat_of

Translation = TypeVar("Translation", bound=Callable[..., Launch])


class NpuCall(NamedTuple):
    schema: str
    translate: Callable[..., Launch]
    """Takes the chip, and then the call's own arguments."""


CALLS: dict[str, NpuCall] = {}
"""By torch_npu's name, with an overload's after a dot."""

_SCHEMA_TYPES = {
    "list[Tensor]": "Tensor[]",
    "list[int]": "int[]",
    "torch.dtype": "ScalarType",
    **{kind: kind for kind in ("Tensor", "bool", "int", "float", "str")},
}
"""By the text of an annotation, since Python 3.9 cannot evaluate `int | None`."""
_SCHEMA_TYPES |= {f"{kind} | None": f"{text}?" for kind, text in _SCHEMA_TYPES.items()}


def _schema(name: str, translate: Callable[..., Launch], returns: str) -> str:
    words: list[str] = []
    for parameter in list(inspect.signature(translate).parameters.values())[1:]:
        if parameter.kind == parameter.KEYWORD_ONLY and "*" not in words:
            words.append("*")
        default = "" if parameter.default is parameter.empty else f"={parameter.default!r}"
        # torch_npu renames op-plugin's `self` when it defines a call.
        known_as = "input" if parameter.name == "self" else parameter.name
        words.append(f"{_SCHEMA_TYPES[parameter.annotation]} {known_as}{default}")
    return f"{name}({', '.join(words)}) -> {returns}"


def npu_call(returns: str, name: str = "") -> Callable[[Translation], Translation]:
    """Enters a translation, whose signature is torch_npu's."""

    def enter(translate: Translation) -> Translation:
        own = name or translate.__name__
        CALLS[own] = NpuCall(_schema(own, translate, returns), translate)
        return translate

    return enter


_repeats: Memo[Repeat] = Memo()


def _compute(translate: Callable[..., Launch], chip: _chip.Chip, args: Any, kwargs: Any) -> Any:
    words: list[Hashable] = [translate, chip, torch.get_num_threads(), tuple(kwargs)]
    tensors: list[Tensor] = []
    describe((*args, *kwargs.values()), words, tensors)
    key = tuple(words)
    if repeat := _repeats.get(key):
        return repeat.run(tensors)
    launch = translate(chip, *args, **kwargs)
    prepared = compute(launch, chip)
    if prepared and not launch.team and (repeat := repeat_of(launch, prepared, tensors)):
        _repeats.keep(key, repeat)
    return launch.result


def _trace(translate: Callable[..., Launch], chip: _chip.Chip, args: Any, kwargs: Any) -> Any:
    # One tensor on "meta" brings the call here, and the results would hold nothing.
    given = tree_leaves((args, kwargs))
    devices = {one.device.type for one in given if isinstance(one, Tensor)}
    require(len(devices) == 1, "the tensors are on {}, but need one device", sorted(devices))
    return translate(chip, *args, **kwargs).result


def _kernel(name: str, make: Callable[..., Any]) -> Callable[..., Any]:
    translate = CALLS[name].translate

    def kernel(*args: Any, **kwargs: Any) -> Any:
        chip = _chip.current
        try:
            return make(translate, chip, args, kwargs)
        except InvalidError as refusal:
            kind = type(refusal) if isinstance(refusal, CallError) else CallError
            hint = "; see hardware_limits of install" * isinstance(refusal, HardwareLimitError)
            raise kind(f"{name.partition('.')[0]} on {chip.soc}: {refusal}{hint}") from None

    return kernel


def define_calls(namespace: str) -> torch.library.Library:
    """Makes torch.ops.NAMESPACE.*, for as long as the result lives."""
    library = torch.library.Library(namespace, "FRAGMENT")
    # Strides say which operands are transposed, so a compiler must keep them.
    tag = getattr(torch.Tag, "needs_exact_strides", torch.Tag.needs_fixed_stride_order)
    for name, call in CALLS.items():
        library.define(call.schema, tags=(tag,))
        library.impl(name, _kernel(name, _compute), "CPU")
        torch.library.register_fake(f"{namespace}::{name}", _kernel(name, _trace), lib=library)
    return library
