"""Runs the examples in the README and docs/, and follows their links."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
PROGRAM = Path(os.environ.get("ASCQ") or ROOT / "build/bin/ascq").resolve()
BUILD = PROGRAM.parents[1]


def name_of(page):
    return str(page.relative_to(ROOT))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def pages_with(language):
    pages = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=name_of)


def run(command, folder):
    environment = os.environ | {
        "PATH": os.pathsep.join(
            [str(PROGRAM.parent), str(Path(sys.executable).parent), os.environ["PATH"]]
        ),
        "PYTHONPATH": os.pathsep.join([str(BUILD / "python"), *sys.path]),
    }
    return subprocess.run(
        command,
        cwd=folder,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=120,
    )


@pages_with("console")
def test_commands_print_what_the_page_shows(page, tmp_path):
    """A line of `...` stands for output that is left out."""
    (tmp_path / "scripts").symlink_to(PROGRAM.parent)
    for block in blocks(page, "console"):
        for step in re.split(r"^\$ ", block, flags=re.M)[1:]:
            command, *shown = re.split(r"(?<!\\)\n", step.rstrip())
            done = run(["bash", "-c", command], tmp_path)
            assert done.returncode in (0, 1), f"{command}\n{done.stdout}"
            for line in shown:
                assert line.strip() == "..." or line.strip() in done.stdout, command


@pages_with("python")
def test_python_examples_run(page, tmp_path):
    if "torch_npu\n" in "".join(blocks(page, "python")):
        pytest.importorskip("torch")
    (tmp_path / "example.py").write_text("\n".join(blocks(page, "python")))
    done = run([sys.executable, "example.py"], tmp_path)
    assert done.returncode == 0, done.stdout


@pages_with("c")
def test_c_examples_compile_and_print_what_they_say(page, tmp_path):
    """A block without main is only compiled."""
    for block in blocks(page, "c"):
        (tmp_path / "example.c").write_text(block)
        compiler = ["mpicc" if "<ascq/mpi.h>" in block else "cc", "-std=c11", "-Wall", "-Werror"]
        link = [f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lascq"]
        is_program = "int main" in block and compiler[0] == "cc"
        built = run(
            [*compiler, f"-I{ROOT}/include", "example.c", *(link if is_program else ["-c"])],
            tmp_path,
        )
        assert built.returncode == 0, built.stdout
        if is_program:
            done = run(["./a.out"], tmp_path)
            assert done.returncode == 0, done.stdout
            for printed in re.findall(r"/\* prints: (.*?) \*/", block):
                assert printed in done.stdout


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_to_files_and_their_headings(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text())
    targets = [(page.parent / (file or page.name), anchor) for file, anchor in links]
    assert [file for file, _ in targets if not file.exists()] == []
    assert [(file, at) for file, at in targets if at and at not in anchors(file)] == []


def test_the_code_names_only_pages_that_exist():
    folders = ["cmake", "include", "python", "scripts", "src"]
    files = [file for folder in folders for file in (ROOT / folder).rglob("*") if file.is_file()]
    text = b" ".join(file.read_bytes() for file in files if file.suffix != ".pyc")
    named = {name.decode() for name in re.findall(rb"\bdocs/[\w/-]+\.md", text)}
    assert named and [name for name in named if not (ROOT / name).exists()] == []


def test_the_walk_through_quotes_the_operator_as_it_stands():
    excerpts = blocks(ROOT / "CONTRIBUTING.md", "C")
    source = (ROOT / "src/ops/quantize.c").read_text()
    assert excerpts
    assert [excerpt for excerpt in excerpts if excerpt not in source] == []
