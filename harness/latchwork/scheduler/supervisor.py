"""The calling thread watches each execution in real time, and can always get control back."""

import threading
from contextlib import suppress
from traceback import FrameSummary
from types import FrameType

from latchwork.scheduler import frames
from latchwork.scheduler.carriers import wait_on
from latchwork.scheduler.execution import Execution
from latchwork.scheduler.real_time import real
from latchwork.scheduler.strand import Abort, Strand

PATIENCE = 5.0  # real seconds for which a thread may stay in one call that the model cannot see
_POLL = 0.05
_GRACE = 0.25


class Supervisor:
    def __init__(self) -> None:
        self.deadline = float("inf")  # on the real monotonic clock
        self.interrupted = False
        self.timed_out = False
        self.blocked: tuple[Strand, list[FrameSummary]] | None = None  # the thread given up on

    def watch(self, execution: Execution) -> None:
        """Returns when the execution is over."""
        try:
            while self._wait_for(execution) and execution.request is not None:
                request, execution.request = execution.request, None
                execution.answer = request()
                execution.strands[0].latch.release()
        except BaseException:
            _interrupt(execution, "the search was interrupted")
            raise

    def _wait_for(self, execution: Execution) -> bool:
        """Returns false if control had to be taken back."""
        last_seen, since = None, 0.0
        while not wait_on(execution.done, timeout=_POLL):
            if self.interrupted:
                raise KeyboardInterrupt
            now, running = real.monotonic(), execution.running or execution.strands[0]
            seen = len(execution.steps), running.slice_left, _position(execution.frame_of(running))
            if seen != last_seen:
                last_seen, since = seen, now
            # In a search, a socket or pipe may well be waiting for another controlled thread.
            is_suspect = execution.outside and len(execution.live) > 1 and execution.clock.allowance
            if now > self.deadline or now - since > (PATIENCE / 5 if is_suspect else PATIENCE):
                self.blocked = running, frames.stack(execution.frame_of(running))
                place = frames.place(execution.frame_of(running))
                reason = (execution.outside and execution.gap) or "the budget ran out"
                if now - since > 10 * _POLL:
                    execution.outside = True
                    reason = f"the thread {running.name!r} is blocked outside the model at {place}"
                self.timed_out = not execution.outside
                _interrupt(execution, reason)
                return False
        return True


def unwind_threads(execution: Execution) -> None:
    """One at a time, each unfinished thread wakes, raises Abort and runs its clean-up."""
    execution.over = True
    for strand in execution.strands:
        if strand.job is not None:
            strand.job = None
        elif not strand.finished and not strand.carrier.lost:
            strand.latch.release()
            if not wait_on(execution.done, timeout=4 * _GRACE):
                _force(execution, strand)


def _position(frame: FrameType | None) -> object:
    """Holding the frame itself would keep its objects alive."""
    return frame and (id(frame), frame.f_lasti)


def _interrupt(execution: Execution, reason: str) -> None:
    """Get control back from a running thread: at its next step, by force, or not at all."""
    execution.limit_steps(0)
    if not wait_on(execution.done, timeout=_POLL if execution.over else _GRACE):
        execution.over = True
        if execution.running is not None and not execution.running.finished:
            _force(execution, execution.running)
    execution.stop(reason)


def _force(execution: Execution, strand: Strand) -> None:
    import ctypes  # slow to load, and rarely needed

    raise_in = ctypes.pythonapi.PyThreadState_SetAsyncExc
    strand.carrier.spent = True
    raise_in(ctypes.c_ulong(strand.carrier.ident), ctypes.py_object(Abort))
    if not wait_on(execution.done, timeout=_GRACE):
        strand.carrier.lost = True
        threading._active.pop(strand.carrier.ident, None)  # type: ignore[attr-defined]
        # Python 3.11 spins in traced code while such an exception is pending, until one is taken.
        with suppress(Abort):
            raise_in(ctypes.c_ulong(threading.get_ident()), ctypes.py_object(Abort))
            for _ in range(1000):
                pass
