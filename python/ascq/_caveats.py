"""The library's warnings."""

import inspect
import warnings
from dataclasses import dataclass

from . import _c

_INNER = "ascq", "torch"


@dataclass(frozen=True)
class Caveat:
    """A reason why a pass proves little, or why an input seems a mistake. `id` is stable."""

    id: str
    words: str


class CaveatWarning(UserWarning):
    """A Caveat, from a function that has no verdict to put it in. Its text ends with "[id]"."""


def caveat_of(warning: _c.Warning) -> Caveat:
    return Caveat(_c.decode(warning.id), _c.decode(warning.words))


def warn(op: str, caveat: Caveat) -> None:
    """Blames the caller's own line, however deep in the package this is."""
    level, frame = 1, inspect.currentframe()
    while frame and str(frame.f_globals.get("__package__")).split(".")[0] in _INNER:
        level, frame = level + 1, frame.f_back
    warnings.warn(f"{op}: {caveat.words} [{caveat.id}]", CaveatWarning, stacklevel=level)
