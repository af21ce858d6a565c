"""What sections yield, and how it is written as Markdown."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple


class Target(NamedTuple):
    measure: str
    target: str
    figure: str
    met: bool | None  # None where the run cannot tell

    def row(self) -> list[str]:
        outcome = {True: "met", False: "**missed**", None: "undecided"}[self.met]
        return [self.measure, self.target, self.figure, outcome]


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Iterable[Sequence[str]]

    def __str__(self) -> str:
        rows = [self.columns, *self.rows]
        widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
        rows.insert(1, ["-" * width for width in widths])
        lines = ("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows)
        return f"### {self.title}\n\n" + "\n".join(lines) + "\n"


Findings = Iterator[Table | Target]


class Ratio(NamedTuple):
    value: float
    lower_bound: bool = False

    def __str__(self) -> str:
        return f"{'> ' * self.lower_bound}{number(self.value)}x"

    def at_least(self, measure: str, goal: float) -> Target:
        met = self.value >= goal or (None if self.lower_bound else False)
        return Target(measure, f"at least {goal:g}x", str(self), met)

    def at_most(self, measure: str, goal: float) -> Target:
        met = self.value <= goal and (None if self.lower_bound else True)
        return Target(measure, f"at most {goal:g}x", str(self), met)


def number(value: float) -> str:
    """Three significant digits, or every digit before the point."""
    decimals = max(0, 2 - math.floor(math.log10(value))) if value else 0
    return f"{value:,.{decimals}f}"


def duration(seconds: float) -> str:
    return f"{number(seconds * 1000)} ms" if seconds < 1 else f"{number(seconds)} s"


def within(measure: str, seconds: float, goal: float) -> Target:
    limit = f"{goal * 1000:g} ms" if goal < 1 else f"{goal:g} s"
    return Target(measure, f"under {limit}", duration(seconds), seconds < goal)
