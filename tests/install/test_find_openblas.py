"""cmake/OpenBLAS.cmake on mock systems: empty files, laid out as each distribution has them."""

import os
import subprocess
from pathlib import Path

import pytest

MODULE = Path(__file__).parents[2] / "cmake/OpenBLAS.cmake"
PROJECT = f"""
cmake_minimum_required(VERSION 3.22)
project(mock LANGUAGES NONE)
set(CMAKE_SIZEOF_VOID_P 8)
set(CMAKE_LIBRARY_ARCHITECTURE arch)
set_property(GLOBAL PROPERTY FIND_LIBRARY_USE_LIB64_PATHS TRUE)
set(CMAKE_SYSTEM_PREFIX_PATH ${{CMAKE_SOURCE_DIR}}/usr)
include({MODULE})
if(TARGET ascq::openblas)
  get_target_property(library ascq::openblas INTERFACE_LINK_LIBRARIES)
  get_target_property(headers ascq::openblas INTERFACE_INCLUDE_DIRECTORIES)
  message("${{library}} ${{headers}}")
endif()
"""
RPM = [
    *(f"usr/lib64/libopenblas{build}.so" for build in ("", "o", "p", "64", "o64")),
    "usr/include/cblas.h",
    "usr/include/openblas/openblas_config.h",
]
DEBIAN = [
    f"usr/{kind}/arch/{build}/{file}"
    for kind, file in (("lib", "libopenblas.so"), ("include", "openblas_config.h"))
    for build in (".", "openblas-pthread", "openblas-openmp")
]
OWN = ["own/lib/libopenblas.so", "own/include/openblas_config.h"]


def found(system, files, **variables):
    for file in files:
        (system / file).parent.mkdir(parents=True, exist_ok=True)
        (system / file).touch()
    (system / "CMakeLists.txt").write_text(PROJECT)
    environment = {"PATH": os.environ["PATH"], **variables}
    command = ["cmake", "-S", system, "-B", system / "build"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    return done.stderr.replace(f"{system}/", "").split()


def test_an_rpm_system_without_a_pc_file_gives_its_openmp_build(tmp_path):
    assert found(tmp_path, RPM) == ["usr/lib64/libopenblaso.so", "usr/include/openblas"]


def test_debian_gives_its_openmp_build_and_not_its_default(tmp_path):
    assert found(tmp_path, DEBIAN) == [
        "usr/lib/arch/openblas-openmp/libopenblas.so",
        "usr/include/arch/openblas-openmp",
    ]


@pytest.mark.parametrize("system", [RPM, DEBIAN], ids=["rpm", "debian"])
def test_a_prefix_of_the_user_wins(tmp_path, system):
    assert found(tmp_path, system + OWN, CMAKE_PREFIX_PATH=str(tmp_path / "own")) == [
        "own/lib/libopenblas.so",
        "own/include",
    ]


def test_a_pc_file_of_the_user_wins(tmp_path):
    (tmp_path / "openblas.pc").write_text(
        "Name: openblas\nDescription: mock\nVersion: 1\n"
        f"Libs: -L{tmp_path}/own/lib -lopenblas\nCflags: -I{tmp_path}/own/include\n"
    )
    assert found(tmp_path, RPM + OWN, PKG_CONFIG_PATH=str(tmp_path)) == [
        "own/lib/libopenblas.so",
        "own/include",
    ]


def test_the_header_of_another_blas_is_not_taken(tmp_path):
    assert found(tmp_path, RPM[:-1]) == []
