"""The death of an object is a write, if it has a weak reference or is a file with data to flush.

It cannot be foreseen, so it counts towards the last step of each thread that may be the last to
let go of the object. The last place since that step at which a reference may have been dropped
becomes a switch point, so that others can run in between.
"""

from __future__ import annotations

import sys
import weakref
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, Self

from latchwork.memory.flags import DEATHS_MATTER, DROPS_MATTER
from latchwork.memory.heap import Heap
from latchwork.memory.kinds import KINDS
from latchwork.memory.sharing import SHARING
from latchwork.scheduler.step import DEATHS, WHOLE, WORLD, Access, Site, Step
from latchwork.scheduler.strand import Strand, current, here

if TYPE_CHECKING:
    from latchwork.strategies.order import Order

MOST_COUNTED = 100  # of the newest objects, since each step pays for each
LOOKS: Access = DEATHS, WHOLE, False


class Mourner(weakref.ref[Any]):
    def that_writes(self, heap: Heap, name: int, field: Hashable) -> Self:
        self.access: Access = name, field, True
        heap.mortal[self.access] = None
        self.references = 0  # to the object, at the last step
        self.drops: list[tuple[int, Site | None]] = []  # after which step, and after which place
        return self


def _field_of(heap: Heap, obj: object) -> Hashable:
    name = heap.names.get(id(obj), 0)
    return name if name > 0 else WHOLE


def make_reference(make: Callable[..., object], at: int, /, *args: Any, **kwargs: Any) -> object:
    """`args[at]` is the object referred to."""
    DEATHS_MATTER.set()
    DROPS_MATTER.set()
    reference, heap = make(*args, **kwargs), current().heap
    for obj in args[at : at + 1]:
        if KINDS[type(obj)].weak:
            # The newest callback runs first: before the program's own can take a step.
            mourner = Mourner(obj, _died).that_writes(heap, DEATHS, _field_of(heap, obj))
            if (earlier := heap.mourners.get((DEATHS, id(obj)))) and earlier() is obj:
                mourner.references, mourner.drops = earlier.references, earlier.drops
            heap.mourners[DEATHS, id(obj)] = mourner
            if type(reference) in weakref.ProxyTypes:
                heap.proxies[id(reference)] = weakref.ref(obj)
    return reference


def follow_file(me: Strand, file: object, has_data: bool) -> None:
    if not has_data:
        me.heap.mourners.pop((WORLD, id(file)), None)
    else:
        DROPS_MATTER.set()
        me.heap.mourners[WORLD, id(file)] = Mourner(file, _died).that_writes(me.heap, WORLD, WHOLE)


def look(me: Strand, reference: Any) -> None:
    me.heap.release_dropped()
    field = _field_of(me.heap, weakref.ref.__call__(reference))
    me.execution.sync(me, Step("follow a weak reference", ((DEATHS, field, False),)))


def behind_proxy(heap: Heap, proxy: Any) -> Any:
    if (known := heap.proxies.get(id(proxy))) is not None:
        obj = known()
        if any(each is proxy for each in weakref.getweakrefs(obj)):
            return obj
    try:  # the only other way, which the object can see
        return proxy.__getattribute__.__self__
    except (ReferenceError, AttributeError):
        return None


def may_drop(me: Strand, site: Site) -> None:
    if me.recording and site.hot:
        me.execution.step(me, Step("access", site=site))
    else:
        me.drop = me.last_step, site


def count_references(me: Strand) -> None:
    """Just before a step."""
    for mourner in list(islice(reversed(me.heap.mourners.values()), MOST_COUNTED)):
        if (obj := mourner()) is not None:
            before, mourner.references = mourner.references, sys.getrefcount(obj)
            if mourner.references < before:
                _note_drop(me, mourner)


def _note_drop(me: Strand, mourner: Mourner) -> None:
    mourner.drops.append(me.drop if me.drop[0] == me.last_step else (me.last_step, None))


def _died(mourner: Any) -> None:
    me = here.strand
    if me is not None and me.recording and not me.execution.over:
        _note_drop(me, mourner)
        me.heap.deaths.append((mourner.access, mourner.drops))


def _labels(steps: Sequence[Step]) -> list[str]:
    """Names for the steps that hold from one schedule to the next."""
    visits: dict[object, int] = {}
    labels = []
    for step in steps:
        place = step.thread, step.action, step.site and step.site.key
        visits[place] = visits.get(place, 0) + 1
        labels.append(f"{place} {visits[place]}")
    return labels


def _kills(label: str, access: Access | None = None) -> Site:
    """Hot once that step has been seen to let go of something, or of that object."""
    return SHARING.named_site(f"{label} {access}")


def fatal_sites(heap: Heap, order: Order) -> Iterator[Site]:
    """For each drop that was the last, or is not bound to come before the last."""
    labels = _labels(order.steps) if heap.deaths else []
    for access, drops in heap.deaths:
        last = drops[-1][0]
        for index, place in drops if last < len(labels) else ():
            later = order.of_thread[order.steps[index].thread] >> index + 1 << index + 1
            if not later & order.before[last]:
                yield from (_kills(labels[index]), _kills(labels[index], access))
                yield from filter(None, [place])


def add_to(steps: Sequence[Step], heap: Heap) -> None:
    """Also where the object lived on this time, since another thread was using it just then."""
    for step, label in zip(steps, _labels(steps), strict=True) if heap.mortal else ():
        if _kills(label).hot:
            added = [a for a in heap.mortal if _kills(label, a).hot and a not in step.accesses]
            step.accesses = (*step.accesses, *added)
