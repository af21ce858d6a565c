"""Rewritten code behaves as the original, and is gone once the search returns."""

import inspect
import json
import subprocess
import sys
import threading
import traceback
from pathlib import Path

import pytest

import latchwork

from . import features

FEATURES = dict(inspect.getmembers(features, inspect.isfunction))
MEASURED = """
import runpy, sys, latchwork
features = runpy.run_path(sys.argv[1])
for name in sys.argv[3:]:
    latchwork.explore(features[name]) if sys.argv[2] == "explored" else features[name]()
"""


def run_to_the_end(function):
    """What `function` returned in each execution that ran to its end, with no stalls.

    A search may abandon executions, so one that does not fail need not have tested anything.
    """
    returned = []
    keep = latchwork.unobserved(lambda value: returned.append(value))
    result = latchwork.explore(lambda: keep(function()), None, schedules=50, stall=0)
    assert returned, f"no execution ran to its end: {result}"
    return returned


@pytest.mark.parametrize("name", FEATURES)
def test_result_is_the_same(name):
    under_the_scheduler = run_to_the_end(FEATURES[name])
    assert under_the_scheduler == [FEATURES[name]()] * len(under_the_scheduler)


class Account:
    def __init__(self):
        self.lock = threading.Lock()
        self.entries = {}

    @property
    def balance(self):
        return sum(
            self.entries[name]  # there is no such entry
            for name in ("opening",)
        )

    def report(self):
        with self.lock:
            return f"balance: {self.balance}"


def positions_in_traceback():
    try:
        Account().report()
    except KeyError as error:
        return [
            (frame.name, frame.lineno, frame.end_lineno, frame.colno, frame.end_colno)
            for frame in traceback.extract_tb(error.__traceback__)
        ]


def test_traceback_has_the_same_frames_lines_and_columns():
    expected = positions_in_traceback()
    assert [name for name, *_ in expected][1:] == ["report", "balance", "<genexpr>"]
    assert run_to_the_end(positions_in_traceback)[-1] == expected


def traced_lines():
    lines = []

    def trace(frame, event, argument):
        if frame.f_code.co_filename != features.__file__:
            return None
        lines.append((event, frame.f_lineno))
        return trace

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        features.exceptions_and_their_chains()
        features.context_managers()
        features.pattern_matching()
    finally:
        sys.settrace(previous)
    return lines


def test_debuggers_see_the_same_lines():
    assert run_to_the_end(traced_lines)[-1] == traced_lines()


def test_coverage_reports_the_same_lines_and_branches(tmp_path):
    pytest.importorskip("coverage")
    (tmp_path / "measured.py").write_text(MEASURED)
    some = ["exceptions_and_their_chains", "generators", "pattern_matching", "context_managers"]

    def measure(how):
        coverage = [sys.executable, "-m", "coverage"]
        options = ["--branch", f"--include=*/{Path(features.__file__).name}"]
        program = ["measured.py", features.__file__, how, *some]
        subprocess.run([*coverage, "run", *options, *program], cwd=tmp_path, check=True)
        report = subprocess.check_output([*coverage, "json", "-q", "-o", "-"], cwd=tmp_path)
        (file,) = json.loads(report)["files"].values()
        return file

    plain = measure("plain")
    assert plain["executed_branches"] and plain["missing_lines"]
    assert measure("explored") == plain


@pytest.mark.parametrize("fails", [False, True])
def test_functions_and_classes_are_as_before(fails):
    classes = Account, features.Order, threading.Thread, threading.Condition

    def snapshot():
        members = [dict(vars(cls)) for cls in classes]
        functions = [m for found in members for m in found.values() if inspect.isfunction(m)]
        return members, [id(function.__code__) for function in functions]

    original, rewritten = Account.report.__code__, []
    note = latchwork.unobserved(lambda: rewritten.append(Account.report.__code__ is not original))

    def program():
        account = Account()
        account.entries["opening"] = features.Order(1).size
        thread = threading.Thread(target=account.report)
        thread.start()
        thread.join()
        assert account in {account}
        note()
        assert not fails

    before = snapshot()
    result = latchwork.explore(program, None, check=False, schedules=50)
    assert result.verdict == ("failed" if fails else "proved")
    assert rewritten and all(rewritten)
    assert snapshot() == before
