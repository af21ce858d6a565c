"""Turns the footprint of a step of C code into records, a switch point and things to undo."""

import collections
import gc
import sys
from collections.abc import Sequence
from inspect import CO_GENERATOR
from types import FrameType
from typing import Any

from latchwork.instrumentation import callbacks
from latchwork.instrumentation.footprint import SMALL, measure
from latchwork.instrumentation.reach import ALL, NESTED, TOP, Reach
from latchwork.memory.access import (
    is_private,
    note_unsaved,
    save_contents,
    see_order,
    touch,
    touch_all,
)
from latchwork.memory.flags import Flag
from latchwork.memory.kinds import ATOMS, KINDS
from latchwork.scheduler import frames
from latchwork.scheduler.step import WHOLE, Site, Step
from latchwork.scheduler.strand import CCall, Strand

PLAIN_CONTAINERS = frozenset({list, dict, set, collections.deque})
_ORDERLY = PLAIN_CONTAINERS - {set}  # the use of a set's order is worth a remark
# Set once C code has been given callbacks whose results it looks into.
RESULTS_MATTER = Flag()


def _leave_no_trace(
    me: Strand, site: Site, operands: Sequence[Any], reach: Reach, write: bool
) -> bool:
    """A quick look for the commonest operands whose footprint is not worth working out."""
    for obj in operands:
        cls = type(obj)
        if cls in ATOMS:
            continue
        if cls is tuple or (cls in _ORDERLY and is_private(me, site, obj, write)):
            if reach.depth:
                if reach.cheap and len(obj) > SMALL:
                    return False
                if not ATOMS.issuperset(map(type, obj)):
                    return False
                if cls is dict and not ATOMS.issuperset(map(type, obj.values())):
                    return False
        elif site.hot or (kind := KINDS[cls]).native is not object or not kind.met:
            return False
        elif kind.delegates or (reach.consumes and (kind.gives_items or reach.depth == ALL)):
            return False
    return True


def perform(
    me: Strand,
    site: Site,
    reach: Reach,
    reads: Sequence[Any],
    writes: Sequence[Any] = (),
    world: bool | None = None,
) -> None:
    """Account for one step of C code. Of `writes`, only the objects themselves are changed."""
    if (
        not reach.unknown
        and _leave_no_trace(me, site, reads, reach, False)
        and (not writes or _leave_no_trace(me, site, writes, TOP, True))
    ):
        return
    footprint = measure(me, site, reach, reads, writes, world)
    if me.recording and footprint.accesses:
        if site.hot:
            step = Step("access", footprint.accesses, site=site)
            me.execution.step(me, step)
            added = step.accesses[len(footprint.accesses) :]
            # Other threads may have changed what is within reach.
            footprint = measure(me, site, reach, reads, writes, world)
            step.accesses = (*footprint.accesses, *added)
        else:
            touch_all(me, site, footprint.accesses)
    for obj, name in footprint.changed:
        if footprint.drains_older_generator and name < 0:
            note_unsaved(me, obj, name)  # undoing what it fills would lose the items for good
        elif name < 0 or me.probe is not None:
            save_contents(me, obj, name)

    if footprint.reach.unknown:
        me.keeps_carrier = True
        if me.probe is not None:
            me.probe.changed = True
    uses_results = footprint.uses_results
    if me.recording and (uses_results or (footprint.has_callbacks and footprint.has_containers)):
        _enter_c_call(
            me, CCall(site, footprint.accesses, footprint.reach if uses_results else None)
        )
    if (
        me.recording
        and site.hot
        and (footprint.has_callbacks or footprint.has_objects or uses_results)
    ):
        callbacks.watch(me, site, footprint.accesses)
    elif footprint.reach.unknown and callbacks.GUARDS_DISCOVERY:
        callbacks.watch(me, site, ())


def _enter_c_call(me: Strand, call: CCall) -> None:
    frame = frames.outside_engine(sys._getframe())
    if frame is not None:
        me.c_calls[id(frame.f_code), frame.f_lineno] = call
        if call.reach is not None:
            RESULTS_MATTER.set()


def hand_to_c(me: Strand, callback: FrameType, result: object) -> None:
    """If C code is about to look into `result`, that is one more operand of its call."""
    caller, call = frames.outside_engine(callback.f_back), None
    while caller and not (call := me.c_calls.get((id(caller.f_code), caller.f_lineno))):
        may_delegate = callback.f_code.co_flags & caller.f_code.co_flags & CO_GENERATOR
        caller = frames.outside_engine(caller.f_back) if may_delegate else None
    if not call or call.reach is None:
        return
    reach = call.reach if call.reach.depth == ALL else NESTED
    if reach.unknown or not _leave_no_trace(me, call.site, (result,), reach, False):
        accesses = measure(me, call.site, reach, (result,)).accesses
        call.accesses.extend(accesses)
        if not call.site.hot:  # or else the callback's return is a step, which repeats them all
            touch_all(me, call.site, accesses)


def read_through(me: Strand, site: Site, iterator: object) -> None:
    """One step of a loop's own iterator over a built-in container, or its start on a view."""
    for container in [iterator] if type(iterator) is list else gc.get_referents(iterator):
        if not issubclass(type(container), (tuple, type)):
            name = me.names.get(id(container)) or me.heap.adopt(container)
            if not issubclass(type(container), list):
                see_order(me, container, name)
            touch(me, site, name, WHOLE, False)
