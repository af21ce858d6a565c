"""Chat sessions that refuse stale writes, and a strict reader of streamed answers."""

from .completion import Completion, ToolCall
from .errors import ErrorKind, LlmError
from .reader import StreamReader, read_stream
from .sessions import Result, SerialSession, Session, Ticket, TicketedSession, VersionedSession

__all__ = [
    "Completion",
    "ErrorKind",
    "LlmError",
    "Result",
    "SerialSession",
    "Session",
    "StreamReader",
    "Ticket",
    "TicketedSession",
    "ToolCall",
    "VersionedSession",
    "read_stream",
]
