"""Hooks where objects are made, and where they may die."""

import sys

from latchwork.instrumentation import (
    calls,
)
from latchwork.memory import identity
from latchwork.scheduler import spinning
from latchwork.scheduler.strand import here


def born(obj: object) -> None:
    me = here.strand
    if me is not None:
        me.heap.bear_plain(me, obj)


def initialising(obj: object) -> None:
    me = here.strand
    if me is None:
        return
    if type(obj) is me.constructing:
        me.constructing = None
        identity.bear_instance(me, obj)
    elif id(obj) not in me.names and calls.is_new_from_c(obj):
        identity.bear_instance(me, obj)


def sweep(in_loop: bool) -> None:
    me = here.strand
    if me is not None:
        spinning.release_probe(me, sys._getframe(1), in_loop)
        me.heap.sweep()
