"""Takes the place of a test's setup and call, and adds the outcome to its report."""

import copy
import dataclasses
import inspect
import warnings
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import pytest

from latchwork.errors import ReplayError
from latchwork.explorer import replay
from latchwork.result import Result
from latchwork.scheduler.strand import unobserved

from .definitions import Definitions
from .options import Options, options_of
from .program import Program
from .search import Search, argument_for

# A count keeps Hypothesis's runs of one example alike, as a time would not.
_SCHEDULES_OF_AN_EXAMPLE = 100


@contextmanager
def taking_over(item: pytest.Item) -> Iterator[None]:
    if not isinstance(item, pytest.Function):
        yield
        return
    with pytest.MonkeyPatch.context() as patch:
        takeover = Takeover(item, patch)
        patch.setitem(vars(item), "setup", takeover.setup)
        item.config.pluginmanager.register(takeover)
        try:
            yield
        finally:
            item.config.pluginmanager.unregister(takeover)


class Takeover:
    def __init__(self, item: pytest.Function, patch: pytest.MonkeyPatch) -> None:
        self._item = item
        self._patch = patch
        self._usual_setup = item.setup
        self._usual_call = item.runtest
        self._search: Search | None = None
        self._program: Program | None = None

    def setup(self) -> None:
        __tracebackhide__ = True
        item = self._item
        options = self._options()
        if not options.enabled:
            return self._usual_setup()
        self._search = search = Search(item, options)
        definitions = Definitions(item)
        search.not_explored = _obstacle(definitions)
        self._patch.setitem(vars(item), "runtest", partial(self._call, definitions, search))
        if search.not_explored:
            return self._usual_setup()
        definitions.set_up_kept()
        vars(item)["_explicit_tearDown"] = None  # what pytest's setup of a unittest case leaves
        if _has_examples(item):
            from .given import relax_settings

            relax_settings(item.obj)

    def _options(self) -> Options:
        try:
            options = options_of(self._item)
        except pytest.UsageError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        if _has_examples(self._item) and not (options.schedules or options.require_proof):
            return dataclasses.replace(options, schedules=_SCHEDULES_OF_AN_EXAMPLE)
        return options

    def _call(self, definitions: Definitions, search: Search) -> None:
        __tracebackhide__ = True
        item = self._item
        if search.not_explored:
            self._usual_call()
        else:
            self._explore(definitions, search)
            if getattr(item.obj, "__unittest_expecting_failure__", False):
                pytest.fail("Unexpected success", pytrace=False)
        search.forget_failure()
        if search.options.require_proof and search.token is None:
            gaps = [str(result) for result in search.passed if result.verdict != "proved"]
            if search.not_explored:
                gaps.append(f"not explored: {search.not_explored}")
            if gaps:
                pytest.fail(f"A proof is required, but the test was {gaps[0]}", pytrace=False)

    def _explore(self, definitions: Definitions, search: Search) -> None:
        __tracebackhide__ = True
        item = self._item
        # Else what a test tells pytest would be undone with each schedule.
        self._patch.setitem(vars(item), "add_marker", unobserved(item.add_marker))
        with _keeping_warnings():
            self._search_all(definitions, search)

    def _search_all(self, definitions: Definitions, search: Search) -> None:
        __tracebackhide__ = True
        item = self._item
        if _has_examples(item):
            from .given import explore_examples

            return explore_examples(definitions, search)
        function, args = item.obj, []
        if inspect.ismethod(function) and function.__self__ is item.instance:
            function, args = function.__func__, [item.instance]
        self._program = Program(definitions, function, args, {})
        try:
            search.run(self._program)
        except ReplayError as error:
            if search.failed or search.not_explored:
                raise  # the test's own
            raise pytest.fail.Exception(str(error), pytrace=False) from None

    def _result(self, search: Search) -> Result | None:
        """One result for the whole test, unless it was skipped or not explored."""
        if search.failed:
            return list(search.failed.values())[-1]
        if search.not_explored or not search.passed:
            return None
        if not _has_examples(self._item):
            return search.passed[0]
        proved = sum(result.verdict == "proved" for result in search.passed)
        reason = f"{len(search.passed)} examples were drawn, and {proved} proved"
        return Result("sampled", sum(result.schedules for result in search.passed), reason=reason)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, Any]:
        report = yield
        search = self._search
        if item is not self._item or report.when != "call" or search is None:
            return report
        name = argument_for(item)
        # Plain data, which xdist can send to the process that sums up.
        if (result := self._result(search)) is not None:
            text = str(result).partition("\n")[0]
            report.latchwork = {"verdict": result.verdict, "text": f"{name}: {text}"}
            if item.config.getoption("latchwork_out") is not None:
                from .evidence import case_fields

                report.latchwork["case"] = case_fields(item, result, search.options)
        elif search.not_explored:
            text = f"not explored, but run as usual: {search.not_explored}"
            report.latchwork = {"verdict": "not explored", "text": f"{name}: {text}"}
        for result in search.failed.values() if report.failed else ():
            if hasattr(report.longrepr, "addsection"):
                report.longrepr.addsection("latchwork", _beside_traceback(result))
            else:
                report.sections.append(("latchwork", _beside_traceback(result)))
        return report

    @pytest.hookimpl(wrapper=True)
    def pytest_exception_interact(self, report: Any) -> Generator[None, None, None]:
        """`--pdb` stops inside a replay, before any thread or write is undone."""
        result = self._search and self._result(self._search)
        program, failure = self._program, result and result.failure
        with pytest.MonkeyPatch.context() as patch:
            if program and failure and report.when == "call":
                patch.setattr(
                    "_pytest.debugging.post_mortem",
                    lambda _: replay(program.run, failure.token, check=False, debug=True),
                )
            return (yield)


@contextmanager
def _keeping_warnings() -> Iterator[None]:
    show, shown = vars(warnings)["_showwarnmsg_impl"], set()

    def show_once(warning: warnings.WarningMessage) -> None:
        if (text := str(warning)) not in shown:
            shown.add(text)
            show(copy.copy(warning))  # C code made it, so it counts as older and is undone

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(warnings, "_showwarnmsg_impl", unobserved(show_once))
        yield


def _has_examples(item: pytest.Function) -> bool:
    return hasattr(getattr(item.obj, "hypothesis", None), "inner_test")


def _obstacle(definitions: Definitions) -> str:
    """Why the test has to run as usual, if it does."""
    item = definitions.item
    runner = type(item).runtest.__module__.partition(".")[0]
    if runner not in ("_pytest", "pytest_asyncio"):
        return f"it is run by {runner}"
    if inspect.isasyncgenfunction(item.obj):
        return "it is a generator"
    if getattr(item.obj, "is_hypothesis_test", False) and not _has_examples(item):
        return "it is a Hypothesis state machine"
    backend = definitions.kept("anyio_backend") if "anyio_backend" in item.fixturenames else ""
    if "trio" in (backend if isinstance(backend, tuple) else [backend]) or item.get_closest_marker(
        "trio"
    ):
        return "Trio is outside the model"
    if name := definitions.kept_async_fixture():
        return f"the fixture {name!r} has an event loop that outlives the test"
    return ""


def _beside_traceback(result: Result) -> str:
    """pytest has just shown the whole message."""
    assert result.failure is not None
    explanation = result.failure.explanation
    explanation = dataclasses.replace(explanation, message=explanation.message.partition("\n")[0])
    failure = dataclasses.replace(result.failure, explanation=explanation)
    return str(dataclasses.replace(result, failure=failure))
