"""Keeps addresses and random numbers from steering a schedule."""

import _random
import sys
import weakref
from typing import Any

from latchwork.memory.heap import Heap
from latchwork.memory.kinds import KINDS, class_attribute, is_our_hash
from latchwork.scheduler.strand import Strand, call_unobserved

_heaps: list[Heap] = []  # the current execution's, if any
_rehashed: list[weakref.ref[type]] = []


def follow(heap: Heap | None) -> None:
    _heaps[:] = [] if heap is None else [heap]


def hash_by_birth(obj: object) -> int:
    name = _heaps[0].names.get(id(obj), 0) if _heaps else 0
    return name if name > 0 else object.__hash__(obj)


def bear_instance(me: Strand, obj: object) -> None:
    kind = KINDS[type(obj)]
    # Objects that outlive the run would change their hash, so this needs writes to be undone.
    if kind.hashes_by_address and me.heap.undoable and kind.native is not kind.cls:
        if "__hash__" not in kind.members[0]:
            call_unobserved(_rehash, kind.cls)
    me.heap.bear(me, obj, kind.has_attributes)


def _rehash(cls: Any) -> None:
    def hash_instance(obj: object) -> int:
        # A subclass may have a base with a real hash after this one.
        if type(obj) is not cls and cls in type(obj).__mro__:
            inherited: Any = super(cls, obj).__hash__
            if inherited is None:
                raise TypeError(f"unhashable type: {type(obj).__name__!r}")
            if getattr(inherited, "__objclass__", None) is not object:
                return int(inherited())
        return hash_by_birth(obj)

    if (present := class_attribute(cls, "__hash__")) is object.__hash__ or is_our_hash(present):
        type.__setattr__(cls, "__hash__", hash_instance)
        _rehashed[:] = [*(known for known in _rehashed if known()), weakref.ref(cls)]


def restore() -> None:
    for known in _rehashed:
        if (cls := known()) is not None and is_our_hash(vars(cls).get("__hash__")):
            type.__delattr__(cls, "__hash__")
    _rehashed.clear()


class Address(int):
    """What `id` returns: the true address, but ordered by birth, for `sorted(locks, key=id)`."""

    rank: int

    def _rank_of(self, other: Any) -> tuple[int, Any]:
        return (self.rank, other.rank) if type(other) is Address else (int(self), other)

    def __lt__(self, other: Any) -> bool:
        return bool(int.__lt__(*self._rank_of(other)))

    def __le__(self, other: Any) -> bool:
        return bool(int.__le__(*self._rank_of(other)))

    def __gt__(self, other: Any) -> bool:
        return bool(int.__gt__(*self._rank_of(other)))

    def __ge__(self, other: Any) -> bool:
        return bool(int.__ge__(*self._rank_of(other)))

    def __reduce__(self) -> tuple[Any, ...]:
        return int, (int(self),)


def address_of(me: Strand, obj: object) -> int:
    name = me.names.get(id(obj), 0)
    if name <= 0 or not KINDS[type(obj)].weak:
        return id(obj)
    address = Address(id(obj))
    address.rank = name
    return address


def seed_if_global(me: Strand, generator: Any) -> None:
    """Each execution sees the same numbers from the `random` module."""
    heap = me.heap
    shared = getattr(sys.modules.get("random"), "_inst", None)
    if shared is not None and generator is shared and heap.undoable and not heap.random_seeded:
        heap.random_seeded = True
        heap.journal.save_contents(generator)
        _random.Random.seed(generator, me.execution.seed)
