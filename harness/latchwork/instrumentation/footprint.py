"""Works out what C code can reach from the objects that it is handed."""

import array
import dis
import gc
import io
import itertools
import operator
import sys
import weakref
from collections import defaultdict, deque
from collections.abc import Sequence
from types import (
    AsyncGeneratorType,
    BuiltinFunctionType,
    FunctionType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

from latchwork.instrumentation import discovery, guard
from latchwork.instrumentation.discovery import CALLED_BY_NAME
from latchwork.instrumentation.reach import (
    ALL,
    EXTENSION,
    GRAPH,
    LAZY,
    LIBRARY,
    LOOK_UP,
    SOURCES,
    Reach,
)
from latchwork.instrumentation.ready import READY
from latchwork.memory import caches, deaths, unseen
from latchwork.memory.access import note_unsaved, see_order
from latchwork.memory.flags import DEATHS_MATTER
from latchwork.memory.kinds import (
    ATOMS,
    CLASS,
    CONTAINERS,
    DICT,
    EXTERNAL,
    GENERATOR,
    ITERATOR,
    KINDS,
    LIST,
    OBJECT,
    OPAQUE,
    TUPLE,
    VIEW,
    Kind,
    is_a,
    is_bound_in_c,
)
from latchwork.scheduler import frames
from latchwork.scheduler.step import CLASSES, FOREVER, WHOLE, WORLD, Access, Site
from latchwork.scheduler.strand import Strand

SMALL = 64
BUFFERS = (bytearray, array.array)
# Output to these is not state, or any two threads that print would multiply the schedules.
CONSOLE: list[object] = []
_HAVE_SEVERAL_SOURCES = (zip, map, itertools.zip_longest)  # which they keep in a tuple
# These test, compare or add up their sources' items, or else what a function makes of them.
_JUDGE_ITEMS = (
    *(filter, itertools.filterfalse, itertools.takewhile, itertools.dropwhile),
    *(itertools.compress, itertools.groupby, itertools.accumulate),
)
_CHANGING_METHODS = {name for cls in (list, dict, set, deque) for name in vars(cls)} - {
    *("get", "copy", "count", "index", "keys", "values", "items"),
}
_SHOW_THEIR_FIELDS = SimpleNamespace | BaseException
_IN_PLACE = {getattr(operator, f"i{name}") for name in ("add", "concat", "mul", "and", "or", "sub")}
_STREAM = io.IOBase.__base__  # the base in C, which no registration can widen
_HANDLER = dis.opmap["PUSH_EXC_INFO"]


class Footprint:
    def __init__(self, me: Strand, site: Site, reach: Reach) -> None:
        self.me = me
        self.site = site
        self.reach = reach  # it widens if a callable among the operands reaches further
        self.accesses: list[Access] = []
        self.changed: list[tuple[object, int]] = []
        self.has_objects = False  # their special methods may run
        self.has_callbacks = False  # functions or generators will run
        self.has_containers = False
        self.drains_older_generator = False
        self.uses_results = reach.unknown  # it looks into what they return or yield
        self._skims = reach.cheap  # as is anything that advances an iterator
        self._seen: dict[int, int] = {}  # how deeply
        self._pending: list[tuple[Any, int, bool]] = []

    def add(self, obj: Any, depth: int, write: bool = False) -> None:
        self._visit(obj, depth, write)
        while self._pending:
            self._visit(*self._pending.pop())

    def _visit(self, obj: Any, depth: int, write: bool) -> None:
        cls = type(obj)
        if cls in ATOMS or self._seen.get(id(obj), -1) >= depth:
            return
        self._seen[id(obj)] = depth
        kind = discovery.meet(cls)
        family, reach = kind.family, self.reach
        if cls is not kind.native or cls is SimpleNamespace:
            self.has_objects |= cls is not kind.native
            self.uses_results |= kind.gives_items and reach.consumes
            self._add_delegates(obj, kind, depth)
        if family in CONTAINERS:
            self._add_container(obj, kind, depth, write)
        elif family is TUPLE:
            self._add_items(obj, kind, depth)
        elif cls is FunctionType or cls is MethodType:
            self.has_callbacks = True
            self.uses_results |= depth >= SOURCES
            discovery.prepare_member(obj)
        elif family is OBJECT:
            if reach.unknown or (depth == ALL and issubclass(cls, _SHOW_THEIR_FIELDS)):
                self._add_fields(obj, kind, depth)
        elif family is CLASS:
            self.has_objects = True
            discovery.meet(obj)
            if reach.unknown:
                self.accesses.append((CLASSES, WHOLE, False))
        elif cls in weakref.ProxyTypes:
            self.accesses.append(deaths.LOOKS)
            self._pending.append((deaths.behind_proxy(self.me.heap, obj), depth, write))
        elif family is VIEW or (family is ITERATOR and reach.consumes):
            self._add_view(obj, kind, depth, write and family is VIEW)
        elif family is GENERATOR:
            self._add_generator(obj, depth)
        elif family is OPAQUE:
            self._access(obj, write or reach.consumes)
            self._add_wrapped(obj, kind, write)
        elif family is EXTERNAL and not any(obj is stream for stream in CONSOLE):
            self.add_world(write or reach.consumes)
            self._add_wrapped(obj, kind, write)

    def add_world(self, write: bool) -> None:
        self.accesses.append((WORLD, WHOLE, write))
        if self.me.probe is not None:
            self.me.probe.changed = True
        if write:
            note_unsaved(self.me, WORLD, WORLD)
            self.me.heap.file_uses.add(frames.place(sys._getframe()))

    def _access(self, obj: object, write: bool) -> int:
        name = self.me.names.get(id(obj)) or self.me.heap.adopt(obj)
        self.accesses.append((name, WHOLE, write))
        if write:
            self.changed.append((obj, name))
        return name

    def _add_container(self, obj: Any, kind: Kind, depth: int, write: bool) -> None:
        reach = self.reach
        self.has_containers = True
        fills = reach.looks_up and kind.native is defaultdict
        name = self._access(obj, write or reach.writes or fills)
        if write and kind.native in BUFFERS:
            self.me.heap.release_iterators()  # a buffer cannot be resized while one is reading it
        if kind.family is not LIST and (reach.ordered or kind.native not in (dict, set)):
            see_order(self.me, obj, name)
        self._add_items(obj, kind, depth)

    def _add_items(self, obj: Any, kind: Kind, depth: int) -> None:
        if not depth:
            return
        base = dict if kind.family is DICT else kind.native
        if not self._skims or base.__len__(obj) <= SMALL:
            self._add_each(_items(obj, base), depth)
        elif self.me.recording or not self.reach.cheap:
            self._skim(obj, base, depth)

    def _skim(self, obj: Any, base: Any, depth: int) -> None:
        """Search a large container once between two steps, or once for all if it has nothing."""
        me = self.me
        place = self.site, me.recording, depth, *vars(self.reach).values()
        searched = me.heap.searched.setdefault(me.heap.name(obj), {})
        step = searched.get(place)
        if step != FOREVER and (step != me.last_step or self.site.hot):
            me.age_objects()  # so that each change to the container is seen, and ends this
            searched[place] = me.last_step if self._add_each(_items(obj, base), depth) else FOREVER
        self.has_objects = True  # for all that is known without a search

    def note_change(self, obj: object, added: Sequence[Any]) -> None:
        """`obj` is about to change, and no longer holds what it did when it was searched."""
        me, name = self.me, self.me.heap.name(obj)
        if self.reach is not LAZY:
            me.heap.searched.pop(name, None)
        elif name in me.heap.searched and self._add_each(list(added), ALL):
            searched = me.heap.searched[name]  # a heap gains only the operand, which is visited
            for place, step in searched.items():
                searched[place] = min(step, me.last_step)

    def _add_each(self, items: list[Any], depth: int) -> bool:
        """Returns whether any of them needs a visit."""
        types = set(map(type, items)) - ATOMS
        if depth == ALL and types == {tuple}:  # rows, as in a heap, are opened all at once
            items = gc.get_referents(*items)
            types = set(map(type, items)) - ATOMS
        for cls in list(types):
            kind = discovery.meet(cls)
            self.has_objects |= kind.native is not cls
            is_plain = kind.native is object and not (
                kind.gives_items or kind.delegates or self.reach.unknown or not kind.met
            )
            if is_plain or depth < SOURCES:
                types.remove(cls)
        if types:
            depth = ALL if depth == ALL else 0
            self._pending += [(item, depth, False) for item in items if type(item) in types]
        return bool(types)

    def _add_delegates(self, obj: Any, kind: Kind, depth: int) -> None:
        """As in `self.write = chunks.append`: C code then calls C code, past every hook."""
        methods = kind.delegates
        if depth and self.reach.consumes and (fields := kind.namespace(obj)):
            methods = [*methods, *(fields[key] for key in fields if key in CALLED_BY_NAME)]
        self._pending += [(method, 0, False) for method in methods if is_bound_in_c(method)]

    def _add_fields(self, obj: Any, kind: Kind, depth: int) -> None:
        self._access(obj, False)
        if kind.cls is ModuleType:
            return
        if kind.cls is not kind.native:
            self.accesses.append((CLASSES, WHOLE, False))
        namespace = kind.namespace(obj)
        slots = [referent for referent in gc.get_referents(obj) if referent is not namespace]
        for value in (*(namespace or {}).values(), *slots):
            family = KINDS[type(value)].family
            is_followed = self.reach.follows or is_a(value, _SHOW_THEIR_FIELDS)
            if family in CONTAINERS or family is TUPLE or (family is OBJECT and is_followed):
                self._pending.append((value, depth, False))

    def _add_generator(self, obj: Any, depth: int) -> None:
        self._access(obj, self.reach.consumes)
        if not self.reach.consumes:
            return
        self.has_callbacks = True
        self.uses_results |= depth >= SOURCES
        if type(obj) is AsyncGeneratorType:
            unseen.drive(self.me, obj)
        code = obj.gi_code if hasattr(obj, "gi_code") else obj.ag_code
        if not DEATHS_MATTER and _HANDLER in code.co_code[::2] and frames.called_by_user():
            DEATHS_MATTER.set()  # dropping it runs its `finally`
        if id(code) not in READY:
            guard.check_resuming(self.me, code)
            self.drains_older_generator |= id(code) not in READY  # unless it proved exempt

    def _add_wrapped(self, obj: object, kind: Kind, write: bool) -> None:
        """A reader, writer or decoder passes its calls on to what it was made from."""
        if kind.native.__module__ == "_asyncio":
            return  # a future only keeps its callbacks
        for referent in gc.get_referents(obj):
            if (
                is_bound_in_c(referent)
                or referent is vars
                or _has_position(referent)
                or is_a(referent, _STREAM)
                or (type(referent) is dict and kind.native.__name__ == "Element")
            ):
                self._pending.append((referent, 0, write))

    def _add_view(self, obj: Any, kind: Kind, depth: int, write: bool) -> None:
        if kind.cls is caches.Cache:
            self.has_callbacks = self.has_containers = True
            discovery.prepare_member(obj)
            self.accesses.append((caches.note_use(self.me, obj), WHOLE, True))
            return
        if self.reach.consumes and (further := _reach_of(obj)) is not None:
            self.reach = self.reach.joined(further)
        if type(obj) is BuiltinFunctionType and not is_bound_in_c(obj):
            return
        referents = [r for r in gc.get_referents(obj) if r is not kind.cls]
        if kind.family is ITERATOR:
            self._skims = True
            has_function = any(type(r) in (FunctionType, MethodType) for r in referents)
            if kind.native is itertools.chain:
                self._pending += [(source, max(depth, SOURCES), False) for source in referents[:1]]
            elif kind.native in _JUDGE_ITEMS and has_function:
                self.uses_results = True
            elif kind.native in (*_JUDGE_ITEMS, itertools.starmap) or (
                kind.native is map and any(is_a(r, type) for r in referents)
            ):
                depth = ALL
            elif kind.native in _HAVE_SEVERAL_SOURCES:
                bundles = [r for r in referents if type(r) is tuple]
                referents += filter(_has_position, gc.get_referents(*bundles))
            # A wrapper such as `enumerate` is covered by what it wraps, and must not be kept alive.
            if not any(map(_has_position, referents)):
                self._access(obj, True)
        # A bound C method, such as `results.append`, may change its owner.
        self._pending += [(referent, depth, write or is_bound_in_c(obj)) for referent in referents]


def _reach_of(function: Any) -> Reach | None:
    """How far a callable in C looks into whatever other C code passes to it."""
    if type(function) is operator.itemgetter:
        return LOOK_UP
    if type(function) is operator.attrgetter:
        return GRAPH if "." in "".join(function.__reduce__()[1]) else LIBRARY
    if type(function) is operator.methodcaller:
        names = [name for name in gc.get_referents(function) if type(name) is str]
        return LIBRARY if names and _CHANGING_METHODS.isdisjoint(names) else EXTENSION
    if function is vars:
        return GRAPH
    return EXTENSION if type(function) is BuiltinFunctionType and function in _IN_PLACE else None


def _items(container: Any, base: Any) -> list[Any]:
    if type(container) is tuple:
        # An iterator's private tuple may have empty slots, which only the collector skips.
        return gc.get_referents(container)
    if base is dict:
        return [*dict.keys(container), *dict.values(container)]
    return list(base.__iter__(container))


def _has_position(obj: object) -> bool:
    return KINDS[type(obj)].family in (ITERATOR, GENERATOR)


def measure(
    me: Strand,
    site: Site,
    reach: Reach,
    reads: Sequence[Any],
    writes: Sequence[Any] = (),
    world: bool | None = None,
) -> Footprint:
    footprint = Footprint(me, site, reach)
    for obj in writes:
        footprint.add(obj, reach.depth if any(obj is x for x in reads) else 0, write=True)
    for obj in reads:
        footprint.add(obj, reach.depth)
    if footprint.reach is not reach:
        return measure(me, site, footprint.reach, reads, writes, world)
    if me.heap.searched:
        for obj, _ in footprint.changed:
            footprint.note_change(obj, reads[1:])
    if world is not None:
        footprint.add_world(world)
    return footprint
