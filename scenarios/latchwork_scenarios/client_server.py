"""A server in memory, as a transport for either client. Its pauses are on virtual time."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence

import httpx2

from latchwork import unobserved
from latchwork.kit.stream import sse_chunk

from .client import PAUSE, Reply


class Server(httpx2.BaseTransport, httpx2.AsyncBaseTransport):
    """A call's prompt is its label, and the answer to A is `answer-A`, in two chunks."""

    def __init__(
        self, replies: Mapping[str, Sequence[Reply]], on_attempt: Callable[[str], None]
    ) -> None:
        self._left = {label: list(own) for label, own in replies.items()}
        self._on_attempt = on_attempt

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        label = _label(request)
        self._on_attempt(label)
        left = self._left[label]
        reply = left.pop(0) if len(left) > 1 else left[0]
        if reply.status != 200:
            return httpx2.Response(reply.status)
        return httpx2.Response(200, stream=_Body(label, reply, request.extensions["watch"].sleep))

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        return self.handle_request(request)


class _Body(httpx2.SyncByteStream, httpx2.AsyncByteStream):
    def __init__(self, label: str, reply: Reply, sleep: Callable[[float], None]) -> None:
        self._first, self._last = _halves(label)
        self._reply = reply
        self._sleep = sleep

    def __iter__(self) -> Iterator[bytes]:
        yield self._first
        self._sleep(PAUSE)
        yield self._rest()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        yield self._first
        await asyncio.sleep(PAUSE)
        yield self._rest()

    def _rest(self) -> bytes:
        if self._reply.breaks:
            raise ConnectionResetError("reset by the server")
        return self._last


@unobserved
def _label(request: httpx2.Request) -> str:
    return str(json.loads(request.content)["messages"][0]["content"])


@unobserved
def _halves(label: str) -> tuple[bytes, bytes]:
    last = sse_chunk({"content": f"-{label}"}, "stop") + b"data: [DONE]\n\n"
    return sse_chunk({"content": "answer"}, None), last
