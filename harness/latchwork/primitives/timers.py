"""An event loop's timers, and the stalls that change the order in which they fire."""

import bisect
from typing import Any

from latchwork.scheduler.clock import GRAIN, TICK, TOLERANCE, Timing
from latchwork.scheduler.execution import Execution
from latchwork.scheduler.step import Step


class Timers:
    def __init__(self, execution: Execution) -> None:
        self.pending: list[tuple[int, int, Any]] = []  # in order of deadline, then of setting
        # The clock reads of the current callback: the step, the time, the timers set before it.
        self.readings: list[tuple[Step, int, int]] = []
        self._execution = execution
        self._clock = execution.clock
        self._count = 0
        self._fixed: dict[int, bool] = {}  # deadlines given outright, and whether more than once

    def add(self, deadline: int, handle: object) -> None:
        has_later = self.pending and self.pending[-1][0] >= deadline
        if (has_later or self._execution.timers) and not self._execution.over:
            self._offer_gaps(deadline)
        self._clock.note_timer(deadline)
        self._count += 1
        bisect.insort(self.pending, (deadline, self._count, handle))

    def note_fixed(self, deadline: int) -> None:
        self._fixed[deadline] = deadline in self._fixed

    def recurring(self) -> list[int]:
        """The deadlines that a loop waits for by setting and cancelling a timer in each pass."""
        now = self._clock.peek()
        return [deadline for deadline, again in self._fixed.items() if again and deadline > now]

    def note_reading(self, step: Step, reading: int) -> None:
        self.readings.append((step, reading, self._count))
        del self.readings[:-4]

    def deadlines(self) -> list[int]:
        return [deadline for deadline, _, handle in self.pending if not handle._cancelled]

    def earliest(self) -> int | None:
        pending = self.pending
        while pending and pending[0][2]._cancelled:
            del pending[0]
        return pending[0][0] if pending else None

    def move_due(self, ready: Any) -> None:
        pending, now = self.pending, self._clock.peek()
        while pending and pending[0][0] <= now:
            ready.append(pending.pop(0)[2])

    def stalls(self) -> list[int]:
        """The pending deadlines that a stall can reach."""
        return self._deadlines_until(self._clock.horizon)

    def usual_cut_off(self) -> int:
        """A real loop wakes late enough to fire timers that are microseconds apart together."""
        now = self._clock.peek()
        return (self._deadlines_until(now + TOLERANCE) or [now])[-1]

    def other_cut_offs(self) -> list[int]:
        """The other times at which a loop that has slept may look at its timers."""
        stalls, now = self.stalls(), self._clock.peek()
        if not stalls or stalls[0] > now + TOLERANCE:
            return stalls
        usual = self.usual_cut_off()
        return [now, *(time for time in stalls if time != usual)]

    def _deadlines_until(self, end: int) -> list[int]:
        found, last = [], self._clock.peek()
        for deadline, _, handle in self.pending:
            if deadline > end:
                break
            if deadline > last and not handle._cancelled:
                found.append(last := deadline)
        return found

    def _offer_gaps(self, deadline: int) -> None:
        """A stall before a clock read would have put this timer behind pending ones."""
        # The deadline comes from the reading that leaves a round delay, or else from any.
        readings = self.readings
        if len(readings) > 1:
            readings = [r for r in readings if (deadline - r[1]) % TOLERANCE == 0][-1:] or readings
        for step, reading, count_then in readings:
            delay = deadline - reading
            # Among timers that no stall can reach, the order makes no difference.
            if delay <= self._clock.allowance or self._execution.timing == Timing.TIGHT:
                others = [
                    other
                    for other, count, handle in self.pending
                    if count <= count_then and not handle._cancelled
                ]
                others += [strand.pending.deadline for strand in self._execution.live]
                targets = {other + GRAIN - delay - TICK for other in others if other >= deadline}
                step.options = sorted({*step.options, *(t for t in targets if t <= step.horizon)})
