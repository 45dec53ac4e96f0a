"""What Huawei Ascend NPU kernels compute, bit for bit, on a CPU. See docs/python.md."""

from ._call import Options
from ._caveats import Caveat, CaveatWarning
from ._check import Finding, Hypothesis, OutputVerdict, Verdict, assert_matches, check
from ._dtypes import DType, dtype
from ._errors import BlasError, Error, HardwareLimitError, InvalidError, NoMemoryError
from ._generate import generate
from ._operators import (
    AllGatherOutputs,
    DequantSwigluOutputs,
    DynamicMxQuantOutputs,
    DynamicQuantOutputs,
    FlatQuantOutputs,
    SwigluOutputs,
    all_gather_matmul,
    ascend_quant_v2,
    cast,
    dequant_swiglu_quant,
    dynamic_mx_quant,
    dynamic_quant,
    flat_quant,
    matmul_all_reduce,
    matmul_reduce_scatter,
    quant_all_reduce,
    quant_reduce_scatter,
    quantize,
    swiglu_group_quant,
    trans_quant_param,
)
from ._registry import Info, Key, info, keys, operators
from ._run import Plan, plan, run
from ._tensors import Array, Spec, Tensor, TensorLike, from_nz, to_nz

__version__ = info(isa="scalar").version

__all__ = [
    "AllGatherOutputs",
    "Array",
    "BlasError",
    "Caveat",
    "CaveatWarning",
    "DType",
    "DequantSwigluOutputs",
    "DynamicMxQuantOutputs",
    "DynamicQuantOutputs",
    "Error",
    "Finding",
    "FlatQuantOutputs",
    "HardwareLimitError",
    "Hypothesis",
    "Info",
    "InvalidError",
    "Key",
    "NoMemoryError",
    "Options",
    "OutputVerdict",
    "Plan",
    "Spec",
    "SwigluOutputs",
    "Tensor",
    "TensorLike",
    "Verdict",
    "all_gather_matmul",
    "ascend_quant_v2",
    "assert_matches",
    "cast",
    "check",
    "dequant_swiglu_quant",
    "dtype",
    "dynamic_mx_quant",
    "dynamic_quant",
    "flat_quant",
    "from_nz",
    "generate",
    "info",
    "keys",
    "matmul_all_reduce",
    "matmul_reduce_scatter",
    "operators",
    "plan",
    "quant_all_reduce",
    "quant_reduce_scatter",
    "quantize",
    "run",
    "swiglu_group_quant",
    "to_nz",
    "trans_quant_param",
]
