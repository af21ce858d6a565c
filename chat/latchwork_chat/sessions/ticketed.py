"""The latest-wins policy."""

from .base import Result, Session, Ticket


class TicketedSession(Session):
    """Starting a request revokes the one before it."""

    policy = "latest-wins"

    def preview(self, ticket: Ticket, text: str) -> Result:
        with self._lock:
            if not self._holds(ticket):
                return Result.STALE
            self._preview = text
            return Result.ACCEPTED

    def complete(self, ticket: Ticket, answer: str) -> Result:
        with self._lock:
            if not self._holds(ticket):
                return Result.STALE
            self._append(ticket, answer)
            self._spend()
            return Result.COMMITTED

    def fail(self, ticket: Ticket) -> Result:
        with self._lock:
            if not self._holds(ticket):
                return Result.STALE
            self._spend()
            return Result.FAILED

    def _admit(self, ticket: Ticket) -> None:
        self._live = [ticket]
        self._preview = ""

    def _holds(self, ticket: Ticket) -> bool:
        return super()._holds(ticket) and ticket.owner is self and ticket.epoch == self._epoch

    def _spend(self) -> None:
        self._live = []
        self._preview = ""
