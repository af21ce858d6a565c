"""Runs and times whole processes."""

import os
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple

from benchmarks.settings import ROOT

LATCHWORK = (sys.executable, "-m", "latchwork")
PATIENCE = 900  # seconds, after which a process counts as hung


class BenchmarkError(Exception):
    """A measurement went wrong, so it gives no figure."""


class Finished(NamedTuple):
    seconds: float
    megabytes: float  # the peak, which Linux never reports below the size of the parent
    output: str


def run(
    *command: object, exits: Collection[int] = (0,), environment: Mapping[str, str] | None = None
) -> Finished:
    words = [str(word) for word in command]
    with tempfile.TemporaryFile("w+", errors="replace") as file:
        start = time.perf_counter()
        process = subprocess.Popen(
            words,
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=file,
            cwd=ROOT,
            env={**os.environ, **(environment or {})},
            process_group=0,
        )
        watchdog = threading.Timer(PATIENCE, _kill_group, [process.pid])
        watchdog.start()
        try:
            _, status, usage = os.wait4(process.pid, 0)
        except KeyboardInterrupt:
            _kill_group(process.pid)
            raise
        finally:
            watchdog.cancel()
        seconds = time.perf_counter() - start
        process.returncode = code = os.waitstatus_to_exitcode(status)
        file.seek(0)
        output = file.read()
    if code not in exits:
        raise BenchmarkError(f"{shlex.join(words)} exited with {code}:\n{output[-2000:]}")
    return Finished(
        seconds, usage.ru_maxrss / 2 ** (20 if sys.platform == "darwin" else 10), output
    )


def _kill_group(leader: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(leader, signal.SIGKILL)


def median(runs: Iterable[Finished]) -> Finished:
    ordered = sorted(runs)
    return ordered[len(ordered) // 2]
