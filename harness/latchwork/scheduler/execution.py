"""One run of the code under test under one schedule."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Sequence
from contextvars import Context
from functools import partial
from traceback import FrameSummary
from types import FrameType
from typing import TYPE_CHECKING, Any

from latchwork.errors import Violation
from latchwork.memory import deaths, memos, thread_locals
from latchwork.memory.flags import DROPS_MATTER, UNSHARED_PRIMITIVES
from latchwork.memory.heap import Heap
from latchwork.memory.sharing import SHARING
from latchwork.scheduler import frames
from latchwork.scheduler.carriers import Carriers, closed_latch, wait_on
from latchwork.scheduler.clock import GRAIN, TOLERANCE, Clock, Timing, nanoseconds
from latchwork.scheduler.step import (
    CALLS,
    FOREVER,
    PICK,
    READ_CLOCK,
    RETURNS,
    SET_TIMER,
    THREADS,
    WHOLE,
    WRITE_CLOCK,
    YIELD,
    Step,
)
from latchwork.scheduler.strand import Abort, Strand, call_unobserved, here
from latchwork.scheduler.turns import next_to_run

if TYPE_CHECKING:
    from latchwork.strategies.base import Strategy

MAX_RECORDED_STEPS = 20_000  # the order of n steps takes n * n bits
MAX_STEPS = 200_000
# Hot once the program has listed its threads. Until then, starts and exits conflict with nothing.
LISTS_THREADS = SHARING.named_site("the list of threads")
# Hot once it matters in which order threads set their timers: see `may_share_a_stall`.
SHARES_STALLS = SHARING.named_site("one stall delays several timers")


class Fault:
    """What went wrong in an execution."""

    def __init__(self, kind: str, strand: Strand, exception: BaseException | None = None) -> None:
        self.kind = kind
        self.strand = strand
        self.exception = exception
        self.stuck: list[tuple[Strand, list[FrameSummary]]] = []
        self.tasks: list[tuple[str, str, list[FrameSummary]]] = []  # name, what it awaits, where


class Execution:
    # Past thirty attributes, an instance without slots is slow to make and to read.
    __slots__ = (
        "after_jump", "answer", "bug", "by_key", "carriers", "clock", "cut", "daemon_jumps", "done",
        "exact_waits", "fault", "gap", "guide", "heap", "left_waiting", "lists_threads", "live",
        "loops", "max_steps", "missed_reads", "next_limit", "outside", "over", "records_calls",
        "redo", "reorder", "request", "running", "seed", "slices_left", "start_over", "started",
        "steps", "strands", "strategy", "stuck_passes", "threaded", "timers", "timing",
        "unnamed_pools", "unnamed_threads",
    )  # fmt: skip

    def __init__(
        self, strategy: Strategy, carriers: Carriers, heap: Heap, stall: float, timing: Timing
    ) -> None:
        self.strategy = strategy
        self.guide = strategy.guide
        self.carriers = carriers
        self.heap = heap
        self.clock = Clock(stall)
        self.timing = timing
        self.strands: list[Strand] = []
        self.by_key: dict[int, Strand] = {}
        self.live: list[Strand] = []
        self.steps: list[Step] = []
        self.timers: list[tuple[Step, int, int]] = []  # set by, set at, deadline
        self.request: Callable[[], Any] | None = None
        self.answer: Any = None
        self.loops: list[Any] = []
        self.started: list[Any] = []  # Thread objects
        self.threaded = False
        self.running: Strand | None = None
        self.over = False
        self.done = closed_latch()  # opened whenever control returns to the supervisor
        self.max_steps = MAX_STEPS
        self.next_limit = MAX_RECORDED_STEPS
        self.fault: Fault | None = None
        self.gap: str | None = None  # why this execution cannot count towards a proof
        self.cut = False  # it was ended before the program had
        self.redo = False  # it was ended so as to be run again
        self.start_over = False  # and so must the whole search
        self.missed_reads = False  # it began before they were known to need a record
        self.records_calls = False
        self.lists_threads = False
        self.outside = False  # it used a socket or a process
        self.bug: BaseException | None = None
        self.stuck_passes = 0
        self.seed = 0
        self.reorder = False
        self.exact_waits = False  # see primitives/conditions.py
        self.unnamed_threads = self.unnamed_pools = 0
        self.left_waiting: Sequence[Step] = ()
        self.slices_left = math.inf  # see `spinning.end_slice`
        self.after_jump = False  # the next step follows everything, since time has passed
        self.daemon_jumps = 0

    # Threads

    def spawn(
        self, parent: Strand | None, name: str, body: Callable[[], object], context: Context
    ) -> Strand:
        if parent is not None and not self.threaded:
            self.threaded, parent.recording = True, self.strategy.needs_accesses
            parent.age_objects()
            UNSHARED_PRIMITIVES.clear()
        run: Callable[..., None] = context.run
        strand = Strand(self, parent, name, partial(run, self._carry, body))
        self.strands.append(strand)
        self.live.append(strand)
        self.by_key[strand.key] = strand
        self.strategy.thread_started(self)
        return strand

    def _carry(self, body: Callable[[], object], me: Strand) -> None:
        me.begun = True
        here.strand = me
        tracer = sys.gettrace()
        try:
            try:
                body()
            except SystemExit as request:
                if me.number == 0 and request.code:
                    self.fail(me, request)
            except Abort:
                raise
            except BaseException as error:
                self.fail(me, error)
            me.streak = 0
            if me.locals_used:
                thread_locals.drop_values(me)
            accesses = me.ended.write
            if LISTS_THREADS.hot:
                accesses += ((THREADS, me.key, True),)
            self.step(me, Step("exit", accesses, me.ended))
        except Abort:
            pass
        finally:
            here.strand = None
            if sys.getprofile() is not None:
                sys.setprofile(None)
            if sys.gettrace() is not tracer:
                me.carrier.spent = True
            self._leave(me)

    def _leave(self, me: Strand) -> None:
        if me.carrier.lost:
            return
        me.ended.value = 1
        self.live.remove(me)
        self.strategy.thread_ended(me)
        self.carriers.give_back(me.carrier, at_once=not me.keeps_carrier)
        chosen = None if self.over else self._advance(me)
        (self.done if chosen is None else chosen.latch).release()

    # Steps

    def step(self, me: Strand, step: Step) -> bool:
        """A switch point. Returns once `step` is taken: true unless its deadline ended the wait."""
        if self.over:
            if step.gate.value in step.closed:
                raise Abort
            return True
        me.pending = step
        if self.threaded and (memos.IN_USE or me.last_aged < me.last_name):
            me.age_objects()
        if DROPS_MATTER and me.recording:
            deaths.count_references(me)
        if me.call_accesses:
            step.accesses = (*step.accesses, *me.call_accesses)
            if me.call_begins is not None:
                step.accesses += (CALLS, me.key, True), (RETURNS, WHOLE, False)
        chosen = self._advance(me)
        if chosen is not me:
            (self.done if chosen is None else chosen.latch).release()
            wait_on(me.latch)
            if self.over:
                raise Abort
        if me.c_calls:
            me.resume_c_calls()
        if me.call_begins is not None:
            begins, me.call_begins = me.call_begins, None
            begins()
        return step.gate.value not in step.closed

    def sync(self, me: Strand, step: Step) -> bool:
        """As `step`, but free while there is no other thread to switch to."""
        if self.threaded or step.gate.value in step.closed:
            return self.step(me, step)
        return True

    def deadline_after(self, me: Strand, seconds: float) -> int:
        accesses = WRITE_CLOCK if SHARES_STALLS.hot else READ_CLOCK if self.timing else ()
        step = Step(SET_TIMER, accesses, offer=list)
        self.sync(me, step)
        # One grain late, so that a wait never seems to have ended a rounding error too soon.
        deadline = self.clock.peek() + nanoseconds(seconds) + GRAIN
        self.clock.note_timer(deadline)
        self.timers.append((step, self.clock.now, deadline))
        return deadline

    def offer_gaps(self) -> None:
        """Add the stalls before a thread's timer that put it just behind another thread's.

        These differ from a stall after the timer only if the clock is read or the allowance tight.
        """
        timers = [timer for timer in self.timers if hasattr(timer[0], "thread")]
        for step, now, deadline in timers:
            if deadline - now <= self.clock.allowance or self.timing == Timing.TIGHT:
                targets = {
                    now + other - deadline + GRAIN
                    for rival, set_at, other in timers
                    if rival.thread != step.thread
                    and set_at <= now
                    and other > deadline + TOLERANCE
                }
                step.options = sorted(target for target in targets if target <= step.horizon)

    def may_share_a_stall(self) -> bool:
        """Whether one stall could put two threads' timers behind a third's, if that came first."""
        if self.timing != Timing.TIGHT:
            return False
        threads: dict[int, set[int]] = {}
        for step, now, _ in self.timers:
            if hasattr(step, "thread"):
                threads.setdefault(now, set()).add(step.thread)
        return any(step.options and len(threads[now]) > 2 for step, now, _ in self.timers)

    def can_take(self, strand: Strand) -> bool:
        """Whether a strategy may choose this strand, if need be by stalling the others."""
        step = strand.pending
        return (
            step.gate.value not in step.closed or step.deadline <= self.clock.horizon
        ) and not strand.ended.value

    def _advance(self, me: Strand) -> Strand | None:
        """Choose the next step and take it. None means that the execution is over."""
        clock, steps, strategy = self.clock, self.steps, self.strategy
        index = len(steps)
        try:
            # Most steps repeat an earlier execution's, and such a step needs no deciding.
            chosen = None
            if index < len(self.guide):
                wanted = self.guide[index]
                chosen = self.by_key.get(wanted.thread)
            if (
                chosen is None
                or (step := chosen.pending).action != wanted.action
                or step.site is not wanted.site
                or step.gate.value in step.closed
                or chosen.parked
                or chosen.ended.value
                or index >= self.next_limit
            ):
                step = me.pending
                if (
                    step.gate.value not in step.closed
                    and not (me.ended.value or me.held)
                    and (step.site is not None or not (me.streak or step.action == YIELD))
                ):
                    usual: Strand | None = me
                else:
                    usual = next_to_run(self, me)
                if usual is None:
                    self.over = True
                    return None
                if index >= self.next_limit and not self._within_limits():
                    return None
                chosen = strategy.choose(self, me, usual)
                step = chosen.pending
            step.thread = chosen.key
            step.number = chosen.number
            step.horizon = horizon = clock.horizon
            step.futile = chosen.futile_until == horizon
            step.before = step.gate.value
            step.now = clock.now
            step.segment = chosen.segment = strategy.segment()
            if step.deadline is not FOREVER or step.offer or self.after_jump:
                self._pass_time(chosen, step)
            if chosen.job is not None:
                chosen.carrier = carrier = self.carriers.take()
                chosen.latch = carrier.latch
                carrier.job, chosen.job = partial(chosen.job, chosen), None
        except Abort:
            raise
        except BaseException as error:  # it must not surface in the code under test
            self.bug, self.over = error, True
            return None
        chosen.parked = False
        chosen.last_step = index
        steps.append(step)
        self.running = chosen
        return chosen

    def _within_limits(self) -> bool:
        if len(self.steps) >= self.max_steps:
            self.stop("an execution reached the step limit while still making progress")
            return False
        # Let a long execution run on to its checks, with switches at synchronisation alone.
        self.next_limit = self.max_steps
        for strand in self.live:
            strand.recording = False
        if self.threaded:
            self.gap = f"an execution has more than {MAX_RECORDED_STEPS} steps"
        return True

    def limit_steps(self, limit: int) -> None:
        self.max_steps = min(self.max_steps, limit)
        self.next_limit = min(self.next_limit, limit)

    def _pass_time(self, chosen: Strand, step: Step) -> None:
        clock = self.clock
        if step.gate.value in step.closed:
            if step.deadline > clock.now:
                clock.now = step.deadline
            if self.timing:
                step.accesses = (*step.accesses, *WRITE_CLOCK)
        if step.offer:
            index = len(self.steps)
            if index < self.strategy.repeats and self.guide:  # its other ways are known already
                step.choice = self.guide[index].choice
            else:
                step.options = step.offer()
                step.choice = self.strategy.pick(self, chosen, step)
            step.offer = None
            if step.choice and step.action != PICK:
                clock.now = max(clock.now, min(step.choice, clock.horizon))
                step.accesses = (*step.accesses, *WRITE_CLOCK)
        step.barrier = self.after_jump or (clock.now > step.now and self.timing is Timing.TIGHT)
        self.after_jump = False

    # Endings

    def fail(self, me: Strand, error: BaseException) -> None:
        """End the execution because `error` escaped; the thread stays as it is for a debugger."""
        if not self.over:
            kind = "violation" if isinstance(error, Violation) else "exception"
            self.fault = Fault(kind, me, error)
        self.end(me)

    def hang(self, kind: str, me: Strand) -> None:
        self.fault = fault = Fault(kind, me)
        fault.stuck = [(s, call_unobserved(frames.stack, self.frame_of(s))) for s in self.live]
        for loop in self.loops:
            fault.tasks += call_unobserved(loop.waiting_tasks)
        self.over = True

    def begin(self, body: Callable[[], object], context: Context, thread: object) -> None:
        main = self.spawn(None, "main", body, context)
        main.thread = thread
        (self.done if self._advance(main) is None else main.latch).release()

    def stop(self, reason: str) -> None:
        self.over = self.cut = True
        self.gap = reason

    def end(self, me: Strand, hand_back: bool = False) -> None:
        """Give control to the supervisor, and unwind when it asks."""
        if hand_back or not self.over:
            self.over = True
            self.done.release()
            wait_on(me.latch)
        raise Abort

    def ask_supervisor(self, me: Strand, request: Callable[[], Any]) -> Any:
        """Have the thread that started the search make a call."""
        self.request = request
        self.done.release()
        wait_on(me.latch)
        if self.over:
            raise Abort
        return self.answer

    def frame_of(self, strand: Strand) -> FrameType | None:
        is_carried = strand.begun and not strand.finished
        return sys._current_frames().get(strand.carrier.ident) if is_carried else None

    def unfinished_steps(self) -> Sequence[Step]:
        """The steps that threads were left waiting to take."""
        waiting = [strand for strand in self.live if not hasattr(strand.pending, "thread")]
        for strand in waiting:
            step = strand.pending
            step.thread, step.number, step.before = strand.key, strand.number, step.gate.value
            step.futile = strand.futile_until == self.clock.horizon
        return [strand.pending for strand in waiting]
