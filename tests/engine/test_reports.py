"""What the user is shown. Set UPDATE_REPORTS=1 to rewrite the expected files."""

import os
import time
from pathlib import Path

import pytest

import latchwork
from latchwork.report.text import render


@pytest.mark.parametrize(
    "name", ["stale_write", "deadlock", "sleep_as_join", "write_after_await", "missed_pulse"]
)
def test_the_report_is_as_expected(shown, name):
    text = render(latchwork.explore(getattr(shown, name), check=False).failure.explanation) + "\n"
    expected = Path(__file__).with_name("reports") / f"{name}.txt"
    if os.environ.get("UPDATE_REPORTS"):
        expected.write_text(text)
    assert text == expected.read_text()


@pytest.mark.parametrize("name", ["stale_write", "sleep_as_join", "write_after_await"])
def test_the_printed_script_forces_the_same_failure(shown, name):
    failure = latchwork.explore(getattr(shown, name), check=False).failure
    with pytest.raises(AssertionError) as caught:
        exec(failure.script, {"latchwork": latchwork, "time": time, **vars(shown)})
    assert str(caught.value).startswith(f"failed after 1 schedule\n\n{failure.message}")


def test_a_failure_among_many_threads_shrinks_to_one_switch(shown):
    def crowd():
        chat = shown.Chat()
        shown.together(*[chat.is_current] * 5, chat.deliver, chat.cancel)
        assert not chat.text

    for seed in range(3):
        steps = latchwork.explore(crowd, seed=seed, check=False).failure.explanation.steps
        assert sum(bool(step.note) for step in steps) == 1


def test_a_long_execution_is_explained_in_a_screenful(shown):
    def counting():
        total = [0]

        def add():
            for _ in range(200):
                total[0] += 1

        shown.together(add, add)
        assert total[0] == 400

    assert len(str(latchwork.explore(counting, check=False)).splitlines()) <= 50


def test_users_text_cannot_drive_the_terminal():
    def shouting():
        raise ValueError("\x1b[2J\x07")

    text = str(latchwork.explore(shouting, check=False))
    assert r"\x1b[2J\x07" in text
    assert "\x1b" not in text
