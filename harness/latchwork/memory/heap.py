"""Gives each object that an execution touches a name that does not depend on its address."""

from __future__ import annotations

import gc
import sys
import weakref
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from latchwork.memory.journal import Journal
from latchwork.memory.kinds import KINDS
from latchwork.scheduler.step import WORLD, Gate, Site

if TYPE_CHECKING:
    from latchwork.scheduler.strand import Strand


class Flag(list[bool]):
    """A switch that rewritten code tests inline. Code constants must hash, so it has identity."""

    __hash__ = object.__hash__  # type: ignore[assignment]
    __eq__ = object.__eq__

    def set(self) -> None:
        self[:] = [True]


# Set once the program can tell when an object dies, by a finaliser or a weak reference.
DEATHS_MATTER = Flag()
_ONLY_OURS = next(map(sys.getrefcount, {0: []}.values()))


class Heap:
    def __init__(self, undoable: bool) -> None:
        self.undoable = undoable
        self.random_seeded = False
        self.journal = Journal()
        self.names: dict[int, int] = {}  # by address
        self.gates: dict[int, Gate] = {}  # by name
        self.namespaces: set[int] = set()  # dictionaries whose items are also attributes
        self.insertions: dict[int, dict[tuple[int, Site], None]] = {}
        self.order_seen: set[int] = set()
        self.unstable_set: str | None = None  # where an order that depends on the hash seed is used
        self.unsaved: dict[int, tuple[int, str]] = {}  # address -> (name, where it was changed)
        self.lent: set[int] = set()  # queues put into older pools for this execution
        self.mourners: list[object] = []  # weak references whose callbacks must run
        self._last_stranger = 0
        # An address must not be reused while it has a name: the object is watched, or else held.
        self._watched: dict[int, weakref.ref[Any]] = {}
        self._held: dict[int, object] = {}
        self._sweep_at = 1000

    def bear(self, me: Strand, obj: object) -> int:
        """Name an object that `me` has just made. Such objects are never undone."""
        name = self.names.get(id(obj))
        if name is None:
            name = me.last_name = me.last_name + 1
            self._enter(obj, name)
        return name

    def bear_plain(self, me: Strand, obj: object) -> None:
        """As `bear`, for a built-in object that is certain to be new."""
        held, address = self._held, id(obj)
        self.names[address] = me.last_name = me.last_name + 1
        held[address] = obj
        if len(held) > self._sweep_at:
            self._make_room()

    def _make_room(self) -> None:
        self.sweep()
        self._sweep_at = 2 * len(self._held) + 1000

    def adopt(self, obj: object) -> int:
        """Name an object that is older than the execution, or that C code made."""
        namespace = KINDS[type(obj)].namespace(obj)
        name = None if namespace is None else self.names.get(id(namespace))
        if name is None:
            name = self._last_stranger = self._last_stranger - 1
        self._enter(obj, name)
        if namespace is not None and id(namespace) not in self.names:
            self._enter(namespace, name)
        return name

    def name(self, obj: object) -> int:
        return self.names.get(id(obj)) or self.adopt(obj)

    def expose(self, obj: object) -> None:
        """The program is about to handle the attributes of `obj` as a dictionary."""
        namespace = KINDS[type(obj)].namespace(obj)
        if namespace is not None:
            name = self.name(obj)
            self.namespaces.add(name)
            if id(namespace) not in self.names:
                self._enter(namespace, name)

    def rename(self, obj: object, namespace: object) -> None:
        """`obj.__dict__ = namespace`: from now on they are one location."""
        self.name(obj)
        self.names[id(obj)] = name = self.name(namespace)
        self.namespaces.add(name)

    def _enter(self, obj: object, name: int) -> None:
        address = id(obj)
        self.names[address] = name
        if KINDS[type(obj)].weak:
            self._watched[address] = weakref.ref(obj, partial(self.names.pop, address))
        else:
            self._held[address] = obj
            if len(self._held) > self._sweep_at:
                self._make_room()

    def sweep(self) -> None:
        """Let go of the objects that only this table keeps alive."""
        held = self._held
        direction = -1
        while held and min(map(sys.getrefcount, held.values())) <= _ONLY_OURS:
            # Counted afresh for each, and both ways, so that a chain of objects goes in one pass.
            for address in list(held)[::direction]:
                if address in held and sys.getrefcount(held[address]) <= _ONLY_OURS:
                    del self.names[address], held[address]
            direction = -direction

    def collect(self, generation: int = 2) -> int:
        """A garbage collection that also frees cycles through held objects."""
        self.sweep()
        loose = {a: self.names.pop(a) for a, obj in self._held.items() if gc.is_tracked(obj)}
        for address in loose:
            del self._held[address]
        count = gc.collect(generation)
        for obj in gc.get_objects():
            if id(obj) in loose and id(obj) not in self.names:
                self.names[id(obj)] = loose[id(obj)]
                self._held[id(obj)] = obj
        return count

    def lasting_changes(self, files_only: bool = False) -> Iterator[tuple[object, str]]:
        """What the execution changed that outlives it and could not be put back, and where."""
        for address, (name, place) in self.unsaved.items():
            if name == WORLD or (self.names.get(address) == name and not files_only):
                yield self._held.get(address), place

    def close(self) -> None:
        self._watched.clear()
        self.mourners.clear()
        self._held.clear()
        self.names.clear()
