"""Lets queues, semaphores and futures skip the waits that would achieve nothing.

Their own code takes a lock, finds that it cannot go on, waits and tries again, and each such turn
multiplies the schedules. Here the first taking of the lock waits until the call can succeed. That
is the same only while every change comes with its notification, as in the standard library. If
other code changes the state, the search starts again without this short cut.
"""

import weakref
from collections.abc import Callable
from typing import Any

from latchwork.instrumentation.calls import invoke
from latchwork.instrumentation.models import models_python
from latchwork.instrumentation.redirection import observed
from latchwork.memory.kinds import LOCKS
from latchwork.memory.sharing import SHARING
from latchwork.primitives import locks
from latchwork.primitives.gates import deadline_for, seconds
from latchwork.scheduler import frames
from latchwork.scheduler.step import Gate, Step
from latchwork.scheduler.strand import Strand, call_unobserved, current

# Bits of the value of a free lock's gate.
EMPTY, FULL, UNFINISHED = 2, 4, 8
_DONE_CALLBACK = SHARING.named_site("done callback")
_FUTURE = "concurrent.futures._base.Future"
_CLOSED = {
    bit: (locks.HELD, *(state for state in range(0, 16, 2) if state & bit))
    for bit in (EMPTY, FULL, UNFINISHED)
}


def _queue_state(jobs: Any) -> int:
    size, is_open = call_unobserved(jobs._qsize), not getattr(jobs, "is_shutdown", False)
    state = EMPTY * (not size) + FULL * (0 < jobs.maxsize <= size)
    return int(state * is_open) + UNFINISHED * bool(jobs.unfinished_tasks)


def _semaphore_state(semaphore: Any) -> int:
    return EMPTY * (not semaphore._value)


def _future_state(future: Any) -> int:
    return UNFINISHED * (future._state in ("PENDING", "RUNNING"))


def _gate(owner: Any, condition: Any, state_of: Callable[[Any], int]) -> Gate | None:
    """The gate of the owner's lock, which from now on also shows the owner's state."""
    me, lock = current(), condition._lock
    if me.execution.exact_waits or me.execution.over or type(lock) not in LOCKS:
        return None
    gate = locks.gate_for(me, lock)
    if gate.describe is None:
        reference = weakref.ref(owner)
        gate.describe = lambda: 0 if (found := reference()) is None else state_of(found)
        gate.last_state = gate.describe()
        gate.value = gate.value or gate.last_state
    elif gate.value != locks.HELD and gate.describe() != gate.value:
        locks.require_exact_waits(me)
    return gate


def _await_turn(gate: Gate | None, bit: int, action: str, timeout: Any) -> Any:
    """Take the lock once `bit` is clear. Returns the timeout that is left."""
    me = current()
    may_wait = timeout is None or (type(timeout) in (int, float) and timeout > 0)
    if gate is None or gate.owner is me or not may_wait:
        return timeout
    deadline = deadline_for(me, None if timeout is None else seconds(timeout))
    clock = me.execution.clock
    me.waiting_since = clock.now
    if not me.execution.sync(me, Step(action, gate.write, gate, _CLOSED[bit], deadline)):
        return 0
    for other in me.execution.live:
        # Really the first to wait is the first served, which shows once stalls cannot swap them.
        is_ahead = other.waiting_since + clock.allowance < me.waiting_since
        if is_ahead and other.pending.gate is gate and other.pending.action == action:
            locks.require_exact_waits(me)
    gate.value, gate.owner, gate.depth = locks.HELD, me, 1
    me.granted = gate
    return timeout


@models_python("queue.Queue.get")
def _get(original: Any, jobs: Any, block: Any = True, timeout: Any = None) -> Any:
    gate = _gate(jobs, jobs.not_empty, _queue_state)
    if block:
        timeout = _await_turn(gate, EMPTY, "get", timeout)
    return observed(original)(jobs, block, timeout)


@models_python("queue.Queue.put")
def _put(original: Any, jobs: Any, item: Any, block: Any = True, timeout: Any = None) -> Any:
    gate = _gate(jobs, jobs.not_full, _queue_state)
    if block and jobs.maxsize > 0:
        timeout = _await_turn(gate, FULL, "put", timeout)
    return observed(original)(jobs, item, block, timeout)


@models_python("queue.Queue.join")
def _join(original: Any, jobs: Any) -> None:
    _await_turn(_gate(jobs, jobs.all_tasks_done, _queue_state), UNFINISHED, "join a queue", None)
    observed(original)(jobs)


@models_python("threading.Semaphore.acquire")
def _acquire(original: Any, semaphore: Any, blocking: Any = True, timeout: Any = None) -> Any:
    gate = _gate(semaphore, semaphore._cond, _semaphore_state)
    if blocking and (timeout := _await_turn(gate, EMPTY, "take a permit", timeout)) == 0:
        blocking, timeout = False, None
    return observed(original)(semaphore, blocking, timeout)


@models_python(f"{_FUTURE}.result", f"{_FUTURE}.exception")
def _outcome(original: Any, future: Any, timeout: Any = None) -> Any:
    gate = _gate(future, future._condition, _future_state)
    timeout = _await_turn(gate, UNFINISHED, "get a result", timeout)
    try:
        return observed(original)(future, timeout)
    finally:
        del future  # or the exception's traceback would make a cycle with it


@models_python(f"{_FUTURE}.add_done_callback")
def _add_done_callback(original: Any, future: Any, fn: Any) -> None:
    def call_back(future: Any) -> None:
        try:
            invoke(_DONE_CALLBACK, fn, future)
        except Exception as error:  # a future would only log it
            me: Strand | None = current()
            if me is None or not call_unobserved(frames.of_exception, error):
                raise
            me.execution.fail(me, error)

    _gate(future, future._condition, _future_state)
    observed(original)(future, call_back)


def _follow(cls: str, methods: str, condition: str, state_of: Callable[[Any], int]) -> None:
    """The state must be known from the first use of the lock, whichever method that is."""

    @models_python(*(f"{cls}.{method}" for method in methods.split()))
    def model(original: Any, owner: Any, /, *args: Any, **kwargs: Any) -> Any:
        _gate(owner, getattr(owner, condition), state_of)
        return observed(original)(owner, *args, **kwargs)


_follow("queue.Queue", "qsize empty full task_done shutdown", "not_empty", _queue_state)
_follow("threading", "Semaphore.release BoundedSemaphore.release", "_cond", _semaphore_state)
_follow(
    _FUTURE,
    "cancel cancelled running done set_running_or_notify_cancel set_result set_exception",
    "_condition",
    _future_state,
)
