"""audit() finds a device's faults, and changes nothing else. The stand-in is the device."""

import json
import multiprocessing
import random
import shlex
import shutil
import sys
import threading
from types import ModuleType, SimpleNamespace

import pytest
import torch
from npu_tensors import e8m0, integers, normal, positive, stored_bytes
from planted_bugs import drops_bias, planted, shifts_scale, truncates

from ascq import torch_npu as npu

NOTHING = dict.fromkeys(("passed", "warned", "failed", "not_checked", "skipped"), 0)
BF16 = torch.bfloat16


@pytest.fixture(autouse=True)
def torch_npu():
    with npu.install():
        import torch_npu

        yield torch_npu


def linear():
    return torch.ops.npu.npu_quant_matmul(
        integers(8, 64),
        integers(32, 64).t(),
        positive(32),
        pertoken_scale=positive(8),
        bias=integers(32, low=-9000, high=9000, dtype=torch.int32),
        output_dtype=BF16,
    )


def quantize():
    x, scales = normal(16, 64, dtype=torch.float16), positive(64, dtype=torch.float16) * 500
    return torch.ops.npu.npu_quantize(x, scales, None, torch.qint8, -1, False)


def only_cause(found):
    (row,) = found.rows
    ((status, cause),) = row.causes
    return status, cause


def test_every_way_to_a_call_is_seen_at_its_own_line(torch_npu, tmp_path):
    early, x = torch_npu.npu_dynamic_quant, normal(4, 64)
    compiled = torch.compile(lambda x: early(x), backend="eager", fullgraph=True)
    with npu.audit(tmp_path) as found:
        torch_npu.npu_dynamic_quant(x)
        early(input=x)
        torch.ops.npu.npu_dynamic_quant.default(x)
        with torch.inference_mode():
            early(x)
        thread = threading.Thread(target=lambda: early(x))
        thread.start()
        thread.join()
        compiled(x)
    early(x)
    assert found.counts == NOTHING | {"passed": 6}
    assert len(found.rows) == 6
    assert sum(row.site.startswith(f"{__file__}:") for row in found.rows) == 5


def test_the_report_is_printed_and_saved_and_names_the_stand_in(tmp_path, capsys):
    with npu.audit(tmp_path) as found:
        linear()
    assert capsys.readouterr().err == (found.folder / "report.txt").read_text() == f"{found}\n"
    assert "1 of 1 calls were checked, and 0 failed\nNO NPU RAN" in str(found)
    saved = json.loads((found.folder / "report.json").read_text())
    assert (saved["stand_in"], saved["soc"], saved["counts"]) == (True, "ascend910b", found.counts)


@pytest.mark.parametrize(
    ("name", "call", "bug", "named"),
    [
        ("npu_quant_matmul", linear, drops_bias, "bias"),
        ("npu_quantize", quantize, shifts_scale, "scale"),
        ("npu_quantize", quantize, truncates, "trunc"),
    ],
)
def test_a_bug_is_named_and_its_case_fails_elsewhere_alike(ascq, tmp_path, name, call, bug, named):
    with planted(name, bug):
        faulty = call()
        with npu.audit(tmp_path / "my out") as found:
            assert stored_bytes(call()) == stored_bytes(faulty)
    status, cause = only_cause(found)
    assert status == "failed" and named in cause
    (command,) = [line for line in str(found).splitlines() if "ascq check" in line]
    verdict = ascq.json(*shlex.split(command)[1:], status=1)
    assert cause == "{words} [{id}]".format(**verdict["hypotheses"][0])
    moved = shutil.move(found.rows[0].cases[0], tmp_path / "elsewhere")
    again = ascq.json("check", moved, "--actual", moved / "device", status=1)
    assert again["hypotheses"] == verdict["hypotheses"]


def test_views_of_packed_and_nz_tensors_are_judged_as_the_device_read_them(torch_npu, tmp_path):
    npu.install("ascend950")
    float4, scale = torch_npu.float4_e2m1fn_x2, torch_npu.float8_e8m0fnu
    with npu.audit(tmp_path) as found:
        torch_npu.npu_quant_matmul(
            integers(8, 64).view(torch.uint8),
            integers(32, 64).view(torch.uint8).t(),
            e8m0(32, 2, 2).transpose(0, 1),
            pertoken_scale=e8m0(8, 2, 2),
            output_dtype=BF16,
            group_sizes=[1, 1, 32],
            **dict.fromkeys(("x1_dtype", "x2_dtype"), float4),
            **dict.fromkeys(("scale_dtype", "pertoken_scale_dtype"), scale),
        )
        weight = torch_npu.npu_format_cast(integers(32, 64), 29).t()
        gaps, repeated = integers(8, 128)[:, ::2], positive(1).expand(32)
        torch_npu.npu_quant_matmul(gaps, weight, repeated, output_dtype=BF16)
    assert found.counts == NOTHING | {"passed": 2, "not_checked": 1}


def test_a_saved_case_keeps_the_chips_mode_and_a_cast_has_none(ascq, torch_npu, tmp_path):
    npu.install(overflow_mode="saturation")
    x, p = torch.full((2, 16, 16), 300.0).half(), torch.ones(16, 16).half()
    with (
        planted("npu_kronecker_quant", lambda correct, *args: correct(x / 300, p, p)),
        planted("npu_dtype_cast", lambda correct, x, dtype: x.half()),
        npu.audit(tmp_path) as found,
    ):
        torch_npu.npu_kronecker_quant(x, p, p)
        torch_npu.npu_dtype_cast(torch.tensor([1e6, 1.0]), torch.float16)
    goldens = [
        ascq.json("check", case, "--actual", case / "device", status=1)["outputs"]
        for case in (row.cases[0] for row in found.rows)
    ]
    assert goldens[0]["y"]["first"]["golden"] == 65504
    assert goldens[1]["quant_scale"]["first"]["golden"] == pytest.approx(65504 / 7)


def test_a_kernel_that_overwrites_its_input_is_judged_by_what_it_was_given(tmp_path):
    def clears_input(correct, x):
        return correct(x.zero_())

    with planted("npu_dynamic_quant", clears_input), npu.audit(tmp_path) as found:
        torch.ops.npu.npu_dynamic_quant(normal(4, 64))
    assert found.counts == NOTHING | {"failed": 1}


def test_a_pass_that_proves_little_is_counted_apart(torch_npu, tmp_path):
    with npu.audit(tmp_path) as found:
        torch_npu.npu_dynamic_quant(torch.ones(4, 64, dtype=BF16))
    assert found.counts == NOTHING | {"warned": 1}
    assert "1 warned: constant_golden" in str(found)


def test_a_variant_that_is_not_modelled_is_not_checked(torch_npu, tmp_path):
    with planted("npu_quantize", truncates), npu.audit(tmp_path) as found:
        torch_npu.npu_quantize(normal(4, 64), positive(64), None, torch.qint8)
    status, cause = only_cause(found)
    assert status == "not_checked" and "div_mode is True" in cause


def test_a_call_that_is_not_modelled_is_not_checked(tmp_path):
    library = torch.library.Library("npu", "FRAGMENT")
    library.define("npu_double_(Tensor(a!) x) -> Tensor(a!)")
    library.impl("npu_double_", lambda x: x.mul_(2), "CPU")
    x = torch.ones(1)
    with npu.audit(tmp_path) as found:
        assert torch.ops.npu.npu_double_(x) is x
    library._destroy()
    assert x.item() == 2
    assert only_cause(found) == ("not_checked", "libascq does not model this call")


def test_a_result_of_another_dtype_is_not_checked(tmp_path):
    def gives_float16(correct, *args, **kwargs):
        return correct(*args, **kwargs).view(torch.float16)

    with planted("npu_quant_matmul", gives_float16), npu.audit(tmp_path) as found:
        linear()
    status, cause = only_cause(found)
    assert status == "not_checked" and "returned torch.float16 [8, 32]" in cause


def test_nothing_is_copied_while_a_graph_is_captured(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.npu, "is_current_stream_capturing", lambda: True, raising=False)
    with npu.audit(tmp_path) as found:
        linear()
    assert "captured" in only_cause(found)[1] and found.counts["not_checked"] == 1


def test_the_devices_exception_arrives_itself_and_the_report_is_still_saved(tmp_path):
    fault = KeyError("the device's own")

    def raises(*args, **kwargs):
        raise fault

    with (
        pytest.raises(KeyError) as caught,
        planted("npu_quant_matmul", raises),
        npu.audit(tmp_path) as found,
    ):
        linear()
    assert caught.value is fault
    assert "1 not checked: torch_npu raised: KeyError" in (found.folder / "report.txt").read_text()


@pytest.mark.parametrize("is_earlier", [False, True])
def test_a_fault_that_the_device_reports_late_reaches_the_program(
    tmp_path, monkeypatch, is_earlier
):
    faults = [RuntimeError("aicore error")] * is_earlier

    def faults_unseen(correct, x):
        faults.extend([RuntimeError("aicore error")] * (not is_earlier))
        return correct(x)

    def report_once():
        if faults:
            raise faults.pop()

    stream = SimpleNamespace(synchronize=report_once)
    monkeypatch.setattr(torch.npu, "current_stream", lambda device: stream)
    monkeypatch.setattr(torch.Tensor, "cpu", lambda tensor: report_once() or tensor)
    with (
        planted("npu_dynamic_quant", faults_unseen),
        npu.audit(tmp_path) as found,
        pytest.raises(RuntimeError, match="aicore"),
    ):
        torch.ops.npu.npu_dynamic_quant(normal(4, 64))
    assert found.counts == NOTHING | {"not_checked": 1}


def test_the_end_counts_another_threads_open_call_and_frees_no_kernel_under_it(tmp_path):
    def is_hooked():
        return torch._C._dispatch_has_kernel_for_dispatch_key("npu::npu_quantize", "BackendSelect")

    has_begun, may_end = threading.Event(), threading.Event()

    def is_slow(*args):
        has_begun.set()
        may_end.wait(0.1)
        return truncates(*args)

    thread = threading.Thread(target=lambda: (quantize(), may_end.wait(60)))
    with planted("npu_quantize", is_slow), npu.audit(tmp_path) as found:
        thread.start()
        has_begun.wait(60)
    stayed, unseen = is_hooked(), quantize()
    may_end.set()
    thread.join()
    assert json.loads((found.folder / "report.json").read_text())["counts"]["failed"] == 1
    assert stayed and found.counts == NOTHING | {"failed": 1}
    with npu.audit(tmp_path) as found:
        assert stored_bytes(quantize()) == stored_bytes(unseen)
    assert found.counts == NOTHING | {"passed": 1}
    assert is_hooked() == (threading.active_count() > 1)


def test_a_forked_worker_can_run_an_audit_of_its_own(tmp_path):
    def work():
        with npu.audit(tmp_path / "worker"):
            quantize()

    with npu.audit(tmp_path / "parent") as found:
        worker = multiprocessing.get_context("fork").Process(target=work, daemon=True)
        worker.start()
        worker.join(60)
    (report,) = tmp_path.glob("worker/*/report.json")
    assert json.loads(report.read_text())["counts"]["passed"] == 1 and found.counts == NOTHING


def test_a_kernel_for_a_call_that_nobody_has_defined_is_no_obstacle(tmp_path):
    library = torch.library.Library("npu", "IMPL")
    library.impl("npu_of_another_version", torch.clone, "CPU")
    try:
        with npu.audit(tmp_path) as found:
            linear()
    finally:
        library._destroy()
    assert found.counts["passed"] == 1


def test_an_older_torch_npu_that_declares_dtypes_is_checked(tmp_path, monkeypatch):
    npu.uninstall()
    library = torch.library.Library("npu", "FRAGMENT")
    library.define("npu_dynamic_quant(Tensor x, *, ScalarType? dst_type=None) -> (Tensor, Tensor)")
    library.impl("npu_dynamic_quant", npu.npu_dynamic_quant, "CPU")
    monkeypatch.setitem(sys.modules, "torch_npu", ModuleType("torch_npu"))
    monkeypatch.setattr(torch, "npu", SimpleNamespace(), raising=False)
    try:
        with npu.audit(tmp_path, soc="ascend910b") as found:
            torch.ops.npu.npu_dynamic_quant(normal(4, 64), dst_type=torch.quint4x2)
    finally:
        library._destroy()
    assert found.counts == NOTHING | {"passed": 1}


@pytest.mark.parametrize(("name", "passed"), [("Ascend910B3", 1), ("Ascend910B", 0)])
def test_a_first_generation_910_is_not_judged_as_a_910b(
    torch_npu, tmp_path, monkeypatch, name, passed
):
    monkeypatch.setattr(torch_npu, "__version__", "2.7.1")
    monkeypatch.setattr(torch.npu, "get_device_name", lambda: name)
    with npu.audit(tmp_path) as found:
        linear()
    assert found.counts == NOTHING | {"passed": passed, "not_checked": 1 - passed}
    assert ("first-generation" in str(found)) == (not passed)


def test_what_gets_no_verdict_is_not_copied_from_the_device(torch_npu, tmp_path, monkeypatch):
    def matmul(x, weight, **more):
        torch_npu.npu_quant_matmul(x, weight, positive(64), output_dtype=BF16, **more)

    def in_nz(tensor):
        return torch_npu.npu_format_cast(tensor, 29)

    monkeypatch.setattr(torch.Tensor, "cpu", lambda tensor: 1 / 0)
    with (
        planted("npu_quant_matmul", lambda *args, **kwargs: normal(8, 64)),
        npu.audit(tmp_path) as found,
    ):
        matmul(integers(8, 64), integers(64, 64), y_scale=positive(64))
        matmul(integers(8, 1), in_nz(integers(1, 64)))
        matmul(integers(8, 8, dtype=torch.int32), in_nz(integers(64, 8, dtype=torch.int32)))
        torch_npu.npu_grouped_matmul_swiglu_quant(
            integers(8, 64), integers(1, 64, 128), torch.tensor([8]), positive(1, 128), positive(8)
        )
    assert found.counts == NOTHING | {"not_checked": 6}
    causes = [cause for row in found.rows for _, cause in row.causes]
    expected = "only moves bytes", "wants it in FRACTAL_NZ", "y_scale", "above 1", "faithfully"
    assert len(causes) == len(expected)
    assert all(words in cause for words, cause in zip(expected, causes)), causes


def test_a_failure_of_the_audit_leaves_the_program_running(torch_npu, tmp_path, monkeypatch):
    expected = stored_bytes(linear())
    monkeypatch.setattr(torch_npu, "get_npu_format", lambda tensor: 1 / 0)
    with npu.audit(tmp_path) as found:
        assert stored_bytes(linear()) == expected
        found.folder.rmdir()
    assert only_cause(found)[1].startswith("libascq failed: ZeroDivisionError")
    assert "the report was not saved" in str(found)


def test_a_full_disk_is_tried_max_cases_times_and_nothing_is_left(tmp_path, monkeypatch):
    def full_disk(path, *args, **kwargs):
        path.touch()
        raise OSError("No space left on device")

    monkeypatch.setattr(type(tmp_path), "write_text", full_disk)
    with planted("npu_quantize", truncates), npu.audit(tmp_path, max_cases=2) as found:
        for _ in range(4):
            quantize()
    assert list(found.folder.iterdir()) == []
    assert found.counts["failed"] == 4 and str(found).count("was not saved: No space") == 2 + 1


def test_the_rate_follows_its_seed_and_no_random_state(tmp_path):
    def chosen(seed):
        counts = []
        with npu.audit(tmp_path, rate=0.25, seed=seed) as found:
            for _ in range(60):
                torch.ops.npu.npu_dynamic_quant(normal(1, 32))
                counts.append(found.counts["passed"])
        assert found.counts["skipped"] == 60 - counts[-1]
        return counts

    before = random.getstate(), torch.get_rng_state().tolist()
    first = chosen(1)
    assert 0 < first[-1] < 35 and chosen(1) == first != chosen(2)
    assert (random.getstate(), torch.get_rng_state().tolist()) == before


def test_cases_are_capped_and_audits_share_a_folder_with_the_users_files(tmp_path):
    (tmp_path / "report.txt").write_text("mine")
    with planted("npu_quantize", truncates):
        for cap in (2, 0):
            with npu.audit(tmp_path, max_cases=cap) as found:
                for _ in range(3):
                    quantize()
            assert found.counts["failed"] == 3 and f"max_cases={cap} are saved" in str(found)
    assert len(list(tmp_path.glob("*/*/case.json"))) == 2
    assert len(list(tmp_path.glob("*/report.json"))) == 2
    assert (tmp_path / "report.txt").read_text() == "mine"


def test_a_call_site_stays_text(ascq, tmp_path):
    program = compile("quantize(x, s, None, 1, -1, False)", '../"é\n\x1b{0}\udcff/x.py', "exec")
    x = normal(4, 64) * 9
    names = {"quantize": torch.ops.npu.npu_quantize, "x": x, "s": torch.ones(1, dtype=BF16)}
    with planted("npu_quantize", truncates), npu.audit(tmp_path / "out") as found:
        exec(program, names)
    (row,) = json.loads((found.folder / "report.json").read_text())["rows"]
    assert row["site"] == r'../"é\n\x1b{0}\udcff/x.py:1'
    assert row["cases"] == ["001-ascend_quant_v2"]
    case = found.folder / row["cases"][0]
    ascq("check", case, "--actual", case / "device", status=1)


def test_soc_overrides_the_device(torch_npu, tmp_path):
    npu.install("ascend950")
    with npu.audit(tmp_path, soc="Ascend910B4") as found:
        torch_npu.npu_dynamic_mx_quant(normal(4, 64))
    assert found.counts == NOTHING | {"not_checked": 1} and "as ascend910b" in str(found)


@pytest.mark.parametrize(
    "wrong",
    [{"rate": 5}, {"rate": float("nan")}, {"max_cases": -1}, {"timeout": 0}, {"soc": "h100"}],
)
def test_a_wrong_setting_is_refused_before_anything_is_made(tmp_path, wrong):
    ((_, value),) = wrong.items()
    with pytest.raises(ValueError, match=str(value)), npu.audit(tmp_path, **wrong):
        pass
    assert list(tmp_path.iterdir()) == []


def test_a_file_for_a_folder_a_second_audit_and_no_torch_npu_are_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(npu.CallError, match="no folder can be made"), npu.audit(tmp_path / "file"):
        pass
    with npu.audit(tmp_path), pytest.raises(npu.CallError, match="another audit"):
        npu.audit(tmp_path).__enter__()
    npu.uninstall()
    with pytest.raises(npu.CallError, match="cannot be imported"), npu.audit(tmp_path):
        pass
