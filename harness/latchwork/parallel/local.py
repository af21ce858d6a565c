"""Workers on this machine. They are forked, so they have the caller's very functions and state."""

import gc
import os
import signal
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import wait
from typing import IO, NamedTuple, NoReturn

from latchwork.parallel.pool import Answer, Pool, Task
from latchwork.parallel.serving import Service, flush_output, receive, send, serve


class _Worker(NamedTuple):
    pid: int
    tasks: IO[bytes]
    replies: IO[bytes]


class LocalPool(Pool[Task, Answer]):
    def __init__(self, service: Service, size: int) -> None:
        super().__init__()
        self.size = size
        self._service = service
        self._workers: dict[int, _Worker] = {}  # by seat
        self._busy: dict[int, int] = {}  # seat -> the number of its task

    def _send(self, number: int, task: bytes) -> None:
        seat = next(seat for seat in range(self.size) if seat not in self._busy)
        if seat not in self._workers:
            self._fork(seat)
        self._busy[seat] = number
        send(self._workers[seat].tasks, task)

    def _wait(self, seconds: float) -> tuple[int, bytes | None] | None:
        seats = {self._workers[seat].replies.fileno(): seat for seat in self._busy}
        ready = wait(list(seats), seconds)
        seat = next((seat for pipe, seat in seats.items() if pipe in ready), None)
        if seat is None:
            return None
        if (reply := receive(self._workers[seat].replies)) is None:
            self._dismiss(seat)
        return self._busy.pop(seat), reply

    def close(self) -> None:
        with _ctrl_c_deferred():
            for seat in list(self._workers):
                self._dismiss(seat)

    def _dismiss(self, seat: int) -> None:
        worker = self._workers.pop(seat)
        with suppress(ProcessLookupError, ChildProcessError):
            os.kill(worker.pid, signal.SIGKILL)
            os.waitpid(worker.pid, 0)
        worker.replies.close()
        with suppress(BrokenPipeError):
            worker.tasks.close()

    def _fork(self, seat: int) -> None:
        flush_output()  # or the worker would print it again
        with _ctrl_c_deferred():
            (task_in, task_out), (reply_in, reply_out) = os.pipe(), os.pipe()
            with open(task_in, "rb") as tasks, open(reply_out, "wb") as replies:
                pid = os.fork()
                self._workers[seat] = _Worker(pid, open(task_out, "wb"), open(reply_in, "rb"))
                if pid == 0:
                    self._work(seat, tasks, replies)

    def _work(self, seat: int, tasks: IO[bytes], replies: IO[bytes]) -> NoReturn:
        try:
            signal.signal(signal.SIGINT, signal.SIG_IGN)  # the caller ends its workers
            for worker in self._workers.values():  # so that each sees it if the caller is killed
                os.close(worker.tasks.fileno())
                os.close(worker.replies.fileno())
            gc.enable()
            _take_own_cpus(seat, self.size)
            serve(self._service, tasks, replies, trusted=set(sys.modules))
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(0)


def _take_own_cpus(seat: int, seats: int) -> None:
    """A search stays on the CPU where it starts, so two must not start on the same one."""
    if sys.platform == "linux":
        cpus = sorted(os.sched_getaffinity(0))
        with suppress(OSError):
            os.sched_setaffinity(0, cpus[seat % len(cpus) :: seats])


@contextmanager
def _ctrl_c_deferred() -> Iterator[None]:
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
