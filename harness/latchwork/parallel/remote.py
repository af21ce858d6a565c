"""What runs on a Dask worker: it passes each task to a process that it starts for the job.

In the worker itself, Dask's threads would count as threads outside the model, and modules loaded
for an earlier job could be older than their files.
"""

import os
import pickle
import platform
import subprocess
import sys
import threading
from contextlib import suppress
from typing import IO, Any, NamedTuple, cast

from latchwork.errors import WorkerError
from latchwork.parallel.serving import Service, receive, send, serve

PYTHON = f"{platform.python_implementation()} {platform.python_version()}"
_START = "from latchwork.parallel.remote import main; main()"


class Job(NamedTuple):
    id: str
    python: str
    service: bytes
    folder: str  # the caller's working directory and import path, for a shared file system
    path: list[str]
    hash_seed: str


class _Process:
    def __init__(self, job: Job) -> None:
        self.job = job.id
        self.busy = True
        self._popen = subprocess.Popen(
            [sys.executable, "-P", "-c", _START],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={
                **os.environ,
                "PYTHONHASHSEED": job.hash_seed,
                "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
            },
        )
        self._tasks = cast(IO[bytes], self._popen.stdin)
        self._replies = cast(IO[bytes], self._popen.stdout)
        self._greeting = [pickle.dumps(job)]

    def ask(self, task: bytes) -> bytes | None:
        for message in (*self._greeting, task):
            send(self._tasks, message)
        self._greeting = []
        return receive(self._replies)

    def kill(self) -> None:
        self._popen.kill()
        self._popen.wait()

    def close(self) -> None:
        self.kill()
        self._replies.close()
        with suppress(BrokenPipeError):
            self._tasks.close()


_lock = threading.Lock()
_processes: list[_Process] = []
_ended: set[str] = set()


def relay(job: Job, task: bytes) -> bytes | None:
    """The reply, or None if the process died."""
    if job.python != PYTHON:
        raise WorkerError(f"a worker is refused, because it runs {PYTHON}, not {job.python}")
    with _lock:
        if job.id in _ended:
            return None
        if not task:  # a new job; the caller of an earlier one may have been killed
            _close([process for process in _processes if not process.busy])
        process = next((p for p in _processes if p.job == job.id and not p.busy), None)
        if process is None:
            _processes.append(process := _Process(job))
        process.busy = True
    reply = process.ask(task)
    with _lock:
        process.busy = False
        if reply is None or job.id in _ended:
            _close([process])
    return reply


def end(job: str) -> None:
    with _lock:
        _ended.add(job)
        own = [process for process in _processes if process.job == job]
        for process in own:
            process.kill()
        _close([process for process in own if not process.busy])


def _close(processes: list[_Process]) -> None:
    for process in processes:
        process.close()
        _processes.remove(process)


def main() -> None:
    tasks, replies = open(os.dup(0), "rb"), open(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what the code under test prints goes to the worker's log
    trusted = {name for name in sys.modules if name.partition(".")[0] != "latchwork"}
    if (greeting := receive(tasks)) is not None:
        serve(_load(pickle.loads(greeting)), tasks, replies, trusted)


def _load(job: Job) -> Service:
    with suppress(OSError):
        os.chdir(job.folder)
    sys.path += [entry for entry in job.path if entry not in sys.path]
    try:
        service: Service = pickle.loads(job.service)
    except (Exception, SystemExit) as error:
        reason = f"a worker cannot load the code: {type(error).__name__}: {error}"

        def refuse(task: Any) -> None:
            raise WorkerError(reason)

        return refuse
    return service
