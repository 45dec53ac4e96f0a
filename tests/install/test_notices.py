"""scripts/add_notices.py on a mock RPM system. test_wheel.py covers Debian, on a real wheel."""

import runpy
from pathlib import Path

import pytest

NOTICES = runpy.run_path(str(Path(__file__).parents[2] / "scripts/add_notices.py"))
RPM = """#!/bin/sh
case $1 in
-qf) echo libgomp gcc-8.src.rpm ;;
-qa) printf '%s\\n' 'libgomp gcc-8.src.rpm' 'libgcc gcc-8.src.rpm' 'ed ed.src.rpm' ;;
-ql) shift; for package; do printf "$PATH/$package/%s\\n" ChangeLog COPYING.RUNTIME; done ;;
esac
"""


@pytest.fixture
def system(tmp_path, monkeypatch):
    (tmp_path / "rpm").write_text(RPM)
    (tmp_path / "rpm").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    for file in ("libgomp/ChangeLog", "libgcc/COPYING.RUNTIME", "ed/COPYING.RUNTIME"):
        (tmp_path / file).parent.mkdir()
        (tmp_path / file).touch()
    return tmp_path


def test_a_licence_is_found_in_another_package_of_the_same_source(system):
    package = NOTICES["package_of"](Path("libgomp.so.1"))
    assert package == ("libgomp", "gcc-8.src.rpm", [system / "libgcc/COPYING.RUNTIME"])


def test_a_library_without_a_licence_stops_the_wheel(system):
    (system / "libgcc/COPYING.RUNTIME").unlink()
    with pytest.raises(SystemExit, match="install libgomp with its documentation"):
        NOTICES["package_of"](Path("libgomp.so.1"))
