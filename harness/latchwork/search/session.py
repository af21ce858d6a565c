"""A series of executions of one function, each starting from the same state."""

import contextvars
import gc
import itertools
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from types import AsyncGeneratorType, CoroutineType, GeneratorType
from typing import Any, Self

from latchwork.instrumentation import accounting, discovery
from latchwork.instrumentation.calls import invoke
from latchwork.instrumentation.hooks import edges
from latchwork.memory import identity
from latchwork.memory.flags import DEATHS_MATTER, DROPS_MATTER
from latchwork.memory.heap import Heap
from latchwork.memory.kinds import ITERATOR, KINDS
from latchwork.memory.sharing import SHARING
from latchwork.primitives import interpreter, outsiders, threads
from latchwork.scheduler import frames, spinning
from latchwork.scheduler.carriers import Carriers
from latchwork.scheduler.clock import Timing
from latchwork.scheduler.execution import Execution, Fault
from latchwork.scheduler.strand import here
from latchwork.scheduler.supervisor import Supervisor, unwind_threads
from latchwork.search import process
from latchwork.search.races import analyse
from latchwork.strategies.base import Strategy

_NO_FAILURES = ("KeyboardInterrupt", "Skipped", "SkipTest")
_ABOUT_STORED_DATA = ("sqlite3.OperationalError", "sqlite3.IntegrityError")
# A free-threaded build has no generations, so each of its collections is a full one.
_HAS_GENERATIONS = "t" not in getattr(sys, "abiflags", "")
_COLLECT_EVERY = 4 if _HAS_GENERATIONS else 128
_TARGET = SHARING.named_site("the function under test")


class Session(Supervisor):
    def __init__(
        self,
        function: Callable[[], Any],
        stall: float,
        seed: int = 0,
        reorder: bool = False,
        undoable: bool = True,
    ) -> None:
        super().__init__()
        self.function = function
        self.stall = stall
        self.seed = seed
        self.reorder = reorder
        self.undoable = undoable
        self.timing = Timing.UNREAD
        self.exact_waits = not undoable  # without undoing, no execution can be run again
        self.executions = 0
        self.lasting_change: str | None = None  # where state was changed that cannot be reset
        self.gap: str | None = None  # why these executions cannot add up to a proof
        self.abandoned_file_uses: set[str] = set()  # where executions that were run again made any
        self._redone: set[object] = set()
        self._survivors: list[object] = []
        self._has_leftovers = False
        self._carriers = Carriers()
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        self._cleanup = process.take_over(partial(setattr, self, "interrupted", True))
        self._cleanup.callback(self._carriers.close)
        self._has_leftovers = False
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()
        if self.interrupted and exception[0] is None:
            raise KeyboardInterrupt

    def run(
        self, strategy: Strategy, inspect: Callable[[Execution], None] | None = None
    ) -> Execution:
        """One execution. `inspect` sees it ended, with its threads and objects still in place."""
        if self.interrupted:
            raise KeyboardInterrupt
        # Here the last execution is garbage, and the next not begun.
        if self.executions % _COLLECT_EVERY == _COLLECT_EVERY - 1:
            self._collect(2 if self.executions % 8192 == 8191 else self.executions % 128 == 127)
        self.executions += 1
        heap = Heap(self.undoable)
        execution = Execution(strategy, self._carriers, heap, self.stall, self.timing)
        execution.seed, execution.reorder = self.seed, self.reorder
        execution.exact_waits = self.exact_waits
        strategy.limit(execution)
        identity.follow(heap)
        DEATHS_MATTER.clear()
        DROPS_MATTER.clear()
        accounting.RESULTS_MATTER.clear()
        spinning.PROBING.clear()
        edges.AWAITS_MATTER[:] = [True] * strategy.follows_functions
        edges.EDGES_MATTER[:] = [True] * strategy.records_everything
        caller = threading.current_thread()
        try:
            body = partial(threads.run_as, caller, self._call)
            execution.begin(body, contextvars.copy_context(), caller)
            self.watch(execution)
            self._conclude(execution)
            if inspect is not None:
                inspect(execution)
        finally:
            self._reset(execution)
            identity.follow(None)
        return execution

    def _collect(self, generation: int) -> None:
        """What abandoned threads left may have clean-up that waits: it must not do so for real."""
        if not self._has_leftovers:
            gc.collect(generation)
            return
        ended = Execution(Strategy(), self._carriers, Heap(self.undoable), 0, self.timing)
        ended.spawn(None, "main", int, contextvars.Context()).thread = threading.current_thread()
        self._reset(ended, generation)

    def _call(self) -> None:
        result = invoke(_TARGET, self.function)
        if type(result) is CoroutineType:
            interpreter.asyncio_part("runner").run_to_completion(result)
        elif type(result) in (GeneratorType, AsyncGeneratorType):
            raise TypeError("the function returned a generator, so none of that code has run")

    def _conclude(self, execution: Execution) -> None:
        if execution.bug is not None:
            raise execution.bug
        for strand in execution.strands:
            if strand.call_begins is not None:
                begins, strand.call_begins = strand.call_begins, None
                begins()
        self.exact_waits = execution.exact_waits
        if execution.redo and execution.fault is None:
            self.abandoned_file_uses |= execution.heap.file_uses
        execution.left_waiting = execution.unfinished_steps()
        if execution.fault is not None:
            execution.fault = self._if_real(execution, execution.fault)
        elif not execution.cut and not execution.redo:
            for loop in execution.loops:
                if (error := loop.unobserved_failure()) is not None:
                    execution.fault = Fault("exception", execution.strands[0], error)

    def _if_real(self, execution: Execution, fault: Fault) -> Fault | None:
        error = fault.exception
        if error is None and (excuse := outsiders.excuse_for_hang(execution)) is not None:
            execution.outside = True
            execution.stop(excuse)
            return None
        if error is not None and type(error).__name__ in _NO_FAILURES and not fault.strand.number:
            raise error
        if execution.records_calls and execution.threaded:
            # A call counts as beginning with its first step, which is true only if no access
            # before that step races. A failure may rest on it, so check before believing one.
            lessons = analyse(execution)[1]
            if lessons.new_conflicts or lessons.missed_reads:
                execution.redo = execution.start_over = True
        if not execution.redo:
            return fault
        for _, place in execution.heap.lasting_changes(files_only=True):
            self.gap = f"a failure could not be confirmed: state changed at {place} cannot be reset"
        return None

    def trips_over_abandoned_files(self, fault: Fault) -> bool:
        """Whether an operation on files failed that had worked before an execution was redone."""
        error = fault.exception
        if error is None or not (
            isinstance(error, OSError) or KINDS[type(error)].name in _ABOUT_STORED_DATA
        ):
            return False
        places = [f"{frame.filename}:{frame.lineno}" for frame in frames.of_exception(error)]
        return not self.abandoned_file_uses.isdisjoint(places[-1:])

    def _reset(self, execution: Execution, generation: int = 0) -> None:
        heap, was_cut_short = execution.heap, bool(execution.live)
        if was_cut_short and not self._has_leftovers:
            self._has_leftovers = True
            self._cleanup.enter_context(process.leftovers_silenced())
            self._cleanup.callback(self._collect, 1)
        unwind_threads(execution)
        collects = (
            DEATHS_MATTER or generation or (_HAS_GENERATIONS and (heap.unsaved or was_cut_short))
        )
        _run_finalisers(execution, generation if collects else None)
        self._carriers.end_execution()
        for strand in execution.strands:
            strand.thread = None
            if strand.finished or not strand.begun:  # one that was given up on may yet wake
                del strand.execution  # without cycles, all is freed at once and cheaply
        execution.loops.clear()
        heap.journal.undo()
        for location in heap.journal.to_redo.keys() - self._redone:
            self._redone.add(location)
            self._cleanup.callback(heap.journal.to_redo[location])
        if heap.unsaved:
            self._note_lasting_changes(heap)
        if not self.undoable:
            for thread in execution.started:
                threads.mark_stopped(thread)
        execution.started.clear()
        heap.close()
        discovery.forget_old_classes()

    def _note_lasting_changes(self, heap: Heap) -> None:
        heap.sweep()
        survivors = list(heap.lasting_changes())
        for obj, place in survivors:
            self.lasting_change = self.lasting_change or place
            # An iterator that two executions advanced is older than both, and is being used up.
            can_run_out = KINDS[type(obj)].family is ITERATOR and type(obj) is not itertools.count
            if can_run_out and any(obj is known for known in self._survivors):
                self.gap = self.gap or f"the iterator advanced at {place} cannot be rewound"
        self._survivors = [obj for obj, _ in survivors]


def _run_finalisers(execution: Execution, generation: int | None) -> None:
    """On behalf of the main strand, so that what they write is undone with the rest."""
    profiler, here.strand = sys.getprofile(), execution.strands[0]
    try:
        for loop in execution.loops:
            loop.dispose()
        execution.heap.pools.clear()
        for strand in execution.strands:
            strand.probe = strand.loop = None
            strand.watches.clear()
        if generation is not None:
            execution.heap.sweep()
            gc.collect(generation)
    finally:
        here.strand = None
        if profiler is None and sys.getprofile() is not None:
            sys.setprofile(None)
