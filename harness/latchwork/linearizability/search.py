"""Hypothesis draws the calls, the explorer schedules them, and the auditor judges them."""

import dataclasses
import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from hypothesis import strategies as st

from latchwork.drawing import simplest_failing
from latchwork.explorer import explore
from latchwork.result import Result
from latchwork.scheduler.real_time import real
from latchwork_audit import InputError

from .history import History
from .program import Program, is_async
from .scenario import Operations, Scenario, given_scenario, scenarios

_SCHEDULES_OF_EACH = 100
_LEAST_SECONDS_TO_SHRINK = 10


def check_linearizable(
    factory: Callable[[], Any],
    model: Any,
    operations: Operations | None = None,
    *,
    scenario: Mapping[str, Any] | None = None,
    threads: int = 2,
    calls: int = 2,
    examples: int = 100,
    schedules: int | None = None,
    budget: float | None = 10.0,
    seed: int = 0,
    stall: float = 0.5,
    check: bool = True,
) -> Result:
    """Race calls on objects from `factory`, and judge every history by `model`.

    model: a built-in model's name, or an object or class with `init` and `step`.
    operations: each method's name, with a list of Hypothesis strategies for its arguments.
    scenario: the calls to explore in place of drawn ones, as a failure prints them.
    threads, calls: the most threads or tasks that race, and the most calls that each makes.
    examples, schedules: how many scenarios to draw, and the most schedules to run for each.
    The rest are as for `explore`.
    """
    __tracebackhide__ = True
    if not callable(factory):
        raise TypeError(f"expected a class or function that makes the object, not {factory!r}")
    for name, value, least in (
        ("threads", threads, 2),
        ("calls", calls, 1),
        ("examples", examples, 1),
    ):
        if not (isinstance(value, int) and value >= least):
            raise ValueError(f"{name} must be an integer, {least} or more, not {value!r}")
    if (operations is None) == (scenario is None):
        raise TypeError("give either operations, from which to draw calls, or one scenario")
    search = partial(explore, budget=budget, seed=seed, stall=stall, check=False)
    if operations is None:
        only = given_scenario(scenario or {})
        names = [operation[0] for operation in only.operations()]
        subject = _Subject(factory, model, names, partial(search, schedules=schedules))
        return subject.explore(only).checked(check)
    drawn = scenarios(operations, threads, calls)
    search = partial(search, schedules=_SCHEDULES_OF_EACH if schedules is None else schedules)
    subject = _Subject(factory, model, list(operations), search)
    return _draw_and_shrink(subject, drawn, examples, budget or math.inf, seed).checked(check)


class _Subject:
    def __init__(
        self,
        factory: Callable[[], Any],
        model: Any,
        names: list[str],
        search: Callable[[Callable[[], Any]], Result],
    ) -> None:
        self._factory = factory
        self._history = History(model)
        self._is_async = is_async(factory, names)
        self._search = search

    def explore(self, scenario: Scenario) -> Result:
        program = Program(self._factory, self._history, scenario)
        result = self._search(program.with_tasks if self._is_async else program.with_threads)
        failure = result.failure
        if failure is None:
            if program.undecided:
                return Result("sampled", result.schedules, reason=program.undecided)
            return result
        if isinstance(failure.exception, InputError):
            raise failure.exception  # a mistake in the model says nothing of the object
        replay = f"latchwork.check_linearizable(..., {scenario})"
        failure = dataclasses.replace(failure, script=None, replay=replay)
        return dataclasses.replace(result, failure=failure)


def _draw_and_shrink(
    subject: _Subject, drawn: st.SearchStrategy[Scenario], examples: int, budget: float, seed: int
) -> Result:
    results: dict[str, Result] = {}
    schedules, shrinking, deadline = 0, False, real.monotonic() + budget

    def fails(scenario: Scenario) -> bool:
        nonlocal schedules, shrinking, deadline
        key = repr(scenario)
        if key not in results and (not results or real.monotonic() < deadline):
            results[key] = subject.explore(scenario)
            if not shrinking:
                schedules += results[key].schedules
                if shrinking := results[key].failure is not None:
                    deadline = real.monotonic() + max(budget, _LEAST_SECONDS_TO_SHRINK)
        return key in results and results[key].failure is not None

    if (simplest := simplest_failing(drawn, fails, examples, seed)) is None:
        partly = [result for result in results.values() if result.verdict != "proved"]
        reason = f"scenarios were drawn, and {len(results) - len(partly)} of {len(results)} proved"
        if partly:
            reason += f"; in another, {partly[0].reason}"
        return Result("sampled", schedules, reason=reason)
    return Result("failed", schedules, results[repr(simplest)].failure)
