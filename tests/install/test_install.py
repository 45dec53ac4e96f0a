"""The installed tree and the packages, used as a stranger would, outside the checkout.

These tests need a finished build folder, named by the environment variable ASCQ_BUILD.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("ASCQ_BUILD", "")).resolve()
QUANTIZED = "y = 0 2 127 2 4 -128"  # 0.5, 1.5, 200, 2.5, 3.5 and -200, with ties to even

pytestmark = pytest.mark.skipif("ASCQ_BUILD" not in os.environ, reason="ASCQ_BUILD is not set")


def run(*command, cwd=None, status=0, **environment):
    done = subprocess.run(
        [str(word) for word in command],
        cwd=cwd,
        env={**os.environ, "LD_LIBRARY_PATH": "", **environment},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    assert done.returncode == status, done.stdout
    return done.stdout


def openblas():
    cache = (BUILD / "CMakeCache.txt").read_text()
    return Path(re.search(r"ASCQ_OPENBLAS_LIBRARY:\w+=(.*)", cache)[1])


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An install tree that is no longer where it was installed."""
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def libraries(prefix):
    return next(prefix.rglob("libascq.a")).parent


@pytest.fixture(scope="module")
def examples(prefix):
    return prefix / "share/doc/ascq/examples"


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder)
    return folder


@pytest.fixture
def deb(packages):
    if openblas().parent.name != "openblas-openmp":
        pytest.skip("not built with Debian's OpenBLAS")
    return next(packages.glob("*.deb"))


def build_project(source, folder, *definitions):
    run("cmake", "-S", source, "-B", folder, *definitions)
    run("cmake", "--build", folder, "--parallel", os.cpu_count())


def write_project(folder, language, body):
    head = f"cmake_minimum_required(VERSION 3.22)\nproject(user LANGUAGES {language})\n"
    (folder / "CMakeLists.txt").write_text(head + body)


def pkg_config(libraries, *arguments):
    return shlex.split(run("pkg-config", *arguments, PKG_CONFIG_PATH=str(libraries / "pkgconfig")))


def do_the_main_job(ascq, folder):
    run(ascq, "gen", "flat_quant", "x=float16:4x16x16", "kronecker_p1=float16:16x16",
        "kronecker_p2=float16:16x16", "--out", "case", cwd=folder)  # fmt: skip
    run(ascq, "run", "case", "--out", "device", cwd=folder)
    assert "PASS" in run(ascq, "check", "case", "--actual", "device", cwd=folder)
    (folder / "device/out.bin").write_bytes(bytes(4 * 16 * 16 // 2))
    assert "FAIL" in run(ascq, "check", "case", "--actual", "device", cwd=folder, status=1)


def needs_mpi(libraries):
    if not (libraries / "libascq_mpi.so").exists():
        pytest.skip("built without MPI")


def test_the_moved_command_does_the_main_job(prefix, tmp_path):
    do_the_main_job(prefix / "bin/ascq", tmp_path)


def test_the_manual_is_installed(prefix):
    assert ".TH" in (prefix / "share/man/man1/ascq.1").read_text()
    assert (prefix / "share/doc/ascq/docs/install.md").is_file()


def test_nothing_that_finds_the_library_names_the_checkout_or_the_first_prefix(prefix, libraries):
    texts = [path.read_text() for kind in ("*.cmake", "*.pc") for path in libraries.rglob(kind)]
    binaries = [*libraries.glob("*.so"), *(prefix / "bin").iterdir()]
    texts += [run("readelf", "--dynamic", path) for path in binaries]
    # The path of OpenBLAS is kept on purpose, and may lie in the build folder.
    texts = [text.replace(str(openblas().parent), "") for text in texts]
    for place in (SOURCE, BUILD, prefix.parent):
        assert not [text for text in texts if str(place) in text]


@pytest.mark.parametrize("library", ["libascq.so", "libascq.a", "libascq_mpi.so"])
def test_a_library_exports_only_names_of_its_headers(prefix, libraries, library):
    if "mpi" in library:
        needs_mpi(libraries)
    table = "--dynamic" if library.endswith(".so") else "--extern-only"
    listing = run("nm", table, "--defined-only", libraries / library)
    exported = set(re.findall(r"^[0-9a-f]+ \w (\S+)$", listing, re.MULTILINE))
    headers = [
        path.read_text()
        for path in (prefix / "include/ascq").iterdir()
        if (path.name == "mpi.h") == ("mpi" in library)
    ]
    assert exported == set(re.findall(r"ASCQ_API [^;(]*\b(ascq_\w+)\(", "".join(headers)))


def test_find_package_builds_the_examples_and_their_tests_pass(prefix, examples, tmp_path):
    build_project(examples, tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}",
                  "-DCMAKE_DISABLE_FIND_PACKAGE_PkgConfig=ON")  # fmt: skip
    assert "0 tests failed out of 4" in run("ctest", "--test-dir", tmp_path)


def test_a_cxx_only_project_links_the_archive(prefix, examples, tmp_path):
    write_project(tmp_path, "CXX", f"""
        find_package(ascq 1 REQUIRED COMPONENTS static)
        find_package(ascq 1 REQUIRED)
        add_executable(toy {examples}/toy_kernel/test_toy_kernel.cpp)
        target_compile_features(toy PRIVATE cxx_std_17)
        target_link_libraries(toy PRIVATE ascq::ascq_static)""")  # fmt: skip
    build_project(tmp_path, tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    assert "PASS" in run(tmp_path / "build/toy")
    assert "libascq" not in run("readelf", "--dynamic", tmp_path / "build/toy")


@pytest.mark.parametrize(("language", "file"), [("C", "main.c"), ("CXX", "main.cpp")])
def test_the_mpi_component_brings_mpi_along(prefix, libraries, tmp_path, language, file):
    needs_mpi(libraries)
    shutil.copy(Path(__file__).with_name("uses_mpi.c"), tmp_path / file)
    write_project(tmp_path, language, f"""
        find_package(ascq 1 REQUIRED COMPONENTS mpi)
        add_executable(main {file})
        target_link_libraries(main PRIVATE ascq::mpi)""")  # fmt: skip
    build_project(tmp_path, tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    assert "MPI_Init" in run(tmp_path / "build/main")


def test_a_missing_component_is_named(prefix, tmp_path):
    write_project(tmp_path, "NONE", "find_package(ascq REQUIRED COMPONENTS gpu)")
    said = run("cmake", "-S", tmp_path, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}", status=1)
    assert '"gpu" is missing' in said


def test_pkg_config_links_the_shared_library(libraries, examples, tmp_path):
    flags = pkg_config(libraries, "--cflags", "--libs", "ascq")
    run("cc", "-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Werror", examples / "c/quantize.c",
        *flags, cwd=tmp_path)  # fmt: skip
    assert QUANTIZED in run(tmp_path / "a.out", LD_LIBRARY_PATH=str(libraries))


def test_pkg_config_links_a_wholly_static_program(libraries, examples, tmp_path):
    flags = pkg_config(libraries, "--static", "--cflags", "--libs", "ascq")
    compilers = [Path(run("cc", f"-print-file-name=lib{name}.a").strip()) for name in ("c", "gomp")]
    if not all(archive.exists() for archive in (openblas().with_suffix(".a"), *compilers)):
        pytest.skip("this system lacks a static OpenBLAS, OpenMP or C library")
    run("cc", "-static", examples / "c/quantize.c", *flags, cwd=tmp_path)
    assert QUANTIZED in run(tmp_path / "a.out")


@pytest.mark.packaging
def test_add_subdirectory_builds_the_examples_and_installs_nothing(tmp_path):
    write_project(tmp_path, "CXX", f"""
        enable_testing()
        add_subdirectory({SOURCE} ascq EXCLUDE_FROM_ALL)
        add_subdirectory({SOURCE}/examples/c c)
        add_subdirectory({SOURCE}/examples/toy_kernel toy_kernel)""")  # fmt: skip
    build_project(tmp_path, tmp_path / "build")
    assert "0 tests failed out of 4" in run("ctest", "--test-dir", tmp_path / "build")
    run("cmake", "--install", tmp_path / "build", "--prefix", tmp_path / "prefix")
    assert not (tmp_path / "prefix").exists()


def test_the_tarball_does_the_main_job(packages, tmp_path):
    run("tar", "-xf", next(packages.glob("*.tar.gz")), "--strip-components=1", cwd=tmp_path)
    do_the_main_job(tmp_path / "bin/ascq", tmp_path)


def test_the_deb_does_the_main_job(deb, tmp_path):
    run("dpkg-deb", "--extract", deb, tmp_path)
    do_the_main_job(tmp_path / "usr/bin/ascq", tmp_path)


def test_the_deb_depends_on_what_its_programs_load(deb):
    depends = run("dpkg-deb", "--field", deb, "Depends")
    for package in ("libopenblas0-openmp", "libgomp1", "libjansson4", "libcsv3"):
        assert package in depends


@pytest.mark.parametrize(("harness", "status"), [('ascq run "$1" --out "$2"', 0), ("exit 1", 2)])
def test_the_ci_job_passes_only_with_a_working_harness(prefix, examples, tmp_path, harness, status):
    path = f"{prefix}/bin:{os.environ['PATH']}"
    (tmp_path / "harness").write_text(f"#!/bin/sh\n{harness}\n")
    (tmp_path / "harness").chmod(0o755)
    run("ascq", "suite", "--cover", "matmul_all_reduce", "--out", "list.csv",
        cwd=tmp_path, PATH=path)  # fmt: skip
    run(examples / "ci/check-kernels.sh", "list.csv", "./harness", "--shard", "1/2",
        cwd=tmp_path, status=status, PATH=path)  # fmt: skip
    case = next((tmp_path / "cases").glob("*/case.json"))
    assert json.loads(case.read_text())["op"] == "matmul_all_reduce"
    assert case.parent.name in (tmp_path / "junit.xml").read_text()
