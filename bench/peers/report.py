"""The results as JSON, as a Markdown table and as a plot."""

from __future__ import annotations

import json
import platform
import re
import statistics
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from threadpoolctl import threadpool_info
from timing import ENOUGH_OF_THE_LIMIT, LIMIT, ONE_THREAD, OURS, Ratio, Result, Settings

import ascq

HEADER = """\
| row | ms | over each peer | of the limit | over one thread | targets |
| --- | ---: | --- | ---: | ---: | --- |"""
LEGEND = f"""\
A ratio is the median of the rounds, with their least and most in parentheses, and then its target.
A row at {ENOUGH_OF_THE_LIMIT:.0%} of the limit is met whatever the peers do."""


def machine(settings: Settings) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    packages = ("numpy", "ml_dtypes", "en_dtypes", "torch", "torchao")
    blases = [
        f"{pool['prefix']} {pool['version']} ({pool['architecture']})"
        for pool in threadpool_info()
        if pool["internal_api"] == "openblas"
    ]
    cpu = model[1] if model else platform.machine()
    software = ", ".join([*(f"{name} {version(name)}" for name in packages), *blases])
    quick = " A quick run, at small sizes." if settings.quick else ""
    return f"{cpu}, {ascq.info().isa}, {settings.threads} threads; {software}.{quick}"


def _number(value: float) -> str:
    return f"{value:.0f}" if value >= 10 else f"{value:.1f}" if value >= 3 else f"{value:.2f}"


def _cell(ratio: Ratio | None, scale: float = 1, unit: str = "x") -> str:
    if ratio is None:
        return ""
    median, low, high = (_number(scale * value) for value in (ratio.median, ratio.low, ratio.high))
    target = (
        "" if ratio.target is None else f" {'≥' if ratio.met else '<'} {scale * ratio.target:g}"
    )
    return f"{median}{unit} ({low}-{high}){target}"


def _peers(result: Result) -> dict[str, Ratio]:
    return {name: ratio for name, ratio in result.ratios.items() if name not in (LIMIT, ONE_THREAD)}


def table_line(result: Result) -> str:
    peers = [f"{name} {_cell(ratio)}" for name, ratio in _peers(result).items()]
    cells = (
        result.name,
        _number(1e3 * statistics.median(result.seconds[OURS])),
        "; ".join(peers + [f"{name} failed" for name in result.failed_peers]),
        _cell(result.ratios.get(LIMIT), 100, " %"),
        _cell(result.ratios.get(ONE_THREAD)),
        f"**missed:** {', '.join(result.missed)}" if result.missed else "met",
    )
    return f"| {' | '.join(cells)} |"


def plot(results: list[Result], path: Path) -> None:
    figure = Figure(figsize=(10, 1.2 + 0.2 * len(results)), layout="constrained")
    speedups, shares = figure.subplots(1, 2, sharey=True)
    places = range(len(results))
    fastest = [min(_peers(result).values(), key=lambda ratio: ratio.median) for result in results]
    spread = [[r.median - r.low for r in fastest], [r.high - r.median for r in fastest]]
    speedups.errorbar([ratio.median for ratio in fastest], places, xerr=spread, fmt="o", ms=4)
    speedups.set(xscale="log", xlabel="times as fast as the fastest peer", ylim=(len(places), -1))
    speedups.set_yticks(places, [result.name for result in results], fontsize=8)
    speedups.xaxis.set_major_formatter("{x:g}")
    speedups.axvline(1, color="gray")
    shares.barh(places, [100 * r.ratios[LIMIT].median if LIMIT in r.ratios else 0 for r in results])
    shares.set(xlabel="% of the memcpy limit")
    shares.axvline(100, color="gray")
    for axes in (speedups, shares):
        axes.grid(alpha=0.3)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "ascq"}):
        figure.savefig(path, metadata={"Date": None})


def write(
    folder: Path, settings: Settings, results: list[Result], c_reports: dict[str, str]
) -> str:
    """Writes peers.json, peers.md and peers.svg, and returns the Markdown."""
    folder.mkdir(parents=True, exist_ok=True)
    record = {"machine": machine(settings), "rows": list(map(asdict, results)), **c_reports}
    (folder / "peers.json").write_text(json.dumps(record, indent=1) + "\n")
    sections = [machine(settings)]
    if results:
        met = sum(not result.missed for result in results)
        table = "\n".join([HEADER, *map(table_line, results)])
        sections += [LEGEND, table, f"{met} of {len(results)} rows meet all their targets."]
        plot(results, folder / "peers.svg")
    sections += [f"## {name}\n\n{text.strip()}" for name, text in c_reports.items()]
    markdown = "\n\n".join(sections)
    (folder / "peers.md").write_text(markdown + "\n", encoding="utf-8")
    return markdown
