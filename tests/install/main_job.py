"""Uses the installed package and command, with nothing of the checkout."""

import importlib.metadata
import importlib.util
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import ascq

assert Path(ascq.__file__) == importlib.metadata.distribution("ascq").locate_file(
    "ascq/__init__.py"
)
assert ascq.__version__ == importlib.metadata.version("ascq")
assert Path(ascq.__file__).with_name("py.typed").is_file()

with TemporaryDirectory() as folder:

    def command(words):
        return subprocess.call(["ascq", *words.split()], cwd=folder, stdout=subprocess.DEVNULL)

    assert command("gen ascend_quant_v2 x=float16:4x32 scale=float16:32 --out case") == 0
    x, scale = (np.fromfile(f"{folder}/case/{name}.bin", np.float16) for name in ("x", "scale"))
    inputs = {"x": x.reshape(4, 32), "scale": scale}
    expected = np.rint(np.float32(inputs["x"]) * scale).clip(-128, 127).astype(np.int8)
    assert Path(folder, "case/y.bin").read_bytes() == expected.tobytes()
    assert np.array_equal(ascq.run("ascend_quant_v2", inputs)["y"], expected)
    ascq.assert_matches("ascend_quant_v2", inputs, expected)

    # These reach libxml2, libpng and libcsv.
    Path(folder, "device").mkdir()
    (~expected).tofile(f"{folder}/device/y.bin")
    assert command("check case --actual device --junit junit.xml --picture map.png") == 1
    assert "<failure" in Path(folder, "junit.xml").read_text()
    assert Path(folder, "map.png").read_bytes().startswith(b"\x89PNG")
    assert command("suite --cover ascend_quant_v2 --out list.csv") == 0
    assert command("suite list.csv --plan-only") == 0

# Large enough for OpenBLAS. Sums of these small integers are exact in float16.
a, b = np.random.default_rng(0).integers(-2, 3, (2, 384, 384)).astype(np.float16)
assert np.array_equal(ascq.matmul_all_reduce([a, a], [b, b])[0], 2 * np.float64(a) @ np.float64(b))

if importlib.util.find_spec("en_dtypes"):
    assert ascq.cast(np.float32([1]), "hifloat8").view(np.uint8).tolist() == [8]
else:
    assert ascq.cast(np.float32([1]), "float4_e2m1").view(np.uint8).tolist() == [2]
    with np.testing.assert_raises_regex(ascq.InvalidError, "pip install en_dtypes"):
        ascq.cast(np.float32([1]), "hifloat8")
print("done")
