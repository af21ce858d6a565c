"""The sections, and how one is run. Each is a module whose `run` yields tables and targets."""

import importlib
import multiprocessing
import sys
import time
from concurrent.futures import ProcessPoolExecutor

from benchmarks.processes import BenchmarkError
from benchmarks.settings import Settings
from benchmarks.tables import Target

SECTIONS = {
    "proofs": "time to a proof, against frontrun",
    "rates": "schedules a second, against interleave-test and detangle",
    "real-bugs": "time to the first failure in real libraries",
    "overhead": "the cost to code that shares nothing",
    "imports": "import time, beside the peers",
    "parallel": "two workers against one",
    "memory": "memory and threads after a long search",
    "interfaces": "the library, the command and pytest",
    "plugin": "the pytest plugin on whole suites, and the model check",
    "main-job": "latchwork run, and its audit",
    "auditing": "latchwork audit on logs",
    "report": "latchwork report",
    "client": "the chat client, against the openai SDK",
}


def run(name: str, settings: Settings) -> tuple[list[Target], bool]:
    """Print a section's tables. Returns its targets, and whether it ran to its end.

    It gets a new process, because a child's peak memory is counted from its parent's.
    """
    start = time.monotonic()
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        outcome = pool.submit(_run_here, name, settings).result()
    print(f"{name} took {time.monotonic() - start:.0f} s", file=sys.stderr)
    return outcome


def _run_here(name: str, settings: Settings) -> tuple[list[Target], bool]:
    targets = []
    try:
        for finding in importlib.import_module(f"benchmarks.{name.replace('-', '_')}").run(
            settings
        ):
            if isinstance(finding, Target):
                targets.append(finding)
            else:
                print(finding, flush=True)
    except (BenchmarkError, ModuleNotFoundError) as error:
        print(f"{name}: {error}", file=sys.stderr)
        return [*targets, Target(f"Section `{name}`", "", "stopped by an error", None)], False
    return targets, True
