"""Hooks before instructions that read or write variables, attributes and containers."""

import sys
from typing import Any

from latchwork.instrumentation import (
    attributes,
    discovery,
    effects,
    footprint,
)
from latchwork.instrumentation.footprint import perform
from latchwork.instrumentation.hooks import Hook
from latchwork.instrumentation.shortcuts import PLAIN_CONTAINERS
from latchwork.memory.access import access_item, journals, read_attribute, touch, write_attribute
from latchwork.memory.kinds import (
    ATOMS,
    CLASS,
    CONTAINERS,
    DICT,
    LIST,
    TUPLE,
    is_a,
)
from latchwork.memory.sharing import SHARING
from latchwork.scheduler.step import WHOLE, Site
from latchwork.scheduler.strand import here

_KEYS = frozenset({str, int})


def get_attribute(site: Site, name: str) -> Hook:
    field = SHARING.field(name)
    plain = field.plain_types

    def hook(obj: object) -> None:
        cls = type(obj)
        if cls in plain and (not field or cls in PLAIN_CONTAINERS):
            return
        me = here.strand
        if me is None:
            return
        if cls not in plain or field.on_class:
            attributes.read(me, site, obj, name)
        elif me.recording:
            known = me.names.get(id(obj))
            if known is None:
                attributes.read(me, site, obj, name)
            elif site.hot:
                read_attribute(me, site, obj, name, False)
            else:
                me.segment.add((known, name, False, site))

    return hook


def set_attribute(site: Site, name: str) -> Hook:
    plain = SHARING.field(f"{name} =").plain_types

    def hook(obj: object, value: object = None) -> None:
        me = here.strand
        if me is None:
            return
        if type(obj) not in plain:
            attributes.write(me, site, obj, name, value)
            return
        known = me.names.get(id(obj), 0)
        if known <= 0 or site.hot or site.coarse or me.probe is not None:
            write_attribute(me, site, obj, name)
        elif me.recording:
            me.segment.add((known, name, True, site))

    return hook


def get_global(site: Site, name: str) -> Hook:
    def hook(_: None) -> None:
        me = here.strand
        if me is not None and me.recording:
            touch(me, site, me.heap.name(sys._getframe(1).f_globals), name, False)

    return hook


def set_global(site: Site, name: str) -> Hook:
    def hook(_: None) -> None:
        me = here.strand
        if me is not None:
            namespace = sys._getframe(1).f_globals
            known = me.heap.name(namespace)
            if me.recording:
                touch(me, site, known, name, True)
            for journal in journals(me, known):
                journal.save_item(namespace, name)

    return hook


def cell(site: Site, name: str, write: bool) -> Hook:
    def hook(variable: Any) -> None:
        me = here.strand
        if me is not None:
            known = me.names.get(id(variable)) or me.heap.adopt(variable)
            if me.recording:
                touch(me, site, known, name, write)
            if write and (known < 0 or me.probe is not None):
                for journal in journals(me, known):
                    journal.save_attribute(variable, "cell_contents")

    return hook


def get_item(site: Site) -> Hook:
    def hook(container: Any, key: object) -> None:
        me = here.strand
        cls = type(container)
        if me is None or cls is tuple:
            return
        if (cls is list and type(key) is int and key >= 0) or (cls is dict and type(key) in _KEYS):
            if me.recording:
                name = me.names.get(id(container)) or me.heap.adopt(container)
                touch(me, site, name, WHOLE if site.coarse else key, False)
            return
        kind = discovery.meet(cls)
        if kind.family is LIST or kind.family is DICT:
            effects.get_item(me, site, kind, container, key)
        elif kind.family is CLASS:
            discovery.meet(container)
        elif kind.family is not TUPLE:
            effects.meet_key(key)
            perform(me, site, footprint.SIZE, (container,))

    return hook


def set_item(site: Site, storing: bool) -> Hook:
    def hook(container: Any, key: object, value: object = None) -> None:
        me = here.strand
        if me is None:
            return
        cls = type(container)
        if (cls is dict or cls is list) and type(key) in _KEYS:
            if me.recording or me.probe is not None or me.names.get(id(container), 0) <= 0:
                access_item(me, site, container, key, True, not storing)
            return
        family = discovery.meet(type(container)).family
        if (family is LIST or family is DICT) and type(key) is not slice:
            effects.meet_key(key)
            access_item(me, site, container, key, True, not storing)
        else:
            perform(me, site, footprint.TOP, (value,) * (type(key) is slice), (container,))

    return hook


def contains(site: Site) -> Hook:
    def hook(container: Any, item: object) -> None:
        me = here.strand
        if me is None:
            return
        kind = discovery.meet(type(container))
        if kind.family in CONTAINERS and kind.family is not LIST:
            effects.meet_key(item)
            if me.recording:
                access_item(me, site, container, item, False)
        elif kind.native is frozenset:
            effects.meet_key(item)
        else:
            perform(me, site, footprint.ANY_ORDER, (container, item))

    return hook


def read(site: Site, reach: footprint.Reach) -> Hook:
    def hook(*operands: object) -> None:
        me = here.strand
        if me is not None and not (
            type(operands[0]) is tuple and reach is footprint.TOP and len(operands) == 1
        ):
            perform(me, site, reach, operands)

    return hook


def compare(site: Site) -> Hook:
    def hook(left: object, right: object) -> None:
        me = here.strand
        if me is not None:
            is_shallow = type(left) in ATOMS or type(right) in ATOMS
            perform(me, site, footprint.SIZE if is_shallow else footprint.COMPARISON, (left, right))

    return hook


def truth(site: Site) -> Hook:
    def hook(obj: object) -> None:
        me = here.strand
        if me is None:
            return
        if type(obj) in PLAIN_CONTAINERS:
            if me.recording:
                touch(me, site, me.names.get(id(obj)) or me.heap.adopt(obj), WHOLE, False)
        elif hasattr(discovery.meet(type(obj)).native, "__len__"):
            perform(me, site, footprint.SIZE, (obj,))

    return hook


def update(site: Site) -> Hook:
    def hook(target: object, operand: object) -> None:
        me = here.strand
        if me is not None:
            formats = is_a(target, str)
            perform(
                me, site, footprint.NESTED if formats else footprint.ITEMS, (operand,), (target,)
            )

    return hook


def match_class(site: Site) -> Hook:
    def hook(subject: object, cls: object) -> None:
        me = here.strand
        if me is not None:
            perform(me, site, footprint.GETTER, (subject, cls))

    return hook


def meet_operand(operand: Any) -> None:
    if here.strand is not None:
        discovery.meet(operand if is_a(operand, type) else type(operand))
