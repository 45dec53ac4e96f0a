"""Undoes TTK's Promote mode, which widens a golden's tensors and does not say from what.

The values cannot tell: nearly all that bfloat16 holds, float16 holds too. But the code that calls
a golden has the case's row of the CSV, and widening is exact.
"""

from __future__ import annotations

import inspect
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._dtypes import dtype
from ._errors import InvalidError
from ._tensors import as_array

_SHORT_NAMES = {"fp16": "float16", "bf16": "bfloat16", "fp32": "float32", "float": "float32"}


def dtype_name(tensor: Any) -> str:
    return str(getattr(tensor, "dtype", None)).removeprefix("torch.")


def _row_of(case_name: str | None) -> dict[str, str]:
    """The kernel form has its case in a local variable, and the aclnn form in `self._ctx`."""
    frame = inspect.currentframe() if case_name else None
    while frame := frame and frame.f_back:
        for case in (frame.f_locals.get("context"), getattr(frame.f_locals.get("self"), "_ctx", 0)):
            if getattr(case, "testcase_name", None) == case_name:
                return getattr(case, "original_dict", None) or {}
    return {}


def _narrowed(tensor: Any, declared: str) -> Any:
    own = _SHORT_NAMES.get(declared, declared)
    if dtype_name(tensor) not in ("float32", "float64") or dtype_name(tensor) == own:
        return tensor
    wide = np.asarray(tensor) if dtype_name(tensor) == "float64" else as_array(tensor)
    with np.errstate(all="ignore"):
        narrow = wide.astype(dtype(own))
        if np.array_equal(narrow.astype(wide.dtype), wide, equal_nan=True):
            return narrow
    raise InvalidError(f"the case declares a tensor as {own}, which cannot hold its values")


def in_own_dtypes(tensors: Sequence[Any], column: str, context: dict[str, Any]) -> list[Any]:
    """`tensors` in the dtypes that the case's `column` gives them, one each or one for all."""
    declared = re.findall(r"\w+", _row_of(context.get("testcase_name")).get(column) or "")
    declared *= len(tensors) if len(declared) == 1 else 1
    if len(declared) >= len(tensors):
        return list(map(_narrowed, tensors, declared))
    # Where TTK does not name its mode, float64 shows it: no case of these operators has that.
    if context.get("golden_mode") == "Promote" or "float64" in map(dtype_name, tensors):
        raise promotion_refusal(column)
    return list(tensors)


def own_output_dtype(context: dict[str, Any]) -> str:
    """The first output's dtype: as the case declares it, or else as TTK tells it."""
    declared = _row_of(context.get("testcase_name")).get("output_dtypes")
    if not declared and context.get("golden_mode") == "Promote":
        raise promotion_refusal("output_dtypes")
    first = re.search(r"\w+", declared or str(context.get("output_dtypes") or ""))
    if not first:
        raise InvalidError("output_dtypes is missing, but a matmul takes its dtype from there")
    return _SHORT_NAMES.get(first[0], first[0])


def promotion_refusal(column: str) -> InvalidError:
    return InvalidError(
        f"TTK's Promote mode hides the dtypes that the kernel rounds to, and the case's {column} "
        "are not to be found; run TTK with --compare close or --compare binary, and without "
        "--golden-mode Promote"
    )
