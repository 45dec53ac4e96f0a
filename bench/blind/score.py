"""Measures the diagnosis on bugs that were written without knowledge of it.

Whether a report is true of a bug takes judgement, so grades.json holds model-labelled grades, each
with the words that it is of. A report that has changed since keeps its grade: it is no longer
blind. After many such changes, measure on a new set.
"""

from __future__ import annotations

import argparse
import json
from collections import Counter
from pathlib import Path

from kernels import BUGS

import ascq

GRADES = Path(__file__).with_name("grades.json")


def first_words(verdict: ascq.Verdict) -> str:
    """The first cause; without one, all that the report found."""
    if verdict.hypotheses:
        return f"cause: {verdict.hypotheses[0].words}"
    found = [observation.words for observation in verdict.observations]
    found += [f"{name}: {own.where}" for name, own in verdict.outputs.items() if own.wrong]
    return f"no cause: {' | '.join(found)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--changed", action="store_true", help="prints those reports, as JSON")
    options = parser.parse_args()
    grades = json.loads(GRADES.read_text("utf-8"))
    changed = {}
    for bug in BUGS:
        words = first_words(ascq.check(**bug.make()))
        if grades.get(bug.name, {}).get("words") != words:
            changed[bug.name] = {"truth": bug.truth, "words": words}
    if options.changed:
        print(json.dumps(changed, indent=1))
        return
    counts = Counter(own["grade"] for own in grades.values())
    for grade, count in [*counts.most_common(), ("changed or ungraded", len(changed))]:
        print(f"{grade:20} {count:3} of {len(BUGS)}  {100 * count / len(BUGS):5.1f} %")


if __name__ == "__main__":
    main()
