"""The deadlines and the cancellation of one call."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal

from ..cancel import CancelToken
from ..errors import ErrorKind
from .settings import Timeouts

# After [DONE], the end of the body is worth this short a wait: it saves the connection.
LINGER_SECONDS = 0.2

Phase = Literal["connect", "ttfb", "gap", "linger"]

_EXPIRY = {
    "connect": (ErrorKind.NETWORK, "no connection"),
    "ttfb": (ErrorKind.TIMEOUT_TTFB, "no first data event"),
    "gap": (ErrorKind.TIMEOUT_GAP, "no further data event"),
    "linger": (ErrorKind.NETWORK, "no end of the body"),
    "total": (ErrorKind.TIMEOUT_TOTAL, "no whole answer"),
}


class Interrupted(Exception):
    """The call was cancelled, or a deadline passed. Callers see it as an `LlmError`."""

    def __init__(self, kind: ErrorKind, cause: str) -> None:
        super().__init__(kind, cause)
        self.kind = kind
        self.cause = cause


class Watch:
    """Knows how long the call may still wait, and why it must stop."""

    def __init__(self, timeouts: Timeouts, cancel: CancelToken, closed: CancelToken) -> None:
        self._seconds = {**vars(timeouts), "linger": LINGER_SECONDS}
        self._cancel = cancel
        self._closed = closed
        self._total_deadline = time.monotonic() + timeouts.total
        self._limit = "total"
        self.deadline = self._total_deadline
        self.on_new_deadline: Callable[[], object] | None = None

    @property
    def cancelled(self) -> bool:
        return self._cancel.cancelled or self._closed.cancelled

    def enter(self, phase: Phase | None) -> None:
        """Start the timeout of `phase` afresh. With None, `total` alone applies."""
        deadline = time.monotonic() + self._seconds[phase] if phase else math.inf
        if phase and deadline < self._total_deadline:
            self._limit, self.deadline = phase, deadline
        else:
            self._limit, self.deadline = "total", self._total_deadline
        if self.on_new_deadline:
            self.on_new_deadline()

    def check(self) -> float:
        """The seconds left to wait. Raises `Interrupted` if there are none."""
        left = self.deadline - time.monotonic()
        if left <= 0 or self._cancel.cancelled or self._closed.cancelled:
            raise self.interruption()
        return left

    def interruption(self) -> Interrupted:
        """Why a wait was cut short: a cancel if there was one, else the nearest deadline."""
        if self._cancel.cancelled:
            return Interrupted(ErrorKind.CANCELLED, "the call was cancelled")
        if self._closed.cancelled:
            return Interrupted(ErrorKind.CANCELLED, "the client is closed")
        kind, missing = _EXPIRY[self._limit]
        seconds = self._seconds[self._limit]
        return Interrupted(kind, f"{missing} within {seconds:g} s (timeouts.{self._limit})")

    def has_time_for(self, seconds: float) -> bool:
        return time.monotonic() + seconds < self._total_deadline

    @contextmanager
    def waking(self, wake: Callable[[], object]) -> Iterator[None]:
        """Run `wake` if the call is cancelled before the block ends."""
        with self._cancel.waking(wake), self._closed.waking(wake):
            yield

    def sleep(self, seconds: float) -> None:
        """Block for `seconds`. Raises `Interrupted` at a cancel or a deadline."""
        left = self.check()
        if seconds > 0:
            woken = threading.Event()
            with self.waking(woken.set):
                if woken.wait(min(seconds, left)) or seconds >= left:
                    raise self.interruption()
