"""Gives each object that an execution touches a name that does not depend on its address."""

from __future__ import annotations

import gc
import sys
import weakref
from collections.abc import Iterable, Iterator
from itertools import compress
from types import MethodType
from typing import TYPE_CHECKING, Any

from latchwork.memory import memos
from latchwork.memory.flags import UNSHARED_PRIMITIVES
from latchwork.memory.journal import Journal
from latchwork.memory.kinds import ATOMS, ITERATOR, KINDS
from latchwork.scheduler.step import WORLD, Access, Gate, Site

if TYPE_CHECKING:
    from latchwork.scheduler.strand import Strand


ROOM = 1000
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
        self.file_uses: set[str] = set()  # where files may have been changed
        # For each large container and site: up to which step a search of its items holds good.
        self.searched: dict[int, dict[object, int]] = {}
        self.lent: set[int] = set()  # queues put into older pools for this execution
        # A dropped pool dies in whichever thread lets go of it last, which no step would show. So
        # pools live on, until the program could tell.
        self.pools: list[object] = []
        self.mourners: dict[tuple[int, int], Any] = {}  # weak references whose callbacks must run
        self.proxies: dict[int, weakref.ref[Any]] = {}  # by address, which may be reused
        self.mortal: dict[Access, None] = {}  # what their objects' deaths write: see `deaths.py`
        self.deaths: list[tuple[Access, list[tuple[int, Site | None]]]] = []
        self.functions: dict[int, int] = {}  # by address: the step at which each was made
        self._last_stranger = 0
        # An address must not be reused while it has a name: the object is watched, or else held.
        self._watched: dict[int, weakref.ref[Any]] = {}
        self._held: dict[int, object] = {}
        self._room = ROOM  # how many more may be held before the dead ones are let go
        self._has_named_iterators = False
        self._unname = self.names.pop

    def bear(self, me: Strand, obj: object, is_newest: bool = False) -> int:
        """Name an object that `me` has just made. Such objects are never undone."""
        address = id(obj)
        if address in self.names:
            return self.names[address]
        name = me.last_name = me.last_name + 1
        reference = self._enter(obj, address, name)
        if is_newest and reference is not None and me.last_aged < name:
            memos.NEWEST.watch(reference)
        return name

    def bear_plain(self, me: Strand, obj: object) -> None:
        """As `bear`, for a built-in object that is certain to be new."""
        address = id(obj)
        self.names[address] = me.last_name = me.last_name + 1
        self._held[address] = obj
        self._room -= 1
        if not self._room:
            self._make_room()

    def bear_copy(self, me: Strand, obj: Any) -> None:
        """For a container that C code has just filled. Holding it must keep nothing else alive."""
        if ATOMS.issuperset(map(type, gc.get_referents(obj))):
            self.bear(me, obj)

    def _make_room(self) -> None:
        memos.forget()
        counts = map(sys.getrefcount, self._held.values())
        self._release(list(compress(self._held, map(_ONLY_OURS.__ge__, counts))))
        self._room = len(self._held) + ROOM

    def adopt(self, obj: object) -> int:
        """Name an object that is older than the execution, or that C code made."""
        namespace = KINDS[type(obj)].namespace(obj)
        name = None if namespace is None else self.names.get(id(namespace))
        if name is None:
            name = self._last_stranger = self._last_stranger - 1
        self._enter(obj, id(obj), name)
        if namespace is not None and id(namespace) not in self.names:
            self._enter(namespace, id(namespace), name)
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
                self._enter(namespace, id(namespace), name)

    def rename(self, obj: object, namespace: object) -> None:
        """`obj.__dict__ = namespace`: from now on they are one location."""
        self.name(obj)
        self.names[id(obj)] = name = self.name(namespace)
        self.namespaces.add(name)

    def _enter(self, obj: object, address: int, name: int) -> weakref.ref[Any] | None:
        self.names[address] = name
        if (kind := KINDS[type(obj)]).weak:
            # A bound method is the cheapest partial application.
            reference = weakref.ref(obj, MethodType(self._unname, address))
            self._watched[address] = reference
            return reference
        self._held[address] = obj
        self._has_named_iterators |= kind.family is ITERATOR
        self._room -= 1
        if not self._room:
            self._make_room()
        return None

    def remember(self, memo: memos.Memo, obj: object) -> None:
        """Put a named object in a memo, without making it live any longer."""
        if id(obj) in self._held:
            memo.hold(obj)
        else:
            memo.watch(self._watched[id(obj)])

    def sweep(self) -> None:
        """Let go of the objects that only this table keeps alive."""
        memos.forget()
        held = self._held
        direction = -1
        while held and min(map(sys.getrefcount, held.values())) <= _ONLY_OURS:
            # Counted afresh for each, and both ways, so that a chain of objects goes in one pass.
            self._release(
                address
                for address in list(held)[::direction]
                if address in held and sys.getrefcount(held[address]) <= _ONLY_OURS
            )
            direction = -direction

    def release_dropped(self) -> None:
        """The program is about to see what has died."""
        self.pools.clear()
        self.sweep()

    def release_iterators(self) -> None:
        memos.forget()
        if self._has_named_iterators:
            self._sweep_if_quick()

    def release_files(self) -> None:
        """A file that is only in a dropped container must be closed before the next is opened."""
        if self.file_uses:
            self._sweep_if_quick()

    def _sweep_if_quick(self) -> None:
        if len(self._held) < ROOM:
            self.sweep()

    def _release(self, addresses: Iterable[int]) -> None:
        names, held = self.names, self._held
        for address in addresses:
            if address in held:  # a finaliser may have swept
                del names[address], held[address]

    def collect(self, generation: int = 2) -> int:
        """A garbage collection that also frees cycles through held objects."""
        self.release_dropped()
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
        memos.forget()
        UNSHARED_PRIMITIVES.clear()
        self._watched.clear()
        self.mourners.clear()
        self._held.clear()
        self.names.clear()
