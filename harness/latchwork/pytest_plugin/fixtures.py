"""The function-scoped fixtures of one schedule.

They run inside it, so the threads and tasks that they start are under control too. pytest's own
machinery stays out: it cannot be undone, and costs more than a schedule does.
"""

import inspect
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from functools import partial
from types import MethodType, SimpleNamespace
from typing import TYPE_CHECKING, Any, NoReturn
from unittest import SkipTest

import pytest

from latchwork.scheduler.strand import unobserved

from .definitions import Definition, Definitions, is_async, is_built_in

if TYPE_CHECKING:
    from .loop import SharedLoop

Finalizers = list[Callable[[], object]]
SKIPS = pytest.skip.Exception, pytest.xfail.Exception, SkipTest
_SUBTESTS = "_pytest.", "pytest_subtests"


class Fixtures:
    def __init__(
        self,
        definitions: Definitions,
        instance: object,
        end_by: Callable[[BaseException], NoReturn],
    ) -> None:
        self._end_by = end_by
        self.definitions = definitions
        self.instance = instance
        self.finalizers: Finalizers = []
        self.has_request = False  # through which a teardown can reach the test's reports
        self._values: dict[tuple[str, int], Any] = {}
        self._loop: SharedLoop | None = None

    def loop(self) -> "SharedLoop":
        if self._loop is None:
            from .loop import SharedLoop  # tests with threads alone need no asyncio

            self._loop = SharedLoop()
            self.finalizers.append(self._loop.close)
        return self._loop

    def value(self, name: str, asking: tuple[str, ...] = ()) -> Any:
        """`asking` has the fixtures that led here. One that asks for its own name overrides it."""
        if name == "request":
            self.has_request = True
            return Request(self, asking)
        key = name, asking.count(name)
        if key not in self._values:
            definition = self.definitions.fresh(*key)
            if definition is None:
                self._values[key] = self.definitions.kept(*key)
            else:
                self._values[key] = self._set_up(definition, (*asking, name))
        return self._values[key]

    def _set_up(self, definition: Definition, asking: tuple[str, ...]) -> Any:
        if definition.argname == "subtests" and definition.func.__module__.startswith(_SUBTESTS):
            return SimpleNamespace(test=self._subtest)  # the real one would swallow the failure
        if definition.argname == "event_loop" and _is_of_pytest_asyncio(definition.func):
            return self.loop().loop
        function, names = definition.func, definition.argnames
        # Before its 1.0, pytest-asyncio wraps an async fixture in a plain one with more arguments.
        if _is_of_pytest_asyncio(function) and is_async(getattr(function, "__wrapped__", int)):
            function = function.__wrapped__
            names = [name for name in names if name in inspect.signature(function).parameters]
        arguments = {name: self.value(name, asking) for name in names}
        if isinstance(function, MethodType) and isinstance(self.instance, type(function.__self__)):
            function = MethodType(function.__func__, self.instance)
        if is_async(function):
            return self.loop().set_up(function(**arguments), self.finalizers)
        made = function(**arguments)
        if is_built_in(definition, "record_property"):
            return unobserved(made)
        if not inspect.isgeneratorfunction(function):
            return made
        for value in made:
            self.finalizers.append(partial(_finish, made))
            return value
        raise ValueError(f"{definition.argname} did not yield a value")

    @contextmanager
    def _subtest(self, msg: str | None = None, **parameters: object) -> Iterator[None]:
        __tracebackhide__ = True
        try:
            yield
        except SKIPS:
            pass  # the subtests after it must still run
        except (Exception, pytest.fail.Exception) as error:
            self._end_by(error)

    def made(self) -> dict[str, Any]:
        return {name: value for (name, depth), value in self._values.items() if not depth}

    def tear_down(self) -> None:
        """Every finalizer runs, whatever the others raise."""
        if self.finalizers:
            try:
                self.finalizers.pop()()
            finally:
                self.tear_down()


def _is_of_pytest_asyncio(function: object) -> bool:
    return getattr(function, "__globals__", {}).get("__name__") == "pytest_asyncio.plugin"


def _finish(generator: Generator[Any, None, None]) -> None:
    for _ in generator:
        pytest.fail("a fixture function has more than one 'yield'")


class Request:
    """Stands in for pytest's `request`, and leaves to it what is the same in every schedule."""

    def __init__(self, fixtures: Fixtures, asking: tuple[str, ...]) -> None:
        self._fixtures = fixtures
        self._asking = asking
        self.instance = fixtures.instance
        self.fixturename = asking[-1] if asking else None
        if self.fixturename in fixtures.definitions.parameters:
            self.param = fixtures.definitions.parameters[self.fixturename]
            self.param_index = fixtures.definitions.item.callspec.indices[self.fixturename]

    def getfixturevalue(self, argname: str) -> Any:
        return self._fixtures.value(argname, self._asking)

    def addfinalizer(self, finalizer: Callable[[], object]) -> None:
        self._fixtures.finalizers.append(finalizer)

    @property
    def function(self) -> Any:
        function = self._fixtures.definitions.request.function
        is_method = self.instance is not None and isinstance(function, MethodType)
        return MethodType(function.__func__, self.instance) if is_method else function

    @unobserved
    def __getattr__(self, name: str) -> Any:
        return getattr(self._fixtures.definitions.request, name)
