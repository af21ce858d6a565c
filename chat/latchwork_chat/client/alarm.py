"""Interrupts an asyncio task when its call's watch says so."""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from .watch import Interrupted, Watch


@asynccontextmanager
async def obeying(watch: Watch) -> AsyncIterator[None]:
    """Raise `Interrupted` in the block at a cancel or a deadline."""
    watch.check()
    timeout = asyncio.timeout(None)
    alarm = _Alarm(watch, timeout)
    try:
        async with timeout:
            try:
                watch.on_new_deadline = alarm.advance
                alarm.advance()
                with watch.waking(alarm.ring_from_any_thread):
                    yield
            finally:
                watch.on_new_deadline = None
                alarm.switch_off()
    except TimeoutError:
        if alarm.reason and timeout.expired():
            raise alarm.reason from None
        raise


class _Alarm:
    """One timer that never rings late. Each chunk moves the deadline, but not the timer."""

    def __init__(self, watch: Watch, timeout: asyncio.Timeout) -> None:
        self.reason: Interrupted | None = None
        self._watch = watch
        self._timeout = timeout
        self._loop = asyncio.get_running_loop()
        self._timer: asyncio.TimerHandle | None = None
        self._set_for = math.inf
        self._on = True

    def advance(self) -> None:
        """Bring the timer forward if the deadline is now sooner."""
        if self._on and self._watch.deadline < self._set_for:
            if self._timer:
                self._timer.cancel()
            self._set_for = self._watch.deadline
            self._timer = self._loop.call_later(self._set_for - time.monotonic(), self._ring)

    def ring_from_any_thread(self) -> None:
        with suppress(RuntimeError):  # The loop is closed, so nothing is waiting.
            self._loop.call_soon_threadsafe(self._ring)

    def switch_off(self) -> None:
        self._on = False
        if self._timer:
            self._timer.cancel()

    def _ring(self) -> None:
        if not self._on:
            return
        if self._watch.cancelled or self._watch.deadline <= self._set_for:
            self.reason = self._watch.interruption()
            self.switch_off()
            self._timeout.reschedule(self._loop.time())
        else:
            self._set_for = math.inf
            self.advance()
