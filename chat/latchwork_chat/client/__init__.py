"""The client for OpenAI-compatible chat completions. It needs the `chat` extra."""

from .asynchronous import AsyncLlmClient
from .blocking import LlmClient
from .conversation import AsyncConversation, Conversation, Turn
from .settings import Settings, load_settings
from .settings_file import SettingsError

__all__ = [
    "AsyncConversation",
    "AsyncLlmClient",
    "Conversation",
    "LlmClient",
    "Settings",
    "SettingsError",
    "Turn",
    "load_settings",
]
