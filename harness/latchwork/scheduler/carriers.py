"""The OS threads that carry controlled threads, reused from one execution to the next."""

import _thread
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

# Bound now, since tools that watch for blocking calls patch the class itself.
wait_on = _thread.LockType.acquire


def closed_latch() -> _thread.LockType:
    latch = _thread.allocate_lock()
    wait_on(latch)
    return latch


class Carrier:
    def __init__(self) -> None:
        self.latch = closed_latch()
        self.job: Callable[[], None] | None = None
        self.spent = False  # it holds thread-local data, so the next thread must not inherit it
        self.lost = False  # it is blocked where nothing can wake it
        self._gone = closed_latch()
        self.ident = _thread.start_new_thread(self._serve, ())

    def _serve(self) -> None:
        # Thread-local values are dropped as the OS thread ends, which is the moment to report.
        _farewell.notice = _Notice(self._gone)
        sys.settrace(threading.gettrace())  # coverage.py follows new threads this way
        while not self.lost:
            wait_on(self.latch)
            job, self.job = self.job, None
            if job is None:
                return
            job()
            del job

    def retire(self) -> None:
        if not self.lost:
            self.job = None
            self.latch.release()
            wait_on(self._gone, timeout=1)


class _Notice:
    def __init__(self, latch: _thread.LockType) -> None:
        self._release = latch.release

    def __del__(self) -> None:
        self._release()


_farewell = threading.local()


class Carriers:
    def __init__(self) -> None:
        self._idle: list[Carrier] = []
        self._resting: list[Carrier] = []  # until the execution is over

    def take(self) -> Carrier:
        return self._idle.pop() if self._idle else Carrier()

    def give_back(self, carrier: Carrier, at_once: bool) -> None:
        """A carrier gives itself back. If it is taken again at once, that saves a hand-over."""
        (self._idle if at_once and not carrier.spent else self._resting).append(carrier)

    def end_execution(self) -> None:
        returned, self._idle, self._resting = self._idle + self._resting, [], []
        for carrier in returned:
            if carrier.spent:
                carrier.retire()
            else:
                self._idle.append(carrier)

    def close(self) -> None:
        self.end_execution()
        while self._idle:
            self._idle.pop().retire()


@contextmanager
def on_one_cpu() -> Iterator[None]:
    """Keep this thread and those it starts together: a hand-over between CPUs is far slower."""
    if sys.platform != "linux":
        yield
        return
    cpus, policy, priority = os.sched_getaffinity(0), os.sched_getscheduler(0), os.sched_getparam(0)
    with suppress(OSError):
        with open("/proc/thread-self/stat", "rb") as stat:
            current_cpu = int(stat.read().rpartition(b")")[2].split()[36])
        os.sched_setaffinity(0, {current_cpu})
        if policy == os.SCHED_OTHER:
            os.sched_setscheduler(0, os.SCHED_BATCH, priority)
    try:
        yield
    finally:
        with suppress(OSError):
            os.sched_setaffinity(0, cpus)
            os.sched_setscheduler(0, policy, priority)
