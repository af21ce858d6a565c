"""Attribute access, whether by a dot or by `getattr` and its relatives."""

import weakref
from types import (
    FunctionType,
    GetSetDescriptorType,
    MemberDescriptorType,
    MethodDescriptorType,
    MethodType,
    ModuleType,
    WrapperDescriptorType,
)
from typing import Any

from latchwork.instrumentation import accounting, discovery, exempt
from latchwork.instrumentation.reach import GETTER, SIZE
from latchwork.memory import deaths, thread_locals, unseen
from latchwork.memory.access import (
    access_item,
    is_private,
    journals,
    read_attribute,
    touch,
    touch_all,
    write_attribute,
)
from latchwork.memory.flags import UNSHARED_PRIMITIVES
from latchwork.memory.kinds import (
    CLASS,
    DICT,
    EXTERNAL,
    GENERATOR,
    KINDS,
    LOCAL,
    OBJECT,
    OPAQUE,
    Kind,
    class_attribute,
    is_a,
    is_special,
)
from latchwork.memory.sharing import SHARING
from latchwork.scheduler import frames
from latchwork.scheduler.step import CLASSES, WHOLE, Access, Site
from latchwork.scheduler.strand import Strand

_STAND_INS = {super, MethodType, *weakref.ProxyTypes}
_C_METHODS = (MethodDescriptorType, WrapperDescriptorType)
_CHANGE_WHAT_IT_IS = ("__class__", "__dict__", "default_factory")
_SET_BY_RAISE = ("__suppress_context__", "__cause__", "__context__", "__traceback__")
_SHAPE_ITS_CALLS = ("__code__", "__defaults__", "__kwdefaults__")


def _behind(me: Strand, site: Site, obj: Any) -> Any:
    """The object whose attributes a `super`, a bound method or a weak proxy stands for."""
    if type(obj) is super:
        return vars(super)["__self__"].__get__(obj)
    if type(obj) is MethodType:
        return obj.__func__
    if me.recording:
        touch(me, site, *deaths.LOOKS)
    return deaths.behind_proxy(me.heap, obj)


def raises_of(me: Strand, error: object) -> int:
    """A name for what `raise` sets, apart from the exception's other state."""
    name = me.heap.name(error)
    return name + (1 << 62 if name > 0 else -1 << 62)


def _look_at_raises(me: Strand, site: Site, error: object) -> None:
    """Raising it in two threads commutes, unless the program can tell which came last."""
    if not is_private(me, site, error, False) and frames.called_by_user():
        me.heap.order_seen.add(name := raises_of(me, error))
        touch(me, site, name, WHOLE, False)


def _prepare_descriptors(cls: type, name: str) -> None:
    for members in KINDS[cls].members:
        member = members.get(name)
        # A plain method waits until it is called.
        if member is not None and type(member) is not FunctionType:
            discovery.prepare_member(member)


def _forwards_to_items(kind: Kind, special: str) -> bool:
    """As in `class Record(dict): __getattr__ = dict.get`."""
    method: Any = class_attribute(kind.cls, special) if kind.family is DICT else None
    return type(method) in _C_METHODS and method.__name__ != special


def read(me: Strand, site: Site, obj: Any, name: str) -> None:
    if type(obj) in _STAND_INS:
        obj = _behind(me, site, obj)
    cls = type(obj)
    kind, field = discovery.meet(cls), SHARING.field(name)
    family = kind.family
    is_state = family is OBJECT or family is CLASS or kind.has_attributes
    if not (obj in field.plain_classes if family is CLASS else cls in field.plain_types):
        _prepare_descriptors(cls, name)
        member = class_attribute(cls, name)
        if family is CLASS and name == "__dict__":
            if me.recording:
                touch(me, site, CLASSES, WHOLE, False)
            return
        if member is None and _forwards_to_items(kind, "__getattr__"):
            if me.recording:
                access_item(me, site, obj, name, False)
            return
        if family is CLASS:
            _prepare_descriptors(obj, name)
            if kind.met:
                SHARING.mark_plain(field, obj, field.plain_classes)
        elif family is LOCAL:
            thread_locals.note_use(me, obj)
        elif name == "__dict__":
            me.heap.expose(obj)
        elif type(member) is property and type(member.fget) is not FunctionType:
            accounting.perform(me, site, GETTER, (obj, member.fget))
            return
        elif family in (OPAQUE, EXTERNAL, GENERATOR) and is_a(
            member, GetSetDescriptorType | MemberDescriptorType
        ):
            accounting.perform(me, site, SIZE, (obj,))
            return
        elif is_a(obj, ModuleType) and name not in (namespace := kind.namespace(obj) or {}):
            discovery.prepare_member(namespace.get("__getattr__"))
        elif cls is FunctionType and name == "__kwdefaults__":
            if frames.called_by_user():  # it may go on to change that dictionary
                unseen.change_function(me, obj)
        elif name in _SET_BY_RAISE and is_a(obj, BaseException):
            _look_at_raises(me, site, obj)
        elif not kind.met:
            pass  # each look-up must go on record
        elif field and is_state:
            SHARING.mark_plain(field, cls, field.plain_types)
        else:
            SHARING.mark_plain(field, cls, field.plain_types, field.quiet_types)
    if field and me.recording and is_state:
        read_attribute(me, site, obj, name, field.on_class)


def write(me: Strand, site: Site, obj: Any, name: str, value: Any = None) -> None:
    if type(obj) in _STAND_INS:
        obj = _behind(me, site, obj)
    cls, field = type(obj), SHARING.field(f"{name} =")
    if cls not in field.plain_types:
        kind = discovery.meet(cls)
        _prepare_descriptors(cls, name)
        if name in _CHANGE_WHAT_IT_IS:
            me.age_objects()
        if _forwards_to_items(kind, "__setattr__"):
            access_item(me, site, obj, name, True)
            return
        if name in ("__class__", "__dict__") and me.recording:
            # Any attribute may now mean something else.
            names = [me.heap.name(obj)]
            if name == "__dict__" and is_a(value, dict):
                names.append(me.heap.name(value))
            me.heap.namespaces.update(names)
            accesses: list[Access] = [(known, WHOLE, True) for known in names]
            # So may its special methods, and what `isinstance` says of it.
            for each in (cls, value) if name == "__class__" else ():
                if is_a(each, type):
                    discovery.special_method_changes(me, each)
                    accesses.append((me.heap.name(each), unseen.SPECIAL_METHODS, True))
            touch_all(me, site, accesses)
        if name == "__dict__" and is_a(value, dict):
            write_attribute(me, site, obj, name)
            me.heap.rename(obj, value)
            return
        if kind.family is LOCAL:
            thread_locals.note_use(me, obj)
        elif cls is FunctionType and name in _SHAPE_ITS_CALLS:
            unseen.change_function(me, obj)
        elif kind.family is CLASS or name in _CHANGE_WHAT_IT_IS:
            if discovery.callable_member(value):
                discovery.prepare_member(value)
            if kind.family is CLASS and is_special(name):
                discovery.special_method_changes(me, obj)
        elif name in _SET_BY_RAISE and is_a(obj, BaseException):
            _look_at_raises(me, site, obj)
        elif cls in exempt.PRIMITIVES:  # from outside, so it may now hold anything
            UNSHARED_PRIMITIVES.pop(id(obj), None)
        elif kind.met:
            SHARING.mark_plain(field, cls, field.plain_types)
    write_attribute(me, site, obj, name)


def delete(me: Strand, site: Site, obj: Any, name: str) -> None:
    kind = KINDS[type(obj)]
    if _forwards_to_items(kind, "__delattr__"):
        access_item(me, site, obj, name, True, removes=True)
        return
    write(me, site, obj, name)
    # Putting back just the one attribute would put it last. A module must never be left empty.
    if (namespace := kind.namespace(obj)) is not None and not is_a(obj, ModuleType):
        for journal in journals(me, me.heap.name(obj)):
            journal.save_contents(namespace)
