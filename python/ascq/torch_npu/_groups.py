"""The collectives' ranks are those of a torch.distributed group, over gloo in place of HCCL."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any
from unittest.mock import patch

import torch
import torch.distributed as dist
from torch.distributed import distributed_c10d as c10d

from .. import _c
from ._errors import CallError

_TAG = 0xA5C0


def group_named(hcom: str) -> Any:
    for group, name in c10d._world.pg_names.items():
        if name == hcom:
            return group
    raise CallError(
        f"hcom is {hcom!r}, but it must name a process group, as get_hccl_comm_name does"
    )


def _bytes_at(address: int, size: int) -> torch.Tensor:
    return torch.frombuffer((ctypes.c_uint8 * size).from_address(address), dtype=torch.uint8)


class Transport:
    """An ascq_transport. It finds its group anew each time, and so keeps none alive."""

    def __init__(self, hcom: str) -> None:
        self.hcom = hcom
        self.failure: BaseException | None = None
        group = group_named(hcom)
        self.c = _c.Transport(
            ctypes.sizeof(_c.Transport),
            group.rank(),
            group.size(),
            None,
            _c.Exchange(self._exchange),
        )

    def _exchange(
        self,
        context: None,
        to: int,
        sent: int,
        sent_bytes: int,
        source: int,
        received: int,
        received_bytes: int,
    ) -> bool:
        try:
            group = group_named(self.hcom)
            works = [group.send([_bytes_at(sent, sent_bytes)], to, _TAG)] if sent_bytes else []
            if received_bytes:
                works.append(group.recv([_bytes_at(received, received_bytes)], source, _TAG))
            for work in works:
                work.wait()
        except BaseException as failure:  # ctypes would print it, and go on.
            self.failure = failure
            return False
        return True


def _over_gloo(function: Callable[..., Any], position: int) -> Callable[..., Any]:
    """`position` is that of its argument `backend`."""

    def renamed(backend: object) -> object:
        return "gloo" if isinstance(backend, str) and "hccl" in backend.lower() else backend

    @functools.wraps(function)
    def call(*args: object, **kwargs: object) -> Any:
        if "backend" in kwargs:
            kwargs["backend"] = renamed(kwargs["backend"])
        return function(
            *(renamed(value) if i == position else value for i, value in enumerate(args)), **kwargs
        )

    return call


def _comm_name(owner: Any, rank: int = 0, init_comm: bool = True) -> str:
    """`owner` is a group, or its back end."""
    cpu = torch.device("cpu")
    names = c10d._world.pg_names
    return str(
        next(name for group, name in names.items() if owner in (group, group._get_backend(cpu)))
    )


def redirect_hccl(undo: ExitStack) -> None:
    for name, position in (("init_process_group", 0), ("new_group", 2)):
        redirected = _over_gloo(getattr(c10d, name), position)
        for module in (dist, c10d):
            undo.enter_context(patch.object(module, name, redirected))
    for kind in (dist.ProcessGroup, dist.ProcessGroupGloo):
        undo.enter_context(patch.object(kind, "get_hccl_comm_name", _comm_name, create=True))
