"""The first-commit-wins policy."""

from .base import Result, Session, Ticket


class VersionedSession(Session):
    """Requests race from one version of the history, and the first commit spends it.

    The live requests are exactly those begun from the current version, so it needs no number.
    """

    policy = "first-commit-wins"

    _preview_author: Ticket | None = None

    def preview(self, ticket: Ticket, text: str) -> Result:
        with self._lock:
            if not self._holds(ticket):
                return Result.STALE
            self._preview = text
            self._preview_author = ticket
            return Result.ACCEPTED

    def complete(self, ticket: Ticket, answer: str) -> Result:
        with self._lock:
            if not self._holds(ticket):
                return Result.STALE
            self._append(ticket, answer)
            self._revoke_all()
            return Result.COMMITTED

    def fail(self, ticket: Ticket) -> Result:
        with self._lock:
            if not self._holds(ticket):
                return Result.STALE
            self._live.remove(ticket)
            if self._preview_author is ticket:
                self._preview = ""
            return Result.FAILED

    def _admit(self, ticket: Ticket) -> None:
        self._live.append(ticket)
        self._preview = ""
