"""Timing one row: its contenders take turns, and each ratio is of two times from one round."""

from __future__ import annotations

import ctypes
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_limits

import ascq

Work = Callable[[], Any]

OURS = "libascq"
IN_PLACE = "libascq, outputs reused"
LIMIT = "limit"
ONE_THREAD = "one thread"

MOST_ROUNDS = 9
FEWEST_ROUNDS = 3
SECONDS_A_CONTENDER = 1.0
ENOUGH_OF_THE_LIMIT = 0.8
MEMORY_BOUND_FROM = 0.5
TWO_THREAD_TARGET = 1.7
COMPARED_ELEMENTS = 1 << 16


@dataclass(frozen=True)
class Settings:
    quick: bool
    threads: int

    @staticmethod
    def for_this_machine(quick: bool) -> Settings:
        threads = ascq.info().threads
        torch.set_num_threads(threads)
        torch.set_grad_enabled(False)
        threadpool_limits(threads)
        return Settings(quick, threads)

    def rows(self, count: int) -> int:
        return count // 32 if self.quick else count


@dataclass
class Row:
    """Each contender returns its first output, and the peers' must be near `expected`."""

    ours: Work
    in_place: Callable[[int], Any]
    """The C call alone, into outputs that exist, on so many threads."""
    expected: Any
    moved_bytes: int = 0
    """What the call reads and writes; 0 where arithmetic bounds it, and the limit says nothing."""
    peers: dict[str, Work] = field(default_factory=dict)
    targets: dict[str, float] = field(default_factory=dict)
    """The least ratio to a peer or to the limit."""
    tolerance: float = 0.01
    """Of the root mean square of a peer's difference, over that of `expected`."""
    is_random: bool = False
    """Then only the distributions of the values are compared."""
    pause: float = 0.01
    """Before each turn, so that the last contender's threads have stopped spinning."""
    shares: dict[str, float] = field(default_factory=dict)
    """The part of the work that a very slow peer does. Its time is scaled up."""
    call: Any = None
    """The operator, its inputs, its attributes and the chip."""


@dataclass(frozen=True)
class Ratio:
    """How many times as fast as another libascq is: the median, and the least and most."""

    median: float
    low: float
    high: float
    target: float | None

    @property
    def met(self) -> bool:
        return self.target is None or self.median >= self.target


@dataclass(frozen=True)
class Result:
    name: str
    seconds: dict[str, list[float]]
    ratios: dict[str, Ratio]
    missed: list[str]
    failed_peers: dict[str, str]


def first_values(output: Any) -> ascq.Array:
    if isinstance(output, torch.Tensor):
        output = output.flatten()[:COMPARED_ELEMENTS].float().numpy()
    if isinstance(output, ascq.Tensor):
        output = output.numpy()
    return np.asarray(output).flat[:COMPARED_ELEMENTS].astype(np.float64)


def require_near(name: str, output: Any, row: Row) -> None:
    expected, given = first_values(row.expected), first_values(output)
    if row.is_random:
        expected, given = np.sort(expected), np.sort(given)
    distance = np.linalg.norm(given - expected) / np.linalg.norm(expected)
    if not distance <= row.tolerance:
        raise SystemExit(f"{name} computes something else: it is off by {distance:.3g}")


def copier(size: int, threads: int, pool: ThreadPoolExecutor) -> Work:
    source, target = np.ones(size, np.uint8), np.ones(size, np.uint8)
    share = size // threads

    def copy_share(index: int) -> None:
        start = index * share
        ctypes.memmove(target.ctypes.data + start, source.ctypes.data + start, share)

    def copy() -> None:
        others = pool.map(copy_share, range(1, threads))
        copy_share(0)
        list(others)

    return copy


def take_turns(contenders: dict[str, Work], pause: float, rounds: int) -> dict[str, list[float]]:
    """A slow contender leaves after the first rounds."""
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    for turn in range(rounds):
        for name, work in contenders.items():
            if turn < FEWEST_ROUNDS or sum(seconds[name]) < SECONDS_A_CONTENDER:
                time.sleep(pause)
                start = time.perf_counter()
                work()
                seconds[name].append(time.perf_counter() - start)
    return seconds


def ratio(theirs: list[float], ours: list[float], target: float | None) -> Ratio:
    by_round = [their / our for their, our in zip(theirs, ours)]
    return Ratio(statistics.median(by_round), min(by_round), max(by_round), target)


def judge(row: Row, seconds: dict[str, list[float]], threads: int) -> dict[str, Ratio]:
    ratios = {
        name: ratio(seconds[name], seconds[OURS], row.targets.get(name))
        for name in row.peers
        if name in seconds
    }
    if LIMIT in seconds:
        ratios[LIMIT] = ratio(seconds[LIMIT], seconds[IN_PLACE], row.targets.get(LIMIT))
    if ONE_THREAD in seconds:
        is_judged = threads == 2 and not (
            LIMIT in ratios and ratios[LIMIT].median >= MEMORY_BOUND_FROM
        )
        target = TWO_THREAD_TARGET if is_judged else None
        ratios[ONE_THREAD] = ratio(seconds[ONE_THREAD], seconds[IN_PLACE], target)
    return ratios


def measure(name: str, row: Row, settings: Settings) -> Result:
    contenders: dict[str, Work] = {OURS: row.ours, IN_PLACE: lambda: row.in_place(settings.threads)}
    if settings.threads > 1:
        contenders[ONE_THREAD] = lambda: row.in_place(1)
    for work in contenders.values():
        work()
    failed = {}
    for peer, work in row.peers.items():
        try:
            require_near(f"{name}: {peer}", work(), row)
            contenders[peer] = work
        except torch._dynamo.exc.TorchDynamoException as error:
            failed[peer] = str(error).splitlines()[0]
    with ThreadPoolExecutor(settings.threads) as pool:
        if row.moved_bytes:
            contenders[LIMIT] = copier(row.moved_bytes // 2, settings.threads, pool)
            contenders[LIMIT]()
        seconds = take_turns(
            contenders, row.pause, FEWEST_ROUNDS if settings.quick else MOST_ROUNDS
        )
    for peer, share in row.shares.items():
        seconds[peer] = [each / share for each in seconds[peer]]
    ratios = judge(row, seconds, settings.threads)
    at_the_limit = LIMIT in ratios and ratios[LIMIT].median >= ENOUGH_OF_THE_LIMIT
    missed = [] if at_the_limit else [other for other, found in ratios.items() if not found.met]
    return Result(name, seconds, ratios, missed, failed)
