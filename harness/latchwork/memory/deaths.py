"""The death of an object is a write, for a program that holds a weak reference to it."""

import weakref
from collections.abc import Callable
from typing import Any

from latchwork.memory.flags import DEATHS_MATTER
from latchwork.memory.kinds import KINDS
from latchwork.scheduler.step import DEATHS, WHOLE, Step
from latchwork.scheduler.strand import Strand, current, here


def make_reference(construct: Callable[..., object], cls: type, /, *args: Any, **kw: Any) -> object:
    DEATHS_MATTER.set()
    reference, heap = construct(cls, *args, **kw), current().heap
    # The newest callback runs first: before the program's own can take a step.
    if args and KINDS[type(args[0])].weak and heap.names.get(id(args[0]), 0) > 0:
        heap.mourners.append(weakref.ref(args[0], _died))
    return reference


def look(me: Strand) -> None:
    me.heap.release_dropped()
    me.execution.sync(me, Step("follow a weak reference", ((DEATHS, WHOLE, False),)))


def _died(reference: object) -> None:
    """No switch point precedes the loss of a reference, so it counts towards the last step."""
    me = here.strand
    if me is not None and not me.execution.over:
        step = me.execution.steps[me.last_step]
        step.accesses = (*step.accesses, (DEATHS, me.key, True))
