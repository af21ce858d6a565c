"""The functions that rewritten code calls. Each factory makes the hook for one instruction.

Rewritten code may also run outside the scheduler, where every hook does nothing.
"""

import collections
import itertools
import sys
import types
from collections.abc import Callable, Generator
from functools import partial
from types import (
    BuiltinFunctionType,
    CodeType,
    CoroutineType,
    FunctionType,
    GeneratorType,
    MethodType,
    ModuleType,
)
from typing import Any

from latchwork.instrumentation import (
    attributes,
    callbacks,
    calls,
    discovery,
    effects,
    footprint,
    models,
)
from latchwork.instrumentation.footprint import perform
from latchwork.instrumentation.ready import READY
from latchwork.instrumentation.shortcuts import PLAIN_CONTAINERS, SHORTCUTS
from latchwork.memory import identity
from latchwork.memory.access import access_item, journals, read_attribute, touch, write_attribute
from latchwork.memory.heap import Flag
from latchwork.memory.kinds import (
    ATOMS,
    CLASS,
    CONTAINERS,
    DICT,
    ITERATOR,
    LIST,
    LOCKS,
    TUPLE,
    is_a,
)
from latchwork.memory.sharing import SHARING
from latchwork.scheduler import spinning
from latchwork.scheduler.step import WHOLE, Site
from latchwork.scheduler.strand import here

Hook = Callable[..., Any]
# Set while a strategy wants to hear of each function that begins or returns.
EDGES_MATTER = Flag()
# The same for coroutines, which must be followed from their start for their end to be seen.
AWAITS_MATTER = Flag()

_LOOK_AT_THEIR_CALLER = {"eval", "exec", "locals", "globals", "vars", "dir", "warn", "_getframe"}
_KEYS = frozenset({str, int})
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


def get_attribute(site: Site, name: str) -> Hook:
    field = SHARING.field(name)
    plain = field.plain_types

    def hook(obj: object) -> None:
        cls = type(obj)
        if cls in plain and (not field or cls in PLAIN_CONTAINERS):
            return
        me = here.strand
        if me is None:
            return
        if cls not in plain or field.on_class:
            attributes.read(me, site, obj, name)
        elif me.recording:
            known = me.names.get(id(obj))
            if known is None:
                attributes.read(me, site, obj, name)
            elif site.hot:
                read_attribute(me, site, obj, name, False)
            else:
                me.segment.add((known, name, False, site))

    return hook


def set_attribute(site: Site, name: str) -> Hook:
    plain = SHARING.field(f"{name} =").plain_types

    def hook(obj: object, value: object = None) -> None:
        me = here.strand
        if me is None:
            return
        if type(obj) not in plain:
            attributes.write(me, site, obj, name, value)
            return
        known = me.names.get(id(obj), 0)
        if known <= 0 or site.hot or site.coarse or me.probe is not None:
            write_attribute(me, site, obj, name)
        elif me.recording:
            me.segment.add((known, name, True, site))

    return hook


def get_global(site: Site, name: str) -> Hook:
    def hook(_: None) -> None:
        me = here.strand
        if me is not None and me.recording:
            touch(me, site, me.heap.name(sys._getframe(1).f_globals), name, False)

    return hook


def set_global(site: Site, name: str) -> Hook:
    def hook(_: None) -> None:
        me = here.strand
        if me is not None:
            namespace = sys._getframe(1).f_globals
            known = me.heap.name(namespace)
            if me.recording:
                touch(me, site, known, name, True)
            for journal in journals(me, known):
                journal.save_item(namespace, name)

    return hook


def cell(site: Site, name: str, write: bool) -> Hook:
    def hook(variable: Any) -> None:
        me = here.strand
        if me is not None:
            known = me.names.get(id(variable)) or me.heap.adopt(variable)
            if me.recording:
                touch(me, site, known, name, write)
            if write and (known < 0 or me.probe is not None):
                for journal in journals(me, known):
                    journal.save_attribute(variable, "cell_contents")

    return hook


def get_item(site: Site) -> Hook:
    def hook(container: Any, key: object) -> None:
        me = here.strand
        cls = type(container)
        if me is None or cls is tuple:
            return
        if (cls is list and type(key) is int and key >= 0) or (cls is dict and type(key) in _KEYS):
            if me.recording:
                name = me.names.get(id(container)) or me.heap.adopt(container)
                touch(me, site, name, WHOLE if site.coarse else key, False)
            return
        kind = discovery.meet(cls)
        if kind.family is LIST or kind.family is DICT:
            effects.get_item(me, site, kind, container, key)
        elif kind.family is CLASS:
            discovery.meet(container)
        elif kind.family is not TUPLE:
            effects.meet_key(key)
            perform(me, site, footprint.SIZE, (container,))

    return hook


def set_item(site: Site, storing: bool) -> Hook:
    def hook(container: Any, key: object, value: object = None) -> None:
        me = here.strand
        if me is None:
            return
        cls = type(container)
        if (cls is dict or cls is list) and type(key) in _KEYS:
            if me.recording or me.probe is not None or me.names.get(id(container), 0) <= 0:
                access_item(me, site, container, key, True, not storing)
            return
        family = discovery.meet(type(container)).family
        if (family is LIST or family is DICT) and type(key) is not slice:
            effects.meet_key(key)
            access_item(me, site, container, key, True, not storing)
        else:
            perform(me, site, footprint.TOP, (value,) * (type(key) is slice), (container,))

    return hook


def contains(site: Site) -> Hook:
    def hook(container: Any, item: object) -> None:
        me = here.strand
        if me is None:
            return
        kind = discovery.meet(type(container))
        if kind.family in CONTAINERS and kind.family is not LIST:
            effects.meet_key(item)
            if me.recording:
                access_item(me, site, container, item, False)
        elif kind.native is frozenset:
            effects.meet_key(item)
        else:
            perform(me, site, footprint.ANY_ORDER, (container, item))

    return hook


def read(site: Site, reach: footprint.Reach) -> Hook:
    def hook(*operands: object) -> None:
        me = here.strand
        if me is not None and not (
            type(operands[0]) is tuple and reach is footprint.TOP and len(operands) == 1
        ):
            perform(me, site, reach, operands)

    return hook


def compare(site: Site) -> Hook:
    def hook(left: object, right: object) -> None:
        me = here.strand
        if me is not None:
            is_shallow = type(left) in ATOMS or type(right) in ATOMS
            perform(me, site, footprint.SIZE if is_shallow else footprint.COMPARISON, (left, right))

    return hook


def yielding(_: None) -> None:
    me = here.strand
    if me is not None and me.watches:
        callbacks.generator_returns(me, sys._getframe(1))


def truth(site: Site) -> Hook:
    def hook(obj: object) -> None:
        me = here.strand
        if me is None:
            return
        if type(obj) in PLAIN_CONTAINERS:
            if me.recording:
                touch(me, site, me.names.get(id(obj)) or me.heap.adopt(obj), WHOLE, False)
        elif hasattr(discovery.meet(type(obj)).native, "__len__"):
            perform(me, site, footprint.SIZE, (obj,))

    return hook


def update(site: Site) -> Hook:
    def hook(target: object, operand: object) -> None:
        me = here.strand
        if me is not None:
            formats = is_a(target, str)
            perform(
                me, site, footprint.NESTED if formats else footprint.ITEMS, (operand,), (target,)
            )

    return hook


def match_class(site: Site) -> Hook:
    def hook(subject: object, cls: object) -> None:
        me = here.strand
        if me is not None:
            perform(me, site, footprint.GETTER, (subject, cls))

    return hook


def meet_operand(operand: Any) -> None:
    if here.strand is not None:
        discovery.meet(operand if is_a(operand, type) else type(operand))


def function_edge(edge: str) -> Hook:
    def hook(_: None) -> None:
        me = here.strand
        if me is not None:
            me.execution.strategy.passes(me, edge, sys._getframe(1).f_code, False)

    return hook


def watch_await(awaited: Any) -> object:
    if here.strand is not None and type(awaited) is CoroutineType:
        return between_edges(awaited)
    return awaited


async def between_edges(coroutine: Any) -> Any:
    try:
        await pass_edge("before", coroutine.cr_code)
    except BaseException:
        coroutine.close()
        raise
    result = await coroutine
    await pass_edge("after", coroutine.cr_code)
    return result


@types.coroutine
def pass_edge(edge: str, place: CodeType | str) -> Generator[None, None, None]:
    me = here.strand
    if me is not None and me.execution.strategy.passes(me, edge, place, me.task is not None):
        yield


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
