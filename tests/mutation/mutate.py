"""Changes one token of a model, a plan or a range at a time, and runs the tests on each.

Needs a Ninja build with the tests and compile_commands.json, as scripts/test leaves in build/.
Fails if a mutant survives that equivalent.txt does not explain.
"""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
PINS = ROOT / "bench/faults/pins.txt"
# Each part's files under src/, and the size of its sample.
PARTS = {
    "models": (["ops/*/steps.c", "ops/*/reference.c", "ops/*quant*.c", "steps/mx.c"], 100),
    "plans": (["ops/*/plan.c"], 100),
    "ranges": (["ops/*/bounds*.c", "range/range.c", "check/scale_ranges.c"], 50),
}
SWAPS = [
    (" + ", " - "),
    (" - ", " + "),
    (" * ", " + "),
    (" / ", " * "),
    (" % ", " / "),
    (" < ", " <= "),
    (" <= ", " < "),
    (" > ", " >= "),
    (" >= ", " > "),
    (" == ", " != "),
    (" != ", " == "),
    (" && ", " || "),
    (" || ", " && "),
    (" << ", " >> "),
    (" >> ", " << "),
    ("(!", "("),
    ("true", "false"),
    ("false", "true"),
    ("fabsf(", "("),
    ("fabs(", "("),
    ("min_or_nan", "max_or_nan"),
    ("max_or_nan", "min_or_nan"),
    ("min_size", "max_size"),
    ("max_size", "min_size"),
    ("multiply(", "add("),
    ("maximum(", "minimum("),
    ("minimum(", "maximum("),
    ("NEAREST", "SATURATING"),
    ("SATURATING", "NEAREST"),
    ("ASCQ_RINT", "ASCQ_ROUND"),
    ("ASCQ_FLOAT16", "ASCQ_BFLOAT16"),
]
NOT_CODE = re.compile(r'/\*.*?\*/|"(?:\\.|[^"\\])*"|^#[^\n]*', re.DOTALL | re.MULTILINE)
NUMBER = re.compile(r"(?<![\w.+-])\d+(?=(\.\d+f?)?(?![\w.]))")


class Mutant(NamedTuple):
    source: Path
    text: str
    name: str


def edits(code):
    for old, new in SWAPS:
        for found in re.finditer(re.escape(old), code):
            yield found.start(), found.end(), new
    for found in NUMBER.finditer(code):
        yield found.start(), found.end(), str(int(found[0]) + 1)


def mutants_of(source):
    text = source.read_text()
    code = NOT_CODE.sub(lambda found: "@" * len(found[0]), text)
    for start, end, new in edits(code):
        mutated = text[:start] + new + text[end:]
        line = mutated[mutated.rfind("\n", 0, start) + 1 : mutated.index("\n", start)]
        yield Mutant(
            source, mutated, f"{source.parent.name}/{source.name}: {' '.join(line.split())}"
        )


def choose(patterns, count):
    """By the hash of the mutated line, so that an edit elsewhere keeps the choice."""
    sources = sorted(file for pattern in patterns for file in ROOT.glob(f"src/{pattern}"))
    mutants = [mutant for source in sources for mutant in mutants_of(source)]
    return sorted(mutants, key=lambda mutant: hashlib.sha256(mutant.name.encode()).digest())[:count]


class Builder:
    """Compiles one file, and links a test with it, ahead of the library's archive."""

    def __init__(self, build, scratch):
        self.build = build
        self.scratch = scratch
        self.entries = json.loads((build / "compile_commands.json").read_text())
        self.commands = {}

    def command_for(self, program):
        if program not in self.commands:
            subprocess.run(["ninja", program], cwd=self.build, check=True, capture_output=True)
            query = ["ninja", "-t", "commands", "-s", f"bin/{program}"]
            line = subprocess.check_output(query, cwd=self.build, text=True)
            steps = [shlex.split(step) for step in line.split("&&")]
            self.commands[program] = next(step for step in steps if "-o" in step)
        return self.commands[program]

    def succeeds(self, command, output):
        command = list(command)
        command[command.index("-o") + 1] = str(self.scratch / output)
        return (
            subprocess.run(command, cwd=self.build, capture_output=True, check=False).returncode
            == 0
        )

    def compile(self, mutant):
        entry = next(entry for entry in self.entries if entry["file"] == str(mutant.source))
        command = shlex.split(entry["command"])
        command[-1] = str(self.scratch / "mutant.c")
        Path(command[-1]).write_text(mutant.text)
        return self.succeeds([*command, "-O0", "-w"], "mutant.o")

    def link(self, program):
        compiler, *rest = self.command_for(program)
        if not self.succeeds([compiler, self.scratch / "mutant.o", *rest], program):
            sys.exit(f"{program} does not link")
        return self.scratch / program


def tests_of(source):
    """Each is a program and its arguments; the quickest come first."""
    family = source.stem if source.parent.name == "ops" else source.parent.name
    if source.name.startswith("bounds") or family in ("range", "check"):
        quick = ["steps_forms", "check_ranges", "check_reports", "check_range_ends"]
        slow = ["check_findings", "check_saturation", "check_random"]
        slow += ["check_rank_sums", "rank_verdicts", "check_matmuls"] if family == "mc2" else []
        own = ["--family", family] if source.name.startswith("bounds") else []
        devices = ["bench_faults", "--quick", "--pins", PINS, *own]
        return [*([f"test_{name}"] for name in quick), devices, *([f"test_{n}"] for n in slow)]
    checks = [[f"test_{name}"] for name in ("steps_windows", "check_range_ends", "check_findings")]
    if family == "steps":
        users = ("swiglu_values", "flat_quant", "dynamic_mx_quant")
        return [*([f"test_{name}"] for name in users), *checks, ["bench_faults", "--quick"]]
    own = ["swiglu_plans", "swiglu_values"] if family.startswith("swiglu") else [family]
    if family == "mc2":
        own += ["mc2_aclnn_plans", "mc2_aclnn_values", "check_rank_sums", "distributed"]
    tests = [[f"test_{name}"] for name in [*own, "typed_functions"]]
    tests.append(["test_same_bits", "*matmul*" if family == "mc2" else family])
    if source.name == "plan.c":
        return tests
    return [*tests, *checks, ["bench_faults", "--quick", "--family", family, "--pins", PINS]]


def fate(builder, mutant):
    if not builder.compile(mutant):
        return "not compiled"
    environment = {**os.environ, "OMP_WAIT_POLICY": "passive"}
    for program, *arguments in tests_of(mutant.source):
        # A limit on CPU time ends a mutant that loops, however busy the machine is.
        limited = ["prlimit", "--cpu=30", "--core=0", builder.link(program), *arguments]
        if subprocess.run(limited, env=environment, capture_output=True, check=False).returncode:
            return "killed"
    return "survived"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--count", type=int, help="mutants of each part")
    parser.add_argument("--part", choices=PARTS, action="append")
    parser.add_argument("--matching", default="", help="only mutants whose names match this regex")
    options = parser.parse_args()
    explained = set(Path(__file__).with_name("equivalent.txt").read_text().splitlines())

    survivors = 0
    with tempfile.TemporaryDirectory() as scratch:
        builder = Builder(options.build.resolve(), Path(scratch))
        for part in options.part or PARTS:
            patterns, count = PARTS[part]
            chosen = choose(patterns, options.count or count)
            mutants = [mutant for mutant in chosen if re.search(options.matching, mutant.name)]
            for source in {mutant.source.parent: mutant.source for mutant in mutants}.values():
                if fate(builder, Mutant(source, source.read_text(), "")) != "survived":
                    sys.exit(f"the tests fail with {source} unchanged")
            fates = Counter()
            for mutant in mutants:
                result = fate(builder, mutant)
                if result == "survived" and mutant.name in explained:
                    result = "equivalent"
                elif result == "survived":
                    print("survived:", mutant.name, flush=True)
                fates[result] += 1
            print(f"{part}: {dict(fates)}", flush=True)
            survivors += fates["survived"]
    return survivors > 0


if __name__ == "__main__":
    sys.exit(main())
