"""`@given` with the marker: Hypothesis draws an example, and the example is explored."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from hypothesis import HealthCheck, Phase, settings
from hypothesis.reporting import current_reporter, with_reporter

from latchwork.lazy_draws import repeating_draws
from latchwork.scheduler.strand import current, unobserved

from .definitions import Definitions
from .program import Program
from .search import Search

_SETTINGS = "_hypothesis_internal_use_settings"
# Fixtures are fresh for each example here, and a search takes longer than a plain test.
_NEEDLESS = {
    HealthCheck.function_scoped_fixture,
    HealthCheck.differing_executors,
    HealthCheck.too_slow,
}


def relax_settings(test: Any) -> None:
    test = getattr(test, "__func__", test)
    while hasattr(test, _SETTINGS):
        old = getattr(test, _SETTINGS)
        suppressed = [*_NEEDLESS.union(old.suppress_health_check)]
        phases = [phase for phase in old.phases if phase != Phase.explain]  # it blames the engine
        new = settings(old, deadline=None, phases=phases, suppress_health_check=suppressed)
        setattr(test, _SETTINGS, new)
        test = getattr(test, "__wrapped__", None)


def explore_examples(definitions: Definitions, search: Search) -> None:
    __tracebackhide__ = True
    test = definitions.item.obj
    inner = test.hypothesis.inner_test
    original = getattr(inner, "_anyio_original_func", inner)

    @functools.wraps(original)
    def explore_example(*args: Any, **kwargs: Any) -> None:
        __tracebackhide__ = True
        program = Program(definitions, original, args, kwargs)
        with repeating_draws(), _relaying_notes() as notes:
            program.on_start.append(notes.clear)
            search.run(program)

    test.hypothesis.inner_test = explore_example
    try:
        test(**{name: _Fixture(name) for name in definitions.arguments})
    finally:
        test.hypothesis.inner_test = inner


@contextmanager
def _relaying_notes() -> Iterator[list[object]]:
    """Hold back what `note` says inside a schedule, where telling Hypothesis would be undone."""
    notes: list[object] = []
    hold, report = unobserved(notes.append), current_reporter()
    try:
        with with_reporter(lambda note: (report if current() is None else hold)(note)):
            yield notes
    finally:
        for note in notes:
            report(note)


class _Fixture:
    """What a falsifying example shows for a fixture, which has no one value."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __repr__(self) -> str:
        return self._name
