"""A test with its fixtures, as a function that the explorer can run again and again."""

import inspect
import unittest
from collections.abc import Callable, Coroutine, Mapping, Sequence
from contextlib import suppress
from functools import partial, update_wrapper
from types import TracebackType
from typing import Any, NoReturn

import pytest
from _pytest.logging import caplog_handler_key, caplog_records_key

from latchwork import outcomes
from latchwork.scheduler.strand import Abort, Strand, call_unobserved, current, unobserved

from .definitions import Definitions
from .fixtures import Fixtures
from .hooks import ReportHooks


class Program:
    def __init__(
        self,
        definitions: Definitions,
        function: Callable[..., Any],
        args: Sequence[Any],
        drawn: Mapping[str, Any],
    ) -> None:
        """Where an argument is pytest's instance of the test's class, a new one takes its place."""
        item = definitions.item
        self._definitions = definitions
        self._function, self._args, self._drawn = function, args, drawn
        self._class, self._instance = type(item.instance), item.instance
        self._names = tuple(item.fixturenames)
        self._is_async = inspect.iscoroutinefunction(function)
        self._is_unittest = isinstance(item.instance, unittest.TestCase)
        self._properties = len(item.user_properties)
        self._fixtures: Fixtures | None = None
        self._has_caplog = "caplog" in self._names and caplog_handler_key in item.stash
        self._hooks = ReportHooks(item)
        self.has_ended = False  # in some schedule
        self.discarded_by: BaseException | None = None
        self.on_start: list[Callable[[], object]] = []

        fresh = any(map(definitions.fresh, self._names))
        is_given = args or drawn or definitions.arguments
        self.stands_alone = not (fresh or is_given or self._hooks.judges)
        """Whether a script could call the test just as this does."""

        def run() -> None:
            self._run()

        async def test() -> None:
            self._begin(None)
            await self._awaited(function())
            self._note_end()

        self.run = test if self._is_async and self.stands_alone else run
        self.run.__name__ = item.originalname

    def run_as_usual(self) -> None:
        """Once, with real threads and real time."""
        __tracebackhide__ = True
        self._run()

    def _run(self) -> None:
        __tracebackhide__ = True
        instance = None
        if self._instance is not None:
            instance = self._class(*[self._definitions.item.name] * self._is_unittest)
        fixtures = Fixtures(self._definitions, instance, self._end_by)
        self._begin(fixtures)
        is_reported = False
        try:
            self._enter_phase("setup")
            if self._is_async and not self._is_unittest:
                fixtures.loop()  # so that plain fixtures find it too
            for name in self._names:
                fixtures.value(name)
            self._enter_phase("call")
            self._call(fixtures)
            is_reported = True
            if complaint := self._hooks.tell(fixtures, None):
                pytest.fail(complaint)
            self._enter_phase("teardown")
        except BaseException as error:
            try:
                self._end_by(error)
            finally:
                if not is_reported:
                    self._hooks.tell(fixtures, self._cause(error))
        finally:
            fixtures.tear_down()
        self._note_end()

    def _cause(self, error: BaseException) -> BaseException | None:
        """What ended the call. A schedule that the search only cut short has not failed."""
        me: Strand | None = current()
        if me is None or not isinstance(error, Abort):
            return error
        if (fault := me.execution.fault) is None:
            return None
        return fault.exception or pytest.fail.Exception(fault.kind)

    def _enter_phase(self, phase: str) -> None:
        """A teardown asks `caplog` for the records of each phase."""
        if self._has_caplog:
            stash = self._definitions.item.stash
            handler = stash[caplog_handler_key]
            handler.reset()
            stash[caplog_records_key][phase] = handler.records

    def _call(self, fixtures: Fixtures) -> None:
        __tracebackhide__ = True

        def renewed(value: Any) -> Any:
            return fixtures.instance if value is self._instance else value

        args = [renewed(value) for value in self._args]
        kwargs = {name: renewed(value) for name, value in self._drawn.items()}
        kwargs |= {name: fixtures.value(name) for name in self._definitions.arguments}
        if isinstance(case := fixtures.instance, unittest.TestCase):
            method = update_wrapper(partial(self._function, *args, **kwargs), self._function)
            setattr(case, self._definitions.item.name, method)
            result = _UnittestResult(self._end_by)
            case(result)  # type: ignore[arg-type]
            result.raise_first()
            return
        returned = self._function(*args, **kwargs)
        if inspect.iscoroutine(returned):
            fixtures.loop().run(self._awaited(returned), self.run.__name__)

    async def _awaited(self, coroutine: Coroutine[Any, Any, object]) -> None:
        __tracebackhide__ = True
        try:
            await coroutine
        except BaseException as error:
            self._end_by(error)

    def _end_by(self, error: BaseException) -> NoReturn:
        """End the schedule before any teardown, which could hang or change what went wrong."""
        __tracebackhide__ = True
        me: Strand | None = current()
        if (
            me is not None
            and not me.execution.over
            and not isinstance(error, Abort | GeneratorExit)
        ):
            if call_unobserved(outcomes.discards, error):
                call_unobserved(setattr, self, "discarded_by", error)
                me.execution.stop("a skip or an assumption ended some schedules early")
                me.execution.end(me, hand_back=True)
            me.execution.fail(me, error)
        raise error

    @unobserved
    def _begin(self, fixtures: Fixtures | None) -> None:
        """Forget the schedule before, so that a report shows the output of the last one alone."""
        self.clean_up()
        self._fixtures = fixtures
        self._definitions.empty_tmp_path()
        del self._definitions.item.user_properties[self._properties :]
        plugins = self._definitions.item.config.pluginmanager
        if capture := plugins.get_plugin("capturemanager"):
            capture.read_global_capture()
        if logs := plugins.get_plugin("logging-plugin"):
            logs.caplog_handler.clear()
            logs.report_handler.clear()
        for reset in self.on_start:
            reset()

    def _note_end(self) -> None:
        me: Strand | None = current()
        if me is None or not me.execution.over:
            call_unobserved(setattr, self, "has_ended", True)

    def clean_up(self) -> None:
        """For a schedule whose thread was blocked for good, and so tore nothing down."""
        fixtures, self._fixtures = self._fixtures, None
        if fixtures is not None:
            with suppress(Exception, Abort):
                fixtures.tear_down()


class _UnittestResult:
    """Takes the first thing that goes wrong, and lets the test case go on to its clean-up."""

    def __init__(self, end_by: Callable[[BaseException], NoReturn]) -> None:
        self._end_by = end_by
        self._errors: list[BaseException] = []

    def _add(self, error: BaseException) -> None:
        try:
            self._end_by(error)
        except BaseException as raised:
            self._errors.append(raised)

    def raise_first(self) -> None:
        __tracebackhide__ = True
        if self._errors:
            raise self._errors[0]

    def addError(self, case: object, info: tuple[type, BaseException, TracebackType]) -> None:
        self._add(info[1])

    addFailure = addError

    @property
    def failfast(self) -> bool:
        return bool(self._errors)

    def addSubTest(self, case: object, subtest: object, info: Any) -> None:
        if info and not isinstance(info[1], pytest.skip.Exception | pytest.xfail.Exception):
            self._add(info[1])

    def addSkip(self, case: object, reason: str) -> None:
        if type(case).__name__ != "_SubTest":  # the subtests after it must still run
            self._add(pytest.skip.Exception(reason, _use_item_location=True))

    def addExpectedFailure(self, case: object, info: object) -> None:
        self._add(pytest.xfail.Exception(""))

    def _ignore(self, *args: object) -> None:
        pass

    startTest = stopTest = addSuccess = addDuration = addUnexpectedSuccess = _ignore
