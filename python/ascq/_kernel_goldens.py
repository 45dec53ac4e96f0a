"""Makes TTK's golden function for a kernel from the operator's table."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ._attrs import attr_names
from ._call import find_op
from ._errors import Error, InvalidError
from ._promotion import in_own_dtypes, own_output_dtype
from ._run import plan, run
from ._tensors import Tensor, as_array


def soc_of(context: dict[str, Any]) -> str | None:
    return context.get("short_soc_version") or None


def _chip_for(op: str, inputs: dict[str, Any], attrs: dict[str, Any]) -> str | None:
    try:
        plan(op, inputs, attrs)
    except Error:
        return "ascend950"
    return None


def _only(name: str, given: Any) -> Any:
    """The grouped matmuls have lists of tensors."""
    if not isinstance(given, (list, tuple)):
        return given
    if len(given) > 1:
        raise InvalidError(f"{name} is a list of {len(given)} tensors, which is not modelled")
    return given[0] if given else None


def _field(context: dict[str, Any], name: str, place: int) -> Any:
    value: Any = next(iter((context.get(name) or ())[place:]), None)
    is_list = isinstance(value, (list, tuple)) and value and not isinstance(value[0], int)
    return value[0] if is_list else value


def _in_its_layout(tensor: Any, place: int, context: dict[str, Any]) -> Any:
    if _field(context, "input_formats", place) != "FRACTAL_NZ":
        return tensor
    return Tensor(tensor, tensor.dtype, _field(context, "input_ori_shapes", place), "FRACTAL_NZ")


def kernel_golden(
    op: str, *, inputs: str = "", outputs: int = 0, dtype_attr: str = "", **defaults: Any
) -> Callable[..., Any]:
    """The golden of a kernel with the operator's attributes, and its first `outputs`.

    `inputs` has the kernel's names in its order, if they are not the operator's; `theirs:ours`
    renames one. A matmul's `dtype_attr` is a dummy, and is taken from the case's output.
    """

    def golden(*tensors: Any, **kwargs: Any) -> Any:
        """Without a chip in `kwargs`, it is the operator's default, or else the 950."""
        row = find_op(op)
        own = [info.name.decode() for info in row.inputs[: row.input_count]]
        names = [word.split(":") for word in inputs.split() or own]
        if any(tensor is not None for tensor in tensors[len(names) :]):
            raise TypeError(f"{op} has {len(names)} inputs, but {len(tensors)} were given")
        given = [*tensors, *(kwargs.get(name[0]) for name in names[len(tensors) :])]
        given = [_only(name[0], tensor) for name, tensor in zip(names, given)]
        while len(given) > 1 and given[-1] is None:
            given.pop()
        taken = {}
        for place, tensor in enumerate(in_own_dtypes(given, "input_dtypes", kwargs)):
            if tensor is None or (dtype_attr and as_array(tensor).shape == (0,)):
                continue
            if (name := names[place][-1]) not in own:
                raise InvalidError(f"{name} is given, but {op} with that input is not modelled")
            taken[name] = _in_its_layout(tensor, place, kwargs)
        attrs = defaults | {name: kwargs[name] for name in attr_names(row) if name in kwargs}
        if dtype_attr:
            attrs[dtype_attr] = own_output_dtype(kwargs)
        made = run(op, taken, attrs, soc_of(kwargs) or _chip_for(op, taken, attrs))
        count = max(outputs or row.output_count, len(made))
        goldens = [*made.values()] + [None] * (count - len(made))
        return goldens[0] if count == 1 else tuple(goldens)

    return golden
