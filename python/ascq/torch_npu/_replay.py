"""Finds torch_npu's arguments for a case folder.

They are a guess, by name. What is judged is always their translation, so a poor guess can miss a
case, but cannot spoil a verdict.
"""

import inspect
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from .._call import Call
from .._tensors import Spec, Tensor, from_nz, storage_of
from ._calls import CALLS
from ._chip import Chip
from ._dtypes import _SCALAR_TYPES, CONSTANTS, FOUR_BITS, STORAGE_DTYPES, name_of
from ._errors import require
from ._operands import FRACTAL_NZ, mark_format
from ._quantizers import _QUINT4X2, _ROUND_MODES

CALL_OF = {
    "cast": "npu_dtype_cast",
    "ascend_quant_v2": "npu_quantize",
    "flat_quant": "npu_kronecker_quant",
    "mm_all_reduce": "npu_mm_all_reduce_base",
    "all_gather_mm": "npu_all_gather_base_mm",
    "mm_reduce_scatter": "npu_mm_reduce_scatter_base",
} | {name.removeprefix("npu_"): name for name in CALLS}

_OTHER_NAMES = {
    "self": ("x", "x1"),
    "input": ("x",),
    "scales": ("scale",),
    "zero_points": ("offset",),
    "dtype": ("dst_type",),
    "output_dtype": ("dtype", "y_dtype"),
    "block_size": ("blocksize",),
    "gather_output": ("is_gather_out",),
}
"""What the registry may call a parameter."""

_TRANSPOSED_BY = {
    "transpose_x1": ("x1", "pertoken_scale"),
    "transpose_x2": ("x2", "scale"),
    "transpose_weight": ("weight", "scale", "weight_scale"),
    "is_trans_b": ("x2",),
}
"""An operand, and the scales that may lie along its K."""

_CAST_BY_ALL_CHIPS = frozenset(("float32", "float16", "bfloat16", "int32", "int8", "uint8", "int4"))


class Arguments(NamedTuple):
    """A call whose tensors are on the host."""

    call: str
    values: dict[str, Any]

    def mapped(self, change: Callable[[torch.Tensor], torch.Tensor]) -> dict[str, Any]:
        def each(value: Any) -> Any:
            if isinstance(value, list):
                return list(map(each, value))
            return change(value) if isinstance(value, torch.Tensor) else value

        return {name: each(value) for name, value in self.values.items()}


def _number_of(dtype: str) -> int:
    """PyTorch's where it carries the dtype itself, since every torch_npu knows those."""
    if dtype == "uint8" or STORAGE_DTYPES[dtype] != torch.uint8:
        return next(number for number in _SCALAR_TYPES if name_of(number) == dtype)
    return next(number for number in CONSTANTS.values() if name_of(number) == dtype)


def _carried(name: str, stored: Any, spec: Spec) -> torch.Tensor:
    dtype = {"int4": torch.int32, "uint64": torch.int64}.get(spec.dtype, STORAGE_DTYPES[spec.dtype])
    packed = 2 * dtype.itemsize if spec.dtype in FOUR_BITS else 1
    *leading, last = spec.shape or (1,)
    require(last % packed == 0, "the rows of {} do not fill whole elements of {}", name, dtype)
    tensor = torch.empty((*leading, last // packed) if spec.shape else (), dtype=dtype)
    tensor.reshape(-1).view(torch.uint8).numpy()[:] = stored
    return tensor


def _tensors(folder: Path, case: dict[str, Any], chip: Chip, rank: int) -> dict[str, torch.Tensor]:
    specs = {
        name: Spec(entry["dtype"], entry["shape"], entry.get("layout", "ND"))
        for name, entry in case["inputs"].items()
    }
    call = Call(case["op"], specs, case.get("attrs"), chip.soc, {"ranks": case.get("ranks")})
    tensors = {}
    for index in call.inputs:
        name = call.input_name(index)
        spec, file = specs[name], case["inputs"][name]["file"].format(rank=rank)
        stored = np.fromfile(folder / file, np.uint8)
        if spec.layout != "ND":
            strips = Tensor(stored, spec.dtype, spec.shape, spec.layout, call.strip(index))
            stored = storage_of(from_nz(strips, spec.shape))
        tensors[name] = _carried(name, stored, spec)
        # npu_format_cast sees the packed tensor's elements, not the 4-bit ones.
        if spec.layout != "ND" and spec.dtype not in FOUR_BITS and name != "x":
            mark_format(tensors[name], FRACTAL_NZ)
    return tensors


def _transpose(values: dict[str, Any], dtypes: dict[str, str]) -> None:
    for attr, (operand, *scales) in _TRANSPOSED_BY.items():
        if values.get(attr):
            values[operand] = values[operand].mT
            for name in values.keys() & scales:
                is_mx = dtypes[name] == "float8_e8m0"
                if values[name].ndim == values[operand].ndim + is_mx:
                    values[name] = values[name].transpose(-1 - is_mx, -2 - is_mx)


def _adapt(op: str, values: dict[str, Any], dtypes: dict[str, str], chip: Chip) -> str:
    """Spells what torch_npu spells otherwise, and returns the name of the call."""
    if op in ("ascend_quant_v2", "dynamic_quant") and values.get("dst_type") in ("int4", "int32"):
        values["dst_type"] = _QUINT4X2
    if op == "cast":
        require(
            chip.is_950 or {dtypes["x"], values["dst_type"]} <= _CAST_BY_ALL_CHIPS,
            "another chip: only the 950 casts floats of 8 bits and fewer",
        )
    elif op == "ascend_quant_v2":
        axis = values.get("axis", -1)
        values.update(div_mode=False, axis=axis if axis < 0 else axis - values["x"].ndim)
        values.setdefault("dst_type", "int8")
    elif op == "dynamic_quant" and not values.get("is_symmetrical", True):
        return "npu_dynamic_quant_asymmetric"
    elif op == "flat_quant" and values.get("dst_dtype") in ("int4", "int32"):
        del values["dst_dtype"]
    elif op == "dequant_swiglu_quant":
        values["quant_mode"] = int(values.get("quant_mode") == "dynamic")
        mode = values.pop("round_mode", "round" if values.get("dst_type") == "hifloat8" else "")
        if mode in _ROUND_MODES:
            values["round_mode"] = _ROUND_MODES.index(mode)
        if not chip.is_950:
            values.pop("dst_type", None)
    elif op == "quant_matmul" and (size := values.get("group_size")):
        values["group_sizes"] = [size >> shift & 0xFFFF for shift in (32, 16, 0)]
    elif op == "grouped_matmul_swiglu_quant":
        if chip.is_950:
            values.setdefault("dequant_dtype", "float32")
            values.setdefault("quant_dtype", dtypes["x"])
        else:
            values.pop("dequant_dtype", None)
            mark_format(values["weight"], FRACTAL_NZ)
        if chip.is_950 or values.get("version") == 2:
            return "npu_grouped_matmul_swiglu_quant_v2"
    return CALL_OF[op]


def arguments_for(folder: Path, chip: Chip, rank: int = 0, hcom: str = "") -> Arguments:
    """Leaves out what torch_npu has no parameter for, and defaults, which an old one may lack."""
    case = json.loads((folder / "case.json").read_text())
    dtypes = {name: entry["dtype"] for name, entry in case["inputs"].items()}
    values = _tensors(folder, case, chip, rank) | case.get("attrs", {})
    values |= {"hcom": hcom, "world_size": case.get("ranks")}
    for name, dtype in dtypes.items():
        if values[name].dtype == torch.uint8 and dtype != "uint8":
            values["input_dtype" if case["op"] == "cast" else f"{name}_dtype"] = dtype
    _transpose(values, dtypes)
    call = _adapt(case["op"], values, dtypes, chip)
    chosen = {}
    for name, parameter in list(inspect.signature(CALLS[call].translate).parameters.items())[1:]:
        value = next((values[n] for n in (name, *_OTHER_NAMES.get(name, ())) if n in values), None)
        if isinstance(value, str) and value in STORAGE_DTYPES:
            value = _number_of(value)
        if isinstance(value, torch.Tensor):
            is_list = parameter.annotation in ("list[Tensor]", "list[Tensor] | None")
            chosen[name] = [value] if is_list else value
        elif parameter.default is parameter.empty or value not in (None, parameter.default):
            chosen[name] = value
    return Arguments(call, chosen)
