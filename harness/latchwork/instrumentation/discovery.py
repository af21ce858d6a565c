"""Swaps rewritten code into each function just before it first runs, and back afterwards."""

import codecs
import weakref
from functools import partial
from types import CodeType, FunctionType, MethodType

from latchwork.instrumentation import exempt, models
from latchwork.instrumentation.ready import READY, mark_ready, original_of, rewritten
from latchwork.instrumentation.redirection import redirected
from latchwork.memory.kinds import CLASS, KINDS, Kind
from latchwork.scheduler import frames
from latchwork.scheduler.strand import call_unobserved

# Bare weak references, since a weak collection would run Python code whenever an entry dies.
_swapped: list[tuple[weakref.ref[FunctionType], CodeType]] = []
_met: list[Kind] = []
_MAX_KINDS = 5_000
# On a metaclass, hooks themselves run these, so they must have no hooks.
LOOK_UP_CLASSES = ("__hash__", "__eq__", "mro")
# The methods, besides the special ones, that built-in functions call on their arguments.
_CALLED_BY_NAME = {
    *("write", "flush", "read", "readline", "close", "fileno", "keys", "items", "send", "throw"),
    *("utcoffset", "dst", "tzname", "fromutc"),
}


def prepare(function: FunctionType) -> None:
    if id(function.__code__) not in READY:
        call_unobserved(_swap, function)


def _swap(function: FunctionType) -> None:
    code = function.__code__
    module = str(function.__globals__.get("__name__"))
    if needs_no_rewriting(code, module):
        return
    model = models.PYTHON.get(f"{module}.{code.co_qualname}")
    _swapped.append((weakref.ref(function), code))
    function.__code__ = rewritten(code) if model is None else redirected(function, model)


def needs_no_rewriting(code: CodeType, module: str) -> bool:
    if frames.is_engine(code.co_filename) or exempt.runs_as_it_is(module, code.co_qualname):
        mark_ready(code)
        return True
    return False


def prepare_unseen() -> None:
    for function in exempt.reached_unseen():
        prepare(function)


def prepare_codecs() -> None:
    """Text files call these unannounced, and an execution that uses files is unsafe to redo."""
    classes: list[type] = [codecs.IncrementalEncoder, codecs.IncrementalDecoder]
    for cls in classes:
        classes += cls.__subclasses__()
        if not KINDS[cls].met and cls.__module__.partition(".")[0] in ("codecs", "encodings"):
            for member in meet(cls).members[0].values():
                prepare_member(member)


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
        for members in kind.mutable_members if cls is not kind.native else ():
            for name, member in list(members.items()):
                if (
                    kind.family is CLASS
                    and name in LOOK_UP_CLASSES
                    and type(member) is FunctionType
                ):
                    member.__code__ = mark_ready(original_of(member.__code__))
                elif _runs_implicitly(name) and callable_member(member):
                    prepare_member(member)
    return kind


def _runs_implicitly(name: object) -> bool:
    return type(name) is str and (name.startswith("__") or name in _CALLED_BY_NAME)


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
