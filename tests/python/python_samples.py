"""Small calls of each operator: the rows of its covering list, with seeded data."""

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
        return all(same_bits(x, y) for x, y in zip(a, b, strict=True))
    return a.dtype == b.dtype and a.shape == b.shape and a.tobytes() == b.tobytes()


class Row(NamedTuple):
    kernel: str
    inputs: dict
    attrs: dict
    soc: str | None
    cells: dict


def _row(op, cells):
    row = {column: literal_eval(cell or "(None,)") for column, cell in list(cells.items())[2:]}
    tensors = zip(row["input_dtypes"], row["input_shapes"], row["input_formats"], strict=True)
    specs = {
        info.name.decode(): ascq.Spec(dtype, shape, layout)
        for info, (dtype, shape, layout) in zip(find_op(op).inputs, tensors, strict=False)
        if shape is not None
    }
    attrs, (soc,) = dict(row["attributes"]), row["soc_series"]
    ranks = {"ranks": attrs.pop("world_size")} if "world_size" in attrs else {}
    if cells["op_name"] == "dynamic_quant_v2":
        attrs.setdefault("is_symmetrical", False)
    return Row(cells["op_name"], ascq.generate(op, specs, attrs, soc, **ranks), attrs, soc, row)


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
