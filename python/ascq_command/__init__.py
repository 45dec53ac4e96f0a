"""Starts the command, which a wheel keeps in this folder so that it finds the bundled libraries.

This package stands apart from `ascq`, whose import of NumPy would slow down each start.
"""

import os
import signal
import sys


def main() -> None:
    # Python ignores these two, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    # An editable install spreads the package over two folders.
    for folder in __path__:
        if os.path.exists(program := os.path.join(folder, "ascq")):
            os.execv(program, sys.argv)
    print(f"there is no program ascq in {', '.join(__path__)}", file=sys.stderr)
    sys.exit(2)
