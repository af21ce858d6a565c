"""An event loop on the scheduler's clock. Its thread is one more controlled thread.

Only the core is replaced: the queue of ready callbacks, the timers and the wait between them.
Tasks, futures and the rest of asyncio are the real ones.
"""

import asyncio
import math
import sys
from contextlib import suppress
from functools import partial
from types import FunctionType
from typing import Any

from latchwork.instrumentation.calls import invoke, resolve
from latchwork.instrumentation.ready import READY
from latchwork.memory.access import touch, touch_all
from latchwork.memory.flags import DEATHS_MATTER
from latchwork.memory.sharing import SHARING
from latchwork.primitives import tasks
from latchwork.primitives.handles import Handle, TimerHandle
from latchwork.primitives.outsiders import leave_the_model
from latchwork.primitives.task_register import TaskRegister
from latchwork.primitives.timers import Timers
from latchwork.primitives.timing import Origin, read_clock
from latchwork.scheduler import spinning
from latchwork.scheduler.clock import SECOND, Timing, nanoseconds
from latchwork.scheduler.step import (
    FUTURES,
    LOOK,
    PICK,
    SELECT,
    SET_TIMER,
    WHOLE,
    WRITE_CLOCK,
    ZERO,
    Gate,
    Step,
)
from latchwork.scheduler.strand import Abort, Strand, call_unobserved, current, here

_CALLBACK = SHARING.named_site("event loop callback")
_RUNS = SHARING.named_site("event loop runs a callback")
_FROM_OUTSIDE = SHARING.named_site("event loop is used by another thread")
_LOOKS_FOR_WORK = SHARING.named_site("event loop looks for work")
_ENTERS_CONTEXT = SHARING.named_site("event loop enters a context")
_CHANGES_STATE = SHARING.named_site("event loop starts, stops or closes")
_ASKS_STATE = SHARING.named_site("event loop is asked its state")
_ASLEEP = "<asleep>"
_NEEDS_REAL_IO = (
    *("create_connection", "create_server", "create_unix_connection", "create_unix_server"),
    *("create_datagram_endpoint", "connect_read_pipe", "connect_write_pipe", "add_reader"),
    *("add_writer", "sock_recv", "sock_recv_into", "sock_recvfrom", "sock_sendall", "sock_sendto"),
    *("sock_connect", "sock_accept", "subprocess_exec", "subprocess_shell", "getaddrinfo"),
    *("getnameinfo", "connect_accepted_socket", "start_tls"),
)


class Loop(asyncio.BaseEventLoop):
    _ready: Any
    _closed: bool
    _debug: bool
    _stopping: bool
    _thread_id: int | None
    _task_factory: Any
    _exception_handler: Any
    _default_executor: Any
    # The same for all, so no address orders a set of loops. asyncio asks twice for each task step.
    __hash__ = staticmethod(int)

    def __init__(self) -> None:
        me = current()
        self._gate = Gate(me.heap.bear(me, self))  # non-zero while there is work for an iteration
        self._execution = me.execution
        self.timers = Timers(me.execution)
        self._runner: Strand | None = None
        self.task_register = TaskRegister()
        self._held = self.task_register.held
        self.to_cancel: dict[asyncio.Task[Any], bool] = {}  # whether it has begun
        self.tasks_made = 0
        self.callbacks_run = 0
        call_unobserved(super().__init__)
        me.execution.loops.append(self)

    def __del__(self) -> None:
        """There is no socket to warn about."""

    def set_debug(self, enabled: bool) -> None:
        self._debug = enabled
        self.get_debug = bool(enabled).__bool__  # type: ignore[method-assign]  # every future asks

    def _check_closed(self) -> None:
        if self._closed:
            raise RuntimeError("Event loop is closed")

    # Ready callbacks

    def call_soon(self, callback: Any, *args: Any, context: Any = None) -> Handle:  # type: ignore[override]
        handle = Handle(callback, args, self, context)
        if self._execution.threaded or self._closed:
            return self._schedule(handle, wakes=False)
        self._ready.append(handle)
        self._gate.value = 1
        return handle

    def call_soon_threadsafe(self, callback: Any, *args: Any, context: Any = None) -> Handle:  # type: ignore[override]
        return self._schedule(Handle(callback, args, self, context), wakes=True)

    def _schedule(self, handle: Handle, wakes: bool) -> Handle:
        self.announce("schedule a callback", wakes)
        self._check_closed()
        self._ready.append(handle)
        return handle

    def announce(self, action: str, wakes: bool) -> None:
        me, gate, runner = here.strand, self._gate, self._runner
        if me is not None and me.execution.threaded:
            me.execution.step(me, Step(action, gate.write, gate))
            runner = self._runner
            if not wakes and runner is not me and me.recording and not _LOOKS_FOR_WORK.hot:
                # If this races, the loop's look for work becomes a step that conflicts with ours.
                me.segment.update([(gate.name, _ASLEEP, False, _FROM_OUTSIDE)])
        # As in reality, a loop that is already waiting notices only a thread-safe call.
        if wakes or runner is None or runner is me or runner.pending.action != SELECT:
            gate.value = 1

    def stop(self) -> None:
        self.announce("stop the loop", wakes=False)
        self._stopping = True

    def close(self) -> None:
        me = here.strand
        if me is not None:
            me.execution.sync(me, Step("close the loop", self._gate.write, self._gate))
        self._touch_state("closed", write=True)
        if self._default_executor is None and self._thread_id is None:
            self._closed = self._executor_shutdown_called = True
            self._ready.clear()
        else:
            invoke(_CALLBACK, super().close)
        self.timers.pending.clear()

    def run_until_complete(self, future: Any) -> Any:
        self.touch_callbacks(write=True)
        return super().run_until_complete(future)

    def run_forever(self) -> None:
        self._touch_state("running", write=True)
        super().run_forever()

    def is_running(self) -> bool:
        self._touch_state("running", write=False)
        return self._thread_id is not None

    def is_closed(self) -> bool:
        self._touch_state("closed", write=False)
        return self._closed

    def _touch_state(self, field: str, write: bool) -> None:
        me = here.strand
        if me is not None and me.recording:
            touch(me, _CHANGES_STATE if write else _ASKS_STATE, self._gate.name, field, write)

    async def shutdown_default_executor(self, *args: Any, **kwargs: Any) -> None:
        if self.task_register.pool_is_busy():
            await invoke(_CALLBACK, super().shutdown_default_executor, *args, **kwargs)
        elif self._default_executor is not None:  # then no thread is needed to wait for it
            invoke(_CALLBACK, self._default_executor.shutdown)
        self._executor_shutdown_called = True

    # Timers

    def time(self) -> float:
        caller = sys._getframe(1)
        if caller.f_globals.get("__name__") != "asyncio.timeouts":
            return self._time(LOOK)
        if caller.f_code.co_name == "reschedule":  # it has its deadline, and only checks it
            return (Origin.monotonic + self._execution.clock.peek()) / SECOND
        return self._time(SET_TIMER)

    def _time(self, action: str) -> float:
        me = here.strand
        elapsed = self._execution.clock.peek() if me is None else read_clock(me, action)
        return (Origin.monotonic + elapsed) / SECOND

    def call_later(self, delay: Any, callback: Any, *args: Any, context: Any = None) -> Any:  # type: ignore[override]
        if delay is None:
            raise TypeError("delay must not be None")
        return self._set_timer(self._time(SET_TIMER) + delay, callback, args, context)

    def call_at(self, when: Any, callback: Any, *args: Any, context: Any = None) -> Any:  # type: ignore[override]
        if when is None:
            raise TypeError("when cannot be None")
        self.timers.note_fixed(_since_origin(when))
        return self._set_timer(when, callback, args, context)

    def _set_timer(self, when: float, callback: Any, args: Any, context: Any) -> Any:
        if self._execution.threaded and (me := here.strand) is not None and me.loop is not self:
            self.announce("set a loop's timer", wakes=False)
        self._check_closed()
        handle = TimerHandle(callback, args, self, context)
        handle._when = when
        if when < math.inf:
            self.timers.add(_since_origin(when), handle)
        return handle

    # One iteration

    def _run_once(self) -> None:
        me = current()
        if me.execution.over:
            raise Abort
        if me.probe is not None and me.probe.tasks is None:
            me.probe.changed = True  # a loop around this one cannot see what its tasks get done
        me.loop, self._runner = self, me
        try:
            me.slice_left -= 1
            if not me.slice_left:
                spinning.end_slice(me)
            self._wait(me)
            ready = self._ready
            if me.execution.reorder and len(ready) > 1:
                self._reorder(me)
            for _ in range(len(ready)):
                handle = ready.popleft()
                if me.recording:
                    touch(me, _RUNS, self._gate.name, FUTURES, True)
                    if context := me.names.get(id(handle._context)):  # the program has it too
                        touch(me, _ENTERS_CONTEXT, context, WHOLE, True)
                if not handle._cancelled:
                    self._run_callback(me, handle)
                del handle
            if DEATHS_MATTER:
                self.task_register.release_stand_ins()
            if self._stopping:
                self._touch_state("running", write=True)
        finally:
            me.loop = self._runner = None

    def _wait(self, me: Strand) -> None:
        gate, timers, execution = self._gate, self.timers, me.execution
        if me.recording:  # a call that is not thread-safe may come just before or after this
            accesses = *gate.read, (gate.name, FUTURES, False), (gate.name, _ASLEEP, True)
            touch_all(me, _LOOKS_FOR_WORK, accesses)
        if self._ready or self._stopping:
            gate.value = 1
        deadline = timers.earliest()
        if deadline is not None:
            step = Step(SELECT, gate.write + WRITE_CLOCK, gate, ZERO, deadline, None, self._offer)
            slept = not execution.step(me, step)
            if (
                slept
                and not step.choice
                and (usual := timers.usual_cut_off()) > execution.clock.now
            ):
                execution.clock.jump(usual)
                step.barrier |= execution.timing == Timing.TIGHT
            timers.move_due(self._ready)
        elif execution.threaded or not gate.value:
            execution.step(me, Step(SELECT, gate.write, gate, ZERO))
        gate.value = 0

    def _offer(self) -> list[int]:
        return self.timers.stalls() if self._gate.value else self.timers.other_cut_offs()

    def _reorder(self, me: Strand) -> None:
        """Let the ready tasks take their turns in any order. Plain callbacks keep their places."""
        ready = self._ready
        places = [at for at, handle in enumerate(ready) if tasks.task_of(handle._callback)]
        waiting = [ready[at] for at in places]
        for at in places:
            ready[at] = waiting.pop(pick(me, len(waiting), "a later task runs first"))

    def _run_callback(self, me: Strand, handle: Any) -> None:
        self.callbacks_run += 1
        if self.timers.readings:
            self.timers.readings.clear()
        callback, args, task = handle._callback, handle._args, None
        try:
            if type(callback) is FunctionType and id(callback.__code__) in READY:
                handle._context.run(callback, *args)
            elif (task := tasks.task_of(callback)) is not None:
                self._run_task(me, task, handle)
            else:
                handle._context.run(resolve(me, _CALLBACK, callback, args), *args)
        except (Abort, SystemExit, KeyboardInterrupt):
            raise
        except BaseException as error:
            context = {"message": "Exception in callback", "exception": error, "handle": handle}
            invoke(_CALLBACK, self.call_exception_handler, context)
        if self.task_register.may_have_failures:
            self.task_register.note_callback(callback, args)
        del task, callback, args, handle  # a traceback may keep this frame, and must not keep them
        if me.execution.over:
            raise Abort
        if _RUNS.hot:  # its last step may have finished a task, too
            last = me.execution.steps[me.last_step]
            last.accesses = (*last.accesses, (self._gate.name, FUTURES, True))
        elif me.recording:
            touch(me, _RUNS, self._gate.name, FUTURES, True)

    def touch_callbacks(self, write: bool) -> None:
        """For a use of its tasks or callbacks from outside them."""
        me = here.strand
        if me is not None and me.recording and me.loop is not self:
            touch(me, _FROM_OUTSIDE, self._gate.name, FUTURES, write)

    def _run_task(self, me: Strand, task: Any, handle: Any) -> None:
        strategy = me.execution.strategy
        if strategy.follows_functions and strategy.withholds(me, task, handle):
            return
        if type(task) is not tasks.Task:
            self._held[task] = None
        if self.to_cancel and self.to_cancel.get(task):
            self._maybe_cancel(me, task)  # what it awaited is done, but it does not know yet
        me.task = task
        try:
            handle._context.run(handle._callback, *handle._args)
        finally:
            me.task = None
        if me.execution.over:
            return
        if task.done():
            self.task_ended(task)
        elif self.to_cancel and task in self.to_cancel:
            self.to_cancel[task] = True
            self._maybe_cancel(me, task)
        if strategy.follows_functions:
            strategy.task_paused(me, task)
        del task, handle

    def task_ended(self, task: Any) -> None:
        # With a handler of the user's, the task reports its own exception when it dies.
        if not task._log_traceback or self._exception_handler is not None:
            self._held.pop(task, None)
        else:
            self.task_register.may_have_failures = True

    def _maybe_cancel(self, me: Strand, task: Any) -> None:
        if pick(me, 2, f"{task.get_name()} is cancelled"):
            del self.to_cancel[task]
            invoke(_CALLBACK, task.cancel)

    def resume(self, handle: Handle) -> None:
        """Take back a task's step that a strategy withheld."""
        self._schedule(handle, wakes=True)

    def default_exception_handler(self, context: dict[str, Any]) -> None:
        me = here.strand
        if me is not None and "exception" in context and _is_escape(context.get("future")):
            with suppress(Abort):  # asyncio would log it; the loop raises it again
                me.execution.fail(me, context["exception"])

    def set_exception_handler(self, handler: Any) -> None:
        self.touch_callbacks(write=True)
        self.task_register.release_finished()  # it is too late for those that have failed
        super().set_exception_handler(handler)

    # Tasks

    def create_future(self) -> Any:
        return tasks.new_future(loop=self)

    def create_task(self, coro: Any, **options: Any) -> Any:
        self._check_closed()
        if self._task_factory is None:
            return tasks.new_task(coro, loop=self, **options)
        return invoke(_CALLBACK, super().create_task, coro, **options)

    def run_in_executor(self, executor: Any, func: Any, *args: Any) -> Any:  # type: ignore[override]
        future = invoke(_CALLBACK, super().run_in_executor, executor, func, *args)
        self.task_register.stand_ins.append(future)
        self.task_register.may_have_failures = True
        return future

    def task_states(self) -> tuple[Any, ...]:
        return tasks.states(self)

    def waiting_tasks(self) -> list[Any]:
        return list(map(tasks.describe, self.unfinished_tasks()))

    def unfinished_tasks(self) -> list[Any]:
        # One of a subclass is first seen when it runs.
        waiting = filter(None, (tasks.task_of(handle._callback) for handle in self._ready))
        return [task for task in {**self._held, **dict.fromkeys(waiting)} if not task.done()]

    def unobserved_failure(self) -> BaseException | None:
        return None if self._exception_handler else self.task_register.unobserved_failure()

    def dispose(self) -> None:
        for task in self._held:
            tasks.discard(task)
        self._closed = True
        self.timers.readings.clear()
        for leftovers in (self._held, self.task_register.stand_ins, self.to_cancel, self._ready):
            leftovers.clear()
        self.timers.pending.clear()

    def add_signal_handler(self, sig: Any, callback: Any, *args: Any) -> None:  # type: ignore[override]
        """No signal is delivered to an execution."""

    def remove_signal_handler(self, sig: Any) -> bool:
        return True


def _since_origin(when: float) -> int:
    elapsed = when - Origin.monotonic // SECOND
    return nanoseconds(elapsed) if elapsed > 0 else 0


def _is_escape(future: object) -> bool:
    """An exception that is only stored in a plain future has escaped from nothing."""
    return future is None or isinstance(future, asyncio.Task)


def pick(me: Strand, count: int, meaning: str) -> int:
    """A number below `count` that the search chooses. `meaning` explains any but 0."""
    if count < 2:
        return 0
    step = Step(PICK, offer=partial(list, range(1, count)))
    step.meaning = meaning
    me.execution.step(me, step)
    return step.choice if step.choice < count else 0


for _method in _NEEDS_REAL_IO:
    setattr(Loop, _method, lambda *args, _m=_method, **kwargs: leave_the_model(f"real I/O ({_m})"))
