"""Every decision of one call. It does no I/O, so the blocking and async clients share it."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import httpcore2
import httpx2

from ..cancel import CancelToken
from ..completion import Completion
from ..errors import ErrorKind, LlmError
from ..reader import BodyReader, StreamReader
from .backoff import backoff, retry_after
from .redact import hidden_from_logs, one_safe_line, redact
from .request import CallOptions, Prompt, keys_in, targets_of
from .settings import Settings
from .watch import Interrupted, Watch

logger = logging.getLogger("latchwork_chat")

_NETWORK_FAULTS = (
    OSError,
    httpx2.RequestError,
    httpcore2.NetworkError,
    httpcore2.ProtocolError,
    httpcore2.ProxyError,
)


class Call:
    """A client drives it, adding only the I/O.

    Until there is an `outcome`, inside `attempt`: wait for `delay` and a free connection, send
    the request from `start`, `open` the response, then `feed` its bytes and deliver the pieces
    until the body ends or the call `gave_up`.
    """

    def __init__(
        self,
        settings: Settings,
        prompt: Prompt,
        stream: bool,
        options: CallOptions,
        closed: CancelToken,
    ) -> None:
        self.watch = Watch(settings.timeouts, options.get("cancel") or CancelToken(), closed)
        self.outcome: Completion | LlmError | None = None
        self.delay = 0.0
        self._retry = settings.retry
        self._stream = stream
        self._idempotent = options.get("idempotent", True)
        self._target, *self._fallbacks = targets = targets_of(settings, prompt, stream, options)
        self._keys = keys_in(targets)
        self._on_fallback = False
        self._attempts = 0
        self._delivered: list[str] = []
        self._in_callback = False
        self._response: httpx2.Response | None = None
        self._reader: StreamReader | BodyReader | None = None
        self._verdict: Completion | LlmError | None = None

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Judge the attempt made in the block: set the outcome, or plan the next attempt."""
        self._response = self._reader = self._verdict = None
        fault = None
        try:
            with hidden_from_logs(self._keys):
                yield
        except Interrupted as interruption:
            fault = LlmError(interruption.kind, interruption.cause)
        except _NETWORK_FAULTS as error:
            if self._in_callback:
                raise
            fault = self._network_fault(error)
        verdict = self._verdict or self._judge(fault)
        self.watch.enter(None)
        if isinstance(verdict, LlmError):
            verdict = self._describe(verdict)
            if self._plan_retry(verdict):
                return
        self.outcome = verdict

    def start(self, **extensions: Any) -> httpx2.Request:
        """Count an attempt and return its request."""
        self.watch.check()
        self._attempts += 1
        self._await_answer()
        request = self._target.request
        request.extensions = {"watch": self.watch, "trace": self.trace, **extensions}
        return request

    def trace(self, event: str, info: Mapping[str, Any]) -> None:
        """Follow httpcore2's progress, so that connecting never counts against `ttfb`."""
        if event.endswith(".connect_tcp.started"):
            self.watch.enter("connect")
        elif event.endswith(".send_request_headers.started") and info["request"].method == b"POST":
            self.watch.check()
            self._await_answer()

    def open(self, response: httpx2.Response) -> None:
        self._response = response
        if self._stream and response.is_success:
            self._reader = StreamReader(self._target.provider)
        else:
            self._reader = BodyReader(self._target.provider, response.status_code)

    def feed(self, data: bytes) -> Iterator[str]:
        """The pieces of text to deliver. `gap` starts after each, sparing the callback."""
        reader = self._reader
        assert reader is not None
        self.watch.check()
        if self._verdict:
            return
        events_before = reader.data_events
        pieces = reader.feed(data)
        for piece in pieces:
            self._delivered.append(piece)
            self._in_callback = True
            yield piece
            self._in_callback = False
            self.watch.enter("gap")
            self.watch.check()
        if reader.done:
            self._verdict = _verdict_of(reader)
            self.watch.enter("linger")
        elif not pieces and reader.data_events > events_before:
            self.watch.enter("gap")

    @property
    def gave_up(self) -> bool:
        """Whether the response has failed, so that the rest of it is not worth reading."""
        return isinstance(self._verdict, LlmError)

    def result(self) -> Completion:
        if isinstance(self.outcome, LlmError):
            raise self.outcome
        assert self.outcome is not None
        return self.outcome

    def _await_answer(self) -> None:
        self.watch.enter("ttfb" if self._stream else None)

    def _interruption(self) -> LlmError | None:
        try:
            self.watch.check()
        except Interrupted as interruption:
            return LlmError(interruption.kind, interruption.cause)
        return None

    def _network_fault(self, error: Exception) -> LlmError:
        host = self._target.request.url.netloc.decode()
        cause = f"the connection to {host} failed: {str(error) or type(error).__name__}"
        return self._interruption() or LlmError(ErrorKind.NETWORK, cause)

    def _judge(self, fault: LlmError | None) -> Completion | LlmError:
        # A socket that was shut down can look like a clean end, so ask the watch first.
        fault = fault or self._interruption()
        response = self._response
        # An error status stands even if the body that explains it breaks off.
        if fault and (response is None or response.is_success or not fault.retryable):
            return fault
        assert response is not None and self._reader is not None
        if response.has_redirect_location:
            cause = f"a redirect to {response.headers['location']} was not followed; check base_url"
            return LlmError(ErrorKind.BAD_REQUEST, cause)
        return _verdict_of(self._reader)

    def _describe(self, fault: LlmError) -> LlmError:
        """A fresh error, since the fault's traceback and context may hold an echoed key."""
        cause = f"the fallback failed too: {fault.cause}" if self._on_fallback else fault.cause
        error = LlmError(fault.kind, one_safe_line(cause, self._keys))
        error.attempts = self._attempts
        error.partial_text = redact("".join(self._delivered) or fault.partial_text, self._keys)
        if self._reader is not None and self._reader.finish_reason:
            error.finish_reason = one_safe_line(self._reader.finish_reason, self._keys)
        if self._response is not None:
            error.status = self._response.status_code
            error.retry_after = retry_after(self._response.headers)
        return error

    def _plan_retry(self, error: LlmError) -> bool:
        if not error.retryable or not self._idempotent or self._on_fallback:
            return False
        retries_so_far = self._attempts - 1
        if retries_so_far < self._retry.max_attempts:
            self.delay = backoff(self._retry.base_delay, retries_so_far, error.retry_after)
            if self.watch.has_time_for(self.delay):
                logger.info("retrying in %.2f s after %s", self.delay, error)
                return True
        if self._fallbacks:
            logger.info("turning to the fallback after %s", error)
            self._target, self._on_fallback, self.delay = self._fallbacks[0], True, 0.0
        return self._on_fallback


def _verdict_of(reader: StreamReader | BodyReader) -> Completion | LlmError:
    try:
        return reader.finish()
    except LlmError as error:
        return error
