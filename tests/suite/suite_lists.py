"""Small case lists, written as the vendor's tools write theirs."""

import csv
import json

import ml_dtypes
import numpy as np

QUANT = {
    "testcase_name": "plain",
    "op_name": "ascend_quant_v2",
    "input_shapes": ((4, 64), (64,), None),
    "input_dtypes": ("float16", "float16", "float16"),
    "attributes": {"sqrt_mode": False, "round_mode": "floor", "dst_type": 2, "axis": -1},
    "input_data_ranges": ((-8, 8), (1, 2), None),
}
SWIGLU = {
    "testcase_name": "mx",
    "op_name": "swiglu_group_quant",
    "input_shapes": ((6, 512), (6, 1), (3,), None),
    "input_dtypes": ("bfloat16", "float32", "int64", "float32"),
    "attributes": {"quant_mode": 1, "round_scale": True, "dst_type": 35},
    "input_data_ranges": ((-2, 2), (1, 2), (100, 200), None),
}
MC2_OPTIONS = ["--op", "matmul_reduce_scatter", "--dtype", "bf16", "--ranks", "2"]


def named(count):
    return [{**QUANT, "testcase_name": f"case_{index}"} for index in range(count)]


def write_ttk(folder, rows, **dialect):
    columns = list(dict.fromkeys(column for row in rows for column in row))
    with open(folder / "list.csv", "w", newline="", errors="surrogateescape") as file:
        writer = csv.DictWriter(file, columns, **dialect)
        writer.writeheader()
        writer.writerows(rows)
    return "list.csv"


def tensor(name, shape, values, dtype="fp16"):
    return {"name": name, "type": "tensor", "dtype": dtype, "shape": shape, "range_values": values}


def attr(name, values):
    return {"name": name, "type": "attr", "shape": None, "range_values": values}


def flat_quant(values, *more, tokens=8):
    return [
        tensor("x", [tokens, 16, 32], values),
        tensor("kroneckerP1", [16, 16], values),
        tensor("kroneckerP2", [32, 32], values),
        *more,
    ]


def write_atk(folder, call, *inputs):
    cases = [{"id": 2 * i, "aclnn_name": call, "inputs": each} for i, each in enumerate(inputs)]
    (folder / "list.json").write_text(json.dumps(cases, indent=1))
    return "list.json"


def plan(ascq, *arguments, status=None):
    return ascq.json("suite", *arguments, "--plan-only", status=status)["rows"]


def case_in(folder):
    return json.loads((folder / "case.json").read_text())


def values_of(folder, name):
    dtype = case_in(folder)["inputs"][name]["dtype"]
    return np.fromfile(folder / f"{name}.bin", getattr(ml_dtypes, dtype, dtype)).astype(np.float64)


def files_under(folder):
    return {
        str(path.relative_to(folder)): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and not path.name.startswith("summary.")
    }
