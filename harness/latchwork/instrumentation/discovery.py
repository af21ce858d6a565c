"""Swaps rewritten code into each function just before it first runs, and back afterwards."""

import codecs
import weakref
from functools import partial
from types import CodeType, FunctionType, MethodType

from latchwork.instrumentation import exempt, models
from latchwork.instrumentation.ready import READY, mark_ready, original_of, rewritten
from latchwork.instrumentation.redirection import redirected
from latchwork.memory import unseen
from latchwork.memory.kinds import CLASS, KINDS, Kind, is_a, is_bound_in_c
from latchwork.memory.sharing import SHARING
from latchwork.memory.unseen import SPECIAL_METHODS
from latchwork.scheduler import frames
from latchwork.scheduler.strand import Strand, call_unobserved, here

# Bare weak references, since a weak collection would run Python code whenever an entry dies.
_swapped: list[tuple[weakref.ref[FunctionType], CodeType]] = []
_met: dict[Kind, list[type]] = {}  # each with its bases whose special methods may change
_changing: set[str] = set()  # by name, since each execution may define the class afresh
_MAX_KINDS = 5_000
# On a metaclass, hooks themselves run these, so they must have no hooks.
LOOK_UP_CLASSES = ("__hash__", "__eq__", "mro")
# The methods, besides the special ones, that built-in functions call on their arguments.
CALLED_BY_NAME = {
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


def prepare_weak_callback(callback: object) -> None:
    """A `WeakSet`'s own is exempt only for the sake of the standard library's registers."""
    if type(callback) is FunctionType and callback.__module__ == "_weakrefset":
        if original_of(code := callback.__code__) is code and frames.called_by_user():
            _swapped.append((weakref.ref(callback), code))
            callback.__code__ = call_unobserved(rewritten, code.replace())
    prepare_member(callback)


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
        if KINDS[cls] not in _met and cls.__module__.partition(".")[0] in ("codecs", "encodings"):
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
    """The class's special methods may be about to run, with no call in sight."""
    kind = KINDS[cls]
    if not kind.met:
        if kind not in _met:
            _prepare_class(kind)
        for base in _met[kind]:
            if (me := here.strand) is not None and me.recording:
                unseen.read(me, SPECIAL_METHODS, me.heap.name(base), SPECIAL_METHODS)
    return kind


def _prepare_class(kind: Kind) -> None:
    bases = kind.cls.__mro__ if _changing and kind.cls is not kind.native else ()
    _met[kind] = [base for base in bases if KINDS[base].name in _changing]
    kind.met, kind.delegates = not _met[kind], []
    if is_primitive := kind.name in exempt.PRIMITIVE_NAMES:
        exempt.PRIMITIVES.add(kind.cls)
    for members in kind.mutable_members if kind.cls is not kind.native else ():
        for name, member in list(members.items()):
            if kind.family is CLASS and name in LOOK_UP_CLASSES and type(member) is FunctionType:
                member.__code__ = mark_ready(original_of(member.__code__))
            elif (is_primitive or _runs_implicitly(name)) and callable_member(member):
                prepare_member(member)
                if is_bound_in_c(member) and not is_a(member.__self__, type):
                    kind.delegates.append(member)


def special_method_changes(me: Strand, cls: type) -> None:
    """From now on, each `meet` of a class by this name, or of a subclass, goes on record."""
    name = KINDS[cls].name
    if name not in _changing and me.execution.threaded:
        _changing.add(name)
        me.execution.missed_reads = True
        _forget_meetings()
        SHARING.forget_types()


def _forget_meetings() -> None:
    for kind in _met:
        kind.met = kind.is_plain = False
    _met.clear()


def _runs_implicitly(name: object) -> bool:
    return type(name) is str and (name.startswith("__") or name in CALLED_BY_NAME)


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
    _changing.clear()
    _forget_meetings()
