"""Hooks where objects are made, and where they may die."""

import sys

from latchwork.instrumentation import calls, exempt
from latchwork.instrumentation.hooks import Hook
from latchwork.memory import deaths, identity
from latchwork.memory.flags import UNSHARED_PRIMITIVES
from latchwork.scheduler import spinning
from latchwork.scheduler.step import Site
from latchwork.scheduler.strand import here


def born(obj: object) -> None:
    me = here.strand
    if me is not None:
        me.heap.bear_plain(me, obj)


def copied(obj: object) -> None:
    me = here.strand
    if me is not None:
        me.heap.bear_copy(me, obj)


def namespace_finished(_: None) -> None:
    """A new class can be found through its bases, with no write on record."""
    me = here.strand
    if me is not None:
        me.age_objects()


def initialising(obj: object) -> None:
    me = here.strand
    if me is None:
        return
    if type(obj) is me.constructing:
        me.constructing = None
        identity.bear_instance(me, obj)
    elif id(obj) not in me.names and calls.is_new_from_c(obj):
        identity.bear_instance(me, obj)
        me.age_objects()  # it only looks new


def initialising_primitive(obj: object) -> None:
    initialising(obj)
    me = here.strand
    if me is not None and not me.execution.threaded and type(obj) in exempt.PRIMITIVES:
        if me.names.get(id(obj), 0) > 0:
            UNSHARED_PRIMITIVES.add(obj)


def sweep(in_loop: bool) -> None:
    me = here.strand
    if me is not None:
        spinning.release_probe(me, sys._getframe(1), in_loop)
        me.heap.release_dropped()


def may_drop(site: Site) -> Hook:
    def hook(_: None) -> None:
        if (me := here.strand) is not None:
            deaths.may_drop(me, site)

    return hook


def function_made(function: object) -> None:
    if (me := here.strand) is not None and me.recording:
        me.heap.functions[id(function)] = me.last_step
