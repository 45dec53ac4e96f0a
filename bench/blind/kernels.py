"""Buggy kernels, written without knowledge of the diagnosis, on which to measure it.

`ascq.check(**bug.make())` judges a bug, and `bug.make(sound=True)` is the same call without it.
"""

import collectives  # noqa: F401
import matmuls  # noqa: F401
import quantizers  # noqa: F401
import swiglu  # noqa: F401
from common import REGISTERED, Bug

BUGS: list[Bug] = sorted(REGISTERED, key=lambda bug: bug.name)
