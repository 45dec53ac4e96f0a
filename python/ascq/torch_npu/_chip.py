"""The chip that the calls stand for."""

from __future__ import annotations

from typing import NamedTuple

from .. import _c
from .._call import Options, c_options, find_op


class Chip(NamedTuple):
    soc: str
    hardware_limits: bool = True
    overflow_mode: str | None = None

    @property
    def is_950(self) -> bool:
        return self.soc == "ascend950"

    def for_op(self, op: str) -> Chip:
        """An operator without a chip has no mode: its translation makes that an attribute."""
        return self if find_op(op).default_soc else self._replace(overflow_mode=None)

    def options(self) -> Options:
        given: Options = {"hardware_limits": self.hardware_limits}
        given["overflow_mode"] = self.overflow_mode  # type: ignore[typeddict-item]
        return given


def chip_of(soc: str, hardware_limits: bool = True, overflow_mode: str | None = None) -> Chip:
    """Takes any name that `--soc` takes, and refuses the others."""
    chip = Chip(soc, hardware_limits, overflow_mode)
    return chip._replace(soc=_c.name(_c.lib.ascq_soc_name, c_options(soc, chip.options()).soc))


DEFAULT = Chip("ascend910b")
current = DEFAULT
