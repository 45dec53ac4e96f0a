"""Brings the ranks' shares of a collective to its first rank, and the verdict back to all."""

from __future__ import annotations

import pickle
from contextlib import suppress
from datetime import timedelta
from typing import Any
from weakref import WeakKeyDictionary

import torch
import torch.distributed as dist
from torch.distributed import distributed_c10d as c10d

from ._cases import Share
from ._chip import Chip
from ._errors import CallError, require
from ._outcomes import Outcome, judge, not_checked


def group_of(hcom: str, device: torch.device) -> Any:
    for group in list(c10d._world.pg_names):
        with suppress(RuntimeError, AttributeError):  # It is not one of HCCL.
            backend = group._get_backend(device)
            if backend.get_hccl_comm_name(dist.get_rank(), init_comm=False) == hcom:
                return group
    raise CallError(f"hcom is {hcom!r}, which is the name of no process group")


class _Peers:
    """A gloo group beside one of the program's. torch.distributed does not learn of it, since
    new_group needs all processes, and would change the names of the program's later groups."""

    def __init__(self) -> None:
        self._gloo: Any = None
        self._breakdown: Outcome | None = None

    def _send(self, value: object, to: int, timeout: timedelta) -> None:
        data = torch.frombuffer(bytearray(pickle.dumps(value)), dtype=torch.uint8)
        for message in (torch.tensor([len(data)], device="cpu"), data):
            self._gloo.send([message], to, 0).wait(timeout)

    def _receive(self, source: int, timeout: timedelta) -> Any:
        size = torch.zeros(1, dtype=torch.int64, device="cpu")
        self._gloo.recv([size], source, 0).wait(timeout)
        data = torch.empty(int(size), dtype=torch.uint8, device="cpu")
        self._gloo.recv([data], source, 0).wait(timeout)
        return pickle.loads(data.numpy().data)

    def _judge(
        self, group: Any, turn: object, share: Share | Outcome, chip: Chip, timeout: timedelta
    ) -> Outcome:
        if self._gloo is None:
            store = dist.PrefixStore("ascq", c10d._get_process_group_store(group))
            self._gloo = dist.ProcessGroupGloo(store, group.rank(), group.size(), timeout)
        if group.rank():
            self._send((turn, share), 0, timeout)
            answer: Outcome = self._receive(0, timeout)
            return answer
        others = range(1, group.size())
        turns, shares = zip((turn, share), *(self._receive(r, timeout) for r in others))
        require(set(turns) == {turn}, "the ranks chose different calls to check")
        outcome = judge(shares, chip)
        for rank in others:
            self._send(outcome._replace(case=None), rank, timeout)
        return outcome

    def judge(
        self, group: Any, turn: object, share: Share | Outcome, chip: Chip, timeout: timedelta
    ) -> Outcome:
        """Once the ranks are out of step they stay so, and nobody waits again."""
        if self._breakdown is None:
            try:
                return self._judge(group, turn, share, chip, timeout)
            except Exception as failure:
                self._breakdown = not_checked(failure, "another rank did not join the check")
                self._gloo = None
        return self._breakdown


_peers: WeakKeyDictionary[Any, _Peers] = WeakKeyDictionary()


def judge_together(
    group: Any, turn: object, share: Share | Outcome, chip: Chip, seconds: float
) -> Outcome:
    """Every rank of `group` must call it, with the same `turn`, which names the call."""
    peers = _peers.setdefault(group, _Peers())
    return peers.judge(group, turn, share, chip, timedelta(seconds=seconds))
