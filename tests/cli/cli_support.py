"""Small things that the tests of the command share."""

import json

import numpy as np

QUANT = ["ascend_quant_v2", "x=float16:8x32", "scale=float16:32"]
ALL_REDUCE = ["matmul_all_reduce", "a=float16:8x16", "b=float16:16x4"]


def snapshot(folder):
    """Every file below a folder, hidden ones too, with its bytes; a folder has None."""
    return {
        str(path.relative_to(folder)): path.read_bytes() if path.is_file() else None
        for path in folder.rglob("*")
    }


def quant_case(folder):
    """Writes the inputs of a case. Returns the case, and the golden that NumPy computes."""
    x = (np.arange(-64, 64).reshape(4, 32) * 0.75).astype(np.float16)
    scale = np.linspace(0.5, 2, 32).astype(np.float16)
    x.tofile(folder / "x.bin")
    scale.tofile(folder / "scale.bin")
    case = {
        "op": "ascend_quant_v2",
        "inputs": {
            "x": {"dtype": "float16", "shape": [4, 32], "file": "x.bin"},
            "scale": {"dtype": "float16", "shape": [32], "file": "scale.bin"},
        },
    }
    return case, quantized(x, scale)


def quantized(x, scale):
    return np.rint(x.astype(np.float32) * scale.astype(np.float32)).clip(-128, 127).astype(np.int8)


def save_case(folder, case):
    (folder / "case.json").write_text(json.dumps(case))


def packed(codes):
    flat = np.append(codes.ravel(), np.zeros(codes.size % 2, np.uint8))
    return (flat[0::2] | flat[1::2] << 4).tobytes()
