"""Swaps rewritten code into each function just before it first runs, and back afterwards."""

import gc
import os
import sys
import weakref
from collections.abc import Callable
from functools import partial
from types import CodeType, FrameType, FunctionType, MethodType
from typing import Any

from latchwork.instrumentation import exempt, models
from latchwork.memory.kinds import CLASS, KINDS, Kind, is_a
from latchwork.scheduler import frames
from latchwork.scheduler.strand import Strand, call_unobserved, here, unobserved

# The addresses of code that may run as it is: rewritten, or Latchwork's own.
READY: set[int] = set()
_kept_alive: dict[int, CodeType] = {}
_rewritten: dict[tuple[CodeType, str], CodeType] = {}
# Bare weak references, since a weak collection would run Python code whenever an entry dies.
_swapped: list[tuple[weakref.ref[FunctionType], CodeType]] = []
_met: list[Kind] = []
_originals: dict[int, CodeType] = {}
_MAX_KINDS = 5_000
# On a metaclass, hooks themselves run these, so they must have no hooks.
_LOOK_UP_CLASSES = ("__hash__", "__eq__", "mro")
# The methods, besides the special ones, that built-in functions call on their arguments.
_CALLED_BY_NAME = {
    *("write", "flush", "read", "readline", "close", "fileno", "keys", "items", "send", "throw"),
    *("utcoffset", "dst", "tzname", "fromutc"),
}


def _mark_ready(code: CodeType) -> CodeType:
    READY.add(id(code))
    _kept_alive[id(code)] = code
    return code


def rewritten(code: CodeType) -> CodeType:
    from latchwork.instrumentation.rewriter import (  # its hooks lead back to this module
        MARK,
        rewrite,
    )

    if id(code) in READY:
        return code
    if code.co_consts and code.co_consts[-1] is MARK:
        return _mark_ready(code)  # a copy of rewritten code, as `types.coroutine` makes
    key = code, code.co_filename
    if key not in _rewritten:
        _rewritten[key] = _mark_ready(rewrite(code, rewritten))
        _originals[id(_rewritten[key])] = code
    return _rewritten[key]


def prepare(function: FunctionType) -> None:
    if id(function.__code__) not in READY:
        _swap(function)


@unobserved
def _swap(function: FunctionType) -> None:
    code = function.__code__
    module = str(function.__globals__.get("__name__"))
    if _needs_no_rewriting(code, module):
        return
    model = models.PYTHON.get(f"{module}.{code.co_qualname}")
    _swapped.append((weakref.ref(function), code))
    function.__code__ = rewritten(code) if model is None else _redirection(function, model)


def _needs_no_rewriting(code: CodeType, module: str) -> bool:
    if frames.is_engine(code.co_filename) or exempt.runs_as_it_is(module, code.co_qualname):
        _mark_ready(code)
        return True
    return False


def prepare_unseen() -> None:
    for function in exempt.reached_unseen():
        prepare(function)


_observed: dict[FunctionType, FunctionType] = {}


def observed(original: FunctionType) -> FunctionType:
    """For a model that wraps a function: the function's own code, instrumented."""
    if original not in _observed:
        code = call_unobserved(rewritten, original.__code__.replace())
        _observed[original] = _with_code(original, code)
    return _observed[original]


def _with_code(function: FunctionType, code: CodeType) -> FunctionType:
    name, defaults = function.__name__, function.__defaults__
    copy = FunctionType(code, function.__globals__, name, defaults, function.__closure__)
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy


def _template(*args: Any, **kwargs: Any) -> Any:
    target: Any = "target"
    return target(*args, **kwargs)


_redirections: dict[tuple[FunctionType, CodeType], CodeType] = {}


def _redirection(function: FunctionType, model: models.Model) -> CodeType:
    code = function.__code__
    if (function, code) not in _redirections:
        original = _with_code(function, _mark_ready(code.replace()))

        def redirect(*args: Any, **kwargs: Any) -> Any:
            if here.strand is None:
                return original(*args, **kwargs)
            return model(original, *args, **kwargs)

        template = _template.__code__
        constants = tuple(redirect if c == "target" else c for c in template.co_consts)
        _redirections[function, code] = _mark_ready(
            template.replace(co_consts=constants, co_freevars=code.co_freevars)
        )
    return _redirections[function, code]


def prepare_member(member: object) -> None:
    """Prepare whatever runs when this class attribute is looked up or called."""
    kind = type(member)
    if kind is FunctionType:
        prepare(member)  # type: ignore[arg-type]
        return
    meet(kind)
    if issubclass(kind, property):
        for slot in ("fget", "fset", "fdel"):
            prepare_member(vars(property)[slot].__get__(member))
    elif issubclass(kind, staticmethod | classmethod | MethodType):
        prepare_member(member.__func__)  # type: ignore[attr-defined]
    elif kind.__name__ == "_lru_cache_wrapper":
        prepare_member(getattr(member, "__wrapped__", None))
    elif kind is partial:
        prepare_member(member.func)  # type: ignore[attr-defined]


def meet(cls: type) -> Kind:
    """Prepare the special methods of a class, which run without a call in sight."""
    kind = KINDS[cls]
    if not kind.met:
        kind.met = True
        _met.append(kind)
        for members in kind.members[:-1] if cls is not kind.native else ():
            for name, member in list(members.items()):
                is_special = type(name) is str and (name[:2] == "__" or name in _CALLED_BY_NAME)
                if (
                    kind.family is CLASS
                    and name in _LOOK_UP_CLASSES
                    and type(member) is FunctionType
                ):
                    member.__code__ = _mark_ready(
                        _originals.get(id(member.__code__), member.__code__)
                    )
                elif is_special and callable_member(member):
                    prepare_member(member)
    return kind


def callable_member(member: object) -> bool:
    kind = type(member)
    return callable(member) or kind is classmethod or kind is property


def forget_old_classes() -> None:
    """Between executions, so that the classes which each one defines can be freed."""
    if len(KINDS) > _MAX_KINDS:
        KINDS.clear()
        _met.clear()
        _swapped[:] = [entry for entry in _swapped if entry[0]()]


def restore() -> None:
    for reference, code in _swapped:
        function = reference()
        if function is not None and id(function.__code__) in READY:
            function.__code__ = code
    _swapped.clear()
    for kind in _met:
        kind.met = kind.is_plain = False
    _met.clear()


_owners: dict[CodeType, list[weakref.ref[FunctionType]]] = {}


def caught_unprepared(me: Strand, frame: FrameType) -> None:
    """C code is about to run a function that no hook had seen: prepare it and start again."""
    code = frame.f_code
    if not (_needs_no_rewriting(code, str(frame.f_globals.get("__name__"))) or me.execution.over):
        if code.co_name in _LOOK_UP_CLASSES and is_a(
            frame.f_locals.get(*code.co_varnames[:1]), type
        ):
            _mark_ready(code)
            return
        if call_unobserved(rewritten, code) is code or (me.execution.redo and code in tripped):
            return
        if _prepare_owners(code) and me.heap.undoable:
            me.execution.redo = True
            # CPython does not expect every one of its own calls into the library to raise.
            if not frames.is_stdlib(code.co_filename):
                me.execution.end(me)
        else:
            note_unobservable(me, code)


@unobserved
def _prepare_owners(code: CodeType) -> bool:
    owners = [f for known in _owners.get(code, ()) if (f := known()) and f.__code__ is code]
    if not owners:
        referrers = gc.get_referrers(code)
        owners = [f for f in referrers if type(f) is FunctionType and f.__code__ is code]
        _owners[code] = list(map(weakref.ref, owners))
    for function in owners:
        _swap(function)
    for function in _makers(code):
        prepare(function)
    # A function made afresh by unobserved code would be caught again in every execution.
    first_time = code not in tripped
    tripped.add(code)
    return first_time


def _makers(code: CodeType) -> list[FunctionType]:
    """The functions that define this one inside themselves, perhaps while unobserved."""
    if "<locals>" not in code.co_qualname:
        return []
    maker = code.co_qualname.rpartition(".<locals>")[0]
    return [
        found
        for found in gc.get_objects()
        if type(found) is FunctionType
        and found.__code__.co_qualname == maker
        and found.__code__.co_filename == code.co_filename
    ]


tripped: set[CodeType] = set()


def note_unobservable(me: Strand, code: CodeType) -> None:
    place = f"{code.co_filename}:{code.co_firstlineno}"
    me.execution.gap = f"{code.co_qualname} ({place}) began before the run and was not observed"


def guard_with_monitoring() -> Callable[[], None]:
    """From Python 3.12, check every function that starts. Returns how to stop."""
    monitoring: Any = getattr(sys, "monitoring", None)
    tripped.clear()
    if monitoring is None:
        return lambda: None

    def on_start(code: CodeType, offset: int) -> object:
        if id(code) in READY or frames.is_engine(code.co_filename):
            return monitoring.DISABLE
        me = here.strand
        if me is not None:
            caught_unprepared(me, sys._getframe(1))
        return None

    tool = next(tool for tool in (4, 3, 5, 2, 1, 0) if monitoring.get_tool(tool) is None)
    monitoring.use_tool_id(tool, "latchwork")
    monitoring.register_callback(tool, monitoring.events.PY_START, on_start)
    monitoring.set_events(tool, monitoring.events.PY_START)

    def stop() -> None:
        monitoring.set_events(tool, 0)
        monitoring.register_callback(tool, monitoring.events.PY_START, None)
        monitoring.free_tool_id(tool)

    return stop


def caught_running(me: Strand, code: CodeType) -> None:
    """A generator or coroutine is about to be resumed, and its code is not the rewritten one."""
    module = "asyncio." + code.co_filename.rpartition(os.sep)[2].removesuffix(".py")
    if not _needs_no_rewriting(code, module if frames.is_stdlib(code.co_filename) else ""):
        if call_unobserved(rewritten, code) is not code:
            note_unobservable(me, code)
