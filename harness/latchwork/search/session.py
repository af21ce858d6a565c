"""Takes over the process for a series of executions, and hands it back as it was."""

import contextvars
import gc
import itertools
import re
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable
from contextlib import ExitStack, suppress
from types import AsyncGeneratorType, CoroutineType, FrameType, GeneratorType
from typing import Any, Self

from latchwork import primitives
from latchwork.instrumentation import discovery, footprint, hooks, rewriter
from latchwork.instrumentation.calls import invoke
from latchwork.memory import identity
from latchwork.memory.heap import DEATHS_MATTER, Heap
from latchwork.memory.kinds import ITERATOR, KINDS
from latchwork.memory.sharing import SHARING
from latchwork.scheduler import frames, spinning
from latchwork.scheduler.carriers import Carriers, on_one_cpu
from latchwork.scheduler.clock import Timing
from latchwork.scheduler.execution import Execution, Fault
from latchwork.scheduler.strand import Abort, Strand, here
from latchwork.search.races import analyse
from latchwork.strategies.base import Strategy

PATIENCE = 5.0  # real seconds for which a thread may stay in one call that the model cannot see
_NO_FAILURES = ("KeyboardInterrupt", "Skipped", "SkipTest")
_LEFTOVERS = [
    ("ignore", re.compile("coroutine .* was never awaited"), RuntimeWarning, None, 0),
    ("ignore", re.compile("unclosed "), ResourceWarning, None, 0),
]
_POLL = 0.05
_GRACE = 0.25
_TARGET = SHARING.named_site("the function under test")
_one_at_a_time = threading.Lock()


class Session:
    def __init__(
        self,
        function: Callable[[], Any],
        stall: float,
        seed: int = 0,
        reorder: bool = False,
        undoable: bool = True,
    ) -> None:
        self.function = function
        self.stall = stall
        self.seed = seed
        self.reorder = reorder
        self.undoable = undoable
        self.timing = Timing.UNREAD
        self.exact_waits = not undoable  # without undoing, no execution can be run again
        self.deadline = float("inf")  # on the real monotonic clock
        self.executions = 0
        self.timed_out = False
        self.blocked: tuple[Strand, list[Any]] | None = None  # the thread that was given up on
        self.lasting_change: str | None = None
        self.used_up: str | None = None
        self._survivors: list[object] = []
        self._carriers = Carriers()
        self._cleanup = ExitStack()
        self._interrupted = False

    def __enter__(self) -> Self:
        if here.strand is not None:
            raise RuntimeError("a search or script cannot be started inside another")
        if sys.version_info[:2] > rewriter.NEWEST_PYTHON:
            raise RuntimeError("this release of Latchwork does not know this Python's bytecode")
        with ExitStack() as cleanup:
            cleanup.enter_context(_one_at_a_time)
            cleanup.enter_context(on_one_cpu())
            if gc.isenabled():  # a collection would run finalisers at a moment of its own choosing
                gc.disable()
                cleanup.callback(gc.enable)
            cleanup.callback(setattr, sys, "unraisablehook", sys.unraisablehook)
            sys.unraisablehook = _quieter(sys.unraisablehook)
            for undo in (SHARING.forget, discovery.restore, identity.restore, self._carriers.close):
                cleanup.callback(undo)
            cleanup.callback(discovery.guard_with_monitoring())
            footprint.CONSOLE[:] = sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__
            primitives.timing.Origin.reset()
            discovery.prepare_unseen()
            self._defer_ctrl_c(cleanup)
            self._cleanup = cleanup.pop_all()
        return self

    def _defer_ctrl_c(self, cleanup: ExitStack) -> None:
        """An interrupt in the middle of a hand-over or an undo would leave the process altered."""
        if (
            threading.current_thread() is threading.main_thread()
            and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        ):
            signal.signal(signal.SIGINT, lambda *_: setattr(self, "_interrupted", True))
            cleanup.callback(signal.signal, signal.SIGINT, signal.default_int_handler)

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()
        if self._interrupted and exception[0] is None:
            raise KeyboardInterrupt

    def run(
        self, strategy: Strategy, inspect: Callable[[Execution], None] | None = None
    ) -> Execution:
        """One execution. `inspect` sees it ended, with its threads and objects still in place."""
        if self._interrupted:
            raise KeyboardInterrupt
        if self.executions % 4 == 3:  # here the last execution is garbage, and the next not begun
            gc.collect(2 if self.executions % 8192 == 8191 else self.executions % 128 == 127)
        self.executions += 1
        heap = Heap(self.undoable)
        execution = Execution(strategy, self._carriers, heap, self.stall, self.timing)
        execution.seed, execution.reorder = self.seed, self.reorder
        execution.exact_waits = self.exact_waits
        strategy.limit(execution)
        caller = threading.current_thread()
        identity.follow(heap)
        DEATHS_MATTER.clear()
        hooks.EDGES_MATTER[:] = [True] * strategy.follows_functions
        spinning.PROBING.clear()
        try:
            body = lambda: primitives.threads.run_as(caller, self._call)  # noqa: E731
            execution.begin(body, contextvars.copy_context(), caller)
            try:
                self._supervise(execution)
            except BaseException:
                self._interrupt(execution, "the search was interrupted")
                raise
            self._conclude(execution)
            if inspect is not None:
                inspect(execution)
        finally:
            self._unwind(execution)
            identity.follow(None)
        return execution

    def _call(self) -> None:
        result = invoke(_TARGET, self.function)
        if type(result) is CoroutineType:
            primitives.interpreter.asyncio_part("runner").run_to_completion(result)
        elif type(result) in (GeneratorType, AsyncGeneratorType):
            raise TypeError("the function returned a generator, so none of that code has run")

    def _supervise(self, execution: Execution) -> None:
        while self._wait_for(execution) and execution.request is not None:
            request, execution.request = execution.request, None
            execution.answer = request()
            execution.strands[0].latch.release()

    def _wait_for(self, execution: Execution) -> bool:
        """Returns false if control had to be taken back."""
        last_seen, since = None, 0.0
        while not execution.done.acquire(timeout=_POLL):
            if self._interrupted:
                raise KeyboardInterrupt
            now, running = time.monotonic(), execution.running or execution.strands[0]
            seen = len(execution.steps), running.slice_left, _position(execution.frame_of(running))
            if seen != last_seen:
                last_seen, since = seen, now
            # A socket or pipe may well be waiting for another controlled thread.
            is_suspect = execution.outside and len(execution.live) > 1 and self.stall
            patience = PATIENCE / 5 if is_suspect else PATIENCE
            if now > self.deadline or now - since > patience:
                self.blocked = running, frames.stack(execution.frame_of(running))
                place = frames.place(execution.frame_of(running))
                execution.outside |= now - since > 10 * _POLL
                self.timed_out = not execution.outside
                reason = f"a thread is blocked outside the model at {place}"
                self._interrupt(execution, reason if execution.outside else "the budget ran out")
                return False
        return True

    def _interrupt(self, execution: Execution, reason: str) -> None:
        """Get control back from a running thread: at its next step, by force, or not at all."""
        execution.limit_steps(0)
        if not execution.done.acquire(timeout=_POLL if execution.over else _GRACE):
            execution.over = True
            if execution.running is not None and not execution.running.finished:
                self._force(execution, execution.running)
        execution.stop(reason)

    def _force(self, execution: Execution, strand: Strand) -> None:
        import ctypes  # slow to load, and rarely needed

        raise_in = ctypes.pythonapi.PyThreadState_SetAsyncExc
        raise_in(ctypes.c_ulong(strand.carrier.ident), ctypes.py_object(Abort))
        strand.carrier.spent = True
        if not execution.done.acquire(timeout=_GRACE):
            strand.carrier.lost = True
            primitives.threads.forget(strand)

    def _conclude(self, execution: Execution) -> None:
        if execution.bug is not None:
            raise execution.bug
        for strand in execution.strands:
            if strand.call_begins is not None:
                begins, strand.call_begins = strand.call_begins, None
                begins()
        error = execution.fault and execution.fault.exception
        if isinstance(error, BaseException) and type(error).__name__ in _NO_FAILURES:
            if execution.fault is not None and execution.fault.strand.number == 0:
                raise error
        if execution.fault is not None and execution.fault.exception is None:
            excuse = primitives.outsiders.excuse_for_hang(execution)
            if excuse is not None:
                execution.fault, execution.outside = None, True
                execution.stop(excuse)
        if execution.fault is not None and execution.records_calls and execution.threaded:
            # A call counts as beginning with its first step, which is true only if no access
            # before that step races. A failure may rest on it, so check before believing one.
            lessons = analyse(execution)[1]
            if lessons.new_conflicts or lessons.missed_reads:
                execution.fault = None
                execution.redo = execution.start_over = True
        self.exact_waits = execution.exact_waits
        execution.left_waiting = execution.unfinished_steps()
        if execution.fault is None and not execution.cut and not execution.redo:
            for loop in execution.loops:
                if (lost := loop.unobserved_failure()) is not None:
                    execution.fault = Fault("exception", execution.strands[0], lost)

    def _note_lasting_changes(self, heap: Heap) -> None:
        heap.sweep()
        survivors = list(heap.lasting_changes())
        for obj, place in survivors:
            self.lasting_change = self.lasting_change or place
            # An iterator that two executions advanced is older than both, and is being used up.
            if any(obj is known for known in self._survivors) and _can_run_out(obj):
                self.used_up = self.used_up or place
        self._survivors = [obj for obj, _ in survivors]

    def _silence_leftovers(self) -> None:
        """An execution that is cut short leaves coroutines unawaited and files open."""
        filters: Any = warnings.filters
        if _LEFTOVERS[0] not in filters:
            filters[:0] = _LEFTOVERS
            self._cleanup.callback(_remove_filters, filters)

    def _unwind(self, execution: Execution) -> None:
        execution.over, was_cut_short = True, bool(execution.live)
        if was_cut_short:
            self._silence_leftovers()
        for strand in execution.strands:
            if not strand.begun:
                strand.carrier.job = None
            elif not strand.finished and not strand.carrier.lost:
                strand.latch.release()
                if not execution.done.acquire(timeout=4 * _GRACE):
                    self._force(execution, strand)
        heap = execution.heap
        # Finalisers run here, and what they write is undone with the rest.
        here.strand = execution.strands[0]
        try:
            with suppress(Abort):
                for loop in execution.loops:
                    loop.dispose()
            for strand in execution.strands:
                strand.probe = strand.loop = None
                strand.watches.clear()
            if DEATHS_MATTER or heap.unsaved or was_cut_short:
                heap.sweep()
                gc.collect(0)
        finally:
            here.strand = None
            if sys.getprofile() is not None and sys.getprofile().__module__.startswith("latchwork"):
                sys.setprofile(None)
        for strand in reversed(execution.strands):
            self._carriers.give_back(strand.carrier)
            strand.thread = None
        heap.journal.undo()
        if heap.unsaved:
            self._note_lasting_changes(heap)
        if not self.undoable:
            for thread in execution.started:
                primitives.threads.mark_stopped(thread)
        execution.started.clear()
        heap.close()
        discovery.forget_old_classes()


def _position(frame: FrameType | None) -> object:
    """Holding the frame itself would keep its objects alive."""
    return frame and (id(frame), frame.f_lasti)


def _quieter(report: Callable[[Any], object]) -> Callable[[Any], None]:
    """Finalisers that run while an execution is torn down fail for no fault of their own."""

    reported = set()

    def hook(unraisable: Any) -> None:
        me, here.strand = here.strand, None
        try:
            if unraisable.exc_type is not Abort and not (me is not None and me.execution.over):
                place = frames.of_exception(unraisable.exc_value or BaseException())[-1:]
                once = unraisable.exc_type, *((frame.filename, frame.lineno) for frame in place)
                if me is None or once not in reported:  # not again in every execution
                    reported.add(once)
                    report(unraisable)
        finally:
            here.strand = me

    return hook


def _remove_filters(filters: list[Any]) -> None:
    gc.collect(1)
    filters[:] = [entry for entry in filters if entry not in _LEFTOVERS]


def _can_run_out(obj: object) -> bool:
    return KINDS[type(obj)].family is ITERATOR and type(obj) is not itertools.count
