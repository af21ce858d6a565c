"""The lines at the end of a run that tell proved tests from sampled ones."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import pytest

from latchwork.report.text import printable

_COLOURS = {"proved": "green", "sampled": "yellow", "not explored": "yellow", "failed": "red"}
_MOST_PROOFS_LISTED = 30


def summarise(terminal: "pytest.TerminalReporter", tests: Sequence[dict[str, Any]]) -> None:
    counts = Counter(test["verdict"] for test in tests)
    tally = [f"{counts[verdict]} {verdict}" for verdict in _COLOURS if counts[verdict]]
    terminal.section(f"latchwork: {', '.join(tally)}")
    for verdict, colour in _COLOURS.items():
        if verdict == "proved" and counts[verdict] > _MOST_PROOFS_LISTED and terminal.verbosity < 1:
            terminal.line(f"{counts[verdict]} tests were proved; -v lists them")
            continue
        for text in sorted(test["text"] for test in tests if test["verdict"] == verdict):
            terminal.line(printable(text), **{colour: True})
    if late := sorted({name for test in tests for name in test.get("late checks", ())}):
        terminal.line(
            f"Not covered: the checks at the end of {', '.join(late)}. They see no explored "
            "schedule, so move them to a function-scoped fixture.",
            yellow=True,
        )
