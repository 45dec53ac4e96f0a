#!/usr/bin/env python3
"""Quantizes every linear layer of a language model, runs it with an NPU's arithmetic, and prints
its perplexity and speed."""

from __future__ import annotations

import argparse
import importlib
import time
import timeit
from functools import partial
from pathlib import Path
from typing import Any

import torch
from linears import Group, calibrate, linear_modules, replaced
from schemes import SCHEMES
from torch import Tensor
from transformers import AutoModelForCausalLM, AutoTokenizer, logging

import ascq.torch_npu

MANUAL = Path(__file__).parents[2] / "docs"
TEXT = [MANUAL / name for name in ("checking.md", "commands.md")]
CALIBRATION = [MANUAL / "architecture.md"]
CALIBRATION_TOKENS = 512
PROMPT_TOKENS = 512
GENERATED_TOKENS = 8


def perplexity(model: Any, tokens: Tensor) -> tuple[float, float]:
    """And the best tokens a second. The text is cut into prompts, each of which starts afresh."""
    loss, speed, predicted = 0.0, 0.0, 0
    for prompt in tokens.split(PROMPT_TOKENS):
        start = time.perf_counter()
        logits = model(prompt[None], use_cache=False).logits[0, :-1]
        speed = max(speed, len(prompt) / (time.perf_counter() - start))
        loss += torch.nn.functional.cross_entropy(logits.float(), prompt[1:], reduction="sum")
        predicted += len(logits)
    return float(torch.exp(loss / predicted)), speed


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


def measure_scheme(name: str, model: Any, groups: list[Group], tokens: Tensor) -> None:
    scheme = SCHEMES[name]
    with replaced(groups, [scheme.faked(group.layer) for group in groups]):
        faked, _ = perplexity(model, tokens)
    # The model never says "npu", so its other operators need not be watched for that name.
    with ascq.torch_npu.install(scheme.soc, replace=True, device_name=False):
        npu = importlib.import_module("torch_npu")
        with replaced(groups, [scheme.on_npu(npu, group.layer) for group in groups]):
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
    if len(linear_modules(model)) < 2:
        raise ValueError(f"{arguments.model} does not build its blocks of torch.nn.Linear")
    print(f"{arguments.model}: {len(tokens)} tokens, {torch.get_num_threads()} threads\n")
    print_row("scheme", "perplexity", "faked", "prompt tok/s", "single tok/s")
    print_row("-" * 12, *["-" * 11 + ":"] * 4)
    measure("float32", load(dtype=torch.float32), tokens)
    if "bfloat16" in arguments.schemes:
        measure("bfloat16", model, tokens)
    groups = calibrate(model, calibration)
    for name in SCHEMES:
        if name in arguments.schemes:
            measure_scheme(name, model, groups, tokens)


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
