"""Changes one token of the library at a time, and runs the tests on each.

Needs a Ninja build with the tests and compile_commands.json, as scripts/test leaves in build/,
and a Python that can run the tests, such as build/venv's.
Fails if a mutant survives that neither equivalent.txt nor tuning.txt explains.
"""

import argparse
import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from killers import tests_of

ROOT = Path(__file__).resolve().parents[2]
PYTHON_MODULE = "python/ascq/libascq_python.so"
# Each part's files under src/, and the size of its sample.
PARTS = {
    "models": (["ops/*/steps.c", "ops/*/reference.c", "ops/*quant*.c", "steps/mx.c"], 50),
    "plans": (["ops/*/plan.c"], 100),
    "ranges": (["ops/*/bounds*.c", "range/range.c", "check/scale_ranges.c"], 25),
    "steps": (["steps/*.c"], 60),
    "judges": (["check/*_judge.c", "check/near_scales.c", "check/differences.c"], 24),
    "check": (["check/*.c", "check/causes/*.c"], 100),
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


@cache
def compile_commands(build, source):
    """A fast*.c has one for each instruction set."""
    entries = json.loads((build / "compile_commands.json").read_text())
    return [shlex.split(entry["command"]) for entry in entries if entry["file"] == str(source)]


@cache
def link_command(build, target):
    line = subprocess.check_output(["ninja", "-t", "commands", "-s", target], cwd=build, text=True)
    return next(step for step in map(shlex.split, line.split("&&")) if "-o" in step)


class MutantBuild:
    """A scratch folder, laid out like the build, whose programs have one file replaced."""

    def __init__(self, build, scratch):
        self.build = build
        self.scratch = scratch
        self.objects = {}  # The mutant's, by the name of the original.
        (scratch / "bin").mkdir()
        shutil.copytree(ROOT / "python", scratch / "python")

    def succeeds(self, command, output):
        command = list(command)
        command[command.index("-o") + 1] = output
        done = subprocess.run(command, cwd=self.build, capture_output=True, check=False)
        return done.returncode == 0

    def compile(self, mutant):
        source = self.scratch / "mutant.c"
        source.write_text(mutant.text)
        for number, command in enumerate(compile_commands(self.build, mutant.source)):
            output = self.objects[command[command.index("-o") + 1]] = self.scratch / f"{number}.o"
            if not self.succeeds([*command[:-1], source, "-O1", "-w"], output):
                return False
        return True

    def link(self, target):
        """The mutant comes first, so the linker leaves the original in its archive."""
        compiler, *rest = link_command(self.build, target)
        rest = [word for word in rest if word not in self.objects]
        output = self.scratch / target
        if not (
            output.exists() or self.succeeds([compiler, *self.objects.values(), *rest], output)
        ):
            sys.exit(f"{target} does not link")
        return output

    def passes(self, program, *arguments):
        environment = {**os.environ, "OMP_WAIT_POLICY": "passive"}
        if program == "pytest":
            environment["ASCQ"] = self.link("bin/ascq")
            environment["PYTHONPATH"] = self.link(PYTHON_MODULE).parents[1]
            command = [sys.executable, "-m", "pytest", "-x", "-p", "no:cacheprovider", *arguments]
        else:
            command = [self.link(f"bin/{program}"), *arguments]
        # A limit on CPU time ends a mutant that loops, however busy the machine is.
        seconds = 240 if program in ("bench_faults", "test_same_bits") else 60
        limited = ["prlimit", f"--cpu={seconds}", "--core=0", f"--data={8 << 30}", *command]
        done = subprocess.run(limited, cwd=ROOT, env=environment, capture_output=True, check=False)
        return done.returncode == 0


def fate(build, mutant):
    with tempfile.TemporaryDirectory() as scratch:
        mutated = MutantBuild(build, Path(scratch))
        if not mutated.compile(mutant):
            return "not compiled"
        return (
            "survived"
            if all(mutated.passes(*test) for test in tests_of(mutant.source))
            else "killed"
        )


def unchanged(mutants):
    """One mutant without an edit for each list of tests, which a sound library must pass."""
    sources = {str(tests_of(mutant.source)): mutant.source for mutant in mutants}.values()
    return [Mutant(source, source.read_text(), str(source)) for source in sources]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--count", type=int, help="mutants of each part")
    parser.add_argument("--part", choices=PARTS, action="append")
    parser.add_argument("--matching", default="", help="only mutants whose names match this regex")
    options = parser.parse_args()
    explained = {
        line: kind
        for kind in ("equivalent", "tuning")
        for line in Path(__file__).with_name(f"{kind}.txt").read_text().splitlines()
    }
    subprocess.run(["ninja", "--quiet"], cwd=options.build, check=True)
    fate_of = partial(fate, options.build.resolve())

    survivors = 0
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for part in options.part or PARTS:
            patterns, count = PARTS[part]
            chosen = choose(patterns, options.count or count)
            mutants = [mutant for mutant in chosen if re.search(options.matching, mutant.name)]
            if set(pool.map(fate_of, unchanged(mutants))) - {"survived"}:
                sys.exit(f"{part}: the tests fail without a mutant")
            fates = Counter()
            for mutant, result in zip(mutants, pool.map(fate_of, mutants)):
                if result == "survived" and mutant.name in explained:
                    result = explained[mutant.name]
                elif result == "survived":
                    print("survived:", mutant.name, flush=True)
                fates[result] += 1
            print(f"{part}: {dict(fates)}", flush=True)
            survivors += fates["survived"]
    return survivors > 0


if __name__ == "__main__":
    sys.exit(main())
