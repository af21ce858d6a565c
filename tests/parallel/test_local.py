import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from click.testing import CliRunner

import latchwork
from latchwork.cli import main
from latchwork.parallel.unit import Size

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="workers are forked")
LATCHWORK = [sys.executable, "-m", "latchwork"]


def is_alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return state.stdout.strip()[:1] not in ("", "Z")


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_proof_covers_every_order_and_leaves_no_process(subjects, tiny_units):
    result = latchwork.explore(lambda: subjects.every_order(), None, workers=2)
    pids, orders = subjects.noted()
    assert (result.verdict, len(orders)) == ("proved", 24)
    assert len(pids - {os.getpid()}) in (1, 2)  # a slow starter may find every unit taken
    assert list(filter(is_alive, pids - {os.getpid()})) == []


def test_a_short_search_starts_no_process(subjects, monkeypatch):
    monkeypatch.setattr("latchwork.parallel.coordinator.ALONE", Size(60, 0))
    assert latchwork.explore(subjects.every_order, workers=2) == latchwork.explore(
        subjects.every_order
    )
    assert subjects.noted()[0] == {os.getpid()}


def test_a_failure_is_explained_here_and_its_token_replays_alone(subjects, tiny_units):
    failure = latchwork.explore(subjects.one_order_fails, None, check=False, workers=3).failure
    assert isinstance(failure.exception, AssertionError)
    assert failure.explanation.remarks == []
    words = [*LATCHWORK, "replay", "racing.py:one_order_fails", failure.token]
    replayed = subprocess.run(words, capture_output=True, text=True)
    assert (replayed.returncode, "cadb" in replayed.stdout) == (1, True)


def test_a_failure_that_only_a_worker_sees_is_not_dropped(subjects, tiny_units):
    result = latchwork.explore(subjects.fails_only_in_a_worker, None, check=False, workers=2)
    assert result.verdict == "failed"
    assert "happened in a worker" in str(result)


def test_a_killed_worker_loses_nothing(subjects, tiny_units):
    result = latchwork.explore(subjects.kills_a_worker, None, workers=2)
    assert (result.verdict, len(subjects.noted()[1])) == ("proved", 24)
    assert Path("killed").exists()


def test_a_schedule_that_kills_every_worker_is_no_proof(subjects, tiny_units):
    result = latchwork.explore(subjects.kills_every_worker, None, workers=2)
    assert (result.verdict, result.reason) == (
        "sampled",
        "3 workers in a row died on the same work",
    )


def test_the_budget_ends_a_search(subjects, tiny_units):
    result = latchwork.explore(subjects.endless, 0.3, workers=2)
    assert (result.verdict, result.reason) == ("sampled", "the budget ran out")


@pytest.mark.parametrize("how", ["Ctrl-C", "kill"])
def test_workers_end_with_the_caller(subjects, how):
    words = [*LATCHWORK, "explore", "racing.py:endless", "--workers", "2", "--budget", "100"]
    with subprocess.Popen(
        words,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as caller:
        try:
            until(lambda: caller.poll() is not None or len(subjects.noted()[0]) == 3)
            if how == "Ctrl-C":
                os.killpg(caller.pid, signal.SIGINT)
                assert caller.wait(60) == 130
                assert not any(map(is_alive, subjects.noted()[0]))
                assert caller.stderr.read().startswith("Interrupted after ")
        finally:
            caller.kill()
    until(lambda: not any(map(is_alive, subjects.noted()[0])))


@pytest.mark.parametrize(
    "options",
    [
        {"workers": 0},
        {"workers": "2"},
        {"workers": 10_000},
        {"cluster": " "},
        {"workers": 2, "cluster": "inproc://unused"},
    ],
)
def test_a_bad_choice_is_refused(options):
    with pytest.raises(latchwork.WorkerError, match="|".join(options)):
        latchwork.explore(lambda: None, **options)


SCENARIOS = """
from latchwork.kit import scenario

@scenario
def lazy(script):
    import loaded_late

@scenario
def fails(script):
    assert 1 == 2

@scenario
def answered(chat):
    chat.begin("A").complete()
"""


def evidence(*words):
    out = f"run-{len(os.listdir())}"
    ran = CliRunner().invoke(main, ["run", "--out", out, *words], catch_exceptions=False)
    assert ran.exit_code in (0, 1), ran.output
    return Path(out, "results.json").read_bytes(), Path(out, "manifest.json").read_text()


def test_run_writes_the_same_bytes_though_a_worker_is_killed(subjects):
    words = "--subject", "racing.py:KillsAWorker", "--generate", "5"
    assert evidence(*words, "--workers", "2")[0] == evidence(*words)[0]
    assert Path("killed").exists()


def test_run_pins_a_module_that_only_a_worker_loaded(subjects):
    Path("own.py").write_text(SCENARIOS)
    Path("loaded_late.py").write_text("")
    results, manifest = evidence("--scenarios", "own.py", "--workers", "2")
    assert '"loaded_late.py"' in manifest
    assert results == evidence("--scenarios", "own.py")[0]


def test_run_reports_a_mistake_as_one_worker_does(subjects):
    Path("own.py").write_text(SCENARIOS.replace("complete()", "finish()"))
    Path("loaded_late.py").write_text("")
    one, two = (
        CliRunner().invoke(main, ["run", "--scenarios", "own.py", "--workers", count])
        for count in "12"
    )
    assert (two.exit_code, two.output) == (2, one.output)
    assert "finish" in two.output
