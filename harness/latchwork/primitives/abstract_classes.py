"""The registers of abstract classes, whose state lives in C."""

import abc
import importlib
from functools import partial
from typing import Any

from latchwork.instrumentation.models import models_python
from latchwork.memory import unseen
from latchwork.memory.access import journals, touch
from latchwork.memory.kinds import is_a
from latchwork.memory.sharing import SHARING
from latchwork.scheduler.step import CLASSES
from latchwork.scheduler.strand import call_unobserved, current

_abc = importlib.import_module("_abc")
_REGISTERS = SHARING.named_site("ABCMeta.register")


@models_python("abc.ABCMeta.__instancecheck__", "abc.ABCMeta.__subclasscheck__")
def _check(original: Any, /, *args: Any, **kwargs: Any) -> Any:
    me = current()
    if me.recording:
        unseen.read(me, unseen.REGISTER, CLASSES, unseen.REGISTER)
    return call_unobserved(original, *args, **kwargs)


@models_python("abc.ABCMeta.register")
def _register(original: Any, cls: Any, subclass: Any) -> Any:
    me = current()
    if me.recording:
        touch(me, _REGISTERS, CLASSES, unseen.REGISTER, True)
    for journal in journals(me, me.heap.name(cls)):
        journal.save((id(cls), _REGISTERS), partial(_registered, cls), partial(_put_back, cls))
    return call_unobserved(original, cls, subclass)


def _registered(cls: type) -> tuple[type, ...]:
    return tuple(sorted(filter(None, (known() for known in _abc._get_dump(cls)[0])), key=id))


def _put_back(cls: type, registered: tuple[type, ...]) -> None:
    _abc._reset_registry(cls)
    # Any abstract class may have cached an answer that came by way of this one.
    seen: set[int] = set()
    found: list[type] = [object]
    for each in found:
        if id(each) not in seen:
            seen.add(id(each))
            found += type.__subclasses__(each)
            if is_a(each, abc.ABCMeta):
                _abc._reset_caches(each)
    for known in registered:
        _abc._abc_register(cls, known)
