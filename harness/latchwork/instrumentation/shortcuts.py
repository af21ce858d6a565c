"""Quick answers for the commonest calls into C. Each does what `calls.resolve` would do.

A short cut returns what to call, or None to leave the call to the general path.
"""

import collections
import contextvars
import os
from collections.abc import Callable
from types import MethodType
from typing import Any

from latchwork.instrumentation import attributes, calls, effects, methods, models
from latchwork.instrumentation.accounting import PLAIN_CONTAINERS
from latchwork.instrumentation.effects import Arguments
from latchwork.memory.access import access_item, is_private, touch
from latchwork.memory.kinds import ATOMS, KINDS, SCALARS
from latchwork.memory.memos import Memo
from latchwork.memory.sharing import SHARING
from latchwork.scheduler.step import WHOLE, Site
from latchwork.scheduler.strand import Strand

Shortcut = Callable[[Strand, Site, Memo, Any, Arguments], Any]

_PURE_MODULES = {"math", "_operator", "unicodedata", "binascii"}
_PURE_BUILTINS = {"abs", "min", "max", "round", "repr", "divmod", "ord", "chr", "format", "hash"}
_SPLITS = ("split", "rsplit", "splitlines")


def _on_atoms(me: Strand, site: Site, last: Memo, callee: Any, args: Arguments) -> Any:
    for arg in args:
        if type(arg) not in ATOMS:
            return None
    return callee


def _length(me: Strand, site: Site, last: Memo, callee: Any, args: Arguments) -> Any:
    cls = type(args[0]) if args else None
    if cls not in PLAIN_CONTAINERS:
        return callee if cls is str or cls is tuple else None
    if me.recording:
        touch(me, site, me.names.get(id(args[0])) or me.heap.adopt(args[0]), WHOLE, False)
    return callee


PURE_ON_ATOMS = (_on_atoms, _length)


def _type_test(me: Strand, site: Site, last: Memo, callee: Any, args: Arguments) -> Any:
    is_known = len(args) == 2 and type(args[1]) is type and KINDS[type(args[0])].met
    return callee if is_known else None


def _get_attribute(me: Strand, site: Site, last: Memo, callee: Any, args: Arguments) -> Any:
    if len(args) < 2 or type(args[1]) is not str:
        return None
    if type(args[0]) not in SHARING.field(args[1]).quiet_types:
        attributes.read(me, site, args[0], args[1])
    return callee


def _change(me: Strand, site: Site, last: Memo, callee: Any, args: Arguments) -> Any:
    if not is_private(me, site, callee.__self__, True):
        effects.change(me, site, callee.__self__)
    else:
        last.hold(callee)
        last.ignores_arguments = True
    return callee


def _keyed(write: bool, removes: bool = False) -> Shortcut:
    def shortcut(me: Strand, site: Site, last: Memo, callee: Any, args: Arguments) -> Any:
        if not args or type(args[0]) not in SCALARS:
            return None
        if not is_private(me, site, callee.__self__, write):
            access_item(me, site, callee.__self__, args[0], write, removes)
        else:
            last.hold(callee)
            last.ignores_arguments = False
        return callee

    return shortcut


_KEYED: dict[tuple[type, str], Shortcut] = {
    (dict, "get"): _keyed(False),
    (dict, "__contains__"): _keyed(False),
    (set, "__contains__"): _keyed(False),
    (dict, "setdefault"): _keyed(True),
    (set, "add"): _keyed(True),
    (dict, "pop"): _keyed(True, removes=True),
    (set, "discard"): _keyed(True, removes=True),
}


def _making(me: Strand, site: Site, last: Memo, callee: Any, args: Arguments) -> Any:
    if callee is sorted and len(args) > 1:
        return None  # its key function would see one frame more
    if type(callee.__self__) not in ATOMS or not _on_atoms(me, site, last, callee, args):
        callee = calls.resolve(me, site, callee, args)
    return MethodType(calls.making, callee)


def _on_own_future(me: Strand, site: Site, last: Memo, callee: Any, args: Arguments) -> Any:
    return callee if not me.recording and is_private(me, site, callee.__self__, True) else None


def _making_from_nothing(me: Strand, site: Site, last: Memo, callee: Any, args: Arguments) -> Any:
    return MethodType(calls.making_from_nothing, callee)


def _general(me: Strand, site: Site, last: Memo, callee: Any, args: Arguments) -> None:
    return None


_BY_FUNCTION: dict[object, Shortcut] = {
    len: _length,
    isinstance: _type_test,
    sorted: _making,
    callable: _on_atoms,
    os.fspath: _on_atoms,
    getattr: _get_attribute,
    hasattr: _get_attribute,
    contextvars.copy_context: _making_from_nothing,
}


def _for_function(callee: Any) -> Shortcut:
    module, name = callee.__module__, callee.__name__
    model = models.NATIVE.get(f"{module}.{name}")
    if model is not None:
        return lambda me, site, last, callee, args: model
    if module in _PURE_MODULES or (module == "builtins" and name in _PURE_BUILTINS):
        return _on_atoms
    if callee.__name__ in ("get_running_loop", "_get_running_loop") and module == "_asyncio":
        return _on_atoms
    return _BY_FUNCTION.get(callee, _general)


def _for_method(cls: type, name: str) -> Shortcut:
    model = models.METHODS.get((cls, name))
    if model is not None and cls.__module__ != "_random":
        return lambda me, site, last, callee, args: MethodType(model, callee.__self__)
    if cls in ATOMS:
        return _making if name in _SPLITS else _on_atoms
    if cls in (list, collections.deque) and name in methods.SIMPLE_WRITES:
        return _change
    if cls in PLAIN_CONTAINERS and name == "copy":
        return _making
    return _KEYED.get((cls, name), _general)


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
