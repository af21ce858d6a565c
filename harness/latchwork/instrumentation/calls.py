"""Decides what a call does to shared state, and what to run in its place."""

import _random
import contextvars
import weakref
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from types import (
    BuiltinFunctionType,
    ClassMethodDescriptorType,
    FunctionType,
    GeneratorType,
    MethodDescriptorType,
    MethodType,
    MethodWrapperType,
    ModuleType,
    WrapperDescriptorType,
)
from typing import Any

from latchwork.instrumentation import discovery, effects, methods, models
from latchwork.instrumentation.accounting import PLAIN_CONTAINERS, perform
from latchwork.instrumentation.effects import Arguments
from latchwork.instrumentation.reach import TOP
from latchwork.instrumentation.ready import READY
from latchwork.memory import caches, deaths, identity
from latchwork.memory.access import touch
from latchwork.memory.flags import DEATHS_MATTER
from latchwork.memory.kinds import (
    ATOMS,
    CLASS,
    EXTERNAL,
    ITERATOR,
    KINDS,
    OBJECT,
    TUPLE,
    VALUE,
    VIEW,
    Kind,
    class_attribute,
    is_a,
)
from latchwork.scheduler import frames
from latchwork.scheduler.step import WHOLE, Site
from latchwork.scheduler.strand import Strand, call_unobserved, current

_BOUND_NATIVE = (MethodWrapperType, *BuiltinFunctionType.__subclasses__())
_NATIVE_CALLABLES = (BuiltinFunctionType, *_BOUND_NATIVE, partial)
_CALL_THEIR_ARGUMENTS = {
    "iter",
    "map",
    "filter",
    "sorted",
    "min",
    "max",
    "reduce",
    "starmap",
    "sort",
    "ReferenceType",
}


def resolve(me: Strand, site: Site, callee: Any, args: Arguments) -> Any:
    kind = type(callee)
    if kind is BuiltinFunctionType or kind in _BOUND_NATIVE:
        owner = callee.__self__
        if kind is not MethodWrapperType and (owner is None or type(owner) is ModuleType):
            return _function(me, site, callee, args)
        replacement = _method(me, site, owner, callee.__name__, args)
        if replacement is not None:
            return MethodType(replacement, owner)
        return _observing_arguments(site, callee, args)
    if kind is FunctionType:
        discovery.prepare(callee)
    elif kind is MethodType:
        inner = resolve(me, site, callee.__func__, (callee.__self__, *args))
        return callee if inner is callee.__func__ else MethodType(inner, callee.__self__)
    elif kind is MethodDescriptorType or kind is WrapperDescriptorType:
        if args and issubclass(type(args[0]), callee.__objclass__):
            return _method(me, site, args[0], callee.__name__, args[1:]) or callee
    elif kind is partial:
        if me.recording:
            touch(me, site, me.heap.name(callee.keywords), WHOLE, False)
        if prepare_if_python(callee.func):
            return callee
        return partial(invoke, site, callee.func, *callee.args, **callee.keywords)
    elif kind is caches.Cache:
        wrapped: Any = vars(callee).get("__wrapped__")
        if type(wrapped) is FunctionType and frames.is_stdlib(wrapped.__code__.co_filename):
            return partial(call_unobserved, callee)  # the library's own caches change no result
        perform(me, site, TOP, (callee,))
    elif kind is staticmethod:
        return resolve(me, site, callee.__func__, args)
    elif kind is not ClassMethodDescriptorType:
        if discovery.meet(kind).delegates:
            perform(me, site, TOP, (callee,))
        if is_a(class_attribute(kind, "__call__"), WrapperDescriptorType):
            replacement = _method(me, site, callee, "__call__", args)
            if replacement is not None:
                return MethodType(replacement, callee)
    return callee


def prepare_if_python(callee: Any) -> bool:
    function = callee.__func__ if type(callee) is MethodType else callee
    if is_python := type(function) is FunctionType:
        discovery.prepare(function)
    return is_python


def resolve_class(me: Strand, site: Site, cls: type, args: Arguments) -> Any:
    """As `resolve`, for a class with no metaclass."""
    if cls in ATOMS and ATOMS.issuperset(map(type, args)):
        return cls
    if not args and cls in PLAIN_CONTAINERS:
        return MethodType(making_from_nothing, cls)
    kind = KINDS[cls]
    if kind.is_plain:
        me.constructing = cls
        return cls
    if kind.name in models.NATIVE:
        return models.NATIVE[kind.name]
    replacement = _construct(me, site, cls, args)
    return cls if replacement is None else MethodType(replacement, cls)


def invoke(site: Site, callee: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Make a call as instrumented code would, for callers that are not instrumented."""
    me: Strand | None = current()
    if me is not None and not (type(callee) is FunctionType and id(callee.__code__) in READY):
        callee = resolve(me, site, callee, (*args, *kwargs.values()))
    return callee(*args, **kwargs)


def _function(me: Strand, site: Site, callee: Any, args: Arguments) -> Any:
    name = f"{callee.__module__}.{callee.__name__}"
    model = models.NATIVE.get(name)
    if model is not None:
        return model
    effects.of_function(me, site, name, args)
    if callee is weakref.proxy and frames.called_by_user():
        return partial(deaths.make_reference, callee, 0)
    return _observing_arguments(site, callee, args)


def _observing_arguments(site: Site, callee: Any, args: Arguments) -> Any:
    """C code that calls a C function, as `iter(jobs.get, None)` does, would pass no hook."""
    if callee.__name__ not in _CALL_THEIR_ARGUMENTS or not any(map(_needs_hook, args)):
        return callee

    def with_hooks(*args: Any, **kwargs: Any) -> Any:
        def hooked(value: Any) -> Any:
            return (lambda *a: invoke(site, value, *a)) if _needs_hook(value) else value

        return callee(*map(hooked, args), **{k: hooked(v) for k, v in kwargs.items()})

    return with_hooks


def _is_modelled(value: Any) -> bool:
    is_native = type(value) in (BuiltinFunctionType, type)
    return is_native and f"{value.__module__}.{value.__qualname__}" in models.NATIVE


def _needs_hook(value: Any) -> bool:
    if type(value) is MethodDescriptorType:
        return KINDS[value.__objclass__].family is not VALUE or value.__name__ in _LOCK_METHODS
    return type(value) in _NATIVE_CALLABLES


_LOCK_METHODS = {"acquire", "release", "locked"}


def _method(
    me: Strand, site: Site, owner: Any, name: str, args: Arguments
) -> Callable[..., Any] | None:
    """Account for a call of a C method, or return the model to call with `owner` instead."""
    kind = KINDS[type(owner)]
    if kind.family is CLASS:
        if name == "__call__":
            return _construct(me, site, owner, args)
        if name == "__new__" and args:
            perform(me, site, TOP, args[1:] if owner is not object else ())
            if KINDS[owner].native is weakref.ref and frames.called_by_user():
                return partial(deaths.make_reference, _allocate, 2)
            return _allocate if _is_worth_naming(args[0]) else None
        if name in ("now", "utcnow", "today"):
            return models.METHODS.get((KINDS[owner].native, name))
    elif kind.native is contextvars.Context and name == "run":
        return partial(_run_in_context, site)
    elif kind.native is _random.Random:
        identity.seed_if_global(me, owner)
    model = models.METHODS.get((kind.native, name))
    if model is None:
        methods.of_method(me, site, kind, owner, name, args)
    return model


def _run_in_context(site: Site, context: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Entering and leaving are writes, since only one thread may be inside."""
    me = current()
    effects.change(me, site, context)

    def inside() -> Any:
        outer, me.context = me.context, context
        try:
            return invoke(site, *args, **kwargs)
        finally:
            me.context = outer
            effects.change(me, site, context)

    return context.run(inside)


def _is_worth_naming(cls: Any) -> bool:
    if not is_a(cls, type):
        return False
    kind = KINDS[cls]
    if kind.family in (VALUE, TUPLE, VIEW, ITERATOR, EXTERNAL):
        return cls is not kind.native or cls is caches.Cache
    return kind.family is not CLASS and cls not in (super, object)


def _construct(me: Strand, site: Site, cls: type, args: Arguments) -> Callable[..., Any] | None:
    kind = discovery.meet(cls)
    model = models.NATIVE.get(kind.name)
    if model is not None:
        return lambda _, /, *args, **kwargs: model(*args, **kwargs)
    if kind.finalised:
        DEATHS_MATTER.set()
    construct = _constructor(me, site, kind, args)
    if kind.native.__name__ == "ReferenceType" and args and frames.called_by_user():
        return partial(deaths.make_reference, construct or type.__call__, 1)
    return construct


def _constructor(me: Strand, site: Site, kind: Kind, args: Arguments) -> Callable[..., Any] | None:
    cls = kind.cls
    if type(class_attribute(cls, "__new__")) is staticmethod:
        return None  # it may return an old object; a new one is named where it is allocated
    if type(class_attribute(cls, "__init__")) is FunctionType:
        me.constructing = cls
        kind.is_plain = kind.met and kind.family is OBJECT and not kind.finalised
        return None
    effects.of_function(me, site, kind.native_name, args)
    if _is_worth_naming(cls):
        if kind.native is defaultdict and args and _is_modelled(args[0]):
            factory = partial(invoke, site, args[0])
            return lambda _, __, /, *rest, **kwargs: _instantiate(cls, factory, *rest, **kwargs)
        return _instantiate
    hooked = _observing_arguments(site, cls, args) if cls is kind.native else cls
    return None if hooked is cls else lambda _, /, *args, **kwargs: hooked(*args, **kwargs)


def _instantiate(cls: type, /, *args: Any, **kwargs: Any) -> Any:
    obj = type.__call__(cls, *args, **kwargs)
    identity.bear_instance(current(), obj)
    return obj


def making_from_nothing(make: Callable[[], object]) -> object:
    """As `making`, for an empty container or a copy of the context, which can always be named."""
    me = current()
    me.heap.bear(me, obj := make())
    return obj


def making(callee: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Call something that is certain to return a new object, and name that."""
    obj = callee(*args, **kwargs)
    me = current()
    (me.heap.bear if type(obj) is GeneratorType else me.heap.bear_copy)(me, obj)
    return obj


def _allocate(owner: Any, cls: type, /, *args: Any, **kwargs: Any) -> Any:
    discovery.meet(cls)
    obj = owner.__new__(cls, *args, **kwargs)
    identity.bear_instance(current(), obj)
    return obj


def is_new_from_c(obj: object) -> bool:
    """Whether an object whose `__init__` no hook saw called, as in `map(Point, rows)`, is new."""
    kind = discovery.meet(type(obj))
    if kind.family is not OBJECT or type(class_attribute(kind.cls, "__new__")) is staticmethod:
        return False
    if kind.finalised:
        DEATHS_MATTER.set()
    return kind.namespace(obj) == {}
