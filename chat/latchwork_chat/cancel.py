"""Cancellation from any thread or task."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class CancelToken:
    """Ends every call that is given it, now or later."""

    def __init__(self) -> None:
        # Re-entrant, so that a signal handler may cancel.
        self._lock = threading.RLock()
        self.cancelled = False
        self._wakers: list[Callable[[], object]] = []

    def cancel(self) -> None:
        """Cancel without waiting for the calls to end. Doing so again changes nothing."""
        with self._lock:
            if not self.cancelled:
                self.cancelled = True
                for wake in list(self._wakers):
                    wake()

    @contextmanager
    def waking(self, wake: Callable[[], object]) -> Iterator[None]:
        """Run `wake`, which must not block, if the token is cancelled before the block ends.

        Wakers run under the lock, so none runs late, against a socket that has a new owner.
        """
        try:
            with self._lock:
                self._wakers.append(wake)
                if self.cancelled:
                    wake()
            yield
        finally:
            with self._lock:
                self._wakers.remove(wake)
