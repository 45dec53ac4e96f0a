"""Other implementations of the formats agree with ours. Each difference is named here."""

import en_dtypes
import ml_dtypes
import numpy as np
import pytest

import ascq

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def floats():
    """Each float32 whose low 13 bits are zero, a fifth of float16's ties, and their neighbours."""
    grid = np.arange(1 << 19, dtype=np.uint32) << 13
    float16_ties = grid[::5] | 0x1000
    exact = np.concatenate([grid, float16_ties])
    return np.concatenate([exact, exact - 1, exact + 1]).view(np.float32)


X = floats()
POWERS = np.ldexp(np.float32(1), np.arange(-127, 128))


def differences(ours, theirs):
    """Where two arrays differ in value or in a zero's sign. Any NaN matches a NaN."""
    ours, theirs = ours.astype(np.float32), theirs.astype(np.float32)
    return (ours.view(np.uint32) != theirs.view(np.uint32)) & ~(np.isnan(ours) & np.isnan(theirs))


def assert_agree(ours, theirs, x=X, *, except_at=False):
    assert x[differences(ours, theirs) & ~np.bool_(except_at)][:8].tolist() == []


def all_codes(dtype):
    bits = 4 if "4_" in dtype.name or dtype.name == "int4" else 8 * dtype.itemsize
    return np.arange(1 << bits, dtype=f"u{dtype.itemsize}").view(dtype)


IEEE_LIKE = [np.float16, ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2]
FLOAT4 = [ml_dtypes.float4_e2m1fn, en_dtypes.float4_e2m1, en_dtypes.float4_e1m2]
E8M0 = [ml_dtypes.float8_e8m0fnu, en_dtypes.float8_e8m0]


@pytest.mark.parametrize("dtype", [*IEEE_LIKE, *FLOAT4, *E8M0, en_dtypes.hifloat8, ml_dtypes.int4])
def test_every_code_has_the_same_value_in_numpy(dtype):
    codes = all_codes(np.dtype(dtype))
    assert_agree(ascq.cast(codes, "float32"), codes, codes)


@pytest.mark.parametrize("dtype", [*IEEE_LIKE, en_dtypes.hifloat8])
def test_numpy_rounds_as_our_default(dtype):
    assert_agree(ascq.cast(X, dtype), X.astype(dtype))


@pytest.mark.parametrize("dtype", FLOAT4)
def test_numpy_rounds_to_float4_as_we_do_but_for_nan(dtype):
    assert_agree(ascq.cast(X, dtype), X.astype(dtype), except_at=np.isnan(X))


@pytest.mark.parametrize("dtype", E8M0)
def test_numpy_has_our_e8m0_code_for_each_power_of_two(dtype):
    assert_agree(ascq.cast(POWERS, dtype), POWERS.astype(dtype), POWERS)


def test_en_dtypes_truncates_positive_normal_numbers_to_e8m0_as_we_do():
    x = X[POWERS[1] <= X]
    assert_agree(ascq.cast(x, "float8_e8m0"), x.astype(en_dtypes.float8_e8m0), x)


@pytest.mark.parametrize("dtype", [ml_dtypes.int4, np.int8, np.uint8])
def test_numpy_truncates_to_integers_in_range_as_we_do(dtype):
    limits = ml_dtypes.iinfo(dtype)
    x = X[(limits.min - 1 < X) & (limits.max + 1 > X)]
    assert_agree(ascq.cast(x, dtype, round_mode="trunc"), x.astype(dtype), x)


@pytest.mark.parametrize("saturate", [False, True])
@pytest.mark.parametrize("mode", ["rint", "round", "floor", "ceil", "trunc"])
@pytest.mark.parametrize(
    "dtype", ["float16", "bfloat16", "float8_e4m3fn", "float8_e5m2", "float4_e2m1"]
)
def test_gfloat_rounds_as_we_do_in_every_mode_that_it_has(dtype, mode, saturate):
    gfloat = pytest.importorskip("gfloat")
    formats = pytest.importorskip("gfloat.formats")
    their_format = {
        "float16": formats.format_info_binary16,
        "bfloat16": formats.format_info_bfloat16,
        "float8_e4m3fn": formats.format_info_ocp_e4m3,
        "float8_e5m2": formats.format_info_ocp_e5m2,
        "float4_e2m1": formats.format_info_ocp_e2m1,
    }[dtype]
    their_mode = {
        "rint": gfloat.RoundMode.TiesToEven,
        "round": gfloat.RoundMode.TiesToAway,
        "floor": gfloat.RoundMode.TowardNegative,
        "ceil": gfloat.RoundMode.TowardPositive,
        "trunc": gfloat.RoundMode.TowardZero,
    }[mode]
    saturates = saturate or dtype == "float4_e2m1"
    x = np.concatenate([X[::23], X[: 1 << 19 : 64]])
    theirs = gfloat.round_ndarray(their_format, x.astype(np.float64), their_mode, saturates)
    ours = ascq.cast(x, dtype, round_mode=mode, saturate=saturate)
    assert_agree(ours, theirs, x, except_at=np.isnan(x) & saturates)


@pytest.mark.parametrize("name", ["float16", "bfloat16", "float8_e4m3fn", "float8_e5m2"])
def test_torch_rounds_and_widens_as_we_do(name):
    torch = pytest.importorskip("torch")
    theirs = torch.from_numpy(X).to(getattr(torch, name))
    assert_agree(ascq.cast(theirs, "float32"), theirs.float().numpy())
    # Versions of PyTorch differ in whether e4m3fn saturates.
    saturates = bool(torch.tensor(np.inf).to(theirs.dtype).float().isfinite())
    ours = ascq.cast(X, name, saturate=saturates)
    assert_agree(ours, theirs.float().numpy(), except_at=np.isnan(X) & saturates)


def test_torch_has_our_e8m0_code_for_each_power_of_two():
    torch = pytest.importorskip("torch")
    theirs = torch.from_numpy(POWERS).to(torch.float8_e8m0fnu)
    assert_agree(ascq.cast(theirs, "float32"), POWERS, POWERS)
    assert_agree(ascq.cast(POWERS, theirs.dtype), theirs.float().numpy(), POWERS)
