"""Lets a hook skip the object that it dealt with last time, which is most of the work of a loop.

A memo says that further accesses to that object, at one instruction, would add nothing: the object
is private, or the access is already on record. All are forgotten at the next switch point, and
whenever anything else could make that untrue.
"""

import weakref
from collections.abc import Callable
from typing import Any

from latchwork.memory.flags import DEATHS_MATTER

_NOTHING = object()
_NOBODY = weakref.ref(set[object]())


class Memo:
    __slots__ = ("held", "ignores_arguments", "stamp", "strand", "watched")

    def __init__(self) -> None:
        self.held = _NOTHING
        self.watched: Callable[[], object] = _NOBODY  # for objects whose death must not wait
        self.stamp = 0  # see `access.comes_again`
        self.ignores_arguments = False  # of the method that is held
        self.strand: Any = None  # that runs the loop whose iterator is remembered

    def hold(self, obj: object) -> None:
        if DEATHS_MATTER:
            return
        if self.held is _NOTHING:
            IN_USE.append(self)
        self.held = obj

    def watch(self, reference: Callable[[], object]) -> None:
        if self.watched is _NOBODY:
            IN_USE.append(self)
        self.watched = reference


IN_USE: list[Memo] = []
NEWEST = Memo()  # the instance that was born last


def forget() -> None:
    while IN_USE:
        memo = IN_USE.pop()
        memo.held, memo.watched, memo.strand = _NOTHING, _NOBODY, None
