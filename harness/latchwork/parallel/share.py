"""DPOR on one worker's share of the tree."""

from collections.abc import Hashable, Sequence

from latchwork.parallel.outlines import Outlines, SentOrder
from latchwork.parallel.tree import Growth, Node, Stack, blank
from latchwork.scheduler.step import Step
from latchwork.strategies.dpor import Branch, Dpor, is_covered, still_asleep
from latchwork.strategies.order import Order, members


class Share(Dpor):
    """Goes on from a stack as the whole search would, but never backtracks above its floor."""

    def __init__(self, stack: Stack) -> None:
        super().__init__()
        self.schedules = 0
        self._floor = stack.floor
        self._above: dict[Hashable, tuple[int, Order, int, Step | None]] = {}
        self._sent: SentOrder | None = None  # of the current execution
        self._outline = Outlines().of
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
            for step, wanted in zip(steps, self.guide[: self._fork], strict=False)
            if step.accesses and wanted.accesses
            if min(step.accesses[0][0], wanted.accesses[0][0]) > 0
        )

    def _plan(self, order: Order, index: int, kept: int, last: Step | None) -> None:
        if index >= self._floor:
            super()._plan(order, index, kept, last)
        elif not is_covered(self._asleep[index], order, kept, last):
            sent = self._sent = self._sent or SentOrder(order, [*map(self._outline, order.steps)])
            if last is not None:
                last = self._outline(last)
                sent.own_conflicts[last] = order.conflicts_with(last, True)
            sequence = index, last, *(sent.steps[i] for i in members(kept))
            self._above.setdefault(sequence, (index, sent, kept, last))

    def _backtrack(self, steps: Sequence[Step]) -> None:
        self.schedules += 1
        self._sent = None
        nodes, asleep, planned = self._nodes, self._asleep, self._planned
        while planned and not planned[-1]:
            planned.pop()
        del nodes[self._fork + 1 :]
        for index in range(self._fork, len(steps)):
            sealed = not asleep[index + 1] or index + 1 == len(steps)
            nodes[index].ran.append(child := Node(self._outline(steps[index]), sealed))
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
            for step in reversed(self.guide[self._fork :]):
                below = [(step, below), *planned.pop()]
            planned.append(below)
        for index in range(self._floor, len(self._nodes)):
            self._nodes[index].planned = planned[index] if index < len(planned) else []
        return Growth([node.pack() for node in self._own], list(self._above.values()))
