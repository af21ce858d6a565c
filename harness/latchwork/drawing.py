"""Drawing with Hypothesis: schedules, which shrink with a test's other arguments, and searches."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from hypothesis import Phase, Verbosity, find, settings
from hypothesis import strategies as st
from hypothesis.errors import NoSuchExample

from latchwork import outcomes
from latchwork.explorer import _check_function
from latchwork.lazy_draws import repeating_draws
from latchwork.memory.sharing import SHARING
from latchwork.result import Result
from latchwork.scheduler.execution import Execution
from latchwork.scheduler.real_time import real
from latchwork.search import failures
from latchwork.search.searcher import Searcher
from latchwork.search.session import Session
from latchwork.strategies.drawn import Drawn, Turn

T = TypeVar("T")

_MOST_RUNS = 10
_SECONDS = 10.0
_STALL = 0.5


@dataclass(frozen=True)
class Schedule:
    """The usual schedule, but for these turns."""

    turns: Sequence[Turn] = ()

    def __repr__(self) -> str:
        return f"Schedule({list(self.turns)})"

    def run(self, fn: Callable[[], Any], check: bool = True) -> Result:
        """Run `fn`, a `def` or `async def` that takes no arguments, under this schedule."""
        __tracebackhide__ = True
        _check_function(fn)
        with repeating_draws(), Session(fn, _STALL) as session:
            session.deadline = real.monotonic() + _SECONDS
            result = self._follow(session)
        error = result.failure.exception if result.failure else None
        if error is not None and outcomes.steers(error):
            raise error
        return result.checked(check)

    def _follow(self, session: Session) -> Result:
        """An access is a switch point only once it has raced, so run until no more turn up."""
        witness = failures.Witness()
        lengths: list[int] = []

        def on_end(execution: Execution) -> None:
            witness(execution)
            if not execution.redo:
                lengths.append(len(execution.steps))

        SHARING.watch_all()
        searcher = Searcher(session, on_end)
        while session.executions < _MOST_RUNS and not session.timed_out:
            searcher.run(Drawn(self.turns))
            count = session.executions
            if searcher.failed is not None and witness.failure is not None:
                if searcher.blames_leftover_state():
                    break
                failure = failures.report(session, searcher.failed, witness.failure, _SECONDS)
                return Result("failed", count, failure)
            if len(lengths) > 1 and lengths[-1] == lengths[-2]:
                break
        reason = searcher.gap or "one schedule was drawn, and it passed"
        return Result("sampled", session.executions, reason=reason)


def schedules() -> st.SearchStrategy[Schedule]:
    """A Hypothesis strategy for schedules. They shrink towards the usual one."""
    # Most programs have few choices, and some have many.
    choices = st.one_of([st.sampled_from(range(most)) for most in (4, 16, 128)])
    threads = st.just(0) | st.sampled_from(range(1, 4)) | st.sampled_from(range(1, 17))
    return st.lists(st.tuples(threads, choices, st.sampled_from(range(12)))).map(Schedule)


def simplest_failing(
    strategy: st.SearchStrategy[T], fails: Callable[[T], bool], examples: int, seed: int
) -> T | None:
    """Neither the user's Hypothesis profile nor an earlier run has a say in it."""
    limits = settings(
        settings.get_profile("default"),
        max_examples=examples,
        phases=[Phase.generate, Phase.shrink],
        database=None,
        deadline=None,
        verbosity=Verbosity.quiet,
    )
    try:
        return find(strategy, fails, random=random.Random(seed), settings=limits)
    except NoSuchExample:
        return None
