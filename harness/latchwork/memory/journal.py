"""Remembers what was overwritten, so that it can be compared or put back."""

import _random
import array
import collections
import queue
import types
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import partial
from typing import Any

from latchwork.memory.kinds import (
    ATOMS,
    CLASS,
    DICT,
    KINDS,
    LIST,
    SET,
    class_attribute,
    is_a,
    is_special,
)

ABSENT: Any = object()


def same(first: Any, second: Any) -> bool:
    """Equality for plain values and identity for the rest, so that no user code runs."""
    if first is second:
        return True
    kind = type(first)
    if kind is not type(second):
        return False
    if kind is tuple:
        return len(first) == len(second) and all(map(same, first, second))
    return kind in ATOMS and bool(first == second)


class Journal:
    def __init__(self) -> None:
        # location -> (read it, write it, its first value)
        self._saved: dict[Hashable, tuple[Callable[[], Any], Callable[[Any], object], Any]] = {}
        self.closed: dict[int, Callable[[], object]] = {}  # files, by address
        # Each execution must find such a file where it was, but the process must not be left so.
        self.to_redo: dict[Hashable, Callable[[], object]] = {}

    def save(
        self, location: Hashable, read: Callable[[], Any], write: Callable[[Any], object]
    ) -> None:
        if location not in self._saved:
            self._saved[location] = read, write, read()

    def save_item(self, mapping: dict[Any, Any], key: Hashable) -> None:
        read = partial(dict.get, mapping, key, ABSENT)
        self.save((id(mapping), key), read, partial(_set_item, mapping, key))

    def save_attribute(self, obj: Any, name: str) -> None:
        kind = KINDS[type(obj)]
        slot = class_attribute(kind.cls, name)
        if is_a(slot, types.GetSetDescriptorType) and kind.is_extension and is_special(name):
            return  # the getter of a proxy's `__wrapped__` may do anything
        if is_a(slot, types.MemberDescriptorType | types.GetSetDescriptorType):
            self.save((id(obj), name), partial(_get_slot, slot, obj), partial(_set_slot, slot, obj))
        elif kind.family is CLASS:
            read = partial(KINDS[obj].members[0].get, name, ABSENT)
            self.save((id(obj), name), read, partial(_set_class_attribute, obj, name))
        elif (namespace := kind.namespace(obj)) is not None:
            self.save_item(namespace, name)

    def save_contents(self, obj: Any) -> bool:
        """Returns false for an object whose contents cannot be put back."""
        if id(obj) in self._saved:
            return True
        kind = KINDS[type(obj)]
        native = kind.native
        if kind.family is DICT:
            read, write = lambda: tuple(native.items(obj)), partial(_refill_dict, native, obj)
        elif kind.family in (LIST, SET):
            read, write = lambda: tuple(native.__iter__(obj)), partial(_refill, native, obj)
        elif native is queue.SimpleQueue:
            read, write = lambda: _queued(obj), partial(_refill_queue, obj)
        elif native is _random.Random:
            read, write = lambda: native.getstate(obj), partial(native.setstate, obj)
        else:
            return False
        self.save(id(obj), read, write)
        return True

    def anything_changed(self) -> bool:
        return not all(same(read(), first) for read, _, first in self._saved.values())

    def undo(self) -> None:
        saved, self._saved = self._saved, {}
        for location, (read, write, first) in reversed(saved.items()):
            if not same(last := read(), first):
                if id(first) in self.closed and self.closed[id(first)]() is first:
                    self.to_redo[location] = partial(write, last)
                write(first)

    def state(self) -> dict[Hashable, Any]:
        return {location: read() for location, (read, _, _) in self._saved.items()}

    def keep_changes_since(self, state: dict[Hashable, Any]) -> None:
        """Exempt an import's changes from undoing: the module will not run again to redo them."""
        for location, before in state.items():
            read, write, first = self._saved[location]
            after = read()
            if not same(before, after):
                if type(location) is int:
                    after = first + tuple(x for x in after if not any(same(x, y) for y in before))
                self._saved[location] = read, write, after


def _set_item(mapping: dict[Any, Any], key: Hashable, value: Any) -> None:
    native = KINDS[type(mapping)].native
    if value is ABSENT:
        native.__delitem__(mapping, key)
    else:
        native.__setitem__(mapping, key, value)


def _get_slot(slot: Any, obj: object) -> Any:
    try:
        return slot.__get__(obj)
    except (AttributeError, ValueError):
        return ABSENT


def _set_slot(slot: Any, obj: object, value: Any) -> None:
    with suppress(AttributeError, TypeError, ValueError):  # then the write had failed too
        if value is ABSENT:
            slot.__delete__(obj)
        else:
            slot.__set__(obj, value)


def _set_class_attribute(cls: type, name: str, value: Any) -> None:
    if value is ABSENT:
        type.__delattr__(cls, name)
    else:
        type.__setattr__(cls, name, value)


def _refill_dict(native: Any, obj: Any, items: tuple[Any, ...]) -> None:
    if native is collections.OrderedDict:
        native.clear(obj)
        for key, value in items:
            native.__setitem__(obj, key, value)
    else:
        dict.clear(obj)
        dict.update(obj, items)


def _refill(native: Any, obj: Any, items: tuple[Any, ...]) -> None:
    if issubclass(native, set):
        native.clear(obj)
        native.update(obj, items)
        return
    if native is collections.deque:
        native.clear(obj)
        native.extend(obj, items)
    else:  # in one go, since a buffer that has a view cannot be emptied
        contents = array.array(obj.typecode, items) if native is array.array else items
        native.__setitem__(obj, slice(None), contents)


def _drain(jobs: queue.SimpleQueue[Any]) -> tuple[Any, ...]:
    return tuple(queue.SimpleQueue.get(jobs) for _ in range(queue.SimpleQueue.qsize(jobs)))


def _refill_queue(jobs: queue.SimpleQueue[Any], items: tuple[Any, ...]) -> None:
    _drain(jobs)
    for item in items:
        queue.SimpleQueue.put(jobs, item)


def _queued(jobs: queue.SimpleQueue[Any]) -> tuple[Any, ...]:
    items = _drain(jobs)
    _refill_queue(jobs, items)
    return items
