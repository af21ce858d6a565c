"""The two commands, as a user runs them."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
NINE = {
    "normal": "pass",
    "cancel-then-late-complete": "fail",
    "clear-then-late-complete": "fail",
    "supersede-old-first": "fail",
    "supersede-new-first": "fail",
    "late-preview": "fail",
    "double-complete": "fail",
    "truncation": "pass",
    "late-error": "fail",
}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Two runs at once, which load each other's CPUs, under different hash seeds."""
    home = tmp_path_factory.mktemp("runs") / "我的 项目"
    home.mkdir()
    started = [
        subprocess.Popen(
            [sys.executable, ROOT / "run.py", "--out", f"证据 {seed}"],
            cwd=home,
            env={**os.environ, "PYTHONHASHSEED": seed, **({"CI": "true"} if seed == "1" else {})},
            stdout=subprocess.PIPE,
            encoding="utf-8",
        )
        for seed in "12"
    ]
    printed = [process.communicate()[0] for process in started]
    assert [process.returncode for process in started] == [0, 0]
    return home, printed[0]


@pytest.fixture(scope="module")
def cases(runs, read_cases):
    return read_cases(runs[0] / "证据 1")


def test_naive_fails_seven_of_the_nine_and_ticketed_none(cases):
    assert {name: cases[name, "naive"]["verdict"] for name in NINE} == NINE
    assert {cases[name, "ticketed"]["verdict"] for name in NINE} == {"pass"}


def test_a_late_callback_comes_from_its_own_worker_and_is_stale(cases):
    events = cases["cancel-then-late-complete", "ticketed"]["events"]
    assert [(event["thread"], event["op"], event["result"]) for event in events] == [
        ("main", "begin", "STARTED"),
        ("worker-A", "preview", "ACCEPTED"),
        ("main", "cancel", "INVALIDATED"),
        ("worker-A", "complete", "STALE"),
    ]


@pytest.mark.parametrize(
    ("subject", "context_of_b", "late_a", "a_after_b_failed"),
    [
        ("ticketed", [], "STALE", "STALE"),
        ("versioned", None, "STALE", "COMMITTED"),
        ("serial", [["question-A", "answer-A"]], "COMMITTED", "COMMITTED"),
    ],
)
def test_the_three_policies_differ(cases, subject, context_of_b, late_a, a_after_b_failed):
    assert cases["policy-context-overlapping", subject]["events"][4]["value"] == context_of_b
    assert cases["policy-late-arrival", subject]["events"][3]["result"] == late_a
    assert cases["policy-new-fails", subject]["events"][-1]["result"] == a_after_b_failed


def test_ticketed_is_proved_with_its_bounds_printed(runs, cases):
    races = [case for case in cases.values() if case["kind"] == "explored"]
    claims = [case["search"]["claim"] for case in races if case["subject"] == "ticketed"]
    assert claims == ["proved"] * 25
    assert "ticketed: 60 pass, 0 fail; 25 proved (2 racing calls, stalls up to 0.5 s)" in runs[1]


def test_two_runs_have_the_same_bytes_and_leave_nothing_else(runs):
    home, printed = runs
    assert sorted(path.name for path in home.iterdir()) == ["证据 1", "证据 2"]
    for name in ("results.json", "plan.json"):
        assert (home / "证据 1" / name).read_bytes() == (home / "证据 2" / name).read_bytes()
    assert "\x1b" not in printed


def test_the_printed_command_audits_the_run(runs):
    home, printed = runs
    command = shlex.split(printed.splitlines()[-1].removeprefix("Audit it: "))
    assert subprocess.run(command, cwd=home).returncode == 0


def test_the_run_passes_the_gate(runs):
    gate = [runs[0] / "证据 1", "--baseline", ROOT / "evidence/reference"]
    assert subprocess.run([sys.executable, ROOT / "audit.py", *gate]).returncode == 0
