"""Sorts types by how C code reads and changes their instances."""

import _thread
import array
import builtins
import collections
import enum
import sys
import types
from itertools import filterfalse
from typing import Any

from latchwork.scheduler.strand import call_unobserved


class Family(enum.Enum):
    VALUE = enum.auto()  # never changes, or changes only through a model
    TUPLE = enum.auto()  # never changes, but holds things that may
    OBJECT = enum.auto()  # its state is its attributes
    CLASS = enum.auto()
    LOCAL = enum.auto()  # private to each thread
    LIST = enum.auto()
    DICT = enum.auto()
    SET = enum.auto()
    VIEW = enum.auto()  # shows another object: dictionary views, proxies, bound callables
    ITERATOR = enum.auto()  # a view with a position
    GENERATOR = enum.auto()
    OPAQUE = enum.auto()  # state inside a C object
    EXTERNAL = enum.auto()  # state that other objects may share: files, sockets, extensions


VALUE, TUPLE, OBJECT, CLASS, LOCAL, LIST, DICT, SET, VIEW, ITERATOR, GENERATOR, OPAQUE, EXTERNAL = (
    Family
)
CONTAINERS = (LIST, DICT, SET)

ATOMS = frozenset({int, float, str, bytes, bool, type(None), complex, range, slice, type(...)})
SCALARS = ATOMS - {slice}
LOCKS = (_thread.LockType, _thread.RLock)

_BY_BASE: tuple[tuple[Any, Family], ...] = (
    ((*ATOMS, *LOCKS, types.CodeType, types.FrameType, types.TracebackType), VALUE),
    ((types.GenericAlias, types.UnionType, types.CoroutineType, type(NotImplemented)), VALUE),
    ((types.MethodDescriptorType, types.WrapperDescriptorType, types.GetSetDescriptorType), VALUE),
    ((types.MemberDescriptorType, types.ClassMethodDescriptorType), VALUE),
    ((tuple, frozenset), TUPLE),
    (type, CLASS),
    (_thread._local, LOCAL),
    ((list, collections.deque, bytearray, array.array), LIST),
    (dict, DICT),
    (set, SET),
    ((types.GeneratorType, types.AsyncGeneratorType), GENERATOR),
    ((BaseException, types.FunctionType, types.ModuleType, types.SimpleNamespace), OBJECT),
    ((types.CellType, super, property, staticmethod, classmethod), OBJECT),
)
_VALUE_MODULES = {"datetime", "decimal", "re", "_struct", "typing", "zoneinfo", "_contextvars"}
_VIEW_MODULES = {"builtins", "itertools", "collections", "_collections", "functools", "operator"}
_EXTERNAL_MODULES = {"_io", "_socket", "_ssl", "sqlite3", "mmap", "select", "_ctypes", "_dbm"}
# The interpreter's own classes that look like an extension's.
_CAPITALISED = {
    *("NoneType", "NotImplementedType", "PyCapsule", "FrameLocalsProxy", "TaskStepMethWrapper"),
}
_IDENTITY = "latchwork.memory.identity"
_IMMUTABLE_TYPE = 1 << 8
_HEAP_TYPE = 1 << 9


def is_a(obj: object, kinds: Any) -> bool:
    """As `isinstance`, which may run a `__class__` property of the code under test."""
    return issubclass(type(obj), kinds)


def is_python_class(cls: type) -> bool:
    if cls.__flags__ & (_HEAP_TYPE | _IMMUTABLE_TYPE) != _HEAP_TYPE:
        return False
    # Some extensions make mutable heap types, but those bring constructors or methods in C.
    return not any(
        is_a(member, types.MethodDescriptorType | types.WrapperDescriptorType)
        and member.__objclass__ is cls
        for member in vars(cls).values()
    ) and not (
        type(new := vars(cls).get("__new__")) is types.BuiltinFunctionType and new.__self__ is cls
    )


def is_special(name: object) -> bool:
    return type(name) is str and name.startswith("__") and name.endswith("__")


def is_bound_in_c(obj: Any) -> bool:
    """As `items.append` is."""
    return is_a(obj, types.BuiltinFunctionType | types.MethodWrapperType) and (
        type(obj.__self__) is not types.ModuleType
    )


def is_our_hash(hasher: object) -> bool:
    return type(hasher) is types.FunctionType and hasher.__module__ == _IDENTITY


def class_attribute(cls: type, name: str) -> Any:
    for members in KINDS[cls].members:
        if name in members:
            return members[name]
    return None


def _is_extension(native: type) -> bool:
    module, name = native.__module__, native.__name__
    if module == "builtins":  # which a class that names no module gets, as PyO3's do by default
        return name[:1].isupper() and name not in vars(builtins) and name not in _CAPITALISED
    return module.partition(".")[0] not in sys.stdlib_module_names


def _family(cls: type, native: type) -> Family:
    for bases, family in _BY_BASE:
        if issubclass(cls, bases):
            return family
    module, name = native.__module__, native.__name__
    if _is_extension(native):
        return EXTERNAL
    if native is object or name in ("Generic", "_IOBase", "_RawIOBase", "_TextIOBase"):
        return OBJECT
    if name == "unpack_iterator":
        return ITERATOR
    if (module, name) == ("decimal", "Context"):
        return OBJECT
    if name == "Context" and module == "_contextvars":
        return OPAQUE
    if module in _VALUE_MODULES or name == "ReferenceType":
        return VALUE
    if module in _VIEW_MODULES or module == "weakref":
        return ITERATOR if hasattr(native, "__next__") and module != "weakref" else VIEW
    if name in ("StringIO", "BytesIO"):
        return OPAQUE
    if module in _EXTERNAL_MODULES:
        return EXTERNAL
    return OPAQUE


class Kind:
    """What is known about one type. Hooks ask this, since a metaclass can make asking run code."""

    def __init__(self, cls: type) -> None:
        self.cls = cls
        # The first base written in C.
        self.native: Any = next(base for base in cls.__mro__ if not is_python_class(base))
        self.family = _family(cls, self.native)
        self.weak = bool(cls.__weakrefoffset__)
        self.members = [vars(base) for base in cls.__mro__]
        self.mutable_members = [vars(b) for b in cls.__mro__ if not b.__flags__ & _IMMUTABLE_TYPE]
        self.name = f"{cls.__module__}.{cls.__qualname__}"
        self.native_name = f"{self.native.__module__}.{self.native.__name__}"
        self.is_extension = _is_extension(self.native)
        self.has_attributes = bool(cls.__dictoffset__) or cls is not self.native
        # Asking the class would run a descriptor, and a mock's makes another mock.
        hashers = (members["__hash__"] for members in self.members if "__hash__" in members)
        self.hashes_by_address = next(filterfalse(is_our_hash, hashers)) is object.__hash__
        self.finalised = any(is_a(m.get("__del__"), types.FunctionType) for m in self.members)
        self.gives_items = cls is not self.native and any(
            is_a(members.get(name), types.FunctionType)
            for members in self.members
            for name in ("__iter__", "__next__", "__getitem__")
        )
        self.has_length = hasattr(self.native, "__len__")
        self.met = False  # the methods that run implicitly are instrumented
        self.delegates: list[Any] = []  # those of them that are bound to something else, in C
        self.is_plain = False  # it is met, and making one needs nothing but its `__init__`
        self._dict_slot = next(
            (
                slot
                for base in cls.__mro__
                if is_a(
                    slot := base.__dict__.get("__dict__"),
                    types.GetSetDescriptorType | types.MemberDescriptorType,
                )
            ),
            None,
        )

    def namespace(self, obj: object) -> dict[str, Any] | None:
        """The instance's own attributes, found without running any of its code."""
        if self._dict_slot is None or self.family in (CLASS, LOCAL):
            return None
        if self.is_extension:
            return call_unobserved(_own_dictionary, obj) if self.cls.__dictoffset__ else None
        found: dict[str, Any] = self._dict_slot.__get__(obj)
        return found


def _own_dictionary(obj: object) -> dict[str, Any]:
    """An extension's `__dict__` may be another object's, as a proxy's is."""
    import ctypes  # slow to load, and rarely needed

    get = ctypes.pythonapi.PyObject_GenericGetDict
    get.restype = ctypes.py_object
    found: dict[str, Any] = get(ctypes.py_object(obj), None)
    return found


class _Kinds(dict[type, Kind]):
    def __missing__(self, cls: type) -> Kind:
        if type.__dict__["__mro__"].__get__(cls) is None:
            return self[object]  # it is still being built
        kind = self[cls] = call_unobserved(Kind, cls)
        return kind


KINDS = _Kinds()
