"""The README's two commands on mock systems, whose PATH has no real package manager or compiler."""

import shutil
import subprocess
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).parents[2] / "scripts"
REAL = "bash", "sh", "env", "dirname", "grep", "nproc", "mkdir", "touch", "rm", "cp", "cmp"

# A file in $SYSTEM/installed stands for a package, and one in $SYSTEM/unavailable hides a package.
INSTALL = """
echo "${0##*/} $*" >>$SYSTEM/log
[[ $1 == install && ! -e $SYSTEM/offline ]] || exit 1
for word; do [[ ! -e $SYSTEM/unavailable/$word || $* == *strict=0* ]] || exit 1; done
for word; do [[ -e $SYSTEM/unavailable/$word ]] || touch -- "$SYSTEM/installed/$word"; done
"""
MANAGERS = {
    "apt-get": {
        "apt-get": INSTALL,
        "dpkg-query": "[[ -e $SYSTEM/installed/${!#} ]] && echo installed",
    },
    "dnf": {"dnf": INSTALL, "rpm": "[[ -e $SYSTEM/installed/${!#} ]]"},
    None: {},
}
TOOLS = {
    "cmake": """
        [[ $1 == --build ]] && exec cp $SYSTEM/program $2/bin/ascq
        mkdir -p $4/bin && touch $4/CMakeCache.txt
        for package in $NEEDED; do
            [[ -e $SYSTEM/installed/$package ]] || { echo "CMake Error" >&2; exit 1; }
        done
        touch $4/cmake_install.cmake""",
    "ctest": "echo C tests",
    "python3": "[[ $2 != pytest ]] || echo Python tests",
    "../program": 'echo "ran $*"',
    **dict.fromkeys(("c++", "make", "git"), ""),
}
NEEDED = {
    "apt-get": ["libopenblas-openmp-dev", "libjansson-dev", "libcsv-dev", "libxml2-dev"],
    "dnf": ["openblas-devel", "jansson-devel", "libcsv-devel", "libxml2-devel"],
    None: ["anything"],
}

each_manager = pytest.mark.parametrize("manager", ["apt-get", "dnf"])
each_command = pytest.mark.parametrize(
    ("command", "printed"), [("ascq info", "ran info\n"), ("test", "C tests\nPython tests\n")]
)


class System:
    def __init__(self, folder, manager, user=0, installed=()):
        self.folder = folder
        self.manager = manager
        shutil.copytree(SCRIPTS, folder / "scripts")
        for name in ("bin", "installed", "unavailable"):
            (folder / name).mkdir()
        for name in REAL:
            (folder / "bin" / name).symlink_to(shutil.which(name))
        for name, body in {**TOOLS, **MANAGERS[manager], "id": f"echo {user}"}.items():
            self.add_program(name, body)
        for name in ("log", *(f"installed/{package}" for package in installed)):
            (folder / name).touch()

    def add_program(self, name, body):
        (self.folder / "bin" / name).write_text(f"#!/usr/bin/env bash\n{body}\n")
        (self.folder / "bin" / name).chmod(0o755)

    def add_sudo(self):
        self.add_program("sudo", 'echo sudo >>$SYSTEM/log; exec "$@"')

    def run(self, command, status=0):
        needed = " ".join(NEEDED[self.manager])
        done = subprocess.run(
            f"scripts/{command}".split(),
            cwd=self.folder,
            env={"PATH": f"{self.folder}/bin", "SYSTEM": str(self.folder), "NEEDED": needed},
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == status, done.stderr
        return done

    def log(self):
        return (self.folder / "log").read_text().split()


def advice(done, manager):
    (line,) = (line for line in done.stderr.splitlines() if f"  {manager} install " in line)
    return line.split()[2:]


@each_manager
@each_command
def test_root_gets_the_missing_packages_and_no_others(tmp_path, manager, command, printed):
    present, *missing = NEEDED[manager]
    system = System(tmp_path, manager, installed=[present])
    assert system.run(command).stdout == printed
    assert set(missing) <= set(system.log())
    assert present not in system.log()


@each_manager
def test_a_user_gets_them_through_sudo(tmp_path, manager):
    system = System(tmp_path, manager, user=1000)
    system.add_sudo()
    assert system.run("ascq info").stdout == "ran info\n"
    assert system.log()[:2] == ["sudo", manager]


@pytest.mark.parametrize("manager", MANAGERS)
@each_command
def test_what_builds_already_needs_no_root_and_no_network(tmp_path, manager, command, printed):
    system = System(tmp_path, manager, user=1000, installed=NEEDED[manager])
    system.add_sudo()
    done = system.run(command)
    assert done.stdout == printed
    assert system.log() == []


@each_manager
@pytest.mark.parametrize("command", ["ascq info", "test"])
@pytest.mark.parametrize("obstacle", ["no sudo", "offline"])
def test_one_who_cannot_install_is_told_what_to_install(tmp_path, manager, command, obstacle):
    system = System(tmp_path, manager, user=1000 if obstacle == "no sudo" else 0)
    if obstacle == "offline":
        (tmp_path / "offline").touch()
    packages = advice(system.run(command, status=2), manager)
    assert not (tmp_path / "build/CMakeCache.txt").exists()
    for package in packages:
        (tmp_path / "installed" / package).touch()
    assert system.run(command).stdout


def test_a_package_that_dnf_lacks_is_the_only_one_left_to_install(tmp_path):
    system = System(tmp_path, "dnf")
    (tmp_path / "unavailable/libcsv-devel").touch()
    assert advice(system.run("ascq info", status=2), "dnf") == ["libcsv-devel"]


def test_another_distribution_gets_the_names_of_debian(tmp_path):
    said = System(tmp_path, None).run("ascq info", status=2).stderr
    assert "no apt or dnf" in said
    assert "libcsv-dev" in said


def test_the_c_tests_run_even_if_pip_cannot_install(tmp_path):
    system = System(tmp_path, "dnf", installed=[*NEEDED["dnf"], "python3-devel"])
    system.add_program("python3", "exit 1")
    done = system.run("test", status=2)
    assert done.stdout == "C tests\n"
    assert "without a network" in done.stderr
