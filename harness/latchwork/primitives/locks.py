"""Locks stay real objects, but while the scheduler runs, their state is kept here."""

import _thread
import sys
from typing import Any

from latchwork.instrumentation.models import CONTEXTS, models_method, models_native
from latchwork.primitives.gates import deadline_for, gate_of, seconds
from latchwork.primitives.outsiders import signal_outsider
from latchwork.scheduler import frames
from latchwork.scheduler.step import Gate, Step
from latchwork.scheduler.strand import Abort, Strand, current, here

Lock = _thread.LockType
RLock: Any = _thread.RLock
HELD = 1
_NOTIFYING_MODULES = ("queue", "threading", "concurrent.futures._base")


@models_native("_thread.allocate_lock", "_thread.allocate", "_thread.lock")
def _new_lock() -> Lock:
    me, lock = current(), _thread.allocate_lock()
    me.heap.bear_plain(me, lock)
    return lock


@models_native("_thread.RLock")
def _new_rlock(*ignored: object, **also_ignored: object) -> Any:
    me, lock = current(), RLock()
    me.heap.bear(me, lock)
    return lock


def _is_held(lock: Any) -> int:
    return int(Lock.locked(lock) if isinstance(lock, Lock) else "<locked" in RLock.__repr__(lock))


def gate_for(me: Strand, lock: Any) -> Gate:
    return me.heap.gates.get(me.names.get(id(lock), 0)) or gate_of(me, lock, _is_held)


def _take(me: Strand, gate: Gate, blocking: Any, timeout: Any) -> bool:
    execution = me.execution
    if me.granted is gate:
        me.granted = None
        return True
    if execution.over and _caller_module() == "logging":
        raise Abort  # code that catches everything would log each abandoned execution
    if blocking is True and timeout == -1:
        execution.sync(me, Step("acquire", gate.write, gate, (HELD,)))
    elif (wait := _checked(blocking, timeout)) == 0:
        execution.sync(me, Step("try to acquire", gate.write, gate))
        if gate.value == HELD:
            return False
    elif not execution.sync(me, Step("acquire", gate.write, gate, (HELD,), deadline_for(me, wait))):
        return False
    gate.value, gate.owner, gate.depth = HELD, me, 1
    return True


def _caller_module() -> object:
    frame = frames.outside_engine(sys._getframe())
    if frame is not None and frame.f_code.co_qualname == "Condition.__exit__":
        frame = frame.f_back
    return frame and frame.f_globals.get("__name__")


def require_exact_waits(me: Strand) -> None:
    me.execution.exact_waits = me.execution.redo = me.execution.start_over = True
    me.execution.end(me)


def _checked(blocking: Any, timeout: Any) -> float | None:
    timeout = seconds(timeout)
    if not blocking and timeout != -1:
        raise ValueError("can't specify a timeout for a non-blocking call")
    if timeout < 0 and timeout != -1:
        raise ValueError("timeout value must be a non-negative number")
    return 0 if not blocking else None if timeout == -1 else timeout


def _give_up(me: Strand, gate: Gate) -> None:
    me.execution.sync(me, Step("release", gate.write, gate))
    if gate.owner is None and gate.value == HELD:
        signal_outsider()
    if gate.value != HELD and not me.execution.over:
        raise RuntimeError("release unlocked lock")
    gate.value, gate.owner, gate.depth = 0, None, 0
    if gate.describe is not None and not me.execution.over:
        gate.value = gate.describe()
        if gate.value != gate.last_state and _caller_module() not in _NOTIFYING_MODULES:
            require_exact_waits(me)
        gate.last_state = gate.value


@models_method(Lock, "acquire", "acquire_lock", "__enter__")
def _acquire(lock: Lock, blocking: Any = True, timeout: Any = -1) -> bool:
    me = current()
    return _take(me, gate_for(me, lock), blocking, timeout)


@models_method(Lock, "release", "release_lock", "__exit__")
def _release(lock: Lock, *exception: object) -> None:
    me = current()
    _give_up(me, gate_for(me, lock))


@models_method(Lock, "locked", "locked_lock")
@models_method(RLock, "locked")
def _locked(lock: Any) -> bool:
    me = current()
    gate = gate_for(me, lock)
    me.execution.sync(me, Step("look at a lock", gate.read, gate))
    return gate.value == HELD


@models_method(Lock, "_at_fork_reinit")
@models_method(RLock, "_at_fork_reinit")
def _reset(lock: Any) -> None:
    gate = gate_for(current(), lock)
    gate.value, gate.owner, gate.depth = 0, None, 0


@models_method(RLock, "acquire", "__enter__")
def _acquire_again(lock: Any, blocking: Any = True, timeout: Any = -1) -> bool:
    me = current()
    gate = gate_for(me, lock)
    if gate.owner is not me or me.granted is gate:
        return _take(me, gate, blocking, timeout)
    _checked(blocking, timeout)
    gate.depth += 1
    return True


def _owned(me: Strand, lock: Any) -> Gate:
    gate = gate_for(me, lock)
    if gate.owner is not me and not me.execution.over:
        raise RuntimeError("cannot release un-acquired lock")
    return gate


@models_method(RLock, "release", "__exit__")
def _release_once(lock: Any, *exception: object) -> None:
    me = current()
    gate = _owned(me, lock)
    if gate.depth > 1:
        gate.depth -= 1
    else:
        _give_up(me, gate)


@models_method(RLock, "_release_save")
def _release_all(lock: Any) -> tuple[int, int]:
    me = current()
    gate = _owned(me, lock)
    depth = gate.depth
    _give_up(me, gate)
    return depth, me.key


@models_method(RLock, "_acquire_restore")
def _acquire_all(lock: Any, saved: tuple[int, int]) -> None:
    me = current()
    gate = gate_for(me, lock)
    _take(me, gate, True, -1)
    gate.depth = saved[0]


@models_method(RLock, "_recursion_count")
def _depth(lock: Any) -> int:
    me = current()
    gate = gate_for(me, lock)
    return gate.depth if gate.owner is me else 0


@models_method(RLock, "_is_owned")
def _is_owned(lock: Any) -> bool:
    return _depth(lock) > 0


class _InWith:
    __slots__ = ("lock",)

    def __init__(self, lock: Any) -> None:
        self.lock = lock

    def __enter__(self) -> bool:
        me = current()
        return _take(me, gate_for(me, self.lock), True, -1)

    def __exit__(self, *exception: object) -> None:
        me = here.strand
        if me is not None:  # a generator may be closed after the run
            _give_up(me, gate_for(me, self.lock))


class _ReentrantInWith(_InWith):
    __slots__ = ()

    def __enter__(self) -> bool:
        return _acquire_again(self.lock)

    def __exit__(self, *exception: object) -> None:
        if here.strand is not None:
            _release_once(self.lock)


CONTEXTS.update({Lock: _InWith, RLock: _ReentrantInWith})

# From Python 3.14, `warnings` holds a lock in C while it runs Python code.
_WARNINGS_LOCK = RLock()
models_native("_warnings._acquire_lock")(lambda: _acquire_again(_WARNINGS_LOCK))
models_native("_warnings._release_lock")(lambda: _release_once(_WARNINGS_LOCK))


@models_native("_warnings._filters_mutated_lock_held")
def _filters_mutated() -> None:
    native: Any = sys.modules["_warnings"]
    native._acquire_lock()
    native._filters_mutated_lock_held()
    native._release_lock()
