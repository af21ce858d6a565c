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
    """Each pair says: go the usual way at so many choices, then take this other way at the next.

    Any pairs are a schedule of any program, so that data can shrink under them.
    """

    def __init__(self, departures: Sequence[tuple[int, int]]) -> None:
        self._departures = list(reversed(departures))
        self._passed = 0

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
        if not (count and self._departures):
            return None
        if self._passed < self._departures[-1][0]:
            self._passed += 1
            return None
        self._passed = 0
        return self._departures.pop()[1] % count
