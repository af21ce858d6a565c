"""Hands out the units of one search, and puts their reports together."""

import gc
import itertools
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from latchwork.parallel.knowledge import Knowledge
from latchwork.parallel.pool import Pool, WorkersKeepDying
from latchwork.parallel.start import check_choice, start_pool
from latchwork.parallel.tree import Loan, Tree
from latchwork.parallel.unit import PausingSearcher, Report, Size, Unit, perform, resumed
from latchwork.result import Failure, Result
from latchwork.scheduler.real_time import real
from latchwork.search import failures
from latchwork.search.searcher import MAX_DIVERGENCES, Searcher
from latchwork.search.session import Session
from latchwork.search.token import Token
from latchwork.strategies.replay import Replay

ALONE = Size(0.2, 0)  # a search that ends sooner starts no process
UNIT = Size(0.05, 5)  # at first, and whenever another worker may have to wait for its end
# Longer units cost less to hand over. One lasts at most this part of the search so far.
UNIT_SHARE, LONGEST_UNIT = 0.1, 1.0
SAMPLES = Size(0.03, 0)  # for a worker that would otherwise wait
_GRACE = 2.0  # seconds past the budget, for the last reports


def search(
    session: Session,
    max_schedules: float,
    workers: int,
    cluster: str | None,
    judge: Callable[[Searcher, failures.Witness], Result],
) -> Result:
    """Search with `session`, which is not yet entered, and have `judge` give the result."""
    check_choice(workers, cluster)
    witness = failures.Witness()
    with session:
        searcher = PausingSearcher(session, witness)
        # A cluster's processes hash strings differently, so they cannot go on from this one's tree.
        if cluster is None and not searcher.work(ALONE, max_schedules):
            searcher.conclude()
            return judge(searcher, witness)
        coordinator = Coordinator(
            session, max_schedules, searcher.knowledge(), Tree(searcher.dpor.growth())
        )
    service = partial(perform, session.function, session.stall, session.seed, session.reorder)
    with start_pool(service, workers, cluster) as pool, _no_collections():
        coordinator.run(pool)
    with resumed(session):
        searcher.adopt(coordinator.known)
        if coordinator.failure is None:
            searcher.dpor.exhausted = coordinator.exhausted
            searcher.finish(max_schedules)
        elif not _happens_here(searcher, witness, coordinator.failure):
            return Result("failed", session.executions, _as_it_came(session, coordinator.failure))
        return judge(searcher, witness)


@contextmanager
def _no_collections() -> Iterator[None]:
    """The tree is large and has no cycles, so collecting would take long and free nothing."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


def _happens_here(searcher: Searcher, witness: failures.Witness, failure: Failure) -> bool:
    session = searcher.session
    count, session.deadline = session.executions, math.inf
    departures = Token.parse(failure.token).departures
    while (execution := session.run(Replay(departures), witness)).redo:
        pass
    session.executions = count
    searcher.failed = execution if execution.fault is not None else None
    return searcher.failed is not None


def _as_it_came(session: Session, failure: Failure) -> Failure:
    failure.explanation.remarks.append(
        "This happened in a worker, and not again in this process: "
        "it depends on state outside the run, or on the hash seed."
    )
    return failures.with_token(failure, session.function, Token.parse(failure.token))


class _Assignment(NamedTuple):
    """A unit that is out."""

    tree: Tree
    loan: Loan | None
    max_schedules: float


class Coordinator:
    def __init__(
        self, session: Session, max_schedules: float, known: Knowledge, tree: Tree
    ) -> None:
        self.known = known
        self.failure: Failure | None = None
        self._session = session
        self._max_schedules = max_schedules
        self._tree = tree
        self._out: dict[int, _Assignment] = {}
        self._started = real.monotonic()
        self._numbers = itertools.count()

    @property
    def exhausted(self) -> bool:
        return self.known.divergences >= MAX_DIVERGENCES or self._tree.exhausted

    def run(self, pool: Pool[Unit, Report]) -> None:
        while not (self.failure or self.known.given_up or self.exhausted):
            self._hand_out(pool)
            seconds = self._session.deadline + _GRACE - real.monotonic()
            try:
                answer = pool.receive(seconds) if self._out else None
            except WorkersKeepDying as error:
                self.known = self.known._replace(gap=str(error), given_up=True)
                return
            if answer is None:
                return
            self._take_in(self._out.pop(answer[0]), answer[1])

    def _hand_out(self, pool: Pool[Unit, Report]) -> None:
        budget = self._session.deadline - real.monotonic()
        while budget > 0 and (idle := pool.size - len(self._out)):
            allowance = self._max_schedules
            if allowance < math.inf:
                promised = sum(assignment.max_schedules for assignment in self._out.values())
                allowance = math.ceil((allowance - self._session.executions - promised) / idle)
            if allowance <= 0:
                return
            number, loan = next(self._numbers), self._tree.lend()
            self._out[number] = _Assignment(self._tree, loan, allowance)
            stack, size = (loan.stack, self._unit_size()) if loan else (None, SAMPLES)
            pool.submit(number, Unit(number, self.known, stack, size, allowance, budget))

    def _unit_size(self) -> Size:
        if not self._tree.has_spare_work:
            return UNIT
        seconds = min(UNIT_SHARE * (real.monotonic() - self._started), LONGEST_UNIT)
        return UNIT._replace(seconds=max(UNIT.seconds, seconds))

    def _take_in(self, assignment: _Assignment, report: Report) -> None:
        self._session.executions += report.schedules
        self.failure = report.failure
        basis, self.known = self.known.basis, self.known.joined(report.known)
        is_current = assignment.tree is self._tree
        if self.known.basis != basis or (report.started_over and is_current):
            is_usable = report.started_over and report.known.basis == self.known.basis
            self._tree = Tree(report.growth if is_usable else None)
        elif is_current and assignment.loan is not None:
            assignment.loan.settle(report.growth)
