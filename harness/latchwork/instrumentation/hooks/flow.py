"""Hooks at calls, `with` statements and loops."""

import collections
import itertools
import sys
from functools import partial
from types import (
    BuiltinFunctionType,
    FunctionType,
    GeneratorType,
    MethodType,
    ModuleType,
)
from typing import Any

from latchwork.instrumentation import (
    callbacks,
    calls,
    discovery,
    footprint,
    models,
)
from latchwork.instrumentation.footprint import perform
from latchwork.instrumentation.hooks import Hook
from latchwork.instrumentation.ready import READY
from latchwork.instrumentation.shortcuts import SHORTCUTS
from latchwork.memory.kinds import (
    ITERATOR,
    LOCKS,
)
from latchwork.scheduler import spinning
from latchwork.scheduler.step import Site
from latchwork.scheduler.strand import here

_LOOK_AT_THEIR_CALLER = {"eval", "exec", "locals", "globals", "vars", "dir", "warn", "_getframe"}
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


def call(site: Site) -> Hook:
    def hook(callee: Any, *args: object) -> Any:
        cls = type(callee)
        if cls is FunctionType:
            if id(callee.__code__) in READY:
                return callee
        elif cls is MethodType:
            function = callee.__func__
            if type(function) is FunctionType and id(function.__code__) in READY:
                return callee
        me = here.strand
        if me is None:
            return callee
        if cls is BuiltinFunctionType:
            owner = type(callee.__self__)
            key = callee if owner is ModuleType else (owner, callee.__name__)
            found = SHORTCUTS[key](me, site, callee, args)
            if found is not None:
                return found
        elif cls is type:
            return calls.resolve_class(me, site, callee, args)
        return calls.resolve(me, site, callee, args)

    return hook


def call_unpacked(site: Site, reads: Site) -> Hook:
    def hook(callee: Any, args: object) -> Any:
        me = here.strand
        if me is None:
            return callee
        if type(args) is not tuple:
            if type(args) in (int, float, type(None)):
                return callee  # so that the interpreter's own error names it
            perform(me, reads, footprint.TOP, (args,))
        function = callee.__func__ if type(callee) is MethodType else callee
        if type(function) is FunctionType:
            discovery.prepare(function)
            return callee
        if type(callee) is BuiltinFunctionType and callee.__name__ in _LOOK_AT_THEIR_CALLER:
            return calls.resolve(me, site, callee, args if type(args) is tuple else ())
        return partial(calls.invoke, site, callee) if callable(callee) else callee

    return hook


def enter(manager: object) -> object:
    if here.strand is None:
        return manager
    cls: Any = type(manager)
    native = cls if cls in LOCKS else discovery.meet(cls).native
    if native in LOCKS and type(cls.__enter__) is not FunctionType:
        stand_in: object = models.CONTEXTS[native](manager)
        return stand_in
    return manager


def get_iterator(site: Site) -> Hook:
    def hook(iterable: Any) -> object:
        me = here.strand
        cls = type(iterable)
        if me is None or cls is tuple or cls is list:
            return iterable
        if cls is range:
            return spinning.counted(me, iterable)
        if cls in _INERT_ITERATORS or cls in _CONTAINER_ITERATORS:
            # An iterator that the loop did not make may be shared, so it must take the slow path.
            return iterable if cls is str else itertools.chain(iterable)
        if discovery.meet(cls).family is not ITERATOR:
            perform(me, site, footprint.SIZE, (iterable,))  # iterators remember the size
        return iterable

    return hook


def advance(site: Site, depth: int, can_suspend: bool) -> Hook:
    def hook(iterator: Any) -> None:
        me = here.strand
        if me is None:
            return
        cls = type(iterator)
        if cls not in spinning.COUNTED:
            me.slice_left -= 1
            if not me.slice_left:
                spinning.end_slice(me)
        if me.probe is not None:
            spinning.for_loop_advanced(me.probe, sys._getframe(1), depth, can_suspend)
        if cls in _INERT_ITERATORS:
            return
        if cls in _CONTAINER_ITERATORS or cls is list:
            if me.recording:
                footprint.read_through(me, site, iterator)
        elif (
            cls is GeneratorType
            and not me.recording
            and me.names.get(id(iterator))
            and me.probe is None
        ):
            return  # its first step has been accounted for
        else:
            perform(me, site, footprint.LAZY, (iterator,))

    return hook


def yielding(_: None) -> None:
    me = here.strand
    if me is not None and me.watches:
        callbacks.generator_returns(me, sys._getframe(1))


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
