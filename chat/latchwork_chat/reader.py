"""Strict readers of a response body. They do no I/O."""

from codecs import BOM_UTF8
from collections.abc import Callable, Iterable
from typing import Any

import orjson

from .classify import Provider, classify, error_in
from .completion import Completion, CompletionBuilder
from .errors import ErrorKind, LlmError
from .sse import MAX_EVENT_BYTES, EventFramer

MAX_ERROR_BYTES = 2**20


class StreamReader:
    """Reads one streamed chat completion from bytes cut at any boundary."""

    def __init__(self, provider: Provider = "openai") -> None:
        self.done = False
        self.data_events = 0
        self._provider = provider
        self._framer = EventFramer()
        self._answer = CompletionBuilder("delta")
        self._fault: LlmError | None = None
        # Until an event arrives, the body may turn out to be a bare JSON error.
        self._opening = bytearray()

    @property
    def text(self) -> str:
        return self._answer.text

    @property
    def finish_reason(self) -> str | None:
        return self._answer.finish_reason

    def feed(self, data: bytes) -> list[str]:
        """The pieces of text that `data` completes. A fault is kept for `finish` to raise."""
        pieces: list[str] = []
        if self.done:
            return pieces
        if not self.data_events and len(self._opening) < MAX_ERROR_BYTES:
            self._opening += data
        try:
            for name, payload in self._framer.feed(data):
                if name == b"error":
                    raise _reported_error(payload, self._provider)
                if not payload:
                    continue
                self.data_events += 1
                if payload == b"[DONE]":
                    self.done = True
                    return pieces
                if piece := self._answer.add(_parse(payload, self._provider)):
                    pieces.append(piece)
            if self._framer.overflowed:
                raise _too_large("a line or event")
        except LlmError as fault:
            self.done, self._fault = True, fault
        return pieces

    def finish(self) -> Completion:
        """The whole answer. Raises `LlmError` if the bytes fed so far do not make one."""
        try:
            return self._conclude()
        except LlmError as error:
            error.partial_text, error.finish_reason = self.text, self.finish_reason
            raise

    def _conclude(self) -> Completion:
        if self._fault:
            raise self._fault
        if not self.data_events:
            if error := error_in(_json_or_text(bytes(self._opening))):
                raise classify(error, self._provider)
            raise LlmError(ErrorKind.TRUNCATED, "the response ended without any data event")
        completion = self._answer.build()
        if not self.done:
            raise LlmError(ErrorKind.TRUNCATED, "the stream ended without [DONE]")
        return completion


class BodyReader:
    """Reads a response that is one document: a whole completion, or an HTTP error."""

    def __init__(self, provider: Provider, status: int) -> None:
        self.done = False
        self.data_events = 0
        self._provider = provider
        self._error_status = None if 200 <= status < 300 else status
        self._limit = MAX_ERROR_BYTES if self._error_status else MAX_EVENT_BYTES
        self._body = bytearray()
        self._answer = CompletionBuilder("message")

    @property
    def finish_reason(self) -> str | None:
        return self._answer.finish_reason

    def feed(self, data: bytes) -> list[str]:
        self._body += data
        self.done = len(self._body) > self._limit
        return []

    def finish(self) -> Completion:
        body = bytes(self._body).removeprefix(BOM_UTF8)
        if self._error_status:
            raise _reported_error(body, self._provider, self._error_status)
        if self.done:
            raise _too_large("the response")
        self._answer.add(_parse(body, self._provider))
        try:
            return self._answer.build()
        except LlmError as error:
            error.partial_text, error.finish_reason = self._answer.text, self._answer.finish_reason
            raise


def read_stream(
    chunks: Iterable[bytes], on_chunk: Callable[[str], object] | None = None
) -> Completion:
    """Read a streamed completion, giving each piece of text to `on_chunk`."""
    reader = StreamReader()
    for chunk in chunks:
        for piece in reader.feed(chunk):
            if on_chunk is not None:
                on_chunk(piece)
        if reader.done:
            break
    return reader.finish()


def _parse(payload: bytes, provider: Provider) -> Any:
    try:
        body = orjson.loads(payload)
    except orjson.JSONDecodeError as fault:
        raise LlmError(ErrorKind.UPSTREAM, f"the response holds invalid JSON: {fault}") from None
    if error := error_in(body):
        raise classify(error, provider)
    return body


def _json_or_text(body: bytes) -> Any:
    try:
        return orjson.loads(body.removeprefix(BOM_UTF8))
    except orjson.JSONDecodeError:
        return body.decode(errors="replace")


def _reported_error(body: bytes, provider: Provider, status: int | None = None) -> LlmError:
    """The error in a body that is known to be one, whatever its shape."""
    parsed = _json_or_text(body)
    return classify(error_in(parsed) or parsed or "no details given", provider, status)


def _too_large(what: str) -> LlmError:
    limit = f"{MAX_EVENT_BYTES // 2**20} MiB"
    return LlmError(ErrorKind.UPSTREAM, f"{what} is over the size limit of {limit}")
