"""A call that repeats is planned once, and gives what the first one gave."""

import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import ascq

TIMES = 3


def test_each_repeat_reads_its_own_data_and_has_its_own_outputs():
    def doubled(value):
        return ascq.ascend_quant_v2(np.full((2, 8), value, np.float16), np.float16([2]))

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(doubled, range(60)))
    assert [set(y.flat) for y in results] == [{2 * value} for value in range(60)]


def test_values_that_are_equal_but_not_alike_are_other_calls():
    x = {"x": np.float16([[1.5, 2.5]]), "scale": np.float16([1])}
    for _ in range(TIMES):
        assert ascq.run("ascend_quant_v2", x, {"axis": -1})["y"].tolist() == [[2, 2]]
        assert ascq.run("ascend_quant_v2", x, {"round_mode": "floor"})["y"].tolist() == [[1, 2]]
        with pytest.raises(ascq.InvalidError):
            ascq.run("ascend_quant_v2", x, {"axis": -1.0})


@pytest.mark.parametrize(
    "x",
    [
        np.array([1, -2, 3], ">f4"),
        np.array([1, -2, 3], ascq.dtype("int4")),
        np.float32([1, 0, -2, 0, 3])[::2],
    ],
)
def test_arrays_that_need_a_copy_get_it_each_time(x):
    for _ in range(TIMES):
        y = ascq.run("cast", {"X": x}, {"dst_type": "int4"})["y"]
        assert y.astype(int).tolist() == ascq.cast(x, "int4").astype(int).tolist() == [1, -2, 3]


def test_values_are_checked_and_warned_of_each_time():
    x = np.ones((4, 256), np.float16)
    for _ in range(TIMES):
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            ascq.swiglu_group_quant(x, group_index=np.int64([1, 3]))
    with pytest.warns(ascq.CaveatWarning, match="running_sums"):
        ascq.swiglu_group_quant(x, group_index=np.int64([1, 4]))
    with pytest.raises(ascq.InvalidError, match="group_index"):
        ascq.swiglu_group_quant(x, group_index=np.int64([-1, 4]))
