"""Chat sessions that refuse a stale write, one for each policy."""

from .base import History, Result, Session, Snapshot, Ticket
from .serial import SerialSession
from .ticketed import TicketedSession
from .versioned import VersionedSession

__all__ = [
    "History",
    "Result",
    "SerialSession",
    "Session",
    "Snapshot",
    "Ticket",
    "TicketedSession",
    "VersionedSession",
]
