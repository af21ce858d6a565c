"""DPOR on one worker's share of the tree."""

from collections.abc import Hashable, Sequence

from latchwork.parallel.outlines import Outlines, SentOrder
from latchwork.parallel.tree import Growth, Node, Stack, blank
from latchwork.scheduler.execution import Execution
from latchwork.scheduler.step import Step
from latchwork.strategies.dpor import Branch, Dpor, is_covered, still_asleep
from latchwork.strategies.order import Order, members


class Share(Dpor):
    """Goes on from a stack as the whole search would, but never backtracks above its floor."""

    def __init__(self, stack: Stack) -> None:
        super().__init__()
        self.schedules = 0
        self._floor = stack.floor
        self._above: list[tuple[int, Order, int, Step | None]] = []
        self._seen: set[Hashable] = set()
        self._sent: SentOrder | None = None  # of the current execution
        self._outline = Outlines().of
        self._outlines: list[Step] = []  # of the steps of the current execution
        self._own = [blank() for _ in stack.planned]
        self._nodes = [blank()] * stack.floor + self._own  # along the current schedule
        if stack.taken:
            self._resume(stack)

    def _resume(self, stack: Stack) -> None:
        self._asleep, inherited = [], list[Step]()
        for *earlier, step in stack.taken:
            self._asleep.append(sleepers := inherited + earlier)
            inherited = still_asleep(sleepers, step)
        self._planned = [[] for _ in range(stack.floor)]
        for rows in stack.planned:
            (plans := blank()).unpack(rows)
            self._planned.append(plans.planned)
        super()._backtrack([steps[-1] for steps in stack.taken])

    def strays(self, steps: Sequence[Step]) -> bool:
        """Whether the path that another process took leads to other objects in this one."""
        return not self.schedules and any(
            step.accesses[0][0] != wanted.accesses[0][0]
            for step, wanted in zip(steps, self.guide[: self.repeats], strict=False)
            if step.accesses and wanted.accesses
            if min(step.accesses[0][0], wanted.accesses[0][0]) > 0
        )

    def learn(self, execution: Execution, steps: Sequence[Step], order: Order | None) -> None:
        known = self._outlines[: self.repeats]
        self._outlines = [*known, *map(self._outline, steps[len(known) :])]
        self._sent = None
        super().learn(execution, steps, order)

    def _plan(self, order: Order, index: int, kept: int, last: Step) -> None:
        if index >= self._floor:
            super()._plan(order, index, kept, last)
            return
        # Most of these sequences come up again in every schedule below the floor.
        last = self._outline(last)
        sequence = index, last, *members(self._outlines, kept)
        if sequence not in self._seen:
            self._seen.add(sequence)
            if not is_covered(self._asleep[index], order, kept, last):
                sent = self._sent = self._sent or SentOrder(order, self._outlines)
                sent.own_conflicts[last] = order.conflicts_with(last, True)
                self._above.append((index, sent, kept, last))

    def _backtrack(self, steps: Sequence[Step]) -> None:
        self.schedules += 1
        nodes, asleep, planned = self._nodes, self._asleep, self._planned
        while planned and not planned[-1]:
            planned.pop()
        del nodes[self.repeats + 1 :]
        for index in range(self.repeats, len(steps)):
            sealed = not asleep[index + 1] or index + 1 == len(steps)
            nodes[index].ran.append(child := Node(self._outlines[index], sealed))
            nodes.append(child)
            if sealed and index + 1 >= len(planned):
                break
        for finished in nodes[len(planned) :]:
            if finished.sealed:
                finished.ran = []
                break
        super()._backtrack(steps)

    def growth(self) -> Growth:
        """Ends the share. The schedule that it would have run next goes back among the plans."""
        planned = self._planned
        if not self.exhausted:
            below: list[Branch] = []
            for step in reversed(self.guide[self.repeats :]):
                below = [(step, below), *planned.pop()]
            planned.append(below)
        for index in range(self._floor, len(self._nodes)):
            self._nodes[index].planned = planned[index] if index < len(planned) else []
        return Growth([node.pack() for node in self._own], self._above)
