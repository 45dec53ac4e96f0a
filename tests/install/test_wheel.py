"""What scripts/wheel builds through an sdist: the wheel of `pip install .`, and the bundled one."""

import os
import re
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
HIDDEN = ("PYTHONPATH", "LD_LIBRARY_PATH", "ASCQ")
ENVIRONMENT = {name: value for name, value in os.environ.items() if name not in HIDDEN}

pytestmark = pytest.mark.packaging


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([ROOT / "scripts/wheel", folder], env=ENVIRONMENT, check=True)
    (plain,) = ROOT.glob("build/wheel/plain/ascq-*-py3-none-linux_*.whl")
    (bundled,) = folder.glob("ascq-*-py3-none-manylinux_*.whl")
    return {"plain": plain, "bundled": bundled}


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """Those of an environment that has NumPy 1, as the vendor's test kit demands."""
    if sys.version_info >= (3, 13):
        pytest.skip("this Python has no NumPy 1")
    folder = tmp_path_factory.mktemp("venv")
    venv.create(folder, with_pip=True)
    install = [folder / "bin/pip", "install", "--no-compile", "numpy<2"]
    subprocess.run(install, env=ENVIRONMENT, check=True)
    return folder / "bin"


@pytest.mark.parametrize("kind", ["plain", "bundled"])
def test_a_wheel_does_the_main_job_and_leaves_numpy_alone(wheels, programs, tmp_path, kind):
    def run(program, *arguments):
        environment = {**ENVIRONMENT, "PATH": f"{programs}:{os.environ['PATH']}"}
        command = [programs / program, *arguments]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    run("pip", "uninstall", "-y", "ascq")
    run("pip", "install", wheels[kind])
    assert run("python", "-c", "import numpy; print(numpy.__version__)").startswith("1.")
    assert run("python", Path(__file__).with_name("main_job.py")).endswith("done\n")
    assert "openmp" in run("ascq", "info")


@pytest.fixture(scope="module")
def unpacked(wheels, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unpacked")
    with zipfile.ZipFile(wheels["bundled"]) as wheel:
        wheel.extractall(folder)
    return folder


def test_the_wheel_needs_no_library_that_numpy_and_ml_dtypes_do_not(unpacked):
    binaries = [*unpacked.rglob("lib*.so*"), unpacked / "ascq_command/ascq"]
    listing = subprocess.check_output(["readelf", "--dynamic", *binaries], text=True)
    needed = set(re.findall(r"NEEDED.*\[(.*)\]", listing)) - {path.name for path in binaries}
    names = {re.sub(r"[-.].*", "", name) for name in needed}
    glibc = {"ld", "libc", "libdl", "libm", "libpthread", "librt"}
    assert "libc" in names
    assert names - glibc <= {"libgcc_s", "libstdc++", "libz"}


def test_each_bundled_library_has_its_licence_and_its_source_named(unpacked):
    (licences,) = unpacked.glob("*.dist-info/licenses")
    notice = (licences / "NOTICE").read_text()
    folders = dict(re.findall(r"(\S+)\n +licence: (.+)\n +source: \S+", notice))
    assert set(folders) == {path.name for path in (unpacked / "ascq.libs").iterdir()}

    for library, words in [
        ("libopenblas", b"Redistributions in binary form"),
        ("libgomp", b"GCC RUNTIME LIBRARY EXCEPTION"),
        ("libgfortran", b"Version 3, 29 June 2007"),
        ("libcsv", b"Version 2.1, February 1999"),
        ("libxml2", b"Daniel Veillard"),
    ]:
        (its,) = (names.split() for name, names in folders.items() if name.startswith(library))
        files = [file for folder in its for file in (licences / "bundled" / folder).iterdir()]
        assert any(words in file.read_bytes() for file in files), library
