"""Fixtures for the tests of the command, which the environment variable ASCQ names."""

import importlib.util
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

PROGRAM = os.path.abspath(os.environ.get("ASCQ") or Path(__file__).parents[1] / "build/bin/ascq")

collect_ignore = [] if importlib.util.find_spec("torch") else ["npu"]


class Command:
    """Runs ascq in one folder, and asserts its exit status unless `status` is None."""

    def __init__(self, folder, launcher=(), suffix=()):
        self.program = PROGRAM
        self.folder = folder
        self.launcher = list(launcher)
        self.suffix = list(suffix)

    def __call__(self, *arguments, status=0, env=None, timeout=120, **keywords):
        done = subprocess.run(
            [*self.launcher, self.program, *map(str, arguments), *self.suffix],
            cwd=self.folder,
            env={**os.environ, "OMP_WAIT_POLICY": "passive", **(env or {})},
            capture_output=True,
            text=True,
            errors="replace",
            timeout=timeout,
            check=False,
            **keywords,
        )
        assert status in (None, done.returncode), f"exit {done.returncode}: {done.stderr}"
        return done

    def json(self, *arguments, **keywords):
        return json.loads(self(*arguments, "--json", **keywords).stdout)

    def refusal(self, *arguments, **keywords):
        """The message of a call that must exit 2."""
        return self(*arguments, status=2, **keywords).stderr


@pytest.fixture
def ascq(tmp_path):
    return Command(tmp_path)


@pytest.fixture
def mpi_ascq(tmp_path):
    """mpi_ascq(4)("run", ...) is `mpirun -np 4 ascq run ... --mpi`."""
    if not (shutil.which("mpirun") and os.path.exists(PROGRAM + "-mpi")):
        pytest.skip("built without MPI")
    options = ["--allow-run-as-root", "--oversubscribe", "--mca", "mpi_yield_when_idle", "1"]
    return lambda count: Command(tmp_path, ["mpirun", *options, "-np", str(count)], ["--mpi"])
