"""Hooks at calls, returns, `raise` and `with` statements."""

import sys
from functools import partial
from inspect import CO_GENERATOR
from types import (
    BuiltinFunctionType,
    FunctionType,
    MethodDescriptorType,
    MethodType,
    ModuleType,
)
from typing import Any

from latchwork.instrumentation import (
    accounting,
    attributes,
    callbacks,
    calls,
    discovery,
    models,
)
from latchwork.instrumentation.accounting import perform
from latchwork.instrumentation.effects import Arguments
from latchwork.instrumentation.hooks import Hook
from latchwork.instrumentation.reach import TOP
from latchwork.instrumentation.ready import READY
from latchwork.instrumentation.shortcuts import PURE_ON_ATOMS, SHORTCUTS
from latchwork.memory.access import is_private, touch
from latchwork.memory.kinds import (
    ATOMS,
    KINDS,
    LOCKS,
    SCALARS,
    class_attribute,
    is_a,
)
from latchwork.memory.memos import Memo
from latchwork.scheduler.step import WHOLE, Site
from latchwork.scheduler.strand import here

_LOOK_AT_THEIR_CALLER = {"eval", "exec", "locals", "globals", "vars", "dir", "warn", "_getframe"}


def call(site: Site) -> Hook:
    last = Memo()
    ready: object = None  # the code that was called last, if calling it needs nothing
    pure: object = None  # the same for a built-in function or class, when it is given atoms

    def hook(callee: Any, args: Arguments) -> Any:
        nonlocal ready, pure
        cls = type(callee)
        function = callee.__func__ if cls is MethodType else callee
        if type(function) is FunctionType:
            code = function.__code__
            if code is ready:
                return callee
            if id(code) in READY and not code.co_flags & CO_GENERATOR:
                ready = code
                return callee
        elif callee is pure:
            for arg in args:
                if type(arg) not in ATOMS:
                    break
            else:
                return callee
        elif cls is BuiltinFunctionType and callee == last.held:
            if last.ignores_arguments or type(args[0]) in SCALARS:
                return callee
        me = here.strand
        if me is None:
            return callee
        if cls is BuiltinFunctionType:
            owner = type(callee.__self__)
            shortcut = SHORTCUTS[callee if owner is ModuleType else (owner, callee.__name__)]
            if owner is ModuleType and shortcut in PURE_ON_ATOMS:
                pure = callee
            found = shortcut(me, site, last, callee, args)
            if found is not None:
                return found
        elif cls is type:
            if callee in ATOMS:
                pure = callee
            elif callee is type and len(args) == 1 and KINDS[type(args[0])].met:
                return callee
            return calls.resolve_class(me, site, callee, args)
        elif type(function) is FunctionType:
            discovery.prepare(function)
            makes_generator = function.__code__.co_flags & CO_GENERATOR
            return MethodType(calls.making, callee) if makes_generator else callee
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
            perform(me, reads, TOP, (args,))
        if calls.prepare_if_python(callee):
            return callee
        if type(callee) is type and type(class_attribute(callee, "__init__")) is FunctionType:
            if KINDS[callee].native is object:  # with no frame between, for `warn` to blame
                return calls.resolve_class(me, site, callee, ())
        if type(callee) is BuiltinFunctionType and callee.__name__ in _LOOK_AT_THEIR_CALLER:
            return calls.resolve(me, site, callee, args if type(args) is tuple else ())
        return partial(calls.invoke, site, callee) if callable(callee) else callee

    return hook


class _InC:
    """Stands in for a context manager whose exit is in C, which `with` may call past every hook."""

    def __init__(self, site: Site, manager: object) -> None:
        self._site, self._manager = site, manager

    def _method(self, name: str) -> Any:
        cls = type(self._manager)
        return class_attribute(cls, name).__get__(self._manager, cls)

    @property
    def __enter__(self) -> Any:
        return self._method("__enter__")

    @property
    def __exit__(self) -> Any:
        return partial(calls.invoke, self._site, self._method("__exit__"))


def enter(site: Site) -> Hook:
    def hook(manager: object) -> object:
        if here.strand is None:
            return manager
        cls: Any = type(manager)
        native = cls if cls in LOCKS else discovery.meet(cls).native
        if native in LOCKS and type(cls.__enter__) is not FunctionType:
            return models.CONTEXTS[native](manager)
        leave = None if native is object else class_attribute(cls, "__exit__")
        return _InC(site, manager) if type(leave) is MethodDescriptorType else manager

    return hook


def raising(site: Site) -> Hook:
    def hook(raised: Any) -> None:
        if (me := here.strand) is not None:
            discovery.meet(raised if is_a(raised, type) else type(raised))
            if is_a(raised, BaseException) and not is_private(me, site, raised, False):
                name = attributes.raises_of(me, raised)
                touch(me, site, name, WHOLE if site.coarse else ("raised by", me.key), True)
                me.heap.insertions.setdefault(name, {})[me.key, site] = None

    return hook


def returning(result: object) -> None:
    if type(result) not in ATOMS and (me := here.strand) is not None and me.c_calls:
        accounting.hand_to_c(me, sys._getframe(1), result)


def yielding(result: object) -> None:
    me = here.strand
    if me is not None:
        if me.c_calls and type(result) not in ATOMS:
            accounting.hand_to_c(me, sys._getframe(1), result)
        if me.watches:
            callbacks.generator_returns(me, sys._getframe(1))
