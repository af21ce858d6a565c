"""What the blocking primitives share."""

import operator
import threading
from collections.abc import Callable
from typing import Any

from latchwork.scheduler.step import FOREVER, Gate
from latchwork.scheduler.strand import Strand


def gate_of(me: Strand, obj: Any, first_value: Callable[[Any], int]) -> Gate:
    name = me.names.get(id(obj)) or me.heap.adopt(obj)
    gate = me.heap.gates.get(name)
    if gate is None:
        gate = me.heap.gates[name] = Gate(name, first_value(obj))
    return gate


def seconds(timeout: Any) -> float:
    """A timeout, checked as the interpreter checks it."""
    value = timeout if isinstance(timeout, float) else operator.index(timeout)
    if value != value:
        raise ValueError("Invalid value NaN (not a number)")
    if abs(value) > threading.TIMEOUT_MAX:
        raise OverflowError("timeout value is too large")
    return value


def deadline_for(me: Strand, timeout: float | None) -> int:
    return FOREVER if timeout is None else me.execution.deadline_after(me, timeout)
