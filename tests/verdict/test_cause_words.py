"""The numbers, names and places in a report are those of the kernel's bug."""

import en_dtypes
import ml_dtypes
import numpy as np
import pytest
from small_kernels import (
    AMAX,
    BF16,
    F32,
    FP8,
    V,
    X,
    Y,
    cause,
    check_static,
    int8,
    normal,
    positive,
    to_int8,
    with_part,
)

import ascq

F16 = np.float16


def check_cast(x, y):
    return ascq.check("cast", {"x": x}, y, {"dst_type": y.dtype.name})


def words_of(verdict, observation):
    (words,) = [own.words for own in verdict.observations if own.id == observation]
    return words


# ---- Where the errors lie, and what they share.


@pytest.mark.parametrize("shape", [(48, 2), (2, 24, 2)])
def test_only_e8m0_has_its_pairs_taken_as_one_row(shape):
    x = 20 * normal(F32, *shape)
    y = to_int8(x)
    y.reshape(48, 2)[7] += 9
    assert check_cast(x, y).outputs["y"].where.startswith("in row 7")


@pytest.mark.parametrize(("factor", "words"), [(0.5, "too near zero"), (1.5, "too far from zero")])
def test_errors_of_both_signs_are_described_by_their_magnitude(factor, words):
    x = normal(F32, 16, 64)
    assert check_cast(x, F16(x * factor)).outputs["y"].where.endswith(f"is {words}")


def test_negative_values_that_err_both_ways_have_no_direction():
    x = -positive(F32, 16, 64)
    assert "each wrong" not in check_cast(x, F16(x * np.tile([0.7, 1.3], 32))).outputs["y"].where


def test_errors_only_at_infinities_and_nans_are_said_to_be():
    x = normal(F32, 16, 256)
    x[np.random.default_rng(1).random(x.shape) < 0.02] = np.inf
    where = (
        check_cast(x, F16(np.where(np.isinf(x), normal(F32, 16, 256, seed=2), x)))
        .outputs["y"]
        .where
    )
    assert "only where the golden is positive and not finite" in where


def test_what_an_amax_misses_is_placed_within_a_row_that_ends_in_a_part_of_a_tile():
    x = normal(BF16, 48, 576)
    x[:, 310:330] = 0
    amax = np.abs(F32(x)).max(1)
    x[:, 310:330] = 30 * positive(BF16, 48, 20)
    actual = {"y": to_int8(F32(x) * (127 / amax)[:, None]), "scale": amax * F32(1 / 127)}
    assert "lies in elements 310 to 329;" in cause(ascq.check("dynamic_quant", {"x": x}, actual))


@pytest.mark.parametrize(("rows", "is_named"), [(3, False), (4, True)])
def test_one_scale_for_all_is_named_from_three_wrong_ones(rows, is_named):
    x = X[:rows] * BF16(np.arange(rows, 0, -1))[:, None]
    amax = np.full(rows, np.abs(F32(x)).max())
    actual = {"y": to_int8(F32(x) * (127 / amax[0])), "scale": amax * F32(1 / 127)}
    verdict = ascq.check("dynamic_quant", {"x": x}, actual)
    assert verdict.outputs["scale"].wrong == rows - 1
    assert ("all units have one scale" in cause(verdict)) == is_named


def test_data_that_is_wrong_for_wrong_scales_too_is_placed():
    amax = AMAX * positive(F32, 48) * 2
    y = to_int8(F32(X) * (F32(127) / amax)[:, None])
    y[:, 256:] = int8(48, 256)
    verdict = ascq.check("dynamic_quant", {"x": X}, {"y": y, "scale": amax * F32(1 / 127)})
    assert "a sample of it is wrong for them in columns 2" in words_of(verdict, "both_wrong")


@pytest.mark.parametrize("size", [2.0**-12, 1, 2.0**12])
def test_the_size_of_small_errors_is_told_whatever_that_of_the_data(size):
    x = normal(F32, 16, 64) * F32(size)
    y = x * F32(1 + np.random.default_rng(1).choice([-1, 1], x.shape) * 2.0**-10)
    assert "right to about 10 bits" in words_of(check_cast(x, y), "lost_precision")


def test_scattered_bytes_of_ones_are_not_called_stuck_bits():
    scattered = np.random.default_rng(0).random(Y.shape) < 0.01
    assert not cause(check_static(np.where(scattered, np.int8(-1), Y)))
    assert cause(check_static(np.where(scattered, Y | 0x60, Y))).startswith("stuck_bits")


# ---- Numbers that are solved for.


@pytest.mark.parametrize("factor", [0.737, 1.013, 0.9917])
def test_a_factor_has_the_digits_that_the_data_shows(factor):
    assert cause(check_static(to_int8(V * F32(factor)))) == (
        f"constant_factor: y is {factor} times the golden"
    )


def test_an_offset_before_a_cast_to_16_bits_explains_each_error():
    x = normal(F32, 16, 256) / 16 + F32(3.73)
    verdict = check_cast(x, (x - F32(3.73)).astype(BF16))
    assert cause(verdict) == "constant_offset: y is 3.73 too low"
    assert verdict.hypotheses[0].share == 1


def test_a_least_magnitude_is_named():
    y = np.where(np.abs(Y.astype(int)) < 9, np.where(Y < 0, -9, 9), Y).astype(np.int8)
    assert cause(check_static(y)) == "clamped_output: y is clamped: its magnitude is never below 9"


def test_one_moved_row_is_named_and_no_more():
    assert cause(check_static(with_part(7, Y[30]))) == (
        "moved_elements: in y, row 7 holds what belongs in row 30"
    )


def test_rows_that_are_added_to_others_are_traced():
    x = normal(F32, 16, 256)
    y = F16(x)
    y[8:12] += y[:4]
    assert cause(check_cast(x, y)) == (
        "added_elements: in y, row 8 holds its own plus what belongs in row 0: "
        "all that is wrong comes from 8 rows before"
    )


# ---- Casts.


def test_of_two_modes_that_fit_alike_the_first_in_the_list_is_named():
    x = 40 * positive(F32, 8, 64)
    assert "mode: floor (down), not rint" in cause(check_cast(x, x.astype(np.int8)))


def test_hifloat8_with_ties_to_even_is_named():
    """From 1 to 2 its values are eighths, and the even ones have even codes."""
    x = F32(np.random.default_rng(0).integers(64, 128, (8, 64)) / 64)
    y = (np.rint(x * 8) / 8).astype(F32).astype(en_dtypes.hifloat8)
    assert "mode: rint (to nearest, ties to even), not round" in cause(check_cast(x, y))


# ---- Steps.


def test_a_unit_multiplier_that_is_left_out_is_called_the_units_scale():
    y = to_int8(F32(X))
    verdict = ascq.check("dynamic_quant", {"x": X}, {"y": y, "scale": AMAX * F32(1 / 127)})
    assert cause(verdict) == "dropped_step: the multiplication by the unit's scale is left out"


def test_zero_points_from_128_up_that_are_read_as_signed_are_named():
    points = np.tile(np.uint8([128, 200, 30, 128]), 128)
    inputs = {"x": X, "scales": positive(F32, 512) / 64, "zero_points": points}
    y = np.rint(F32(X) / inputs["scales"] + points.view(np.int8)).clip(0, 255).astype(np.uint8)
    verdict = ascq.check("quantize", inputs, y, {"dtype": "uint8"})
    assert cause(verdict) == "wrong_signedness: zero_points is read as signed"


# ---- Sums.


def check_floats(a, b, y):
    inputs = {"x": a, "weight": b[None], "group_list": np.array([len(a)])}
    return ascq.check("grouped_matmul", inputs, y, {"split_item": 2, "group_type": 0})


@pytest.mark.parametrize("kept", [F16, BF16])
@pytest.mark.parametrize("rounds_parts", [False, True])
def test_a_narrow_accumulator_is_named_with_its_dtype_and_its_step(kept, rounds_parts):
    a, b = normal(F16, 16, 1024), normal(F16, 1024, 32, seed=1)
    total = np.zeros((16, 32), kept)
    for k in range(0, 1024, 16):
        part = F32(a[:, k : k + 16].astype(float) @ b[k : k + 16].astype(float))
        total = (F32(total) + F32(part.astype(kept) if rounds_parts else part)).astype(kept)
    assert cause(check_floats(a, b, F16(F32(total)))) == (
        f"accumulator_16bit: the accumulator is {np.dtype(kept).name}, not float32: "
        "it is rounded every 16 terms"
    )


@pytest.mark.parametrize(("depth", "lost"), [(256, 32), (256, 64), (300, 44), (256, 3)])
def test_a_lost_step_or_remainder_of_k_is_counted(depth, lost):
    a, b = normal(F16, 16, depth), normal(F16, depth, 32, seed=1)
    assert cause(check_floats(a, b, F16(F32(a[:, :-lost]) @ F32(b[:-lost])))) == (
        f"lost_k_tail: the tail of K is lost: the last {lost} of {depth} terms"
    )


@pytest.mark.parametrize("noise", [0, 1])
def test_where_float32_holds_each_partial_sum_a_cause_must_give_the_very_values(noise):
    """The sums are odd numbers near 2^23."""
    random = np.random.default_rng(0)
    x1, x2 = random.choice([416, 448], (16, 48)), random.choice([416, 448], (48, 16))
    x1[:, 0] = x2[0] = 1
    y = F32(x1[:, :-1] @ x2[:-1] + noise * random.choice([-1, 1], (16, 16)))
    inputs = {"x1": x1.astype(FP8), "x2": x2.astype(FP8), "scale": np.ones(1, F32)}
    inputs["pertoken_scale"] = np.ones(1, F32)
    verdict = ascq.check("quant_matmul", inputs, y, {"dtype": "float32"}, "ascend950")
    assert cause(verdict).startswith("lost_k_tail") == (noise == 0)


def test_swapped_nibbles_of_an_operand_are_named():
    x1, x2 = int8(16, 16) >> 4, int8(16, 32, seed=1) >> 4
    inputs = {"x1": x1.astype(ml_dtypes.int4), "x2": x2.astype(ml_dtypes.int4)}
    inputs |= {"scale": np.ones(32, F32), "pertoken_scale": np.ones(16, F32)}
    y = F16(F32(x1[:, np.arange(16) ^ 1]) @ F32(x2))
    verdict = ascq.check("quant_matmul", inputs, y, {"dtype": "float16"})
    assert cause(verdict) == "swapped_nibbles: the nibbles of each byte of x1 are swapped"


@pytest.mark.parametrize("name", ["pertoken_scale", "scale"])
def test_mx_scales_that_are_read_in_the_other_orientation_are_named(name):
    random = np.random.default_rng(0)
    x1, x2 = normal(FP8, 8, 256), normal(FP8, 256, 16, seed=1)
    codes = {
        "pertoken_scale": random.integers(124, 130, (8, 4, 2), np.uint8),
        "scale": random.integers(124, 130, (4, 16, 2), np.uint8),
    }
    read = {own: 2.0 ** (value - 127.0) for own, value in codes.items()}
    rows, columns, _ = read[name].shape
    read[name] = read[name].reshape(columns, rows, 2).swapaxes(0, 1)
    left = F32(x1) * read["pertoken_scale"].reshape(8, 8).repeat(32, 1)
    right = F32(x2) * read["scale"].swapaxes(1, 2).reshape(8, 16).repeat(32, 0)
    inputs = {own: value.view(ml_dtypes.float8_e8m0fnu) for own, value in codes.items()}
    attrs = {"dtype": "float32", "group_size": 1 << 32 | 1 << 16 | 32}
    verdict = ascq.check(
        "quant_matmul", {"x1": x1, "x2": x2, **inputs}, F32(left @ right), attrs, "ascend950"
    )
    assert cause(verdict) == f"wrong_scale_axis: the {name} is read in the other orientation"
