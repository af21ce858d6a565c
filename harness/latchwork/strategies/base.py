"""The interface between the scheduler and whatever decides the schedule."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from types import CodeType

    from latchwork.scheduler.execution import Execution
    from latchwork.scheduler.step import Step
    from latchwork.scheduler.strand import Strand


class Strategy:
    """The usual schedule: a thread runs until it blocks, and nothing is ever stalled.

    These methods run on controlled threads, so they must call no Python code but Latchwork's own.
    """

    records_everything = False  # accesses even with only one thread, and function edges
    needs_accesses = True  # false if no race in its executions will ever be looked for
    follows_functions = False  # it hears of every function and every step of a task
    segment: Callable[[], set[Any]] = set  # makes what collects the accesses between two steps

    # Steps of an earlier execution. The scheduler repeats each without asking, if it is ready.
    guide: Sequence[Step] = ()
    repeats = 0  # how many of them have already run as the start of one execution
    max_steps: int | None = None  # for a short look at the start of a long execution
    max_slices = math.inf
    more_slices: Callable[[Execution], int] = staticmethod(lambda _: 0)  # once those are used up

    def limit(self, execution: Execution) -> None:
        execution.slices_left = self.max_slices
        if self.max_steps is not None:
            execution.limit_steps(self.max_steps)

    def choose(self, execution: Execution, me: Strand, usual: Strand) -> Strand:
        """`me` is at a switch point. Return a strand for which `execution.can_take` holds."""
        return usual

    def pick(self, execution: Execution, strand: Strand, step: Step) -> int:
        """One of `step.options`, or 0. A stall may also be to any other time up to the horizon."""
        return 0

    # What follows is for strategies that go by threads, tasks and functions, not by steps.

    def thread_started(self, execution: Execution) -> None:
        pass

    def thread_ended(self, me: Strand) -> None:
        pass

    def withholds(self, me: Strand, task: Any, handle: object) -> bool:
        """A task is about to run. Return true to keep it back, and later give `handle` back."""
        return False

    def task_paused(self, me: Strand, task: Any) -> None:
        """A task has just been suspended, or has ended."""

    def passes(self, me: Strand, edge: str, place: CodeType | str, can_suspend: bool) -> bool:
        """A latch, or "before" or "after" a function. Return true to suspend the current task."""
        return False
