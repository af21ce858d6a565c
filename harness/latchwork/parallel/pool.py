"""What the pool of this machine and that of a cluster have in common."""

import pickle
from abc import ABC, abstractmethod
from typing import Generic, TypeVar

from latchwork.errors import WorkerError
from latchwork.parallel.serving import check_source
from latchwork.scheduler.real_time import real

Task = TypeVar("Task")
Answer = TypeVar("Answer")

ATTEMPTS = 3
_LONGEST_WAIT = 1.0  # seconds; not every platform lets Ctrl-C end a wait


class WorkersKeepDying(WorkerError):
    pass


class Pool(ABC, Generic[Task, Answer]):
    """Takes up to `size` tasks at a time. A task whose worker dies is given to another."""

    size: int

    def __init__(self) -> None:
        self._tasks: dict[int, tuple[bytes, int]] = {}
        self._checked: set[tuple[str, tuple[str, str]]] = set()

    def submit(self, number: int, task: Task) -> None:
        self._attempt(number, pickle.dumps(task), 1)

    def receive(self, seconds: float) -> tuple[int, Answer] | None:
        """The next answer with its task's number, or None if none comes in time."""
        deadline = real.monotonic() + seconds
        while (left := deadline - real.monotonic()) > 0:
            if (finished := self._wait(min(left, _LONGEST_WAIT))) is None:
                continue
            number, reply = finished
            task, attempts = self._tasks.pop(number)
            if reply is not None:
                return number, self._open(reply)
            if attempts == ATTEMPTS:
                raise WorkersKeepDying(f"{ATTEMPTS} workers in a row died on the same work")
            self._attempt(number, task, attempts + 1)
        return None

    def _attempt(self, number: int, task: bytes, attempts: int) -> None:
        self._tasks[number] = task, attempts
        self._send(number, task)

    def _open(self, reply: bytes) -> Answer:
        sources, packed = pickle.loads(reply)
        for name, (file, digest) in sorted(sources.items() - self._checked):
            check_source(name, file, digest)
        self._checked.update(sources.items())
        answer: Answer
        answer, error = pickle.loads(packed)
        if error is not None:
            raise error
        return answer

    @abstractmethod
    def _send(self, number: int, task: bytes) -> None: ...

    @abstractmethod
    def _wait(self, seconds: float) -> tuple[int, bytes | None] | None:
        """A task's number and its reply, which is None if the worker died."""

    @abstractmethod
    def close(self) -> None:
        """Stop all work at once, and leave no process."""
