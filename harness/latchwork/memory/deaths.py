"""The death of an object is a write, if it has a weak reference or is a file with data to flush.

It cannot be foreseen, so it counts towards the last step of each thread that let go of the object.
The last place since that step at which a reference may have been dropped becomes a switch point,
so that others can run in between.
"""

import sys
import weakref
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any, Self

from latchwork.memory.flags import DEATHS_MATTER, DROPS_MATTER
from latchwork.memory.kinds import KINDS
from latchwork.memory.sharing import SHARING
from latchwork.scheduler.step import DEATHS, WHOLE, WORLD, Access, Site, Step
from latchwork.scheduler.strand import Strand, current, here

MOST_COUNTED = 100  # of the newest objects, since each step pays for each
LOOKS: Access = DEATHS, WHOLE, False


class Mourner(weakref.ref[Any]):
    def of(self, what: int) -> Self:
        self.what = what  # that the death writes
        self.references = 0  # to the object, at the last step
        self.drops: set[Site] = set()  # where one was let go: in another schedule, the last
        return self


def make_reference(make: Callable[..., object], at: int, /, *args: Any, **kwargs: Any) -> object:
    """`args[at]` is the object referred to."""
    DEATHS_MATTER.set()
    DROPS_MATTER.set()
    reference, heap = make(*args, **kwargs), current().heap
    for obj in args[at : at + 1]:
        if KINDS[type(obj)].weak and heap.names.get(id(obj), 0) > 0:
            # The newest callback runs first: before the program's own can take a step.
            heap.mourners[id(obj)] = Mourner(obj, _died).of(DEATHS)
    return reference


def follow_file(me: Strand, file: object, is_open: bool) -> None:
    if not is_open:
        me.heap.mourners.pop(id(file), None)
    elif KINDS[type(file)].weak:
        DROPS_MATTER.set()
        me.heap.mourners[id(file)] = Mourner(file, _died).of(WORLD)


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


def count_references(me: Strand) -> None:
    """Just before a step."""
    for mourner in list(islice(reversed(me.heap.mourners.values()), MOST_COUNTED)):
        if (obj := mourner()) is not None:
            before, mourner.references = mourner.references, sys.getrefcount(obj)
            if mourner.references < before:
                _note_drop(me, mourner)


def _note_drop(me: Strand, mourner: Mourner) -> None:
    mourner.drops.add(_kills(mourner.what, me.execution.steps[me.last_step]))
    if me.drop is not None and me.drop[1] == me.last_step:
        mourner.drops.add(me.drop[0])


def _died(mourner: Any) -> None:
    me = here.strand
    if me is not None and me.recording and not me.execution.over:
        _note_drop(me, mourner)
        me.heap.death_sites |= mourner.drops


def _kills(what: int, step: Step) -> Site:
    """Hot once such a step has been seen to."""
    return SHARING.named_site(f"{what} {step.thread} {step.action} {step.site and step.site.key}")


def add_to(steps: Sequence[Step]) -> None:
    """Also where the object lived on this time, since another thread was using it just then."""
    for step in steps if DROPS_MATTER else ():
        for access in (DEATHS, step.thread, True), (WORLD, WHOLE, True):
            if _kills(access[0], step).hot and access not in step.accesses:
                step.accesses = (*step.accesses, access)
