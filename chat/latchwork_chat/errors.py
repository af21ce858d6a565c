"""The one error that a call to a model raises, and its kinds."""

from enum import StrEnum


class ErrorKind(StrEnum):
    NETWORK = "NETWORK"
    TIMEOUT_TTFB = "TIMEOUT_TTFB"
    RATE_LIMITED = "RATE_LIMITED"
    UPSTREAM = "UPSTREAM"
    AUTH = "AUTH"
    BAD_REQUEST = "BAD_REQUEST"
    CONTENT_FILTER = "CONTENT_FILTER"
    TRUNCATED = "TRUNCATED"
    TIMEOUT_GAP = "TIMEOUT_GAP"
    TIMEOUT_TOTAL = "TIMEOUT_TOTAL"
    CANCELLED = "CANCELLED"


_TRANSIENT = frozenset(
    {ErrorKind.NETWORK, ErrorKind.TIMEOUT_TTFB, ErrorKind.RATE_LIMITED, ErrorKind.UPSTREAM}
)


class LlmError(Exception):
    """A call ended without a whole answer."""

    def __init__(self, kind: ErrorKind, cause: str) -> None:
        super().__init__(kind, cause)
        self.kind = kind
        self.cause = cause
        self.attempts = 0
        self.partial_text = ""
        self.finish_reason: str | None = None
        self.status: int | None = None
        self.retry_after: float | None = None

    @property
    def retryable(self) -> bool:
        """Whether the fault may pass, and a new attempt would repeat no delivered text."""
        return self.kind in _TRANSIENT and not self.partial_text

    def __str__(self) -> str:
        attempts = f" (after {self.attempts} attempts)" if self.attempts > 1 else ""
        return f"{self.kind}: {self.cause}{attempts}"
