"""The example on the `openai` SDK, whose transport is a mock."""

import runpy
from pathlib import Path

import pytest

import latchwork

SCHEDULES = 25  # the same search for both handlers


@pytest.fixture
def example():
    pytest.importorskip("openai")
    return runpy.run_path(str(Path(__file__).parents[2] / "examples" / "openai_handler.py"))


def test_plain_handler_passes_as_usual_but_has_a_stale_write(example):
    assert latchwork.explore(example["plain_chat"], None, schedules=3, stall=0).failure is None

    result = latchwork.explore(example["plain_chat"], None, check=False, schedules=SCHEDULES)

    assert result.verdict == "failed"
    late = [["Capital of Chile?", "Santiago"], ["Capital of Peru?", "It is Lima"]]
    assert f"stale write: {late}" in result.failure.message
    assert "self.history.append([question, answer])" in str(result.failure)
    replayed = latchwork.replay(example["plain_chat"], result.failure.token, check=False)
    assert replayed.failure.message == result.failure.message


def test_ticketed_handler_passes(example):
    result = latchwork.explore(example["ticketed_chat"], None, schedules=SCHEDULES)
    assert result.verdict == "proved" or result.schedules == SCHEDULES, str(result)
