"""Steps and orders, cut down to what DPOR asks of them in another process."""

import copyreg
from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any

from latchwork.memory.sharing import SHARING
from latchwork.scheduler.step import Site, Step, may_conflict
from latchwork.strategies.order import Order


class Outlines:
    """Few steps differ, so each is kept and sent once."""

    def __init__(self) -> None:
        self._known: dict[Hashable, Step] = {}

    def of(self, step: Step) -> Step:
        key = _essentials(step)
        return self._known.get(key) or self._known.setdefault(key, _step(*key))


class SentOrder(Order):
    """Enough of an order to plan with. It is far cheaper to send than to work out again."""

    def __init__(self, order: Order, steps: Sequence[Step]) -> None:
        self.steps, self.before, self.of_thread = steps, order.before, order.of_thread
        self.own_conflicts: dict[Step, int] = {}  # the sender fills in those that will be asked for

    def conflicts_with(self, step: Step, same_execution: bool) -> int:
        if same_execution:
            return self.own_conflicts[step]
        if step.barrier:
            return -1
        found = 0
        for name in (None, *(max(access[0], -1) for access in step.accesses)):
            for index in self._suspects[name]:
                found |= may_conflict(step, self.steps[index]) << index
        return found

    @cached_property
    def _suspects(self) -> dict[int | None, list[int]]:
        """The steps on each object, all negative names being one. Under None, the barriers."""
        suspects: dict[int | None, list[int]] = defaultdict(list)
        for index, step in enumerate(self.steps):
            if step.barrier:
                suspects[None].append(index)
            for name, _, _ in step.accesses:
                suspects[name if name >= 0 else -1].append(index)
        return suspects


def _essentials(step: Step) -> tuple[Any, ...]:
    return step.thread, step.action, step.site, tuple(step.accesses), step.choice, step.barrier


def _step(
    thread: int, action: str, site: Site | None, accesses: Any, choice: int, barrier: bool
) -> Step:
    step = Step(action, accesses, site=site)
    step.thread, step.choice, step.barrier = thread, choice, barrier
    return step


def _site(key: int) -> Site:
    return SHARING.site(key)


copyreg.pickle(Step, lambda step: (_step, _essentials(step)))
copyreg.pickle(Site, lambda site: (_site, (site.key,)))
