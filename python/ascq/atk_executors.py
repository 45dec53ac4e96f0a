"""Executors for ATK, under the `api_type` names of the vendor's case lists.

An executor file needs only `from ascq.atk_executors import *`. ATK names no chip, so they model
the 910B, or the chip in the environment variable ASCQ_SOC.
"""

import ctypes
import os
from typing import Any

import numpy as np
import torch
from atk.tasks.api_execute import register
from atk.tasks.api_execute.aclnn_base_api import AclnnBaseApi
from atk.tasks.api_execute.base_api import BaseApi

import ascq

# ATK's loader seems to look for its base classes in the executor file's own namespace.
__all__ = [
    "AclnnBaseApi",
    "AscendQuantV3",
    "BaseApi",
    "DynamicQuant",
    "FlatQuant",
    "FlatQuantOnDevice",
    "Quantize",
    "TransQuantParam",
]

_QUANTIZED_DTYPES = {"torch.quint8": "int8", "torch.qint8": "int8", "torch.quint4x2": "int4"}
_INT4_IN_INT32 = 8


def _soc() -> str:
    return os.environ.get("ASCQ_SOC") or "ascend910b"


def _to_torch(y: ascq.Array) -> Any:
    """PyTorch has no int4, so that is widened, and no HiFloat8, so that is carried as uint8."""
    if y.dtype.name.startswith("float8"):
        return torch.from_numpy(y.view(np.uint8)).view(getattr(torch, y.dtype.name))
    if y.dtype.name == "hifloat8":
        return torch.from_numpy(y.view(np.uint8))
    return torch.from_numpy(ascq.cast(y, "int8") if y.dtype.name == "int4" else y)


@register("aclnn_ascend_quant_v3")
class AscendQuantV3(BaseApi):
    """The golden of aclnnAscendQuantV3."""

    def __call__(self, input_data: Any, with_output: bool = False) -> Any:
        given = input_data.kwargs
        y = ascq.ascend_quant_v2(
            given["x"],
            given["Scale"],
            given.get("offset"),
            sqrt_mode=given["sqrtMode"],
            round_mode=given["roundMode"],
            dst_type=_QUANTIZED_DTYPES.get(str(given["dstDtype"]), given["dstDtype"]),
            axis=given["axis"],
            soc=_soc(),
        )
        return _to_torch(y)


@register("aclnn_dynamic_quant")
class DynamicQuant(BaseApi):
    """The goldens of aclnnDynamicQuant."""

    def __call__(self, input_data: Any, with_output: bool = False) -> Any:
        given = input_data.kwargs
        inputs = {"x": given["x"], "smooth_scales": given.get("smoothScaleOptional")}
        return tuple(map(_to_torch, ascq.run("dynamic_quant", inputs, soc=_soc()).values()))


@register("function_quantize")
class Quantize(BaseApi):
    """The golden of aclnnQuantize, which is modelled only for the 950."""

    def __call__(self, input_data: Any, with_output: bool = False) -> Any:
        given = input_data.kwargs
        tensors = given["x"], given["scales"], given.get("zeroPoints")
        y = ascq.quantize(*tensors, dtype=given["dtype"], axis=given["axis"], soc=_soc())
        return _to_torch(y)


@register("function_transquantparamV2")
class TransQuantParam(BaseApi):
    """The golden of aclnnTransQuantParamV2, as int64."""

    def __call__(self, input_data: Any, with_output: bool = False) -> Any:
        given = input_data.kwargs
        y = ascq.trans_quant_param(given["scale"], given.get("offset"), soc=_soc())
        return _to_torch(y.view(np.int64))


@register("function_aclnnFlatQuant")
class FlatQuant(BaseApi):
    """The golden of aclnnFlatQuant's quantScale, the one output that the case lists compare."""

    def init_by_input_data(self, input_data: Any) -> None:
        if self.device == "pyaclnn":
            input_data.kwargs["clipRatio"] = ctypes.c_double(input_data.kwargs["clipRatio"])

    def __call__(self, input_data: Any, with_output: bool = False) -> Any:
        given = input_data.kwargs
        clip_ratio = getattr(given["clipRatio"], "value", given["clipRatio"])
        tensors = given["x"], given["kroneckerP1"], given["kroneckerP2"]
        return _to_torch(ascq.flat_quant(*tensors, clip_ratio=clip_ratio, soc=_soc()).quant_scale)

    def get_cpp_func_signature_type(self) -> str:
        inputs = [f"const aclTensor *{name}" for name in ("x", "kroneckerP1", "kroneckerP2")]
        outputs = [f"aclTensor *{name}" for name in ("out", "quantScale")]
        rest = ["uint64_t *workspaceSize", "aclOpExecutor **executor"]
        parameters = ", ".join([*inputs, "double clipRatio", *outputs, *rest])
        return f"aclnnStatus aclnnFlatQuantGetWorkspaceSize({parameters})"


@register("function_aclnnFlatQuant_pgacl")
class FlatQuantOnDevice(AclnnBaseApi):
    """ATK makes a buffer for quantScale alone; the device also needs one for `out`, before it."""

    def init_by_input_data(self, input_data: Any) -> tuple[list[Any], Any]:
        arguments, outputs = super().init_by_input_data(input_data)
        *leading, columns = input_data.kwargs["x"].shape
        out = torch.zeros(*leading, columns // _INT4_IN_INT32, dtype=torch.int32).npu()
        arguments.insert(-1, self.backend.convert_input_data(out, name="out")[0])
        return arguments, outputs
