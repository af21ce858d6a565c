"""Python values as a trace holds them: equal values get equal JSON, and text gets a digest."""

import dataclasses
import enum
import hmac
import secrets
from collections import deque
from collections.abc import Iterable, Mapping
from typing import Any

from .calls import DIGEST

_CHAT_WORDS = (
    *("STARTED", "DUPLICATE", "ACCEPTED", "COMMITTED", "FAILED", "STALE", "QUEUED", "INVALIDATED"),
    *("preview", "loading", "history"),
)
_MAX_DEPTH = 32


class Encoder:
    def __init__(self, plain_text: bool, key: bytes | None, keep: Iterable[str]) -> None:
        self._plain_text = plain_text
        self._key = key or secrets.token_bytes(32)
        self._keep = {"", *_CHAT_WORDS, *keep}

    def encode(self, value: Any, inside: tuple[int, ...] = ()) -> Any:
        if isinstance(value, str):
            return self._text(str.__str__(value))
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, int | float) and abs(value) < 2**63:
            return int(value) if isinstance(value, int) else float(value)
        if isinstance(value, enum.Enum):
            return value.name
        if id(value) in inside or len(inside) == _MAX_DEPTH:
            return self._identity(value)
        inside += (id(value),)
        # Each container is copied first, since another thread may be changing it.
        if isinstance(value, list | tuple | deque):
            return [self.encode(item, inside) for item in list(value)]
        if isinstance(value, set | frozenset):
            return sorted((self.encode(item, inside) for item in list(value)), key=repr)
        if isinstance(value, Mapping):
            pairs = list(value.items())
            return {str(self.encode(key, inside)): self.encode(item, inside) for key, item in pairs}
        return self._opaque(value, inside)

    def _opaque(self, value: Any, inside: tuple[int, ...]) -> str:
        """Only an immutable object goes by its value. A ticket may change and still be itself."""
        kind: Any = type(value)
        if kind.__hash__ in (None, object.__hash__):
            return self._identity(value)
        if dataclasses.is_dataclass(value):
            fields = [getattr(value, f.name) for f in dataclasses.fields(value) if f.compare]
            return self._digest(kind.__name__ + repr(self.encode(fields, inside)))
        return self._text(f"#{hash(value)}" if kind.__repr__ is object.__repr__ else repr(value))

    def _identity(self, value: Any) -> str:
        return self._digest(f"{type(value).__name__} at {id(value)}")

    def _text(self, text: str) -> str:
        if self._plain_text or text in self._keep:
            return text.encode(errors="backslashreplace").decode()
        return self._digest(text)

    def _digest(self, text: str) -> str:
        digest = hmac.digest(self._key, text.encode(errors="surrogatepass"), "sha256")
        return DIGEST + digest[:12].hex()
