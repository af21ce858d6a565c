"""What the functions and methods that are written in C do to their arguments."""

import io
import sys
from collections import defaultdict
from contextvars import Context
from types import CoroutineType, MappingProxyType
from typing import Any

from latchwork.instrumentation import attributes, discovery
from latchwork.instrumentation.accounting import perform
from latchwork.instrumentation.footprint import BUFFERS
from latchwork.instrumentation.reach import (
    ANY_ORDER,
    EXTENSION,
    FACTORY,
    GETTER,
    GRAPH,
    ITEMS,
    LAZY,
    LIBRARY,
    LOOK_UP,
    MEMBERS,
    NESTED,
    NEXT,
    PATH,
    QUERY,
    SIZE,
    TEMPLATE,
    TOP,
    Reach,
)
from latchwork.memory import deaths
from latchwork.memory.access import (
    access_item,
    comes_again,
    note_unsaved,
    save_contents,
    touch,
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
from latchwork.memory.memos import Memo
from latchwork.scheduler import frames
from latchwork.scheduler.step import FOREVER, FUTURES, WHOLE, WORLD, Access, Site
from latchwork.scheduler.strand import Strand

Arguments = tuple[Any, ...]  # positional arguments, then the values of keyword arguments


def _names(module: str, names: str) -> set[str]:
    return {f"{module}.{name}" for name in names.split()}


_LOOK_ONLY = _names(
    "builtins",
    "type isinstance issubclass callable super object range slice hash property staticmethod "
    "classmethod locals __build_class__ compile aiter",
) | _names("posix", "fspath getpid getuid geteuid cpu_count strerror sched_getaffinity")
_LOOK_ONLY |= {"functools.partial", "types.SimpleNamespace", "weakref.ReferenceType"}
_REACH: dict[str, Reach] = {
    **dict.fromkeys(_names("builtins", "len bool iter reversed enumerate zip map filter"), SIZE),
    **dict.fromkeys(_names("builtins", "next anext"), NEXT),
    **dict.fromkeys(_names("builtins", "list tuple"), TOP),
    **dict.fromkeys(_names("builtins", "set frozenset"), MEMBERS),
    **dict.fromkeys(_names("builtins", "any all"), ANY_ORDER),
    **dict.fromkeys(("collections.deque", "_io.BytesIO", "_io.StringIO"), TOP),
    **dict.fromkeys(("_pickle.dumps", "_pickle.dump", "marshal.dumps"), GRAPH),
    "builtins.dir": GETTER,
    "_operator.getitem": LOOK_UP,
}
_CHANGE_FIRST_ARGUMENT = (
    _names("_operator", "setitem delitem iadd iand iconcat imul ior isub ixor")
    | _names("_bisect", "insort_left insort_right")
    | {"_collections._count_elements", "_weakref._remove_dead_weakref"}
)
# These call back only through their arguments.
_PREDICTABLE_MODULES = {
    *("builtins", "math", "cmath", "itertools", "_operator", "operator", "_functools"),
    *("collections", "_collections", "_bisect", "_contextvars", "_asyncio", "_weakref", "sys"),
}
_WORLD_MODULES = {"posix", "nt", "io", "_io", "fcntl", "_sqlite3", "_socket", "select"}
_BUFFERED = io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom
_OPEN_TEXT = {"io.open", "_io.open", "_io.TextIOWrapper"}
_WORLD_READS = _names("posix", "stat lstat fstat listdir scandir getcwd access readlink")
# Settings of the whole process that C code keeps, and whether each function may change one.
_SETTINGS = {
    **dict.fromkeys(("gc.isenabled", "gc.get_threshold", "_locale.localeconv"), False),
    **dict.fromkeys(_names("sys", "getrecursionlimit getswitchinterval"), False),
    **dict.fromkeys(_names("gc", "enable disable set_threshold"), True),
    **dict.fromkeys(_names("sys", "setrecursionlimit setswitchinterval"), True),
    **dict.fromkeys(_names("_csv", "field_size_limit register_dialect unregister_dialect"), True),
    **dict.fromkeys(("_locale.setlocale", "time.tzset"), True),
}
_OUTSIDE_FUNCTIONS = _names("posix", "fork system posix_spawn posix_spawnp pipe pipe2") | {
    "_posixsubprocess.fork_exec",
    "select.select",
}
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
_ATTRIBUTE_FUNCTIONS = {
    "builtins.getattr": attributes.read,
    "builtins.hasattr": attributes.read,
    "builtins.setattr": attributes.write,
    "builtins.delattr": attributes.delete,
}
_SHOW_EARLIER_EXECUTIONS = {"__subclasses__", "cache_info"}
_READ_ATTRIBUTES = {"__reduce_ex__", "__reduce__", "__getstate__"}


def of_function(me: Strand, site: Site, name: str, args: Arguments) -> None:
    module = name.rpartition(".")[0]
    reach = _REACH.get(name)
    if reach is not None:
        if not ATOMS.issuperset(map(type, args)):
            perform(me, site, reach, args)
    elif name in _LOOK_ONLY:
        for arg in args:
            discovery.meet(type(arg))
            if is_a(arg, type):
                discovery.meet(arg)
            elif name == "weakref.ReferenceType":
                discovery.prepare_weak_callback(arg)
    elif name in _ATTRIBUTE_FUNCTIONS:
        _access_attribute(me, site, _ATTRIBUTE_FUNCTIONS[name], args)
    elif name == "builtins.vars":
        for obj in args:
            attributes.read(me, site, obj, "__dict__")
    elif name == "_warnings.warn" and (warnings := sys.modules.get("warnings")):
        attributes.read(me, site, warnings, "filters")
        perform(me, site, LIBRARY, (*args, vars(warnings).get("filters")))
    elif name == "builtins.globals":
        me.heap.namespaces.add(
            me.heap.name((frames.outside_engine(sys._getframe()) or sys._getframe()).f_globals)
        )
    elif name == "builtins.__import__":
        look_at_modules(me, site)
    elif name in _SETTINGS:
        perform(me, site, LIBRARY, args, world=_SETTINGS[name])
    elif name == "posix.urandom":
        perform(me, site, LIBRARY, ())
    elif name == "builtins.print":
        attributes.read(me, site, sys, "stdout")
        perform(me, site, NESTED, (*args, sys.stdout))
    elif name == "builtins.sorted" and len(args) == 1:
        perform(me, site, ANY_ORDER, args)
    elif module == "_heapq" or name in _CHANGE_FIRST_ARGUMENT:
        perform(me, site, LAZY if module == "_heapq" else NESTED, args, args[:1])
    elif module in _PREDICTABLE_MODULES:
        if not ATOMS.issuperset(map(type, args)):
            perform(me, site, NESTED, args)
    elif module in _WORLD_MODULES or name in _OUTSIDE_FUNCTIONS:
        if name in _OUTSIDE_FUNCTIONS or name.startswith("_socket.get"):
            _note_outside(me, name)
        if name in _OPEN_TEXT:
            me.heap.release_files()
            discovery.prepare_codecs()
        perform(me, site, LIBRARY, args, world=name not in _WORLD_READS)
    elif module.partition(".")[0] in sys.stdlib_module_names:
        perform(me, site, LIBRARY, args, [arg for arg in args if "_into" in name])
    else:
        perform(me, site, EXTENSION, args)


def of_method(me: Strand, site: Site, kind: Kind, owner: Any, name: str, args: Arguments) -> None:
    family = kind.family
    if name in _ATTRIBUTE_METHODS:
        _access_attribute(me, site, _ATTRIBUTE_METHODS[name], (owner, *args))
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
            _note_outside(me, f"{kind.native.__name__}.{name}")
        if name in ("write", "writelines", "close", "__exit__") and is_a(owner, _BUFFERED):
            deaths.follow_file(me, owner, name.startswith("write"))
        if name == "close" and me.heap.name(owner) < 0:
            me.heap.journal.closed[id(owner)] = owner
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
        _access_attribute(me, site, access, (*args[:1], owner.__name__))
    elif name in ("__get__", "__set__", "__delete__"):
        discovery.prepare_member(owner)
    elif kind.native.__name__ == "ReferenceType":
        if DEATHS_MATTER and name == "__call__" and frames.called_by_user():
            deaths.look(me)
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


def _access_attribute(me: Strand, site: Site, access: Any, args: Arguments) -> None:
    if len(args) >= 2 and is_a(args[1], str):
        access(
            me,
            site,
            args[0],
            str.__str__(args[1]),
            *args[2 : 3 if access is attributes.write else 2],
        )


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


def change(me: Strand, site: Site, obj: object) -> None:
    name = me.names.get(id(obj)) or me.heap.adopt(obj)
    if me.recording:
        touch(me, site, name, WHOLE, True)
    if name in me.heap.searched:
        del me.heap.searched[name]
    if name < 0 or me.probe is not None:
        save_contents(me, obj, name)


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


def meet_key(key: Any) -> None:
    if type(key) not in ATOMS:
        discovery.meet(type(key))
        if is_a(key, tuple):
            for part in tuple.__iter__(key):
                meet_key(part)


def get_item(me: Strand, site: Site, kind: Kind, container: Any, key: object) -> bool:
    """Returns whether the look-up can touch nothing but the container."""
    meet_key(key)
    factory = None
    if kind.native is defaultdict:
        factory = vars(defaultdict)["default_factory"].__get__(container)
    if factory is None:
        if me.recording:
            access_item(me, site, container, key, False)
    elif is_a(factory, type) and factory.__module__ == "builtins":
        access_item(me, site, container, key, True)
    else:
        # The factory runs between the failed look-up and the store.
        discovery.prepare_member(factory)
        perform(me, site, FACTORY, (factory,), (container,))
        return False
    return True


def look_at_size(me: Strand, site: Site, last: Memo, container: object) -> None:
    if me.recording:
        touch(me, site, me.names.get(id(container)) or me.heap.adopt(container), WHOLE, False)
    if comes_again(me, site, last, 0):
        last.hold(container)


def look_at_modules(me: Strand, site: Site) -> None:
    if me.recording:
        touch(me, site, me.heap.name(sys.modules), WHOLE, False)


def _note_outside(me: Strand, name: str) -> None:
    if not me.execution.outside:
        me.execution.outside = True
        place = frames.place(sys._getframe())
        me.execution.gap = f"{name} at {place} is outside the model: a real socket, pipe or process"
