"""Keeps keys out of errors and logs, even when a server echoes them."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from urllib.parse import quote

MAX_CAUSE_CHARS = 500
# A shorter key is a placeholder such as "x": inside a longer word, it is a coincidence.
_SHORTEST_REAL_KEY = 8

_keys_in_use: ContextVar[Sequence[str]] = ContextVar("keys_in_use", default=())


def redact(text: str, keys: Sequence[str]) -> str:
    for key in sorted(keys, key=len, reverse=True):
        for spelling in (key, quote(key, safe=""), key.replace("/", "\\/"), repr(key)[1:-1]):
            pattern = re.escape(spelling)
            if len(key) < _SHORTEST_REAL_KEY:
                pattern = rf"\b{pattern}\b"
            text = re.sub(pattern, "[key]", text)
    return text


def one_safe_line(text: str, keys: Sequence[str]) -> str:
    """A server's words without keys or control codes. Cut last, or half a key could remain."""
    line = " ".join(redact(text, keys).split())
    shown = "".join(char if char.isprintable() else "\ufffd" for char in line[:MAX_CAUSE_CHARS])
    return shown + ("..." if len(line) > MAX_CAUSE_CHARS else "")


@contextmanager
def hidden_from_logs(keys: Sequence[str]) -> Iterator[None]:
    """Redact what httpcore2 logs for this thread or task: at DEBUG, every response header."""
    token = _keys_in_use.set(keys)
    try:
        yield
    finally:
        _keys_in_use.reset(token)


def _redact_record(record: logging.LogRecord) -> bool:
    if keys := _keys_in_use.get():
        record.msg, record.args = redact(record.getMessage(), keys), ()
    return True


for _name in ("httpcore2.http11", "httpcore2.http2"):
    logging.getLogger(_name).addFilter(_redact_record)
