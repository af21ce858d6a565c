"""The blocking client."""

from collections.abc import Callable
from contextlib import closing
from typing import Self, Unpack

import httpx2

from ..cancel import CancelToken
from ..completion import Completion
from .call import Call
from .pool import Pool, WatchedTransport
from .request import CallOptions, Prompt
from .settings import Settings, SettingsArguments, settings_from
from .sockets import watching

OnChunk = Callable[[str], object]


def discard(piece: str) -> None:
    """The `on_chunk` of a caller who streams only for the sake of the timeouts."""


class LlmClient:
    """Calls an OpenAI-compatible chat completions API. Safe to share between threads."""

    def __init__(
        self,
        *,
        settings: Settings | None = None,
        transport: httpx2.BaseTransport | None = None,
        **arguments: Unpack[SettingsArguments],
    ) -> None:
        self.settings = settings = settings_from(settings, arguments)
        self._closed = CancelToken()
        self._pool = Pool(transport or WatchedTransport(settings), settings.max_connections)

    def chat(self, prompt: Prompt, **options: Unpack[CallOptions]) -> str:
        """The text of a whole answer, asked for in one piece. Raises `LlmError` otherwise."""
        return self.complete(prompt, **options).text

    def chat_stream(
        self, prompt: Prompt, on_chunk: OnChunk = discard, **options: Unpack[CallOptions]
    ) -> str:
        """Give each piece of the answer to `on_chunk`, then return the whole text."""
        return self.complete(prompt, on_chunk, **options).text

    def complete(
        self, prompt: Prompt, on_chunk: OnChunk | None = None, **options: Unpack[CallOptions]
    ) -> Completion:
        """The answer with its finish reason, tool calls and usage. Streams if given `on_chunk`."""
        call = Call(self.settings, prompt, on_chunk is not None, options, self._closed)
        while call.outcome is None:
            with call.attempt(), watching(call.watch):
                call.watch.sleep(call.delay)
                with self._pool.borrow(call.watch) as transport:
                    self._exchange(call, transport, on_chunk)
        return call.result()

    def close(self) -> None:
        """Cancel the calls in flight and close every connection."""
        self._closed.cancel()
        self._pool.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _exchange(
        self, call: Call, transport: httpx2.BaseTransport, on_chunk: OnChunk | None
    ) -> None:
        # Only a transport that ignores the watch needs these, so that it cannot wait for ever.
        timeouts = self.settings.timeouts
        longest = max(timeouts.ttfb, timeouts.gap) if on_chunk is not None else timeouts.total
        backstop = httpx2.Timeout(min(longest, call.watch.check()), connect=timeouts.connect)
        request = call.start(timeout=backstop.as_dict())
        with closing(transport.handle_request(request)) as response:
            call.open(response)
            for data in response.iter_bytes():
                for piece in call.feed(data):
                    assert on_chunk is not None
                    on_chunk(piece)
                if call.gave_up:
                    break
