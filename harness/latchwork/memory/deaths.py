"""The death of an object is a write, if it has a weak reference or is a file with data to flush.

It cannot be foreseen, so it counts towards its thread's last step. The last place since then at
which a reference may have been dropped becomes a switch point, so that others can run in between.
"""

import weakref
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from latchwork.memory.flags import DEATHS_MATTER, DROPS_MATTER
from latchwork.memory.kinds import KINDS
from latchwork.memory.sharing import SHARING
from latchwork.scheduler.step import DEATHS, WHOLE, WORLD, Access, Site, Step
from latchwork.scheduler.strand import Strand, current, here

LOOKS: Access = DEATHS, WHOLE, False


def make_reference(make: Callable[..., object], at: int, /, *args: Any, **kwargs: Any) -> object:
    """`args[at]` is the object referred to."""
    DEATHS_MATTER.set()
    DROPS_MATTER.set()
    reference, heap = make(*args, **kwargs), current().heap
    for obj in args[at : at + 1]:
        if KINDS[type(obj)].weak and heap.names.get(id(obj), 0) > 0:
            # The newest callback runs first: before the program's own can take a step.
            heap.mourners[id(obj)] = weakref.ref(obj, partial(_died, DEATHS))
    return reference


def follow_file(me: Strand, file: object, is_open: bool) -> None:
    if not is_open:
        me.heap.mourners.pop(id(file), None)
    elif KINDS[type(file)].weak:
        DROPS_MATTER.set()
        me.heap.mourners[id(file)] = weakref.ref(file, partial(_died, WORLD))


def look(me: Strand) -> None:
    me.heap.release_dropped()
    me.execution.sync(me, Step("follow a weak reference", (LOOKS,)))


def behind_proxy(proxy: Any) -> Any:
    try:
        return proxy.__getattribute__.__self__
    except (ReferenceError, AttributeError):
        return None


def may_drop(me: Strand, site: Site) -> None:
    if me.recording and site.hot:
        me.execution.step(me, Step("access", site=site))
    else:
        me.drop = site, me.last_step


def _died(what: int, reference: object) -> None:
    me = here.strand
    if me is not None and me.recording and not me.execution.over:
        me.heap.death_sites.add(_kills(what, me.execution.steps[me.last_step]))
        if me.drop is not None and me.drop[1] == me.last_step:
            me.heap.death_sites.add(me.drop[0])


def _kills(what: int, step: Step) -> Site:
    """Hot once such a step has been seen to."""
    return SHARING.named_site(f"{what} {step.thread} {step.action} {step.site and step.site.key}")


def add_to(steps: Sequence[Step]) -> None:
    """Also where the object lived on this time, since another thread was using it just then."""
    for step in steps if DROPS_MATTER else ():
        for access in (DEATHS, step.thread, True), (WORLD, WHOLE, True):
            if _kills(access[0], step).hot and access not in step.accesses:
                step.accesses = (*step.accesses, access)
