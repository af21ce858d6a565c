"""A schedule that is plain data, which can be drawn before the code has run."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from latchwork.scheduler.step import Step
from latchwork.strategies.base import Strategy

if TYPE_CHECKING:
    from latchwork.scheduler.execution import Execution
    from latchwork.scheduler.strand import Strand


class Drawn(Strategy):
    """Each pair says: at the choice with this number, take this one of the other ways.

    Any pairs are a schedule of any program, so that data can shrink under them.
    """

    def __init__(self, departures: Sequence[tuple[int, int]]) -> None:
        self._departures = dict(departures)
        self._choices = 0

    def choose(self, execution: Execution, me: Strand, usual: Strand) -> Strand:
        if not self._departures:
            return usual
        others = [s for s in execution.live if s is not usual and execution.can_take(s)]
        way = self._other_way(len(others))
        return usual if way is None else others[way]

    def pick(self, execution: Execution, strand: Strand, step: Step) -> int:
        way = self._other_way(len(step.options))
        return 0 if way is None else step.options[way]

    def _other_way(self, count: int) -> int | None:
        if not count:
            return None
        way = self._departures.pop(self._choices, None)
        self._choices += 1
        return None if way is None else way % count
