"""Makes the stand-in a faulty device."""

import warnings
from contextlib import contextmanager

import torch


@contextmanager
def planted(name, bug):
    """`bug` takes the correct call, and then the arguments."""
    library = torch.library.Library("npu", "IMPL")

    def kernel(*args, **kwargs):
        return bug(getattr(torch.ops.ascq, name), *args, **kwargs)

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        library.impl(name, kernel, "CPU", allow_override=True)
    try:
        yield
    finally:
        library._destroy()


def drops_bias(correct, *args, bias=None, **kwargs):
    return correct(*args, **kwargs)


def shifts_scale(correct, x, scales, *args):
    return correct(x, scales.roll(-1), *args)


def truncates(correct, x, scales, *args):
    return (x.float() * scales.float()).trunc().clamp(-128, 127).to(torch.int8)
