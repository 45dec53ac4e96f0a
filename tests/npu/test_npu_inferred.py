"""An inferred step's case fails on a device that does what the recipe lists as "otherwise"."""

import os
from pathlib import Path

import numpy as np
import pytest
import torch
from planted_bugs import planted

from ascq import torch_npu as npu
from ascq.torch_npu._chip import Chip
from ascq.torch_npu._inferred import INFERRED
from ascq.torch_npu._selftest import Run
from ascq.torch_npu._trials import inferred_trial

STEPS = {step.name: step for step in INFERRED}
Y, SCALE = 0, 1


@pytest.fixture(autouse=True)
def with_the_command(ascq, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(ascq.program).parent), prepend=os.pathsep)


def edits(output, edit):
    def device(correct, *args, **kwargs):
        result = correct(*args, **kwargs)
        edit(result if isinstance(result, torch.Tensor) else result[output])
        return result

    return device


def gives(output, value):
    return edits(output, lambda tensor: tensor.fill_(value))


def scales_are_off(ulps):
    return edits(SCALE, lambda scale: scale.view(torch.int32)[::3].add_(ulps))


def takes_key_0(correct, x, **kwargs):
    y, scale = correct(torch.nn.functional.pad(x, (0, 8)), **kwargs)
    return y[:, :-8].contiguous(), scale


def has_the_gap_of_key_0(correct, x, **kwargs):
    y, _ = correct(x, **kwargs)
    end = x.shape[1] // 64 * 64
    x[:, end - 64 : end] = 0
    return y, correct(x, **kwargs)[SCALE]


def misses_the_last_vector(correct, x, *, smooth_scales, **kwargs):
    y, _, offset = correct(x, smooth_scales=smooth_scales, **kwargs)
    return y, correct(x[:, :64], smooth_scales=smooth_scales[:, :64], **kwargs)[SCALE], offset


def flushes_subnormals(correct, x, **kwargs):
    return correct(torch.where(x.abs() < 2.0**-126, x * 0, x), **kwargs)


def rounds_once(correct, x1, x2, words, *, bias, **kwargs):
    exact = (x1.double() @ x2.double() + bias) * words.int().view(torch.float32).double()
    return torch.from_numpy(exact.numpy().astype(np.float16))


def reads_255_as_one(correct, *args, **kwargs):
    for value in (*args, *kwargs.values()):
        scales = value[0] if isinstance(value, list) else value
        if getattr(scales, "dtype", None) == torch.uint8:
            scales[scales == 255] = 127
    return correct(*args, **kwargs)


OTHERWISE = {
    "swiglu-overflow": gives(Y, 0x6E),
    "flat-overflow": gives(SCALE, 65504 / 7),
    "cube-overflow": gives(Y, 65504),
    "cube-rounding": gives(Y, 112.5),
    "division": scales_are_off(2),
    "scalar-division": scales_are_off(1),
    "swiglu-division": scales_are_off(1),
    "experts-division": scales_are_off(1),
    "nan-row": gives(SCALE, 0),
    "buffer-at-least": takes_key_0,
    "buffer-at-most": has_the_gap_of_key_0,
    "nan-amax": gives(SCALE, float("nan")),
    "last-vector": misses_the_last_vector,
    "bias-wrap": gives(SCALE, 3.6e16),
    "sum-wrap": gives(Y, 0x7FFFFFFF),
    "experts-wrap": gives(Y, 0x7FFFFFFF),
    "nan-to-int8": gives(Y, 127),
    "mx-subnormals": flushes_subnormals,
    "mx-special": gives(SCALE, 254),
    "fixpipe": edits(Y, lambda y: y.copy_(torch.where(y.abs() == 65504, y * 2, y))),
    "fixpipe-rounding": rounds_once,
    "mx-codes": reads_255_as_one,
    "experts-mx-codes": reads_255_as_one,
}


@pytest.mark.parametrize("name", OTHERWISE)
def test_the_other_outcome_refutes_a_step(tmp_path, name):
    chip = Chip(STEPS[name].socs[0])
    with npu.install(chip.soc):
        run, trial = Run(chip, tmp_path), inferred_trial(STEPS[name], chip, 1, tmp_path)
        guess = run.try_one(trial)
        assert guess.status in ("passed", "warned")
        with planted(guess.call, OTHERWISE[name]):
            assert run.try_one(trial).status == "failed"


@pytest.mark.parametrize("ranks", [3, 8, 16])
def test_a_sums_rounding_is_not_tried_with_ranks_that_would_hide_or_refuse_it(tmp_path, ranks):
    trial = inferred_trial(STEPS["hccl"], Chip("ascend910b"), ranks, tmp_path)
    assert (trial.folder, trial.obstacle) == (None, "it needs 2 or 4 ranks")
