"""Optimal dynamic partial-order reduction, with wake-up trees.

After Abdulla, Aronis, Jonsson and Sagonas, "Source Sets" (JACM, 2017). Each execution is searched
for races, pairs of conflicting steps that could have come the other way round, and each race
leaves a schedule that reverses it, unless an equivalent one is already run or planned.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from latchwork.scheduler import frames
from latchwork.scheduler.clock import Timing
from latchwork.scheduler.step import (
    FOREVER,
    NEVER,
    PICK,
    WRITE_CLOCK,
    YIELD,
    Site,
    Step,
    may_conflict,
)
from latchwork.strategies.base import Strategy
from latchwork.strategies.order import Order, members

if TYPE_CHECKING:
    from latchwork.scheduler.execution import Execution
    from latchwork.scheduler.strand import Strand

Branch = tuple[Step, "list[Branch]"]  # a step to take, and the wake-up tree below it


class Dpor(Strategy):
    def __init__(self) -> None:
        self.guide: list[Step] = []  # the start of the next schedule
        self.exhausted = False
        self.diverged_at: str | None = None
        self._asleep: list[list[Step]] = [[]]  # for each prefix: next steps already covered
        self._planned: list[list[Branch]] = []

    def choose(self, execution: Execution, me: Strand, usual: Strand) -> Strand:
        index = len(execution.steps)
        if index >= len(execution.guide):
            return usual
        wanted = self.guide[index]
        strand = execution.by_key.get(wanted.thread)
        if strand is not None:
            step = strand.pending
            if (
                step.site is wanted.site
                and step.action == wanted.action
                and execution.can_take(strand)
            ):
                return strand
        self.diverged_at = frames.place(execution.frame_of(strand or me))
        execution.guide = ()
        return usual

    def pick(self, execution: Execution, strand: Strand, step: Step) -> int:
        index = len(execution.steps)
        return self.guide[index].choice if index < len(execution.guide) else 0

    def unstable_sites(self, steps: Sequence[Step]) -> set[Site]:
        """Sites whose keys differ from one execution to the next, such as fresh UUIDs."""
        return {
            step.site
            for step, wanted in zip(steps, self.guide, strict=False)
            if step.site is not None
            and not step.site.coarse
            and step.accesses
            and wanted.accesses
            and step.accesses[0][1] != wanted.accesses[0][1]
        }

    def learn(self, execution: Execution, steps: Sequence[Step], order: Order | None) -> None:
        """Plan what this execution shows to be missing, and move on to the next schedule."""
        asleep, planned = self._asleep, self._planned
        planned += [[] for _ in range(len(planned), len(steps))]
        for index in range(self.repeats, len(steps)):
            step, sleepers = steps[index], asleep[index]
            if step.options or step.choice:
                self._plan_options(index, step, execution.timing)
            asleep.append(still_asleep(sleepers, step) if sleepers else [])
        if order is not None:
            for index, rivals in order.rivals:
                self._reverse_races(order, steps[index], index, rivals, execution.timing)
            for step in execution.left_waiting:
                rivals = order.rivals_of_waiting(step)
                self._reverse_races(order, step, len(steps), rivals, execution.timing)
        self._backtrack(steps)

    def _plan_options(self, index: int, step: Step, timing: Timing) -> None:
        known = [*self._asleep[index], *(first for first, _ in self._planned[index])]
        taken = {other.choice for other in known if other.thread == step.thread}
        # A stall's other lengths are measured from the step without one, so that step plans them.
        for choice in (0,) if step.choice else step.options:
            if choice not in taken:
                stalls = step.action != PICK
                accesses = (*step.accesses, *WRITE_CLOCK * stalls)
                variant = step.variant(choice, stalls and timing == Timing.TIGHT, accesses)
                self._planned[index].append((variant, []))

    def _reverse_races(
        self, order: Order, step: Step, index: int, rivals: int, timing: Timing
    ) -> None:
        # Whatever can follow a futile pass can also happen without it, and is explored there.
        while rivals and not (step.futile or (step.action == "spin" and step.deadline == FOREVER)):
            rival = rivals.bit_length() - 1
            dropped = order.after(rival)
            earlier = _brought_forward(order, step, index, rival, dropped, timing)
            if earlier is None or _changes_nothing(order.steps[rival], step):
                rivals ^= 1 << rival
                continue
            rivals &= ~order.before[rival]
            kept = ((1 << len(order.steps)) - (1 << rival)) & ~dropped
            self._plan(order, rival, kept, earlier)

    def _plan(self, order: Order, index: int, kept: int, last: Step) -> None:
        """Make sure that the prefix before `index` is followed by `kept` and then `last`."""
        if not is_covered(self._asleep[index], order, kept, last):
            insert(self._planned[index], order, kept, last)

    def _backtrack(self, steps: Sequence[Step]) -> None:
        planned = self._planned
        while planned and not planned[-1]:
            planned.pop()
        if not planned:
            self.exhausted = True
            return
        self.repeats = fork = len(planned) - 1
        del self._asleep[fork + 1 :]
        self._asleep[fork].append(steps[fork])
        self.guide = list(steps[:fork])
        branches = planned.pop()
        while branches:
            step, below = branches.pop(0)
            self.guide.append(step)
            planned.append(branches)
            branches = below


def still_asleep(sleepers: Sequence[Step], step: Step) -> list[Step]:
    return [s for s in sleepers if s.thread != step.thread and not may_conflict(s, step)]


def is_covered(sleepers: Sequence[Step], order: Order, kept: int, last: Step | None) -> bool:
    for sleeper in sleepers:
        if after_starting_with(order, sleeper, kept, last) is not None:
            return True
    return False


def insert(branches: list[Branch], order: Order, kept: int, last: Step | None) -> None:
    """Add `kept` and then `last` to a wake-up tree, unless a branch already leads there."""
    while True:
        for first, below in branches:
            rest = after_starting_with(order, first, kept, last)
            if rest is not None:
                kept, last = rest
                if not below or not (kept or last):
                    return
                branches = below
                break
        else:
            break
    chain: list[Branch] = [(last, [])] if last else []
    for step in reversed([*members(order.steps, kept)]):
        chain = [(step, chain)]
    branches += chain


def _brought_forward(
    order: Order, step: Step, index: int, rival: int, dropped: int, timing: Timing
) -> Step | None:
    """`step` as it would be taken in place of `rival`, or None if it would still be waiting."""
    if not step.closed and not step.choice:
        return step
    other = order.steps[rival]
    accesses = step.accesses
    passes_time = False
    if step.closed and (
        step.gate is NEVER or order.gate_without(step, index, dropped) in step.closed
    ):
        if step.deadline > other.horizon:
            return None
        passes_time = step.deadline > other.now
        if timing:
            accesses = (*accesses, *WRITE_CLOCK)
    # A stall keeps its length only when it is moved past a step that it merely delays.
    plain = step.variant(0, False, accesses)
    choice = 0 if may_conflict(plain, other) and step.action != PICK else step.choice
    barrier = timing == Timing.TIGHT and (passes_time or (choice > 0 and step.action != PICK))
    return step.variant(choice, barrier, accesses)


def _changes_nothing(first: Step, second: Step) -> bool:
    """Whether two steps conflict in name only, since one of them makes time pass."""
    return (first.action in ("begin", YIELD) and not first.accesses and not first.barrier) or (
        first.action == second.action == "sleep"
        and first.deadline == second.deadline
        and first.barrier
        and first.now == first.deadline
    )


def after_starting_with(
    order: Order, first: Step, kept: int, last: Step | None
) -> tuple[int, Step | None] | None:
    """What is left of the sequence if `first` may be taken ahead of it; otherwise None."""
    own = kept & order.of_thread.get(first.thread, 0)
    if own:
        bit = own & -own
        index = bit.bit_length() - 1
        if order.before[index] & kept != bit or order.steps[index].choice != first.choice:
            return None
        return kept ^ bit, last
    if last is not None and last.thread == first.thread:
        if last.choice != first.choice or order.conflicts_with(last, True) & kept:
            return None
        return kept, None
    if (last is not None and may_conflict(first, last)) or order.conflicts_with(
        first, False
    ) & kept:
        return None
    return kept, last
