"""Chat sessions that refuse stale writes, a strict stream reader, and a client that uses both."""

from importlib import import_module
from typing import TYPE_CHECKING

from .cancel import CancelToken
from .completion import Completion, ToolCall
from .errors import ErrorKind, LlmError
from .reader import StreamReader, read_stream
from .sessions import Result, SerialSession, Session, Ticket, TicketedSession, VersionedSession

__all__ = [
    "AsyncConversation",
    "AsyncLlmClient",
    "CancelToken",
    "Completion",
    "Conversation",
    "ErrorKind",
    "LlmClient",
    "LlmError",
    "Result",
    "SerialSession",
    "Session",
    "SettingsError",
    "StreamReader",
    "Ticket",
    "TicketedSession",
    "ToolCall",
    "Turn",
    "VersionedSession",
    "load_settings",
    "read_stream",
]

if TYPE_CHECKING:
    from .client import (
        AsyncConversation,
        AsyncLlmClient,
        Conversation,
        LlmClient,
        SettingsError,
        Turn,
        load_settings,
    )
else:

    def __getattr__(name):
        """Load the client on first use, so that the rest works without the `chat` extra."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        try:
            return getattr(import_module(".client", __name__), name)
        except ModuleNotFoundError as error:
            message = f"{name} needs the chat extra: pip install 'latchwork[chat]' ({error})"
            raise ModuleNotFoundError(message, name=error.name) from None
