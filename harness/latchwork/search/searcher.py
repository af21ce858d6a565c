"""The default search: DPOR for a proof, with a steady share of random schedules for deep bugs."""

import random
import time
from collections.abc import Callable

from latchwork.memory.sharing import SHARING
from latchwork.scheduler.execution import Execution
from latchwork.search.races import Lessons
from latchwork.search.session import Session
from latchwork.strategies.base import Strategy
from latchwork.strategies.dpor import Dpor
from latchwork.strategies.order import Order
from latchwork.strategies.sampling import PartialOrderSampling, Pct

SAMPLE_EVERY = 6
MAX_ANALYSED_STEPS = 20_000  # the order of n steps takes n * n bits
EXTRA_SAMPLES = 200  # once DPOR has ended without a proof
MAX_DIVERGENCES = 3
CONFIRMATIONS = 3


def analyse(execution: Execution) -> tuple[Order, Lessons]:
    steps = execution.steps[:MAX_ANALYSED_STEPS]
    order = Order(steps, {strand.key: strand.spawn_step for strand in execution.strands})
    return order, Lessons(steps, execution.heap, order)


class Searcher:
    def __init__(self, session: Session, on_end: Callable[[Execution], None]) -> None:
        self.session = session
        self.gap: str | None = None  # why no proof is possible
        self.failed: Execution | None = None
        self.proved = False
        self._on_end = on_end
        self._dpor = Dpor()
        self._draw = random.Random(session.seed).random
        self._turns = 0
        self._longest = 1
        self._divergences = 0
        self._has_choices = False
        self._given_up = False
        self._usual_passed = False
        self._usual_shape: object = None

    def search(self, max_schedules: float) -> None:
        session, samples_left = self.session, EXTRA_SAMPLES
        while session.executions < max_schedules and self.failed is None and not self._given_up:
            if session.executions and time.monotonic() > session.deadline:
                return
            self._turns += 1
            if not self._dpor.exhausted:
                self._run(self._dpor if self._turns % SAMPLE_EVERY else self._sampler())
            elif self.gap is not None and samples_left and self._has_choices:
                samples_left -= 1
                self._run(self._sampler())
            else:
                break
        if self._dpor.exhausted and self.gap is None and self.failed is None:
            self._confirm(max_schedules)

    def blames_leftover_state(self) -> bool:
        """Whether the usual schedule, which passed, now fails: then the failure is the search's."""
        session = self.session
        if not (self._usual_passed and session.lasting_change):
            return False
        if session.run(Strategy()).fault is None:
            return False
        self.gap = None
        self._note_divergence(None)
        return True

    def _sampler(self) -> Strategy:
        if self._draw() < 0.5:
            return PartialOrderSampling(self._draw)
        return Pct(self._draw, self._longest)

    def _run(self, strategy: Strategy) -> None:
        session, dpor = self.session, self._dpor
        exact_waits = session.exact_waits
        execution = session.run(strategy, self._on_end)
        steps = execution.steps
        self._longest = max(self._longest, len(steps))
        if execution.fault is not None:
            self.failed = execution
            return
        if execution.redo:
            dpor.diverged_at = None
            if session.exact_waits != exact_waits:
                self._dpor = Dpor()
            return
        if execution.cut and (execution.outside or session.timed_out):
            self._given_up = True
            self.gap = self.gap if session.timed_out else execution.gap
            return
        self.gap = self.gap or execution.gap
        self._usual_passed = True  # it comes first

        order, start_over, missed_reads = None, False, False
        if execution.threaded:
            order, lessons = analyse(execution)
            start_over, missed_reads = lessons.new_conflicts, lessons.missed_reads
            if len(steps) > MAX_ANALYSED_STEPS:
                self.gap = self.gap or f"an execution has more than {MAX_ANALYSED_STEPS} steps"
                execution.left_waiting, steps = (), steps[:MAX_ANALYSED_STEPS]
        self._has_choices |= execution.threaded or any(step.options for step in steps)
        timing = execution.clock.timing_needed()
        if timing > session.timing:
            session.timing, start_over = timing, True
        if strategy is dpor and not start_over:
            start_over = self._diverged(execution)

        if start_over:
            self._dpor = Dpor()
            self._dpor.exhausted = self._divergences >= MAX_DIVERGENCES
        elif strategy is dpor and not missed_reads:
            if not dpor.guide:
                self._usual_shape = _shape(execution)
            dpor.learn(execution, steps, order)
        if execution.threaded:
            for step in execution.steps:
                del step.segment

    def _diverged(self, execution: Execution) -> bool:
        dpor = self._dpor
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

    def _confirm(self, max_schedules: float) -> None:
        """State that could not be reset allows a proof only if it makes no difference."""
        session = self.session
        for _ in range(CONFIRMATIONS if session.lasting_change else 0):
            if session.executions >= max_schedules:
                return
            execution = session.run(Strategy(), self._on_end)
            if execution.fault is not None:
                self.failed = execution
                return
            self.gap = self.gap or execution.gap
            if _shape(execution) != self._usual_shape and not execution.redo:
                self._note_divergence(None)
        self.proved = self.gap is None


def _shape(execution: Execution) -> object:
    return [(step.thread, step.action, step.site) for step in execution.steps]
