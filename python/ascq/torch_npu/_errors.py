"""torch_npu raises RuntimeError, so code that catches that catches these."""

from .._errors import InvalidError


class CallError(InvalidError, RuntimeError):
    """torch_npu or the kernel would refuse the call, or libascq does not model it."""


class NotModelledError(CallError, NotImplementedError):
    """A call or an argument that torch_npu has, and libascq lacks."""


def require(condition: bool, cause: str, *values: object) -> None:
    """`cause` is formatted only on a failure, since these run in every call."""
    if not condition:
        raise CallError(cause.format(*values))


def refuse_given(**arguments: object) -> None:
    for name, value in arguments.items():
        if value is not None and not (isinstance(value, list) and not value):
            raise NotModelledError(f"{name} is given, but that variant is not modelled")
