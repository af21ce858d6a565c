"""Switches that are cheap enough for rewritten code to test at every turn."""

import weakref
from functools import partial


class Flag(list[bool]):
    """Set while it is not empty. Code constants must hash, so it has identity."""

    __hash__ = object.__hash__  # type: ignore[assignment]
    __eq__ = object.__eq__

    def set(self) -> None:
        self[:] = [True]


# Set once the program can tell when an object dies, by a finaliser or a weak reference.
DEATHS_MATTER = Flag()
# Set once a death can race with another thread.
DROPS_MATTER = Flag()


class Register(dict[int, object]):
    """Weak references by address."""

    __hash__ = object.__hash__  # type: ignore[assignment]
    __eq__ = object.__eq__

    def add(self, obj: object) -> None:
        self[id(obj)] = weakref.ref(obj, partial(self.pop, id(obj)))


# asyncio's locks and queues that this execution made, while it has one thread: see `plain_copy.py`.
UNSHARED_PRIMITIVES = Register()
