"""The project's own code that looks at a test after its call.

A schedule's writes are undone before pytest reports on the test, and its fixtures are torn down.
So a report hook that the test depends on runs in each schedule too. Other checks are found here.
"""

import copy
import dis
import inspect
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from itertools import dropwhile, pairwise
from pathlib import Path
from types import CodeType
from typing import Any

import pytest

from latchwork.scheduler import frames
from latchwork.scheduler.strand import call_unobserved

from .fixtures import SKIPS, Fixtures

_HOOK = "pytest_runtest_makereport"
_TEARDOWNS = "tearDownClass", "teardown_class", "tearDownModule", "teardown_module"


class ReportHooks:
    """Other hooks stay out, since one may write a file or tell a server of each report."""

    def __init__(self, item: pytest.Function) -> None:
        self._item = item
        self._keywords: dict[str, Any] = dict.fromkeys(item.keywords, 1)
        self._location = item.location
        hooks = getattr(item.ihook, _HOOK).get_hookimpls()
        own = [(hook, code) for hook in hooks if (code := _own_code(hook.function))]
        self.judges = [hook for hook, code in own if _sets_outcome(code)]
        self._all = [hook for hook, code in own if _sets_outcome(code) or _stores_on_item(code)]
        self._maker = copy.copy(next(hook for hook in hooks if hook.plugin_name == "runner"))
        self._maker.function = self._make_report

    def tell(self, fixtures: Fixtures, error: BaseException | None) -> str | None:
        """Reports the end of the call. Returns the complaint if a hook then fails the test."""
        hooks = self.judges if error is None else []
        if fixtures.has_request and fixtures.finalizers:
            hooks = self._all
        if not hooks:
            return None
        item, info = self._item, None
        if error is not None:
            info = call_unobserved(pytest.ExceptionInfo.from_exc_info, _exc_info(error))
        call: Any = pytest.CallInfo(None, info, 0.0, 0.0, 0.0, "call", _ispytest=True)
        funcargs, instance = item.funcargs, item.instance
        item.funcargs, item._instance = funcargs | fixtures.made(), fixtures.instance
        try:
            # A hook may miss what another plugin adds. If it is broken, pytest's call shows that.
            with suppress(Exception):
                arguments = {"item": item, "call": call}
                run = item.config.pluginmanager._hookexec
                report: Any = run(_HOOK, [self._maker, *hooks], arguments, True)
                if report.failed and error is None:
                    return str(report.longrepr or f"{_HOOK} failed the test")
        finally:
            item.funcargs, item._instance = funcargs, instance
        return None

    def _make_report(self, item: pytest.Item, call: pytest.CallInfo[None]) -> pytest.TestReport:
        """pytest's own would format a traceback, which takes longer than many schedules."""
        outcome: Any = "passed"
        text = None
        if call.excinfo is not None:
            outcome = "skipped" if call.excinfo.errisinstance(SKIPS) else "failed"
            text = call_unobserved(call.excinfo.exconly)
        return pytest.TestReport(item.nodeid, self._location, self._keywords, outcome, text, "call")


def _exc_info(error: BaseException) -> Any:
    """A deadlock's error was never raised, and pytest's `from_exception` needs a traceback."""
    return type(error), error, error.__traceback__


def late_checks(item: pytest.Function) -> list[str]:
    """The wider fixtures and hooks that seem to check something once the writes are undone."""
    definitions = (d for each in item._fixtureinfo.name2fixturedefs.values() for d in each)
    functions = [definition.func for definition in definitions if definition.scope != "function"]
    functions = list(filter(inspect.isgeneratorfunction, functions))
    functions += [
        getattr(owner, name)
        for owner in (item.cls, item.module)
        for name in _TEARDOWNS
        if hasattr(owner, name)
    ]
    for hook in (item.ihook.pytest_runtest_call, item.ihook.pytest_runtest_teardown):
        functions += [each.function for each in hook.get_hookimpls()]
    return [code.co_name for code in map(_own_code, functions) if code and _checks_at_end(code)]


def _own_code(function: Callable[..., object]) -> CodeType | None:
    code = getattr(inspect.unwrap(function), "__code__", None)
    return code if code is not None and _is_the_projects(code.co_filename) else None


@cache
def _is_the_projects(file: str) -> bool:
    installed = not {"site-packages", "dist-packages"}.isdisjoint(Path(file).parts)
    is_ours = frames.is_machinery(file) or frames.is_tooling(file)
    return Path(file).name == "conftest.py" or not (installed or is_ours)


@cache
def _sets_outcome(code: CodeType) -> bool:
    return any((i.opname, i.argval) == ("STORE_ATTR", "outcome") for i in dis.Bytecode(code))


@cache
def _stores_on_item(code: CodeType) -> bool:
    return not {"setattr", "stash", "__dict__"}.isdisjoint(code.co_names) or any(
        store.opname == "STORE_ATTR" and "item" in load.argrepr
        for load, store in pairwise(dis.Bytecode(code))
    )


@cache
def _checks_at_end(code: CodeType) -> bool:
    steps: Iterator[dis.Instruction] = dis.get_instructions(code)
    if code.co_flags & inspect.CO_GENERATOR:
        steps = dropwhile(lambda step: step.opname != "YIELD_VALUE", steps)
    return any(
        step.opname == "RAISE_VARARGS"
        or (step.opcode in dis.hasname and step.argval.startswith(("assert", "fail")))
        for step in steps
    )
