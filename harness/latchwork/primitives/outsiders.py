"""Threads that began before the run, and what the scheduler does when the code relies on one."""

import queue
import sys
import threading
from typing import Any

from latchwork.instrumentation.models import models_native, models_python
from latchwork.instrumentation.redirection import observed
from latchwork.scheduler import frames
from latchwork.scheduler.execution import Execution
from latchwork.scheduler.strand import call_unobserved, current

_POOLS = "concurrent.futures.thread"


def leave_the_model(what: str) -> None:
    me = current()
    me.execution.stop(f"{what} at {frames.place(sys._getframe())} is outside the model")
    me.execution.outside = True
    me.execution.end(me, hand_back=True)


def _outsider(execution: Execution) -> str | None:
    own = {strand.thread for strand in execution.strands} | {threading.main_thread()}
    for thread in threading.enumerate():
        is_runner = thread.name.startswith(("pytest_timeout", "Dummy-"))
        # An idle pool worker waits for no one: under test, its pool gets other workers.
        frame = sys._current_frames().get(thread.ident or 0)
        is_idle = frame is not None and frame.f_globals.get("__name__") == _POOLS
        if thread not in own and not is_runner and not is_idle:
            return thread.name
    return None


def signal_outsider() -> None:
    """The code is about to wake whoever waits on a primitive that is older than the run."""
    execution = current().execution
    name = None if execution.over else call_unobserved(_outsider, execution)
    if name is not None:
        leave_the_model(f"a hand-over to the thread {name!r}, which began before the run,")


def excuse_for_hang(execution: Execution) -> str | None:
    """A hang is no fault if a thread outside the model could have ended it."""
    old_gates = [gate for gate in execution.heap.gates.values() if gate.name < 0]
    waited_for = [strand.pending.gate for strand in execution.live]
    if any(gate.describe or (gate in waited_for and gate.owner is None) for gate in old_gates):
        name = _outsider(execution)
        if name is not None:
            return f"the code may be waiting for the thread {name!r}, which began before the run"
    return None


@models_python("concurrent.futures.thread.ThreadPoolExecutor.submit")
def _submit(original: Any, pool: Any, /, *args: Any, **kwargs: Any) -> Any:
    """An older pool gets controlled workers for each execution, and its own ones back after."""
    heap = current().heap
    if heap.name(pool) < 0 and heap.name(pool._work_queue) not in heap.lent:
        fresh = {
            "_work_queue": queue.SimpleQueue(),
            "_threads": set(),
            "_idle_semaphore": call_unobserved(threading.Semaphore, 0),
        }
        for name, value in fresh.items():
            heap.journal.save_attribute(pool, name)
            vars(pool)[name] = value
        heap.lent.add(heap.name(pool._work_queue))
    return observed(original)(pool, *args, **kwargs)


@models_native("posix.fork", "posix.forkpty")
def _fork() -> None:
    leave_the_model("a fork")


@models_python("asyncio.base_events.BaseEventLoop._run_once")
def _run_real_loop(original: Any, loop: object) -> None:
    leave_the_model("an event loop that was made before the run")
