"""Quick answers for the commonest calls into C. Each does what `calls.resolve` would do.

A short cut returns what to call, or None to leave the call to the general path.
"""

import collections
from collections.abc import Callable
from types import MethodType
from typing import Any

from latchwork.instrumentation import effects, models
from latchwork.memory.access import access_item, touch
from latchwork.memory.kinds import ATOMS, KINDS
from latchwork.scheduler.step import WHOLE, Site
from latchwork.scheduler.strand import Strand

Shortcut = Callable[[Strand, Site, Any, tuple[Any, ...]], Any]

PLAIN_CONTAINERS = frozenset({list, dict, set, collections.deque})
_PURE_ON_ATOMS = {"math", "_operator", "unicodedata", "binascii"}
_PURE_BUILTINS = {"abs", "min", "max", "round", "repr", "divmod", "ord", "chr", "format", "hash"}


def _is_unshared(me: Strand, obj: object) -> bool:
    """Whether a write to it needs neither a record nor undoing."""
    return not me.recording and me.probe is None and me.names.get(id(obj), 0) > 0


def _on_atoms(me: Strand, site: Site, callee: Any, args: tuple[Any, ...]) -> Any:
    return callee if ATOMS.issuperset(map(type, args)) else None


def _length(me: Strand, site: Site, callee: Any, args: tuple[Any, ...]) -> Any:
    cls = type(args[0]) if args else None
    if cls not in PLAIN_CONTAINERS:
        return callee if cls is str or cls is tuple else None
    if me.recording:
        touch(me, site, me.names.get(id(args[0])) or me.heap.adopt(args[0]), WHOLE, False)
    return callee


def _type_test(me: Strand, site: Site, callee: Any, args: tuple[Any, ...]) -> Any:
    is_known = len(args) == 2 and type(args[1]) is type and KINDS[type(args[0])].met
    return callee if is_known else None


def _change(me: Strand, site: Site, callee: Any, args: tuple[Any, ...]) -> Any:
    effects.change(me, site, callee.__self__)
    return callee


def _get(me: Strand, site: Site, callee: Any, args: tuple[Any, ...]) -> Any:
    if not args or type(args[0]) not in ATOMS:
        return None
    if me.recording:
        access_item(me, site, callee.__self__, args[0], False)
    return callee


def _keyed_write(me: Strand, site: Site, callee: Any, args: tuple[Any, ...]) -> Any:
    if not args or type(args[0]) not in ATOMS:
        return None
    if not _is_unshared(me, callee.__self__):
        access_item(me, site, callee.__self__, args[0], True)
    return callee


def _on_own_future(me: Strand, site: Site, callee: Any, args: tuple[Any, ...]) -> Any:
    return callee if _is_unshared(me, callee.__self__) else None


def _general(me: Strand, site: Site, callee: Any, args: tuple[Any, ...]) -> None:
    return None


def _for_function(callee: Any) -> Shortcut:
    module, name = callee.__module__, callee.__name__
    model = models.NATIVE.get(f"{module}.{name}")
    if model is not None:
        return lambda me, site, callee, args: model
    if module in _PURE_ON_ATOMS or (module == "builtins" and name in _PURE_BUILTINS):
        return _on_atoms
    if callee.__name__ in ("get_running_loop", "_get_running_loop") and module == "_asyncio":
        return _on_atoms
    return {len: _length, isinstance: _type_test}.get(callee, _general)


def _for_method(cls: type, name: str) -> Shortcut:
    model = models.METHODS.get((cls, name))
    if model is not None and cls.__module__ != "_random":
        return lambda me, site, callee, args: MethodType(model, callee.__self__)
    if cls in ATOMS:
        return _on_atoms
    if cls in (list, collections.deque) and name in effects.SIMPLE_WRITES:
        return _change
    if (cls, name) in ((dict, "setdefault"), (set, "add")):
        return _keyed_write
    return _get if cls is dict and name == "get" else _general


class _Shortcuts(dict[Any, Shortcut]):
    """By built-in function, or by the exact type of a method's owner and the method's name."""

    def __missing__(self, key: Any) -> Shortcut:
        if type(key) is not tuple:
            self[key] = _for_function(key)
        elif KINDS[key[0]].native is key[0]:
            self[key] = _for_method(*key)
        elif KINDS[key[0]].name.startswith("latchwork.primitives.tasks."):
            self[key] = _on_own_future
        else:
            return _general  # classes come and go, and must not pile up here
        return self[key]


SHORTCUTS = _Shortcuts()
