"""The named faults. Each docstring is shown by `--help`."""

from collections.abc import Callable, Mapping

import orjson

from .exchange import DONE, Exchange, event

Fault = Callable[[Exchange], object]

FAULTS: dict[str, Fault] = {}

OPENING = "Half an "


def raw_body(body: bytes, status: int = 200, headers: Mapping[str, str] | None = None) -> Fault:
    """A fault that answers with exactly these bytes."""

    def fault(exchange: Exchange) -> None:
        exchange.start(status, headers)
        exchange.send(body)

    return fault


def http_error(
    status: int, code: str | None = None, headers: Mapping[str, str] | None = None
) -> Fault:
    """A fault that answers with this status and an error body."""
    return raw_body(_error(code), status, headers)


def _error(code: str | None) -> bytes:
    return orjson.dumps({"error": {"message": "The fault server failed on purpose.", "code": code}})


def _named(fault: Fault) -> Fault:
    FAULTS[fault.__name__.replace("_", "-")] = fault
    return fault


@_named
def ok(exchange: Exchange) -> None:
    """A proper answer that repeats the question."""
    exchange.send_answer()


@_named
def slow_first_byte(exchange: Exchange) -> None:
    """Nothing for 30 seconds, then a proper answer."""
    exchange.pause(30)
    exchange.send_answer()


@_named
def stall(exchange: Exchange) -> None:
    """Some text, then silence."""
    exchange.send(event(OPENING))
    exchange.pause()


@_named
def comments_only(exchange: Exchange) -> None:
    """Keep-alive comments, and never any data."""
    while True:
        exchange.send(b": keep-alive\n\n")
        exchange.pause(0.02)


@_named
def cut(exchange: Exchange) -> None:
    """Some text, then the body ends inside an event."""
    exchange.send(event(OPENING), event("answer")[:40])


@_named
def reset(exchange: Exchange) -> None:
    """A TCP reset in place of a response."""
    exchange.reset()


@_named
def reset_after_text(exchange: Exchange) -> None:
    """Some text, then a TCP reset."""
    exchange.send(event(OPENING))
    exchange.pause(0.05)  # Some systems drop unread bytes on a reset.
    exchange.reset()


@_named
def rate_limit(exchange: Exchange) -> None:
    """HTTP 429 with Retry-After: 1."""
    http_error(429, "rate_limit_exceeded", {"Retry-After": "1"})(exchange)


@_named
def server_error(exchange: Exchange) -> None:
    """HTTP 503."""
    http_error(503)(exchange)


@_named
def bad_key(exchange: Exchange) -> None:
    """HTTP 401."""
    http_error(401, "invalid_api_key")(exchange)


@_named
def error_in_200(exchange: Exchange) -> None:
    """HTTP 200 that holds only an error."""
    error = _error("server_error")
    exchange.send(b"data: %s\n\n" % error if exchange.body.get("stream") else error)


@_named
def length(exchange: Exchange) -> None:
    """Some text, stopped by the token limit."""
    exchange.send(event(OPENING), event(finish_reason="length"), DONE)


@_named
def endless_line(exchange: Exchange) -> None:
    """A line that never ends."""
    exchange.send(b"data: ")
    while True:
        exchange.send(b"x" * 2**16)
