"""The package among threads, signals and forks."""

import multiprocessing
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from python_samples import SAMPLES, normal, same_bits

import ascq

UNWRITTEN = 7


def long_call(y):
    """Minutes of the scalar matmul, which writes zeros into y from its start."""
    a, b = np.zeros((len(y), 4096), np.float16), np.zeros((4096, y.shape[1]), np.float16)
    ascq.run("matmul_all_reduce", {"a": [a], "b": b}, out={"c": [y]}, isa="scalar", threads=1)


@pytest.mark.parametrize("exception", [KeyboardInterrupt, TimeoutError])
def test_other_threads_run_during_a_call_and_a_signal_ends_it(exception):
    y = np.full((2048, 1024), UNWRITTEN, np.float16)
    ended = threading.Event()

    def interrupt_once_started():
        while y[0, 0] == UNWRITTEN and not ended.wait(0.001):
            pass
        if not ended.is_set():
            signal.raise_signal(signal.SIGINT)

    def handler(*_):
        raise exception

    usual = signal.signal(signal.SIGINT, handler)
    watcher = threading.Thread(target=interrupt_once_started)
    watcher.start()
    try:
        with pytest.raises(exception):
            long_call(y)
    finally:
        ended.set()
        watcher.join()
        signal.signal(signal.SIGINT, usual)
    assert (y[0, 0], y[-1, -1]) == (0, UNWRITTEN)


def test_concurrent_callers_get_their_own_results():
    def run(op):
        return list(ascq.run(op, *SAMPLES[op]).values())

    with ThreadPoolExecutor(4) as pool:
        assert same_bits(list(pool.map(run, [*SAMPLES] * 8)), [run(op) for op in SAMPLES] * 8)


def threaded_cast(dst_type):
    return ascq.cast(normal(1 << 20), dst_type, threads=2)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_computes_and_raises_as_its_parent():
    expected = threaded_cast("int8")
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert same_bits(pool.apply_async(threaded_cast, ["int8"]).get(60), expected)
        with pytest.raises(ascq.InvalidError, match="int9"):
            pool.apply_async(threaded_cast, ["int9"]).get(60)


def test_a_child_may_import_the_package_after_its_parent_used_openmp():
    script = """
import ctypes, multiprocessing
def child():
    import ascq, numpy
    return int(ascq.cast(numpy.ones(1 << 20, "f4"), "int8", threads=2).sum())
nothing = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: None)
ctypes.CDLL("libgomp.so.1").GOMP_parallel(nothing, None, 2, 0)
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply_async(child).get(60))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == f"{1 << 20}\n"
