"""What the methods that are written in C do to their owners and arguments."""

import io
import sys
import weakref
from contextvars import Context
from types import CoroutineType, MappingProxyType
from typing import Any

from latchwork.instrumentation import attributes, discovery
from latchwork.instrumentation.accounting import perform
from latchwork.instrumentation.effects import (
    Arguments,
    access_attribute,
    change,
    get_item,
    meet_key,
    note_outside,
)
from latchwork.instrumentation.footprint import BUFFERS
from latchwork.instrumentation.reach import (
    EXTENSION,
    GRAPH,
    ITEMS,
    LIBRARY,
    NESTED,
    NEXT,
    PATH,
    QUERY,
    SIZE,
    TEMPLATE,
    TOP,
)
from latchwork.memory import deaths
from latchwork.memory.access import (
    access_item,
    note_unsaved,
    save_contents,
    touch_all,
)
from latchwork.memory.flags import DEATHS_MATTER
from latchwork.memory.kinds import (
    ATOMS,
    DICT,
    EXTERNAL,
    GENERATOR,
    ITERATOR,
    LIST,
    OPAQUE,
    SET,
    VALUE,
    Kind,
    is_a,
)
from latchwork.scheduler import frames
from latchwork.scheduler.step import FOREVER, FUTURES, WHOLE, WORLD, Access, Site
from latchwork.scheduler.strand import Strand

_BUFFERED = io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom
_OUTSIDE_MODULES = {"_socket", "_ssl", "select"}

_KEYED_READS = {"get", "__getitem__", "__contains__"}
_KEYED_WRITES = {"setdefault", "__setitem__", "add"}
_KEYED_REMOVALS = {"pop", "__delitem__", "discard", "remove"}
_LAZY_METHODS = {"keys", "values", "items", "__iter__", "__reversed__", "__class_getitem__"}
SIMPLE_WRITES = {"append", "appendleft", "pop", "popleft", "insert", "clear", "reverse", "rotate"}
_READ_METHODS = {
    *("copy", "count", "index", "get", "union", "intersection", "difference", "isdisjoint"),
    *("issubset", "issuperset", "symmetric_difference", "decode", "find", "startswith", "endswith"),
    *("__getitem__", "__contains__", "__len__", "__repr__", "__eq__", "__ne__", "__copy__"),
    *("getvalue", "tell", "done", "cancelled", "result", "exception", "cancelling", "getstate"),
}
_ATTRIBUTE_METHODS = {
    "__getattribute__": attributes.read,
    "__setattr__": attributes.write,
    "__delattr__": attributes.delete,
}
_SHOW_EARLIER_EXECUTIONS = {"__subclasses__", "cache_info"}
_READ_ATTRIBUTES = {"__reduce_ex__", "__reduce__", "__getstate__"}


def of_method(me: Strand, site: Site, kind: Kind, owner: Any, name: str, args: Arguments) -> None:
    family = kind.family
    if name in _ATTRIBUTE_METHODS:
        access_attribute(me, site, _ATTRIBUTE_METHODS[name], (owner, *args))
    elif family is LIST or family is DICT or family is SET:
        _of_container_method(me, site, kind, owner, name, args)
    elif family is ITERATOR or family is GENERATOR:
        perform(me, site, NEXT, (owner,))
    elif kind.native.__module__ == "_asyncio":
        _of_future_method(me, site, owner, name)
    elif kind.native is Context:
        perform(me, site, SIZE, (owner,))
    elif family is OPAQUE or family is EXTERNAL:
        if kind.native.__module__ in _OUTSIDE_MODULES:
            note_outside(me, f"{kind.native.__name__}.{name}")
        if name in ("write", "writelines", "flush", "close", "__exit__") and is_a(owner, _BUFFERED):
            deaths.follow_file(me, owner, name.startswith("write"))
        if name == "close" and kind.weak and family is EXTERNAL:
            me.heap.journal.closed[id(owner)] = weakref.ref(owner)
        filled = [arg for arg in args if "into" in name]
        if name in _READ_METHODS:
            perform(me, site, QUERY, (owner, *args))
        else:
            module = kind.native.__module__
            reach = LIBRARY if module in sys.stdlib_module_names else EXTENSION
            reach = GRAPH if kind.native_name == "_pickle.Pickler" else reach
            perform(me, site, reach, args, (owner, *filled))
    elif name in ("format", "format_map") and is_a(owner, str):
        perform(me, site, PATH if _has_long_path(owner) else TEMPLATE, args)
    elif name in _SHOW_EARLIER_EXECUTIONS:
        note_unsaved(me, WORLD, WORLD)
        perform(me, site, NESTED, (owner,))
    elif name in _READ_ATTRIBUTES or kind.native_name == "decimal.Context":
        perform(me, site, LIBRARY, (owner, *args))
    elif name == "add_note" and is_a(owner, BaseException):
        attributes.write(me, site, owner, "__notes__")
        perform(me, site, TOP, (), (vars(owner).get("__notes__"),))
    elif name == "pack_into":
        perform(me, site, TOP, (), args[:1])
    elif name in ("__get__", "__set__", "__delete__") and kind.family is VALUE:
        access = attributes.read if name == "__get__" else attributes.write
        access_attribute(me, site, access, (*args[:1], owner.__name__))
    elif name in ("__get__", "__set__", "__delete__"):
        discovery.prepare_member(owner)
    elif kind.native.__name__ == "ReferenceType":
        if DEATHS_MATTER and name == "__call__" and frames.called_by_user():
            deaths.look(me, owner)
    elif kind.native is CoroutineType:  # driven by hand
        me.age_objects()
        me.last_aged = FOREVER  # whoever drives it next gets at its variables, with no record
        if me.probe is not None:
            me.probe.changed = True
        perform(me, site, NESTED, args)
    elif name == "__init__" or name == "__new__" or kind.native.__module__ == "_contextvars":
        if name in ("set", "reset") and me.context is not None:
            change(me, site, me.context)
        if name == "set":
            me.age_objects()  # a context may be shared, and its writes are not recorded
            if me.probe is not None:
                me.probe.changed = True
    elif kind.native.__module__ in ("re", "operator"):
        perform(me, site, LIBRARY if "sub" in name or "call" in name else TOP, (*args, owner))
    elif type(owner) not in ATOMS or not ATOMS.issuperset(map(type, args)):
        perform(me, site, NESTED, (owner, *args))


def _has_long_path(template: str) -> bool:
    fields = (part.partition("}")[0].partition(":")[0] for part in str.split(template, "{")[1:])
    return any(field.count(".") > 1 for field in fields)


def _of_container_method(
    me: Strand, site: Site, kind: Kind, owner: Any, name: str, args: Arguments
) -> None:
    if name in _LAZY_METHODS:
        return
    if kind.family is not LIST and args:
        removes = name in _KEYED_REMOVALS
        if name == "__getitem__":
            get_item(me, site, kind, owner, args[0])
            return
        if removes or name in _KEYED_WRITES or name in _KEYED_READS:
            meet_key(args[0])
            access_item(me, site, owner, args[0], name not in _KEYED_READS, removes)
            return
    if name in SIMPLE_WRITES and kind.family is LIST and kind.native not in BUFFERS:
        change(me, site, owner)
    elif name in _READ_METHODS:
        perform(me, site, TOP if name in ("copy", "__len__") else NESTED, (owner, *args))
    elif name == "update" and len(args) == 1 and type(args[0]) in (dict, MappingProxyType):
        perform(me, site, ITEMS, args, (owner,))
    elif name in ("sort", "remove") or (name == "update" and kind.family is DICT):
        perform(me, site, NESTED, args if name == "update" else (owner, *args), (owner,))
    elif name in ("__setitem__", "__delitem__", "move_to_end"):
        perform(me, site, TOP, args[1:2] if args and type(args[0]) is slice else (), (owner,))
    else:
        perform(me, site, ITEMS, args, (owner,))


def _of_future_method(me: Strand, site: Site, future: Any, name: str) -> None:
    if name.startswith("get_"):
        return
    write, loop = name not in _READ_METHODS, future._loop
    futures = [future]
    while name == "cancel" and (inner := getattr(futures[-1], "_fut_waiter", None)) is not None:
        futures.append(inner)
    names = list(map(me.heap.name, futures))
    if me.recording:
        accesses: list[Access] = [(known, WHOLE, write) for known in names]
        # Its loop may await or finish it in any callback, with no record.
        if me.loop is not loop and hasattr(loop, "task_register"):
            if write or frames.called_by_user():
                accesses.append((me.heap.name(loop), FUTURES, write))
        touch_all(me, site, accesses)
    for known, changed in zip(names, futures, strict=True) if write else ():
        if known < 0 or me.probe is not None:
            save_contents(me, changed, known)
