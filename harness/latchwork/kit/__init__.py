"""The session kit: scenarios for chat sessions, recorded call by call and judged by the auditor."""

from .chat import Chat, Request
from .scripted import scenario

__all__ = ["Chat", "Request", "scenario"]
