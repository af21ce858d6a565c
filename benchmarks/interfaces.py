"""One proof through the library, the command and pytest, as whole processes."""

import re
import sys

from benchmarks import processes
from benchmarks.processes import LATCHWORK, BenchmarkError
from benchmarks.settings import PROGRAMS, Settings
from benchmarks.tables import Findings, Table, duration

FILE = PROGRAMS / "sized.py"
BUDGET = 60
PYTEST = (sys.executable, "-m", "pytest", "-p", "no:cacheprovider")


def commands(test: str) -> dict[str, tuple[object, ...]]:
    script = (
        f"import latchwork, benchmarks.programs.sized as tests\n"
        f"print(latchwork.explore(tests.{test}, budget={BUDGET}))"
    )
    return {
        "library": (sys.executable, "-c", script),
        "command": (*LATCHWORK, "explore", f"{FILE}:{test}", "--budget", BUDGET),
        "pytest": (*PYTEST, f"{FILE}::{test}", "--latchwork", "--latchwork-budget", BUDGET),
    }


def run(settings: Settings) -> Findings:
    rows = []
    for size in settings.pick(["small", "large"], quick=["small"]):
        for interface, command in commands(f"test_{size}").items():
            timed = processes.median(processes.run(*command) for _ in range(settings.repeats))
            if not (proof := re.search(r"proved in ([\d,]+)", timed.output)):
                raise BenchmarkError(f"the {interface} gave no proof:\n{timed.output}")
            rows.append([interface, size, proof[1], duration(timed.seconds)])
    unexplored = (processes.run(*PYTEST, f"{FILE}::test_small") for _ in range(settings.repeats))
    rows.append(
        ["pytest, not exploring", "small", "", duration(processes.median(unexplored).seconds)]
    )
    yield Table("A proof through each interface", ["Interface", "Test", "Schedules", "Time"], rows)
