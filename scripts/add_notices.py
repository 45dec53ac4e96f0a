"""add_notices.py PLAIN BUNDLED FOLDER: writes into FOLDER the wheel BUNDLED, which auditwheel made
of PLAIN, with the licences of the libraries that it gained.

The texts are those of the system's packages. A library that has none is an error.
"""

from __future__ import annotations

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

PREFACE = """\
libascq is under Apache-2.0: see LICENSE. This wheel also holds the libraries below, in ascq.libs.
Each keeps its own licence, whose text is under bundled/, in the folders named beside it. They are
the binaries of {system}, with only their names and search paths changed.

Some are under the GNU LGPL, or the GNU GPL with the GCC Runtime Library Exception. All are loaded
as shared libraries, so you may replace one by a build of your own under the same file name. The
source of each is the source package named beside it, in that distribution's archive.
"""


class Package(NamedTuple):
    name: str
    source: str
    licences: list[Path]


def output_of(*command: str | Path) -> str:
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed. {done.stdout}")
    return done.stdout


def debian_package(library: Path) -> Package:
    # A pattern, since dpkg may know under /lib what lies under /usr/lib.
    owner = output_of("dpkg-query", "-S", f"*/{library.parent.name}/{library.name}").split(": ")[0]
    fields = "${Package} ${source:Package} ${source:Version}"
    name, source = output_of("dpkg-query", "-W", "-f", fields, owner).split(" ", 1)
    notice = Path("/usr/share/doc", name, "copyright")
    # A notice only names the GNU licences, and does not always say where their texts are.
    texts = sorted(Path("/usr/share/common-licenses").iterdir())
    return Package(name, source, [notice, *texts] if notice.is_file() else [])


def rpm_package(library: Path) -> Package:
    name, source = output_of("rpm", "-qf", "--qf", "%{NAME} %{SOURCERPM}\n", library).split()[:2]
    # The texts may come with another package of the same source, as libgomp's do with libgcc.
    installed = map(
        str.split, output_of("rpm", "-qa", "--qf", "%{NAME} %{SOURCERPM}\n").splitlines()
    )
    siblings = [other for other, its_source in installed if its_source == source]
    files = map(Path, output_of("rpm", "-ql", *siblings).splitlines())
    return Package(name, source, [file for file in files if is_licence(file)])


def is_licence(file: Path) -> bool:
    is_named_so = file.name.upper().startswith(("COPYING", "COPYRIGHT", "LICENSE", "LICENCE"))
    return (is_named_so or "licenses" in file.parts) and file.is_file()


def package_of(library: Path) -> Package:
    package = debian_package(library) if shutil.which("dpkg-query") else rpm_package(library)
    if not package.licences:
        sys.exit(f"{library} has no licence on disk: install {package.name} with its documentation")
    return package


def libraries_loaded_by(tree: Path) -> dict[str, Path]:
    files = [path for path in tree.rglob("*") if path.is_file()]
    binaries = [path for path in files if path.read_bytes().startswith(b"\x7fELF")]
    paths = [
        Path(path).resolve() for path in re.findall(r"=> (/.*) \(", output_of("ldd", *binaries))
    ]
    return {path.name: path for path in paths}


def write_notices(tree: Path, originals: dict[str, Path]) -> None:
    (info,) = tree.glob("*.dist-info")
    system = output_of("sh", "-c", '. /etc/os-release && echo "$PRETTY_NAME"').strip()
    lines = [PREFACE.format(system=system)]
    for library in sorted((tree / "ascq.libs").iterdir()):
        package = package_of(originals[re.sub(r"-[0-9a-f]{8}(?=\.)", "", library.name, count=1)])
        for licence in package.licences:
            folder = info / "licenses/bundled" / licence.parent.name
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(licence, folder / licence.name)
        folders = " ".join(dict.fromkeys(licence.parent.name for licence in package.licences))
        lines.append(f"{library.name}\n    licence: {folders}\n    source: {package.source}")
    (info / "licenses/NOTICE").write_text("\n".join(lines) + "\n", "utf-8")
    # Apache-2.0 alone no longer describes the wheel.
    metadata = (info / "METADATA").read_text("utf-8")
    metadata = re.sub(r"(?m)^License-Expression: .*", "License-File: NOTICE", metadata, count=1)
    (info / "METADATA").write_text(metadata, "utf-8")


def unpack(wheel: str, folder: Path) -> Path:
    output_of(sys.executable, "-m", "wheel", "unpack", "--dest", folder, wheel)
    (tree,) = folder.iterdir()
    return tree


def main(plain: str, bundled: str, folder: str) -> None:
    with tempfile.TemporaryDirectory() as work:
        tree = unpack(bundled, Path(work, "bundled"))
        write_notices(tree, libraries_loaded_by(unpack(plain, Path(work, "plain"))))
        Path(folder).mkdir(parents=True, exist_ok=True)
        print(output_of(sys.executable, "-m", "wheel", "pack", "--dest-dir", folder, tree), end="")


if __name__ == "__main__":
    main(*sys.argv[1:])
