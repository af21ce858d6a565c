"""The serial policy."""

import threading

from .base import History, Result, Session, Ticket


class SerialSession(Session):
    """Requests queue, and each takes its history once those before it have ended."""

    policy = "serial"

    def __init__(self, *, history_limit: int = 8, id_window: int = 8) -> None:
        super().__init__(history_limit=history_limit, id_window=id_window)
        self._queue_moved = threading.Condition(self._lock)

    def preview(self, ticket: Ticket, text: str) -> Result:
        with self._lock:
            if not self._holds(ticket):
                return Result.STALE
            if self._is_queued(ticket):
                return Result.QUEUED
            self._preview = text
            return Result.ACCEPTED

    def complete(self, ticket: Ticket, answer: str) -> Result:
        with self._lock:
            if not self._holds(ticket):
                return Result.STALE
            if self._is_queued(ticket):
                return Result.QUEUED
            self._append(ticket, answer)
            self._spend(ticket)
            return Result.COMMITTED

    def fail(self, ticket: Ticket) -> Result:
        with self._lock:
            if not self._holds(ticket):
                return Result.STALE
            self._spend(ticket)
            return Result.FAILED

    def context(self, ticket: Ticket) -> History | None:
        """Wait for the request's turn and return the history, or None once it is stale."""
        with self._lock:
            while self._is_queued(ticket):
                self._queue_moved.wait()
            return self._pairs() if self._holds(ticket) else None

    def _admit(self, ticket: Ticket) -> None:
        self._live.append(ticket)

    def _is_queued(self, ticket: Ticket) -> bool:
        return self._holds(ticket) and ticket is not self._live[0]

    def _spend(self, ticket: Ticket) -> None:
        if ticket is self._live[0]:
            self._preview = ""
        self._live.remove(ticket)
        self._queue_moved.notify_all()

    def _revoke_all(self) -> None:
        super()._revoke_all()
        self._queue_moved.notify_all()
