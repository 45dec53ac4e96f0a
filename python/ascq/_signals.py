"""Lets a signal handler's exception, such as Ctrl-C's, cancel a call."""

import ctypes
from collections.abc import Generator, Iterator
from contextlib import contextmanager

from . import _c

POLL = ctypes.cast(_c.lib.ascq_python_poll, ctypes.c_void_p)


def _watch_signals(raised: list[BaseException]) -> Generator[bool, None, None]:
    """Resuming this runs the pending signal handlers. It is a generator because that resumes inside
    its `try`: on entry to a function, ctypes would print their exception and drop it."""
    try:
        yield True
        while True:
            yield True
    except GeneratorExit:
        return
    except BaseException as exception:
        raised.append(exception)
    while True:
        yield False


class Watcher:
    """The context of POLL, for one call at a time. Making one costs more than a small call does."""

    def __init__(self) -> None:
        self.raised: list[BaseException] = []
        watching = _watch_signals(self.raised)
        next(watching)
        self.poller = _c.Poller(_c.ShouldGoOn(watching.__next__))
        self.context = ctypes.c_void_p(ctypes.addressof(self.poller))

    def release(self) -> None:
        if self.raised:
            raise self.raised.pop() from None
        self.poller.due = 0
        _idle.append(self)


_idle: list[Watcher] = []


def take_watcher() -> Watcher:
    try:
        return _idle.pop()
    except IndexError:
        return Watcher()


@contextmanager
def interruptible(options: _c.Options) -> Iterator[None]:
    """For the calls with these options."""
    watcher = take_watcher()
    options.progress, options.progress_context = POLL, watcher.context
    try:
        yield
    finally:
        options.progress = None
        watcher.release()
