"""What the functions that are written in C do to their arguments."""

import sys
from collections import defaultdict
from typing import Any

from latchwork.instrumentation import attributes, discovery
from latchwork.instrumentation.accounting import perform
from latchwork.instrumentation.reach import (
    ANY_ORDER,
    EXTENSION,
    FACTORY,
    GETTER,
    GRAPH,
    LAZY,
    LIBRARY,
    LOOK_UP,
    MEMBERS,
    NESTED,
    NEXT,
    SIZE,
    TOP,
    Reach,
)
from latchwork.memory.access import (
    access_item,
    comes_again,
    save_contents,
    touch,
)
from latchwork.memory.kinds import (
    ATOMS,
    Kind,
    is_a,
)
from latchwork.memory.memos import Memo
from latchwork.scheduler import frames
from latchwork.scheduler.step import WHOLE, Site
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
_ATTRIBUTE_FUNCTIONS = {
    "builtins.getattr": attributes.read,
    "builtins.hasattr": attributes.read,
    "builtins.setattr": attributes.write,
    "builtins.delattr": attributes.delete,
}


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
        access_attribute(me, site, _ATTRIBUTE_FUNCTIONS[name], args)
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
            note_outside(me, name)
        if name in _OPEN_TEXT:
            me.heap.release_files()
            discovery.prepare_codecs()
        perform(me, site, LIBRARY, args, world=name not in _WORLD_READS)
    elif module.partition(".")[0] in sys.stdlib_module_names:
        perform(me, site, LIBRARY, args, [arg for arg in args if "_into" in name])
    else:
        perform(me, site, EXTENSION, args)


def access_attribute(me: Strand, site: Site, access: Any, args: Arguments) -> None:
    if len(args) >= 2 and is_a(args[1], str):
        access(
            me,
            site,
            args[0],
            str.__str__(args[1]),
            *args[2 : 3 if access is attributes.write else 2],
        )


def change(me: Strand, site: Site, obj: object) -> None:
    name = me.names.get(id(obj)) or me.heap.adopt(obj)
    if me.recording:
        touch(me, site, name, WHOLE, True)
    if name in me.heap.searched:
        del me.heap.searched[name]
    if name < 0 or me.probe is not None:
        save_contents(me, obj, name)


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


def note_outside(me: Strand, name: str) -> None:
    if not me.execution.outside:
        me.execution.outside = True
        place = frames.place(sys._getframe())
        me.execution.gap = f"{name} at {place} is outside the model: a real socket, pipe or process"
