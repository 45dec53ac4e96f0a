"""The main job outside the checkout: from a wheel, and from pip's own clone of the last commit."""

import os
import subprocess
import sys
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MAIN_JOB = """
import ascq, importlib.metadata, importlib.resources, numpy as np, sys
assert ascq.__file__.startswith(sys.prefix)
assert ascq.__version__ == importlib.metadata.version("ascq")
assert importlib.resources.files("ascq").joinpath("py.typed").is_file()
x, scale = (np.fromfile(f"case/{name}.bin", np.float16) for name in ("x", "scale"))
inputs, y = {"x": x.reshape(4, 32), "scale": scale}, np.fromfile("case/y.bin", np.int8)
ascq.assert_matches("ascend_quant_v2", inputs, y.reshape(4, 32))
expected = np.rint(np.float32(inputs["x"]) * scale).clip(-128, 127)
assert np.array_equal(ascq.run("ascend_quant_v2", inputs)["y"], expected)
print("done")
"""


@pytest.mark.packaging
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_package_does_the_main_job(tmp_path, source):
    hidden = ("PYTHONPATH", "LD_LIBRARY_PATH", "ASCQ")
    environment = {name: value for name, value in os.environ.items() if name not in hidden}

    def run(*command):
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    requirement = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path, ROOT)  # Through an sdist.
        (requirement,) = tmp_path.glob("ascq-*-py3-none-*.whl")
    venv.create(tmp_path / "venv", with_pip=True)
    programs = tmp_path / "venv" / "bin"
    run(programs / "pip", "install", requirement)
    shapes = "x=float16:4x32", "scale=float16:32"
    run(programs / "ascq", "gen", "ascend_quant_v2", *shapes, "--out", "case")
    assert run(programs / "python", "-c", MAIN_JOB) == "done\n"
