"""Bugs that are in no list. The kernels are written here, and each cause must be true of them."""

import threading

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
    check_dynamic,
    check_static,
    found,
    int8,
    normal,
    positive,
    to_int8,
    with_part,
)

import ascq

# ---- The outputs as data.


@pytest.mark.parametrize(
    ("y", "words"),
    [
        (with_part(7, Y[30]), "in y, row 7 holds what belongs in row 30"),
        (np.roll(Y, 3), "all that is wrong comes from 3 elements before"),
        (Y.T.reshape(Y.shape), "y is stored transposed: as [512, 48], not as [48, 512]"),
        (Y.reshape(-1, 2)[:, ::-1].reshape(Y.shape), "in y, elements are swapped in pairs"),
        (Y.reshape(24, 2, -1)[:, ::-1].reshape(Y.shape), "in y, rows are swapped in pairs"),
        (Y.reshape(48, 16, 32).transpose(1, 0, 2).reshape(Y.shape), "[48, 16] blocks of 32"),
        (
            with_part(np.s_[16:32, 64:128], Y[:16, 128:192]),
            "y[16, 64] holds what belongs at y[0, 128]",
        ),
        (with_part(np.s_[:, 5], Y[:, 9]), "in y, column 5 holds what belongs in column 9"),
        (np.repeat(Y[:, ::2], 2, axis=1), "all that is wrong comes from 1 column before"),
        (np.pad(Y, ((0, 0), (0, 64))).ravel()[: Y.size].reshape(Y.shape), "others hold a filling"),
        (np.random.default_rng(0).permutation(Y.ravel()).reshape(Y.shape), "in another order"),
    ],
)
def test_moved_elements_are_traced_to_their_place(y, words):
    named = cause(check_static(y))
    assert named.startswith("moved_elements: ")
    assert words in named


@pytest.mark.parametrize(
    ("y", "named"),
    [
        (to_int8(V * F32(0.75)), "constant_factor: y is 0.75 times the golden"),
        (to_int8(V + 3), "constant_offset: y is 3 too high"),
        (with_part(np.s_[40:], to_int8(V[40:] / 4)), "constant_factor: a part of y is 0.25 times"),
        (
            with_part(np.s_[:, :9], to_int8(V[:, :9] - 5)),
            "constant_offset: a part of y is 5 too low",
        ),
        (Y * np.int8(2), "constant_factor: y is 2 times the golden"),
        (
            with_part(np.s_[1:], to_int8(V[1:] + 7)),
            "constant_offset: nearly all of y is 7 too high",
        ),
        (to_int8(V / 1000), "unwritten_region: "),
        (Y.clip(-100, 100), "clamped_output: y is clamped: its magnitude is never above 100"),
        (Y.clip(0), "clamped_output: y is clamped: it is never below 0"),
    ],
)
def test_a_plain_change_is_named_with_its_number(y, named):
    assert cause(check_static(y)).startswith(named)


def test_where_says_when_the_errors_go_with_the_value():
    where = check_static(np.where((Y < -20) & (Y > -30), Y + 1, Y)).outputs["y"].where
    assert where == (
        "throughout, only where the golden is negative, and its magnitude is from 21 to 29; "
        "each wrong value is 1 ulp too high"
    )


def test_data_of_another_call_gets_no_cause_but_is_called_unrelated():
    verdict = check_static(with_part(np.s_[8:16], to_int8(12 * normal(F32, 8, 512, seed=9))))
    assert not cause(verdict)
    assert found(verdict) == ["unrelated_values"]
    assert "no known bug matches" in str(verdict)


def test_one_error_at_a_tie_is_too_few_for_a_cause():
    x = F32([[0.25] * 255 + [2.5]])
    y = to_int8(x)
    y[0, -1] = 3
    assert not cause(ascq.check("cast", {"x": x}, y, {"dst_type": "int8"}))


# ---- Scales and data.


def check_mx(exponent_of, follows=True):
    blocks = F32(X).reshape(48, -1, 32)
    amax = np.abs(blocks).max(-1, keepdims=True).astype(float)
    stored = exponent_of(amax)
    used = stored if follows else np.floor(np.log2(amax)) - 8
    y = (blocks * 2.0**-used).clip(-448, 448).astype(FP8).reshape(X.shape)
    actual = {"y": y, "mxscale": (stored + 127).astype(np.uint8).reshape(48, -1, 2)}
    return ascq.check("dynamic_mx_quant", {"x": X}, actual, {"dst_type": "float8_e4m3fn"})


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        (lambda amax: np.floor(np.log2(amax)) - 5, "2^(floor(log2(amax)) - 5)"),
        (lambda amax: np.floor(np.log2(amax / 448)), "2^floor(log2(amax / 448))"),
        (lambda amax: np.rint(np.log2(amax / 448)), "2^round(log2(amax / 448))"),
        (lambda amax: np.rint(np.log2(amax)) - 8, "2^(round(log2(amax)) - 8)"),
        (
            lambda amax: np.ceil(np.log2(amax / 301)),
            "2^ceil(log2(amax / d)), for some d from 300 to 302",
        ),
    ],
)
def test_any_rule_for_an_mx_scale_is_solved_for(rule, words):
    assert cause(check_mx(rule)) == (
        f"scale_rule: the scales are {words}, where the kernel takes 2^(floor(log2(amax)) - 8); "
        "y is right for those scales"
    )


def test_a_rule_that_raises_nearly_each_scale_is_not_taken_for_one_that_raises_all():
    named = cause(check_mx(lambda amax: np.ceil(np.log2(amax)) - 8))
    assert named.startswith("scale_rule: the scales are 2^(ceil(log2(amax)) - 8)")


def test_scales_that_the_data_follows_are_never_called_unwritten():
    assert cause(check_mx(lambda amax: amax * 0 - 3)).startswith(
        "wrong_scales: all units have one scale, 0.125"
    )


def test_data_that_does_not_follow_wrong_scales_is_not_said_to():
    verdict = check_mx(lambda amax: np.floor(np.log2(amax)) - 5, follows=False)
    assert "right for those" not in str(verdict)
    assert found(verdict) == ["data_right"]


def test_the_ratio_of_the_scales_is_given():
    assert cause(check_dynamic(AMAX * F32(1.25))) == (
        "constant_factor: scale is 1.25 times the golden; y is right for those scales"
    )


def test_right_scales_beside_wrong_data_are_called_right():
    assert "scales_right" in found(check_dynamic(AMAX, used=AMAX * positive(F32, 48)))


def test_an_amax_that_is_not_reset_is_described():
    assert "is also a neighbour's" in cause(
        check_dynamic(np.maximum.accumulate(AMAX.reshape(-1, 8), 1).ravel())
    )


def test_the_elements_that_an_amax_misses_are_placed():
    magnitudes = np.abs(F32(X))
    amax = magnitudes[:, 200:].max(1)
    missed = np.flatnonzero((magnitudes > amax[:, None]).any(0))
    assert f"lies in elements {missed[0]} to {missed[-1]};" in cause(check_dynamic(amax))


# ---- Edits of the steps.


def silu(a):
    return a / (np.exp(-a.astype(float)).astype(F32) + F32(1))


def check_swiglu(activation, x=X, attrs=None, cast=lambda v: v.astype(FP8), **options):
    v = activation(*np.split(F32(x), 2, -1)).reshape(len(x), -1, 128) + F32(0)
    amax = np.maximum(np.abs(v).max(-1, keepdims=True), F32(1e-4))
    actual = {
        "y": cast(v * (F32(448) / amax)).reshape(len(x), -1),
        "y_scale": amax[..., 0] * F32(1 / 448),
    }
    return ascq.check("swiglu_group_quant", {"x": x}, actual, attrs, **options)


@pytest.mark.parametrize(
    ("activation", "named"),
    [
        (lambda a, b: a * b, "dropped_step: the swish is left out"),
        (
            lambda a, b: F32(silu(a).astype(BF16)) * b,
            "narrowed_step: the result of the swish is rounded to bfloat16",
        ),
        (
            lambda a, b: -silu(-a) * b,
            "reversed_constant: the exp in the sigmoid has the wrong sign",
        ),
    ],
)
def test_an_edit_of_one_step_is_found(activation, named):
    assert check_swiglu(lambda a, b: silu(a) * b)
    assert cause(check_swiglu(activation)) == named


@pytest.mark.parametrize("way", [-1, 1])
def test_an_exp_that_errs_by_up_to_a_thousandth_either_way_is_named(way):
    def activation(a, b):
        error = way * np.random.default_rng(0).uniform(0, 2.0**-10, a.shape)
        return a / (F32(np.exp(-a.astype(float)) * (1 + error)) + F32(1)) * b

    assert cause(check_swiglu(activation)).startswith("inaccurate_exp")


def test_two_swapped_steps_are_found():
    late = check_swiglu(
        lambda a, b: silu(a).clip(None, 2) * b.clip(-2, 2), attrs={"clamp_limit": 2}
    )
    assert cause(late).startswith("swapped_steps: the upper limit of 2 comes after the swish")


def test_a_narrow_reciprocal_for_a_division_is_found():
    scales = positive(F32, 512) / 16
    y = to_int8(F32(X) * F32((1 / scales).astype(np.float16)))
    verdict = ascq.check("quantize", {"x": X, "scales": scales}, y, {"dtype": "int8"})
    assert (
        cause(verdict)
        == "other_division: the division by scales goes by way of a reciprocal in float16"
    )


def test_a_fault_of_one_output_alone_is_not_named_as_the_whole_kernels():
    weight = positive(F32, 48)
    inputs, attrs = {"x": X, "weight": weight}, {"output_origin": True}
    actual = ascq.run("swiglu_group_quant", inputs, attrs)
    actual["y_origin"] = ascq.run("swiglu_group_quant", {"x": X}, attrs)["y_origin"]
    assert cause(ascq.check("swiglu_group_quant", inputs, actual, attrs)).startswith(
        "outputs_disagree: in y_origin, but not in"
    )


# ---- What is solved for.

X1, X2 = int8(64, 256), int8(256, 96, seed=1)
MATMUL = {"x1": X1, "x2": X2, "scale": positive(F32, 96) / 512, "pertoken_scale": positive(F32, 64)}


def check_matmul(times=1, rows=np.s_[:], x1=X1):
    sums = F32((x1.astype(np.int64) * times) @ X2)
    y = sums * MATMUL["scale"] * MATMUL["pertoken_scale"][rows, None]
    return ascq.check("quant_matmul", MATMUL, y.astype(BF16), {"dtype": "bfloat16"}, "ascend950")


def test_an_input_that_is_read_at_the_wrong_place_is_traced():
    assert check_matmul()
    assert cause(check_matmul(rows=np.arange(64) % 32)).startswith(
        "misplaced_input: pertoken_scale is read at the wrong place: row 32 takes row 0's"
    )


def test_activations_of_other_rows_are_traced():
    assert cause(check_matmul(x1=np.roll(X1, 1, axis=0))).startswith(
        "misplaced_input: x1 is read at the wrong place: row 0 takes row 63's"
    )


def test_a_factor_on_a_finished_matmul_is_a_factor_and_scattered_zeros_are_nothing():
    attrs = {"dtype": "bfloat16"}
    y = ascq.run("quant_matmul", MATMUL, attrs)["y"]
    scaled = ascq.check("quant_matmul", MATMUL, (F32(y) * F32(1.1)).astype(BF16), attrs)
    assert cause(scaled) == "constant_factor: y is 1.1 times the golden"
    y[np.random.default_rng(0).random(y.shape) < 0.02] = 0
    assert not cause(ascq.check("quant_matmul", MATMUL, y, attrs))


@pytest.mark.parametrize(("to_whole", "words"), [(np.rint, "rounded"), (np.floor, "rounded down")])
def test_whole_offsets_are_not_blamed_on_the_scales(to_whole, words):
    v = F32(X)
    scale = (v.max(1) - v.min(1)) / F32(255)
    offset = to_whole(127 - v.max(1) / scale)
    y = to_int8(v * (1 / scale[:, None]) + offset[:, None])
    actual = {"y": y, "scale": scale, "offset": offset}
    verdict = ascq.check("dynamic_quant", {"x": X}, actual, {"is_symmetrical": False})
    assert cause(verdict) == (
        f"whole_numbers: offset is {words} to whole numbers; y is right for those offsets"
    )
    assert verdict.observations[0].words.startswith("the offsets are wrong")


@pytest.mark.parametrize(
    ("mask", "words"),
    [(0xFFFF << 48, "the bits 0xFFFF000000000000 are set"), (1 << 50, "bit 50 of"), (32, "bit 5 ")],
)
def test_the_bits_of_a_word_are_counted_through_both_halves(mask, words):
    inputs = {"scale": positive(F32, 64), "offset": 20 * normal(F32, 64)}
    y = ascq.run("trans_quant_param", inputs)["y"]
    assert words in cause(ascq.check("trans_quant_param", inputs, y | np.uint64(mask)))


def test_an_amax_of_one_tile_is_not_blamed_on_an_experts_weight():
    counts = np.array([20, 6, 27, 11])
    group = np.repeat(np.arange(4), counts)
    x, weight = int8(64, 256), int8(4, 256, 768, seed=1)
    x_scale, weight_scale = positive(F32, 64) / 128, positive(F32, 4, 768) / 1024
    sums = np.concatenate([F32(x[group == g]) @ F32(weight[g]) for g in range(4)])
    a, b = np.split(sums * weight_scale[group] * x_scale[:, None], 2, axis=1)
    v = silu(a) * b
    scale = np.abs(v[:, -128:]).max(1) * F32(1 / 127)
    inputs = {"x": x, "weight": weight, "x_scale": x_scale, "weight_scale": weight_scale}
    verdict = ascq.check(
        "grouped_matmul_swiglu_quant",
        inputs | {"group_list": counts.cumsum()},
        {"y": to_int8(v / scale[:, None]), "y_scale": scale},
        {"version": 2},
    )
    assert cause(verdict).startswith("wrong_scales: ")
    assert "what the amax misses" in cause(verdict)


def test_stretches_of_k_that_count_wrongly_are_found():
    assert cause(check_matmul(times=np.repeat([1, 0, 2, 1], 64))) == (
        "miscounted_terms: around y[0, 0], K from 64 to 127 is missing, "
        "K from 128 to 191 counts 2 times"
    )


def check_ranks(change):
    a = [normal(np.float16, 32, 64, seed=rank) for rank in range(4)]
    b = [normal(np.float16, 64, 128, seed=4 + rank) for rank in range(4)]
    parts = np.stack([np.float16(F32(left) @ F32(right)) for left, right in zip(a, b)])
    change(parts)
    return ascq.check(
        "matmul_all_reduce", {"a": a, "b": b}, [parts[0] + parts[1] + parts[2] + parts[3]] * 4
    )


def test_a_rank_that_one_tile_lacks_is_named_for_that_part():
    assert check_ranks(lambda parts: None)
    assert cause(check_ranks(lambda parts: parts[2, 16:, :64].fill(0))) == (
        "missing_rank: rank 2 is missing, but only in a part of the output"
    )


def test_a_stale_part_of_one_rank_is_found():
    verdict = check_ranks(
        lambda parts: np.copyto(parts[1, 24:], 16 * normal(np.float16, 8, 128, seed=9))
    )
    assert cause(verdict).endswith("rank 1's part is replaced by something else")


def test_a_diagnosis_fits_a_stack_of_128_kib():
    verdicts = []
    threading.stack_size(128 << 10)
    thread = threading.Thread(target=lambda: verdicts.append(check_matmul(times=int8(256) % 3)))
    thread.start()
    threading.stack_size(0)
    thread.join()
    assert not verdicts[0]


# ---- A pass.


def with_ties_away(v):
    return np.nextafter(v, np.copysign(F32(np.inf), v)).astype(FP8)


def ties_of_fp8():
    """The sigmoid of 32 is 1, and an amax of 448 makes the multiplier 1."""
    b = np.random.default_rng(0).choice([-1, 1], (16, 128)) * np.random.default_rng(1).integers(
        16, 32, (16, 128)
    )
    b[:, 0] = 448
    return np.concatenate([np.full_like(b, 32), b / 32], axis=1).astype(BF16)


def test_a_pass_that_rounds_each_tie_away_is_suspect():
    def check(**options):
        return check_swiglu(lambda a, b: silu(a) * b, ties_of_fp8(), cast=with_ties_away, **options)

    (warning,) = check().warnings
    assert check()
    assert warning.id == "suspect_pass"
    assert "ties away from zero" in warning.words
    assert not check(strict=True)


@pytest.mark.parametrize("seed", range(8))
def test_a_division_that_errs_either_way_is_not_suspect(seed):
    def activation(a, b):
        way = np.random.default_rng(seed).choice(F32([0, 32, 64]), a.shape)
        way[:, 0] = 32
        return np.nextafter(silu(a), way) * b

    verdict = check_swiglu(activation, ties_of_fp8(), strict=True)
    assert verdict
    assert verdict.outputs["y"].admissible > 100


def test_a_division_that_errs_toward_zero_is_not_suspect():
    def activation(a, b):
        return np.where(b == 14, silu(a), np.nextafter(silu(a), F32(0))) * b

    verdict = check_swiglu(activation, ties_of_fp8(), strict=True)
    assert verdict
    assert verdict.outputs["y"].admissible > 100
