"""The parts of the manual that scripts/update_docs.py writes, and what must agree with them."""

import importlib.util
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "docs/operators"
SPEC = importlib.util.spec_from_file_location("update_docs", ROOT / "scripts/update_docs.py")
update_docs = importlib.util.module_from_spec(SPEC)
SPEC.loader.exec_module(update_docs)


@pytest.fixture(scope="module")
def tried():
    return update_docs.tried_bugs()


def text_of(page):
    return page.read_text(encoding="utf-8")


def test_no_page_is_stale(tried):
    pages = update_docs.current_pages(tried)
    stale = [page.name for page, current in pages.items() if text_of(page) != current]
    assert stale == [], "run scripts/update_docs.py"


def test_the_table_of_bugs_has_each_id_that_is_tried_once_and_no_other(tried):
    cells = re.findall(r"^\| (`.*?) \|", text_of(FOLDER / "bugs.md"), re.M)
    described = re.findall(r"`(\w+)`", " ".join(cells))
    assert sorted(described) == sorted(set().union(*tried.values()))


def test_all_operators_have_the_headings_that_the_index_names(tried):
    wanted = re.findall(r"^\| ([A-Za-z][^`|]*?) \| [A-Z]", text_of(FOLDER / "README.md"), re.M)
    assert "Arithmetic" in wanted
    for name in tried:
        assert re.findall(r"^## (.*)", text_of(FOLDER / f"{name}.md"), re.M) == wanted, name
