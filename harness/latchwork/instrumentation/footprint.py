"""Works out what C code can reach from the objects that it is handed."""

import dis
import gc
import operator
from collections.abc import Iterable
from types import (
    BuiltinFunctionType,
    FunctionType,
    MethodType,
    MethodWrapperType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

from latchwork.instrumentation import callbacks, discovery, guard
from latchwork.instrumentation.ready import READY
from latchwork.memory import caches
from latchwork.memory.access import note_unsaved, save_contents, see_order, touch
from latchwork.memory.heap import DEATHS_MATTER
from latchwork.memory.kinds import (
    ATOMS,
    CLASS,
    DICT,
    EXTERNAL,
    GENERATOR,
    ITERATOR,
    KINDS,
    LIST,
    OBJECT,
    OPAQUE,
    SET,
    TUPLE,
    VIEW,
    Kind,
    is_a,
)
from latchwork.scheduler import frames
from latchwork.scheduler.step import WHOLE, WORLD, Access, Site, Step
from latchwork.scheduler.strand import Strand

SMALL = 64
_HANDLER = dis.opmap["PUSH_EXC_INFO"]
# Output to these is not state, or any two threads that print would multiply the schedules.
CONSOLE: list[object] = []


class Reach:
    """How far an operation looks into what it is given."""

    def __init__(
        self,
        depth: int,  # 0: the container, 1: also the methods of its items, 2: all that is nested
        *,
        ordered: bool = True,  # it can tell in which order keys were inserted
        consumes: bool = True,  # it may advance iterators and change C objects
        unknown: bool = False,  # it may read any attribute and call any Python code
        writes: bool = False,  # it may change containers
        small_only: bool = False,  # a cheap step must not cost as much as the whole container
    ) -> None:
        self.depth = depth
        self.ordered = ordered
        self.consumes = consumes
        self.unknown = unknown
        self.writes = writes
        self.small_only = small_only


ALL = 2
SIZE = Reach(0, ordered=False, consumes=False)
TOP = Reach(0)
ITEMS = Reach(1)
NESTED = Reach(ALL)
ANY_ORDER = Reach(ALL, ordered=False)
COMPARISON = Reach(ALL, ordered=False, consumes=False)
TEXT = Reach(ALL, consumes=False)
LAZY = Reach(ALL, small_only=True)
MEMBERS = Reach(1, ordered=False)
GETTER = Reach(0, unknown=True)
FACTORY = Reach(0, ordered=False, unknown=True)
QUERY = Reach(ALL, consumes=False, unknown=True)
LIBRARY = Reach(ALL, unknown=True)
EXTENSION = Reach(ALL, unknown=True, writes=True)


class Footprint:
    def __init__(self, me: Strand, reach: Reach) -> None:
        self.me = me
        self.reach = reach
        self.accesses: list[Access] = []
        self.changed: list[tuple[object, int]] = []
        self.has_objects = False  # their special methods may run
        self.has_callbacks = False  # functions or generators will run
        self.has_containers = False
        self._seen: set[int] = set()
        self._pending: list[tuple[Any, int, bool]] = []

    def add(self, obj: Any, depth: int, write: bool = False) -> None:
        self._visit(obj, depth, write)
        while self._pending:
            self._visit(*self._pending.pop())

    def _visit(self, obj: Any, depth: int, write: bool) -> None:
        cls = type(obj)
        if cls in ATOMS or id(obj) in self._seen:
            return
        self._seen.add(id(obj))
        kind = discovery.meet(cls)
        family, reach = kind.family, self.reach
        if cls is not kind.native:
            self.has_objects = True
        if family is LIST or family is DICT or family is SET:
            self.has_containers = True
            name = self._access(obj, write or reach.writes)
            if family is not LIST and (reach.ordered or kind.native not in (dict, set)):
                see_order(self.me, obj, name)
            self._add_items(obj, kind, depth)
        elif family is TUPLE:
            self._add_items(obj, kind, depth)
        elif cls is FunctionType or cls is MethodType:
            self.has_callbacks = True
            discovery.prepare_member(obj)
        elif family is OBJECT:
            if reach.unknown or (depth > 1 and issubclass(cls, SimpleNamespace | BaseException)):
                self._access(obj, False)
                fields = None if cls is ModuleType else kind.namespace(obj)
                for value in list((fields or {}).values()):
                    if type(value) in (list, dict, set, tuple):
                        self._pending.append((value, depth, False))
        elif family is CLASS:
            self.has_objects = True
            discovery.meet(obj)
        elif family is VIEW or (family is ITERATOR and reach.consumes):
            self._add_view(obj, kind, depth, write and family is VIEW)
        elif family is GENERATOR and reach.consumes:
            self.has_callbacks = True
            self._access(obj, True)
            code = obj.gi_code if hasattr(obj, "gi_code") else obj.ag_code
            if not DEATHS_MATTER and _HANDLER in code.co_code[::2] and frames.called_by_user():
                DEATHS_MATTER.set()  # dropping it runs its `finally`
            if id(code) not in READY:
                guard.check_resuming(self.me, code)
        elif family is OPAQUE:
            self._access(obj, write or reach.consumes)
        elif family is EXTERNAL and not any(obj is stream for stream in CONSOLE):
            self.add_world(write or reach.consumes)

    def add_world(self, write: bool) -> None:
        self.accesses.append((WORLD, WHOLE, write))
        if self.me.probe is not None:
            self.me.probe.changed = True
        if write:
            note_unsaved(self.me, WORLD, WORLD)

    def _access(self, obj: object, write: bool) -> int:
        name = self.me.names.get(id(obj)) or self.me.heap.adopt(obj)
        self.accesses.append((name, WHOLE, write))
        if write:
            self.changed.append((obj, name))
        return name

    def _add_items(self, obj: Any, kind: Kind, depth: int) -> None:
        base = dict if kind.family is DICT else kind.native
        if not depth or (self.reach.small_only and base.__len__(obj) > SMALL):
            return
        if base is dict:
            items = [*dict.keys(obj), *dict.values(obj)]
        else:
            # An iterator's private tuple may have empty slots, which only the collector skips.
            items = gc.get_referents(obj) if type(obj) is tuple else list(base.__iter__(obj))
        types = set(map(type, items)) - ATOMS
        if depth == 1:
            for cls in types:
                self.has_objects |= discovery.meet(cls).native is not cls
        elif types:
            self._pending += [(item, depth, False) for item in items]

    def _add_view(self, obj: Any, kind: Kind, depth: int, write: bool) -> None:
        if kind.cls is caches.Cache:
            self.has_callbacks = self.has_containers = True
            discovery.prepare_member(obj)
            self.accesses.append((caches.note_use(self.me, obj), WHOLE, True))
            return
        referents = [r for r in gc.get_referents(obj) if r is not kind.cls]
        is_bound = is_a(obj, BuiltinFunctionType | MethodWrapperType)
        if is_bound and type(obj.__self__) is ModuleType:
            return
        if kind.family is ITERATOR:
            # A wrapper such as `enumerate` is covered by what it wraps, and must not be kept alive.
            if not any(map(_has_position, referents)):
                self._access(obj, True)
        elif kind.cls in (operator.attrgetter, operator.methodcaller) and not self.reach.unknown:
            self.reach = LIBRARY
        for referent in referents:
            # A bound C method, such as `results.append`, may change its owner.
            self._pending.append((referent, depth, write or is_bound))


def _has_position(obj: object) -> bool:
    return KINDS[type(obj)].family in (ITERATOR, GENERATOR)


def perform(
    me: Strand,
    site: Site,
    reach: Reach,
    reads: Iterable[Any],
    writes: Iterable[Any] = (),
    world: bool | None = None,
) -> None:
    """Account for one step of C code. Of `writes`, only the objects themselves are changed."""

    def measure() -> Footprint:
        footprint = Footprint(me, reach)
        for obj in writes:
            footprint.add(obj, reach.depth if any(obj is x for x in reads) else 0, write=True)
        # Callables come last in calls like `sorted(rows, key=...)`, and widen the reach.
        for obj in reversed(tuple(reads)):
            footprint.add(obj, reach.depth)
        if world is not None:
            footprint.add_world(world)
        return footprint

    footprint = measure()
    if me.recording and footprint.accesses:
        if site.hot:
            step = Step("access", footprint.accesses, site=site)
            me.execution.step(me, step)
            added, footprint = step.accesses[len(footprint.accesses) :], measure()
            # Other threads may have changed what is within reach.
            step.accesses = (*footprint.accesses, *added)
        else:
            for name, field, write in footprint.accesses:
                me.segment.add((name, field, write, site))
    for obj, name in footprint.changed:
        if name < 0 or me.probe is not None:
            save_contents(me, obj, name)

    if reach.unknown and me.probe is not None:
        me.probe.changed = True
    if me.recording and footprint.has_callbacks and footprint.has_containers and not site.hot:
        me.enter_c_call(site, footprint.accesses)
    if me.recording and site.hot and (footprint.has_callbacks or footprint.has_objects):
        callbacks.watch(me, site, footprint.accesses)
    elif footprint.reach.unknown and callbacks.GUARDS_DISCOVERY:
        callbacks.watch(me, site, ())


def read_through(me: Strand, site: Site, iterator: object) -> None:
    """One step of a loop's own iterator over a built-in container."""
    for container in [iterator] if type(iterator) is list else gc.get_referents(iterator):
        if not is_a(container, tuple | type):
            name = me.names.get(id(container)) or me.heap.adopt(container)
            if not is_a(container, list):
                see_order(me, container, name)
            touch(me, site, name, WHOLE, False)
