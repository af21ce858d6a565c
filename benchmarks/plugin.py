"""What the pytest plugin and the model check cost."""

import re
import sys
import tempfile
from pathlib import Path

from benchmarks import processes
from benchmarks.settings import Settings
from benchmarks.tables import Findings, Table, duration

PYTEST = (sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider")
SUITE = """
import queue, threading
import pytest
from hypothesis import strategies as st
import latchwork

@pytest.mark.parametrize("number", range(1000))
def test_empty(number): pass

@pytest.fixture
def lock(): yield threading.Lock()

def work(lock):
    def add():
        for _ in range(3):
            with lock: pass
    threads = [threading.Thread(target=add) for _ in range(3)]
    for thread in threads: thread.start()
    for thread in threads: thread.join()

def test_direct(): latchwork.explore(lambda: work(threading.Lock()), budget=None)

@pytest.mark.latchwork(budget=None, require_proof=True)
def test_marked(lock): work(lock)

def test_model():
    operations = {"put": [st.sampled_from("ab")], "get_nowait": []}
    latchwork.check_linearizable(queue.Queue, "queue", operations, budget=None)
"""
RUNS = {
    "1,000 empty tests, plugin off": ("test_empty", "-p", "no:latchwork.pytest_plugin"),
    "1,000 empty tests, not marked": ("test_empty",),
    "1,000 empty tests, explored": ("test_empty", "--latchwork"),
    "3 threads, 3 locks each, by `explore`": ("test_direct",),
    "The same by the marker, with a fixture": ("test_marked",),
    "`queue.Queue` against its model, 100 scenarios": ("test_model",),
}


def run(settings: Settings) -> Findings:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "test_costs.py")
        file.write_text(SUITE)
        for name, (test, *options) in RUNS.items():
            command = *PYTEST, f"{file}::{test}", *options
            finished = processes.median(processes.run(*command) for _ in range(3))
            schedules = re.search(r"proved in (\d+) schedules", finished.output)
            rows.append([name, schedules[1] if schedules else "", duration(finished.seconds)])
    yield Table("pytest, as a whole process", ["Run", "Schedules", "Time"], rows)
