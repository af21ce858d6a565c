"""Attribute access, whether by a dot or by `getattr` and its relatives."""

import weakref
from types import FunctionType, GetSetDescriptorType, MemberDescriptorType, ModuleType
from typing import Any

from latchwork.instrumentation import discovery, footprint
from latchwork.memory import thread_locals
from latchwork.memory.access import read_attribute, touch, write_attribute
from latchwork.memory.kinds import (
    CLASS,
    EXTERNAL,
    KINDS,
    LOCAL,
    OBJECT,
    OPAQUE,
    class_attribute,
    is_a,
)
from latchwork.memory.sharing import SHARING
from latchwork.scheduler.step import WHOLE, Site
from latchwork.scheduler.strand import Strand

_STAND_INS = {super, *weakref.ProxyTypes}


def _behind(obj: Any) -> Any:
    """The object whose attributes a `super` or a weak proxy stands for."""
    if type(obj) is super:
        return vars(super)["__self__"].__get__(obj)
    try:
        return obj.__getattribute__.__self__
    except (ReferenceError, AttributeError):
        return None


def _prepare_descriptors(cls: type, name: str) -> None:
    for members in KINDS[cls].members:
        member = members.get(name)
        # A plain method waits until it is called.
        if member is not None and type(member) is not FunctionType:
            discovery.prepare_member(member)


def read(me: Strand, site: Site, obj: Any, name: str) -> None:
    if type(obj) in _STAND_INS:
        obj = _behind(obj)
    cls = type(obj)
    kind, field = discovery.meet(cls), SHARING.field(name)
    family = kind.family
    if cls not in field.plain_types:
        _prepare_descriptors(cls, name)
        member = class_attribute(cls, name)
        if family is CLASS:
            _prepare_descriptors(obj, name)
        elif family is LOCAL:
            thread_locals.note_use(me, obj)
        elif name == "__dict__":
            me.heap.expose(obj)
        elif type(member) is property and type(member.fget) is not FunctionType:
            footprint.perform(me, site, footprint.GETTER, (obj, member.fget))
            return
        elif family in (OPAQUE, EXTERNAL) and is_a(
            member, GetSetDescriptorType | MemberDescriptorType
        ):
            footprint.perform(me, site, footprint.SIZE, (obj,))
            return
        elif is_a(obj, ModuleType) and name not in (namespace := kind.namespace(obj) or {}):
            discovery.prepare_member(namespace.get("__getattr__"))
        else:
            SHARING.mark_plain(field, cls)
    if field and me.recording and (family is OBJECT or family is CLASS or kind.has_attributes):
        read_attribute(me, site, obj, name, field.on_class)


def write(me: Strand, site: Site, obj: Any, name: str, value: object = None) -> None:
    if type(obj) in _STAND_INS:
        obj = _behind(obj)
    cls, field = type(obj), SHARING.field(f"{name} =")
    if cls not in field.plain_types:
        kind = discovery.meet(cls)
        _prepare_descriptors(cls, name)
        if name == "__dict__" and is_a(value, dict):
            write_attribute(me, site, obj, name)
            me.heap.rename(obj, value)
            return
        if name == "__class__" and me.recording:
            # Any attribute may now mean something else.
            me.heap.namespaces.add(me.heap.name(obj))
            touch(me, site, me.heap.name(obj), WHOLE, True)
        if kind.family is LOCAL:
            thread_locals.note_use(me, obj)
        elif kind.family is not CLASS and name not in ("__class__", "__dict__"):
            SHARING.mark_plain(field, cls)
        elif discovery.callable_member(value):
            discovery.prepare_member(value)
    write_attribute(me, site, obj, name)
