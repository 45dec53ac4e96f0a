#!/usr/bin/env python3
"""Writes what the code knows into the manual: the man page, and the marked parts of docs/operators.

It reads the programs in build/bin, or beside $ASCQ, so run scripts/test or build them first.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PROGRAM = Path(os.environ.get("ASCQ") or ROOT / "build/bin/ascq")
MARKED = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.S)
MOST_UNFOLDED_KEYS = 12
FEWEST_COMMANDS_THAT_SHARE = 4


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


class Help:
    """One page of `ascq help`: its prose, and the indented lines under each title."""

    def __init__(self, text: str) -> None:
        self.prose: list[str] = []
        self.lines: dict[str, list[str]] = {}
        for paragraph in text.strip().split("\n\n"):
            title, *lines = paragraph.splitlines()
            if title.endswith(":"):
                self.lines[title[:-1]] = [line[2:] for line in lines]
            else:
                self.prose.append(paragraph)

    def rows(self, title: str) -> list[tuple[str, str]]:
        parts = (line.partition("  ") for line in self.lines[title])
        return [(name, about.strip()) for name, _, about in parts]


def topic(name: str, is_operator: bool) -> Help:
    """The help of `cast` has the command first, and then the operator."""
    parts = re.split(rf"^(?={name}: )", output_of(PROGRAM, "help", name), flags=re.M)
    return Help(parts[is_operator])


# ---- The man page


def roff(text: str) -> str:
    escaped = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")
    return re.sub(r"^\.", r"\\&.", re.sub(r"`(.*?)`", r"\\fB\1\\fR", escaped), flags=re.M)


def verbatim(lines: list[str]) -> list[str]:
    return [".PP", ".nf", *map(roff, lines), ".fi"]


def tagged(rows: list[tuple[str, str]]) -> list[str]:
    return [f".TP\n{roff(f'`{name}`')}\n{roff(about)}" for name, about in rows]


def man_page(overview: Help) -> str:
    commands = {name: topic(name, False) for name, _ in overview.rows("commands")}
    uses = Counter(row for command in commands.values() for row in command.rows("options"))
    shared = [row for row, count in uses.items() if count >= FEWEST_COMMANDS_THAT_SHARE]
    summary, *description = overview.prose
    page = [r".\" Written by scripts/update_docs.py from the command's help."]
    page += ['.TH ASCQ 1 "" "libascq" "User Commands"', ".nh", ".ad l", ".SH NAME"]
    page += [roff(summary.replace("ascq", "ascq -", 1).rstrip("."))]
    page += [".SH SYNOPSIS", *verbatim(overview.lines["usage"])[1:]]
    page += [".SH DESCRIPTION", *map(roff, description), ".SH COMMANDS"]
    for name, about in overview.rows("commands"):
        command = commands[name]
        options = command.rows("options")
        page += [f".SS {name}", roff(f"{about[0].upper()}{about[1:]}.")]
        page += [*verbatim(command.lines["usage"]), ".PP", *map(roff, command.prose)]
        page += tagged([row for row in options if row not in shared])
        names = ", ".join(f"`{row[0].split()[0]}`" for row in options if row in shared)
        page += [".PP", roff(f"Shared options: {names}."), *verbatim(command.lines["example"])]
    page += [".SH SHARED OPTIONS", *tagged(shared)]
    page += [".SH CHIPS", *map(roff, overview.lines["chips (--soc)"])]
    for title in ("operators", "environment", "exit status"):
        page += [f".SH {title.upper()}", *tagged(overview.rows(title))]
    page += [".SH EXAMPLES", *verbatim(overview.lines["example"])[1:]]
    page += [".SH SEE ALSO", "The manual in share/doc/ascq/docs."]
    return "\n".join(page) + "\n"


# ---- The operators' pages


def table(titles: list[str], rows: list[list[str]]) -> str:
    lines = [titles, ["---"] * len(titles), *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines).replace("*", "\u00d7")


def attribute_row(typed: str, about: str) -> list[str]:
    name, _, default = typed.partition("=")
    # The help lists all rounding modes there are, and its words say which the operator takes.
    about = re.sub(r" \(default\|.*\)$", "", about).replace("|", ", ")
    return [f"`{name}`", f"attribute, `{default}`" if default else "attribute", about]


def arguments(name: str) -> str:
    page = topic(name, True)
    rows = []
    for kind in ("input", "output"):
        for tensor, about in page.rows(f"{kind}s"):
            rest = about.removeprefix("optional; ")
            rows.append([f"`{tensor}`", kind if rest == about else f"optional {kind}", rest])
    rows += [attribute_row(*row) for row in page.rows("attributes, with their defaults")]
    chips = re.search(r"chips \(--soc\): (.*)\ndefault chip: (.*)", "\n".join(page.prose))
    lead = f"`--soc` is {chips[1]}; by default {chips[2]}.\n\n" if chips else ""
    if chips and chips[1] == chips[2]:
        lead = f"`--soc` is {chips[1]}.\n\n"
    return lead + table(["name", "kind, default", "meaning"], rows)


def chips_text(socs: list[str]) -> str:
    return ", ".join(soc.removeprefix("ascend") for soc in socs) or "none"


def keys(name: str) -> str:
    rows = []
    for key in json.loads(output_of(PROGRAM, "keys", name, "--json"))["keys"]:
        number = "null" if key["tiling_key"] is None else str(key["tiling_key"])
        rows.append([chips_text(key["socs"]), number, key["kernel"], key["condition"]])
    listed = table(["chip", "key", "kernel", "taken when"], rows)
    if len(rows) <= MOST_UNFOLDED_KEYS:
        return listed
    return f"<details><summary>All {len(rows)} rows</summary>\n\n{listed}\n</details>\n"


def tried_bugs() -> dict[str, list[str]]:
    lines = output_of(PROGRAM.with_name("tried_bugs")).splitlines()
    return {name: sorted(ids) for name, *ids in map(str.split, lines)}


def bugs(ids: list[str]) -> str:
    return "`check` tries [these](bugs.md): " + ", ".join(f"`{id}`" for id in ids) + ".\n"


def filled(page: Path, parts: dict[str, str]) -> str:
    text = page.read_text(encoding="utf-8")
    if sorted(match[2] for match in MARKED.finditer(text)) != sorted(parts):
        raise SystemExit(f"{page} must mark each of these once: {', '.join(parts)}")
    return MARKED.sub(lambda match: f"{match[1]}{parts[match[2]]}\n{match[3]}", text)


def current_pages(tried: dict[str, list[str]]) -> dict[Path, str]:
    """Each file that has generated text, as it should be."""
    overview = Help(output_of(PROGRAM, "help"))
    folder = ROOT / "docs/operators"
    index = [
        [f"[`{name}`]({name}.md)", about] for name, about in sorted(overview.rows("operators"))
    ]
    parts = {folder / "README.md": {"operators": table(["operator", "what it does"], index)}}
    for name, ids in tried.items():
        parts[folder / f"{name}.md"] = {
            "arguments": arguments(name),
            "keys": keys(name),
            "bugs": bugs(ids),
        }
    pages = {page: filled(page, own) for page, own in parts.items()}
    return {ROOT / "docs/ascq.1": man_page(overview), **pages}


if __name__ == "__main__":
    for path, content in current_pages(tried_bugs()).items():
        path.write_text(content, encoding="utf-8")
