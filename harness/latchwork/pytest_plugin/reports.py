"""The hooks that add a search's outcome to pytest's report, and to its debugger."""

import dataclasses
from collections.abc import Generator
from typing import Any

import pytest

from latchwork.result import Result

from .search import Search, argument_for

SEARCH = pytest.StashKey[Search]()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, Any]:
    report = yield
    search = item.stash.get(SEARCH, None)
    if report.when != "call" or search is None:
        return report
    name = argument_for(item)
    # Plain data, which xdist can send to the process that sums up.
    if (result := search.result()) is not None:
        text = str(result).partition("\n")[0]
        report.latchwork = {"verdict": result.verdict, "text": f"{name}: {text}"}
        if search.found_nothing:
            report.latchwork["if failed"] = f"{name}: failed after the search, by a hook"
            report.latchwork["late checks"] = search.late_checks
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


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    """Only now has every hook had its say. A test that one of them failed is not proved."""
    text = getattr(report, "latchwork", {}).pop("if failed", None)
    if text and report.failed and not str(report.longrepr).startswith("[XPASS(strict)]"):
        vars(report)["latchwork"] = {"verdict": "failed", "text": text}


def _beside_traceback(result: Result) -> str:
    """pytest has just shown the whole message."""
    assert result.failure is not None
    explanation = result.failure.explanation
    explanation = dataclasses.replace(explanation, message=explanation.message.partition("\n")[0])
    failure = dataclasses.replace(result.failure, explanation=explanation)
    return str(dataclasses.replace(result, failure=failure))


@pytest.hookimpl(wrapper=True)
def pytest_exception_interact(node: pytest.Item) -> Generator[None, None, None]:
    """`--pdb` stops inside a replay, before any thread or write is undone."""
    search = node.stash.get(SEARCH, None)
    with pytest.MonkeyPatch.context() as patch:
        if search is not None and (debug := search.debug) is not None:
            patch.setattr("_pytest.debugging.post_mortem", lambda _: debug())
        return (yield)
