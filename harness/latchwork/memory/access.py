"""Records the reads and writes of code under test."""

import sys
from collections.abc import Hashable, Sequence
from types import MemberDescriptorType, MethodType
from typing import Any

from latchwork.memory.journal import Journal
from latchwork.memory.kinds import (
    CLASS,
    DICT,
    GENERATOR,
    ITERATOR,
    KINDS,
    LOCAL,
    SET,
    class_attribute,
    is_special,
)
from latchwork.memory.memos import Memo
from latchwork.memory.unseen import SPECIAL_METHODS
from latchwork.scheduler import frames
from latchwork.scheduler.step import CLASSES, FOREVER, WHOLE, Access, Site, Step
from latchwork.scheduler.strand import Strand

_PLAIN_KEYS = frozenset({int, str, bytes, bool, type(None)})


def touch(me: Strand, site: Site, name: int, field: Hashable, write: bool) -> None:
    if site.hot:
        me.execution.step(me, Step("access", ((name, field, write),), site=site))
    elif not me.last_aged < name <= me.last_name:
        me.segment.add((name, field, write, site))


def touch_all(me: Strand, site: Site, accesses: Sequence[Access]) -> None:
    if site.hot:
        me.execution.step(me, Step("access", tuple(accesses), site=site))
    else:
        for name, field, write in accesses:
            touch(me, site, name, field, write)


def is_private(me: Strand, site: Site, obj: object, write: bool) -> bool:
    """Whether an access needs no switch point, no record and no undoing."""
    if write and me.probe is not None:
        return False
    if me.recording:
        return not site.hot and me.last_aged < me.names.get(id(obj), 0) <= me.last_name
    return not write or me.names.get(id(obj), 0) > 0


def comes_again(me: Strand, site: Site, memo: Memo, name: int) -> bool:
    """Whether an access just made is worth a memo, and would add nothing if it were repeated."""
    stamp = name + me.last_step
    if stamp != memo.stamp:  # most come once between two steps
        memo.stamp = stamp
        return False
    return me.probe is None and not site.hot and me.last_aged != FOREVER


def journals(me: Strand, name: int, stores: bool = True) -> list[Journal]:
    """The journals that want to know what a write to this object replaces."""
    if stores and name < 0 and me.recording and me.last_aged < me.last_name:
        me.age_objects()  # the interpreter reads classes, functions and its tables with no record
    found = [me.heap.journal] if name < 0 and me.heap.undoable else []
    if me.probe is not None and not me.probe.first_name < name <= me.last_name:
        found.append(me.probe.journal)
    return found


def _is_slot(obj: object, field: str) -> bool:
    """All threads share the slots of a `threading.local`."""
    return type(class_attribute(type(obj), field)) is MemberDescriptorType


def read_attribute(me: Strand, site: Site, obj: object, field: str, on_class: bool) -> None:
    family = KINDS[type(obj)].family
    if family is CLASS:
        touch(me, site, CLASSES, field, False)
    elif on_class:
        touch_all(me, site, ((me.heap.name(obj), field, False), (CLASSES, field, False)))
    elif family is not LOCAL or _is_slot(obj, field):
        touch(me, site, me.names.get(id(obj)) or me.heap.adopt(obj), field, False)


def write_attribute(me: Strand, site: Site, obj: object, field: str) -> None:
    family = KINDS[type(obj)].family
    if family is LOCAL and not _is_slot(obj, field):
        if me.probe is not None:
            me.probe.changed = True
        return
    name = me.names.get(id(obj)) or me.heap.adopt(obj)
    if me.recording:
        key = WHOLE if site.coarse else field
        if family is CLASS and is_special(field):
            touch_all(me, site, ((CLASSES, key, True), (name, SPECIAL_METHODS, True)))
        else:
            touch(me, site, CLASSES if family is CLASS else name, key, True)
    if name < 0 or me.probe is not None:
        for journal in journals(me, name):
            journal.save_attribute(obj, field)


def is_plain_key(key: object) -> bool:
    """Whether the key is the same in every execution and compares without running user code."""
    if type(key) is tuple:
        return all(map(is_plain_key, key))
    return type(key) in _PLAIN_KEYS


def access_item(
    me: Strand, site: Site, container: Any, key: Any, write: bool, removes: bool = False
) -> None:
    """An access to one key of a dictionary or set, or one position of a list."""
    name = me.names.get(id(container)) or me.heap.adopt(container)
    kind = KINDS[type(container)]
    keyed = kind.family is DICT or kind.family is SET
    precise = (
        (type(key) in _PLAIN_KEYS or is_plain_key(key))
        if keyed
        else type(key) is int and key >= 0 and not removes
    )
    if me.recording:
        touch(me, site, name, key if precise and not site.coarse else WHOLE, write)
        if write and keyed and precise and not kind.native.__contains__(container, key):
            me.heap.insertions.setdefault(name, {})[me.key, site] = None
    if write and name in me.heap.searched:
        del me.heap.searched[name]
    if write and (name < 0 or me.probe is not None):
        for journal in journals(me, name):
            if precise and kind.family is DICT and not removes:
                journal.save_item(container, key)
            else:
                journal.save_contents(container)


def save_contents(me: Strand, obj: object, name: int) -> None:
    """Call before C code changes `obj` in ways that are not known item by item."""
    for journal in journals(me, name, KINDS[type(obj)].family not in (ITERATOR, GENERATOR)):
        if not journal.save_contents(obj):
            if journal is me.heap.journal:
                note_unsaved(me, obj, name)
            elif me.probe is not None:
                me.probe.changed = True


def note_unsaved(me: Strand, obj: object, name: int) -> None:
    known = me.heap.unsaved.get(id(obj))
    if known is None or known[0] != name:
        me.heap.unsaved[id(obj)] = name, frames.place(sys._getframe())


def see_order(me: Strand, container: Any, name: int) -> None:
    """The program can tell the order of this dictionary or set."""
    heap = me.heap
    if name not in heap.order_seen:
        heap.order_seen.add(name)
        if type(container) is set and len(container) > 1 and not heap.unstable_set:
            if any(map(_hashes_by_chance, set(map(type, container)))):
                place = frames.place(sys._getframe())
                heap.unstable_set = None if frames.is_tooling(place) else place


def _hashes_by_chance(cls: type) -> bool:
    return cls in (str, bytes, MethodType) or class_attribute(cls, "__hash__") is object.__hash__
