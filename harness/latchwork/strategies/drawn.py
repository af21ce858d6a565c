"""A schedule that is plain data, which can be drawn before the code has run."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from latchwork.scheduler.step import Step
from latchwork.strategies.base import Strategy

if TYPE_CHECKING:
    from latchwork.scheduler.execution import Execution
    from latchwork.scheduler.strand import Strand

Turn = tuple[int, int, int]
"""A thread, counted from 1, or 0 for every thread; the number of one of its choices; and which of
the other ways it takes there."""


class Drawn(Strategy):
    """Any turns are a schedule of any program, and each thread counts its own choices.

    So a schedule keeps its meaning while data shrinks, and threads and steps drop out.
    """

    def __init__(self, turns: Sequence[Turn]) -> None:
        self._ways = {(thread, choice): way for thread, choice, way in turns}
        self._choices: dict[int, int] = {}

    def choose(self, execution: Execution, me: Strand, usual: Strand) -> Strand:
        # In turn from the usual one, so that a small number means much the same in any program.
        later = execution.strands[usual.number + 1 :] + execution.strands[: usual.number]
        others = [strand for strand in later if execution.can_take(strand)]
        way = self._other_way(me, len(others))
        return usual if way is None else others[way]

    def pick(self, execution: Execution, strand: Strand, step: Step) -> int:
        way = self._other_way(strand, len(step.options))
        return 0 if way is None else step.options[way]

    def _other_way(self, strand: Strand, count: int) -> int | None:
        if not count:
            return None
        choice = self._choices[strand.number] = self._choices.get(strand.number, -1) + 1
        way = self._ways.get((strand.number + 1, choice), self._ways.get((0, choice)))
        return None if way is None else way % count
