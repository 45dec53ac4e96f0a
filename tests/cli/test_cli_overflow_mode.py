"""--overflow-mode, and a case's overflow_mode."""

import json

import numpy as np
from cli_support import ALL_REDUCE, QUANT

# Each sum is 16 * 300 * 300, far past float16.
OVERFLOWING = [*ALL_REDUCE, "--dist=a=constant:300", "--dist=b=constant:300"]
SATURATING = "--overflow-mode=saturation"


def mode_in(folder):
    return json.loads((folder / "case.json").read_text()).get("overflow_mode")


def values(folder):
    return set(np.fromfile(folder / "c.rank0.bin", "f2").tolist())


def test_a_case_keeps_its_mode_for_run_and_check(ascq, tmp_path):
    assert ascq.json("gen", *OVERFLOWING, SATURATING, "--out=s")["overflow_mode"] == "saturation"
    ascq("run", "s", "--out=device")
    assert mode_in(tmp_path / "s") == "saturation"
    assert values(tmp_path / "s") == values(tmp_path / "device") == {65504}
    ascq("check", "s", "--actual=device")
    assert "is for saturation" in ascq.refusal("plan", "s", "--overflow-mode=inf_nan")


def test_the_option_serves_a_case_that_names_no_mode(ascq, tmp_path):
    ascq("gen", *OVERFLOWING, "--out=c")
    ascq("run", "c", SATURATING, "--out=device")
    assert (values(tmp_path / "c"), values(tmp_path / "device")) == ({np.inf}, {65504})
    ascq("check", "c", "--actual=device", status=1)
    ascq("check", "c", "--actual=device", SATURATING)


def test_the_chips_own_mode_is_not_written(ascq, tmp_path):
    for options in (["--overflow-mode=INF_NAN"], ["--soc=ascend310p", SATURATING]):
        ascq("gen", *QUANT, *options, "--out=c")
        assert mode_in(tmp_path / "c") is None


def test_a_mode_that_cannot_be_had_is_refused(ascq):
    assert "saturation" in ascq.refusal("plan", *QUANT, "--soc=ascend950", SATURATING)
    assert '"saturation"' in ascq.refusal("plan", *QUANT, "--overflow-mode=saturaton")
    assert "--overflow-mode=inf_nan" in ascq.refusal("plan", *QUANT, "overflow_mode=inf_nan")


def test_a_suites_case_is_of_one_mode(ascq, tmp_path):
    (tmp_path / "s.csv").write_text("M,K,N\n4,8,4\n")
    suite = ["suite", "s.csv", "--op=matmul_all_reduce", "--dtype=fp16", "--ranks=2", "--out=o"]
    ascq(*suite)
    assert "1 skipped" in ascq(*suite, "--overflow-mode=inf_nan").stdout
    assert "overflow mode" in ascq.refusal(*suite, SATURATING, "--actual=o")
    assert "1 made" in ascq(*suite, SATURATING).stdout
    assert mode_in(tmp_path / "o/m4_k8_n4") == "saturation"
    ascq(*suite, SATURATING, "--actual=o")
