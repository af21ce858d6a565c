"""Randomised search, which reaches deep bugs long before a depth-first search does."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from latchwork.scheduler.clock import GRAIN
from latchwork.scheduler.step import LOOK, PICK, START, YIELD, Step, may_conflict
from latchwork.strategies.base import Strategy

if TYPE_CHECKING:
    from latchwork.scheduler.execution import Execution
    from latchwork.scheduler.strand import Strand

Draw = Callable[[], float]  # uniform in [0, 1)


class _ByPriority(Strategy):
    def __init__(self, draw: Draw) -> None:
        self.draw = draw
        self.priority: dict[Strand, float] = {}
        self.stall_rate = 0.5 * draw() ** 2  # some bugs need many stalls, others exactly one
        self.starts_together = draw() < 0.7  # or else the first of many threads is long gone

    def choose(self, execution: Execution, me: Strand, usual: Strand) -> Strand:
        if self.starts_together and usual is me and me.pending.action == START:
            return me
        priority, now = self.priority, execution.clock.now
        if me.pending.action in (YIELD, "spin") or me.streak:
            priority[me] = min(priority.values(), default=0) - 1  # fairness
        may_stall = self.draw() < self.stall_rate
        best, highest = usual, None
        for strand in execution.live:
            step = strand.pending
            ready = step.gate.value not in step.closed or step.deadline <= now
            if (ready and not strand.parked) or (
                may_stall and not ready and execution.can_take(strand)
            ):
                if strand not in priority:
                    priority[strand] = self.draw()
                if highest is None or priority[strand] > highest:
                    best, highest = strand, priority[strand]
        self.chosen(execution, best)
        return best

    def chosen(self, execution: Execution, strand: Strand) -> None:
        raise NotImplementedError

    def pick(self, execution: Execution, strand: Strand, step: Step) -> int:
        if step.action == PICK:
            return int(self.draw() * (len(step.options) + 1))
        if self.draw() >= (0.25 if step.action == LOOK else self.stall_rate):
            return 0
        if step.options and self.draw() < 0.7:
            return step.options[int(self.draw() ** 2 * len(step.options))]
        clock = execution.clock
        if step.action == LOOK and self.draw() < 0.5:
            return clock.horizon
        length = int((clock.horizon - clock.now) * 1000 ** -self.draw()) // GRAIN * GRAIN
        return clock.now + length if length > 0 else 0


class Pct(_ByPriority):
    """Burckhardt and others' PCT: fixed priorities, and a few steps at which the leader falls."""

    def __init__(self, draw: Draw, expected_steps: int) -> None:
        super().__init__(draw)
        self.falls = {int(draw() * expected_steps) for _ in range(1 + int(draw() * 3))}

    def chosen(self, execution: Execution, strand: Strand) -> None:
        if len(execution.steps) in self.falls:
            self.priority[strand] = min(self.priority.values(), default=0) - 1


class PartialOrderSampling(_ByPriority):
    """Yuan, Yang and Gu's POS: a step's priority is redrawn whenever a rival overtakes it."""

    def chosen(self, execution: Execution, strand: Strand) -> None:
        step = strand.pending
        if step.accesses:
            for other in execution.live:
                if other is strand or may_conflict(step, other.pending):
                    self.priority[other] = self.draw()


class StallOnce(Strategy):
    """The usual schedule, with the whole allowance spent just before one look at the clock."""

    def __init__(self, look: int) -> None:
        self.look = look

    def pick(self, execution: Execution, strand: Strand, step: Step) -> int:
        is_due = step.action == LOOK and execution.clock.looks == self.look
        return execution.clock.horizon if is_due else 0
