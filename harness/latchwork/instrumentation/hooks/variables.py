"""Hooks before reads and writes of attributes, globals, closure cells and modules."""

import sys
from typing import Any

from latchwork.instrumentation import attributes, effects
from latchwork.instrumentation.hooks import Hook
from latchwork.memory.access import (
    comes_again,
    journals,
    touch,
    write_attribute,
)
from latchwork.memory.kinds import is_a
from latchwork.memory.memos import NEWEST, Memo
from latchwork.memory.sharing import SHARING, Field
from latchwork.scheduler.step import Site
from latchwork.scheduler.strand import here


def get_attribute(site: Site, name: str) -> Hook:
    field, last = SHARING.field(name), Memo()
    quiet = field.quiet_types

    def hook(obj: object) -> None:
        if type(obj) not in quiet and obj is not last.watched() and obj is not last.held:
            _read_attribute(site, name, field, last, obj)

    return hook


def _read_attribute(site: Site, name: str, field: Field, last: Memo, obj: object) -> None:
    me = here.strand
    if me is None:
        return
    if type(obj) not in field.plain_types or field.on_class:
        attributes.read(me, site, obj, name)
    elif me.recording:
        known = me.names.get(id(obj)) or me.heap.adopt(obj)
        touch(me, site, known, name, False)
        if comes_again(me, site, last, known):
            me.heap.remember(last, obj)


def set_attribute(site: Site, name: str, known_plain: set[type] | None) -> Hook:
    plain = SHARING.field(f"{name} =").plain_types if known_plain is None else known_plain
    last = Memo()

    def hook(obj: object, value: object) -> None:
        if obj is NEWEST.watched() and type(obj) in plain and not site.hot:
            return
        if obj is not last.watched() and obj is not last.held:
            _write_attribute(site, name, plain, last, obj, value)

    return hook


def _write_attribute(
    site: Site, name: str, plain: set[type], last: Memo, obj: object, value: object
) -> None:
    me = here.strand
    if me is None:
        return
    if type(obj) not in plain:
        attributes.write(me, site, obj, name, value)
        return
    known = me.names.get(id(obj), 0)
    is_young = me.last_aged < known <= me.last_name and not site.hot
    if known <= 0 or (me.recording and not is_young) or me.probe is not None:
        write_attribute(me, site, obj, name)
    if known > 0 and comes_again(me, site, last, known):
        me.heap.remember(last, obj)


def delete_attribute(site: Site, name: str) -> Hook:
    def hook(obj: object) -> None:
        if (me := here.strand) is not None:
            attributes.delete(me, site, obj, name)

    return hook


def get_global(site: Site, name: str, is_local_too: bool) -> Hook:
    def hook(_: None) -> None:
        me = here.strand
        if me is not None and me.recording:
            frame = sys._getframe(1)
            if is_local_too and frame.f_locals is not frame.f_globals:
                touch(me, site, me.heap.name(frame.f_locals), name, False)
            touch(me, site, me.heap.name(frame.f_globals), name, False)

    return hook


def set_global(site: Site, name: str, is_local: bool) -> Hook:
    """`is_local` is for the top level of `exec`, which may have been given two namespaces."""

    def hook(_: None) -> None:
        me, frame = here.strand, sys._getframe(1)
        namespace = frame.f_locals if is_local else frame.f_globals
        if me is not None and is_a(namespace, dict):
            known = me.heap.name(namespace)
            if me.recording:
                touch(me, site, known, name, True)
            for journal in journals(me, known):
                journal.save_item(namespace, name)

    return hook


def cell(site: Site, name: str, write: bool) -> Hook:
    last = Memo()

    def hook(variable: Any) -> None:
        if variable is last.held or (me := here.strand) is None:
            return
        known = me.names.get(id(variable)) or me.heap.adopt(variable)
        if me.recording:
            touch(me, site, known, name, write)
        if write and (known < 0 or me.probe is not None):
            for journal in journals(me, known):
                journal.save_attribute(variable, "cell_contents")
        if comes_again(me, site, last, known):
            last.hold(variable)

    return hook


def import_module(site: Site) -> Hook:
    def hook(_: None) -> None:
        if (me := here.strand) is not None:
            effects.look_at_modules(me, site)

    return hook
