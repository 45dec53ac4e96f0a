#!/usr/bin/env python3
"""Quantizes every linear layer of a language model, runs it with an NPU's arithmetic, and prints
its perplexity and speed."""

import argparse
import importlib
import time
import timeit
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from schemes import SCHEMES, Layer, Linear
from torch import Tensor
from transformers import AutoModelForCausalLM, AutoTokenizer, logging

import ascq.torch_npu

MANUAL = Path(__file__).parents[2] / "docs"
TEXT = [MANUAL / name for name in ("checking.md", "commands.md")]
CALIBRATION = [MANUAL / "architecture.md"]
CALIBRATION_TOKENS = 512
PROMPT_TOKENS = 512
GENERATED_TOKENS = 8


def linear_layers(model: Any) -> list[Any]:
    return [module for module in model.modules() if isinstance(module, torch.nn.Linear)]


@contextmanager
def replaced(model: Any, linears: list[Linear]) -> Iterator[None]:
    def forward(linear: Linear, bias: Tensor | None, x: Tensor) -> Tensor:
        y = linear(x.flatten(0, -2)).view(*x.shape[:-1], -1)
        return y if bias is None else y + bias

    with ExitStack() as undo:
        for module, linear in zip(linear_layers(model), linears, strict=True):
            undo.enter_context(
                patch.object(module, "forward", partial(forward, linear, module.bias))
            )
        yield


def calibrate(model: Any, tokens: Tensor) -> list[Layer]:
    modules = linear_layers(model)
    amaxes = [torch.zeros(()) for _ in modules]

    def observe(weight: Tensor, amax: Tensor, x: Tensor) -> Tensor:
        amax.clamp_(min=x.abs().max())
        return (x.float() @ weight.float().t()).bfloat16()

    layers = [Layer(module.weight.data, amax) for module, amax in zip(modules, amaxes, strict=True)]
    with replaced(model, [partial(observe, *layer) for layer in layers]):
        model(tokens[None])
    return layers


def perplexity(model: Any, tokens: Tensor) -> tuple[float, float]:
    """And the tokens a second. The text is cut into prompts, each of which starts afresh."""
    loss, seconds, predicted = 0.0, 0.0, 0
    for prompt in tokens.split(PROMPT_TOKENS):
        start = time.perf_counter()
        logits = model(prompt[None], use_cache=False).logits[0, :-1]
        seconds += time.perf_counter() - start
        loss += torch.nn.functional.cross_entropy(logits.float(), prompt[1:], reduction="sum")
        predicted += len(logits)
    return float(torch.exp(loss / predicted)), len(tokens) / seconds


def generation_speed(model: Any, tokens: Tensor) -> float:
    """In tokens a second. The first run plans each call."""
    lengths = {"min_new_tokens": GENERATED_TOKENS, "max_new_tokens": GENERATED_TOKENS}
    generate = partial(model.generate, tokens[None, :1], do_sample=False, **lengths)
    return GENERATED_TOKENS / min(timeit.repeat(generate, number=1, repeat=3))


def print_row(*cells: object) -> None:
    print("| " + " | ".join(f"{cell:>12}" for cell in cells) + " |", flush=True)


def measure(name: str, model: Any, tokens: Tensor, faked: float | None = None) -> None:
    measured, prompt_speed = perplexity(model, tokens)
    speeds = f"{prompt_speed:.0f}", f"{generation_speed(model, tokens):.1f}"
    print_row(name, f"{measured:.2f}", "" if faked is None else f"{faked:.2f}", *speeds)


def measure_scheme(name: str, model: Any, layers: list[Layer], tokens: Tensor) -> None:
    scheme = SCHEMES[name]
    with replaced(model, [scheme.faked(layer) for layer in layers]):
        faked, _ = perplexity(model, tokens)
    with ascq.torch_npu.install(scheme.soc, replace=True):
        npu = importlib.import_module("torch_npu")
        with replaced(model, [scheme.on_npu(npu, layer) for layer in layers]):
            measure(name, model, tokens, faked)


def tokens_of(tokenizer: Any, files: list[Path], count: int) -> Tensor:
    text = "\n".join(file.read_text(encoding="utf-8-sig") for file in files)
    tokens = tokenizer(text, truncation=True, max_length=count).input_ids
    if len(tokens) < 2:
        raise ValueError(f"{files[0]} has {len(tokens)} tokens, but at least 2 are needed")
    return torch.tensor(tokens)


def evaluate(arguments: argparse.Namespace) -> None:
    tokenizer = AutoTokenizer.from_pretrained(arguments.model)
    tokens = tokens_of(tokenizer, arguments.text, arguments.tokens)
    calibration = tokens_of(tokenizer, arguments.calibration, CALIBRATION_TOKENS)
    load = partial(AutoModelForCausalLM.from_pretrained, arguments.model)
    model = load(dtype=torch.bfloat16)
    if len(linear_layers(model)) < 2:
        raise ValueError(f"{arguments.model} does not build its blocks of torch.nn.Linear")
    print(f"{arguments.model}: {len(tokens)} tokens, {torch.get_num_threads()} threads\n")
    print_row("scheme", "perplexity", "faked", "prompt tok/s", "single tok/s")
    print_row("-" * 12, *["-" * 11 + ":"] * 4)
    measure("float32", load(dtype=torch.float32), tokens)
    if "bfloat16" in arguments.schemes:
        measure("bfloat16", model, tokens)
    layers = calibrate(model, calibration)
    for name in SCHEMES:
        if name in arguments.schemes:
            measure_scheme(name, model, layers, tokens)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add_files = partial(add, type=Path, nargs="+", metavar="FILE")
    add("model", nargs="?", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="name or folder")
    add_files("--text", default=TEXT, help="in UTF-8; by default, pages of the manual")
    add_files("--calibration", default=CALIBRATION, help="another text, for static scales")
    add("--tokens", type=int, default=2048, help="at most so many of the text (default 2048)")
    names = ["bfloat16", *SCHEMES]
    add("--schemes", nargs="+", choices=names, default=names)
    arguments = parser.parse_args()
    if arguments.tokens < 2:
        parser.error(f"--tokens is {arguments.tokens}, but it must be 2 or more")
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        with torch.inference_mode():
            evaluate(arguments)
    except (OSError, ValueError, RuntimeError) as error:
        parser.exit(2, f"{parser.prog}: {error}\n")


if __name__ == "__main__":
    main()
