"""Small calls of each operator: the rows of its covering list, with seeded data."""

from __future__ import annotations

import csv
import subprocess
from ast import literal_eval
from functools import cache
from typing import NamedTuple

import numpy as np
from conftest import PROGRAM

import ascq
from ascq._call import find_op


def normal(shape, dtype=np.float16, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(dtype)


def same_bits(a, b):
    if isinstance(a, list):
        return len(a) == len(b) and all(map(same_bits, a, b))
    return a.dtype == b.dtype and a.shape == b.shape and a.tobytes() == b.tobytes()


class Row(NamedTuple):
    kernel: str
    inputs: dict
    attrs: dict
    soc: str | None
    cells: dict


# The kernels whose inputs are in another order than the operator's. A dash is one that it lacks.
ORDERS = {
    "quant_batch_matmul_v4": "x1 x2 bias pertoken_scale scale - - - - -",
    "grouped_matmul": "x weight bias scale - - - group_list per_token_scale",
    "grouped_matmul_swiglu_quant": "x weight weight_scale x_scale - group_list",
    "grouped_matmul_swiglu_quant_v2": "x x_scale group_list weight weight_scale - - -",
}
DEFAULTS = {
    "dynamic_quant_v2": {"is_symmetrical": False},
    "grouped_matmul_swiglu_quant_v2": {"version": 2},
}


def _row(op, cells):
    kernel, info = cells["op_name"], find_op(op)
    row = {column: literal_eval(cell or "(None,)") for column, cell in list(cells.items())[2:]}
    own = [each.name.decode() for each in info.inputs[: info.input_count]]
    tensors = zip(row["input_dtypes"], row["input_ori_shapes"], row["input_formats"])
    specs = {
        name: ascq.Spec(dtype, shape, layout)
        for name, (dtype, shape, layout) in zip(ORDERS.get(kernel, "").split() or own, tensors)
        if shape is not None
    }
    attrs, (soc,) = DEFAULTS.get(kernel, {}) | row["attributes"], row["soc_series"]
    ranks = attrs.pop("world_size", None) or attrs.pop("rank_size", None)
    if op == "grouped_matmul":
        attrs["output_dtype"] = row["output_dtypes"][0]
    made = ascq.generate(op, specs, attrs, soc, ranks=ranks)
    return Row(kernel, {name: made[name] for name in specs}, attrs, soc, row)


@cache
def covering_rows(op):
    listed = subprocess.check_output([PROGRAM, "suite", "--cover", op], text=True)
    return [_row(op, cells) for cells in csv.DictReader(listed.splitlines())]


def _richness(op, row):
    """Best are rows for the default chip, whose tensors are all arrays with some content."""
    try:
        outputs = ascq.run(op, row.inputs, row.attrs)
    except ascq.Error:
        return ()
    tensors = [v if isinstance(v, list) else [v] for v in (row.inputs | outputs).values()]
    is_plain = all(isinstance(t[0], np.ndarray) and any(t[0].tobytes()) for t in tensors)
    return is_plain, len(outputs), -len(tensors[0]), len(row.attrs) + len(row.inputs)


def _richest(op):
    row = max(covering_rows(op), key=lambda row: _richness(op, row))
    return row.inputs, row.attrs


SAMPLES = {op: _richest(op) for op in ascq.operators()}
