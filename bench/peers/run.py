#!/usr/bin/env python3
"""Builds libascq, times it beside its peers, runs the C benchmarks, and holds all to their targets.

Needs the Python packages of the extra `bench`. OMP_NUM_THREADS sets everyone's threads.
"""

import argparse
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
C_BENCHMARKS = ("bench_kernels", "bench_matmul")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="CMake's build folder")
    parser.add_argument("--out", type=Path, help="for peers.{json,md,svg}; default: BUILD/results")
    parser.add_argument(
        "--filter", type=re.compile, default="", help="a regular expression for the rows' names"
    )
    parser.add_argument(
        "--quick",
        action="store_true",
        help="a 32nd of the work, without torch.compile and the C benchmarks: no figure to quote",
    )
    return parser.parse_args()


def build(folder: Path, targets: list[str]) -> None:
    configure = ["-S", str(ROOT), "-B", str(folder), "-DASCQ_BUILD_BENCH=ON"]
    for arguments in (configure, ["--build", str(folder), "--parallel", "--target", *targets]):
        subprocess.run(["cmake", *arguments], check=True, stdout=sys.stderr)


def main() -> None:
    arguments = parse_arguments()
    programs = [name for name in C_BENCHMARKS if arguments.filter.search(name)]
    programs = [] if arguments.quick else programs
    build(arguments.build, ["ascq_python", *programs])
    sys.path.insert(0, str(arguments.build / "python"))

    # These import the package that was just built.
    import report
    import rows
    import timing

    settings = timing.Settings.for_this_machine(arguments.quick)
    results = []
    for name, make in rows.ROWS.items():
        if arguments.filter.search(name):
            results.append(timing.measure(name, make(settings), settings))
            print(report.table_line(results[-1]), file=sys.stderr)
    c_reports = {
        name: subprocess.check_output([arguments.build / "bin" / name], text=True)
        for name in programs
    }
    if not results and not c_reports:
        sys.exit("the filter matches none of: " + "; ".join([*rows.ROWS, *C_BENCHMARKS]))
    folder = arguments.out or arguments.build / "results"
    print(report.write(folder, settings, results, c_reports))


if __name__ == "__main__":
    main()
