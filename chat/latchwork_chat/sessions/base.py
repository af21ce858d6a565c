"""What the three policies share: tickets, result words, the id window and the history."""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod
from dataclasses import InitVar, dataclass, field
from enum import StrEnum
from typing import ClassVar, TypedDict

History = list[list[str]]

_ISSUED_BY_A_SESSION = object()


class Snapshot(TypedDict):
    preview: str
    loading: bool
    history: History


class Result(StrEnum):
    """What a call did."""

    STARTED = "STARTED"
    DUPLICATE = "DUPLICATE"
    ACCEPTED = "ACCEPTED"
    COMMITTED = "COMMITTED"
    FAILED = "FAILED"
    INVALIDATED = "INVALIDATED"
    STALE = "STALE"
    QUEUED = "QUEUED"

    @classmethod
    def of_begin(cls, returned: object) -> Result:
        """The word for what `begin` returned."""
        return cls.DUPLICATE if returned is None else cls.STARTED


@dataclass(frozen=True, eq=False)
class Ticket:
    """One request's right to write. Tickets compare by identity, so a copy is stale."""

    owner: Session = field(repr=False)
    epoch: int
    request_id: str
    question: str
    seal: InitVar[object] = None

    def __post_init__(self, seal: object) -> None:
        if seal is not _ISSUED_BY_A_SESSION:
            raise TypeError("only a session makes a ticket: call session.begin()")


class Session(ABC):
    """A conversation's state. A policy decides which requests are live and which may write.

    Every private method expects the lock to be held.
    """

    policy: ClassVar[str]

    def __init__(self, *, history_limit: int = 8, id_window: int = 8) -> None:
        for name, limit in (("history_limit", history_limit), ("id_window", id_window)):
            if not isinstance(limit, int) or limit < 0:
                raise ValueError(f"{name} must be a whole number, 0 or more, not {limit!r}")
        self.history_limit = history_limit
        self.id_window = id_window
        self._lock = threading.Lock()
        self._epoch = 0
        self._live: list[Ticket] = []
        self._recent_ids: list[str] = []
        self._history: list[tuple[str, str]] = []
        self._preview = ""

    def begin(self, request_id: str, question: str) -> Ticket | None:
        """Start a request, or return None if its id is among the last `id_window`."""
        if request_id in ("", None):
            raise ValueError("request_id must not be empty")
        with self._lock:
            if request_id in self._recent_ids:
                return None
            self._recent_ids.append(request_id)
            if len(self._recent_ids) > self.id_window:
                del self._recent_ids[0]
            self._epoch += 1
            ticket = Ticket(self, self._epoch, request_id, question, _ISSUED_BY_A_SESSION)
            self._admit(ticket)
            return ticket

    @abstractmethod
    def preview(self, ticket: Ticket, text: str) -> Result:
        """Show `text`, the whole answer so far."""

    @abstractmethod
    def complete(self, ticket: Ticket, answer: str) -> Result:
        """Append the question and its answer to the history, and spend the ticket."""

    @abstractmethod
    def fail(self, ticket: Ticket) -> Result:
        """Spend the ticket without an answer."""

    def cancel(self) -> Result:
        """Revoke every live request."""
        with self._lock:
            self._revoke_all()
            return Result.INVALIDATED

    def clear(self) -> Result:
        """Revoke every live request and empty the history."""
        with self._lock:
            self._revoke_all()
            self._history = []
            return Result.INVALIDATED

    def context(self, ticket: Ticket) -> History | None:
        """The history that the request is to send, or None if its ticket is stale."""
        with self._lock:
            return self._pairs() if self._holds(ticket) else None

    def is_live(self, ticket: Ticket) -> bool:
        """Whether the request has been neither spent nor revoked."""
        with self._lock:
            return self._holds(ticket)

    def snapshot(self) -> Snapshot:
        """A copy of what the user sees."""
        with self._lock:
            return {
                "preview": self._preview,
                "loading": bool(self._live),
                "history": self._pairs(),
            }

    @abstractmethod
    def _admit(self, ticket: Ticket) -> None:
        """Make a new request live."""

    def _holds(self, ticket: Ticket) -> bool:
        return isinstance(ticket, Ticket) and ticket in self._live

    def _revoke_all(self) -> None:
        self._epoch += 1
        self._live = []
        self._preview = ""

    def _append(self, ticket: Ticket, answer: str) -> None:
        self._history.append((ticket.question, answer))
        if len(self._history) > self.history_limit:
            del self._history[0]

    def _pairs(self) -> History:
        return [[question, answer] for question, answer in self._history]
