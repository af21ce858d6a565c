"""A unit of search: what a worker is asked to do, and what it answers."""

import dataclasses
import math
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from latchwork.memory.sharing import SHARING
from latchwork.parallel.knowledge import Knowledge
from latchwork.parallel.share import Share
from latchwork.parallel.tree import WHOLE_TREE, Growth, Stack
from latchwork.primitives.timing import Origin
from latchwork.result import Failure
from latchwork.scheduler.execution import Execution
from latchwork.scheduler.real_time import real
from latchwork.search import failures
from latchwork.search.searcher import Searcher
from latchwork.search.session import Session
from latchwork.search.shrinker import shrink


class Size(NamedTuple):
    """A unit pauses once it has lasted this long, and DPOR has finished this many schedules."""

    seconds: float
    schedules: int


class Unit(NamedTuple):
    number: int
    known: Knowledge
    stack: Stack | None  # None to run random schedules alone
    size: Size
    max_schedules: float
    budget: float


class Report(NamedTuple):
    schedules: int
    known: Knowledge
    started_over: bool  # then `growth` is that of a new tree
    growth: Growth
    failure: Failure | None  # as it first happened, not shrunk


class PausingSearcher(Searcher):
    """A search that can stop, and go on in another process."""

    dpor: Share

    def __init__(
        self, session: Session, witness: failures.Witness, stack: Stack = WHOLE_TREE
    ) -> None:
        super().__init__(session, witness)
        self.dpor = Share(stack)
        self.started_over = False
        self._pause_at, self._least = math.inf, 0

    def work(self, size: Size, max_schedules: float, systematic: bool = True) -> bool:
        """Returns whether it has only paused."""
        self._pause_at, self._least = real.monotonic() + size.seconds, size.schedules
        self._max_schedules = max_schedules
        if systematic:
            self.cover(max_schedules)
        else:
            while self._may_go_on() and not self.started_over:
                self.run(self._sampler())
        self._pause_at = math.inf
        return self._may_go_on() and not self.dpor.exhausted

    def finish(self, max_schedules: float) -> None:
        self._max_schedules = max_schedules
        self.conclude()

    def _may_go_on(self) -> bool:
        is_due = self.dpor.schedules >= self._least and real.monotonic() >= self._pause_at
        return not is_due and super()._may_go_on()

    def _start_over(self) -> None:
        super()._start_over()
        exhausted, self.dpor = self.dpor.exhausted, Share(WHOLE_TREE)
        self.dpor.exhausted, self.started_over = exhausted, True

    def _diverged(self, execution: Execution) -> bool:
        if self.dpor.diverged_at is None and self.dpor.strays(execution.steps):
            self.dpor.diverged_at = "the start of another worker's share"
        return super()._diverged(execution)

    def knowledge(self) -> Knowledge:
        sites, fields, session = SHARING.sites.values(), SHARING.fields.items(), self.session
        return Knowledge(
            hot=SHARING.hot_keys(),
            coarse=frozenset(site.key for site in sites if site.coarse),
            on_class=frozenset(name for name, field in fields if field.on_class),
            timing=session.timing,
            exact_waits=session.exact_waits,
            divergences=self._divergences,
            watched=frozenset(name for name, field in fields if field),
            watching_all=SHARING.watching_all,
            max_slices=self._max_slices,
            longest=self._longest,
            looks=self._looks,
            has_choices=self._has_choices,
            given_up=self._given_up,
            gap=self.gap,
            lasting_change=session.lasting_change,
            first_shape=self._first_shape,
        )

    def adopt(self, known: Knowledge) -> None:
        for key in known.hot:
            SHARING.heat(SHARING.site(key))
        for key in known.coarse:
            SHARING.coarsen(SHARING.site(key))
        for name in known.watched:
            SHARING.watch(SHARING.field(name))
            SHARING.field(name).on_class = name in known.on_class
        if known.watching_all:
            SHARING.watch_all()
        self.session.timing, self.session.exact_waits = known.timing, known.exact_waits
        self.session.lasting_change, self.gap = known.lasting_change, known.gap
        self._divergences, self._given_up = known.divergences, known.given_up
        self._max_slices, self._longest, self._looks = known.max_slices, known.longest, known.looks
        self._has_choices, self._first_shape = known.has_choices, known.first_shape

    def perform(self, unit: Unit, witness: failures.Witness) -> Report:
        session = self.session
        self.adopt(unit.known)
        self._draw = random.Random(f"{session.seed} {unit.number}").random
        self._turns = unit.number  # so that even the shortest units sample as often as usual
        self.work(unit.size, unit.max_schedules, systematic=unit.stack is not None)
        if session.lasting_change and self._may_go_on():
            self._confirm()  # the state that has piled up is this process's own
        count, failure = session.executions, None
        if self.failed is not None and witness.failure is not None:
            session.deadline = real.monotonic() + max(unit.budget, 5)
            if self.blames_leftover_state():
                self._given_up = True
            else:
                schedule, _ = shrink(session, self.failed, out_of_time=lambda: True)
                token = str(failures.token_for(session, schedule, self.failed))
                failure = dataclasses.replace(witness.failure, token=token, exception=None)
        return Report(count, self.knowledge(), self.started_over, self.dpor.growth(), failure)


@contextmanager
def resumed(session: Session) -> Iterator[Session]:
    """Enter a session whose clocks start where the last one's did, as all of one search's must."""
    origin = Origin.wall, Origin.monotonic
    with session:
        if any(origin):
            Origin.wall, Origin.monotonic = origin
        yield session


def perform(
    function: Callable[[], Any], stall: float, seed: int, reorder: bool, unit: Unit
) -> Report:
    with resumed(Session(function, stall, seed, reorder)) as session:
        session.deadline = real.monotonic() + unit.budget
        witness = failures.Witness()
        return PausingSearcher(session, witness, unit.stack or WHOLE_TREE).perform(unit, witness)
