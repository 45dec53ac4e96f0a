"""Runs a program that is written for torch_npu on the CPU."""

import argparse
import runpy
import sys
from pathlib import Path

from .._errors import InvalidError
from ._install import install
from ._selftest import selftest


def main() -> None:
    if sys.argv[1:2] == ["selftest"]:
        sys.exit(selftest(sys.argv[2:]))
    parser = argparse.ArgumentParser(
        prog="python -m ascq.torch_npu",
        description=__doc__,
        epilog="`%(prog)s selftest` holds the model against a real NPU instead.",
    )
    parser.add_argument("--soc", default="ascend910b", help="the chip to stand for (%(default)s)")
    parser.add_argument("--overflow-mode", choices=("inf_nan", "saturation"))
    parser.add_argument("--no-hardware-limits", action="store_true")
    parser.add_argument("--replace", action="store_true", help="hide a real torch_npu")
    parser.add_argument("-m", dest="is_module", action="store_true", help="PROGRAM is a module")
    parser.add_argument("program", metavar="PROGRAM", help="a Python script")
    parser.add_argument("arguments", metavar="ARGUMENTS", nargs=argparse.REMAINDER)
    given = parser.parse_args()
    if not given.is_module and not Path(given.program).exists():
        hint = "; the options of selftest go after it" * (given.program == "selftest")
        parser.error(f"there is no script {given.program}{hint}")
    try:
        install(
            given.soc,
            replace=given.replace,
            hardware_limits=not given.no_hardware_limits,
            overflow_mode=given.overflow_mode,
        )
    except InvalidError as refusal:
        parser.error(str(refusal))
    sys.argv = [given.program, *given.arguments]
    if given.is_module:
        runpy.run_module(given.program, run_name="__main__", alter_sys=True)
    else:
        sys.path[0] = str(Path(given.program).resolve().parent)
        runpy.run_path(given.program, run_name="__main__")


if __name__ == "__main__":
    main()
