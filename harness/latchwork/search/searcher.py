"""The default search: DPOR for a proof, with a steady share of random schedules for deep bugs."""

import random
from collections.abc import Callable
from functools import partial

from latchwork.memory.sharing import SHARING
from latchwork.scheduler.clock import Timing
from latchwork.scheduler.execution import MAX_RECORDED_STEPS, SHARES_STALLS, Execution
from latchwork.scheduler.real_time import real
from latchwork.scheduler.step import START, YIELD
from latchwork.search.races import analyse
from latchwork.search.session import Session
from latchwork.search.shape import Shape, shape_of
from latchwork.strategies.base import Strategy
from latchwork.strategies.dpor import Dpor
from latchwork.strategies.sampling import PartialOrderSampling, Pct, StallOnce

SAMPLE_EVERY = 6
LONG = 2_000  # steps; DPOR will not get far in such a program, so sampling gets half the turns
# Threads that loop for long may loop for ever, so they get more room by degrees. Each time they
# need it, some random schedules are first tried on just the start of the program.
FIRST_SLICES, GLANCES, GLANCE_STEPS, GLANCE_SLICES = 50, 30, 400, 1
EXTRA_SAMPLES = 200  # once DPOR has ended without a proof
MAX_DIVERGENCES = 3
MAX_LONE_STALLS = 30
CONFIRMATIONS = 3


class Searcher:
    def __init__(self, session: Session, on_end: Callable[[Execution], None]) -> None:
        self.session = session
        self.gap: str | None = None  # why no proof is possible
        self.failed: Execution | None = None
        self.proved = False
        self.dpor = Dpor()
        self._on_end = on_end
        self._draw = random.Random(session.seed).random
        self._max_schedules = 0.0
        self._turns = 0
        self._max_slices = FIRST_SLICES
        self._glances_due = 0
        self._longest = 1
        self._looks = 0  # at the clock, in any one execution
        self._divergences = 0
        self._has_choices = False
        self._given_up = False
        self._first_shape: Shape | None = None

    def search(self, max_schedules: float) -> None:
        self.cover(max_schedules)
        self.conclude()

    def cover(self, max_schedules: float) -> None:
        self._max_schedules = max_schedules
        while self._may_go_on() and not self.dpor.exhausted:
            if self._glances_due:
                self._glances_due -= 1
                glance = self._sampler()
                glance.max_steps = GLANCE_STEPS
                self.run(glance)
                continue
            self._turns += 1
            every = 2 if self._longest > LONG else SAMPLE_EVERY
            self.run(self.dpor if self._turns % every else self._sampler())

    def conclude(self) -> None:
        # A lone long stall is not among those that a proof covers, but it expires entries.
        extras: list[Callable[[], object]] = [
            partial(self._execute, StallOnce(look))
            for look in range(min(self._looks, MAX_LONE_STALLS))
        ]
        if self._looks and self._has_choices:
            extras += [lambda: self._execute(self._sampler())] * MAX_LONE_STALLS
        if self.gap is not None:
            extras += [lambda: self.run(self._sampler())] * EXTRA_SAMPLES * self._has_choices
        elif self.session.lasting_change:
            extras += [self._confirm] * CONFIRMATIONS
        for extra in extras:
            if not self._may_go_on():
                return
            extra()
        self.proved = self.dpor.exhausted and self.gap is None and not self._given_up

    def _may_go_on(self) -> bool:
        session = self.session
        return not (
            self.failed is not None
            or self._given_up
            or session.executions >= self._max_schedules
            or (session.executions and real.monotonic() > session.deadline)
        )

    def blames_leftover_state(self) -> bool:
        """Whether the usual schedule, which passed, now fails: then the failure is the search's."""
        session = self.session
        if not session.lasting_change or not (self._first_shape or session.abandoned_file_uses):
            return False
        fault = session.run(Strategy()).fault
        if fault is None or not (self._first_shape or session.trips_over_abandoned_files(fault)):
            return False
        self.gap, self.proved = None, False
        self._note_divergence(None)
        return True

    def _sampler(self) -> Strategy:
        if self._turns == 2 or self._draw() < 0.5:
            return PartialOrderSampling(self._draw)
        return Pct(self._draw, GLANCE_STEPS if self._glances_due else self._longest)

    def _execute(self, strategy: Strategy) -> Execution | None:
        """Returns the execution if there is anything to learn from it."""
        session = self.session
        strategy.max_slices = GLANCE_SLICES
        if strategy.max_steps is None:
            strategy.max_slices, strategy.more_slices = self._max_slices, _room_to_go_on
        execution = session.run(strategy, self._on_end)
        self.gap = self.gap or session.gap
        if execution.fault is not None:
            self.failed = execution
        elif execution.redo:
            self.dpor.diverged_at = None
            if execution.start_over:
                self._start_over()
        elif execution.cut and (execution.outside or session.timed_out):
            self._given_up = True
            self.gap = execution.gap if execution.outside else self.gap
        elif execution.cut and (execution.slices_left < 0 or strategy.max_steps is not None):
            return execution  # only a look at its start
        else:
            self.gap = self.gap or execution.gap
            self._first_shape = self._first_shape or shape_of(execution)
            return execution
        return None

    def run(self, strategy: Strategy) -> None:
        execution = self._execute(strategy)
        if execution is None:
            return
        session, steps = self.session, execution.steps
        self._longest = max(self._longest, len(steps))
        self._looks = max(self._looks, execution.clock.looks)
        self._has_choices = self._has_choices or execution.threaded or any(s.options for s in steps)
        if execution.threaded and len(steps) > MAX_RECORDED_STEPS:
            execution.left_waiting, steps = (), steps[:MAX_RECORDED_STEPS]

        order, start_over, missed_reads = None, False, False
        if execution.threaded:
            order, lessons = analyse(execution)
            start_over = lessons.new_conflicts or execution.start_over
            missed_reads = lessons.missed_reads
        timing = execution.clock.timing_needed()
        if timing > session.timing:
            session.timing, start_over = timing, True
        if execution.slices_left < 0 and execution.cut:
            if start_over:
                self._start_over()
            if strategy.max_steps is None:
                self._max_slices *= 8
                self._glances_due = GLANCES * (start_over or _threads_meet(execution))
        elif start_over or (strategy is self.dpor and self._diverged(execution)):
            self._start_over()
        elif strategy is self.dpor and not missed_reads:
            if execution.clock.looks or session.timing == Timing.TIGHT:
                execution.offer_gaps()
            if not SHARES_STALLS.hot and execution.may_share_a_stall():
                SHARING.heat(SHARES_STALLS)
                self._start_over()
            else:
                self.dpor.learn(execution, steps, order)
        if execution.threaded:
            for step in execution.steps:
                del step.segment

    def _start_over(self) -> None:
        self.dpor = Dpor()
        self.dpor.exhausted = self._divergences >= MAX_DIVERGENCES

    def _diverged(self, execution: Execution) -> bool:
        dpor = self.dpor
        if dpor.diverged_at is None and len(execution.steps) >= len(dpor.guide):
            unstable = dpor.unstable_sites(execution.steps)
            for site in unstable:
                SHARING.coarsen(site)
            return bool(unstable)
        gates = execution.heap.gates.values()
        if not self.session.exact_waits and any(gate.describe for gate in gates):
            self.session.exact_waits = True  # the short cut may be to blame
            return True
        self._divergences += 1
        self._note_divergence(dpor.diverged_at)
        return True

    def _note_divergence(self, place: str | None) -> None:
        reason = "the same schedule led to different behaviour"
        if place is not None:
            reason += f" at {place}"
        if self.session.lasting_change is not None:
            reason += f"; state changed at {self.session.lasting_change} cannot be reset"
        self.gap = self.gap or reason

    def _confirm(self) -> None:
        """State that could not be reset allows a proof only if it makes no difference."""
        first = self._first_shape
        with SHARING.cooled_but_for(first.hot if first else SHARING.hot_keys()):
            execution = self._execute(Strategy())
            if first and execution and shape_of(execution)[1:] != first[1:]:
                self._note_divergence(None)


def _threads_meet(execution: Execution) -> bool:
    steps = [*execution.steps, *(strand.pending for strand in execution.live)]
    return any(step.action not in (START, "begin", YIELD, "exit", "join") for step in steps)


def _room_to_go_on(execution: Execution) -> int:
    """Threads that have kept to themselves so far give a search nothing to start on."""
    if _threads_meet(execution):
        return 0
    lessons = analyse(execution)[1]
    execution.start_over |= lessons.new_conflicts
    return 0 if lessons.new_conflicts or lessons.missed_reads else 8 * len(execution.steps)
