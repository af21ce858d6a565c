"""Takes the place of a test's setup and call."""

import dataclasses
import inspect
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pytest

from latchwork.scheduler.strand import current, unobserved

from . import reports
from .definitions import Definitions
from .options import Options, options_of
from .program import Program
from .search import Search

# A count keeps Hypothesis's runs of one example alike, as a time would not.
_SCHEDULES_OF_AN_EXAMPLE = 100


@contextmanager
def taking_over(item: pytest.Item) -> Iterator[None]:
    if not item.config.pluginmanager.is_registered(reports):
        item.config.pluginmanager.register(reports)
    with pytest.MonkeyPatch.context() as patch:
        if isinstance(item, pytest.Function):
            patch.setitem(vars(item), "setup", _Takeover(item, patch).setup)
        yield


class _Takeover:
    def __init__(self, item: pytest.Function, patch: pytest.MonkeyPatch) -> None:
        self._item = item
        self._patch = patch
        self._usual_setup = item.setup
        self._usual_call = item.runtest
        self._has_examples = hasattr(getattr(item.obj, "hypothesis", None), "inner_test")

    def setup(self) -> None:
        __tracebackhide__ = True
        item, options = self._item, self._options()
        if not options.enabled:
            return self._usual_setup()
        self._search = item.stash[reports.SEARCH] = Search(item, options, self._has_examples)
        item.addfinalizer(lambda: item.stash.__delitem__(reports.SEARCH))
        self._definitions = Definitions(item)
        self._search.not_explored = self._obstacle()
        self._patch.setitem(vars(item), "runtest", self._call)
        if self._search.not_explored:
            return self._usual_setup()
        vars(item)["_explicit_tearDown"] = None  # what pytest's setup of a unittest case leaves
        self._definitions.set_up_kept()
        if self._has_examples:
            from .given import relax_settings

            relax_settings(item.obj)

    def _options(self) -> Options:
        try:
            options = options_of(self._item)
        except pytest.UsageError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        if self._has_examples and not (options.schedules or options.require_proof):
            return dataclasses.replace(options, schedules=_SCHEDULES_OF_AN_EXAMPLE)
        return options

    def _obstacle(self) -> str:
        """Why the test has to run as usual, if it does."""
        item = self._item
        runner = type(item).runtest.__module__.partition(".")[0]
        if runner not in ("_pytest", "pytest_asyncio"):
            return f"it is run by {runner}"
        if inspect.isasyncgenfunction(item.obj):
            return "it is a generator"
        if getattr(item.obj, "is_hypothesis_test", False) and not self._has_examples:
            return "it is a Hypothesis state machine"
        backend = "anyio_backend" in item.fixturenames and self._definitions.kept("anyio_backend")
        backend = backend[0] if isinstance(backend, tuple) else backend
        if backend == "trio" or item.get_closest_marker("trio"):
            return "Trio is outside the model"
        if name := self._definitions.kept_async_fixture():
            return f"the fixture {name!r} has an event loop that outlives the test"
        return ""

    def _call(self) -> None:
        __tracebackhide__ = True
        item, search = self._item, self._search
        if search.not_explored:
            self._usual_call()
        else:
            with _keeping_what_pytest_is_told(item):
                self._explore()
            if getattr(item.obj, "__unittest_expecting_failure__", False):
                _fail("Unexpected success")
        search.forget_failure()
        if search.options.require_proof and search.token is None and (gap := search.gap()):
            _fail(f"A proof is required, but the test was {gap}")
        search.found_nothing = True

    def _explore(self) -> None:
        __tracebackhide__ = True
        item, search = self._item, self._search
        if self._has_examples:
            from .given import explore_examples

            explore_examples(self._definitions, search)
        else:
            function, args = item.obj, []
            if inspect.ismethod(function) and function.__self__ is item.instance:
                function, args = function.__func__, [item.instance]
            search.run(Program(self._definitions, function, args, {}))
        if search.misfit and not search.passed:
            _fail(search.misfit)


def _fail(message: str) -> None:
    pytest.fail(message, pytrace=False)


def _harden_assumptions(patch: pytest.MonkeyPatch, manager: Any) -> None:
    """pytest-assume reads the source of the whole stack each time, which is slow when observed."""

    def leave(self: Any, kind: object, error: BaseException | None, traceback: object) -> None:
        __tracebackhide__ = True
        if isinstance(error, AssertionError) and (me := current()) is not None:
            me.execution.fail(me, error)
        self._last_status = True

    patch.setattr(manager, "__exit__", leave)


@contextmanager
def _keeping_what_pytest_is_told(item: pytest.Item) -> Iterator[None]:
    """Warnings, added markers and soft assertions would otherwise be undone with each schedule."""
    show, shown = vars(warnings)["_showwarnmsg_impl"], set()

    def show_once(warning: warnings.WarningMessage) -> None:
        if (text := str(warning)) not in shown:
            shown.add(text)
            show(warning)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(warnings, "_showwarnmsg_impl", unobserved(show_once))
        patch.setitem(vars(item), "add_marker", unobserved(item.add_marker))
        for name in ("check_log", "check_raises", "context_manager"):
            if module := sys.modules.get(f"pytest_check.{name}"):  # make its soft assertions raise
                patch.setattr(module, "_stop_on_fail", True, raising=False)
        if module := sys.modules.get("pytest_assume.plugin"):
            _harden_assumptions(patch, module.AssumeContextManager)
        yield
