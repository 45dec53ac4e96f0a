"""What a release's users have: its headers, and cases that its command wrote.

VERSION.tar.gz was made once, from that release's commit, and never changes. It holds include/,
cases/, commands.txt with the arguments that wrote each case, and caller.txt, which caller.c printed
on that release's library.
"""

import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
BUILD = Path(os.environ.get("ASCQ_BUILD") or HERE.parents[1] / "build")


@pytest.fixture(scope="module", params=["1.0.0"])
def release(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    subprocess.run(["tar", "xf", HERE / f"{request.param}.tar.gz"], cwd=folder, check=True)
    return folder


def test_a_program_built_on_the_released_headers_prints_what_it_did_then(release):
    link = [f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lascq"]
    subprocess.run(["cc", "-Iinclude", HERE / "caller.c", *link], cwd=release, check=True)
    assert (
        subprocess.check_output([release / "a.out"], text=True)
        == (release / "caller.txt").read_text()
    )


def test_each_released_case_opens_and_its_golden_is_still_the_golden(release, ascq):
    cases = sorted((release / "cases").iterdir())
    assert len(cases) >= 16
    for case in cases:
        outputs = ascq.json("check", case, "--actual", case)["outputs"].values()
        assert [(output["admissible"], output["wrong"]) for output in outputs] == [(0, 0)] * len(
            outputs
        )


def tensors_of(case):
    return {file.name: file.read_bytes() for file in case.iterdir() if file.name != "case.json"}


def test_each_released_command_writes_the_same_tensors_and_fields(release, ascq):
    for command in (release / "commands.txt").read_text().splitlines():
        *_, case = arguments = shlex.split(command)
        ascq(*arguments)
        assert tensors_of(ascq.folder / case) == tensors_of(release / case), command
        then, now = (
            json.loads((top / case / "case.json").read_text()) for top in (release, ascq.folder)
        )
        assert {name: now[name] for name in then} == then
