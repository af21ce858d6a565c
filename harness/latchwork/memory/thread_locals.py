"""Thread-local data, which lives with the OS thread that carries a strand."""

import _thread
import weakref
from typing import Any

from latchwork.scheduler.strand import Strand, call_unobserved


def _own_values(local: Any) -> dict[str, Any]:
    values: dict[str, Any] = _thread._local.__getattribute__(local, "__dict__")
    return values


def note_use(me: Strand, local: Any) -> None:
    if id(local) in me.locals_used and me.locals_used[id(local)]() is local:
        return
    me.locals_used[id(local)] = weakref.ref(local)
    if me.begun:
        me.carrier.spent = True
    if me.number == 0 and me.heap.name(local) < 0 and not me.execution.over:
        # The function under test stands in for the thread that called `explore`.
        values = me.execution.ask_supervisor(me, lambda: dict(_own_values(local)))
        call_unobserved(_own_values, local).update(values)


def drop_values(me: Strand) -> None:
    """As a thread ends, so that its values are finalised before anyone can join it."""
    for reference in list(me.locals_used.values()):
        if (local := reference()) is not None:
            _own_values(local).clear()
