"""The death of an object is a write, for a program that holds a weak reference to it."""

import weakref

from latchwork.memory.flags import DEATHS_MATTER
from latchwork.memory.kinds import KINDS
from latchwork.scheduler.step import DEATHS, WHOLE, Step
from latchwork.scheduler.strand import Strand, here


def follow(me: Strand, obj: object) -> None:
    DEATHS_MATTER.set()
    if KINDS[type(obj)].weak and me.heap.names.get(id(obj), 0) > 0:
        me.heap.mourners.append(weakref.ref(obj, _died))


def look(me: Strand) -> None:
    me.heap.release_dropped()
    me.execution.sync(me, Step("follow a weak reference", ((DEATHS, WHOLE, False),)))


def _died(reference: object) -> None:
    """No switch point precedes the loss of a reference, so it counts towards the last step."""
    me = here.strand
    if me is not None and not me.execution.over:
        step = me.execution.steps[me.last_step]
        step.accesses = (*step.accesses, (DEATHS, me.key, True))
