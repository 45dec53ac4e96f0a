"""install() makes unchanged code run, and can be undone."""

import importlib
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from npu_tensors import integers, normal, positive

from ascq import torch_npu as npu

PROGRAM = """
import sys, torch, torch_npu
def test_it():
    y, scale = torch_npu.npu_dynamic_mx_quant(torch.full((1, 64), 6.0, device="npu").half())
    assert y.tolist() == [[0x77] * 32]
if __name__ == "__main__":
    child = torch.multiprocessing.get_context("spawn").Process(target=test_it)
    child.start()
    child.join()
    assert child.exitcode == 0
    print("ran with", *sys.argv[1:])
"""


def test_the_device_is_the_cpu_in_every_spelling_and_thread():
    with npu.install():
        x = torch.ones(2, device="npu:1")
        moved = (
            x.npu(),
            x.to("npu"),
            x.to(device="npu", dtype=torch.half),
            x.to(torch.device("npu", 0)),
            x.new_zeros(1, device="npu"),
            x.to(torch.npu.current_device(), torch.half),
            torch.ones(2, device=torch.npu.current_device()),
        )
        layer = torch.nn.Linear(2, 2, device="npu").to("npu").npu()
        with ThreadPoolExecutor(1) as pool:
            elsewhere = pool.submit(torch.ones, 2, device="npu").result()
        assert {one.device.type for one in (*moved, layer.weight, elsewhere)} == {"cpu"}
        assert torch.npu.is_available()
        torch.npu.synchronize()


def test_moving_to_the_device_keeps_its_other_arguments():
    x = torch.ones(1, 2, 3, 4)
    with npu.install():
        assert x.npu(0, dtype=torch.half).dtype == torch.half
        assert x.npu(memory_format=torch.channels_last).stride() == (24, 1, 8, 2)
        assert (x.npu().is_npu, x.to("meta").is_npu) == (True, False)


def test_without_the_devices_name_no_operator_of_any_thread_is_watched():
    modes = torch.overrides._get_current_function_mode_stack
    with npu.install():
        with npu.install(device_name=False), ThreadPoolExecutor(1) as pool:
            assert modes() == pool.submit(modes).result() == []
            with pytest.raises(RuntimeError, match="npu"):
                torch.ones(1, device="npu")
            assert torch.ops.npu.npu_dynamic_quant(torch.ones(1, 8).half().npu())[0].eq(127).all()
        assert torch.ones(1, device="npu").is_cpu
    assert modes() == []


def test_streams_and_events_have_nothing_to_wait_for():
    with npu.install():
        stream, event = torch.npu.Stream(device=0), torch.npu.Event(enable_timing=False)
        with torch.npu.stream(stream):
            stream.wait_event(torch.npu.current_stream().record_event())
            assert stream.record_event(event) is event
        stream.synchronize()
        assert event.query()


def test_uninstalling_reaches_the_threads_that_still_run():
    with ThreadPoolExecutor(1) as pool:
        with npu.install():
            assert pool.submit(torch.ones, 1, device="npu").result() == 1
        with pytest.raises(RuntimeError, match="npu"):
            pool.submit(torch.ones, 1, device="npu").result()


def test_uninstalling_leaves_nothing_behind():
    start = threading.Thread.start
    for _ in range(2):
        npu.install()
        assert importlib.import_module("torch_npu").npu_quantize is torch.ops.npu.npu_quantize
        npu.uninstall()
        assert importlib.util.find_spec("torch_npu") is None
        assert not any(
            (
                hasattr(torch, "npu"),
                hasattr(torch.Tensor, "npu"),
                hasattr(torch.ops.npu, "npu_quantize"),
            )
        )
        assert threading.Thread.start is start
        with pytest.raises(RuntimeError):
            torch.ones(1, device="npu")


def test_what_was_imported_fails_after_uninstalling_and_works_after_installing_again():
    with npu.install():
        from torch_npu import npu_dynamic_quant
    x = torch.tensor([[127.0, -1.0]]).half()
    others = torch.library.Library("in_freed_memory", "FRAGMENT")
    for number in range(500):
        others.define(f"call_{number}(Tensor x) -> Tensor")
    with pytest.raises(RuntimeError, match="npu::npu_dynamic_quant"):
        npu_dynamic_quant(x)
    with npu.install():
        assert npu_dynamic_quant(x)[0].tolist() == [[127, -1]]


def test_installing_again_changes_the_chip_until_its_block_ends():
    with npu.install("ascend910b"):
        with npu.install("Ascend950"):
            torch.ops.npu.npu_dynamic_mx_quant(normal(2, 64))
        with pytest.raises(RuntimeError, match="ascend910b"):
            torch.ops.npu.npu_dynamic_mx_quant(normal(2, 64))
    with pytest.raises(ValueError, match="ascend911"):
        npu.install("ascend911")
    assert "torch_npu" not in sys.modules


def test_hardware_limits_hold_unless_lifted():
    given = integers(1, 65536), integers(65536, 1), positive(1)
    with npu.install(), pytest.raises(RuntimeError, match="hardware_limits"):
        npu.npu_quant_matmul(*given, output_dtype=torch.int32)
    with npu.install(hardware_limits=False):
        assert (
            npu.npu_quant_matmul(*given, output_dtype=torch.int32)
            == given[0].int() @ given[1].int()
        )


def test_another_torch_npu_is_hidden_only_on_request(tmp_path, monkeypatch):
    (tmp_path / "torch_npu.py").write_text("real = True")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(RuntimeError, match="replace=True"):
        npu.install()
    assert not hasattr(torch, "npu")
    with npu.install(replace=True):
        assert not hasattr(importlib.import_module("torch_npu"), "real")
    assert importlib.util.find_spec("torch_npu").origin == str(tmp_path / "torch_npu.py")


def test_a_call_that_is_not_modelled_can_be_imported_and_fails_by_name():
    with npu.install():
        from torch_npu import npu_fusion_attention

        with pytest.raises(NotImplementedError, match="npu_fusion_attention"):
            npu_fusion_attention(normal(1))


def test_a_gradient_passes_through_both_casts():
    x = torch.ones(2, 2, requires_grad=True)
    with npu.install():
        y = torch.ops.npu.npu_format_cast(torch.ops.npu.npu_dtype_cast(x, torch.half), 29)
        assert npu.get_npu_format(y) == 29
        (3 * y + x).sum().backward()
    assert x.grad.tolist() == [[4, 4], [4, 4]]


def test_compile_traces_one_graph_for_all_numbers_of_tokens():
    weight, scale, graphs = integers(24, 64), positive(24), []

    def layer(x):
        codes, token_scale = torch.ops.npu.npu_dynamic_quant(x.to("npu") + 1)
        return 2 * npu.npu_quant_matmul(
            codes, weight.t(), scale, pertoken_scale=token_scale, output_dtype=torch.bfloat16
        )

    def keep(graph, examples):
        graphs.append(graph)
        return graph

    with npu.install():
        compiled = torch.compile(layer, backend=keep, fullgraph=True, dynamic=True)
        for tokens in (3, 5, 9):
            assert torch.equal(compiled(normal(tokens, 64)), layer(normal(tokens, 64)))
    assert len(graphs) == 1
    assert "npu_quant_matmul" in graphs[0].code


@pytest.mark.parametrize(
    "command, printed",
    [
        (
            ["ascq.torch_npu", "--soc", "ascend950", "test_program.py", "--soc", "x"],
            "ran with --soc x",
        ),
        (["pytest", "-q", "-p", "ascq_pytest", "--ascq-npu", "ascend950"], "1 passed"),
    ],
)
def test_a_program_runs_unchanged_from_outside(tmp_path, monkeypatch, command, printed):
    (tmp_path / "test_program.py").write_text(PROGRAM)
    (tmp_path / "conftest.py").write_text("import torch_npu")
    monkeypatch.setenv("PYTHONPATH", ":".join(sys.path))
    done = subprocess.run(
        [sys.executable, "-m", *command], cwd=tmp_path, capture_output=True, text=True
    )
    assert printed in done.stdout, done.stdout + done.stderr
