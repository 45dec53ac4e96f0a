"""The package where en_dtypes is not installed, as on aarch64."""

import subprocess
import sys

PROGRAM = """
import sys
sys.modules["en_dtypes"] = None
import ascq, ml_dtypes, numpy as np, pytest

x = np.float32([1, 2])
assert ascq.cast(x, "float4_e2m1").tobytes() == x.astype(ml_dtypes.float4_e2m1fn).tobytes()
assert ascq.cast(x, "float4_e2m1").dtype == ml_dtypes.float4_e2m1fn
assert ascq.cast(x, "float8_e8m0").dtype == ml_dtypes.float8_e8m0fnu

for dtype in "hifloat8", "float4_e1m2":
    with pytest.raises(ascq.InvalidError, match=f"{dtype} needs .* `pip install en_dtypes`"):
        ascq.cast(x, dtype)

codes = np.zeros(2, np.uint8)
ascq.run("cast", {"x": x}, {"dst_type": "hifloat8"}, out={"y": codes})
assert codes.tolist() == [0x08, 0x10]
assert ascq.cast(ascq.Tensor(codes, "hifloat8"), "float32").tolist() == [1, 2]
ascq.assert_matches("cast", {"x": x}, codes, {"dst_type": "hifloat8"})
"""


def test_only_an_array_of_hifloat8_or_e1m2_needs_it():
    subprocess.run([sys.executable, "-c", PROGRAM], check=True)
