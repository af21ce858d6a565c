"""`queue.SimpleQueue`, the one queue written in C. Its items stay in the real queue."""

import queue
import sys
from typing import Any

from latchwork.instrumentation.models import models_method
from latchwork.memory.access import save_contents
from latchwork.primitives.gates import deadline_for, gate_of, seconds
from latchwork.primitives.outsiders import signal_outsider
from latchwork.scheduler.step import IDLE, ZERO, Step
from latchwork.scheduler.strand import current

Queue = queue.SimpleQueue


@models_method(Queue, "put", "put_nowait")
def _put(jobs: Queue[Any], item: Any, block: Any = True, timeout: Any = None) -> None:
    me = current()
    gate = gate_of(me, jobs, Queue.qsize)
    if gate.name < 0 and gate.name not in me.heap.lent:
        signal_outsider()
    me.execution.sync(me, Step("put", gate.write, gate))
    save_contents(me, jobs, gate.name)
    Queue.put(jobs, item)
    gate.value += 1


@models_method(Queue, "get")
def _get(jobs: Queue[Any], block: Any = True, timeout: Any = None) -> Any:
    me = current()
    gate = gate_of(me, jobs, Queue.qsize)
    if block and timeout is not None and seconds(timeout) < 0:
        raise ValueError("'timeout' must be a non-negative number")
    if not block or timeout == 0:
        step = Step("try to get", gate.write, gate)
    else:
        in_pool = sys._getframe(1).f_globals.get("__name__") == "concurrent.futures.thread"
        step = Step(IDLE if in_pool else "get", gate.write, gate, ZERO, deadline_for(me, timeout))
    me.execution.sync(me, step)
    save_contents(me, jobs, gate.name)
    item = Queue.get_nowait(jobs)
    gate.value -= 1
    return item


@models_method(Queue, "get_nowait")
def _get_nowait(jobs: Queue[Any]) -> Any:
    return _get(jobs, False)


@models_method(Queue, "qsize")
def _size(jobs: Queue[Any]) -> int:
    me = current()
    gate = gate_of(me, jobs, Queue.qsize)
    me.execution.sync(me, Step("look at a queue", gate.read, gate))
    return gate.value


@models_method(Queue, "empty")
def _empty(jobs: Queue[Any]) -> bool:
    return not _size(jobs)
