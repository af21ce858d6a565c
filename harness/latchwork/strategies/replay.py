"""A schedule written as its departures from the usual one, and the strategy that follows it.

A departure names its switch point by thread, site and visit, not by its place among all steps. So
it means the same whichever other sites a search has made into switch points.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from latchwork.scheduler.step import Step
from latchwork.strategies.base import Strategy

if TYPE_CHECKING:
    from latchwork.scheduler.execution import Execution
    from latchwork.scheduler.strand import Strand


class Departure(NamedTuple):
    thread: int  # numbered in order of creation
    site: int  # 0 for synchronisation
    visit: int
    is_switch: bool  # to the thread `value`; otherwise `value` is the step's choice
    value: int


class Replay(Strategy):
    """Follows departures as far as they fit, and records the ones that it really made."""

    def __init__(self, departures: Iterable[Departure] = ()) -> None:
        self.wanted = {departure[:4]: departure.value for departure in departures}
        self.made: list[Departure] = []
        self._visits: dict[tuple[int, int], int] = {}
        self._points: dict[Strand, tuple[int, int, int]] = {}

    def choose(self, execution: Execution, me: Strand, usual: Strand) -> Strand:
        site = me.pending.site
        place = me.number, 0 if site is None else site.key
        visit = self._visits[place] = self._visits.get(place, 0) + 1
        point = self._points[me] = (*place, visit)
        number = self.next_thread(execution, point)
        if number is None or number == usual.number or number >= len(execution.strands):
            return usual
        if not execution.can_take(execution.strands[number]):
            return usual
        self.made.append(tuple.__new__(Departure, (*point, True, number)))
        return execution.strands[number]

    def pick(self, execution: Execution, strand: Strand, step: Step) -> int:
        point = self._points[strand]
        choice = self.next_choice(execution, point)
        if choice:
            self.made.append(tuple.__new__(Departure, (*point, False, choice)))
        return choice

    def next_thread(self, execution: Execution, point: tuple[int, int, int]) -> int | None:
        return self.wanted.get((*point, True))

    def next_choice(self, execution: Execution, point: tuple[int, int, int]) -> int:
        return self.wanted.get((*point, False), 0)


class Transcription(Replay):
    """Runs the steps of an earlier execution again, to learn their departures."""

    def __init__(self, steps: Sequence[Step]) -> None:
        super().__init__()
        self._steps = steps

    def next_thread(self, execution: Execution, point: tuple[int, int, int]) -> int | None:
        index = len(execution.steps)
        return self._steps[index].number if index < len(self._steps) else None

    def next_choice(self, execution: Execution, point: tuple[int, int, int]) -> int:
        index = len(execution.steps)
        return self._steps[index].choice if index < len(self._steps) else 0
