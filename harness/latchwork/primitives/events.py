"""`threading.Event`, modelled so that its waiters commute with each other.

The gate's value is twice the number of clears, plus one while set. A waiter passes once the value
differs from "unset since I arrived", so a set that is cleared at once still wakes it.
"""

from typing import Any

from latchwork.instrumentation.models import models_python
from latchwork.memory.access import journals
from latchwork.primitives.gates import deadline_for, gate_of, seconds
from latchwork.scheduler.step import Gate, Step
from latchwork.scheduler.strand import Strand, current


def _gate(me: Strand, event: Any) -> Gate:
    return gate_of(me, event, lambda event: int(event._flag))


def _store(me: Strand, event: Any, gate: Gate, flag: bool) -> None:
    for journal in journals(me, gate.name):
        journal.save_attribute(event, "_flag")
    gate.value += flag != gate.value & 1
    event._flag = flag


@models_python("threading.Event.is_set")
def _is_set(original: Any, event: Any) -> bool:
    me = current()
    gate = _gate(me, event)
    me.execution.sync(me, Step("look at an event", gate.read, gate))
    return bool(event._flag)


@models_python("threading.Event.set")
def _set(original: Any, event: Any) -> None:
    me = current()
    gate = _gate(me, event)
    me.execution.sync(me, Step("set an event", gate.write, gate))
    _store(me, event, gate, True)


@models_python("threading.Event.clear")
def _clear(original: Any, event: Any) -> None:
    me = current()
    gate = _gate(me, event)
    me.execution.sync(
        me, Step("clear an event", (*gate.write, (gate.name, "<clears>", True)), gate)
    )
    _store(me, event, gate, False)


@models_python("threading.Event.wait")
def _wait(original: Any, event: Any, timeout: Any = None) -> bool:
    if timeout is not None and timeout <= 0:
        return _is_set(original, event)
    me = current()
    gate = _gate(me, event)
    me.execution.sync(me, Step("come to an event", ((gate.name, "<clears>", False),)))
    unset = gate.value & ~1
    deadline = deadline_for(me, None if timeout is None else seconds(timeout))
    return me.execution.sync(me, Step("wait for an event", gate.read, gate, (unset,), deadline))
