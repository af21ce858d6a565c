"""Hooks where loops begin, come round and end."""

import collections
import itertools
import sys
from types import (
    AsyncGeneratorType,
    GeneratorType,
)
from typing import Any

from latchwork.instrumentation import (
    accounting,
    discovery,
)
from latchwork.instrumentation.accounting import perform
from latchwork.instrumentation.hooks import Hook
from latchwork.instrumentation.reach import NEXT, SIZE
from latchwork.memory import unseen
from latchwork.memory.access import comes_again
from latchwork.memory.kinds import (
    ITERATOR,
)
from latchwork.memory.memos import Memo
from latchwork.scheduler import spinning
from latchwork.scheduler.step import Site
from latchwork.scheduler.strand import Strand, here

_SAMPLES: tuple[Any, ...] = ((), "", "é", b"", range(0), range(1 << 64))

# A loop's own iterator over something that cannot change needs no record.
_INERT_ITERATORS = frozenset(type(iter(sample)) for sample in _SAMPLES) | {
    tuple,
    range,
    str,
    spinning.LongCount,
}

_CONTAINERS: tuple[Any, ...] = ([], {}, {}.values(), {}.items(), set(), collections.deque())

_CONTAINER_ITERATORS = frozenset(type(iter(sample)) for sample in _CONTAINERS)

_VIEWS = frozenset(map(type, ({}.keys(), {}.values(), {}.items())))

_SIMPLE_ITERATORS = _CONTAINER_ITERATORS | _INERT_ITERATORS

_WRAPPERS = (enumerate, zip)


def get_iterator(site: Site) -> Hook:
    def hook(iterable: Any) -> object:
        me = here.strand
        cls = type(iterable)
        if me is None or cls is tuple or cls is list:
            return iterable
        if cls in _VIEWS:  # iterators remember the size
            if me.recording:
                accounting.read_through(me, site, iterable)
            return iterable
        if cls is range:
            return spinning.counted(me, iterable)
        if cls in _INERT_ITERATORS or cls in _CONTAINER_ITERATORS:
            # An iterator that the loop did not make may be shared, so it must take the slow path.
            return iterable if cls is str else itertools.chain(iterable)
        if discovery.meet(cls).family is not ITERATOR:
            perform(me, site, SIZE, (iterable,))  # iterators remember the size
        return iterable

    return hook


def advance(site: Site, depth: int, can_suspend: bool) -> Hook:
    last = Memo()

    def hook(iterator: Any) -> None:
        if (iterator is last.held or iterator is last.watched()) and last.strand.slice_left > 1:
            last.strand.slice_left -= 1
        elif (me := here.strand) is not None:
            if type(iterator) not in spinning.COUNTED:
                me.slice_left -= 1
                if not me.slice_left:
                    spinning.end_slice(me)
            if me.probe is not None:
                spinning.for_loop_advanced(me.probe, sys._getframe(1), depth, can_suspend)
            _take_item(me, site, last, iterator)

    return hook


def _take_item(me: Strand, site: Site, last: Memo, iterator: Any) -> None:
    cls = type(iterator)
    if cls in _CONTAINER_ITERATORS or cls is list:
        if me.recording:
            accounting.read_through(me, site, iterator)
    elif cls not in _INERT_ITERATORS:
        repeats = cls in _WRAPPERS and _wraps_containers(iterator)
        perform(me, site, NEXT, (iterator,))
        if cls is GeneratorType and comes_again(me, site, last, 0):
            me.heap.remember(last, iterator)
            last.strand = me
        if not repeats:
            return
    if comes_again(me, site, last, 0) and cls not in spinning.COUNTED:
        last.hold(iterator)
        if last.held is iterator:
            last.strand = me


def _wraps_containers(wrapper: object) -> bool:
    """Whether each of its steps touches the same objects, and looks at no item."""
    sources: Any = wrapper.__reduce__()[1][: None if type(wrapper) is zip else 1]
    return all(
        type(source) in _SIMPLE_ITERATORS
        or (type(source) in _WRAPPERS and _wraps_containers(source))
        for source in sources
    )


def loop(depth: int, can_spin: bool) -> Hook:
    def hook(_: None) -> None:
        me = here.strand
        if me is None:
            return
        me.slice_left -= 1
        if not me.slice_left:
            spinning.end_slice(me)
        if can_spin:
            me.until_probe -= 1
            if me.until_probe <= 0:
                spinning.check_loop(me, sys._getframe(1), depth)

    return hook


def past_loops(_: None) -> None:
    if (me := here.strand) is not None:
        spinning.loops_left(me, sys._getframe(1))


def advance_async(iterator: object) -> None:
    if type(iterator) is AsyncGeneratorType and (me := here.strand) is not None:
        unseen.drive(me, iterator)
