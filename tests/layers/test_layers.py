"""A folder of src/ includes only itself and those before it."""

import re
from pathlib import Path

SOURCE = Path(__file__).parents[2] / "src"
LAYERS = ["core", "simd", "formats", "gemm", "comm", "range", "call", "steps"]
LAYERS += ["data", "check", "explain", "ops", "mpi", "cli"]


def upward_includes(folder, text):
    # The emulation stands in for the compiler's own header, in a build for tests.
    allowed = ["ascq", "emulation", *LAYERS[: LAYERS.index(folder) + 1]]
    return [found for found in re.findall(r'#include "(\w+)/', text) if found not in allowed]


def test_an_include_from_a_later_folder_is_found():
    assert upward_includes("check", '#include "call/job.h"\n#include "ops/op.h"') == ["ops"]


def test_no_file_includes_a_later_folder():
    files = list(SOURCE.rglob("*.[ch]"))
    assert len(files) > 100
    found = {
        str(file.relative_to(SOURCE)): upward_includes(
            file.relative_to(SOURCE).parts[0], file.read_text()
        )
        for file in files
    }
    assert {file: folders for file, folders in found.items() if folders} == {}
