"""examples/quantized_model, on a tiny model with random weights."""

import importlib
import sys
from functools import partial
from pathlib import Path

import pytest
import torch

from ascq import torch_npu as npu

transformers = pytest.importorskip("transformers")
tokenizers = pytest.importorskip("tokenizers")

EXAMPLE = Path(__file__).parents[2] / "examples" / "quantized_model"
SCHEMES = "W8A8-static", "W8A8-dynamic", "W4A4", "MXFP8", "MXFP4"


@pytest.fixture(scope="module")
def tiny_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    bytes_ = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    tokenizer = tokenizers.Tokenizer(
        tokenizers.models.BPE({b: i for i, b in enumerate(bytes_)}, [])
    )
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel()
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    torch.manual_seed(0)
    # Weights this large make the perplexity depend on every layer.
    config = transformers.LlamaConfig(
        vocab_size=256,
        hidden_size=128,
        intermediate_size=192,
        num_hidden_layers=1,
        num_attention_heads=2,
        attention_bias=True,
        initializer_range=0.1,
    )
    transformers.LlamaForCausalLM(config).save_pretrained(folder)
    return folder


@pytest.fixture
def evaluate(monkeypatch, capsys, tiny_model):
    monkeypatch.syspath_prepend(EXAMPLE)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["evaluate.py", str(tiny_model), *map(str, arguments)])
        importlib.import_module("evaluate").main()
        rows = [line.strip("|").split("|") for line in capsys.readouterr().out.splitlines()[4:]]
        return {name.strip(): [cell.strip() for cell in cells] for name, *cells in rows}

    return run


def test_every_scheme_agrees_with_its_fake(evaluate):
    text = EXAMPLE.parents[1] / "LICENSE"  # Unlike the manual, it never changes.
    table = evaluate("--tokens", 256, "--text", text, "--calibration", text)
    assert list(table) == ["float32", "bfloat16", *SCHEMES]
    for name in SCHEMES:
        perplexity, faked, *speeds = map(float, table[name])
        # FlatQuant's kernel rounds to float16 on its way, which moves some int4 codes.
        assert perplexity == pytest.approx(faked, rel=0.04 if name == "W4A4" else 0.01), name
        assert table[name][0] != table["bfloat16"][0] and min(speeds) > 0


@pytest.mark.parametrize("name", SCHEMES)
def test_a_layer_is_much_nearer_to_its_fake_than_to_the_unquantized_one(monkeypatch, name):
    monkeypatch.syspath_prepend(EXAMPLE)
    schemes = importlib.import_module("schemes")
    random = torch.Generator().manual_seed(0)
    x, weight = (torch.randn(rows, 192, generator=random).bfloat16() for rows in (64, 96))
    scheme, layer = schemes.SCHEMES[name], schemes.Layer(weight, x.abs().max().float())
    with npu.install(scheme.soc):
        y = scheme.on_npu(npu, layer)(x).float()
    assert 2 * y.dist(scheme.faked(layer)(x)) < y.dist(x.float() @ weight.float().t())


@torch.inference_mode()
def test_layers_with_one_input_are_merged_and_give_what_they_gave_apart(monkeypatch, tiny_model):
    monkeypatch.syspath_prepend(EXAMPLE)
    linears = importlib.import_module("linears")
    model = transformers.AutoModelForCausalLM.from_pretrained(tiny_model, dtype=torch.bfloat16)
    groups = linears.calibrate(model, torch.arange(16))
    assert [len(group.modules) for group in groups] == [3, 1, 2, 1, 1]
    tokens = torch.arange(100, 124).view(2, 12)
    apart = model.float()(tokens).logits
    merged = [partial(torch.matmul, other=group.layer.weight.float().t()) for group in groups]
    for module in linears.linear_modules(model):
        module.weight.zero_()
    with linears.replaced(groups, merged):
        torch.testing.assert_close(model(tokens).logits, apart, rtol=0, atol=1e-4)


def test_a_text_that_is_too_short_is_named(evaluate, capsys, tmp_path):
    (tmp_path / "empty.txt").touch()
    with pytest.raises(SystemExit, match="2"):
        evaluate("--text", tmp_path / "empty.txt")
    assert "empty.txt has 0 tokens" in capsys.readouterr().err
