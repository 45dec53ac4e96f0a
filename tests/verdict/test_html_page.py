"""--html: what a reader sees of the page in headless Chromium, and what becomes of its file."""

import html
import json
import re
import shutil
import subprocess
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pytest

PROBE = Path(__file__).with_name("page_probe.html")
QUANT = ["ascend_quant_v2", "x=float16:16x32", "scale=float16:32"]
MARKUP = "<script>alert(1)<script> & <img src=x> \"q\" 'q' -->"


def views_of(page, *clicks):
    if not shutil.which("chromium"):
        pytest.skip("there is no chromium")
    address = f"{PROBE.as_uri()}?{quote(page.as_uri())}#{quote(json.dumps(clicks))}"
    options = ["--headless", "--no-sandbox", "--disable-gpu", "--allow-file-access-from-files"]
    options += ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    options += [f"--user-data-dir={page.parent / 'profile'}", "--virtual-time-budget=20000"]
    done = subprocess.run(
        ["chromium", *options, "--dump-dom", address], capture_output=True, text=True, timeout=120
    )
    views = json.loads(html.unescape(re.search(r'id="seen">(.*?)</pre>', done.stdout, re.S)[1]))
    for view in views:
        assert not {"script", "img", "link", "iframe"} & set(view["tags"])
        assert all(address.startswith(("#", "data:image/png")) for address in view["addresses"])
        assert not view["overflows"]
    return views


def test_the_page_of_a_check_shows_where_how_and_why(ascq, tmp_path):
    ascq("gen", *QUANT, "--out", MARKUP)
    shutil.copytree(tmp_path / MARKUP, tmp_path / "device")
    golden = np.fromfile(tmp_path / "device/y.bin", np.int8).reshape(16, 32)
    y = golden.copy()
    y[4:8, 16:] = 0
    y.tofile(tmp_path / "device/y.bin")
    report = ascq.json("check", MARKUP, "--actual", "device", "--html", "page.html", status=1)
    (view,) = views_of(tmp_path / "page.html")

    wrong = np.argwhere(y != golden).tolist()
    assert view["title"] == f"FAIL {MARKUP}"
    assert view["maps"] == [{"size": [16, 32], "red": wrong}]
    assert {"row", "column", "0", "28"} <= set(view["figures"]["map of y"]["labels"])
    row, column = wrong[0]
    for words in (MARKUP, f"{len(wrong)} wrong", f"x[{row}, {column}]", report["explain"]):
        assert words in view["text"]
    assert report["hypotheses"][0]["words"] in view["text"]
    sizes = np.histogram(abs(golden[y != golden].astype(int)), [0, 2, 3, 9, 65, 999])[0]
    assert view["figures"]["Errors by size"]["bars"][:10:2] == [
        f"nearer to zero: {100 * count / len(wrong):.1f} %" for count in sizes
    ]
    shares = [float(bar.split()[-2]) for bar in view["figures"]["Errors by value"]["bars"]]
    assert [sum(shares[0::2]), sum(shares[1::2])] == pytest.approx([100, 100], abs=0.5)


def make_suite(ascq, tmp_path, names):
    """All cases but the first fail, each in the element that has its number."""
    ascq("gen", *QUANT, "--out", "one")
    for number, name in enumerate(names):
        shutil.copytree(tmp_path / "one", tmp_path / "cases" / name)
        y = np.fromfile(tmp_path / "one/y.bin", np.uint8)
        y[number] ^= 0x10 * (number > 0)
        (tmp_path / "device" / name).mkdir(parents=True)
        y.tofile(tmp_path / "device" / name / "y.bin")
    return "suite", "cases", "--actual", "device", "--html", "page.html"


def test_a_suites_table_leads_to_each_failure_and_back(ascq, tmp_path):
    names = ["0 passes", MARKUP, *(f"row {number:03}" for number in range(2, 104))]
    ascq(*make_suite(ascq, tmp_path, names), status=1)
    clicks = MARKUP, "next failure →", "← all rows", "row 103"
    table, first, second, back, last = views_of(tmp_path / "page.html", *clicks)
    assert "104 rows · 1 passed · 103 failed" in table["text"]
    assert all(name in table["text"] for name in names)
    assert (table["maps"], back["text"]) == ([], table["text"])
    assert [view["maps"][0]["red"] for view in (first, second)] == [[[0, 1]], [[0, 2]]]
    assert "row 003" not in second["text"]
    assert last["maps"] == []
    assert "ascq explain 'cases/row 103' 'y[3,7]'" in last["text"]


def test_processes_that_share_a_suite_write_the_same_page(ascq, mpi_ascq, tmp_path):
    suite = make_suite(ascq, tmp_path, "abcde")
    ascq(*suite, status=1)
    alone = (tmp_path / "page.html").read_text()
    mpi_ascq(2)(*suite, status=1)
    assert (tmp_path / "page.html").read_text() == alone


def test_a_page_under_mpi_has_all_ranks_errors_and_the_steps(ascq, mpi_ascq, tmp_path):
    call = "matmul_reduce_scatter", "a=float16:96x16", "b=float16:16x32", "--ranks", "3"
    ascq("gen", *call, "--out", "case")
    for rank, rows, factor in ((1, 24, 0.5), (2, 8, 2)):
        c = np.fromfile(tmp_path / f"case/c.rank{rank}.bin", np.float16)
        c[: rows * 32] *= factor
        c.tofile(tmp_path / f"case/c.rank{rank}.bin")
    mpi_ascq(3)("check", "case", "--actual", "case", "--html", "page.html", status=1)
    page = (tmp_path / "page.html").read_text()
    sizes = re.findall(r"<title>(nearer to zero|not nearer): ([\d.]+) %", page)
    shares = [sum(float(share) for _, share in sizes[side::2]) for side in (0, 1)]
    assert shares == pytest.approx([75, 25], abs=1)
    assert "c[0, 0] on rank 1" in page
    assert "<td>P2</td>" in page


def test_a_resumed_suite_lists_the_rows_that_it_kept(ascq, tmp_path):
    ascq("gen", *QUANT, "--out", "cases/a")
    for words in ("1 made", "1 skipped as finished"):
        ascq("suite", "cases", "--out", "made", "--html", "page.html")
        assert words in (tmp_path / "page.html").read_text()


def test_a_page_replaces_only_a_page_and_no_old_one_outlives_a_refusal(ascq, tmp_path):
    ascq("gen", *QUANT, "--out", "case")
    (tmp_path / "mine.html").write_text("<!DOCTYPE html>\n<p>mine")
    for command in ("check", "suite"):
        judge = command, "case", "--actual", "case", "--html"
        assert "would be lost" in ascq.refusal(*judge, "mine.html")
        ascq(*judge, "page.html")
        assert "<title>PASS case</title>" in (tmp_path / "page.html").read_text()
        ascq.refusal(*judge, "page.html", "--no-such-option")
        assert not (tmp_path / "page.html").exists()
    assert (tmp_path / "mine.html").read_text().endswith("mine")
