"""`ascq compare`, against the criteria written in NumPy."""

import re

import ml_dtypes
import numpy as np
import pytest

# rtol, atol and the largest error of TTK's mixed criterion.
MIXED = {
    "float32": (2**-10, 2**-16, 0.01),
    "float16": (2**-9, 2**-9, 0.1),
    "bfloat16": (2**-6, 2**-6, 1),
    "float8_e4m3fn": (2**-2, 2**-4, 4),
    "float8_e5m2": (2**-1, 2**-3, 8),
}


def numpy_dtype(name):
    return np.dtype(getattr(ml_dtypes, name, name))


@pytest.fixture
def compare(ascq, tmp_path):
    def run(actual, golden, *options, dtype=None):
        actual.tofile(tmp_path / "a.bin")
        golden.tofile(tmp_path / "g.bin")
        dtype = dtype or golden.dtype.name
        words = ("compare", "a.bin", "g.bin", "--dtype", dtype, *options)
        report = ascq.json(*words, status=None)
        ascq(*words, status=0 if report["passed"] else 1)
        return report["criteria"][0] | {"worst": report["worst"]}

    return run


def noisy_pair(name, noise, count=200_003):
    random = np.random.default_rng(1)
    golden = random.normal(size=count)
    actual = golden * (1 + noise * random.normal(size=count))
    return actual.astype(numpy_dtype(name)), golden.astype(numpy_dtype(name))


@pytest.mark.parametrize("name", MIXED)
@pytest.mark.parametrize(("noise", "passes"), [(0.1, True), (1, False)])
def test_mixed_is_the_default_of_floats(compare, name, noise, passes):
    rtol, atol, _ = MIXED[name]
    actual, golden = noisy_pair(name, noise * rtol)
    error = np.abs(actual.astype("f4") - golden.astype("f4"))
    outside = error > np.float32(atol) + np.float32(rtol) * np.abs(golden.astype("f4"))
    result = compare(actual, golden)
    assert (result["criterion"], result["passed"]) == ("mixed", passes)
    assert (result["outside"], result["max_error"]) == (outside.sum(), error.max())
    assert passes or result["first"]["index"] == [outside.argmax()]


@pytest.mark.parametrize("name", MIXED)
def test_mixed_allows_one_percent_but_no_large_error(compare, name):
    limit = MIXED[name][2]
    golden = np.zeros(200, numpy_dtype(name))
    for values, passes in [
        ([limit * 0.75] * 2, True),
        ([limit * 0.75] * 3, False),
        ([limit * 1.25], False),
        ([np.nan], False),
    ]:
        actual = golden.copy()
        actual[: len(values)] = values
        assert compare(actual, golden)["passed"] == passes


@pytest.mark.parametrize(("name", "rtol"), [("float32", 1e-4), ("float16", 1e-3)])
def test_close_counts_what_numpy_counts(compare, name, rtol):
    actual, golden = noisy_pair(name, rtol)
    actual[:4] = [np.nan, np.inf, np.inf, 6e-8]
    golden[:4] = [np.nan, np.inf, -np.inf, 0]
    close = np.isclose(actual, golden, rtol=rtol, atol=1e-8, equal_nan=True)
    assert compare(actual, golden, "--criterion", "close")["outside"] == (~close).sum()


@pytest.mark.parametrize(("noise", "passes"), [(0.13, True), (0.15, False)])
def test_cosine_must_reach_99_hundredths(compare, noise, passes):
    actual, golden = noisy_pair("bfloat16", noise)
    a, g = actual.astype("f8"), golden.astype("f8")
    result = compare(actual, golden, "--criterion", "cosine")
    assert result["cosine"] == pytest.approx(a @ g / np.sqrt((a @ a) * (g @ g)), rel=1e-12)
    assert result["passed"] == passes


def test_binary_tells_zeros_apart_but_not_nans(compare):
    def different(actual, golden):
        pair = np.array([[actual], [golden]], "u2")
        return not compare(*pair, "--criterion", "binary", dtype="float16")["passed"]

    assert different(0x8000, 0)
    assert not different(0xFE01, 0x7E00)


def test_integers_are_binary_unless_quant_is_asked_for(compare):
    golden = np.array([0, 127, -5], "i1")
    assert not compare(golden - np.int8(1), golden, "--criterion", "mixed")["passed"]
    assert compare(golden - np.int8(1), golden, "--criterion", "quant")["passed"]
    assert compare(golden + np.int8(1), golden, "--criterion", "quant")["max_ulps"] == 255
    nibbles = np.array([[0x7F], [0x80]], "u1")
    result = compare(*nibbles, "--criterion", "quant", dtype="int4")
    assert (result["different"], result["outside"], result["max_ulps"]) == (2, 1, 15)


def test_hifloat8_is_judged_by_its_codes_as_int8(compare):
    actual, golden = np.indices((256, 256), "u1").reshape(2, -1)
    far = np.abs(actual.view("i1") - golden.view("i1")) > 1
    result = compare(actual, golden, dtype="hifloat8")
    assert (result["criterion"], result["outside"]) == ("requant", far.sum())


def test_requant_v2_does_not_let_the_difference_of_two_codes_wrap(compare):
    actual, golden = np.indices((256, 256), "u1").reshape(2, -1)
    far = np.abs(actual.view("i1").astype(int) - golden.view("i1")) > 1
    for asked in ("requant_v2", "mixed_v2"):
        result = compare(actual, golden, "--criterion", asked, dtype="hifloat8")
        assert (result["criterion"], result["outside"]) == ("requant_v2", far.sum())


def test_requant_v2_lets_a_wider_float_be_one_off(compare):
    actual, golden = np.array([[2, 2.002, 1, np.nan, np.inf], [1, 1, -1e-4, 1, 1]], "f2")
    result = compare(actual, golden, "--criterion", "requant_v2")
    assert (result["outside"], result["passed"]) == ((np.abs(actual - golden) > 1).sum(), False)


@pytest.mark.parametrize(("name", "least"), [*zip(MIXED, (0.01, 0.1, 1, 1, 0.1))])
def test_the_largest_error_of_mixed_v2_is_32_ulps_of_the_worst_golden(compare, name, least):
    dtype = numpy_dtype(name)
    largest = ml_dtypes.finfo(dtype).max
    for value in (0, 2**-9, 1.5, -16, 224, largest / 2, largest):
        golden = np.ones(200_000, dtype)
        golden[150_000] = value
        actual = golden.copy()
        actual[150_000] = value * 0.5 if value else 1
        with np.errstate(all="ignore"):
            ulp = float(np.spacing(np.abs(golden[150_000])))
        ulp = float(np.spacing(largest / dtype.type(2))) * 2 if ulp == np.inf else ulp
        limit = max(least, 32 * ulp)
        result = compare(actual, golden, "--criterion", "mixed_v2")
        assert result["limits"]["max_error"] == limit
        assert result["passed"] == (abs(float(actual[150_000]) - float(golden[150_000])) <= limit)


def test_mixed_v2_goes_by_the_first_of_equal_errors_unless_a_limit_is_given(compare):
    golden = np.ones(200_000, "f2")
    golden[[10, 20, 150_000]] = 1000, 1, 1
    actual = golden.copy()
    actual[[10, 20, 150_000]] += 1
    assert not compare(actual, golden)["passed"]
    assert compare(actual, golden, "--criterion", "mixed_v2")["passed"]
    assert not compare(actual[::-1], golden[::-1], "--criterion", "mixed_v2")["passed"]
    assert not compare(actual, golden, "--criterion", "mixed_v2", "--max-error", 0.5)["passed"]


@pytest.mark.parametrize(("name", "rtol"), [("float8_e4m3fn", 0.25), ("float8_e5m2", 0.5)])
def test_close_v2_computes_in_fp8(compare, name, rtol):
    dtype = numpy_dtype(name)
    actual, golden = np.indices((256, 256), "u1").reshape(2, -1).view(dtype)
    with np.errstate(all="ignore"):
        near = np.abs(actual - golden) <= dtype.type(rtol) * np.abs(golden)
        near &= np.isfinite(actual) & np.isfinite(golden)
        near |= (actual == golden) | (np.isnan(actual) & np.isnan(golden))
    result = compare(actual, golden, "--criterion", "close_v2")
    assert (result["outside"], result["limits"]["ptol"]) == ((~near).sum(), rtol)


def test_close_v2_computes_float16_in_float32(compare):
    actual, golden = noisy_pair("float16", 1e-3)
    close = np.isclose(actual.astype("f4"), golden.astype("f4"), rtol=1e-3, atol=1e-8)
    assert compare(actual, golden, "--criterion", "close_v2")["outside"] == (~close).sum()


@pytest.mark.parametrize("name", ["float8_e4m3fn", "float8_e5m2", "hifloat8"])
def test_ulps_count_the_values_between(compare, name):
    dtype = pytest.importorskip("en_dtypes").hifloat8 if name == "hifloat8" else numpy_dtype(name)
    values = np.arange(256, dtype="u1").view(dtype).astype("f4")
    codes = np.flatnonzero(~np.isnan(values)).astype("u1")
    places = np.searchsorted(np.unique(values[codes]), values)
    actual, golden = (grid.ravel() for grid in np.meshgrid(codes, codes))
    distance = np.abs(places[actual] - places[golden])
    result = compare(actual, golden, "--ulp", 5, dtype=name)
    assert (result["outside"], result["max_ulps"]) == ((distance > 5).sum(), distance.max())
    assert result["worst"]["index"] == [distance.argmax()]


def test_the_widest_integers_do_not_wrap(compare):
    for dtype in ("i4", "i8"):
        ends = np.array([np.iinfo(dtype).min, np.iinfo(dtype).max], dtype)
        assert compare(ends, ends[::-1].copy(), "--ulp", 9)["outside"] == 2
        assert compare(ends ^ 1, ends, "--ulp", 1)["passed"]


def test_tolerances_can_be_set(compare):
    actual, golden = np.array([[1.25, 2, 3, 4], [1, 2, 3, 4]], "f4")
    assert not compare(actual, golden, "--rtol", 0.25)["passed"]
    assert compare(actual, golden, "--rtol", 0.25, "--max-error", 1)["passed"]
    assert compare(actual, golden, "--criterion", "close", "--atol", 0.3)["passed"]
    assert compare(actual, golden, "--criterion", "binary", "--ptol", 0.25)["passed"]


def test_a_header_describes_both_files(ascq, tmp_path):
    golden = np.ones((3, 5), "f2")
    np.save(tmp_path / "g.npy", golden)
    golden[2, 1] = 4
    golden.tofile(tmp_path / "a.bin")
    for files in (("a.bin", "g.npy"), ("g.npy", "a.bin")):
        assert "first at [2, 1]" in ascq("compare", *files, status=1).stdout


def test_bad_arguments_are_named(ascq, tmp_path):
    (tmp_path / "a").write_bytes(bytes(8))
    (tmp_path / "b").write_bytes(bytes(12))
    for words, cause in [
        ("a a", "dtype"),
        ("a b --dtype float32", "12"),
        ("a nothing --dtype float32", "nothing"),
        ("a a --dtype float32 --criterion mixd", '"mixed"'),
        ("a a --dtype float32 --ptol 2", "--ptol"),
        ("a a --dtype float32 --rtol nan", "--rtol"),
        ("float32:a int32:a", "int32"),
    ]:
        assert cause in ascq.refusal("compare", *words.split())


def test_every_criterion_is_in_the_help_and_all_may_be_named_at_once(ascq, tmp_path):
    np.save(tmp_path / "a.npy", np.float16([1, 2]))
    names = [
        "default",
        "mixed",
        "close",
        "cosine",
        "binary",
        "quant",
        "requant",
        "ulp",
        "mixed_v2",
        "close_v2",
        "requant_v2",
    ]
    report = ascq.json("compare", "a.npy", "a.npy", "--criterion", ",".join(names))
    assert len(report["criteria"]) == len(names)
    for command in ("check", "compare"):
        assert set(names) - {"default"} <= set(re.findall(r"\w+", ascq(command, "--help").stdout))
