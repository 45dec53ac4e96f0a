"""torch_npu's quantized calls, computed on a CPU as an NPU computes them. See docs/torch_npu.md."""

from typing import Any

from . import _collectives, _formats, _matmuls, _quantizers  # noqa: F401
from ._audit import Audit, audit
from ._calls import define_calls
from ._errors import CallError, NotModelledError
from ._install import install, members, stand_in_for, uninstall

_library = _formats.define_gradients(define_calls("ascq"))
globals().update(members("ascq"))

__all__ = ["Audit", "CallError", "NotModelledError", "audit", "install", "uninstall"]


def __getattr__(name: str) -> Any:
    return stand_in_for(name)
