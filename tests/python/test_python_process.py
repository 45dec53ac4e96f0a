"""The package among threads, signals, forks and floating-point modes."""

import ctypes
import multiprocessing
import platform
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from itertools import chain

import numpy as np
import pytest
from python_samples import SAMPLES, normal, same_bits

import ascq

UNWRITTEN = 7


def long_call(y):
    """Seconds of the scalar matmul, which writes zeros into y tile by tile."""
    x1, x2 = np.zeros((len(y), 4096), np.int8), np.zeros((4096, y.shape[1]), np.int8)
    inputs = {"x1": x1, "x2": x2, "scale": np.zeros(1, np.uint64)}
    ascq.run("quant_matmul", inputs, {"dtype": "float16"}, out={"y": y}, isa="scalar", threads=1)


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


@pytest.mark.parametrize("name", ["python", "a) R 1 (b\n"])
def test_a_child_that_is_first_to_import_has_threads_though_its_parent_used_openmp(name):
    script = """
import ctypes, os, pathlib, signal, sys
nothing = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: None)
ctypes.CDLL("libgomp.so.1").GOMP_parallel(nothing, None, 3, 0)
if os.fork():
    sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
signal.alarm(120)
pathlib.Path("/proc/self/comm").write_text(sys.argv[1])
import ascq, numpy as np
a = np.random.default_rng(0).integers(-2, 3, (512, 512)).astype("f4")
(c,) = ascq.matmul_all_reduce([a.astype("f2")], a.astype("f2"), threads=3)
y = ascq.cast(np.ones(1 << 20, "f4"), "int8", threads=3)
print(ascq.info(threads=3).threads, y.sum(), (c == a @ a).all())
"""
    printed = subprocess.check_output([sys.executable, "-c", script, name], text=True)
    assert printed.split() == ["3", str(1 << 20), "True"]


# The values of <fenv.h>.
ROUNDINGS = {"x86_64": (0x400, 0x800, 0xC00), "aarch64": (0x400000, 0x800000, 0xC00000)}


@pytest.mark.parametrize("rounding", ROUNDINGS[platform.machine()])
@pytest.mark.parametrize("number", [float, np.float64, Fraction])
def test_the_callers_rounding_mode_changes_nothing_and_is_kept(rounding, number):
    inputs = SAMPLES["flat_quant"][0]
    specs = {name: ascq.Spec(x.dtype, x.shape) for name, x in inputs.items()}
    ratios = [number(text) for text in ("0.9", "0.3", "0.7", "0.1")]

    def results():
        outputs = [ascq.flat_quant(**inputs, clip_ratio=ratio) for ratio in ratios]
        made = ascq.generate("flat_quant", specs, distributions={"x": "uniform:-0.9:0.3"})
        verdict = ascq.check("flat_quant", inputs, outputs[0], {"clip_ratio": ratios[1]})
        return [x.tobytes() for x in chain(*outputs, made.values())], verdict

    expected = results()
    libm = ctypes.CDLL("libm.so.6")
    assert libm.fesetround(rounding) == 0
    try:
        actual, kept = results(), libm.fegetround()
    finally:
        libm.fesetround(0)
    assert (actual, kept) == (expected, rounding)


def test_flushing_to_zero_leaves_a_subnormal_attribute_alone():
    torch = pytest.importorskip("torch")
    x, limit = np.float32([[64] * 8 + [1] * 8]), np.float32(1e-40)

    def origin():
        return ascq.swiglu_group_quant(x, quant_mode=3, clamp_limit=limit, output_origin=True)[2]

    expected = origin()
    assert torch.set_flush_denormal(True)
    try:
        actual = origin()
    finally:
        torch.set_flush_denormal(False)
    assert same_bits(actual, expected)
