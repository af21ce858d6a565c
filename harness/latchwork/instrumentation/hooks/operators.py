"""Hooks before subscripts and operators."""

from types import CodeType
from typing import Any

from latchwork.instrumentation import discovery, effects
from latchwork.instrumentation.accounting import PLAIN_CONTAINERS, perform
from latchwork.instrumentation.footprint import BUFFERS
from latchwork.instrumentation.hooks import Hook
from latchwork.instrumentation.reach import (
    ANY_ORDER,
    COMPARISON,
    GETTER,
    ITEMS,
    LOOK_UP,
    NESTED,
    SIZE,
    SUBSCRIPT,
    TOP,
    Reach,
)
from latchwork.instrumentation.ready import original_of
from latchwork.memory.access import (
    access_item,
    is_private,
    touch,
)
from latchwork.memory.kinds import ATOMS, CLASS, CONTAINERS, DICT, KINDS, LIST, SCALARS, TUPLE, is_a
from latchwork.memory.memos import Memo
from latchwork.scheduler.step import WHOLE, Site
from latchwork.scheduler.strand import here

_KEYS = frozenset({str, int})


def get_item(site: Site) -> Hook:
    """The hook tells whether the result will be a new list."""
    last = Memo()

    def hook(container: Any, key: object) -> bool:
        if container is last.held and type(key) in SCALARS:
            return False
        return type(container) is not tuple and _read_item(site, last, container, key)

    return hook


def _read_item(site: Site, last: Memo, container: Any, key: Any) -> bool:
    me = here.strand
    if me is None:
        return False
    cls = type(container)
    if (cls is list and type(key) is int) or (cls is dict and type(key) in _KEYS):
        if me.recording:
            name = me.names.get(id(container)) or me.heap.adopt(container)
            if site.hot or not me.last_aged < name <= me.last_name:
                is_vague = site.coarse or (cls is list and key < 0)
                touch(me, site, name, WHOLE if is_vague else key, False)
                return False
        last.hold(container)
        return False
    kind = discovery.meet(cls)
    if kind.family is LIST or kind.family is DICT:
        is_simple = effects.get_item(me, site, kind, container, key)
        if is_simple and is_private(me, site, container, True):
            last.hold(container)
    elif kind.family is CLASS:
        discovery.meet(container)
    elif kind.family is not TUPLE:
        effects.meet_key(key)
        perform(me, site, SUBSCRIPT, (container,))
    return cls is list and type(key) is slice


def set_item(site: Site, storing: bool) -> Hook:
    last = Memo()

    def hook(container: Any, key: object, value: object = None) -> None:
        if (container is last.held and type(key) in SCALARS) or (me := here.strand) is None:
            return
        cls = type(container)
        family = DICT if cls is dict else LIST if cls is list else discovery.meet(cls).family
        resizes_buffer = not storing and issubclass(cls, BUFFERS)
        if (family is not LIST and family is not DICT) or type(key) is slice or resizes_buffer:
            perform(me, site, TOP, (value,) * (type(key) is slice), (container,))
            return
        if type(key) not in ATOMS:
            effects.meet_key(key)
        if not is_private(me, site, container, True):
            access_item(me, site, container, key, True, not storing)
        else:
            last.hold(container)

    return hook


def contains(site: Site) -> Hook:
    last = Memo()

    def hook(container: Any, item: object) -> None:
        if (container is last.held and type(item) in SCALARS) or (me := here.strand) is None:
            return
        kind = discovery.meet(type(container))
        if kind.family in CONTAINERS and kind.family is not LIST:
            effects.meet_key(item)
            if not is_private(me, site, container, False):
                access_item(me, site, container, item, False)
            else:
                last.hold(container)
        elif kind.native is frozenset:
            effects.meet_key(item)
        else:
            perform(me, site, ANY_ORDER, (container, item))

    return hook


def read(site: Site, reach: Reach) -> Hook:
    """The hook tells whether its operand is a list."""

    def hook(operand: object) -> bool:
        cls = type(operand)
        if (cls is tuple and reach is TOP) or (me := here.strand) is None:
            return False
        perform(me, site, reach, (operand,))
        return cls is list

    return hook


def operate(site: Site, reach: Reach) -> Hook:
    """The hook tells whether adding or multiplying its operands would make a new list."""

    def hook(left: object, right: object) -> bool:
        if (me := here.strand) is not None:
            perform(me, site, reach, (left, right))
        return type(left) is list and (type(right) is int or type(right) is list)

    return hook


def compare(site: Site) -> Hook:
    def hook(left: object, right: object) -> None:
        me = here.strand
        if me is not None:
            is_shallow = type(left) in ATOMS or type(right) in ATOMS
            perform(me, site, SIZE if is_shallow else COMPARISON, (left, right))

    return hook


def truth(site: Site) -> Hook:
    last = Memo()

    def hook(obj: object) -> None:
        if obj is last.held or (me := here.strand) is None:
            return
        if type(obj) in PLAIN_CONTAINERS:
            effects.look_at_size(me, site, last, obj)
        elif (kind := discovery.meet(type(obj))).has_length or kind.delegates:
            perform(me, site, SIZE, (obj,))

    return hook


def update(site: Site) -> Hook:
    def hook(target: object, operand: object) -> None:
        me = here.strand
        if me is not None:
            reach = LOOK_UP if is_a(target, str) else ITEMS
            if is_a(target, dict) and not is_a(operand, dict):
                reach = NESTED  # a series of pairs
            perform(me, site, reach, (operand,), (target,))

    return hook


def match_class(site: Site) -> Hook:
    def hook(subject: object, cls: object) -> None:
        me = here.strand
        if me is not None:
            perform(me, site, GETTER, (subject, cls))

    return hook


def meet_operand(operand: Any) -> None:
    if here.strand is not None and not KINDS[type(operand)].met:
        discovery.meet(type(operand))


def as_written(operand: object) -> object:
    """A function's code is still the code that it was, if the program compares the two."""
    return original_of(operand) if type(operand) is CodeType else operand
