"""Lists as people save them, lists that cannot be read, and names that could do harm."""

import csv
import json
import math
import re
import shutil
from xml.etree import ElementTree

import pytest
from suite_lists import (
    MC2_OPTIONS,
    QUANT,
    SWIGLU,
    files_under,
    flat_quant,
    plan,
    tensor,
    values_of,
    write_atk,
    write_ttk,
)

HEADER = "testcase_name,op_name,input_shapes,input_dtypes\n"
ROW = 'a,ascend_quant_v2,"((4, 8), (8,))",float16\n'


def shout(text):
    header, rest = text.split("\n", 1)
    return (
        header.upper()
        + "\n"
        + re.sub("True|False|None|floor|b?float16|swiglu", lambda m: m[0].upper(), rest)
    )


@pytest.mark.parametrize(
    ("dialect", "edit"),
    [
        ({"lineterminator": "\r\n"}, lambda text: "\ufeff" + text),
        ({"lineterminator": "\r"}, str),
        ({"delimiter": ";"}, lambda text: text.replace("\n", ";;\n;;;;\n\n")),
        ({"delimiter": "\t"}, str.rstrip),
        ({"quoting": csv.QUOTE_ALL}, lambda text: 'The "nightly" list,,\n\n' + text),
        ({}, lambda text: text + text.split("\n")[0]),
        ({}, shout),
    ],
)
def test_a_list_from_a_spreadsheet_gives_the_same_cases(ascq, tmp_path, dialect, edit):
    clean = ascq.json("suite", write_ttk(tmp_path, [QUANT, SWIGLU]), "--out", "clean")
    saved = tmp_path / write_ttk(tmp_path, [QUANT, SWIGLU], **{"lineterminator": "\n", **dialect})
    saved.write_bytes(edit(saved.read_bytes().decode()).encode())
    assert ascq.json("suite", saved, "--out", "saved") == clean
    assert files_under(tmp_path / "saved") == files_under(tmp_path / "clean")


def test_shapes_from_a_spreadsheet_are_read_unless_they_are_ambiguous(ascq, tmp_path):
    (tmp_path / "s.csv").write_text("n;transpose_b;k;m\n8.0;TRUE;6,00;4\n4.000;0;6;4\n")
    first, second = plan(ascq, "s.csv", *MC2_OPTIONS)
    assert (first["name"], first["status"]) == ("m4_k6_n8_tb", "ok")
    assert second["status"] == "refused" and 'N is "4.000"' in second["message"]


def test_a_row_whose_cells_have_moved_is_refused_with_its_line(ascq, tmp_path):
    (tmp_path / "l.csv").write_text(HEADER + ROW + "\n" + ROW.replace('"', ""))
    assert "(line 4): the row has 7 cells" in ascq("suite", "l.csv", "--plan-only", status=2).stdout


def test_json_with_a_byte_order_mark_is_the_same_list(ascq, tmp_path):
    file = tmp_path / write_atk(tmp_path, "aclnnFlatQuant", flat_quant([-1, 1]))
    clean = plan(ascq, file, status=0)
    file.write_bytes(("\ufeff" + file.read_text()).replace("\n", "\r\n").encode())
    assert plan(ascq, file) == clean


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "no rows"),
        (HEADER.encode(), "no rows"),
        (b"name,shape\na,4\n", "no line is the header"),
        ((HEADER + ROW).encode("utf-16"), "UTF-16"),
        ((HEADER + ROW + 'b,cast,"((4,\n' + ROW).encode(), "line 3 has a stray or unclosed"),
        (b"op_name,input_shapes,Op Name\n", "twice"),
        ((HEADER + ROW + "x" * (2**20 + 1)).encode(), "1048576 bytes"),
        ((HEADER + ROW + "x," * 257).encode(), "256 columns"),
        ((HEADER[:-1] + ",x" * 253 + "\n" + ROW).encode(), "line 1 has more than 256 columns"),
        (
            ("title\n" + "x;" * 300 + HEADER.replace(",", ";")).encode(),
            "line 2 has more than 256 columns",
        ),
        (("x" * 2**20 + HEADER).encode(), "line 1 starts a row of more than 1048576"),
        (("x\n" * 100 + HEADER + ROW).encode(), "first 100 lines"),
        ('[\n{"id": "用例"}]'.encode("gbk"), "line 2 is not UTF-8"),
        (b'[{"id": NaN},\n{"id": -NaN}]', "line 2 is not JSON"),
        (b'{"op": "cast"}', "name their folder"),
        (b'[{"id": 0},\n\n{"id": }]', "line 3 is not JSON"),
        (b'[{"id": 0}', "must follow a case"),
        (b"[" * 5000, "depth"),
        (b"[" + b"0," * 100_000 + b"0]", "100000 rows"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_spoilt_list_is_refused_before_anything_is_written(ascq, tmp_path, content, words):
    (tmp_path / "list").write_bytes(content)
    assert words in ascq.refusal("suite", "list", "--out", "out")
    assert not (tmp_path / "out").exists()


def test_a_case_name_that_is_not_utf8_runs_and_is_named_as_the_cause_of_a_miss(ascq, tmp_path):
    (tmp_path / "list").write_bytes((HEADER + ROW + "用例" + ROW + "另" + ROW).encode("gbk"))
    cause = "line 3 has a case name that is not UTF-8"
    done = ascq("suite", "list", "--out", "out")
    assert "3 made" in done.stdout and "its name is not UTF-8" in done.stdout
    assert cause in done.stderr and done.stderr.count("not UTF-8") == 1
    assert cause in ascq.refusal("suite", "list", "--plan-only", "--filter", "用例")


def test_a_remark_need_not_be_utf8(ascq, tmp_path):
    (row,) = plan(ascq, write_ttk(tmp_path, [{**QUANT, "remark": "\udcd3\udcc3"}]), status=0)
    assert row["message"] == ""


def test_a_folder_whose_name_is_not_utf8_runs_with_a_note(ascq, tmp_path):
    ascq("suite", write_ttk(tmp_path, [QUANT]), "--out", "cases")
    (tmp_path / "cases/plain").rename(tmp_path / "cases/\udcd3\udcc3")
    (row,) = ascq.json("suite", "cases", "--out", "out")["rows"]
    assert row["name"] == "??" and "not UTF-8" in row["message"]
    assert (tmp_path / "out/\udcd3\udcc3/y.bin").exists()


def test_json_may_have_the_infinities_and_nans_that_python_writes(ascq, tmp_path):
    ends = [-1, 1, math.inf, -math.inf, math.nan]
    inputs = [tensor("x", [4, 64], ends), tensor("scale", [1], math.inf)]
    name = 'NaN \\" -Infinity\\'
    (tmp_path / "l.json").write_text(
        json.dumps([{"id": name, "aclnn_name": "AscendQuant", "inputs": inputs, "tol": math.nan}])
    )
    assert ascq.json("suite", "l.json", "--out", "out")["rows"][0]["name"] == f"AscendQuant_{name}"
    (case,) = (tmp_path / "out").glob("*/case.json")
    x = values_of(case.parent, "x")
    assert sorted(str(value) for value in x if not abs(value) <= 1) == ["-inf", "inf", "nan"]
    assert values_of(case.parent, "scale").tolist() == [math.inf]


def test_a_list_past_the_size_limit_is_refused(ascq, tmp_path):
    with open(tmp_path / "list", "wb") as file:
        file.truncate(2**26 + 1)
    assert "the limit is 64" in ascq.refusal("suite", "list", "--plan-only")


def test_any_name_stays_a_name_in_paths_csv_xml_and_json(ascq, tmp_path):
    names = ["../x", "..", ".", "/abs", "=1+1", "-rf", "a", "A", "a", "a~2", "summary.csv"]
    names += ["{rank}", "%s", '<b x="1">&', "two\nlines", "用例"]
    names += ["x" * 5000, "x" * 5000 + "y", "长" * 300]
    unprintable = ["bell\a"]
    name = write_ttk(tmp_path, [{**QUANT, "testcase_name": each} for each in names + unprintable])
    report = ascq.json("suite", name, "--out", "deep/out")
    assert [row["name"] for row in report["rows"]] == [*names, "bell\a"]
    out = tmp_path / "deep/out"
    assert {each.name for each in tmp_path.iterdir()} == {name, "deep"}
    assert list(out.parent.iterdir()) == [out]

    with open(out / "summary.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["name"].removeprefix("'") for row in rows][: len(names)] == names
    assert not [cell for row in rows for cell in row.values() if cell.startswith(tuple("=+-@"))]
    folders = [row["folder"] for row in rows]
    assert len({folder.lower() for folder in folders}) == len(names + unprintable)
    assert {each.parent.name for each in out.glob("*/case.json")} == set(folders)
    assert "用例" in folders

    shutil.copytree(out, tmp_path / "device")
    text = ascq("suite", name, "--out", out, "--actual", "device", "--junit", "j.xml").stdout
    tests = ElementTree.parse(tmp_path / "j.xml").iter("testcase")
    assert [each.get("name") for each in tests][: len(names)] == names
    assert "\a" not in text


def test_a_report_never_replaces_the_list(ascq, tmp_path):
    file = (tmp_path / write_ttk(tmp_path, [QUANT])).rename(tmp_path / "summary.csv")
    before = file.read_bytes()
    ascq.refusal("suite", file, "--out", ".")
    ascq.refusal("suite", file, "--out", "out", "--actual", ".", "--junit", file)
    assert file.read_bytes() == before
