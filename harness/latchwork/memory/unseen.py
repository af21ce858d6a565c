"""Reads that the interpreter makes where no switch point can go, such as of a special method.

They are recorded like any others. Once one races, the write is tried on both sides of the step
that it falls in. That finds most such bugs but not all, so the search can be no proof.
"""

import sys
from collections.abc import Hashable

from latchwork.memory.sharing import SHARING
from latchwork.scheduler import frames
from latchwork.scheduler.strand import Strand

SPECIAL_METHODS = "a class's special methods"
REGISTER = "an abstract class's register"
MODULES = "sys.modules"
GENERATOR = "an async generator"
_SITES = {
    what: SHARING.named_site(what) for what in (SPECIAL_METHODS, REGISTER, MODULES, GENERATOR)
}


def read(me: Strand, what: str, name: int, field: Hashable, write: bool = False) -> None:
    if not _SITES[what].hot:
        me.segment.update([(name, field, write, _SITES[what])])  # a report shows only what is added
        return
    step = me.execution.steps[me.last_step]
    if (name, field, write) not in step.accesses:
        step.accesses = (*step.accesses, (name, field, write))
    me.execution.gap = f"one thread changes {what} while the interpreter reads that for another"


def drive(me: Strand, generator: object) -> None:
    """An async generator goes on running after this, whenever its task does."""
    if me.recording:
        read(me, GENERATOR, me.heap.name(generator), GENERATOR, write=True)


def change_function(me: Strand, function: object) -> None:
    """Unless it is new, any step may call it, and not even a record can tell which do."""
    if me.execution.threaded and me.heap.functions.get(id(function)) != me.last_step:
        place = frames.place(sys._getframe())
        me.execution.gap = f"a function's code or defaults can change at {place} while threads run"
        me.execution.steps[me.last_step].barrier = True
